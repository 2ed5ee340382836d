"""`Scripts`: each model's answer to each test rating, so that models can be compared rating by rating."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import check_choice
from ..models.model import Model
from ..significance import paired_differences
from .exams import VIEWS, ExamMaker
from .sitting import Sitting


@dataclass(frozen=True)
class Scripts:
    pairs: pd.DataFrame  # fold, user, item, rating, and a flag for each view
    rating: pd.DataFrame  # a column a model
    covered: pd.DataFrame

    @classmethod
    def collect(
        cls,
        exams: Sequence[ExamMaker],
        labels: list[Any],
        models: Sequence[Sequence[tuple[Model, int]]],
        threads: int | None,
        client: Any,
    ) -> "Scripts":
        """models[e] lists a (model, K) for each label."""
        ks = sorted({k for listed in models for _, k in listed})
        sitting = Sitting(exams, [[model for model, _ in listed] for listed in models], ks)
        pairs = pd.concat(map(_pairs, range(len(exams)), exams), ignore_index=True)
        first = np.searchsorted(pairs["fold"], range(len(exams)))
        rating, covered = np.zeros((len(labels), len(pairs))), np.zeros((len(labels), len(pairs)), bool)
        for task, answers in sitting.answers(threads, client):
            for row, at in enumerate(task.group):
                where = at, first[task.exam] + answers.pairs
                rating[where] = answers.rating[row, :, ks.index(models[task.exam][at][1])]
                covered[where] = answers.covered[row]
        return cls(pairs, *(pd.DataFrame(values.T, columns=labels, copy=False) for values in (rating, covered)))

    def to_frame(self) -> pd.DataFrame:
        return pd.concat([self.pairs[["fold", "user", "item", "rating"]], self.rating], axis=1)

    def error(self, label: Any) -> np.ndarray:
        return (self.rating[label] - self.pairs["rating"]).to_numpy()

    def score(self, label: Any, rows: np.ndarray) -> tuple[float, float]:
        """MAE and RMSE over some rows, averaged over folds."""
        error = pd.Series(self.error(label)[rows])
        folds = self.pairs["fold"].to_numpy()[rows]
        return error.abs().groupby(folds).mean().mean(), np.sqrt((error**2).groupby(folds).mean()).mean()

    def differences(
        self, reference: Any, others: Sequence[Any] | None = None, view: str = "all", metric: str = "mae"
    ) -> pd.DataFrame:
        check_choice("view", view, VIEWS)
        rows = self.pairs[view].to_numpy()
        others = [label for label in (self.rating if others is None else others) if label != reference]
        errors = {label: self.error(label)[rows] for label in [reference, *others]}
        return paired_differences(errors, self.pairs["user"].cat.codes.to_numpy()[rows], reference, metric)


def _pairs(fold: int, make: ExamMaker) -> pd.DataFrame:
    exam = make()
    test = exam.test
    ids = {
        "user": pd.Categorical.from_codes(test.user, test.users.given),
        "item": pd.Categorical.from_codes(test.item, test.items.given),
    }
    views = dict(zip(VIEWS, (True, exam.cold, exam.niche), strict=True))
    return pd.DataFrame({"fold": fold, **ids, "rating": exam.truth, **views})

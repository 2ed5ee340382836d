"""`Result`: the errors of an evaluation, as tidy tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, check_choice
from ..measures import Bayesian, as_measure
from ..models.knn import KNN
from ..models.model import Model
from .exams import VIEWS, ExamMaker
from .scripts import Scripts
from .sitting import Sitting

KEYS = ["measure", "k", "view", "scored"]


class Result:
    def __init__(
        self, exams: Sequence[ExamMaker], models: dict[str, Model], ks: list[int], threads: int | None, client: Any
    ) -> None:
        self._exams, self._models, self._ks, self._workers = exams, models, ks, (threads, client)
        self._totals = Sitting(exams, [list(models.values())] * len(exams), ks).totals(threads, client)

    def by_fold(self) -> pd.DataFrame:
        """The rows of `summary`, for each fold."""
        totals = self._totals
        views = np.stack(
            [totals.sum(axis=(3, 4)), totals[:, :, :, 1].sum(axis=3), totals[:, :, :, :, 1].sum(axis=3)], 3
        )
        scored = np.stack([views.sum(axis=4), views[..., 1, :]], axis=4)
        n, absolute, squared = np.moveaxis(scored, -1, 0)
        with np.errstate(invalid="ignore"):
            coverage = np.broadcast_to(n[..., 1:] / n[..., :1], n.shape)
            columns = {"mae": absolute / n, "rmse": np.sqrt(squared / n), "coverage": coverage, "n": n.astype(int)}
        levels = [range(len(totals)), list(self._models), self._ks, VIEWS, ["all", "covered"]]
        index = pd.MultiIndex.from_product(levels, names=["fold", *KEYS])
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index).reset_index()

    def summary(self) -> pd.DataFrame:
        """Errors averaged over ratings, then over folds. An empty view has n = 0 and NaN.

        scored="covered" counts the ratings for which the measure found a neighbour, as the paper does;
        "all" counts every test rating. `coverage` is the covered share of the view.
        """
        how = {"mae": "mean", "rmse": "mean", "coverage": "mean", "n": "sum"}
        return self.by_fold().groupby(KEYS, sort=False).agg(how).reset_index()

    def table(self, k: int | None = None, view: str = "all") -> pd.DataFrame:
        """One row a measure at one K, the largest by default: both scorings side by side, best first."""
        return side_by_side(self.summary(), self._k(k), view)

    def predictions(self, k: int | None = None) -> pd.DataFrame:
        """Every test rating, with a column of predictions for each measure. It runs the models again."""
        return self._scripts(k).to_frame()

    def differences(self, reference: str, k: int | None = None, metric: str = "mae") -> pd.DataFrame:
        """The reference's error minus each other's, on all test ratings; see `paired_differences`."""
        check_choice("measure", reference, self._models)
        return self._scripts(k).differences(reference, metric=metric)

    def c_used(self) -> pd.DataFrame:
        """The c of each Bayesian measure in each fold. An automatic c can flip between folds."""
        rows = []
        for fold, make in enumerate(self._exams):
            train = make().train
            for label, model in self._models.items():
                if isinstance(model, KNN) and isinstance(measure := as_measure(model.measure), Bayesian):
                    rows.append((fold, label, measure.c_for(train.transpose() if model.by == "item" else train)))
        return pd.DataFrame(rows, columns=["fold", "measure", "c"])

    def __repr__(self) -> str:
        return f"Result at K = {self._ks[-1]}\n{self.table().round(4).to_string(index=False)}"

    def _k(self, k: int | None) -> int:
        if k is not None and k not in self._ks:
            raise InputError(f"k = {k} was not evaluated; choose from {self._ks}.")
        return self._ks[-1] if k is None else k

    def _scripts(self, k: int | None) -> Scripts:
        models = [[(model, self._k(k)) for model in self._models.values()]] * len(self._exams)
        return Scripts.collect(self._exams, list(self._models), models, *self._workers)


def side_by_side(summary: pd.DataFrame, k: int, view: str = "all") -> pd.DataFrame:
    check_choice("view", view, VIEWS)
    rows = summary[(summary["k"] == k) & (summary["view"] == view)].set_index("measure")
    every, covered = (rows[rows["scored"] == scored] for scored in ("all", "covered"))
    table = every[["mae", "rmse", "coverage"]].join(covered[["mae", "rmse"]].add_suffix("_covered"))
    return table.sort_values("mae", kind="stable").reset_index()

"""Choosing by MAE inside each training set: first a measure's settings, then K and the damping."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..models import KNN, RatingModel
from .folds import Split, of_some_items
from .grids import DAMPINGS, KS, KS_FOR_SETTINGS
from .methods import Label, as_rating_model, settings_of
from .tasks import Evaluation, Workers
from .totals import absolute_errors

# Each item costs a walk, and most have few ratings, so settings by item are chosen on a sample.
MOST_BY_ITEM = 5000  # ratings

Choice = dict[Label, RatingModel]  # one fold's


class Tuner:
    """Tunes on `splits` that lie inside the training sets, and keeps every candidate's score.

    The candidates for the `biases` come first. The residual predictor then starts from the very
    biases that it has to beat.
    """

    def __init__(
        self, splits: Sequence[Split], biases: Sequence[RatingModel], workers: Workers
    ) -> None:
        self._splits = splits
        self._workers = workers
        self._scores: dict[tuple[int, Label, int], dict[str, Any]] = {}
        self._biases = self._best_of([{"Biases": biases}] * len(splits), "mean")

    def choose_settings(
        self, candidates: Mapping[Label, Sequence[RatingModel]], predictor: str
    ) -> list[Choice]:
        """Pick each label's candidate in each fold, by its lowest error at any of a few Ks."""
        by_fold = [
            {
                label: [self._under(predictor, model, fold) for model in models]
                for label, models in candidates.items()
                if label != "Biases"
            }
            for fold in range(len(self._splits))
        ]
        choices = self._best_of(by_fold, predictor)
        return [
            {label: (choice | biases)[label] for label in candidates}
            for choice, biases in zip(choices, self._biases, strict=True)
        ]

    def choose_neighbourhoods(self, choices: Sequence[Choice], predictor: str) -> list[Choice]:
        """Give each chosen `KNN` its K and, under the residual predictor, its damping."""
        labels = [label for label in choices[0] if any(isinstance(c[label], KNN) for c in choices)]
        tuned = [dict(choice) for choice in choices]
        if not labels:
            return tuned
        models = [[choice[label] for label in labels] for choice in choices]
        errors = self._errors(
            self._splits, models, KS, DAMPINGS if predictor == "residual" else None
        )
        for fold, choice in enumerate(tuned):
            for label, own_errors in zip(labels, errors[fold], strict=True):
                if (fold, label, 0) not in self._scores:  # it was its label's only candidate
                    self._record(fold, label, 0, choice[label], own_errors.min())
                choice[label] = _at_lowest(choice[label], own_errors, predictor)
        return tuned

    def validation(self) -> pd.DataFrame:
        """Return each candidate's MAE in each fold."""
        return pd.DataFrame(self._scores.values())

    def _under(self, predictor: str, model: RatingModel, fold: int) -> RatingModel:
        if predictor == "mean" or not isinstance(model, KNN):
            return model
        penalties = model.penalties or self._biases[fold]["Biases"].get_params()["penalties"]
        return as_rating_model(model).set_params(predictor=predictor, penalties=penalties)

    def _best_of(
        self, by_fold: Sequence[Mapping[Label, Sequence[RatingModel]]], predictor: str
    ) -> list[Choice]:
        choices = [{label: models[0] for label, models in each.items()} for each in by_fold]
        contested = {label: models for label, models in by_fold[0].items() if len(models) > 1}
        dampings = DAMPINGS[::2] if predictor == "residual" else None
        for by_item in False, True:
            labels = [label for label in contested if _are_by_item(contested[label]) == by_item]
            if not labels:
                continue
            splits = (
                [of_some_items(split, MOST_BY_ITEM) for split in self._splits]
                if by_item
                else self._splits
            )
            rivals = [[model for label in labels for model in each[label]] for each in by_fold]
            lowest = self._errors(splits, rivals, KS_FOR_SETTINGS, dampings).min(axis=(2, 3))
            for fold, label in product(range(len(by_fold)), labels):
                error_of = dict(zip(rivals[fold], lowest[fold], strict=True))
                choices[fold][label] = min(by_fold[fold][label], key=error_of.__getitem__)
                for number, model in enumerate(by_fold[fold][label]):
                    self._record(fold, label, number, model, error_of[model])
        return choices

    def _record(
        self, fold: int, label: Label, number: int, model: RatingModel, error: float
    ) -> None:
        row = {"fold": fold, "measure": label, "candidate": number, "settings": settings_of(model)}
        self._scores[fold, label, number] = row | {"mae": error}

    def _errors(
        self,
        splits: Sequence[Split],
        models: Sequence[Sequence[RatingModel]],
        ks: Sequence[int],
        dampings: np.ndarray | None,
    ) -> np.ndarray:
        """Return MAE[fold, model, K, damping], rounded so that the first of equals wins."""
        summarise = partial(absolute_errors, dampings=dampings)
        totals = Evaluation(splits, models, ks).add_up(summarise, self._workers).round(6)
        sizes = np.array([np.count_nonzero(np.asarray(split.test)) for split in splits])
        return totals / sizes[:, None, None, None]


def _are_by_item(models: Sequence[RatingModel]) -> bool:
    return all(isinstance(model, KNN) and model.by == "item" for model in models)


def _at_lowest(model: RatingModel, errors: np.ndarray, predictor: str) -> RatingModel:
    if not isinstance(model, KNN):
        return model
    best_k, best_damping = np.unravel_index(errors.argmin(), errors.shape)
    tuned = as_rating_model(model).set_params(k=KS[best_k])
    if predictor == "residual":
        tuned.set_params(damping=float(DAMPINGS[best_damping]))
    return tuned

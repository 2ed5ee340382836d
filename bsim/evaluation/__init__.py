"""`evaluate`: measures and models on held-out ratings, at every K in one pass."""

from collections.abc import Iterable, Mapping
from copy import copy
from functools import partial
from typing import Any

import pandas as pd

from ..errors import InputError, check_choice, check_count
from ..measures import MEASURES, PAPER, Measure
from ..models.blend import Blend
from ..models.knn import BASELINES, KNN, Baseline
from ..models.model import Model
from ..ratings import Ratings, as_training
from .exams import Exam, cross_validation
from .result import Result

KS = tuple(range(5, 55, 5))  # the paper's
Method = Measure | Model | str
Methods = Mapping[str, Method] | Iterable[Method] | Method


def evaluate(
    ratings: Ratings | pd.DataFrame,
    measures: Methods = PAPER,
    k: int | Iterable[int] = KS,
    folds: int = 5,
    seed: int = 0,
    *,
    test: Ratings | pd.DataFrame | None = None,
    threads: int | None = None,
    client: Any = None,
) -> Result:
    """Cross-validate, or with `test` train on all of `ratings` and score on that.

    measures: names, measures or models, in a list or under labels. A measure runs in the paper's
        user-based KNN. Every KNN runs at each `k`; other models repeat one result for each.
    client: a Dask client, or a scheduler's address.
    """
    ratings, ks = as_training(ratings), list(k) if isinstance(k, Iterable) else [k]
    for each in ks or [0]:
        check_count("k", each)
    exams = cross_validation(ratings, folds, seed) if test is None else [partial(Exam.of_split, ratings, test)]
    return Result(exams, labelled_models(measures, threads), sorted(set(ks)), threads, client)


def labelled_models(measures: Methods, threads: int | None = None) -> dict[str, Model]:
    if not isinstance(measures, Mapping):
        listed = [measures] if isinstance(measures, str) or not isinstance(measures, Iterable) else list(measures)
        measures = {str(method): method for method in listed}
        if len(measures) < len(listed):
            raise InputError("Two measures have the same name. Give them labels: {label: measure}.")
    if not measures:
        raise InputError("There are no measures to evaluate.")
    return {label: as_model(method, threads) for label, method in measures.items()}


def as_model(method: Method, threads: int | None = None) -> Model:
    """An unfitted model with checked settings."""
    model: Model
    if isinstance(method, str):
        check_choice("measure", name := method.lower(), [*MEASURES, *BASELINES, "blend"])
        model = Blend() if name == "blend" else Baseline(name) if name in BASELINES else KNN(name)
    else:
        model = copy(method) if isinstance(method, Model) else KNN(method)
        vars(model).pop("fitted_", None)
    if threads is not None and hasattr(model, "threads"):
        model.threads = threads
    model._check()
    return model

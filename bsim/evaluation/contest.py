"""`compare`: every measure tuned inside the training folds, and scored on the same test ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.checks import check_choice, check_count, check_flag
from ..core.errors import InputError
from ..measures import as_measure
from ..models import KNN, Blend, RatingModel
from ..reading.training import as_training
from .code import as_code
from .comparison import Comparison
from .entrants import checked_variants, entrants
from .folds import FEW, VIEWS, Split, Thresholds, Unknown, inner_splits
from .grids import OTHER_MODEL, VARIANT
from .methods import Label, as_rating_model
from .significance import UserErrors
from .tasks import Predictions, Workers, predict_folds
from .test_sets import are_splits, make_splits
from .tuning import Choice, Tuner

MOST_HELD_OUT = 40_000  # ratings in an inner fold
# The scores, and how each is pooled over the folds.
SCORES = {"mae": "mean", "rmse": "mean", "coverage": "mean", "n": "sum"}
SCORES |= {"mae_common": "mean", "n_common": "sum"}


def compare(
    ratings: Any,
    extra: Any = None,
    folds: int = 5,
    seed: int = 0,
    *,
    rivals: Sequence[str] | None = None,
    by: str = "user",
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    predictor: str = "mean",
    repeats: int = 1,
    test: Any = None,
    blend: bool = True,
    cold: int = FEW,
    niche: int = FEW,
    threads: int | None = None,
    client: Any = None,
) -> Comparison:
    """Tune the built-in measures, the predictors without neighbours and yours, and score them.

    Every setting, and K, is chosen inside each fold's training ratings.

    Parameters
    ----------
    ratings : as for `evaluate`
    extra : list of measures, or {label: a measure or a list of candidates}, optional
        More to compare. "all" adds the field guide's measures.
    folds, seed : int
        As for `evaluate`.
    rivals : list of str, optional
        The built-in measures that take part, by label or by name; by default 15.
        The predictors without neighbours always do.
    by : {"user", "item", "both"}
        Whose neighbours are used. Under "both", a label such as "BS, by item" is the second.
    variants : {label: {setting: value}}, optional
        Changes to make to the BS that each fold chose.
    predictor : {"mean", "residual"}
        For every measure. Under "mean", the best one is also tried under the other.
    repeats : int
        Cross-validate with this many seeds, from `seed` on.
    blend : bool
        Also score `Blend`.
    test, cold, niche, threads, client
        As for `evaluate`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> train, test = bsim.load_dataset("sample").split()
    >>> found = bsim.compare(train, test=test, rivals=["BS", "PCC"])
    >>> found.code(found.choice)
    'bsim.Blend()'
    """
    few = Thresholds(cold, niche)
    check_choice("predictor", predictor, ["mean", "residual"])
    check_flag("blend", blend)
    variants = checked_variants(variants)
    kinds, candidates = entrants(extra, rivals, by, list(variants), threads)
    outer, inner = _splits(ratings, test, folds, seed, repeats)
    workers = Workers(threads, client)
    tuner = Tuner(inner, candidates["Biases"], workers)
    contest = Contest(outer, repeats, few, workers)

    choices = tuner.choose_settings(candidates, predictor)
    choices = [choice | _variants_of_bs(choice, variants) for choice in choices]
    choices = tuner.choose_neighbourhoods(choices, predictor)
    contest.enter(choices, kinds | dict.fromkeys(variants, VARIANT))

    best = contest.comparison().best
    others: list[Choice] = [{} for _ in outer]
    if predictor == "mean" and all(isinstance(model, KNN) for model in candidates[best]):
        others = tuner.choose_settings({f"{best}, residual": candidates[best]}, "residual")
        others = tuner.choose_neighbourhoods(others, "residual")
    if blend:
        others = [choice | {"Blend": Blend(seed=seed, threads=threads)} for choice in others]
    contest.enter(others, dict.fromkeys(others[0], OTHER_MODEL))
    unknown = Unknown.among(outer[: len(outer) // repeats])
    found = replace(contest.comparison(), unknown=unknown, validation=tuner.validation())
    return found.with_differences()


def _splits(
    source: Any, test: Any, folds: int, seed: int, repeats: int
) -> tuple[list[Split], list[Split]]:
    """Return the splits to score on, and inside each of them one to tune on."""
    check_count("repeats", repeats)
    check_count("seed", seed, 0)
    if (test is not None or are_splits(source)) and repeats > 1:
        raise InputError("test= is one fixed split, so it cannot be repeated.")
    ratings = source if are_splits(source) else as_training(source)
    outer = []
    inner = []
    for own_seed in range(seed, seed + repeats):
        splits = make_splits(ratings, test, folds, own_seed)
        outer += splits
        inner += inner_splits(splits, own_seed, MOST_HELD_OUT)
    return outer, inner


def _variants_of_bs(choice: Choice, variants: Mapping[str, Mapping[str, Any]]) -> Choice:
    changed: Choice = {}
    for label, changes in variants.items():
        model = as_rating_model(choice["BS"])
        measure = as_measure(model.get_params()["measure"])
        changed[label] = model.set_params(measure=measure(**changes))
    return changed


class Contest:
    """The tuned models' errors on the test ratings. Models may enter in several rounds."""

    def __init__(
        self, splits: list[Split], repeats: int, few: Thresholds, workers: Workers
    ) -> None:
        self._splits = splits
        self._repeats = repeats
        self._few = few
        self._workers = workers
        self._entered: set[Label] = set()
        self._scores: list[dict[str, Any]] = []
        self._choices: list[tuple[int, Label, str]] = []
        self._models: dict[str, RatingModel] = {}  # by their code
        self._errors: UserErrors | None = None
        self._is_common: list[np.ndarray] = []  # by fold: the first round's measures all cover it

    def enter(self, choices: Sequence[Choice], kinds: Mapping[Label, str]) -> None:
        """Score each fold's choice of the labels in `kinds` that have not entered yet."""
        kinds = {label: kind for label, kind in kinds.items() if label not in self._entered}
        models = [[choice[label] for label in kinds] for choice in choices]
        users = len(self._splits[0].fold().test.users)
        errors = UserErrors.zeros(list(kinds), users, self._repeats)
        for number, found in enumerate(predict_folds(self._splits, models, self._workers)):
            fold = found.fold
            if not self._entered:
                is_no_variant = [kind != VARIANT for kind in kinds.values()]
                self._is_common.append(np.logical_and.reduce(found.is_covered[is_no_variant]))
            repeat = number * self._repeats // len(self._splits)
            views = fold.views(self._few)
            errors.add(repeat, fold.test.matrix.user, found.rating - fold.truth, views)
            self._add_scores(found, kinds, views, self._is_common[number])
            for label, model in zip(kinds, models[number], strict=True):
                code = as_code(model, max(fold.train.matrix.shape))
                self._choices.append((number, label, code))
                self._models[code] = model
        self._entered.update(kinds)
        self._errors = errors if self._errors is None else self._errors.joined(errors)

    def comparison(self) -> Comparison:
        """Pool the folds of all that has entered."""
        by_fold = pd.DataFrame(self._scores).sort_values("view", kind="stable")
        scores = by_fold.groupby(["view", "measure", "kind"], sort=False).agg(SCORES).reset_index()
        scores[["n", "n_common"]] //= self._repeats
        choices = pd.DataFrame(self._choices, columns=["fold", "measure", "model"])
        choices = choices.sort_values("fold", kind="stable", ignore_index=True)
        return Comparison(scores, choices, pd.DataFrame(), self._errors, models=self._models)

    def _add_scores(
        self,
        found: Predictions,
        kinds: Mapping[Label, str],
        views: list[np.ndarray],
        is_common: np.ndarray,
    ) -> None:
        absolute = abs(found.rating - found.fold.truth)
        for view, in_view in zip(VIEWS, views, strict=True):
            for model, (label, kind) in enumerate(kinds.items()):
                errors = absolute[model, in_view]
                common = absolute[model, in_view & is_common]
                row = {"view": view, "measure": label, "kind": kind}
                row |= {"mae": _mean(errors), "rmse": _mean(errors**2) ** 0.5}
                row |= {"coverage": _mean(found.is_covered[model, in_view]), "n": len(errors)}
                self._scores.append(row | {"mae_common": _mean(common), "n_common": len(common)})


def _mean(values: np.ndarray) -> float:
    return values.mean() if len(values) else np.nan

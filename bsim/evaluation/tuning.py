"""`compare`: every measure tuned inside the training folds, then scored on the same test ratings."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, check_choice, check_count, check_flag
from ..measures import CATALOGUE, MEASURES, Bayesian, Pearson, PearsonBaseline, Plain, Posterior, as_measure, beta_grid
from ..models import KNN, Baseline, Blend, Model, as_model
from ..reading import as_training
from . import tasks
from .comparison import MODEL, NO_NEIGHBOURS, VARIANT, Comparison
from .folds import FEW, VIEWS, FoldMaker, inner_folds, make_folds
from .result import labelled
from .significance import UserErrors

# Every grid spans its setting's useful range in like steps. The last K is no limit at all.
RHOS = (0.5, 1, 2, 2.5, 3, 5, 10)  # the paper's
STRENGTHS = (3, 10, 25, 50, 100, 200, 400, 1600)
PENALTIES = (0.1, 0.5, 1.0, 2.0, 4.0, 8.0, 20.0, 100.0)
SETTINGS_KS, FINAL_KS = (10, 25, 50, 2**24), (5, 10, 20, 30, 50, 100, 200, 2**24)
DAMPINGS = np.array([0, *(float(f"{digit}e{power}") for power in range(-5, 6) for digit in (1, 2, 5))])
MOST_HELD = 40_000  # ratings in an inner fold
# The rule for c gives half-star scales a narrow one, so MovieLens's and none at all are tried too.
OTHER_C = [Bayesian(0.1, 0, 0.9, 0), Bayesian(0.2, 0.1, 0.9, 0), Bayesian(1, 0, 0, 0)]
SHAPES = [(0.3, 3.0), (0.3, 8.0), (1.0, 3.0), (1.0, 8.0), (3.0, 3.0)]  # Posterior's overlap and sharpness

FAMILIES: dict[str, dict[str, Sequence[Any]]] = {
    "in the paper": {
        "BS": [Bayesian(), *beta_grid(delta=0), *OTHER_C],
        **{label: [label] for label in ("PCC", "COS", "MSD", "iufCOS")},
        "caPCC": [Pearson(rho) for rho in RHOS],
        "PIP": ["pip"],
        "SM": ["sm"],
    },
    "left out": {
        "Bounded MSD": ["msd_bounded"],
        "Jaccard MSD": ["jaccard_msd"],
        "Centred COS": ["centred_cos"],
        "Weighted PCC": [Pearson(significance=n) for n in STRENGTHS],
        "Shrunk PCC": [Pearson(shrinkage=n) for n in STRENGTHS],
        "Baseline PCC": [PearsonBaseline(n) for n in STRENGTHS],
    },
    "ours": {"Posterior": [Posterior(n, *shape, s) for n, shape, s in product((20.0, 60.0), SHAPES, (0.3, 0.0, -0.3))]},
    NO_NEIGHBOURS: {
        "Global mean": ["global_mean"],
        "User mean": ["user_mean"],
        "Item mean": ["item_mean"],
        "Biases": [Baseline("biases", pair) for pair in product(PENALTIES, PENALTIES)],
    },
}
FIELD_GUIDE = {name: [measure] for name, measure in CATALOGUE.items()}
FIELD_GUIDE["ipwr"] = [CATALOGUE["ipwr"](alpha=alpha) for alpha in (0.02, 0.1, 0.5, 0.9)]


def compare(
    ratings: Any,
    extra: Any = None,
    folds: int = 5,
    seed: int = 0,
    *,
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
    """The built-in measures, the predictors without neighbours and `extra`, on equal terms.

    extra: {label: a measure, or a list of candidates to tune among}, or a list of measures. "all" adds the field guide.
    variants: {label: changes} to make to the BS that each fold chose.
    predictor: "mean" or "residual", for every measure. Under "mean" the best one is also tried under the other.
    repeats: cross-validate with this many seeds, from `seed` on. test: score on this fixed split instead.
    blend: also score `Blend`. cold, niche, threads, client: as in `evaluate`.
    """
    for name, count in {"repeats": repeats, "cold": cold, "niche": niche}.items():
        check_count(name, count)
    check_count("seed", seed, 0)
    check_choice("predictor", predictor, ["mean", "residual"])
    check_flag("blend", blend)
    if test is not None and repeats > 1:
        raise InputError("test= is one fixed split, so it cannot be repeated.")
    variants = {} if variants is None else variants
    if not isinstance(variants, Mapping) or not all(isinstance(changes, Mapping) for changes in variants.values()):
        raise InputError(f"variants must be {{label: {{setting: value}}}}, not {variants!r}.")
    kind, families = _contestants(extra, list(variants), predictor, threads)

    ratings, outer, inner = as_training(ratings), list[FoldMaker](), list[FoldMaker]()
    for own_seed in range(seed, seed + repeats):
        outer += make_folds(ratings, test, folds, own_seed)
        numbers = ratings.fold_numbers(folds, own_seed) if test is None else np.ones(len(ratings))
        inner += inner_folds(ratings, [numbers == fold for fold in range(len(outer) - len(inner))], own_seed, MOST_HELD)
    tuner, contest = _Tuner(inner, threads, client), _Contest(outer, repeats, (cold, niche), (threads, client))

    chosen = tuner.settings(families, predictor)
    for own in chosen:
        own |= {label: KNN(as_measure(own["BS"].measure)(**v), predictor=predictor) for label, v in variants.items()}
    contest.enter(tuner.neighbourhoods(chosen, predictor), kind | dict.fromkeys(variants, VARIANT))

    best, others = contest.comparison().best, [dict[str, Any]() for _ in outer]
    if predictor == "mean" and all(isinstance(model, KNN) for model in families[best]):
        family = {f"{best}, residual": [as_model(model).set_params(predictor="residual") for model in families[best]]}
        others = tuner.neighbourhoods(tuner.settings(family, "residual"), "residual")
    if blend:
        others = [own | {"Blend": as_model(Blend(seed=seed), threads)} for own in others]
    contest.enter(others, dict.fromkeys(others[0], MODEL))
    return contest.comparison().with_differences()


def _contestants(
    extra: Any, variants: list[str], predictor: str, threads: int | None
) -> tuple[dict[str, str], dict[str, list[Any]]]:
    """Each label's kind and its candidates."""
    own = {} if extra is None or (hasattr(extra, "__len__") and not len(extra)) else labelled(extra)
    kinds = dict(FAMILIES)
    if any(isinstance(method, str) and method == "all" for method in own.values()):
        own, kinds["field guide"] = {label: m for label, m in own.items() if m != "all"}, dict(FIELD_GUIDE)
    kinds["yours"] = {label: list(m) if isinstance(m, list | tuple) else [m] for label, m in own.items()}
    labels = [label for family in kinds.values() for label in family] + variants
    for label in labels:
        blend_is_own = label == "Blend" and label in own
        if labels.count(label) > 1 or str(label).endswith(", residual") or (label == "Blend" and not blend_is_own):
            raise InputError(f"The label {label!r} is taken. Give your measure another.")
    if empty := [label for label, listed in kinds["yours"].items() if not listed]:
        raise InputError(f"{empty[0]!r} needs a candidate.")
    families = {label: [as_model(m, threads) for m in listed] for f in kinds.values() for label, listed in f.items()}
    for model in (model for family in families.values() for model in family):
        if isinstance(model, KNN) and predictor == "residual":
            model.predictor = predictor
    return {label: name for name, family in kinds.items() for label in family}, families


class _Tuner:
    """Chooses on the inner folds, by MAE: first a measure's settings, then its K and damping."""

    def __init__(self, inner: list[FoldMaker], threads: int | None, client: Any) -> None:
        self.inner, self.workers = inner, (threads, client)

    def settings(self, families: dict[str, list[Model]], predictor: str) -> list[dict[str, Any]]:
        rivals = [model for family in families.values() if len(family) > 1 for model in family]
        errors = self._errors([rivals] * len(self.inner), SETTINGS_KS, predictor, DAMPINGS[::2]) if rivals else None
        lowest = [
            {} if errors is None else dict(zip(rivals, errors[fold].min(axis=(1, 2)), strict=True))
            for fold in range(len(self.inner))
        ]
        return [
            {label: min(family, key=lambda m: own.get(m, 0)) for label, family in families.items()} for own in lowest
        ]

    def neighbourhoods(self, chosen: list[dict[str, Any]], predictor: str) -> list[dict[str, Any]]:
        labels = [label for label in chosen[0] if any(isinstance(own[label], KNN) for own in chosen)]
        errors = self._errors([[own[label] for label in labels] for own in chosen], FINAL_KS, predictor, DAMPINGS)
        for own, of_fold in zip(chosen, errors, strict=True):
            for label, error in zip(labels, of_fold, strict=True):
                if isinstance(own[label], KNN):
                    k, damping = np.unravel_index(error.argmin(), error.shape)
                    damped = {"damping": float(DAMPINGS[damping])} if predictor == "residual" else {}
                    own[label] = as_model(own[label]).set_params(k=FINAL_KS[k], **damped)
        return chosen

    def _errors(self, models: list[list[Model]], ks: Sequence[int], predictor: str, dampings: np.ndarray) -> np.ndarray:
        """[fold, model, K, damping]; rounded, so that the first of equals wins everywhere."""
        errors = partial(tasks.absolute_errors, dampings=dampings if predictor == "residual" else np.array([np.nan]))
        return tasks.Evaluation(self.inner, models, ks).add_up(errors, *self.workers).round(6)


class _Contest:
    """The tuned models' predictions of the test ratings."""

    def __init__(self, outer: list[FoldMaker], repeats: int, few: tuple[int, int], workers: tuple[Any, Any]) -> None:
        self.outer, self.repeats, self.few, self.workers = outer, repeats, few, workers
        self.kind, self.rows, self.choices = dict[str, str](), list[tuple](), list[tuple]()
        self.errors: UserErrors | None = None
        self.common: list[Any] = []  # the ratings that every measure of the first entry covers

    def enter(self, models: list[dict[str, Model]], kind: dict[str, str]) -> None:
        kind = {label: name for label, name in kind.items() if label not in self.kind}
        evaluation = tasks.Evaluation(self.outer, [[own[label] for label in kind] for own in models], None)
        errors = None
        for number, (fold, rating, covered) in enumerate(tasks.collect(evaluation, *self.workers)):
            if not self.kind:
                self.common.append(covered[[name != VARIANT for name in kind.values()]].all(axis=0))
            masks, error = [np.ones(len(fold.user), bool), *fold.views(slice(None), *self.few)], rating - fold.truth
            errors = errors or UserErrors(list(kind), len(fold.test.users), VIEWS, self.repeats)
            errors.add(number * self.repeats // len(self.outer), fold.test.user, error, masks)
            for (view, rows), (at, label) in product(zip(VIEWS, masks, strict=True), enumerate(kind)):
                own, common = error[at, rows], error[at, rows & self.common[number]]
                scores = _mean(abs(own)), _mean(own**2) ** 0.5, _mean(covered[at, rows]), len(own)
                self.rows.append((view, label, kind[label], *scores, _mean(abs(common)), len(common)))
            self.choices += [
                (number, label, as_code(models[number][label], len(fold.train.users), len(fold.train.items)))
                for label in kind
            ]
        self.kind, self.errors = self.kind | kind, self.errors.joined(errors) if self.errors else errors

    def comparison(self) -> Comparison:
        how = {"mae": "mean", "rmse": "mean", "coverage": "mean", "n": "sum", "mae_common": "mean", "n_common": "sum"}
        rows = pd.DataFrame(self.rows, columns=["view", "measure", "kind", *how]).sort_values("view", kind="stable")
        scores = rows.groupby(["view", "measure", "kind"], sort=False).agg(how).reset_index()
        scores[["n", "n_common"]] //= self.repeats
        choices = pd.DataFrame(self.choices, columns=["fold", "measure", "model"])
        return Comparison(
            scores, choices.sort_values("fold", kind="stable", ignore_index=True), pd.DataFrame(), self.errors
        )


def _mean(values: np.ndarray) -> float:
    return values.mean() if len(values) else np.nan


def as_code(model: Model, users: int, items: int) -> str:
    """One expression that builds the model. A function of your own goes by its name."""
    settings = {
        name: repr(value)
        for name, value in model.get_params(deep=False).items()
        if name != "threads" and value != getattr(type(model), name)
    }
    given = getattr(model, "measure", None)
    if isinstance(model, KNN) or not isinstance(given, str | None):
        measure = as_measure(given)
        name = next((name for name, known in MEASURES.items() if known == measure), None)
        if isinstance(measure, Plain):
            text = (
                f"bsim.measures.catalogue.{measure!r}"
                if measure.walk_key() in [m.walk_key() for m in CATALOGUE.values()]
                else repr(measure)
            )
        else:
            text = f"bsim.{measure!r}"
        settings["measure"] = repr(name) if name else text
    first = [settings.pop("measure")] if "measure" in settings else []
    if isinstance(model, KNN):  # a K without limit is written as all there are
        settings = {"k": ""} | settings | {"k": str(max(users, items) if model.k == FINAL_KS[-1] else model.k)}
    return f"bsim.{type(model).__name__}({', '.join([*first, *(f'{name}={text}' for name, text in settings.items())])})"

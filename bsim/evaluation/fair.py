"""`compare`: every measure tuned inside the training folds, then scored on the same test ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..biases import PENALTY_GRID
from ..errors import InputError
from ..measures import MEASURES, Bayesian, Pearson, PearsonBaseline, as_measure
from ..measures.bayesian import beta_grid
from ..models.knn import KNN, Baseline
from ..models.model import Model
from ..ratings import Ratings, as_training
from . import Method, as_model
from .comparison import Comparison
from .exams import VIEWS, ExamMaker, cross_validation, inner_validation
from .scripts import Scripts
from .sitting import Sitting

RHOS = (0.5, 1, 2, 2.5, 3, 5, 10)  # the paper's
STRENGTHS = (10, 25, 50, 100, 200, 400)
SETTINGS_KS, FINAL_KS = (10, 25, 50), (5, 10, 20, 30, 50, 100, 200)
MOST_HELD = 40_000  # ratings in an inner exam
# The rule for c gives half-star scales a narrow one, so MovieLens's and none at all are tried too.
OTHER_C = [Bayesian(0.1, 0, 0.9, 0), Bayesian(0.2, 0.1, 0.9, 0), Bayesian(1, 0, 0, 0)]

IN_THE_PAPER: dict[str, Sequence[Method]] = {
    "BS": [Bayesian(), *beta_grid(delta=0), *OTHER_C],
    **{label: [label] for label in ("PCC", "COS", "MSD", "iufCOS")},
    "caPCC": [Pearson(rho) for rho in RHOS],
    "PIP": ["pip"],
    "SM": ["sm"],
}
LEFT_OUT: dict[str, Sequence[Method]] = {
    "Bounded MSD": ["msd_bounded"],
    "Jaccard MSD": ["jaccard_msd"],
    "Centred COS": ["centred_cos"],
    "Weighted PCC": [Pearson(significance=n) for n in STRENGTHS],
    "Shrunk PCC": [Pearson(shrinkage=n) for n in STRENGTHS],
    "Baseline PCC": [PearsonBaseline(n) for n in STRENGTHS],
}
NO_NEIGHBOURS: dict[str, Sequence[Method]] = {
    "Global mean": ["global_mean"],
    "User mean": ["user_mean"],
    "Item mean": ["item_mean"],
    "Biases": [Baseline("biases", penalties) for penalties in PENALTY_GRID],
}


def compare(
    ratings: Ratings | pd.DataFrame,
    extra: Mapping[str, Method | Sequence[Method]] | None = None,
    folds: int = 5,
    seed: int = 0,
    *,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    threads: int | None = None,
    client: Any = None,
) -> Comparison:
    """The built-in measures, the predictors without neighbours and `extra`, on equal terms.

    extra: {label: a measure, or a list of candidates to tune among}.
    variants: {label: changes} to make to the BS that each fold chose.
    """
    ratings, variants = as_training(ratings), variants or {}
    own = {label: list(m) if isinstance(m, list | tuple) else [m] for label, m in (extra or {}).items()}
    kinds: dict[str, Mapping[str, Any]] = {
        "in the paper": IN_THE_PAPER,
        "left out": LEFT_OUT,
        "yours": own,
        "no neighbours": NO_NEIGHBOURS,
    }
    families = {label: [as_model(m, threads) for m in listed] for f in kinds.values() for label, listed in f.items()}
    if len(families) < sum(map(len, kinds.values())) or not all(families.values()):
        raise InputError("Each extra measure needs a candidate, and a label that no built-in measure has.")
    kind = {label: name for name, family in kinds.items() for label in family} | dict.fromkeys(variants, "variant")

    inner = inner_validation(ratings, folds, seed, MOST_HELD)
    models = _choose_settings(inner, families, threads, client)
    for chosen in models:
        measure = as_measure(chosen[0].get_params()["measure"])
        chosen += [KNN(replace(measure, **changes)) for changes in variants.values()]
    ks = np.take(FINAL_KS, _inner_errors(inner, models, FINAL_KS, threads, client).argmin(axis=2)).tolist()
    tuned = [list(zip(*pair, strict=True)) for pair in zip(models, ks, strict=True)]
    scripts = Scripts.collect(cross_validation(ratings, folds, seed), list(kind), tuned, threads, client)

    choices = [
        (fold, label, _as_code(*choice))
        for fold, listed in enumerate(tuned)
        for label, choice in zip(kind, listed, strict=True)
    ]
    scored = Comparison(_scores(scripts, kind), pd.DataFrame(choices, columns=["fold", "measure", "model"]), None)
    return replace(scored, differences=_differences(scripts, list(families), list(variants), scored.best))


def _inner_errors(
    exams: list[ExamMaker], models: list[list[Model]], ks: Sequence[int], threads: int | None, client: Any
) -> np.ndarray:
    """Absolute errors as [fold, model, K]; rounded, so that the first of equals wins everywhere."""
    return Sitting(exams, models, ks).totals(threads, client)[..., 1].sum(axis=(3, 4, 5)).round(6)


def _choose_settings(
    exams: list[ExamMaker], families: dict[str, list[Model]], threads: int | None, client: Any
) -> list[list[Model]]:
    rivals = [model for family in families.values() if len(family) > 1 for model in family]
    chosen = []
    for errors in _inner_errors(exams, [rivals] * len(exams), SETTINGS_KS, threads, client).min(axis=2):
        error = dict(zip(rivals, errors, strict=True))
        chosen.append([min(family, key=lambda model: error.get(model, 0)) for family in families.values()])
    return chosen


def _as_code(model: Model, k: int) -> str:
    if not isinstance(model, KNN):
        return f"bsim.{model!r}"
    measure = as_measure(model.measure)
    name = next((name for name, known in MEASURES.items() if known == measure), None)
    settings = [repr(name) if name else f"bsim.{measure!r}", f"k={k}"]
    settings += [
        f"{key}={value!r}"
        for key in ("by", "predictor", "damping")
        if (value := getattr(model, key)) != getattr(KNN, key)
    ]
    return f"bsim.KNN({', '.join(settings)})"


def _scores(scripts: Scripts, kind: dict[str, str]) -> pd.DataFrame:
    common = scripts.covered[[label for label in kind if kind[label] != "variant"]].all(axis=1).to_numpy()
    rows = []
    for view in VIEWS:
        shown = scripts.pairs[view].to_numpy()
        for label in kind:
            errors, coverage = scripts.score(label, shown), scripts.covered[label][shown].mean()
            on_common = scripts.score(label, shown & common)[0], (shown & common).sum()
            rows.append((view, label, kind[label], *errors, coverage, shown.sum(), *on_common))
    return pd.DataFrame(
        rows, columns=["view", "measure", "kind", "mae", "rmse", "coverage", "n", "mae_common", "n_common"]
    )


def _differences(scripts: Scripts, labels: list[str], variants: list[str], best: str) -> pd.DataFrame:
    wanted = [("BS", view, metric, False) for view in VIEWS for metric in ("mae", "rmse")]
    wanted += [("BS", "all", metric, True) for metric in ("mae", "rmse") if variants]
    wanted += [(best, "all", "mae", False)] if best != "BS" else []
    return pd.concat(
        [
            scripts.differences(reference, variants if of_variants else labels, view, metric).assign(
                reference=reference, view=view, metric=metric, variants=of_variants
            )
            for reference, view, metric, of_variants in wanted
        ],
        ignore_index=True,
    )

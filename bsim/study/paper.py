"""The experiments of the paper's section 5, and their fair counterpart. Each returns named tables."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ..evaluation import KS
from ..evaluation.exams import FEW, cross_validation
from ..evaluation.fair import RHOS, compare
from ..evaluation.sitting import Sitting
from ..measures import PAPER, Bayesian, Measure, Pearson
from ..measures.bayesian import automatic_c, beta_grid
from ..models.knn import KNN
from ..significance import across_k_test, false_alarms
from .printed import FULL
from .setup import Setup

Tables = dict[str, pd.DataFrame]
FACTORS: dict[str, dict[str, Any]] = {
    "Consistency": {"beta1": 1.0, "beta2": 0.0},
    "Singularity": {"beta1": 0.0, "beta2": 1.0},
    "Semantics": {"beta1": 0.0, "beta2": 0.0},
}
CORRECTIONS: dict[str, dict[str, Any]] = {
    "No chance correlation": {"chance": False},
    "No system bias": {"delta": 0.0},
    "Uniform prior": {"prior": "uniform"},
    "Item singularity": {"singularity": "item"},
}
RHO_LABELS = {f"rho = {rho:g}": rho for rho in RHOS}


def describe(setup: Setup) -> Tables:
    """Table III and Figure 3."""
    ratings, scale = setup.ratings, setup.ratings.scale
    facts = {"users": ratings.n_users, "items": ratings.n_items, "ratings": len(ratings)}
    more = {
        "low": scale.low,
        "high": scale.high,
        "density": len(ratings) / ratings.n_users / ratings.n_items,
        "c": automatic_c(ratings),
        "cold": (ratings.per_user < FEW).mean(),
    }
    edges = [1, FEW, 10, 20, 50, 100, 200, 500]
    names = [f"{low}–{high - 1}" for low, high in pairwise(edges)] + [f"{edges[-1]}+"]
    trains = (make().train for make in cross_validation(ratings, setup.folds, setup.seed))
    return {
        "statistics": pd.DataFrame([facts | more]),
        "profiles": pd.DataFrame({"ratings": names, "users": np.histogram(ratings.per_user, [*edges, np.inf])[0]}),
        "c": pd.DataFrame([(setup.bs.c_for(t), automatic_c(t)) for t in trains], columns=["used", "automatic"]),
    }


def curves(setup: Setup) -> Tables:
    """Figures 6 to 8, and the search for caPCC's rho."""
    rhos = {label: Pearson(rho) for label, rho in RHO_LABELS.items()}
    summary = setup.evaluate(PAPER | {"BS": setup.bs} | dict(setup.own) | rhos | {"User mean": "user_mean"}).summary()
    searched = summary["measure"].isin(rhos)
    return {"curves": summary[~searched], "rho": summary[searched & (summary["scored"] == "covered")]}


def grid(setup: Setup) -> Tables:
    """Section 5.3's search at K = 10, then Figure 4 with its best point."""
    points = {f"{measure.beta1} {measure.beta2}": measure for measure in beta_grid()}
    summary = setup.evaluate(points, 10).summary().query("view == 'all'")
    betas = summary["measure"].str.split(expand=True).astype(float).set_axis(["beta1", "beta2"], axis=1)
    best = summary.query("scored == 'covered'").sort_values("mae", kind="stable")["measure"].iloc[0]
    alone = {label: Bayesian(**changes) for label, changes in FACTORS.items()}
    factors = setup.evaluate({"BS": setup.bs, "BestComb": points[best], **alone}).summary().query("view == 'all'")
    return {"grid": betas.join(summary[["scored", "mae", "rmse", "coverage"]]), "factors": factors}


def variants(setup: Setup) -> Tables:
    """Figure 5 and our own variants; with published curves to meet, also the conference version's."""
    measures: dict[str, Measure] = {"BS": setup.bs}
    measures |= {label: replace(setup.bs, **changes) for label, changes in CORRECTIONS.items()}
    # Whose Gaussian it is only matters where singularity has weight.
    measures |= {f"{whose.title()} singularity alone": Bayesian(0, 1, singularity=whose) for whose in ("user", "item")}
    if setup.ratings.dataset in FULL[:3]:
        measures |= {"BS-no-chance": Bayesian(chance=False), "BS-no-weights": Bayesian(c=0)}
    return {"variants": setup.evaluate(measures).summary().query("view == 'all'")}


def fair(setup: Setup) -> Tables:
    changes = FACTORS | CORRECTIONS | {"With system bias": {"delta": 0.04}}
    found = compare(setup.ratings, setup.own, setup.folds, setup.seed, variants=changes, client=setup.client)
    return {"fair": found.scores, "choices": found.choices, "differences": found.differences}


def null(setup: Setup) -> Tables:
    """Two equally good methods, made by dealing the users between PCC and COS."""
    ratings, exams = setup.ratings, cross_validation(setup.ratings, setup.folds, setup.seed)
    sitting = Sitting(exams, [[KNN("pcc"), KNN("cos")]] * len(exams), KS)
    errors = np.zeros((2, len(ratings.users), len(KS)))
    for task, answers in sitting.answers(None, setup.client):
        exam = sitting.exam(task.exam)
        np.add.at(
            errors[task.group[0]], exam.user[answers.pairs], abs(answers.rating[0] - exam.truth[answers.pairs, None])
        )
    shares = false_alarms(errors[0] - errors[1], ratings.per_user, seed=setup.seed)
    return {"null": pd.DataFrame(shares.items(), columns=["test", "false_alarms"])}


def by_k(summary: pd.DataFrame, view: str = "all", metric: str = "mae", scored: str = "covered") -> pd.DataFrame:
    """A row for each K and a column for each measure; by default as the paper scores."""
    rows = summary[(summary["view"] == view) & (summary["scored"] == scored)]
    return rows.pivot(index="k", columns="measure", values=metric)[rows["measure"].unique()]


def paper_test(summary: pd.DataFrame, reference: str, others: list[str], view: str = "all") -> pd.DataFrame:
    """Tables IV to VI: the reference against the best of the others, by the t-test across K."""
    rows = []
    for metric in ("mae", "rmse"):
        errors = by_k(summary, view, metric)[[reference, *others]].dropna(axis=1)
        if reference in errors and errors.shape[1] > 1:
            best = errors.drop(columns=reference).mean().idxmin()
            gaps = (errors[reference] - errors[best]).to_numpy().round(9)
            rows.append((view, metric, best, gaps.mean(), len(gaps) - 1, *across_k_test(gaps)))
    return pd.DataFrame(rows, columns=["view", "metric", "best other", "difference", "df", "t", "p"])

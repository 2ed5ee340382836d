"""Our own experiments, which the paper leaves as future work. Each returns named tables."""

from functools import partial

import numpy as np
import pandas as pd

from ..errors import InputError
from ..evaluation import Method, as_model, evaluate
from ..evaluation.exams import Exam
from ..evaluation.ranking import evaluate_top_n
from ..evaluation.scripts import Scripts
from ..measures import PAPER, Bayesian
from ..models.blend import Blend
from ..models.knn import KNN
from .paper import Tables
from .setup import Setup

K = 50
LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
RANKED_USERS = 500
# One setting for all data: the journal's for its largest data set, without system bias.
BS = Bayesian(0.1, 0, c=0.9, delta=0)
RIVALS: dict[str, Method] = {
    "Centred COS": "centred_cos",
    "Baseline PCC": "pearson_baseline",
    "Jaccard MSD": "jaccard_msd",
}


def blend(setup: Setup) -> Tables:
    summary = setup.evaluate({"Blend": Blend(seed=setup.seed), "Biases": "biases"}, K).summary()
    return {"blend": summary.query("scored == 'all'")[["measure", "view", "mae", "rmse", "n"]]}


def ablation(setup: Setup) -> Tables:
    """On the first fold: each step from the paper's predictor to the blend, and rivals in BS's place."""
    steps: dict[str, Method] = {
        "Biases": "biases",
        "Users, from means": KNN(BS),
        "Items, from means": KNN(BS, by="item"),
        "Users, from biases": KNN(BS, predictor="residual"),
        "Items, from biases": KNN(BS, by="item", predictor="residual"),
        "Blend, no neighbours": Blend(None, False, setup.seed),
        "Blend, BS alone": Blend("bs", False, setup.seed),
        "Blend, overlap alone": Blend(None, True, setup.seed),
        "Blend": Blend("bs", True, setup.seed),
        "Blend, Baseline PCC for BS": Blend("pearson_baseline", True, setup.seed),
        "Blend, Centred COS for BS": Blend("centred_cos", True, setup.seed),
    }
    exam = partial(Exam.of_masks, setup.ratings, setup.ratings.fold_numbers(setup.folds, setup.seed) == 0)
    scripts = Scripts.collect([exam], list(steps), [[(as_model(m), K) for m in steps.values()]], None, setup.client)
    scores = [(label, *scripts.score(label, scripts.pairs["all"].to_numpy())) for label in steps]
    table = pd.DataFrame(scores, columns=["other", "mae", "rmse"])
    return {"ablation": table.merge(scripts.differences("Blend", metric="rmse"), how="left")}


def calibration(setup: Setup) -> Tables:
    """On the first fold: how often Blend's intervals hold the rating, overall and where they are narrow or wide."""
    exam = Exam.of_split(*setup.ratings.split(0, setup.folds, setup.seed))
    model, test = Blend(seed=setup.seed).fit(exam.train), exam.test
    ranges = model.predict_interval(test.users.text[test.user], test.items.text[test.item], LEVELS)
    low, high = (ranges[end].to_numpy().reshape(len(LEVELS), -1) for end in ("low", "high"))
    third = pd.Series((high - low)[LEVELS.index(0.8)]).rank(method="first", pct=True).to_numpy()
    groups = {
        "all": third > 0,
        "narrowest third": third <= 1 / 3,
        "widest third": third > 2 / 3,
        "cold users": exam.cold,
    }
    held = (low <= exam.truth) & (exam.truth <= high)
    rows = [
        (name, level, held[at, rows].mean(), (high - low)[at, rows].mean(), rows.sum())
        for name, rows in groups.items()
        for at, level in enumerate(LEVELS)
        if rows.any()
    ]
    return {"calibration": pd.DataFrame(rows, columns=["ratings", "promised", "held", "width", "n"])}


def top_n(setup: Setup) -> Tables:
    """On the first fold. The table is empty if no user has a liked test rating."""
    measures = {"BS": BS} | {label: PAPER[label] for label in ("PCC", "COS", "PIP", "SM")} | RIVALS | dict(setup.own)
    train, test = setup.ratings.split(0, setup.folds, setup.seed)
    try:
        return {"top_n": evaluate_top_n(train, test, measures, k=K, max_users=RANKED_USERS, seed=setup.seed)}
    except InputError:
        return {"top_n": pd.DataFrame(columns=["measure"])}


def time(setup: Setup) -> Tables:
    """A fifth of the ratings tested: at random, the latest of each user, and the latest of all."""
    ratings, tables = setup.ratings, []
    measures = PAPER | {"BS": BS} | RIVALS | dict(setup.own) | {"Biases": "biases"}
    splits = {"random": ratings.split(0, 5, setup.seed)}
    for name, per_user in {"each user's latest": True, "latest overall": False}.items():
        try:
            splits[name] = ratings.split_by_time(per_user=per_user)
        except InputError:  # no times, or all alike
            continue
    for name, (train, test) in splits.items():
        if len(splits) > 1 and np.count_nonzero(train.per_level) > 1:
            table = evaluate(train, measures, K, test=test, client=setup.client).table()
            tables.append(table[["measure", "mae", "rmse", "coverage"]].assign(split=name))
    return {"time": pd.concat(tables) if tables else pd.DataFrame(columns=["measure", "split"])}

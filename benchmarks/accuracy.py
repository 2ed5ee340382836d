"""Blend beside Surprise's SVD, on the same five folds and all test ratings.

Like Blend, SVD is tuned inside each fold's training ratings: one coordinate search on a held-out part.
On MovieLens 1M, to save a quarter of an hour, the first fold's settings serve all five.
Writes reports/results/svd.csv, which the ledger and chapter 14 read.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import surprise
from joblib import Parallel, delayed

import bsim
from bsim.paths import STORED_RESULTS
from bsim.study.printed import FULL

START = {"n_factors": 100, "n_epochs": 40, "lr_all": 0.005, "reg_all": 0.05, "init_std_dev": 0.02}
SEARCH = {
    "reg_all": [0.02, 0.035, 0.08, 0.12, 0.2, 0.4],
    "n_epochs": [20, 30, 60, 90],
    "lr_all": [0.0025, 0.01],
    "n_factors": [10, 150],
    "init_std_dev": [0.005, 0.1],
}


def svd_predictor(train: bsim.Ratings, test: bsim.Ratings, settings: dict[str, Any]) -> Callable[[], list[float]]:
    """Converts the data now; the function that it returns fits and predicts."""
    rows = pd.DataFrame({"user": train.user, "item": train.item, "rating": train.rating}).sample(frac=1, random_state=0)
    reader = surprise.Reader(rating_scale=(train.scale.low, train.scale.high))
    trainset = surprise.Dataset.load_from_df(rows, reader).build_full_trainset()

    def predict() -> list[float]:
        model = surprise.SVD(**settings, random_state=0).fit(trainset)
        return [model.predict(*pair).est for pair in zip(test.user.tolist(), test.item.tolist(), strict=True)]

    return predict


def svd_errors(train: bsim.Ratings, test: bsim.Ratings, settings: dict[str, Any]) -> tuple[float, float]:
    error = svd_predictor(train, test, settings)() - test.rating
    return abs(error).mean(), np.sqrt((error**2).mean())


def tuned(train: bsim.Ratings) -> dict[str, Any]:
    inner = train.split(0, 10 if len(train) > 300_000 else 5)
    best, lowest = START, svd_errors(*inner, START)[1]
    for name, values in SEARCH.items():
        for settings in [best | {name: value} for value in values]:
            if (rmse := svd_errors(*inner, settings)[1]) < lowest:
                best, lowest = settings, rmse
    return best


def compare(name: str) -> dict[str, Any]:
    ratings = bsim.load_dataset(name)
    folds = [ratings.split(fold) for fold in range(5)]
    if name == "ml-1m":
        settings = [tuned(folds[0][0])] * 5
    else:
        settings = Parallel(-1)(delayed(tuned)(train) for train, _ in folds)
    mae, rmse = np.mean([svd_errors(*fold, own) for fold, own in zip(folds, settings, strict=True)], axis=0)
    blend = bsim.evaluate(ratings, "blend", k=1).table().iloc[0]
    row = {"dataset": name, "mae": mae, "rmse": rmse, "blend_mae": blend["mae"], "blend_rmse": blend["rmse"]}
    return row | {"first_fold_settings": settings[0], "checksum": ratings.checksum}


if __name__ == "__main__":
    path = STORED_RESULTS / "svd.csv"
    rows = {row["dataset"]: row for row in pd.read_csv(path).to_dict("records")} if path.exists() else {}
    for name in sys.argv[1:] or FULL:
        rows[name] = compare(name)
        print(rows[name], flush=True)
        pd.DataFrame(rows.values()).to_csv(path, index=False, float_format="%.6g")

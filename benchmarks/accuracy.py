"""Blend beside matrix factorisation, on all test ratings: python benchmarks/accuracy.py svd|bayesian_svd [DATA ...]

svd is Surprise's, on the same five folds. Like Blend, it is tuned inside each fold's training ratings.
On MovieLens 1M, to save a quarter of an hour, the first fold's settings serve all five.
bayesian_svd is myfm's SVD++ with both sides implicit, on the first fold. It learns its own penalties.
It is very slow on the two sparse sets, so by default it leaves them out.
Each writes its table in reports/results, which chapters 11 and 14 read.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import surprise
from common import FULL, coordinate_search, store
from scipy import sparse

import bsim

START = {"n_factors": 100, "n_epochs": 40, "lr_all": 0.005, "reg_all": 0.05, "init_std_dev": 0.02}
SEARCH = {
    "reg_all": [0.02, 0.035, 0.08, 0.12, 0.2, 0.4],
    "n_epochs": [20, 30, 60, 90],
    "lr_all": [0.0025, 0.01],
    "n_factors": [10, 150],
    "init_std_dev": [0.005, 0.1],
}
RANK, SAMPLES, BURN_IN = 32, 200, 20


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
    return coordinate_search(lambda settings: svd_errors(*inner, settings)[1], START, SEARCH)


def svd(name: str) -> dict[str, Any]:
    ratings = bsim.load_dataset(name)
    folds = [ratings.split(fold) for fold in range(5)]
    if name == "ml-1m":
        settings = [tuned(folds[0][0])] * 5
    else:
        with ProcessPoolExecutor() as pool:
            settings = list(pool.map(tuned, [train for train, _ in folds]))
    mae, rmse = np.mean([svd_errors(*fold, own) for fold, own in zip(folds, settings, strict=True)], axis=0)
    blend = bsim.evaluate(ratings, "blend", k=1).table().iloc[0]
    row = {"dataset": name, "mae": mae, "rmse": rmse, "blend_mae": blend["mae"], "blend_rmse": blend["rmse"]}
    return row | {"first_fold_settings": settings[0], "checksum": ratings.checksum}


def bayesian_svd(name: str) -> dict[str, Any]:
    import myfm

    train, test = bsim.load_dataset(name).split()
    rated = sparse.csr_matrix((np.ones(len(train)), (train.user, train.item)), (len(train.users), len(train.items)))

    def side(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
        """Who it is, and what it is joined to in the training ratings."""
        scaled = sparse.diags(np.maximum(matrix.getnnz(axis=1), 1) ** -0.5) @ matrix
        return sparse.hstack([sparse.identity(matrix.shape[0]), scaled], format="csr")

    users, items = side(rated), side(rated.T.tocsr())
    blocks, asked = ([myfm.RelationBlock(r.user, users), myfm.RelationBlock(r.item, items)] for r in (train, test))
    total = np.zeros(len(test))

    def add_sample(number: int, sample: Any, *_: Any) -> tuple[bool, None]:
        total[:] += (number >= BURN_IN) * sample.predict_score(sparse.csr_matrix((len(test), 0)), asked)
        return False, None

    shapes = [*rated.shape, *rated.T.shape]
    model = myfm.MyFMRegressor(RANK)
    model.fit(None, train.rating, blocks, n_iter=SAMPLES, n_kept_samples=1, group_shapes=shapes, callback=add_sample)
    error = (total / (SAMPLES - BURN_IN)).clip(train.scale.low, train.scale.high) - test.rating
    blend = bsim.evaluate(train, "blend", k=1, test=test).table().iloc[0]
    ours = {"blend_mae": blend["mae"], "blend_rmse": blend["rmse"]}
    return {"dataset": name, "mae": abs(error).mean(), "rmse": np.sqrt((error**2).mean())} | ours


if __name__ == "__main__":
    table, *names = sys.argv[1:]
    for name in names or FULL[: 5 if table == "svd" else 3]:
        store(table, pd.DataFrame([{"svd": svd, "bayesian_svd": bayesian_svd}[table](name)]))

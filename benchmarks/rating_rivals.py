"""Surprise's SVD, tuned inside the training ratings, and myFM's Bayesian SVD++."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
import pandas as pd
from common import LARGE, Settings, climb, inner_split, remembered
from scipy import sparse

import bsim

# Stopping early and a strong penalty are two ways to hold SVD back, and no single step leads
# from one to the other.
SVD_STARTS = [
    {"n_factors": 150, "n_epochs": 40, "lr_all": 0.005, "reg_all": 0.035, "init_std_dev": 0.02},
    {"n_factors": 150, "n_epochs": 60, "lr_all": 0.01, "reg_all": 0.08, "init_std_dev": 0.005},
]
SVD_LADDERS = {
    "reg_all": [0.005, 0.01, 0.02, 0.035, 0.05, 0.065, 0.08, 0.1, 0.13, 0.2, 0.4],
    "n_epochs": [10, 20, 30, 40, 60, 90, 140],
    "lr_all": [0.001, 0.0025, 0.005, 0.01, 0.02],
    "init_std_dev": [0.001, 0.005, 0.02, 0.05, 0.1],
    "n_factors": [10, 50, 150, 300, 600, 1200],
}
GAIN = 4  # a step must lower the RMSE in this decimal
RANK = 32
SAMPLES = 200
BURN_IN = 20


def svd_predictor(
    train: bsim.Ratings, test: bsim.Ratings, settings: Settings
) -> Callable[[], np.ndarray]:
    """Convert the data, and return the function that fits and predicts."""
    import surprise

    rows = pd.DataFrame({"user": train.user, "item": train.item, "rating": train.rating})
    reader = surprise.Reader(rating_scale=(train.scale.low, train.scale.high))
    data = surprise.Dataset.load_from_df(rows.sample(frac=1, random_state=0), reader)
    trainset = data.build_full_trainset()
    pairs = list(zip(test.user.tolist(), test.item.tolist(), strict=True))

    def predict() -> np.ndarray:
        model = surprise.SVD(**settings, random_state=0).fit(trainset)
        return np.array([model.predict(*pair).est for pair in pairs])

    return predict


@remembered
def svd_validation_rmse(data: str, fold: int, settings: Settings) -> float:
    """Score some settings inside one fold's training ratings."""
    rest, held = inner_split(bsim.load_dataset(data).split(fold)[0])
    errors = svd_predictor(rest, held, settings)() - held.rating
    return round(float(np.sqrt(np.mean(errors**2))), GAIN)


@numba.njit(fastmath=True)
def _descend(
    rows: np.ndarray, error: np.ndarray, p: np.ndarray, q: np.ndarray, rate: float, reg: float
) -> None:
    """Run one epoch of Surprise's updates. The last column of p and q is the bias."""
    for row in range(len(rows)):
        mine, its = p[rows[row, 0]], q[rows[row, 1]]
        miss = error[row] - mine[-1] - its[-1]
        for f in range(len(mine) - 1):
            miss -= mine[f] * its[f]
        for f in range(len(mine) - 1):
            before = mine[f]
            mine[f] += rate * (miss * its[f] - reg * before)
            its[f] += rate * (miss * before - reg * its[f])
        mine[-1] += rate * (miss - reg * mine[-1])
        its[-1] += rate * (miss - reg * its[-1])


def quick_svd(train: bsim.Ratings, test: bsim.Ratings, settings: Settings) -> np.ndarray:
    """Predict with a compiled copy of Surprise's algorithm, which makes large sets affordable."""
    rng = np.random.default_rng(0)
    order = rng.permutation(len(train))
    order = order[np.argsort(rng.permutation(len(train.users))[train.user[order]], kind="stable")]
    rows = np.column_stack([train.user, train.item])[order]  # user by user, as Surprise goes

    def first_vectors(counts: np.ndarray) -> np.ndarray:
        vectors = rng.normal(0, settings["init_std_dev"], (len(counts), settings["n_factors"] + 1))
        vectors[counts == 0] = vectors[:, -1] = 0
        return np.float32(vectors)

    p = first_vectors(train.per_user)
    q = first_vectors(train.per_item)
    mean = train.rating.mean()
    centred = np.float32(train.rating[order] - mean)
    rate, reg = np.float32([settings["lr_all"], settings["reg_all"]])
    for _ in range(settings["n_epochs"]):
        _descend(rows, centred, p, q, rate, reg)
    mine, its = p[test.user], q[test.item]
    predicted = mean + mine[:, -1] + its[:, -1] + np.einsum("ij,ij->i", mine[:, :-1], its[:, :-1])
    return predicted.clip(train.scale.low, train.scale.high)


@remembered
def quick_validation_rmse(data: str, fold: int, settings: Settings) -> float:
    """Score some settings with that copy."""
    rest, held = inner_split(bsim.load_dataset(data).split(fold)[0])
    errors = quick_svd(rest, held, settings) - held.rating
    return round(float(np.sqrt(np.mean(errors**2))), GAIN)


@remembered
def quick_predictions(data: str, fold: int, settings: Settings) -> np.ndarray:
    """Predict one fold's test ratings with that copy."""
    return quick_svd(*bsim.load_dataset(data).split(fold), settings)


def svd_settings(data: str, fold: int) -> Settings:
    """Tune for one fold. On a large data set the first fold's settings serve all five."""
    if len(bsim.load_dataset(data)) > LARGE:
        return climb(partial(quick_validation_rmse, data, 0), SVD_STARTS, SVD_LADDERS)
    return climb(partial(svd_validation_rmse, data, fold), SVD_STARTS, SVD_LADDERS)


@remembered
def svd_predictions(data: str, fold: int, settings: Settings) -> np.ndarray:
    """Predict one fold's test ratings, in the order of their rows."""
    return svd_predictor(*bsim.load_dataset(data).split(fold), settings)()


def tuned_svd(data: str, fold: int) -> np.ndarray:
    """Tune, and predict one fold's test ratings."""
    predict = quick_predictions if len(bsim.load_dataset(data)) > LARGE else svd_predictions
    return predict(data, fold, svd_settings(data, fold))


def bayesian_svd(train: bsim.Ratings, test: bsim.Ratings, samples: int = SAMPLES) -> np.ndarray:
    """Predict by Gibbs sampling, with both sides implicit. It learns its own penalties."""
    import myfm

    shape = len(train.users), len(train.items)
    rated = sparse.csr_matrix((np.ones(len(train)), (train.user, train.item)), shape)

    def features(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
        """Say who it is, and what it is joined to in the training ratings."""
        scaled = sparse.diags(np.maximum(matrix.getnnz(axis=1), 1) ** -0.5) @ matrix
        return sparse.hstack([sparse.identity(matrix.shape[0]), scaled], format="csr")

    users, items = features(rated), features(rated.T.tocsr())

    def blocks(ratings: bsim.Ratings) -> list:
        return [myfm.RelationBlock(ratings.user, users), myfm.RelationBlock(ratings.item, items)]

    asked = blocks(test)
    predictions = []

    def add_sample(_: int, sample: Any, *__: object) -> tuple[bool, None]:
        predictions.append(sample.predict_score(sparse.csr_matrix((len(test), 0)), asked))
        return False, None

    options = {"n_iter": samples, "n_kept_samples": 1, "group_shapes": [*shape, *shape[::-1]]}
    myfm.MyFMRegressor(RANK).fit(None, train.rating, blocks(train), callback=add_sample, **options)
    return np.mean(predictions[BURN_IN:], axis=0).clip(train.scale.low, train.scale.high)


@remembered
def bayesian_svd_predictions(data: str, fold: int) -> np.ndarray:
    """Predict one fold's test ratings, in the order of their rows."""
    return bayesian_svd(*bsim.load_dataset(data).split(fold))

"""`evaluate_top_n`: do the items at the top of a user's list turn out to be ones that they liked?"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..errors import InputError, check_count
from ..models.knn import KNN
from ..models.recommending import MIN_NEIGHBOURS, recommend
from ..ratings import Ratings, as_training
from . import Methods, labelled_models
from .exams import Exam

POPULAR = "Most popular"


def evaluate_top_n(
    train: Ratings | pd.DataFrame,
    test: Ratings | pd.DataFrame,
    measures: Methods,
    n: int = 10,
    k: int = 50,
    *,
    liked: float | None = None,
    rank_by: Sequence[str] = ("rating", "votes"),
    max_users: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    """Precision, recall, NDCG and catalogue coverage of `recommend`, beside the most rated items.

    Every item that a user has not rated in `train` competes. A hit is a test rating of at least
    `liked`, by default three quarters up the scale. Users count if they have training ratings and
    a liked test rating; `max_users` draws a sample of them.
    """
    check_count("n", n)
    exam = Exam.of_split(train := as_training(train), test)
    liked = train.scale.low + 0.75 * train.scale.span if liked is None else liked
    good = (exam.truth >= liked) & (np.append(train.per_user, 0)[exam.user] > 0)
    if not good.any():
        raise InputError(f"No known user has a test rating of at least {liked:g}, so no list could have a hit.")
    users = np.sort(np.random.default_rng(seed).permutation(np.unique(exam.user[good]))[:max_users])
    wanted = np.bincount(exam.user[good])[users]
    relevant = pd.MultiIndex.from_arrays([exam.user[good], exam.item[good]])

    def scored(label: str, order: str, user: np.ndarray, item: np.ndarray) -> dict[str, object]:
        hits, rank = np.zeros((len(users), n), bool), pd.Series(user).groupby(user).cumcount()
        hits[np.searchsorted(users, user), rank] = pd.MultiIndex.from_arrays([user, item]).isin(relevant)
        reach = {"catalogue": len(np.unique(item)) / train.n_items, "users": len(users)}
        return {"measure": label, "rank_by": order, **ranking_metrics(hits, wanted), **reach}

    orders = [rank_by] if isinstance(rank_by, str) else rank_by
    rows = [scored(POPULAR, "popularity", *_most_popular(train, users, n))]
    for label, model in labelled_models(measures, threads).items():
        (model.set_params(k=k) if isinstance(model, KNN) else model).fit(train)
        for order, lists in zip(
            orders, recommend(model.fitted_, users, n, MIN_NEIGHBOURS, orders, threads), strict=True
        ):
            rows.append(scored(label, order, lists["user"].to_numpy(), lists["item"].to_numpy()))
    return pd.DataFrame(rows)


def ranking_metrics(hits: np.ndarray, wanted: np.ndarray) -> dict[str, float]:
    """Means over users, from hits[user, rank] and each user's count of liked items."""
    discount = 1 / np.log2(np.arange(hits.shape[1]) + 2)
    ideal = discount.cumsum()[np.minimum(wanted, len(discount)) - 1]
    return {
        "precision": hits.mean(),
        "recall": (hits.sum(axis=1) / wanted).mean(),
        "ndcg": (hits @ discount / ideal).mean(),
    }


def _most_popular(train: Ratings, users: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    order, start = (np.argsort(-train.per_item, kind="stable")[: train.n_items], np.append(0, train.per_user.cumsum()))
    lists = []
    for user in users:
        rated = train.item[start[user] : start[user + 1]]
        lists.append(np.setdiff1d(order[: n + len(rated)], rated, assume_unique=True)[:n])
    return np.repeat(users, [len(items) for items in lists]), np.concatenate(lists)

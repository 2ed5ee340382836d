"""`evaluate_top_n`: do the items at the top of a user's list turn out to be ones that they liked?"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from ..errors import InputError, as_counts, check_choice, check_count, check_number
from ..models import KNN, Model, as_model, lists
from ..models.queries import listed
from ..ratings import LIKED, Ratings
from ..reading import as_training
from .folds import Fold, make_folds
from .result import keeps_own_k, labelled
from .significance import Bootstrap

POPULAR = "Most popular"
METRICS = ["precision", "recall", "ndcg", "f1"]
ROW = ["measure", "rank_by", "n"]


class TopN(pd.DataFrame):
    """The table that `evaluate_top_n` returns: a row for each model, way of ranking and length of list."""

    _metadata: ClassVar[list[str]] = ["_by_user"]

    def by_user(self) -> pd.DataFrame:
        """The metrics of every list: a row for each fold, user and row of this table."""
        return self._by_user.copy()

    def differences(self, reference: str, metric: str = "ndcg", n: int | None = None) -> pd.DataFrame:
        """The reference's score minus each other's, as `Result.differences`; here above 0 it is better.

        A model with two ways of ranking is named as in "BS by votes". `n` is the longest list by default.
        """
        check_choice("metric", metric, METRICS)
        check_choice("n", n := self["n"].max() if n is None else n, self["n"].unique())
        rows = self._by_user[self._by_user["n"] == n]
        several = rows.groupby("measure")["rank_by"].transform("nunique") > 1
        name = rows["measure"].mask(several, rows["measure"].astype(str) + " by " + rows["rank_by"])
        (user, users), (column, names) = pd.factorize(rows["user"].astype(str)), pd.factorize(name)
        sums = np.zeros((1, len(users), len(names)))
        np.add.at(sums[0], (user, column), rows[metric].to_numpy())
        bootstrap = Bootstrap(names, sums, np.bincount(user[column == 0])[None])
        return bootstrap.differences(reference, lower_is_better=False)


def evaluate_top_n(
    train: Any,
    test: Any = None,
    measures: Any = None,
    n: int | Sequence[int] = 10,
    k: int | None = None,
    *,
    folds: int = 5,
    liked: float | None = None,
    rank_by: Sequence[str] = ("rating", "votes"),
    max_users: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> TopN:
    """Precision, recall, NDCG, F1 and catalogue coverage of `recommend`, beside the most rated items.

    Without `test` it cross-validates: evaluate_top_n(ratings, models). A model from outside needs
    fit(Ratings) and recommend(user, n), which gives item ids, or a table with a column `item`, best first.
    Every item that a user has not rated in training competes. A hit is a test rating of at least `liked`,
    by default three quarters up the scale. Users count if they have training ratings and a liked test
    rating; `max_users` draws a sample of them in each fold. k: for every KNN; by default 50, or a model's own.
    """
    if measures is None and not isinstance(test, Ratings | pd.DataFrame):
        test, measures = None, test
    train, given = as_training(train), labelled("recommender" if measures is None else measures)
    lengths = as_counts("n", n)
    for name, count in {"k": k, "max_users": max_users}.items():
        check_count(name, 1 if count is None else count)
    check_count("seed", seed, 0)
    check_number("liked", liked := train.scale.low + LIKED * train.scale.span if liked is None else liked)
    for order in (orders := list(listed(rank_by))) or [rank_by]:
        check_choice("rank_by", order, Model.ORDERS)
    if POPULAR in given:
        raise InputError(f"The label {POPULAR!r} is taken. Give your model another.")
    own_k = keeps_own_k(given, None if k is None else [k])
    models = {label: m if _is_foreign(m) else as_model(m, threads) for label, m in given.items()}
    for label, model in models.items():
        if isinstance(model, KNN):
            model.k = own_k.get(label, k or 50)

    parts, reach = [], []
    for number, make in enumerate(make_folds(train, test, folds, seed)):
        fold = make()
        good = (fold.truth >= liked) & (fold.user >= 0) & (fold.train.per_user[fold.user] > 0)
        users = np.sort(np.random.default_rng(seed).permutation(np.unique(fold.user[good]))[:max_users])
        wanted = np.bincount(fold.user[good])[users]
        relevant = pd.MultiIndex.from_arrays([fold.user[good], fold.item[good]])
        for label, order, table in _lists(fold, models, users, lengths[-1], orders) if len(users) else ():
            row, item = table["user"].to_numpy(), table["item"].to_numpy()
            rank = table.groupby("user").cumcount().to_numpy()
            hits = np.zeros((len(users), lengths[-1]), bool)
            hits[row, rank] = pd.MultiIndex.from_arrays([users[row], item]).isin(relevant) & (item >= 0)
            for length in lengths:
                key = {"measure": label, "rank_by": order, "n": length}
                own = {"fold": number, "user": fold.train.users.given[users]} | key
                parts.append(pd.DataFrame(own | ranking_metrics(hits[:, :length], wanted)))
                reach.append(key | {"catalogue": len(np.unique(item[rank < length])) / fold.train.n_items})
    if not parts:
        raise InputError(f"No known user has a test rating of at least {liked:g}, so no list could have a hit.")
    by_user = pd.concat(parts, ignore_index=True)
    table = by_user.groupby(ROW, sort=False).agg(
        **{name: (name, "mean") for name in METRICS}, users=("user", "nunique")
    )
    table = table.join(pd.DataFrame(reach).groupby(ROW).mean()).reset_index()
    result = TopN(table[["measure", "rank_by", "precision", "recall", "ndcg", "catalogue", "users", "f1", "n"]])
    result._by_user = by_user
    return result


def ranking_metrics(hits: np.ndarray, wanted: np.ndarray) -> dict[str, np.ndarray]:
    """For each user, from hits[user, rank] and their count of liked items."""
    found, n = hits.sum(axis=1), hits.shape[1]
    ndcg = lists.ndcg(hits, wanted)
    return {"precision": found / n, "recall": found / wanted, "ndcg": ndcg, "f1": 2 * found / (n + wanted)}


def _is_foreign(model: Any) -> bool:
    ours = isinstance(model, Model) and type(model).recommend is Model.recommend
    return not ours and hasattr(model, "fit") and hasattr(model, "recommend")


def _lists(fold: Fold, models: dict[Any, Any], users: np.ndarray, n: int, orders: list[str]) -> Iterator[tuple]:
    """(label, way of ranking, table of positions in `users` and item codes)"""
    train, allowed = fold.train, fold.train.per_item > 0
    nothing = pd.DataFrame({"user": [], "item": []}, dtype=int)
    yield POPULAR, "popularity", lists.fillers(train, users, nothing, n, train.per_item, allowed)
    for label, given in models.items():
        if _is_foreign(given):
            (model := deepcopy(given)).fit(train)
            found = [model.recommend(user, n) for user in train.users.given[users]]
            found = [list(listed(own["item"] if isinstance(own, pd.DataFrame) else own))[:n] for own in found]
            codes = train.items.codes([item for own in found for item in own])
            table = pd.DataFrame({"user": np.arange(len(users)).repeat([*map(len, found)]), "item": codes})
            yield label, "score", table.assign(item=table["item"].mask(table.duplicated(), -1))  # a repeat is a miss
        else:
            model = as_model(given)._fit(fold.layout)
            own = [order for order in orders if order in model.ORDERS] or model.ORDERS
            tables = model._lists(model.fitted_, users, n, allowed, lists.MIN_NEIGHBOURS, own)
            yield from ((label, order, table) for order, table in zip(own, tables, strict=True))

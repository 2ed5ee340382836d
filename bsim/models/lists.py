"""Top-n lists by predicted rating, for a bounded number of (user, item) pairs at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from ..engine.layout import MEAN, user_statistics
from ..engine.workers import progress
from ..ratings import Ratings, matrix
from .predictor import Predictor

PAIRS = 1_000_000  # held at a time
MIN_NEIGHBOURS = 2
DOUBT = 5  # a prediction that rests on this many ratings counts for half
DENSE = 0.01  # above this density nearly every item is within reach, and looking costs more than it saves


def by_prediction(
    fitted: Predictor,
    users: np.ndarray,
    n: int,
    allowed: np.ndarray,
    least: int,
    orders: Sequence[str],
    threads: int | None,
) -> list[pd.DataFrame]:
    """A table for each order, "rating" or "votes", with item codes and positions in `users`."""
    liking, means = _liking(fitted.train), user_statistics(fitted.asking)[:, MEAN]
    # Ties go to the better liked item. A baseline can first tell apart what clipping made equal.
    codes = np.arange(len(liking))
    keys = (
        [-liking] if fitted.sides else [-liking, -fitted.baseline.predict(np.full(len(codes), users[:1].sum()), codes)]
    )
    place = np.argsort(np.lexsort(keys))
    pieces: dict[str, list[pd.DataFrame]] = {order: [] for order in orders}
    for row, item in _candidates(fitted, users, n, allowed & (fitted.train.per_item >= least), least, place):
        rating, neighbours, votes = fitted.estimate(users[row], item, threads)
        support, score = _score(fitted, means[users[row]], item, rating, neighbours)
        for order, found in pieces.items():
            values = score if order == "rating" else votes
            top = best(row, np.where(support >= least, values.round(9), -np.inf), place[item], n)
            columns = {"user": row, "item": item, "score": values, "prediction": rating, "neighbours": neighbours}
            found.append(pd.DataFrame({name: column[top] for name, column in columns.items()}))

    tables = []
    for order in orders:
        table = pd.concat(pieces[order], ignore_index=True).assign(source="neighbours" if fitted.sides else "baseline")
        if len(extra := fillers(fitted.asking, users, table, n, liking, allowed)):
            rating, neighbours, _ = fitted.estimate(users[extra["user"]], extra["item"].to_numpy(np.int32), threads)
            extra = extra.assign(score=liking[extra["item"]], prediction=rating, neighbours=neighbours)
            table = pd.concat([table, extra.assign(source="well liked")])
            table = table.sort_values("user", kind="stable", ignore_index=True)
            table["score"] = table.groupby("user")["score"].cummin()
        tables.append(table)
    return tables


def why(fitted: Predictor, user: int, item: int) -> pd.DataFrame:
    """The terms of the prediction, and the step from it to the score."""
    rating, neighbours, _ = fitted.estimate(np.array([user], np.int32), np.array([item], np.int32), 1)
    support, score = _score(fitted, user_statistics(fitted.asking)[user, MEAN], np.array([item]), rating, neighbours)
    if support[0] < MIN_NEIGHBOURS:
        return pd.DataFrame({"term": ["well liked"], "contribution": _liking(fitted.train)[item]})
    step = pd.DataFrame({"term": "drawn towards the user's mean", "contribution": score - rating})
    return pd.concat([fitted.explain(user, item), step], ignore_index=True)


def for_strangers(fitted: Predictor, users: np.ndarray, n: int, allowed: np.ndarray) -> pd.DataFrame:
    """The most rated items, for each of these users."""
    item = _ordered(fitted.train.per_item, allowed)[:n].astype(np.int32)
    rating = fitted.estimate(np.full(len(item), -1, np.int32), item, 1).rating
    columns = {"user": users.repeat(len(item)), "item": np.tile(item, len(users)), "score": 0.0}
    return pd.DataFrame(columns | {"prediction": np.tile(rating, len(users)), "neighbours": 0, "source": "popular"})


def fillers(
    asking: Ratings, users: np.ndarray, table: pd.DataFrame, n: int, merit: np.ndarray, allowed: np.ndarray
) -> pd.DataFrame:
    """The unrated items with most merit, to end the lists that are short."""
    order, start = _ordered(merit, allowed).tolist(), asking.user_start
    rows, chosen, pairs = table.groupby("user").indices, table["item"].to_numpy(), []
    for at in np.flatnonzero(np.bincount(table["user"], minlength=len(users)) < n):
        own = chosen[rows.get(at, [])].tolist()
        had = {*asking.item[start[users[at]] : start[users[at] + 1]].tolist(), *own}
        pairs += [(at, item) for item in order[: len(had) + n] if item not in had][: n - len(own)]
    return pd.DataFrame(pairs, columns=["user", "item"], dtype=int)


def best(row: np.ndarray, score: np.ndarray, tie: np.ndarray, n: int) -> np.ndarray:
    """The positions of each row's n highest scores, for entries that are grouped by row. The lower `tie` wins."""
    starts = np.append(0, np.flatnonzero(np.diff(row)) + 1)
    found = []
    for start, own in zip(starts, np.split(score, starts[1:]), strict=True):
        floor = np.partition(own, -n)[-n] if len(own) > n else -np.inf
        high = np.flatnonzero((own >= floor) & (own > -np.inf))
        found.append(start + high[np.lexsort((tie[start + high], -own[high]))[:n]])
    return np.concatenate(found)


def ndcg(hits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each user, from hits[..., user, rank] and their count of liked items."""
    discount = 1 / np.log2(np.arange(hits.shape[-1]) + 2)
    return hits @ discount / discount.cumsum()[np.minimum(wanted, len(discount)) - 1]


def _ordered(merit: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    order = np.argsort(-merit, kind="stable")
    return order[allowed[order]]


def _liking(train: Ratings) -> np.ndarray:
    mean = train.rating.mean()
    return mean + np.bincount(train.item, train.rating - mean, len(train.items)) / (train.per_item + 5 * DOUBT)


def _score(
    fitted: Predictor, mean: np.ndarray, item: np.ndarray, rating: np.ndarray, neighbours: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    support = fitted.train.per_item[item]
    if fitted.sides:  # similar items are no better known than the item that they resemble
        support = np.minimum(neighbours, support)
    return support, mean + (rating - mean) * support / (support + DOUBT)


def _candidates(
    fitted: Predictor, users: np.ndarray, n: int, eligible: np.ndarray, least: int, place: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(position in `users`, item) for the unrated items that could make a list."""
    train, asked = fitted.train, matrix(fitted.asking)[users]
    order = _ordered(-place, eligible)
    size = np.full(len(users), len(order))
    if not fitted.sides and len(users) > 20:
        depth = _outranked(train.per_item[order])
        order, size = order[np.argsort(depth)], np.sort(depth).searchsorted(n + fitted.asking.per_user[users])
    # A neighbour with something in common joins user to item in three steps, on either side.
    overlapping = fitted.sides and not any(side.neighbours.search.strangers for side in fitted.sides)
    if look := bool(overlapping) and least > 0 and len(train) < DENSE * train.n_users * train.n_items:
        rated = matrix(train)
        raters = rated.T.tocsr()
        size = np.minimum(asked @ (raters @ train.per_user.astype(float)), max(rated.shape))
    for rows in progress(np.split(np.arange(len(users)), np.flatnonzero(np.diff(np.cumsum(size) // PAIRS)) + 1)):
        own = asked[rows]
        if look:
            reach = own @ raters @ rated
        else:
            item = np.concatenate([order[:0], *(order[:count] for count in size[rows])])
            reach = sparse.csr_array((np.ones(len(item), bool), item, np.append(0, size[rows].cumsum())), own.shape)
        row, item = (reach > own).sorted_indices().nonzero()
        yield rows[row[eligible[item]]], item[eligible[item]].astype(np.int32)


def _outranked(support: np.ndarray) -> np.ndarray:
    """For items in a baseline's order: how many others beat each one for every user.

    An earlier item wins if it has no less support and the prediction is above the user's mean, or no
    more support and it is below. So only a few items can reach any list, however many there are.
    """
    kind = np.unique(support, return_inverse=True)[1]
    no_less, no_more = np.zeros((2, kind.max(initial=0) + 1), int)
    depth = []
    for own in kind:
        depth.append(min(no_less[own], no_more[own]))
        no_less[: own + 1] += 1
        no_more[own:] += 1
    return np.array(depth, int)

"""Top-n lists from a fitted model, for a bounded number of (user, item) pairs at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from ..engine.layout import MEAN, statistics
from ..engine.workers import progress
from ..errors import check_choice
from ..ratings import Ratings
from .fitted import Fitted

PAIRS = 1_000_000  # held at a time
MIN_NEIGHBOURS = 2
DOUBT = 5  # a prediction that rests on this many ratings counts for half
DENSE = 0.01  # above this density nearly every item is within reach, and looking costs more than it saves


def recommend(
    fitted: Fitted, users: np.ndarray, n: int, min_neighbours: int, orders: Sequence[str], threads: int | None
) -> list[pd.DataFrame]:
    """A table in codes for each order, "rating" or "votes"."""
    for order in orders:
        check_choice("rank_by", order, ["rating", "votes"])
    train, asking = fitted.train, fitted.asking
    means = statistics(asking.user, asking.level, len(asking.users), asking.scale)[:, MEAN]
    pieces: dict[str, list[pd.DataFrame]] = {order: [] for order in orders}
    for user, item in _candidates(fitted, users, min_neighbours):
        rating, neighbours, votes = fitted.estimate(user, item, threads)
        # Similar items are no better known than the item that they resemble.
        support = np.minimum(neighbours, train.per_item[item]) if fitted.sides else train.per_item[item]
        scores = {"rating": means[user] + (rating - means[user]) * support / (support + DOUBT), "votes": votes}
        for order, found in pieces.items():
            best = _best(user, np.where(support >= min_neighbours, scores[order].round(9), -np.inf), n)
            columns = {
                "user": user,
                "item": item,
                "score": scores[order],
                "prediction": rating,
                "neighbours": neighbours,
            }
            found.append(pd.DataFrame({name: values[best] for name, values in columns.items()}))
    return [_completed(fitted, users, pd.concat(pieces[order], ignore_index=True), n, threads) for order in orders]


def _completed(fitted: Fitted, users: np.ndarray, table: pd.DataFrame, n: int, threads: int | None) -> pd.DataFrame:
    table = table.assign(source="neighbours" if fitted.sides else "baseline")
    if len(extra := _fillers(fitted, users, table, n)):
        rating, neighbours, _ = fitted.estimate(
            extra["user"].to_numpy(np.int32), extra["item"].to_numpy(np.int32), threads
        )
        table = pd.concat([table, extra.assign(prediction=rating, neighbours=neighbours, source="well liked")])
        table = table.iloc[np.argsort(pd.Index(users).get_indexer(table["user"]), kind="stable")].reset_index(drop=True)
        table["score"] = table.groupby("user")["score"].cummin()
    table.insert(1, "rank", table.groupby("user").cumcount() + 1)
    return table


def _fillers(fitted: Fitted, users: np.ndarray, table: pd.DataFrame, n: int) -> pd.DataFrame:
    """The best-liked items, to end the lists that neighbours leave short."""
    train, rated = fitted.train, _pattern(fitted.asking)
    mean = train.rating.mean()
    liking = mean + np.bincount(train.item, train.rating - mean, len(train.items)) / (train.per_item + 5 * DOUBT)
    order = np.argsort(-liking, kind="stable")
    order = order[train.per_item[order] > 0]
    listed, chosen, pairs = table.groupby("user").indices, table["item"].to_numpy(), []
    for user in users:
        if len(rows := listed.get(user, [])) < n:
            had = {*rated.indices[rated.indptr[user] : rated.indptr[user + 1]], *chosen[rows]}
            free = [item for item in order[: len(had) + n] if item not in had]
            pairs += [(user, item, liking[item]) for item in free[: n - len(rows)]]
    return pd.DataFrame(pairs, columns=["user", "item", "score"])


def _best(user: np.ndarray, score: np.ndarray, n: int) -> np.ndarray:
    """The positions of each user's n highest scores; the earlier item wins a tie."""
    starts = np.append(0, np.flatnonzero(np.diff(user)) + 1)
    best = []
    for start, own in zip(starts, np.split(score, starts[1:]), strict=True):
        floor = np.partition(own, -n)[-n] if len(own) > n else -np.inf
        high = np.flatnonzero((own >= floor) & (own > -np.inf))
        best.append(start + high[np.argsort(-own[high], kind="stable")[:n]])
    return np.concatenate(best)


def _candidates(fitted: Fitted, users: np.ndarray, least: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Unrated items with enough raters. A neighbour joins user to item in three steps, on either side."""
    train = fitted.train
    rated, asked = _pattern(train), _pattern(fitted.asking)[users]
    raters, eligible = rated.T.tocsr(), train.per_item >= max(least, 1)
    look = bool(fitted.sides) and least > 0 and len(train) < DENSE * train.n_users * train.n_items
    size = np.full(len(users), eligible.sum())
    if look:
        paths = asked @ (raters @ train.per_user.astype(float))
        size = np.minimum(paths, max(rated.shape))
    cuts = np.flatnonzero(np.diff(np.cumsum(size) // PAIRS)) + 1
    for rows in progress(np.split(np.arange(len(users)), cuts)):
        own = asked[rows]
        reach = own @ raters @ rated if look else sparse.csr_array(np.tile(eligible, (len(rows), 1)))
        row, item = (reach > own).sorted_indices().nonzero()
        yield users[rows][row[eligible[item]]].astype(np.int32), item[eligible[item]].astype(np.int32)


def _pattern(ratings: Ratings) -> sparse.csr_array:
    start = np.append(0, ratings.per_user.cumsum())
    shape = len(ratings.users), len(ratings.items)
    return sparse.csr_array((np.ones(len(ratings), bool), ratings.item, start), shape)

"""The lists of a predictor of ratings: by the predicted rating, or by the neighbours' votes.

An item needs the *support* of a few neighbours, or for a baseline of a few ratings. A list that
comes out short ends with the best-liked items, whose scores lie below any supported one.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..core.matrix import RatingMatrix
from ..core.progress import progress
from ..core.ratings import Ratings
from ..engine.layout import user_statistics
from .lists import Listing, Request, fillers
from .predictor import Estimate, Predictor

MIN_NEIGHBOURS = 2
HALF_TRUSTED = 5  # a prediction with this much support counts for half
LIKING_PRIOR = 25  # an item's mean is shrunk as if this many more of its ratings were average
PAIRS_AT_ONCE = 1_000_000
SPARSE = 0.01  # below this density, most items are out of a user's reach


def top_lists(predictor: Predictor, users: np.ndarray, request: Request) -> dict[str, Listing]:
    """Return the lists for each way of ranking."""
    least = _least_support(request)
    user_mean = user_statistics(predictor.asking)["mean"]
    tie_rank = _tie_ranks(predictor, users)
    eligible = request.allowed & (predictor.train.per_item >= least)

    source = "neighbours" if predictor.sides else "tastes" if predictor.tastes else "baseline"
    parts: dict[str, list[Listing]] = {order: [] for order in request.orders}
    for position, item in _candidates(predictor, users, eligible, least, request.seen):
        user = users[position]
        estimate = predictor.estimate(user, item, request.threads)
        support = _support(predictor, item, estimate)
        scores = {"rating": _drawn_in(estimate, user_mean[user], support), "votes": estimate.votes}
        for order, listings in parts.items():
            comparable = np.where(support >= least, scores[order].round(9), -np.inf)
            best = _best_of_each(position, comparable, tie_rank[item], request.n)
            listing = Listing.of(
                position[best],
                item[best],
                scores[order][best],
                estimate.rating[best],
                estimate.neighbours[best],
                source,
            )
            listings.append(listing)

    supported = {order: Listing.joined(listings) for order, listings in parts.items()}
    return {
        order: Listing.joined([lists, _well_liked(predictor, users, lists, order, request)])
        for order, lists in supported.items()
    }


def why(
    predictor: Predictor, user: int, item: int, request: Request, names: Ratings
) -> pd.DataFrame:
    """List the terms of an item's score."""
    (order,) = request.orders
    estimate = predictor.estimate(np.array([user], np.int32), np.array([item], np.int32))
    support = _support(predictor, np.array([item]), estimate)
    if support[0] < _least_support(request):
        terms = {
            "well liked": _liking(predictor.train)[item],
            "put after the items with support": _filler_shift(predictor.train, order),
        }
        return pd.DataFrame({"term": list(terms), "contribution": list(terms.values())})

    if order == "votes":
        rows = [
            row | {"contribution": row["similarity"] / side.unit_of_votes}
            for side in predictor.sides
            for row in predictor.neighbour_terms(side, user, item, names)
        ]
        return predictor.as_table(rows)
    score = _drawn_in(estimate, user_statistics(predictor.asking)["mean"][user], support)
    step = {"term": "drawn towards the user's mean", "contribution": score - estimate.rating}
    return pd.concat([predictor.explain(user, item, names), pd.DataFrame(step)], ignore_index=True)


def _least_support(request: Request) -> int:
    return MIN_NEIGHBOURS if request.min_neighbours is None else request.min_neighbours


def _support(predictor: Predictor, item: np.ndarray, estimate: Estimate) -> np.ndarray:
    raters = predictor.train.per_item[item]
    # Similar items are no better known than the item that they resemble.
    return np.minimum(estimate.neighbours, raters) if predictor.sides else raters


def _drawn_in(estimate: Estimate, user_mean: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Draw a prediction with little support towards its user's mean."""
    return user_mean + (estimate.rating - user_mean) * support / (support + HALF_TRUSTED)


def _liking(train: RatingMatrix) -> np.ndarray:
    rating = train.rating
    excess = np.bincount(train.item, rating - rating.mean(), train.shape[1])
    return rating.mean() + excess / (train.per_item + LIKING_PRIOR)


def _filler_shift(train: RatingMatrix, order: str) -> float:
    """Return what takes an item's liking below the lowest score that support can give."""
    lowest_score = train.scale.low if order == "rating" else 0.0
    return lowest_score - train.scale.high


def _well_liked(
    predictor: Predictor, users: np.ndarray, lists: Listing, order: str, request: Request
) -> Listing:
    liking = _liking(predictor.train)
    more = fillers(predictor.asking, users, lists, liking, request)
    estimate = predictor.estimate(users[more.user], more.item, request.threads)
    score = liking[more.item] + _filler_shift(predictor.train, order)
    return Listing.of(
        more.user, more.item, score, estimate.rating, estimate.neighbours, "well liked"
    )


def _tie_ranks(predictor: Predictor, users: np.ndarray) -> np.ndarray:
    """Rank the items for ties: the better liked wins."""
    liking = _liking(predictor.train)
    keys = [-liking]
    if not predictor.sides and len(users):  # first undo the ties that clipping made
        items = np.arange(len(liking))
        keys.append(-predictor.baseline.predict(np.full(len(items), users[0]), items))
    return np.argsort(np.lexsort(keys))


def _best_of_each(group: np.ndarray, score: np.ndarray, tie_rank: np.ndarray, n: int) -> np.ndarray:
    """Return the positions of each group's n highest scores. The entries are sorted by group."""
    starts = np.append(0, np.flatnonzero(np.diff(group)) + 1)
    best = []
    for start, scores in zip(starts, np.split(score, starts[1:]), strict=True):
        nth_highest = np.partition(scores, -n)[-n] if len(scores) > n else -np.inf
        high = np.flatnonzero((scores >= nth_highest) & (scores > -np.inf))
        order = np.lexsort((tie_rank[start + high], -scores[high]))
        best.append(start + high[order[:n]])
    return np.concatenate(best)


def _candidates(
    predictor: Predictor, users: np.ndarray, eligible: np.ndarray, least_support: int, seen: bool
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (position in `users`, item) for the eligible items, some users at a time."""
    train = predictor.train
    is_sparse = len(train) < SPARSE * train.n_users * train.n_items
    needs_overlap = not any(side.neighbours.search.scores_strangers for side in predictor.sides)
    within_reach_only = is_sparse and needs_overlap and least_support > 0 and bool(predictor.sides)
    asked = predictor.asking.sparse()[users]
    if within_reach_only:
        rated = train.sparse()
        raters = rated.T.tocsr()

    users_at_once = max(PAIRS_AT_ONCE // train.shape[1], 1)
    for first in progress(range(0, max(len(users), 1), users_at_once)):
        own = asked[first : first + users_at_once]
        is_candidate = eligible & (seen | ~own.toarray())
        if within_reach_only:  # a neighbour with something in common links user and item
            is_candidate &= (own @ raters @ rated).toarray()
        position, item = np.nonzero(is_candidate)
        yield first + position, item.astype(np.int32)

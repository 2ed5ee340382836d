"""What all lists share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ..core.matrix import RatingMatrix


@dataclass(frozen=True)
class Request:
    """What lists are asked for."""

    n: int
    allowed: np.ndarray  # True for each item that may be listed
    orders: Sequence[str]  # the ways of ranking, each of which gets its lists
    min_neighbours: int | None = None  # None is the model's default
    threads: int | None = None
    seen: bool = False  # a user's own items may be listed too


class Listing(NamedTuple):
    """Some lists, user after user and best first. `user` is a position among those asked about."""

    user: np.ndarray
    item: np.ndarray
    score: np.ndarray
    prediction: np.ndarray  # NaN where it is not known yet
    neighbours: np.ndarray
    source: np.ndarray

    @classmethod
    def of(
        cls,
        user: ArrayLike,
        item: ArrayLike,
        score: ArrayLike = 0.0,
        prediction: ArrayLike = np.nan,
        neighbours: ArrayLike = 0,
        source: ArrayLike = "popular",
    ) -> Self:
        """Make one, in which a single value stands for a whole column."""
        user = np.asarray(user, int)
        return cls(
            user,
            np.asarray(item, np.int32),
            np.full(len(user), score, float),
            np.full(len(user), prediction, float),
            np.full(len(user), neighbours, int),
            np.full(len(user), source, object),
        )

    @classmethod
    def joined(cls, parts: Sequence["Listing"]) -> "Listing":
        """Join some, with a later part's rows at the ends of their users' lists."""
        filled = [part for part in parts if len(part.user)] or parts[:1]
        if len(filled) == 1:
            return filled[0]
        columns = [np.concatenate(column) for column in zip(*filled, strict=True)]
        order = np.argsort(columns[0], kind="stable")
        return cls(*(column[order] for column in columns))

    @property
    def rank(self) -> np.ndarray:
        """Each row's place on its list, from 0."""
        return np.arange(len(self.user)) - self.user.searchsorted(self.user)


EMPTY = Listing.of([], [])


def by_merit(merit: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """Return the allowed items, with the most merit first."""
    order = np.argsort(-merit, kind="stable")
    return order[allowed[order]]


def fillers(
    asking: RatingMatrix, users: np.ndarray, lists: Listing, merit: np.ndarray, request: Request
) -> Listing:
    """Return the items of most merit that bring each of the `lists` up to its length."""
    starts = lists.user.searchsorted(np.arange(len(users) + 1))
    missing = request.n - np.diff(starts)
    if not missing.any():
        return EMPTY
    ranked = by_merit(merit, request.allowed)
    positions: list[int] = []
    items: list[int] = []
    for position in np.flatnonzero(missing).tolist():
        taken = set(lists.item[starts[position] : starts[position + 1]].tolist())
        if not request.seen:
            taken.update(asking.of_user(users[position]).item.tolist())
        free = [item for item in ranked[: len(taken) + request.n].tolist() if item not in taken]
        items += free[: missing[position]]
        positions += [position] * (len(items) - len(positions))
    return Listing.of(positions, items)


def ndcg(hits: np.ndarray, liked: np.ndarray) -> np.ndarray:
    """Return each user's NDCG, from hits[..., user, rank] and their number of liked items."""
    discount = 1 / np.log2(np.arange(hits.shape[-1]) + 2)
    best_possible = discount.cumsum()[np.minimum(liked, len(discount)) - 1]
    return hits @ discount / best_possible

"""One side of a neighbourhood model: who lends deviations, and what they are deviations from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..biases import Biases
from ..engine import workers
from ..engine.kernel import Lenders, Profiles
from ..engine.layout import MEAN, Layout
from ..engine.search import Borrowed, Search, walk_cost
from ..measures import Measure
from ..ratings import Ratings


@dataclass(frozen=True)
class Means:
    """The paper's baseline: the user's mean, else the item's, else the global mean. NaN marks none."""

    mean: float
    user: np.ndarray
    item: np.ndarray
    by_item: bool = False  # the item's mean comes first

    @classmethod
    def fit(cls, layout: Layout, by_item: bool = False) -> "Means":
        return cls(layout.mean, layout.user_stats[:, MEAN], layout.item_stats[:, MEAN], by_item)

    def refit_users(self, ratings: Ratings) -> "Means":
        return replace(self, user=np.bincount(ratings.user, ratings.rating) / ratings.per_user)

    def _choices(self, user: np.ndarray, item: np.ndarray) -> list[np.ndarray]:
        means = [np.where(user < 0, np.nan, self.user[user]), np.where(item < 0, np.nan, self.item[item])]
        return means[::-1] if self.by_item else means

    def predict(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        first, second = self._choices(user, item)
        return np.where(np.isnan(first), np.where(np.isnan(second), self.mean, second), first)

    def source(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        names = ["item mean", "user mean"] if self.by_item else ["user mean", "item mean"]
        return np.select([~np.isnan(mean) for mean in self._choices(user, item)], names, "global mean")

    def residuals(self, ratings: Ratings) -> np.ndarray:
        return ratings.rating - (self.item.take(ratings.item) if self.by_item else self.user.take(ratings.user))


Baseline = Means | Biases


class Audience(NamedTuple):
    """The users that a query is about, as one side sees them: the training users, or new ones."""

    who: Profiles
    lenders: Lenders


class Neighbourhood:
    """Measures that share a walk, over users or, with `by_item`, over items.

    Arguments are always (user, item) codes; -1 is a stranger.
    """

    def __init__(self, layout: Layout, measures: Sequence[Measure], residuals: np.ndarray, by_item: bool) -> None:
        self.by_item, self.measures = by_item, measures
        self.layout = layout.transposed if by_item else layout
        self.search = Search(self.layout, measures[0].plan(self.layout, measures))
        if by_item:  # a user lends the residuals of their own ratings, which are in user order already
            lenders = Lenders(layout.user_start, layout.ratings.item.view(np.uint32), residuals)
        else:
            lenders = Lenders(layout.item_start, layout.user_by_item, residuals.take(layout.by_item))
        self.members = Audience(self.search.members, lenders)

    def newcomers(self, ratings: Ratings, residuals: np.ndarray) -> Audience:
        if self.by_item:
            start = np.append(0, ratings.per_user.cumsum())
            return Audience(self.members.who, Lenders(start, ratings.item.view(np.uint32), residuals))
        return Audience(self.search.newcomers(ratings), self.members.lenders)

    def borrow_block(
        self, user: np.ndarray, item: np.ndarray, ks: np.ndarray, audience: Audience | None = None
    ) -> Borrowed:
        """For pairs that are grouped by this side's subject: by user, or with `by_item` by item."""
        who, lenders = audience or self.members
        rows, columns = (item, user) if self.by_item else (user, item)
        return self.search.borrow(lenders, rows, columns, np.minimum(ks, len(self.layout.user_stats)), who)

    def borrow(
        self, user: np.ndarray, item: np.ndarray, ks: np.ndarray, audience: Audience | None, threads: int | None
    ) -> Borrowed:
        """For pairs in any order, in blocks on threads."""
        who, lenders = audience = audience or self.members
        rows, columns = (item, user) if self.by_item else (user, item)
        order = np.argsort(rows, kind="stable")
        # A block may end inside a row, which is then walked twice: the results are the same.
        cost = np.diff(lenders.start)[columns[order]] + 100
        if who.known and len(rows) > 1000:
            cost += np.where(np.diff(rows[order], prepend=-1), walk_cost(self.layout.ratings)[rows[order]], 0)
        blocks = [order[block] for block in workers.blocks(cost, len(self.layout.user_stats))]
        out = Borrowed.zeros(len(self.measures), len(rows), len(ks))
        parts = workers.run(lambda some: self.borrow_block(user[some], item[some], ks, audience), blocks, threads)
        for some, part in zip(blocks, parts, strict=True):
            for whole, piece in zip(out, part, strict=True):
                whole[:, some] = piece
        return out

    def lenders_for(self, user: int, item: int, k: int, audience: Audience | None = None) -> pd.DataFrame:
        """The neighbours behind one prediction, best first: code, similarity, overlap and deviation."""
        who, lenders = audience or self.members
        row, column = (item, user) if self.by_item else (user, item)
        among = slice(0) if min(row, column) < 0 else slice(*lenders.start[column : column + 2])
        similarity = self.search.similarities(max(row, 0), who)
        if who.known:
            similarity[row] = 0
        best = self.search.best(similarity, lenders.user[among], k)
        code = lenders.user[among][best].astype(int)
        overlap = self.overlaps(max(row, 0), who)[code]
        deviation = lenders.deviation[among][best]
        return pd.DataFrame({"code": code, "similarity": similarity[code], "overlap": overlap, "deviation": deviation})

    def overlaps(self, row: int, who: Profiles) -> np.ndarray:
        """How many co-ratings the row has with each other."""
        ratings = self.layout.ratings
        shared = np.isin(ratings.item, who.item[who.start[row] : who.start[row + 1]])
        return np.bincount(ratings.user[shared], minlength=len(ratings.users))

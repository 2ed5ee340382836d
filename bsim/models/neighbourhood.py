"""One side of a neighbourhood model: the users, or the items, that lend their deviations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..engine import workers
from ..engine.kernel import Lenders, Profiles
from ..engine.layout import Layout
from ..engine.search import Borrowed, Search, walk_cost
from ..measures import Measure
from ..ratings import Ratings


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
        self._arguments = layout, measures, residuals, by_item
        self.layout = layout.transposed if by_item else layout
        self.search = Search(self.layout, measures[0].plan(self.layout, measures))
        if by_item:  # a user lends the residuals of their own ratings, which are in user order already
            lenders = Lenders(layout.user_start, layout.ratings.item.view(np.uint32), residuals)
        else:
            lenders = Lenders(layout.item_start, layout.user_by_item, residuals.take(layout.by_item))
        self.members = Audience(self.search.members, lenders)

    def __reduce__(self) -> tuple[Any, ...]:
        return Neighbourhood, self._arguments  # compiled code does not pickle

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
            walk = walk_cost(self.layout.ratings)
            finish = walk.clip(max=len(walk)) * self.search.plan.width
            cost += np.where(np.diff(rows[order], prepend=-1), (walk + finish)[rows[order]], 0)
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
        table = self._rank(who, max(row, 0), lenders.user[among], k)
        return table.assign(deviation=lenders.deviation[among][table.index]).reset_index(drop=True)

    def nearest_to(self, row: int, k: int, audience: Audience | None = None) -> pd.DataFrame:
        everyone = np.arange(len(self.layout.user_stats), dtype=np.uint32)
        return self._rank((audience or self.members).who, row, everyone, k).reset_index(drop=True)

    def _rank(self, who: Profiles, row: int, among: np.ndarray, k: int) -> pd.DataFrame:
        similarity, ratings = self.search.similarities(row, who), self.layout.ratings
        if who.known:
            similarity[row] = 0
        best = self.search.best(similarity, among, min(k, len(similarity)))
        shared = np.isin(ratings.item, who.item[who.start[row] : who.start[row + 1]])
        overlap, code = np.bincount(ratings.user[shared], minlength=len(similarity)), among[best].astype(int)
        return pd.DataFrame({"code": code, "similarity": similarity[code], "overlap": overlap[code]}, best)

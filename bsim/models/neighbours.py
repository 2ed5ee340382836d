"""`Neighbours`: a search over similar users or similar items, asked about (user, item) pairs."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
import pandas as pd

from ..core.matrix import RatingMatrix
from ..engine import workers
from ..engine.layout import Layout, walk_cost
from ..engine.records import Deviations
from ..engine.selection import Sums
from ..measures import Measure

COST_OF_A_PAIR = 100  # in co-ratings
COST_OF_A_SCORE = 5


class Neighbours:
    """Similar users or, with `by_item`, similar items, under some measures that share a walk.

    The *subject* is the one whose neighbours are sought: a pair's user, or with `by_item` its item.
    `deviations` has a number for each training rating, which the neighbours' sums average.
    """

    def __init__(
        self, layout: Layout, measures: Sequence[Measure], deviations: np.ndarray, by_item: bool
    ) -> None:
        self.by_item = by_item
        self.measures = measures
        self.layout = layout.transposed if by_item else layout
        self.search = measures[0].search(self.layout, measures)
        self.subjects = self.search.members
        if by_item:
            self.deviations = self._of_own_items(layout.ratings, deviations)
        else:
            by_item_and_user = layout.by_item(deviations)
            self.deviations = Deviations(layout.item_start, layout.user_by_item, by_item_and_user)

    def for_newcomers(self, ratings: RatingMatrix, deviations: np.ndarray) -> Self:
        """Return the same search, to answer about users who are not in the training ratings."""
        changed = copy(self)
        if self.by_item:
            changed.deviations = self._of_own_items(ratings, deviations)
        else:
            changed.subjects = self.search.profiles(ratings)
        return changed

    def block_sums(self, user: np.ndarray, item: np.ndarray, ks: np.ndarray) -> Sums:
        """Return Equation 19's sums, for pairs that are grouped by their subject."""
        subject, asked = (item, user) if self.by_item else (user, item)
        return self.search.sums(self.subjects, self.deviations, subject, asked, ks)

    def sums(self, user: np.ndarray, item: np.ndarray, ks: np.ndarray, threads: int | None) -> Sums:
        """Do the same for pairs in any order, in blocks on threads."""
        subject, asked = (item, user) if self.by_item else (user, item)
        order = np.argsort(subject, kind="stable")
        # A block may end among one subject's pairs. It is then walked twice, to the same result.
        cost = self._cost(subject[order], asked[order])
        blocks = [order[block] for block in workers.blocks(cost, self.layout.users)]

        def sum_block(pairs: np.ndarray) -> Sums:
            return self.block_sums(user[pairs], item[pairs], ks)

        out = Sums.zeros(len(self.measures), len(user), len(ks))
        for pairs, sums in zip(blocks, workers.run(sum_block, blocks, threads), strict=True):
            out.total[:, pairs] = sums.total
            out.weight[:, pairs] = sums.weight
            out.found[:, pairs] = sums.found
        return out

    def behind(self, user: int, item: int, k: int) -> pd.DataFrame:
        """List the neighbours behind one prediction as `nearest` does, with their deviations."""
        subject, asked = (item, user) if self.by_item else (user, item)
        raters = slice(0)
        if subject >= 0 and asked >= 0:
            raters = slice(self.deviations.start[asked], self.deviations.start[asked + 1])
        table = self.nearest(max(subject, 0), k, self.deviations.user[raters])
        return table.assign(deviation=self.deviations.value[raters][table.index])

    def nearest(self, subject: int, k: int, among: np.ndarray | None = None) -> pd.DataFrame:
        """List the k nearest, best first: code, similarity and overlap.

        The index has their positions in `among`, which is everyone by default.
        """
        ratings = self.layout.ratings
        subjects = self.subjects
        among = np.arange(self.layout.users) if among is None else among.astype(int)
        best, similarity = self.search.best(subjects, subject, among, k)
        own_items = subjects.item[subjects.start[subject] : subjects.start[subject + 1]]
        co_raters = ratings.user[np.isin(ratings.item, own_items)]
        overlap = np.bincount(co_raters, minlength=self.layout.users)[among[best]]
        columns = {"code": among[best], "similarity": similarity, "overlap": overlap}
        return pd.DataFrame(columns, index=best)

    def _cost(self, subject: np.ndarray, asked: np.ndarray) -> np.ndarray:
        cost = np.diff(self.deviations.start)[asked] + COST_OF_A_PAIR
        if self.subjects.are_members and len(subject) > 1000:
            co_ratings = walk_cost(self.layout.ratings)
            walk = co_ratings + COST_OF_A_SCORE * co_ratings.clip(max=self.layout.users)
            is_first_pair = np.diff(subject, prepend=-1) != 0
            cost += np.where(is_first_pair, walk[subject], 0)
        return cost

    def _of_own_items(self, ratings: RatingMatrix, deviations: np.ndarray) -> Deviations:
        """Similar items are sought among the user's own, which are in order already."""
        return Deviations(ratings.user_start, self.layout.kernel_codes(ratings.item), deviations)

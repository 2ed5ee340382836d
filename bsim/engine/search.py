"""`Search`: measures fitted to training ratings. Python prepares arrays and makes one call a block."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numba
import numpy as np

from ..ratings import Ratings
from . import kernel, workers
from .kernel import Deviations, Profiles, Recipe, Scratch, Sums
from .layout import Layout, walk_cost


class Search:
    """Finds neighbours among the training users, for each of `size` measures that share a walk."""

    def __init__(self, layout: Layout, size: int, strangers: bool) -> None:
        self.layout, self.size, self.strangers = layout, size, strangers
        self.members = self.profiles(layout.ratings)

    def profiles(self, ratings: Ratings) -> Profiles:
        return self.layout.profiles(ratings)

    def similarities(self, row: int, who: Profiles) -> np.ndarray:
        """One user against every user, before anything is cut at 0."""
        raise NotImplementedError

    def predict(
        self, who: Profiles, deviations: Deviations, rows: np.ndarray, items: np.ndarray, ks: np.ndarray
    ) -> Sums:
        """For one block of pairs, sorted by row."""
        raise NotImplementedError

    def nearest(self, who: Profiles, rows: np.ndarray, k: int, threads: int | None) -> tuple[np.ndarray, ...]:
        """(position in `rows`, neighbour, similarity) for the k nearest of each row, best first."""
        k = min(k, users := len(self.layout.user_stats))

        def search(block: slice) -> tuple[np.ndarray, ...]:
            some = rows[block].astype(np.int32)
            neighbour, score = np.zeros((len(some), k), np.int32), np.zeros((len(some), k))
            self._fill_nearest(who, some, k, neighbour, score)
            return block.start + np.nonzero(score)[0], neighbour[score > 0], score[score > 0]

        cost = walk_cost(self.layout.ratings)[rows] if len(rows) > 100 else np.ones(len(rows))
        blocks = workers.blocks(cost + 50 * k, users) or [slice(0, 0)]
        return tuple(map(np.concatenate, zip(*workers.run(search, blocks, threads), strict=True)))

    def best(self, who: Profiles, row: int, among: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions in `among` of the neighbours that the kernel takes, best first, and their similarities."""
        similarity = self.similarities(row, who)[among]
        usable = np.flatnonzero((similarity > 0) & (similarity < np.inf) & ((among != row) | (not who.known)))
        keys = (similarity[usable].view(np.int64) + kernel.HALF) & ~kernel.PLACE
        chosen = usable[np.argsort(-keys, kind="stable")[:k]]
        return chosen, similarity[chosen]

    def _fill_nearest(self, who: Profiles, rows: np.ndarray, k: int, neighbour: np.ndarray, score: np.ndarray) -> None:
        for line, row in enumerate(rows):
            found, similarity = self.best(who, row, np.arange(len(self.layout.user_stats)), k)
            neighbour[line, : len(found)], score[line, : len(found)] = found, similarity

    def _scratch(self, width: int = 0, spare: int = 0, others: int = 0) -> Scratch:
        users = len(self.layout.user_stats)
        return Scratch(
            sums=_aligned((users + 1) * width),
            place=np.zeros(users, np.uint32),
            listed=np.zeros(users + 1, np.uint32),
            marks=np.zeros(users // 64 + 1, np.uint64),
            among=np.empty(users + 1, np.uint32),
            values=np.empty(users),
            coefficients=np.zeros(24),
            tile=_aligned(width + spare, kernel.TILE + 8),  # the 8 keep the rows off each other's cache sets
            others=_aligned(others, kernel.TILE),
            similarity=(similarity := _aligned(self.size, users // 8 * 8 + 8)),
            bits=similarity.view(np.int64),
            keys=np.empty(users + kernel.SAMPLE + 2 * kernel.PAD, np.int64),
            ranked=np.empty(users + kernel.SAMPLE + kernel.PAD, np.int64),
        )


def _aligned(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    zeros = np.zeros(math.prod(shape) + 8)
    return zeros[-zeros.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)


def zero_sums(*shape: int) -> Sums:
    return Sums(np.zeros(shape), np.zeros(shape), np.zeros(shape[:2], np.int32))


@dataclass(frozen=True)
class Plan:
    """What a built-in measure asks of the kernel; see `Recipe`, `TERMS` and `FINISH` there."""

    terms: Callable[..., int]
    finish: Callable[..., None]
    width: int
    lanes: int
    settings: Sequence[Sequence[float]]
    walk: Sequence[float] = ()
    item_value: np.ndarray | None = None
    # A number for each rating, from the ratings and their users' statistics.
    rating_value: Callable[[Ratings, np.ndarray], np.ndarray] | None = None
    spare: int = 0  # rows after the sums in which finish may work
    reads_others: bool = False  # finish needs the other users' counts of ratings
    strangers: bool = False


@cache
def _pointer(function: Any, signature: Any) -> Any:
    return kernel.cached(numba.cfunc, signature, fastmath={"contract"}, _nrt=False)(function)


class SumSearch(Search):
    """For measures that add up a few sums a pair."""

    def __init__(self, layout: Layout, plan: Plan) -> None:
        self.plan = plan
        super().__init__(layout, len(plan.settings), plan.strangers)
        walk, settings = np.array(plan.walk, float), np.array(plan.settings, float)
        recipe = Recipe(plan.lanes, plan.width, walk, settings, plan.strangers)
        self.measure = _pointer(plan.terms, kernel.TERMS), _pointer(plan.finish, kernel.FINISH), recipe
        self.raters = layout.raters
        if plan.rating_value:
            self.raters = self.raters._replace(value=layout.by_group(self.members.value))
        if plan.item_value is not None:
            self.raters = self.raters._replace(item_value=plan.item_value)

    def profiles(self, ratings: Ratings) -> Profiles:
        who = super().profiles(ratings)
        return who._replace(value=self.plan.rating_value(ratings, who.stats)) if self.plan.rating_value else who

    def similarities(self, row: int, who: Profiles) -> np.ndarray:
        kernel.score_row(*self.measure, who, int(row), self.raters, 0, work := self._work())
        return work.similarity[0, : len(work.place)]

    def predict(
        self, who: Profiles, deviations: Deviations, rows: np.ndarray, items: np.ndarray, ks: np.ndarray
    ) -> Sums:
        out = zero_sums(self.size, len(rows), len(ks))
        kernel.predict(*self.measure, who, self.raters, deviations, rows, items, ks, self._work(), out)
        return out

    def _fill_nearest(self, who: Profiles, rows: np.ndarray, k: int, neighbour: np.ndarray, score: np.ndarray) -> None:
        kernel.nearest(*self.measure, who, self.raters, rows, int(k), self._work(), neighbour, score)

    def _work(self) -> Scratch:
        return self._scratch(self.plan.width, self.plan.spare, int(self.plan.reads_others))

"""`Search`: measures fitted to training ratings. Python prepares arrays and makes one call a block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np

from ..ratings import Ratings
from . import kernel, workers
from .kernel import Lenders, Profiles, Raters, Recipe, Scratch
from .layout import Layout, starts, statistics

NOTHING = np.empty(0)


@dataclass(frozen=True)
class Plan:
    """What a measure asks of the kernel; see `Recipe`, `TERMS` and `FINISH` there."""

    terms: Callable[..., int]
    finish: Callable[..., None]
    width: int
    lanes: int
    settings: Sequence[Sequence[float]]
    walk: Sequence[float] = ()
    item_value: np.ndarray | None = None
    # A number for each rating, from the ratings and their users' statistics.
    rating_value: Callable[[Ratings, np.ndarray], np.ndarray] | None = None
    spare: int = 0  # rows after the sums in which finish may work; they last from setting to setting
    reads_others: bool = False  # finish needs the other users' statistics


class Borrowed(NamedTuple):
    """Sums of similarity x deviation and of similarity as [setting, pair, K]; neighbours at the largest K."""

    total: np.ndarray
    weight: np.ndarray
    found: np.ndarray

    @classmethod
    def zeros(cls, *shape: int) -> "Borrowed":
        return cls(np.zeros(shape), np.zeros(shape), np.zeros(shape[:2], np.int32))

    def offset(self, damping: np.ndarray | float = 0.0) -> np.ndarray:
        """sum(s x deviation) / (sum(s) + damping), and 0 without neighbours."""
        return self.total / np.maximum(self.weight + damping, np.finfo(float).tiny)


@cache
def pointer(function: Any, signature: Any) -> Any:
    """A measure's function, compiled at first use. Those made at run time come compiled."""
    if hasattr(function, "address"):
        return function
    return numba.cfunc(signature, cache=True, error_model="numpy", fastmath={"contract"})(function)


class Search:
    def __init__(self, layout: Layout, plan: Plan) -> None:
        self.layout, self.plan = layout, plan
        self.functions = pointer(plan.terms, kernel.TERMS), pointer(plan.finish, kernel.FINISH)
        self.recipe = Recipe(plan.lanes, plan.width, np.array(plan.walk, float), np.array(plan.settings, float))
        self.members = self._profiles(layout.ratings, layout.user_stats, known=True)
        self.raters = Raters(
            layout.first_group,
            layout.group_level,
            layout.group_start,
            layout.user_by_group,
            self.members.value.take(layout.by_group) if plan.rating_value else NOTHING,
            layout.item_stats,
            np.zeros(len(layout.item_stats)) if plan.item_value is None else plan.item_value,
            layout.user_stats,
            layout.scale.values,
            layout.scale.step,
        )

    def newcomers(self, ratings: Ratings) -> Profiles:
        """Profiles of users who are not in the training ratings, coded with the training items."""
        stats = statistics(ratings.user, ratings.level, len(ratings.users), ratings.scale)
        return self._profiles(ratings, stats, known=False)

    def similarities(self, row: int, who: Profiles | None = None) -> np.ndarray:
        """One user against every user, before anything is cut at 0."""
        work, _ = self._scratch()
        kernel.similarities(*self.functions, self.recipe, who or self.members, int(row), self.raters, 0, False, work)
        return work.similarity[0, :-1]

    def best(self, similarity: np.ndarray, among: np.ndarray, k: int) -> np.ndarray:
        """Positions in `among` of the neighbours that `borrow` takes, best first."""
        work, _ = self._scratch()
        count = kernel.top(np.where(np.isfinite(similarity), similarity, 0).clip(0), among, int(k), work)
        return kernel.PLACE - (work.ranked[:count] & kernel.PLACE)

    def borrow(
        self, lenders: Lenders, rows: np.ndarray, items: np.ndarray, ks: np.ndarray, who: Profiles | None = None
    ) -> Borrowed:
        """One block of pairs, sorted by row."""
        out = Borrowed.zeros(len(self.recipe.settings), len(rows), len(ks))
        kernel.borrow(
            *self.functions, self.recipe, who or self.members, self.raters, self.layout.item_start,
            lenders, rows, items, ks, *self._scratch(), *out,
        )  # fmt: skip
        return out

    def nearest(self, rows: np.ndarray, k: int, threads: int | None = None) -> tuple[np.ndarray, ...]:
        """(row, neighbour, similarity) for the k nearest of each row, best first."""
        k = min(k, len(self.layout.user_stats))

        def search(block: slice) -> tuple[np.ndarray, ...]:
            some = rows[block]
            neighbour, score = np.zeros((len(some), k), np.int32), np.zeros((len(some), k))
            kernel.nearest(
                *self.functions, self.recipe, self.members, self.raters, self.layout.item_start,
                some, k, *self._scratch(), neighbour, score,
            )  # fmt: skip
            return np.repeat(some, (score > 0).sum(axis=1)), neighbour[score > 0], score[score > 0]

        blocks = workers.blocks(walk_cost(self.layout.ratings)[rows] + 10 * k, len(self.layout.user_stats))
        return tuple(map(np.concatenate, zip(*workers.run(search, blocks, threads), strict=True)))

    def _profiles(self, ratings: Ratings, stats: np.ndarray, known: bool) -> Profiles:
        value = self.plan.rating_value(ratings, stats) if self.plan.rating_value else NOTHING
        return Profiles(starts(stats), ratings.item, ratings.level, value, stats, known)

    def _scratch(self) -> tuple[Scratch, np.ndarray]:
        users, width = len(self.layout.user_stats), self.plan.width
        sums = np.zeros((users + 1) * width + 8)
        work = Scratch(
            sums=sums[-sums.ctypes.data % 64 // 8 :],  # so that no vector straddles two cache lines
            slot=np.zeros(users, np.uint32),
            listed=np.zeros(users + 1, np.uint32),
            coefficients=np.zeros(24),
            tile=np.zeros(
                (width + self.plan.spare, kernel.TILE + 8)
            ),  # the 8 keep the rows off each other's cache sets
            others=np.zeros((3 * self.plan.reads_others, kernel.TILE)),
            similarity=np.zeros((len(self.recipe.settings), users + 1)),
            keys=np.empty(users + 2 * kernel.PAD, np.int64),
            ranked=np.empty(users + kernel.SAMPLE + kernel.PAD, np.int64),
            sample=np.empty(kernel.SAMPLE + kernel.PAD, np.int64),
        )
        return work, np.empty(users, np.uint32)


def walk_cost(ratings: Ratings) -> np.ndarray:
    """The co-ratings that each user's walk visits."""
    running = np.append(0, ratings.per_item.take(ratings.item).cumsum())
    return np.diff(running[np.append(0, ratings.per_user.cumsum())])

"""`Search`: measures fitted to training ratings. Python prepares arrays and makes one call a block."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numba
import numpy as np

from ..ratings import Ratings
from . import kernel, workers
from .compiling import cached
from .kernel import Deviations, Profiles, Recipe, Scratch
from .lanes import aligned
from .layout import Layout, walk_cost
from .selection import HALF, POSITION, TINY, Sums, Tables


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
        """For one block of pairs, sorted by row, at ascending ks. An item of -1 has no raters."""
        spans = deviations.start[np.column_stack([items.clip(0), items + 1])].astype(np.int64)
        users, out = len(self.layout.user_stats), Sums.zeros(self.size, len(rows), len(ks))
        tables = Tables.sized(self.size, users + 1, np.diff(spans).max(initial=0))
        self._fill_sums(who, deviations, rows, spans, ks[: len(ks) - (ks[-1] >= users)], tables, out)
        return out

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
        usable = np.flatnonzero((similarity > TINY) & (similarity < np.inf) & ((among != row) | (not who.known)))
        keys = (similarity[usable].view(np.int64) - HALF) | POSITION
        chosen = usable[np.argsort(-keys, kind="stable")[:k]]
        return chosen, similarity[chosen]

    def _fill_nearest(self, who: Profiles, rows: np.ndarray, k: int, neighbour: np.ndarray, score: np.ndarray) -> None:
        for line, row in enumerate(rows):
            found, similarity = self.best(who, row, np.arange(len(self.layout.user_stats)), k)
            neighbour[line, : len(found)], score[line, : len(found)] = found, similarity

    def _fill_sums(
        self, who: Profiles, deviations: Deviations, rows: np.ndarray, spans: np.ndarray, ks: np.ndarray,
        tables: Tables, out: Sums,
    ) -> None:  # fmt: skip
        raise NotImplementedError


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
    return cached(numba.cfunc, signature, fastmath={"contract"}, _nrt=False)(function)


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
        tables = Tables.sized(self.size, users := len(self.layout.user_stats), 0)
        kernel.score_row(*self.measure, who, int(row), self.raters, 0, self._scratch(), tables.similarity)
        return tables.similarity[0, :users]

    def _fill_sums(
        self, who: Profiles, deviations: Deviations, rows: np.ndarray, spans: np.ndarray, ks: np.ndarray,
        tables: Tables, out: Sums,
    ) -> None:  # fmt: skip
        kernel.predict(*self.measure, who, self.raters, deviations, rows, spans, ks, self._scratch(), tables, out)

    def _fill_nearest(self, who: Profiles, rows: np.ndarray, k: int, neighbour: np.ndarray, score: np.ndarray) -> None:
        places = len(self.layout.user_stats) + 1
        work = np.zeros((1, 2), np.int64), self._scratch(), Tables.sized(self.size, places, places)
        kernel.nearest(*self.measure, who, self.raters, rows, int(k), *work, neighbour, score)

    def _scratch(self) -> Scratch:
        users, plan = len(self.layout.user_stats), self.plan
        few = users * (1 + self.size // 8)  # the more settings there are, the sooner a sparse row pays
        tile = 64 * np.clip(56 // (plan.width + plan.spare), 1, 8)  # its sums stay in the first-level cache
        return Scratch(
            sums=aligned((users + 1) * plan.width),
            place=np.zeros(users, np.uint32),
            listed=np.zeros(users + 1, np.uint32),
            marks=np.zeros(users // 64 + 1, np.uint64),
            found=np.empty(users + 1, np.uint32),
            among=np.empty(few + 1, self.raters.user.dtype),
            values=np.empty(few),
            pair=np.zeros(1, kernel.CO_RATING),
            coefficients=np.zeros(24),
            tile=aligned(plan.width + plan.spare, tile + 8),  # the 8 keep the rows off each other's cache sets
            others=aligned(int(plan.reads_others), tile),
        )

"""`Search`: measures fitted to training ratings. Python prepares arrays for one call a block."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ..core.matrix import RatingMatrix
from . import workers
from .compiling import check_compiler
from .kernel import Nearest
from .layout import Layout, walk_cost
from .ranking import Candidates, best_first
from .records import Deviations, Profiles
from .selection import Sums, Tables

COST_OF_A_RANK = 50  # in co-ratings


class NeighbourList(NamedTuple):
    """The nearest of several users, user after user and best first."""

    row: np.ndarray  # the user's position among those that were asked about
    neighbour: np.ndarray
    similarity: np.ndarray


class Search(ABC):
    """Finds neighbours among the training users, for some measures that share a walk."""

    def __init__(self, layout: Layout, measures: int, scores_strangers: bool) -> None:
        check_compiler()
        self.layout = layout
        self.measures = measures
        self.scores_strangers = scores_strangers
        self.members = self.profiles(layout.ratings)

    @abstractmethod
    def profiles(self, ratings: RatingMatrix) -> Profiles:
        """Prepare users, old or new, for the walk."""

    @abstractmethod
    def similarities(self, user: int, profiles: Profiles) -> np.ndarray:
        """Score one user against every training user, before anything is cut at 0."""

    def sums(
        self,
        profiles: Profiles,
        deviations: Deviations,
        users: np.ndarray,
        items: np.ndarray,
        ks: np.ndarray,
    ) -> Sums:
        """Return Equation 19's sums at ascending `ks`, for a block of pairs sorted by user."""
        begin = deviations.start[items.clip(0)].astype(np.int64)
        end = deviations.start[items + 1].astype(np.int64)  # so an item of -1 has no raters
        lists = Candidates(deviations.user, deviations.value, begin, end)
        tables = Tables.sized(self.measures, self.layout.users + 1, (end - begin).max(initial=0))
        out = Sums.zeros(self.measures, len(users), len(ks))
        limited_ks = np.minimum(ks, self.layout.users)
        if ks[-1] >= self.layout.users:  # everyone is taken, and that needs no ranking
            limited_ks = limited_ks[:-1]
        self._fill_sums(profiles, users, lists, limited_ks, tables, out)
        return out

    def nearest(
        self, profiles: Profiles, users: np.ndarray, k: int, threads: int | None
    ) -> NeighbourList:
        """List the k nearest of each of the users, under the first measure."""
        k = min(k, self.layout.users)

        def search(block: slice) -> NeighbourList:
            shape = len(users[block]), k
            out = Nearest(np.zeros(shape, np.int32), np.zeros(shape))
            self._fill_nearest(profiles, users[block].astype(np.int32), out)
            found = out.similarity > 0
            rows = block.start + np.nonzero(found)[0]
            return NeighbourList(rows, out.neighbour[found], out.similarity[found])

        cost = np.full(len(users), COST_OF_A_RANK * k)
        if profiles.are_members and len(users) > 100:
            cost += walk_cost(self.layout.ratings)[users]
        blocks = workers.blocks(cost, self.layout.users) or [slice(0, 0)]
        parts = workers.run(search, blocks, threads)
        return NeighbourList(*map(np.concatenate, zip(*parts, strict=True)))

    def best(
        self, profiles: Profiles, user: int, among: np.ndarray, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions in `among` of the kernel's k neighbours, and their similarities."""
        similarity = self.similarities(user, profiles)[among]
        if profiles.are_members:
            similarity[among == user] = 0
        chosen = best_first(similarity)[:k]
        return chosen, similarity[chosen]

    def _fill_nearest(self, profiles: Profiles, users: np.ndarray, out: Nearest) -> None:
        everyone = np.arange(self.layout.users)
        for row, user in enumerate(users):
            found, similarity = self.best(profiles, user, everyone, out.neighbour.shape[1])
            out.neighbour[row, : len(found)] = found
            out.similarity[row, : len(found)] = similarity

    @abstractmethod
    def _fill_sums(
        self,
        profiles: Profiles,
        users: np.ndarray,
        lists: Candidates,
        ks: np.ndarray,
        tables: Tables,
        out: Sums,
    ) -> None: ...

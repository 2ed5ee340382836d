"""`SumSearch`: the search for measures that add up a few sums for each pair of users."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numba
import numpy as np

from ..core.matrix import RatingMatrix
from . import kernel, records
from .compiling import cached
from .kernel import Nearest
from .lanes import aligned
from .layout import Layout
from .ranking import Candidates
from .records import Profiles
from .roster import DENSE, Roster
from .search import Search
from .selection import Sums, Tables
from .walk import TILE_PADDING, Picked, Recipe, Scratch, score_user

FIRST_LEVEL_CACHE = 28 * 1024  # the bytes of it that a tile may fill


@dataclass(frozen=True, kw_only=True)
class Plan:
    """What a group of built-in measures asks of the walk. `records` has the two signatures."""

    terms: Callable[..., None]
    finish: Callable[..., None]
    sums: int  # in one plane
    settings: Sequence[Sequence[float]] | np.ndarray  # for `finish`: a NamedTuple for each measure
    planes: int = 1
    spare_rows: int = 0  # after the sums of a tile, for `finish` to work in
    walk_settings: Sequence[float] = ()  # for `terms`
    tables: Sequence[np.ndarray] | None = None
    item_value: np.ndarray | None = None
    # The number x or y for each rating, from the ratings and their users' statistics.
    rating_value: Callable[[RatingMatrix, np.ndarray], np.ndarray] | None = None
    needs_others_rated: bool = False
    scores_strangers: bool = False


@cache
def _pointer(function: Callable[..., None], signature: object) -> Callable[..., None]:
    return cached(numba.cfunc, signature, fastmath={"contract"}, _nrt=False)(function)


class SumSearch(Search):
    """Runs a `Plan` in the compiled kernel."""

    def __init__(self, layout: Layout, plan: Plan) -> None:
        self._plan = plan
        super().__init__(layout, len(plan.settings), plan.scores_strangers)
        self._recipe = Recipe(
            sums_per_plane=next(width for width in (1, 4, 8) if width >= plan.sums),
            planes=plan.planes,
            walk_settings=np.array(plan.walk_settings, float),
            settings=np.array(plan.settings, float),
            tables=np.array(plan.tables) if plan.tables else np.empty((self.measures, 0, 0)),
            scores_strangers=plan.scores_strangers,
        )
        terms = _pointer(plan.terms, records.TERMS_SIGNATURE)
        finish = _pointer(plan.finish, records.FINISH_SIGNATURE)
        self._measure = terms, finish, self._recipe
        self._raters = layout.raters
        if plan.rating_value:
            self._raters = self._raters._replace(value=layout.by_group(self.members.value))
        if plan.item_value is not None:
            self._raters = self._raters._replace(item_value=plan.item_value)

    def profiles(self, ratings: RatingMatrix) -> Profiles:
        """Prepare users, with the measure's number for each of their ratings."""
        profiles = self.layout.profiles(ratings)
        if self._plan.rating_value is None:
            return profiles
        return profiles._replace(value=self._plan.rating_value(ratings, profiles.statistics))

    def similarities(self, user: int, profiles: Profiles) -> np.ndarray:
        """Score one user against every training user."""
        out = Tables.sized(self.measures, self.layout.users, 0).similarity
        score_user(*self._measure, profiles, int(user), self._raters, DENSE, self._scratch(), out)
        return out[0, : self.layout.users]

    def _fill_sums(
        self,
        profiles: Profiles,
        users: np.ndarray,
        lists: Candidates,
        ks: np.ndarray,
        tables: Tables,
        out: Sums,
    ) -> None:
        kernel.sum_for_pairs(
            *self._measure, profiles, self._raters, users, lists, ks, self._scratch(), tables, out
        )

    def _fill_nearest(self, profiles: Profiles, users: np.ndarray, out: Nearest) -> None:
        places = self.layout.users + 1
        everyone = Candidates(
            place=np.arange(places, dtype=self._raters.user.dtype),
            deviation=np.empty(0),
            begin=np.zeros(1, np.int64),
            end=np.zeros(1, np.int64),
        )
        tables = Tables.sized(self.measures, places, places)
        kernel.find_nearest(
            *self._measure, profiles, self._raters, users, everyone, self._scratch(), tables, out
        )

    def _scratch(self) -> Scratch:
        users = self.layout.users
        plan = self._plan
        width = self._recipe.sums_per_plane
        # A roster is used if what it picks fits in here. The more measures, the sooner it pays.
        most_picked = users * (1 + self.measures // 8)
        tile_rows = plan.planes * width + plan.spare_rows
        tile_size = 64 * int(np.clip(FIRST_LEVEL_CACHE // (8 * 64 * tile_rows), 1, 8))
        return Scratch(
            sums=aligned(plan.planes, (users + 1) * width),
            roster=Roster.for_users(users),
            picked=Picked(
                position=np.empty(users + 1, np.uint32),
                place=np.empty(most_picked + 1, self._raters.user.dtype),
                value=np.empty(most_picked),
            ),
            co_rating=np.zeros(1, records.CO_RATING),
            terms=np.zeros(1, records.TERMS),
            tile_sums=aligned(tile_rows, tile_size + TILE_PADDING),
            others_rated=aligned(tile_size if plan.needs_others_rated else 0),
        )

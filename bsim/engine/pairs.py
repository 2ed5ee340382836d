"""The search for a measure that is one plain function: it is handed each pair's co-ratings themselves.

One user's co-ratings are dealt to where each other user's own row starts, so they fit in one array
as long as the ratings. Each is packed into 32 bits: its place in this user's profile, and the other's level.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import uint64
from numba.extending import intrinsic

from ..errors import InputError
from ..ratings import Ratings
from .compiling import compiled
from .kernel import Deviations, Profiles, Raters
from .layout import MEAN, SD, Layout
from .search import Search
from .selection import Sums, Tables, sum_nearest


class Profile(NamedTuple):
    """All of one user's training ratings, in the order of the items."""

    items: np.ndarray
    ratings: np.ndarray
    mean: float
    sd: float
    summary: np.ndarray  # what the measure's `summary` made of this profile


class Data(NamedTuple):
    """The training ratings. Items are positions, and one without ratings has a mean of NaN."""

    levels: np.ndarray
    level_counts: np.ndarray
    item_mean: np.ndarray
    item_sd: np.ndarray
    item_counts: np.ndarray  # [item, level]
    users: int


class Pair(NamedTuple):
    """Two users. a and b are their ratings of the co-rated `items`."""

    a: np.ndarray
    b: np.ndarray
    items: np.ndarray
    user: Profile
    other: Profile
    data: Data


def data_of(layout: Layout) -> Data:
    mean, sd = layout.item_stats[:, [MEAN, SD]].T.copy()
    ratings = layout.ratings
    return Data(layout.scale.values, ratings.per_level, mean, sd, layout.item_counts.astype(int), ratings.n_users)


def profile_of(who: Profiles, row: int, levels: np.ndarray) -> Profile:
    own = slice(*who.start[row : row + 2])
    return Profile(who.item[own], levels[who.level[own]], who.stats[row, MEAN], who.stats[row, SD], np.empty(0))


def pair_of(layout: Layout, who: Profiles, row: int, other: int) -> Pair:
    data = data_of(layout)
    u, v = profile_of(who, row, data.levels), profile_of(layout.profiles(layout.ratings), other, data.levels)
    items, first, second = np.intersect1d(u.items, v.items, return_indices=True)
    return Pair(u.ratings[first], v.ratings[second], items, u, v, data)


@compiled
def _gather(
    who: Profiles,
    row: int,
    raters: Raters,
    start: np.ndarray,
    others: np.ndarray,
    cursor: np.ndarray,
    shared: np.ndarray,
) -> None:
    """Deal out the co-ratings with `others`. The rest have a cursor of 0, where they do no harm."""
    for other in others:
        cursor[other] = start[other] + 1
    for entry in range(who.start[row], who.start[row + 1]):
        for group in range(raters.first_group[who.item[entry]], raters.first_group[who.item[entry] + 1]):
            packed = (entry - who.start[row]) << 8 | raters.group_level[group]
            for p in range(uint64(raters.group_start[group]), uint64(raters.group_start[group + 1])):
                at = cursor[raters.user[p]]
                shared[at], cursor[raters.user[p]] = packed, at + (at > 0)


@compiled
def _raters_of(spans: np.ndarray, users: np.ndarray, seen: np.ndarray, others: np.ndarray) -> int:
    count = 0
    for pair in range(len(spans)):
        for other in users[spans[pair, 0] : spans[pair, 1]]:
            others[count] = other
            count += seen[other] == 0
            seen[other] = 1
    return count


@intrinsic
def _lent(_: Any, array: Any) -> Any:
    """The array, read-only and without an owner. Counting references would cost more than most measures."""

    def emit(context: Any, builder: Any, __: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array.copy(readonly=True)(array), emit


def scorer(function: Any) -> Callable[..., None]:
    """The loop over one user's pairs, around a compiled function. Its exceptions reach the caller."""

    @numba.njit(nogil=True, no_cfunc_wrapper=True)  # type: ignore[call-overload]
    def score(
        settings: tuple, strangers: bool, own: tuple, skip: int, everyone: tuple, facts: tuple, work: tuple,
        others: np.ndarray, out: np.ndarray,
    ) -> None:  # fmt: skip
        start, item, rating, stats, summary = everyone
        cursor, shared, a, b, items = work
        item, rating, summary, levels = _lent(item), _lent(rating), _lent(summary), _lent(facts[0])  # type: ignore[call-arg, var-annotated]
        data = Data(levels, _lent(facts[1]), _lent(facts[2]), _lent(facts[3]), _lent(facts[4]), facts[5])  # type: ignore[call-arg]
        user = Profile(_lent(own[0]), _lent(own[1]), own[2], own[3], _lent(own[4]))  # type: ignore[call-arg]
        for other in others:
            first, last = start[other], start[other + 1]
            n = cursor[other] - first - 1
            out[other] = np.nan
            if other != skip and (n > 0 or (strangers and last > first)):
                for j in range(uint64(n)):
                    packed = shared[uint64(first + 1) + j]
                    place = uint64(packed >> 8)
                    a[j], b[j], items[j] = user.ratings[place], levels[uint64(packed & 255)], user.items[place]
                profile = Profile(
                    item[first:last], rating[first:last], stats[other, 1], stats[other, 2], summary[other]
                )
                pair = Pair(_lent(a)[:n], _lent(b)[:n], _lent(items)[:n], user, profile, data)  # type: ignore[call-arg]
                out[other] = function(pair, *settings)
                if out[other] == np.inf:
                    raise ArithmeticError("a similarity is infinite, and so cannot weigh a neighbour")

    return score


class PairSearch(Search):
    """scorers: (compiled loop, settings) for each measure. summary: a vector to work out once for each user."""

    def __init__(
        self, layout: Layout, name: str, scorers: Sequence[tuple[Any, tuple]], strangers: bool, summary: Any
    ) -> None:
        self.name, self.scorers, self.summary, self.data = name, scorers, summary, data_of(layout)
        super().__init__(layout, len(scorers), strangers)
        ratings = layout.ratings
        self.everyone = ratings.user_start, ratings.item, ratings.rating, layout.user_stats, self.members.value

    def profiles(self, ratings: Ratings) -> Profiles:
        """`value` holds a row of summaries for each user."""
        who, rated = super().profiles(ratings), np.flatnonzero(ratings.per_user).tolist()
        if not self.summary:
            return who._replace(value=np.empty((len(who.stats), 0)))
        rows = self._call(
            lambda: np.vstack([self.summary(profile_of(who, u, self.data.levels), self.data) for u in rated])
        )
        summaries = np.zeros((len(who.stats), rows.shape[1]))
        summaries[rated] = rows
        return who._replace(value=summaries)

    def similarities(self, row: int, who: Profiles) -> np.ndarray:
        users = len(self.layout.user_stats)
        self._score(
            who, int(row), np.arange(users, dtype=np.uint32), self._buffers(), out := np.zeros((self.size, users))
        )
        return out[0]

    def _fill_sums(
        self, who: Profiles, deviations: Deviations, rows: np.ndarray, spans: np.ndarray, ks: np.ndarray,
        tables: Tables, out: Sums,
    ) -> None:  # fmt: skip
        buffers, listed = self._buffers(), np.empty(len(self.layout.user_stats) + 1, np.uint32)
        for begin, end in pairwise([*np.flatnonzero(np.diff(rows, prepend=-2)).tolist(), len(rows)]):
            if (row := int(rows[begin])) >= 0 and who.start[row] < who.start[row + 1]:
                others = listed[: _raters_of(spans[begin:end], deviations.user, buffers[0], listed)]
                self._score(who, row, others, buffers, tables.similarity)
                sum_nearest(deviations.user, deviations.value, spans, begin, end, 0, ks, tables, out)

    def _score(self, who: Profiles, row: int, others: np.ndarray, buffers: tuple, out: np.ndarray) -> None:
        _gather(who, row, self.layout.raters, self.members.start, others, *buffers[:2])
        own = (*profile_of(who, row, self.data.levels)[:4], who.value[row])
        fixed = self.strangers, own, row if who.known else -1, self.everyone, tuple(self.data), buffers, others
        for (score, settings), line in zip(self.scorers, out, strict=True):
            self._call(score, settings, *fixed, line)
        buffers[0][others] = 0

    def _buffers(self) -> tuple[np.ndarray, ...]:
        ratings = self.layout.ratings
        cursor, shared = np.zeros(len(ratings.users), np.uint32), np.empty(len(ratings) + 2, np.uint32)
        return cursor, shared, *(np.empty(ratings.per_user.max(), kind) for kind in (float, float, np.int32))

    def _call(self, function: Any, *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except numba.core.errors.NumbaError as error:
            raise InputError(
                f"The measure {self.name} does not compile. It may use arithmetic, math, the NumPy that numba "
                f"supports and helpers of the same kind, and must return one number. numba says: {error}"
            ) from None
        except Exception as error:  # whatever a user's code raises
            raise InputError(f"The measure {self.name} failed: {type(error).__name__}: {error}") from error

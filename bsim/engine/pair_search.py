"""`PairSearch`: the search for a measure that is handed each pair's co-ratings themselves.

One user's co-ratings with another are dealt to where the other's own ratings start, so all of
them fit in one array as long as the ratings. Each is packed into 32 bits: its position in this
user's profile, and the other's level.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import NamedTuple

import numba
import numpy as np
from numba import uint64

from ..core.errors import InputError
from ..core.matrix import RatingMatrix
from .compiling import compiled
from .layout import Layout
from .pairs import Data, Pair, Profile, data_of, profile_of
from .ranking import Candidates
from .records import Profiles, Raters, borrowed
from .search import Search
from .selection import Sums, Tables, sum_nearest

LEVEL_BITS = 8
LEVEL_MASK = 2**LEVEL_BITS - 1

Summary = Callable[[Profile, Data], np.ndarray]


class Members(NamedTuple):
    """The training users. User u has the entries start[u]:start[u + 1]."""

    start: np.ndarray
    item: np.ndarray
    rating: np.ndarray
    statistics: np.ndarray
    summary: np.ndarray  # a row for each user


class Dealt(NamedTuple):
    """One user's co-ratings with the others, and room for those of one pair."""

    next_free: np.ndarray  # for each other user; 0, a spare entry, if they are not asked about
    packed: np.ndarray
    a: np.ndarray
    b: np.ndarray
    items: np.ndarray


class Scorer(NamedTuple):
    """A measure's compiled loop over one user's pairs, and its settings."""

    loop: Callable[..., None]
    settings: tuple


def loop_around(function: Callable[..., float], scores_strangers: bool) -> Callable[..., None]:
    """Compile the loop over one user's pairs. The function's exceptions reach the caller."""

    def loop(
        settings: tuple,
        user: Profile,
        others: np.ndarray,
        members: Members,
        data: Data,
        dealt: Dealt,
        out: np.ndarray,
    ) -> None:
        # Counting the references to a pair's arrays would cost more than most measures.
        levels = borrowed(data.levels)
        lent_data = Data(
            levels,
            borrowed(data.level_counts),
            borrowed(data.item_mean),
            borrowed(data.item_sd),
            borrowed(data.item_counts),
            data.users,
        )
        u = Profile(
            borrowed(user.items), borrowed(user.ratings), user.mean, user.sd, borrowed(user.summary)
        )
        item = borrowed(members.item)
        rating = borrowed(members.rating)
        summary = borrowed(members.summary)
        a = borrowed(dealt.a)
        b = borrowed(dealt.b)
        items = borrowed(dealt.items)

        for other in others:
            first = members.start[other]
            end = members.start[other + 1]
            n = dealt.next_free[other] - first - 1
            out[other] = np.nan
            if n == 0 and not (scores_strangers and end > first):
                continue
            for j in range(uint64(n)):
                packed = dealt.packed[uint64(first + 1) + j]
                position = uint64(packed >> LEVEL_BITS)
                dealt.a[j] = u.ratings[position]
                dealt.b[j] = levels[uint64(packed & LEVEL_MASK)]
                dealt.items[j] = u.items[position]
            theirs = members.statistics[other]
            v = Profile(
                item[first:end], rating[first:end], theirs["mean"], theirs["sd"], summary[other]
            )
            out[other] = function(Pair(a[:n], b[:n], items[:n], u, v, lent_data), *settings)
            if out[other] == np.inf:
                raise ArithmeticError("a similarity is infinite, and so cannot weigh a neighbour")

    return numba.njit(nogil=True, no_cfunc_wrapper=True)(loop)  # type: ignore[call-overload]


class PairSearch(Search):
    """Runs one function, with each of some settings, on every pair that is asked about."""

    def __init__(
        self,
        layout: Layout,
        name: str,
        scorers: Sequence[Scorer],
        scores_strangers: bool,
        summary: Summary | None,
    ) -> None:
        self._name = name
        self._scorers = scorers
        self._summary = summary
        self._data = data_of(layout)
        super().__init__(layout, len(scorers), scores_strangers)
        ratings = layout.ratings
        self._everyone = Members(
            ratings.user_start,
            ratings.item,
            ratings.rating,
            layout.user_statistics,
            self.members.value,
        )

    def profiles(self, ratings: RatingMatrix) -> Profiles:
        """Prepare users. Here `value` has a row for each: the measure's summary of them."""
        profiles = self.layout.profiles(ratings)
        if self._summary is None:
            return profiles._replace(value=np.empty((ratings.shape[0], 0)))
        users = np.flatnonzero(ratings.per_user).tolist()
        described = (profile_of(profiles, user, self._data.levels) for user in users)
        with self._blaming_the_measure():
            rows = np.vstack([self._summary(profile, self._data) for profile in described])
        summaries = np.zeros((ratings.shape[0], rows.shape[1]))
        summaries[users] = rows
        return profiles._replace(value=summaries)

    def similarities(self, user: int, profiles: Profiles) -> np.ndarray:
        """Score one user against every training user."""
        out = np.zeros((self.measures, self.layout.users))
        everyone = np.arange(self.layout.users, dtype=np.uint32)
        self._score(profiles, int(user), everyone, self._room_to_deal(), out)
        return out[0]

    def _fill_sums(
        self,
        profiles: Profiles,
        users: np.ndarray,
        lists: Candidates,
        ks: np.ndarray,
        tables: Tables,
        out: Sums,
    ) -> None:
        dealt = self._room_to_deal()
        raters = np.empty(self.layout.users + 1, np.uint32)
        firsts = np.flatnonzero(np.diff(users, prepend=-2)).tolist()
        for first, end in pairwise([*firsts, len(users)]):
            user = int(users[first])
            if user >= 0 and profiles.start[user] < profiles.start[user + 1]:
                count = _distinct_raters(lists, first, end, dealt.next_free, raters)
                self._score(profiles, user, raters[:count], dealt, tables.similarity)
                sum_nearest(lists, first, end, 0, ks, tables, out)

    def _score(
        self, profiles: Profiles, user: int, others: np.ndarray, dealt: Dealt, out: np.ndarray
    ) -> None:
        _deal_co_ratings(profiles, user, self.layout.raters, self.members.start, others, dealt)
        profile = profile_of(profiles, user, self._data.levels)
        profile = profile._replace(summary=profiles.value[user])
        scored = others
        if profiles.are_members:
            scored = others[others != user]
            out[:, user] = np.nan
        with self._blaming_the_measure():
            for scorer, row in zip(self._scorers, out, strict=True):
                scorer.loop(
                    scorer.settings, profile, scored, self._everyone, self._data, dealt, row
                )
        dealt.next_free[others] = 0

    def _room_to_deal(self) -> Dealt:
        ratings = self.layout.ratings
        longest = ratings.per_user.max()
        return Dealt(
            next_free=np.zeros(self.layout.users, np.uint32),
            packed=np.empty(len(ratings) + 2, np.uint32),
            a=np.empty(longest),
            b=np.empty(longest),
            items=np.empty(longest, np.int32),
        )

    @contextmanager
    def _blaming_the_measure(self) -> Iterator[None]:
        try:
            yield
        except numba.core.errors.NumbaError as error:
            raise InputError(
                f"The measure {self._name} does not compile. It may use arithmetic, math, the "
                "NumPy that numba supports and helpers of the same kind, and must return one "
                f"number. numba says: {error}"
            ) from None
        except Exception as error:  # whatever a user's code raises
            raise InputError(
                f"The measure {self._name} failed: {type(error).__name__}: {error}"
            ) from error


@compiled
def _distinct_raters(
    lists: Candidates, first: int, end: int, seen: np.ndarray, out: np.ndarray
) -> int:
    count = 0
    for pair in range(first, end):
        for rater in lists.place[lists.begin[pair] : lists.end[pair]]:
            out[count] = rater
            count += seen[rater] == 0
            seen[rater] = 1
    return count


@compiled
def _deal_co_ratings(
    profiles: Profiles,
    user: int,
    raters: Raters,
    start: np.ndarray,
    others: np.ndarray,
    dealt: Dealt,
) -> None:
    for other in others:
        dealt.next_free[other] = start[other] + 1
    for entry in range(profiles.start[user], profiles.start[user + 1]):
        item = profiles.item[entry]
        for group in range(raters.first_group[item], raters.first_group[item + 1]):
            packed = (entry - profiles.start[user]) << LEVEL_BITS | raters.group_level[group]
            begin = uint64(raters.group_start[group])
            end = uint64(raters.group_start[group + 1])
            for position in range(begin, end):
                rater = raters.user[position]
                free = dealt.next_free[rater]
                dealt.packed[free] = packed
                dealt.next_free[rater] = free + (free > 0)

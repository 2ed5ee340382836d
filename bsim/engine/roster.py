"""The few users who matter for one walk.

A walk is *dense* if it keeps sums for every user, each at the *place* of their code. On sparse
data nearly all of those would stay 0. There the users who matter are marked, and each gets a
place on the roster, from 1 on. Indices are unsigned, which spares a test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from .compiling import inlined, inner, pasted
from .lanes import lowest_bit

DENSE = 0  # as a count of places: there is no roster
EMPTY = 1  # the same for a roster with nobody on it yet


class Roster(NamedTuple):
    """`marks` and `place_of` are all zero between walks."""

    marks: np.ndarray  # a bit for each user: unlike `place_of`, they stay in the cache
    place_of: np.ndarray
    user_at: np.ndarray

    @classmethod
    def for_users(cls, users: int) -> "Roster":
        """Make an empty roster."""
        marks = np.zeros(users // 64 + 1, np.uint64)
        return cls(marks, np.zeros(users, np.uint32), np.zeros(users + 1, np.uint32))


@inlined
def mark(users: np.ndarray, begin: int, end: int, marks: np.ndarray) -> None:
    """Mark users[begin:end]."""
    for position in range(uint64(begin), uint64(end)):
        user = users[position]
        marks[user >> uint64(6)] |= uint64(1) << (user & uint64(63))


@inlined
def find_marked(users: np.ndarray, begin: int, end: int, marks: np.ndarray, out: np.ndarray) -> int:
    """Write the positions of the marked among users[begin:end], and return how many there are."""
    count = uint64(0)
    for position in range(uint64(begin), uint64(end)):
        user = users[position]
        out[count] = position  # always: a branch would often be mispredicted
        count += (marks[user >> uint64(6)] >> (user & uint64(63))) & uint64(1)
    return int(np.int64(count))


@inner
def enrol_marked(roster: Roster) -> int:
    """Give every marked user a place, in the order of their codes. Return the count of places."""
    places = EMPTY
    for word_number in range(len(roster.marks)):
        word = roster.marks[word_number]
        while word:
            user = 64 * word_number + lowest_bit(word)
            roster.place_of[user] = places
            roster.user_at[places] = user
            places += 1
            word &= word - uint64(1)
    return places


@pasted
def clear(roster: Roster, places: int) -> None:
    """Take everyone off the roster, and their marks with them."""
    for place in range(EMPTY, places):
        user = roster.user_at[place]
        roster.place_of[user] = 0
        roster.marks[user >> 6] = 0

"""The K most similar raters of eight lists at a time, each in a lane of one table.

A rater's *key* is their similarity, with its last bits replaced by their position in the list.
Similarities that agree to eight digits therefore tie, whatever their rounding noise, and the
earlier rater wins.

Most raters of a long list are never sorted. The list is dealt into a few more than K groups.
The Kth largest of the groups' maxima is a floor that at least K keys reach, and seldom more than
2K. Only those keys are sorted.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from .compiling import inlined, inner, pasted, plain_int
from .lanes import (
    LANES,
    aligned,
    as_bits,
    as_floats,
    as_integers,
    counting,
    gather,
    load,
    lowest_bit,
    prefetch,
    sort_lanes,
    store,
    zero_unless,
    zeros,
)
from .lanes.instructions import Vector

TINY = np.finfo(float).tiny  # the weight of no neighbours; a neighbour must weigh more
POSITION_BITS = (1 << 24) - 1
ROUNDING = 1 << 23  # keeps a round similarity, such as 1, in the middle of those that tie with it
WORD = 64  # keys that are compared with a floor at a time


class Candidates(NamedTuple):
    """Lists of raters. List j is begin[j]:end[j] of the other two arrays."""

    place: np.ndarray
    deviation: np.ndarray
    begin: np.ndarray
    end: np.ndarray


class Board(NamedTuple):
    """Where lists are ranked."""

    ranked: np.ndarray  # [rank, lane]: keys, and then zeros
    floors: np.ndarray  # one for each lane
    keys: np.ndarray  # of eight whole lists, each padded with zeros

    @classmethod
    def for_lists_of(cls, longest: int) -> "Board":
        """Make an empty board."""
        rows = longest + 2 * WORD
        return cls(aligned(rows, LANES), aligned(LANES), aligned(LANES * rows))


@inlined
def key_of(similarity: Vector, position: Vector) -> Vector:
    """Return the key of a similarity, or of a vector of them; 0 if it makes no neighbour."""
    key = as_floats(((as_integers(similarity) - ROUNDING) | POSITION_BITS) - position)
    return zero_unless(key, (similarity > TINY) & (similarity < np.inf))


@pasted
def position_of(key: float) -> int:
    """Return the position in its list that a key holds."""
    return uint64(~as_integers(key) & POSITION_BITS)


def best_first(similarity: np.ndarray) -> np.ndarray:
    """Return the positions of the neighbours in one list, ranked as keys would rank them."""
    usable = np.flatnonzero((similarity > TINY) & (similarity < np.inf))
    rounded = (similarity[usable].view(np.int64) - ROUNDING) | POSITION_BITS
    return usable[np.argsort(-rounded, kind="stable")]


@inner
def rank_lists(
    similarity: np.ndarray, lists: Candidates, first: int, count: int, k: int, board: Board
) -> None:
    """Rank `count` lists from `first` on under one measure, each in its lane."""
    _empty(board.ranked)
    groups = _group_count(k)
    filled_rows = 0
    keys_start = 0
    for lane in range(count):
        begin = lists.begin[first + lane]
        size = lists.end[first + lane] - begin
        following = lists.begin[first + (lane + 1) % count]
        _write_keys(similarity, lists.place, begin, size, following, board.keys, keys_start)
        if size > groups:  # a shorter list is sorted whole
            _write_group_maxima(board, keys_start, size, groups, lane)
            filled_rows = groups
        keys_start += _padded(size)
    _find_floors(board, plain_int(filled_rows), k)

    filled_rows = 0
    keys_start = 0
    for lane in range(count):
        begin = lists.begin[first + lane]
        size = lists.end[first + lane] - begin
        above = _write_keys_above_floor(board, keys_start, size, lane, lists.deviation, begin)
        filled_rows = max(filled_rows, above)
        keys_start += _padded(size)
    sort_lanes(board.ranked, plain_int(filled_rows))


@inner
def rank_under_measures(keys: np.ndarray, places: np.ndarray, k: int, board: Board) -> None:
    """Rank one list under eight measures, from keys[place, lane] that hold the position 0.

    One load reads a rater's eight keys, which stay or go together.
    """
    _empty(board.ranked)
    groups = _group_count(k) if len(places) > 2 * k else 0
    for group in range(groups):
        largest = zeros(LANES)
        position = group
        while position < len(places):
            largest = max(_keys_at(keys, places, position), largest)
            position += groups
        store(board.ranked, group * LANES, largest)
    _find_floors(board, groups, k)

    floors = load(board.floors, 0, LANES)
    rows = 0
    for position in range(len(places)):
        eight = max(_keys_at(keys, places, position), 0)
        store(board.ranked, rows * LANES, eight)
        rows += as_bits(eight > floors) > 0
    store(board.ranked, rows * LANES, zeros(LANES))
    sort_lanes(board.ranked, plain_int(rows))


@pasted
def _keys_at(keys: np.ndarray, places: np.ndarray, position: int) -> Vector:
    at_zero = load(keys, places[uint64(position)] * LANES, LANES)
    return as_floats(as_integers(at_zero) - position)


@pasted
def _group_count(k: int) -> int:
    """More groups would give a higher floor, but take longer to sort."""
    return (k + k // 4) // LANES * LANES + LANES


@pasted
def _padded(size: int) -> int:
    return size // WORD * WORD + WORD


@inner
def _empty(ranked: np.ndarray) -> None:
    start = 0
    while as_bits(load(ranked, start, LANES) > 0):
        store(ranked, start, zeros(LANES))
        start += LANES


@pasted
def _write_keys(
    similarity: np.ndarray,
    places: np.ndarray,
    begin: int,
    size: int,
    following: int,
    keys: np.ndarray,
    start: int,
) -> None:
    """Write one list's keys, while the `following` list is fetched."""
    positions = counting(LANES)
    in_vectors = size // LANES * LANES
    for position in range(0, in_vectors, LANES):
        prefetch(places, following + position)
        eight = gather(similarity, places, begin + position, LANES)
        store(keys, start + position, key_of(eight, positions))
        positions = positions + LANES
    for position in range(in_vectors, size):
        one = similarity[places[uint64(begin + position)]]
        keys[uint64(start + position)] = key_of(one, position)
    store(keys, start + size, zeros(WORD))


@pasted
def _write_group_maxima(board: Board, start: int, size: int, groups: int, lane: int) -> None:
    for first_group in range(0, groups, LANES):
        largest = zeros(LANES)
        position = first_group
        while position < size:
            largest = max(load(board.keys, start + position, LANES), largest)
            position += groups
        store(board.floors, 0, largest)  # on their way from a vector into a column
        for number in range(LANES):
            board.ranked[uint64(first_group + number), uint64(lane)] = board.floors[number]


@pasted
def _find_floors(board: Board, groups: int, k: int) -> None:
    """Set each floor just below the lane's Kth largest maximum, or to 0, and empty the board."""
    sort_lanes(board.ranked, groups)
    kth = load(board.ranked, min(k - 1, groups) * LANES, LANES)
    store(board.floors, 0, max(as_floats(as_integers(kth) - 1), 0))
    _empty(board.ranked)


@pasted
def _write_keys_above_floor(
    board: Board, start: int, size: int, lane: int, deviations: np.ndarray, begin: int
) -> int:
    """Fill a lane, and return with how many keys. Their deviations are fetched meanwhile."""
    floor = board.floors[lane]
    count = 0
    for first in range(0, size, WORD):
        above = as_bits(load(board.keys, start + first, WORD) > floor)
        while above:
            position = first + lowest_bit(above)
            prefetch(deviations, begin + position)
            board.ranked[uint64(count), uint64(lane)] = board.keys[uint64(start + position)]
            count += 1
            above &= above - uint64(1)
    return count

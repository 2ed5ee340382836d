"""From one user's similarities to Eq. 19's sums: each asked item's raters are ranked once, for every K.

Eight lists are ranked side by side, each in a lane of one table. A list is first dealt into a few more than k groups.
The kth largest of the groups' maxima is a floor that at least k keys reach, and seldom more than 2k.
Only those keys are sorted.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from .compiling import inlined, inner, pasted
from .lanes import aligned, counting, exchanges, gather, load, lowest_bit, only, packed, prefetch, store, view, zeros

LANES = 8
WORD = 64  # keys compared with a floor at a time
FEW_SETTINGS = 4  # up to this many, the lanes are better spent on pairs
TINY = np.finfo(float).tiny  # the weight of no neighbours, whose total is 0; a neighbour must weigh more
POSITION = (1 << 24) - 1  # the last bits of a key
HALF = 1 << 23


class Sums(NamedTuple):
    """The two sums of Eq. 19 as [setting, pair, K], and the count of neighbours at the largest K."""

    total: np.ndarray
    weight: np.ndarray
    found: np.ndarray

    @classmethod
    def zeros(cls, *shape: int) -> "Sums":
        return cls(np.zeros(shape), np.zeros(shape), np.zeros(shape[:2], np.int32))

    def offset(self, damping: np.ndarray | float = 0.0) -> np.ndarray:
        """sum(s x deviation) / (sum(s) + damping), and 0 without neighbours."""
        return self.total / np.maximum(self.weight + damping, TINY)


class Tables(NamedTuple):
    """One task's working memory for selection."""

    similarity: np.ndarray  # [setting, place]
    starts: np.ndarray  # of its rows, and then of the last again
    by_setting: np.ndarray  # [place, lane]: the keys of eight settings
    keys: np.ndarray  # of eight whole lists
    floors: np.ndarray
    ranked: np.ndarray  # [rank, lane]: keys, then zeros

    @classmethod
    def sized(cls, settings: int, places: int, longest_list: int) -> "Tables":
        rows, by_setting = longest_list + 2 * WORD, aligned(places * (settings > FEW_SETTINGS), LANES)
        similarity = aligned(settings, places // WORD * WORD + WORD + 8)  # a measure may finish a few too many
        starts = np.minimum(np.arange(settings + LANES), settings - 1) * similarity.shape[1]
        return cls(similarity, starts, by_setting, aligned(LANES * rows), aligned(LANES), aligned(rows, LANES))


def _network(size: int, sorted_runs: int) -> list[tuple[int, int]]:
    """The exchanges of Batcher's odd-even merge sort, for rows that come in runs of this length."""
    return [
        (row, row + gap)
        for run in (1, 2, 4, 8)
        for gap in (8, 4, 2, 1)
        for row in range(gap % run, size - gap)
        if max(sorted_runs, gap) <= run < size and not (row - gap % run) & gap and row ^ (row + gap) < 2 * run
    ]


_sort_block, _merge_blocks = exchanges(_network(8, 1)), exchanges(_network(16, 8))


@inner
def _sort(table: np.ndarray, rows: int) -> None:
    """Each lane, largest first: the same network again, on blocks of eight rows. No branch depends on a key."""
    for block in range(0, rows, 8):
        _sort_block(table, block, block)
    run = gap = 8
    while run < rows:
        for first in range(gap & (run - 1), rows - gap, 2 * gap):
            if first ^ (first + gap) < 2 * run:
                for block in range(first, min(first + gap, rows - gap), 8):
                    _merge_blocks(table, block, block + gap)
        run, gap = (run, gap // 2) if gap > 8 else (2 * run, 2 * run)


@inlined
def _key(s: Any, position: Any) -> Any:
    """A similarity with its last bits replaced by its position in a list, inverted; 0 if it makes no neighbour.

    Similarities that agree to eight digits therefore tie, whatever their rounding noise, and the earlier user wins.
    """
    return only(view(((view(s) - HALF) | POSITION) - position), (s > TINY) & (s < np.inf))


@inner
def _empty(ranked: np.ndarray) -> None:
    at = 0
    while packed(load(ranked, at, LANES) > 0):
        store(ranked, at, zeros(LANES))
        at += LANES


@inlined
def _groups(k: int) -> int:
    """More would give a higher floor, but take longer to sort."""
    return (k + k // 4) // 8 * 8 + 8


@pasted
def _find_floors(ranked: np.ndarray, groups: Any, k: int, floors: np.ndarray) -> None:
    """Just below each lane's kth largest maximum, or 0 without one. It leaves `ranked` empty."""
    _sort(ranked, groups)
    store(floors, 0, max(view(view(load(ranked, min(k - 1, groups) * LANES, LANES)) - 1), 0))
    _empty(ranked)


@inner
def rank_pairs(
    similarity: np.ndarray, users: np.ndarray, values: np.ndarray, spans: np.ndarray, k: int, work: Tables
) -> None:
    """A lane of work.ranked for each list, users[begin:end]. The chosen `values` start on their way to the cache."""
    ranked, keys, floors, groups = work.ranked, work.keys, work.floors, _groups(k)
    _empty(ranked)
    at, rows = 0, 0
    for lane in range(len(spans)):
        begin, size, following = spans[lane, 0], spans[lane, 1] - spans[lane, 0], spans[(lane + 1) % len(spans), 0]
        position = counting(8)
        for p in range(0, size - 7, 8):
            prefetch(users, following + p)
            store(keys, at + p, _key(gather(similarity, users, begin + p, 8), position))
            position = position + 8
        for p in range(size // 8 * 8, size):
            keys[uint64(at + p)] = _key(similarity[users[uint64(begin + p)]], p)
        store(keys, at + size, zeros(WORD))
        for group in range(0, groups if size > groups else 0, 8):
            largest, p, rows = zeros(8), group, groups
            while p < size:
                largest, p = max(load(keys, at + p, 8), largest), p + groups
            store(floors, 0, largest)
            for j in range(8):
                ranked[uint64(group + j), uint64(lane)] = floors[j]
        at += size // WORD * WORD + WORD
    _find_floors(ranked, np.int64(rows), k, floors)

    at, rows = 0, 0
    for lane in range(len(spans)):
        begin, size, floor, count = spans[lane, 0], spans[lane, 1] - spans[lane, 0], floors[lane], 0
        for first in range(0, size, WORD):
            above = packed(load(keys, at + first, WORD) > floor)
            while above:
                p = first + lowest_bit(above)
                prefetch(values, begin + p)
                ranked[uint64(count), uint64(lane)] = keys[uint64(at + p)]
                count, above = count + 1, above & (above - uint64(1))
        at, rows = at + size // WORD * WORD + WORD, max(rows, count)
    _sort(ranked, np.int64(rows))


@inner
def _rank_settings(keys: np.ndarray, users: np.ndarray, k: int, ranked: np.ndarray, floors: np.ndarray) -> None:
    """A lane for each setting, on one list. One load reads a user's eight keys, which stay or go together."""
    _empty(ranked)
    groups = _groups(k) if len(users) > 2 * k else 0
    for group in range(groups):
        largest, p = zeros(LANES), group
        while p < len(users):
            largest, p = max(view(view(load(keys, users[uint64(p)] * LANES, LANES)) - p), largest), p + groups
        store(ranked, group * LANES, largest)
    _find_floors(ranked, groups, k, floors)

    floor, rows = load(floors, 0, LANES), 0
    for p in range(len(users)):
        some = max(view(view(load(keys, users[uint64(p)] * LANES, LANES)) - p), 0)
        store(ranked, rows * LANES, some)
        rows += packed(some > floor) > 0
    store(ranked, rows * LANES, zeros(LANES))
    _sort(ranked, np.int64(rows))


@inlined
def _add_up(
    weights: np.ndarray, users: np.ndarray, values: np.ndarray, keys: np.ndarray, ks: np.ndarray, totals: np.ndarray,
    sums: np.ndarray,
) -> int:  # fmt: skip
    """Eq. 19's sums at each K, and then over everyone if a column is left. Returns the count of neighbours."""
    taken, total, weight = 0, 0.0, 0.0
    for column in range(len(ks)):
        while taken < ks[column] and keys[uint64(taken)]:
            p = uint64(~view(keys[uint64(taken)]) & POSITION)
            taken, total, weight = taken + 1, total + weights[users[p]] * values[p], weight + weights[users[p]]
        totals[column], sums[column] = total, weight
    if len(totals) > len(ks):
        taken, total, weight = 0, 0.0, 0.0
        for p in range(uint64(len(users))):
            s = weights[users[p]] if TINY < weights[users[p]] < np.inf else 0.0
            taken, total, weight = taken + (s > 0), total + s * values[p], weight + s
        totals[-1], sums[-1] = total, weight
    return taken


@pasted
def sum_nearest(
    users: np.ndarray, values: np.ndarray, spans: np.ndarray, begin: int, end: int, places: int, ks: np.ndarray,
    work: Tables, out: Sums,
) -> None:  # fmt: skip
    """For one user's pairs, begin:end, whose raters are users[span]. `ks` ascend, and leave out a K without limit.

    The first `places` users have all been scored; 0 says that only the raters have.
    """
    first, last = 0, len(work.similarity) - 1
    while first <= last:
        settings = min(last + 1 - first, LANES) if last - first >= FEW_SETTINGS and places and len(ks) else 1
        for place in range(places if settings > 1 else 0):
            eight = gather(work.similarity[0, place:], work.starts, first, LANES)
            store(work.by_setting, place * LANES, _key(eight, counting(LANES) * 0))
        for pair in range(begin, end):
            raters, own = users[spans[pair, 0] : spans[pair, 1]], values[spans[pair, 0] : spans[pair, 1]]
            lane = 0 if settings > 1 else (pair - begin) % LANES
            if settings > 1:
                for p in range(0, len(own), 8):
                    prefetch(own, p)
                _rank_settings(work.by_setting, raters, ks[-1], work.ranked, work.floors)
            elif len(ks) and not lane:
                rank_pairs(work.similarity[first], users, values, spans[pair : min(pair + LANES, end)], ks[-1], work)
            for s in range(first, first + settings):
                keys, totals, sums = work.ranked[:, lane + s - first], out.total[s, pair], out.weight[s, pair]
                out.found[s, pair] = _add_up(work.similarity[s], raters, own, keys, ks, totals, sums)
        first += settings

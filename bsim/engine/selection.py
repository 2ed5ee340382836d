"""From one user's similarities to the two sums of Equation 19, for every K at once."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from .compiling import inlined, pasted
from .lanes import LANES, aligned, counting, gather, prefetch, store
from .ranking import (
    TINY,
    WORD,
    Board,
    Candidates,
    key_of,
    position_of,
    rank_lists,
    rank_under_measures,
)

FEW_MEASURES = 4  # up to this many, the lanes are better spent on lists


class Sums(NamedTuple):
    """The sums over the K nearest neighbours, as [measure, pair, K]."""

    total: np.ndarray  # of similarity x deviation
    weight: np.ndarray  # of similarity
    found: np.ndarray  # [measure, pair]: the number of neighbours at the largest K

    @classmethod
    def zeros(cls, measures: int, pairs: int, ks: int) -> "Sums":
        """Make the sums of no neighbours."""
        shape = measures, pairs, ks
        return cls(np.zeros(shape), np.zeros(shape), np.zeros((measures, pairs), np.int32))

    def offset(self, damping: np.ndarray | float = 0.0) -> np.ndarray:
        """Return total / (weight + damping), which is 0 without neighbours."""
        return self.total / np.maximum(self.weight + damping, TINY)


class Tables(NamedTuple):
    """One task's working memory for selection."""

    similarity: np.ndarray  # [measure, place]
    row_start: np.ndarray  # of each of its rows, and then of the last again
    keys_by_measure: np.ndarray  # [place, lane]
    board: Board

    @classmethod
    def sized(cls, measures: int, places: int, longest_list: int) -> "Tables":
        """Make empty tables. The rows have room for a `finish` that writes a few too many."""
        similarity = aligned(measures, places // WORD * WORD + WORD + 8)
        row_start = np.minimum(np.arange(measures + LANES), measures - 1) * similarity.shape[1]
        keys_by_measure = aligned(places if measures > FEW_MEASURES else 0, LANES)
        return cls(similarity, row_start, keys_by_measure, Board.for_lists_of(longest_list))


@pasted
def sum_nearest(
    lists: Candidates, first: int, end: int, scored: int, ks: np.ndarray, tables: Tables, out: Sums
) -> None:
    """Fill the sums of one user's pairs, first:end, each of which has its list of raters.

    `ks` ascend, and leave out a K without limit. The first `scored` places have all been scored;
    0 says that only the raters in the lists have.
    """
    measure = 0
    while measure < len(tables.similarity):
        left = len(tables.similarity) - measure
        together = min(left, LANES) if left > FEW_MEASURES and scored and len(ks) else 1
        if together > 1:
            _write_keys_by_measure(tables, measure, scored)
        for pair in range(first, end):
            places = lists.place[lists.begin[pair] : lists.end[pair]]
            deviations = lists.deviation[lists.begin[pair] : lists.end[pair]]
            lane = 0 if together > 1 else (pair - first) % LANES
            if together > 1:
                for ahead in range(0, len(deviations), 8):
                    prefetch(deviations, ahead)
                rank_under_measures(tables.keys_by_measure, places, ks[-1], tables.board)
            elif lane == 0 and len(ks):
                count = min(LANES, end - pair)
                rank_lists(tables.similarity[measure], lists, pair, count, ks[-1], tables.board)
            for each in range(measure, measure + together):
                keys = tables.board.ranked[:, lane + each - measure]
                totals = out.total[each, pair]
                weights = out.weight[each, pair]
                similarity = tables.similarity[each]
                found = _add_up(similarity, places, deviations, keys, ks, totals, weights)
                out.found[each, pair] = found
        measure += together


@pasted
def _write_keys_by_measure(tables: Tables, first_measure: int, places: int) -> None:
    for place in range(places):
        eight = gather(tables.similarity[0, place:], tables.row_start, first_measure, LANES)
        store(tables.keys_by_measure, place * LANES, key_of(eight, counting(LANES) * 0))


@inlined
def _add_up(
    similarity: np.ndarray,
    places: np.ndarray,
    deviations: np.ndarray,
    keys: np.ndarray,
    ks: np.ndarray,
    totals: np.ndarray,
    weights: np.ndarray,
) -> int:
    """Write the sums at each K, and over everyone if a column is left. Return the count taken."""
    taken = 0
    total = weight = 0.0
    for column in range(len(ks)):
        while taken < ks[column] and keys[uint64(taken)]:
            position = position_of(keys[uint64(taken)])
            total += similarity[places[position]] * deviations[position]
            weight += similarity[places[position]]
            taken += 1
        totals[column] = total
        weights[column] = weight
    if len(totals) == len(ks):
        return taken

    taken = 0
    total = weight = 0.0
    for position in range(uint64(len(places))):
        given = similarity[places[position]]
        usable = given if TINY < given < np.inf else 0.0
        total += usable * deviations[position]
        weight += usable
        taken += usable > 0
    totals[-1] = total
    weights[-1] = weight
    return taken

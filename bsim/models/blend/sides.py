"""Choosing the measure of each of `Blend`'s sides."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ...engine.selection import Sums
from ...measures import Bayesian, Measure, PearsonBaseline, Posterior, as_measure
from ..neighbours import Neighbours
from .validation import HELD_OUT, Validation, residuals, ridge_weights

KS = np.array([10, 30, 100])
DAMPINGS = np.array([2.0, 6.0, 12.0])  # for each K, in units of a near neighbour's similarity
HELD_OUT_TO_CHOOSE = HELD_OUT * 2 // 3

CANDIDATES: dict[str, Sequence[Measure]] = {
    "bs": [
        Bayesian(0.05, 0, c=1, delta=0),
        Bayesian(0.1, 0, c=1, delta=0),
        Bayesian(0.2, 0.1, c=1, delta=0),
        Bayesian(0.1, 0, c=0.5, delta=0),
        Bayesian(0.3, 0, c=2, delta=0),
        Bayesian(1, 0, c=0, delta=0),
    ],
    "pearson_baseline": [PearsonBaseline(shrinkage) for shrinkage in (10, 25, 100, 400)],
    "posterior": [
        Posterior(overlap=overlap, stranger=stranger)
        for overlap in (0.1, 0.3, 1.0)
        for stranger in (0.0, 0.3)
    ],
}


class ChosenSide(NamedTuple):
    """A side's measure, and its offsets for the held-out ratings at each K."""

    measure: Measure
    by_item: bool
    dampings: np.ndarray
    offsets: np.ndarray


def choose_side(
    given: Measure | str, by_item: bool, validations: Sequence[Validation], threads: int | None
) -> ChosenSide:
    """Pick the candidate whose offsets explain most of what the biases miss."""

    def try_out(measures: Sequence[Measure], parts: Sequence[Validation]) -> list[ChosenSide]:
        return _try_out(measures, by_item, parts, threads)

    candidates = CANDIDATES.get(given.lower()) if isinstance(given, str) else None
    if not candidates:
        return try_out([as_measure(given)], validations)[0]

    sample = _sample(validations, by_item)
    target = residuals(sample)

    def squared_error(side: ChosenSide) -> float:
        return np.square(target - side.offsets @ ridge_weights(side.offsets, target)).sum()

    best = min(try_out(candidates, sample), key=squared_error)
    return best if sample is validations else try_out([best.measure], validations)[0]


def _sample(validations: Sequence[Validation], by_item: bool) -> Sequence[Validation]:
    """Pass over whole users, or whole items, since each costs a walk."""
    every = sum(len(part.held) for part in validations) // HELD_OUT_TO_CHOOSE
    if every <= 1:
        return validations
    sample = []
    for part in validations:
        subject = part.held.item if by_item else part.held.user
        sample.append(part._replace(held=part.held.take(subject % every == 0)))
    return sample


def _try_out(
    measures: Sequence[Measure], by_item: bool, parts: Sequence[Validation], threads: int | None
) -> list[ChosenSide]:
    by_walk: dict[Hashable, list[Measure]] = defaultdict(list)
    for measure in measures:
        by_walk[measure.walk_key()].append(measure)

    sides = {}
    for group in by_walk.values():
        of_parts = [_sums(part, group, by_item, threads) for part in parts]
        whole = Sums(*(np.concatenate(arrays, axis=1) for arrays in zip(*of_parts, strict=True)))
        for number, measure in enumerate(group):
            sums = Sums(whole.total[number], whole.weight[number], whole.found[number])
            dampings = DAMPINGS * _typical_similarity(sums)
            sides[measure] = ChosenSide(measure, by_item, dampings, sums.offset(dampings))
    return [sides[measure] for measure in measures]


def _sums(part: Validation, group: Sequence[Measure], by_item: bool, threads: int | None) -> Sums:
    deviations = part.biases.residuals(part.layout.ratings)
    neighbours = Neighbours(part.layout, group, deviations, by_item)
    return neighbours.sums(part.held.user, part.held.item, KS, threads)


def _typical_similarity(sums: Sums) -> float:
    """Return the median, over the ratings, of the mean similarity at the smallest K."""
    count = np.minimum(sums.found, KS[0])
    means = sums.weight[count > 0, 0] / count[count > 0]
    return float(np.median(means)) if len(means) else 1.0

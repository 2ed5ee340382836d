"""Pearson's correlation, and its discounted forms."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..core.checks import check_number
from ..engine.compiling import pasted
from ..engine.layout import Layout
from ..engine.records import CoRating, Terms, Tile, as_record
from ..engine.sum_search import Plan
from .base import Measure

N, A, B, AA, BB, AB = range(6)  # the sums of 1, a, b and their products


@dataclass(frozen=True, repr=False)
class Pearson(Measure):
    """sign(r) abs(r)^rho x min(n, significance) / significance x (n - 1) / (n - 1 + shrinkage).

    r is the correlation of the n co-ratings, centred on their own means. It is undefined
    without variance.

    Parameters
    ----------
    rho : float
        The power of case amplification.
    significance : float
        The number of co-ratings below which r is scaled down.
    shrinkage : float
        The number of co-ratings at which r counts for about half.
    """

    rho: float = 1.0
    significance: float = 1
    shrinkage: float = 0

    def __post_init__(self) -> None:
        check_number("rho", self.rho, 0.01, 100)
        check_number("significance", self.significance, 1)
        check_number("shrinkage", self.shrinkage, 0)

    def walk_key(self) -> Hashable:
        """Share one walk among all settings."""
        return Pearson

    def _plan(self, layout: Layout, group: Sequence[Self]) -> Plan:
        settings = [_Settings(**measure.settings) for measure in group]
        return Plan(terms=_terms, finish=_finish, sums=6, settings=settings)


class _Settings(NamedTuple):
    rho: float
    significance: float
    shrinkage: float


def _terms(pair: CoRating, _: np.ndarray, out: Terms) -> None:
    # In whole levels the sums are exact, so no variance is exactly none.
    a = np.rint((pair.a - pair.low) / pair.step)
    b = np.rint((pair.b - pair.low) / pair.step)
    out.constant[N] = 1.0
    out.constant[A] = a
    out.constant[B] = b
    out.constant[AA] = a * a
    out.constant[BB] = b * b
    out.constant[AB] = a * b


def _finish(tile: Tile, out: np.ndarray) -> None:
    rho, significance, shrinkage = as_record(_Settings, tile.settings)
    sums = tile.sums
    for pair in range(len(out)):
        n = sums[N, pair]
        a = sums[A, pair]
        b = sums[B, pair]
        variances = (n * sums[AA, pair] - a * a) * (n * sums[BB, pair] - b * b)
        out[pair] = (n * sums[AB, pair] - a * b) / math.sqrt(variances)
    if rho != 1:
        _amplify(out, rho)
    if significance > 1 or shrinkage > 0:
        for pair in range(len(out)):
            n = sums[N, pair]
            out[pair] *= min(n, significance) * (n - 1) / (significance * (n - 1 + shrinkage))


@pasted
def _amplify(correlations: np.ndarray, rho: float) -> None:
    """Raise to the power rho, keeping the sign. The general power is ten times as slow."""
    if rho == 0.5:
        for pair in range(len(correlations)):
            r = correlations[pair]
            correlations[pair] = math.copysign(math.sqrt(abs(r)), r)
        return
    halves = int(2 * rho)
    for pair in range(len(correlations)):
        r = correlations[pair]
        power = math.sqrt(abs(r)) ** halves if halves == 2 * rho else abs(r) ** rho
        correlations[pair] = math.copysign(power, r)

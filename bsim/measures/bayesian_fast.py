"""Equations 13 to 18 of `bayesian.py` for a tile of pairs, a vector of them at a time."""

from typing import NamedTuple

import numpy as np

from ..engine.compiling import pasted
from ..engine.lanes import LONG_VECTOR, exp, load, store, zero_unless, zeros
from ..engine.lanes.instructions import Vector
from ..engine.records import Tile, as_record
from .base import NOISE

NO_WEIGHT = 1e-9  # importance weights below this are rounding noise
CONSISTENCY, SINGULARITY, SEMANTICS = range(3)  # a distance's sums, if the factors are apart
SUMS_APART = 4  # the walk keeps those three in a vector of four
SHARE, LOG_SHARE = range(2)  # the rows of the tile's table: alpha / alpha_0 at each distance


class Settings(NamedTuple):
    """What `finish` needs of a `Bayesian`."""

    beta1: float
    beta2: float
    beta3: float
    delta: float
    chance: float
    factors_apart: float


def finish(tile: Tile, out: np.ndarray) -> None:
    """Turn each pair's evidence into its similarity. Three short loops beat one long one."""
    settings = as_record(Settings, tile.settings)
    shares = tile.table[SHARE]
    log_shares = tile.table[LOG_SHARE]
    n = len(shares)
    spare = tile.sums[-n - 1 :]
    gammas = spare if settings.factors_apart else tile.sums
    pis = spare[n]

    for pair in range(0, len(out), LONG_VECTOR):
        pi = log_chance = zeros(LONG_VECTOR)
        for distance in range(n):
            if settings.factors_apart:
                store(gammas[distance], pair, _mixed(tile.sums, distance, pair, settings))
            gamma = load(gammas[distance], pair, LONG_VECTOR)
            pi = pi + gamma
            log_chance = log_chance + gamma * log_shares[distance]
        store(pis, pair, pi)
        store(out, pair, log_chance)

    for pair in range(0, len(out), LONG_VECTOR):
        store(out, pair, exp(load(out, pair, LONG_VECTOR)))  # Eq. 17

    for pair in range(0, len(out), LONG_VECTOR):
        pi = load(pis, pair, LONG_VECTOR)
        weights = weighted_steps = zeros(LONG_VECTOR)
        for distance in range(n - 1, -1, -1):
            weighted_steps = weighted_steps + weights  # takes in distance i's weight i times
            gamma = load(gammas[distance], pair, LONG_VECTOR)
            # Eq. 15, but for the denominator of Eq. 13, which Eq. 14 cancels.
            weights = weights + max(gamma - shares[distance] * pi, 0.0)
        raw = 1 - weighted_steps / (weights * (n - 1))  # Eq. 14 and 16
        similarity = raw - settings.chance * load(out, pair, LONG_VECTOR) - settings.delta  # Eq. 18
        has_evidence = (weights > NO_WEIGHT) & (n * n + pi > NO_WEIGHT)
        store(out, pair, zero_unless(similarity, has_evidence & (similarity > NOISE)))


@pasted
def _mixed(sums: np.ndarray, distance: int, pair: int, settings: Settings) -> Vector:
    """Eq. 12, on factors that were summed apart."""
    first = SUMS_APART * distance
    phi = load(sums[first + CONSISTENCY], pair, LONG_VECTOR)
    psi = load(sums[first + SINGULARITY], pair, LONG_VECTOR)
    eta = load(sums[first + SEMANTICS], pair, LONG_VECTOR)
    return settings.beta1 * phi + settings.beta2 * psi + settings.beta3 * eta

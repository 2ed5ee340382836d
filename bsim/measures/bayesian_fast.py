"""Equations 13 to 18 of `bayesian.py` for a tile of pairs at once, arranged to compile to vector instructions."""

import math
from typing import Any

import numpy as np
from numba import uint64

from ..engine.compiling import cached
from ..engine.lanes import WIDE, load, only, store, view, zeros
from .base import NOISE

NO_WEIGHT = 1e-9  # importance weights below this are rounding noise
PAIRS = 32 if WIDE else 16  # at a time: enough that no instruction waits for the one before
TAYLOR = tuple(1 / math.factorial(order) for order in range(14))
ROUND = 1.5 * 2**52 + 1023  # adding it leaves a whole number, as a float's exponent, in the last bits


@cached(fastmath={"contract"}, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)
def exp(x: Any) -> Any:
    """For lanes, to 1e-15, with x kept within [-700, 700]."""
    x = min(max(x, -700.0), 700.0)
    rounded = x * 1.4426950408889634 + ROUND
    twos = rounded - ROUND
    rest = (x - twos * 0.6931471803691238) - twos * 1.9082149292705877e-10  # ln 2, in two parts
    square = rest * rest
    even, odd = square * TAYLOR[12] + TAYLOR[10], square * TAYLOR[13] + TAYLOR[11]
    for order in range(8, -1, -2):  # two short chains run side by side
        even, odd = even * square + TAYLOR[order], odd * square + TAYLOR[order + 1]
    return (even + odd * rest) * view(view(rounded) << 52)


def finish(rows: np.ndarray, _: np.ndarray, __: np.ndarray, setting: np.ndarray, out: np.ndarray) -> None:
    """`setting` is as `Bayesian.plan` lays it out. Three short loops run faster than one long one."""
    beta1, beta2, beta3, delta, chance, lanes = setting[0], setting[1], setting[2], setting[3], setting[4], setting[5]
    n, line = (len(setting) - 6) // 2, rows.shape[1]
    gammas, totals = 0 if lanes == 1 else 4 * n * line, (len(rows) - 1) * line
    for j in range(0, len(out), PAIRS):
        pi = log_chance = zeros(PAIRS)
        for i in range(n):
            if lanes == 1:
                gamma = load(rows, i * line + j, PAIRS)
            else:  # the three factors were summed apart
                at = 4 * i * line + j
                phi, psi, eta = load(rows, at, PAIRS), load(rows, at + line, PAIRS), load(rows, at + 2 * line, PAIRS)
                gamma = beta1 * phi + beta2 * psi + beta3 * eta
                store(rows, gammas + i * line + j, gamma)
            pi, log_chance = pi + gamma, log_chance + gamma * setting[uint64(6 + n + i)]
        store(rows, totals + j, pi)
        store(out, j, log_chance)
    for j in range(0, len(out), PAIRS):
        store(out, j, exp(load(out, j, PAIRS)))  # Eq. 17
    for j in range(0, len(out), PAIRS):
        pi, weights, weighted = load(rows, totals + j, PAIRS), zeros(PAIRS), zeros(PAIRS)
        for i in range(n - 1, -1, -1):  # Eq. 15. `weighted` takes in distance i's weight i times
            weight = max(load(rows, gammas + i * line + j, PAIRS) - setting[uint64(6 + i)] * pi, 0.0)
            weights, weighted = weights + weight, weighted + weights
        raw = 1 - weighted / (weights * (n - 1))  # Eq. 14, which cancels Eq. 15's denominator, and 16
        s = raw - chance * load(out, j, PAIRS) - delta  # Eq. 18
        store(out, j, only(s, (s > NOISE) & (weights > NO_WEIGHT) & (n * n + pi > NO_WEIGHT)))

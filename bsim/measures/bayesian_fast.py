"""Equations 13 to 18 of `bayesian.py` for a tile of pairs at once, arranged to compile to vector instructions."""

import math

import numpy as np

from ..engine.kernel import cached
from .base import NOISE

NO_WEIGHT = 1e-9  # importance weights below this are rounding noise
TAYLOR = tuple(1 / math.factorial(order) for order in range(14))
part = cached(fastmath={"contract"}, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


@part
def exp(x: float) -> float:
    """exp(x) for x in [-700, 700], to 1e-15. Unlike the C library's, it compiles to vector instructions."""
    twos = np.floor(x * 1.4426950408889634 + 0.5)
    rest = (x - twos * 0.6931471803691238) - twos * 1.9082149292705877e-10  # ln 2, in two parts
    square, even, odd = rest * rest, TAYLOR[12], TAYLOR[13]
    for order in range(10, -1, -2):  # two short chains run side by side
        even, odd = even * square + TAYLOR[order], odd * square + TAYLOR[order + 1]
    series = even + odd * rest
    return series * np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)


def finish(rows: np.ndarray, _: np.ndarray, __: np.ndarray, setting: np.ndarray, out: np.ndarray) -> None:
    """`setting` is as `Bayesian.plan` lays it out. Each inner loop runs over the pairs."""
    beta1, beta2, beta3, delta, chance = setting[0], setting[1], setting[2], setting[3], setting[4]
    n, size = (len(setting) - 7) // 2, len(out)
    spare = rows[len(rows) - (3 * n + 8) :]
    if setting[5]:
        _linear_parts(rows, int(setting[6]), setting[7 : 7 + n], setting[7 + n :], spare, size)
    weights, weighted = spare[3 * n + 6], spare[3 * n + 7]
    for j in range(size):
        weights[j] = weighted[j] = 0.0
    for i in range(n):
        x, y, z = spare[3 * i], spare[3 * i + 1], spare[3 * i + 2]
        for j in range(size):
            weight = max(beta1 * x[j] + beta2 * y[j] + beta3 * z[j], 0.0)  # Eq. 15; Eq. 14 cancels its denominator
            weights[j] += weight
            weighted[j] += weight * i
    x, y, z = spare[3 * n], spare[3 * n + 1], spare[3 * n + 2]
    for j in range(size):
        informed = (weights[j] > NO_WEIGHT) & (n * n + beta1 * x[j] + beta2 * y[j] + beta3 * z[j] > NO_WEIGHT)
        out[j] = 1 - weighted[j] / (weights[j] * (n - 1)) if informed else 0.0  # Eq. 14 and 16
    x, y, z = spare[3 * n + 3], spare[3 * n + 4], spare[3 * n + 5]
    for j in range(size):
        log_chance = min(max(beta1 * x[j] + beta2 * y[j] + beta3 * z[j], -700.0), 700.0)
        s = out[j] - chance * exp(log_chance) - delta  # Eq. 18
        out[j] = s if s > NOISE else 0.0


@part
def _linear_parts(
    sums: np.ndarray, lanes: int, shares: np.ndarray, log_shares: np.ndarray, spare: np.ndarray, size: int
) -> None:
    """What is linear in the betas, for each factor: gamma - share x pi at each distance, pi, and log Eq. 17."""
    n = len(shares)
    for factor in range(min(lanes, 3)):
        pi, log_chance = spare[3 * n + factor], spare[3 * n + 3 + factor]
        for j in range(size):
            pi[j] = log_chance[j] = 0.0
        for i in range(n):
            gamma, log_share = sums[lanes * i + factor], log_shares[i]
            for j in range(size):
                pi[j] += gamma[j]
                log_chance[j] += gamma[j] * log_share
        for i in range(n):
            gamma, share, excess = sums[lanes * i + factor], shares[i], spare[3 * i + factor]
            for j in range(size):
                excess[j] = gamma[j] - share * pi[j]

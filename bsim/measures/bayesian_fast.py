"""Equations 13 to 18 of `bayesian.py` for a tile of pairs at once, arranged to compile to vector instructions."""

import math

import numpy as np

from ..engine.kernel import cached
from .base import NOISE

NO_WEIGHT = 1e-9  # importance weights below this are rounding noise
TAYLOR = tuple(1 / math.factorial(order) for order in range(14))


@cached(fastmath={"contract"}, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)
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
    beta1, beta2, beta3, delta, chance, lanes = setting[0], setting[1], setting[2], setting[3], setting[4], setting[5]
    n, size = (len(setting) - 6) // 2, len(out)
    pi, log_chance, weights, weighted = rows[-1], rows[-2], rows[-3], rows[-4]
    for j in range(size):
        pi[j] = log_chance[j] = weights[j] = weighted[j] = 0.0
    gammas = rows if lanes == 1 else rows[4 * n :]
    for i in range(n):
        gamma, log_share = gammas[i], setting[6 + n + i]
        if lanes > 1:  # the three factors were summed apart
            x, y, z = rows[4 * i], rows[4 * i + 1], rows[4 * i + 2]
            for j in range(size):
                gamma[j] = beta1 * x[j] + beta2 * y[j] + beta3 * z[j]
        for j in range(size):
            pi[j] += gamma[j]
            log_chance[j] += gamma[j] * log_share  # Eq. 17
    for i in range(n):
        gamma, share = gammas[i], setting[6 + i]
        for j in range(size):
            weight = max(gamma[j] - share * pi[j], 0.0)  # Eq. 15; Eq. 14 cancels its denominator
            weights[j] += weight
            weighted[j] += weight * i
    for j in range(size):
        raw = 1 - weighted[j] / (weights[j] * (n - 1))  # Eq. 14 and 16
        s = raw - chance * exp(min(max(log_chance[j], -700.0), 700.0)) - delta  # Eq. 18
        out[j] = s if (s > NOISE) & (weights[j] > NO_WEIGHT) & (n * n + pi[j] > NO_WEIGHT) else 0.0

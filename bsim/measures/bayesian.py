"""Bayesian similarity: section 3 of Guo, Zhang and Yorke-Smith (2016), with their equation numbers."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from ..engine.kernel import Pair
from ..engine.layout import MEAN, SD, Layout
from ..engine.search import Plan
from ..errors import InputError, check_choice, check_number
from ..ratings import Ratings
from .base import NOISE, Measure

equation = njit(cache=True, error_model="numpy")

NO_WEIGHT = 1e-9  # importance weights below this are rounding noise
TAYLOR = tuple(1 / math.factorial(order) for order in range(14))
NEVER = 1e-300  # stands in for a prior of 0, whose logarithm would give NaN


@dataclass(frozen=True, repr=False)
class Bayesian(Measure):
    """s = max(raw - chance - delta, 0), Eq. 18.

    beta1, beta2: weights of consistency and singularity; semantics gets the rest (Eq. 12).
    c: width of consistency (Eq. 4). None takes Table III's value for a named data set, else
        `automatic_c`; on bare vectors it is 0.
    delta: system bias. chance: whether to subtract chance correlation (Eq. 17).
    prior: "empirical" or "uniform". None is empirical on data and uniform on bare vectors.
    singularity: whose Gaussian Eq. 5 uses, "user" or "item".
    """

    beta1: float = 1.0
    beta2: float = 0.0
    c: float | None = None
    delta: float = 0.04
    prior: str | None = None
    chance: bool = True
    singularity: str = "user"

    def __post_init__(self) -> None:
        for name in ("beta1", "beta2", "delta"):
            check_number(name, getattr(self, name), 0, 1)
        if self.beta1 + self.beta2 > 1 + NOISE:
            raise InputError(f"beta1 + beta2 must be at most 1, not {self.beta1:g} + {self.beta2:g}.")
        if self.c is not None:
            check_number("c", self.c, 0)
        if self.prior is not None:
            check_choice("prior", self.prior, ["empirical", "uniform"])
        check_choice("singularity", self.singularity, ["user", "item"])
        if self.chance not in (True, False):
            raise InputError(f"chance must be True or False, not {self.chance!r}.")

    @property
    def betas(self) -> tuple[float, float, float]:
        return self.beta1, self.beta2, max(round(1 - self.beta1 - self.beta2, 14), 0)

    def c_for(self, ratings: Ratings) -> float:
        """The c that these training ratings get."""
        given = ratings.c if self.c is None else self.c
        return automatic_c(ratings) if given is None else given

    def alpha_for(self, ratings: Ratings) -> np.ndarray:
        counts = np.ones(len(ratings.scale)) if self.prior == "uniform" else ratings.per_level
        return prior(counts / counts.sum())

    def walk_key(self) -> Hashable:
        return "bs", self.c, self.singularity

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        # Evidence is linear in the betas: if they differ, the walk sums the three factors apart.
        apart = len({measure.betas for measure in group}) > 1
        lanes, by_user = 4 if apart else 1, self.singularity == "user"
        settings = []
        for at, measure in enumerate(group):
            alpha = measure.alpha_for(layout.ratings)
            shares = alpha / alpha.sum()
            new_prior = at == 0 or measure.prior != group[at - 1].prior
            head = [*(measure.betas if apart else (1, 0, 0)), measure.delta, measure.chance, new_prior, lanes]
            settings.append([*head, *shares, *np.log(np.maximum(shares, NEVER))])
        return Plan(
            _terms,
            _finish,
            width=lanes * len(layout.scale),
            lanes=lanes,
            spare=3 * len(layout.scale) + 8,
            settings=settings,
            walk=[*self.betas, self.c_for(layout.ratings), apart, by_user],
            rating_value=user_singularity if by_user and (apart or self.beta2) else None,
        )


def beta_grid(**settings: Any) -> list[Bayesian]:
    """The 66 points of section 5.3."""
    return [Bayesian(one / 10, two / 10, **settings) for one in range(11) for two in range(11 - one)]


def prior(shares: np.ndarray) -> np.ndarray:
    """Eq. 3: of n^2 pairs of unrelated ratings, alpha[i] lie i steps apart."""
    n = len(shares)
    return n**2 * np.array([(2 if i else 1) * (shares[: n - i] * shares[i:]).sum() for i in range(n)])


def automatic_c(ratings: Ratings) -> float:
    """Section 3.2.1: step / sigma where the mode and the mean are at most 1 apart, else 0."""
    values, counts = ratings.scale.values, ratings.per_level
    mean = np.average(values, weights=counts)
    sigma = math.sqrt(np.average((values - mean) ** 2, weights=counts))
    return ratings.scale.step / sigma if sigma and abs(values[counts.argmax()] - mean) <= 1 else 0.0


@equation
def consistency(distance: float, c: float, item_sd: float) -> float:
    """Eq. 4: 1 for equal ratings, falling to -1 at a distance of 2 c sigma."""
    return max(1 - distance / (c * item_sd), -1.0) if c * item_sd > 0 else 1.0


@equation
def singularity(rating: float, mean: float, sd: float) -> float:
    """Eq. 5: one minus the Gaussian density, kept within [0, 1]."""
    if not sd > 0:
        return 0.0
    return max(1 - math.exp(-((rating - mean) ** 2) / (2 * sd**2)) / (math.sqrt(2 * math.pi) * sd), 0.0)


@equation
def proximity(a: float, b: float, low: float, high: float) -> float:
    """Eq. 7 and 8."""
    agree = (a - (low + high) / 2) * (b - (low + high) / 2) >= -NOISE
    return (1.0 if agree else 0.0) - abs(a - b) / (high - low)


@equation
def impact(a: float, b: float, low: float, high: float, step: float) -> float:
    """Eq. 9, as if the lowest level were one step above zero."""
    middle, liking = (low + high) / 2 - NOISE, ((a + b) / 2 - low + step) / (high - low + step)
    return liking if min(a, b) >= middle else 1 - liking if max(a, b) < middle else -liking


@equation
def popularity(a: float, b: float, item_mean: float, low: float, high: float) -> float:
    """Eq. 10."""
    away = abs((a + b) / 2 - item_mean) / (high - low)
    return away if (a - item_mean) * (b - item_mean) >= 0 else -away


@equation
def semantics(a: float, b: float, item_mean: float, low: float, high: float, step: float) -> float:
    """Eq. 11."""
    return proximity(a, b, low, high) * impact(a, b, low, high, step) * popularity(a, b, item_mean, low, high)


def user_singularity(ratings: Ratings, user_stats: np.ndarray) -> np.ndarray:
    return _singularities(ratings.user, ratings.rating, user_stats)


@equation
def _singularities(user: np.ndarray, rating: np.ndarray, stats: np.ndarray) -> np.ndarray:
    out = np.empty(len(user))
    for j in range(len(user)):
        out[j] = singularity(rating[j], stats[user[j], MEAN], stats[user[j], SD])
    return out


def _terms(pair: Pair, walk: np.ndarray, out: np.ndarray) -> int:
    """Eq. 12, added at the pair's distance. The walk multiplies out[8:] by the other user's singularity."""
    beta1, beta2, beta3, c, apart, by_user = walk[0], walk[1], walk[2], walk[3], walk[4], walk[5]
    phi, psi, eta = consistency(pair.steps * pair.step, c, pair.item_sd), 0.0, 0.0
    if (apart or beta2) and not by_user:
        psi = singularity(pair.a, pair.item_mean, pair.item_sd)
        psi *= singularity(pair.b, pair.item_mean, pair.item_sd)
    if apart or beta3:
        eta = semantics(pair.a, pair.b, pair.item_mean, pair.low, pair.high, pair.step)
    if apart:
        out[0], out[1], out[2], out[9] = phi, psi, eta, pair.own
        return 4 * int(pair.steps)
    out[0], out[8] = beta1 * phi + beta2 * psi + beta3 * eta, beta2 * pair.own
    return int(pair.steps)


@njit(cache=True, error_model="numpy", fastmath={"contract"})
def _exp(x: float) -> float:
    """exp(x) for x in [-700, 700], to 1e-15. Unlike the C library's, it compiles to vector instructions."""
    twos = np.floor(x * 1.4426950408889634 + 0.5)
    rest = (x - twos * 0.6931471803691238) - twos * 1.9082149292705877e-10  # ln 2, in two parts
    square, even, odd = rest * rest, TAYLOR[12], TAYLOR[13]
    for order in range(10, -1, -2):  # two short chains run side by side
        even, odd = even * square + TAYLOR[order], odd * square + TAYLOR[order + 1]
    series = even + odd * rest
    return series * np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)


def _finish(rows: np.ndarray, _: np.ndarray, __: np.ndarray, setting: np.ndarray, out: np.ndarray) -> None:
    """Eq. 13 to 18 for many pairs at once. Each inner loop runs over the pairs, and so vectorises."""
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
        s = out[j] - chance * _exp(log_chance) - delta  # Eq. 18
        out[j] = s if s > NOISE else 0.0


@equation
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

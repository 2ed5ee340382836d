"""Bayesian similarity: Equations 2 to 18 of Guo, Zhang and Yorke-Smith (2016) in order, then the measure.

The engine compiles Equations 4 to 11 as they stand here. `bayesian_fast.py` is its form of 13 to 18.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.extending import register_jitable as equation

from ..engine.kernel import CoRating
from ..engine.layout import MEAN, SD, Layout
from ..engine.pairs import Pair
from ..engine.search import Plan
from ..errors import InputError, check_choice, check_flag, check_number
from ..ratings import Ratings
from .base import NOISE, Measure
from .bayesian_fast import NO_WEIGHT, finish

NEVER = 1e-300  # stands in for a prior of 0, whose logarithm would give NaN


def prior(shares: np.ndarray) -> np.ndarray:
    """Eq. 2 and 3: the shares of the distances are Dirichlet(alpha). Of n^2 unrelated pairs, alpha[i] lie i apart."""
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
    """Eq. 5: one minus the Gaussian density, kept within [0, 1]. Eq. 6 multiplies the two users'."""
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


def evidence(phi: np.ndarray, psi: np.ndarray, eta: np.ndarray, betas: tuple[float, float, float]) -> np.ndarray:
    """Eq. 12: each co-rating's weight. gamma[i] adds up the weights at distance i."""
    return betas[0] * phi + betas[1] * psi + betas[2] * eta


def posterior(alpha: np.ndarray, gamma: np.ndarray) -> np.ndarray:
    """Eq. 13. Undefined where negative evidence cancels the whole prior."""
    mass = alpha.sum() + gamma.sum()
    return (alpha + gamma) / mass if mass > NO_WEIGHT else np.full(len(alpha), np.nan)


def user_distance(weights: np.ndarray, distances: np.ndarray) -> float:
    """Eq. 14. Undefined without a weight."""
    return float(np.average(distances, weights=weights)) if weights.any() else math.nan


def importance(alpha: np.ndarray, gamma: np.ndarray) -> np.ndarray:
    """Eq. 15: how much more likely each distance has become."""
    weights = np.fmax(posterior(alpha, gamma) - alpha / alpha.sum(), 0)
    return weights * (weights.sum() * (alpha.sum() + gamma.sum()) > NO_WEIGHT)


def raw_similarity(distance: float, largest: float) -> float:
    """Eq. 16."""
    return 1 - distance / largest


def chance_correlation(alpha: np.ndarray, gamma: np.ndarray) -> float:
    """Eq. 17, from logarithms: with negative evidence it can be huge."""
    return float(np.exp(np.clip(gamma @ np.log(np.maximum(alpha / alpha.sum(), NEVER)), -700, 700)))


def similarity(raw: float, chance: float, delta: float) -> float:
    """Eq. 18, and 0 where the raw similarity is undefined."""
    return float(np.fmax(raw - chance - delta, 0))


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
        check_flag("chance", self.chance)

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

    def trace(self, pair: Pair, ratings: Ratings) -> tuple[dict[str, Any], dict[str, Any], dict[str, float]]:
        """Each step for one pair: by co-rated item, by distance, and the last five numbers."""
        scale, factors = ratings.scale, np.zeros((len(pair.items), 3))
        for j, (a, b, item) in enumerate(zip(pair.a, pair.b, pair.items, strict=True)):
            mean, sd = pair.data.item_mean[item], pair.data.item_sd[item]
            u, v = ((own.mean, own.sd) if self.singularity == "user" else (mean, sd) for own in (pair.user, pair.other))
            factors[j] = (
                consistency(abs(a - b), self.c_for(ratings), sd),
                singularity(a, *u) * singularity(b, *v),
                semantics(a, b, mean, scale.low, scale.high, scale.step),
            )
        weights, distances = evidence(factors[:, 0], factors[:, 1], factors[:, 2], self.betas), scale.values - scale.low
        alpha = self.alpha_for(ratings)
        gamma = np.bincount(np.rint(abs(pair.a - pair.b) / scale.step).astype(int), weights, len(scale))
        apart = user_distance(importance(alpha, gamma), distances)
        raw, chance = raw_similarity(apart, scale.span), self.chance * chance_correlation(alpha, gamma)
        return (
            dict(zip(["consistency", "singularity", "semantics"], factors.T, strict=True), weight=weights),
            {"distance": distances, "alpha": alpha, "prior": alpha / alpha.sum(), "evidence": gamma}
            | {"posterior": posterior(alpha, gamma), "importance": importance(alpha, gamma)},
            {"distance": apart, "raw": raw, "chance": chance, "delta": self.delta}
            | {"similarity": similarity(raw, chance, self.delta)},
        )

    def walk_key(self) -> Hashable:
        return "bs", self.c, self.singularity

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        # Evidence is linear in the betas: if they differ, the walk sums the three factors apart.
        apart = len({measure.betas for measure in group}) > 1
        lanes, by_user = 4 if apart else 1, self.singularity == "user"
        settings = []
        for measure in group:
            alpha = measure.alpha_for(layout.ratings)
            shares = alpha / alpha.sum()
            head = [*measure.betas, measure.delta, measure.chance, lanes]
            settings.append([*head, *shares, *np.log(np.maximum(shares, NEVER))])
        return Plan(
            _terms,
            finish,
            width=lanes * len(layout.scale),
            lanes=lanes,
            spare=len(layout.scale) + 1,
            settings=settings,
            walk=[*self.betas, self.c_for(layout.ratings), apart, by_user],
            rating_value=_singularities if by_user and (apart or self.beta2) else None,
        )


def beta_grid(**settings: Any) -> list[Bayesian]:
    """The 66 points of section 5.3."""
    return [Bayesian(one / 10, two / 10, **settings) for one in range(11) for two in range(11 - one)]


def _singularities(ratings: Ratings, stats: np.ndarray) -> np.ndarray:
    """Eq. 5 for every rating at once."""
    mean, sd = stats[ratings.user, MEAN], np.where(stats[:, SD] > 0, stats[:, SD], np.nan)[ratings.user]
    return np.fmax(1 - np.exp(-((ratings.rating - mean) ** 2) / (2 * sd**2)) / (math.sqrt(2 * math.pi) * sd), 0)


def _terms(pair: CoRating, walk: np.ndarray, out: np.ndarray) -> int:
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

"""Two strong rivals that the paper leaves out. Both centre each rating before they compare."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..biases import Biases
from ..engine.kernel import Pair
from ..engine.layout import COUNT, MEAN, SD, Layout
from ..engine.search import Plan
from ..errors import check_number
from ..ratings import Ratings
from .base import NOISE, Measure

Array = np.ndarray


@dataclass(frozen=True, repr=False)
class CentredCosine(Measure):
    """The cosine of two whole profiles, each centred on its user's mean: LensKit's default."""

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        return Plan(_product_terms, _product, 1, 1, [[]] * len(group), rating_value=_unit_profiles)


def _unit_profiles(ratings: Ratings, stats: Array) -> Array:
    norm = stats[:, SD] * np.sqrt(stats[:, COUNT])
    return (ratings.rating - stats[ratings.user, MEAN]) / np.where(norm > 0, norm, np.nan)[ratings.user]


def _product_terms(pair: Pair, _: Array, out: Array) -> int:
    out[8] = pair.own
    return 0


def _product(sums: Array, _: Array, __: Array, ___: Array, out: Array) -> None:
    for j in range(len(out)):
        out[j] = 0.0 if abs(sums[0, j]) < NOISE else sums[0, j]


@dataclass(frozen=True, repr=False)
class PearsonBaseline(Measure):
    """sum x y / sqrt(sum x^2 sum y^2) x (n - 1) / (n - 1 + shrinkage), on residuals x, y from the biases.

    Koren (2010); Surprise's `pearson_baseline`.
    """

    shrinkage: float = 100

    def __post_init__(self) -> None:
        check_number("shrinkage", self.shrinkage, 0)

    def walk_key(self) -> Hashable:
        return PearsonBaseline

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        residuals = Residuals(Biases.fit(layout.ratings))
        return Plan(_residual_terms, _shrunk, 4, 4, [[m.shrinkage] for m in group], rating_value=residuals)


@dataclass(frozen=True)
class Residuals:
    """Each rating less its biases. Users' biases are worked out afresh, so a new user gets one too."""

    biases: Biases

    def __call__(self, ratings: Ratings, _: Array) -> Array:
        return self.biases.refit_users(ratings).residuals(ratings)


def _residual_terms(pair: Pair, _: Array, out: Array) -> int:
    out[0], out[1], out[8 + 2], out[16 + 3] = 1.0, pair.own**2, pair.own, 1.0  # 1, x^2, x y, y^2
    return 0


def _shrunk(sums: Array, _: Array, __: Array, setting: Array, out: Array) -> None:
    shrinkage = setting[0]
    for j in range(len(out)):
        more = sums[0, j] - 1
        s = sums[2, j] * more / (math.sqrt(sums[1, j] * sums[3, j]) * (more + shrinkage))
        out[j] = 0.0 if abs(s) < NOISE else s

"""The paper's rivals, and strong ones that it leaves out.

Sums run over the n co-rated items, and a, b are the ratings. `terms` adds one co-rating to a pair's sums,
and `finish` turns the sums into similarities: see `Recipe` in the kernel.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.kernel import CoRating
from ..engine.layout import COUNT, MEAN, SD, Layout
from ..engine.search import Plan
from ..errors import check_choice, check_flag, check_number
from ..ratings import Ratings
from .base import NOISE, Measure

Array = np.ndarray


@dataclass(frozen=True, repr=False)
class Pearson(Measure):
    """sign(r) |r|^rho x min(n, significance) / significance x (n - 1) / (n - 1 + shrinkage).

    r is Pearson's correlation, centred on the means of the co-rated ratings; undefined without variance.
    """

    rho: float = 1.0
    significance: float = 1
    shrinkage: float = 0

    def __post_init__(self) -> None:
        check_number("rho", self.rho, 0.01, 100)
        check_number("significance", self.significance, 1)
        check_number("shrinkage", self.shrinkage, 0)

    def walk_key(self) -> Hashable:
        return Pearson

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        return Plan(_pearson_terms, _pearson, 8, 8, [[m.rho, m.significance, m.shrinkage] for m in group])


def _pearson_terms(pair: CoRating, _: Array, out: Array) -> int:
    # In whole levels the sums are exact, so no variance is exactly none.
    a, b = np.rint((pair.a - pair.low) / pair.step), np.rint((pair.b - pair.low) / pair.step)
    out[0], out[1], out[2], out[3], out[4], out[5] = 1.0, a, b, a * a, b * b, a * b
    return 0


def _pearson(sums: Array, _: Array, __: Array, setting: Array, out: Array) -> None:
    rho, significance, shrinkage = setting[0], setting[1], setting[2]
    for j in range(len(out)):
        n, a, b = sums[0, j], sums[1, j], sums[2, j]
        out[j] = (n * sums[5, j] - a * b) / math.sqrt((n * sums[3, j] - a * a) * (n * sums[4, j] - b * b))
    if rho == 0.5:  # the general power is ten times slower
        for j in range(len(out)):
            out[j] = math.copysign(math.sqrt(abs(out[j])), out[j])
    elif rho != 1:
        for j in range(len(out)):
            power = math.sqrt(abs(out[j])) ** int(2 * rho) if 2 * rho == int(2 * rho) else abs(out[j]) ** rho
            out[j] = math.copysign(power, out[j])
    if significance > 1 or shrinkage > 0:
        for j in range(len(out)):
            n = sums[0, j]
            out[j] *= min(n, significance) * (n - 1) / (significance * (n - 1 + shrinkage))


@dataclass(frozen=True, repr=False)
class Cosine(Measure):
    """sum f a b / sqrt(sum f a^2 x sum f b^2), with f = 1, or with iuf f = log(users / the item's raters)."""

    iuf: bool = False

    def __post_init__(self) -> None:
        check_flag("iuf", self.iuf)

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        raters = np.maximum(layout.item_stats[:, COUNT], 1)
        f = np.log(layout.ratings.n_users / raters) if self.iuf else np.ones(len(raters))
        return Plan(_cosine_terms, _cosine, 4, 4, [[]] * len(group), item_value=f)


def _cosine_terms(pair: CoRating, _: Array, out: Array) -> int:
    f = pair.item_value
    out[0], out[1], out[2] = f * pair.a * pair.b, f * pair.a**2, f * pair.b**2
    return 0


def _cosine(sums: Array, _: Array, __: Array, ___: Array, out: Array) -> None:
    for j in range(len(out)):
        s = sums[0, j] / math.sqrt(sums[1, j] * sums[2, j])
        out[j] = 0.0 if abs(s) < NOISE else s


@dataclass(frozen=True, repr=False)
class MSD(Measure):
    """From d = sum (a - b)^2 / n.

    "inverse" is the authors' 1 / d, and 1 at d = 0, which ranks identical users below nearly identical
    ones. "bounded" is 1 / (1 + d). "jaccard" is n / (items that either rated) x (1 - d / range^2).
    """

    form: str = "inverse"

    def __post_init__(self) -> None:
        check_choice("form", self.form, ["inverse", "bounded", "jaccard"])

    def walk_key(self) -> Hashable:
        return MSD

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        scale = layout.scale
        settings = [[m.form == "bounded", m.form == "jaccard", scale.step, len(scale) - 1] for m in group]
        return Plan(_msd_terms, _msd, 4, 4, settings, reads_others=any(row[1] for row in settings))


def _msd_terms(pair: CoRating, _: Array, out: Array) -> int:
    out[0], out[1] = 1.0, pair.steps**2
    return 0


def _msd(sums: Array, own: Array, others: Array, setting: Array, out: Array) -> None:
    bounded, jaccard, step, widest = setting[0], setting[1], setting[2], setting[3]
    n, squares, rated = sums[0], sums[1], own[COUNT]
    if jaccard:
        for j in range(len(out)):
            out[j] = n[j] / (rated + others[COUNT, j] - n[j]) * (1 - squares[j] / (n[j] * widest**2))
    else:
        for j in range(len(out)):
            d = step**2 * squares[j] / n[j]
            out[j] = 1.0 if d == 0 else 1 / (bounded + d)


@dataclass(frozen=True, repr=False)
class PIP(Measure):
    """Ahn (2008): the sum of proximity x impact x popularity."""

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        return Plan(_pip_terms, _sum, 1, 1, [[]] * len(group))


def _pip_terms(pair: CoRating, _: Array, out: Array) -> int:
    a, b, middle, mean = pair.a, pair.b, (pair.low + pair.high) / 2, pair.item_mean
    agree = (a - middle) * (b - middle) >= -NOISE
    proximity = (2 * (pair.high - pair.low) + 1 - abs(a - b) * (1 if agree else 2)) ** 2
    impact = (abs(a - middle) + 1) * (abs(b - middle) + 1)
    popularity = 1 + ((a + b) / 2 - mean) ** 2 if (a - mean) * (b - mean) > 0 else 1.0
    out[0] = proximity * (impact if agree else 1 / impact) * popularity
    return 0


def _sum(sums: Array, _: Array, __: Array, ___: Array, out: Array) -> None:
    for j in range(len(out)):
        out[j] = 0.0 if abs(sums[0, j]) < NOISE else sums[0, j]


@dataclass(frozen=True, repr=False)
class SM(Measure):
    """Bobadilla et al. (2012): a third of mean(q P^2) + mean(q N^2) + mean(q P N).

    The means run over items that both, neither or one of the two rated above the middle of the scale.
    q = 1 - ((a - b) / top)^2. P and N are one minus the shares of all users who rated the item
    above the middle, and not above. `top` is the highest level; if that is not above 0, the range.
    """

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        ratings, scale = layout.ratings, layout.scale
        liked = np.bincount(ratings.item[ratings.level > (len(scale) - 1) / 2], minlength=len(ratings.items))
        walk = [ratings.n_users, scale.high if scale.high > 0 else scale.span]
        return Plan(_sm_terms, _sm, 8, 8, [[]] * len(group), walk, item_value=liked.astype(float))


def _sm_terms(pair: CoRating, walk: Array, out: Array) -> int:
    users, top, middle = walk[0], walk[1], (pair.low + pair.high) / 2 + NOISE
    positive, negative = 1 - pair.item_value / users, 1 - (pair.item_count - pair.item_value) / users
    a_likes, b_likes = pair.a > middle, pair.b > middle
    value = (1 - ((pair.a - pair.b) / top) ** 2) * (positive if a_likes else negative)
    value *= positive if b_likes else negative
    for likes in range(3):
        member = 1.0 if a_likes + b_likes == likes else 0.0
        out[likes], out[3 + likes] = member * value, member
    return 0


def _sm(sums: Array, _: Array, __: Array, ___: Array, out: Array) -> None:
    for j in range(len(out)):
        s = sums[0, j] / max(sums[3, j], 1) + sums[1, j] / max(sums[4, j], 1) + sums[2, j] / max(sums[5, j], 1)
        out[j] = 0.0 if abs(s) < NOISE else s / 3


@dataclass(frozen=True, repr=False)
class CentredCosine(Measure):
    """The cosine of two whole profiles, each centred on its user's mean: LensKit's default."""

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        def unit_profiles(ratings: Ratings, stats: Array) -> Array:
            norm = stats[:, SD] * np.sqrt(stats[:, COUNT])
            return (ratings.rating - stats[ratings.user, MEAN]) / np.where(norm > 0, norm, np.nan)[ratings.user]

        return Plan(_product_terms, _sum, 1, 1, [[]] * len(group), rating_value=unit_profiles)


@dataclass(frozen=True, repr=False)
class LikedCosine(Measure):
    """The cosine of whole profiles: 1 for a liked item, 0.5 for another rated one, over its raters to the 1/4."""

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        def unit_profiles(ratings: Ratings, _: Array) -> Array:
            value = (0.5 + 0.5 * ratings.liked) / layout.item_stats[ratings.item, COUNT] ** 0.25
            return value / np.sqrt(np.bincount(ratings.user, value**2))[ratings.user]

        return Plan(_product_terms, _sum, 1, 1, [[]] * len(group), rating_value=unit_profiles)


def _product_terms(pair: CoRating, _: Array, out: Array) -> int:
    out[8] = pair.own
    return 0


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
        def residuals(ratings: Ratings, _: Array) -> Array:  # users' biases afresh, so that a new user gets one too
            return layout.biases.refit_users(ratings).residuals(ratings)

        return Plan(residual_terms, _shrunk, 4, 4, [[m.shrinkage] for m in group], rating_value=residuals)


def residual_terms(pair: CoRating, _: Array, out: Array) -> int:
    out[0], out[1], out[8 + 2], out[16 + 3] = 1.0, pair.own**2, pair.own, 1.0  # 1, x^2, x y, y^2
    return 0


def _shrunk(sums: Array, _: Array, __: Array, setting: Array, out: Array) -> None:
    shrinkage = setting[0]
    for j in range(len(out)):
        more = sums[0, j] - 1
        s = sums[2, j] * more / (math.sqrt(sums[1, j] * sums[3, j]) * (more + shrinkage))
        out[j] = 0.0 if abs(s) < NOISE else s

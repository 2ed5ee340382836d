"""Measures of what the biases miss: shrunk PCC of residuals, and our `Posterior`."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..core.checks import check_flag, check_number
from ..core.matrix import RatingMatrix
from ..engine.lanes import LONG_VECTOR, exp, load, store, zero_unless
from ..engine.layout import Layout
from ..engine.records import CoRating, Terms, Tile, as_record
from ..engine.sum_search import Plan
from .base import NOISE, Measure, without_noise

N, XX, XY, YY = range(4)  # the sums of 1, and of the products of two users' residuals x and y
PRIOR_RATINGS = 10  # an item's variance is shrunk as if this many more residuals were average
LARGEST_RESIDUAL = 2.0  # in sds: one wild rating must not decide a pair


def _residuals(layout: Layout, ratings: RatingMatrix) -> np.ndarray:
    """Work the users' biases out afresh, so that a new user is treated like the others."""
    return layout.biases.for_newcomers(ratings).residuals(ratings)


def _terms(pair: CoRating, _: np.ndarray, out: Terms) -> None:
    out.constant[N] = 1.0
    out.constant[XX] = pair.x**2
    out.linear[XY] = pair.x
    out.square[YY] = 1.0


@dataclass(frozen=True, repr=False)
class PearsonBaseline(Measure):
    """sum x y / sqrt(sum x^2 sum y^2) x (n - 1) / (n - 1 + shrinkage), on residuals x and y.

    It is Koren's (2010), and Surprise's `pearson_baseline`.

    Parameters
    ----------
    shrinkage : float
        The number of co-ratings at which the correlation counts for about half.
    """

    shrinkage: float = 100

    def __post_init__(self) -> None:
        check_number("shrinkage", self.shrinkage, 0)

    def walk_key(self) -> Hashable:
        """Share one walk among all settings."""
        return PearsonBaseline

    def _plan(self, layout: Layout, group: Sequence[Self]) -> Plan:
        return Plan(
            terms=_terms,
            finish=_finish_shrunk,
            sums=4,
            settings=[_ShrunkSettings(measure.shrinkage) for measure in group],
            rating_value=lambda ratings, _: _residuals(layout, ratings),
        )


class _ShrunkSettings(NamedTuple):
    shrinkage: float


def _finish_shrunk(tile: Tile, out: np.ndarray) -> None:
    shrinkage = as_record(_ShrunkSettings, tile.settings).shrinkage
    sums = tile.sums
    for pair in range(len(out)):
        freedom = sums[N, pair] - 1
        lengths = math.sqrt(sums[XX, pair] * sums[YY, pair])
        out[pair] = without_noise(sums[XY, pair] * freedom / (lengths * (freedom + shrinkage)))


@dataclass(frozen=True, repr=False)
class Posterior(Measure):
    """Our successor to BS, which chapter 19 derives.

    s = exp(sharpness x (overlap x o + rho - caution x (sd - the prior's sd))) - 1 + stranger

    o is the cosine of the two sets of rated items. rho and sd are the posterior mean and sd of
    the correlation of the two users' residuals x and y. With the precision
    p = sum (x^2 + y^2) / 2 + strength, they are rho = sum x y / p and sd = 1 / sqrt(p).

    Parameters
    ----------
    strength : float
        The number of co-ratings that the prior is worth.
    overlap : float
        The weight of which items were rated at all.
    sharpness : float
        How much more a near neighbour counts than a far one.
    stranger : float
        The weight of someone with nothing in common. Below 0, faint neighbours are dropped too.
    caution : float
        How much the posterior's sd takes off.
    by_item : bool
        Measure each residual in its item's sd, and cap it.
    """

    strength: float = 40.0
    overlap: float = 1.0
    sharpness: float = 5.0
    stranger: float = 0.3
    caution: float = 0.0
    by_item: bool = True

    def __post_init__(self) -> None:
        check_number("strength", self.strength, 0.01)
        for name in ("overlap", "sharpness", "caution"):
            check_number(name, getattr(self, name), 0, 20)
        check_number("stranger", self.stranger)
        check_flag("by_item", self.by_item)

    def walk_key(self) -> Hashable:
        """Return what the residuals depend on."""
        return Posterior, self.by_item

    def _plan(self, layout: Layout, group: Sequence[Self]) -> Plan:
        item_sd = self._residual_sd(layout)

        def standardised(ratings: RatingMatrix, _: np.ndarray) -> np.ndarray:
            z = _residuals(layout, ratings) / item_sd[ratings.item]
            return z.clip(-LARGEST_RESIDUAL, LARGEST_RESIDUAL) if self.by_item else z

        return Plan(
            terms=_terms,
            finish=_finish_posterior,
            sums=4,
            settings=[_PosteriorSettings(**measure.settings) for measure in group],
            rating_value=standardised,
            needs_others_rated=True,
            scores_strangers=any(measure.stranger > 0 for measure in group),
        )

    def _residual_sd(self, layout: Layout) -> np.ndarray:
        train = layout.ratings
        squares = layout.biases.residuals(train) ** 2
        variance = np.full(train.shape[1], max(squares.mean(), NOISE))
        if self.by_item:
            item_squares = np.bincount(train.item, squares, train.shape[1])
            variance = (item_squares + PRIOR_RATINGS * variance) / (train.per_item + PRIOR_RATINGS)
        return np.sqrt(variance)


class _PosteriorSettings(NamedTuple):
    strength: float
    overlap: float
    sharpness: float
    stranger: float
    caution: float
    by_item: float


def _finish_posterior(tile: Tile, out: np.ndarray) -> None:
    settings = as_record(_PosteriorSettings, tile.settings)
    sums = tile.sums
    prior_sd = 1 / math.sqrt(settings.strength)
    for pair in range(len(out)):
        precision = (sums[XX, pair] + sums[YY, pair]) / 2 + settings.strength
        overlap = settings.overlap * sums[N, pair] / math.sqrt(tile.rated * tile.others_rated[pair])
        doubt = settings.caution * (1 / math.sqrt(precision) - prior_sd)
        out[pair] = overlap + sums[XY, pair] / precision - doubt
    for pair in range(0, len(out), LONG_VECTOR):
        similarity = exp(settings.sharpness * load(out, pair, LONG_VECTOR)) - 1 + settings.stranger
        both_have_ratings = tile.rated * load(tile.others_rated, pair, LONG_VECTOR) > 0
        is_no_noise = (similarity > NOISE) | (similarity < -NOISE)
        store(out, pair, zero_unless(similarity, both_have_ratings & is_no_noise))

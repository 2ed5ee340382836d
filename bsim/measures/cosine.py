"""Cosines: of the co-ratings, and of whole profiles."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.checks import check_flag
from ..core.matrix import RatingMatrix
from ..engine.layout import Layout
from ..engine.records import CoRating, Terms, Tile
from ..engine.sum_search import Plan
from .base import Measure, no_settings, without_noise

AB, AA, BB = range(3)  # the sums of the ratings' products


@dataclass(frozen=True, repr=False)
class Cosine(Measure):
    """sum f a b / sqrt(sum f a^2 x sum f b^2), over the co-ratings a and b.

    Parameters
    ----------
    iuf : bool
        Weigh each item by f = log(users / its raters), its inverse user frequency, and not by 1.
    """

    iuf: bool = False

    def __post_init__(self) -> None:
        check_flag("iuf", self.iuf)

    def _plan(self, layout: Layout, group: Sequence[Self]) -> Plan:
        raters = np.maximum(layout.item_statistics["count"], 1)
        weight = np.log(layout.ratings.n_users / raters) if self.iuf else np.ones(len(raters))
        return Plan(
            terms=_terms, finish=_finish, sums=3, settings=no_settings(group), item_value=weight
        )


def _terms(pair: CoRating, _: np.ndarray, out: Terms) -> None:
    out.constant[AB] = pair.item_value * pair.a * pair.b
    out.constant[AA] = pair.item_value * pair.a**2
    out.constant[BB] = pair.item_value * pair.b**2


def _finish(tile: Tile, out: np.ndarray) -> None:
    sums = tile.sums
    for pair in range(len(out)):
        out[pair] = without_noise(sums[AB, pair] / math.sqrt(sums[AA, pair] * sums[BB, pair]))


@dataclass(frozen=True, repr=False)
class CentredCosine(Measure):
    """The cosine of two whole profiles, each centred on its user's mean: LensKit's default."""

    def _plan(self, layout: Layout, group: Sequence[Self]) -> Plan:
        def unit_profiles(ratings: RatingMatrix, statistics: np.ndarray) -> np.ndarray:
            centred = ratings.rating - statistics["mean"][ratings.user]
            length = statistics["sd"] * np.sqrt(statistics["count"])
            return centred / np.where(length > 0, length, np.nan)[ratings.user]

        return _dot_product(unit_profiles, group)


@dataclass(frozen=True, repr=False)
class LikedCosine(Measure):
    """The cosine of two whole profiles of likes: the measure of `Recommender`'s neighbours.

    A liked item is 1 and another rated one 0.5, divided by the fourth root of its raters.
    """

    def _plan(self, layout: Layout, group: Sequence[Self]) -> Plan:
        def unit_profiles(ratings: RatingMatrix, _: np.ndarray) -> np.ndarray:
            raters = layout.item_statistics["count"][ratings.item]
            value = np.where(ratings.liked, 1.0, 0.5) / raters**0.25
            length = np.sqrt(np.bincount(ratings.user, value**2))
            return value / length[ratings.user]

        return _dot_product(unit_profiles, group)


def _dot_product(
    rating_value: Callable[[RatingMatrix, np.ndarray], np.ndarray], group: Sequence[Measure]
) -> Plan:
    return Plan(
        terms=_product_terms,
        finish=the_sum,
        sums=1,
        settings=no_settings(group),
        rating_value=rating_value,
    )


def _product_terms(pair: CoRating, _: np.ndarray, out: Terms) -> None:
    out.linear[0] = pair.x


def the_sum(tile: Tile, out: np.ndarray) -> None:
    """Finish a measure that is its one sum."""
    for pair in range(len(out)):
        out[pair] = without_noise(tile.sums[0, pair])

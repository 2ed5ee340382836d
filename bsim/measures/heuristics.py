"""The paper's two heuristic rivals, PIP and SM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..engine.layout import Layout
from ..engine.records import CoRating, Terms, Tile, as_record
from ..engine.sum_search import Plan
from .base import NOISE, Measure, no_settings, without_noise
from .cosine import the_sum

# SM has three groups of co-ratings: those in which 0, 1 or 2 of the ratings are positive.
GROUPS = 3
TOTALS = 0  # where the groups' sums start
COUNTS = GROUPS


@dataclass(frozen=True, repr=False)
class PIP(Measure):
    """Ahn (2008): the sum over the co-ratings of proximity x impact x popularity."""

    def _plan(self, layout: Layout, group: Sequence[Self]) -> Plan:
        return Plan(terms=_pip_terms, finish=the_sum, sums=1, settings=no_settings(group))


def _pip_terms(pair: CoRating, _: np.ndarray, out: Terms) -> None:
    a = pair.a
    b = pair.b
    mean = pair.item_mean
    middle = (pair.low + pair.high) / 2
    agree = (a - middle) * (b - middle) >= -NOISE
    distance = abs(a - b) if agree else 2 * abs(a - b)
    proximity = (2 * (pair.high - pair.low) + 1 - distance) ** 2
    strength = (abs(a - middle) + 1) * (abs(b - middle) + 1)
    impact = strength if agree else 1 / strength
    popularity = 1 + ((a + b) / 2 - mean) ** 2 if (a - mean) * (b - mean) > 0 else 1.0
    out.constant[0] = proximity * impact * popularity


@dataclass(frozen=True, repr=False)
class SM(Measure):
    """Bobadilla et al. (2012): a third of mean(q P^2) + mean(q N^2) + mean(q P N).

    A rating is positive above the middle of the scale. The three means run over the items that
    both, neither or one of the two rated positively. P and N are one minus the shares of all
    users who rated the item positively, and not so. q = 1 - ((a - b) / top)^2, where `top` is
    the highest level or, if that is not above 0, the range.
    """

    def _plan(self, layout: Layout, group: Sequence[Self]) -> Plan:
        scale = layout.scale
        is_positive = np.arange(len(scale)) > (len(scale) - 1) / 2
        top = scale.high if scale.high > 0 else scale.span
        return Plan(
            terms=_sm_terms,
            finish=_sm_finish,
            sums=2 * GROUPS,
            settings=no_settings(group),
            walk_settings=_SMSettings(layout.ratings.n_users, top),
            item_value=layout.item_counts[:, is_positive].sum(axis=1).astype(float),
        )


class _SMSettings(NamedTuple):
    users: float
    top: float


def _sm_terms(pair: CoRating, walk_settings: np.ndarray, out: Terms) -> None:
    users, top = as_record(_SMSettings, walk_settings)
    positive_raters = pair.item_value
    p = 1 - positive_raters / users
    n = 1 - (pair.item_count - positive_raters) / users
    middle = (pair.low + pair.high) / 2 + NOISE
    a_is_positive = pair.a > middle
    b_is_positive = pair.b > middle
    q = 1 - ((pair.a - pair.b) / top) ** 2
    value = q * (p if a_is_positive else n) * (p if b_is_positive else n)
    for group in range(GROUPS):
        belongs = 1.0 if a_is_positive + b_is_positive == group else 0.0
        out.constant[TOTALS + group] = belongs * value
        out.constant[COUNTS + group] = belongs


def _sm_finish(tile: Tile, out: np.ndarray) -> None:
    for pair in range(len(out)):
        means = 0.0
        for group in range(GROUPS):
            means += tile.sums[TOTALS + group, pair] / max(tile.sums[COUNTS + group, pair], 1)
        out[pair] = without_noise(means) / GROUPS

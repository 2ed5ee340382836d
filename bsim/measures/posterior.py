"""`Posterior`: our successor to BS. Chapter 19 derives it."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.lanes import load, only, store
from ..engine.layout import COUNT, Layout
from ..engine.search import Plan
from ..errors import check_flag, check_number
from ..ratings import Ratings
from .base import NOISE, Measure
from .bayesian_fast import PAIRS, exp
from .classic import residual_terms

PRIOR_RATINGS = 10  # an item's variance is shrunk as if this many more of its residuals were average
LARGEST = 2.0  # in sds: one wild rating must not decide a pair


@dataclass(frozen=True, repr=False)
class Posterior(Measure):
    """s = exp(sharpness x (overlap x o + rho - caution x (sd - the prior's sd))) - 1 + stranger.

    o is the cosine of the two sets of rated items. rho and sd are the posterior mean and sd of the correlation
    of the two users' residuals x, y: rho = sum x y / p and sd = p^-1/2, with p = sum (x^2 + y^2) / 2 + strength.
    stranger: the weight of someone with nothing in common; below 0, faint neighbours are dropped too.
    by_item: measure each residual in its item's sd, and cap it.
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
        return Posterior, self.by_item

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        train, biases = layout.ratings, layout.biases
        squares = biases.residuals(train) ** 2
        variance = np.full(len(train.items), max(squares.mean(), NOISE))
        if self.by_item:
            own = np.bincount(train.item, squares, len(train.items))
            variance = (own + PRIOR_RATINGS * variance) / (train.per_item + PRIOR_RATINGS)

        def standardised(ratings: Ratings, _: np.ndarray) -> np.ndarray:
            z = biases.refit_users(ratings).residuals(ratings) / np.sqrt(variance)[ratings.item]
            return z.clip(-LARGEST, LARGEST) if self.by_item else z

        settings = [[m.strength, m.overlap, m.sharpness, m.stranger, m.caution] for m in group]
        strangers = any(m.stranger > 0 for m in group)
        return Plan(
            residual_terms, _finish, 4, 4, settings, rating_value=standardised, reads_others=True, strangers=strangers
        )


def _finish(sums: np.ndarray, own: np.ndarray, others: np.ndarray, setting: np.ndarray, out: np.ndarray) -> None:
    strength, overlap, sharpness, stranger, caution = setting[0], setting[1], setting[2], setting[3], setting[4]
    rated, prior_sd = own[COUNT], 1 / math.sqrt(strength)
    for j in range(len(out)):
        precision = (sums[1, j] + sums[3, j]) / 2 + strength
        out[j] = overlap * sums[0, j] / math.sqrt(rated * others[COUNT, j]) + sums[2, j] / precision
        out[j] -= caution * (1 / math.sqrt(precision) - prior_sd)
    for j in range(0, len(out), PAIRS):
        s = exp(sharpness * load(out, j, PAIRS)) - 1 + stranger
        store(out, j, only(s, ((s > NOISE) | (s < -NOISE)) & (rated * load(others, j, PAIRS) > 0)))

"""`Tastes`: the posteriors of some users and of all items, asked about pairs of codes."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ...core.matrix import RatingMatrix
from .beliefs import Beliefs, Prior, places, swapped, updated
from .learning import FactorsFit, standardised

RESCALINGS = 4  # a user's noise scale and their posterior depend on each other
NUMBERS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Tastes:
    """The code -1, a stranger, finds the last row: that of someone without ratings."""

    fit: FactorsFit
    asking: RatingMatrix
    users: Beliefs
    items: Beliefs
    weight: float  # of its offsets, in a blend

    @classmethod
    def of(
        cls, fit: FactorsFit, asking: RatingMatrix, weight: float = 1.0, threads: int | None = 1
    ) -> Self:
        """Work the users' posteriors out, in double precision so that explanations add up."""
        items = fit.items
        items = Beliefs(items.mean.astype(float), items.moments.astype(float), items.noise_scale)
        return cls(fit, asking, _posteriors(fit, items, asking, threads), items, weight)

    def for_newcomers(self, ratings: RatingMatrix) -> Self:
        """Return the same, for users who are not in the training ratings."""
        return replace(self, asking=ratings, users=_posteriors(self.fit, self.items, ratings, 1))

    def offset(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Return how far each rating is expected to lie above the global mean, times the weight."""
        order = swapped(self.items.mean.shape[1])
        products = _dot_products(self.users.mean, user, self.items.mean, item, order)
        return self.weight * self.fit.sd * products

    def sd(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Return each rating's predictive sd: doubt about both vectors, and noise."""
        size = self.items.mean.shape[1]
        a, b = np.tril_indices(size)
        order = places(size, swapped(size))[a, b]
        twice = np.where(a == b, 1, 2)  # an entry off the diagonal stands for two
        square = _dot_products(self.users.moments, user, self.items.moments, item, order, twice)
        mean = _dot_products(self.users.mean, user, self.items.mean, item, swapped(size))
        noise = self.fit.noise * self.users.noise_scale[user] * self.items.noise_scale[item]
        return self.fit.sd * np.sqrt(np.maximum(square - mean**2, 0) + noise)

    def terms(self, user: int, item: int) -> tuple[dict[str, float], pd.DataFrame]:
        """Take an offset apart: into the item's bias, the prior, and each of the user's ratings.

        The table has the item code, rating, similarity, deviation and contribution of each.
        """
        fit = self.fit
        own = self.asking.take(self.asking.user == user)
        mean = self.users.mean[user, :-1]
        covariance = self.users.moments[user][places(len(mean))] - np.outer(mean, mean)
        (asked,), _ = self.items.as_the_other_side_sees_them(np.array([item]))
        direction = covariance @ asked[:-1]

        rated, moments = self.items.as_the_other_side_sees_them(own.item)
        precision = 1 / (
            fit.noise * self.users.noise_scale[user] * self.items.noise_scale[own.item]
        )
        y = (own.rating - fit.mean) / fit.sd
        evidence = rated[:, :-1] * y[:, None] - moments[:, :-1, -1]  # E[z (y - c)]
        unit = self.weight * fit.sd
        table = pd.DataFrame({"code": own.item, "rating": own.rating})
        table["similarity"] = precision * (rated[:, :-1] @ direction)
        table["deviation"] = own.rating - fit.mean - fit.sd * rated[:, -1]
        table["contribution"] = unit * precision * (evidence @ direction)

        alone = replace(own, user=np.zeros_like(own.user), shape=(1, own.shape[1] + 1))
        (prior_mean,) = fit.user_prior.mean_of(alone)
        from_prior = direction @ fit.user_prior.precision @ prior_mean
        return {"item's appeal": unit * asked[-1], "prior taste": unit * from_prior}, table

    def unit_vectors(self, of_items: bool) -> np.ndarray:
        """Return a vector for each item or user. Two of them multiply to a similarity.

        It is the correlation, over the other side, of what their factors add to a rating. Doubt
        counts towards a vector's length, so what is little known resembles nothing closely.
        """
        side, other = (self.items, self.users) if of_items else (self.users, self.items)
        factors = side.mean.shape[1] - 2
        spread = other.moments.mean(axis=0)[places(factors)]
        a, b = np.tril_indices(factors)
        lengths = np.sqrt(side.moments[:, : len(a)] @ (spread[a, b] * np.where(a == b, 1, 2)))
        return (side.mean[:, :factors] @ np.linalg.cholesky(spread) / lengths[:, None])[:-1]


def _posteriors(
    fit: FactorsFit, items: Beliefs, ratings: RatingMatrix, threads: int | None
) -> Beliefs:
    padded = replace(ratings, shape=(ratings.shape[0] + 1, len(items.mean)))
    prior = Prior(fit.user_prior.mean_of(padded), fit.user_prior.precision, fit.noise)
    rows = standardised(padded, fit.mean, fit.sd)
    return updated(rows, items, prior, np.ones(padded.shape[0]), RESCALINGS, threads)[0]


def _dot_products(
    left: np.ndarray,
    left_rows: np.ndarray,
    right: np.ndarray,
    right_rows: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray | int = 1,
) -> np.ndarray:
    """Multiply pairs of rows, with the right one's entries in `order`, a few pairs at a time."""
    out = np.empty(len(left_rows))
    at_once = NUMBERS_AT_ONCE // len(order)
    for first in range(0, len(out), at_once):
        pairs = slice(first, first + at_once)
        theirs = right[right_rows[pairs]][:, order] * weights
        out[pairs] = np.einsum("ij,ij->i", left[left_rows[pairs]], theirs)
    return out

"""Corrections to the biases, from *traits*: how much, and what, a user or an item was rated."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...core.matrix import RatingMatrix
from ...engine.biases import Biases
from .validation import Validation


@dataclass(frozen=True)
class CorrectedBiases(Biases):
    """Biases plus a weighted sum of traits. Residuals are still taken from the `plain` ones."""

    plain: Biases
    weights: np.ndarray  # in the order of `trait_features`
    unit: float  # the ratings' sd, which puts counts on their scale

    @classmethod
    def of(cls, ratings: RatingMatrix, plain: Biases, weights: np.ndarray, unit: float) -> Self:
        """Correct the plain biases of these ratings."""
        user_traits, item_traits = _traits(ratings, plain, unit)
        constant_weight = weights[0]
        user_weights, item_weights = np.split(weights[1:], 2)
        return cls(
            mean=plain.mean + unit * constant_weight,
            user=plain.user + user_traits @ user_weights,
            item=plain.item + item_traits @ item_weights,
            penalties=plain.penalties,
            plain=plain,
            weights=weights,
            unit=unit,
        )

    def for_newcomers(self, ratings: RatingMatrix) -> Self:
        """Give other users their biases, with those of the items held still."""
        corrected = self.of(ratings, self.plain.for_newcomers(ratings), self.weights, self.unit)
        return replace(corrected, item=self.item)

    def terms(self, user: int, item: int) -> dict[str, float]:
        """Name the parts of one prediction. The first is no longer the global mean."""
        terms = super().terms(user, item)
        return {"constant": terms.pop("global mean"), **terms}

    def residuals(self, ratings: RatingMatrix) -> np.ndarray:
        """Return what the plain biases miss of each rating."""
        return self.plain.residuals(ratings)


def trait_features(part: Validation, unit: float) -> np.ndarray:
    """Return a row for each held-out rating: a constant, its user's traits and its item's."""
    user_traits, item_traits = _traits(part.layout.ratings, part.biases, unit)
    constant = np.full(len(part.held), unit)
    return np.column_stack([constant, user_traits[part.held.user], item_traits[part.held.item]])


def less_biases(weights: np.ndarray, share: float) -> np.ndarray:
    """Return the traits' weights with a share of the plain biases taken off."""
    constant = weights[0]
    by_side = weights[1:].reshape(2, -1).copy()
    by_side[:, 0] -= share  # each side's first trait is its bias
    return np.append(constant, by_side)


def _traits(ratings: RatingMatrix, biases: Biases, unit: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the users' traits and the items'. They are all 0 without ratings."""

    def table(owner: np.ndarray, bias: np.ndarray, met: np.ndarray, penalty: float) -> np.ndarray:
        count = np.bincount(owner, minlength=len(bias))
        trust = count / (count + penalty)
        company = np.bincount(owner, met, len(bias)) / (count + 1)  # a user picks well-liked items
        activity = unit * np.log1p(count)
        return np.column_stack([bias, (1 - trust) * bias, unit * trust, activity, company])

    user_penalty, item_penalty = biases.penalties
    return (
        table(ratings.user, biases.user, biases.item[ratings.item], user_penalty),
        table(ratings.item, biases.item, biases.user[ratings.user], item_penalty),
    )

"""Blend's starting point: biases, corrected by how much and what each user and item was rated."""

from dataclasses import dataclass, replace

import numpy as np

from ..biases import Biases
from ..ratings import Ratings


@dataclass(frozen=True)
class Standing(Biases):
    """Predicts with the corrected biases. Neighbours lend their residuals from the `plain` ones."""

    plain: Biases
    weights: np.ndarray  # for the columns of `traits`
    unit: float

    @classmethod
    def correct(cls, ratings: Ratings, plain: Biases, weights: np.ndarray, unit: float) -> "Standing":
        users, items = _traits(ratings, plain, unit)
        of_users, of_items = np.split(weights[1:], 2)
        user, item = plain.user + users @ of_users, plain.item + items @ of_items
        return cls(plain.mean + unit * weights[0], user, item, plain.penalties, plain, weights, unit)

    def refit_users(self, ratings: Ratings) -> "Standing":
        return replace(self.correct(ratings, self.plain.refit_users(ratings), self.weights, self.unit), item=self.item)

    def terms(self, user: int, item: int) -> dict[str, float]:
        terms = super().terms(user, item)
        return {"constant": terms.pop("global mean"), **terms}

    def residuals(self, ratings: Ratings) -> np.ndarray:
        return self.plain.residuals(ratings)


def traits(train: Ratings, biases: Biases, pairs: Ratings, unit: float) -> np.ndarray:
    """A constant, the user's traits and the item's, for each pair. `unit` puts counts on the ratings' scale."""
    users, items = _traits(train, biases, unit)
    return np.column_stack([np.full(len(pairs), unit), users[pairs.user], items[pairs.item]])


def _traits(ratings: Ratings, biases: Biases, unit: float) -> tuple[np.ndarray, np.ndarray]:
    def table(owner: np.ndarray, bias: np.ndarray, met: np.ndarray, penalty: float) -> np.ndarray:
        """All zero without ratings, so that a stranger has no bias."""
        count = np.bincount(owner, minlength=len(bias))
        trust = count / (count + penalty)
        company = np.bincount(owner, met, len(bias)) / (count + 1)  # a user who picks well-liked items
        return np.column_stack([bias, (1 - trust) * bias, unit * trust, unit * np.log1p(count), company])

    return (
        table(ratings.user, biases.user, biases.item[ratings.item], biases.penalties[0]),
        table(ratings.item, biases.item, biases.user[ratings.user], biases.penalties[1]),
    )

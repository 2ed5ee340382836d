"""Regularised biases: rating = mean + the user's bias + the item's bias."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.matrix import RatingMatrix

# A user's bias, and an item's, is shrunk as if this many more ratings said that it is 0.
PENALTIES = (3.0, 8.0)
SWEEPS = 15


@dataclass(frozen=True)
class Biases:
    """A bias for each code. The code -1, a stranger, has none."""

    mean: float
    user: np.ndarray
    item: np.ndarray
    penalties: tuple[float, float]

    def for_newcomers(self, ratings: RatingMatrix) -> Self:
        """Give other users their biases, with those of the items held still."""
        user_penalty, _ = self.penalties
        unexplained = ratings.rating - self.mean - self.item[ratings.item]
        total = np.bincount(ratings.user, unexplained, ratings.shape[0])
        return replace(self, user=total / (ratings.per_user + user_penalty))

    def predict(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Predict pairs of codes, without clipping."""
        user_bias = np.where(user < 0, 0, self.user[user])
        item_bias = np.where(item < 0, 0, self.item[item])
        return self.mean + user_bias + item_bias

    def terms(self, user: int, item: int) -> dict[str, float]:
        """Name the parts of one prediction."""
        return {
            "global mean": self.mean,
            "user bias": self.user[user] if user >= 0 else 0.0,
            "item bias": self.item[item] if item >= 0 else 0.0,
        }

    def source(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Name what each prediction comes from."""
        return np.full(len(user), "biases")

    def residuals(self, ratings: RatingMatrix) -> np.ndarray:
        """Return what the biases miss of each rating."""
        user_bias = self.user.take(ratings.user)
        return ratings.rating - self.mean - user_bias - self.item.take(ratings.item)


def fit_biases(ratings: RatingMatrix, penalties: tuple[float, float] = PENALTIES) -> Biases:
    """Fit the biases by alternating least squares."""
    user_penalty, item_penalty = map(float, penalties)
    users, items = ratings.shape
    centred = ratings.rating - ratings.mean
    user_total = np.bincount(ratings.user, centred, users)
    item_total = np.bincount(ratings.item, centred, items)
    rated = ratings.sparse(np.ones(len(ratings)))
    rated_by = rated.T

    user = np.zeros(users)
    for _ in range(SWEEPS):
        item = (item_total - rated_by @ user) / (ratings.per_item + item_penalty)
        user = (user_total - rated @ item) / (ratings.per_user + user_penalty)
    return Biases(ratings.mean, user, item, penalties)

"""Regularised biases, which the residual predictor and the measures of residuals start from."""

from dataclasses import dataclass

import numpy as np

from ..core.matrix import RatingMatrix

# A user's bias, and an item's, is shrunk as if this many more ratings said that it is 0.
PENALTIES = (3.0, 8.0)
SWEEPS = 15


@dataclass(frozen=True, eq=False)
class Biases:
    """Regularised biases: rating = mean + the user's bias + the item's. A code of -1 has none."""

    train: RatingMatrix
    mean: float
    user: np.ndarray
    item: np.ndarray
    penalties: tuple[float, float]

    def of_users(self, ratings: RatingMatrix) -> np.ndarray:
        """Return the biases of these ratings' users. New ones leave the items' as they are."""
        if ratings is self.train:
            return self.user
        user_penalty, _ = self.penalties
        unexplained = ratings.rating - self.mean - self.item[ratings.item]
        total = np.bincount(ratings.user, unexplained, ratings.shape[0])
        return total / (ratings.per_user + user_penalty)

    def terms(
        self, ratings: RatingMatrix, user: np.ndarray, item: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Name the parts of the predictions of some pairs of codes."""
        return {
            "global mean": np.full(len(user), self.mean),
            "user bias": np.where(user < 0, 0, self.of_users(ratings)[user]),
            "item bias": np.where(item < 0, 0, self.item[item]),
        }

    def predict(self, ratings: RatingMatrix, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Predict pairs of codes, without clipping. `ratings` are those of the users."""
        constant, user_bias, item_bias = self.terms(ratings, user, item).values()
        return constant + user_bias + item_bias

    def source(self, ratings: RatingMatrix, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Name what each prediction comes from."""
        return np.full(len(user), "biases")

    def residuals(self, ratings: RatingMatrix) -> np.ndarray:
        """Return what the biases miss of each rating."""
        user_bias = self.of_users(ratings).take(ratings.user)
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
    return Biases(ratings, ratings.mean, user, item, penalties)

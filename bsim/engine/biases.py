"""Regularised biases: rating = mean + the user's bias + the item's bias."""

from dataclasses import dataclass

import numpy as np

from ..ratings import Ratings, matrix

PENALTIES = (3.0, 8.0)  # a bias is shrunk as if this many more ratings, of the user or the item, said 0
SWEEPS = 15


@dataclass(frozen=True)
class Biases:
    mean: float
    user: np.ndarray
    item: np.ndarray
    penalties: tuple[float, float]

    @classmethod
    def fit(cls, ratings: Ratings, penalties: tuple[float, float] = PENALTIES) -> "Biases":
        mean = float(np.average(ratings.scale.values, weights=ratings.per_level))
        rest, rated = ratings.rating - mean, matrix(ratings, np.ones(len(ratings)))
        users, items = rated.shape
        of_user, of_item = np.bincount(ratings.user, rest, users), np.bincount(ratings.item, rest, items)
        raters, user = rated.T, np.zeros(users)
        for _ in range(SWEEPS):  # alternating least squares
            item = (of_item - raters @ user) / (ratings.per_item + float(penalties[1]))
            user = (of_user - rated @ item) / (ratings.per_user + float(penalties[0]))
        return cls(mean, user, item, penalties)

    def refit_users(self, ratings: Ratings) -> "Biases":
        """The biases of these ratings' users, with the items' held still: how a new user gets one."""
        rest = ratings.rating - self.mean - self.item[ratings.item]
        user = np.bincount(ratings.user, rest, len(ratings.users)) / (ratings.per_user + self.penalties[0])
        return Biases(self.mean, user, self.item, self.penalties)

    def predict(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """By codes. A stranger, -1, has no bias."""
        return self.mean + np.where(user < 0, 0, self.user[user]) + np.where(item < 0, 0, self.item[item])

    def terms(self, user: int, item: int) -> dict[str, float]:
        own, its = (bias[code] if code >= 0 else 0.0 for bias, code in ((self.user, user), (self.item, item)))
        return {"global mean": self.mean, "user bias": own, "item bias": its}

    def source(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        return np.full(len(user), "biases")

    def residuals(self, ratings: Ratings) -> np.ndarray:
        return ratings.rating - self.mean - self.user.take(ratings.user) - self.item.take(ratings.item)

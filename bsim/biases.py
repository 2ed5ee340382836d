"""Regularised biases: rating = mean + the user's bias + the item's bias."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from .ratings import Ratings

PENALTIES = (3.0, 8.0)  # a bias is shrunk as if this many more ratings, of the user or the item, said 0
PENALTY_GRID = (PENALTIES, (5.0, 3.0), (2.0, 3.0), (8.0, 15.0))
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
        shrunk = ratings.per_user + float(penalties[0]), ratings.per_item + float(penalties[1])
        return cls(mean, *_alternate(ratings.user, ratings.item, ratings.rating - mean, *shrunk), penalties)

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


@njit(cache=True, nogil=True)
def _alternate(
    user: np.ndarray, item: np.ndarray, rest: np.ndarray, per_user: np.ndarray, per_item: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Alternating least squares."""
    user_bias, item_bias = np.zeros(len(per_user)), np.zeros(len(per_item))
    for _ in range(SWEEPS):
        _solve(item_bias, item, per_item, user_bias, user, rest)
        _solve(user_bias, user, per_user, item_bias, item, rest)
    return user_bias, item_bias


@njit(cache=True, nogil=True)
def _solve(
    bias: np.ndarray, owner: np.ndarray, count: np.ndarray, held: np.ndarray, other: np.ndarray, rest: np.ndarray
) -> None:
    bias[:] = 0
    for j in range(len(rest)):
        bias[np.uint64(owner[j])] += rest[j] - held[np.uint64(other[j])]
    for j in range(len(bias)):
        bias[j] /= count[j]

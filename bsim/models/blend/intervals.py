"""Intervals around `Blend`'s predictions, from its errors on held-out ratings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.stored import Stored
from ..predictor import Predictor
from .validation import Validation

PRIOR_RATINGS = 5  # a user's or an item's typical residual is shrunk by this many average ones


@dataclass(frozen=True)
class ErrorModel(Stored):
    """A linear model of an error's size, and the held-out errors divided by their sizes."""

    size_weights: np.ndarray
    least_size: float
    scaled_errors: np.ndarray

    @classmethod
    def fit(
        cls,
        parts: Sequence[Validation],
        rests: Sequence[Predictor],
        predicted: np.ndarray,
        errors: np.ndarray,
    ) -> Self:
        """Learn from the predictions of all held-out ratings, and from their errors."""
        ends = np.cumsum([len(part.held) for part in parts])
        rows = []
        for part, rest, rating in zip(parts, rests, np.split(predicted, ends[:-1]), strict=True):
            rows.append(error_clues(rest, rest, part.held.user, part.held.item, rating))
        clues = np.vstack(rows)
        weights = np.linalg.lstsq(clues, abs(errors))[0]
        least_size = max(abs(errors).mean() / 4, 1e-9)
        return cls(weights, least_size, errors / np.maximum(clues @ weights, least_size))

    def error_range(self, clues: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends between which each error should lie this share of the time."""
        size = np.maximum(clues @ self.size_weights, self.least_size)
        low, high = np.quantile(self.scaled_errors, [(1 - level) / 2, (1 + level) / 2])
        return low * size, high * size


def error_clues(
    fitted: Predictor, asking: Predictor, user: np.ndarray, item: np.ndarray, rating: np.ndarray
) -> np.ndarray:
    """Describe each prediction: where on the scale it is, and how sure its user and item are.

    `asking` is the predictor that knows these users: `fitted`, or that for a new one.
    """
    train = fitted.train
    users_ratings = asking.asking
    sizes = abs(fitted.baseline.residuals(train))
    users_sizes = abs(asking.baseline.residuals(users_ratings))

    def erratic_and_unknown(
        code: np.ndarray, owner: np.ndarray, count: np.ndarray, own_sizes: np.ndarray
    ) -> list[np.ndarray]:
        excess = np.bincount(owner, own_sizes - sizes.mean(), len(count)) / (count + PRIOR_RATINGS)
        return [np.where(code < 0, 0, excess[code]), np.where(code < 0, 1, count[code] + 1) ** -0.5]

    height = (rating - train.scale.low) / train.scale.span
    of_user = erratic_and_unknown(user, users_ratings.user, users_ratings.per_user, users_sizes)
    of_item = erratic_and_unknown(item, train.item, train.per_item, sizes)
    of_tastes = [asking.tastes.sd(user, item)] if asking.tastes else []
    return np.column_stack([np.ones(len(user)), height, height**2, *of_user, *of_item, *of_tastes])

"""Predictive intervals: a size for each error, times the quantiles of held-out errors over their sizes."""

from dataclasses import dataclass

import numpy as np

from .fitted import Fitted

PRIOR_RATINGS = 5  # a user's or item's typical residual is shrunk as if this many more were average


@dataclass(frozen=True)
class Spread:
    weights: np.ndarray
    floor: float
    scaled_errors: np.ndarray

    @classmethod
    def fit(cls, clues: np.ndarray, errors: np.ndarray) -> "Spread":
        weights, floor = np.linalg.lstsq(clues, abs(errors))[0], max(abs(errors).mean() / 4, 1e-9)
        return cls(weights, floor, errors / np.maximum(clues @ weights, floor))

    def margins(self, clues: np.ndarray, level: float) -> np.ndarray:
        """What to add to each prediction for the low end (first row) and the high end."""
        ends = np.quantile(self.scaled_errors, [(1 - level) / 2, (1 + level) / 2])
        return np.outer(ends, np.maximum(clues @ self.weights, self.floor))


def clues_from(known: Fitted, asking: Fitted, user: np.ndarray, item: np.ndarray, rating: np.ndarray) -> np.ndarray:
    """How erratic and how little known the user and the item are, and where on the scale the prediction is."""
    train, own = known.train, asking.asking
    sizes, own_sizes = abs(known.start.residuals(train)), abs(asking.start.residuals(own))
    place = (rating - train.scale.low) / train.scale.span
    columns = [np.ones(len(user)), place, place**2]
    for code, owner, count, size in (
        (user, own.user, own.per_user, own_sizes),
        (item, train.item, train.per_item, sizes),
    ):
        excess = np.bincount(owner, size - sizes.mean(), len(count)) / (count + PRIOR_RATINGS)
        columns += [np.append(excess, 0)[code], np.append(count + 1, 1)[code] ** -0.5]
    return np.column_stack(columns)

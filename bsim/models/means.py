"""`Means`: the baseline of the paper's predictor."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.matrix import RatingMatrix
from ..engine.layout import Layout

# Whose mean each kind tries, in turn.
FALLBACKS = {
    "global_mean": ("global",),
    "user_mean": ("user", "item", "global"),
    "item_mean": ("item", "user", "global"),
}


@dataclass(frozen=True)
class Means:
    """Predicts the first mean that exists. It has the methods of `Biases`."""

    kind: str
    overall: float
    user: np.ndarray  # NaN without ratings
    item: np.ndarray

    @classmethod
    def fit(cls, layout: Layout, kind: str) -> Self:
        """Take the means from the layout's statistics."""
        user = layout.user_statistics["mean"]
        item = layout.item_statistics["mean"]
        return cls(kind, layout.ratings.mean, user, item)

    def for_newcomers(self, ratings: RatingMatrix) -> Self:
        """Give other users their means."""
        return replace(self, user=np.bincount(ratings.user, ratings.rating) / ratings.per_user)

    def predict(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Predict pairs of codes."""
        means = self._in_turn(user, item)
        return np.select([~np.isnan(mean) for mean in means], means)

    def source(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Name the mean that each prediction is."""
        exists = [~np.isnan(mean) for mean in self._in_turn(user, item)]
        return np.select(exists, [f"{whose} mean" for whose in FALLBACKS[self.kind]], "")

    def terms(self, user: int, item: int) -> dict[str, float]:
        """Name the one part of a prediction."""
        pair = np.array([user]), np.array([item])
        return {str(self.source(*pair)[0]): self.predict(*pair)[0]}

    def residuals(self, ratings: RatingMatrix) -> np.ndarray:
        """Return each rating's deviation from its user's mean, or from its item's."""
        means = self.item[ratings.item] if self.kind == "item_mean" else self.user[ratings.user]
        return np.subtract(ratings.rating, means, out=means)

    def _in_turn(self, user: np.ndarray, item: np.ndarray) -> list[np.ndarray]:
        means = {
            "user": np.where(user < 0, np.nan, self.user[user]),
            "item": np.where(item < 0, np.nan, self.item[item]),
            "global": np.full(len(user), self.overall),
        }
        return [means[whose] for whose in FALLBACKS[self.kind]]

"""Means as the starting point of a prediction: the paper's choice, and its fallback."""

from dataclasses import dataclass, replace

import numpy as np

from ..engine.layout import MEAN, Layout
from ..ratings import Ratings


@dataclass(frozen=True)
class Means:
    """The first mean in `order` that exists, else the global mean. NaN marks none; -1 is a stranger."""

    mean: float
    user: np.ndarray
    item: np.ndarray
    order: tuple[str, ...]

    @classmethod
    def fit(cls, layout: Layout, order: tuple[str, ...]) -> "Means":
        return cls(layout.mean, layout.user_stats[:, MEAN], layout.item_stats[:, MEAN], order)

    def refit_users(self, ratings: Ratings) -> "Means":
        return replace(self, user=np.bincount(ratings.user, ratings.rating) / ratings.per_user)

    def predict(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        choices = self._choices(user, item)
        return np.select([~np.isnan(mean) for mean in choices], choices)

    def source(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        names = [f"{whose} mean" for whose in (*self.order, "global")]
        return np.select([~np.isnan(mean) for mean in self._choices(user, item)], names, "")

    def terms(self, user: int, item: int) -> dict[str, float]:
        pair = np.array([user]), np.array([item])
        return {str(self.source(*pair)[0]): self.predict(*pair)[0]}

    def residuals(self, ratings: Ratings) -> np.ndarray:
        by_item = self.order[:1] == ("item",)
        return ratings.rating - (self.item.take(ratings.item) if by_item else self.user.take(ratings.user))

    def _choices(self, user: np.ndarray, item: np.ndarray) -> list[np.ndarray]:
        known = {"user": (user, self.user), "item": (item, self.item)}
        means = [np.where(code < 0, np.nan, mean[code]) for code, mean in map(known.__getitem__, self.order)]
        return [*means, np.full(len(user), self.mean)]

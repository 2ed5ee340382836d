"""What a rating or an event counts for, and the training data arranged by place."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...core.matrix import RatingMatrix
from ...engine.layout import Layout

if TYPE_CHECKING:
    from scipy import sparse

# What an item counts for that was rated but not liked. A liked one is 1.
RATED_INPUT = 0.5
RATED_TARGET = 0.2


def most_popular(train: RatingMatrix, count: int) -> np.ndarray:
    """Return the codes of the most popular items."""
    return np.argsort(-train.per_item, kind="stable")[: min(count, train.n_items)]


class Catalogue:
    """Training data whose items are numbered by place."""

    def __init__(self, layout: Layout, head_items: np.ndarray) -> None:
        self.layout = layout
        self.train = layout.ratings
        self.head = len(head_items)
        by_popularity = np.argsort(-self.train.per_item, kind="stable")
        self.item_at = np.append(head_items, by_popularity[~np.isin(by_popularity, head_items)])
        self.place_of = np.argsort(self.item_at).astype(np.int32)
        strength = self.train.strength
        self._usual_strength = 1.0 if strength is None else strength.mean()

    def inputs_of(self, ratings: RatingMatrix) -> np.ndarray:
        """Return what each rating or event says about its user."""
        if ratings.strength is None:
            return np.where(ratings.liked, 1.0, RATED_INPUT)
        return np.sqrt(ratings.strength / self._usual_strength)

    def targets_of(self, ratings: RatingMatrix) -> np.ndarray:
        """Return what each counts for as something to predict, and as a vote."""
        if ratings.strength is None:
            return np.where(ratings.liked, 1.0, RATED_TARGET)
        return self.inputs_of(ratings)

    @cached_property
    def inputs(self) -> "sparse.csr_array":
        """The training inputs, as [user, place]."""
        return self._by_place(self.inputs_of(self.train))

    @cached_property
    def targets(self) -> "sparse.csr_array":
        """The training targets, as [user, place]."""
        return self._by_place(self.targets_of(self.train))

    def _by_place(self, values: np.ndarray) -> "sparse.csr_array":
        table = self.train.sparse(values.astype(np.float32))
        table.indices = self.place_of[table.indices]
        table.has_sorted_indices = False
        return table

"""`Baseline`: the predictors without neighbours, which the others start from and have to beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from ..core.checks import InputError, check_choice, check_number
from ..core.matrix import RatingMatrix
from ..engine.biases import PENALTIES, Biases, fit_biases
from ..engine.index import RatingIndex
from .base import on_one_fit
from .predictor import RatingModel
from .queries import Items, Users

# Whose mean each kind tries, in turn.
FALLBACKS = {
    "global_mean": ("global",),
    "user_mean": ("user", "item", "global"),
    "item_mean": ("item", "user", "global"),
}
KINDS = (*FALLBACKS, "biases")


@dataclass(frozen=True, eq=False)
class Means:
    """Predicts the first mean that exists. It has the methods of `Biases`."""

    kind: str
    index: RatingIndex

    def predict(self, ratings: RatingMatrix, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Predict pairs of codes. `ratings` are those of the users."""
        means = self._in_turn(ratings, user, item)
        return np.select([~np.isnan(mean) for mean in means], means)

    def source(self, ratings: RatingMatrix, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        """Name the mean that each prediction is."""
        exists = [~np.isnan(mean) for mean in self._in_turn(ratings, user, item)]
        return np.select(exists, [f"{whose} mean" for whose in FALLBACKS[self.kind]], "")

    def terms(
        self, ratings: RatingMatrix, user: np.ndarray, item: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Name the one part of one prediction."""
        return {str(self.source(ratings, user, item)[0]): self.predict(ratings, user, item)}

    def residuals(self, ratings: RatingMatrix) -> np.ndarray:
        """Return each rating's deviation from its user's mean, or from its item's."""
        if self.kind == "item_mean":
            means = self.index.item_statistics["mean"][ratings.item]
        else:
            means = self.index.profiles(ratings).statistics["mean"][ratings.user]
        return np.subtract(ratings.rating, means, out=means)

    def _in_turn(
        self, ratings: RatingMatrix, user: np.ndarray, item: np.ndarray
    ) -> list[np.ndarray]:
        means = {
            "user": np.where(
                user < 0, np.nan, self.index.profiles(ratings).statistics["mean"][user]
            ),
            "item": np.where(item < 0, np.nan, self.index.item_statistics["mean"][item]),
            "global": np.full(len(user), self.index.ratings.mean),
        }
        return [means[whose] for whose in FALLBACKS[self.kind]]


@dataclass(eq=False, repr=False)
class Baseline(RatingModel):
    """Predicts a mean, or the global mean plus a bias for the user and one for the item.

    Parameters
    ----------
    kind : {"biases", "global_mean", "user_mean", "item_mean"}
    penalties : (float, float)
        A user's bias, and an item's, is shrunk as if this many more ratings said that it is 0.

    Examples
    --------
    >>> model = bsim.Baseline("item_mean").fit([("ann", "Up", 3), ("bob", "Up", 4)])
    >>> model.predict("ann", "Up").tolist()
    [3.5]
    """

    ORDERS: ClassVar[tuple[str, ...]] = ("rating",)

    kind: str = "biases"
    penalties: tuple[float, float] = PENALTIES

    @on_one_fit
    def unclipped(self, users: Users, items: Items) -> np.ndarray:
        """Predict without clipping to the scale: this is what residuals are taken from.

        Parameters
        ----------
        users, items
            As for `predict`.
        """
        return self.baseline_.predict(*self._pairs(users, items))

    def _check(self) -> None:
        check_choice("baseline", self.kind, KINDS)
        check_penalties(self.penalties)

    @property
    def _complexity(self) -> int:
        return {"global_mean": 0, "biases": 2}.get(self.kind, 1)

    def _learn(self) -> None:
        self.kind_ = self.kind
        self.penalties_ = self.penalties[0], self.penalties[1]

    def _build(self) -> None:
        self._set_parts(self._on(self.index_, self.kind_, self.penalties_))

    @staticmethod
    def _on(
        index: RatingIndex, kind: str, penalties: tuple[float, float] = PENALTIES
    ) -> Means | Biases:
        """Fit one kind of baseline."""
        if kind != "biases":
            return Means(kind, index)
        return (
            index.biases if tuple(penalties) == PENALTIES else fit_biases(index.ratings, penalties)
        )


def check_penalties(penalties: tuple[float, float]) -> None:
    """Require two positive numbers."""
    if not pd.api.types.is_list_like(penalties) or len(penalties) != 2:
        raise InputError(
            f"penalties must be two numbers, for users and for items, not {penalties!r}."
        )
    for penalty in penalties:
        check_number("a penalty", penalty, 0.001)

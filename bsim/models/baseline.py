"""`Baseline`: the predictors without neighbours, which the others have to beat."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from ..core.checks import check_choice, check_number
from ..core.errors import InputError
from ..core.ratings import Ratings
from ..core.stored import Stored
from ..engine.biases import PENALTIES, fit_biases
from ..engine.layout import Layout
from .means import FALLBACKS, Means
from .predictor import Predictor
from .queries import Items, Users
from .rating_model import RatingModel

KINDS = (*FALLBACKS, "biases")


@dataclass(frozen=True)
class BaselineFit(Stored):
    """The settings that a baseline was fitted with. The rest follows from the ratings."""

    kind: str
    penalties: tuple[float, float]


@dataclass(eq=False, repr=False)
class Baseline(RatingModel[BaselineFit]):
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

    def unclipped(self, users: Users, items: Items) -> np.ndarray:
        """Predict without clipping to the scale: this is what residuals are taken from.

        Parameters
        ----------
        users, items
            As for `predict`.
        """
        predictor, user, item = self._pairs(users, items)
        return predictor.baseline.predict(user, item)

    def _check(self) -> None:
        check_choice("baseline", self.kind, KINDS)
        check_penalties(self.penalties)

    def _learn(self, train: Ratings, layout: Layout) -> BaselineFit:
        user_penalty, item_penalty = self.penalties
        return BaselineFit(self.kind, (user_penalty, item_penalty))

    def _build(self, train: Ratings, layout: Layout, learnt: BaselineFit) -> Predictor:
        matrix = train.matrix
        if learnt.kind != "biases":
            return Predictor(matrix, matrix, Means.fit(layout, learnt.kind))
        is_default = tuple(learnt.penalties) == PENALTIES
        biases = layout.biases if is_default else fit_biases(matrix, learnt.penalties)
        return Predictor(matrix, matrix, biases)


def check_penalties(penalties: tuple[float, float]) -> None:
    """Require two positive numbers."""
    if not pd.api.types.is_list_like(penalties) or len(penalties) != 2:
        raise InputError(
            f"penalties must be two numbers, for users and for items, not {penalties!r}."
        )
    for penalty in penalties:
        check_number("a penalty", penalty, 0.001)

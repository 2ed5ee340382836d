"""`RankingModel`: what the models that only make lists share."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.events import Events, refuse_events
from .baseline import Baseline
from .lists import Listing
from .model import Core, Learnt, Model
from .queries import Items, Users


@dataclass(eq=False, repr=False)
class RankingModel(Model[Learnt, Core]):
    """A model of what users will pick. It takes events as well as ratings.

    On ratings, a list's column `prediction` has the biases' ratings.
    """

    ORDERS: ClassVar[tuple[str, ...]] = ("score",)
    TAKES_EVENTS: ClassVar[bool] = True

    def predict(
        self, users: Users, items: Items | None = None, *, details: bool = False
    ) -> np.ndarray | pd.DataFrame:
        """Return the ratings in a list's column `prediction`, which are just the biases'.

        Parameters
        ----------
        users, items, details
            As for `Baseline.predict`.
        """
        return self._baseline().predict(users, items, details=details)

    def explain(self, user: Users, item: Hashable) -> pd.DataFrame:
        """Take one of those predictions apart. For the item's score, see `why`.

        Parameters
        ----------
        user, item
            As for `Baseline.explain`.
        """
        return self._baseline().explain(user, item)

    def score(self, X: pd.DataFrame, y: ArrayLike) -> float:
        """Return the R^2 of those predictions. To score the lists, see `evaluate_top_n`.

        Parameters
        ----------
        X, y
            As for `Baseline.score`.
        """
        return self._baseline().score(X, y)

    def _baseline(self) -> Baseline:
        refuse_events(self._fitted.train, "A predicted rating")
        return Baseline()._fit(self._fitted.train, self._fitted.layout)

    def _predictions(self, core: Core, user: np.ndarray, lists: Listing) -> np.ndarray | None:
        fit = self._fitted
        if isinstance(fit.train, Events):
            return None
        biases = fit.layout.biases
        if core.asking is not fit.train.matrix:
            biases = biases.for_newcomers(core.asking)
        return biases.predict(user, lists.item).clip(fit.train.scale.low, fit.train.scale.high)

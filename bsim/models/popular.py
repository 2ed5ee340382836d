"""What the models that only make lists share, and the simplest of them: `Popular`."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.checks import check_flag
from ..core.ratings import Events, refuse_events
from .base import Model, on_one_fit
from .baseline import Baseline
from .lists import EMPTY, Listing, Request, fillers, one_term, recent_counts
from .queries import Items, Users


@dataclass(eq=False, repr=False)
class RankingModel(Model):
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

    @on_one_fit
    def _baseline(self) -> Baseline:
        refuse_events(self.train_, "A predicted rating")
        return Baseline()._fit(self.train_, self.index_)

    def _predictions(self, request: Request, lists: Listing) -> np.ndarray | None:
        if isinstance(self.train_, Events):
            return None
        scale = self.train_.scale
        pairs = request.users[lists.user], lists.item
        return self.index_.biases.predict(request.query.matrix, *pairs).clip(scale.low, scale.high)


@dataclass(eq=False, repr=False)
class Popular(RankingModel):
    """Lists the most popular items that a user does not have yet.

    An item's score is its number of users. Where the latest count most, each counts for up to 1.

    Parameters
    ----------
    recent : bool
        Where the data has times, count the latest events most.

    Examples
    --------
    >>> model = bsim.Popular(recent=False).fit(bsim.load_dataset("sample"))
    >>> model.recommend({}, n=1)["title"].tolist()
    ['Forrest Gump (1994)']
    """

    recent: bool = True

    def _check(self) -> None:
        check_flag("recent", self.recent)

    @property
    def _complexity(self) -> int:
        return 0

    def _learn(self) -> None:
        time = self.train_.log.pair_time if self.recent else None
        self.counts_ = recent_counts(self.train_.matrix, time)

    def _popularity(self) -> np.ndarray:
        return self.counts_

    def _top_lists(self, request: Request) -> dict[str, Listing]:
        lists = fillers(request, EMPTY, self.counts_)
        return {"score": lists._replace(score=self.counts_[lists.item].astype(float))}

    def _why(self, request: Request, item: int) -> pd.DataFrame:
        return one_term("popular", self.counts_[item])

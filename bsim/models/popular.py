"""`Popular`: one list for everyone, which a personal list has to beat."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ..core.checks import check_flag
from ..core.matrix import RatingMatrix
from ..core.ratings import Ratings
from ..core.stored import Stored
from ..engine.layout import Layout
from .lists import EMPTY, Listing, Request, fillers
from .model import popular_term
from .neighbours import Neighbours
from .ranking_model import RankingModel
from .recency import recent_counts


@dataclass(frozen=True)
class PopularFit(Stored):
    """Each item's count."""

    counts: np.ndarray


@dataclass(frozen=True)
class Everyone:
    """The same for all users, but for the items that they have in `asking`."""

    asking: RatingMatrix

    def for_newcomers(self, ratings: RatingMatrix) -> Self:
        """Return the same, for users who are not in the training ratings."""
        return replace(self, asking=ratings)

    def neighbourhoods(self) -> list[tuple[Neighbours, int]]:
        """Return none."""
        return []


@dataclass(eq=False, repr=False)
class Popular(RankingModel[PopularFit, Everyone]):
    """Lists the most popular items that a user does not have yet.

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

    def _learn(self, train: Ratings, layout: Layout) -> PopularFit:
        return PopularFit(recent_counts(train.matrix, train.time if self.recent else None))

    def _build(self, train: Ratings, layout: Layout, learnt: PopularFit) -> Everyone:
        return Everyone(train.matrix)

    def _popularity(self) -> np.ndarray:
        return self._fitted.learnt.counts

    def _top_lists(self, core: Everyone, users: np.ndarray, request: Request) -> dict[str, Listing]:
        return {"score": fillers(core.asking, users, EMPTY, self._popularity(), request)}

    def _why(self, core: Everyone, user: int, item: int, request: Request) -> pd.DataFrame:
        return popular_term()

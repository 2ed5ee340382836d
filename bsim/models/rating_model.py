"""`RatingModel`: what the predictors of ratings share."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_list_like

from ..core.checks import as_list, check_flag, check_number
from ..core.errors import InputError, warn
from ..core.ids import UNKNOWN
from ..core.scale import Scale
from ..reading.training import one_for_each, pair_columns
from . import by_prediction, queries
from .lists import Listing, Request
from .model import Learnt, Model
from .predictor import Predictor
from .queries import Items, Users


@dataclass(eq=False, repr=False)
class RatingModel(Model[Learnt, Predictor]):
    """A model that predicts ratings.

    Its lists hold what a user would rate highly if they saw it. For what they will pick from the
    whole catalogue, use `Recommender`.
    """

    ORDERS: ClassVar[tuple[str, ...]] = ("rating", "votes")

    @overload
    def predict(
        self, users: Users, items: Items | None = None, *, details: Literal[False] = False
    ) -> np.ndarray: ...

    @overload
    def predict(
        self, users: Users, items: Items | None = None, *, details: bool
    ) -> np.ndarray | pd.DataFrame: ...

    def predict(
        self, users: Users, items: Items | None = None, *, details: bool = False
    ) -> np.ndarray | pd.DataFrame:
        """Predict a rating for each pair. A single user or item is repeated to match the others.

        Parameters
        ----------
        users : id, list of ids or {item: rating}
            Or, without `items`, a table of (user, item).
        items : id, title or a list of them
        details : bool
            Also count each prediction's neighbours, and name its fallback.

        Returns
        -------
        numpy.ndarray or pandas.DataFrame
            The ratings; with `details`, the columns prediction, neighbours and source.
        """
        check_flag("details", details)
        predictor, user, item = self._pairs(users, items)
        estimate = predictor.estimate(user, item, self._threads)
        if not details:
            return estimate.rating
        fallback = "tastes" if predictor.tastes else predictor.baseline.source(user, item)
        return pd.DataFrame(
            {
                "prediction": estimate.rating,
                "neighbours": estimate.neighbours,
                "source": np.where(estimate.neighbours > 0, "neighbours", fallback),
            }
        )

    def explain(self, user: Users, item: Hashable) -> pd.DataFrame:
        """Take one prediction apart. `trace` then opens any neighbour's row.

        Parameters
        ----------
        user : id or {item: rating}
        item : id or title

        Returns
        -------
        pandas.DataFrame
            A row for each term. `contribution` adds up to the prediction.
        """
        predictor, user_code, item_code = self._one_pair(user, item)
        return predictor.explain(user_code, item_code, self._fitted.train)

    def score(self, X: pd.DataFrame, y: ArrayLike) -> float:
        """Return R^2, as scikit-learn's regressors do.

        Parameters
        ----------
        X : table of (user, item)
        y : array-like
            The true rating of each pair.
        """
        predicted = self.predict(X)
        truth = pd.to_numeric(one_for_each(y, len(predicted)), errors="coerce").astype(float)
        if not np.isfinite(truth).all():
            raise InputError("Ratings must be numbers, and y holds something else.")
        if len(set(truth)) < 2:
            raise InputError("R^2 needs ratings that differ.")
        return float(1 - np.mean((predicted - truth) ** 2) / truth.var())

    def _top_lists(
        self, core: Predictor, users: np.ndarray, request: Request
    ) -> dict[str, Listing]:
        return by_prediction.top_lists(core, users, request)

    def _why(self, core: Predictor, user: int, item: int, request: Request) -> pd.DataFrame:
        return by_prediction.why(core, user, item, request, self._fitted.train)

    def _predictions(self, core: Predictor, user: np.ndarray, lists: Listing) -> np.ndarray:
        predictions = lists.prediction.copy()
        is_open = np.isnan(predictions)
        predictions[is_open] = core.estimate(user[is_open], lists.item[is_open]).rating
        return predictions

    def _pairs(self, users: Users, items: Items | None) -> tuple[Predictor, np.ndarray, np.ndarray]:
        if items is None:
            users, items = pair_columns(users)
        train = self._fitted.train
        item = queries.item_codes(train, items)
        if isinstance(users, pd.Series) and len(users) == len(item) and is_list_like(items):
            users = users.to_numpy()  # a column beside that of the items, and not a profile
        predictor, user = self._users(users)
        if len(user) == 1 and (queries.is_profile(users, train) or not is_list_like(users)):
            user = user.repeat(len(item))
        elif not is_list_like(items):
            item = item.repeat(len(user))
        if len(user) != len(item):
            raise InputError(f"{len(user)} users and {len(item)} items do not make pairs.")
        if len(user) and queries.as_profiles(users, train) is None:
            _warn_of_unknown_ids(train.name, {"user": (users, user), "item": (items, item)})
        return predictor, user, item


def checked_levels(level: float | Sequence[float]) -> list[float]:
    """Return one level of an interval, or several, as a list."""
    for each in as_list(level) or [level]:
        check_number("level", each, 0, 1)
    return np.atleast_1d(level).tolist()


def interval_table(
    rating: np.ndarray,
    levels: list[float],
    error_range: Callable[[float], tuple[np.ndarray, np.ndarray]],
    scale: Scale,
) -> pd.DataFrame:
    """Return a block of rows for each level, from the ends between which its errors lie."""

    def block(level: float) -> pd.DataFrame:
        low, high = ((rating + end).clip(scale.low, scale.high) for end in error_range(level))
        return pd.DataFrame({"prediction": rating, "low": low, "high": high, "level": level})

    return pd.concat(map(block, levels), ignore_index=True)


def _warn_of_unknown_ids(source: str, asked: dict[str, tuple[object, np.ndarray]]) -> None:
    """Warn where the ids seem to be of another kind. One stranger is no sign of that."""
    unknown = {role: ids for role, (ids, codes) in asked.items() if codes.max() == UNKNOWN}
    are_several = any(len(set(queries.as_id_list(ids))) > 1 for ids in unknown.values())
    if len(unknown) == 2 or are_several:
        warn(
            f"No {' and no '.join(unknown)} of this query is known in {source}. Are the ids right?"
        )

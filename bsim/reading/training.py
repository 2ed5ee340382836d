"""What `fit` and `evaluate` take, as `Ratings`."""

import os
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.errors import InputError, NotRatings
from ..core.events import Events, refuse_events
from ..core.ratings import Ratings
from .datasets import load, load_either
from .events import read_events
from .names import role_of
from .ratings import read_ratings
from .scales import refuse_one_value


def as_training(source: Any, y: ArrayLike | None = None, *, events: bool = False) -> Ratings:
    """Take `Ratings`, a data set's name, whatever can be read, or pairs with their ratings `y`.

    With `events`, a source without ratings is read as those.
    """
    if y is not None:
        users, items = pair_columns(source)
        columns = {"user": users.to_numpy(), "item": items.to_numpy()}
        ratings = read_ratings(pd.DataFrame(columns).assign(rating=one_for_each(y, len(users))))
    elif isinstance(source, Ratings):
        ratings = source
    elif isinstance(source, str | os.PathLike):
        ratings = load_either(source) if events else load(source)
    else:
        ratings = _read_either(source) if events else read_ratings(source)
    if not len(ratings):
        raise InputError("There are no ratings: the data is empty.")
    if not events:
        refuse_events(ratings, "A predictor of ratings")
        used = ratings.scale.values[ratings.per_level > 0]
        refuse_one_value(used[0], used[-1])
    return ratings


def read_like(model: Ratings, source: Any) -> Ratings:
    """Read more data of the same kind: ratings on the same scale, or events with its weights."""
    if isinstance(source, Ratings):
        if isinstance(source, Events) != isinstance(model, Events):
            raise InputError(f"Of {model.name} and {source.name}, only one has ratings.")
        return source
    if isinstance(model, Events):
        return read_events(source, weights=model.weights)
    return read_ratings(source, scale=model.scale)


def _read_either(source: Any) -> Ratings:
    try:
        return read_ratings(source)
    except NotRatings:
        return read_events(source)


def one_for_each(y: ArrayLike, pairs: int) -> np.ndarray:
    """Return the ratings `y` as a flat array, and require one for each pair."""
    values = np.ravel(y)
    if len(values) != pairs:
        raise InputError(f"{pairs} pairs and {len(values)} ratings do not match.")
    return values


def pair_columns(table: Any) -> tuple[pd.Series, pd.Series]:
    """Return the users and the items of a table: by their names, or else its two columns."""
    if hasattr(table, "to_pandas"):
        table = table.to_pandas()
    is_table = isinstance(table, pd.DataFrame) or np.array(table, object).ndim == 2
    frame = pd.DataFrame(table) if is_table else pd.DataFrame()
    roles = [role_of(name) for name in frame.columns]
    if "user" in roles and "item" in roles:
        user_column = roles.index("user")
        item_column = roles.index("item")
    elif len(roles) == 2:
        user_column = 0
        item_column = 1
    else:
        raise InputError("Give users and items, or one table with a column of each.")
    return frame.iloc[:, user_column].rename("user"), frame.iloc[:, item_column]

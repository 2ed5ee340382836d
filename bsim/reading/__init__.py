"""Files, frames and named data sets, as `Ratings`."""

import os
import re
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, check_kind
from ..ratings import Ratings, as_text
from ..scale import ScaleLike, as_scale, refuse_one_value
from . import cells
from .columns import role_of
from .datasets import load, load_dataset
from .rows import read_ratings, small_frame

__all__ = ["as_training", "load", "load_dataset", "pair_columns", "read_profile", "read_ratings"]


def as_training(ratings: Any, y: Any = None) -> Ratings:
    """What `fit` and `evaluate` take: `Ratings`, whatever can be read, or pairs with their ratings y."""
    if y is not None and not isinstance(ratings, Ratings):
        (user, item), y = pair_columns(ratings), np.ravel(y)
        if len(y) != len(user):
            raise InputError(f"{len(user)} pairs and {len(y)} ratings do not match.")
        ratings = pd.DataFrame({"user": user.to_numpy(), "item": item.to_numpy(), "rating": y})
    if not isinstance(ratings, Ratings):
        ratings = load(ratings) if isinstance(ratings, str | os.PathLike) else read_ratings(ratings)
    if not len(ratings):
        raise InputError("There are no ratings: the data is empty.")
    refuse_one_value(*ratings.scale.values[ratings.per_level > 0][[0, -1]])
    return ratings


def pair_columns(table: Any) -> tuple[pd.Series, pd.Series]:
    """The users and the items of a table: by their names, else its two columns."""
    frame = pd.DataFrame(table.to_pandas() if hasattr(table, "to_pandas") else table) if np.ndim(table) == 2 else None
    roles = [] if frame is None else [role_of(name) for name in frame.columns]
    if frame is None or not ({"user", "item"} <= set(roles) or len(roles) == 2):
        raise InputError("Give users and items, or one table with a column of each.")
    at = [roles.index(role) for role in ("user", "item")] if {"user", "item"} <= set(roles) else [0, 1]
    return frame.iloc[:, at[0]].rename("user"), frame.iloc[:, at[1]]


def read_profile(source: Any, ratings: Ratings, scale: ScaleLike | None = None) -> dict[str, float]:
    """One person's exported list as {item: rating}, by the ids of `ratings` if it has them, else by title.

    scale: the list's own, if it differs. Its ends are then mapped to those of `ratings`.
    """
    check_kind("ratings", ratings, Ratings)
    frame = small_frame(source)
    named = {role_of(name) or str(name).lower(): frame[name] for name in frame.columns[::-1]}
    if "user" in named and named["user"].nunique() > 1:
        raise InputError("A profile is one person's list, and this one has several users.")
    if frame.shape[1] == 2 and not {"rating", "item"} <= named.keys():
        named |= {"item": frame.iloc[:, 0], "rating": frame.iloc[:, 1]}
    title = next((frame[name] for name in frame if re.fullmatch(r"\w*\W?(title|name)", str(name).lower())), None)
    if "rating" not in named or (key := named.get("item", title)) is None:
        raise InputError(f"A profile needs a column of items or titles and one of ratings, not {list(frame.columns)}.")
    if title is not None and (title.equals(key) or ratings.items.codes(key).max() < 0):
        years = named.get("year", [""] * len(title))
        key = pd.Series([f"{t} ({as_text(year)})" if year else t for t, year in zip(title, years, strict=True)])
    value, broken = cells.numbers(named["rating"], None)
    if broken.any():
        raise InputError(f"The profile's rating {named['rating'][broken].iloc[0]!r} is not a number.")
    rated, own = ~np.isnan(value), ratings.scale if scale is None else as_scale(scale)
    if not (fits := own.holds(value[rated], between_levels=True)).all():
        mend = "Give the profile's own with scale= (--profile-scale), such as 1,10."
        raise InputError(f"The profile's rating {value[rated][~fits][0]:g} is off the scale {own}. {mend}")
    mapped = ratings.scale.low + (value[rated] - own.low) / own.span * ratings.scale.span
    return dict(zip(key[rated], ratings.scale.value(ratings.scale.nearest_level(mapped)).tolist(), strict=True))

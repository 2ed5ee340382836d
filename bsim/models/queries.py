"""From what a caller passes to codes: ids, titles, and the ratings of a new user."""

import re
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..ratings import Ids, Ratings
from ..reading.columns import role_of

_title_indexes: WeakKeyDictionary[Ratings, dict[str, set[int]]] = WeakKeyDictionary()


def listed(ids: Any) -> Any:
    """One id or many, as something flat."""
    if not pd.api.types.is_list_like(ids):
        return [ids]
    ids = ids if hasattr(ids, "shape") else list(ids)
    if getattr(ids, "ndim", 1) == 2 and ids.shape[1] == 1:
        return np.asarray(ids)[:, 0]
    if getattr(ids, "ndim", 1) != 1 or (len(ids) and pd.api.types.is_list_like(next(iter(ids)))):
        raise InputError("Give ids as one list or one column, not as a table of several.")
    return ids


def is_profile(user: Any, train: Ratings) -> bool:
    """A Series holds a new user's ratings if it is indexed by items, and user ids if it is a column of a table."""
    if not isinstance(user, pd.Series):
        return isinstance(user, Mapping)
    if role_of(user.name) == "user" or not pd.api.types.is_numeric_dtype(user):
        return False
    if role_of(user.name) == "rating" or role_of(user.index.name) == "item" or user.index.inferred_type == "string":
        return True
    return not user.index.equals(pd.RangeIndex(len(user))) and bool(train.scale.holds(user.dropna()).all())


def find_items(train: Ratings, given: Any) -> np.ndarray:
    """Codes by id, else by title; -1 for an item without training ratings."""
    given = list(listed(given))
    codes = train.items.codes(given)
    for at in np.flatnonzero(codes < 0) if train.titles is not None else ():
        index = _title_index(train)
        found = next((index[key] for key in _keys(str(given[at])) if key in index), set())
        if len(found) > 1:
            warn(f"The title {given[at]!r} fits the items {train.items.given[sorted(found)].tolist()}: use an id.")
        codes[at] = min(found) if len(found) == 1 else -1
    return np.where((codes >= 0) & (train.per_item[codes] > 0), codes, -1).astype(np.int32)


def known_items(train: Ratings, given: Any) -> np.ndarray:
    """The same, with a warning that names those not found."""
    codes = find_items(train, given := list(listed(given)))
    if unknown := [name for name, code in zip(given, codes, strict=True) if code < 0]:
        warn(f"Items without ratings in {train.name} are left out ({len(unknown):,}): {unknown[:20]}")
    return codes


def newcomer(train: Ratings, profile: Any) -> Ratings:
    """{item: rating} as the ratings of one user, coded like `train`. It may be empty."""
    profile = {item: rating for item, rating in profile.items() if pd.isna(rating) is not True}
    level = train.scale.level(list(profile.values()))
    if profile and find_items(train, list(profile)).max() < 0:
        raise InputError(f"None of the new user's {len(profile)} items has ratings in {train.name}, by id or title.")
    item = known_items(train, list(profile))
    known = item >= 0
    item, last = np.unique(item[known][::-1], return_index=True)
    users, user = Ids.encode(["new user"])[0], np.zeros(len(item), np.int32)
    return Ratings(users, train.items, user, item, level[known][::-1][last], train.scale, np.arange(len(item)))


def _title_index(train: Ratings) -> dict[str, set[int]]:
    if train not in _title_indexes:
        index = _title_indexes[train] = {}
        for code, title in enumerate(map(str, train.titles)):  # type: ignore[arg-type]
            for key in _keys(title):
                index.setdefault(key, set()).add(code)
    return _title_indexes[train]


def _keys(title: str) -> tuple[str, str, str]:
    """As it is, loosely, and loosely without its year."""
    return title, _title_key(title), _title_key(re.sub(r"\(\d{4}\)\s*$", "", title))


def _title_key(title: str) -> str:
    """'Matrix, The (1999)' and 'the matrix (1999)' are one title. Brackets with other names are dropped."""
    bare = re.sub(r"^(the|an?) |, (the|an?)\b(?= *\(|\s*$)|\((?!\d{4}\)).*?\)", "", title.casefold())
    return "\0" + re.sub(r"[\W_]+", "", bare)

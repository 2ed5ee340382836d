"""`Model`: the methods that KNN, Blend and Baseline share. It turns ids into codes and back."""

import html
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ..engine.layout import Layout
from ..errors import InputError, check_choice, check_count
from ..ids import Ids
from ..measures import as_measure
from ..measures.base import call_text
from ..pairs import Trace, trace_fitted
from ..ratings import Ratings, as_training
from . import recommending
from .fitted import Fitted, Side


@dataclass(eq=False, repr=False)
class Model:
    """Wherever a method takes a user, {item: rating} stands for a new one; nothing is refitted."""

    def fit(self, ratings: Ratings | pd.DataFrame) -> Self:
        self._check()
        self.fitted_ = self._fit(Layout(as_training(ratings)))
        return self

    def predict(self, users: Any, items: Any, *, details: bool = False) -> Any:
        """One value a pair; a single user or item is repeated to match the other side.

        With `details`, a table that also counts each prediction's neighbours and names its fallback.
        """
        fitted, user, item = self._pairs(users, items)
        rating, neighbours, _ = fitted.estimate(user, item, self._threads)
        if not details:
            return rating
        source = np.where(neighbours > 0, "neighbours", fitted.start.source(user, item))
        return pd.DataFrame({"prediction": rating, "neighbours": neighbours, "source": source})

    def recommend(
        self,
        user: Any = None,
        n: int = 10,
        *,
        min_neighbours: int = recommending.MIN_NEIGHBOURS,
        rank_by: str = "rating",
    ) -> pd.DataFrame:
        """n unrated items for one user, a list of users or, with None, everyone.

        With rank_by="rating", `score` is the prediction drawn towards the user's mean where few
        neighbours support it. With "votes" it is the neighbours' total similarity. A list that is short
        of items with `min_neighbours` ends with the best-liked ones, as `source` says.
        """
        check_count("n", n)
        check_count("min_neighbours", min_neighbours, 0)
        if user is None:
            fitted, users = self._fitted, np.flatnonzero(self._fitted.train.per_user)
        elif _is_profile(user):
            fitted, users = self._users(user)
        else:
            fitted, users = self._fitted, pd.unique(self._known("user", user))
        (table,) = recommending.recommend(fitted, users, n, min_neighbours, [rank_by], self._threads)
        user, item = table["user"].to_numpy(), table["item"].to_numpy()
        if fitted.train.titles is not None:
            table.insert(3, "title", fitted.train.titles[item])
        return table.assign(user=fitted.asking.users.given[user], item=fitted.train.items.given[item])

    def explain(self, user: Any, item: Any) -> pd.DataFrame:
        """The terms of one prediction: `contribution` adds up to it. `trace` opens a neighbour's row."""
        fitted, users, items = self._pairs(user, item)
        if len(users) != 1:
            raise InputError("explain takes one user and one item.")
        return fitted.explain(users[0], items[0])

    def neighbours(self, subject: Any, n: int | None = None, *, by: str | None = None) -> pd.DataFrame:
        """The n users most like a user (items like an item, on the item side), with similarity and overlap."""
        side, row, ids = self._subject(subject, by)
        check_count("n", n := int(side.ks[-1]) if n is None else n)
        table = side.hood.nearest_to(row, n, side.audience)
        code = table.pop("code").to_numpy()
        table.insert(0, "neighbour", ids.given[code])
        if side.hood.by_item and self._fitted.train.titles is not None:
            table.insert(1, "title", self._fitted.train.titles[code])
        return table

    def trace(self, subject: Any, neighbour: Any, *, by: str | None = None) -> Trace:
        """The co-ratings behind one similarity, and for BS every step from them to it."""
        side, row, _ = self._subject(subject, by)
        other = self._known("item" if side.hood.by_item else "user", neighbour)[0]
        return trace_fitted(side.hood, (side.audience or side.hood.members).who, row, other)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = {field.name: getattr(self, field.name) for field in fields(self)}
        if deep and hasattr(params.get("measure"), "plan"):
            params |= {f"measure__{name}": value for name, value in vars(params["measure"]).items()}
        return params

    def set_params(self, **params: Any) -> Self:
        nested = {name: params.pop(name) for name in list(params) if name.startswith("measure__")}
        if nested:
            measure = as_measure(params.get("measure", getattr(self, "measure", "")))
            params["measure"] = replace(measure, **{name[9:]: value for name, value in nested.items()})
        for name in params:
            check_choice(f"{type(self).__name__} parameter", name, self.get_params(deep=False))
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        return call_text(self)

    def _repr_html_(self) -> str:
        facts = {name: repr(value) for name, value in self.get_params(deep=False).items()}
        facts["fitted to"] = repr(self.fitted_.train) if hasattr(self, "fitted_") else "nothing yet"
        rows = "".join(f"<tr><th>{name}</th><td>{html.escape(text)}</td></tr>" for name, text in facts.items())
        return f'<b>{type(self).__name__}</b><table class="dataframe mathjax_ignore">{rows}</table>'

    def _check(self) -> None:
        raise NotImplementedError

    def _fit(self, layout: Layout) -> Fitted:
        raise NotImplementedError

    @property
    def _threads(self) -> int | None:
        return getattr(self, "threads", None)

    @property
    def _fitted(self) -> Fitted:
        if not hasattr(self, "fitted_"):
            raise InputError(f"This {type(self).__name__} is not fitted yet: call fit(ratings) first.")
        return self.fitted_

    def _users(self, users: Any) -> tuple[Fitted, np.ndarray]:
        if not _is_profile(users):
            return self._fitted, self._fitted.train.users.codes(_listed(users))
        return self._fitted.for_newcomers(_newcomer(self._fitted.train, users)), np.zeros(1, np.int32)

    def _pairs(self, users: Any, items: Any) -> tuple[Fitted, np.ndarray, np.ndarray]:
        fitted, user = self._users(users)
        item = fitted.train.items.codes(_listed(items))
        if _is_profile(users) or not pd.api.types.is_list_like(users):
            user = user.repeat(len(item))
        elif not pd.api.types.is_list_like(items):
            item = item.repeat(len(user))
        if len(user) != len(item):
            raise InputError(f"{len(user)} users and {len(item)} items do not make pairs.")
        return fitted, user, item

    def _known(self, role: str, given: Any) -> np.ndarray:
        train, given = self._fitted.train, list(_listed(given))
        ids, count = (train.users, train.per_user) if role == "user" else (train.items, train.per_item)
        codes = ids.codes(given)
        if (unknown := (codes < 0) | (count[codes] == 0)).any():
            raise InputError(f"The {role} {given[unknown.argmax()]!r} has no ratings in {train.name}.")
        return codes

    def _subject(self, subject: Any, by: str | None) -> tuple[Side, int, Ids]:
        fitted = self._users(subject)[0] if _is_profile(subject) else self._fitted
        sides = {"item" if side.hood.by_item else "user": side for side in reversed(fitted.sides)}
        by = by or ("user" if "user" in sides else "item")
        if by not in sides or (by == "item" and _is_profile(subject)):
            raise InputError(f"{self!r} has no {by} neighbours for {subject!r}.")
        row = 0 if _is_profile(subject) else self._known(by, subject)[0]
        return sides[by], row, fitted.train.users if by == "user" else fitted.train.items


def _is_profile(user: Any) -> bool:
    return isinstance(user, Mapping)


def _listed(ids: Any) -> Any:
    if not pd.api.types.is_list_like(ids):
        return [ids]
    return ids if hasattr(ids, "dtype") else list(ids)


def _newcomer(train: Ratings, profile: Mapping[Any, float]) -> Ratings:
    item, level = train.items.codes(list(profile)), train.scale.level(list(profile.values()))
    known = (item >= 0) & (train.per_item[item] > 0)
    if not known.any():
        raise InputError(f"None of the new user's {len(profile)} items has ratings in {train.name}.")
    if not known.all():
        unknown = [name for name, found in zip(profile, known, strict=True) if not found]
        warnings.warn(f"Items without ratings in {train.name} are left out: {unknown}", stacklevel=4)
    item, last = np.unique(item[known][::-1], return_index=True)
    users, user = Ids.encode(["new user"] * len(item))
    return Ratings(users, train.items, user, item, level[known][::-1][last], train.scale, np.arange(len(item)))

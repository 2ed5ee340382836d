"""`Model`: the methods that all models share. It turns ids into codes and back."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ..engine.layout import Layout
from ..errors import InputError, check_choice, check_count, check_flag, warn
from ..measures import Measure, as_measure
from ..measures.base import call_text
from ..measures.tracing import Trace, trace_fitted
from ..reading import as_training, pair_columns
from ..storage import Stored
from . import lists
from .predictor import Neighbours, Predictor
from .queries import find_items, is_profile, known_items, listed, newcomer

Learnt = dict[str, Any]  # numbers, arrays and measures: all that a pickle keeps of a fit


@dataclass(eq=False, repr=False)
class Model(Stored):
    """Wherever a method takes a user, {item: rating} stands for a new one; nothing is refitted."""

    ORDERS: ClassVar[tuple[str, ...]] = ("rating", "votes")

    def __new__(cls, *_: Any, **settings: Any) -> Self:
        for name in settings if cls.__module__.startswith("bsim.") else ():
            check_choice(f"{cls.__name__} parameter", name, [field.name for field in fields(cls)])
        return super().__new__(cls)

    def fit(self, ratings: Any, y: Any = None) -> Self:
        """On `Ratings` or a table of them; or as in scikit-learn, on a table of (user, item) with ratings y."""
        self._check()
        return self._fit(Layout(as_training(ratings, y)))

    def predict(self, users: Any, items: Any = None, *, details: bool = False) -> Any:
        """One value a pair; a single user or item is repeated to match the other side.

        Without `items`, `users` is a table of (user, item).
        With `details`, a table that also counts each prediction's neighbours and names its fallback.
        """
        check_flag("details", details)
        fitted, user, item = self._pairs(users, items)
        rating, neighbours, _ = fitted.estimate(user, item, self._threads)
        if not details:
            return rating
        source = np.where(neighbours > 0, "neighbours", fitted.baseline.source(user, item))
        return pd.DataFrame({"prediction": rating, "neighbours": neighbours, "source": source})

    def recommend(
        self,
        user: Any = None,
        n: int = 10,
        items: Any = None,
        exclude: Any = None,
        *,
        min_neighbours: int = lists.MIN_NEIGHBOURS,
        rank_by: str | None = None,
    ) -> pd.DataFrame:
        """n unrated items for one user, a list of users or, with None, everyone.

        items: rank these alone. exclude: leave these out. Both take ids or titles.
        An unknown user or an empty profile gets the most rated items, as `source` says.
        KNN and Blend rank by the predicted "rating", drawn towards the user's mean where few neighbours support
        it, or by "votes", the neighbours' total similarity. They end a short list with the best-liked items.
        """
        check_count("n", n)
        check_count("min_neighbours", min_neighbours, 0)
        check_choice("rank_by", order := self.ORDERS[0] if rank_by is None else rank_by, self.ORDERS)
        train = self._fitted.train
        fitted, codes = self._users(train.users.given[train.per_user > 0] if user is None else user)
        names = fitted.asking.users.given[codes.clip(0)]
        if user is not None and fitted.asking is train and (codes < 0).any():
            names = pd.Index(np.where(codes < 0, pd.Index(listed(user), dtype=object), names.astype(object)))
            warn(f"Users without ratings in {train.name} get the most rated items: {names[codes < 0][:20].tolist()}")
        codes, names = codes[~names.duplicated()], names.unique()

        allowed = train.per_item > 0
        if items is not None:
            allowed &= np.isin(np.arange(len(allowed)), known_items(train, items))
        if exclude is not None:
            allowed &= ~np.isin(np.arange(len(allowed)), known_items(train, exclude))
        n = min(n, len(allowed))
        (table,) = self._lists(fitted, codes[codes >= 0], n, allowed, min_neighbours, [order])
        table["user"] = np.flatnonzero(codes >= 0)[table["user"]]
        if (codes < 0).any():
            table = pd.concat([table, lists.for_strangers(self._fitted, np.flatnonzero(codes < 0), n, allowed)])
            table = table.sort_values("user", kind="stable", ignore_index=True)
        table.insert(1, "rank", table.groupby("user").cumcount() + 1)
        if train.titles is not None:
            table.insert(3, "title", train.titles[table["item"]])
        return table.assign(user=names[table["user"]], item=train.items.given[table["item"]])

    def explain(self, user: Any, item: Any) -> pd.DataFrame:
        """The terms of one prediction: `contribution` adds up to it. `trace` opens a neighbour's row."""
        fitted, user, item = self._one_pair(user, item)
        return fitted.explain(user, item)

    def why(self, user: Any, item: Any) -> pd.DataFrame:
        """Why an item is on a user's list: `contribution` adds up to its `score`."""
        fitted, user, code = self._one_pair(user, item)
        if code < 0:
            raise InputError(f"The item {item!r} has no ratings in {fitted.train.name}, so it is on no list.")
        return self._why(fitted, user, code) if user >= 0 else pd.DataFrame({"term": ["popular"], "contribution": 0.0})

    def neighbours(self, subject: Any, n: int | None = None, *, by: str | None = None) -> pd.DataFrame:
        """The n users most like a user (items like an item, on the item side), with similarity and overlap."""
        side, row, k = self._subject(subject, by)
        check_count("n", n := k if n is None else n)
        table, train = side.nearest_to(row, n).reset_index(drop=True), self._fitted.train
        code = table.pop("code").to_numpy()
        table.insert(0, "neighbour", (train.items if side.by_item else train.users).given[code])
        if side.by_item and train.titles is not None:
            table.insert(1, "title", train.titles[code])
        return table

    def similar_items(self, item: Any, n: int = 10) -> pd.DataFrame:
        """The n items most like one, given by id or title, under this model's measure."""
        return self.neighbours(item, n, by="item").rename(columns={"neighbour": "item"})

    def trace(self, subject: Any, neighbour: Any, *, by: str | None = None) -> Trace:
        """The co-ratings behind one similarity, and for BS every step from them to it."""
        side, row, _ = self._subject(subject, by)
        other = self._known(side.by_item, neighbour)
        return trace_fitted(side.measures[0], side.search, side.who, row, other, "user" if side.by_item else "item")

    def score(self, X: Any, y: Any) -> float:
        """R^2 on a table of (user, item), as scikit-learn's regressors give it."""
        truth = np.asarray(y, float).ravel()
        return float(1 - np.mean((self.predict(X) - truth) ** 2) / truth.var())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = {field.name: getattr(self, field.name) for field in fields(self)}
        if deep and isinstance(params.get("measure"), Measure):
            params |= {f"measure__{name}": value for name, value in params["measure"].settings.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        if nested := {name[9:]: params.pop(name) for name in list(params) if name.startswith("measure__")}:
            params["measure"] = as_measure(params.get("measure", getattr(self, "measure", "")))(**nested)
        for name in params:
            check_choice(f"{type(self).__name__} parameter", name, self.get_params(deep=False))
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags  # only scikit-learn calls this

        return Tags("regressor", TargetTags(required=False), None, None, RegressorTags())

    def __repr__(self) -> str:
        return call_text(self)

    def _repr_html_(self) -> str:
        facts = {name: repr(value) for name, value in self.get_params(deep=False).items()}
        facts["fitted to"] = repr(self.fitted_.train) if hasattr(self, "fitted_") else "nothing yet"
        rows = "".join(f"<tr><th>{name}</th><td>{html.escape(text)}</td></tr>" for name, text in facts.items())
        return f'<b>{type(self).__name__}</b><table class="dataframe mathjax_ignore">{rows}</table>'

    def _check(self) -> None:
        if self._threads is not None:
            check_count("threads", self._threads)

    def _learn(self, layout: Layout) -> Learnt:
        raise NotImplementedError

    def _build(self, layout: Layout, learnt: Learnt) -> Predictor:
        raise NotImplementedError

    def _fit(self, layout: Layout, learnt: Learnt | None = None) -> Self:
        learnt = self._learn(layout) if learnt is None else learnt
        self.fitted_, self._learnt, self._layout = self._build(layout, learnt), learnt, layout
        return self

    def _lists(
        self, fitted: Predictor, users: np.ndarray, n: int, allowed: np.ndarray, least: int, orders: Sequence[str]
    ) -> list[pd.DataFrame]:
        """A table for each order, with item codes and positions in `users`."""
        return lists.by_prediction(fitted, users, n, allowed, least, orders, self._threads)

    def _why(self, fitted: Predictor, user: int, item: int) -> pd.DataFrame:
        return lists.why(fitted, user, item)

    def _state(self) -> dict[str, Any]:
        fit = {"ratings": self.fitted_.train, "learnt": self._learnt} if hasattr(self, "fitted_") else {}
        settings = {name: value for name, value in vars(self).items() if name not in ("fitted_", "_learnt", "_layout")}
        return {"settings": settings} | fit

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        vars(model := cls.__new__(cls)).update(state["settings"])
        return model._fit(Layout(state["ratings"]), state["learnt"]) if "ratings" in state else model

    def __setstate__(self, unversioned: dict[str, Any]) -> None:
        """Only a pickle without a format number comes here. It is fitted again to the ratings inside."""
        vars(self).update({name: value for name, value in unversioned.items() if name not in ("fitted_", "spread_")})
        if "fitted_" in unversioned:
            self.fit(unversioned["fitted_"].train)

    @property
    def _threads(self) -> int | None:
        return getattr(self, "threads", None)

    @property
    def _fitted(self) -> Predictor:
        if not hasattr(self, "fitted_"):
            raise InputError(f"This {type(self).__name__} is not fitted yet: call fit(ratings) first.")
        return self.fitted_

    def _users(self, users: Any, as_ids: bool = False) -> tuple[Predictor, np.ndarray]:
        fitted = self._fitted
        if as_ids or not is_profile(users, fitted.train):
            codes = fitted.train.users.codes(listed(users))
            return fitted, np.where(fitted.train.per_user[codes] > 0, codes, -1).astype(np.int32)
        if len(ratings := newcomer(fitted.train, users)):
            return fitted.for_newcomers(ratings), np.zeros(1, np.int32)
        return replace(fitted, asking=ratings), np.full(1, -1, np.int32)

    def _pairs(self, users: Any, items: Any) -> tuple[Predictor, np.ndarray, np.ndarray]:
        if items is None:
            users, items = pair_columns(users)
        item = self._fitted.train.items.codes(listed(items))
        fitted, user = self._users(users, as_ids=isinstance(users, pd.Series) and len(users) == len(item))
        if fitted.asking is not fitted.train or not pd.api.types.is_list_like(users):
            user = user.repeat(len(item))
        elif not pd.api.types.is_list_like(items):
            item = item.repeat(len(user))
        if len(user) != len(item):
            raise InputError(f"{len(user)} users and {len(item)} items do not make pairs.")
        lost = [name for name, codes in {"user": user, "item": item}.items() if len(codes) and codes.max() < 0]
        if len(lost) == 2 or (lost and len(set(listed(users if lost == ["user"] else items))) > 1):
            warn(f"No {' and no '.join(lost)} of this query is known in {fitted.train.name}. Are the ids right?")
        return fitted, user, item

    def _one_pair(self, user: Any, item: Any) -> tuple[Predictor, int, int]:
        fitted, users = self._users(user)
        if len(users) != 1 or len(items := find_items(fitted.train, item)) != 1:
            raise InputError("An explanation takes one user and one item.")
        return fitted, users[0], items[0]

    def _known(self, is_item: bool, given: Any) -> int:
        codes = find_items(self._fitted.train, given) if is_item else self._users(given)[1]
        if len(codes) != 1 or codes[0] < 0:
            raise InputError(
                f"The {'item' if is_item else 'user'} {given!r} has no ratings in {self._fitted.train.name}."
            )
        return codes[0]

    def _sides(self, fitted: Predictor) -> list[tuple[Neighbours, int]]:
        return [(side.neighbours, int(side.ks[-1])) for side in fitted.sides]

    def _subject(self, subject: Any, by: str | None) -> tuple[Neighbours, int, int]:
        """The side to search, the subject's row there, and the side's K."""
        new = is_profile(subject, self._fitted.train)
        sides = self._sides(self._users(subject)[0] if new else self._fitted)
        by_item = all(side.by_item for side, _ in sides) if by is None else by == "item"
        if not sides or by not in (None, "user", "item") or (new and all(side.by_item or by_item for side, _ in sides)):
            raise InputError(f"{self!r} has no neighbours of {subject!r} for by={by!r}.")
        side, k = next((each for each in sides if each[0].by_item == by_item), sides[0])
        if side.by_item != by_item:  # the same measure serves the other side
            side = Neighbours(self._layout, side.measures, np.zeros(len(self._fitted.train)), by_item)
        return side, self._known(by_item, subject), k

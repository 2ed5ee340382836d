"""`Model`: what predictors of ratings and rankers share. It turns ids into codes and back."""

import html
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.checks import check_choice, check_count, check_flag, check_optional_count
from ..core.errors import InputError, warn
from ..core.ids import UNKNOWN
from ..core.matrix import RatingMatrix
from ..core.ratings import Ratings
from ..core.settings import Settings
from ..core.stored import State, Stored
from ..engine.layout import Layout
from ..measures import Measure, as_measure
from ..measures.tracing import Trace, trace_in
from ..reading.training import as_training
from . import queries
from .lists import Listing, Request, by_merit
from .neighbours import Neighbours
from .queries import Items, Users


class Coded(Protocol):
    """The part of a fit that answers queries, in codes."""

    @property
    def asking(self) -> RatingMatrix:
        """The ratings of the users that queries are about: members, or new ones."""

    def for_newcomers(self, ratings: RatingMatrix) -> Self:
        """Return the same, for users who are not in the training ratings."""

    def neighbourhoods(self) -> list[tuple[Neighbours, int]]:
        """Return its searches, each with its K."""


Learnt = TypeVar("Learnt", bound=Stored)
Core = TypeVar("Core", bound=Coded)


@dataclass(frozen=True)
class Fit(Generic[Learnt, Core]):
    """A model's `fitted_`. A pickle keeps the first three, from which the rest is built again."""

    train: Ratings
    settings: dict[str, Any]
    learnt: Learnt
    layout: Layout
    core: Core


@dataclass(eq=False, repr=False)
class Model(Settings, ABC, Generic[Learnt, Core]):
    """The base of all models.

    Wherever a method takes a user, {item: rating} stands for a new one, and nothing is refitted.
    Wherever it takes an item, a title will do for the id.
    """

    ORDERS: ClassVar[tuple[str, ...]]  # its ways of ranking; the first is the default
    TAKES_EVENTS: ClassVar[bool] = False

    def fit(self, ratings: Any, y: ArrayLike | None = None) -> Self:
        """Check the settings, and fit the model.

        Parameters
        ----------
        ratings : Ratings, or whatever `read_ratings` takes
            The training ratings; or, as in scikit-learn, a table of (user, item).
            `Recommender` and `Popular` also take `Events`.
        y : array-like, optional
            The rating of each (user, item).

        Returns
        -------
        self
        """
        self._check()
        train = as_training(ratings, y, events=self.TAKES_EVENTS)
        return self._fit(train, Layout(train.matrix))

    def recommend(
        self,
        user: Users | None = None,
        n: int = 10,
        items: Items | None = None,
        exclude: Items | None = None,
        *,
        min_neighbours: int | None = None,
        rank_by: str | None = None,
        seen: bool = False,
    ) -> pd.DataFrame:
        """List the best items that users do not have yet.

        An unknown user, or a profile without a known item, gets popular items, as `source` says.

        Parameters
        ----------
        user : id, profile, a list of either, {name: profile} or None
            None stands for everyone. A profile is {item: rating}; for events, {item: strength}
            or {item: kind of event}.
        n : int
            The length of each list.
        items, exclude : list of ids or titles, optional
            Rank these items alone; leave these out.
        min_neighbours : int, optional
            Rank only the items that this many neighbours rated, and fill a short list up with
            others. By default that is 2 for a predictor of ratings, and 0 for `Recommender`.
        rank_by : {"rating", "votes"}, optional
            For `KNN` and `Blend`: by the predicted rating, which is the default, or by the
            neighbours' total similarity.
        seen : bool
            List items that a user already has too, as for a cart or for repeat purchases.

        Returns
        -------
        pandas.DataFrame
            user, rank, item, title, score, prediction, neighbours and source.
        """
        check_flag("seen", seen)
        train = self._fitted.train
        allowed = self._allowed_items(items, exclude)
        request = replace(self._request(n, allowed, min_neighbours, rank_by), seen=seen)
        core, codes, names = self._users_to_list(user)
        (lists,) = self._lists(core, codes, request).values()
        if items is not None and allowed.any() and len(codes) and not len(lists.item):
            warn("The user already has all of these items. To rank them anyway, pass seen=True.")

        columns = {
            "user": names.array.take(lists.user),
            "rank": lists.rank + 1,
            "item": train.items.given.array.take(lists.item),
            "title": None if train.titles is None else train.titles[lists.item],
            "score": lists.score,
            "prediction": self._predictions(core, codes[lists.user], lists),
            "neighbours": lists.neighbours,
            "source": lists.source,
        }
        filled = {name: column for name, column in columns.items() if column is not None}
        return pd.DataFrame(filled, pd.RangeIndex(len(lists.item)), copy=False)

    def why(
        self,
        user: Users,
        item: Hashable,
        *,
        min_neighbours: int | None = None,
        rank_by: str | None = None,
    ) -> pd.DataFrame:
        """Take apart the score that an item has on a user's list.

        Parameters
        ----------
        user : id or {item: rating}
        item : id or title
        min_neighbours, rank_by : optional
            As they were given to `recommend`.

        Returns
        -------
        pandas.DataFrame
            A row for each term. `contribution` adds up to the score.
        """
        train = self._fitted.train
        request = self._request(1, train.per_item > 0, min_neighbours, rank_by)
        core, user_code, item_code = self._one_pair(user, item)
        if item_code == UNKNOWN:
            raise InputError(
                f"The item {item!r} has no ratings in {train.name}, so it is on no list."
            )
        if user_code == UNKNOWN:
            return popular_term()
        return self._why(core, user_code, item_code, request)

    def neighbours(
        self, subject: Users, n: int | None = None, *, by: str | None = None
    ) -> pd.DataFrame:
        """List the users who are most like a user, or the items most like an item.

        Parameters
        ----------
        subject : id, title or {item: rating}
        n : int, optional
            How many; by default the model's K.
        by : {"user", "item"}, optional
            What the subject is; by default a user, unless the model has similar items alone.

        Returns
        -------
        pandas.DataFrame
            neighbour, title, similarity, and overlap: the number of co-ratings.
        """
        check_optional_count("n", n)
        search, k = self._neighbourhood(subject, by)
        table = search.nearest(self._code_of(subject, search.by_item), n or k)
        named = self._names(search.by_item, "neighbour").iloc[table.pop("code")]
        return named.reset_index(drop=True).join(table.reset_index(drop=True))

    def similar_items(self, item: Hashable | None = None, n: int = 10) -> pd.DataFrame:
        """List the items that are most like one, or like each.

        Parameters
        ----------
        item : id, title or None
            None stands for the whole catalogue.
        n : int
            How many.

        Returns
        -------
        pandas.DataFrame
            item, title, similarity and overlap. For the catalogue: of, rank, item, title and
            similarity.
        """
        check_count("n", n)
        if item is not None:
            return self.neighbours(item, n, by="item").rename(columns={"neighbour": "item"})
        lists = self._nearest_items(n)
        table = self._names(True, "item").iloc[lists.item].reset_index(drop=True)
        table.insert(0, "of", self._fitted.train.items.given[lists.user])
        table.insert(1, "rank", lists.rank + 1)
        return table.assign(similarity=lists.score)

    def trace(self, subject: Users, neighbour: Hashable, *, by: str | None = None) -> Trace:
        """Show the co-ratings behind one similarity, and for BS every step from them to it.

        Parameters
        ----------
        subject, by
            As for `neighbours`.
        neighbour : id or title

        Returns
        -------
        Trace
        """
        side, _ = self._neighbourhood(subject, by)
        if queries.is_profile(neighbour, self._fitted.train):
            raise InputError("The neighbour must be one of the training ratings, not a new user.")
        codes = self._code_of(subject, side.by_item), self._code_of(neighbour, side.by_item)
        shared = self._names(not side.by_item, "user" if side.by_item else "item")
        return trace_in(side.search, side.measures[0], side.subjects, *codes, shared)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings, as in scikit-learn.

        Parameters
        ----------
        deep : bool
            Add those of the measure, as `measure__beta1` and so on.
        """
        params = self._settings()
        measure = params.get("measure")
        if deep and isinstance(measure, Measure):
            params |= {f"measure__{name}": value for name, value in measure.settings.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change settings, as in scikit-learn. The model must then be fitted again.

        Parameters
        ----------
        **params
            The model's settings, and those of its measure as `measure__beta1` and so on.
        """
        of_measure = {
            name.removeprefix("measure__"): params.pop(name)
            for name in list(params)
            if name.startswith("measure__")
        }
        if of_measure:
            measure = params.get("measure", getattr(self, "measure", None))
            params["measure"] = as_measure(measure)(**of_measure)
        for name in params:
            check_choice(f"{type(self).__name__} parameter", name, self._settings())
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> object:
        from sklearn.utils import RegressorTags, Tags, TargetTags  # only scikit-learn calls this

        return Tags("regressor", TargetTags(required=False), None, None, RegressorTags())

    def _repr_html_(self) -> str:
        facts = {name: repr(value) for name, value in self._settings().items()}
        facts["fitted to"] = repr(self.fitted_.train) if hasattr(self, "fitted_") else "nothing yet"
        rows = [
            f"<tr><th>{name}</th><td>{html.escape(text)}</td></tr>" for name, text in facts.items()
        ]
        table = f'<table class="dataframe mathjax_ignore">{"".join(rows)}</table>'
        return f"<b>{type(self).__name__}</b>{table}"

    # What each model fills in.

    def _check(self) -> None:
        check_optional_count("threads", self._threads)

    @abstractmethod
    def _learn(self, train: Ratings, layout: Layout) -> Learnt: ...

    @abstractmethod
    def _build(self, train: Ratings, layout: Layout, learnt: Learnt) -> Core: ...

    @abstractmethod
    def _top_lists(self, core: Core, users: np.ndarray, request: Request) -> dict[str, Listing]: ...

    @abstractmethod
    def _why(self, core: Core, user: int, item: int, request: Request) -> pd.DataFrame: ...

    @abstractmethod
    def _predictions(self, core: Core, user: np.ndarray, lists: Listing) -> np.ndarray | None: ...

    def _popularity(self) -> np.ndarray:
        """Return what ranks the items for someone of whom nothing is known."""
        return self._fitted.train.per_item

    def _nearest_items(self, n: int) -> Listing:
        side, _ = self._neighbourhood(None, "item")
        everything = np.arange(side.layout.users)
        found = side.search.nearest(side.search.members, everything, n, self._threads)
        order = np.lexsort((found.neighbour, -found.similarity.round(9), found.row))
        return Listing.of(found.row[order], found.neighbour[order], found.similarity[order])

    # Fitting and storing.

    def _fit(self, train: Ratings, layout: Layout) -> Self:
        return self._adopt(train, layout, self._learn(train, layout))

    def _adopt(self, train: Ratings, layout: Layout, learnt: Learnt) -> Self:
        core = self._build(train, layout, learnt)
        self.fitted_ = Fit(train, self._settings(), learnt, layout, core)
        return self

    @property
    def _fitted(self) -> Fit[Learnt, Core]:
        name = type(self).__name__
        if not hasattr(self, "fitted_"):
            raise InputError(f"This {name} is not fitted yet: call fit(ratings) first.")
        for setting, then in self.fitted_.settings.items():
            now = getattr(self, setting)
            if setting != "threads" and now is not then and np.any(now != then):
                raise InputError(
                    f"This {name} was fitted with {setting}={then!r}, and now has {now!r}: "
                    "call fit(ratings) again."
                )
        return self.fitted_

    @property
    def _threads(self) -> int | None:
        return getattr(self, "threads", None)

    def _state(self) -> State:
        attributes = dict(vars(self))
        fit = attributes.pop("fitted_", None)
        if fit is None:
            return {"attributes": attributes}
        kept = {"train": fit.train, "settings": fit.settings, "learnt": fit.learnt}
        return {"attributes": attributes, "fit": kept}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        model = cls.__new__(cls)
        vars(model).update(state["attributes"])
        if "fit" in state:
            kept = state["fit"]
            layout = Layout(kept["train"].matrix)
            core = model._build(kept["train"], layout, kept["learnt"])
            model.fitted_ = Fit(**kept, layout=layout, core=core)
        return model

    # From ids to codes.

    def _users(self, users: Users) -> tuple[Core, np.ndarray]:
        """Return the users' codes, and the core that knows them by those."""
        fit = self._fitted
        profiles = queries.as_profiles(users, fit.train)
        if profiles is None:
            return fit.core, queries.user_codes(fit.train, users)
        ratings, codes = queries.newcomers(fit.train, list(profiles.values()))
        return fit.core.for_newcomers(ratings) if len(ratings) else fit.core, codes

    def _users_to_list(self, user: Users | None) -> tuple[Core, np.ndarray, pd.Index]:
        """Return the same for `recommend`, with each user once, and their ids."""
        train = self._fitted.train
        if user is None:
            codes = np.flatnonzero(train.per_user).astype(np.int32)
            return self._fitted.core, codes, train.users.given[codes]
        core, codes = self._users(user)
        profiles = queries.as_profiles(user, train)
        if profiles is not None:
            return core, codes, pd.Index(list(profiles), tupleize_cols=False)
        names = train.users.given.take(codes)
        is_unknown = codes == UNKNOWN
        if is_unknown.any():
            as_asked = pd.Index(queries.as_id_list(user), dtype=object)
            names = pd.Index(np.where(is_unknown, as_asked, names.astype(object)))
            warn(
                f"Users without ratings in {train.name} get popular items: "
                f"{names[is_unknown][:20].tolist()}"
            )
        if len(codes) == 1:
            return core, codes, names
        return core, codes[~names.duplicated()], names.unique()

    def _one_pair(self, user: Users, item: Items) -> tuple[Core, int, int]:
        core, users = self._users(user)
        items = queries.item_codes(self._fitted.train, item)
        if len(users) != 1 or len(items) != 1:
            raise InputError("An explanation takes one user and one item.")
        return core, users[0], items[0]

    def _code_of(self, given: Users, is_item: bool) -> int:
        train = self._fitted.train
        codes = queries.item_codes(train, given) if is_item else self._users(given)[1]
        if len(codes) != 1 or codes[0] == UNKNOWN:
            role = "item" if is_item else "user"
            raise InputError(f"The {role} {given!r} has no ratings in {train.name}.")
        return codes[0]

    def _names(self, of_items: bool, column: str) -> pd.DataFrame:
        """Return a row for each code, with the id and for an item its title."""
        train = self._fitted.train
        table = pd.DataFrame({column: (train.items if of_items else train.users).given})
        if of_items and train.titles is not None:
            table["title"] = train.titles
        return table

    # The steps of `recommend` and `neighbours`.

    def _allowed_items(self, items: Items | None, exclude: Items | None) -> np.ndarray:
        train = self._fitted.train
        allowed = train.per_item > 0
        if items is not None:
            allowed &= np.isin(np.arange(len(allowed)), queries.known_item_codes(train, items))
        if exclude is not None:
            allowed &= ~np.isin(np.arange(len(allowed)), queries.known_item_codes(train, exclude))
        return allowed

    def _request(
        self, n: int, allowed: np.ndarray, min_neighbours: int | None, rank_by: str | None
    ) -> Request:
        check_count("n", n)
        check_optional_count("min_neighbours", min_neighbours, 0)
        order = self.ORDERS[0] if rank_by is None else rank_by
        check_choice("rank_by", order, self.ORDERS)
        return Request(min(n, len(allowed)), allowed, [order], min_neighbours, self._threads)

    def _lists(self, core: Core, users: np.ndarray, request: Request) -> dict[str, Listing]:
        """Return the lists in each order, with popular items for the unknown users."""
        is_known = users != UNKNOWN
        found = self._top_lists(core, users[is_known], request)
        if is_known.all():
            return found
        known = np.flatnonzero(is_known)
        unknown = np.flatnonzero(~is_known)
        items = by_merit(self._popularity(), request.allowed)[: request.n]
        popular = Listing.of(unknown.repeat(len(items)), np.tile(items, len(unknown)))
        return {
            order: Listing.joined([lists._replace(user=known[lists.user]), popular])
            for order, lists in found.items()
        }

    def _neighbourhood(self, subject: Users, by: str | None) -> tuple[Neighbours, int]:
        """Return the search that has a subject's neighbours, and its K."""
        if by is not None:
            check_choice("by", by, ["user", "item"])
        fit = self._fitted
        is_new = queries.is_profile(subject, fit.train)
        core = self._users(subject)[0] if is_new else fit.core
        searches = core.neighbourhoods()
        has_only_items = all(search.by_item for search, _ in searches)
        by_item = has_only_items if by is None else by == "item"
        if not searches or (is_new and (by_item or has_only_items)):
            raise InputError(f"{self!r} has no neighbours of {subject!r} for by={by!r}.")
        for search, k in searches:
            if search.by_item == by_item:
                return search, k
        search, k = searches[0]  # its measure serves the other side too
        return Neighbours(fit.layout, search.measures, np.zeros(len(fit.train)), by_item), k


def popular_term() -> pd.DataFrame:
    """Explain an item that is listed only because many have rated it."""
    return pd.DataFrame({"term": ["popular"], "contribution": 0.0})

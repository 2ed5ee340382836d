"""One pair of users: their similarity, and every step on the way to it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..engine.kernel import Profiles
from ..engine.layout import Layout
from ..engine.pairs import Pair, pair_of
from ..engine.search import Search
from ..errors import InputError, check_kind
from ..ratings import Ids, Ratings
from ..scale import ScaleLike, as_scale
from . import Bayesian, Measure, as_measure


@dataclass(frozen=True)
class Trace:
    """`evidence` has a row for each co-rated item, `distances` one for each rating distance (BS alone)."""

    evidence: pd.DataFrame
    distances: pd.DataFrame
    steps: pd.Series

    @property
    def similarity(self) -> float:
        return float(self.steps["similarity"])

    def _repr_html_(self) -> str:
        tables = self.evidence, self.distances, self.steps.to_frame().T
        return "".join(table.to_html(index=False, classes="mathjax_ignore") for table in tables if len(table))


def similarity(u: ArrayLike, v: ArrayLike, measure: Measure | str = "bs", scale: ScaleLike = (1, 5)) -> float:
    """The similarity of two rating vectors, in which NaN means not rated. NaN where it is undefined."""
    chosen = _for_vectors(measure)
    search = chosen.search(_two_users(u, v, scale), [chosen])
    return float(search.similarities(0, search.members)[1])


def trace(u: ArrayLike, v: ArrayLike, measure: Measure | str = "bs", scale: ScaleLike = (1, 5)) -> Trace:
    """The tables behind `similarity`."""
    chosen = _for_vectors(measure)
    search = chosen.search(_two_users(u, v, scale), [chosen])
    return trace_fitted(chosen, search, search.members, 0, 1, "item")


def pair(u: ArrayLike, v: ArrayLike, scale: ScaleLike = (1, 5), *, ratings: Ratings | None = None) -> Pair:
    """What a plain measure gets, to try it in Python: for two vectors, or for two users' ids in `ratings`."""
    if ratings is None:
        layout, codes = _two_users(u, v, scale), np.arange(2)
    else:
        check_kind("ratings", ratings, Ratings)
        layout, codes = Layout(ratings), ratings.users.codes([u, v])
    if codes.min() < 0:
        raise InputError(f"{layout.ratings.name} does not have both of the users {u!r} and {v!r}.")
    return pair_of(layout, layout.profiles(layout.ratings), *codes)


def trace_fitted(measure: Measure, search: Search, who: Profiles, row: int, other: int, shared: str) -> Trace:
    """`shared` names what the two have in common: items, or for two items their users."""
    ratings, both = search.layout.ratings, pair_of(search.layout, who, row, other)
    evidence = pd.DataFrame({shared: ratings.items.given[both.items]})
    if ratings.titles is not None:
        evidence["title"] = ratings.titles[both.items]
    evidence = evidence.assign(a=both.a, b=both.b, distance=abs(both.a - both.b).round(14))
    if not isinstance(measure, Bayesian):
        return Trace(evidence, pd.DataFrame(), pd.Series({"similarity": search.similarities(row, who)[other]}))
    factors, distances, steps = measure.trace(both, ratings)
    return Trace(evidence.assign(**factors), pd.DataFrame(distances), pd.Series(steps))


def _for_vectors(given: Measure | str) -> Measure:
    measure = as_measure(given)  # there is no data set to learn BS's prior and c from
    return measure(prior=measure.prior or "uniform", c=measure.c or 0) if isinstance(measure, Bayesian) else measure


def _two_users(u: ArrayLike, v: ArrayLike, given: ScaleLike) -> Layout:
    """The two vectors as a data set, so that they go through the same engine."""
    scale = as_scale(given)
    try:
        both = np.array([u, v], float)
    except (TypeError, ValueError):
        raise InputError("u and v must be two lists of numbers, of the same length.") from None
    if both.ndim != 2 or np.isnan(both).all():
        raise InputError("u and v must be two lists of ratings, and not empty.")
    user, item = np.array(np.nonzero(~np.isnan(both)), np.int32, order="C")
    users, items = (Ids(index, index.astype(str)) for index in map(pd.RangeIndex, both.shape))
    return Layout(Ratings(users, items, user, item, scale.level(both[user, item]), scale, np.arange(len(user))))

"""One pair of users: their similarity, and every step on the way to it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.checks import check_type
from ..core.errors import InputError
from ..core.matrix import RatingMatrix
from ..core.ratings import Ratings
from ..core.scale import ScaleLike, as_scale
from ..core.stored import Stored
from ..engine.layout import Layout
from ..engine.pairs import Pair, pair_of
from ..engine.records import Profiles
from ..engine.search import Search
from . import bayesian
from .base import Measure
from .bayesian import Bayesian
from .names import as_measure


@dataclass(frozen=True)
class Trace(Stored):
    """The steps from two users' co-ratings to their similarity.

    Attributes
    ----------
    evidence : pandas.DataFrame
        A row for each co-rated item.
    distances : pandas.DataFrame
        For BS, a row for each rating distance.
    steps : pandas.Series
        The last numbers, which end with the similarity.
    """

    evidence: pd.DataFrame
    distances: pd.DataFrame
    steps: pd.Series

    @property
    def similarity(self) -> float:
        """The result of the steps."""
        return float(self.steps["similarity"])

    def _repr_html_(self) -> str:
        tables = self.evidence, self.distances, self.steps.to_frame().T
        filled = [table for table in tables if len(table)]
        return "".join(table.to_html(index=False, classes="mathjax_ignore") for table in filled)


def similarity(
    u: ArrayLike, v: ArrayLike, measure: Measure | str = "bs", scale: ScaleLike = (1, 5)
) -> float:
    """Score two vectors of ratings.

    Parameters
    ----------
    u, v : array-like
        Two users' ratings of the same items. NaN means not rated.
    measure : Measure or str
        A measure, or its name.
    scale : tuple
        (low, high) or (low, high, step).

    Returns
    -------
    float
        NaN where the measure is undefined.

    Examples
    --------
    >>> round(bsim.similarity([2, 4, 4, 1], [4, 2, 2, 5]), 8)
    0.33389408
    """
    chosen = _for_bare_vectors(measure)
    search = chosen.search(_two_users(u, v, scale), [chosen])
    return float(search.similarities(0, search.members)[1])


def trace(
    u: ArrayLike, v: ArrayLike, measure: Measure | str = "bs", scale: ScaleLike = (1, 5)
) -> Trace:
    """Show the steps behind `similarity`.

    Parameters
    ----------
    u, v, measure, scale
        As for `similarity`.

    Returns
    -------
    Trace

    Examples
    --------
    >>> float(bsim.trace([2, 4, 4, 1], [4, 2, 2, 5]).steps["raw"].round(3))
    0.375
    """
    chosen = _for_bare_vectors(measure)
    layout = _two_users(u, v, scale)
    search = chosen.search(layout, [chosen])
    items = pd.DataFrame({"item": range(layout.ratings.shape[1])})
    return trace_in(search, chosen, search.members, 0, 1, items)


def pair(u: Any, v: Any, scale: ScaleLike = (1, 5), *, ratings: Ratings | None = None) -> Pair:
    """Return what a measure of your own gets, to try it in plain Python.

    Parameters
    ----------
    u, v : array-like or id
        Two vectors of ratings, as for `similarity`; or with `ratings`, two users' ids.
    scale : tuple
        The scale of two vectors.
    ratings : Ratings, optional
        The ratings that have the two users.

    Returns
    -------
    bsim.measures.Pair
    """
    if ratings is None:
        layout = _two_users(u, v, scale)
        return pair_of(layout, layout.profiles(layout.ratings), 0, 1)
    check_type("ratings", ratings, Ratings)
    are_ids = all(map(pd.api.types.is_scalar, (u, v)))
    if not are_ids or ratings.users.codes([u, v]).min() < 0:
        raise InputError(f"{ratings.name} does not have both of the users {u!r} and {v!r}.")
    layout = Layout(ratings.matrix)
    return pair_of(layout, layout.profiles(layout.ratings), *ratings.users.codes([u, v]))


def trace_in(
    search: Search, measure: Measure, profiles: Profiles, user: int, other: int, items: pd.DataFrame
) -> Trace:
    """Trace two users of a fitted search. `items` has a row that names each item code."""
    both = pair_of(search.layout, profiles, user, other)
    evidence = items.iloc[both.items].reset_index(drop=True)
    evidence = evidence.assign(a=both.a, b=both.b, distance=abs(both.a - both.b).round(14))
    if isinstance(measure, Bayesian):
        return _trace_bs(measure, both, search.layout.ratings, evidence)
    steps = pd.Series({"similarity": search.similarities(user, profiles)[other]})
    return Trace(evidence, pd.DataFrame(), steps)


def _trace_bs(measure: Bayesian, both: Pair, train: RatingMatrix, evidence: pd.DataFrame) -> Trace:
    scale = train.scale
    phi, psi, eta = _factors(measure, both, train).T
    weight = bayesian.evidence(phi, psi, eta, measure.betas)
    evidence = evidence.assign(consistency=phi, singularity=psi, semantics=eta, weight=weight)

    alpha = measure.alpha_for(train)
    steps_apart = np.rint(abs(both.a - both.b) / scale.step).astype(int)
    gamma = np.bincount(steps_apart, weight, len(scale))
    distances = {
        "distance": scale.values - scale.low,
        "alpha": alpha,
        "prior": alpha / alpha.sum(),
        "evidence": gamma,
        "posterior": bayesian.posterior(alpha, gamma),
        "importance": bayesian.importance(alpha, gamma),
    }

    distance = bayesian.user_distance(distances["importance"], distances["distance"])
    raw = bayesian.raw_similarity(distance, scale.span)
    chance = bayesian.chance_correlation(alpha, gamma) if measure.chance else 0.0
    steps = {"distance": distance, "raw": raw, "chance": chance, "delta": measure.delta}
    steps["similarity"] = bayesian.similarity(raw, chance, measure.delta)
    return Trace(evidence, pd.DataFrame(distances), pd.Series(steps))


def _factors(measure: Bayesian, both: Pair, train: RatingMatrix) -> np.ndarray:
    """Return the consistency, singularity and semantics of each co-rating."""
    scale = train.scale
    c = measure.c_for(train)
    factors = np.zeros((len(both.items), 3))
    for row, (a, b, item) in enumerate(zip(both.a, both.b, both.items, strict=True)):
        mean = both.data.item_mean[item]
        sd = both.data.item_sd[item]
        if measure.singularity == "user":
            psi = bayesian.singularity(a, both.user.mean, both.user.sd)
            psi *= bayesian.singularity(b, both.other.mean, both.other.sd)
        else:
            psi = bayesian.singularity(a, mean, sd) * bayesian.singularity(b, mean, sd)
        phi = bayesian.consistency(abs(a - b), c, sd)
        eta = bayesian.semantics(a, b, mean, scale.low, scale.high, scale.step)
        factors[row] = phi, psi, eta
    return factors


def _for_bare_vectors(given: Measure | str) -> Measure:
    """Give BS the uniform prior, since there is no data set to learn one from."""
    measure = as_measure(given)
    if isinstance(measure, Bayesian) and measure.prior is None:
        return measure(prior="uniform")
    return measure


def _two_users(u: ArrayLike, v: ArrayLike, given: ScaleLike) -> Layout:
    """Make a data set of two vectors, so that they go through the same engine."""
    scale = as_scale(given)
    try:
        both = np.array([u, v], float)
    except (TypeError, ValueError):
        raise InputError("u and v must be two lists of numbers, of the same length.") from None
    if both.ndim != 2 or np.isnan(both).all():
        raise InputError("u and v must be two lists of ratings, and not empty.")
    user, item = (codes.astype(np.int32) for codes in np.nonzero(~np.isnan(both)))
    return Layout(RatingMatrix(user, item, scale.level(both[user, item]), scale, both.shape))

"""One pair of users: their similarity, and every step on the way to it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .engine.kernel import Profiles
from .engine.layout import MEAN, SD, Layout
from .errors import InputError
from .ids import Ids
from .measures import Bayesian, Measure, as_measure, bayesian
from .models.neighbourhood import Neighbourhood
from .ratings import Ratings
from .scale import ScaleLike, as_scale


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
    return float(bare_pair(u, v, measure, scale).search.similarities(0)[1])


def trace(u: ArrayLike, v: ArrayLike, measure: Measure | str = "bs", scale: ScaleLike = (1, 5)) -> Trace:
    """The tables behind `similarity`."""
    pair = bare_pair(u, v, measure, scale)
    return trace_fitted(pair, pair.members.who, 0, 1)


def bare_pair(u: ArrayLike, v: ArrayLike, measure: Measure | str, scale: ScaleLike) -> Neighbourhood:
    """The two vectors as a data set of two users, so that they go through the same engine."""
    measure, scale = as_measure(measure), as_scale(scale)
    try:
        both = np.array([u, v], float)
    except (TypeError, ValueError):
        raise InputError("u and v must be two lists of numbers, of the same length.") from None
    if both.ndim != 2 or np.isnan(both).all():
        raise InputError("u and v must be two lists of ratings, and not empty.")
    if isinstance(measure, Bayesian):  # there is no data set to learn these from
        measure = replace(measure, prior=measure.prior or "uniform", c=measure.c or 0)
    user, item = np.array(np.nonzero(~np.isnan(both)), np.int32, order="C")
    users, items = (Ids(index, index.astype(str)) for index in map(pd.RangeIndex, both.shape))
    ratings = Ratings(users, items, user, item, scale.level(both[user, item]), scale, np.arange(len(user)))
    return Neighbourhood(Layout(ratings), [measure], np.zeros(len(user)), by_item=False)


def trace_fitted(hood: Neighbourhood, who: Profiles, row: int, other: int) -> Trace:
    layout, measure, members = hood.layout, hood.measures[0], hood.members.who
    own, its = slice(*who.start[row : row + 2]), slice(*members.start[other : other + 2])
    item, first, second = np.intersect1d(who.item[own], members.item[its], return_indices=True)
    a, b = who.level[own][first].astype(int), members.level[its][second].astype(int)
    scale, ratings = layout.scale, layout.ratings
    evidence = pd.DataFrame({"user" if hood.by_item else "item": ratings.items.given[item]})
    if ratings.titles is not None:
        evidence["title"] = ratings.titles[item]
    evidence = evidence.assign(a=scale.values[a], b=scale.values[b], distance=abs(a - b) * scale.step)
    if not isinstance(measure, Bayesian):
        value = hood.search.similarities(row, who)[other]
        return Trace(evidence, pd.DataFrame(), pd.Series({"similarity": value}))

    factors, c = np.zeros((len(item), 3)), measure.c_for(ratings)
    for j, (x, y, stats) in enumerate(zip(scale.values[a], scale.values[b], layout.item_stats[item], strict=True)):
        u, v = (who.stats[row], members.stats[other]) if measure.singularity == "user" else (stats, stats)
        factors[j] = (
            bayesian.consistency(abs(x - y), c, stats[SD]),
            bayesian.singularity(x, u[MEAN], u[SD]) * bayesian.singularity(y, v[MEAN], v[SD]),
            bayesian.semantics(x, y, stats[MEAN], scale.low, scale.high, scale.step),
        )
    evidence[["consistency", "singularity", "semantics"]] = factors
    evidence["weight"] = factors @ measure.betas
    gamma = np.bincount(abs(a - b), evidence["weight"], len(scale))
    return Trace(evidence, *_posterior(measure, measure.alpha_for(ratings), gamma, scale.values - scale.low))


def _posterior(
    measure: Bayesian, alpha: np.ndarray, gamma: np.ndarray, distance: np.ndarray
) -> tuple[pd.DataFrame, pd.Series]:
    """Eq. 13 to 18 as the paper writes them."""
    prior, mass = alpha / alpha.sum(), alpha.sum() + gamma.sum()
    posterior = (alpha + gamma) / mass if mass > bayesian.NO_WEIGHT else np.full(len(alpha), np.nan)
    importance = np.fmax(posterior - prior, 0)
    informed = importance.sum() * mass > bayesian.NO_WEIGHT
    apart = np.average(distance, weights=importance) if informed else np.nan
    raw = 1 - apart / distance[-1]
    chance = measure.chance * np.exp(np.clip(gamma @ np.log(np.maximum(prior, bayesian.NEVER)), -700, 700))
    table = {"distance": distance, "alpha": alpha, "prior": prior, "evidence": gamma, "posterior": posterior}
    steps = {"distance": apart, "raw": raw, "chance": chance, "delta": measure.delta}
    return (
        pd.DataFrame(table | {"importance": importance}),
        pd.Series(steps | {"similarity": np.fmax(raw - chance - measure.delta, 0)}),
    )

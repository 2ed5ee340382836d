"""`Predictor`: a baseline, plus offsets from neighbours and from tastes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ..core.matrix import RatingMatrix
from ..core.ratings import Ratings
from ..engine.biases import Biases
from .means import Means
from .neighbours import Neighbours
from .tastes import Tastes

TERM_COLUMNS = {
    "term": object,
    "neighbour": object,
    "title": object,
    "measure": object,
    "overlap": "Int64",
    "similarity": float,
    "rating": float,
    "deviation": float,
    "contribution": float,
}


class Side(NamedTuple):
    """What similar users, or similar items, add to a prediction.

    For each j that is weights[j] x sum(s x deviation) / (sum(s) + dampings[j]), with the sums
    over the ks[j] nearest.
    """

    neighbours: Neighbours
    ks: np.ndarray
    dampings: np.ndarray
    weights: np.ndarray

    @property
    def unit_of_votes(self) -> float:
        """What similarities are divided by, so that those of different sides can be added."""
        return self.dampings[0] or 1.0

    def contributions(self, user: int, item: int) -> pd.DataFrame:
        """List the neighbours behind one prediction, each with what it adds."""
        table = self.neighbours.behind(user, item, self.ks[-1])
        is_taken = np.arange(len(table))[:, None] < self.ks
        similarity = is_taken * table["similarity"].to_numpy()[:, None]  # [neighbour, K]
        shares = similarity / (similarity.sum(axis=0) + self.dampings)
        return table.assign(contribution=shares @ self.weights * table["deviation"])


class Estimate(NamedTuple):
    """Predictions of some pairs."""

    rating: np.ndarray
    neighbours: np.ndarray  # on the side that has most
    votes: np.ndarray  # the neighbours' total similarity


@dataclass(frozen=True)
class Predictor:
    """`asking` has the ratings of the users that queries are about: `train`, or a new user's."""

    train: RatingMatrix
    asking: RatingMatrix
    baseline: Means | Biases
    sides: Sequence[Side] = ()
    tastes: Tastes | None = None

    def for_newcomers(self, ratings: RatingMatrix) -> Self:
        """Return the same predictor, for users who are not in the training ratings."""
        baseline = self.baseline.for_newcomers(ratings)
        residuals = baseline.residuals(ratings)
        sides = [
            side._replace(neighbours=side.neighbours.for_newcomers(ratings, residuals))
            for side in self.sides
        ]
        tastes = self.tastes and self.tastes.for_newcomers(ratings)
        return replace(self, asking=ratings, baseline=baseline, sides=sides, tastes=tastes)

    def neighbourhoods(self) -> list[tuple[Neighbours, int]]:
        """Return each side's search, and its largest K."""
        return [(side.neighbours, int(side.ks[-1])) for side in self.sides]

    def estimate(self, user: np.ndarray, item: np.ndarray, threads: int | None = 1) -> Estimate:
        """Predict pairs of codes."""
        rating = self.baseline.predict(user, item)
        if self.tastes:
            rating += self.tastes.offset(user, item)
        neighbours = np.zeros(len(user), np.int32)
        votes = np.zeros(len(user))
        for side in self.sides:
            sums = side.neighbours.sums(user, item, side.ks, threads)
            rating += sums.offset(side.dampings)[0] @ side.weights
            neighbours = np.maximum(neighbours, sums.found[0])
            votes += sums.weight[0, :, -1] / side.unit_of_votes
        return Estimate(rating.clip(self.train.scale.low, self.train.scale.high), neighbours, votes)

    def explain(self, user: int, item: int, names: Ratings) -> pd.DataFrame:
        """List the terms of one prediction. `names` has the ids and titles."""
        terms = self.baseline.terms(user, item)
        rows: list[dict] = [{"term": term, "contribution": value} for term, value in terms.items()]
        if self.tastes:
            rows += _taste_terms(self.tastes, user, item, names)
        for side in self.sides:
            rows += self.neighbour_terms(side, user, item, names)
        total = sum(row["contribution"] for row in rows)
        clipped = np.clip(total, self.train.scale.low, self.train.scale.high)
        if clipped != total:
            rows.append({"term": "clipped to the scale", "contribution": clipped - total})
        return self.as_table(rows)

    def neighbour_terms(self, side: Side, user: int, item: int, names: Ratings) -> list[dict]:
        """Return a row for each neighbour on one side of a prediction."""
        by_item = side.neighbours.by_item
        if by_item:
            given = self.asking.take(self.asking.user == user)
        else:
            given = self.train.take(self.train.item == item)
        rating_of = dict(zip(given.item if by_item else given.user, given.rating, strict=True))

        rows = side.contributions(user, item).to_dict("records")
        for row in rows:
            code = row.pop("code")
            row["term"] = "similar item" if by_item else "similar user"
            row["neighbour"] = (names.items if by_item else names.users).given[code]
            row["title"] = names.titles[code] if by_item and names.titles is not None else None
            row["measure"] = repr(side.neighbours.measures[0])
            row["rating"] = rating_of[code]
        return rows

    def as_table(self, terms: list[dict]) -> pd.DataFrame:
        """Put terms in a table, without the columns that would say nothing."""
        table = pd.DataFrame(terms, columns=list(TERM_COLUMNS), dtype=object).astype(TERM_COLUMNS)
        if table["title"].isna().all():
            del table["title"]
        if len(self.sides) < 2:
            del table["measure"]
        return table


def _taste_terms(tastes: Tastes, user: int, item: int, names: Ratings) -> list[dict]:
    general, own = tastes.terms(user, item)
    code = own.pop("code").to_numpy()
    own = own.assign(term="own rating", neighbour=names.items.given[code].astype(object))
    if names.titles is not None:
        own["title"] = names.titles[code]
    rows = [{"term": term, "contribution": value} for term, value in general.items()]
    return rows + own.sort_values("contribution", ascending=False, kind="stable").to_dict("records")

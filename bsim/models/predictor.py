"""What every fitted model predicts with: a baseline, plus offsets from neighbours. It works in codes.

A code of -1 is a user or an item that the training ratings do not have.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..engine import workers
from ..engine.biases import Biases
from ..engine.kernel import Deviations
from ..engine.layout import MEAN, Layout, walk_cost
from ..engine.selection import Sums
from ..measures import Measure
from ..ratings import Ratings


@dataclass(frozen=True)
class Means:
    """The first mean in `order` that exists, else the global mean. NaN marks none."""

    mean: float
    user: np.ndarray
    item: np.ndarray
    order: tuple[str, ...]

    @classmethod
    def fit(cls, layout: Layout, order: tuple[str, ...]) -> "Means":
        return cls(layout.mean, layout.user_stats[:, MEAN], layout.item_stats[:, MEAN], order)

    def refit_users(self, ratings: Ratings) -> "Means":
        return replace(self, user=np.bincount(ratings.user, ratings.rating) / ratings.per_user)

    def predict(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        choices = self._choices(user, item)
        return np.select([~np.isnan(mean) for mean in choices], choices)

    def source(self, user: np.ndarray, item: np.ndarray) -> np.ndarray:
        names = [f"{whose} mean" for whose in (*self.order, "global")]
        return np.select([~np.isnan(mean) for mean in self._choices(user, item)], names, "")

    def terms(self, user: int, item: int) -> dict[str, float]:
        pair = np.array([user]), np.array([item])
        return {str(self.source(*pair)[0]): self.predict(*pair)[0]}

    def residuals(self, ratings: Ratings) -> np.ndarray:
        means = self.item[ratings.item] if self.order[:1] == ("item",) else self.user[ratings.user]
        return np.subtract(ratings.rating, means, out=means)

    def _choices(self, user: np.ndarray, item: np.ndarray) -> list[np.ndarray]:
        known = {"user": (user, self.user), "item": (item, self.item)}
        means = [np.where(code < 0, np.nan, mean[code]) for code, mean in map(known.__getitem__, self.order)]
        return [*means, np.full(len(user), self.mean)]


class Neighbours:
    """Similar users or, with `by_item`, similar items, for measures that share a walk."""

    def __init__(self, layout: Layout, measures: Sequence[Measure], residuals: np.ndarray, by_item: bool) -> None:
        self.by_item, self.measures = by_item, measures
        self.layout = layout.transposed if by_item else layout
        self.search = measures[0].search(self.layout, measures)
        self.who = self.search.members
        if by_item:
            self.deviations = self._own_deviations(layout.ratings, residuals)
        else:
            self.deviations = Deviations(layout.item_start, layout.user_by_item, layout.by_item(residuals))

    def for_newcomers(self, ratings: Ratings, residuals: np.ndarray) -> "Neighbours":
        """The same, to answer about users who are not in the training ratings."""
        new = copy(self)
        if self.by_item:
            new.deviations = self._own_deviations(ratings, residuals)
        else:
            new.who = self.search.profiles(ratings)
        return new

    def block_sums(self, user: np.ndarray, item: np.ndarray, ks: np.ndarray) -> Sums:
        """For pairs that are grouped by user, or with `by_item` by item."""
        rows, columns = (item, user) if self.by_item else (user, item)
        return self.search.predict(
            self.who, self.deviations, rows, columns, np.minimum(ks, len(self.layout.user_stats))
        )

    def sums(self, user: np.ndarray, item: np.ndarray, ks: np.ndarray, threads: int | None) -> Sums:
        """For pairs in any order, in blocks on threads."""
        rows, columns = (item, user) if self.by_item else (user, item)
        order = np.argsort(rows, kind="stable")
        # A block may end inside a row, which is then walked twice: the results are the same.
        cost = np.diff(self.deviations.start)[columns[order]] + 100
        if self.who.known and len(rows) > 1000:
            walk = walk_cost(self.layout.ratings)
            cost += np.where(np.diff(rows[order], prepend=-1), (walk + 5 * walk.clip(max=len(walk)))[rows[order]], 0)
        blocks = [order[block] for block in workers.blocks(cost, len(self.layout.user_stats))]
        out = Sums.zeros(len(self.measures), len(rows), len(ks))
        parts = workers.run(lambda some: self.block_sums(user[some], item[some], ks), blocks, threads)
        for some, part in zip(blocks, parts, strict=True):
            for whole, piece in zip(out, part, strict=True):
                whole[:, some] = piece
        return out

    def behind(self, user: int, item: int, k: int) -> pd.DataFrame:
        """The neighbours behind one prediction, best first: code, similarity, overlap and deviation."""
        row, column = (item, user) if self.by_item else (user, item)
        among = slice(0) if min(row, column) < 0 else slice(*self.deviations.start[column : column + 2])
        table = self.nearest_to(max(row, 0), k, self.deviations.user[among])
        return table.assign(deviation=self.deviations.value[among][table.index])

    def nearest_to(self, row: int, k: int, among: np.ndarray | None = None) -> pd.DataFrame:
        """Indexed by position in `among`, which is everyone by default."""
        who, ratings = self.who, self.layout.ratings
        among = np.arange(len(ratings.users)) if among is None else among.astype(int)
        best, similarity = self.search.best(who, row, among, k)
        shared = np.isin(ratings.item, who.item[who.start[row] : who.start[row + 1]])
        overlap = np.bincount(ratings.user[shared], minlength=len(ratings.users))[among[best]]
        return pd.DataFrame({"code": among[best], "similarity": similarity, "overlap": overlap}, best)

    def _own_deviations(self, ratings: Ratings, residuals: np.ndarray) -> Deviations:
        """Similar items are among the user's own, which are in order already."""
        return Deviations(ratings.user_start, self.layout.narrow(ratings.item), residuals)


class Side(NamedTuple):
    """Adds weights[j] x sum(s x deviation) / (sum(s) + dampings[j]) over the ks[j] nearest, for each j."""

    neighbours: Neighbours
    ks: np.ndarray
    dampings: np.ndarray
    weights: np.ndarray

    def contributions(self, user: int, item: int) -> pd.DataFrame:
        table = self.neighbours.behind(user, item, self.ks[-1])
        taken = (np.arange(len(table))[:, None] < self.ks) * table["similarity"].to_numpy()[:, None]
        return table.assign(
            contribution=(taken / (taken.sum(axis=0) + self.dampings)) @ self.weights * table["deviation"]
        )


class Estimate(NamedTuple):
    rating: np.ndarray
    neighbours: np.ndarray  # on the side that has most
    votes: np.ndarray  # the neighbours' total similarity


@dataclass(frozen=True)
class Predictor:
    train: Ratings
    asking: Ratings  # the ratings of the users that queries are about: `train`, or a new user's
    baseline: Means | Biases
    sides: list[Side]

    def for_newcomers(self, ratings: Ratings) -> "Predictor":
        baseline = self.baseline.refit_users(ratings)
        residuals = baseline.residuals(ratings)
        sides = [side._replace(neighbours=side.neighbours.for_newcomers(ratings, residuals)) for side in self.sides]
        return Predictor(self.train, ratings, baseline, sides)

    def estimate(self, user: np.ndarray, item: np.ndarray, threads: int | None) -> Estimate:
        rating = self.baseline.predict(user, item)
        neighbours, votes = np.zeros(len(user), np.int32), np.zeros(len(user))
        for side in self.sides:
            sums = side.neighbours.sums(user, item, side.ks, threads)
            rating += sums.offset(side.dampings)[0] @ side.weights
            neighbours = np.maximum(neighbours, sums.found[0])
            votes += sums.weight[0, :, -1] / (side.dampings[0] or 1)
        return Estimate(rating.clip(self.train.scale.low, self.train.scale.high), neighbours, votes)

    def explain(self, user: int, item: int) -> pd.DataFrame:
        rows: list[dict[str, Any]] = [
            {"term": term, "contribution": value} for term, value in self.baseline.terms(user, item).items()
        ]
        for side in self.sides:
            by_item, train = side.neighbours.by_item, self.train
            given = self.asking.take(self.asking.user == user) if by_item else train.take(train.item == item)
            rating = dict(zip(given.item if by_item else given.user, given.rating, strict=True))
            for neighbour in side.contributions(user, item).to_dict("records"):
                code = neighbour.pop("code")
                rows.append(
                    {
                        "term": "similar item" if by_item else "similar user",
                        "neighbour": (train.items if by_item else train.users).given[code],
                        "title": train.titles[code] if by_item and train.titles is not None else None,
                        "measure": repr(side.neighbours.measures[0]),
                        "rating": rating[code],
                        **neighbour,
                    }
                )
        total = sum(row["contribution"] for row in rows)
        if clipped := np.clip(total, self.train.scale.low, self.train.scale.high) - total:
            rows.append({"term": "clipped to the scale", "contribution": clipped})
        numbers = dict.fromkeys(["similarity", "rating", "deviation", "contribution"], float)
        columns = ["term", "neighbour", "title", "measure", "overlap", *numbers]
        table = pd.DataFrame(rows, columns=columns, dtype=object).astype(numbers | {"overlap": "Int64"})
        unused = {"title": table["title"].isna().all(), "measure": len(self.sides) < 2}
        return table.drop(columns=[column for column, drop in unused.items() if drop])

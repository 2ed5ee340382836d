"""What every fitted model is: a starting point, plus the offsets that its sides borrow. It works in codes."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from ..engine.search import Borrowed
from ..ratings import Ratings
from .neighbourhood import Audience, Neighbourhood


class Start(Protocol):
    """Means or biases: what a prediction starts from, and what neighbours deviate from."""

    def predict(self, user: np.ndarray, item: np.ndarray) -> np.ndarray: ...
    def source(self, user: np.ndarray, item: np.ndarray) -> np.ndarray: ...
    def terms(self, user: int, item: int) -> dict[str, float]: ...
    def residuals(self, ratings: Ratings) -> np.ndarray: ...
    def refit_users(self, ratings: Ratings) -> "Start": ...


@dataclass(frozen=True)
class Side:
    """Adds weights[j] x sum(s x deviation) / (sum(s) + dampings[j]) over the ks[j] nearest, for each j."""

    hood: Neighbourhood
    ks: np.ndarray
    dampings: np.ndarray
    weights: np.ndarray
    audience: Audience | None = None

    def borrow(self, user: np.ndarray, item: np.ndarray, threads: int | None) -> Borrowed:
        return self.hood.borrow(user, item, self.ks, self.audience, threads)

    def contributions(self, user: int, item: int) -> pd.DataFrame:
        lenders = self.hood.lenders_for(user, item, self.ks[-1], self.audience)
        taken = (np.arange(len(lenders))[:, None] < self.ks) * lenders["similarity"].to_numpy()[:, None]
        shares = (taken / (taken.sum(axis=0) + self.dampings)) @ self.weights
        return lenders.assign(contribution=shares * lenders["deviation"])


class Estimate(NamedTuple):
    rating: np.ndarray
    neighbours: np.ndarray  # on the side that has most
    votes: np.ndarray  # the neighbours' total similarity


@dataclass(frozen=True)
class Fitted:
    train: Ratings
    asking: Ratings  # the ratings of the users that queries are about: `train`, or a new user's
    start: Start
    sides: list[Side]

    def for_newcomers(self, ratings: Ratings) -> "Fitted":
        start = self.start.refit_users(ratings)
        residuals = start.residuals(ratings)
        sides = [replace(side, audience=side.hood.newcomers(ratings, residuals)) for side in self.sides]
        return Fitted(self.train, ratings, start, sides)

    def estimate(self, user: np.ndarray, item: np.ndarray, threads: int | None) -> Estimate:
        rating = self.start.predict(user, item)
        neighbours, votes = np.zeros(len(user), np.int32), np.zeros(len(user))
        for side in self.sides:
            borrowed = side.borrow(user, item, threads)
            rating += borrowed.offset(side.dampings)[0] @ side.weights
            neighbours = np.maximum(neighbours, borrowed.found[0])
            votes += borrowed.weight[0, :, -1] / (side.dampings[0] or 1)
        return Estimate(rating.clip(self.train.scale.low, self.train.scale.high), neighbours, votes)

    def explain(self, user: int, item: int) -> pd.DataFrame:
        rows: list[dict[str, Any]] = [
            {"term": term, "contribution": value} for term, value in self.start.terms(user, item).items()
        ]
        for side in self.sides:
            by_item, train = side.hood.by_item, self.train
            given = self.asking.take(self.asking.user == user) if by_item else train.take(train.item == item)
            rating = dict(zip(given.item if by_item else given.user, given.rating, strict=True))
            for lender in side.contributions(user, item).to_dict("records"):
                code = lender.pop("code")
                rows.append(
                    {
                        "term": "similar item" if by_item else "similar user",
                        "neighbour": (train.items if by_item else train.users).given[code],
                        "title": train.titles[code] if by_item and train.titles is not None else None,
                        "measure": repr(side.hood.measures[0]),
                        "rating": rating[code],
                        **lender,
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

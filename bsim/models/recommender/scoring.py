"""The parts of a score, and how they are mixed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ...core.matrix import RatingMatrix
from ...core.stored import Stored
from ...engine.products import Rows
from ...measures import Measure
from ..neighbours import Neighbours
from ..recency import recent_counts
from .inputs import Catalogue
from .votes import Batch, Nearest, Voters, Walk

USERS_AT_ONCE = 32  # their columns fill a few vector registers
TREND_PRIOR = 0.5  # in recent events: an item without any is unlikely, and not impossible


@dataclass(frozen=True)
class Mix(Stored):
    """The weights of a score's parts."""

    share: float  # of a head item's score that comes from votes; the ridge has the rest
    tail_weight: float  # of the votes for any other item
    unit: float = 1.0  # brings the votes to the size of the ridge's scores
    smoothing: float = 30.0  # of the walk
    sharpening: float = 0.9
    trend: float = 0.0  # the power of an item's recent share over its overall one
    memory: float = np.inf  # the number of later items after which one counts for 1 / e
    popular: float = 0.0  # what the most popular item of late gets on top


@dataclass(frozen=True)
class Scorer:
    """The training data, ready for scoring. The last three fields are of those asked about."""

    catalogue: Catalogue
    voting: Walk | Nearest
    popularity: np.ndarray  # by item code; recent, if there are times
    asking: RatingMatrix
    later_items: np.ndarray | None  # for each entry of `asking`: how many its user had after it
    neighbours: Neighbours | None

    @classmethod
    def of(
        cls,
        catalogue: Catalogue,
        time: np.ndarray | None,
        measure: Measure | None,
        k: int,
        mix: Mix,
    ) -> Self:
        """Set the votes up: those of a walk, or with a measure those of the k nearest."""
        train = catalogue.train
        later_items = None
        if time is not None:
            by_user = pd.Series(time).groupby(train.user)
            later_items = (
                by_user.rank(method="min", ascending=False, na_option="bottom").to_numpy() - 1
            )
        common = recent_counts(train, time), train, later_items
        if measure is None:
            return cls(catalogue, Walk(catalogue, mix.smoothing, mix.sharpening), *common, None)
        neighbours = Neighbours(catalogue.layout, [measure], np.zeros(len(train)), by_item=False)
        return cls(catalogue, Nearest(catalogue, k), *common, neighbours)

    def with_walk(self, smoothing: float, sharpening: float) -> Self:
        """Return the same with another walk, if it has one."""
        if isinstance(self.voting, Nearest):
            return self
        return replace(self, voting=Walk(self.catalogue, smoothing, sharpening))

    def for_newcomers(self, ratings: RatingMatrix) -> Self:
        """Return the same, for users who are not in the training data."""
        neighbours = self.neighbours and self.neighbours.for_newcomers(ratings, np.zeros(0))
        return replace(self, asking=ratings, later_items=None, neighbours=neighbours)

    @cached_property
    def growth(self) -> np.ndarray:
        """By place: an item's share of the recent events, over its share of all."""
        train = self.catalogue.train
        expected = train.per_item * self.popularity.sum() / len(train)
        return ((self.popularity + TREND_PRIOR) / (expected + TREND_PRIOR))[self.catalogue.item_at]

    def item_weights(self, mix: Mix) -> "ItemWeights":
        """Return what each place's parts are multiplied by, and what is added."""
        is_head = np.arange(len(self.growth)) < self.catalogue.head
        trend = self.growth**mix.trend
        of_votes = trend * mix.unit * np.where(is_head, mix.share, mix.tail_weight)
        bonus = mix.popular * self.popularity[self.catalogue.item_at] / self.popularity.max()
        columns = trend[is_head] * (1 - mix.share), of_votes, bonus
        return ItemWeights(*(column.astype(np.float32)[:, None] for column in columns))

    def batch(self, users: np.ndarray, memory: float) -> Batch:
        """Gather some users' inputs."""
        counts = self.asking.per_user[users]
        start = np.append(0, counts.cumsum())
        entries = np.arange(start[-1]) + (self.asking.user_start[users] - start[:-1]).repeat(counts)
        theirs = self.asking.take(entries)
        values = self.catalogue.inputs_of(theirs)
        if self.later_items is not None:
            fading = np.exp(-self.later_items[entries] / memory)
            # The inputs keep their total, so that the other weights still fit.
            values *= fading * (counts / np.add.reduceat(fading, start[:-1])).repeat(counts)
        places = self.catalogue.place_of[theirs.item].view(np.uint32)
        return Batch(users, Rows(start.astype(np.uint64), places, values.astype(np.float32)))

    def voters(self, batch: Batch) -> Voters:
        """Weigh the training users, for each user of a batch."""
        return self.voting.voters(batch, self.neighbours)


@dataclass(frozen=True)
class ItemWeights:
    """Columns with a row for each place; the first has one for each place of the head."""

    of_ridge: np.ndarray
    of_votes: np.ndarray
    bonus: np.ndarray

    def scores(self, ridge: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """Add up [place, user]. The result takes the memory of `votes`."""
        votes *= self.of_votes
        votes[: len(ridge)] += self.of_ridge * ridge
        if self.bonus.any():
            votes += self.bonus
        return votes

    def at(self, places: np.ndarray) -> "ItemWeights":
        """Return those of some places, which start with the whole head."""
        return ItemWeights(self.of_ridge, self.of_votes[places], self.bonus[places])


def ridge_scores(batch: Batch, weights: np.ndarray) -> np.ndarray:
    """Return [place of the head, user]."""
    inputs = batch.inputs
    is_head = inputs.column < len(weights)
    start = np.append(0, is_head.cumsum())[inputs.start].astype(np.uint64)
    return Rows(start, inputs.column[is_head], inputs.value[is_head]).times(weights).T


def in_batches(users: np.ndarray) -> list[np.ndarray]:
    """Cut some users into batches."""
    return [users[first : first + USERS_AT_ONCE] for first in range(0, len(users), USERS_AT_ONCE)]

"""`Ranker`: a fitted `Recommender`, in codes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ...core.events import Events
from ...core.matrix import RatingMatrix
from ...core.ratings import Ratings
from ...engine import workers
from ...measures import LikedCosine
from ..lists import EMPTY, Listing, Request, fillers
from ..model import popular_term
from ..neighbours import Neighbours
from .scoring import ItemWeights, Mix, Scorer, in_batches, ridge_scores
from .selection import LEAST_SCORE, NOTHING, best_places, count_neighbours
from .votes import Batch, Voters, Walk


class Scored(NamedTuple):
    """A batch's scores as [place, user], and what they came from."""

    batch: Batch
    voters: Voters
    ridge: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class Ranker:
    """`weights` are the ridge's, [from, to] by place."""

    scorer: Scorer
    weights: np.ndarray
    mix: Mix
    item_weights: ItemWeights

    @property
    def asking(self) -> RatingMatrix:
        """The data of the users that queries are about: members, or new ones."""
        return self.scorer.asking

    def for_newcomers(self, ratings: RatingMatrix) -> Self:
        """Return the same ranker, for users who are not in the training data."""
        return replace(self, scorer=self.scorer.for_newcomers(ratings))

    def neighbourhoods(self) -> list[tuple[Neighbours, int]]:
        """Return the search for the nearest users. A walk has none, so it sets the usual one up."""
        if self.scorer.neighbours is not None:
            return [(self.scorer.neighbours, max(self.scorer.voting.k, 1))]
        layout = self.scorer.catalogue.layout
        search = Neighbours(layout, [LikedCosine()], np.zeros(len(layout.ratings)), by_item=False)
        if self.asking is not layout.ratings:
            search = search.for_newcomers(self.asking, np.zeros(0))
        return [(search, self.scorer.voting.k)]

    def top_lists(self, users: np.ndarray, request: Request) -> Listing:
        """Return the lists. One that comes out short ends with popular items."""
        is_barred = np.flatnonzero(~request.allowed[self.scorer.catalogue.item_at])
        of_batch = partial(self._batch_lists, users, is_barred, request)
        parts = workers.run(of_batch, in_batches(np.arange(len(users))), request.threads)
        lists = Listing.joined([EMPTY, *parts])
        more = fillers(self.asking, users, lists, self.scorer.popularity, request)
        return Listing.joined([lists, more])

    def why(self, user: int, item: int, request: Request, names: Ratings) -> pd.DataFrame:
        """List the terms of an item's score, largest first."""
        place = self.scorer.catalogue.place_of[item]
        found = self._scored(np.array([user]))
        pair = np.array([place]), np.zeros(1)
        (support,) = count_neighbours(self.scorer.voting.votes, found.voters.closeness, *pair)
        if found.scores[place, 0] <= LEAST_SCORE or support < (request.min_neighbours or 0):
            return popular_term()
        parts = [self._own_terms(found.batch, place, names)]
        if not isinstance(self.scorer.voting, Walk):
            parts.append(self._vote_terms(found.voters, item, names))
        if self.mix.popular:
            bonus = self.item_weights.bonus[place].astype(float)
            parts.append(pd.DataFrame({"term": "popular of late", "contribution": bonus}))
        table = pd.concat(parts)
        if isinstance(names, Events):
            table = table.rename(columns={"rating": "strength"})
        return table.sort_values("contribution", ascending=False, kind="stable", ignore_index=True)

    def _scored(self, users: np.ndarray) -> Scored:
        batch = self.scorer.batch(users, self.mix.memory)
        voters = self.scorer.voters(batch)
        ridge = ridge_scores(batch, self.weights)
        votes = self.scorer.voting.votes.times(voters.weight)
        return Scored(batch, voters, ridge, self.item_weights.scores(ridge, votes))

    def _batch_lists(
        self, users: np.ndarray, is_barred: np.ndarray, request: Request, positions: np.ndarray
    ) -> Listing:
        batch, voters, ridge, scores = self._scored(users[positions])
        votes = self.scorer.voting.votes
        scores[is_barred] = 0
        if not request.seen:
            scores[batch.entries] = 0
        if request.min_neighbours:
            holders = votes._replace(value=np.ones_like(votes.value))
            support = holders.times((voters.closeness > 0).astype(np.float32))
            scores[support < request.min_neighbours] = 0

        best = best_places(scores, request.n)
        column, rank = np.nonzero(best != NOTHING)
        place = best[column, rank]
        return Listing.of(
            positions[column],
            self.scorer.catalogue.item_at[place],
            scores[place, column],
            neighbours=count_neighbours(votes, voters.closeness, place, column),
            source=self._sources(scores[place, column], ridge, place, column),
        )

    def _sources(
        self, score: np.ndarray, ridge: np.ndarray, place: np.ndarray, column: np.ndarray
    ) -> np.ndarray:
        """Name the kind of term that most of each score comes from."""
        bonus = self.item_weights.bonus[place, 0]
        own = score - bonus
        if not isinstance(self.scorer.voting, Walk):
            is_head = place < len(ridge)
            own = np.zeros(len(place))
            own[is_head] = (self.item_weights.of_ridge * ridge)[place[is_head], column[is_head]]
        label = "own ratings" if self.asking.weight is None else "own items"
        parts = np.array([own, score - bonus - own, bonus])
        return np.array([label, "neighbours", "popular of late"], object)[parts.argmax(axis=0)]

    def _own_terms(self, batch: Batch, place: int, names: Ratings) -> pd.DataFrame:
        inputs = batch.inputs
        head = len(self.weights)
        weight = np.zeros(len(inputs.column))
        counts = np.zeros(len(weight), bool)
        if place < head:
            counts = (inputs.column < head) & (inputs.column != place)
            from_ridge = self.weights[inputs.column[counts], place]
            weight[counts] = self.item_weights.of_ridge[place] * from_ridge
        if isinstance(self.scorer.voting, Walk):
            counts[:] = True
            from_walk = self.scorer.voting.weights_to(place)[inputs.column]
            weight += self.item_weights.of_votes[place] * from_walk

        own = self.asking.of_user(batch.codes[0]).take(counts)
        term = "own rating" if own.strength is None else "own item"
        table = pd.DataFrame(
            {"term": term, "neighbour": names.items.given[own.item].astype(object)}
        )
        table["rating"] = own.rating if own.strength is None else own.strength
        if names.titles is not None:
            table["title"] = names.titles[own.item]
        return table.assign(weight=weight[counts], contribution=(weight * inputs.value)[counts])

    def _vote_terms(self, voters: Voters, item: int, names: Ratings) -> pd.DataFrame:
        catalogue = self.scorer.catalogue
        train = catalogue.train
        share = voters.weight[:, 0].astype(float)
        votes = train.take((train.item == item) & (share[train.user] > 0))
        weight = self.item_weights.of_votes[catalogue.place_of[item]]
        return pd.DataFrame(
            {
                "term": "similar user",
                "neighbour": names.users.given[votes.user].astype(object),
                "rating": votes.rating if votes.strength is None else votes.strength,
                "weight": share[votes.user],
                "contribution": weight * catalogue.targets_of(votes) * share[votes.user],
            }
        )

"""The terms of a list's score, behind one small interface.

Here an item goes by its *place*: the *head*, which is the most popular items, comes first, and
then the rest by popularity. Scores are arrays [place, user], for a batch of users at a time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd

from ..core.log import Log
from ..core.matrix import RatingMatrix, per_ratings
from ..engine import parallel
from ..engine.compile import compiled, inner, vectorised
from ..engine.index import RatingIndex
from ..engine.products import SparseRows
from ..engine.search import Search
from ..measures.base import Measure, search_under
from .lists import recent_counts

if TYPE_CHECKING:
    from scipy import sparse

# What an item counts for that was rated but not liked. A liked one is 1.
RATED_INPUT = 0.5
RATED_TARGET = 0.2
USERS_AT_ONCE = 32  # their columns fill a few vector registers
TREND_PRIOR = 0.5  # in recent events: an item without any is unlikely, and not impossible
TASKS = 8  # a fixed number, so that the sums do not vary with the threads
USER_POWER = 0.3  # a step of the walk divides by a user's count to this power
ITEM_POWER = 0.5  # and by an item's to this one
POPULARITY = 0.4  # popular items get some of that back as votes, and less as inputs
POWER_ITERATIONS = 15
LEAST_SCORE = 1e-9  # anything lower is rounding noise
NOTHING = -1


@dataclass(frozen=True, eq=False)
class Batch:
    """Some users, with what each of their items says about them."""

    ratings: RatingMatrix  # of these users, and perhaps of others
    users: np.ndarray
    entries: np.ndarray  # the positions in `ratings` of their items
    column: np.ndarray  # each entry's user, as a position in `users`
    inputs: SparseRows  # [user, place]


class Term(Protocol):
    """One part of a score."""

    IS_FROM_OWN_ITEMS: ClassVar[bool]  # it is a sum over the user's items, or else over other users

    def scores(self, batch: Batch) -> np.ndarray:
        """Return [place, user]. It may stop short of the last places."""

    def explain(self, batch: Batch, place: int) -> pd.DataFrame:
        """Take one user's score apart: a row of code, rating, weight and contribution for each."""


def most_popular(train: RatingMatrix, count: int) -> np.ndarray:
    """Return the codes of the most popular items."""
    return np.argsort(-train.per_item, kind="stable")[: min(count, train.n_items)]


class Catalogue:
    """Training data whose items are numbered by place."""

    def __init__(self, log: Log, head_items: np.ndarray, uses_time: bool) -> None:
        self.train = train = log.matrix
        self.head = len(head_items)
        by_popularity = np.argsort(-train.per_item, kind="stable")
        self.item_at = np.append(head_items, by_popularity[~np.isin(by_popularity, head_items)])
        self.place_of = np.argsort(self.item_at).astype(np.int32)
        self.popularity = recent_counts(train, log.pair_time if uses_time else None)  # by item code
        self._uses_time = uses_time
        self._usual_strength = 1.0 if train.strength is None else train.strength.mean()

    def inputs_of(self, ratings: RatingMatrix) -> np.ndarray:
        """Return what each rating or event says about its user."""
        if ratings.strength is None:
            return np.where(ratings.liked, 1.0, RATED_INPUT)
        return np.sqrt(ratings.strength / self._usual_strength)

    def targets_of(self, ratings: RatingMatrix) -> np.ndarray:
        """Return what each counts for as something to predict, and as a vote."""
        if ratings.strength is None:
            return np.where(ratings.liked, 1.0, RATED_TARGET)
        return self.inputs_of(ratings)

    @cached_property
    def inputs(self) -> "sparse.csr_array":
        """The training inputs, as [user, place]."""
        return self._by_place(self.inputs_of(self.train))

    @cached_property
    def targets(self) -> "sparse.csr_array":
        """The training targets, as [user, place]."""
        return self._by_place(self.targets_of(self.train))

    @cached_property
    def growth(self) -> np.ndarray:
        """By place: an item's share of the recent events, over its share of all."""
        expected = self.train.per_item * self.popularity.sum() / len(self.train)
        return ((self.popularity + TREND_PRIOR) / (expected + TREND_PRIOR))[self.item_at]

    def batch(self, query: Log, users: np.ndarray, memory: float = np.inf) -> Batch:
        """Gather some users' inputs. One counts for 1 / e after `memory` later items."""
        ratings = query.matrix
        entries, column = ratings.entries_of(users)
        counts = ratings.per_user[users]
        theirs = ratings.take(entries)
        values = self.inputs_of(theirs)
        if self._uses_time and query.time is not None and memory < np.inf:
            fading = np.exp(-self._later_items(query)[entries] / memory)
            # The inputs keep their total, so that the other weights still fit.
            values *= fading * (counts / np.bincount(column, fading))[column]
        start = np.append(0, counts.cumsum()).astype(np.uint64)
        places = self.place_of[theirs.item].view(np.uint32)
        inputs = SparseRows(start, places, values.astype(np.float32))
        return Batch(ratings, users, entries, column, inputs)

    @per_ratings
    def _later_items(self, query: Log) -> np.ndarray:
        by_user = pd.Series(query.pair_time).groupby(query.matrix.user)
        return by_user.rank(method="min", ascending=False, na_option="bottom").to_numpy() - 1

    def _by_place(self, values: np.ndarray) -> "sparse.csr_array":
        table = self.train.sparse(values.astype(np.float32))
        table.indices = self.place_of[table.indices]
        table.has_sorted_indices = False
        return table


def in_batches(users: np.ndarray) -> list[np.ndarray]:
    """Cut some users into batches."""
    return [users[first : first + USERS_AT_ONCE] for first in range(0, len(users), USERS_AT_ONCE)]


def _by_own_item(batch: Batch, weight: np.ndarray) -> pd.DataFrame:
    """Explain a score that is the user's inputs, each times its `weight`."""
    own = batch.ratings.take(batch.entries)
    rating = own.rating if own.strength is None else own.strength
    columns = {"code": own.item, "rating": rating, "weight": weight}
    return pd.DataFrame(columns | {"contribution": weight * batch.inputs.value})


@dataclass(frozen=True)
class Ridge:
    """A regression from the head's items that a user has to those that they like."""

    IS_FROM_OWN_ITEMS: ClassVar[bool] = True

    weights: np.ndarray  # [from, to]

    def scores(self, batch: Batch) -> np.ndarray:
        """Return [place of the head, user]."""
        inputs = batch.inputs
        is_head = inputs.column < len(self.weights)
        start = np.append(0, is_head.cumsum())[inputs.start].astype(np.uint64)
        of_head = SparseRows(start, inputs.column[is_head], inputs.value[is_head])
        return of_head.times(self.weights).T

    def explain(self, batch: Batch, place: int) -> pd.DataFrame:
        """Return a row for each of the user's items in the head."""
        own = batch.inputs.column
        counts = (own < len(self.weights)) & (own != place) & (place < len(self.weights))
        weight = np.zeros(len(own))
        if counts.any():
            weight[counts] = self.weights[own[counts], place]
        return _by_own_item(batch, weight)[counts]


class Moments(NamedTuple):
    """X'WX and X'WY, for the inputs X, the targets Y and the users' weights W."""

    gram: np.ndarray
    cross: np.ndarray

    def copy(self) -> "Moments":
        """Copy both, for a solution that overwrites them."""
        return Moments(self.gram.copy(), self.cross.copy())


def moments_of(catalogue: Catalogue, threads: int | None) -> Moments:
    """Add up the moments of the head, playing down the users who have most items."""
    head = catalogue.head
    counts = catalogue.train.per_user
    inputs = catalogue.inputs[:, :head]
    targets = catalogue.targets[:, :head].data  # in the order of the inputs' entries
    weight = np.maximum(counts, 1) ** -0.5
    weight /= np.average(weight, weights=counts)
    by_user = SparseRows.of(inputs)
    by_item = SparseRows.of((inputs * weight[:, None]).tocsc())
    moments = Moments(np.zeros((head, head), np.float32), np.zeros((head, head), np.float32))

    def fill_rows(first: int) -> None:
        _fill_moments(by_item, by_user, targets, first, moments)

    list(parallel.run(fill_rows, range(TASKS), threads))
    return moments


def solve(moments: Moments, penalty: float) -> np.ndarray:
    """Return the weights from each item to each other, and overwrite the moments.

    No weight leads from an item to itself, as in Steck's EASE (2019). With P the inverse of the
    penalised gram matrix, they are P cross - P diag(g), for the g that makes the diagonal 0.
    """
    from scipy.linalg import blas, lapack  # slow to import, and only fitting needs it

    gram, cross = moments
    if not len(gram):
        return gram
    np.fill_diagonal(gram, 2 * gram.diagonal() + penalty)  # a popular item is shrunk more
    # P is U U', for a triangular U. All is transposed here, as LAPACK stores matrices by column.
    cholesky, _ = lapack.spotrf(gram.T, overwrite_a=True)
    root, _ = lapack.strtri(cholesky, overwrite_c=True)
    half = blas.strmm(1, root, cross.T, side=1, overwrite_b=True)
    g = np.einsum("ij,ij->i", root, half) / np.einsum("ij,ij->i", root, root)
    for column in range(len(g)):  # all at once would take another matrix
        half[:, column] -= g * root[:, column]
    return blas.strmm(1, root, half, side=1, trans_a=True, overwrite_b=True).T


@compiled
def _fill_moments(
    by_item: SparseRows, by_user: SparseRows, targets: np.ndarray, first: int, out: Moments
) -> None:
    for item in range(first, len(out.gram), TASKS):
        gram = out.gram[item]
        cross = out.cross[item]
        for entry in range(by_item.start[item], by_item.start[item + 1]):
            user = by_item.column[entry]
            weighted_input = np.float32(by_item.value[entry])
            for theirs in range(by_user.start[user], by_user.start[user + 1]):
                other = by_user.column[theirs]
                gram[other] += weighted_input * by_user.value[theirs]
                cross[other] += weighted_input * targets[theirs]


def solve_ease(catalogue: Catalogue, penalty: float) -> np.ndarray:
    """Return the weights of Steck's EASE (2019): -P[i, j] / P[j, j], for P = (X'X + penalty)^-1."""
    from scipy.linalg import lapack

    inputs = catalogue.inputs[:, : catalogue.head]
    gram = (inputs.T @ inputs).toarray(order="F")
    np.fill_diagonal(gram, gram.diagonal() + penalty)
    cholesky, _ = lapack.spotrf(gram, overwrite_a=True)
    upper, _ = lapack.spotri(cholesky, overwrite_c=True)
    weights = np.add(upper, upper.T, order="C")
    weights /= -upper.diagonal()
    np.fill_diagonal(weights, 0)
    return weights


class GraphFilter:
    """A filter on the graph of users and items, after GF-CF (Shen et al. 2021) and BSPM.

    With A the inputs, scaled by both counts and to norm 1, the votes are (G - sharpening x G^2)
    of a user's items, for G = A'A. The second term takes off what is merely popular around
    them. It takes four sparse products, so time and memory follow the count of events.

    `smoothing` is added to every count. Without it, one obscure item that two light users share
    would outweigh all else that is known of them.
    """

    IS_FROM_OWN_ITEMS: ClassVar[bool] = True

    def __init__(self, catalogue: Catalogue, smoothing: float, sharpening: float) -> None:
        self._sharpening = sharpening
        inputs = catalogue.inputs
        of_user = (inputs.sum(axis=1) + smoothing) ** -USER_POWER
        count = inputs.sum(axis=0) + smoothing
        steps = (inputs * of_user[:, None] * count**-ITEM_POWER).tocsr().astype(np.float32)
        self._to_users = SparseRows.of(steps)
        self._to_items = SparseRows.of(steps.T.tocsr())

        norm = self._norm()
        for rows in self._to_users, self._to_items:
            rows.value[:] /= norm
        self._entering = (count**-POPULARITY).astype(np.float32)
        votes = catalogue.targets * (of_user / norm)[:, None] * count ** (POPULARITY - ITEM_POWER)
        self.votes = SparseRows.of(votes.T.tocsr().astype(np.float32))  # [place, user]

    @per_ratings
    def closeness(self, batch: Batch) -> np.ndarray:
        """Walk from some users' items to the users who have them: [training user, user]."""
        place = batch.inputs.column
        start = np.zeros((len(self._entering), len(batch.users)), np.float32)
        start[place, batch.column] = batch.inputs.value * self._entering[place]
        return self._to_users.times(start)

    def scores(self, batch: Batch) -> np.ndarray:
        """Walk once more round, and then on to the items."""
        return self.votes.times(self._sharpened(self.closeness(batch)))

    def explain(self, batch: Batch, place: int) -> pd.DataFrame:
        """Walk backwards from one item, to what an input of 1 at each place adds to its votes."""
        entries = slice(self.votes.start[place], self.votes.start[place + 1])
        holders = np.zeros((len(self._to_users.start) - 1, 1), np.float32)
        holders[self.votes.column[entries], 0] = self.votes.value[entries]
        weight = self._to_items.times(self._sharpened(holders))[:, 0] * self._entering
        return _by_own_item(batch, weight[batch.inputs.column].astype(float))

    def _sharpened(self, of_users: np.ndarray) -> np.ndarray:
        further = self._to_users.times(self._to_items.times(of_users))
        further *= -self._sharpening
        return np.add(further, of_users, out=further)

    def _norm(self) -> float:
        vector = np.ones((len(self._to_items.start) - 1, 1), np.float32)
        for _ in range(POWER_ITERATIONS):
            vector = self._to_items.times(self._to_users.times(vector / np.abs(vector).max()))
        return float(
            np.sqrt(np.square(self._to_users.times(vector)).sum() / np.square(vector).sum())
        )


class NearestUsers:
    """The k nearest users vote for their items, each with their share of the total similarity."""

    IS_FROM_OWN_ITEMS: ClassVar[bool] = False

    def __init__(self, catalogue: Catalogue, search: Search, k: int) -> None:
        self.search = search
        self.votes = SparseRows.of(catalogue.targets.T.tocsr())  # [place, user]
        self._catalogue = catalogue
        self._k = k

    @per_ratings
    def closeness(self, batch: Batch) -> np.ndarray:
        """Return each training user's share, as [training user, user]."""
        shares = np.zeros((self.search.index.users, len(batch.users)), np.float32)
        if self._k:
            found = self.search.nearest(batch.ratings, batch.users, self._k, threads=1)
            total = np.bincount(found.row, found.similarity, len(batch.users))
            shares[found.neighbour, found.row] = found.similarity / total[found.row]
        return shares

    def scores(self, batch: Batch) -> np.ndarray:
        """Add up the votes."""
        return self.votes.times(self.closeness(batch))

    def explain(self, batch: Batch, place: int) -> pd.DataFrame:
        """Return a row for each neighbour who has the item."""
        catalogue = self._catalogue
        train = catalogue.train
        share = self.closeness(batch)[:, 0].astype(float)
        votes = train.take((train.item == catalogue.item_at[place]) & (share[train.user] > 0))
        rating = votes.rating if votes.strength is None else votes.strength
        columns = {"code": votes.user, "rating": rating, "weight": share[votes.user]}
        contribution = catalogue.targets_of(votes) * share[votes.user]
        return pd.DataFrame(columns | {"contribution": contribution})


def voting_term(
    catalogue: Catalogue, index: RatingIndex, measure: Measure | None, k: int, mix: "Mix"
) -> GraphFilter | NearestUsers:
    """Set the votes up: those of a walk, or with a measure those of the k nearest."""
    if measure is None:
        return GraphFilter(catalogue, mix.smoothing, mix.sharpening)
    return NearestUsers(catalogue, search_under([measure], index), k)


@dataclass(frozen=True)
class Mix:
    """The weights of a score's terms."""

    share: float  # of a head item's score that comes from votes; the ridge has the rest
    tail_weight: float  # of the votes for any other item
    unit: float = 1.0  # brings the votes to the size of the ridge's scores
    smoothing: float = 30.0  # of the graph filter
    sharpening: float = 0.9
    trend: float = 0.0  # the power of an item's recent share over its overall one
    memory: float = np.inf  # the number of later items after which one counts for 1 / e
    popular: float = 0.0  # what the most popular item of late gets on top

    def by_place(self, catalogue: Catalogue) -> np.ndarray:
        """Return columns [term, place, 1]: for the ridge, for the votes, and what is added."""
        is_head = np.arange(len(catalogue.item_at)) < catalogue.head
        trend = catalogue.growth**self.trend
        of_votes = trend * self.unit * np.where(is_head, self.share, self.tail_weight)
        popularity = catalogue.popularity[catalogue.item_at] / catalogue.popularity.max()
        columns = trend * (1 - self.share), of_votes, self.popular * popularity
        return np.array(columns, np.float32)[:, :, None]


def mixed(parts: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Add up the terms' scores, each times its column of `weights`, and then the last column."""
    *columns, bonus = weights
    total = np.repeat(bonus, parts[0].shape[1], axis=1)
    for part, column in zip(parts, columns, strict=True):
        _add_weighted(np.ascontiguousarray(part), column, total)
    return total


@vectorised
def _add_weighted(part: np.ndarray, weight: np.ndarray, total: np.ndarray) -> None:
    for place in range(len(part)):
        for user in range(part.shape[1]):
            total[place, user] += weight[place, 0] * part[place, user]


def best_places(scores: np.ndarray, n: int) -> np.ndarray:
    """Return [column, rank]: the rows of the n highest scores above 0. Earlier rows win ties."""
    columns = scores.shape[1]
    places = np.full((columns, n), NOTHING)
    best = np.full((columns, n), LEAST_SCORE, scores.dtype)
    _fill_best(scores, best[:, -1].copy(), best, places)
    return places


def count_neighbours(
    votes: SparseRows, closeness: np.ndarray, place: np.ndarray, column: np.ndarray
) -> np.ndarray:
    """Count, for some (place, column), the users who have the item and are neighbours."""
    counts = np.zeros(len(place), int)
    _count(votes, closeness, place.astype(int), column.astype(int), counts)
    return counts


@compiled
def _fill_best(
    scores: np.ndarray, needed: np.ndarray, best: np.ndarray, places: np.ndarray
) -> None:
    for place in range(len(scores)):
        gets_in = False  # seldom true, and a test of the whole row is vector code
        for column in range(len(needed)):
            gets_in |= scores[place, column] > needed[column]
        if gets_in:
            for column in range(len(needed)):
                if scores[place, column] > needed[column]:
                    _insert(best[column], places[column], scores[place, column], place)
                    needed[column] = best[column, -1]


@inner
def _insert(best: np.ndarray, places: np.ndarray, score: float, place: int) -> None:
    rank = len(best) - 1
    while rank and score > best[rank - 1]:
        best[rank] = best[rank - 1]
        places[rank] = places[rank - 1]
        rank -= 1
    best[rank] = score
    places[rank] = place


@compiled
def _count(
    votes: SparseRows, closeness: np.ndarray, place: np.ndarray, column: np.ndarray, out: np.ndarray
) -> None:
    for pair in range(len(out)):
        for entry in range(votes.start[place[pair]], votes.start[place[pair] + 1]):
            out[pair] += closeness[votes.column[entry], column[pair]] > 0

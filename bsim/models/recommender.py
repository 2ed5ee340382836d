"""`Recommender`: what to show a user, from the items that they rated and from what their neighbours liked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd
from scipy import sparse

from ..engine import workers
from ..engine.compiling import compiled, inner
from ..engine.layout import Layout
from ..errors import InputError, check_count
from ..measures import LikedCosine, Measure, as_measure
from ..ratings import Ratings, matrix
from . import lists
from .model import Learnt, Model
from .predictor import Neighbours, Predictor

RATED_INPUT, RATED_TARGET = 0.5, 0.2  # what an item counts for that was rated but not liked; a liked one is 1
# The neighbours' share in the score of a head item, and their weight for any other item.
MIXES = [(share, weight) for share in (0.1, 0.3, 0.6) for weight in (share, 1.0)]
TUNING_HEAD, TUNING_USERS = 1500, 3000
LEAST_SCORE = 1e-9  # anything lower is rounding noise
CELLS = 4_000_000  # scores held at a time
_ridges: WeakValueDictionary = WeakValueDictionary()  # models that are compared on one fold often need the same one


@dataclass(eq=False, repr=False)
class Recommender(Model):
    """The model for top-n lists. It has no latent factors, so `why` adds up. Chapter 16 derives it.

    A ridge regression from the items that a user rated to those that they like covers the `head` most rated
    items. The k nearest users by `measure` cover all items. The penalty and the mix of the two are learnt on a
    part of the training ratings; `settings_` shows them. Its `prediction` of a rating is just the biases'.
    """

    ORDERS: ClassVar[tuple[str, ...]] = ("score",)

    measure: Measure | str | None = None
    k: int = 200
    head: int = 4000
    seed: int = 0
    threads: int | None = None

    @property
    def settings_(self) -> dict[str, float]:
        share, weight = self._scores.mix
        return {"penalty": self._learnt["penalty"], "neighbours' share": share, "tail weight": weight}

    def _check(self) -> None:
        super()._check()
        for name in ("k", "head", "seed"):
            check_count(name, getattr(self, name), 0)
        if not self.k and not self.head:
            raise InputError("With k = 0 and head = 0 nothing is left to recommend from.")
        as_measure(self.measure or "cos")

    def _learn(self, layout: Layout) -> Learnt:
        measure = LikedCosine() if self.measure is None else as_measure(self.measure)
        learnt: Learnt = {"measure": measure, "k": self.k, "penalty": 120.0, "mix": MIXES[2]}
        rest, held = layout.ratings.split(
            0, min(10 if len(layout.ratings) > 300_000 else 5, len(layout.ratings)), self.seed
        )
        held = held.take(held.liked & (rest.per_user[held.user] > 0))
        if len(held) and self.head:
            learnt |= self._tuned(Layout(rest), held, learnt)
        if (weights := _ridges.get(key := (layout, self.head, learnt["penalty"]))) is None:
            weights = _ridges[key] = _ridge(*_moments(layout.ratings, self.head, self.threads), learnt["penalty"])
        return learnt | {"weights": weights}

    def _tuned(self, rest: Layout, held: Ratings, learnt: Learnt) -> Learnt:
        """By NDCG@10 on the held-out likes: the penalty in steps of 4 while that helps, and then the mix."""
        from scipy.linalg import blas

        users = np.sort(np.random.default_rng(self.seed).permutation(np.flatnonzero(held.per_user))[:TUNING_USERS])
        moments = _moments(rest.ratings, min(self.head, TUNING_HEAD), self.threads)
        scores = Scores(rest, learnt | {"weights": moments[0]})
        inputs, liked = scores.inputs(rest.ratings, users), matrix(held)[users]
        nearest, starts = scores.nearest(scores.neighbours, users, self.threads), range(0, len(users), 500)
        votes = sparse.vstack(list(workers.run(lambda at: scores.votes(nearest[at : at + 500]), starts, self.threads)))
        of_head = inputs[:, : len(moments[0])].astype(np.float32).toarray()
        # NumPy has a BLAS of its own, whose threads would spin beside those of SciPy's.
        from_own = cache(lambda penalty: blas.sgemm(1, _ridge(*moments, penalty).T, of_head.T).T.astype(float))
        ideal = np.cumsum(1 / np.log2(np.arange(2, 12)))[np.minimum(held.per_user[users], 10) - 1]

        @cache
        def ndcg(penalty: float, mix: tuple[float, float]) -> float:
            row, item, _ = scores.top(from_own(penalty), votes, inputs, mix, 10, np.ones(inputs.shape[1], bool))
            rank = np.arange(len(row)) - row.searchsorted(row)
            return float((_at(liked, row, item) / np.log2(rank + 2) / ideal[row]).sum())

        penalty, mix = learnt["penalty"], learnt["mix"]
        for step in 4, 1 / 4:
            while 1 < penalty * step < 1e6 and ndcg(penalty * step, mix) > ndcg(penalty, mix):
                penalty *= step
        found = list(workers.run(partial(ndcg, penalty), mixes := [mix, *MIXES], self.threads))
        return {"penalty": penalty, "mix": mixes[found.index(max(found))]}

    def _build(self, layout: Layout, learnt: Learnt) -> Predictor:
        scores = Scores(layout, learnt)
        return Fitted(layout.ratings, layout.ratings, layout.biases, [], scores, scores.neighbours)

    @property
    def _scores(self) -> "Scores":
        return self._fitted.scores  # type: ignore[attr-defined]

    def _sides(self, fitted: Any) -> list[tuple[Neighbours, int]]:
        return [(fitted.neighbours, max(self._scores.k, 1))]

    def _lists(
        self, fitted: Any, users: np.ndarray, n: int, allowed: np.ndarray, least: int, orders: Sequence[str]
    ) -> list[pd.DataFrame]:
        scores, size = self._scores, max(CELLS // max(len(self._scores.weights), 2000), 1)

        def batch(first: int) -> pd.DataFrame:
            some = users[first : first + size]
            nearest, inputs = scores.nearest(fitted.neighbours, some, 1), scores.inputs(fitted.asking, some)
            votes, from_own = scores.votes(nearest), inputs[:, : len(scores.weights)] @ scores.weights
            row, item, score = scores.top(from_own, votes, inputs, scores.mix, n, allowed)
            place = scores.place[item]
            raters = _at(nearest.astype(bool).astype(np.int32) @ scores.targets.astype(bool), row, place)
            by_votes = scores.vote_weight(place, scores.mix) * _at(votes, row, place) > score / 2
            source = np.where(by_votes, "neighbours", "own ratings")
            return pd.DataFrame(
                {"user": first + row, "item": item, "score": score, "neighbours": raters, "source": source}
            )

        table = pd.concat(workers.run(batch, range(0, max(len(users), 1), size), self.threads), ignore_index=True)
        if len(extra := lists.fillers(fitted.asking, users, table, n, fitted.train.per_item, allowed)):
            table = pd.concat([table, extra.assign(score=0.0, neighbours=0, source="popular")])
            table = table.sort_values("user", kind="stable", ignore_index=True)
        table.insert(3, "prediction", fitted.estimate(users[table["user"]], table["item"].to_numpy(), 1).rating)
        return [table]

    def _why(self, fitted: Any, user: int, item: int) -> pd.DataFrame:
        scores, train, own = self._scores, fitted.train, fitted.asking.take(fitted.asking.user == user)
        place, head = scores.place[item], len(scores.weights)
        own = own.take((scores.place[own.item] < head) & (place < head) & (own.item != item))
        weights = scores.weights[scores.place[own.item], place] if len(own) else np.zeros(0)
        mine = {"term": "own rating", "neighbour": train.items.given[own.item].astype(object), "rating": own.rating}
        mine |= {} if train.titles is None else {"title": train.titles[own.item]}
        mine |= {"weight": weights, "contribution": (1 - scores.mix[0]) * _values(own, RATED_INPUT) * weights}

        raters = train.take(train.item == item)
        shares = scores.nearest(fitted.neighbours, np.array([user]), 1).toarray()[0, raters.user]
        raters, shares = raters.take(shares > 0), shares[shares > 0]
        theirs = {"term": "similar user", "neighbour": train.users.given[raters.user].astype(object)}
        theirs |= {"rating": raters.rating, "weight": shares}
        theirs["contribution"] = scores.vote_weight(place, scores.mix) * _values(raters, RATED_TARGET) * shares

        table = pd.concat(map(pd.DataFrame, [mine, theirs])).sort_values("contribution", ascending=False, kind="stable")
        if (total := table["contribution"].sum()) <= 0:
            table = pd.concat([table, pd.DataFrame({"term": ["popular"], "contribution": 0 - total})])
        return table.reset_index(drop=True)


class Scores:
    """The two parts of a score. Its matrices have the items in order of popularity, so the head comes first."""

    def __init__(self, layout: Layout, learnt: Learnt) -> None:
        train, self.k, self.mix = layout.ratings, learnt["k"], learnt["mix"]
        self.order = np.argsort(-train.per_item, kind="stable")
        self.place, self.weights = np.argsort(self.order), learnt["weights"].astype(float)
        self.targets = matrix(train, _values(train, RATED_TARGET))[:, self.order]
        self.neighbours = Neighbours(layout, [learnt["measure"]], np.zeros(len(train)), by_item=False)

    def inputs(self, asking: Ratings, users: np.ndarray) -> sparse.csr_array:
        return matrix(asking, _values(asking, RATED_INPUT))[users][:, self.order]

    def nearest(self, neighbours: Neighbours, users: np.ndarray, threads: int | None) -> sparse.csr_array:
        """Each neighbour's share in a user's total similarity."""
        row, other, similarity = neighbours.search.nearest(
            neighbours.who, users[: len(users) * bool(self.k)], self.k, threads
        )
        shares = similarity / np.bincount(row, similarity, len(users))[row]
        start = row.searchsorted(np.arange(len(users) + 1)).astype(np.int32)
        return sparse.csr_array((shares, other, start), (len(users), self.targets.shape[0]))

    def votes(self, nearest: sparse.csr_array) -> sparse.csr_array:
        return nearest @ self.targets

    def vote_weight(self, place: Any, mix: tuple[float, float]) -> Any:
        return np.where(place < len(self.weights), *mix)

    def top(
        self, from_own: np.ndarray, votes: Any, inputs: Any, mix: tuple[float, float], n: int, allowed: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """(row, item, score) for each row's n best unrated items that score above 0."""
        place, score = np.zeros((len(from_own), n), np.int64), np.zeros((len(from_own), n))
        weight = self.vote_weight(np.arange(len(allowed)), mix)
        sparse_parts, total = map(_arrays, (votes, inputs)), np.zeros(len(allowed))
        _top(from_own, *sparse_parts, mix[0], weight, allowed[self.order], total, place, score)
        return np.nonzero(score)[0], self.order[place[score > 0]], score[score > 0]


@dataclass(frozen=True)
class Fitted(Predictor):
    scores: Scores
    neighbours: Neighbours

    def for_newcomers(self, ratings: Ratings) -> "Fitted":
        neighbours = self.neighbours.for_newcomers(ratings, np.zeros(0))
        return Fitted(self.train, ratings, self.baseline.refit_users(ratings), [], self.scores, neighbours)


def _values(ratings: Ratings, merely_rated: float) -> np.ndarray:
    return np.where(ratings.liked, 1.0, merely_rated)


def _arrays(table: Any) -> tuple[np.ndarray, ...]:
    return table.indptr.astype(np.int64), table.indices.astype(np.int32, copy=False).view(np.uint32), table.data


def _at(table: sparse.csr_array, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    return table[row, column] if len(row) else np.zeros(0, table.dtype)


def _moments(train: Ratings, head: int, threads: int | None) -> tuple[np.ndarray, np.ndarray]:
    """X'WX and X'WY over the head, for inputs X and targets Y. W plays down the users who rate most."""
    items = np.argsort(-train.per_item, kind="stable")[: min(head, train.n_items)]
    inputs = matrix(train, _values(train, RATED_INPUT))[:, items]
    weight = np.maximum(train.per_user, 1) ** -0.5
    by_item = _arrays((inputs * (weight / np.average(weight, weights=train.per_user))[:, None]).tocsc())
    start, item, x = _arrays(inputs)
    by_user = start, item, x.astype(np.float32), np.where(x == 1, 1, RATED_TARGET).astype(np.float32)
    gram, cross = np.zeros((2, len(items), len(items)), np.float32)
    list(workers.run(lambda first: _add_moments(by_item, by_user, first, 8, gram, cross), range(8), threads))
    return gram, cross


def _ridge(gram: np.ndarray, cross: np.ndarray, penalty: float) -> np.ndarray:
    """The weights from each item to each other. None leads from an item to itself, as in Steck's EASE (2019)."""
    from scipy.linalg import blas, lapack  # slow to import, and only fitting needs it

    if not len(gram):
        return gram
    shrunk = gram.copy()
    np.fill_diagonal(shrunk, 2 * gram.diagonal() + penalty)  # a popular item's weights are shrunk more
    # Chapter 16's P is U U', for a triangular U. All is transposed here, as LAPACK stores matrices by column.
    root = lapack.strtri(lapack.spotrf(shrunk.T, overwrite_a=True)[0], overwrite_c=True)[0]
    half = blas.strmm(1, root, cross.T, side=1)
    half -= root * (np.einsum("ij,ij->i", root, half) / np.einsum("ij,ij->i", root, root))[:, None]
    return blas.strmm(1, root, half, side=1, trans_a=True, overwrite_b=True).T


@compiled
def _add_moments(by_item: tuple, by_user: tuple, first: int, step: int, gram: np.ndarray, cross: np.ndarray) -> None:
    (item_start, raters, weighted), (user_start, items, x, y) = by_item, by_user
    for item in range(first, len(gram), step):
        gram_row, cross_row = gram[item], cross[item]
        for p in range(item_start[item], item_start[item + 1]):
            weight = np.float32(weighted[p])
            for q in range(np.uint64(user_start[raters[p]]), np.uint64(user_start[raters[p] + 1])):
                gram_row[items[q]] += weight * x[q]
                cross_row[items[q]] += weight * y[q]


@compiled
def _top(
    from_own: np.ndarray, votes: tuple, rated: tuple, share: float, weight: np.ndarray, allowed: np.ndarray,
    total: np.ndarray, place: np.ndarray, score: np.ndarray,
) -> None:  # fmt: skip
    """Each row's best items, from the head and from what neighbours rated."""
    for row in range(len(from_own)):
        first, end = votes[0][row], votes[0][row + 1]
        own, voted, amount = from_own[row], votes[1][first:end], votes[2][first:end]
        for item in range(len(own)):
            total[item] = (1 - share) * own[item]
        for j in range(len(voted)):
            total[voted[j]] += weight[voted[j]] * amount[j]
        for item in rated[1][rated[0][row] : rated[0][row + 1]]:
            total[item] = 0.0
        floor = LEAST_SCORE
        for item in range(len(own)):
            if total[item] >= floor and allowed[item]:
                floor = _insert(item, total[item], place[row], score[row])
            total[item] = 0.0
        for item in voted:
            if total[item] >= floor and allowed[item]:
                floor = _insert(np.int64(item), total[item], place[row], score[row])
            total[item] = 0.0


@inner
def _insert(item: int, value: float, place: np.ndarray, score: np.ndarray) -> float:
    """Into a list that is best first, where the earlier item wins a tie. Returns the score that it takes to get in."""
    at = len(score)
    while at and (value, -item) > (score[at - 1], -place[at - 1]):
        at -= 1
        if at + 1 < len(score):
            place[at + 1], score[at + 1] = place[at], score[at]
    if at < len(score):
        place[at], score[at] = item, value
    return max(score[-1], LEAST_SCORE)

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
from ..engine.layout import Layout
from ..errors import InputError, check_count
from ..measures import LikedCosine, Measure, as_measure
from ..ratings import Ratings, matrix
from . import lists
from .model import Learnt, Model
from .predictor import Neighbours, Predictor
from .scores import RATED_INPUT, RATED_TARGET, Scores, moments, ridge, values

# The neighbours' share in the score of a head item, and their weight for any other item.
MIXES = [(share, weight) for share in (0.1, 0.3, 0.6) for weight in (share, 1.0)]
TUNING_HEAD, TUNING_USERS = 1500, 3000
BATCH = 250  # users in one task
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
        share, weight = self._learnt["mix"]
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
            weights = _ridges[key] = ridge(*moments(layout.ratings, self.head, self.threads), learnt["penalty"])
        return learnt | {"weights": weights}

    def _tuned(self, rest: Layout, held: Ratings, learnt: Learnt) -> Learnt:
        """By NDCG@10 on the held-out likes: the penalty in steps of 4 while that helps, and then the mix."""
        users = np.sort(np.random.default_rng(self.seed).permutation(np.flatnonzero(held.per_user))[:TUNING_USERS])
        gram, cross = moments(rest.ratings, min(self.head, TUNING_HEAD), self.threads)
        weights = cache(lambda penalty: ridge(gram.copy(), cross.copy(), penalty))
        scores = Scores(rest, learnt["measure"], self.k, len(gram))
        inputs, liked, anything = scores.inputs(rest.ratings, users), matrix(held), np.ones(len(held.items), bool)

        def prepared(first: int) -> tuple:
            some = slice(first, first + BATCH)
            return users[some], inputs[some], scores.votes(scores.nearest(scores.neighbours, users[some]))

        def summed_ndcg(weights: np.ndarray, mixes: tuple, batch: tuple) -> np.ndarray:
            some, inputs, votes = batch
            top = scores.top(inputs, weights, votes, mixes, 10, anything)
            listed, hits = top["score"] > 0, np.zeros(top.shape, bool)
            hits[listed] = _at(liked, some[listed.nonzero()[1]], scores.order[top["place"][listed]])
            return lists.ndcg(hits, held.per_user[some]).sum(axis=1)

        batches = list(workers.run(prepared, range(0, len(users), BATCH), self.threads))

        @cache
        def ndcg(penalty: float, *mixes: tuple[float, float]) -> np.ndarray:
            return np.sum([*workers.run(partial(summed_ndcg, weights(penalty), mixes), batches, self.threads)], axis=0)

        penalty, mix = learnt["penalty"], learnt["mix"]
        for step in 4, 1 / 4:
            while 1 < penalty * step < 1e6 and ndcg(penalty * step, mix) > ndcg(penalty, mix):
                penalty *= step
        return {"penalty": penalty, "mix": [mix, *MIXES][ndcg(penalty, mix, *MIXES).argmax()]}

    def _build(self, layout: Layout, learnt: Learnt) -> Predictor:
        scores = Scores(layout, learnt["measure"], learnt["k"], len(learnt["weights"]))
        return Fitted(layout.ratings, layout.ratings, layout.biases, [], scores, scores.neighbours)

    @property
    def _scores(self) -> Scores:
        return self._fitted.scores  # type: ignore[attr-defined]

    def _sides(self, fitted: Any) -> list[tuple[Neighbours, int]]:
        return [(fitted.neighbours, max(self._scores.k, 1))]

    def _lists(
        self, fitted: Any, users: np.ndarray, n: int, allowed: np.ndarray, least: int, orders: Sequence[str]
    ) -> list[pd.DataFrame]:
        scores, weights, mix = self._scores, self._learnt["weights"], self._learnt["mix"]
        inputs = scores.inputs(fitted.asking, users)

        def batch(first: int) -> pd.DataFrame:
            some = slice(first, first + BATCH)
            nearest = scores.nearest(fitted.neighbours, users[some])
            top = scores.top(inputs[some], weights, scores.votes(nearest), [mix], n, allowed)[0]
            row, top = np.nonzero(top["score"])[0], top[top["score"] > 0]
            found = {"user": first + row, "item": scores.order[top["place"]], "score": top["score"]}
            raters = _at(nearest.astype(bool).astype(np.int32) @ scores.rated, row, found["item"])
            source = np.where(top["vote"] > top["score"] / 2, "neighbours", "own ratings")
            return pd.DataFrame(found | {"neighbours": raters, "source": source})

        table = pd.concat(workers.run(batch, range(0, max(len(users), 1), BATCH), self.threads), ignore_index=True)
        if len(extra := lists.fillers(fitted.asking, users, table, n, fitted.train.per_item, allowed)):
            table = pd.concat([table, extra.assign(score=0.0, neighbours=0, source="popular")])
            table = table.sort_values("user", kind="stable", ignore_index=True)
        table.insert(3, "prediction", fitted.estimate(users[table["user"]], table["item"].to_numpy(), 1).rating)
        return [table]

    def _why(self, fitted: Any, user: int, item: int) -> pd.DataFrame:
        scores, train, own = self._scores, fitted.train, fitted.asking.take(fitted.asking.user == user)
        place, head, (share, tail_weight) = scores.place[item], scores.head, self._learnt["mix"]
        own = own.take((scores.place[own.item] < head) & (place < head) & (own.item != item))
        weights = self._learnt["weights"][scores.place[own.item], place].astype(float) if len(own) else np.zeros(0)
        mine = {"term": "own rating", "neighbour": train.items.given[own.item].astype(object), "rating": own.rating}
        mine |= {} if train.titles is None else {"title": train.titles[own.item]}
        mine |= {"weight": weights, "contribution": (1 - share) * values(own, RATED_INPUT) * weights}

        raters = train.take(train.item == item)
        shares = scores.nearest(fitted.neighbours, np.array([user])).toarray()[0, raters.user]
        raters, shares = raters.take(shares > 0), shares[shares > 0]
        theirs = {"term": "similar user", "neighbour": train.users.given[raters.user].astype(object)}
        theirs |= {"rating": raters.rating, "weight": shares}
        theirs["contribution"] = (share if place < head else tail_weight) * values(raters, RATED_TARGET) * shares

        table = pd.concat(map(pd.DataFrame, [mine, theirs])).sort_values("contribution", ascending=False, kind="stable")
        if (total := table["contribution"].sum()) <= 0:
            table = pd.concat([table, pd.DataFrame({"term": ["popular"], "contribution": 0 - total})])
        return table.reset_index(drop=True)


@dataclass(frozen=True)
class Fitted(Predictor):
    scores: Scores
    neighbours: Neighbours

    def for_newcomers(self, ratings: Ratings) -> "Fitted":
        neighbours = self.neighbours.for_newcomers(ratings, np.zeros(0))
        return Fitted(self.train, ratings, self.baseline.refit_users(ratings), [], self.scores, neighbours)


def _at(table: sparse.csr_array, row: np.ndarray, column: np.ndarray) -> np.ndarray:
    return table[row, column] if len(row) else np.zeros(0, table.dtype)

"""`Validation`: the NDCG of any penalty and mix, on likes held out of the training data."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ...core.matrix import RatingMatrix
from ...engine import workers
from ..lists import ndcg
from .ridge import moments_of, solve
from .scoring import Mix, Scorer, in_batches, ridge_scores
from .selection import NOTHING, best_places
from .votes import Batch

MOST_USERS = 3000
LIST_LENGTH = 10
SHORTLIST = 30  # of the tail's items for each user; no other could reach their top ten


class Shortlist(NamedTuple):
    """The places that could be on a batch's lists, with [row, user] arrays over them."""

    batch: Batch
    places: np.ndarray
    votes: np.ndarray
    is_free: np.ndarray  # the user does not have the item
    is_liked: np.ndarray


class Validation:
    """What a setting does not change is worked out once."""

    def __init__(self, scorer: Scorer, likes: RatingMatrix, seed: int, threads: int | None) -> None:
        self._scorer = scorer
        self._likes = likes
        self._threads = threads
        shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(likes.per_user))
        self._users = np.sort(shuffled[:MOST_USERS])
        moments = moments_of(scorer.catalogue, threads)
        self._weights = cache(lambda penalty: solve(moments.copy(), penalty))
        self._shortlists = cache(self._make_shortlists)
        self._ridge = cache(self._make_ridge)
        self.by_user = cache(self._by_user)

    def ndcg(self, penalty: float, mix: Mix) -> float:
        """Return the mean NDCG."""
        return float(self.by_user(penalty, mix).mean())

    def sizes(self, penalty: float, mix: Mix) -> tuple[float, float]:
        """Return the mean of the users' highest ridge scores, and that of their highest votes."""
        lists = self._shortlists(mix.memory, mix.smoothing, mix.sharpening)
        ridges = self._ridge(penalty, mix.memory)

        def size(parts: list[np.ndarray]) -> float:
            free = (
                part * each.is_free[: len(part)] for part, each in zip(parts, lists, strict=True)
            )
            highest = np.hstack([np.sort(part, axis=0)[-LIST_LENGTH:] for part in free])
            return float(highest.mean()) if highest.size else 0.0

        return size(ridges), size([each.votes for each in lists])

    def _by_user(self, penalty: float, mix: Mix) -> np.ndarray:
        weights = self._scorer.item_weights(mix)
        lists = self._shortlists(mix.memory, mix.smoothing, mix.sharpening)
        hits = []
        for shortlist, ridge in zip(lists, self._ridge(penalty, mix.memory), strict=True):
            scores = weights.at(shortlist.places).scores(ridge, shortlist.votes.copy())
            scores *= shortlist.is_free
            best = best_places(scores, LIST_LENGTH)
            hits.append(np.take_along_axis(shortlist.is_liked.T, best, axis=1) & (best != NOTHING))
        return ndcg(np.vstack(hits), self._likes.per_user[self._users])

    def _make_ridge(self, penalty: float, memory: float) -> list[np.ndarray]:
        batches = (self._scorer.batch(users, memory) for users in in_batches(self._users))
        return [
            np.ascontiguousarray(ridge_scores(each, self._weights(penalty))) for each in batches
        ]

    def _make_shortlists(
        self, memory: float, smoothing: float, sharpening: float
    ) -> list[Shortlist]:
        scorer = self._scorer.with_walk(smoothing, sharpening)
        catalogue = scorer.catalogue
        head = scorer.catalogue.head
        likes = self._likes.sparse()
        most_popular = np.argsort(-scorer.popularity[catalogue.item_at], kind="stable")[:SHORTLIST]
        promise = np.sqrt(scorer.growth[head:, None]).astype(np.float32)

        def shortlist(users: np.ndarray) -> Shortlist:
            batch = scorer.batch(users, memory)
            votes = scorer.voting.votes.times(scorer.voters(batch).weight)
            place, column = batch.entries
            votes[place, column] = np.nan  # never among the best
            in_tail = best_places(votes[head:] * promise, SHORTLIST)
            wanted = [np.arange(head), head + in_tail[in_tail != NOTHING], most_popular]
            places = np.unique(np.concatenate(wanted))
            is_liked = likes[users][:, catalogue.item_at[places]].toarray().T
            votes = votes[places]
            return Shortlist(batch, places, np.nan_to_num(votes), ~np.isnan(votes), is_liked)

        return list(workers.run(shortlist, in_batches(self._users), self._threads))

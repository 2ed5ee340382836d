"""Choosing `Recommender`'s penalty and mix on a random part, and its use of time on the latest."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from ..core.log import Log
from ..core.matrix import RatingMatrix, in_fold
from ..engine import parallel
from ..engine.index import RatingIndex
from ..measures.base import Measure
from .lists import ndcg
from .terms import (
    NOTHING,
    Catalogue,
    Mix,
    Ridge,
    best_places,
    in_batches,
    mixed,
    moments_of,
    most_popular,
    solve,
    voting_term,
)

DEFAULT_PENALTY = 240.0
PENALTY_STEP = 2
DEFAULT_MIX = Mix(0.25, 0.25)
SHARES = (0.1, 0.25, 0.5, 0.75)
WALKS = ((30.0, 0.9), (3.0, 0.9), (3.0, 1.1))  # smoothing and sharpening
TRENDS = (0.0, 0.5, 1.0, 1.5)
MEMORIES = (np.inf, 30.0)
POPULAR = (0.0, 0.5, 1.5, 5.0)  # in sizes of a high score
LARGEST_HEAD = 1500  # keeps tuning quick
LATEST_SHARES = (0.1, 0.2, 0.4)
ENOUGH_USERS = 100
CONVINCING = 2  # standard errors: the best of forty mixes often gains one by luck
MOST_USERS = 3000
LIST_LENGTH = 10
SHORTLIST = 30  # of the tail's items for each user; no other could reach their top ten


@dataclass(frozen=True)
class MixTuner:
    """The model's own settings. The defaults stay unless others are convincingly better."""

    measure: Measure | None
    k: int
    head: int
    seed: int
    threads: int | None

    def tune(self, log: Log, uses_time: bool) -> tuple[float, Mix]:
        """Return the penalty and the mix."""
        pairs = len(log.matrix)
        folds = min(10 if pairs > 300_000 else 5, pairs)
        penalty = DEFAULT_PENALTY
        mix = DEFAULT_MIX
        if folds > 1 and (self.head or self.measure is None):
            is_held = in_fold(pairs, 0, folds, self.seed)
            rest = log.take_pairs(~is_held)
            likes = _likes(rest, log.take_pairs(is_held))
            if len(likes):
                penalty, mix = self._tune_parts(Validation(self, rest, likes, uses_time=False))
        if uses_time:
            rest, likes = _latest_part(log)
            if len(likes):
                mix = _tune_time(Validation(self, rest, likes, uses_time=True), penalty, mix)
        return penalty, mix

    def _tune_parts(self, validation: "Validation") -> tuple[float, Mix]:
        def in_one_unit(penalty: float, mix: Mix) -> Mix:
            of_ridge, of_votes = validation.sizes(penalty, mix)
            return replace(mix, unit=of_ridge / of_votes if min(of_ridge, of_votes) > 0 else 1.0)

        def merit(penalty: float) -> float:
            return validation.ndcg(penalty, in_one_unit(penalty, DEFAULT_MIX))

        penalty = _climb(cache(merit)) if self.head else DEFAULT_PENALTY
        mixes = []
        for smoothing, sharpening in WALKS if self.measure is None else WALKS[:1]:
            usual = replace(DEFAULT_MIX, smoothing=smoothing, sharpening=sharpening)
            usual = in_one_unit(penalty, usual)
            mixes.append(usual)
            for share in SHARES:
                tail_weights = share, (1 + share) / 2, 1.0
                mixes += [replace(usual, share=share, tail_weight=each) for each in tail_weights]
        best = _best(validation, penalty, mixes)
        usual = in_one_unit(DEFAULT_PENALTY, DEFAULT_MIX)
        gain = validation.by_user(penalty, best) - validation.by_user(DEFAULT_PENALTY, usual)
        has_proven_defaults = self.measure is None  # they were chosen for the walk
        if not has_proven_defaults or gain.mean() > CONVINCING * _standard_error(gain):
            return penalty, best
        return DEFAULT_PENALTY, usual


def _tune_time(validation: "Validation", penalty: float, mix: Mix) -> Mix:
    """Stay as near to recently popular items as the held-out part allows.

    Few users may span a cut in time, and the best mix for them may be a fluke. So any mix within
    a standard error of the best will do, and the one that leans most on recent events wins.
    """
    of_ridge, of_votes = validation.sizes(penalty, mix)
    size = of_ridge or of_votes * mix.unit * mix.tail_weight or 1.0
    mixes = [
        replace(mix, memory=memory, trend=trend, popular=popular * size)
        for memory, trend, popular in product(MEMORIES, TRENDS, POPULAR)
    ]
    best = validation.by_user(penalty, _best(validation, penalty, mixes))

    def is_good_enough(mix: Mix) -> bool:
        loss = best - validation.by_user(penalty, mix)
        return bool(loss.mean() <= _standard_error(loss))

    def leaning(mix: Mix) -> tuple[float, float]:
        return mix.popular, validation.ndcg(penalty, mix)

    return max(filter(is_good_enough, mixes), key=leaning)


def _standard_error(values: np.ndarray) -> float:
    return float(values.std() / np.sqrt(len(values)))


def _best(validation: "Validation", penalty: float, mixes: Iterable[Mix]) -> Mix:
    return max(mixes, key=lambda mix: validation.ndcg(penalty, mix))


def _climb(merit: Callable[[float], float]) -> float:
    """Move the penalty in steps, up and then down, for as long as that helps."""
    penalty = DEFAULT_PENALTY
    for step in PENALTY_STEP, 1 / PENALTY_STEP:
        while 1 < penalty * step < 1e6 and merit(penalty * step) > merit(penalty):
            penalty *= step
    return penalty


def _likes(rest: Log, held: Log) -> RatingMatrix:
    """Return the held-out pairs that a list could hit: new likes, of a user who has others."""
    pairs = held.matrix
    has_others = rest.matrix.per_user[pairs.user] > 0
    return pairs.take(pairs.liked & has_others & ~rest.matrix.holds(pairs.user, pairs.item))


def _latest_part(log: Log) -> tuple[Log, RatingMatrix]:
    """Hold out the latest tenth of the rows, or more if too few of its users were there before."""
    for share in LATEST_SHARES:
        is_held = log.is_latest(share)
        rest = log.take(~is_held)
        likes = _likes(rest, log.take(is_held))
        if likes.n_users >= ENOUGH_USERS:
            break
    return rest, likes


class Shortlist(NamedTuple):
    """The places that could be on a batch's lists, with [row, user] arrays over them."""

    places: np.ndarray
    votes: np.ndarray
    is_free: np.ndarray  # the user does not have the item
    is_liked: np.ndarray


class Validation:
    """The NDCG of any penalty and mix. What a setting does not change is worked out once."""

    def __init__(self, tuner: MixTuner, rest: Log, likes: RatingMatrix, uses_time: bool) -> None:
        head_items = most_popular(rest.matrix, min(tuner.head, LARGEST_HEAD))
        self._catalogue = Catalogue(rest, head_items, uses_time)
        self._tuner = tuner
        self._rest = rest
        self._index = RatingIndex(rest.matrix)
        self._likes = likes
        shuffled = np.random.default_rng(tuner.seed).permutation(np.flatnonzero(likes.per_user))
        self._users = np.sort(shuffled[:MOST_USERS])
        moments = moments_of(self._catalogue, tuner.threads)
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
        weights = mix.by_place(self._catalogue)
        lists = self._shortlists(mix.memory, mix.smoothing, mix.sharpening)
        hits = []
        for shortlist, ridge in zip(lists, self._ridge(penalty, mix.memory), strict=True):
            scores = mixed([ridge, shortlist.votes], weights[:, shortlist.places])
            scores *= shortlist.is_free
            best = best_places(scores, LIST_LENGTH)
            hits.append(np.take_along_axis(shortlist.is_liked.T, best, axis=1) & (best != NOTHING))
        return ndcg(np.vstack(hits), self._likes.per_user[self._users], LIST_LENGTH)

    def _make_ridge(self, penalty: float, memory: float) -> list[np.ndarray]:
        ridge = Ridge(self._weights(penalty))
        batches = (self._catalogue.batch(self._rest, us, memory) for us in in_batches(self._users))
        return [np.ascontiguousarray(ridge.scores(batch)) for batch in batches]

    def _make_shortlists(
        self, memory: float, smoothing: float, sharpening: float
    ) -> list[Shortlist]:
        catalogue = self._catalogue
        walk = replace(DEFAULT_MIX, smoothing=smoothing, sharpening=sharpening)
        voting = voting_term(catalogue, self._index, self._tuner.measure, self._tuner.k, walk)
        head = catalogue.head
        likes = self._likes.sparse()
        of_late = np.argsort(-catalogue.popularity[catalogue.item_at], kind="stable")[:SHORTLIST]
        promise = np.sqrt(catalogue.growth[head:, None]).astype(np.float32)

        def shortlist(users: np.ndarray) -> Shortlist:
            batch = catalogue.batch(self._rest, users, memory)
            votes = voting.scores(batch)
            votes[batch.inputs.column, batch.column] = np.nan  # never among the best
            in_tail = best_places(votes[head:] * promise, SHORTLIST)
            wanted = [np.arange(head), head + in_tail[in_tail != NOTHING], of_late]
            places = np.unique(np.concatenate(wanted))
            is_liked = likes[users][:, catalogue.item_at[places]].toarray().T
            votes = votes[places]
            return Shortlist(places, np.nan_to_num(votes), ~np.isnan(votes), is_liked)

        return list(parallel.run(shortlist, in_batches(self._users), self._tuner.threads))

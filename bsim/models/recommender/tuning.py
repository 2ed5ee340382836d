"""Choosing the penalty and the mix on a random part, and the part of time on the latest one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np

from ...core.matrix import RatingMatrix
from ...core.splits import in_fold, is_latest
from ...engine.layout import Layout
from ...measures import Measure
from .inputs import Catalogue, most_popular
from .scoring import Mix, Scorer
from .validation import Validation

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


@dataclass(frozen=True)
class Tuner:
    """The model's own settings. The defaults stay unless others are convincingly better."""

    measure: Measure | None
    k: int
    head: int
    seed: int
    threads: int | None

    def tune(self, train: RatingMatrix, time: np.ndarray | None) -> tuple[float, Mix]:
        """Return the penalty and the mix."""
        folds = min(10 if len(train) > 300_000 else 5, len(train))
        penalty = DEFAULT_PENALTY
        mix = DEFAULT_MIX
        if folds > 1 and (self.head or self.measure is None):
            at_random = self._validation(train, None, in_fold(len(train), 0, folds, self.seed))
            if at_random:
                penalty, mix = self._tune_parts(at_random)
        if time is not None:
            on_the_latest = self._validation(train, time, _latest_part(train, time))
            if on_the_latest:
                mix = _tune_time(on_the_latest, penalty, mix)
        return penalty, mix

    def _validation(
        self, train: RatingMatrix, time: np.ndarray | None, is_held: np.ndarray
    ) -> Validation | None:
        rest = train.take(~is_held)
        likes = train.take(_can_be_scored(train, is_held))
        if not len(likes):
            return None
        catalogue = Catalogue(Layout(rest), most_popular(rest, min(self.head, LARGEST_HEAD)))
        rest_time = None if time is None else time[~is_held]
        scorer = Scorer.of(catalogue, rest_time, self.measure, self.k, DEFAULT_MIX)
        return Validation(scorer, likes, self.seed, self.threads)

    def _tune_parts(self, validation: Validation) -> tuple[float, Mix]:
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


def _tune_time(validation: Validation, penalty: float, mix: Mix) -> Mix:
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


def _best(validation: Validation, penalty: float, mixes: Iterable[Mix]) -> Mix:
    return max(mixes, key=lambda mix: validation.ndcg(penalty, mix))


def _climb(merit: Callable[[float], float]) -> float:
    """Move the penalty in steps, up and then down, for as long as that helps."""
    penalty = DEFAULT_PENALTY
    for step in PENALTY_STEP, 1 / PENALTY_STEP:
        while 1 < penalty * step < 1e6 and merit(penalty * step) > merit(penalty):
            penalty *= step
    return penalty


def _can_be_scored(train: RatingMatrix, is_held: np.ndarray) -> np.ndarray:
    """Tell which held-out ratings are likes of a user who has others."""
    has_others = np.bincount(train.user[~is_held], minlength=train.shape[0]) > 0
    return is_held & train.liked & has_others[train.user]


def _latest_part(train: RatingMatrix, time: np.ndarray) -> np.ndarray:
    """Hold out the latest tenth, or more if too few of its users were there before."""
    for share in LATEST_SHARES:
        is_held = is_latest(time, np.zeros(len(time)), share)
        if len(np.unique(train.user[_can_be_scored(train, is_held)])) >= ENOUGH_USERS:
            break
    return is_held

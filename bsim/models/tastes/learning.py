"""Fitting: users and items update their posteriors in turn, and each turn refits their prior."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from ...core.matrix import RatingMatrix
from ...core.progress import progress
from ...core.stored import Stored
from ...engine.products import Rows
from .beliefs import Beliefs, Prior, updated
from .priors import PriorFit, PriorLearner

ROUNDS = 20
ROUNDS_AT_ONE_SCALE = 2  # the first errors say nothing yet of who is erratic
FEWEST_FACTORS = 3
MOST_FACTORS = 30
FIRST_SD = 0.1
FIRST_PRECISION = 10.0
LEAST_NOISE = 1e-3


@dataclass(frozen=True)
class FactorsFit(Stored):
    """What `Factors` learns. Any user's posterior follows from it, and from their ratings."""

    mean: float
    sd: float
    noise: float  # a variance, in units of sd^2
    items: Beliefs  # the last row is that of an item without ratings
    user_prior: PriorFit


def usual_factors(train: RatingMatrix) -> int:
    """Allow three factors for every two ratings that a user or an item has on average."""
    per_row = len(train) / (train.n_users + train.n_items)
    return int(np.clip(1.5 * per_row, FEWEST_FACTORS, MOST_FACTORS))


def standardised(ratings: RatingMatrix, mean: float, sd: float) -> Rows:
    """Return each user's ratings, in sds from the mean."""
    return Rows.of(ratings.sparse((ratings.rating - mean) / sd))


@threadpool_limits.wrap(limits=1, user_api="blas")  # its products are small, and ours has threads
def learn(train: RatingMatrix, factors: int, seed: int, threads: int | None) -> FactorsFit:
    """Run variational Bayes."""
    mean = train.mean
    sd = float(train.rating.std()) or 1.0
    train = replace(train, shape=(train.shape[0], train.shape[1] + 1))
    rng = np.random.default_rng(seed)
    users = _Side(train, mean, sd, factors, rng, threads)
    items = _Side(train.transpose(), mean, sd, factors, rng, threads)

    noise = 1.0
    for turn in progress(range(ROUNDS), unit="round"):
        for side, other in (users, items), (items, users):
            error = side.update(other.beliefs, noise, rescale=turn >= ROUNDS_AT_ONE_SCALE)
            noise = max(error / len(train), LEAST_NOISE)
    return FactorsFit(mean, sd, noise, items.beliefs, users.learner.fit())


class _Side:
    """The users, or on the transposed ratings the items."""

    def __init__(
        self,
        ratings: RatingMatrix,
        mean: float,
        sd: float,
        factors: int,
        rng: np.random.Generator,
        threads: int | None,
    ) -> None:
        self._ratings = standardised(ratings, mean, sd)
        self._threads = threads
        self.learner = PriorLearner(ratings, int(rng.integers(2**32)), threads)
        count = ratings.shape[0]
        self._prior = np.zeros((count, factors + 1)), FIRST_PRECISION * np.eye(factors + 1)

        first = np.zeros((count, factors + 2), np.float32)
        first[:, :factors] = rng.normal(0, FIRST_SD, (count, factors))
        first[:, -1] = 1
        a, b = np.tril_indices(factors + 2)
        self.beliefs = Beliefs(
            first, np.ascontiguousarray(first[:, a] * first[:, b]), np.ones(count)
        )

    def update(self, others: Beliefs, noise: float, rescale: bool) -> float:
        """Take one turn, and return the total squared error, in units of the noise scales."""
        prior = Prior(*self._prior, noise)
        scale = self.beliefs.noise_scale
        self.beliefs, errors = updated(
            self._ratings, others, prior, scale, int(rescale), self._threads
        )
        self._prior = self.learner.learn(self.beliefs)
        return float((errors / self.beliefs.noise_scale).sum())

"""The prior on a user's taste, from *which* items they chose to rate. Items get theirs alike."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...core.matrix import RatingMatrix
from ...core.stored import Stored
from ...engine.products import Rows, top_directions
from .beliefs import Beliefs, places

if TYPE_CHECKING:
    from scipy import sparse

DIRECTIONS = 200
PENALTY = 0.6
ROUNDS = 2  # the regression needs the span of the top directions only roughly


@dataclass(frozen=True)
class PriorFit(Stored):
    """A prior mean is the sum of `by_choice` over a row's choices, plus two more terms."""

    by_choice: np.ndarray
    by_count: np.ndarray  # times log(1 + count)
    constant: np.ndarray
    precision: np.ndarray

    def mean_of(self, ratings: RatingMatrix) -> np.ndarray:
        """Return the prior mean of each user of some ratings."""
        of_choices = Rows.of(choices(ratings)).times(self.by_choice)
        return of_choices + np.outer(np.log1p(ratings.per_user), self.by_count) + self.constant


def choices(ratings: RatingMatrix) -> "sparse.csr_array":
    """Return each user's row of ones, over the root of their count."""
    return ratings.sparse(ratings.per_user[ratings.user] ** -0.5)


class PriorLearner:
    """A ridge regression from features of each user's choices to their posterior mean."""

    def __init__(self, ratings: RatingMatrix, seed: int, threads: int | None) -> None:
        chosen = choices(ratings).astype(np.float32)
        rank = min(DIRECTIONS, len(ratings) // (2 * max(ratings.shape)) * 20 + 20)
        _, self._directions = top_directions(chosen, rank, seed, threads, ROUNDS)
        log_count = np.log1p(ratings.per_user)
        self._is_rated = ratings.per_user > 0
        self._mean_log_count = log_count[self._is_rated].mean()
        more = np.column_stack([log_count - self._mean_log_count, np.ones(len(log_count))])
        along = Rows.of(chosen).times(self._directions, threads)
        self._features = np.hstack([along, more], dtype=np.float32)
        rated = self._features[self._is_rated].astype(float)
        self._inverse = np.linalg.inv(rated.T @ rated + PENALTY * np.eye(rated.shape[1]))
        self._weights = np.zeros(0)
        self._precision = np.zeros(0)

    def learn(self, beliefs: Beliefs) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's new prior mean, and the precision that they share."""
        share = (self._is_rated / self._is_rated.sum()).astype(np.float32)
        means = beliefs.mean[:, :-1] * self._is_rated[:, None]
        self._weights = self._inverse @ (self._features.T @ means)
        prior = self._features @ self._weights.astype(np.float32)
        # E[(t - prior)(t - prior)'], averaged over the rows.
        second_moment = (share @ beliefs.moments)[places(means.shape[1])].astype(float)
        weighted_prior = prior.T * share
        cross = weighted_prior @ means
        covariance = second_moment - cross - cross.T + weighted_prior @ prior
        self._precision = np.linalg.inv(covariance + 1e-6 * np.eye(len(covariance)))
        return prior.astype(float), self._precision

    def fit(self) -> PriorFit:
        """Return the latest regression, in the form that also serves a new user."""
        by_count = self._weights[-2]
        by_choice = self._directions @ self._weights[:-2]
        constant = self._weights[-1] - self._mean_log_count * by_count
        return PriorFit(by_choice, by_count, constant, self._precision)

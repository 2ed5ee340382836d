"""Summaries of a block's errors, small enough to send back from a cluster."""

from typing import NamedTuple

import numpy as np

from ..engine.compiling import compiled, pasted, vectorised
from ..engine.ranking import TINY
from ..engine.selection import Sums
from .folds import Thresholds
from .tasks import Block

COUNT, ABSOLUTE, SQUARED = range(3)  # the totals of some errors


class Exam(NamedTuple):
    """A block's test ratings, for compiled code."""

    baseline: np.ndarray
    truth: np.ndarray
    low: float
    high: float

    @classmethod
    def of(cls, block: Block) -> "Exam":
        """Take them from a block."""
        scale = block.fold.train.scale
        return cls(block.baseline, block.fold.truth[block.pairs], scale.low, scale.high)


def error_totals(block: Block, few: Thresholds) -> np.ndarray:
    """Return the three totals as [model, K, is cold, is niche, is covered, total]."""
    is_cold = block.fold.user_sizes(block.pairs) < few.cold
    is_niche = block.fold.item_sizes(block.pairs) < few.niche
    kind = 4 * is_cold + 2 * is_niche + (block.sums.found > 0)
    models, _, ks = block.sums.total.shape
    totals = np.zeros((models, 8, ks, 3))
    _add_errors(Exam.of(block), block.sums, block.damping, kind, totals)
    return totals.swapaxes(1, 2).reshape(models, ks, 2, 2, 2, 3)


def absolute_errors(block: Block, dampings: np.ndarray | None) -> np.ndarray:
    """Return the total absolute error as [model, K, damping]; with None, at each model's own."""
    models, _, ks = block.sums.total.shape
    grid = block.damping[:, None] if dampings is None else np.tile(dampings, (models, 1))
    totals = np.ascontiguousarray(block.sums.total.swapaxes(1, 2))
    weights = np.ascontiguousarray(block.sums.weight.swapaxes(1, 2))
    errors = np.empty((models, ks, grid.shape[1]))
    _sum_absolute_errors(Exam.of(block), totals, weights, np.ascontiguousarray(grid), errors)
    return errors


def user_errors(block: Block) -> tuple[np.ndarray, np.ndarray]:
    """Return the block's users, and their total absolute errors as [model, user, K]."""
    user = block.fold.test.matrix.user[block.pairs]
    order = np.argsort(user, kind="stable")
    users, first = np.unique(user[order], return_index=True)
    errors = abs(block.predictions() - block.fold.truth[block.pairs, None])
    return users, np.add.reduceat(errors[:, order], first, axis=1)


@pasted
def _error(exam: Exam, pair: int, total: float, weight: float) -> float:
    prediction = exam.baseline[pair] + total / max(weight, TINY)
    return abs(min(max(prediction, exam.low), exam.high) - exam.truth[pair])


@compiled
def _add_errors(
    exam: Exam, sums: Sums, damping: np.ndarray, kind: np.ndarray, out: np.ndarray
) -> None:
    models, pairs, ks = sums.total.shape
    for model in range(models):
        for pair in range(pairs):
            totals = out[model, kind[model, pair]]
            for k in range(ks):
                weight = sums.weight[model, pair, k] + damping[model]
                error = _error(exam, pair, sums.total[model, pair, k], weight)
                totals[k, COUNT] += 1
                totals[k, ABSOLUTE] += error
                totals[k, SQUARED] += error * error


@vectorised
def _sum_absolute_errors(
    exam: Exam, totals: np.ndarray, weights: np.ndarray, dampings: np.ndarray, out: np.ndarray
) -> None:
    for model, k, column in np.ndindex(out.shape):
        total = totals[model, k]
        weight = weights[model, k]
        damping = dampings[model, column]
        error = 0.0
        for pair in range(len(exam.truth)):
            error += _error(exam, pair, total[pair], weight[pair] + damping)
        out[model, k, column] = error

"""Ratings that are held out of the training set, for `Blend` to learn on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.matrix import RatingMatrix
from ...engine.biases import PENALTIES, Biases, fit_biases
from ...engine.layout import Layout

HELD_OUT = 30_000  # enough ratings to learn two dozen weights
PENALTY_GRID = (PENALTIES, (5.0, 3.0), (2.0, 3.0), (8.0, 15.0))
WEIGHT_SD = 0.3  # of the prior on each weight; with few ratings the blend falls back on the biases


class Validation(NamedTuple):
    """Some held-out ratings, and the layout and the biases of the rest."""

    layout: Layout
    biases: Biases
    held: RatingMatrix


def hold_out(train: RatingMatrix, seed: int) -> list[Validation]:
    """Split off as many folds as give enough ratings, with the penalties that suit them best."""
    folds = min(len(train), 10 if len(train) > 10 * HELD_OUT else 5)
    needed = min(folds, math.ceil(HELD_OUT * folds / len(train)))
    splits = [train.split(fold, folds, seed) for fold in range(needed)]

    def squared_error(fits: list[Biases]) -> float:
        errors = [fit.residuals(held) for fit, (_, held) in zip(fits, splits, strict=True)]
        return sum(np.square(error).sum() for error in errors)

    candidates = [[fit_biases(rest, each) for rest, _ in splits] for each in PENALTY_GRID]
    best = min(candidates, key=squared_error)
    return [
        Validation(Layout(rest), fit, held) for (rest, held), fit in zip(splits, best, strict=True)
    ]


def residuals(validations: Sequence[Validation]) -> np.ndarray:
    """Return what the biases miss of all held-out ratings: the target of the blend."""
    return np.concatenate([part.biases.residuals(part.held) for part in validations])


def ridge_weights(features: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Fit a linear model, with a normal prior on each weight."""
    noise = max(np.square(target).sum() / max(len(target), 1), 1e-12)
    penalty = noise / WEIGHT_SD**2 * np.eye(features.shape[1])
    return np.linalg.solve(features.T @ features + penalty, features.T @ target)

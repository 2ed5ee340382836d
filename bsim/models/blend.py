"""`Blend`: biases, similar users and similar items, weighted on ratings held out of the training set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..biases import PENALTY_GRID, Biases
from ..engine.layout import Layout
from ..engine.search import Borrowed
from ..errors import check_count, check_number
from ..measures import MEASURES, Bayesian, Measure, PearsonBaseline, as_measure, by_walk
from ..ratings import Ratings
from .fitted import Fitted, Side
from .model import Model
from .neighbourhood import Neighbourhood
from .spread import Spread, clues_from
from .standing import Standing, traits

KS = np.array([10, 30, 100])
DAMPINGS = np.array([2.0, 6.0, 12.0])  # in units of a near neighbour's typical similarity
HELD_OUT = 30_000  # enough ratings to learn two dozen weights
WEIGHT_SD = 0.3  # of the prior on each weight; with few ratings the blend falls back on the biases

_BS = [(1, 0.05, 0), (1, 0.1, 0), (1, 0.2, 0.1), (0.5, 0.1, 0), (2, 0.3, 0), (0, 1, 0)]
CANDIDATES: dict[str, list[Any]] = {
    "bs": [Bayesian(beta1, beta2, c, delta=0) for c, beta1, beta2 in _BS],
    "pearson_baseline": [PearsonBaseline(shrinkage) for shrinkage in (10, 25, 100, 400)],
}


class Rehearsal(NamedTuple):
    """A part of the training ratings held out, and what is learnt without it."""

    layout: Layout
    biases: Biases
    held: Ratings

    def borrow(self, measures: list[Measure], by_item: bool, threads: int | None) -> Borrowed:
        hood = Neighbourhood(self.layout, measures, self.biases.residuals(self.layout.ratings), by_item)
        return hood.borrow(self.held.user, self.held.item, KS, None, threads)


@dataclass(eq=False, repr=False)
class Blend(Model):
    """The most accurate model here. It has no latent factors, so `explain` adds up.

    measure: a name in CANDIDATES has its settings learnt for each side; any other is used as it is.
    overlap: also borrow by Jaccard x MSD, which looks at which items were rated at all.
    """

    measure: Measure | str | None = "bs"
    overlap: bool = True
    seed: int = 0
    threads: int | None = None

    @property
    def sides_(self) -> pd.DataFrame:
        """What was learnt: each side's measure, and the weight of its offset at each K."""
        return pd.DataFrame(
            {"by": "item" if side.hood.by_item else "user", "measure": repr(side.hood.measures[0])}
            | {f"K = {k}": weight for k, weight in zip(side.ks, side.weights, strict=True)}
            for side in self._fitted.sides
        )

    def predict_interval(self, users: Any, items: Any, level: float | Sequence[float] = 0.8) -> pd.DataFrame:
        """Each prediction, with a range that should hold the rating this share of the time.

        Several levels give one block of rows each.
        """
        for each in (levels := np.atleast_1d(level).tolist()):
            check_number("level", each, 0, 1)
        fitted, user, item = self._pairs(users, items)
        rating = fitted.estimate(user, item, self.threads).rating
        clues = clues_from(self._fitted, fitted, user, item, rating)
        blocks = []
        for each in levels:
            low, high = (rating + self.spread_.margins(clues, each)).clip(*fitted.train.scale.values[[0, -1]])
            blocks.append(pd.DataFrame({"prediction": rating, "low": low, "high": high, "level": each}))
        return pd.concat(blocks, ignore_index=True)

    def _check(self) -> None:
        check_count("seed", self.seed, 0)
        if self.measure is not None:
            as_measure(self.measure)

    def _fit(self, layout: Layout) -> Fitted:
        train, unit = layout.ratings, float(layout.ratings.rating.std())
        rehearsals = _rehearsals(train, self.seed)
        chosen = [(self._choose(rehearsals, by_item), by_item) for by_item in (False, True) if self.measure]
        chosen += [(MEASURES["jaccard_msd"], by_item) for by_item in (False, True) if self.overlap]

        columns, dampings = ([np.vstack([traits(r.layout.ratings, r.biases, r.held, unit) for r in rehearsals])], [])
        for measure, by_item in chosen:
            borrowed = _joined([r.borrow([measure], by_item, self.threads) for r in rehearsals])
            dampings.append(_dampings(borrowed, 0))
            columns.append(borrowed.offset(dampings[-1])[0])
        features, target = np.hstack(columns), _targets(rehearsals)
        weights = _ridge(features, target)

        held = np.concatenate([r.held.rating for r in rehearsals])
        predicted = (held - target + features @ weights).clip(train.scale.low, train.scale.high)
        self.spread_ = Spread.fit(_clues(rehearsals, predicted), held - predicted)

        own, *borrowed_weights = np.split(weights, np.cumsum([column.shape[1] for column in columns[:-1]], dtype=int))
        start = Standing.correct(train, Biases.fit(train, rehearsals[0].biases.penalties), own, unit)
        sides = [
            Side(Neighbourhood(layout, [measure], start.residuals(train), by_item), KS, damping, weight)
            for (measure, by_item), damping, weight in zip(chosen, dampings, borrowed_weights, strict=True)
        ]
        return Fitted(train, train, start, sides)

    def _choose(self, rehearsals: list[Rehearsal], by_item: bool) -> Measure:
        """The candidate whose offsets explain most of what the biases miss."""
        candidates = CANDIDATES.get(self.measure.lower(), []) if isinstance(self.measure, str) else []
        if not candidates:
            return as_measure(self.measure or "")
        # Whole users, or items, are passed over: each costs a walk.
        every = max(sum(len(r.held) for r in rehearsals) // (HELD_OUT * 2 // 3), 1)
        some = [
            r._replace(held=r.held.take((r.held.item if by_item else r.held.user) % every == 0)) for r in rehearsals
        ]
        target, loss = _targets(some), {}
        for group in by_walk(candidates):
            borrowed = _joined([r.borrow(group, by_item, self.threads) for r in some])
            for setting, measure in enumerate(group):
                offsets = borrowed.offset(_dampings(borrowed, setting))[setting]
                loss[measure] = np.square(target - offsets @ _ridge(offsets, target)).sum()
        return min(candidates, key=loss.__getitem__)


def _rehearsals(train: Ratings, seed: int) -> list[Rehearsal]:
    folds = min(len(train), 10 if len(train) > 10 * HELD_OUT else 5)
    splits = [train.split(fold, folds, seed) for fold in range(min(folds, math.ceil(HELD_OUT * folds / len(train))))]
    fits = [[Biases.fit(rest, penalties) for rest, _ in splits] for penalties in PENALTY_GRID]

    def loss(fit: list[Biases]) -> float:
        return sum(np.square(b.residuals(held)).sum() for b, (_, held) in zip(fit, splits, strict=True))

    best = min(fits, key=loss)
    return [Rehearsal(Layout(rest), biases, held) for (rest, held), biases in zip(splits, best, strict=True)]


def _targets(rehearsals: list[Rehearsal]) -> np.ndarray:
    return np.concatenate([r.biases.residuals(r.held) for r in rehearsals])


def _clues(rehearsals: list[Rehearsal], predicted: np.ndarray) -> np.ndarray:
    clues = []
    for layout, biases, held in rehearsals:
        known = Fitted(layout.ratings, layout.ratings, biases, [])
        clues.append(clues_from(known, known, held.user, held.item, predicted[: len(held)]))
        predicted = predicted[len(held) :]
    return np.vstack(clues)


def _joined(parts: list[Borrowed]) -> Borrowed:
    return Borrowed(*(np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)))


def _dampings(borrowed: Borrowed, setting: int) -> np.ndarray:
    found = np.minimum(borrowed.found[setting], KS[0])
    near = borrowed.weight[setting, found > 0, 0] / found[found > 0]
    return DAMPINGS * (np.median(near) if len(near) else 1)


def _ridge(features: np.ndarray, target: np.ndarray) -> np.ndarray:
    penalty = max(np.square(target).sum() / max(len(target), 1), 1e-12) / WEIGHT_SD**2
    return np.linalg.solve(features.T @ features + penalty * np.eye(features.shape[1]), features.T @ target)

"""`Blend`: biases, similar users and similar items, weighted on ratings held out of the training set."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..engine.biases import PENALTIES, Biases
from ..engine.layout import Layout
from ..engine.selection import Sums
from ..errors import check_count, check_flag, check_number
from ..measures import Bayesian, Measure, PearsonBaseline, Posterior, as_measure
from ..ratings import Ratings
from .model import Learnt, Model
from .predictor import Neighbours, Predictor, Side

KS = np.array([10, 30, 100])
DAMPINGS = np.array([2.0, 6.0, 12.0])  # in units of a near neighbour's typical similarity
PENALTY_GRID = (PENALTIES, (5.0, 3.0), (2.0, 3.0), (8.0, 15.0))
HELD_OUT = 30_000  # enough ratings to learn two dozen weights
WEIGHT_SD = 0.3  # of the prior on each weight; with few ratings the blend falls back on the biases
PRIOR_RATINGS = 5  # a user's or item's typical residual is shrunk as if this many more were average

_BS = [(1, 0.05, 0), (1, 0.1, 0), (1, 0.2, 0.1), (0.5, 0.1, 0), (2, 0.3, 0), (0, 1, 0)]
CANDIDATES: dict[str, list[Any]] = {
    "bs": [Bayesian(beta1, beta2, c, delta=0) for c, beta1, beta2 in _BS],
    "pearson_baseline": [PearsonBaseline(shrinkage) for shrinkage in (10, 25, 100, 400)],
    "posterior": [Posterior(40.0, overlap, 5.0, stranger) for overlap in (0.1, 0.3, 1.0) for stranger in (0.0, 0.3)],
}


class Validation(NamedTuple):
    """A part of the training ratings held out, and what is learnt without it."""

    layout: Layout
    biases: Biases
    held: Ratings


@dataclass(eq=False, repr=False)
class Blend(Model):
    """The most accurate predictor of ratings here. It has no latent factors, so `explain` adds up.

    measure: a name in CANDIDATES has its settings learnt for each side; any other is used as it is.
    overlap: also use neighbours by Jaccard x MSD, which looks at which items were rated at all.
    Its lists hold what a user would rate highly if they saw it. For what they will pick, use `Recommender`.
    """

    measure: Measure | str | None = "bs"
    overlap: bool = True
    seed: int = 0
    threads: int | None = None

    @property
    def sides_(self) -> pd.DataFrame:
        """What was learnt: each side's measure, and the weight of its offset at each K."""
        return pd.DataFrame(
            {"by": "item" if side.neighbours.by_item else "user", "measure": repr(side.neighbours.measures[0])}
            | {f"K = {k}": weight for k, weight in zip(side.ks, side.weights, strict=True)}
            for side in self._fitted.sides
        )

    def predict_interval(self, users: Any, items: Any, level: float | Sequence[float] = 0.8) -> pd.DataFrame:
        """Each prediction, with a range that should hold the rating this share of the time.

        Several levels give one block of rows each.
        """
        for each in (levels := np.atleast_1d(level).tolist() or [level]):
            check_number("level", each, 0, 1)
        fitted, user, item = self._pairs(users, items)
        rating, learnt = fitted.estimate(user, item, self.threads).rating, self._learnt
        size = np.maximum(
            _clues(self._fitted, fitted, user, item, rating) @ learnt["size_weights"], learnt["least_size"]
        )
        blocks = []
        for each in levels:
            ends = np.quantile(learnt["scaled_errors"], [(1 - each) / 2, (1 + each) / 2])
            low, high = (rating + np.outer(ends, size)).clip(*fitted.train.scale.values[[0, -1]])
            blocks.append(pd.DataFrame({"prediction": rating, "low": low, "high": high, "level": each}))
        return pd.concat(blocks, ignore_index=True)

    def _check(self) -> None:
        super()._check()
        check_count("seed", self.seed, 0)
        check_flag("overlap", self.overlap)
        if self.measure is not None:
            as_measure(self.measure)

    def _learn(self, layout: Layout) -> Learnt:
        train, unit = layout.ratings, float(layout.ratings.rating.std())
        parts = _validations(train, self.seed)
        measures = ([self.measure] if self.measure else []) + (["jaccard_msd"] if self.overlap else [])
        chosen, dampings, columns = [], [], [np.vstack([_trait_columns(part, unit) for part in parts])]
        for given, by_item in product(measures, (False, True)):
            measure, sums = self._choose(given, parts, by_item)
            chosen.append((measure, by_item))
            dampings.append(_dampings(sums))
            columns.append(sums.offset(dampings[-1]))
        features, target = np.hstack(columns), _targets(parts)
        weights = _ridge(features, target)
        own, *of_sides = np.split(weights, np.cumsum([column.shape[1] for column in columns[:-1]], dtype=int))

        held = np.concatenate([part.held.rating for part in parts])
        predicted = (held - target + features @ weights).clip(train.scale.low, train.scale.high)
        sides = [(*side, *learnt) for side, *learnt in zip(chosen, dampings, of_sides, strict=True)]
        learnt = {"penalties": parts[0].biases.penalties, "trait_weights": own, "unit": unit, "ks": KS, "sides": sides}
        return learnt | _error_model(parts, predicted, held - predicted)

    def _build(self, layout: Layout, learnt: Learnt) -> Predictor:
        train = layout.ratings
        biases = Corrected.of(train, Biases.fit(train, learnt["penalties"]), learnt["trait_weights"], learnt["unit"])
        sides = [
            Side(Neighbours(layout, [measure], biases.residuals(train), by_item), learnt["ks"], dampings, weights)
            for measure, by_item, dampings, weights in learnt["sides"]
        ]
        return Predictor(train, train, biases, sides)

    def _choose(self, given: Measure | str, parts: list[Validation], by_item: bool) -> tuple[Measure, Sums]:
        """The candidate whose offsets explain most of what the biases miss, and its sums."""
        candidates = CANDIDATES.get(given.lower(), []) if isinstance(given, str) else []
        if not candidates:
            return (measure := as_measure(given)), self._sums(parts, [measure], by_item)[0]
        # Whole users, or items, are passed over: each costs a walk.
        every = max(sum(len(part.held) for part in parts) // (HELD_OUT * 2 // 3), 1)
        some = [p._replace(held=p.held.take((p.held.item if by_item else p.held.user) % every == 0)) for p in parts]
        walks: dict[Hashable, list[Measure]] = {}
        for measure in candidates:
            walks.setdefault(measure.walk_key(), []).append(measure)
        target, sums = _targets(some), dict[Measure, Sums]()
        for group in walks.values():
            sums |= zip(group, self._sums(some, group, by_item), strict=True)

        def loss(measure: Measure) -> float:
            offsets = sums[measure].offset(_dampings(sums[measure]))
            return np.square(target - offsets @ _ridge(offsets, target)).sum()

        best = min(candidates, key=loss)
        return best, sums[best] if every == 1 else self._sums(parts, [best], by_item)[0]

    def _sums(self, parts: list[Validation], measures: list[Measure], by_item: bool) -> list[Sums]:
        """For each measure, as [held-out rating, K]."""
        found = [
            Neighbours(layout, measures, biases.residuals(layout.ratings), by_item).sums(
                held.user, held.item, KS, self.threads
            )
            for layout, biases, held in parts
        ]
        return list(map(Sums, *(np.concatenate(arrays, axis=1) for arrays in zip(*found, strict=True))))


def _validations(train: Ratings, seed: int) -> list[Validation]:
    folds = min(len(train), 10 if len(train) > 10 * HELD_OUT else 5)
    splits = [train.split(fold, folds, seed) for fold in range(min(folds, math.ceil(HELD_OUT * folds / len(train))))]
    fits = [[Biases.fit(rest, penalties) for rest, _ in splits] for penalties in PENALTY_GRID]

    def loss(fit: list[Biases]) -> float:
        return sum(np.square(b.residuals(held)).sum() for b, (_, held) in zip(fit, splits, strict=True))

    best = min(fits, key=loss)
    return [Validation(Layout(rest), biases, held) for (rest, held), biases in zip(splits, best, strict=True)]


def _targets(parts: list[Validation]) -> np.ndarray:
    return np.concatenate([part.biases.residuals(part.held) for part in parts])


def _dampings(sums: Sums) -> np.ndarray:
    found = np.minimum(sums.found, KS[0])
    near = sums.weight[found > 0, 0] / found[found > 0]
    return DAMPINGS * (np.median(near) if len(near) else 1)


def _ridge(features: np.ndarray, target: np.ndarray) -> np.ndarray:
    penalty = max(np.square(target).sum() / max(len(target), 1), 1e-12) / WEIGHT_SD**2
    return np.linalg.solve(features.T @ features + penalty * np.eye(features.shape[1]), features.T @ target)


@dataclass(frozen=True)
class Corrected(Biases):
    """Biases corrected by how much and what each user and item was rated. Residuals are from the `plain` ones."""

    plain: Biases
    weights: np.ndarray  # for a constant, the user's traits and the item's
    unit: float  # puts counts on the ratings' scale

    @classmethod
    def of(cls, ratings: Ratings, plain: Biases, weights: np.ndarray, unit: float) -> "Corrected":
        users, items = _traits(ratings, plain, unit)
        of_users, of_items = np.split(weights[1:], 2)
        user, item = plain.user + users @ of_users, plain.item + items @ of_items
        return cls(plain.mean + unit * weights[0], user, item, plain.penalties, plain, weights, unit)

    def refit_users(self, ratings: Ratings) -> "Corrected":
        return replace(self.of(ratings, self.plain.refit_users(ratings), self.weights, self.unit), item=self.item)

    def terms(self, user: int, item: int) -> dict[str, float]:
        terms = super().terms(user, item)
        return {"constant": terms.pop("global mean"), **terms}

    def residuals(self, ratings: Ratings) -> np.ndarray:
        return self.plain.residuals(ratings)


def _trait_columns(part: Validation, unit: float) -> np.ndarray:
    users, items = _traits(part.layout.ratings, part.biases, unit)
    return np.column_stack([np.full(len(part.held), unit), users[part.held.user], items[part.held.item]])


def _traits(ratings: Ratings, biases: Biases, unit: float) -> tuple[np.ndarray, np.ndarray]:
    def table(owner: np.ndarray, bias: np.ndarray, met: np.ndarray, penalty: float) -> np.ndarray:
        """All zero without ratings, so that a stranger has no bias."""
        count = np.bincount(owner, minlength=len(bias))
        trust = count / (count + penalty)
        company = np.bincount(owner, met, len(bias)) / (count + 1)  # a user who picks well-liked items
        return np.column_stack([bias, (1 - trust) * bias, unit * trust, unit * np.log1p(count), company])

    return (
        table(ratings.user, biases.user, biases.item[ratings.item], biases.penalties[0]),
        table(ratings.item, biases.item, biases.user[ratings.user], biases.penalties[1]),
    )


def _error_model(parts: list[Validation], predicted: np.ndarray, errors: np.ndarray) -> Learnt:
    """For intervals: a linear model of each error's size, and the held-out errors over their sizes."""
    rows, ends = [], np.cumsum([len(part.held) for part in parts])
    for (layout, biases, held), rating in zip(parts, np.split(predicted, ends[:-1]), strict=True):
        known = Predictor(layout.ratings, layout.ratings, biases, [])
        rows.append(_clues(known, known, held.user, held.item, rating))
    clues = np.vstack(rows)
    weights, least = np.linalg.lstsq(clues, abs(errors))[0], max(abs(errors).mean() / 4, 1e-9)
    return {"size_weights": weights, "least_size": least, "scaled_errors": errors / np.maximum(clues @ weights, least)}


def _clues(known: Predictor, asking: Predictor, user: np.ndarray, item: np.ndarray, rating: np.ndarray) -> np.ndarray:
    """How erratic and how little known the user and the item are, and where on the scale the prediction is."""
    train, own = known.train, asking.asking
    sizes, own_sizes = abs(known.baseline.residuals(train)), abs(asking.baseline.residuals(own))
    place = (rating - train.scale.low) / train.scale.span
    columns = [np.ones(len(user)), place, place**2]
    for code, owner, count, size in (
        (user, own.user, own.per_user, own_sizes),
        (item, train.item, train.per_item, sizes),
    ):
        excess = np.bincount(owner, size - sizes.mean(), len(count)) / (count + PRIOR_RATINGS)
        columns += [np.append(excess, 0)[code], np.append(count + 1, 1)[code] ** -0.5]
    return np.column_stack(columns)

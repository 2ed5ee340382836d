"""The model, and what it learns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ...core.checks import check_count, check_flag
from ...core.ratings import Ratings
from ...core.stored import Stored
from ...engine.biases import fit_biases
from ...engine.layout import Layout
from ...measures import Measure, as_measure
from ..neighbours import Neighbours
from ..predictor import Predictor, Side
from ..queries import Items, Users
from ..rating_model import RatingModel, checked_levels, interval_table
from ..tastes import FactorsFit, Tastes, learn, usual_factors
from .intervals import ErrorModel, error_clues
from .sides import KS, ChosenSide, choose_side
from .traits import CorrectedBiases, less_biases, trait_features
from .validation import Validation, hold_out, residuals, ridge_weights


@dataclass(frozen=True)
class SideFit(Stored):
    """One side's measure, with a damping and a weight for each K."""

    measure: Measure
    by_item: bool
    ks: np.ndarray
    dampings: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class BlendFit(Stored):
    """What a `Blend` learns."""

    penalties: tuple[float, float]
    trait_weights: np.ndarray
    unit: float
    sides: list[SideFit]
    errors: ErrorModel
    tastes: FactorsFit | None = None
    tastes_weight: float = 0.0


@dataclass(eq=False, repr=False)
class Blend(RatingModel[BlendFit]):
    """The most accurate predictor of ratings here. Chapter 14 derives it.

    It mixes biases, similar users, similar items and `Factors`, with weights that it learns on
    a part of the training ratings. Each of them is a sum, so `explain` adds up.

    Parameters
    ----------
    measure : Measure, str or None
        "bs", "pearson_baseline" and "posterior" have their settings learnt for each side.
        Any other measure is used as it is.
    overlap : bool
        Also use neighbours by Jaccard MSD, which asks which items were rated at all.
    seed : int
        The seed that picks the held-out ratings.
    threads : int, optional
        By default, one for each core.
    factors : bool
        Use `Factors` too. Without them it is a pure neighbourhood model, and faster.

    Examples
    --------
    >>> model = bsim.Blend().fit(bsim.load_dataset("sample"))
    >>> model.predict_interval(15, "The Matrix", level=0.8).columns.tolist()
    ['prediction', 'low', 'high', 'level']
    """

    measure: Measure | str | None = "bs"
    overlap: bool = True
    seed: int = 0
    threads: int | None = None
    factors: bool = True

    @property
    def sides_(self) -> pd.DataFrame:
        """What was learnt: each side's measure, and the weight of its offset at each K."""
        rows = []
        for side in self._fitted.learnt.sides:
            weights = {f"K = {k}": weight for k, weight in zip(side.ks, side.weights, strict=True)}
            by = "item" if side.by_item else "user"
            rows.append({"by": by, "measure": repr(side.measure), **weights})
        return pd.DataFrame(rows)

    @property
    def factors_weight_(self) -> float:
        """The weight that `Factors` got, beside 1 for all of it."""
        return self._fitted.learnt.tastes_weight

    def predict_interval(
        self, users: Users, items: Items, level: float | Sequence[float] = 0.8
    ) -> pd.DataFrame:
        """Predict ratings, each with a range that should hold it.

        Parameters
        ----------
        users, items
            As for `predict`.
        level : float or list of float
            The share of the ratings that the ranges should hold.

        Returns
        -------
        pandas.DataFrame
            prediction, low, high and level. Several levels give one block of rows each.
        """
        levels = checked_levels(level)
        fit = self._fitted
        predictor, user, item = self._pairs(users, items)
        rating = predictor.estimate(user, item, self.threads).rating
        clues = error_clues(fit.core, predictor, user, item, rating)
        return interval_table(
            rating, levels, partial(fit.learnt.errors.error_range, clues), fit.train.scale
        )

    def _check(self) -> None:
        super()._check()
        check_count("seed", self.seed, 0)
        check_flag("overlap", self.overlap)
        check_flag("factors", self.factors)
        if self.measure is not None:
            as_measure(self.measure)

    def _learn(self, train: Ratings, layout: Layout) -> BlendFit:
        matrix = train.matrix
        unit = float(matrix.rating.std())
        parts = hold_out(matrix, self.seed)
        chosen = self._choose_sides(parts)
        factors = usual_factors(matrix)
        rests = [self._on_the_rest(part, factors) for part in parts]

        # The columns: traits, how far Factors are from the biases, and the sides' offsets.
        traits = np.vstack([trait_features(part, unit) for part in parts])
        from_tastes = np.concatenate(list(map(_offsets_of_tastes, parts, rests)))
        features = np.column_stack([traits, from_tastes, *(side.offsets for side in chosen)])
        target = residuals(parts)
        weights = ridge_weights(features, target)
        trait_weights, (tastes_weight,), side_weights = np.split(
            weights, traits.shape[1] + np.arange(2)
        )
        sides = [
            SideFit(side.measure, side.by_item, KS, side.dampings, by_k)
            for side, by_k in zip(chosen, side_weights.reshape(-1, len(KS)), strict=True)
        ]

        truth = np.concatenate([part.held.rating for part in parts])
        predicted = (truth - target + features @ weights).clip(matrix.scale.low, matrix.scale.high)
        return BlendFit(
            penalties=parts[0].biases.penalties,
            trait_weights=less_biases(trait_weights, tastes_weight),
            unit=unit,
            sides=sides,
            errors=ErrorModel.fit(parts, rests, predicted, truth - predicted),
            tastes=learn(matrix, factors, self.seed, self.threads) if self.factors else None,
            tastes_weight=float(tastes_weight),
        )

    def _choose_sides(self, parts: Sequence[Validation]) -> list[ChosenSide]:
        measures = [] if self.measure is None else [self.measure]
        if self.overlap:
            measures.append("jaccard_msd")
        return [
            choose_side(measure, by_item, parts, self.threads)
            for measure in measures
            for by_item in (False, True)
        ]

    def _on_the_rest(self, part: Validation, factors: int) -> Predictor:
        """Return the biases and the tastes of what a validation leaves for training."""
        rest = part.layout.ratings
        if not self.factors:
            return Predictor(rest, rest, part.biases)
        fit = learn(rest, factors, self.seed, self.threads)
        return Predictor(rest, rest, part.biases, tastes=Tastes.of(fit, rest, 1, self.threads))

    def _build(self, train: Ratings, layout: Layout, learnt: BlendFit) -> Predictor:
        matrix = train.matrix
        plain = fit_biases(matrix, learnt.penalties)
        biases = CorrectedBiases.of(matrix, plain, learnt.trait_weights, learnt.unit)
        deviations = biases.residuals(matrix)
        sides = []
        for side in learnt.sides:
            neighbours = Neighbours(layout, [side.measure], deviations, side.by_item)
            sides.append(Side(neighbours, side.ks, side.dampings, side.weights))
        tastes = None
        if learnt.tastes is not None:
            tastes = Tastes.of(learnt.tastes, matrix, learnt.tastes_weight, self.threads)
        return Predictor(matrix, matrix, biases, sides, tastes)


def _offsets_of_tastes(part: Validation, rest: Predictor) -> np.ndarray:
    user = part.held.user
    item = part.held.item
    if rest.tastes is None:
        return np.zeros(len(user))
    return rest.tastes.offset(user, item) - (part.biases.predict(user, item) - part.biases.mean)

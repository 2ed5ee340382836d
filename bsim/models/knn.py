"""`KNN`, the paper's predictor, and `Baseline`, the predictors that it has to beat."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import sparse

from ..engine.biases import PENALTIES, Biases
from ..engine.layout import Layout
from ..errors import InputError, check_choice, check_count, check_number
from ..measures import Measure, as_measure
from .model import Learnt, Model
from .predictor import Means, Neighbours, Predictor, Side


@dataclass(eq=False, repr=False)
class KNN(Model):
    """Predicts from the k most similar users who rated the item, or with by="item" the other way round.

    predictor="mean" is Eq. 19: mean + sum(s x deviation from the neighbour's mean) / sum(s).
    predictor="residual" is biases + sum(s x residual from the biases) / (sum(s) + damping).
    Its lists hold what a user would rate highly if they saw it. For what they will pick, use `Recommender`.
    """

    measure: Measure | str = "bs"
    k: int = 30
    by: str = "user"
    predictor: str = "mean"
    damping: float = 2.0
    threads: int | None = None

    @property
    def ids_(self) -> pd.Index:
        """The ids along both axes of `neighbour_matrix`."""
        return self._fitted.sides[0].neighbours.layout.ratings.users.given

    def neighbour_matrix(self, k: int | None = None) -> sparse.csr_array:
        """Row i holds the similarities of the k nearest neighbours of ids_[i]."""
        check_count("k", k := self.k if k is None else k)
        size, search = len(self.ids_), self._fitted.sides[0].neighbours.search
        row, column, similarity = search.nearest(search.members, np.arange(size), k, self.threads)
        return sparse.csr_array((similarity, (row, column)), (size, size))

    @property
    def _damping(self) -> float:
        return float(self.damping) if self.predictor == "residual" else 0.0

    def _check(self) -> None:
        super()._check()
        as_measure(self.measure)
        check_count("k", self.k)
        check_choice("by", self.by, ["user", "item"])
        check_choice("predictor", self.predictor, ["mean", "residual"])
        check_number("damping", self.damping, 0)

    def _learn(self, layout: Layout) -> Learnt:
        return self.get_params(deep=False) | {"measure": as_measure(self.measure), "damping": self._damping}

    def _build(self, layout: Layout, learnt: Learnt) -> Predictor:
        baseline, train = knn_baseline(layout, learnt["by"], learnt["predictor"]), layout.ratings
        neighbours = Neighbours(layout, [learnt["measure"]], baseline.residuals(train), learnt["by"] == "item")
        side = Side(neighbours, np.array([min(learnt["k"], 2**31)]), np.array([learnt["damping"]]), np.ones(1))
        return Predictor(train, train, baseline, [side])


def knn_baseline(layout: Layout, by: str, predictor: str) -> Means | Biases:
    if predictor == "mean":
        return Means.fit(layout, BASELINES[f"{by}_mean"])
    if by == "user":
        return layout.biases
    turned = layout.transposed.biases  # the same code on the transpose, so the same sweeps and penalties
    return Biases(turned.mean, turned.item, turned.user, PENALTIES[::-1])


BASELINES = {"global_mean": (), "user_mean": ("user", "item"), "item_mean": ("item", "user"), "biases": ()}


@dataclass(eq=False, repr=False)
class Baseline(Model):
    """No neighbours: "global_mean", "user_mean", "item_mean", or "biases" with (user, item) penalties."""

    ORDERS: ClassVar[tuple[str, ...]] = ("rating",)

    kind: str = "biases"
    penalties: tuple[float, float] = PENALTIES

    def unclipped(self, users: Any, items: Any) -> np.ndarray:
        """`predict` before it is clipped to the scale: what residuals are taken from."""
        fitted, user, item = self._pairs(users, items)
        return fitted.baseline.predict(user, item)

    def _check(self) -> None:
        check_choice("baseline", self.kind, BASELINES)
        if not pd.api.types.is_list_like(self.penalties) or len(self.penalties) != 2:
            raise InputError(f"penalties must be two numbers, for users and for items, not {self.penalties!r}.")
        for penalty in self.penalties:
            check_number("a penalty", penalty, 0.001)

    def _learn(self, layout: Layout) -> Learnt:
        return self.get_params()

    def _build(self, layout: Layout, learnt: Learnt) -> Predictor:
        train, kind = layout.ratings, learnt["kind"]
        baseline = Biases.fit(train, learnt["penalties"]) if kind == "biases" else Means.fit(layout, BASELINES[kind])
        return Predictor(train, train, baseline, [])

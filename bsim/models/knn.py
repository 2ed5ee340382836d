"""`KNN`, the paper's predictor, and `Baseline`, the predictors that it has to beat."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from ..biases import PENALTIES, Biases
from ..engine.layout import Layout
from ..errors import check_choice, check_count, check_number
from ..measures import Measure, as_measure
from .fitted import Fitted, Side, Start
from .means import Means
from .model import Model
from .neighbourhood import Neighbourhood


@dataclass(eq=False, repr=False)
class KNN(Model):
    """Borrows from the k most similar users who rated the item, or with by="item" the other way round.

    predictor="mean" is Eq. 19: mean + sum(s x deviation from the neighbour's mean) / sum(s).
    predictor="residual" is biases + sum(s x residual from the biases) / (sum(s) + damping).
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
        return self._fitted.sides[0].hood.layout.ratings.users.given

    def neighbour_matrix(self, k: int | None = None) -> sparse.csr_array:
        """Row i holds the similarities of the k nearest neighbours of ids_[i]."""
        check_count("k", k := self.k if k is None else k)
        size = len(self.ids_)
        search = self._fitted.sides[0].hood.search
        row, column, similarity = search.nearest(np.arange(size, dtype=np.int32), k, self.threads)
        return sparse.csr_array((similarity, (row, column)), (size, size))

    @property
    def _damping(self) -> float:
        return float(self.damping) if self.predictor == "residual" else 0.0

    def _check(self) -> None:
        as_measure(self.measure)
        check_count("k", self.k)
        check_choice("by", self.by, ["user", "item"])
        check_choice("predictor", self.predictor, ["mean", "residual"])
        check_number("damping", self.damping, 0)

    def _start(self, layout: Layout) -> Start:
        if self.predictor == "residual":
            if self.by == "item":  # the same code on the transpose, so the same sweeps and penalties
                turned = Biases.fit(layout.transposed.ratings)
                return Biases(turned.mean, turned.item, turned.user, PENALTIES[::-1])
            return Biases.fit(layout.ratings)
        return Means.fit(layout, ("item", "user") if self.by == "item" else ("user", "item"))

    def _fit(self, layout: Layout) -> Fitted:
        start, train = self._start(layout), layout.ratings
        hood = Neighbourhood(layout, [as_measure(self.measure)], start.residuals(train), self.by == "item")
        side = Side(hood, np.array([self.k]), np.array([self._damping]), np.ones(1))
        return Fitted(train, train, start, [side])


BASELINES = {"global_mean": (), "user_mean": ("user", "item"), "item_mean": ("item", "user"), "biases": ()}


@dataclass(eq=False, repr=False)
class Baseline(Model):
    """No neighbours: "global_mean", "user_mean", "item_mean", or "biases" with (user, item) penalties."""

    kind: str = "biases"
    penalties: tuple[float, float] = PENALTIES

    def _check(self) -> None:
        check_choice("baseline", self.kind, BASELINES)
        for penalty in self.penalties:
            check_number("a penalty", penalty, 0.001)

    def _fit(self, layout: Layout) -> Fitted:
        train = layout.ratings
        if self.kind == "biases":
            return Fitted(train, train, Biases.fit(train, self.penalties), [])
        return Fitted(train, train, Means.fit(layout, BASELINES[self.kind]), [])

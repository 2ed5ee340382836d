"""`KNN`: the paper's predictor, and its residual form."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..core.checks import check_choice, check_count, check_number, check_optional_count
from ..core.ratings import Ratings
from ..core.stored import Stored
from ..engine.biases import PENALTIES, Biases, fit_biases
from ..engine.layout import Layout
from ..measures import Measure, as_measure
from .baseline import check_penalties
from .means import Means
from .neighbours import Neighbours
from .predictor import Predictor, Side
from .rating_model import RatingModel

if TYPE_CHECKING:
    from scipy import sparse

LARGEST_K = 2**31  # no limit, for the engine


@dataclass(frozen=True)
class KNNFit(Stored):
    """The settings that a KNN was fitted with, spelt out. The rest follows from the ratings."""

    measure: Measure
    k: int
    by: str
    predictor: str
    damping: float
    penalties: tuple[float, float] | None = None

    def baseline(self, layout: Layout) -> Means | Biases:
        """Fit what the neighbours' offset is added to."""
        if self.predictor == "mean":
            return Means.fit(layout, f"{self.by}_mean")
        if self.penalties is not None:
            return fit_biases(layout.ratings, self.penalties)
        if self.by == "user":
            return layout.biases
        turned = layout.transposed.biases  # so that it equals the user-based one on the transpose
        return Biases(turned.mean, turned.item, turned.user, PENALTIES[::-1])


@dataclass(eq=False, repr=False)
class KNN(RatingModel[KNNFit]):
    """Predicts from the k most similar users who rated the item, or from similar items.

    Parameters
    ----------
    measure : Measure or str
        A measure, its name, or "file.py:name".
    k : int
        The number of neighbours.
    by : {"user", "item"}
        Whether the neighbours are similar users, or similar items that the user rated.
    predictor : {"mean", "residual"}
        "mean" is Eq. 19: the mean, plus sum(s x deviation from the neighbour's mean) / sum(s).
        "residual" is the biases, plus sum(s x residual from the biases) / (sum(s) + damping).
    damping : float
        For the residual predictor: the total similarity at which neighbours count for half.
    threads : int, optional
        By default, one for each core.
    penalties : (float, float), optional
        For the residual predictor's biases, as in `Baseline`. By default 3 on the side of `by`
        and 8 on the other.

    Examples
    --------
    >>> model = bsim.KNN("pcc", k=30).fit(bsim.load_dataset("sample"))
    >>> prediction = model.predict(15, "The Matrix")
    >>> terms = model.explain(15, "The Matrix")
    >>> bool(np.isclose(terms["contribution"].sum(), prediction[0]))
    True
    """

    measure: Measure | str = "bs"
    k: int = 30
    by: str = "user"
    predictor: str = "mean"
    damping: float = 2.0
    threads: int | None = None
    penalties: tuple[float, float] | None = None

    @property
    def ids_(self) -> pd.Index:
        """The ids along both axes of `neighbour_matrix`."""
        fit = self._fitted
        return (fit.train.items if fit.learnt.by == "item" else fit.train.users).given

    def neighbour_matrix(self, k: int | None = None) -> "sparse.csr_array":
        """Return a sparse array whose row i has the similarities of the nearest of `ids_[i]`.

        Parameters
        ----------
        k : int, optional
            The number of neighbours in a row; by default the model's.
        """
        from scipy import sparse

        check_optional_count("k", k)
        search = self._fitted.core.sides[0].neighbours.search
        size = len(self.ids_)
        found = search.nearest(search.members, np.arange(size), k or self.k, self.threads)
        return sparse.csr_array((found.similarity, (found.row, found.neighbour)), (size, size))

    def _check(self) -> None:
        super()._check()
        as_measure(self.measure)
        check_count("k", self.k)
        check_choice("by", self.by, ["user", "item"])
        check_choice("predictor", self.predictor, ["mean", "residual"])
        check_number("damping", self.damping, 0)
        if self.penalties is not None:
            check_penalties(self.penalties)

    def _learn(self, train: Ratings, layout: Layout) -> KNNFit:
        return spelt_out(self)

    def _build(self, train: Ratings, layout: Layout, learnt: KNNFit) -> Predictor:
        baseline = learnt.baseline(layout)
        deviations = baseline.residuals(train.matrix)
        by_item = learnt.by == "item"
        neighbours = Neighbours(layout, [learnt.measure], deviations, by_item)
        side = Side(neighbours, np.array([learnt.k]), np.array([learnt.damping]), np.ones(1))
        return Predictor(train.matrix, train.matrix, baseline, [side])


def spelt_out(model: KNN) -> KNNFit:
    """Return a KNN's settings, with its measure looked up and no damping unless it is used."""
    damping = float(model.damping) if model.predictor == "residual" else 0.0
    k = min(model.k, LARGEST_K)
    penalties = None if model.penalties is None else (model.penalties[0], model.penalties[1])
    return KNNFit(as_measure(model.measure), k, model.by, model.predictor, damping, penalties)

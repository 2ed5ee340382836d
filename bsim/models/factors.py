"""`Factors`: a learnt Bayesian similarity."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import ClassVar

import numpy as np
import pandas as pd

from ..core.checks import check_choice, check_count, check_optional_count
from ..core.errors import InputError
from ..core.progress import progress
from ..core.ratings import Ratings
from ..engine.layout import Layout
from .lists import Listing
from .means import Means
from .predictor import Predictor
from .queries import Items, Users, is_profile
from .rating_model import RatingModel, checked_levels, interval_table
from .tastes import FactorsFit, Tastes, learn, usual_factors

USUAL_NEIGHBOURS = 30
PAIRS_AT_ONCE = 5_000_000
SURE = 1 - 1e-12  # a level of 1 has no finite quantile


@dataclass(eq=False, repr=False)
class Factors(RatingModel[FactorsFit]):
    """A learnt Bayesian similarity. It needs no settings, and chapter 20 derives it.

    Each user and item has a vector of tastes, with a prior that follows from what they were
    rated with. A prediction is the item's appeal, a prior term, and one term for each of the
    user's own ratings, so `explain` adds up.

    Parameters
    ----------
    factors : int, optional
        The length of a taste. By default from 3 on sparse data to 30 on dense.
    seed : int
        The seed of the first tastes.
    threads : int, optional
        By default, one for each core. The result does not depend on it.

    Examples
    --------
    >>> model = bsim.Factors().fit(bsim.load_dataset("sample"))
    >>> terms = model.explain({"Toy Story": 5, "Alien": 2}, "The Matrix")
    >>> terms["term"].tolist()
    ['global mean', "item's appeal", 'prior taste', 'own rating', 'own rating']
    """

    ORDERS: ClassVar[tuple[str, ...]] = ("rating",)

    factors: int | None = None
    seed: int = 0
    threads: int | None = None

    def predict_interval(
        self, users: Users, items: Items, level: float | Sequence[float] = 0.8
    ) -> pd.DataFrame:
        """Predict ratings, each with the middle of its posterior predictive distribution.

        Parameters
        ----------
        users, items, level
            As for `Blend.predict_interval`.

        Returns
        -------
        pandas.DataFrame
            prediction, low, high and level.
        """
        levels = checked_levels(level)
        predictor, user, item = self._pairs(users, items)
        assert predictor.tastes is not None
        sd = predictor.tastes.sd(user, item)

        def error_range(share: float) -> tuple[np.ndarray, np.ndarray]:
            reach = NormalDist().inv_cdf(min((1 + share) / 2, SURE)) * sd
            return -reach, reach

        rating = predictor.estimate(user, item).rating
        return interval_table(rating, levels, error_range, predictor.train.scale)

    def neighbours(
        self, subject: Users, n: int | None = None, *, by: str | None = None
    ) -> pd.DataFrame:
        """List the users, or the items, whose tastes are most like one's.

        Parameters
        ----------
        subject : id or title
        n : int, optional
            How many; by default 30.
        by : {"user", "item"}, optional
            What the subject is; by default a user.

        Returns
        -------
        pandas.DataFrame
            neighbour, title, similarity, and overlap: the number of co-ratings.
        """
        check_optional_count("n", n)
        check_choice("by", "user" if by is None else by, ["user", "item"])
        fit = self._fitted
        if is_profile(subject, fit.train):
            raise InputError("Factors lists the neighbours of its training users and items alone.")
        of_items = by == "item"
        code = self._code_of(subject, of_items)
        found = self._nearest(np.array([code]), self._unit_vectors(of_items), n or USUAL_NEIGHBOURS)
        best = found.item
        rated = fit.train.matrix.sparse().astype(int)
        rated = rated.T.tocsr() if of_items else rated
        table = self._names(of_items, "neighbour").iloc[best].reset_index(drop=True)
        overlap = (rated[best] @ rated[[code]].T).toarray().ravel()
        return table.assign(similarity=found.score, overlap=overlap)

    def _nearest_items(self, n: int) -> Listing:
        vectors = self._unit_vectors(of_items=True)
        blocks = np.array_split(np.arange(len(vectors)), len(vectors) ** 2 // PAIRS_AT_ONCE + 1)
        return Listing.joined([self._nearest(codes, vectors, n) for codes in progress(blocks)])

    def _unit_vectors(self, of_items: bool) -> np.ndarray:
        fit = self._fitted
        assert fit.core.tastes is not None
        has_ratings = (fit.train.per_item if of_items else fit.train.per_user) > 0
        return fit.core.tastes.unit_vectors(of_items) * has_ratings[:, None]

    @staticmethod
    def _nearest(codes: np.ndarray, vectors: np.ndarray, n: int) -> Listing:
        similarity = vectors[codes] @ vectors.T
        similarity[np.arange(len(codes)), codes] = 0
        best = np.argpartition(-similarity, min(n, len(vectors) - 1))[:, :n]
        score = np.take_along_axis(similarity, best, axis=1)
        row, place = np.nonzero(score > 0)
        order = np.lexsort((-score[row, place], row))
        return Listing.of(codes[row[order]], best[row, place][order], score[row, place][order])

    def _check(self) -> None:
        super()._check()
        check_optional_count("factors", self.factors)
        check_count("seed", self.seed, 0)

    def _learn(self, train: Ratings, layout: Layout) -> FactorsFit:
        factors = self.factors or usual_factors(train.matrix)
        return learn(train.matrix, factors, self.seed, self.threads)

    def _build(self, train: Ratings, layout: Layout, learnt: FactorsFit) -> Predictor:
        tastes = Tastes.of(learnt, train.matrix, threads=self.threads)
        return Predictor(
            train.matrix, train.matrix, Means.fit(layout, "global_mean"), tastes=tastes
        )

"""The model, and what it learns."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.checks import check_count, check_flag, check_optional_count
from ...core.errors import InputError
from ...core.merging import merged
from ...core.ratings import Ratings
from ...core.stored import Stored
from ...engine.layout import Layout
from ...measures import LikedCosine, Measure, as_measure
from ...reading.training import read_like
from ..lists import Listing, Request
from ..ranking_model import RankingModel
from .inputs import Catalogue, most_popular
from .ranker import Ranker
from .ridge import moments_of, solve
from .scoring import Mix, Scorer
from .tuning import Tuner
from .votes import USUAL_K

STALE = 1.1  # `update` solves the ridge again once the data has grown by this factor


@dataclass(frozen=True)
class RecommenderFit(Stored):
    """What a `Recommender` learns."""

    measure: Measure | None  # of the nearest users; None for the walk
    k: int
    uses_time: bool
    penalty: float
    mix: Mix
    head_items: np.ndarray
    weights: np.ndarray  # [from, to], among the head's items
    solved_on: int  # the number of pairs that those were learnt from


@dataclass(eq=False, repr=False)
class Recommender(RankingModel[RecommenderFit, Ranker]):
    """The model for lists of what to show, from ratings or from events. It needs no settings.

    A ridge regression leads from a user's items to the popular ones, and a walk over the graph of
    users and items reaches the rest. With times, its lists are for what comes next. All weights
    are learnt on parts of the training data. A score is a sum over the user's own items, so
    `why` adds up. Chapters 16 and 17 derive it.

    Parameters
    ----------
    measure : Measure or str, optional
    k : int, optional
        With either, the k nearest users under this measure vote, in place of the walk. The other
        is then `LikedCosine()`, or 200. With k = 0 the ridge is alone.
    head : int
        The ridge covers this many of the most popular items.
    seed : int
        The seed that picks the held-out part.
    threads : int, optional
        By default, one for each core.
    recent : bool
        Use the data's times, if it has any.

    Examples
    --------
    >>> model = bsim.Recommender(recent=False).fit(bsim.load_dataset("sample"))
    >>> model.recommend({"Toy Story": 5}, n=1)["title"].tolist()
    ['Toy Story 2 (1999)']
    """

    measure: Measure | str | None = None
    k: int | None = None
    head: int = 4000
    seed: int = 0
    threads: int | None = None
    recent: bool = True

    @property
    def settings_(self) -> dict[str, float]:
        """What was chosen on the held-out parts."""
        learnt = self._fitted.learnt
        mix = learnt.mix
        chosen = {"penalty": learnt.penalty, "neighbours' share": mix.share}
        chosen["tail weight"] = mix.tail_weight
        if learnt.measure is None:
            chosen |= {"smoothing": mix.smoothing, "sharpening": mix.sharpening}
        if learnt.uses_time:
            chosen |= {"trend": mix.trend, "memory": mix.memory, "popular": mix.popular}
        return chosen

    def update(self, new: Any) -> Self:
        """Take in later events or ratings, new users and items included. The tuned settings stay.

        Profiles, the walk and the trends are brought up to date at once. The ridge is solved
        again whenever the data has grown by a tenth.

        Parameters
        ----------
        new : Events or Ratings, or a source that reads as the training data did

        Returns
        -------
        self
        """
        fit = self._fitted
        train = merged(fit.train, read_like(fit.train, new))
        layout = Layout(train.matrix)
        learnt = fit.learnt
        if len(train) > STALE * learnt.solved_on:
            return self._adopt(train, layout, self._solved(learnt, layout))
        head_items = train.items.codes(fit.train.items.text[learnt.head_items])
        return self._adopt(train, layout, replace(learnt, head_items=head_items))

    def _check(self) -> None:
        super()._check()
        check_optional_count("k", self.k, 0)
        check_count("head", self.head, 0)
        check_count("seed", self.seed, 0)
        check_flag("recent", self.recent)
        if self.k == 0 and not self.head:
            raise InputError("With k = 0 and head = 0 nothing is left to recommend from.")
        if self.measure is not None:
            as_measure(self.measure)

    def _learn(self, train: Ratings, layout: Layout) -> RecommenderFit:
        measure = None
        if self.measure is not None or self.k is not None:
            measure = LikedCosine() if self.measure is None else as_measure(self.measure)
        k = USUAL_K if self.k is None else self.k
        time = train.time if self.recent else None
        penalty, mix = Tuner(measure, k, self.head, self.seed, self.threads).tune(
            train.matrix, time
        )
        unsolved = np.zeros(0, int), np.zeros((0, 0)), 0
        return self._solved(
            RecommenderFit(measure, k, time is not None, penalty, mix, *unsolved), layout
        )

    def _solved(self, learnt: RecommenderFit, layout: Layout) -> RecommenderFit:
        head_items = most_popular(layout.ratings, self.head)
        weights = solve(moments_of(Catalogue(layout, head_items), self.threads), learnt.penalty)
        return replace(
            learnt, head_items=head_items, weights=weights, solved_on=len(layout.ratings)
        )

    def _build(self, train: Ratings, layout: Layout, learnt: RecommenderFit) -> Ranker:
        catalogue = Catalogue(layout, learnt.head_items)
        time = train.time if learnt.uses_time else None
        scorer = Scorer.of(catalogue, time, learnt.measure, learnt.k, learnt.mix)
        return Ranker(scorer, learnt.weights, learnt.mix, scorer.item_weights(learnt.mix))

    def _popularity(self) -> np.ndarray:
        return self._fitted.core.scorer.popularity

    def _top_lists(self, core: Ranker, users: np.ndarray, request: Request) -> dict[str, Listing]:
        return {"score": core.top_lists(users, request)}

    def _why(self, core: Ranker, user: int, item: int, request: Request) -> pd.DataFrame:
        return core.why(user, item, request, self._fitted.train)

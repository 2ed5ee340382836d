"""`Setup`: what an experiment is run on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..evaluation import KS, Methods, evaluate
from ..evaluation.result import Result
from ..measures import Bayesian, Measure
from ..ratings import Ratings
from .printed import TABLE_III


@dataclass(frozen=True)
class Setup:
    ratings: Ratings
    folds: int = 5
    seed: int = 0
    client: Any = None
    own: Mapping[str, Measure] = field(default_factory=dict)  # the reader's measures

    @property
    def bs(self) -> Bayesian:
        """The journal's best betas on its own data sets, and the defaults on any other."""
        if self.ratings.dataset not in TABLE_III.index:
            return Bayesian()
        printed = TABLE_III.loc[self.ratings.dataset]
        return Bayesian(float(printed["beta1"]), float(printed["beta2"]))

    def evaluate(self, measures: Methods, k: Any = KS) -> Result:
        return evaluate(self.ratings, measures, k, self.folds, self.seed, client=self.client)

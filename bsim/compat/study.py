"""`bsim.study` as a copied workbook of release 0.1.0 uses it. Every experiment is a chapter's of today."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from types import SimpleNamespace
from typing import Any

import pandas as pd

from .. import notebook as store
from ..evaluation.comparison import MODEL, Comparison
from ..paths import NOTEBOOKS

__all__ = ["Study", "analysis", "claims", "ledger", "paper", "printed", "protocols", "store"]

chapter = {number: store.definitions(number, NOTEBOOKS) for number in (4, 5, 6, 7, 8, 9, 10, 11, 14, 15, 16, 17)}
EXPERIMENTS: dict[tuple[str, ...], Callable[[Any], dict[str, pd.DataFrame]]] = {
    ("statistics", "profiles", "c"): chapter[6].describe,
    ("curves", "rho"): chapter[6].compare_as_published,
    ("grid", "factors"): chapter[7].search_betas,
    ("variants",): chapter[8].try_corrections,
    ("fair", "choices", "differences"): lambda study: chapter[9].as_tables(study.comparison),
    ("null",): chapter[9].false_alarms,
    ("blend",): chapter[14].cross_validate,
    ("ablation",): lambda study: {"ablation": chapter[14].on_first_fold(study, chapter[14].steps(study.seed))},
    ("calibration",): chapter[15].calibrate,
    ("top_n",): chapter[16].rank_by_prediction,
    ("time",): chapter[17].split_three_ways,
}


class Study(store.Run):
    def __init__(self, *args: Any, **parameters: Any) -> None:
        super().__init__(*args, **parameters)
        self.setup = SimpleNamespace(bs=chapter[6].paper_bs(self.ratings), own=self.own, **self.options)
        self.run, self._tables = self.facts, dict[str, pd.DataFrame]()

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            tables = {each: make for names, make in EXPERIMENTS.items() for each in names}[name](self)
            self.save(tables, bs=repr(self.setup.bs))
            self._tables |= tables
        return self._tables[name]

    @cached_property
    def comparison(self) -> Comparison:
        """Without Blend and the residual predictor, which that chapter's sentences would count as measures."""
        whole = chapter[9].compare_fairly(self)
        self.save(chapter[9].as_tables(whole), bs=repr(self.setup.bs))
        return replace(whole, scores=whole.scores[whole.scores["kind"] != MODEL])


def _trends(samples: int = 1_000_000, longest: int = 200, seed: int = 0) -> pd.DataFrame:
    mean, sd = (table.rename_axis(columns="measure").unstack() for table in chapter[5].trends(samples, longest, seed))
    return pd.DataFrame({"mean": mean, "sd": sd}).reset_index()


analysis = SimpleNamespace(table_ii=chapter[4].table_ii, trends=_trends)
claims = SimpleNamespace(svd_results=lambda: chapter[14].stored("svd"))
ledger = SimpleNamespace(**vars(chapter[10]) | vars(chapter[11]), FAIR_WAY=next(iter(chapter[11].GROUPS)))
paper = printed = SimpleNamespace(**vars(chapter[4]) | vars(chapter[6]) | vars(chapter[7]) | vars(chapter[8]))
protocols = chapter[11]

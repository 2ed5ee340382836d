"""One data set's results, read under the paper's protocol or under the fair one."""

import re
from functools import cache, partial

import pandas as pd

from ..significance import ALPHA, across_k_test
from .paper import RHO_LABELS, by_k
from .store import Results

NEEDED = ["statistics", "curves", "rho", "grid", "factors", "variants", "fair", "choices", "differences"]


class PaperProtocol:
    """The printed settings, the ratings that each measure covers, errors averaged over K = 5..50."""

    scored = "covered"

    def __init__(self, results: Results) -> None:
        self.results, self.dataset = results, results.run["dataset"]
        curves = pd.concat([results[name] for name in ("curves", "rho", "factors", "variants")])
        self._table = cache(partial(by_k, curves.drop_duplicates(["measure", "k", "view", "scored"])))

    def error(self, measure: str, view: str = "all", metric: str = "mae") -> float:
        return self._by_k(measure, view, metric).mean()

    def bs_beats(self, other: str, view: str = "all", metric: str = "mae") -> bool:
        return self.beats("BS", other, view, metric)

    def beats(self, one: str, other: str, view: str = "all", metric: str = "mae") -> bool:
        gaps = self._by_k(one, view, metric) - self._by_k(other, view, metric)
        return bool(across_k_test(gaps.to_numpy().round(9))[1] < ALPHA)

    def best_rho(self) -> float:
        return RHO_LABELS[min(RHO_LABELS, key=self.error)]

    def _by_k(self, measure: str, view: str, metric: str) -> pd.Series:
        return self._table(view, metric)["BS" if measure == "With system bias" else measure]


class FairProtocol:
    """Settings and K tuned inside the training folds, every test rating, the bootstrap over users."""

    scored = "all"

    def __init__(self, results: Results) -> None:
        self.results, self.dataset = results, results.run["dataset"]
        self._errors = results["fair"].set_index(["view", "measure"])
        self._gaps = results["differences"].set_index(["reference", "other", "view", "metric"])

    def error(self, measure: str, view: str = "all", metric: str = "mae") -> float:
        return self._errors.loc[(view, measure), metric]

    def bs_beats(self, other: str, view: str = "all", metric: str = "mae") -> bool:
        gap = self._gaps.loc["BS", other, view, metric]
        return bool(gap["significant"] and gap["difference"] < 0)

    def best_rho(self) -> float:
        """The one that most folds chose."""
        code = self.results["choices"].query("measure == 'caPCC'")["model"]
        rhos = [
            float(found[1]) if (found := re.search(r"rho=([\d.]+)", c)) else 0.5 if "capcc" in c else 1.0 for c in code
        ]
        return pd.Series(rhos).mode()[0]


Protocol = PaperProtocol | FairProtocol

"""Section 4 of the paper, which needs no data: Table II and the trends of Figure 2."""

from typing import Any

import numpy as np
import pandas as pd
from numba import njit

from ..engine import workers
from ..engine.kernel import Pair, Recipe
from ..errors import check_count
from ..measures import MEASURES, Bayesian
from ..pairs import bare_pair, similarity
from .printed import TABLE_II

TABLE_II_MEASURES = {"PCC": "pcc", "COS": "cos", "BS": "bs", "BS-1": Bayesian(chance=False)}
TREND_MEASURES = {"PCC": MEASURES["pcc"], "COS": MEASURES["cos"], "BS": Bayesian(delta=0), "BS less delta": Bayesian()}
BATCH = 2000  # pairs of vectors; their sums stay in cache


def table_ii() -> pd.DataFrame:
    """A row a cell. It agrees if ours rounds to the printed value, at three decimals or the four printed."""
    rows = []
    for name, row in TABLE_II.iterrows():
        for column, measure in TABLE_II_MEASURES.items():
            ours, printed = similarity(row["u"], row["v"], measure), row[column]  # type: ignore[arg-type]
            digits = 3 if np.isnan(printed) or round(printed, 3) == printed else 4
            agrees = np.isclose(ours, printed, rtol=0, atol=0.5 * 10.0**-digits + 1e-12, equal_nan=True)
            rows.append((name, column, ours, printed, agrees))
    return pd.DataFrame(rows, columns=["id", "measure", "ours", "printed", "agrees"])


def trends(samples: int = 1_000_000, longest: int = 200, seed: int = 0) -> pd.DataFrame:
    """Mean and sd of each measure on `samples` pairs of uniform 1..5 vectors of each length.

    A pair grows by an item at a time, so lengths share draws. PCC is mapped to (1 + PCC) / 2,
    and left out where it is undefined.
    """
    check_count("samples", samples, 2)
    check_count("longest", longest)
    searches = [bare_pair([1], [1], measure, (1, 5)).search for measure in TREND_MEASURES.values()]

    def batch(first: int) -> np.ndarray:
        shape = longest, min(BATCH, samples - first)
        draws = np.random.default_rng([seed, first]).integers(25, size=shape, dtype=np.uint8)
        return np.array([_grow(*search.functions, search.recipe, search.plan.spare, draws) for search in searches])

    count, total, squares = np.moveaxis(np.sum(list(workers.run(batch, range(0, samples, BATCH))), axis=0), -1, 0)
    with np.errstate(invalid="ignore"):
        mean = total / count
        sd = np.sqrt(np.maximum(squares / count - mean**2, 0))
    mean[0], sd[0] = (1 + mean[0]) / 2, sd[0] / 2
    index = pd.MultiIndex.from_product([TREND_MEASURES, range(1, longest + 1)], names=["measure", "length"])
    return pd.DataFrame(
        {"mean": mean.ravel(), "sd": sd.ravel(), "defined": count.ravel() / samples}, index
    ).reset_index()


@njit(cache=True, nogil=True)
def _grow(terms: Any, finish: Any, recipe: Recipe, spare: int, draws: np.ndarray) -> np.ndarray:
    """For each length: how many similarities are defined, their sum and their sum of squares."""
    added, c = np.zeros((recipe.width, 25)), np.zeros(24)
    for draw in range(25):
        a, b = draw // 5 + 1.0, draw % 5 + 1.0
        first = terms(Pair(a, b, abs(a - b), 0.0, 1.0, 3.0, 0.0, 2.0, 1.0, 5.0, 1.0), recipe.walk.ctypes, c.ctypes)
        added[first : first + recipe.lanes, draw] = c[: recipe.lanes]
    sums, out = np.zeros((recipe.width + spare, draws.shape[1])), np.zeros(draws.shape[1])
    moments = np.zeros((len(draws), 3))
    for length in range(len(draws)):
        for column in range(recipe.width):
            for j in range(len(out)):
                sums[column, j] += added[column, draws[length, j]]
        finish(sums, out, sums, recipe.settings[0], out)
        count = total = squares = 0.0
        for value in out:
            if value == value:
                count, total, squares = count + 1, total + value, squares + value * value
        moments[length] = count, total, squares
    return moments

"""What the paper prints, and the steps of its experiments."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr

from ..core.paths import DATA
from ..core.ratings import Ratings
from ..evaluation.evaluate import evaluate
from ..measures.bayesian import Bayesian, beta_grid
from .figures import by_k

# The paper's data sets that can still be had, with short titles.
PAPER_SETS = {
    "filmtrust": "FilmTrust",
    "ml-100k": "ML-100K",
    "ml-1m": "ML-1M",
    "epinions": "Epinions",
    "bookcrossing": "BookCrossing",
}


def table_ii() -> pd.DataFrame:
    """Return Table II as printed: 13 pairs of vectors, with their PCC, COS, BS and BS-1."""
    table = pd.read_csv(DATA / "published" / "table_ii.csv", index_col="id")
    for user in "u", "v":
        table[user] = [[int(rating) for rating in cell.split()] for cell in table[user]]
    return table


def table_iii() -> pd.DataFrame:
    """Return Table III as printed, with the best betas of section 5.3, by data set."""
    return pd.read_csv(DATA / "published" / "table_iii.csv", index_col="dataset")


def paper_bs(train: Ratings, seed: int = 0) -> Bayesian:
    """Return BS with the printed betas, or else with the best on a part of `train`.

    Parameters
    ----------
    train : Ratings
    seed : int
        It picks that part.
    """
    printed = table_iii()
    if train.dataset in printed.index:
        return Bayesian(*printed.loc[train.dataset, ["beta1", "beta2"]].tolist())
    rest, held = train.split(seed=seed)
    grid = beta_grid()[::-1]  # the default, consistency alone, wins a tie
    scores = evaluate(rest, dict(enumerate(grid)), k=10, test=held).table()
    return grid[scores["measure"][0]]


def c_note(measure: Bayesian, ratings: Ratings) -> str:
    """Say which c a BS uses on some ratings, and where that comes from.

    Parameters
    ----------
    measure : Bayesian
    ratings : Ratings
    """
    return f"BS has c = {measure.c_for(ratings):.3g} here, {measure.c_origin(ratings)}."


def across_k(gaps: ArrayLike) -> tuple[float, float]:
    """Return t and the one-sided p of the paper's t-test, or NaN if the gap never varies.

    Parameters
    ----------
    gaps : array-like
        The difference of two errors at each K. Below 0 counts as a gain.
    """
    gaps = np.asarray(gaps, float)
    if not np.ptp(gaps) > 1e-7:
        return np.nan, np.nan
    t = gaps.mean() / gaps.std(ddof=1) * np.sqrt(len(gaps))
    return float(t), float(stdtr(len(gaps) - 1, t))


def paper_test(
    summary: pd.DataFrame, reference: str, others: Sequence[str], view: str = "all"
) -> pd.DataFrame:
    """Test one measure against the best of some others, as Tables IV to VI do.

    Parameters
    ----------
    summary : pandas.DataFrame
        Rows of `Result.summary`. The covered ratings are used.
    reference, others : labels
    view : {"all", "cold_users", "niche_items"}
    """
    rows = []
    for metric in "mae", "rmse":
        errors = by_k(summary, view, metric)[[reference, *others]].dropna(axis=1)
        if reference in errors and errors.shape[1] > 1:
            best = errors.drop(columns=reference).mean().idxmin()
            gaps = errors[reference] - errors[best]
            rows.append((metric.upper(), best, gaps.mean(), *across_k(gaps)))
    return pd.DataFrame(rows, columns=["error", "best other", "difference", "t", "p"])


def thinned(train: Ratings, seed: int = 0) -> Ratings:
    """Make cold users: every fourth user keeps just three ratings.

    Parameters
    ----------
    train : Ratings
    seed : int
        It picks the three.
    """
    rows = pd.DataFrame({"user": train.user, "item": train.item})
    shuffled = rows.sort_values(["user", "item"]).sample(frac=1, random_state=seed)
    is_among_three = shuffled.groupby("user").cumcount() < 3
    return train.take(is_among_three | (shuffled["user"] % 4 > 0))

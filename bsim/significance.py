"""Is a difference real? A bootstrap over users with Holm's correction, and the paper's test across K."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from .errors import check_choice

ALPHA = 0.05
RESAMPLES = 1000


def paired_differences(
    errors: Mapping[Any, np.ndarray], user: np.ndarray, reference: Any, metric: str = "mae", seed: int = 0
) -> pd.DataFrame:
    """The reference's error minus each other's on the same ratings: below 0 the reference is better.

    `low` and `high` bound a 95% interval from resampling users, whose ratings are not independent.
    `p_holm` is corrected for the number of rows, and `significant` goes by it.
    """
    check_choice("metric", metric, ["mae", "rmse"])
    others, power = [label for label in errors if label != reference], 1 if metric == "mae" else 2
    table = pd.DataFrame({"other": others}).assign(difference=np.nan, low=np.nan, high=np.nan, p=1.0)
    if len(user) and others:
        user = pd.factorize(user, sort=True)[0]
        count = np.bincount(user)
        losses = np.column_stack([np.bincount(user, abs(errors[label]) ** power) for label in [reference, *others]])
        scores = np.vstack([losses.sum(axis=0) / count.sum(), resampled_means(losses, count, seed)]) ** (1 / power)
        gaps = scores[:, :1] - scores[:, 1:]
        table["difference"], table["p"] = gaps[0], two_sided(gaps[0], gaps[1:], len(count))
        table["low"], table["high"] = np.quantile(gaps[1:], [ALPHA / 2, 1 - ALPHA / 2], axis=0)
    corrected = holm(table["p"].to_numpy())
    return table.assign(p_holm=corrected, significant=corrected < ALPHA)


def resampled_means(sums: np.ndarray, count: np.ndarray, seed: int) -> np.ndarray:
    """The mean a rating of each column of per-user sums, in each resample of the users."""
    rng, users, means = np.random.default_rng(seed), len(count), []
    for _ in range(RESAMPLES // 20):
        drawn = np.array([np.bincount(rng.integers(users, size=users), minlength=users) for _ in range(20)], float)
        means.append(drawn @ sums / (drawn @ count)[:, None])
    return np.vstack(means)


def two_sided(gap: np.ndarray, resampled: np.ndarray, users: int) -> np.ndarray:
    """p from the bootstrap's standard error. Counting resamples could not go low enough for Holm."""
    if users < 2:
        return np.ones(len(gap))
    error = np.maximum(resampled.std(axis=0, ddof=1) * np.sqrt(users / (users - 1)), 1e-9)
    return 2 * special.stdtr(users - 1, -abs(gap) / error)


def holm(p: np.ndarray) -> np.ndarray:
    order = np.argsort(p, kind="stable")
    return np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)[np.argsort(order)]


def across_k_test(gaps: np.ndarray) -> tuple[Any, Any]:
    """The paper's paired t-test on one gap for each K (first axis): t, and the one-sided p of 'below 0'.

    The gaps come from the same test ratings, so it overstates certainty. NaN if they never differ.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        t = gaps.mean(axis=0) / (gaps.std(axis=0, ddof=1) / np.sqrt(len(gaps)))
    return t, special.stdtr(len(gaps) - 1, t)


def false_alarms(gaps: np.ndarray, count: np.ndarray, trials: int = 400, seed: int = 0) -> dict[str, float]:
    """How often each test tells apart two methods that are equally good by construction.

    gaps[user, K] sums one measure's absolute errors minus another's. A coin gives each user to one
    measure in the first method and to the other in the second, so it flips the sign of their row.
    """
    signs = np.random.default_rng(seed).choice(np.array([-1, 1], np.int8), (len(count), trials))
    across, bootstrap = [], []
    for some in np.array_split(signs, max(trials // 100, 1), axis=1):
        p = across_k_test(gaps.T @ some / count.sum())[1]
        across.append(2 * np.minimum(p, 1 - p))
        last = some * gaps[:, -1:]
        bootstrap.append(two_sided(last.sum(axis=0) / count.sum(), resampled_means(last, count, seed + 1), len(count)))
    tests = {"t-test across K": across, "bootstrap over users": bootstrap}
    return {name: float(np.mean(np.concatenate(p) < ALPHA)) for name, p in tests.items()}

"""Is a difference real? A bootstrap over users, with Holm's correction."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, check_choice, check_count, check_flag

ALPHA = 0.05
RESAMPLES = 1000


class Bootstrap:
    """Scores that are (sum of sums / sum of counts)^root, from sums[repeat, user, method] and count[repeat, user].

    Users are resampled, since one user's ratings rise and fall together. Repeats are splits of the same
    ratings, so a user is drawn once with all of theirs: more repeats average out the split, and add no users.
    """

    def __init__(
        self, labels: Sequence[Any], sums: np.ndarray, count: np.ndarray, root: float = 1, seed: int = 0
    ) -> None:
        self.labels, present = list(labels), count.any(axis=0)
        sums, count = sums[:, present], count[:, present].astype(float)
        if len(sums) > 1:
            sums, count = np.vstack([sums.sum(axis=0, keepdims=True), sums]), np.vstack([count.sum(axis=0), count])
        self.users = users = int(present.sum())
        rng, scores = np.random.default_rng(seed), []
        draws = (np.bincount(rng.integers(max(users, 1), size=users), minlength=users) for _ in range(RESAMPLES))
        with np.errstate(invalid="ignore"):
            drawn = np.ones((1, users))
            while len(drawn):  # 20 at a time, to spare memory
                scores.append((drawn @ sums / (count @ drawn.T)[..., None]) ** root)
                drawn = np.array(list(islice(draws, 20)), float)
        self.scores = np.concatenate(
            scores, axis=1
        )  # [pooled and then each repeat, as observed and then each resample]

    def differences(
        self, reference: Any, others: Sequence[Any] | None = None, lower_is_better: bool = True
    ) -> pd.DataFrame:
        """The reference's score minus each other's, with a 95% interval from `low` to `high`.

        `p_holm` is corrected for the number of rows, and `significant` goes by it. So does `verdict`, which calls
        the reference "better" or "worse" or a "tie", and is "unsettled" if the repeats disagree.
        `verdict_alone` is the same without the correction, for a question about that one row.
        """
        from scipy.special import stdtr  # slow to import, and plain evaluation does without

        check_choice("measure", reference, self.labels)
        others = [label for label in (self.labels if others is None else others) if label != reference]
        gaps = self.scores[..., [self.labels.index(reference)]] - self.scores[..., [*map(self.labels.index, others)]]
        gap, resampled = gaps[:, 0], np.where(np.isnan(gaps[:, 1:]), gaps[:, :1], gaps[:, 1:])
        p = np.ones(gap.shape)
        if self.users > 1:  # from the standard error: counting resamples could not go low enough for Holm
            error = np.maximum(resampled.std(axis=1, ddof=1) * np.sqrt(self.users / (self.users - 1)), 1e-9)
            p = np.nan_to_num(2 * stdtr(self.users - 1, -abs(gap) / error), nan=1)
        corrected = np.array([holm(row) for row in p])

        def verdict(p: np.ndarray) -> np.ndarray:
            each = verdicts(gap if lower_is_better else -gap, p)
            return np.where((each == each[0]).all(axis=0), each[0], "unsettled")

        low, high = np.quantile(resampled[0], [ALPHA / 2, 1 - ALPHA / 2], axis=0).reshape(2, -1)
        columns = {"other": others, "difference": gap[0], "low": low, "high": high, "p": p[0], "p_holm": corrected[0]}
        judged = {"significant": corrected[0] < ALPHA, "verdict": verdict(corrected), "verdict_alone": verdict(p)}
        return pd.DataFrame(columns | judged)


def verdicts(gap: Any, p: Any) -> np.ndarray:
    return np.where(p < ALPHA, np.where(gap < 0, "better", "worse"), "tie")


def holm(p: np.ndarray) -> np.ndarray:
    """The smallest of m p-values times m, the next times m - 1, and so on, never falling."""
    order = np.argsort(p, kind="stable")
    return np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)[np.argsort(order)]


def paired_differences(
    sums: pd.DataFrame, count: Any, reference: Any, seed: int = 0, *, root: bool = False
) -> pd.DataFrame:
    """The bootstrap for errors of your own: `sums` has a row for each user and a column for each method.

    A method's score is its column's total over the total of `count`, the users' numbers of ratings;
    with `root`, the square root of that, which makes an RMSE of squared errors.
    """
    check_count("seed", seed, 0)
    check_flag("root", root)
    if (
        not isinstance(sums, pd.DataFrame)
        or np.shape(count) != (len(sums),)
        or np.asarray(count).dtype.kind not in "iuf"
    ):
        raise InputError("sums must be a DataFrame with a row for each user, and count one number for each.")
    bootstrap = Bootstrap(sums.columns, sums.to_numpy(float)[None], np.asarray(count)[None], 0.5 if root else 1, seed)
    return bootstrap.differences(reference)


class UserErrors:
    """Each user's errors in each view, added up a fold at a time: all that a paired test needs."""

    def __init__(self, labels: Sequence[Any], users: int, views: Sequence[str], repeats: int = 1) -> None:
        self.labels, self.views, self._bootstraps = list(labels), list(views), dict[Any, Bootstrap]()
        self.sums = np.zeros((len(views), 2, repeats, users, len(labels)))
        self.count = np.zeros((len(views), repeats, users))

    def add(self, repeat: int, user: np.ndarray, errors: np.ndarray, masks: Sequence[Any]) -> None:
        """errors[method, rating], with a mask of the ratings for each view."""
        size = self.count.shape[2]
        for view, rows in enumerate(masks):
            self.count[view, repeat] += np.bincount(user[rows], minlength=size)
            for at, error in enumerate(errors[:, rows]):
                self.sums[view, :, repeat, :, at] += [
                    np.bincount(user[rows], loss, size) for loss in (abs(error), error**2)
                ]

    def differences(self, reference: Any, others: Sequence[Any] | None, view: str, metric: str) -> pd.DataFrame:
        check_choice("view", view, self.views)
        check_choice("metric", metric, ["mae", "rmse"])
        if (view, metric) not in self._bootstraps:
            at, squared = self.views.index(view), int(metric == "rmse")
            self._bootstraps[view, metric] = Bootstrap(
                self.labels, self.sums[at, squared], self.count[at], 1 / (1 + squared)
            )
        return self._bootstraps[view, metric].differences(reference, others)

    def joined(self, other: Any) -> "UserErrors":
        """With the methods of `other`, on the same ratings."""
        self.labels, self.sums = self.labels + other.labels, np.concatenate([self.sums, other.sums], axis=-1)
        self._bootstraps = {}
        return self

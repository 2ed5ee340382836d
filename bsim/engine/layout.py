"""`Layout`: training ratings arranged for the walk, with the statistics that measures draw on."""

from functools import cached_property

import numpy as np

from ..core.matrix import RatingMatrix
from ..core.scale import Scale
from .biases import Biases, fit_biases
from .compiling import compiled
from .records import STATISTICS, Profiles, Raters

NO_VALUES = np.empty(0)
# The kernel runs faster on two-byte codes. Users and items share one type of code, so that it
# compiles once for both sides.
SHORT_CODES = 2**16


class Layout:
    """One set of training ratings by user, by item, and by item and level."""

    def __init__(self, ratings: RatingMatrix) -> None:
        self.ratings = ratings
        self.scale = ratings.scale
        self.item_counts = _level_counts(ratings.item, ratings.level, ratings.shape[1], self.scale)
        self.item_statistics = _statistics(self.item_counts, self.scale)
        self.user_statistics = user_statistics(ratings)
        self.item_start = np.append(0, self.item_counts.sum(axis=1).cumsum())

        user = self.kernel_codes(ratings.user)
        self.user_by_item = self.by_item(user)
        group_item, group_level = np.nonzero(self.item_counts)
        self.raters = Raters(
            first_group=group_item.searchsorted(np.arange(ratings.shape[1] + 1)),
            group_level=group_level.astype(np.uint8),
            group_start=np.append(0, self.item_counts[group_item, group_level].cumsum()),
            user=self.by_group(user),
            value=NO_VALUES,
            item_value=np.zeros(ratings.shape[1]),
            item_statistics=self.item_statistics,
            user_statistics=self.user_statistics,
            level_rating=self.scale.values,
            step=self.scale.step,
        )

    @property
    def users(self) -> int:
        """The number of user codes."""
        return self.ratings.shape[0]

    @cached_property
    def biases(self) -> Biases:
        """The biases, with the default penalties."""
        return fit_biases(self.ratings)

    @cached_property
    def transposed(self) -> "Layout":
        """The same with users and items exchanged."""
        return Layout(self.ratings.transpose())

    def kernel_codes(self, codes: np.ndarray) -> np.ndarray:
        """Return codes of users or of items in the type that the kernel reads."""
        if max(self.ratings.shape) < SHORT_CODES:
            return codes.astype(np.uint16)
        return codes.view(np.uint32)

    def by_item(self, values: np.ndarray) -> np.ndarray:
        """Sort a value for each rating by item, and then by user."""
        out = np.empty_like(values)
        _deal(values, self.ratings.item, self.ratings.level, 0, self.item_start.copy(), out)
        return out

    def by_group(self, values: np.ndarray) -> np.ndarray:
        """Sort a value for each rating by item, by level, and then by user."""
        out = np.empty_like(values)
        start = np.append(0, self.item_counts.cumsum())
        _deal(values, self.ratings.item, self.ratings.level, len(self.scale), start, out)
        return out

    def profiles(self, ratings: RatingMatrix) -> Profiles:
        """Return the profiles of the training users, or of new ones with the same item codes."""
        are_members = ratings is self.ratings
        statistics = self.user_statistics if are_members else user_statistics(ratings)
        return Profiles(
            ratings.user_start, ratings.item, ratings.level, NO_VALUES, statistics, are_members
        )


def user_statistics(ratings: RatingMatrix) -> np.ndarray:
    """Return each user's count, mean and sd."""
    counts = _level_counts(ratings.user, ratings.level, ratings.shape[0], ratings.scale)
    return _statistics(counts, ratings.scale)


def walk_cost(ratings: RatingMatrix) -> np.ndarray:
    """Count the co-ratings that each user's walk visits."""
    cost = np.zeros(ratings.shape[0], np.int64)
    has_ratings = ratings.per_user > 0
    raters = ratings.per_item.take(ratings.item)
    cost[has_ratings] = np.add.reduceat(raters, ratings.user_start[:-1][has_ratings])
    return cost


def _level_counts(owner: np.ndarray, level: np.ndarray, owners: int, scale: Scale) -> np.ndarray:
    counts = np.zeros((owners, len(scale)), np.int32)
    _count(owner, level, counts)
    return counts


def _statistics(counts: np.ndarray, scale: Scale) -> np.ndarray:
    """From counts[owner, level]. The mean and the sd, which divides by n, are NaN without ratings.

    The sums are in whole levels, so a flat profile has an sd of exactly 0.
    """
    levels = np.arange(len(scale))
    count, total, squares = (np.einsum("ij,j", counts, levels**n).astype(float) for n in range(3))
    statistics = np.empty(len(counts), STATISTICS)
    statistics["count"] = count
    with np.errstate(invalid="ignore"):
        statistics["mean"] = scale.value(total / count)
        statistics["sd"] = scale.step * np.sqrt(count * squares - total**2) / count
    return statistics


@compiled
def _count(owner: np.ndarray, level: np.ndarray, counts: np.ndarray) -> None:
    for entry in range(len(owner)):
        counts[np.uint32(owner[entry]), level[entry]] += 1


@compiled
def _deal(
    values: np.ndarray,
    item: np.ndarray,
    level: np.ndarray,
    levels: int,
    next_free: np.ndarray,
    out: np.ndarray,
) -> None:
    """Do a counting sort: by item and, unless `levels` is 0, by level too."""
    for entry in range(len(item)):
        pile = np.uint64(item[entry] * levels + level[entry] if levels else item[entry])
        out[np.uint64(next_free[pile])] = values[entry]
        next_free[pile] += 1

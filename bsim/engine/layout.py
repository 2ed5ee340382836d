"""Training ratings arranged for the walk, with the statistics that measures draw on."""

from functools import cached_property

import numpy as np

from ..ratings import Ratings
from ..scale import Scale
from .biases import Biases
from .compiling import compiled
from .kernel import Profiles, Raters

COUNT, MEAN, SD = range(3)
NOTHING = np.empty(0)
SHORT = 2**16  # users and items share one type of code, so that the kernel compiles once for both sides


class Layout:
    """One set of training ratings by user, by item, and by item and level."""

    def __init__(self, ratings: Ratings) -> None:
        self.ratings, self.scale = ratings, ratings.scale
        self.item_counts = level_counts(ratings.item, ratings.level, len(ratings.items), self.scale)
        self.user_stats, self.item_stats = user_statistics(ratings), statistics(self.item_counts, self.scale)
        self.item_start = np.append(0, self.item_counts.sum(axis=1).cumsum())
        self.user_by_item = self.by_item(user := self.narrow(ratings.user))

        item, level = np.nonzero(self.item_counts)
        self.raters = Raters(
            first_group=item.searchsorted(np.arange(len(ratings.items) + 1)),
            group_level=level.astype(np.uint8),
            group_start=np.append(0, self.item_counts[item, level].cumsum()),
            user=self.by_group(user),
            value=NOTHING,
            item_stats=self.item_stats,
            item_value=np.zeros(len(ratings.items)),
            user_stats=self.user_stats,
            ratings=self.scale.values,
            step=self.scale.step,
        )

    def narrow(self, codes: np.ndarray) -> np.ndarray:
        """Users' or items' codes as the kernel reads them. It runs faster on two bytes, where those are enough."""
        few = max(len(self.ratings.users), len(self.ratings.items)) < SHORT
        return codes.astype(np.uint16) if few else codes.view(np.uint32)

    def by_item(self, values: np.ndarray) -> np.ndarray:
        """A value for each rating, sorted by item and then user."""
        out = np.empty_like(values)
        _deal(values, self.ratings.item, self.ratings.level, 0, self.item_start.copy(), out)
        return out

    def by_group(self, values: np.ndarray) -> np.ndarray:
        """The same by item, level and user."""
        out, start = np.empty_like(values), np.append(0, self.item_counts.cumsum())
        _deal(values, self.ratings.item, self.ratings.level, len(self.scale), start, out)
        return out

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.scale.values, weights=self.ratings.per_level))

    @cached_property
    def biases(self) -> Biases:
        return Biases.fit(self.ratings)

    @cached_property
    def transposed(self) -> "Layout":
        return Layout(self.ratings.transpose())

    def profiles(self, ratings: Ratings) -> Profiles:
        """Of the training users, or of new ones whose items are coded like these."""
        known = ratings is self.ratings
        stats = self.user_stats if known else user_statistics(ratings)
        return Profiles(ratings.user_start, ratings.item, ratings.level, NOTHING, stats, known)


def level_counts(owner: np.ndarray, level: np.ndarray, size: int, scale: Scale) -> np.ndarray:
    """[user or item, level]"""
    counts = np.zeros((size, len(scale)), np.int32)
    _count(owner, level, counts)
    return counts


def statistics(counts: np.ndarray, scale: Scale) -> np.ndarray:
    """Count, mean and sd (divided by n) for each row of `level_counts`; NaN without ratings.

    The sums are whole numbers of levels, so a flat profile has an sd of exactly 0.
    """
    count, total, squares = (np.einsum("ij,j", counts, np.arange(len(scale)) ** p).astype(float) for p in range(3))
    with np.errstate(invalid="ignore"):
        sd = scale.step * np.sqrt(count * squares - total**2) / count
        return np.column_stack([count, scale.value(total / count), sd])


def user_statistics(ratings: Ratings) -> np.ndarray:
    return statistics(level_counts(ratings.user, ratings.level, len(ratings.users), ratings.scale), ratings.scale)


def walk_cost(ratings: Ratings) -> np.ndarray:
    """The co-ratings that each user's walk visits."""
    cost, rated = np.zeros(len(ratings.users), np.int64), ratings.per_user > 0
    cost[rated] = np.add.reduceat(ratings.per_item.take(ratings.item), ratings.user_start[:-1][rated])
    return cost


@compiled
def _count(owner: np.ndarray, level: np.ndarray, counts: np.ndarray) -> None:
    for entry in range(len(owner)):
        counts[np.uint32(owner[entry]), level[entry]] += 1


@compiled
def _deal(
    values: np.ndarray, item: np.ndarray, level: np.ndarray, levels: int, cursor: np.ndarray, out: np.ndarray
) -> None:
    """A counting sort: by item, and if `levels` is not 0 by level too."""
    for entry in range(len(item)):
        key = np.uint64(item[entry] * levels + level[entry] if levels else item[entry])
        out[np.uint64(cursor[key])] = values[entry]
        cursor[key] += 1

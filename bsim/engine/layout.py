"""Training ratings arranged for the walk, with the statistics that measures draw on."""

from functools import cached_property

import numpy as np
from numba import njit

from ..ratings import Ratings
from ..scale import Scale

COUNT, MEAN, SD = range(3)


class Layout:
    """One set of training ratings by user, by item, and by item and level. Memory follows their count."""

    def __init__(self, ratings: Ratings) -> None:
        self.ratings, self.scale = ratings, ratings.scale
        self.user_stats = statistics(ratings.user, ratings.level, len(ratings.users), self.scale)
        self.item_stats = statistics(ratings.item, ratings.level, len(ratings.items), self.scale)
        self.user_start, self.item_start = starts(self.user_stats), starts(self.item_stats)
        self.by_item, self.by_group, self.first_group, self.group_level, self.group_start = _arrange(
            ratings.item, ratings.level, self.item_start, len(self.scale)
        )
        self.user_by_item = ratings.user.view(np.uint32).take(self.by_item)
        self.user_by_group = ratings.user.view(np.uint32).take(self.by_group)

    @cached_property
    def mean(self) -> float:
        return float(np.average(self.scale.values, weights=self.ratings.per_level))

    @cached_property
    def transposed(self) -> "Layout":
        return Layout(self.ratings.transpose())


def starts(stats: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(stats[:, COUNT])).astype(np.int64)


def statistics(owner: np.ndarray, level: np.ndarray, size: int, scale: Scale) -> np.ndarray:
    """Count, mean and sd (divided by n) for each user or item; NaN without ratings.

    The sums are whole numbers of levels, so a flat profile has an sd of exactly 0.
    """
    count, total, squares = _moments(owner, level, size).T.astype(float)
    with np.errstate(invalid="ignore"):
        sd = scale.step * np.sqrt(count * squares - total**2) / count
        return np.column_stack([count, scale.value(total / count), sd])


@njit(cache=True, nogil=True)
def _moments(owner: np.ndarray, level: np.ndarray, size: int) -> np.ndarray:
    moments = np.zeros((size, 3), np.int64)
    for entry in range(len(owner)):
        row, value = np.uint64(owner[entry]), np.int64(level[entry])
        moments[row, 0] += 1
        moments[row, 1] += value
        moments[row, 2] += value * value
    return moments


@njit(cache=True, nogil=True)
def _arrange(item: np.ndarray, level: np.ndarray, start: np.ndarray, levels: int) -> tuple[np.ndarray, ...]:
    """Two counting sorts: the ratings by item, then each item's by level."""
    by_item, by_group = np.empty(len(item), np.int32), np.empty(len(item), np.int32)
    cursor = start.copy()
    for entry in range(len(item)):
        by_item[cursor[item[entry]]] = entry
        cursor[item[entry]] += 1

    most = min(len(item), levels * len(start))
    group_level, group_start = np.empty(most, np.uint8), np.empty(most + 1, np.int64)
    first_group, place, groups = np.zeros(len(start), np.int64), np.empty(levels, np.int64), 0
    for column in range(len(start) - 1):
        entries, at = by_item[start[column] : start[column + 1]], start[column]
        place[:] = 0
        for entry in entries:
            place[level[entry]] += 1
        for value in range(levels):
            if place[value]:
                group_level[groups], group_start[groups] = value, at
                place[value], at = at, at + place[value]
                groups += 1
        for entry in entries:
            by_group[place[level[entry]]] = entry
            place[level[entry]] += 1
        first_group[column + 1] = groups
    group_start[groups] = len(item)
    return by_item, by_group, first_group, group_level[:groups], group_start[: groups + 1]

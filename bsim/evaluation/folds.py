"""A fold: a training set, and the test ratings to predict from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ..core.checks import check_count
from ..core.errors import InputError
from ..core.ids import UNKNOWN
from ..core.ratings import Ratings, take_from_matrix
from ..core.splits import fold_numbers
from ..core.stored import Stored
from ..engine.layout import Layout

FEW = 5  # by default a cold user or a niche item has fewer training ratings than this
VIEWS = ("all", "cold_users", "niche_items")


@dataclass(frozen=True)
class Thresholds(Stored):
    """A user is cold, and an item is niche, with fewer training ratings than these."""

    cold: int = FEW
    niche: int = FEW

    def __post_init__(self) -> None:
        check_count("cold", self.cold)
        check_count("niche", self.niche)


@dataclass(frozen=True, eq=False)
class Fold:
    """`user` and `item` are those of `test.matrix`, in the training set's codes."""

    train: Ratings
    test: Ratings
    user: np.ndarray
    item: np.ndarray

    @classmethod
    def of_masks(cls, ratings: Ratings, tested: np.ndarray, hidden: np.ndarray | None) -> Self:
        """Test some of the ratings, and train on the rest but for the `hidden` ones."""
        trained = ~tested if hidden is None else ~(tested | hidden)
        return cls.of_split(take_from_matrix(ratings, trained), take_from_matrix(ratings, tested))

    @classmethod
    def of_split(cls, train: Ratings, test: Ratings) -> Self:
        """Match a test set to a training set, by its ids."""
        user = test.matrix.user
        item = test.matrix.item
        if test.users is not train.users:
            user = train.users.codes(test.users.text)[user]
        if test.items is not train.items:
            item = train.items.codes(test.items.text)[item]
        return cls(train, test, user, item)

    @cached_property
    def layout(self) -> Layout:
        """The training ratings, arranged for the walk."""
        return Layout(self.train.matrix)

    @cached_property
    def truth(self) -> np.ndarray:
        """The value of each test rating."""
        return self.test.matrix.rating

    @cached_property
    def order_by_item(self) -> np.ndarray:
        """The test ratings' positions, grouped by item. As they stand, they are grouped by user."""
        return np.argsort(self.item, kind="stable")

    def user_sizes(self, pairs: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Count the training ratings of these test ratings' users."""
        return np.where(self.user[pairs] == UNKNOWN, 0, self.train.per_user[self.user[pairs]])

    def item_sizes(self, pairs: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Count the training ratings of these test ratings' items."""
        return np.where(self.item[pairs] == UNKNOWN, 0, self.train.per_item[self.item[pairs]])

    def share_in_the_future(self, of_everyone: bool = False) -> float:
        """Return the share of test ratings that are later than their user's training ratings.

        With `of_everyone`, they must be later than all training ratings.
        """
        train_time = self.train.time
        test_time = self.test.time
        if train_time is None or test_time is None or not len(test_time):
            return 0.0
        if (train_time.dtype.kind == "M") != (test_time.dtype.kind == "M"):
            return 0.0
        owner = np.zeros(len(train_time), int) if of_everyone else self.train.matrix.user
        latest = pd.Series(train_time).groupby(owner).max()
        before = latest.reindex(np.zeros_like(self.user) if of_everyone else self.user).to_numpy()
        return float(np.mean(pd.isna(before) | (test_time > before)))

    def views(self, few: Thresholds) -> list[np.ndarray]:
        """Return a mask of the test ratings for each of the `VIEWS`."""
        everything = np.ones(len(self.user), bool)
        return [everything, self.user_sizes() < few.cold, self.item_sizes() < few.niche]


@dataclass(frozen=True, eq=False)
class Split(Stored):
    """How to make a fold. It is made where it is used, so a cluster gets the ratings only once."""

    ratings: Ratings
    test: Ratings | np.ndarray  # other ratings, or a mask of `ratings.matrix`
    hidden: np.ndarray | None = None

    def fold(self) -> Fold:
        """Make the fold."""
        if isinstance(self.test, Ratings):
            return Fold.of_split(self.ratings, self.test)
        return Fold.of_masks(self.ratings, self.test, self.hidden)


@dataclass(frozen=True)
class Unknown(Stored):
    """How many test ratings have a user, or an item, without training ratings."""

    test_ratings: int
    with_unknown_user: int
    with_unknown_item: int

    @classmethod
    def among(cls, splits: Sequence[Split]) -> Self:
        """Count them, over all the folds."""
        ratings = users = items = 0
        for fold in map(Split.fold, splits):
            ratings += len(fold.test)
            users += int(np.count_nonzero(fold.user_sizes() == 0))
            items += int(np.count_nonzero(fold.item_sizes() == 0))
        return cls(ratings, users, items)

    def __str__(self) -> str:
        return (
            f"Of {self.test_ratings:,} test ratings, {self.with_unknown_user:,} have an unknown "
            f"user and {self.with_unknown_item:,} an unknown item."
        )


def cross_validation(ratings: Ratings, folds: int, seed: int) -> list[Split]:
    """Return the splits that test each rating once."""
    numbers = fold_numbers(len(ratings), folds, seed)
    return [Split(ratings, numbers == fold) for fold in range(folds)]


def inner_splits(outer: Sequence[Split], seed: int, most: int) -> list[Split]:
    """Split each training set again: hold out a fifth, but of no more users than give `most`."""
    rng = np.random.default_rng([seed, 1])
    inner = []
    for split in outer:
        ratings = split.ratings
        hidden = np.zeros(len(ratings), bool) if isinstance(split.test, Ratings) else split.test
        training = np.flatnonzero(~hidden)
        if len(training) < 2:
            raise InputError(f"{len(ratings)} ratings are too few to tune on.")
        fifth = rng.permutation(training)[: max(len(training) // 5, 1)]
        users_turn = rng.permutation(len(ratings.users))[ratings.matrix.user[fifth]]
        last_turn = np.sort(users_turn)[:most][-1]
        tested = np.zeros(len(ratings), bool)
        tested[fifth[users_turn <= last_turn]] = True
        inner.append(Split(ratings, tested, hidden))
    return inner


def of_some_items(inner: Split, most: int) -> Split:
    """Test only the ratings of as many random items as give `most`. The training set stays."""
    assert isinstance(inner.test, np.ndarray) and inner.hidden is not None
    matrix = inner.ratings.matrix
    items_turn = np.random.default_rng(0).permutation(matrix.shape[1])[matrix.item]
    last_turn = np.sort(items_turn[inner.test])[:most][-1]
    return Split(inner.ratings, inner.test & (items_turn <= last_turn), inner.hidden | inner.test)

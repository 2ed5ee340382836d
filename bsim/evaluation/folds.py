"""A fold: a training set, and the test ratings to predict from it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..engine.layout import Layout
from ..errors import InputError, warn
from ..ratings import Ratings

FEW = 5  # by default a cold user or a niche item has fewer training ratings than this
VIEWS = ("all", "cold_users", "niche_items")


@dataclass(frozen=True, eq=False)
class Fold:
    """`user` and `item` are the test ratings' in the training set's codes, grouped by user; -1 is unknown."""

    train: Ratings
    test: Ratings
    user: np.ndarray
    item: np.ndarray

    @classmethod
    def of_masks(cls, ratings: Ratings, tested: np.ndarray, hidden: np.ndarray | None = None) -> "Fold":
        test = ratings.take(tested)
        return cls(ratings.take(~tested if hidden is None else ~(tested | hidden)), test, test.user, test.item)

    @classmethod
    def of_split(cls, train: Ratings, test: Ratings) -> "Fold":
        if test.users is train.users and test.items is train.items:
            return cls(train, test, test.user, test.item)
        user, item = train.users.codes(test.users.text)[test.user], train.items.codes(test.items.text)[test.item]
        return cls(train, test, user, item)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.train)

    @cached_property
    def truth(self) -> np.ndarray:
        return self.test.rating

    @cached_property
    def by_item(self) -> np.ndarray:
        return np.argsort(self.item, kind="stable")

    def views(self, pairs: Any, cold: int, niche: int) -> tuple[np.ndarray, np.ndarray]:
        """Which of these test ratings are a cold user's, and which a niche item's."""
        user, item = self.user[pairs], self.item[pairs]
        return self.train.per_user[user] * (user >= 0) < cold, self.train.per_item[item] * (item >= 0) < niche


# A fold is made where it is used, so that a cluster's workers get the ratings once and not once a fold.
FoldMaker = Callable[[], Fold]


def make_folds(ratings: Ratings, test: Any, folds: int, seed: int) -> list[FoldMaker]:
    """The folds of a cross-validation, or with `test` the one that trains on all of `ratings`."""
    if test is None:
        numbers = ratings.fold_numbers(folds, seed)
        return [partial(Fold.of_masks, ratings, numbers == fold) for fold in range(folds)]
    if not isinstance(test, Ratings):
        test = Ratings.from_frame(test, scale=ratings.scale)
    if not len(test):
        raise InputError("There are no test ratings: the data is empty.")
    fold = Fold.of_split(ratings, test)
    known = (fold.user >= 0) & (fold.item >= 0)
    trained = ratings.user.astype(np.int64) * len(ratings.items) + ratings.item  # in order
    tested = fold.user[known].astype(np.int64) * len(ratings.items) + fold.item[known]
    if leaked := np.count_nonzero(trained.take(trained.searchsorted(tested), mode="clip") == tested):
        warn(f"{leaked:,} of the {len(test):,} test pairs are also in the training ratings, which flatters the scores.")
    elif not known.any():
        warn("No test rating has a user and an item that the training ratings know. Are the ids right?")
    return [partial(Fold.of_split, ratings, test)]


def inner_folds(ratings: Ratings, hidden: list[np.ndarray], seed: int, most: int) -> list[FoldMaker]:
    """For each mask of test ratings, a fold inside the rest: a fifth of it, from enough users to give `most`."""
    rng = np.random.default_rng([seed, 1])
    inner: list[FoldMaker] = []
    for mask in hidden:
        rest = np.flatnonzero(~mask)
        if len(rest) < 2:
            raise InputError(f"{len(ratings)} ratings are too few to tune on.")
        held = rng.permutation(rest)[: max(len(rest) // 5, 1)]
        turn = rng.permutation(len(ratings.users))[ratings.user[held]]
        tested = np.zeros(len(ratings), bool)
        tested[held[turn <= np.sort(turn)[:most][-1]]] = True
        inner.append(partial(Fold.of_masks, ratings, tested, mask))
    return inner

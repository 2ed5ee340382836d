"""An exam: ratings to learn from, and pairs to predict."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ..engine.layout import Layout
from ..errors import InputError
from ..ratings import Ratings

FEW = 5  # a cold user or a niche item has fewer training ratings than this
VIEWS = ("all", "cold_users", "niche_items")


@dataclass(frozen=True, eq=False)
class Exam:
    """The pairs are in the training ratings' codes, sorted by user; -1 is a stranger."""

    train: Ratings
    test: Ratings
    user: np.ndarray
    item: np.ndarray

    @classmethod
    def of_masks(cls, ratings: Ratings, tested: np.ndarray, hidden: np.ndarray | None = None) -> "Exam":
        test = ratings.take(tested)
        return cls(ratings.take(~tested if hidden is None else ~(tested | hidden)), test, test.user, test.item)

    @classmethod
    def of_split(cls, train: Ratings, test: Ratings | pd.DataFrame) -> "Exam":
        if not isinstance(test, Ratings):
            test = Ratings.from_frame(test, scale=train.scale)
        if not len(test):
            raise InputError("There are no test ratings: the data is empty.")
        if test.users is train.users and test.items is train.items:
            return cls(train, test, test.user, test.item)
        user, item = (train.users.codes(test.users.text)[test.user], train.items.codes(test.items.text)[test.item])
        return cls(train, test, user, item)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.train)

    @cached_property
    def truth(self) -> np.ndarray:
        return self.test.rating

    @cached_property
    def cold(self) -> np.ndarray:
        return np.append(self.train.per_user, 0)[self.user] < FEW

    @cached_property
    def niche(self) -> np.ndarray:
        return np.append(self.train.per_item, 0)[self.item] < FEW

    @cached_property
    def by_item(self) -> np.ndarray:
        return np.argsort(self.item, kind="stable")


# An exam is made where it is sat, so that a cluster's workers get the ratings once and not once a fold.
ExamMaker = Callable[[], Exam]


def cross_validation(ratings: Ratings, folds: int, seed: int) -> list[ExamMaker]:
    numbers = ratings.fold_numbers(folds, seed)
    return [partial(Exam.of_masks, ratings, numbers == fold) for fold in range(folds)]


def inner_validation(ratings: Ratings, folds: int, seed: int, most: int) -> list[ExamMaker]:
    """For each fold, an exam inside its training ratings: a fifth of them, from enough users to give `most`."""
    numbers, rng = ratings.fold_numbers(folds, seed), np.random.default_rng([seed, 1])
    exams: list[ExamMaker] = []
    for fold in range(folds):
        hidden = numbers == fold
        rest = np.flatnonzero(~hidden)
        if len(rest) < 2:
            raise InputError(f"{len(ratings)} ratings are too few to tune on.")
        held = rng.permutation(rest)[: max(len(rest) // 5, 1)]
        turn = rng.permutation(len(ratings.users))[ratings.user[held]]
        tested = np.zeros(len(ratings), bool)
        tested[held[turn <= np.sort(turn)[:most][-1]]] = True
        exams.append(partial(Exam.of_masks, ratings, tested, hidden))
    return exams

"""A test set that the caller brings. One that would give a false score is refused."""

from typing import Any

import numpy as np

from ..core.checks import as_list, check_count
from ..core.errors import InputError
from ..core.events import Events
from ..core.ids import UNKNOWN
from ..core.ratings import Ratings, take_from_matrix
from ..reading.training import as_training, read_like
from .folds import Fold, Split, cross_validation

LOWER_PART = 0.6  # of a scale: five stars reach no further up one of ten points
IMPROBABLE = 1e-4


def make_splits(source: Any, test: Any, folds: int, seed: int, events: bool = False) -> list[Split]:
    """Return a cross-validation or, with a `test` set, the split that trains on all ratings.

    The `source` may also be a list of (train, test), as `Ratings.split_by_time` gives.
    """
    if are_splits(source) and test is None:
        if any(part.users is not source[0][0].users for pair in source for part in pair):
            raise InputError("Several splits must all be parts of the same ratings.")
        return [
            split for pair in source for split in make_splits(pair[0], pair[1], folds, seed, events)
        ]
    ratings = as_training(source, events=events)
    if test is None:
        return cross_validation(ratings, folds, seed)
    check_count("folds", folds, 2)
    check_count("seed", seed, 0)
    test = read_like(ratings, test)
    if not len(test):
        raise InputError("There are no test ratings: the data is empty.")
    fold = Fold.of_split(ratings, test)
    if isinstance(test, Events):  # a repeat purchase is no leak, but it is not what a list is for
        test = take_from_matrix(test, ~_is_in_training(fold))
    else:
        _refuse_overlap(fold)
    was_read_apart = test.users is not ratings.users
    if was_read_apart:
        _refuse_another_scale(ratings, test)
        _refuse_other_ids(fold)
    return [Split(ratings, test)]


def are_splits(source: object) -> bool:
    """Tell whether something is a list of (train, test)."""

    def is_split(pair: object) -> bool:
        is_pair = isinstance(pair, tuple) and len(pair) == 2
        return is_pair and all(isinstance(part, Ratings) for part in as_list(pair))

    return isinstance(source, list) and bool(source) and all(map(is_split, source))


def _is_in_training(fold: Fold) -> np.ndarray:
    train = fold.train.matrix
    is_known = (fold.user != UNKNOWN) & (fold.item != UNKNOWN)
    trained = train.user.astype(np.int64) * train.shape[1] + train.item  # ascending
    tested = fold.user.astype(np.int64) * train.shape[1] + fold.item
    return is_known & (trained.take(trained.searchsorted(tested), mode="clip") == tested)


def _refuse_overlap(fold: Fold) -> None:
    in_both = np.count_nonzero(_is_in_training(fold))
    if in_both:
        raise InputError(
            f"{in_both:,} of the {len(fold.test):,} test pairs are also in the training ratings, "
            "which would flatter every score. Take them out of one of the two, or let "
            "ratings.split() make both."
        )


def _refuse_another_scale(train: Ratings, test: Ratings) -> None:
    scale = train.scale
    used = test.scale.values[test.per_level > 0]
    # A shorter scale fits inside a longer one, and shows only by never reaching its top.
    share_as_low = train.per_level[scale.values <= used[-1]].sum() / len(train)
    stays_low = used[-1] <= scale.low + LOWER_PART * scale.span and len(used) > 2
    if not scale.holds(used).all() or (stays_low and share_as_low ** len(test) < IMPROBABLE):
        raise InputError(
            f"The test ratings, from {used[0]:g} to {used[-1]:g}, are on another scale than the "
            f"training ratings, {scale}. Put both on one scale, and give it as scale= (--scale)."
        )


def _refuse_other_ids(fold: Fold) -> None:
    if (fold.user == UNKNOWN).all() and (fold.item == UNKNOWN).all():
        raise InputError(
            "No user and no item of the test ratings is in the training ratings. Are the ids right?"
        )

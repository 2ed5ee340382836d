"""`Ratings`: clean ratings on a scale, in an order that does not depend on the input's."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .errors import InputError, check_count, check_number
from .ids import Ids
from .scale import Scale, refuse_one_value


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Made by `read_ratings`, `load_dataset`, `from_frame` or `from_sparse`.

    `scale` is the rating scale, and `notes` says what reading assumed, merged or left out.
    The arrays hold one entry a rating, sorted by user code and then item code.
    """

    users: Ids
    items: Ids
    user: np.ndarray
    item: np.ndarray
    level: np.ndarray
    scale: Scale
    position: np.ndarray  # each rating's place in the input
    timestamp: np.ndarray | None = None
    titles: np.ndarray | None = None  # one an item code
    name: str = "ratings"
    notes: tuple[str, ...] = ()
    dataset: str | None = None  # set for the named data sets alone
    c: float | None = None  # Table III's value, for a named data set

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, **options: Any) -> "Ratings":
        """Ratings from a DataFrame with one row a rating. The options are those of `read_ratings`."""
        from .reading import read_ratings  # reading builds on this class

        return read_ratings(frame, **options)

    @classmethod
    def from_sparse(cls, matrix: Any, **options: Any) -> "Ratings":
        """Ratings from a SciPy users x items matrix. Every stored entry is a rating, a stored zero too."""
        return cls.from_frame(matrix, **options)

    def __len__(self) -> int:
        return len(self.level)

    def __repr__(self) -> str:
        return (
            f"Ratings({self.name!r}: {len(self):,} ratings, {self.n_users:,} users, "
            f"{self.n_items:,} items, scale {self.scale})"
        )

    @property
    def rating(self) -> np.ndarray:
        return self.scale.values[self.level]

    @cached_property
    def per_user(self) -> np.ndarray:
        return np.bincount(self.user, minlength=len(self.users))

    @cached_property
    def per_item(self) -> np.ndarray:
        return np.bincount(self.item, minlength=len(self.items))

    @cached_property
    def per_level(self) -> np.ndarray:
        return np.bincount(self.level, minlength=len(self.scale))

    @property
    def n_users(self) -> int:
        return int(np.count_nonzero(self.per_user))

    @property
    def n_items(self) -> int:
        return int(np.count_nonzero(self.per_item))

    @property
    def co_ratings(self) -> int:
        """The (user, other user, item) triples that a walk visits. Run time follows this count."""
        return int((self.per_item**2).sum())

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of the content, whatever the file's format or row order."""
        digest = hashlib.sha256(repr((self.scale, self.c)).encode())
        for ids in (self.users, self.items):
            digest.update("\0".join([*ids.text.tolist(), ""]).encode())
        for array in (self.user, self.item, self.level):
            digest.update(array.astype("<i4").tobytes())
        return digest.hexdigest()

    def to_frame(self) -> pd.DataFrame:
        """Columns user, item, rating, and timestamp if there is one; ids and row order as given."""
        columns = {"user": self.users.given[self.user], "item": self.items.given[self.item]}
        frame = pd.DataFrame(columns).assign(rating=self.rating)
        if self.timestamp is not None:
            frame["timestamp"] = self.timestamp
        return frame.iloc[np.argsort(self.position)].reset_index(drop=True)

    def transpose(self) -> "Ratings":
        """Users and items exchanged. Table III's c was chosen for users, so it is left behind."""
        swapped = replace(self, users=self.items, items=self.users, user=self.item, item=self.user)
        return replace(swapped.take(np.argsort(self.item, kind="stable")), titles=None, c=None)

    def take(self, rows: np.ndarray) -> "Ratings":
        """The ratings under a mask. Codes stay as they are, so some may have no rating."""
        arrays = {name: getattr(self, name) for name in ("user", "item", "level", "position", "timestamp")}
        return replace(self, **{name: array[rows] for name, array in arrays.items() if array is not None})

    def fold_numbers(self, folds: int = 5, seed: int = 0) -> np.ndarray:
        """The fold in which each rating is tested."""
        check_count("folds", folds, 2)
        check_count("seed", seed, 0)
        if len(self) < folds:
            raise InputError(f"{len(self)} ratings are too few for {folds} folds.")
        numbers = (np.arange(len(self)) % folds).astype(np.min_scalar_type(folds))
        return np.random.default_rng(seed).permutation(numbers)

    def split(self, fold: int = 0, folds: int = 5, seed: int = 0) -> tuple["Ratings", "Ratings"]:
        """(train, test) for one fold of the cross-validation that `evaluate` runs."""
        if fold not in range(folds):
            raise InputError(f"fold must be from 0 to {folds - 1}, not {fold!r}.")
        tested = self.fold_numbers(folds, seed) == fold
        return self.take(~tested), self.take(tested)

    def split_by_time(self, share: float = 0.2, *, per_user: bool = False) -> tuple["Ratings", "Ratings"]:
        """(train, test), testing the latest share of all ratings, or of each user's.

        Ratings with one timestamp stay on one side, so that training is strictly earlier.
        """
        check_number("share", share, 0, 1)
        if self.timestamp is None:
            raise InputError(f"{self.name} has no timestamps to split by.")
        times = pd.Series(self.timestamp).groupby(self.user if per_user else np.zeros(len(self)))
        later = (times.rank(method="min", pct=True) > 1 - share).to_numpy()
        if later.all() or not later.any():
            raise InputError(f"The timestamps of {self.name} are too much alike to split by.")
        return self.take(~later), self.take(later)


def as_training(ratings: Ratings | pd.DataFrame) -> Ratings:
    """Ratings that a model can learn from."""
    if not isinstance(ratings, Ratings):
        ratings = Ratings.from_frame(ratings)
    used = ratings.scale.values[ratings.per_level > 0]
    if not used.size:
        raise InputError("There are no ratings: the data is empty.")
    refuse_one_value(used[0], used[-1])
    return ratings

"""`Ratings`: clean ratings on a scale, in an order that does not depend on the input's."""

import hashlib
from dataclasses import astuple, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import bsim

from .errors import InputError, check_count, check_flag, check_number
from .scale import Scale
from .storage import Stored

LIKED = 0.75  # a liked rating is at least this far up the scale


def as_text(value: object) -> str:
    # A spreadsheet, or a column with a gap, turns the id 196 into 196.0.
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


class Ids:
    """The distinct ids of users or items. They are text: `007` is not `7`, and 196 is "196".

    A code is a position by length and then text, so 2 precedes 10.
    """

    def __init__(self, given: pd.Index, text: pd.Index) -> None:
        self.given, self.text = given, text

    def __len__(self) -> int:
        return len(self.text)

    @classmethod
    def encode(cls, column: Any) -> tuple["Ids", np.ndarray]:
        """The ids in a column, and each row's code."""
        seen, given = pd.factorize(pd.Series(column))
        given = pd.Index(np.asarray(given)) if isinstance(given, pd.CategoricalIndex) else given
        rank, text = pd.factorize(_texts(given), sort=True)
        order = np.argsort(text.str.len().to_numpy(), kind="stable")
        rank, text = np.argsort(order)[rank], text[order]
        first = np.unique(rank, return_index=True)[1]
        return cls(given[first], text), rank.astype(np.int32)[seen]

    def codes(self, ids: Any) -> np.ndarray:
        """The code of each id, and -1 for a stranger."""
        seen, distinct = pd.factorize(pd.Series(ids, dtype=object if isinstance(ids, list | tuple) else None))
        text = _texts(distinct)
        codes = self.text.get_indexer(text)
        if (missing := codes < 0).any():  # reading turns a column of "196.0" into "196"
            codes[missing] = self.text.get_indexer(text[missing].str.removesuffix(".0"))
        return np.append(codes, -1).astype(np.int32)[seen]


def _texts(ids: pd.Index) -> pd.Index:
    if pd.api.types.is_integer_dtype(ids) or pd.api.types.is_string_dtype(ids):
        return ids.astype(str)
    return pd.Index([as_text(value) for value in ids], dtype=str)


@dataclass(frozen=True, eq=False, repr=False)
class Ratings(Stored):
    """Made by `read_ratings`, `load_dataset`, `from_frame` or `from_sparse`.

    `scale` is the rating scale, `notes` says what reading assumed, merged or left out, and
    `warnings` what it doubted. The arrays hold one entry a rating, sorted by user and then item.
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
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, **options: Any) -> "Ratings":
        """Ratings from a DataFrame with one row a rating. The options are those of `read_ratings`."""
        return bsim.read_ratings(frame, **options)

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
        return np.diff(self.user.searchsorted(np.arange(len(self.users) + 1, dtype=np.int32)))

    @cached_property
    def per_item(self) -> np.ndarray:
        return np.bincount(self.item, minlength=len(self.items))

    @cached_property
    def per_level(self) -> np.ndarray:
        return np.bincount(self.level, minlength=len(self.scale))

    @cached_property
    def user_start(self) -> np.ndarray:
        """User u's ratings are the entries user_start[u]:user_start[u + 1]."""
        return np.append(0, self.per_user.cumsum())

    @property
    def liked(self) -> np.ndarray:
        return self.level >= LIKED * (len(self.scale) - 1)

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
        """Columns user, item, rating, and timestamp and title if there are any; ids and row order as given."""
        columns = {"user": self.users.given[self.user], "item": self.items.given[self.item]}
        frame = pd.DataFrame(columns).assign(rating=self.rating)
        if self.timestamp is not None:
            frame["timestamp"] = self.timestamp
        if self.titles is not None:
            frame["title"] = self.titles[self.item]
        return frame.iloc[np.argsort(self.position)].reset_index(drop=True)

    def transpose(self) -> "Ratings":
        """Users and items exchanged. Table III's c was chosen for users, so it is left behind."""
        swapped = replace(self, users=self.items, items=self.users, user=self.item, item=self.user)
        return replace(swapped.take(np.argsort(self.item, kind="stable")), titles=None, c=None)

    def take(self, rows: np.ndarray) -> "Ratings":
        """The ratings under a mask. Codes stay as they are, so some may have no rating."""
        arrays = {name: getattr(self, name) for name in ("user", "item", "level", "position", "timestamp")}
        rows = np.flatnonzero(rows) if np.asarray(rows).dtype == bool and len(rows) == len(self) else rows  # faster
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
        numbers = self.fold_numbers(folds, seed)
        if fold not in range(folds):
            raise InputError(f"fold must be from 0 to {folds - 1}, not {fold!r}.")
        return self.take(numbers != fold), self.take(numbers == fold)

    def split_by_time(self, share: float = 0.2, *, per_user: bool = False) -> tuple["Ratings", "Ratings"]:
        """(train, test), testing the latest share of all ratings, or of each user's.

        Ratings with one timestamp stay on one side, so that training is strictly earlier.
        The earliest always train, so a user with one rating is not tested.
        """
        check_number("share", share, 0, 1)
        check_flag("per_user", per_user)
        if self.timestamp is None:
            raise InputError(f"{self.name} has no timestamps to split by.")
        times = pd.Series(self.timestamp).groupby(self.user if per_user else np.zeros(len(self)))
        rank = times.rank(method="min")
        later = ((rank > 1) & (rank / times.transform("count") > 1 - share)).to_numpy()
        if not later.any():
            raise InputError(f"The timestamps of {self.name} are too much alike to split by.")
        return self.take(~later), self.take(later)

    def _state(self) -> dict[str, Any]:
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        ids = {"users": self.users.given.tolist(), "items": self.items.given.tolist()}
        return state | ids | {"scale": astuple(self.scale)}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> "Ratings":
        given = {role: pd.Index(state[role], tupleize_cols=False) for role in ("users", "items")}
        ids: dict[str, Any] = {role: Ids(index, _texts(index)) for role, index in given.items()}
        return cls(**state | ids | dict[str, Any](scale=Scale(*state["scale"])))


def matrix(ratings: Ratings, values: np.ndarray | None = None) -> sparse.csr_array:
    """Users by items, with a value for each rating; by default True."""
    values = np.ones(len(ratings), bool) if values is None else values
    start = ratings.user_start.astype(np.int32)  # or SciPy would widen the items too
    return sparse.csr_array((values, ratings.item, start), (len(ratings.users), len(ratings.items)))

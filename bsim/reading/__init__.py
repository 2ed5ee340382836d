"""`read_ratings`: from a file, a DataFrame or a sparse matrix to `Ratings`. Nothing is dropped silently."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..ids import Ids
from ..options import MAX_IDS, MAX_RATINGS, Options, hint
from ..ratings import Ratings
from ..scale import Scale, choose_scale
from . import cells
from .columns import Columns, find_columns
from .files import Grid, read_grid


def read_ratings(source: Any, **options: Any) -> Ratings:
    """Read one rating a row. `bsim.options.Options` lists the options, and `.notes` says what was done.

    A repeated (user, item) keeps its last rating. Rows without a rating are left out.
    """
    chosen = Options.checked(options)
    grid = _grid(source, chosen)
    if grid.cells.empty:
        raise InputError(f"{grid.source} is empty: there are no ratings.")
    _check_limit(grid.source, "rows", len(grid.cells), MAX_RATINGS)
    rows = _Rows(grid, find_columns(grid, chosen), chosen)
    rows.drop_what_is_no_rating()
    scale = rows.fit_scale()
    return rows.ratings(scale)


def _grid(source: Any, options: Options) -> Grid:
    if isinstance(source, str | os.PathLike):
        return read_grid(Path(source).expanduser(), options)
    if isinstance(source, pd.DataFrame):
        return Grid.of_frame(source, "the DataFrame")
    if hasattr(source, "tocoo"):
        entries = source.tocoo()
        frame = pd.DataFrame({"user": entries.row, "item": entries.col, "rating": entries.data})
        return Grid.of_frame(frame, "the matrix")
    raise InputError(f"Ratings come from a path, a DataFrame or a sparse matrix, not {type(source).__name__}.")


def _check_limit(source: str, what: str, count: int, limit: int) -> None:
    if count > limit:
        raise InputError(f"{source} has {count:,} {what}; the limit is {limit:,}. Take a sample of users.")


def _last_of_each(keys: np.ndarray) -> np.ndarray:
    """The last position of each key, in the order of the keys. Sorts `keys` in place, to spare a copy."""
    order = np.argsort(keys, kind="stable").astype(np.int32)
    keys.sort()
    return order[np.append(keys[1:] != keys[:-1], True)]


class _Rows:
    """The rows that are still in, and the account of those that are not."""

    def __init__(self, grid: Grid, columns: Columns, options: Options) -> None:
        self.grid, self.columns, self.options = grid, columns, options
        self.notes = [*grid.notes, columns.describe()]
        above = grid.cells.iloc[: columns.first_row - bool(columns.header)] if columns.first_row else None
        if above is not None and (count := int((above != "").any(axis=1).sum())):
            self.notes.append(f"Lines above the table, left out: {count}.")
        self.body = grid.cells.iloc[columns.first_row :]
        clean = cells.trimmed if grid.header is None and options.spaces != "keep" else lambda column: column
        self.column = {role: clean(self.body[at]) for role, at in columns.position.items()}
        self.value, self.unreadable = cells.numbers(self.column["rating"], options.decimal)
        self.kept = np.ones(len(self.body), bool)

    def drop(self, rows: np.ndarray, what: str) -> None:
        if count := int((rows & self.kept).sum()):
            first = self.grid.where(self.body.index[(rows & self.kept).argmax()]).rpartition(", ")[2]
            self.notes.append(f"{what}, left out: {count:,} (first at {first}).")
            self.kept &= ~rows

    def refuse(self, rows: np.ndarray, what: str, problem: Callable[[int], str]) -> None:
        rows = rows & self.kept
        if rows.any() and self.options.bad_rows != "skip":
            first = int(rows.argmax())
            raise InputError(
                f"{self.grid.where(self.body.index[first])}: {problem(first)} "
                f"To leave out such rows ({rows.sum():,} here), use {hint('bad_rows', 'skip')}."
            )
        self.drop(rows, what)

    def drop_what_is_no_rating(self) -> None:
        user, item, rating = (self.column[role] for role in ("user", "item", "rating"))
        no_user, no_item = cells.is_empty(user), cells.is_empty(item)
        self.drop(no_user & no_item & cells.is_empty(rating), "Blank rows")
        if self.columns.header and self.grid.header is None:
            names = [self.columns.header[self.columns.position[role]] for role in ("item", "rating")]
            self.drop(((item == names[0]) & (rating == names[1])).to_numpy(), "Repeats of the header")
        beyond = np.zeros(len(self.body), bool)
        for at in self.body.columns[self.columns.width :]:
            beyond |= ~cells.is_empty(cells.trimmed(self.body[at]))
        self.refuse(
            beyond,
            "Rows with too many cells",
            lambda _: (
                f"more cells than the table's {self.columns.width} columns. Quote any cell that holds "
                f"the delimiter, or name another delimiter with {hint('sep')}."
            ),
        )
        self.refuse(
            self.unreadable,
            "Rows whose rating is no number",
            lambda at: (
                f"the rating {str(rating.iloc[at])!r} is not a plain number. Name another column with "
                f"{hint('rating')}, or a decimal comma with {hint('decimal', ',')}."
            ),
        )
        self.drop(np.isnan(self.value), "Rows without a rating")
        if self.options.unrated is not None:
            self.drop(self.value == self.options.unrated, f"Rows marked {self.options.unrated:g}, not rated")
        self.refuse(
            no_user | no_item,
            "Rows without a user or an item",
            lambda at: f"a rating with no {'user' if no_user[at] else 'item'}.",
        )
        self._check_some_left()

    def fit_scale(self) -> Scale:
        given, levels = self.options.scale, self.options.levels
        distinct = pd.unique(self.value[self.kept])
        try:
            scale = choose_scale(distinct, given, levels)
        except InputError as error:
            raise InputError(f"{self.grid.source}: {error}") from None
        self.refuse(
            np.isin(self.value, distinct[~scale.holds(distinct, between_levels=levels is not None)]),
            "Rows off the scale",
            lambda at: (
                f"the rating {self.value[at]:g} is off the scale {scale}. Give low,high,step with "
                f"{hint('scale')}, or use {hint('unrated')} if it means 'not rated'."
            ),
        )
        self._check_some_left()
        self.notes.append(f"Scale, {'inferred' if given is None else 'as given'}: {scale}.")
        if levels is not None:
            self.notes.append(f"Ratings are rounded to the nearest of these {levels} levels.")
        elif given is None and 2 * len(distinct) < len(scale):
            self.notes.append(
                f"Only {len(distinct)} of its {len(scale)} levels occur. If a stray value stretched the "
                f"scale, {hint('scale')} will find it."
            )
        return scale

    def ratings(self, scale: Scale) -> Ratings:
        kept: Any = slice(None) if self.kept.all() else self.kept  # a mask would copy each column
        level = scale.nearest_level(self.value[kept])
        users, user = Ids.encode(self.column["user"][kept])
        items, item = Ids.encode(self.column["item"][kept])
        _check_limit(self.grid.source, "users or items", max(len(users), len(items)), MAX_IDS)
        order = _last_of_each(user.astype(np.int64) * len(items) + item)
        if repeats := len(level) - len(order):
            self.notes.append(f"Repeated (user, item) pairs keep their last rating; left out: {repeats:,}.")

        timestamp = titles = None
        if "timestamp" in self.column:
            timestamp, note = cells.times(self.column["timestamp"][kept].iloc[order], self.options.date_format)
            self.notes += [note] if note else []
        if "title" in self.column:
            title = self.column["title"][kept]
            titles, given = items.text.to_numpy(object, copy=True), ~cells.is_empty(title)
            titles[item[given]] = title[given].astype(str).to_numpy(object)
        name, notes, level = self.grid.source, tuple(self.notes), level[order]
        return Ratings(users, items, user[order], item[order], level, scale, order, timestamp, titles, name, notes)

    def _check_some_left(self) -> None:
        if not self.kept.any():
            raise InputError(f"{self.grid.source} is empty: there are no ratings. {' '.join(self.notes)}")

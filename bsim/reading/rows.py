"""`Rows`: the rows that are still in, and the account of those that are not."""

import re
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import pandas as pd

from ..core.errors import InputError
from . import limits, lookalikes
from .cells import as_numbers, is_empty, is_number
from .event_columns import DATE
from .options import Options, hint
from .table import Columns, FileTable, Table, are_positions

Column = TypeVar("Column", np.ndarray, pd.Series)

FEW = 0.2  # skipping is offered for up to this share of broken rows
TOTAL = re.compile(r"(grand |sub)?(totals?|sum|mean|average|count)\W*", re.IGNORECASE)


class Rows:
    """A table's rows below its header. Nothing is dropped in silence.

    Attributes
    ----------
    cells : dict of pandas.Series
        The column of each role.
    value : numpy.ndarray
        Each row's rating or amount, or NaN.
    kept : numpy.ndarray
        Which rows are still in.
    notes, warnings : list of str
        What was done, and the part of it that deserves a warning.
    """

    def __init__(self, table: Table, columns: Columns, options: Options) -> None:
        self.table = table
        self.columns = columns
        self.options = options
        self.notes = [*table.notes, columns.describe()]
        self.warnings: list[str] = []
        header_rows = 1 if columns.header else 0
        lines_above = sum(map(any, table.head[: max(columns.first_row - header_rows, 0)]))
        if lines_above:
            self.notes.append(f"Lines above the table, left out: {lines_above}.")

        self.cells, self.too_long = table.body(columns, trim=options.spaces != "keep")
        limits.check_rows(table.name, len(self.too_long))
        values = self.cells.get("amount" if options.events else "rating")
        if values is None:
            values = pd.Series(np.full(len(self.too_long), np.nan))
        self.value, self.unreadable = as_numbers(values, options.decimal)
        self.kept = np.ones(len(self.value), bool)

    def of_kept(self, column: Column) -> Column:
        """Return a column's entries for the rows that are still in."""
        return column if self.kept.all() else column[self.kept]  # a mask would copy it

    def drop(self, rows: np.ndarray, what: str) -> None:
        """Leave out some rows, with a note."""
        rows = rows & self.kept
        if rows.any():
            where = self._where(int(rows.argmax()))
            self.notes.append(f"{what}, left out: {rows.sum():,} (first at {where}).")
            self.kept &= ~rows
        if not self.kept.any():
            raise InputError(
                f"{self.table.name} is empty: there are no ratings. {' '.join(self.notes)}"
            )

    def drop_broken(self, rows: np.ndarray, what: str, problem: Callable[[int], str]) -> None:
        """Leave out broken rows if the options allow it; otherwise refuse the first.

        If many are broken, the reading is wrong. Skipping would hide that, so it is not offered.
        """
        rows = rows & self.kept
        count = int(rows.sum())
        are_few = count <= max(FEW * self.kept.sum(), 1)
        if count and self.options.bad_rows != "skip":
            first = int(rows.argmax())
            message = f"{self.table.name}, {self._where(first)}: {problem(first)}"
            if are_few:
                skip = hint("bad_rows", "skip")
                message += f" To leave out such rows ({count:,} here), use {skip}."
            raise lookalikes.refusal(message)
        if not are_few:
            self.warnings.append(f"{what} were left out: {count:,} of {self.kept.sum():,}.")
        self.drop(rows, what)

    def refusal(self, problem: object) -> InputError:
        """Make the error for a problem of the whole source."""
        return lookalikes.refusal(f"{self.table.name}: {problem}")

    def _where(self, row: int) -> str:
        return self.table.where(self.columns.first_row + row)


def drop_what_is_no_rating(rows: Rows) -> None:
    """Leave out blank rows, headers, totals and rows without a value, and refuse broken ones."""
    no_user = is_empty(rows.cells["user"])
    no_item = is_empty(rows.cells["item"])
    rows.drop(no_user & no_item & is_empty(rows.cells["rating"]), "Blank rows")
    if isinstance(rows.table, FileTable):
        rows.drop(_header_rows(rows), "Rows of column names")
    rows.drop(_rows_of_totals(rows), "Rows of totals")

    def no_id(row: int) -> str:
        return f"a rating with no {'user' if no_user[row] else 'item'}."

    _drop_long_rows(rows)
    rows.drop_broken(
        rows.unreadable, "Rows whose rating is no number", lambda row: _why_no_number(rows, row)
    )
    rows.drop(np.isnan(rows.value), "Rows without a rating")
    unrated = rows.options.unrated
    if unrated is not None:
        rows.drop(rows.value == unrated, f"Rows marked {unrated:g}, not rated")
    rows.drop_broken(no_user | no_item, "Rows without a user or an item", no_id)


def drop_what_is_no_event(rows: Rows) -> None:
    """Leave out blank rows, headers, totals and anonymous events, and refuse broken rows."""
    no_user = is_empty(rows.cells["user"])
    no_item = is_empty(rows.cells["item"])
    rows.drop(no_user & no_item & np.isnan(rows.value), "Blank rows")
    if isinstance(rows.table, FileTable):
        rows.drop(_header_rows(rows), "Rows of column names")
    rows.drop(_rows_of_totals(rows), "Rows of totals")
    _drop_long_rows(rows)

    def no_number(row: int) -> str:
        return f"the amount {str(rows.cells['amount'].iloc[row])[:60]!r} is not a plain number."

    def negative(row: int) -> str:
        return f"the amount {rows.value[row]:g} is negative, as for a return."

    rows.drop_broken(rows.unreadable, "Rows whose amount is no number", no_number)
    rows.drop_broken(rows.value < 0, "Rows with a negative amount", negative)
    rows.drop(no_user | no_item, "Events without a user or an item")  # such as a guest's


def _drop_long_rows(rows: Rows) -> None:
    problem = (
        f"more cells than the table's {rows.columns.width} columns. "
        "Quote any cell that holds the delimiter."
    )
    rows.drop_broken(rows.too_long, "Rows with too many cells", lambda _: problem)


def _header_rows(rows: Rows) -> np.ndarray:
    """Find a header that comes again, or the 0,1,2 that pandas writes above unnamed columns."""
    header = rows.columns.header
    position = rows.columns.position
    if header:
        roles = rows.options.needed_roles[-2:]
        one, other = (rows.cells[role].isin([header[position[role]]]) for role in roles)
        return (one & other).to_numpy()
    found = np.zeros(len(rows.kept), bool)
    if are_positions(rows.table.head[rows.columns.first_row]) and rows.options.rating is None:
        if rows.cells["user"].isin(["0"]).sum() > 1:
            if rows.options.events:  # one pair more or less decides nothing
                return found
            raise rows.refusal(
                "its first row, 0, 1, 2, could be a rating or the numbers of the columns. "
                f"Delete that row or, if it is a rating, say so with {hint('rating', 2)}."
            )
        found[0] = True
    return found


def _rows_of_totals(rows: Rows) -> np.ndarray:
    """Among the last rows, find one that adds up the rest or is labelled as a total."""
    found = np.zeros(len(rows.kept), bool)
    for row in np.flatnonzero(rows.kept)[-3:]:
        value = rows.value[row]
        above = rows.value[:row]
        labels = [str(rows.cells[role].iloc[row]) for role in ("user", "item")]
        # The sum is tested last, because it copies the column.
        is_sum = row > 9 and value > np.fmax.reduce(above) and value == np.nansum(above)
        is_labelled = any(map(TOTAL.fullmatch, labels)) and ("" in labels or value not in above)
        found[row] = is_sum or is_labelled
    return found


def _why_no_number(rows: Rows, row: int) -> str:
    cell = str(rows.cells["rating"].iloc[row])[:60]
    problem = f"the rating {cell!r} is not a plain number."
    if is_number(cell):
        return f"{problem} If its comma is a decimal one, use {hint('decimal', ',')}."
    if rows.unreadable.sum() <= rows.kept.sum() / 2:
        return problem

    words = rows.cells["rating"][rows.unreadable & rows.kept].astype(str).unique().tolist()
    another = f"If another column holds the ratings, name it with {hint('rating')}."
    if DATE.match(cell):
        return f"there is no rating, but the date {cell!r}. {lookalikes.NEEDS_RATINGS} {another}"
    if len(words) > 11 or re.search(r"\d", cell):
        return f"{problem} {another}"
    if any(lookalikes.EVENT_WORDS.search(word) for word in words):
        return f"it {lookalikes.IS_EVENT_LOG}"
    example = ", ".join(f"{word!r}: ..." for word in words)
    return (
        "the ratings are words. Number them from worst to best in the file, or in pandas: "
        f"frame[column].map({{{example}}})."
    )

"""`Rows`: the rows that are still in, and the account of those that are not."""

import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.checks import InputError
from ..core.ids import Ids
from .columns import Columns
from .names import POSITIONS, bare
from .options import Options, check_ids, check_rows, hint
from .shapes import EVENT_WORDS, IS_EVENT_LOG, NEEDS_RATINGS, refusal
from .table import Table, are_positions, column_of
from .values import (
    as_numbers,
    as_times,
    clean_ids,
    could_be_times,
    date_orders,
    factorize,
    has_no_id,
    is_empty,
    is_number,
    thousands_among_whole_numbers,
)

Column = TypeVar("Column", np.ndarray, pd.Series)

SKIPPABLE_SHARE = 0.2  # skipping is offered for up to this share of broken rows
TOTAL = re.compile(r"(grand |sub)?(totals?|sum|mean|average|count)\W*", re.IGNORECASE)
MOST_KINDS = 12  # that a message lists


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
    found : dict
        What was worked out about the source, for `Options.earlier`.
    """

    def __init__(self, table: Table, columns: Columns, options: Options) -> None:
        self.table = table
        self.columns = columns
        self.options = options
        self.notes = [*table.notes, columns.describe()]
        self.warnings: list[str] = []
        self.found: dict[str, Any] = dict(columns.names)
        self.zones: tuple[str, ...] = ()
        header_rows = 1 if columns.header else 0
        lines_above = sum(map(any, table.head[: max(columns.first_row - header_rows, 0)]))
        if lines_above:
            self.notes.append(f"Lines above the table, left out: {lines_above}.")

        check_rows(table.name, len(table.frame) - columns.first_row)
        with ThreadPoolExecutor(2) as pool:  # more would take more memory
            self.cells = dict(
                zip(columns.position, pool.map(self._column, columns.position), strict=True)
            )
        # A row as long as the header has its cells in their places, whatever stands beside them.
        safe_length = table.frame.shape[1]
        if columns.header and table.is_file:
            safe_length = len(table.head[columns.first_row - 1])
        self.too_long = table.has_cells_beyond(columns.width, safe_length)[columns.first_row :]
        table.frame = pd.DataFrame()  # a file's text takes far more memory than its codes
        pa.default_memory_pool().release_unused()
        values = self.cells.get("amount" if options.events else "rating")
        if values is None:
            values = pd.Series(np.full(len(self.too_long), np.nan))
        self.value, self.unreadable = as_numbers(values, options.decimal)
        self.kept = np.ones(len(self.value), bool)

    def of_kept(self, column: Column) -> Column:
        """Return a column's entries for the rows that are still in."""
        return column if self.kept.all() else column[self.kept]  # a mask would copy it

    def among_kept(self, test: Callable[[pd.Series], np.ndarray], column: pd.Series) -> np.ndarray:
        """Run a test on the rows that are still in. It is False for the others."""
        found = np.zeros(len(self.kept), bool)
        found[self.kept] = test(self.of_kept(column))
        return found

    def drop(self, rows: np.ndarray, what: str) -> None:
        """Leave out some rows, with a note."""
        rows = rows & self.kept
        if rows.any():
            where = self._where(int(rows.argmax()))
            self.notes.append(f"{what}, left out: {rows.sum():,} (first at {where}).")
            self.kept &= ~rows

    def drop_broken(self, rows: np.ndarray, what: str, problem: Callable[[int], str]) -> None:
        """Leave out broken rows if the options allow it; otherwise refuse the first.

        If many are broken, the reading is wrong. Skipping would hide that, so it is not offered.
        """
        rows = rows & self.kept
        count = int(rows.sum())
        are_few = count <= max(SKIPPABLE_SHARE * self.kept.sum(), 1)
        if count and self.options.bad_rows != "skip":
            first = int(rows.argmax())
            message = f"{self.table.name}, {self._where(first)}: {problem(first)}"
            if are_few:
                skip = hint("bad_rows", "skip")
                message += f" To leave out such rows ({count:,} here), use {skip}."
            raise refusal(message)
        if not are_few:
            self.warnings.append(f"{what} were left out: {count:,} of {self.kept.sum():,}.")
        self.drop(rows, what)

    def refusal(self, problem: object) -> InputError:
        """Make the error for a problem of the whole source."""
        return refusal(f"{self.table.name}: {problem}")

    def _column(self, role: str) -> pd.Series:
        where = self.columns.position[role], self.columns.first_row
        may_be_plain = role == "timestamp" and not self.options.date_format
        times = self.table.plain_times(*where) if may_be_plain else None
        trim = self.options.spaces != "keep"
        return self.table.column(*where, trim=trim) if times is None else times

    def _where(self, row: int) -> str:
        return self.table.where(self.columns.first_row + row)


def drop_what_is_no_rating(rows: Rows) -> None:
    """Leave out blank rows, headers and rows without a value, and refuse broken ones."""
    no_user, no_item = _drop_what_is_no_row(rows)
    rows.drop_broken(
        rows.unreadable, "Rows whose rating is no number", lambda row: _why_no_number(rows, row)
    )
    rows.drop(np.isnan(rows.value), "Rows without a rating")
    unrated = rows.options.unrated
    if unrated is not None:
        rows.drop(rows.value == unrated, f"Rows marked {unrated:g}, not rated")

    def no_id(row: int) -> str:
        return f"a rating with no {'user' if no_user[row] else 'item'}."

    rows.drop_broken(no_user | no_item, "Rows without a user or an item", no_id)


def drop_what_is_no_event(rows: Rows) -> None:
    """Leave out blank rows, headers and anonymous events, and refuse broken rows."""
    no_user, no_item = _drop_what_is_no_row(rows)
    amounts = rows.cells.get("amount")
    if amounts is not None and rows.options.decimal is None:
        doubtful = thousands_among_whole_numbers(amounts)
        if doubtful:
            raise rows.refusal(
                f"the amount {doubtful} may be over a thousand. If so, use {hint('decimal', ',')}. "
                "If its point is a decimal one, set that option to '.'."
            )

    def no_number(row: int) -> str:
        return _not_a_number("amount", str(rows.cells["amount"].iloc[row])[:60])

    def negative(row: int) -> str:
        return f"the amount {rows.value[row]:g} is negative, as for a return."

    rows.drop_broken(rows.unreadable, "Rows whose amount is no number", no_number)
    rows.drop_broken(rows.value < 0, "Rows with a negative amount", negative)
    rows.drop(no_user | no_item, "Events without a user or an item")  # such as a guest's


def _drop_what_is_no_row(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Do what ratings and events share, and tell which rows have no user and which no item."""
    user, item = rows.cells["user"], rows.cells["item"]
    rows.drop(
        is_empty(user) & is_empty(item) & np.isnan(rows.value) & ~rows.unreadable, "Blank rows"
    )
    if rows.table.is_file:
        rows.drop(_header_rows(rows), "Rows of column names")
    no_user, no_item = (rows.among_kept(has_no_id, column) for column in (user, item))
    _drop_totals(rows, no_user | no_item)
    problem = (
        f"more cells than the table's {rows.columns.width} columns. "
        "Quote any cell that holds the delimiter."
    )
    rows.drop_broken(rows.too_long, "Rows with too many cells", lambda _: problem)
    return no_user, no_item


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


def _drop_totals(rows: Rows, lacks_an_id: np.ndarray) -> None:
    """Leave out a last row that shows two signs of a total. One is not enough.

    An item may be called Total, and an amount may equal the sum of those before it.
    """
    is_total = np.zeros(len(rows.kept), bool)
    for row in np.flatnonzero(rows.kept)[-3:]:
        value, above = rows.value[row], rows.value[:row]
        ids = [str(rows.cells[role].iloc[row]) for role in ("user", "item")]
        is_highest = row > 9 and value > np.fmax.reduce(above)
        is_sum = is_highest and np.isclose(value, np.nansum(above))
        is_off_the_scale = is_sum and not rows.options.events
        signs = any(map(TOTAL.fullmatch, ids)), lacks_an_id[row], is_sum, is_off_the_scale
        is_total[row] = np.count_nonzero(signs) >= 2
    rows.drop(is_total, "Rows of totals")


def _not_a_number(what: str, cell: str) -> str:
    problem = f"the {what} {cell!r} is not a plain number."
    if not is_number(cell):
        return problem
    return (
        f"{problem} If its comma is a decimal one, use {hint('decimal', ',')}. "
        "If it sets thousands apart, set that option to '.'."
    )


def _why_no_number(rows: Rows, row: int) -> str:
    cell = str(rows.cells["rating"].iloc[row])[:60]
    problem = _not_a_number("rating", cell)
    if is_number(cell) or rows.unreadable.sum() <= rows.kept.sum() / 2:
        return problem

    words = rows.cells["rating"][rows.unreadable & rows.kept].astype(str).unique().tolist()
    another = f"If another column holds the ratings, name it with {hint('rating')}."
    if could_be_times([cell]):
        return f"there is no rating, but the date {cell!r}. {NEEDS_RATINGS} {another}"
    if len(words) > 11 or re.search(r"\d", cell):
        return f"{problem} {another}"
    if any(EVENT_WORDS.search(word) for word in words):
        return f"it {IS_EVENT_LOG}"
    example = ", ".join(f"{word!r}: ..." for word in words)
    return (
        "the ratings are words. Number them from worst to best in the file, or in pandas: "
        f"frame[column].map({{{example}}})."
    )


def event_weights(rows: Rows) -> np.ndarray:
    """Return each row's weight. Rows that count for nothing are left out."""
    given = rows.options.weights
    if "event" not in rows.cells:
        if given is not None and rows.kept.any():
            raise rows.refusal(f"weights need a column of kinds. Name it with {hint('event')}.")
        rows.drop(rows.value == 0, "Rows with an amount of 0")
        return np.ones(len(rows.kept))

    column = rows.cells["event"]
    rows.drop_broken(is_empty(column), "Rows without a kind", lambda _: "an event of no kind.")
    inverse, distinct = factorize(rows.of_kept(column))
    kinds = [str(kind) for kind in distinct]
    if given is None and len(kinds) <= 1:
        rows.found["kinds"] = kinds
        return np.ones(len(rows.kept))
    weight_of = {plain_kind(kind): weight for kind, weight in (given or {}).items()}
    missing = [kind for kind in kinds if plain_kind(kind) not in weight_of]
    if missing:
        example = ", ".join(f"{kind!r}: ..." for kind in kinds[:MOST_KINDS])
        raise rows.refusal(
            f"these kinds of event have no weight: {missing[:MOST_KINDS]}. Say how much each "
            f"counts, with 0 for one to leave out: weights={{{example}}} (--weights KIND=1,KIND=4)."
        )
    weights = np.zeros(len(column))
    weights[rows.kept] = np.array([weight_of[plain_kind(kind)] for kind in kinds], float)[inverse]
    rows.drop(weights == 0, "Events with the weight 0")
    return weights


def plain_kind(kind: object) -> str:
    """Write a kind of event so that Purchase is purchase, and 1.0 is 1."""
    return normalize("NFKC", str(kind)).strip().casefold().removesuffix(".0")


def read_times(rows: Rows) -> np.ndarray | None:
    """Return each row's time. Times are optional, so a column that makes no sense is not used."""
    if "timestamp" not in rows.cells:
        _mention_unnamed_times(rows)
        return None
    column = rows.cells.pop("timestamp")
    column = column if rows.kept.all() else column.where(rows.kept)
    date_format = rows.options.date_format
    orders = [None] if date_format else date_orders(column)
    if len(orders) > 1 and "day_first" in rows.options.earlier:
        orders = [rows.options.earlier["day_first"]]
    try:
        times, *other_order = (as_times(column, date_format, order) for order in orders)
    except InputError as problem:
        raise rows.refusal(problem) from None

    def unreadable(row: int) -> str:
        fit = f"does not fit date_format {date_format!r}" if date_format else "cannot be read"
        return f"the time {str(column.iloc[row])[:60]!r} {fit}."

    if times.unreadable.sum() > rows.kept.sum() / 2 and not date_format:
        _leave_times_unused(rows, unreadable(int(times.unreadable.argmax())))
        return None
    rows.drop_broken(times.unreadable, "Rows whose time cannot be read", unreadable)
    rows.zones = times.zones
    rows.found["are_positions"] = bare(rows.found.get("timestamp", "")) in POSITIONS
    if other_order:
        rows.found["either_order"] = [times.values, other_order[0].values]  # `update` may know
        _leave_times_unused(rows, "they could have the day or the month first.")
        return None
    if orders != [None]:
        rows.found["day_first"] = orders[0]
    missing = np.count_nonzero(pd.isna(rows.of_kept(times.values)))
    if missing:
        rows.notes.append(f"Rows without a time, kept: {missing:,}.")
    return times.values if missing < rows.kept.sum() else None


def _leave_times_unused(rows: Rows, doubt: str) -> None:
    advice = f"Give their form with {hint('date_format', '%d/%m/%Y')}, or the like."
    rows.found["doubt"] = f"The times are not used: {doubt} {advice}"
    rows.notes.append(rows.found["doubt"])


def _mention_unnamed_times(rows: Rows) -> None:
    first_rows = rows.table.head[rows.columns.first_row :]
    for column, name in enumerate(rows.columns.header or []):
        cells = column_of(first_rows, column)
        is_free = column not in rows.columns.position.values() and rows.options.timestamp is None
        if is_free and could_be_times(cells):
            rows.notes.append(f"The times may be under {name!r}: use {hint('timestamp', name)}.")
            return


def encode_ids(rows: Rows, role: str) -> tuple[Ids, np.ndarray]:
    """Return the different users or items, and each row's code."""
    inverse, distinct = factorize(rows.of_kept(rows.cells.pop(role)))
    check_ids(rows.table.name, len(distinct))
    try:
        ids, code = Ids._encode(clean_ids(distinct, role))
    except InputError as problem:
        raise rows.refusal(problem) from None
    return ids, code[inverse]

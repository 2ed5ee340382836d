"""`WideTable`: a users-by-items table, as one row for each cell that is filled."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from ..core.errors import InputError
from . import lookalikes
from .cells import is_number, is_word, numbers_among
from .names import role_of
from .table import HEAD_ROWS, FileTable, FrameTable, Row, Table, column_of

NOTE = "Read as a wide table, with a row for each user and a column for each item."


class WideTable(FrameTable):
    """Where the table has no labels, ids count from 0."""

    def __init__(self, table: Table) -> None:
        other_kind = lookalikes.without_header(table.head)
        if other_kind:
            raise InputError(f"{table.name} {other_kind}")
        if isinstance(table, FrameTable):
            cells = _cells_of_frame(table)
        else:
            assert isinstance(table, FileTable)
            cells = _cells_of_rows([row for row in table.filled_rows() if len(row) > 1])
        super().__init__(cells, table.name, [*table.notes, NOTE])

    def where(self, row: int) -> str:
        """Name a cell by its place. Its user's id would end up in the notes, and in reports."""
        cell = self.frame.iloc[row]
        return f"user row {cell['line'] + 1} and item {str(cell['item'])!r}"


def _cells_of_frame(table: FrameTable) -> pd.DataFrame:
    grid = table.given
    has_no_index = grid.index.equals(pd.RangeIndex(len(grid))) and grid.index.name is None
    if table.header and has_no_index and _starts_with_users(table.header[0], table.head):
        grid = grid.set_index(grid.columns[0])
    values = grid.to_numpy()
    row, column = np.nonzero(pd.notna(values) & (values != ""))
    ids = {"user": grid.index[row], "item": grid.columns[column]}
    return pd.DataFrame(ids).assign(rating=values[row, column], line=row)


def _cells_of_rows(rows: list[list[str]]) -> pd.DataFrame:
    while len(rows) > 1 and is_word(rows[0][0]) and not any(rows[0][1:]):
        del rows[0]  # a title above the table
    header = rows.pop(0) if rows and _is_header(rows[0], rows[1:HEAD_ROWS]) else None
    if header and rows and len(header) == len(rows[0]) - 1:
        header = ["", *header]  # R writes no corner
    first_item = 1 if _starts_with_users(header[0] if header else None, rows) else 0

    def item_of(column: int) -> Hashable:
        return column_of([header], column)[0] if header else str(column - first_item)

    cells = [
        (row[0] if first_item else str(place), item_of(column), cell, place)
        for place, row in enumerate(rows)
        for column, cell in enumerate(row)
        if cell and column >= first_item
    ]
    return pd.DataFrame(cells, columns=["user", "item", "rating", "line"])


def _is_header(top: Row, rows: Sequence[Row]) -> bool:
    labels = [cell for cell in top[1:] if cell]
    if any(map(is_word, labels)):
        return True
    has_no_gap = list(top[1 : len(labels) + 1]) == labels
    has_corner = not is_number(top[0])
    return has_no_gap and _could_be_ids(labels) and (has_corner or _exceed_ratings(labels, rows))


def _starts_with_users(corner: str | None, rows: Sequence[Row]) -> bool:
    """Tell whether the first column holds the users' ids, and not ratings."""
    if corner is not None and (
        corner.lower() in ("", "id", "name", "unnamed: 0") or role_of(corner) == "user"
    ):
        return True
    first_column = column_of(rows, 0)
    if any(map(is_word, first_column)):
        return True
    return _could_be_ids(first_column) and _exceed_ratings(first_column, rows[:HEAD_ROWS])


def _could_be_ids(cells: Sequence[str]) -> bool:
    numbers = numbers_among(cells)
    return len(set(numbers)) == len(cells) and all(number.is_integer() for number in numbers)


def _exceed_ratings(cells: Sequence[str], rows: Sequence[Row]) -> bool:
    ratings = numbers_among(cell for row in rows for cell in row[1:])
    return max(numbers_among(cells), default=0) > max(ratings, default=0)

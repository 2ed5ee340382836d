"""`Table`: a source's cells, in which nothing is interpreted yet."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.ids import as_text

HEAD_ROWS = 60  # the delimiter and the header are looked for in these

Row = Sequence[str]


@dataclass(frozen=True)
class Columns:
    """Where in a table the ratings are. Rows and columns count from 0."""

    position: dict[str, int]  # of each role's column
    header: Row | None
    first_row: int
    width: int  # cells beyond it belong to no column

    def describe(self) -> str:
        """Say which column was taken for what."""
        if self.header is None:
            taken = [f"{role} = {position}" for role, position in self.position.items()]
            return f"No header; columns from 0: {', '.join(taken)}."
        taken = [f"{role} = {self.header[position]!r}" for role, position in self.position.items()]
        return f"Columns: {', '.join(taken)}."


class Body(NamedTuple):
    """The cells below the header, in those columns alone that have a role."""

    cells: dict[str, pd.Series]
    too_long: np.ndarray  # the rows in which a stray delimiter may have moved the cells


class Table(ABC):
    """Rows of cells.

    Attributes
    ----------
    name : str
        The source, as messages call it.
    head : list of rows
        The first rows, as text without the spaces around it.
    notes : list of str
        How the source was opened.
    """

    def __init__(self, name: str, head: Sequence[Row], notes: Sequence[str] = ()) -> None:
        self.name = name
        self.head = [[cell.strip() for cell in row] for row in head[:HEAD_ROWS]]
        self.notes = list(notes)

    @abstractmethod
    def body(self, columns: Columns, trim: bool) -> Body:
        """Hand over the cells. With `trim`, a file's cells lose the spaces around them."""

    def where(self, row: int) -> str:
        """Name a row for a message."""
        return f"row {row + 1}"


class FileTable(Table):
    """A table whose header, if it has one, is among its rows."""

    @abstractmethod
    def filled_rows(self) -> list[list[str]]:
        """Return every row that is not blank, trimmed."""


class FrameTable(Table):
    """A DataFrame. Its cells keep their types, and `header` is None if its columns are numbered."""

    def __init__(self, frame: pd.DataFrame, name: str, notes: Sequence[str] = ()) -> None:
        self.given = frame
        in_index = [level for level in frame.index.names if level and level not in frame.columns]
        self.frame = frame.reset_index(in_index) if in_index else frame
        names = [str(column) for column in self.frame.columns]
        self.header = None if are_positions(names) else names
        first_rows = self.frame.head(HEAD_ROWS).to_numpy(object)
        super().__init__(name, [[_cell_text(cell) for cell in row] for row in first_rows], notes)

    def body(self, columns: Columns, trim: bool) -> Body:
        """Hand over the columns as they are."""
        cells = {
            role: self.frame.iloc[:, position].reset_index(drop=True)
            for role, position in columns.position.items()
        }
        return Body(cells, np.zeros(len(self.frame), bool))


def are_positions(names: Row) -> bool:
    """Tell whether names are 0, 1, 2 and so on, as pandas calls columns that have none."""
    return list(names) == [str(position) for position in range(len(names))]


def column_of(rows: Sequence[Row], position: int) -> list[str]:
    """Return each row's cell at a position, which is empty in a row that is too short."""
    return [row[position] if position < len(row) else "" for row in rows]


def _cell_text(cell: object) -> str:
    return "" if pd.isna(cell) is True else as_text(cell)

"""A source's cells. Only the columns that are asked for are kept, so the cost follows the size of the file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from ..ratings import as_text
from .cells import is_number, is_word, numbers_among, trimmed
from .columns import HEAD, role_of

CHUNK = 5_000  # rows held as Python lists


class Table:
    """Rows and columns count from 0. `header` is set if the source names its columns apart from its rows."""

    source: str
    header: list[str] | None = None
    notes: Sequence[str] = ()

    def rows(self) -> Iterator[Sequence[str]]:
        raise NotImplementedError

    def columns(self, positions: Iterable[int], first: int, width: int, trim: bool) -> tuple[dict, np.ndarray]:
        """These columns from row `first` on, and which rows have cells beyond `width`."""
        raise NotImplementedError

    def where(self, row: int) -> str:
        return f"row {row + 1}"

    @cached_property
    def head(self) -> list[list[str]]:
        return [[cell.strip() for cell in row] for row in islice(self.rows(), HEAD)]


class FrameTable(Table):
    def __init__(self, frame: pd.DataFrame, source: str) -> None:
        keys = [name for name in frame.index.names if name is not None and name not in frame.columns]
        self.given, self.frame, self.source = frame, frame.reset_index(keys) if keys else frame, source
        names = [str(name) for name in self.frame.columns]
        self.header = None if names == [str(at) for at in range(len(names))] else names

    def rows(self) -> Iterator[Sequence[str]]:
        for row in self.frame.head(HEAD).to_numpy(object):
            yield ["" if pd.isna(cell) is True else as_text(cell) for cell in row]

    def columns(self, positions: Iterable[int], first: int, width: int, trim: bool) -> tuple[dict, np.ndarray]:
        return {at: self.frame.iloc[:, at].reset_index(drop=True) for at in positions}, np.zeros(len(self.frame), bool)


class RowTable(Table):
    def __init__(self, rows: Callable[[], Iterator], source: str, note: str) -> None:
        self.rows, self.source, self.notes = rows, source, [note]  # type: ignore[method-assign]
        self.breaks: list[int] = []  # a row's number for each line break inside its cells

    def columns(self, positions: Iterable[int], first: int, width: int, trim: bool) -> tuple[dict, np.ndarray]:
        cells, too_long = self._cells(sorted(set(positions)), width)
        self.rows = lambda: iter(())  # type: ignore[method-assign]  # lets go of the file's content
        return {at: trimmed(cells.pop(at)[first:], trim) for at in list(cells)}, too_long[first:]

    def _cells(self, positions: list[int], width: int) -> tuple[dict[int, pa.ChunkedArray], np.ndarray]:
        rows, pieces, beyond, count = self.rows(), {at: list[pa.Array]() for at in positions}, [], 0
        while chunk := list(islice(rows, CHUNK)):
            if "\n" in "".join(map("".join, chunk)):
                self.breaks += [n for n, row in enumerate(chunk, count) for _ in range("".join(row).count("\n"))]
            beyond += [n for n, row in enumerate(chunk, count) if len(row) > width and "".join(row[width:]).strip()]
            for at, own in pieces.items():
                own.append(pa.array([row[at] if len(row) > at else "" for row in chunk], pa.string()))
            count += len(chunk)
        too_long = np.zeros(count, bool)
        too_long[beyond] = True
        return {at: pa.chunked_array(own, pa.string()) for at, own in pieces.items()}, too_long


class WideTable(FrameTable):
    """A users-by-items table, as one row for each cell that is filled. Without labels, ids count from 0."""

    def __init__(self, table: Table) -> None:
        if isinstance(table, FrameTable):
            grid = table.given
            if table.header and grid.index.equals(pd.RangeIndex(len(grid))) and grid.index.name is None:
                named = _names_rows(table.header[0], [row[0] for row in table.head], table.head)
                grid = grid.set_index(grid.columns[0]) if named else grid
            cells = grid.to_numpy()
            row, column = np.nonzero(pd.notna(cells) & (cells != ""))
            frame = pd.DataFrame({"user": grid.index[row], "item": grid.columns[column], "rating": cells[row, column]})
        else:
            frame = _melted([[cell.strip() for cell in row] for row in table.rows() if len(row) > 1 and any(row)])
        super().__init__(frame, table.source)
        self.notes = [*table.notes, "Read as a wide table, with a row for each user and a column for each item."]

    def where(self, row: int) -> str:
        return "user {!r} and item {!r}".format(*map(as_text, self.frame.iloc[row, :2]))


def _melted(rows: list[list[str]]) -> pd.DataFrame:
    while len(rows) > 1 and not any(rows[0][1:]) and is_word(rows[0][0]):  # a title above the table
        del rows[0]
    top = [cell for cell in rows[0][1:] if cell] if rows else []
    no_gap = rows and rows[0][1 : len(top) + 1] == top
    if has_header := any(map(is_word, top)) or (no_gap and _are_labels(top, rows[1:HEAD], not is_number(rows[0][0]))):
        header = rows.pop(0)
        header = ["", *header] if rows and len(header) == len(rows[0]) - 1 else header  # R writes no corner
    named = _names_rows(header[0] if has_header else None, [row[0] for row in rows], rows[:HEAD])
    triples = [
        (row[0] if named else number, (header[at] if at < len(header) else "") if has_header else at - named, cell)
        for number, row in enumerate(rows)
        for at, cell in enumerate(row)
        if cell and at >= named
    ]
    return pd.DataFrame(triples, columns=["user", "item", "rating"], dtype=str)


def _names_rows(corner: str | None, column: list[str], rows: list[list[str]]) -> bool:
    marked = corner is not None and (corner.lower() in ("", "id", "name", "unnamed: 0") or role_of(corner) == "user")
    return marked or any(map(is_word, column)) or _are_labels(column, rows, False)


def _are_labels(cells: list[str], rows: list[list[str]], marked: bool) -> bool:
    """Numbers are labels if they all differ, and are marked as such or go beyond the ratings."""
    ratings, own = numbers_among(cell for row in rows for cell in row[1:]), numbers_among(cells)
    whole = len(set(own)) == len(cells) and all(number.is_integer() for number in own)
    return whole and (marked or max(own, default=0) > max(ratings, default=0))

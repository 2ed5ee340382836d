"""`SheetTable`: one sheet of an Excel workbook."""

import io
import zipfile
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import openpyxl
import pandas as pd
from openpyxl.cell.cell import ERROR_CODES
from openpyxl.cell.read_only import ReadOnlyCell

from ..core.errors import InputError
from ..core.ids import as_text
from . import limits
from .options import Options
from .parts import pick_part
from .table import Body, Columns, FileTable, Row, column_of

EXCEL_DIGITS = 15  # it keeps no more of a number


class SheetTable(FileTable):
    """The sheet that holds the ratings, with the values that its formulas had when it was saved."""

    def __init__(self, content: bytes, name: str, options: Options) -> None:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            limits.check_bytes(name, sum(part.file_size for part in archive.infolist()))
        book = _open(content, values=True)
        filled = [sheet.title for sheet in book.worksheets if any(map(any, sheet.values))]
        title = pick_part(name, filled, "sheet", options.sheet)

        self._rows: list[Row] = []
        without_value = set()
        for row in book[title].rows:
            self._rows.append(tuple(_text_of(cell.value) for cell in row))
            without_value |= {cell.coordinate for cell in row if _has_no_value(cell)}
        self._bare_formulas = list(_formulas_among(content, title, without_value))
        super().__init__(name, self._rows, [f"Read the sheet {title!r}."])

    def body(self, columns: Columns, trim: bool) -> Body:
        """Hand over the columns that have a role. A note beside the table moves no cell."""
        self._refuse_bare_formulas(columns.position.values())
        rows = self._rows[columns.first_row :]
        cells = {}
        for role, position in columns.position.items():
            texts = pd.Series(column_of(rows, position), dtype=str)
            cells[role] = texts.str.strip() if trim else texts
        return Body(cells, np.zeros(len(rows), bool))

    def filled_rows(self) -> list[list[str]]:
        """Return every row that is not blank, trimmed."""
        self._refuse_bare_formulas(range(max(map(len, self._rows))))
        return [[cell.strip() for cell in row] for row in self._rows if any(row)]

    def _refuse_bare_formulas(self, positions: Collection[int]) -> None:
        for cell in self._bare_formulas:
            if cell.column - 1 in positions:
                raise InputError(
                    f"{self.name}, cell {cell.coordinate}: a formula without a stored value. "
                    "Open the workbook in a spreadsheet and save it, which works the values out."
                )


def _open(content: bytes, values: bool) -> Any:
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=values)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # or one stray cell would widen every row
    return book


def _text_of(value: object) -> str:
    if value is None or value in ERROR_CODES:
        return ""
    if isinstance(value, int | float) and abs(value) >= 10**EXCEL_DIGITS:
        return f"{value:.{EXCEL_DIGITS - 1}E}"  # which shows that the last digits are unknown
    return as_text(value)


def _has_no_value(cell: object) -> bool:
    """Tell whether a cell was saved without a value. A formula that gave "" has another type."""
    return isinstance(cell, ReadOnlyCell) and cell.value is None and cell.data_type == "n"


def _formulas_among(content: bytes, title: str, coordinates: set[str]) -> Iterator[ReadOnlyCell]:
    if not coordinates:
        return
    for row in _open(content, values=False)[title].rows:
        yield from (
            cell for cell in row if cell.data_type == "f" and cell.coordinate in coordinates
        )

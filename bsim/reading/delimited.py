"""`TextTable`: text with a row on each line."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from statistics import mode
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..core.errors import InputError
from .cells import is_number
from .dialect import Dialect, RowGroup, order_of
from .names import role_of
from .options import Options, hint
from .table import HEAD_ROWS, Body, Columns, FileTable, Row

DELIMITERS = ("::", "\t", ";", "|", ",", " ")  # spaces come last: dates and titles are full of them
FIRST_LINES = re.compile(rb"(?:[^\n]*+\n?){0,%d}" % (3 * HEAD_ROWS))
COMMENTS = re.compile(rb"(?:#+ [^\n]*\n)*")


class TextTable(FileTable):
    """Delimited text in UTF-8."""

    def __init__(self, text: bytes, name: str, encoding: str, options: Options) -> None:
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        text = _without_comments(text)
        self._dialect = _find_dialect(text, name, options)
        self._text = self._dialect.tidy(text)
        self._line_breaks: list[int] = []
        head = self._dialect.rows(_start_of(self._text))
        note = f"Read as {encoding} text, split at {self._dialect.delimiter!r}."
        super().__init__(name, head, [note])

    def body(self, columns: Columns, trim: bool) -> Body:
        """Parse the columns that have a role, and let go of the text."""
        usual_length = mode(len(row) for row in self.head[columns.first_row :] or self.head)
        # A row as long as the header has its cells in their places, whatever stands beside them.
        safe_length = len(self.head[columns.first_row - 1]) if columns.header else usual_length

        def beyond_the_table(length: int) -> range:
            return range(0) if length == safe_length else range(columns.width, length)

        def wanted(length: int) -> list[int]:
            with_role = [position for position in columns.position.values() if position < length]
            return [*with_role, *beyond_the_table(length)]

        groups = self._dialect.split(self._text, usual_length, wanted)
        row_count = sum(len(group.cells) for group in groups)
        if self._dialect.quote and row_count < self._text.count(b"\n", 0, -1) + 1:
            self._line_breaks = self._dialect.quoted_line_breaks(self._text)
        self._text = b""

        in_order = order_of(groups) if len(groups) > 1 else slice(None)
        too_long = [_any_filled(group, beyond_the_table(group.length)) for group in groups]
        cells = {
            role: pd.Series(_categories(groups, position, trim)[in_order][columns.first_row :])
            for role, position in columns.position.items()
        }
        del groups
        pa.default_memory_pool().release_unused()  # Arrow would keep hundreds of megabytes
        return Body(cells, np.concatenate(too_long)[in_order][columns.first_row :])

    def filled_rows(self) -> list[list[str]]:
        """Parse every cell."""
        return [
            [cell.strip() for cell in row] for row in self._dialect.rows(self._text) if any(row)
        ]

    def where(self, row: int) -> str:
        """Name the line on which a row starts."""
        return f"line {row + 1 + bisect_left(self._line_breaks, row)}"


def _categories(groups: list[RowGroup], position: int, trim: bool) -> pd.Categorical:
    """Return one column of the groups, laid end to end. A row that is too short has "" there."""
    chunks = []
    for group in groups:
        if position < group.length:
            chunks += group.cells[str(position)].chunks
        else:
            chunks.append(pa.repeat("", len(group.cells)))
    encoded = pa.chunked_array(chunks, pa.string()).dictionary_encode().combine_chunks()
    seen_as = encoded.indices.to_numpy()
    distinct = pd.Index(encoded.dictionary.to_pandas(), dtype=str)
    if trim and not distinct.equals(distinct.str.strip()):
        merged, distinct = pd.factorize(distinct.str.strip())
        seen_as = merged.astype(np.int32)[seen_as]
    return pd.Categorical.from_codes(seen_as, distinct)


def _any_filled(group: RowGroup, positions: Iterable[int]) -> np.ndarray:
    filled = np.zeros(len(group.cells), bool)
    for position in positions:
        cells = pc.utf8_trim_whitespace(group.cells[str(position)])
        filled |= pc.not_equal(cells, "").to_numpy()
    return filled


def _start_of(text: bytes) -> bytes:
    return text[: _match_end(FIRST_LINES, text)]


def _match_end(pattern: re.Pattern[bytes], text: bytes) -> int:
    found = pattern.match(text)
    return found.end() if found else 0


def _without_comments(text: bytes) -> bytes:
    """Blank the comments above a table, but for a header, which NumPy writes as one."""
    end = _match_end(COMMENTS, text)
    if not end:
        return text
    *remarks, last = text[:end].splitlines(keepends=True)
    words = re.findall(r"\w+", last.decode())
    is_header = len({role_of(word) for word in words} - {None}) >= 3
    return b"\n" * len(remarks) + (last.lstrip(b"# ") if is_header else b"\n") + text[end:]


def _find_dialect(text: bytes, name: str, options: Options) -> Dialect:
    quote = options.quote or '"'
    if quote == "none" or quote.encode() not in text:
        return Dialect(_find_delimiter(text, None, options), None)
    dialect = Dialect(_find_delimiter(text, quote, options), quote)
    tidied = dialect.tidy(text)
    stray = dialect.stray_quote(tidied)
    if stray is None:
        return dialect
    escaping = dialect.with_backslash()
    if escaping.stray_quote(escaping.tidy(text)) is None:
        return escaping
    line = tidied.count(b"\n", 0, stray) + 1
    raise InputError(
        f"{name}, line {line}: a quote is not closed properly. "
        f"Mend it, or if no cell of this file is quoted, use {hint('quote', 'none')}."
    )


class Merit(NamedTuple):
    """How well a delimiter splits the first rows. An earlier field counts for more."""

    usual_names: int
    enough_cells_with_a_number: bool
    enough_cells: bool
    two_cells: bool


def _find_delimiter(text: bytes, quote: str | None, options: Options) -> str:
    if options.sep:
        return "\t" if options.sep in ("\\t", "tab") else options.sep
    start = _start_of(text)
    merits = {}
    for delimiter in DELIMITERS:
        dialect = Dialect(delimiter, quote)
        rows = [row for row in dialect.rows(dialect.tidy(start)) if any(row)]
        merits[delimiter] = _merit(rows[:HEAD_ROWS] or [[]], delimiter, options)
    best = max(merits, key=merits.__getitem__)
    return best if any(merits[best]) else ","


def _merit(rows: list[list[str]], delimiter: str, options: Options) -> Merit:
    def usual_names_in(row: Row) -> int:
        return sum(role_of(cell, options) is not None for cell in set(row[:200]))

    body = rows[len(rows) // 3 :]  # below any title

    def in_most_rows(holds: Iterable[bool]) -> bool:
        return sum(holds) > len(body) / 2

    two_cells = in_most_rows(len(row) >= 2 for row in body)
    names = max(usual_names_in(row) for row in rows)
    names_needed = 3 if delimiter == " " else 2  # a sentence may hold two by chance
    has_header = names >= names_needed and (two_cells or len(rows) < 3)
    enough = len(options.needed_roles)
    has_numbers = in_most_rows(len(row) >= enough and any(map(is_number, row[1:])) for row in body)
    if options.events and delimiter == " ":  # events need no number, and "Apollo 13" has one
        has_numbers = False
    has_enough = in_most_rows(len(row) >= enough for row in body)
    return Merit(names if has_header else 0, has_numbers, has_enough, two_cells)

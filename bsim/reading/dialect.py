"""`Dialect`: how a text marks its cells, and Arrow's parser set up to split it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from pyarrow import csv

BLOCK_BYTES = 2**24  # no row may be longer
STAND_IN = b"\x1f"  # for a delimiter of several bytes, which Arrow does not take


class RowGroup(NamedTuple):
    """The rows that have one number of cells."""

    length: int
    row_numbers: np.ndarray | None  # None: all the rows that no other group has
    cells: pa.Table  # its columns are named by their positions


@dataclass(frozen=True)
class Dialect:
    """A delimiter, a quote character or none, and whether a backslash escapes quotes.

    The delimiter " " stands for any run of spaces and tabs.
    """

    delimiter: str
    quote: str | None
    backslash: bool = False

    def tidy(self, text: bytes) -> bytes:
        """Give a text one-byte delimiters, with no spaces between them and a quoted cell."""
        text = text.replace(self.delimiter.encode(), self._byte)
        after_delimiter = rb"(?m)(^|%s)" % re.escape(self._byte)
        quoted = self._quoted_cell if self.quote else rb"(?!)"
        if self.delimiter == " ":
            text = text.replace(b"\t", b" ")
            if b"  " in text or b"\n " in text or text.startswith(b" "):
                return re.sub(after_delimiter + rb" *(%s)?" % quoted, rb"\1\2", text)
        elif self.quote and b" " + self.quote.encode() in text:
            return re.sub(after_delimiter + rb" *(%s)" % quoted, rb"\1\2", text)
        return text

    def stray_quote(self, text: bytes) -> int | None:
        """Find the first quote that opens a cell and does not close it, in a tidy text.

        Arrow would let such a quote swallow the rows after it.
        """
        if self.quote is None:
            return None
        parts = {b"quote": re.escape(self.quote.encode()), b"cell": self._quoted_cell}
        parts[b"ends"] = re.escape(self._byte) + rb"\n"
        well_formed = rb"""(?x) (?:
            [^%(quote)s]++
            | (?<![^%(ends)s]) %(cell)s (?=[ ]*(?:[%(ends)s]|\Z))  # a whole cell in quotes
            | (?<=[^%(ends)s]) %(quote)s  # a quote in the middle of a cell is text
        )*+"""
        found = re.match(well_formed % parts, text)
        return found.end() if found and found.end() < len(text) else None

    def with_backslash(self) -> Self:
        """Return the same dialect, in which a backslash escapes the next character."""
        return replace(self, backslash=True)

    def quoted_line_breaks(self, text: bytes) -> list[int]:
        """Return the number of its row for each line break inside a cell."""
        rows: list[int] = []
        line = searched = 0
        for cell in re.finditer(rb"(?<![^%s\n])" % re.escape(self._byte) + self._quoted_cell, text):
            if b"\n" in cell[0]:
                line += text.count(b"\n", searched, cell.start())
                searched = cell.start()
                rows += [line - len(rows)] * cell[0].count(b"\n")
        return rows

    def split(
        self, text: bytes, usual_length: int, wanted: Callable[[int], Iterable[int]]
    ) -> list[RowGroup]:
        """Split a tidy text, and keep the cells at `wanted(length)` of rows of each length.

        Arrow takes rows of one length at a time. So the usual ones come first, and the others
        are set aside and parsed in groups. Blank lines count as usual rows.
        """
        set_aside: dict[int, dict[int, str]] = defaultdict(dict)

        def keep_for_later(row: csv.InvalidRow) -> str:
            set_aside[row.actual_columns][row.number - 1] = row.text
            return "skip"

        usual = self._parse(text, usual_length, wanted(usual_length), keep_for_later)
        groups = [RowGroup(usual_length, None, usual)]
        for length, rows in set_aside.items():
            cells = self._parse("\n".join(rows.values()).encode(), length, wanted(length))
            groups.append(RowGroup(length, np.array(list(rows)), cells))
        return groups

    def rows(self, text: bytes) -> list[list[str]]:
        """Split a tidy text into lists of cells."""
        first_line = text.lstrip(b"\n").partition(b"\n")[0]
        groups = self.split(text, first_line.count(self._byte) + 1, range)
        rows = [list(row) for group in groups for row in _as_rows(group.cells)]
        return [rows[position] for position in order_of(groups)]

    def _parse(
        self,
        text: bytes,
        length: int,
        positions: Iterable[int],
        other_lengths: Callable[[csv.InvalidRow], str] | None = None,
    ) -> pa.Table:
        names = [str(position) for position in range(length)]
        kept = [names[position] for position in positions] or names[:1]
        # Only on one thread does Arrow know the number of a row.
        reading = csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK_BYTES)
        parsing = csv.ParseOptions(
            delimiter=self._byte.decode(),
            quote_char=self.quote or False,
            escape_char="\\" if self.backslash else False,
            newlines_in_values=self.quote is not None,
            ignore_empty_lines=False,
            invalid_row_handler=other_lengths,
        )
        as_text = csv.ConvertOptions(
            include_columns=kept, column_types=dict.fromkeys(kept, pa.string())
        )
        return csv.read_csv(pa.BufferReader(text or b"\n"), reading, parsing, as_text)

    @property
    def _byte(self) -> bytes:
        encoded = self.delimiter.encode()
        return encoded if len(encoded) == 1 else STAND_IN

    @property
    def _quoted_cell(self) -> bytes:
        quote = {b"quote": re.escape(str(self.quote).encode())}
        if self.backslash:
            return rb"%(quote)s(?:[^%(quote)s\\]++|\\[\s\S]|%(quote)s{2})*+%(quote)s" % quote
        return rb"%(quote)s(?:[^%(quote)s]++|%(quote)s{2})*+%(quote)s" % quote


def order_of(groups: list[RowGroup]) -> np.ndarray:
    """For each row of the text, return its position among the groups' rows laid end to end."""
    usual, *others = groups
    order = np.full(sum(len(group.cells) for group in groups), -1)
    first = len(usual.cells)
    for group in others:
        order[group.row_numbers] = np.arange(first, first + len(group.cells))
        first += len(group.cells)
    order[order < 0] = np.arange(len(usual.cells))
    return order


def _as_rows(cells: pa.Table) -> Iterable[tuple[str, ...]]:
    return zip(*cells.to_pydict().values(), strict=True)

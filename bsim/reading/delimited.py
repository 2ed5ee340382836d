"""Text with a row on each line: where it is split, and its cells."""

import csv
import io
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow

from ..errors import InputError
from ..options import Options, hint
from .cells import is_number
from .columns import HEAD, role_of
from .tables import RowTable

DELIMITERS = ("::", "\t", ";", "|", ",", " ")  # spaces come last: dates and titles are full of them


class TextTable(RowTable):
    def __init__(self, content: bytes, source: str, options: Options) -> None:
        csv.field_size_limit(np.iinfo(np.int32).max)
        dialect: dict[str, Any] = {"skipinitialspace": True}
        dialect |= {"quoting": csv.QUOTE_NONE} if options.quote == "none" else {"quotechar": options.quote or '"'}
        sep = {"\\t": "\t", "tab": "\t"}.get(options.sep or "", options.sep) or _delimiter(content, dialect, options)
        self.content, self.sep, self.dialect = content, sep, dialect
        super().__init__(self._rows, source, f"Read as text, split at {sep!r}.")
        if b'\\"' in content:
            try:
                deque(self._rows(), 0)
            except InputError:
                dialect["escapechar"] = "\\"

    def where(self, row: int) -> str:
        return f"line {row + 1 + bisect_left(self.breaks, row)}"

    def _rows(self) -> Iterator[list[str]]:
        """Strict, because one stray quote would swallow the rows after it."""
        reader, line = _reader(self.content, self.sep, self.dialect | {"strict": True}), 0
        try:
            for row in reader:
                line = reader.line_num
                yield row
        except csv.Error as error:
            raise InputError(
                f"{self.source}, line {line + 1}: a quote is not closed properly ({error}). "
                f"Mend it, or if no cell of this file is quoted, use {hint('quote', 'none')}."
            ) from None

    def _cells(self, positions: list[int], width: int) -> tuple[dict[int, pa.ChunkedArray], np.ndarray]:
        found = self._regular_cells(positions, width) or super()._cells(positions, width)
        self.content = b""
        return found

    def _regular_cells(self, positions: list[int], width: int) -> tuple[dict[int, pa.ChunkedArray], np.ndarray] | None:
        """Arrow is ten times as fast, but lenient. It gets the files that can be read in one way only."""
        if self.sep not in DELIMITERS[:-1] or self.dialect != {"skipinitialspace": True, "quotechar": '"'}:
            return None
        content, sep = (self.content.replace(b"::", b"\x1f"), "\x1f") if self.sep == "::" else (self.content, self.sep)
        cell = rf'("([^"\r\n]|"")*"|[^" \r\n{sep}][^\r\n{sep}]*|)'  # quoted whole or not at all, and on one line
        row = f"{cell}([{sep}]{cell})+"
        if not pc.match_substring_regex(pa.scalar(content, pa.large_binary()), rf"^({row}\r?\n)*({row})?$").as_py():
            return None
        names, wanted = [str(at) for at in range(width)], [str(at) for at in positions]
        try:
            table = arrow.read_csv(
                pa.BufferReader(content),
                arrow.ReadOptions(column_names=names, use_threads=False),
                arrow.ParseOptions(delimiter=sep),
                arrow.ConvertOptions(include_columns=wanted, column_types=dict.fromkeys(wanted, pa.string())),
            )
        except pa.ArrowException:  # a row of another length
            return None
        return dict(zip(positions, table.columns, strict=True)), np.zeros(len(table), bool)


def _reader(content: bytes, sep: str, dialect: dict[str, Any]) -> Any:
    lines: Any = io.TextIOWrapper(io.BytesIO(content), "utf-8", "replace")
    if len(sep) > 1 or sep == " ":
        old, sep = ("\t", " ") if sep == " " else (sep, "\x1f")
        lines = (line.replace(old, sep) for line in lines)
    return csv.reader(lines, delimiter=sep, **dialect)


def _delimiter(content: bytes, dialect: dict[str, Any], options: Options) -> str:
    """The one that shows a usual header; else the first to give most rows three cells and a number, or three cells."""

    def merit(sep: str) -> tuple[Any, ...]:
        rows = list(islice(filter(any, _reader(content[:200_000], sep, dialect)), HEAD)) or [[]]
        names = max(sum(bool(role_of(cell, options)) for cell in set(row[:200])) for row in rows)
        body = rows[len(rows) // 3 :]  # below any title
        kinds = [(len(row) >= 3 and any(map(is_number, row[1:])), len(row) >= 3, len(row) >= 2) for row in body]
        most = np.mean(kinds, axis=0) > 0.5
        return names if names >= 2 + (sep == " ") and (most[2] or len(rows) < 3) else 0, *most

    best = max(DELIMITERS, key=merit)
    return best if any(merit(best)) else ","

"""From a file to a grid of cells, in which nothing is interpreted yet."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import clevercsv
import pandas as pd
from bs4 import UnicodeDammit

from ..errors import InputError, check_choice
from ..options import MAX_BYTES, Options, hint

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
HEAD = 60  # lines in which the dialect and the header are looked for


@dataclass
class Grid:
    """Cells under numbered columns, indexed by row from 0. `header` is set if the source names its columns."""

    cells: pd.DataFrame
    source: str
    header: list[str] | None = None
    notes: list[str] = field(default_factory=list)
    is_text: bool = False

    @classmethod
    def of_frame(cls, frame: pd.DataFrame, source: str) -> "Grid":
        keys = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = (frame.reset_index(keys) if keys else frame).reset_index(drop=True)
        return cls(frame.set_axis(range(frame.shape[1]), axis=1), source, [str(c) for c in frame.columns])

    def where(self, row: int) -> str:
        if not self.is_text:
            return f"{self.source}, row {row + 1}"
        breaks = sum(column.iloc[:row].str.count("\n").sum() for _, column in self.cells.items())
        return f"{self.source}, line {row + 1 + int(breaks)}"


def read_grid(path: Path, options: Options) -> Grid:
    try:
        name, content = _unpack(path, options)
        if name.endswith((".parquet", ".pq")):
            return Grid.of_frame(pd.read_parquet(io.BytesIO(content)), path.name)
        if name.endswith((".xlsx", ".xlsm")):
            return _spreadsheet(content, path.name, options)
        if name.endswith((".xls", ".ods", ".json", ".jsonl", ".tar")):
            raise InputError(f"{path.name}: save it as CSV, xlsx or Parquet; bsim does not read this format.")
        return _delimited(content, path.name, options)
    except InputError:
        raise
    except (OSError, EOFError, ValueError, LookupError, RuntimeError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"Cannot read {path}: the archive is damaged ({error}).") from None


def _unpack(path: Path, options: Options) -> tuple[str, bytes]:
    suffix = path.suffix.lower()
    _check_size(path, path.stat().st_size)
    if suffix in OPENERS:
        with OPENERS[suffix](path) as packed:
            content = bytearray()
            while piece := packed.read(2**24):
                content += piece
                _check_size(path, len(content))
        return path.stem.lower(), bytes(content)
    if suffix != ".zip":
        return path.name.lower(), path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and not Path(n).name.startswith(".")]
        member = _pick(path.name, names, "member", options.member)
        _check_size(path, archive.getinfo(member).file_size)
        return member.lower(), archive.read(member)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path.name} is over the limit of {MAX_BYTES / 2**30:g} GB. Take a sample of users.")


def _pick(source: str, names: list[str], option: str, given: str | None) -> str:
    """The member or sheet that was named, the only one, or the only one with 'rating' in its name."""
    if given is not None:
        check_choice(f"{option} of {source}", given, names)
        return given
    likely = names if len(names) == 1 else [name for name in names if "rating" in Path(name).name.lower()]
    if not names:
        raise InputError(f"{source} is empty: there are no ratings.")
    if len(likely) != 1:
        raise InputError(f"{source} holds {', '.join(names)}. Name the one with the ratings: {hint(option)}.")
    return likely[0]


def _spreadsheet(content: bytes, source: str, options: Options) -> Grid:
    sheets = pd.read_excel(io.BytesIO(content), sheet_name=None, header=None, dtype=object, na_filter=False)
    filled = [name for name, cells in sheets.items() if not cells.empty]
    name = _pick(source, filled, "sheet", options.sheet)
    return Grid(sheets[name].astype(str), source, notes=[f"Read the sheet {name!r}."])


def _delimited(content: bytes, source: str, options: Options) -> Grid:
    given = [codecs.lookup(options.encoding).name] if options.encoding else []
    decoded = UnicodeDammit(content, given, user_encodings=["utf-8", "windows-1252"])
    text = (decoded.unicode_markup or "") if content else ""
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    if not text.strip():
        raise InputError(f"{source} is empty: there are no ratings.")
    if "\0" in text:
        raise InputError(
            f"{source} holds NUL bytes, so it is damaged, is not text, or needs {hint('encoding', 'utf-16-le')}."
        )

    shown = sep = {"\\t": "\t", "tab": "\t"}.get(options.sep or "", options.sep) or _delimiter(text)
    if len(sep) > 1:  # pandas is fast on one character alone
        text, sep = text.replace(sep, "\x1f"), "\x1f"
    elif sep == " ":
        text = text.replace("\t", " ")
    dialect: dict[str, Any] = {"delimiter": sep, "skipinitialspace": True}
    dialect |= {"quoting": csv.QUOTE_NONE} if options.quote == "none" else {"quotechar": options.quote or '"'}
    content = text.encode()
    del text, decoded
    cells = pd.read_csv(
        io.BytesIO(content), header=None, names=range(_width(content, source, dialect)),
        dtype=str, na_filter=False, skip_blank_lines=False, **dialect,
    )  # fmt: skip
    return Grid(cells, source, notes=[f"Read as text, split at {shown!r}."], is_text=True)


def _delimiter(text: str) -> str:
    lines = [line for line in text[:200_000].split("\n") if line.strip(",; \t")][:HEAD]
    lines = lines[len(lines) // 3 :]  # a title above the table would mislead the detector
    if 2 * sum(line.count("::") >= 2 for line in lines) > len(lines):
        return "::"
    # Spaces come last: dates and titles are full of them. A rating needs three cells.
    for candidates in ("\t", ";|", ",", " "):
        present = [d for d in candidates if 2 * sum(line.count(d) >= 2 for line in lines) > len(lines)]
        dialect = clevercsv.Detector().detect("\n".join(lines), delimiters=present) if present else None
        if dialect and dialect.delimiter in present:
            return dialect.delimiter
    return ","


def _width(content: bytes, source: str, dialect: dict[str, Any]) -> int:
    """The most cells in a row. Strict, because one stray quote would swallow the rows after it."""
    reader = csv.reader(io.TextIOWrapper(io.BytesIO(content), "utf-8"), strict=True, **dialect)
    width = line = 0
    try:
        for row in reader:
            width, line = max(width, len(row)), reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line + 1}: a quote is not closed properly ({error}). "
            f"If quotes are plain text here, use {hint('quote', 'none')}."
        ) from None
    return width

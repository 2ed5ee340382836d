"""From a file or a Python object to a `Table` of cells, in which nothing is interpreted yet."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from ..errors import InputError, check_choice
from ..options import MAX_BYTES, Options, hint
from ..ratings import as_text
from .delimited import TextTable
from .tables import FrameTable, RowTable, Table

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def open_table(source: Any, options: Options) -> Table:
    if not isinstance(source, str | os.PathLike):
        return FrameTable(_frame(source), "the matrix" if hasattr(source, "tocoo") else "the DataFrame")
    path = Path(source).expanduser()
    try:
        if path.is_dir():
            if not any(path.rglob("*.parquet")):
                raise InputError(f"{path} is a folder without Parquet files. Name the file with the ratings.")
            return FrameTable(pd.read_parquet(path), path.name)
        name, content = _unpack(path, options)
        if name.endswith((".parquet", ".pq")):
            return FrameTable(pd.read_parquet(io.BytesIO(content)), path.name)
        if name.endswith((".xlsx", ".xlsm")):
            return _spreadsheet(content, path, options)
        if name.endswith((".xls", ".ods", ".tar")):
            raise InputError(f"{path.name}: save it as CSV, xlsx or Parquet; bsim does not read this format.")
        content = _as_utf8(content, path.name, options)
        if name.endswith((".json", ".jsonl", ".ndjson")) or content.startswith(b'{"'):
            return FrameTable(_json(content, path.name), path.name)
        return TextTable(content, path.name, options)
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{path.name} does not fit in memory. Take a sample of users.") from None
    except (OSError, EOFError, ValueError, LookupError, RuntimeError, SyntaxError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"Cannot read {path}: the archive is damaged ({error}).") from None


def _frame(source: Any) -> pd.DataFrame:
    if hasattr(source, "tocoo"):
        entries = source.tocoo()
        return pd.DataFrame({"user": entries.row, "item": entries.col, "rating": entries.data})
    if hasattr(source, "to_pandas"):  # Polars and Arrow
        source = source.to_pandas()
    if isinstance(source, Mapping) and all(isinstance(own, Mapping) for own in source.values()):
        triples = [(user, item, rating) for user, own in source.items() for item, rating in own.items()]
        return pd.DataFrame(triples, columns=["user", "item", "rating"])
    try:
        return pd.DataFrame(source if isinstance(source, Iterable) else 0)
    except (TypeError, ValueError):
        raise InputError(
            "Ratings come from a path, a DataFrame, a list of (user, item, rating), {user: {item: rating}}, "
            f"an array or a sparse matrix, not from this {type(source).__name__}."
        ) from None


def _unpack(path: Path, options: Options) -> tuple[str, bytes]:
    suffix = path.suffix.lower()
    _check_size(path, path.stat().st_size)
    if suffix in OPENERS:
        with OPENERS[suffix](path) as packed:  # measured first, so that nothing past the limit is held
            _check_size(path, size := packed.seek(MAX_BYTES + 1))
            packed.seek(0)
            return path.stem.lower(), packed.read(size)
    if suffix != ".zip":
        return path.name.lower(), path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        member = find_member(archive, path.name, options.member)
        _check_size(path, archive.getinfo(member).file_size)
        return member.lower(), archive.read(member)


def find_member(archive: zipfile.ZipFile, source: str, given: str | None) -> str:
    """By its path or its base name."""
    names = [n for n in archive.namelist() if not n.endswith("/") and not PurePosixPath(n).name.startswith(".")]
    same = [name for name in names if PurePosixPath(name).name == given]
    return _pick(source, names, "member", same[0] if len(same) == 1 else given)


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


def _spreadsheet(content: bytes, path: Path, options: Options) -> Table:
    import openpyxl  # slow to import

    _check_size(path, sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # or one stray cell would widen every row
    filled = [sheet.title for sheet in book.worksheets if any(map(any, sheet.values))]
    name, blank = _pick(path.name, filled, "sheet", options.sheet), {None, *openpyxl.cell.cell.ERROR_CODES}
    rows = [["" if cell in blank else as_text(cell) for cell in row] or () for row in book[name].values]
    return RowTable(lambda: iter(rows), path.name, f"Read the sheet {name!r}.")


def _as_utf8(content: bytes, source: str, options: Options) -> bytes:
    from bs4 import UnicodeDammit

    given = [codecs.lookup(options.encoding).name] if options.encoding else []
    text = UnicodeDammit(content, given, user_encodings=["utf-8", "windows-1252"]).unicode_markup if content else ""
    if not text or text.isspace():
        raise InputError(f"{source} is empty: there are no ratings.")
    if "\0" in text:
        raise InputError(
            f"{source} holds NUL bytes: it is damaged, is not text, or needs {hint('encoding', 'utf-16-le')}."
        )
    return text.rstrip("\x1a").encode()


def _json(content: bytes, source: str) -> pd.DataFrame:
    """One record a line, or one document."""
    try:
        found = json.loads(content)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        found = []
        for number, line in enumerate(content.splitlines(), 1):
            try:
                found += [json.loads(line)] if line.strip() else []
            except json.JSONDecodeError as broken:
                raise InputError(f"{source}, line {number}: this is not JSON ({broken.msg}).") from None
    return _frame(found) if isinstance(found, Mapping) else pd.DataFrame(found, dtype=object).infer_objects()

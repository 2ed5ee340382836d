"""`open_table`: from a path, an open file or a Python object to a `Table`."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, NamedTuple

import pandas as pd

from ..core.errors import InputError
from . import limits
from .delimited import TextTable
from .objects import as_frame, frame_from_json
from .options import Options, hint
from .parts import pick_member
from .table import FrameTable, Table

DECOMPRESSORS: dict[str, Callable[[Path], io.BufferedIOBase]] = {
    ".gz": gzip.GzipFile,
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}
UNSUPPORTED = (".xls", ".ods", ".tar")


class File(NamedTuple):
    """A file's unpacked content."""

    name: str
    suffix: str  # of what was inside, if it was packed
    content: bytes
    is_decoded: bool = False  # it came as text, and so is UTF-8 by now


def open_table(source: Any, options: Options) -> Table:
    """Open whatever `read_ratings` takes."""
    is_path = isinstance(source, str | os.PathLike)
    if not is_path and not hasattr(source, "read"):
        name = "the matrix" if hasattr(source, "tocoo") else "the DataFrame"
        return FrameTable(as_frame(source, name, options), name)
    called = source if is_path else _name_of(source)
    try:
        if not is_path:
            return _parse(_read_stream(source), options)
        path = Path(source).expanduser()
        if path.is_dir():
            return _parquet_folder(path)
        return _parse(_unpack(path, options), options)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"Cannot read {called}: the archive is damaged ({error}).") from None
    except (OSError, EOFError, ValueError, LookupError, RuntimeError, SyntaxError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {called}: {reason}") from None


def _name_of(stream: IO) -> str:
    name = getattr(stream, "name", None)
    return Path(name).name if isinstance(name, str) and name else "the open file"


def _read_stream(stream: IO) -> File:
    name = _name_of(stream)
    is_text = isinstance(stream.read(0), str)
    return File(name, Path(name).suffix.lower(), limits.read_within_limits(stream, name), is_text)


def _unpack(path: Path, options: Options) -> File:
    limits.check_bytes(path.name, path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            inner_name = pick_member(archive, path.name, options.member)
            with archive.open(inner_name) as member:
                content = limits.read_within_limits(member, path.name)
    else:
        inner_name = path.stem if suffix in DECOMPRESSORS else path.name
        with DECOMPRESSORS[suffix](path) if suffix in DECOMPRESSORS else path.open("rb") as stream:
            content = limits.read_within_limits(stream, path.name)
    return File(path.name, Path(inner_name).suffix.lower(), content)


def _parse(file: File, options: Options) -> Table:
    """Choose the format, by the suffix or by the first bytes. Slow imports wait for theirs."""
    if file.suffix in UNSUPPORTED:
        raise InputError(
            f"{file.name}: save it as CSV, xlsx or Parquet; bsim does not read this format."
        )
    if file.suffix in (".parquet", ".pq") or file.content.startswith(b"PAR1\x15"):
        return _parquet_file(file)
    if file.suffix in (".xlsx", ".xlsm") or file.content.startswith(b"PK\x03\x04"):
        from .workbooks import SheetTable

        return SheetTable(file.content, file.name, options)
    if file.content.startswith(b"%%MatrixMarket"):
        return _matrix_market(file)
    text, encoding = _as_utf8(file, options)
    if file.suffix in (".json", ".jsonl", ".ndjson") or _starts_like_json(text):
        frame = frame_from_json(text, file.name, options)
        return FrameTable(frame, file.name, [f"Read as {encoding} JSON."])
    return TextTable(text, file.name, encoding, options)


def _starts_like_json(text: bytes) -> bool:
    return b"".join(text[:100].split()).startswith((b'{"', b"[{", b"[["))


def _as_utf8(file: File, options: Options) -> tuple[bytes, str]:
    """Return the text in UTF-8, and the name of the encoding that it had."""
    encoding = "utf-8" if file.is_decoded else options.encoding
    if encoding:
        try:
            text = file.content.decode(encoding)
        except UnicodeDecodeError as error:
            line = file.content.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{file.name}, line {line}: this is not {encoding} ({error.reason}). "
                f"Give the file's own {hint('encoding')}."
            ) from None
    else:
        from bs4 import UnicodeDammit

        decoded = UnicodeDammit(file.content or b" ", user_encodings=["utf-8", "windows-1252"])
        text = decoded.unicode_markup or ""
        encoding = str(decoded.original_encoding)
    if not text or text.isspace():
        raise InputError(f"{file.name} is empty: there are no ratings.")
    if "\0" in text:
        raise InputError(
            f"{file.name} holds NUL bytes: it is damaged, is not text, "
            f"or needs {hint('encoding', 'utf-16-le')}."
        )
    return text.removeprefix("\ufeff").rstrip("\x1a").encode(), encoding  # Windows' two marks


def _parquet_file(file: File) -> Table:
    from pyarrow import parquet

    opened = parquet.ParquetFile(io.BytesIO(file.content))
    limits.check_rows(file.name, opened.metadata.num_rows)
    return FrameTable(as_frame(opened.read(), file.name, Options()), file.name)


def _parquet_folder(path: Path) -> Table:
    from pyarrow import parquet

    files = list(path.rglob("*.parquet"))
    if not files:
        raise InputError(
            f"{path} is a folder without Parquet files. Name the file with the ratings."
        )
    limits.check_rows(path.name, sum(parquet.read_metadata(file).num_rows for file in files))
    return FrameTable(as_frame(parquet.read_table(path), path.name, Options()), path.name)


def _matrix_market(file: File) -> Table:
    from scipy.io import mmread

    matrix = mmread(io.BytesIO(file.content))
    frame: pd.DataFrame = as_frame(matrix, file.name, Options())
    if hasattr(matrix, "tocoo"):
        frame[["user", "item"]] += 1  # the ids as the file has them
    return FrameTable(frame, file.name, ["Read as a Matrix Market file, with users in rows."])

"""`open_table`: from a path, an open file or a Python object to a `Table`.

The libraries of rare formats are slow to import, and so wait for their format.
"""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..core.checks import InputError, check_choice
from ..core.ids import as_text
from .names import role_of
from .options import NEEDED_ROLES, Options, check_bytes, check_rows, hint
from .table import Row, Table, frame_of_rows, usual_length
from .text import text_table
from .values import could_be_ratings

DECOMPRESSORS: dict[str, Callable[[Path], io.BufferedIOBase]] = {
    ".gz": gzip.GzipFile,
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}
UNSUPPORTED = (".xls", ".ods", ".tar")
CHUNK_BYTES = 2**20
ENCODINGS = ("utf-8", "windows-1252", "utf-16le", "utf-16be")  # the last two by their marks
DOCUMENTATION = re.compile(
    r"(read.?me|licen[cs]e|citation|changelog|terms|about|info|notes|instructions)(?![a-z])"
    r"|.*\.(md|rst|pdf|html?|docx?)$",
    re.IGNORECASE,
)
EXCEL_DIGITS = 15  # it keeps no more of a number
MOST_COLUMNS = 20  # of a table that is saved as one mapping inside another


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
        return Table.of_frame(as_frame(source, name, options), name)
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
    return File(name, Path(name).suffix.lower(), read_within_limits(stream, name), is_text)


def _unpack(path: Path, options: Options) -> File:
    check_bytes(path.name, path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            inner_name = pick_member(archive, path.name, options.member)
            with archive.open(inner_name) as member:
                content = read_within_limits(member, path.name)
    else:
        inner_name = path.stem if suffix in DECOMPRESSORS else path.name
        with DECOMPRESSORS[suffix](path) if suffix in DECOMPRESSORS else path.open("rb") as stream:
            content = read_within_limits(stream, path.name)
    return File(path.name, Path(inner_name).suffix.lower(), content)


def read_within_limits(stream: IO[bytes] | IO[str] | io.BufferedIOBase, source: str) -> bytes:
    """Read a stream to its end, unless it passes a limit first. Text comes back as UTF-8."""
    content = io.BytesIO()
    line_ends = 0
    while piece := stream.read(CHUNK_BYTES):
        chunk = piece.encode() if isinstance(piece, str) else piece
        content.write(chunk)
        codes = np.frombuffer(chunk, np.uint8)  # NumPy counts five times as fast
        line_ends += int(np.count_nonzero(codes == ord("\n"))) or chunk.count(b"\r")
        check_bytes(source, content.tell())
        check_rows(source, line_ends - 1)  # one line may be a header
    return content.getvalue()


def pick_part(source: str, names: Sequence[str], option: str, given: str | None) -> str:
    """Return the part that was named, the only table, or the only one called ratings."""
    if given is not None:
        check_choice(f"{option} of {source}", given, names)
        return given
    if not names:
        raise InputError(f"{source} is empty: there are no ratings.")
    tables = [name for name in names if not DOCUMENTATION.match(_base_name(name))] or names
    if len(tables) > 1:
        tables = [name for name in tables if "rating" in _base_name(name).lower()]
    if len(tables) != 1:
        raise InputError(
            f"{source} holds {', '.join(names[:20])}. "
            f"Name the one with the ratings: {hint(option)}."
        )
    return tables[0]


def pick_member(archive: zipfile.ZipFile, source: str, given: str | None) -> str:
    """Return the path of a zip's member, which may be given by its base name."""
    files = [name for name in archive.namelist() if not name.endswith("/")]
    visible = [name for name in files if not _base_name(name).startswith(".")]
    with_that_name = [name for name in visible if _base_name(name) == given]
    if len(with_that_name) == 1:
        return with_that_name[0]
    return pick_part(source, visible, "member", given)


def _base_name(name: str) -> str:
    return PurePosixPath(name).name


def _parse(file: File, options: Options) -> Table:
    """Choose the format, by the suffix or by the first bytes."""
    if file.suffix in UNSUPPORTED:
        raise InputError(
            f"{file.name}: save it as CSV, xlsx or Parquet; bsim does not read this format."
        )
    if file.suffix in (".parquet", ".pq") or file.content.startswith(b"PAR1\x15"):
        return _parquet_file(file)
    if file.suffix in (".xlsx", ".xlsm") or file.content.startswith(b"PK\x03\x04"):
        return _sheet(file, options)
    if file.content.startswith(b"%%MatrixMarket"):
        return _matrix_market(file)
    text, encoding = _as_utf8(file, options)
    if file.suffix in (".json", ".jsonl", ".ndjson") or _starts_like_json(text):
        frame = frame_from_json(text, file.name, options)
        return Table.of_frame(frame, file.name, [f"Read as {encoding} JSON."])
    return text_table(text, file.name, encoding, options)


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

        decoded = UnicodeDammit(file.content or b" ", user_encodings=list(ENCODINGS[:2]))
        text = decoded.unicode_markup or ""
        encoding = str(decoded.original_encoding).lower()
        if decoded.contains_replacement_characters or encoding not in ENCODINGS:
            raise InputError(
                f"{file.name} is not UTF-8, Windows-1252 or marked UTF-16 throughout, and a guess "
                f"could make two ids one. Give its {hint('encoding')}. If it is damaged, "
                f"{hint('encoding', 'latin-1')} keeps every byte apart."
            )
    if not text or text.isspace():
        raise InputError(f"{file.name} is empty: there are no ratings.")
    if "\0" in text:
        raise InputError(
            f"{file.name} holds NUL bytes: it is damaged, is not text, "
            f"or needs {hint('encoding', 'utf-16-le')}."
        )
    text = text.removeprefix("\ufeff").rstrip("\x1a")  # Windows' two marks
    is_as_it_came = text.isascii() and len(text) == len(file.content) and encoding == "utf-8"
    return file.content if is_as_it_came else text.encode(), encoding


def _parquet_file(file: File) -> Table:
    from pyarrow import parquet

    opened = parquet.ParquetFile(io.BytesIO(file.content))
    check_rows(file.name, opened.metadata.num_rows)
    return Table.of_frame(as_frame(opened.read(), file.name, Options()), file.name)


def _parquet_folder(path: Path) -> Table:
    from pyarrow import dataset

    files = [file for file in path.rglob("*") if file.suffix in (".parquet", ".pq")]
    if not files:
        raise InputError(
            f"{path} is a folder without Parquet files. Name the file with the ratings."
        )
    # A folder such as item=007 holds text. Left alone, Arrow would make that the number 7.
    folders = files[-1].relative_to(path).parts[:-1]
    keys = pa.schema((name.partition("=")[0], pa.string()) for name in folders if "=" in name)
    parts = dataset.dataset(path, partitioning=dataset.partitioning(keys, flavor="hive"))
    check_rows(path.name, parts.count_rows())
    return Table.of_frame(as_frame(parts.to_table(), path.name, Options()), path.name)


def _matrix_market(file: File) -> Table:
    from scipy.io import mmread

    matrix = mmread(io.BytesIO(file.content))
    frame: pd.DataFrame = as_frame(matrix, file.name, Options())
    if hasattr(matrix, "tocoo"):
        frame[["user", "item"]] += 1  # the ids as the file has them
    return Table.of_frame(frame, file.name, ["Read as a Matrix Market file, with users in rows."])


def _sheet(file: File, options: Options) -> Table:
    """Read the sheet with the ratings, with the values that its formulas had when it was saved."""
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        check_bytes(file.name, sum(part.file_size for part in archive.infolist()))
        if b"purl.oclc.org/ooxml" in archive.read("xl/workbook.xml"):
            raise InputError(
                f"{file.name} is in Strict Open XML. Save it as an ordinary workbook, or as CSV."
            )
    book = _workbook(file, values=True)
    filled = [sheet.title for sheet in book.worksheets if any(map(any, sheet.values))]
    title = pick_part(file.name, filled, "sheet", options.sheet)
    rows: list[Row] = []
    without_value = set()  # a formula that gave "" has another type
    for row in book[title].rows:
        rows.append(tuple(_text_of(cell.value) for cell in row))
        empty = (cell for cell in row if cell.value is None and cell.data_type == "n")
        without_value |= {cell.coordinate for cell in empty if hasattr(cell, "coordinate")}
    unusable = {}
    for row in _workbook(file, values=False)[title].rows if without_value else []:
        for cell in row:
            if cell.data_type == "f" and cell.coordinate in without_value:
                unusable[cell.column - 1] = (
                    f"{file.name}, cell {cell.coordinate}: a formula without a stored value. "
                    "Open the workbook in a spreadsheet and save it, which works the values out."
                )
    blank = pa.repeat(pa.scalar("", pa.large_string()), sum(not any(row) for row in rows))
    blank_rows = pa.table({str(column): blank for column in range(usual_length(rows))})
    frame, overflow = frame_of_rows({n: row for n, row in enumerate(rows) if any(row)}, blank_rows)
    notes = [f"Read the sheet {title!r}."]
    return Table(file.name, frame, notes, rows, overflow, unusable=unusable)


def _workbook(file: File, values: bool) -> Any:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(file.content), read_only=True, data_only=values)
    except TypeError as error:
        raise InputError(
            f"{file.name} has styles or properties that break the xlsx standard ({error}). "
            "Open it in a spreadsheet and save it again, or save it as CSV."
        ) from None
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # or one stray cell would widen every row
    return book


def _text_of(value: object) -> str:
    from openpyxl.cell.cell import ERROR_CODES

    if value is None or value in ERROR_CODES:
        return ""
    if isinstance(value, int | float) and abs(value) >= 10**EXCEL_DIGITS:
        return f"{value:.{EXCEL_DIGITS - 1}E}"  # which shows that the last digits are unknown
    return as_text(value)


def frame_from_json(text: bytes, name: str, options: Options) -> pd.DataFrame:
    """Read one JSON document, or one record on each line."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        lines = enumerate(text.splitlines(), 1)
        document = [_json_line(line, f"{name}, line {n}") for n, line in lines if line.strip()]
    return as_frame(document, name, options)


def as_frame(source: Any, name: str, options: Options) -> pd.DataFrame:
    """Make a DataFrame in which no id has passed through a float."""
    if hasattr(source, "to_arrow"):  # Polars
        source = source.to_arrow()
    if isinstance(source, pa.Table):
        return source.to_pandas(integer_object_nulls=True)
    if hasattr(source, "tocoo"):
        entries = source.tocoo()
        return pd.DataFrame({"user": entries.row, "item": entries.col, "rating": entries.data})
    try:
        if isinstance(source, pd.DataFrame | pd.Series | np.ndarray):
            return pd.DataFrame(source)
        if isinstance(source, Mapping):
            return _from_mapping(source, name, options)
        return pd.DataFrame(source if isinstance(source, list) else list(source), dtype=object)
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(
            "Ratings come from a path, an open file, a DataFrame, a list of (user, item, rating), "
            "{user: {item: rating}}, an array or a sparse matrix, "
            f"not from this {type(source).__name__}."
        ) from None


def _json_line(line: bytes, where: str) -> object:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(f"{where}: this is not JSON ({error.msg}).") from None


def _from_mapping(source: Mapping, name: str, options: Options) -> pd.DataFrame:
    if {"columns", "data"} <= source.keys():  # pandas' orient="split"
        return pd.DataFrame(source["data"], source.get("index"), source["columns"], dtype=object)
    tables = _tables_inside(source)
    if tables:  # a web service's reply, or pandas' orient="table"
        chosen = pick_part(name, list(tables), "member", options.member)
        return pd.DataFrame(tables[chosen], dtype=object)
    if all(isinstance(inner, Mapping) for inner in source.values()):
        return _from_nested(source, options)
    return pd.DataFrame(source, dtype=object)


def _tables_inside(wrapper: Mapping) -> dict[str, list]:
    """Find the lists of records in a mapping, and in those inside it."""
    tables = {}
    for key, value in wrapper.items():
        if isinstance(value, list) and value and isinstance(value[0], Mapping | list | tuple):
            tables[str(key)] = value
        elif isinstance(value, Mapping) and key != "schema":
            tables |= {f"{key}.{inner}": rows for inner, rows in _tables_inside(value).items()}
    return tables


def _from_nested(source: Mapping[object, Mapping], options: Options) -> pd.DataFrame:
    """Tell {column: {row: cell}} and {row: {column: cell}} from {user: {item: rating}}."""
    first = next(iter(source.values()), {})
    if _are_column_names(source, options):
        return pd.DataFrame(source, dtype=object)
    if _are_column_names(first, options):
        return pd.DataFrame(list(source.values()), dtype=object)

    is_rectangle = all(inner.keys() == first.keys() for inner in source.values())
    if is_rectangle and 3 <= min(len(source), len(first)) <= MOST_COLUMNS:
        cells = (str(cell) for inner in source.values() for cell in inner.values())
        has_row_numbers = _are_row_numbers(source if len(source) >= len(first) else first)
        if has_row_numbers and not could_be_ratings(cells):  # a table with unusual names
            table = pd.DataFrame(source, dtype=object)
            return table if len(source) < len(first) else table.T
    triples = [(user, *rated) for user, inner in source.items() for rated in inner.items()]
    return pd.DataFrame(triples, columns=NEEDED_ROLES, dtype=object)


def _are_column_names(keys: Mapping, options: Options) -> bool:
    if len(keys) > 10 * MOST_COLUMNS:
        return False
    return len({role_of(key, options) for key in keys} & set(NEEDED_ROLES)) >= 2


def _are_row_numbers(keys: Iterable[object]) -> bool:
    return all(str(key).isdigit() for key in keys)

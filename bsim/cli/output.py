"""Printing a table, and writing one as CSV without losing a file."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from ..core.errors import InputError, printable
from ..core.spreadsheets import csv_text

OTHER_FORMATS = {".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".tsv", ".html"}
OTHER_FORMATS |= {".gz", ".bz2", ".xz", ".zip"}


def check_target(given: str | None, headers: Sequence[list[str]], inputs: Iterable[object]) -> None:
    """Refuse a --csv that would replace anything but this command's own table, or mislead.

    That table is known by its header, which is one of `headers`.
    """
    if given in (None, "-"):
        return
    target = Path(str(given)).expanduser()
    if target.suffix.lower() in OTHER_FORMATS:
        raise InputError(f"--csv writes plain CSV, so name the file {target.stem}.csv.")
    if not target.parent.is_dir():
        raise InputError(f"--csv {given}: there is no folder {target.parent}.")
    places = [place for place in (target, *target.resolve().parents) if place.exists()]
    for source in (Path(str(name)).expanduser() for name in inputs if name):
        if source.exists() and any(map(source.samefile, places)):
            raise InputError(f"--csv {given} would overwrite {source}.")
    if target.is_file() and target.stat().st_size and _header_of(target) not in headers:
        raise InputError(
            f"--csv {given} would overwrite a file that this command did not write. "
            "Move it, or choose another name."
        )


def write_csv(table: pd.DataFrame, given: str) -> None:
    """Write a table to a file, or for "-" to the screen."""
    if given == "-":
        print(csv_text(table), end="")
    else:
        Path(given).expanduser().write_text(csv_text(table), "utf-8", newline="")


def print_table(table: pd.DataFrame) -> None:
    """Print a table, in which control characters do nothing."""
    safe = table.map(lambda cell: printable(cell) if isinstance(cell, str) else cell)
    text = safe.to_string(index=False, float_format="{:.4f}".format, na_rep="-")
    print(text if len(table) else "Nothing.")


def _header_of(path: Path) -> list[str]:
    with path.open(encoding="utf-8", errors="replace") as file:
        return next(csv.reader([file.readline(1000)]))

"""From cells to ids, numbers and times. Each different cell of a column is looked at once."""

import re
import warnings
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from ..core.checks import InputError
from .table import HEAD_ROWS

# For ratings and times alone: an id is never taken for a missing value.
NO_VALUE = {"", "-", "--", "–", "—", "?", "\\n"}
NO_VALUE |= {"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"}
NUMBER = re.compile(r"\s*[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?\s*")
SCIENTIFIC = r"-?\d([.,]\d+)?[eE]\+\d\d"  # as spreadsheets and NumPy write it; 1e3 may be an id
GROUPED = r"[-+]?[1-9]\d{0,2}(?:[%s]\d{3})+"  # thousands, set apart by this mark
NO_ID = {"NA", "N/A", "#N/A", "<NA>", "NULL", "null", "\\N", "NaN", "nan", "None"}  # among numbers
DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}")
EARLIEST_TIME = 1e8  # 1973, in seconds
DAY_AND_MONTH = r"^(?P<first>\d\d?)[-/.] ?(?P<second>\d\d?)[-/.]"
HAS_A_YEAR = r"\d{4}|\d[-/. ]\w+[-/., ]+\d"  # a bare time of day would be read as today's


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with a decimal point or comma."""
    return NUMBER.fullmatch(cell) is not None


def is_value(cell: str) -> bool:
    """Tell whether a cell is a number or a date, which no column's name is."""
    return is_number(cell) or DATE.match(cell) is not None


def is_word(cell: str) -> bool:
    """Tell whether a cell holds something other than a number."""
    return not is_number(cell) and cell.lower() not in NO_VALUE


def numbers_among(cells: Iterable[str]) -> list[float]:
    """Return the values of those cells that are numbers."""
    return [float(cell.replace(",", ".").replace("−", "-")) for cell in cells if is_number(cell)]


def could_be_ratings(cells: Iterable[str]) -> bool:
    """Tell whether cells hold a few small numbers in whole or half steps, and nothing else."""
    cells = list(cells)
    values = set(numbers_among(cells))
    are_few_and_small = 2 <= len(values) <= 21 and max(map(abs, values)) <= 10
    are_steps = all((2 * value).is_integer() for value in values)
    return are_few_and_small and are_steps and not any(map(is_word, cells))


def could_be_times(cells: Iterable[str]) -> bool:
    """Tell whether cells hold dates or Unix times, and nothing else."""
    filled = [cell for cell in cells if cell.lower() not in NO_VALUE]
    if all(map(is_number, filled)):
        return min(numbers_among(filled), default=0) > EARLIEST_TIME
    return all(
        DATE.search(cell) or re.search(r"\b(19|20)\d\d\b.*:|:.* \d{4}$", cell) for cell in filled
    )


def is_empty(column: pd.Series) -> np.ndarray:
    """Tell which cells hold nothing."""
    return (column.isna() | column.isin([""])).to_numpy()


def factorize(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Return the different cells, and which each row has; -1 where a value is missing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        inverse = column.cat.codes.to_numpy()
        is_used = np.zeros(len(column.cat.categories) + 1, bool)
        is_used[inverse] = True
        if is_used[:-1].all():
            return inverse, column.cat.categories
        renumbered = np.append(is_used[:-1].cumsum() - 1, -1).astype(inverse.dtype)
        return renumbered[inverse], column.cat.categories[is_used[:-1]]
    try:
        return pd.factorize(column)
    except TypeError:  # the cells hold lists or records
        return pd.factorize(column.map(str, na_action="ignore"))


def has_no_id(column: pd.Series) -> np.ndarray:
    """Tell which cells hold no id. Among numbers, so does a word such as NA or NULL."""
    is_marked = column.isin(NO_ID).to_numpy()
    missing = is_empty(column)
    if is_marked.any():
        _, others = factorize(column[~is_marked & ~missing])
        if len(others) and others.astype(str).str.fullmatch(r"-?\d+(\.0+)?").all():
            return missing | is_marked
    return missing


def clean_ids(distinct: pd.Index, role: str) -> pd.Index:
    """Write ids that passed through floats as whole numbers again, or refuse if digits are lost.

    The ids 6 and 6.0 become one. Ids such as 1.0, 1.1 and 1.10 stay as they are.
    """
    distinct = distinct.infer_objects()
    if pd.api.types.is_float_dtype(distinct):
        largest = abs(distinct.to_numpy()).max()
        if np.spacing(largest) > 1:
            raise _lost_digits(role, f"{largest:g}")
    if not pd.api.types.is_string_dtype(distinct) or not distinct.str.contains("[.+]").any():
        return distinct
    is_scientific = np.asarray(distinct.str.fullmatch(SCIENTIFIC))
    if is_scientific.any():
        texts = distinct.to_numpy(object, copy=True)
        texts[is_scientific] = [_written_out(text, role) for text in texts[is_scientific]]
        distinct = pd.Index(texts, dtype=str)
    if distinct.str.fullmatch(r"-?\d+\.\d*[1-9]\d*").any():
        return distinct
    return distinct.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)


def _written_out(scientific: str, role: str) -> str:
    number = Decimal(scientific.replace(",", "."))
    has_every_digit = int(number.as_tuple().exponent) <= 0
    if not has_every_digit or abs(number) >= 2**53:
        raise _lost_digits(role, scientific)
    return f"{number.normalize():f}"


def _lost_digits(role: str, example: str) -> InputError:
    return InputError(
        f"the {role} ids have lost digits, as in {example}, so different {role}s may have become "
        "one. Export them again from their source, as text."
    )


def as_numbers(column: pd.Series, decimal: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Read a column of numbers, or of their text. Also tell which cells hold something else."""
    if pd.api.types.is_numeric_dtype(column):
        value = column.to_numpy(float, na_value=np.nan)
        return value, np.isinf(value)
    inverse, distinct = factorize(column)
    text = pd.Series(distinct).astype(str).str.normalize("NFKC").str.strip().str.replace("−", "-")
    if decimal:
        mark = "." if decimal == "," else ","
        text = text.mask(text.str.match(GROUPED % mark + r"(\D|$)"), text.str.replace(mark, ""))
    # 3,5 can only have a decimal comma, but 1,250 could also be more than a thousand.
    is_ambiguous = text.str.fullmatch(GROUPED % ",") & (decimal is None)
    text = text.where(is_ambiguous, text.str.replace(",", "."))
    value = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
    unreadable = ~np.isfinite(value) & ~text.str.lower().isin(NO_VALUE).to_numpy()
    return np.append(value, np.nan)[inverse], np.append(unreadable, False)[inverse]


def thousands_among_whole_numbers(column: pd.Series) -> str | None:
    """Find an amount such as 1.200, if no other shows that the point is a decimal one."""
    if pd.api.types.is_numeric_dtype(column):
        return None
    text = pd.Series([cell for cell in factorize(column)[1] if isinstance(cell, str)], dtype=str)
    is_grouped = text.str.fullmatch(GROUPED % ".")
    others = text[~is_grouped & text.str.contains(r"\d")]
    if is_grouped.any() and len(others) and not others.str.contains(".", regex=False).any():
        return text[is_grouped].iloc[0]
    return None


class Times(NamedTuple):
    """A column as times."""

    values: np.ndarray  # numbers, or dates in UTC
    unreadable: np.ndarray
    zones: tuple[str, ...] = ()


def date_orders(column: pd.Series) -> list[bool | None]:
    """List what can be true of "the day comes first". None says that it does not matter."""
    if column.dtype.kind in "iufM":
        return [None]
    cells = _time_cells(factorize(column)[1])
    if not pd.api.types.is_string_dtype(cells.dropna()):
        return [None]
    parts = cells.astype(pd.ArrowDtype(pa.string())).str.extract(DAY_AND_MONTH).dropna().astype(int)
    if parts["first"].equals(parts["second"]):
        return [None]
    first_is_day, second_is_day = (parts > 12).sum()
    return [False, True] if first_is_day == second_is_day else [bool(first_is_day > second_is_day)]


def as_times(column: pd.Series, date_format: str | None, day_first: bool | None) -> Times:
    """Read a column of numbers or dates, or of their text."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufM":
        return Times(column.to_numpy(), np.zeros(len(column), bool))
    inverse, distinct = factorize(column)
    times = cells = _time_cells(distinct)
    zones: tuple[str, ...] = ()
    if cells.notna().any() and pd.api.types.is_string_dtype(cells.dropna()):
        times = _parsed(cells, date_format, day_first)
        zones = _zones(cells[times.notna()]) if times.dtype.kind == "M" else ()
    elif isinstance(cells.dtype, pd.DatetimeTZDtype):
        zones = (str(cells.dt.tz),)
    if isinstance(times.dtype, pd.DatetimeTZDtype):
        times = times.dt.tz_convert(None)
    unreadable = np.append(cells.notna() & times.isna(), False)[inverse]
    values = pd.api.extensions.take(times.to_numpy(), inverse, allow_fill=True)
    return Times(values, unreadable, zones)


def _time_cells(distinct: pd.Index) -> pd.Series:
    cells = pd.Series(distinct).infer_objects()
    if pd.api.types.is_numeric_dtype(cells) or pd.api.types.is_datetime64_any_dtype(cells):
        return cells
    text = cells.astype(str)
    return text.mask(text.str.lower().isin(NO_VALUE))


def _parsed(cells: pd.Series, date_format: str | None, day_first: bool | None) -> pd.Series:
    if date_format:
        return _as_dates(cells, date_format)
    first_cells = cells.dropna()[:HEAD_ROWS]
    if first_cells.map(is_number).mean() > 0.5:
        return pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
    # The first cell's form is quick to read. "mixed" takes what is left, one cell at a time.
    cells = cells.where(cells.str.contains(HAS_A_YEAR, na=False))
    with warnings.catch_warnings(action="ignore"):  # pandas warns when only the other order fits
        form = guess_datetime_format(first_cells.iloc[0], dayfirst=bool(day_first))
        dates = _as_dates(cells, form or "ISO8601")
        left = cells[dates.isna()].dropna()
        if len(left):
            is_iso = left.str.match(r"\d{4}")
            dates = dates.combine_first(_as_dates(left[is_iso], "mixed"))
            dates = dates.combine_first(_as_dates(left[~is_iso], "mixed", bool(day_first)))
    return dates


def _as_dates(cells: pd.Series, form: str, day_first: bool = False) -> pd.Series:
    try:
        return pd.to_datetime(cells, format=form, dayfirst=day_first, errors="coerce", utc=True)
    except ValueError as error:
        raise InputError(f"date_format {form!r} cannot be used: {error}") from None


def _zones(cells: pd.Series) -> tuple[str, ...]:
    """Name the offsets from UTC that some dates have, such as UTC+09:00."""
    offset = r":\d\d(?:\.\d+)? ?(?P<hours>[+-]\d\d):?(?P<minutes>\d\d)?\b"
    parts = cells.astype(pd.ArrowDtype(pa.string())).str.extract(offset).drop_duplicates()
    found = parts.dropna().itertuples(index=False)
    return tuple(sorted({f"UTC{hours}:{minutes or '00'}" for hours, minutes in found}))

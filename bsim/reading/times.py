"""From cells to times. Times are optional, so those that cannot be trusted are left unused."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from ..core.errors import InputError
from .cells import NO_VALUE, factorize
from .options import hint


class Times(NamedTuple):
    """A column as times."""

    values: np.ndarray | None = None  # numbers or dates
    note: str | None = None
    is_doubtful: bool = False  # there are times, but they could not be read in one way alone


def as_times(column: pd.Series, date_format: str | None) -> Times:
    """Read a column of numbers or dates, or of their text."""
    seen_as, distinct = factorize(column)
    cells = pd.Series(distinct).infer_objects()
    if not (pd.api.types.is_numeric_dtype(cells) or pd.api.types.is_datetime64_any_dtype(cells)):
        text = cells.astype(str)
        cells = text.mask(text.str.lower().isin(NO_VALUE))
    if cells.isna().all():
        return Times(note="The times are not used: the column is empty.")

    readings = _possible_readings(cells, date_format)
    doubt = _doubt_about(cells, readings)
    if doubt and date_format:
        raise InputError(f"the times do not fit date_format {date_format!r}: {doubt}.")
    if doubt:
        advice = f"Give their form with {hint('date_format', '%d/%m/%Y')}, or the like."
        return Times(note=f"The times are not used: {doubt}. {advice}", is_doubtful=True)

    times = max(readings, key=pd.Series.count)
    if isinstance(times.dtype, pd.DatetimeTZDtype):
        times = times.dt.tz_convert(None)
    values = pd.api.extensions.take(times.to_numpy(), seen_as, allow_fill=True)
    missing = int(pd.isna(values).sum())
    return Times(values, f"Ratings without a time, kept: {missing:,}." if missing else None)


def _possible_readings(cells: pd.Series, date_format: str | None) -> list[pd.Series]:
    """Read the cells in each way that their first one allows."""
    if not pd.api.types.is_string_dtype(cells.dropna()):
        return [cells]
    first = cells.dropna().iloc[0]
    if date_format:
        return [_as_dates(cells, date_format)]
    if cells.str.fullmatch("[0-9]{1,18}", na=False).all():  # the usual case; to_numeric is slower
        return [pd.Series(pa.array(cells).cast(pa.int64()).to_numpy())]
    if pd.notna(pd.to_numeric(first.replace(",", "."), errors="coerce")):
        return [pd.to_numeric(cells.str.replace(",", "."), errors="coerce")]
    if first[:4].isdigit():
        return [_as_dates(cells, "ISO8601")]
    with warnings.catch_warnings(action="ignore"):  # pandas warns when only the other order fits
        forms = {guess_datetime_format(first, dayfirst=day_first) for day_first in (False, True)}
    return [_as_dates(cells, form or "ISO8601") for form in forms]


def _as_dates(cells: pd.Series, form: str) -> pd.Series:
    try:
        return pd.to_datetime(cells, format=form, errors="coerce", utc=True)
    except ValueError as error:
        raise InputError(f"date_format {form!r} cannot be used: {error}") from None


def _doubt_about(cells: pd.Series, readings: list[pd.Series]) -> str | None:
    complete = [reading for reading in readings if reading.count() == cells.count()]
    if not complete:
        best = max(readings, key=pd.Series.count)
        return f"{cells[cells.notna() & best.isna()].iloc[0]!r} cannot be read"
    if not complete[0].equals(complete[-1]):
        return "they could have the day or the month first"
    return None

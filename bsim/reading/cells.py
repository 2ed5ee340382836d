"""From cells to values: ids, numbers and times. Each distinct cell is looked at once."""

import re
import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from ..options import hint

# In the rating column alone: an id is never taken for a missing value.
NO_VALUE = {"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n"}
NUMBER = re.compile(r"\s*[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?\s*")


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return not is_number(cell) and cell.lower() not in NO_VALUE


def numbers_among(cells: Iterable[str]) -> list[float]:
    return [float(cell.replace(",", ".").replace("−", "-")) for cell in cells if is_number(cell)]


def trimmed(cells: pa.ChunkedArray, trim: bool) -> pd.Series:
    """A file's column as categories, without the spaces around them."""
    encoded = cells.dictionary_encode().combine_chunks()
    distinct = encoded.dictionary.to_pandas().astype(str)
    pa.default_memory_pool().release_unused()  # Arrow would keep hundreds of megabytes
    merged, distinct = pd.factorize(distinct.str.strip() if trim else distinct)
    return pd.Series(pd.Categorical.from_codes(merged.astype(np.int32)[encoded.indices.to_numpy()], distinct))


def ids(column: pd.Series) -> pd.Series:
    """A column of whole numbers that was saved with a gap reads 1.0, 2.0, ...: those are the ids 1, 2, ..."""
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column
    names = column.cat.categories.astype(str)
    if names.str.endswith(".0").any():
        used = names[np.bincount(column.cat.codes.clip(0), minlength=len(names)) > 0]
        if used.str.fullmatch(r"-?\d+\.0").all():
            return column.cat.remove_unused_categories().cat.rename_categories(used.str.removesuffix(".0"))
    return column


def is_empty(column: pd.Series) -> np.ndarray:
    return (column.isna() | column.isin([""])).to_numpy()


def numbers(column: pd.Series, decimal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's number, NaN if it has none; and which cells hold something that is no number."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
        return values, np.isinf(values)
    codes, distinct = pd.factorize(column)
    text = pd.Series(np.asarray(distinct)).astype(str).str.normalize("NFKC").str.strip().str.replace("−", "-")
    # 3,5 can only be a decimal comma; 1,250 could also be a thousand.
    text = text.where(text.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}") & (decimal != ","), text.str.replace(",", "."))
    values = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
    broken = ~np.isfinite(values) & ~text.str.lower().isin(NO_VALUE).to_numpy()
    return np.append(values, np.nan)[codes], np.append(broken, False)[codes]


def times(column: pd.Series, date_format: str | None) -> tuple[np.ndarray | None, str | None]:
    """Times as numbers or dates, with a note if they are incomplete or cannot be used. They are optional."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    column = pd.Series(distinct.astype(distinct.categories.dtype) if hasattr(distinct, "categories") else distinct)
    if pd.api.types.is_numeric_dtype(column) or pd.api.types.is_datetime64_any_dtype(column):
        readings, given = [column], column.notna()
    else:
        text = column.astype(str).where(column.notna(), "")
        given = ~text.str.lower().isin(NO_VALUE)
        readings = _readings(text.where(given), date_format) if given.any() else []
    if not given.any():
        return None, "The times are not used: the column is empty."
    whole = [reading for reading in readings if reading[given].notna().all()]
    mend = f"Give their form with {hint('date_format', '%d/%m/%Y')}."
    if not whole:
        best = max(readings, key=lambda reading: reading.count())
        return None, f"The times are not used: {column[given & best.isna()].iloc[0]!r} cannot be read. {mend}"
    if not whole[0].equals(whole[-1]):
        return None, f"The times are not used: they could have the day or the month first. {mend}"
    values = whole[0].dt.tz_convert(None) if isinstance(whole[0].dtype, pd.DatetimeTZDtype) else whole[0]
    missing = int((~given).to_numpy()[codes].sum())
    return values.to_numpy()[codes], f"Ratings without a time, kept: {missing:,}." if missing else None


def _readings(text: pd.Series, date_format: str | None) -> list[pd.Series]:
    def dates(form: str) -> pd.Series:
        return pd.to_datetime(text, format=form, errors="coerce", utc=True)

    first = text.dropna().iloc[0]
    if date_format:
        return [dates(date_format)]
    if text.str.fullmatch("[0-9]{1,18}", na=False).all():  # the usual case, which to_numeric takes cell by cell
        return [pd.Series(pa.array(text).cast(pa.int64()).to_numpy())]
    if first.replace(",", "").replace(".", "", 1).isdigit():
        return [pd.to_numeric(text.str.replace(",", "."), errors="coerce")]
    if first[:4].isdigit():
        return [dates("ISO8601")]
    with warnings.catch_warnings(action="ignore"):  # pandas warns when only the other order fits
        forms = {guess_datetime_format(first, dayfirst=order) for order in (False, True)}
    return [dates(form or "ISO8601") for form in forms]

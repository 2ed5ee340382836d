"""From cells to ids and numbers. Each different cell of a column is looked at once."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.errors import InputError

# For ratings and times alone: an id is never taken for a missing value.
NO_VALUE = {"", "-", "--", "–", "—", "?", "\\n"}
NO_VALUE |= {"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"}
NUMBER = re.compile(r"\s*[-+−]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?\s*")
SCIENTIFIC = r"-?\d([.,]\d+)?[eE]\+\d\d"  # as spreadsheets and NumPy write it; 1e3 may be an id
THOUSANDS = r"[-+]?[1-9]\d{0,2},\d{3}"


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, with a decimal point or comma."""
    return NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Tell whether a cell holds something other than a number."""
    return not is_number(cell) and cell.lower() not in NO_VALUE


def numbers_among(cells: Iterable[str]) -> list[float]:
    """Return the values of those cells that are numbers."""
    return [float(cell.replace(",", ".").replace("−", "-")) for cell in cells if is_number(cell)]


def could_be_ratings(cells: Iterable[str]) -> bool:
    """Tell whether cells hold a few small numbers, and nothing else."""
    cells = list(cells)
    values = set(numbers_among(cells))
    are_few_and_small = 2 <= len(values) <= 21 and max(map(abs, values)) <= 10
    return are_few_and_small and not any(map(is_word, cells))


def is_empty(column: pd.Series) -> np.ndarray:
    """Tell which cells hold nothing."""
    return (column.isna() | column.isin([""])).to_numpy()


class Numbers(NamedTuple):
    """A column as numbers."""

    value: np.ndarray  # NaN where the cell has none
    unreadable: np.ndarray  # where it holds something else


def as_numbers(column: pd.Series, decimal: str | None = None) -> Numbers:
    """Read a column of numbers, or of their text."""
    if pd.api.types.is_numeric_dtype(column):
        value = column.to_numpy(float, na_value=np.nan)
        return Numbers(value, np.isinf(value))
    seen_as, distinct = factorize(column)
    text = pd.Series(distinct).astype(str).str.normalize("NFKC").str.strip().str.replace("−", "-")
    # 3,5 can only have a decimal comma, but 1,250 could also be more than a thousand.
    is_ambiguous = text.str.fullmatch(THOUSANDS) & (decimal != ",")
    text = text.where(is_ambiguous, text.str.replace(",", "."))
    value = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
    unreadable = ~np.isfinite(value) & ~text.str.lower().isin(NO_VALUE).to_numpy()
    return Numbers(np.append(value, np.nan)[seen_as], np.append(unreadable, False)[seen_as])


def factorize(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Return the different cells, and which each row has; -1 where a value is missing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        seen_as = column.cat.codes.to_numpy()
        is_used = np.zeros(len(column.cat.categories) + 1, bool)
        is_used[seen_as] = True
        renumbered = np.append(is_used[:-1].cumsum() - 1, -1).astype(seen_as.dtype)
        return renumbered[seen_as], column.cat.categories[is_used[:-1]]
    try:
        return pd.factorize(column)
    except TypeError:  # the cells hold lists or records
        return pd.factorize(column.map(str, na_action="ignore"))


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

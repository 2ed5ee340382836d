"""Which ratings are tested: at random, or by time."""

from datetime import date
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .checks import check_count
from .errors import InputError


def fold_numbers(count: int, folds: int, seed: int) -> np.ndarray:
    """Deal `count` ratings into folds of equal size, and return each rating's fold."""
    check_count("folds", folds, 2)
    check_count("seed", seed, 0)
    if count < folds:
        raise InputError(f"{count} ratings are too few for {folds} folds.")
    in_turn = (np.arange(count) % folds).astype(np.min_scalar_type(folds))
    return np.random.default_rng(seed).permutation(in_turn)


def in_fold(count: int, fold: int, folds: int, seed: int) -> np.ndarray:
    """Tell which of `count` ratings one fold tests."""
    numbers = fold_numbers(count, folds, seed)
    check_count("fold", fold, 0)
    if fold >= folds:
        raise InputError(f"fold must be from 0 to {folds - 1}, not {fold!r}.")
    return numbers == fold


def is_latest(timestamp: np.ndarray, group: np.ndarray, share: float) -> np.ndarray:
    """Tell which ratings are among the latest `share` of their group.

    Ratings with one timestamp stay together, and the earliest are never among the latest.
    """
    times = pd.Series(timestamp).groupby(group)
    rank = times.rank(method="min")
    late_enough = rank / times.transform("count") > 1 - share
    return (late_enough & (rank > 1)).to_numpy()


def is_from(timestamp: np.ndarray, moment: Any) -> np.ndarray:
    """Tell which ratings are from a moment on, and require some on either side of it."""
    times = pd.Series(timestamp)
    are_numbers = pd.api.types.is_numeric_dtype(times)
    if isinstance(moment, Real) != are_numbers:
        times = _as_dates(times)
    if not isinstance(moment, Real) or not are_numbers:
        moment = _as_date(moment)
    is_later = (times >= moment).to_numpy()
    if not is_later.any() or not (times < moment).any():
        raise InputError(
            f"The times run from {times.min()} to {times.max()}, so {moment} does not split them."
        )
    return is_later


def _as_dates(times: pd.Series) -> pd.Series:
    """Read numbers as Unix time, in the unit that puts them between 1973 and 2286."""
    if not pd.api.types.is_numeric_dtype(times):
        return times
    for unit, per_second in ("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9):
        if 1e8 < times.max() / per_second < 1e10:
            return pd.to_datetime(times, unit=unit)
    raise InputError("These timestamps are plain numbers, so at= must be such a number too.")


def _as_date(moment: Any) -> pd.Timestamp:
    """Read a date. Its text must start with the year, since 01/11 can be read in two ways."""
    is_iso_text = isinstance(moment, str) and moment[:4].isdigit()
    if is_iso_text or isinstance(moment, date | np.datetime64):
        found = pd.to_datetime(moment, format="ISO8601", errors="coerce", utc=True)
        if pd.notna(found):
            return found.tz_convert(None)
    raise InputError(f"at must be a date such as '2011-11-01', not {moment!r}.")

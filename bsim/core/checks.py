"""Checks of arguments. Each raises an `InputError` that names the argument as `what`."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import SupportsInt, cast

from .errors import InputError


def check_choice(what: str, value: object, known: Iterable[object]) -> None:
    """Require one of the `known` values, and suggest the closest."""
    choices = list(known)
    if isinstance(value, str | Real) and value in choices:
        return
    names = [str(choice) for choice in choices]
    by_lower_case = {name.lower(): name for name in names}
    close = difflib.get_close_matches(str(value).lower(), by_lower_case, n=1)
    suggestion = f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""
    raise InputError(f"Unknown {what} {value!r}.{suggestion} Choose from: {', '.join(names)}.")


def check_number(what: str, value: object, low: float = -math.inf, high: float = math.inf) -> None:
    """Require a finite number from `low` to `high`."""
    if isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high:
        return
    if high < math.inf:
        wanted = f"a number from {low:g} to {high:g}"
    elif low > -math.inf:
        wanted = f"a number of at least {low:g}"
    else:
        wanted = "a number"
    raise InputError(f"{what} must be {wanted}, not {value!r}.")


def check_count(what: str, value: object, low: int = 1) -> None:
    """Require a whole number of at least `low`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise InputError(f"{what} must be a whole number of at least {low}, not {value!r}.")


def check_optional_count(what: str, value: object, low: int = 1) -> None:
    """Require None, or a whole number of at least `low`."""
    if value is not None:
        check_count(what, value, low)


def check_flag(what: str, value: object) -> None:
    """Require True or False. NumPy's booleans, 0 and 1 will do."""
    if isinstance(value, str) or str(value) not in ("True", "False", "0", "1"):
        raise InputError(f"{what} must be True or False, not {value!r}.")


def check_type(what: str, value: object, kind: type) -> None:
    """Require an instance of `kind`."""
    if not isinstance(value, kind):
        raise InputError(f"{what} must be of the type {kind.__name__}, not {type(value).__name__}.")


def as_list(given: object) -> list[object]:
    """Return the members of a collection, or a list of the one value. Text is one value."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [given]


def as_counts(what: str, given: object) -> list[int]:
    """Return one whole number or several as a sorted list without repeats."""
    counts = as_list(given)
    if not counts:
        raise InputError(f"{what} must be a whole number or several, and not empty.")
    for count in counts:
        check_count(what, count)
    return sorted({int(cast(SupportsInt, count)) for count in counts})

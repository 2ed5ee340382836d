"""The errors and warnings that bsim raises, and the checks that several modules share."""

import difflib
import math
import re
import warnings
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

# Terminal escapes, and the marks that reverse the direction of what follows.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class InputError(ValueError):
    """Ratings or settings that bsim cannot use. The message names the cause."""


class InputWarning(UserWarning):
    """Input that bsim could use, but perhaps not as it was meant."""


class ChapterError(RuntimeError):
    """A notebook failed. The message names the cell."""


def printable(text: object) -> str:
    """Control characters spelt out, so that they show and do nothing."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def warn(message: str) -> None:
    warnings.warn(printable(message), InputWarning, stacklevel=3)


def check_choice(what: str, value: object, known: Iterable[object]) -> None:
    known = list(known)
    if not any(isinstance(value, str | Real) and value == each for each in known):
        names = [str(each) for each in known]
        close = difflib.get_close_matches(str(value).lower(), [name.lower() for name in names], n=1)
        hint = f" Did you mean {next(name for name in names if name.lower() == close[0])!r}?" if close else ""
        raise InputError(f"Unknown {what} {value!r}.{hint} Choose from: {', '.join(names)}.")


def check_number(what: str, value: object, low: float = -math.inf, high: float = math.inf) -> None:
    if not (isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high):
        allowed = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}" * (low > -math.inf)
        raise InputError(f"{what} must be a number{allowed}, not {value!r}.")


def check_count(what: str, value: object, low: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise InputError(f"{what} must be a whole number of at least {low}, not {value!r}.")


def check_flag(what: str, value: object) -> None:
    if str(value) not in ("True", "False", "0", "1") or isinstance(value, str):
        raise InputError(f"{what} must be True or False, not {value!r}.")


def check_kind(what: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise InputError(f"{what} must be of the type {kind.__name__}, not {type(value).__name__}.")


def as_counts(what: str, given: object) -> list[int]:
    """One whole number or several, in order and without repeats."""
    counts: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for count in counts or [given]:
        check_count(what, count)
    return sorted({int(count) for count in counts})

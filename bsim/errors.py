"""The errors that bsim raises, and the checks that several modules share."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real


class InputError(ValueError):
    """Ratings or settings that bsim cannot use. The message names the cause."""


class ChapterError(RuntimeError):
    """A notebook failed. The message names the cell."""


def check_choice(what: str, value: object, known: Iterable[str]) -> None:
    known = list(known)
    if value not in known:
        close = difflib.get_close_matches(str(value).lower(), known, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise InputError(f"Unknown {what} {value!r}.{hint} Choose from: {', '.join(known)}.")


def check_number(what: str, value: object, low: float, high: float = math.inf) -> None:
    if not (isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high):
        allowed = f"from {low:g} to {high:g}" if high < math.inf else f"of at least {low:g}"
        raise InputError(f"{what} must be a number {allowed}, not {value!r}.")


def check_count(what: str, value: object, low: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise InputError(f"{what} must be a whole number of at least {low}, not {value!r}.")

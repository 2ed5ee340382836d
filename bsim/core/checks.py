"""Errors, and the checks of arguments that raise them. Each names its argument as `what`."""

import difflib
import math
import re
import warnings
from collections.abc import Iterable
from dataclasses import fields
from itertools import islice
from numbers import Integral, Real
from typing import Self, SupportsInt, cast

import numpy as np

from ..storage import Stored

# Terminal escapes, and the marks that reverse the direction of what follows.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

# The limits of counts that cost time or memory whatever the data. Each is far above real use.
MOST_RUNS = 1000  # folds, repeats, cut-offs, and values of k or of n
MOST_THREADS = 4096


class InputError(ValueError):
    """Ratings or settings that bsim cannot use. The message names the cause."""


class NotRatings(InputError):
    """A source that looks like events, such as clicks or plays. `read_events` takes it."""


class InputWarning(UserWarning):
    """Input of which bsim could use only a part. The message says what was left out."""


class ChapterError(RuntimeError):
    """A notebook failed. The message names the cell."""


def counted(count: int, noun: str) -> str:
    """Write "1 user" or "1,200 users".

    Parameters
    ----------
    count : int
    noun : str
        In the singular.
    """
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: object) -> str:
    """Spell out control characters, so that they show and do nothing."""
    return CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def warn(message: str) -> None:
    """Give an `InputWarning`."""
    warnings.warn(printable(message), InputWarning, stacklevel=3)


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


def check_count(what: str, value: object, low: int = 1, high: float = math.inf) -> None:
    """Require a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < low:
        raise InputError(f"{what} must be a whole number of at least {low}, not {value!r}.")
    if int(value) > high:
        raise InputError(f"{what} is {int(value):,}, and its limit is {high:,}.")


def check_optional_count(what: str, value: object, low: int = 1, high: float = math.inf) -> None:
    """Require None, or a whole number from `low` to `high`."""
    if value is not None:
        check_count(what, value, low, high)


def check_threads(threads: object) -> None:
    """Require a number of threads, or None."""
    check_optional_count("threads", threads, 1, MOST_THREADS)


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


def as_few(what: str, given: object) -> list[object]:
    """Do the same for values that each cost a run, without unrolling a huge range."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        given = list(islice(given, MOST_RUNS + 1))
    values = as_list(given)
    if len(values) > MOST_RUNS:
        raise InputError(f"{what} has too many values; the limit is {MOST_RUNS:,}.")
    return values


def as_counts(what: str, given: object, high: float = math.inf) -> list[int]:
    """Return one whole number or several as a sorted list without repeats."""
    counts = as_few(what, given)
    if not counts:
        raise InputError(f"{what} must be a whole number or several, and not empty.")
    for count in counts:
        check_count(what, count, 1, high)
    return sorted({int(cast(SupportsInt, count)) for count in counts})


class Settings(Stored):
    """Refuses a misspelt setting, and prints as the call that builds it."""

    def __new__(cls, *_: object, **settings: object) -> Self:
        """Check the names, where Python would only say that one is unexpected."""
        if cls.__module__.startswith("bsim."):  # a user's subclass may take anything
            for name in settings:
                check_choice(f"{cls.__name__} parameter", name, cls._defaults())
        return super().__new__(cls)

    def __repr__(self) -> str:
        arguments = [f"{name}={value!r}" for name, value in changed_settings(self).items()]
        return f"{type(self).__name__}({', '.join(arguments)})"

    @classmethod
    def _defaults(cls) -> dict[str, object]:
        return {field.name: field.default for field in fields(cls)}  # type: ignore[arg-type]

    def _settings(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self._defaults()}


def changed_settings(holder: Settings) -> dict[str, object]:
    """Return the settings that differ from their defaults."""
    defaults = holder._defaults()
    settings = holder._settings()
    return {name: value for name, value in settings.items() if np.any(value != defaults[name])}

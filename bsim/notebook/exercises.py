"""`check`: tells a student whether their function is right."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..measures import FunctionMeasure
from .display import say


def check(answer: Callable, cases: Sequence[tuple[tuple, Any]]) -> None:
    """Try a function on some cases, and say how it did.

    Parameters
    ----------
    answer : callable
        A plain function, or one under `bsim.measure`. An unwritten one returns None.
    cases : list of (arguments, result)
        Results count as right to three decimals.

    Examples
    --------
    >>> check(abs, [((-2,), 2)])  # doctest: +SKIP
    Right: your function passes the 1 case.
    """
    function = answer.function if isinstance(answer, FunctionMeasure) else answer
    settings = answer.settings if isinstance(answer, FunctionMeasure) else {}
    for number, (arguments, wanted) in enumerate(cases, 1):
        found = function(*arguments, **settings)
        if found is None:
            say("Not solved yet: write the function, and run this cell again.")
            return
        if not _agree(found, wanted):
            say(f"Not yet: case {number} should give {wanted}, and yours gives {found}.")
            return
    say("Right: your function passes every case.")


def _agree(found: Any, wanted: Any) -> bool:
    try:
        is_close = np.allclose(found, wanted, rtol=0, atol=1e-3, equal_nan=True)
    except (TypeError, ValueError):  # it is no number, or has another length
        return False
    return is_close and np.shape(found) == np.shape(wanted)

"""A measure of your own: two small functions, compiled into the same kernel."""

import inspect
import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numba
import numpy as np

from ..engine import kernel
from ..engine.kernel import Pair
from ..engine.layout import Layout
from ..engine.search import Plan
from ..errors import InputError
from .base import Measure

MAX_TERMS = 7  # a walk adds eight numbers at once, and one counts the co-rated items


class Profile(NamedTuple):
    """All of one user's training ratings."""

    size: float
    mean: float
    sd: float


@dataclass(frozen=True, repr=False, eq=False)
class Custom(Measure):
    """similarity = combine(sums, n), where sums adds up terms(pair) over the n co-rated items.

    terms(pair) returns a number or a tuple of up to seven, from pair.a, pair.b, pair.item_mean,
    pair.item_sd, pair.item_count, pair.low, pair.high and pair.step.
    combine may take two more arguments, the two users, each with .size, .mean and .sd.
    """

    terms: Callable[..., Any]
    combine: Callable[..., float]

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __repr__(self) -> str:
        return f"Custom({self.terms.__name__}, {self.combine.__name__})"

    def __post_init__(self) -> None:
        _compiled(self)  # so that a mistake shows where it was made

    def plan(self, layout: Layout, group: Sequence[Any]) -> Plan:
        terms, finish, lanes = _compiled(self)
        return Plan(terms, finish, lanes, lanes, [[]] * len(group), reads_others=True)


def from_files(given: Sequence[str]) -> dict[str, Measure]:
    """Measures from "file.py:name". The file is run, as an import would run it."""
    found = {}
    for each in [given] if isinstance(given, str) else given:
        file, _, name = each.rpartition(":")
        if not Path(file).is_file():
            raise InputError(f"A measure of your own is given as file.py:name, and {each} names no file.")
        if not isinstance(measure := runpy.run_path(file).get(name), Measure):
            raise InputError(f"{file} has no measure called {name}. Make one with bsim.Custom.")
        found[name] = measure
    return found


# Kept apart from the measure, which must pickle to reach a cluster.
_COMPILED: WeakKeyDictionary[Custom, tuple[Any, Any, int]] = WeakKeyDictionary()


def _compiled(measure: Custom) -> tuple[Any, Any, int]:
    if measure not in _COMPILED:
        try:
            _COMPILED[measure] = _compile(measure.terms, measure.combine)
        except (numba.core.errors.NumbaError, TypeError) as error:
            raise InputError(
                "The measure does not compile. terms(pair) and combine(sums, n) may use arithmetic, "
                f"math and NumPy, and must return numbers. numba says: {error}"
            ) from None
    return _COMPILED[measure]


def _compile(terms: Any, combine: Any) -> tuple[Any, Any, int]:
    terms, combine = (numba.njit(getattr(f, "py_func", f), error_model="numpy") for f in (terms, combine))
    terms.compile((kernel.TERMS.args[0],))
    returned = terms.nopython_signatures[0].return_type
    several = isinstance(returned, numba.types.BaseTuple)
    count = len(returned) if several else 1
    if not 1 <= count <= MAX_TERMS:
        raise InputError(f"terms returns {count} numbers; it may return 1 to {MAX_TERMS}.")
    as_tuple = terms if several else numba.njit(lambda pair: (terms(pair),))
    with_users = len(inspect.signature(combine.py_func).parameters) == 4
    score = combine if with_users else numba.njit(lambda sums, n, user, other: combine(sums, n))

    def add(pair: Pair, _: np.ndarray, out: np.ndarray) -> int:
        values = as_tuple(pair)
        out[0], lane = 1.0, 1
        for value in numba.literal_unroll(values):
            out[lane] = value
            lane += 1
        return 0

    def finish(sums: np.ndarray, own: np.ndarray, others: np.ndarray, _: np.ndarray, out: np.ndarray) -> None:
        user = Profile(own[0], own[1], own[2])
        for j in range(len(out)):
            other = Profile(others[0, j], others[1, j], others[2, j])
            out[j] = score(sums[1 : count + 1, j], sums[0, j], user, other) if sums[0, j] else np.nan

    compiled = numba.cfunc(kernel.TERMS)(add), numba.cfunc(kernel.FINISH, error_model="numpy")(finish)
    return *compiled, 4 if count < 4 else 8

"""`measure`: a measure of your own, from one plain function that numba compiles."""

import inspect
import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from numbers import Real
from types import FunctionType
from typing import Any, Self, cast, overload

import cloudpickle
import numba
import numpy as np
from numba import extending

from ..core.checks import check_choice, check_flag
from ..core.errors import InputError
from ..core.stored import State
from ..engine.layout import Layout
from ..engine.pair_search import PairSearch, Scorer, Summary, loop_around
from ..engine.pairs import Pair
from . import copying
from .base import Measure

_one_at_a_time = threading.Lock()


@extending.overload(abs, strict=False)
def _abs_of_array(values: object) -> Callable | None:
    """Teach numba `abs` of an array, since abs(pair.a - pair.b) is what people write."""
    if isinstance(values, numba.types.Array):
        return lambda values: np.abs(values)
    return None


@dataclass(frozen=True, eq=False)
class Source:
    """A function as it was when it became a measure. All its settings share the compiled code."""

    function: Callable[..., float]
    overlap: bool
    summary: Summary | None

    @cached_property
    def loop(self) -> Callable[..., None]:
        """The compiled loop over one user's pairs."""
        # A call that is not inlined copies a pair's hundred numbers, which costs more than most
        # measures.
        compiled = copying.jitted(
            self.function, boundscheck=True, error_model="numpy", forceinline=True
        )
        return loop_around(compiled, scores_strangers=not self.overlap)


@dataclass(frozen=True, repr=False, eq=False)
class FunctionMeasure(Measure):
    """What `bsim.measure` returns: a function, with a value for each of its settings."""

    source: Source
    values: dict[str, Any]

    def __call__(self, **settings: Any) -> Self:
        """Return this measure with some `settings` changed. Nothing is compiled again."""
        for name in settings:
            check_choice(f"setting of {self.function.__name__}", name, self.values)
        values = self.values | settings
        like_before = {name: _like(self.values[name], values[name]) for name in values}
        return type(self)(self.source, like_before)

    def __repr__(self) -> str:
        arguments = [f"{name}={_as_code(value)}" for name, value in self.values.items()]
        return f"{self.function.__name__}({', '.join(arguments)})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FunctionMeasure) or self.source is not other.source:
            return False
        return all(np.array_equal(self.values[name], other.values[name]) for name in self.values)

    def __hash__(self) -> int:
        return hash(self.source)

    def __deepcopy__(self, _: object) -> Self:
        return self

    @property
    def function(self) -> Callable[..., float]:
        """The plain function."""
        return self.source.function

    @property
    def settings(self) -> dict[str, Any]:
        """The function's settings, by name."""
        return dict(self.values)

    def in_python(self, pair: Pair) -> float:
        """Score a `pair` from `bsim.pair` without compiling, so that print and a debugger work."""
        if self.source.overlap and not len(pair.a):
            return np.nan
        summary = self.source.summary
        if summary:
            user = pair.user._replace(summary=summary(pair.user, pair.data))
            other = pair.other._replace(summary=summary(pair.other, pair.data))
            pair = pair._replace(user=user, other=other)
        with np.errstate(all="ignore"):
            return float(self.function(pair, *self.values.values()))

    def walk_key(self) -> Hashable:
        """Share one walk among all settings."""
        return self.source

    def search(self, layout: Layout, group: Sequence[Self]) -> PairSearch:
        """Fit a `group` of this function's settings to the ratings of a `layout`."""
        name = self.function.__name__
        for member in group:
            for setting, value in member.values.items():
                if value is inspect.Parameter.empty:
                    raise InputError(
                        f"The measure {name} needs a value for {setting}: {name}({setting}=...)."
                    )
        with _one_at_a_time:
            loop = self.source.loop
        scorers = [Scorer(loop, tuple(member.values.values())) for member in group]
        return PairSearch(layout, name, scorers, not self.source.overlap, self.source.summary)

    def _state(self) -> State:
        source = self.source
        code = cloudpickle.dumps((source.function, source.overlap, source.summary))
        return {"code": code, "values": self.values}

    @classmethod
    def _from_state(cls, state: State) -> Self:
        return cast("Self", cls(_source_from(state["code"]), state["values"])())


@overload
def measure(
    function: Callable[..., float], *, overlap: bool = True, summary: Summary | None = None
) -> FunctionMeasure: ...


@overload
def measure(
    *, overlap: bool = True, summary: Summary | None = None
) -> Callable[[Callable[..., float]], FunctionMeasure]: ...


def measure(
    function: Callable[..., float] | None = None,
    *,
    overlap: bool = True,
    summary: Summary | None = None,
) -> FunctionMeasure | Callable[[Callable[..., float]], FunctionMeasure]:
    """Turn a function of two users into a similarity measure.

    Globals and closures keep the values that they have at this moment.

    Parameters
    ----------
    function : callable
        It takes a `bsim.measures.Pair` and then its own settings, and returns a number.
        Above 0 makes a neighbour, and NaN means undefined.
    overlap : bool
        False also scores two users who have no item in common.
    summary : callable, optional
        summary(profile, data) gives a vector for each user, once. The function finds it in
        `pair.user.summary`.

    Returns
    -------
    FunctionMeasure

    Examples
    --------
    >>> @bsim.measure
    ... def near(pair, offset=1.0):
    ...     return 1 / (offset + abs(pair.a - pair.b).mean())
    >>> near(offset=2).in_python(bsim.pair([1, 5], [3, 3]))
    0.25
    """
    check_flag("overlap", overlap)
    if summary is not None and not callable(summary):
        raise InputError(f"summary must be a function of a profile and the data, not {summary!r}.")
    if function is None:
        return partial(measure, overlap=overlap, summary=summary)
    plain = getattr(function, "py_func", function)  # it may be under numba.njit already
    if not isinstance(plain, FunctionType) or not plain.__code__.co_argcount:
        raise InputError(f"bsim.measure takes a function of a pair, not {function!r}.")
    _, *settings = inspect.signature(plain).parameters.values()
    if copying.has_all_its_globals(plain):  # a helper may be defined further down
        plain = copying.frozen(plain)
    defaults = {setting.name: setting.default for setting in settings}
    return FunctionMeasure(Source(plain, overlap, summary), defaults)()


@cache
def _source_from(code: bytes) -> Source:
    """Open a pickled function once, so that all its settings share the compiled code."""
    return Source(*cloudpickle.loads(code))


def _like(before: object, value: object) -> object:
    """Give a setting the type that it had, so that 50 for 25.0 compiles nothing."""
    if isinstance(before, float) and isinstance(value, Real):
        return float(value)
    if isinstance(value, list | np.ndarray):
        array = np.array(value)
        array.flags.writeable = False
        return array
    return value


def _as_code(value: object) -> str:
    if isinstance(value, np.ndarray):
        return str(value.tolist()) if value.size <= 30 else f"<array of {value.size}>"
    return repr(value.item() if isinstance(value, np.generic) else value)

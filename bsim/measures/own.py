"""A measure of your own: one plain function, compiled by numba with bounds checks."""

import builtins
import dis
import inspect
import runpy
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, Self

import cloudpickle
import numba
import numpy as np
from numba.extending import overload

from ..engine.kernel import CoRating
from ..engine.layout import Layout
from ..engine.pairs import Pair, PairSearch, scorer
from ..errors import InputError, check_choice, check_flag
from .base import Measure

LIBRARIES = ("numpy", "numba", "math", "scipy")  # numba has its own forms of their functions
_compiling = threading.Lock()


@overload(abs, strict=False)
def _abs_of_array(values: Any) -> Any:
    """numba has only np.abs for arrays, and abs(pair.a - pair.b) is what people write."""
    return (lambda values: np.abs(values)) if isinstance(values, numba.types.Array) else None


def measure(function: Any = None, *, overlap: bool = True, summary: Any = None) -> Any:
    """Turn function(pair, setting=default, ...) into a measure. See `Pair` for what it gets.

    overlap=False also scores pairs with nothing in common.
    summary(profile, data) gives a vector for each user, once; the function finds it in `pair.user.summary`.
    The values of globals and closures are those of this moment.
    """
    if function is None:
        return partial(measure, overlap=overlap, summary=summary)
    check_flag("overlap", overlap)
    function = getattr(function, "py_func", function)
    if not isinstance(function, FunctionType) or not function.__code__.co_argcount:
        raise InputError(f"bsim.measure takes a function of a pair, not {function!r}.")
    named = list(inspect.signature(function).parameters.values())[1:]
    return Plain(Source(function, overlap, summary), {setting.name: setting.default for setting in named})()


class Source:
    """A function as it was when it became a measure. All of its settings share the compiled code."""

    def __init__(self, function: FunctionType, overlap: bool, summary: Any) -> None:
        self.function, self.overlap, self.summary = function, overlap, summary
        if all(name in function.__globals__ or hasattr(builtins, name) for name in _globals(function.__code__)):
            self.function = _rebuilt(function, lambda same: same, {})  # unless a helper is yet to be defined

    @cached_property
    def scorer(self) -> Any:
        # A call that is not inlined copies a pair's hundred numbers, which costs more than most measures.
        options: dict[str, Any] = {"boundscheck": True, "error_model": "numpy", "forceinline": True}
        return scorer(_rebuilt(self.function, numba.njit(**options), {}))


@dataclass(frozen=True, repr=False, eq=False)
class Plain(Measure):
    """What `bsim.measure` returns. `function` is the plain function."""

    source: Source
    values: dict[str, Any]

    def __call__(self, **settings: Any) -> Self:
        for name in settings:
            check_choice(f"setting of {self.function.__name__}", name, self.values)
        values = self.values | settings
        for name, value in values.items():
            if isinstance(self.values[name], float) and isinstance(value, Real):  # 50 for 25.0 compiles nothing
                values[name] = float(value)
            elif isinstance(value, list | np.ndarray):
                values[name] = np.array(value)
                values[name].flags.writeable = False
        return type(self)(self.source, values)

    def __repr__(self) -> str:
        def text(value: Any) -> str:
            if isinstance(value, np.ndarray):
                return str(value.tolist()) if value.size <= 30 else f"<array of {value.size}>"
            return repr(value.item() if isinstance(value, np.generic) else value)

        return f"{self.function.__name__}({', '.join(f'{k}={text(v)}' for k, v in self.values.items())})"

    def __eq__(self, other: object) -> bool:
        same = isinstance(other, Plain) and self.source is other.source
        return same and all(np.array_equal(value, other.values[name]) for name, value in self.values.items())  # type: ignore[attr-defined]

    def __hash__(self) -> int:
        return hash(self.source)

    def __deepcopy__(self, _: Any) -> Self:
        return self

    @property
    def function(self) -> Any:
        return self.source.function

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.values)

    def in_python(self, pair: Pair) -> float:
        """The similarity of one `bsim.pair` without compiling, so that print and a debugger work."""
        if not len(pair.a) and self.source.overlap:
            return np.nan
        if summary := self.source.summary:
            user, other = (own._replace(summary=summary(own, pair.data)) for own in (pair.user, pair.other))
            pair = pair._replace(user=user, other=other)
        with np.errstate(all="ignore"):
            return float(self.function(pair, *self.values.values()))

    def walk_key(self) -> Hashable:
        return self.source

    def search(self, layout: Layout, group: Sequence[Any]) -> PairSearch:
        name, source = self.function.__name__, self.source
        if unset := [k for each in group for k, v in each.values.items() if v is inspect.Parameter.empty]:
            raise InputError(f"The measure {name} needs a value for {unset[0]}: {name}({unset[0]}=...).")
        with _compiling:
            scorers = [(source.scorer, tuple(each.values.values())) for each in group]
        return PairSearch(layout, name, scorers, not source.overlap, source.summary)

    def _state(self) -> dict[str, Any]:
        source = self.source
        if self.function.__module__ == f"{__package__}.catalogue":
            return {"name": self.function.__name__, "values": self.values}
        return {"code": cloudpickle.dumps((source.function, source.overlap, source.summary)), "values": self.values}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> "Plain":
        if "name" in state:
            return CATALOGUE[state["name"]](**state["values"])
        if state["code"] not in _opened:  # one source for all of a function's settings
            _opened[state["code"]] = Source(*cloudpickle.loads(state["code"]))
        return cls(_opened[state["code"]], state["values"])()


CATALOGUE: dict[str, Plain] = {}  # filled by catalogue.py; these pickle by name
_opened: dict[bytes, Source] = {}


def _globals(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        yield from _globals(inner) if isinstance(inner, CodeType) else ()


def _rebuilt(value: Any, wrap: Callable[[Any], Any], done: dict[Any, Any], names: Sequence[str] = ()) -> Any:
    """A copy of a function with its own copies of the globals, closures and helpers that it uses, each wrapped."""
    value = value.py_func if isinstance(value, numba.core.dispatcher.Dispatcher) else value
    if isinstance(value, np.ndarray):
        return copy(value)
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
    if not isinstance(value, FunctionType | ModuleType) or str(home).partition(".")[0] in LIBRARIES:
        return value
    if isinstance(value, ModuleType):  # helpers.rank(...)
        module = ModuleType(value.__name__)
        used = {name: vars(value)[name] for name in names if name in vars(value)}
        vars(module).update({name: _rebuilt(each, wrap, done) for name, each in used.items()})
        return module
    if value not in done:
        code, space = value.__code__, {"__name__": value.__module__}
        cells = tuple(CellType() for _ in value.__closure__ or ())
        # Settings are passed by position, so none can be keyword-only.
        flat = code.replace(co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0)
        defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        done[value] = wrap(FunctionType(flat, space, value.__name__, defaults or None, cells))
        for name in {*_globals(code)} & {*value.__globals__}:
            space[name] = _rebuilt(value.__globals__[name], wrap, done, code.co_names)
        for cell, old in zip(cells, value.__closure__ or (), strict=True):
            cell.cell_contents = _rebuilt(old.cell_contents, wrap, done, code.co_names)
    return done[value]


class _User(NamedTuple):
    size: float
    mean: float
    sd: float


@dataclass(frozen=True, repr=False, eq=False)
class Custom(Measure):
    """similarity = combine(sums, n), where sums adds up terms(pair) over the n co-rated items.

    terms(pair) returns a number or a tuple of them, from pair.a, pair.b, pair.item_mean, pair.item_sd,
    pair.item_count, pair.low, pair.high and pair.step.
    combine may take two more arguments, the two users, each with .size, .mean and .sd.
    """

    terms: Callable[..., Any]
    combine: Callable[..., float]

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __post_init__(self) -> None:
        self._plain  # noqa: B018, so that a mistake shows where it was made

    def __repr__(self) -> str:
        return f"Custom({self.terms.__name__}, {self.combine.__name__})"

    def search(self, layout: Layout, group: Sequence[Any]) -> PairSearch:
        return self._plain.search(layout, [self._plain] * len(group))

    @cached_property
    def _functions(self) -> list[Any]:
        return [_rebuilt(function, lambda same: same, {}) for function in (self.terms, self.combine)]

    @cached_property
    def _plain(self) -> Plain:
        terms, combine = self._functions
        try:
            sample = _rebuilt(terms, numba.njit(error_model="numpy"), {})
            sample.compile((numba.typeof(CoRating(*[1.0] * len(CoRating._fields))),))
            returned, with_users = sample.nopython_signatures[0].return_type, combine.__code__.co_argcount == 4
        except (numba.core.errors.NumbaError, TypeError, AttributeError) as error:
            raise InputError(f"The measure does not compile: terms and combine must return numbers. {error}") from None
        count = len(returned) if isinstance(returned, numba.types.BaseTuple) else 0
        as_tuple = terms if count else lambda pair: (terms(pair),)
        score = combine if with_users else lambda sums, n, user, other: combine(sums, n)

        def add(sums: np.ndarray, values: tuple) -> None:
            lane = 0
            for value in numba.literal_unroll(values):
                sums[lane] += value
                lane += 1  # noqa: SIM113, as numba unrolls no enumerate

        def custom(pair: Pair) -> float:
            data, sums, step = pair.data, np.zeros(max(count, 1)), pair.data.levels[1] - pair.data.levels[0]
            for j, item in enumerate(pair.items):
                a, b, raters = pair.a[j], pair.b[j], float(data.item_counts[item].sum())
                item_facts = data.item_mean[item], data.item_sd[item], raters
                scale = data.levels[0], data.levels[-1], step
                add(sums, as_tuple(CoRating(a, b, np.rint(abs(a - b) / step), 0.0, 0.0, *item_facts, *scale)))
            u, v = pair.user, pair.other
            users = _User(float(len(u.items)), u.mean, u.sd), _User(float(len(v.items)), v.mean, v.sd)
            return score(sums, float(len(pair.a)), *users)

        custom.__name__ = repr(self)
        return measure(custom)

    def _state(self) -> dict[str, Any]:
        return {"code": cloudpickle.dumps(self._functions)}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> "Custom":
        return cls(*cloudpickle.loads(state["code"]))


def from_file(given: str) -> tuple[str, Any]:
    """The name and the measure, or list of candidates, of "file.py:name". The file is run, as an import would."""
    file, _, name = given.rpartition(":")
    if not (path := Path(file).expanduser()).is_file():
        raise InputError(f"A measure of your own is given as file.py:name, and {given} names no file.")
    try:
        found = runpy.run_path(str(path)).get(name)
    except Exception as error:  # whatever a user's code raises
        raise InputError(f"{file} failed: {type(error).__name__}: {error}") from error
    if not all(isinstance(each, Measure) for each in (found if found and isinstance(found, list) else [found])):
        raise InputError(f"{file} has no measure called {name}. Make one with bsim.measure.")
    return name, found

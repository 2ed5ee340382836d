"""Copying a user's function together with the globals, closures and helpers that it uses.

A measure keeps the values of the moment at which it was made, whatever changes later. The same
copying compiles its helpers, which numba would not do by itself.
"""

import builtins
import dis
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np

LIBRARIES = ("numpy", "numba", "math", "scipy")  # numba has its own forms of their functions
# People write abs(pair.a - pair.b). numba knows only NumPy's `abs` for arrays, and merges that
# with the subtraction into one loop.
COMPILED_BUILTINS = {"abs": np.abs}


def frozen(function: Callable) -> Callable:
    """Copy a function, with the present values of all that it uses."""
    return _Copier(lambda same: same, {}).copy(function)


def jitted(function: Callable, **options: Any) -> Any:
    """Copy a function and its helpers, each under `numba.njit(**options)`."""
    return _Copier(numba.njit(**options), COMPILED_BUILTINS).copy(function)


def has_all_its_globals(function: FunctionType) -> bool:
    """Tell whether every name that a function uses is defined by now."""
    names = _global_names(function.__code__)
    return all(name in function.__globals__ or hasattr(builtins, name) for name in names)


def _global_names(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # a function inside it
            yield from _global_names(constant)


class _Copier:
    def __init__(self, wrap: Callable[[FunctionType], object], in_place_of: Mapping) -> None:
        self._wrap = wrap
        self._in_place_of = in_place_of  # some built-in functions
        self._copies: dict[FunctionType, Any] = {}  # so that a function may call itself

    def copy(self, value: Any, attributes: Sequence[str] = ()) -> Any:
        """Copy a value. Of a module, only these `attributes` are used."""
        if isinstance(value, numba.core.dispatcher.Dispatcher):
            value = value.py_func
        if isinstance(value, np.ndarray):
            return value.copy(order="K")
        if isinstance(value, ModuleType) and not _is_library(value.__name__):
            return self._copy_module(value, attributes)
        if isinstance(value, FunctionType) and not _is_library(value.__module__):
            return self._copies.get(value) or self._copy_function(value)
        return value

    def _copy_module(self, module: ModuleType, attributes: Sequence[str]) -> ModuleType:
        copied = ModuleType(module.__name__)
        for name in vars(module).keys() & attributes:
            setattr(copied, name, self.copy(getattr(module, name)))
        return copied

    def _copy_function(self, function: FunctionType) -> object:
        code = function.__code__
        # Settings are passed by position, so none can stay keyword-only.
        all_positional = code.replace(
            co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0
        )
        defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        namespace = {"__name__": function.__module__, **self._in_place_of}
        closure = function.__closure__ or ()
        cells = tuple(CellType() for _ in closure)
        bare = FunctionType(all_positional, namespace, function.__name__, defaults or None, cells)
        self._copies[function] = self._wrap(bare)

        for name in function.__globals__.keys() & set(_global_names(code)):
            namespace[name] = self.copy(function.__globals__[name], code.co_names)
        for cell, original in zip(cells, closure, strict=True):
            cell.cell_contents = self.copy(original.cell_contents, code.co_names)
        return self._copies[function]


def _is_library(module: str | None) -> bool:
    return str(module).partition(".")[0] in LIBRARIES

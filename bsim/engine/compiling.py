"""How bsim's own functions are compiled, and kept on disk."""

import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import numba

from ..core.errors import InputError
from ..core.paths import PACKAGE

Function = TypeVar("Function", bound=Callable[..., Any])

# numba's cache watches a function's own file, but not the files of what it calls or of the
# constants that it reads. Those are all in these folders, so their checksum goes into its name.
CALLED_FROM_KERNELS = ("engine", "measures")


def _checksum() -> int:
    files = [file for name in CALLED_FROM_KERNELS for file in (PACKAGE / name).rglob("*.py")]
    return zlib.crc32(b"".join(file.read_bytes() for file in sorted(files)))


CHECKSUM = _checksum()


def cached(decorator: Any, *signature: object, **options: object) -> Callable[[Function], Function]:
    """Make a numba decorator keep its code on disk, or in memory if no folder can be written."""

    def decorate(function: Function) -> Function:
        function.__qualname__ = f"{function.__name__}_{CHECKSUM:x}"
        try:
            return decorator(*signature, cache=True, error_model="numpy", **options)(function)
        except RuntimeError:
            return decorator(*signature, error_model="numpy", **options)(function)

    return decorate


def check_compiler() -> None:
    """Refuse to go on while numba is switched off."""
    if getattr(numba.config, "DISABLE_JIT", False):
        raise InputError(
            "NUMBA_DISABLE_JIT is set, but this model only runs compiled. Unset it. "
            "To debug a measure of your own, call measure.in_python(bsim.pair(u, v))."
        )


# Three private options, each for speed alone; docs/maintaining.md says what to do if numba drops
# one. Callers allocate, so reference counting (_nrt) can go: it costs more than a short loop.
_LEAN = {"_nrt": False, "no_cfunc_wrapper": True}

# Called from Python. It lets other threads run.
compiled = cached(numba.njit, nogil=True, **_LEAN)
# The same for sums that may be reordered, which lets the compiler use vector instructions.
vectorised = cached(numba.njit, nogil=True, fastmath={"contract", "reassoc", "nsz"}, **_LEAN)
# Called from compiled code alone.
inner = cached(numba.njit, no_cpython_wrapper=True, **_LEAN)
# The same for a few lines in a hot loop, where a call would cost too much.
inlined = cached(numba.njit, no_cpython_wrapper=True, forceinline=True, **_LEAN)
# A step of one caller, into which it is pasted. Each level of real calls would optimise all the
# code below it again, and lengthen the first run.
pasted = cached(numba.njit, nogil=True, inline="always", **_LEAN)

# numba compiles a function anew for each constant that it is passed, unless that is cast first.
plain_int: Callable[[Any], int] = numba.int64  # type: ignore[assignment]

"""How bsim's own functions are compiled, and kept on disk."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit

# numba's cache watches a function's own file, and not those of its helpers. So its name there changes with the engine.
ENGINE = zlib.crc32(b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))))


def cached(decorator: Any = njit, *signature: Any, **options: Any) -> Callable[[Any], Any]:
    """A numba decorator that keeps its code on disk, or in memory alone where no folder can be written."""

    def decorate(function: Any) -> Any:
        function.__qualname__ = f"{function.__name__}_{ENGINE:x}"
        try:
            return decorator(*signature, cache=True, error_model="numpy", **options)(function)
        except RuntimeError:
            return decorator(*signature, error_model="numpy", **options)(function)

    return decorate


# Three private options, each for speed alone; docs/maintaining.md says what to do if numba drops one.
# Callers allocate, so reference counting (_nrt) can go: it costs more than a short inner loop.
compiled = cached(nogil=True, _nrt=False, no_cfunc_wrapper=True)
inner = cached(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)
inlined = cached(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True)
# Each level of calls optimises all the code below it again. These make no level: numba pastes them into their callers.
pasted = cached(nogil=True, _nrt=False, no_cfunc_wrapper=True, inline="always")

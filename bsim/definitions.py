"""Cells tagged `definitions` can be loaded elsewhere, so that each function and printed value has one source."""

import linecache
import os
import re
from pathlib import Path
from types import ModuleType

from .errors import InputError
from .paths import NOTEBOOKS


def definitions(chapter: int, folder: str | os.PathLike | None = None) -> ModuleType:
    """A chapter's tagged cells as last saved, run as a module. It is looked for beside the running chapter first."""
    path = find(chapter, folder)
    name = f"<definitions of {path.stem}>"  # not importable, or numba would import the whole chapter by it
    module, source = ModuleType(name), tagged(path)
    linecache.cache[name] = len(source), None, source.splitlines(True), name  # for tracebacks
    exec(compile(source, name, "exec"), vars(module))
    return module


def find(chapter: int, folder: str | os.PathLike | None = None) -> Path:
    for place in folder or os.environ.get("BSIM_NOTEBOOKS") or ".", NOTEBOOKS:
        for path in sorted(Path(place).glob(f"{chapter:0>2}_*.py")):
            if tagged(path).strip():
                return path
    raise InputError(f"There is no chapter {chapter} with cells tagged 'definitions'.")


def tagged(path: Path) -> str:
    cells = re.split(r"^(?=# %%)", path.read_text("utf-8"), flags=re.MULTILINE)
    return "".join(cell for cell in cells if re.match(r'# %%.* tags=\[.*"definitions"', cell))

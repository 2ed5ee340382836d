"""A chapter's cells tagged `definitions` can be loaded elsewhere, as they were last saved."""

import linecache
import os
import re
from pathlib import Path
from types import ModuleType

from ..core.errors import InputError
from ..core.paths import NOTEBOOKS

FOLDER_VARIABLE = "BSIM_NOTEBOOKS"  # a report sets it to the folder of its chapters


def definitions(chapter: int, folder: str | os.PathLike | None = None) -> ModuleType:
    """Run a chapter's tagged cells, and return them as a module.

    Parameters
    ----------
    chapter : int
        Its number.
    folder : path, optional
        Where it is. By default it is looked for beside the running chapter, and then in bsim.
    """
    path = find_script(chapter, folder)
    name = f"<definitions of {path.stem}>"  # not importable, or numba would import all of it
    source = tagged_cells(path)
    linecache.cache[name] = len(source), None, source.splitlines(True), name  # for tracebacks
    module = ModuleType(name)
    exec(compile(source, name, "exec"), vars(module))
    return module


def find_script(chapter: int, folder: str | os.PathLike | None = None) -> Path:
    """Find a chapter's .py. Among copies, the one that kept the workbook's name is meant."""
    for place in folder or os.environ.get(FOLDER_VARIABLE) or ".", NOTEBOOKS:
        scripts = [path for path in Path(place).glob(f"{chapter:0>2}_*.py") if tagged_cells(path)]
        originals = [path for path in scripts if (NOTEBOOKS / path.name).exists()]
        found = originals or [path for path in scripts if not re.search(r"-Copy\d*$", path.stem)]
        if len(found) > 1:
            names = " and ".join(sorted(path.name for path in found))
            raise InputError(f"{names} could each be chapter {chapter}. Renumber one.")
        if found:
            return found[0]
    raise InputError(f"There is no chapter {chapter} with cells tagged 'definitions'.")


def tagged_cells(script: Path) -> str:
    """Return the source of the cells tagged `definitions`."""
    cells = re.split(r"^(?=# %%)", script.read_text("utf-8"), flags=re.MULTILINE)
    return "".join(cell for cell in cells if re.match(r'# %%.* tags=\[.*"definitions"', cell))

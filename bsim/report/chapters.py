"""The notebooks: finding them, and reading what they take."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import jupytext
from nbformat import NotebookNode
from papermill.translators import PythonTranslator

from ..core.checks import check_choice
from ..core.errors import InputError
from ..core.paths import NOTEBOOKS
from ..notebook.cells import find_script, tagged_cells

# Each part's name on the command line, its heading, and its chapters.
PARTS = {
    "method": ("The method", range(1, 6)),
    "paper": ("The paper on trial", range(6, 12)),
    "using": ("Using it", range(12, 14)),
    "beyond": ("Beyond the paper", range(14, 100)),
}


@dataclass(frozen=True)
class Chapter:
    """A Jupytext script, named like 01_why.py."""

    path: Path

    @property
    def name(self) -> str:
        """The file's name, without its suffix."""
        return self.path.stem

    @property
    def number(self) -> int:
        """The number that its name starts with."""
        return int(self.name[:2])

    @cached_property
    def parameters(self) -> list[str]:
        """The names in its cell of parameters."""
        cells = self._tagged("parameters")
        return [parameter.name for cell in cells for parameter in PythonTranslator.inspect(cell)]

    @property
    def takes_events(self) -> bool:
        """Whether a tag says that it works without ratings."""
        return bool(self._tagged("takes-events"))

    @property
    def reads_tables(self) -> bool:
        """Whether it draws on the tables of the other chapters, and so must come after them."""
        return "workspace" in self.parameters and "dataset" not in self.parameters

    def read(self) -> NotebookNode:
        """Return it as a notebook that has not run."""
        return jupytext.read(self.path)

    def sources(self) -> list[str]:
        """Return all that it can run: its code, the definitions it loads, and files beside it."""
        folder = self.path.parent
        found = [self.path.read_text("utf-8")]
        for source in found:  # the list grows, since definitions may load others
            numbers = re.findall(r"definitions\((\w*)", source)
            if all(map(str.isdigit, numbers)):
                scripts = [find_script(int(number), folder) for number in numbers]
            else:
                scripts = list(folder.glob("[0-9]*.py"))
            found += [text for text in map(tagged_cells, sorted(scripts)) if text not in found]
        beside = [path for path in sorted(folder.iterdir()) if not re.match(r"\d\d_", path.name)]
        return found + [
            f"{path.name} {path.stat().st_mtime_ns}" for path in beside if path.is_file()
        ]

    def _tagged(self, tag: str) -> list[NotebookNode]:
        return [cell for cell in self.read().cells if tag in cell.metadata.get("tags", [])]


def find_chapters(wanted: Sequence[str] = (), folder: str | Path | None = None) -> list[Chapter]:
    """Find the chapters with these numbers or in these parts; all of them if none is named."""
    place = Path(folder or NOTEBOOKS).expanduser().resolve()
    chapters = [Chapter(path) for path in sorted(place.glob("[0-9][0-9]_*.py"))]
    if not chapters:
        raise InputError(f"{folder} has no chapters: files named like 01_why.py.")
    numbers: set[int] = set()
    for word in wanted:
        check_choice(
            "chapter", word.lstrip("0"), [*(str(each.number) for each in chapters), *PARTS]
        )
        numbers.update(PARTS[word][1] if word in PARTS else [int(word)])
    return [chapter for chapter in chapters if not wanted or chapter.number in numbers]

"""The notebooks: finding them, and running one through papermill."""

import logging
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import jupytext
import papermill
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.translators import PythonTranslator

from ..definitions import find, tagged
from ..errors import ChapterError, InputError, check_choice
from ..paths import NOTEBOOKS
from .kernels import Kernels

KERNEL_OPTIONS = [
    "--IPKernelApp.log_level=CRITICAL",  # or it may log its own shutdown as an error
    "--IPKernelApp.exec_lines=__import__('gc').set_threshold(100_000)",  # imports and compiling make little garbage
]
PARTS = {"method": range(1, 6), "paper": range(6, 12), "using": range(12, 14), "beyond": range(14, 100)}


class Chapter:
    def __init__(self, path: Path) -> None:
        self.path, self.name, self.number = path, path.stem, int(path.stem[:2])

    @cached_property
    def title(self) -> str:
        headings = (re.match("# (.*)", cell.source) for cell in self.read().cells if cell.cell_type == "markdown")
        return next((heading[1] for heading in headings if heading), self.name)

    @cached_property
    def parameters(self) -> list[str]:
        cells = [cell for cell in self.read().cells if "parameters" in cell.metadata.get("tags", [])]
        return [parameter.name for cell in cells for parameter in PythonTranslator.inspect(cell)]

    def sources(self) -> list[str]:
        """All the code that it can run: its own, the definitions that it loads, and other files beside it."""
        found, folder = [self.path.read_text("utf-8")], self.path.parent
        for source in found:
            named = re.findall(r"definitions\((\w*)", source)
            paths = [find(int(n), folder) for n in named] if all(map(str.isdigit, named)) else folder.glob("[0-9]*.py")
            found += [text for text in map(tagged, sorted(paths)) if text not in found]
        beside = [path for path in sorted(folder.iterdir()) if not re.fullmatch(r"\d\d_.*\.(py|ipynb)", path.name)]
        return found + [f"{path.name} {path.stat().st_mtime_ns}" for path in beside if path.is_file()]

    def read(self) -> NotebookNode:
        return jupytext.read(self.path)

    def execute(self, kernels: Kernels | None = None, /, **parameters: Any) -> NotebookNode:
        """The executed notebook. Widgets die with the kernel, so their pictures are left in their place."""
        for name in parameters:  # papermill would only warn
            check_choice(f"parameter of {self.name}", name, self.parameters)
        if kernels is None:
            with Kernels() as own:
                return self.execute(own, **parameters)
        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        try:
            done = papermill.execute_notebook(
                self.read(), None, parameters, kernel_name="python3", language="python", progress_bar=False,
                kernel_manager_class=kernels.manager({"BSIM_NOTEBOOKS": str(self.path.parent)}),
                extra_arguments=KERNEL_OPTIONS, shutdown_kernel="immediate",
            )  # fmt: skip
        except papermill.PapermillExecutionError as error:
            source = "\n".join(f"    {line}" for line in error.source.splitlines()[:8])
            raise ChapterError(
                f"{self.path.name} failed in cell [{error.exec_count}]:\n{source}\n{error.ename}: {error.evalue}"
            ) from None
        except DeadKernelError:
            raise ChapterError(f"The kernel died in {self.path.name}, perhaps for want of memory.") from None
        if any(cell.metadata["papermill"]["status"] != "completed" for cell in done.cells):
            raise KeyboardInterrupt
        for output in (output for cell in done.cells for output in cell.get("outputs", [])):
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
        return done


def find_chapters(wanted: Sequence[str] = (), folder: str | Path | None = None) -> list[Chapter]:
    """By number or by part; all of them if none is named."""
    chapters = [
        Chapter(path) for path in sorted(Path(folder or NOTEBOOKS).expanduser().resolve().glob("[0-9][0-9]_*.py"))
    ]
    if not chapters:
        raise InputError(f"{folder} has no chapters: files named like 01_why.py.")
    numbers: set[int] = set()
    for each in wanted:
        check_choice("chapter", each.lstrip("0"), [*(str(chapter.number) for chapter in chapters), *PARTS])
        numbers.update(PARTS.get(each) or [int(each)])
    return [chapter for chapter in chapters if not wanted or chapter.number in numbers]

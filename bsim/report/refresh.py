"""For maintainers: `python -m bsim.report.refresh` reruns the committed notebooks."""

import base64
import sys
from functools import partial

import nbformat
from nbformat import NotebookNode

from ..core.paths import STORED_RESULTS
from .chapters import Chapter, Kernels, find_chapters


def refresh_notebook(kernels: Kernels, chapter: Chapter) -> None:
    """Write a chapter's .ipynb from its .py, with nothing in it that varies between runs."""
    executed = kernels.execute(chapter, {})
    notebook = chapter.read()
    for number, (cell, ran) in enumerate(zip(notebook.cells, executed.cells, strict=True)):
        cell.id = f"cell-{number}"
        if cell.cell_type == "code":
            cell.outputs = ran.outputs
            cell.execution_count = ran.execution_count
        if "overview" in cell.metadata.get("tags", []):
            _save_overview(cell)
    notebook.metadata["jupytext"].pop("text_representation", None)
    nbformat.write(notebook, chapter.path.with_suffix(".ipynb"))
    chapter.path.touch()  # Jupytext takes the newer of a pair for the source
    print(chapter.name, flush=True)


def _save_overview(cell: NotebookNode) -> None:
    """Save the figure that the README and the book's index show."""
    (picture,) = [each.data["image/png"] for each in cell.outputs if "image/png" in each.data]
    (STORED_RESULTS.with_name("figures") / "overview.png").write_bytes(base64.b64decode(picture))


if __name__ == "__main__":
    shared = Kernels()
    shared.in_parallel(partial(refresh_notebook, shared), find_chapters(sys.argv[1:]), 2)

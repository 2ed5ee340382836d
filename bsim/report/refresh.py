"""For maintainers: `python -m bsim.report.refresh` rewrites the committed notebooks and the README's figure."""

import base64
import sys

import nbformat

from ..paths import STORED_RESULTS
from .chapters import Chapter, find_chapters
from .kernels import Kernels


def refresh_notebook(chapter: Chapter, kernels: Kernels) -> None:
    """From the .py, with nothing in it that varies between runs."""
    done, clean = chapter.execute(kernels), chapter.read()
    for number, (cell, executed) in enumerate(zip(clean.cells, done.cells, strict=True)):
        cell.id = f"cell-{number}"
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = executed.outputs, executed.execution_count
    clean.metadata["jupytext"].pop("text_representation", None)
    nbformat.write(clean, chapter.path.with_suffix(".ipynb"))
    chapter.path.touch()  # Jupytext takes the newer of a pair for the source
    if chapter.number == 11:
        outputs = (output.get("data", {}) for cell in clean.cells for output in cell.get("outputs", []))
        overview = next(data["image/png"] for data in outputs if "image/png" in data)
        (STORED_RESULTS.with_name("figures") / "overview.png").write_bytes(base64.b64decode(overview))
    print(chapter.name, flush=True)


if __name__ == "__main__":
    with Kernels() as kernels:
        kernels.in_parallel(lambda chapter: refresh_notebook(chapter, kernels), find_chapters(sys.argv[1:]), 2)

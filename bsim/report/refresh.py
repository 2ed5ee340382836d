"""For maintainers: `python -m bsim.report.refresh` rewrites the committed notebooks and the README's figure."""

import sys
from unittest import mock

import matplotlib.pyplot as plt
import nbformat

from ..paths import STORED_RESULTS
from ..study import ledger, protocols, store
from . import figures
from .chapters import Chapter, find_chapters


def refresh_notebook(chapter: Chapter) -> None:
    """From the .py, with nothing in it that varies between runs."""
    done, clean = chapter.execute(), chapter.read()
    for number, (cell, executed) in enumerate(zip(clean.cells, done.cells, strict=True)):
        cell.id = f"cell-{number}"
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = executed.outputs, executed.execution_count
    clean.metadata["jupytext"].pop("text_representation", None)
    nbformat.write(clean, chapter.path.with_suffix(".ipynb"))
    chapter.path.touch()  # Jupytext takes the newer of a pair for the source


def refresh_figure() -> None:
    with mock.patch.object(plt, "show"):
        figures.overview(ledger.overview(store.gather(None, protocols.NEEDED)))
    (folder := STORED_RESULTS.with_name("figures")).mkdir(exist_ok=True)
    plt.savefig(folder / "overview.png", dpi=120)


if __name__ == "__main__":
    for each in find_chapters(sys.argv[1:]):
        print(each.name, flush=True)
        refresh_notebook(each)
    refresh_figure()

import linecache

import matplotlib.pyplot as plt
import pytest
from helpers import NASTY, random_frame

from bsim.notebook import display


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """Work in a home folder that is empty but for mine.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    frame = random_frame(scale=(-2, 2, 1))
    frame["user"] = frame["user"].map("{:03}".format)
    frame.assign(title=NASTY).to_csv("mine.csv", index=False)


@pytest.fixture
def shown(monkeypatch):
    """Collect what a chapter would show, as (data, metadata). Figures are drawn and closed."""
    outputs = []
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    monkeypatch.setattr(
        display, "display", lambda data, metadata=None, raw=False: outputs.append((data, metadata))
    )
    return outputs


@pytest.fixture
def execute(shown, monkeypatch):
    """Run a chapter in this process, with other parameters. Return its names and its findings."""

    def run(chapter, edit=str, **parameters):
        monkeypatch.setenv("BSIM_NOTEBOOKS", str(chapter.path.parent))
        shown.clear()
        names = {}
        for number, cell in enumerate(chapter.read().cells):
            if cell.cell_type == "code":
                source, file = edit(cell.source) + "\n", f"<cell {number} of {chapter.name}>"
                linecache.cache[file] = len(source), None, source.splitlines(True), file
                exec(compile(source, file, "exec"), names)
            if "parameters" in cell.metadata.get("tags", []):
                names |= parameters
        return names, [metadata["bsim"]["finding"] for _, metadata in shown if metadata]

    return run

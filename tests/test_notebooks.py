"""What nbval cannot see: pairs in step, cells executed, maths rendered. And proof that these checks can fail."""

import re
import shutil
import subprocess
import sys

import jupytext
import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from helpers import random_frame

from bsim.paths import NOTEBOOKS
from bsim.report import display, pages, sliders
from bsim.report.chapters import find_chapters

SCRIPTS = sorted(NOTEBOOKS.glob("*.py"))


def faults(script):
    written, executed = jupytext.read(script), nbformat.read(script.with_suffix(".ipynb"), 4)

    def content(notebook):
        return [(cell.cell_type, cell.source, cell.metadata.get("tags", [])) for cell in notebook.cells]

    code = [cell for cell in executed.cells if cell.cell_type == "code"]
    outputs = [output for cell in code for output in cell.outputs]
    checks = {
        "stale": content(written) != content(executed),
        "not run in order": [cell.execution_count for cell in code] != list(range(1, len(code) + 1)),
        "noisy": any(output.output_type == "error" or output.get("name") == "stderr" for output in outputs),
    }
    return [fault for fault, found in checks.items() if found]


@pytest.fixture
def copy(tmp_path):
    for path in NOTEBOOKS.glob("03_*"):
        shutil.copy(path, tmp_path)
    return next(tmp_path.glob("*.py"))


def test_every_notebook_has_its_script():
    assert [path.with_suffix(".py") for path in sorted(NOTEBOOKS.glob("*.ipynb"))] == SCRIPTS != []


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_pairs_are_in_step_and_executed(script):
    assert faults(script) == [], "run: make notebooks"


def test_a_stale_or_unexecuted_pair_is_caught(copy):
    copy.write_text(copy.read_text("utf-8").replace("0.04", "0.05"), "utf-8")
    assert faults(copy) == ["stale"]
    jupytext.write(jupytext.read(copy), copy.with_suffix(".ipynb"))
    assert faults(copy) == ["not run in order"]


def test_nbval_catches_a_changed_number_in_a_table(copy):
    notebook = copy.with_suffix(".ipynb")
    notebook.write_text(notebook.read_text("utf-8").replace("0.0703", "0.0704"), "utf-8")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", notebook.name]
    run = subprocess.run(command, cwd=copy.parent, capture_output=True, text=True)
    assert re.search(r"2 failed, \d+ passed", run.stdout), run.stdout
    assert "0.0704" in run.stdout


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_pages_are_self_contained_with_their_maths_rendered(script):
    notebook = nbformat.read(script.with_suffix(".ipynb"), 4)
    page = BeautifulSoup(pages.chapter_page(notebook, title="", root=""), "html.parser")
    prose = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    assert len(page.select("math[display=block]")) == sum(source.count("$$") for source in prose) // 2
    assert not re.findall(r"\\\w+|[$&]", "".join(cell.get_text() for cell in page.select(".text_cell_render")))
    assert all(tag["src"].startswith("data:") for tag in page.select("[src]"))
    assert not page.select("script")
    assert len(page.select("nav.contents a")) == len(page.select("h2")) > 0
    assert page.select(".finding")


AWKWARD = {
    "tiny": random_frame(0, 8, 8, 40).assign(timestamp=lambda frame: frame.index),
    "no overlap": pd.DataFrame({"user": range(30), "item": range(30), "rating": [1, 2, 5] * 10, "timestamp": 7}),
    "one user": pd.DataFrame({"user": 1, "item": range(30), "rating": [0, 1] * 15}),
    "all rated": pd.DataFrame({"user": np.arange(36) // 6, "item": np.arange(36) % 6, "rating": np.arange(36) % 5 - 4}),
    "fine scale": random_frame(1, 20, 15, 200, (1, 100, 1)),
}


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg", "error::RuntimeWarning")
@pytest.mark.parametrize("frame", AWKWARD.values(), ids=AWKWARD)
def test_every_chapter_reaches_its_finding_on_awkward_data(frame, tmp_path, monkeypatch):
    frame.to_csv(tmp_path / "odd.csv", index=False)
    plt.switch_backend("agg")
    for chapter in (chapter for chapter in find_chapters() if "dataset" in chapter.parameters):
        shown, names = [], {}
        monkeypatch.setattr(display, "display", lambda _, metadata, raw, to=shown: to.append(metadata))
        for cell in (cell for cell in chapter.read().cells if cell.cell_type == "code"):
            exec(compile(cell.source, chapter.name, "exec"), names)
            names |= {"dataset": str(tmp_path / "odd.csv"), "folds": 2}
        plt.close("all")
        findings = [each["bsim"]["finding"] for each in shown if each]
        assert findings, chapter.name
        assert not re.search(r"\bnan\b", " ".join(findings)), findings


def test_sliders_redraw_and_keep_the_betas_valid(monkeypatch):
    shown, made = [], []
    monkeypatch.setattr(sliders, "display", lambda bundle, raw: shown.append(bundle))
    monkeypatch.setattr(sliders.widgets.Widget, "_widget_construction_callback", made.append)
    sliders.explore([2, 4, 4, 1], [4, 2, 2, 5])
    assert shown[0]["text/plain"].endswith("BS = 0.334")
    named = {getattr(widget, "description", "") or type(widget).__name__: widget for widget in made}
    named["v, item 4"].value, named["beta2"].value = 1, 0.3
    assert named["beta1"].value == 0.7
    assert "v = [4, 2, 2, 1]" in named["Label"].value
    assert bytes(named["Image"].value) != shown[0]["image/png"]

"""What nbval cannot see: pairs in step, cells executed, maths rendered. And proof that these checks can fail."""

import ast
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
from helpers import dead_links, random_frame

import bsim
from bsim.notebook import curves, definitions, display, to_latex
from bsim.paths import NOTEBOOKS, WORKBOOK
from bsim.report import pages
from bsim.report.chapters import find_chapters

SCRIPTS = sorted(NOTEBOOKS.glob("*.py"))


def faults(script):
    written, executed = jupytext.read(script), nbformat.read(script.with_suffix(".ipynb"), 4)

    def content(notebook):
        return [
            (cell.cell_type, cell.source, cell.metadata.get("tags", [])) for cell in notebook.cells
        ]

    code = [cell for cell in executed.cells if cell.cell_type == "code"]
    outputs = [output for cell in code for output in cell.outputs]
    checks = {
        "stale": content(written) != content(executed),
        "not run in order": [cell.execution_count for cell in code]
        != list(range(1, len(code) + 1)),
        "a widget": any("widget" in kind for output in outputs for kind in output.get("data", {})),
        "noisy": any(
            output.output_type == "error" or output.get("name") == "stderr" for output in outputs
        ),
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
    copy.write_text(copy.read_text("utf-8").replace("0.33389408", "0.3"), "utf-8")
    assert faults(copy) == ["stale"]
    jupytext.write(jupytext.read(copy), copy.with_suffix(".ipynb"))
    assert faults(copy) == ["not run in order"]


def test_nbval_catches_a_changed_number_in_a_table(copy):
    notebook = copy.with_suffix(".ipynb")
    notebook.write_text(notebook.read_text("utf-8").replace("0.0703", "0.0704"), "utf-8")
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", notebook.name]
    run = subprocess.run(command, cwd=copy.parent, capture_output=True, text=True)
    assert re.search(r"1 failed, \d+ passed", run.stdout), run.stdout
    assert "0.0704" in run.stdout


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_pages_are_self_contained_with_their_maths_rendered(script):
    notebook = nbformat.read(script.with_suffix(".ipynb"), 4)
    page = BeautifulSoup(
        pages.page(pages.notebook_html(notebook), str, title="", root=""), "html.parser"
    )
    prose = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    assert (
        len(page.select("math[display=block]")) == sum(source.count("$$") for source in prose) // 2
    )
    for code in page.select("pre"):
        code.clear()
    assert not re.findall(
        r"\\\w+|[$&]", "".join(cell.get_text() for cell in page.select(".text_cell_render"))
    )
    assert all(tag["src"].startswith("data:") for tag in page.select("[src]"))
    assert not page.select("script")
    assert len(page.select("nav.contents a")) == len(page.select("h2")) > 0
    assert page.select(".finding")


def test_no_link_is_dead():
    assert (
        dead_links(
            [WORKBOOK / "README.md", *WORKBOOK.glob("docs/*.md"), *NOTEBOOKS.glob("*.[mi][dp]*")]
        )
        == []
    )


def test_a_dead_link_is_caught(tmp_path):
    (page := tmp_path / "a.md").write_text("## Here\n[a](#Here) [b](#There) [c](b.md)")
    assert dead_links([page]) == ["a.md: #There", "a.md: b.md"]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_chapters_use_the_public_interface_in_short_cells(script):
    nodes = list(ast.walk(ast.parse(script.read_text("utf-8"))))
    modules = {
        node.module
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module.startswith("bsim")
    }
    assert modules <= {"bsim.notebook", "bsim.measures"}
    assert not [
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr)
    ]
    assert (
        max(
            cell.source.count("\n")
            for cell in jupytext.read(script).cells
            if cell.cell_type == "code"
        )
        < 35
    )


@pytest.fixture
def execute(monkeypatch):
    """Runs a chapter in this process, with other parameters or with edits. Returns its names and its findings."""
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))

    def run(chapter, edits=(), **parameters):
        shown, names = [], {}
        monkeypatch.setattr(display, "display", lambda _, metadata, raw: shown.append(metadata))
        for cell in (cell for cell in chapter.read().cells if cell.cell_type == "code"):
            for old, new in edits:
                cell.source = cell.source.replace(old, new)
            exec(compile(cell.source, chapter.name, "exec"), names)
            names |= parameters if "parameters" in cell.metadata.get("tags", []) else {}
        return names, [each["bsim"]["finding"] for each in shown if each]

    return run


@pytest.mark.parametrize(
    "chapter", [c for c in find_chapters() if c.number not in (10, 11)], ids=lambda c: c.name
)
def test_every_exercise_has_a_solution_that_runs(chapter, execute, tmp_path):
    exercises = chapter.read().cells[-1].source.partition("## Exercises")[2]
    solutions = re.findall(r"<details>.*?```python\n(.*?)```.*?</details>", exercises, re.S)
    assert len(solutions) == len(re.findall(r"\*\*\d\.\*\*", exercises)) > 0
    frame = random_frame(0, 60, 50, 1500)
    frame.assign(timestamp=frame.index).to_csv(tmp_path / "small.csv", index=False)
    names, _ = execute(chapter, dataset=str(tmp_path / "small.csv"), samples=1000)
    for solution in solutions:
        exec(solution, names)


def test_an_edit_to_the_consistency_cell_gives_a_new_trace_similarity_and_mae(execute):
    names, (found,) = execute(
        find_chapters(["2"])[0], [("max(1 - distance / (c * item_sd), -1.0)", "-1.0")]
    )
    built_in = bsim.KNN(names["built_in"]).fit(names["train"]).trace("2", "66")
    assert abs(names["gamma"] - built_in.distances["evidence"]).max() > 0.1
    assert (
        abs(names["bs"](names["pair"], names["alpha"], **names["settings"]) - built_in.similarity)
        > 0.01
    )
    assert abs(names["mae"].diff().iloc[1]) > 0.001
    assert found.endswith("differ.")


def test_the_sliders_redraw(execute):
    names, _ = execute(
        find_chapters(["2"])[0], [("bsim.measure(bs)(alpha=alpha, **settings)", "'bs'")], live=True
    )
    drawn = []
    names["draw_posterior"] = lambda *arguments: drawn.append(arguments)
    {getattr(each, "description", ""): each for each in names["explore"].widget.children}[
        "v4"
    ].value = 5
    assert drawn == [([5, 4, 1, 2], [5, 4, 2, 5], 0)]


def test_chapter_13_exports_a_table_and_vector_figures(execute, tmp_path):
    execute(find_chapters(["13"])[0], dataset=random_frame(), export=tmp_path)
    assert (tmp_path / "curves.pdf").read_bytes().startswith(b"%PDF")
    assert "<svg" in (tmp_path / "curves.svg").read_text("utf-8")
    assert "Concordance" in (tmp_path / "league.tex").read_text("utf-8")


def test_lines_can_be_told_apart_in_grey(monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: None)
    curves(bsim.evaluate(random_frame()).summary())
    assert len({(line.get_marker(), line.get_linestyle()) for line in plt.gcf().axes[0].lines}) == 8
    plt.close()


def test_an_exported_table_marks_the_best_and_compiles(tmp_path):
    table = pd.DataFrame({"mae": [0.5, 0.25], "ndcg_10": [0.75, np.nan]}, ["a_b & 5%", "$c#"])
    latex = to_latex(table, table == 0.5, higher=["ndcg_10"], digits=2)
    assert r"0.50\rlap{*} & \textbf{0.75}" in latex
    assert r"\textbf{0.25} & --" in latex
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{latex}\end{{document}}"
    )
    subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True
    )


AWKWARD = {
    "tiny": random_frame(0, 8, 8, 40).assign(timestamp=lambda frame: frame.index),
    "no overlap": pd.DataFrame(
        {"user": range(30), "item": range(30), "rating": [1, 2, 5] * 10, "timestamp": 7}
    ),
    "one user": pd.DataFrame({"user": 1, "item": range(30), "rating": [0, 1] * 15}),
    "all rated": pd.DataFrame(
        {"user": np.arange(36) // 6, "item": np.arange(36) % 6, "rating": np.arange(36) % 5 - 4}
    ),
    "fine scale": random_frame(1, 20, 15, 200, (1, 100, 1)),
}


@pytest.mark.filterwarnings("ignore::bsim.InputWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("frame", AWKWARD.values(), ids=AWKWARD)
def test_every_chapter_reaches_its_finding_on_awkward_data(frame, execute, tmp_path):
    frame.to_csv(tmp_path / "odd.csv", index=False)
    for chapter in (chapter for chapter in find_chapters() if "dataset" in chapter.parameters):
        _, findings = execute(chapter, dataset=str(tmp_path / "odd.csv"), folds=2)
        assert findings, chapter.name
        assert not re.search(r"\b(nan|inf)\b", " ".join(findings)), findings


def test_compiling_a_definition_does_not_run_the_rest_of_its_chapter(tmp_path, monkeypatch):
    cells = '# %% tags=["definitions"]\nfrom numba import njit\none = njit(lambda: 1)\n# %%\nraise SystemExit("ran")\n'
    (tmp_path / "42_mine.py").write_text(cells)
    monkeypatch.syspath_prepend(tmp_path)  # as in JupyterLab
    assert definitions(42, tmp_path).one() == 1

"""What nbval cannot see in the committed notebooks, and proof that these checks can fail."""

import ast
import re
import shutil
import subprocess
import sys

import jupytext
import nbformat
import pytest
from helpers import NOTEBOOKS

SCRIPTS = sorted(NOTEBOOKS.glob("*.py"))
every_script = pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)


def content(notebook):
    return [(cell.cell_type, cell.source, cell.metadata.get("tags", [])) for cell in notebook.cells]


def faults(script):
    executed = nbformat.read(script.with_suffix(".ipynb"), 4)
    code = [cell for cell in executed.cells if cell.cell_type == "code"]
    outputs = [output for cell in code for output in cell.outputs]
    checks = {
        "stale": content(jupytext.read(script)) != content(executed),
        "not run in order": any(cell.execution_count != n for n, cell in enumerate(code, 1)),
        "a widget": any("widget" in kind for output in outputs for kind in output.get("data", {})),
        "an error": any(output.output_type == "error" for output in outputs),
        "stderr": any(output.get("name") == "stderr" for output in outputs),
    }
    return [fault for fault, is_found in checks.items() if is_found]


@pytest.fixture
def copy(tmp_path):
    for path in NOTEBOOKS.glob("03_*"):
        shutil.copy(path, tmp_path)
    return next(tmp_path.glob("*.py"))


def test_every_notebook_has_its_script():
    assert [path.with_suffix(".py") for path in sorted(NOTEBOOKS.glob("*.ipynb"))] == SCRIPTS != []


@every_script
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


@every_script
def test_chapters_use_the_public_interface_and_no_eval(script):
    nodes = list(ast.walk(ast.parse(script.read_text("utf-8"))))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert {name for name in modules if name.startswith("bsim")} <= {
        "bsim.notebook",
        "bsim.measures",
    }
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    assert not [name for name in attributes if re.match("_[a-z]", name)]
    assert not {node.id for node in nodes if isinstance(node, ast.Name)} & {"eval", "exec"}

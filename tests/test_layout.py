"""The package's imports run one way, its libraries are declared, and editors can see it."""

import ast
import re
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name

import jedi
import pytest

import bsim
from bsim.core.paths import PACKAGE, WORKBOOK

ROWS = ["core", "reading", "engine", "measures", "models", "evaluation", "storage", "notebook"]
ROWS += ["report", "cli", "__main__"]
OPTIONAL = {"distributed", "scikit-learn"}
TREES = {
    ".".join(path.relative_to(WORKBOOK).with_suffix("").parts): ast.parse(path.read_text("utf-8"))
    for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """Yield what a module imports, also inside its functions."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            for name in (f"{home}.{alias.name}" for alias in node.names):
                yield name if {name, f"{name}.__init__"} & TREES.keys() else home


GRAPH = {
    module.removesuffix(".__init__"): {name for name in imports(module) if name.startswith("bsim")}
    for module in TREES
    if module != "bsim.__init__"
}


def row(module):
    _, part, *_ = [*module.split("."), "__main__"]  # `bsim` itself reaches everything
    return ROWS.index(part)


def test_each_folder_imports_only_from_the_rows_above_it():
    upwards = [(one, other) for one in GRAPH for other in GRAPH[one] if row(other) > row(one)]
    assert upwards == []
    assert len(list(TopologicalSorter(GRAPH).static_order())) == len(GRAPH)  # or it has a circle


def test_nothing_is_imported_by_its_name_as_text():
    for module, tree in TREES.items():
        assert not re.search(r"import_module|__import__\('bsim", ast.unparse(tree)), module


def test_what_is_imported_is_declared():
    project = tomllib.loads((WORKBOOK / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]}
    used = {name.partition(".")[0] for module in TREES for name in imports(module)}
    homes = packages_distributions()
    libraries = {homes[name][0] for name in used - sys.stdlib_module_names - {"bsim"}}
    assert {name.lower().replace("_", "-") for name in libraries} <= declared | OPTIONAL


@pytest.mark.parametrize("name", ["KNN", "read_events", "notebook.Run"])
def test_an_editor_finds_a_public_name_and_its_docstring(name):
    (found,) = jedi.Script(f"import bsim\nbsim.{name}", project=jedi.Project(WORKBOOK)).infer()
    assert "Parameters" in found.docstring()


def test_the_package_says_that_it_is_typed_and_cites_its_version():
    assert (PACKAGE / "py.typed").exists()
    assert f"version: {bsim.__version__}" in (WORKBOOK / "CITATION.cff").read_text("utf-8")

"""Each part of the package imports only from the parts before it, and declares the libraries that it uses."""

import ast
import re
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name

import bsim
from bsim.paths import WORKBOOK

ORDER = [
    "reading",
    "engine",
    "measures",
    "models",
    "evaluation",
    "notebook",
    "report",
    "commands",
    "cli",
    "compat",
]
FILES = {
    ".".join(path.relative_to(WORKBOOK).with_suffix("").parts): path
    for path in WORKBOOK.glob("bsim/**/*.py")
}


def imports(module):
    for node in ast.walk(ast.parse(FILES[module].read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), module.rpartition(".")[0])
            for name in (f"{home}.{alias.name}" for alias in node.names):
                yield name if name in FILES else home
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_run_one_way():
    def row(module):
        return ORDER.index(part) if (part := [*module.split("."), ""][1]) in ORDER else -1

    graph = {
        m.removesuffix(".__init__"): {name for name in imports(m) if name.startswith("bsim.")}
        for m in FILES
    }
    TopologicalSorter(graph).prepare()
    assert [
        (module, other)
        for module in graph.keys() - {"bsim.__main__"}
        for other in graph[module]
        if row(other) > row(module)
    ] == []


def test_what_is_imported_is_declared():
    project = tomllib.loads((WORKBOOK / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]} | {
        "distributed",
        "scikit-learn",
    }  # optional
    used = {name.partition(".")[0] for module in FILES for name in imports(module)} - {
        *sys.stdlib_module_names,
        "bsim",
    }
    homes = packages_distributions()
    assert {homes[name][0].lower().replace("_", "-") for name in used} <= declared


def test_the_reference_has_every_public_name():
    page = (WORKBOOK / "docs/reference.md").read_text("utf-8")
    kinds = [bsim.KNN, bsim.Blend, bsim.Baseline, bsim.Recommender, bsim.Result, bsim.Comparison]
    members = [
        name for kind in kinds for name in dir(kind) if name.islower() and not name.startswith("_")
    ]
    assert [
        name
        for name in [*dir(bsim), *bsim.notebook.__all__, *members]
        if not re.search(rf"\b{name}\b", page)
    ] == []

"""Keeps release 0.1.0's pickles and copied workbooks working, by answering for the modules that they name."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# Each module that is gone, and where its names are now.
MOVED = {
    "datasets": "reading.datasets",
    "evaluation.fair": "evaluation.tuning",
    "ids": "ratings",
    "measures.centred": "measures.classic",
    "measures.custom": "measures.own",
    "pairs": "measures.tracing",
    "report.display": "notebook",
    "study": "compat.study",
    **dict.fromkeys(["report.figures", "report.sketches", "report.sliders"], "compat.figures"),
    **dict.fromkeys(["biases", "evaluation.exams", "models.fitted", "models.means"], "compat.pickles"),
    **dict.fromkeys(["models.neighbourhood", "models.spread", "models.standing"], "compat.pickles"),
}


class Finder:
    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        package, _dot, rest = name.partition(".")
        return ModuleSpec(name, self) if package == "bsim" and rest in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        home = import_module(f"bsim.{MOVED[module.__name__.removeprefix('bsim.')]}")
        vars(module).update({name: value for name, value in vars(home).items() if not name.startswith("__")})


def install() -> None:
    sys.meta_path.append(Finder())

"""`Study`: the workbook's experiments on one data set. Finished ones are kept, so a killed run resumes."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from .. import __version__
from ..datasets import load
from ..errors import InputError
from ..evaluation.comparison import Comparison
from ..measures.custom import from_files
from . import beyond, paper, store
from .paper import Tables
from .setup import Setup

Experiment = Callable[[Setup], Tables]
# Each experiment, with the tables that it makes.
EXPERIMENTS: dict[Experiment, tuple[str, ...]] = {
    paper.describe: ("statistics", "profiles", "c"),
    paper.curves: ("curves", "rho"),
    paper.grid: ("grid", "factors"),
    paper.variants: ("variants",),
    paper.fair: ("fair", "choices", "differences"),
    paper.null: ("null",),
    beyond.blend: ("blend",),
    beyond.ablation: ("ablation",),
    beyond.calibration: ("calibration",),
    beyond.top_n: ("top_n",),
    beyond.time: ("time",),
}
_MAKER = {name: experiment for experiment, names in EXPERIMENTS.items() for name in names}


class Study:
    """`study["curves"]` is a table, computed at first use. The arguments are the notebooks' parameters.

    reading: options of `read_ratings`. measures: your own, as "file.py:name".
    scheduler: a Dask client or address. workspace: a folder for finished parts and result tables.
    """

    def __init__(
        self,
        dataset: str | os.PathLike = "sample",
        reading: Mapping[str, Any] | None = None,
        folds: int = 5,
        seed: int = 0,
        measures: Sequence[str] = (),
        scheduler: Any = None,
        workspace: str | os.PathLike | None = None,
    ) -> None:
        self.ratings = load(str(dataset), **(reading or {}))
        self.setup = Setup(self.ratings, folds, seed, scheduler or None, from_files(measures))
        self._workspace, self._tables = Path(workspace) if workspace else None, Tables()
        self.folder = folder_name(str(dataset), self.ratings.dataset)
        arguments = ", ".join([repr(str(dataset)), *(f"{name}={value!r}" for name, value in (reading or {}).items())])
        self._reading = f"bsim.{'load_dataset' if self.ratings.dataset else 'read_ratings'}({arguments})"
        self.run = {
            "bsim": __version__,
            "name": self.ratings.name,
            "dataset": self.ratings.dataset,
            "checksum": self.ratings.checksum,
            "folds": folds,
            "seed": seed,
            "bs": repr(self.setup.bs),
            "own_measures": list(self.setup.own),
        }

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            self._tables |= self._perform(_MAKER[name])
        return self._tables[name]

    @property
    def comparison(self) -> Comparison:
        return Comparison(self["fair"], self["choices"], self["differences"])

    def check_size(self) -> None:
        ratings, folds = self.ratings, self.setup.folds
        ratings.fold_numbers(folds, self.setup.seed)
        if len(ratings) < (least := 4 * folds) or len(ratings) - ratings.per_level.max() < 2:
            raise InputError(
                f"{ratings.name} is too small to study: tuning inside {folds} folds takes {least} ratings, "
                "and two that differ from the commonest value."
            )

    def code(self, model: str) -> str:
        """The lines that read these ratings and fit a model."""
        return f"import bsim\n\nratings = {self._reading}\nmodel = {model}.fit(ratings)"

    def _perform(self, experiment: Experiment) -> Tables:
        if self._workspace is None:
            return experiment(self.setup)
        # A measure of your own can depend on anything, so its results are never reused.
        reusable = not self.setup.own or experiment in (paper.describe, paper.grid, paper.variants, paper.null)
        memory = joblib.Memory(self._workspace / f"parts-{store.FORMAT}" if reusable else None, verbose=0)
        key = experiment.__name__, self.run, joblib.hash(self.ratings.timestamp), code_version()
        tables = memory.cache(_part, ignore=["compute"])(key, lambda: experiment(self.setup))
        store.save(self._workspace / "tables" / self.folder, self.run, tables)
        return tables


def _part(key: Any, compute: Callable[[], Tables]) -> Tables:
    return compute()


@cache
def code_version() -> str:
    package = Path(__file__).parents[1]
    sources = [path for path in sorted(package.rglob("*.py")) if path.relative_to(package).parts[0] != "report"]
    return joblib.hash([*(path.read_bytes() for path in sources), *map(version, ["numpy", "pandas", "numba"])])


def folder_name(data: str, dataset: str | None) -> str:
    """Safe in a path and a link, and different for two files of one name."""
    if dataset:
        return dataset
    stem = re.sub(r"[^a-z0-9]+", "-", Path(data).stem.lower()).strip("-")[:40] or "ratings"
    return f"{stem}-{hashlib.sha256(os.fsencode(Path(data).expanduser().resolve())).hexdigest()[:6]}"

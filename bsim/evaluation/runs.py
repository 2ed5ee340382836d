"""A chapter's run on one data set, and result tables on disk: a folder with a CSV for each table, and run.json."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from .. import __version__
from ..errors import InputError
from ..measures import as_measure
from ..paths import STORED_RESULTS
from ..ratings import Ratings
from ..reading import as_training, load
from ..spreadsheets import read_csv, write_csv
from .result import labelled
from .significance import verdicts
from .tuning import FAMILIES, FIELD_GUIDE

FORMAT = 1


class Run:
    """The parameters of a chapter, checked.

    ratings: read from `dataset` with the options in `reading`. own: {label: measure} from `measures`, which
    may be names, measures or "file.py:name". options: folds, seed and client, for `evaluate` and `compare`.
    """

    def __init__(
        self,
        dataset: Any = "sample",
        reading: Mapping[str, Any] | None = None,
        folds: int = 5,
        seed: int = 0,
        measures: Any = (),
        scheduler: Any = None,
        workspace: str | os.PathLike | None = None,
    ) -> None:
        if not isinstance(reading, Mapping | None):
            raise InputError(f"reading must be {{option: value}}, not {reading!r}.")
        is_file, reading = not isinstance(dataset, Ratings | pd.DataFrame), reading or {}
        self.ratings = as_training(load(str(dataset), **reading) if is_file else dataset)
        self.ratings.fold_numbers(folds, seed)
        self.name, self.folds, self.seed, self.workspace = self.ratings.name, folds, seed, workspace
        self.options = {"folds": folds, "seed": seed, "client": scheduler or None}
        self.own = _own_measures(measures)
        self.folder = self.ratings.dataset or _folder_name(str(dataset) if is_file else self.ratings.checksum)
        arguments = ", ".join([repr(str(dataset)) if is_file else "...", *(f"{k}={v!r}" for k, v in reading.items())])
        self._reading = f"bsim.{'load_dataset' if self.ratings.dataset else 'read_ratings'}({arguments})"
        self.facts = {"name": self.name, "dataset": self.ratings.dataset, "checksum": self.ratings.checksum}
        self.facts |= {"folds": int(folds), "seed": int(seed), "own_measures": list(self.own)}  # type: ignore[dict-item]

    def first_fold(self) -> tuple[Ratings, Ratings]:
        return self.ratings.split(0, self.folds, self.seed)

    def check_size(self) -> None:
        ratings = self.ratings
        if len(ratings) < (least := 4 * self.folds) or len(ratings) - ratings.per_level.max() < 2:
            raise InputError(
                f"{self.name} is too small to study: tuning inside {self.folds} folds takes {least} ratings, "
                "and two that differ from the commonest value."
            )

    def code(self, model: str) -> str:
        """The lines that read these ratings and fit a model."""
        return f"import bsim\n\nratings = {self._reading}\nmodel = {model}.fit(ratings)"

    def save(self, tables: Mapping[str, pd.DataFrame], **more: Any) -> None:
        """Into the workspace, if there is one; `more` goes into run.json. Another run's tables move to `earlier`."""
        if not self.workspace:
            return
        (folder := Path(self.workspace, "tables", self.folder)).mkdir(parents=True, exist_ok=True)
        with FileLock(Path(self.workspace, "tables.lock")):
            before = Results(folder).run if (folder / "run.json").exists() else self.facts
            if any(before.get(name) != value for name, value in self.facts.items()):
                (earlier := Path(self.workspace, "earlier")).mkdir(exist_ok=True)
                folder.rename(Path(tempfile.mkdtemp(dir=earlier), self.folder))
                folder.mkdir()
                before = {}
            write_run(folder, before | self.facts | more)
            for name, table in tables.items():
                write_csv(table, folder / f"{name}.csv", float_format="%.7g")


def write_run(folder: Path, facts: Mapping[str, Any]) -> None:
    text = json.dumps({"format": FORMAT, "bsim": __version__, **facts}, indent=2)
    (folder / "run.json").write_text(text + "\n", "utf-8")


def _own_measures(given: Any) -> dict[Any, Any]:
    """A name, a list of candidates or "file.py:name" under each label; "all" stands for the field guide."""
    own = labelled(given) if given and given != "None" else {}
    if own.get("all") == "all":
        own = {label: each for label, each in own.items() if label != "all"} | {name: name for name in FIELD_GUIDE}
    for label, method in own.items():
        if any(label in family for family in FAMILIES.values()):
            raise InputError(f"The label {label!r} is taken. Give your measure another.")
        if isinstance(method, list):
            raise InputError(f"{label} is a list of candidates, which only bsim.compare can tune among. Give one.")
        as_measure(method)
    return own


def _folder_name(file: str) -> str:
    """Safe in a path and a link, and different for two files of one name."""
    stem = re.sub(r"[^a-z0-9]+", "-", Path(file).stem.lower()).strip("-")[:40] or "ratings"
    return f"{stem}-{hashlib.sha256(os.fsencode(Path(file).expanduser().resolve())).hexdigest()[:6]}"


class Results:
    """One data set's tables, by name. `stored` marks those that ship with bsim and were not computed in this run."""

    def __init__(self, folder: Path, stored: bool = False) -> None:
        self.folder, self.stored, self._tables = Path(folder), stored, dict[str, pd.DataFrame]()
        self.run = json.loads((self.folder / "run.json").read_text("utf-8"))
        if self.run["format"] > FORMAT:
            raise InputError(f"{folder} is in format {self.run['format']}; this bsim reads up to {FORMAT}.")

    def __contains__(self, name: str) -> bool:
        return (self.folder / f"{name}.csv").exists()

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            self._tables[name] = table = read_csv(self.folder / f"{name}.csv")
            if name == "differences" and "verdict" not in table:  # as release 0.1.0 wrote it
                table["verdict"], table["verdict_alone"] = (
                    verdicts(table["difference"], table[p]) for p in ("p_holm", "p")
                )
        return self._tables[name]


def gather(workspace: str | Path | None, needed: list[str]) -> dict[str, Results]:
    """Results by data set: the workspace's where they have the needed tables, else the stored ones."""
    found = {}
    for place, stored in [(STORED_RESULTS, True)] + ([(Path(workspace, "tables"), False)] if workspace else []):
        for run in sorted(place.glob("*/run.json")):
            results = Results(run.parent, stored)
            if all(name in results for name in needed):
                found[results.run["dataset"] or run.parent.name] = results
    return found


def provenance(found: dict[str, Results]) -> pd.DataFrame:
    return pd.DataFrame(
        {"data": r.run["name"], "results": "stored" if r.stored else "computed in this run"}
        | {"folds": r.run["folds"], "seed": r.run["seed"], "checksum": r.run["checksum"][:12]}
        for r in found.values()
    )

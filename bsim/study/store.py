"""Result tables on disk: a folder for each data set, with a CSV for each table and run.json."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from ..paths import STORED_RESULTS
from ..spreadsheets import read_csv, write_csv
from .paper import Tables

FORMAT = 1


class Results:
    """One data set's tables. `stored` marks those that ship with bsim and were not computed in this run."""

    def __init__(self, folder: Path, stored: bool = False) -> None:
        self.folder, self.stored = folder, stored
        self.run = json.loads((folder / "run.json").read_text("utf-8"))
        if self.run["format"] > FORMAT:
            raise InputError(f"{folder} is in format {self.run['format']}; this bsim reads up to {FORMAT}.")
        self._tables: Tables = {}

    def __contains__(self, name: str) -> bool:
        return (self.folder / f"{name}.csv").exists()

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            self._tables[name] = read_csv(self.folder / f"{name}.csv")
        return self._tables[name]


def save(folder: Path, run: dict[str, Any], tables: Tables) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "run.json").write_text(json.dumps({"format": FORMAT} | run, indent=2) + "\n", "utf-8")
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv", float_format="%.7g")


def gather(workspace: str | Path | None, needed: list[str]) -> dict[str, Results]:
    """Results by data set: this run's where they have the needed tables, else the stored ones."""
    found = {}
    places = [(STORED_RESULTS, True)] + ([(Path(workspace, "tables"), False)] if workspace else [])
    for place, stored in places:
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

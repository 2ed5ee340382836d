"""Result tables on disk: a folder for each data set, with run.json and a CSV for each table."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from .. import storage
from ..core import VERSION
from ..core.paths import STORED_RESULTS
from ..core.writing import read_csv, write_whole


class Results:
    """One data set's tables, by name: `results["curves"]`.

    Parameters
    ----------
    folder : path
    stored : bool
        They ship with bsim, and were not computed in this run.

    Attributes
    ----------
    run : dict
        The contents of run.json.
    """

    def __init__(self, folder: str | os.PathLike, stored: bool = False) -> None:
        self.folder = Path(folder)
        self.stored = stored
        self.run = json.loads((self.folder / "run.json").read_text("utf-8"))
        storage.check_format(folder, self.run.get("format"), storage.TABLES_FORMAT)
        self._tables: dict[str, pd.DataFrame] = {}

    def __contains__(self, name: str) -> bool:
        return (self.folder / f"{name}.csv").exists()

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            self._tables[name] = storage.upgraded_table(name, read_csv(self.folder / f"{name}.csv"))
        return self._tables[name]


def write_facts(folder: Path, facts: Mapping[str, object]) -> None:
    """Write run.json."""
    text = json.dumps({"format": storage.TABLES_FORMAT, "bsim": VERSION, **facts}, indent=2)
    write_whole(folder / "run.json", text + "\n")


def gather(workspace: str | os.PathLike | None, needed: list[str]) -> dict[str, Results]:
    """Return each data set's results: those of a workspace, or else the stored ones.

    Parameters
    ----------
    workspace : path or None
        The folder that other chapters saved their tables in.
    needed : list of str
        Results count only if they have all these tables.
    """
    places = [STORED_RESULTS, Path(workspace, "tables")] if workspace else [STORED_RESULTS]
    found = {}
    for place in places:
        for facts in sorted(place.glob("*/run.json")):
            results = Results(facts.parent, stored=place is STORED_RESULTS)
            if all(name in results for name in needed):
                found[results.run["dataset"] or facts.parent.name] = results
    return found


def provenance(found: Mapping[str, Results]) -> pd.DataFrame:
    """Return a table that says where some results come from.

    Parameters
    ----------
    found : dict
        As from `gather`.
    """
    return pd.DataFrame(
        {
            "data": results.run["name"],
            "results": "stored" if results.stored else "computed in this run",
            "folds": results.run["folds"],
            "seed": results.run["seed"],
            "checksum": results.run["checksum"][:12],
        }
        for results in found.values()
    )

"""`Page`: a chapter that has run. Its folder in `.work` has the notebook and the saved tables."""

import json
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import nbformat
from nbformat import NotebookNode
from papermill.translators import PythonTranslator

from .. import storage
from ..notebook.results import Results, write_facts

WIDGET = "application/vnd.jupyter.widget-view+json"


@dataclass(frozen=True)
class Data:
    """What a page says of its data. Nothing here is a path or an id."""

    name: str
    folder: str
    dataset: str | None
    checksum: str
    folds: int
    seed: int
    own_measures: list[str]
    warnings: list[str]
    shows_ids: bool
    has_ratings: bool = True

    @property
    def run(self) -> tuple[object, ...]:
        """Pages belong together only if they agree on this."""
        return self.checksum, self.folds, self.seed, self.own_measures, self.shows_ids


@dataclass(frozen=True)
class Page:
    """`summary` is the chapter's first paragraph. A page of an earlier release has no notebook."""

    folder: Path
    name: str
    title: str
    data: Data | None
    summary: str = ""
    findings: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def write(cls, folder: Path, name: str, data: Data | None, notebook: NotebookNode) -> None:
        """Keep an executed notebook. page.json comes last, and marks the chapter as finished."""
        opening = next((cell.source for cell in notebook.cells if cell.source.startswith("# ")), "")
        heading, summary, *_ = [*re.split(r"\n\s*\n", opening), ""]
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        findings = [each.metadata["bsim"] for each in outputs if "bsim" in each.get("metadata", {})]
        page = cls(folder, name, heading.removeprefix("# ") or name, data, summary, findings)
        nbformat.write(notebook, page.notebook)
        page.save()

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Open a finished chapter."""
        fields = storage.upgraded_page(json.loads((folder / "page.json").read_text("utf-8")))
        data = fields.pop("data")
        return cls(folder, data=data and Data(**data), **fields)

    def save(self) -> None:
        """Write page.json."""
        fields = asdict(self)
        del fields["folder"]
        draft = self.folder / "page.draft"
        draft.write_text(json.dumps(fields), "utf-8")
        draft.replace(self.folder / "page.json")

    @property
    def notebook(self) -> Path:
        """The executed notebook."""
        return self.folder / "notebook.ipynb"

    @property
    def link(self) -> str:
        """The page's path in the report."""
        return link_of(self.name, self.data)

    @property
    def tables(self) -> list[str]:
        """The paths in the report of the tables that it saved."""
        tables = self.folder.glob("tables/*/*.csv")
        return sorted(path.relative_to(self.folder).as_posix() for path in tables)


def link_of(name: str, data: Data | None) -> str:
    """Return the path that a chapter's page has in a report."""
    return f"{data.folder}/{name}.html" if data else f"{name}.html"


def cleaned(executed: NotebookNode, shown: Mapping[str, Any]) -> NotebookNode:
    """Copy a notebook without what could name this machine: metadata, stderr and parameters."""
    cells = []
    for cell in executed.cells:
        tags = cell.metadata.get("tags", [])
        cell.metadata = NotebookNode(tags=tags)
        if "injected-parameters" in tags:
            cell.source = PythonTranslator.codify(shown, "In this run").strip() if shown else ""
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            for output in cell.outputs:
                output.get("data", {}).pop(WIDGET, None)  # it died with its kernel
        if cell.source:
            cells.append(cell)
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})


def merge_tables(pages: Iterable[Page], target: Path) -> None:
    """Gather the pages' tables. Those of another run on a data set would pass for the first's."""
    target.mkdir(parents=True)
    for path in (path for page in pages for path in page.folder.glob("tables/*/run.json")):
        folder = target / path.parent.name
        facts = Results(path.parent).run
        before = Results(folder).run if folder.exists() else facts
        if all(before[name] == facts[name] for name in ("checksum", "folds", "seed")):
            shutil.copytree(path.parent, folder, dirs_exist_ok=True)
            write_facts(folder, facts | before)

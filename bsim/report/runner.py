"""A whole report. Pages are published only once every chapter has run, so a failure leaves the last one whole."""

import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from nbformat import NotebookNode
from tqdm import tqdm

from ..study import Study
from .chapters import PARTS, Chapter
from .kernels import in_lanes
from .pages import chapter_page, index_page

HEADINGS = {
    "method": "The method",
    "paper": "The paper's experiments",
    "using": "Using a measure",
    "beyond": "Beyond the paper (our own work)",
}
ACROSS = "Across the data sets"
LARGE = 2_000_000  # ratings


class Data(NamedTuple):
    given: str
    name: str
    folder: str
    is_file: bool
    size: int


@dataclass
class Page:
    chapter: Chapter
    data: Data | None
    findings: list[dict[str, Any]] = field(default_factory=list)

    @property
    def link(self) -> str:
        return f"{self.data.folder}/{self.chapter.name}.html" if self.data else f"{self.chapter.name}.html"

    @property
    def heading(self) -> str:
        if "workspace" in self.chapter.parameters and not self.data:
            return ACROSS
        part = HEADINGS[next((part for part in PARTS if self.chapter.number in PARTS[part]), "beyond")]
        return f"{part}: {self.data.name}" if self.data else part


def write_report(
    data: Sequence[str],
    out: Path,
    chapters: Sequence[Chapter],
    settings: Mapping[str, Any],
    missing: Sequence[str] = (),
) -> Path:
    """`settings` are notebook parameters; each chapter gets those that it has."""
    sets = [_checked(given, settings) for given in dict.fromkeys(data)]
    pages = [
        Page(chapter, each) for chapter in chapters for each in (sets if "dataset" in chapter.parameters else [None])
    ]
    first_page = {page.heading: None for page in pages}
    pages.sort(key=lambda page: list(first_page).index(page.heading))

    workspace = out / ".work"
    for leftover in ("pages", "tables"):
        shutil.rmtree(workspace / leftover, ignore_errors=True)
    (staging := workspace / "pages").mkdir(parents=True)
    for at, notebook in _executed(pages, {**settings, "workspace": str(workspace)}):
        page = pages[at]
        page.findings = _findings(notebook)
        about = page.data and f"{page.data.name}; {settings['folds']} folds, seed {settings['seed']}"
        around = {"before": pages[at - 1] if at else None, "after": pages[at + 1] if at + 1 < len(pages) else None}
        text = chapter_page(notebook, title=page.chapter.title, about=about, root="../" * bool(page.data), **around)
        (staging / page.link).parent.mkdir(exist_ok=True)
        (staging / page.link).write_text(text, "utf-8")

    (staging / "index.html").write_text(_index(pages, missing), "utf-8")
    for folder in workspace.glob("tables/*"):
        shutil.rmtree(out / "tables" / folder.name, ignore_errors=True)
        shutil.copytree(folder, out / "tables" / folder.name)
    for link in [*(page.link for page in pages), "index.html"]:
        (out / link).parent.mkdir(exist_ok=True)
        (staging / link).replace(out / link)
    return out / "index.html"


def _executed(pages: list[Page], settings: Mapping[str, Any]) -> Iterator[tuple[int, NotebookNode]]:
    """Two chapters run at a time, because starting and drawing use one core. Large data has memory for one."""
    started, bar = count(1), tqdm(total=len(pages), unit="chapter", smoothing=0, leave=False, disable=None)

    def execute(at: int) -> NotebookNode:
        page = pages[at]
        tqdm.write(f"[{next(started)}/{len(pages)}] {page.link}", sys.stderr)
        offered = {**settings, "dataset": page.data and page.data.given}
        notebook = page.chapter.execute(**{name: offered[name] for name in page.chapter.parameters if name in offered})
        bar.update()
        return notebook

    large = any(page.data.size > LARGE for page in pages if page.data)
    with bar:
        for across in False, True:  # chapters across data sets read the others' tables
            lanes: dict[Any, list[int]] = {}
            for at, page in enumerate(pages):
                if across == (page.heading == ACROSS):
                    # Chapters that share experiments share a lane, so that each experiment runs once.
                    lane = (page.data, page.chapter.number in PARTS["beyond"]) if page.data else at
                    lanes.setdefault(lane, []).append(at)
            yield from in_lanes(execute, sorted(lanes.values(), key=len, reverse=True), 1 if large else 2)


def _checked(given: str, settings: Mapping[str, Any]) -> Data:
    """Bad input should fail now, and not after five chapters."""
    study = Study(given, **{name: settings[name] for name in ("reading", "folds", "seed", "measures")})
    study.check_size()
    return Data(given, study.ratings.name, study.folder, study.ratings.dataset is None, len(study.ratings))


def _findings(notebook: NotebookNode) -> list[dict[str, Any]]:
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return [output.metadata["bsim"] for output in outputs if "bsim" in output.get("metadata", {})]


def _index(pages: list[Page], missing: Sequence[str]) -> str:
    sections: dict[str, list[Page]] = {}
    for page in pages:
        sections.setdefault(page.heading, []).append(page)
    headlines = [page for page in pages if any(found["headline"] for found in page.findings)]
    # Advice on the reader's own file comes first, then the verdict on the paper.
    headlines.sort(key=lambda page: 1 if page.data is None else 0 if page.data.is_file else 2)
    return index_page(title="Bayesian similarity, on trial", headlines=headlines, sections=sections, missing=missing)

"""A report's folder. It is published once every chapter has run, and replaces nothing that bsim did not write."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from papermill.translators import PythonTranslator

from ..errors import InputError
from ..evaluation.runs import Results, write_run
from ..paths import STORED_RESULTS, WORKBOOK
from . import pages
from .chapters import PARTS, Chapter

FORMAT = 1
TITLE = "Bayesian similarity, on trial"
HEADINGS = ["The method", "The paper's experiments", "Using a measure", "Beyond the paper (our own work)"]
SAME_RUN = ("checksum", "folds", "seed", "own_measures")


@dataclass
class Page:
    """A chapter that has run. Its folder holds this as page.json, and the tables that it saved."""

    folder: Path
    name: str
    title: str
    heading: str
    data: dict[str, Any] | None
    findings: list[dict[str, Any]]
    body: str

    @staticmethod
    def link_of(name: str, data: Mapping[str, Any] | None) -> str:
        return f"{data['folder']}/{name}.html" if data else f"{name}.html"

    @classmethod
    def write(cls, folder: Path, chapter: Chapter, data: Any, across: bool, given: Any, notebook: NotebookNode) -> None:
        for cell in notebook.cells:  # no path of this machine goes into a page
            if "injected-parameters" in cell.metadata.get("tags", []):
                shown = {
                    name: value for name, value in given.items() if value and name not in ("workspace", "scheduler")
                }
                shown |= {"dataset": Path(shown["dataset"]).name} if "dataset" in shown else {}
                shown |= {"measures": [Path(m).name for m in shown["measures"]]} if "measures" in shown else {}
                cell.source = PythonTranslator.codify(shown, "In this run").strip() if shown else ""
        notebook.cells = [cell for cell in notebook.cells if cell.source]
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        findings = [output.metadata["bsim"] for output in outputs if "bsim" in output.get("metadata", {})]
        part = next(
            (name for name, numbers in zip(HEADINGS, PARTS.values(), strict=True) if chapter.number in numbers), ""
        )
        heading = f"{part}: across the data sets" if across else f"{part}: {data['name']}" if data else part
        page = cls(Path(), chapter.name, chapter.title, heading, data, findings, pages.notebook_html(notebook))
        (draft := folder / "page.draft").write_text(json.dumps(asdict(page) | {"folder": None}), "utf-8")
        draft.replace(folder / "page.json")

    @classmethod
    def read(cls, folder: Path) -> "Page":
        return cls(**json.loads((folder / "page.json").read_text("utf-8")) | {"folder": folder})

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def link(self) -> str:
        return self.link_of(self.name, self.data)

    @property
    def tables(self) -> list[str]:
        return sorted(path.relative_to(self.folder).as_posix() for path in self.folder.glob("tables/*/*.csv"))


def merge_tables(chapters: Iterable[Page], target: Path) -> None:
    target.mkdir(parents=True)
    for run in (run for page in chapters for run in page.folder.glob("tables/*/run.json")):
        folder, facts = target / run.parent.name, Results(run.parent).run
        before = Results(folder).run if folder.exists() else facts
        if all(before[name] == facts[name] for name in SAME_RUN[:3]):  # else they would pass for the first run's
            shutil.copytree(run.parent, folder, dirs_exist_ok=True)
            write_run(folder, facts | before)


class Site:
    """`.report.json` lists the pages, and every file that was written with its hash."""

    def __init__(self, out: Path) -> None:
        self.out, self.record, self.chapters = out, out / ".report.json", out / ".work" / "chapters"
        known = json.loads(self.record.read_text("utf-8")) if self.record.exists() else self._unrecorded()
        if known["format"] > FORMAT:
            raise InputError(
                f"{out} holds a report in format {known['format']}. Upgrade bsim, or choose another --out."
            )
        self.files: dict[str, list[str]] = known["files"]
        self.earlier = [
            Page.read(self.chapters / k) for k in known["pages"] if (self.chapters / k / "page.json").exists()
        ]

    def check_free(self, names: Iterable[str]) -> None:
        for name in names:
            if (self.out / name).exists() and not self._is_ours(name):
                raise InputError(
                    f"{self.out / name} is not as bsim wrote it, so it stays. Move it, or choose another --out."
                )

    def publish(self, new: list[Page], missing: Sequence[str]) -> Path:
        """Earlier pages stay in the report, unless they are of another run on the same data."""
        runs = {page.data["folder"]: [page.data[name] for name in SAME_RUN] for page in new if page.data}
        kept = [
            page
            for page in self.earlier
            if page.link not in [each.link for each in new]
            and (not page.data or runs.get(page.data["folder"]) in (None, [page.data[name] for name in SAME_RUN]))
        ]
        shutil.rmtree(staging := self.out / ".work" / "pages", ignore_errors=True)
        merge_tables(sorted(new + kept, key=lambda page: not page.data), staging / "tables")
        _render(sorted(new + kept, key=lambda page: page.name), missing, staging)
        files = {path.relative_to(staging).as_posix(): [_digest(path)] for path in staging.rglob("*") if path.is_file()}
        self.check_free(files)

        # Recorded before and after, so that a run that is killed in between still knows its own files.
        self._write_record(
            self.files | {name: self.files.get(name, []) + own for name, own in files.items()}, new + kept
        )
        rewritten = tuple(f"{top}{folder}/" for folder in runs for top in ("", "tables/"))
        for name in [name for name in self.files if name not in files and name.startswith(rewritten)]:
            if self._is_ours(name):
                (self.out / name).unlink()
        for name in sorted(files, key=lambda name: name == "index.html"):
            (self.out / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.out / name)
        self._write_record(self.files | files, new + kept)
        for folder in {*self.chapters.iterdir()} - {page.folder for page in new + kept}:
            shutil.rmtree(folder)
        return self.out / "index.html"

    def _is_ours(self, name: str) -> bool:
        return (self.out / name).is_file() and _digest(self.out / name) in self.files.get(name, [])

    def _write_record(self, files: dict[str, list[str]], listed: list[Page]) -> None:
        record = {"format": FORMAT, "pages": [page.key for page in listed], "files": files}
        (draft := self.out / ".work" / "report.draft").write_text(json.dumps(record, indent=1), "utf-8")
        draft.replace(self.record)

    def _unrecorded(self) -> dict[str, Any]:
        """A report of release 0.1.0 has no record. Its index names its pages, and its tables have the stored names."""
        index = self.out / "index.html"
        text = index.read_text("utf-8", "replace") if index.is_file() else ""
        names = ["index.html", *re.findall(r'href="([\w/-]+\.html)"', text)] if f"<h1>{TITLE}</h1>" in text else []
        for run in self.out.glob("tables/*/run.json") if names else ():
            names += [f"tables/{run.parent.name}/{table.name}" for table in (STORED_RESULTS / "sample").iterdir()]
        files = {name: [_digest(self.out / name)] for name in names if (self.out / name).is_file()}
        return {"format": FORMAT, "pages": [], "files": files}


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:20]


def _render(listed: list[Page], missing: Sequence[str], staging: Path) -> None:
    sections: dict[str, list[Page]] = {}
    for page in listed:
        sections.setdefault(page.heading, []).append(page)
    order, docs = [page for section in sections.values() for page in section], sorted(WORKBOOK.glob("docs/*.md"))

    def resolve(data: Any, root: str, path: str) -> str | None:
        name = Path(path).name
        same = [page for page in order if f"{page.name}.ipynb" == name]
        if same:
            return root + next((page for page in same if page.data == data), same[0]).link
        if name in [doc.name for doc in docs]:
            return f"{root}docs/{Path(name).stem}.html"
        stored = path.partition("reports/results/")[2]
        if (STORED_RESULTS / stored).is_file() and ".." not in stored:
            write(f"stored/{stored}", (STORED_RESULTS / stored).read_text("utf-8"))
            return f"{root}stored/{stored}"
        return None

    def write(name: str, text: str) -> None:
        (staging / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).write_text(text, "utf-8")

    for before, page, after in zip([None, *order], order, [*order[1:], None], strict=False):
        root = "../" * bool(page.data)
        around = {"title": page.title, "page": page, "root": root, "before": before, "after": after}
        write(page.link, pages.page(page.body, partial(resolve, page.data, root), **around))
    for doc in docs:
        body = pages.MARKDOWN.render(doc.read_text("utf-8"))
        write(f"docs/{doc.stem}.html", pages.page(body, partial(resolve, None, "../"), title=doc.stem, root="../"))

    ledger = next((page for page in order if page.name.startswith("11_")), None)
    drawn = re.search(r"image/png;base64,([^\"]+)", ledger.body) if ledger else None
    context = {"title": TITLE, "pages": order, "sections": sections, "missing": missing, "docs": docs, "ledger": ledger}
    figures = {"drawn": drawn and drawn[1], "stored_figure": STORED_RESULTS.with_name("figures") / "overview.png"}
    write("index.html", pages.index_page(**context, **figures, link=partial(resolve, None, "")))

"""Running a report's chapters. One whose code, parameters, data and package are unchanged is not run again."""

import hashlib
import json
import shutil
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from filelock import FileLock, Timeout

from ..errors import InputError, check_count
from ..evaluation.runs import Run
from ..paths import STORED_RESULTS
from .chapters import Chapter
from .kernels import Kernels
from .site import Page, Site, merge_tables

LARGE = 2_000_000  # ratings: above this there is memory for one chapter at a time
SMALL = 200_000  # up to this, a study repeats its comparisons
STUDY_REPEATS = 3
# Long chapters start first, so that none runs alone at the end. While 9 compiles the kernel, 5 hardly needs it.
FIRST = (9, 5, 16, 14, 13, 12, 11, 2)


def write_report(
    data: Sequence[str],
    out: Path,
    chapters: Sequence[Chapter],
    settings: Mapping[str, Any],
    missing: Sequence[str],
    kernels: Kernels,
) -> Path:
    """`settings` are notebook parameters; each chapter gets those that it has."""
    sets = list({each["folder"]: each for each in (_checked(given, settings) for given in data)}.values())
    jobs = [(chapter, each) for chapter in chapters for each in (sets if "dataset" in chapter.parameters else [None])]
    (work := out / ".work").mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(work / "report.lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another report is being written to {out}. Wait for it, or choose another --out.") from None
    with lock:
        site = Site(out)
        site.check_free(["index.html", *(Page.link_of(chapter.name, each) for chapter, each in jobs)])
        package, started, done = _package(), count(1), dict[int, Page]()

        def run(at: int) -> None:
            (chapter, each), inputs = jobs[at], [page for page in [*done.values()] if page.data]
            own = {"dataset": each["given"], "repeats": each["repeats"]} if each else {}
            parameters = {name: value for name, value in {**settings, **own}.items() if name in chapter.parameters}
            reads = sorted(page.key for page in inputs) if _is_across(chapter) else []
            # A measure of your own can depend on anything, so its results are never reused.
            link, fresh = Page.link_of(chapter.name, each), parameters.get("measures") and uuid4().hex
            folder = work / "chapters" / _hash(package, link, chapter.sources(), parameters, each, reads, fresh)
            finished = (folder / "page.json").exists()
            sys.stderr.write(f"[{next(started)}/{len(jobs)}] {link}{' (unchanged)' * finished}\n")
            if not finished:
                shutil.rmtree(folder, ignore_errors=True)
                merge_tables(inputs if reads else [], folder / "tables")
                parameters |= {"workspace": str(folder)} if "workspace" in chapter.parameters else {}
                notebook = chapter.execute(kernels, **parameters)
                Page.write(folder, chapter, each, _is_across(chapter), parameters, notebook)
            done[at] = Page.read(folder)

        at_once = 1 if any(each["size"] > LARGE for each in sets) else 2  # starting and drawing use one core
        numbers = [chapter.number for chapter, _ in jobs]
        order = sorted(range(len(jobs)), key=lambda at: [*FIRST, numbers[at]].index(numbers[at]))
        # Chapters that read the tables come second, beside the short ones, which spend much of their time waiting.
        late = [at for at in order if _is_across(jobs[at][0]) or (numbers[at] < 5 and not jobs[at][1])]
        kernels.in_parallel(run, [at for at in order if at not in late], at_once)
        kernels.in_parallel(run, late, at_once + 1)
        return site.publish([done[at] for at in range(len(jobs))], missing)


def _is_across(chapter: Chapter) -> bool:
    """It reads the tables of the other chapters."""
    return "workspace" in chapter.parameters and "dataset" not in chapter.parameters


def _checked(given: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Bad input should fail now, and not after five chapters."""
    run = Run(given, **{name: settings[name] for name in ("reading", "folds", "seed", "measures")})
    run.check_size()
    ratings, repeats = run.ratings, settings.get("repeats")
    if repeats is None:
        repeats = STUDY_REPEATS if settings.get("recompute") and len(ratings) <= SMALL else 1
    check_count("repeats", repeats)
    rest = _hash(*(np.asarray(part).tolist() for part in (ratings.titles, ratings.notes)), ratings.position.tobytes())
    about = {
        "given": given,
        "folder": run.folder,
        "size": len(ratings),
        "repeats": repeats,
        "warnings": ratings.warnings,
    }
    return run.facts | about | {"rest": _hash(rest, np.asarray(ratings.timestamp, float).tobytes())}


def _package() -> str:
    sources = [path for path in Path(__file__).parents[1].rglob("*.py") if "workbook" not in path.parts[-3:]]
    files = [path.read_bytes() for path in sorted([*sources, *STORED_RESULTS.rglob("*.csv")])]
    return _hash(*files, *map(version, ["numpy", "pandas", "numba", "scipy"]))


def _hash(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part if isinstance(part, bytes) else json.dumps(part).encode())
    return digest.hexdigest()[:20]

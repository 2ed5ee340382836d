"""A report's folder. Nothing in it is replaced that bsim did not write, or that was changed."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from .. import storage
from ..core.errors import InputError
from .pages import Page


class ReportFolder:
    """`.report.json` lists the pages, and the hashes of every file that was written."""

    def __init__(self, out: Path) -> None:
        self.out = out
        self.work = out / ".work"
        self.chapters = self.work / "chapters"
        self._record = out / ".report.json"
        self._hashes: dict[str, list[str]] = {}
        self._pages: list[Page] = []
        if self._record.exists():
            self._read_record()
        else:
            storage.set_aside_first_release(out)

    def check_free(self, names: Iterable[str]) -> None:
        """Refuse if writing one of these files would lose something."""
        for name in names:
            if (self.out / name).exists() and not self._is_ours(name):
                raise InputError(
                    f"{self.out / name} is not as bsim wrote it, or its record is gone, so it "
                    "stays. Move it, or choose another --out."
                )

    def pages_beside(self, new: Sequence[Page]) -> list[Page]:
        """Return the earlier pages that stay: all but those of another run on the same data."""
        links = {page.link for page in new}
        runs = {page.data.folder: page.data.run for page in new if page.data}

        def is_superseded(page: Page) -> bool:
            return page.data is not None and runs.get(page.data.folder) not in (None, page.data.run)

        return [page for page in self._pages if page.link not in links and not is_superseded(page)]

    def publish(self, built: Path, pages: Sequence[Page]) -> None:
        """Move the files of a finished book into place, with its index last."""
        files = [path for path in built.rglob("*") if path.is_file()]
        hashes = {path.relative_to(built).as_posix(): [_digest(path)] for path in files}
        self.check_free(hashes)
        staging = self.work / "pages"  # on the same disk, so that each file arrives whole
        shutil.rmtree(staging, ignore_errors=True)
        shutil.copytree(built, staging)

        # Recorded before and after, so that a run that is killed between still knows its files.
        either = {name: self._hashes.get(name, []) + new for name, new in hashes.items()}
        self._write_record(self._hashes | either, pages)
        self._remove_superseded({*hashes, *(page.link for page in pages)}, pages)
        for name in sorted(hashes, key=lambda name: name == "index.html"):
            (self.out / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(self.out / name)
        self._write_record(self._hashes | hashes, pages)

        shutil.rmtree(staging)
        for folder in set(self.chapters.glob("*")) - {page.folder for page in pages}:
            shutil.rmtree(folder)
        for page in pages:
            page.save()  # in today's format

    def _remove_superseded(self, current: set[str], pages: Sequence[Page]) -> None:
        folders = {page.data.folder for page in pages if page.data}
        rewritten = tuple(f"{top}{folder}/" for folder in folders for top in ("", "tables/"))
        for name in self._hashes.keys() - current:
            if name.startswith(rewritten) and self._is_ours(name):
                (self.out / name).unlink()

    def _is_ours(self, name: str) -> bool:
        path = self.out / name
        return path.is_file() and _digest(path) in self._hashes.get(name, [])

    def _read_record(self) -> None:
        try:
            record = json.loads(self._record.read_text("utf-8"))
            storage.check_format(self._record, record["format"], storage.REPORT_FORMAT)
            self._hashes = dict(record["files"])
            folders = [self.chapters / key for key in record["pages"]]
            self._pages = [Page.read(path) for path in folders if (path / "page.json").exists()]
        except InputError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self._record} is damaged ({error}), so bsim cannot tell which files there are "
                "its own. Restore it, or choose another --out."
            ) from None

    def _write_record(self, hashes: dict[str, list[str]], pages: Sequence[Page]) -> None:
        keys = [page.folder.name for page in pages]
        record = {"format": storage.REPORT_FORMAT, "pages": keys, "files": hashes}
        draft = self.work / "report.draft"
        draft.write_text(json.dumps(record, indent=1), "utf-8")
        draft.replace(self._record)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:20]

"""The named data sets: where each is looked for, and how it is downloaded."""

import hashlib
import os
import tempfile
import zipfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..errors import InputError, check_choice
from ..paths import DATA, WORKBOOK
from ..ratings import Ratings
from .files import find_member
from .rows import read_ratings


@dataclass(frozen=True)
class Source:
    title: str
    file: str
    c: float | None = None  # Table III
    url: str | None = None
    archive_hash: str | None = None
    file_sha256: str | None = None
    archive: str | None = None  # an archive that users may place instead of the file
    options: dict[str, Any] = field(default_factory=dict)


SOURCES = {
    "sample": Source("MovieLens sample", "ratings.csv.gz"),
    "filmtrust": Source(
        "FilmTrust",
        "ratings.txt",
        0.6,
        "https://guoguibing.github.io/librec/datasets/filmtrust.zip",
        "sha256:de4a55cb4ae26f663d88e9ad1ba1fae2d0d6d7a7499e37dc5245bab470c2d13c",
    ),
    "ml-100k": Source(
        "MovieLens 100K",
        "u.data",
        0.9,
        "https://files.grouplens.org/datasets/movielens/ml-100k.zip",
        "sha256:50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229",
    ),
    "ml-1m": Source(
        "MovieLens 1M",
        "ratings.dat",
        0.9,
        "https://files.grouplens.org/datasets/movielens/ml-1m.zip",
        "sha256:a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20",
    ),
    "epinions": Source(
        "Epinions",
        "ratings_data.txt",
        0.0,
        "https://static.preferred.ai/cornac/datasets/epinions/ratings_data.zip",
        file_sha256="6da14f79369cf882911a271efd5f4575bc4292d0497ccf3190b6421a6d198e42",
    ),
    "bookcrossing": Source(
        "BookCrossing",
        "BX-Book-Ratings.csv",
        0.5,
        archive="BX-CSV-Dump.zip",
        archive_hash="md5:37d647ee9e18ba134ea6d78ee4fe5292",
        options={"unrated": 0, "sep": ";", "encoding": "latin-1", "spaces": "keep"},
    ),
    "flixster": Source("Flixster subset (not the paper's sample)", "ratings.txt", 0.0),
}


def data_home() -> Path:
    """$BSIM_DATA; else `data` in a checkout; else the user's cache."""
    if os.environ.get("BSIM_DATA"):
        return Path(os.environ["BSIM_DATA"]).expanduser()
    return _download_home()


def _download_home() -> Path:
    if (WORKBOOK / "pyproject.toml").exists():
        return DATA
    import pooch  # slow to import, and the sample does without

    return Path(pooch.os_cache("bsim"))


def locate(name: str) -> Path | None:
    """The data set's file, or the archive that holds it, if it is on this machine."""
    source = SOURCES[name]
    if name == "sample":
        return DATA / name / source.file
    homes = data_home(), _download_home()
    places = [home / name / file for home in homes for file in (source.file, source.archive) if file]
    return next((place for place in places if place.is_file()), None)


def load_dataset(name: str) -> Ratings:
    """A named data set: from $BSIM_DATA/<name>/, else from an earlier download, else downloaded."""
    check_choice("data set", name, SOURCES)
    source = SOURCES[name]
    path, options = locate(name) or _download(name), source.options
    if path.name == source.archive:
        algorithm, _, expected = str(source.archive_hash).partition(":")
        if hashlib.new(algorithm, path.read_bytes()).hexdigest() != expected:
            raise InputError(f"{path} is damaged: its {algorithm} is not {expected}. {by_hand(name)}")
        options = options | {"member": source.file}
    return replace(read_ratings(path, **options), name=source.title, dataset=name, c=source.c)


def load(data: str | os.PathLike, **options: Any) -> Ratings:
    """DATA as the command line and the notebooks take it: a data set's name, or a file."""
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"Give a data set's name or a file, not {data!r}.")
    if data in SOURCES:
        if options:
            raise InputError(f"Reading options ({', '.join(options)}) are for files, and {data} is a data set.")
        return load_dataset(str(data))
    if not Path(data).expanduser().exists():
        where = "" if Path(data).expanduser().is_absolute() else f" A relative path starts from {Path.cwd()}."
        raise InputError(f"{data} is neither a file nor a data set ({', '.join(SOURCES)}).{where}")
    return read_ratings(data, **options)


def by_hand(name: str) -> str:
    source = SOURCES[name]
    origin = f" from {source.url}" if source.url else f" (or {source.archive})" if source.archive else ""
    return f"Put the file {source.file}{origin} in the folder {data_home() / name}."


def _download(name: str) -> Path:
    """The file gets its name last, after every check, so a broken download never passes for the data."""
    import pooch

    source = SOURCES[name]
    if source.url is None:
        raise InputError(f"{source.title} is not here, and has no public download. {by_hand(name)}")
    try:  # $BSIM_DATA may be shared and read-only
        tempfile.TemporaryFile(dir=(home := data_home())).close()
    except OSError:
        home = _download_home()
    try:
        (home / name).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home / name) as scratch:
            fetch = pooch.HTTPDownloader(timeout=30)
            archive = pooch.retrieve(source.url, source.archive_hash, "data.zip", scratch, downloader=fetch)
            with zipfile.ZipFile(archive) as opened:
                content = opened.read(find_member(opened, source.title, source.file))
            if source.file_sha256 not in (None, hashlib.sha256(content).hexdigest()):
                raise ValueError("its checksum is wrong")
            whole = Path(scratch, source.file)
            whole.write_bytes(content)
            return whole.replace(home / name / source.file)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(f"Could not download {source.title}: {error}\n{by_hand(name)}") from None

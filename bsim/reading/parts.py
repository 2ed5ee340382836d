"""Choosing the part of a container that holds the ratings: a member, a sheet or a list."""

import re
import zipfile
from collections.abc import Sequence
from pathlib import PurePosixPath

from ..core.checks import check_choice
from ..core.errors import InputError
from .options import hint

DOCUMENTATION = re.compile(
    r"(read.?me|licen[cs]e|citation|changelog|terms|about|info|notes|instructions)(?![a-z])"
    r"|.*\.(md|rst|pdf|html?|docx?)$",
    re.IGNORECASE,
)


def pick_part(source: str, names: Sequence[str], option: str, given: str | None) -> str:
    """Return the part that was named, the only table, or the only one called ratings."""
    if given is not None:
        check_choice(f"{option} of {source}", given, names)
        return given
    if not names:
        raise InputError(f"{source} is empty: there are no ratings.")
    tables = [name for name in names if not DOCUMENTATION.match(_base_name(name))] or names
    if len(tables) > 1:
        tables = [name for name in tables if "rating" in _base_name(name).lower()]
    if len(tables) != 1:
        raise InputError(
            f"{source} holds {', '.join(names[:20])}. "
            f"Name the one with the ratings: {hint(option)}."
        )
    return tables[0]


def pick_member(archive: zipfile.ZipFile, source: str, given: str | None) -> str:
    """Return the path of a zip's member, which may be given by its base name."""
    files = [name for name in archive.namelist() if not name.endswith("/")]
    visible = [name for name in files if not _base_name(name).startswith(".")]
    with_that_name = [name for name in visible if _base_name(name) == given]
    if len(with_that_name) == 1:
        return with_that_name[0]
    return pick_part(source, visible, "member", given)


def _base_name(name: str) -> str:
    return PurePosixPath(name).name

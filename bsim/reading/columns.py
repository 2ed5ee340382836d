"""Finding the header, and the columns of users, items, ratings, times and titles."""

import re
from collections import Counter
from dataclasses import dataclass

from ..errors import InputError
from ..options import COLUMNS, Options, hint
from .files import HEAD, Grid

NEEDED = COLUMNS[:3]
_PEOPLE = "user customer reviewer member profile visitor reader rater client person account"
_THINGS = "item movie book product film song track article business anime game recipe joke beer hotel place"


def _with(words: str, *endings: str) -> set[str]:
    return {word + ending for word in words.split() for ending in endings}


# Names without case or punctuation. An earlier tier wins; two columns in one tier are ambiguous.
USUAL = {
    "user": [{"userid", "uid"}, _with(_PEOPLE, "id"), _with(_PEOPLE, "", "s", "name", "no", "number")],
    "item": [
        {"itemid", "iid"},
        _with(_THINGS, "id"),
        {"isbn", "isbn13", "asin", "sku", "imdbid"},
        _with(_THINGS, "", "s", "no", "number", "code"),
        _with(_THINGS, "name", "title") | {"title"},
    ],
    "rating": [
        _with(_THINGS + " user my your star", "rating") | _with("rating score star", "", "s") | {"overall"},
        {"ratingvalue", "reviewscore", "grade", "vote", "rate", "value"},
    ],
    "timestamp": [
        {"timestamp", "unixreviewtime", "ts"},
        {"datetime", "ratedat", "createdat", "daterated", "ratingdate", "reviewdate", "date"},
        {"time"},
    ],
    "title": [{"title"}, _with(_THINGS, "title", "name")],
}


@dataclass(frozen=True)
class Columns:
    position: dict[str, int]
    header: list[str] | None
    first_row: int
    width: int  # cells beyond it belong to no column

    def describe(self) -> str:
        names = {role: repr(self.header[at]) if self.header else at for role, at in self.position.items()}
        listed = ", ".join(f"{role} = {name}" for role, name in names.items())
        return f"Columns: {listed}." if self.header else f"No header; columns from 0: {listed}."


def find_columns(grid: Grid, options: Options) -> Columns:
    if grid.header is not None:
        if grid.header == [str(at) for at in range(len(grid.header))] and len(grid.header) >= 3:
            return Columns(_by_position(list(range(len(grid.header))), options, grid), None, 0, len(grid.header))
        return Columns(_by_name(grid.header, options, grid.source), grid.header, 0, len(grid.header))

    head = [[cell.strip() for cell in row] for row in grid.cells.head(HEAD).to_numpy().tolist()]
    filled = [[at for at, cell in enumerate(row) if cell] for row in head]
    shapes = Counter(tuple(cells) for cells in filled if len(cells) >= 3)
    if not shapes:
        raise InputError(
            f"{grid.source} has no row of three cells: a user, an item and a rating. Pairs without ratings "
            f"are implicit feedback, which these measures cannot use. For another delimiter use {hint('sep')}."
        )
    usual = list(shapes.most_common(1)[0][0])
    rows = [row for row, cells in enumerate(filled) if len(cells) >= 3]
    known = [sum(bool(_matches(role, head[row], options)) for role in NEEDED) for row in rows]
    # A title has words too, so a header is the row with the most known names, or one as wide as the data.
    wordy = [row for row in rows if not any(_is_number(head[row][at]) for at in filled[row][1:])]
    data = next((row for row in rows if row not in wordy and len(filled[row]) >= len(usual)), len(head))
    named = [rows[known.index(max(known))]] if max(known) >= 2 else []
    for row in named or [row for row in wordy if row < data and filled[row] == usual][-1:]:
        header = head[row][: filled[row][-1] + 1]
        return Columns(_by_name(header, options, grid.where(row)), header, row + 1, len(header))

    position = _by_position(usual, options, grid)
    # What stands above the first full row is a title, unless it has the look of a rating.
    rated = [row for row in range(data) if _is_number(head[row][position["rating"]])]
    return Columns(position, None, min([data, *rated]), max(usual[-1], *position.values()) + 1)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", re.sub(r"\(.*\)|\[.*\]", "", name).casefold())


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", cell) is not None


def _matches(role: str, header: list[str], options: Options) -> list[int]:
    given = getattr(options, role)
    if isinstance(given, str) and given in header:
        return [] if given.isdigit() else [at for at, name in enumerate(header) if name == given]
    tiers = [{_plain(given)}] if isinstance(given, str) and not given.isdigit() else USUAL[role]
    return next(filter(None, ([at for at, n in enumerate(header) if _plain(n) in tier] for tier in tiers)), [])


def _numbered(role: str, options: Options, width: int, source: str) -> int | None:
    given = getattr(options, role)
    if not str(given).lstrip("-").isdigit():
        return None
    if not 0 <= int(given) < width:
        raise InputError(f"{source} has columns 0 to {width - 1}, so {hint(role, given)} names none.")
    return int(given)


def _by_name(header: list[str], options: Options, source: str) -> dict[str, int]:
    position: dict[str, int] = {}
    listed = ", ".join(repr(name) for name in header[:20])
    for role in sorted(COLUMNS, key=lambda role: getattr(options, role) is None):
        given, numbered = getattr(options, role), _numbered(role, options, len(header), source)
        found = _matches(role, header, options) if numbered is None else [numbered]
        found = [at for at in found if at not in position.values()]
        if len(found) > 1 and role in NEEDED:
            both = " or ".join(repr(header[at]) for at in found)
            raise InputError(f"{source}: the {role} could be {both}. Name it with {hint(role)}.")
        if found:
            position[role] = found[0]
        elif given is not None:
            raise InputError(f"{source}: {hint(role, given)} names no free column among {listed}.")
    missing = [role for role in NEEDED if role not in position]
    if missing:
        raise InputError(
            f"{source}: found no {' or '.join(missing)} column among {listed}. bsim needs one row a rating; "
            f"name the columns with {', '.join(hint(role) for role in missing)}."
        )
    return {role: position[role] for role in COLUMNS if role in position}


def _by_position(usual: list[int], options: Options, grid: Grid) -> dict[str, int]:
    """User, item, rating and, if there are just four columns, time: the order of the public data sets."""
    position: dict[str, int] = {}
    for role in COLUMNS:
        given, numbered = getattr(options, role), _numbered(role, options, grid.cells.shape[1], grid.source)
        if numbered is not None and numbered not in position.values():
            position[role] = numbered
        elif given is not None:
            raise InputError(f"{grid.source} has no header, so {hint(role, given)} must be a free position.")
    free = [at for at in usual if at not in position.values()]
    roles = [role for role in COLUMNS[: 4 if len(usual) == 4 else 3] if role not in position]
    position |= dict(zip(roles, free, strict=False))
    if not set(NEEDED) <= set(position):
        raise InputError(f"{grid.source} has too few columns for a user, an item and a rating.")
    return {role: position[role] for role in COLUMNS if role in position}

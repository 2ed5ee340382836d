"""Finding the header, and the columns of users, items, ratings, times and titles."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..errors import InputError
from ..options import COLUMNS, Options, hint
from .cells import is_number, is_word, numbers_among

HEAD = 60  # rows in which the delimiter and the header are looked for
NEEDED = COLUMNS[:3]
_PEOPLE = "user customer reviewer member profile visitor reader rater client person account"
_THINGS = "item movie book product film song track article business anime game recipe joke beer hotel place artist"


def _with(words: str, *endings: str) -> set[str]:
    return {word + ending for word in words.split() for ending in endings}


# Names without case or punctuation. An earlier tier wins; two columns in one tier are ambiguous.
USUAL = {
    "user": [{"userid", "uid"}, _with(_PEOPLE, "id"), _with(_PEOPLE, "", "s", "name", "no", "number")],
    "item": [
        {"itemid", "iid"},
        _with(_THINGS, "id"),
        {"parentasin"},
        {"isbn", "isbn13", "asin", "sku", "imdbid"},
        _with(_THINGS, "", "s", "no", "number", "code"),
        {"const", "tconst", "tmdbid"},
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
COUNTS = _with("weight play playcount count click view listen quantity", "", "s")
WIDE = f"looks like a table with a row for each user and a column for each item. Read it with {hint('wide', True)}"
NOT_RATINGS = (
    "look like counts, not ratings. These measures compare how far apart two ratings are, so first turn the counts "
    "into a few levels yourself, for instance each user's quintiles."
)


@dataclass(frozen=True)
class Columns:
    position: dict[str, int]
    header: list[str] | None
    first_row: int
    width: int  # cells beyond it belong to no column
    rivals: tuple[int, ...] = ()  # without a header: other columns that could be the rating

    def describe(self) -> str:
        names = {role: repr(self.header[at]) if self.header else at for role, at in self.position.items()}
        listed = ", ".join(f"{role} = {name}" for role, name in names.items())
        return f"Columns: {listed}." if self.header else f"No header; columns from 0: {listed}."


def role_of(name: object, options: Options | None = None) -> str | None:
    """What a column of this name holds."""
    return next((role for role in COLUMNS if _matches(role, [str(name)], options or Options())), None)


def find_columns(table: Any, options: Options) -> Columns:
    head = table.head
    if table.header is not None:
        return Columns(_by_name(table.header, head, options, table.source), table.header, 0, len(table.header))
    filled = [[at for at, cell in enumerate(row) if cell] for row in head]
    if hasattr(table, "frame"):
        return _by_position(table, list(range(table.frame.shape[1])), 0, options)
    shapes = Counter(tuple(cells) for cells in filled if len(cells) >= 3)
    if not shapes:
        if not any(filled):
            raise InputError(f"{table.source} is empty: there are no ratings.")
        if "rating" in map(role_of, head[0]):
            _by_name(head[0], head[1:], options, table.source)
        raise InputError(
            f"{table.source} has no row of three cells: a user, an item and a rating. Pairs without ratings "
            f"are implicit feedback, which these measures cannot use. For another delimiter use {hint('sep')}."
        )
    usual = list(shapes.most_common(1)[0][0])
    rows = [row for row, cells in enumerate(filled) if len(cells) >= 3]
    known = [sum(bool(_matches(role, head[row], options)) for role in NEEDED) for row in rows]
    # A title has words too, so a header is the row with the most known names, or one as wide as the data.
    wordy = [row for row in rows if not any(is_number(head[row][at]) for at in filled[row][1:])]
    data = next((row for row in rows if row not in wordy and len(filled[row]) >= len(usual)), None)
    named = [rows[known.index(max(known))]] if max(known) >= 2 else []
    above = [row for row in wordy if data is None or (row < data and len(filled[row]) >= len(usual))]
    for row in named or (above[:1] if data is None else above[-1:]):
        header, where = head[row][: filled[row][-1] + 1], f"{table.source}, {table.where(row)}"
        return Columns(_by_name(header, head[row + 1 :], options, where), header, row + 1, len(header))
    return _by_position(table, usual, data or 0, options)


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    """RecBole's headers end in a type, as in user_id:token."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|:(token|float)\w*$|[\W_]", "", name[:200].casefold())


def _looks_wide(rows: list[list[str]]) -> bool:
    """From the second column on there is nothing but numbers, and the second is no more than one of the rest."""
    cells, width = [cell for row in rows for cell in row[1:]], max(map(len, rows), default=0)
    second, rest = numbers_among(row[1] for row in rows if row[1:]), numbers_among(c for row in rows for c in row[2:])
    if width < 4 or not rest or any(map(is_word, cells)):
        return False
    return len(rest) > 20 * len(rows) or (len({*second, *rest}) <= 11 and max(second, default=0) <= max(rest) <= 100)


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


def _by_name(header: list[str], rows: list[list[str]], options: Options, source: str) -> dict[str, int]:
    position: dict[str, int] = {}
    listed = ", ".join(repr(name[:40]) for name in header[:20])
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
    if missing := [role for role in NEEDED if role not in position]:
        advice = _what_else(header, rows, position)
        advice = advice or f"bsim needs one row a rating; name the columns with {', '.join(map(hint, missing))}."
        raise InputError(f"{source}: found no {' or '.join(missing)} column among {listed}. {advice}")
    return {role: position[role] for role in COLUMNS if role in position}


def _what_else(header: list[str], rows: list[list[str]], position: dict[str, int]) -> str | None:
    """What a table is that lacks a column, where naming one would be the wrong way out."""
    rows = [row for row in rows if any(row)]
    repeating = {at for at in range(len(header)) if len({row[at] for row in rows if row[at:]}) < len(rows)}
    things = {at for at, name in enumerate(header) if at == position.get("item") or _plain(name) == "name"}
    if "rating" not in position:
        if "item" not in position and _looks_wide(rows):
            return f"It {WIDE}."
        if "user" not in position and "title" in position:
            return f"It looks like a list of titles: give it beside the ratings, with {hint('titles')}."
        if counted := [name for name in header if _plain(name) in COUNTS]:
            return f"The values under {counted[0]!r} {NOT_RATINGS}"
    elif "user" not in position and things - repeating:
        other = f" If a column does hold users, name it with {hint('user')}." * bool(repeating - {*position.values()})
        return (
            "It looks like one person's list. Fit a model to many users' ratings, and pass this list to it as "
            f"recommend({{item: rating}}), with bsim.read_profile or bsim recommend DATA --profile FILE.{other}"
        )
    return None


def _by_position(table: Any, usual: list[int], data: int, options: Options) -> Columns:
    """User, item, rating and, if there are just four columns, time: the order of the public data sets."""
    head, source, position = table.head, table.source, dict[str, int]()
    for role in COLUMNS:
        given, numbered = getattr(options, role), _numbered(role, options, max(map(len, head)), source)
        if numbered is not None and numbered not in position.values():
            position[role] = numbered
        elif given is not None:
            raise InputError(f"{source} has no header, so {hint(role, given)} must be a free position.")
    if any(re.fullmatch(r"\d+:", "".join(row)) for row in head):
        raise InputError(f"{source} has its items as headings, such as '1:'. Rewrite it with the item on every row.")
    full = [row for row in head if len(row) > 2]
    if not position and _looks_wide(full[1:] if len(full) > 2 else full):
        zeros = f", and {hint('unrated', 0)} if 0 means not rated" * any("0" in row[1:] for row in full[1:])
        raise InputError(f"{source} {WIDE}{zeros}.")

    free = [at for at in usual if at not in position.values()]
    rivals = [
        at for at in free[3 - len({*position} & {*NEEDED}) :] if "rating" not in position and _could_rate(full, at)
    ]
    roles = [
        role
        for role in COLUMNS[: 4 if len(usual) == 4 and not position.keys() >= {*NEEDED} else 3]
        if role not in position
    ]
    roles += ["timestamp"] * (free == [3] and position.keys() == {*NEEDED})
    position |= dict(zip(roles, free, strict=False))
    if not set(NEEDED) <= set(position):
        raise InputError(f"{source} has too few columns for a user, an item and a rating.")
    # What stands above the first full row is a title, unless it has the look of a rating.
    rated = [row for row in range(data) if is_number("".join(head[row][position["rating"] :][:1]))]
    position = {role: position[role] for role in COLUMNS if role in position}
    return Columns(position, None, min([data, *rated]), max(usual[-1], *position.values()) + 1, tuple(rivals))


def _could_rate(rows: list[list[str]], at: int) -> bool:
    cells = [row[at] for row in rows if row[at:]]
    values = set(numbers_among(cells))
    return not any(map(is_word, cells)) and 2 <= len(values) <= 21 and max(map(abs, values)) <= 10

"""Finding the header, and each role's column: by a whole usual name, a position or an option."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import mode

from ..core.checks import InputError
from .names import columns_named_for, role_of
from .options import NO_COLUMN, Options, hint
from .shapes import (
    IS_EVENT_LOG,
    NEEDS_RATINGS,
    could_be_kinds,
    looks_wide,
    refusal,
    wide_advice,
    with_header,
    without_header,
)
from .table import Row, Table, are_positions, column_of
from .values import could_be_ratings, could_be_times, is_number, is_value, is_word, numbers_among

FEWEST_NUMBERED_ROWS = 5  # fewer could count upwards by chance


@dataclass(frozen=True)
class Columns:
    """Where in a table the ratings are. Rows and columns count from 0."""

    position: dict[str, int]  # of each role's column
    header: Row | None
    first_row: int
    width: int  # cells beyond it belong to no column

    @property
    def names(self) -> dict[str, str]:
        """The name of each role's column, if there is a header."""
        header = self.header
        return {role: header[column] for role, column in self.position.items()} if header else {}

    def describe(self) -> str:
        """Say which column was taken for what."""
        if self.header is None:
            taken = [f"{role} = {position}" for role, position in self.position.items()]
            return f"No header; columns from 0: {', '.join(taken)}."
        taken = [f"{role} = {name!r}" for role, name in self.names.items()]
        others = [repr(name) for name in self.header if name and name not in self.names.values()]
        not_used = f" Not used: {', '.join(others[:20])}." if others else ""
        return f"Columns: {', '.join(taken)}.{not_used}"


def find_columns(table: Table, options: Options) -> Columns:
    """Find the columns by the names in the header or, without one, by their order."""
    head = table.head
    if not any(map(any, head)) and not table.header:
        raise InputError(f"{table.name} is empty: there are no ratings.")
    if not table.is_file:
        if table.header is None:
            return _by_position(table, list(range(len(head[0]))), 0, options)
        position = _by_name(table.header, head, table.name, options)
        return Columns(position, table.header, 0, len(table.header))

    filled = _usually_filled(table, options)
    header_row = _find_header(head, len(filled), options)
    if header_row is not None:
        return _below_header(table, header_row, options)
    first_row = next(number for number, row in enumerate(head) if len(_filled(row)) >= len(filled))
    if head[0][:1] == [""] and are_positions(head[0][1:]) and not looks_wide(head[1:]):
        return _by_position(table, filled[1:], 1, options)  # pandas' numbers, above and beside
    return _by_position(table, filled, first_row, options)


def _filled(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row) if cell]


def _has_enough(row: Row, options: Options) -> bool:
    return len(_filled(row)) >= len(options.needed_roles)


def _usually_filled(table: Table, options: Options) -> list[int]:
    """Return the positions that most rows have filled."""
    shapes = [tuple(_filled(row)) for row in table.head if _has_enough(row, options)]
    if shapes:
        return list(mode(shapes))
    if options.events:
        raise InputError(
            f"{table.name} has no row with a user and an item. "
            f"For another delimiter use {hint('sep')}."
        )
    if "rating" in map(role_of, table.head[0]):  # its message says what else the table is
        _by_name(table.head[0], table.head[1:], table.name, options)
    raise refusal(
        f"{table.name} has no row of three cells: a user, an item and a rating. Pairs without "
        f"ratings are implicit feedback. {NEEDS_RATINGS} "
        f"For another delimiter use {hint('sep')}."
    )


def _find_header(head: Sequence[Row], width: int, options: Options) -> int | None:
    """Find the row with the most usual names, or else a row of words as wide as the data."""

    def usual_names(number: int) -> int:
        roles = options.needed_roles
        return sum(bool(columns_named_for(role, head[number], options)) for role in roles)

    def has_no_number(number: int) -> bool:
        return not any(is_value(head[number][position]) for position in _filled(head[number])[1:])

    candidates = [number for number, row in enumerate(head) if _has_enough(row, options)]
    best_named = max(candidates, key=usual_names)
    if usual_names(best_named) >= 2:
        return best_named
    wide_enough = [number for number in candidates if len(_filled(head[number])) >= width]
    first_data = next((number for number in wide_enough if not has_no_number(number)), None)
    if options.events and first_data != (wide_enough or [0])[0] + 1:  # events need no number
        return best_named if usual_names(best_named) else None
    if first_data is None:
        return next(filter(has_no_number, candidates), None)
    return max((number for number in wide_enough if number < first_data), default=None)


def _below_header(table: Table, header_row: int, options: Options) -> Columns:
    names = table.head[header_row]
    header = names[: _filled(names)[-1] + 1]
    rows = [row for row in table.head[header_row + 1 :] if any(row)]
    has_one_cell_more = all(_filled(row)[-1] == len(header) for row in rows)
    if has_one_cell_more and _count_upwards(column_of(rows, 0), by_one=False):
        header = ["", *header]  # R gives its row names no heading
    position = _by_name(header, rows, f"{table.name}, {table.where(header_row)}", options)
    return Columns(position, header, header_row + 1, len(header))


def _count_upwards(cells: Sequence[str], by_one: bool) -> bool:
    if len(cells) < FEWEST_NUMBERED_ROWS or not all(cell.isdecimal() for cell in cells):
        return False
    steps = {int(later) - int(earlier) for earlier, later in pairwise(cells)}
    return steps == {1} if by_one else min(steps) > 0


def _given_position(role: str, options: Options, width: int, source: str) -> int | None:
    """Return the position that the options give a role, if they give it as a number."""
    given = getattr(options, role)
    if not re.fullmatch("-?[0-9]+", str(given)):
        return None
    if not 0 <= int(given) < width:
        raise InputError(
            f"{source} has columns 0 to {width - 1}, so {hint(role, given)} names none."
        )
    return int(given)


def _by_name(header: Row, rows: Sequence[Row], source: str, options: Options) -> dict[str, int]:
    position: dict[str, int] = {}
    all_names = ", ".join(repr(name[:40]) for name in header[:20])
    given_first = sorted(options.roles, key=lambda role: getattr(options, role) is None)
    for role in given_first:
        numbered = _given_position(role, options, len(header), source)
        found = columns_named_for(role, header, options) if numbered is None else [numbered]
        found = [column for column in found if column not in position.values()]
        if role not in ("timestamp", "title"):
            _refuse_several(role, found, header, source)
        if found:
            position[role] = found[0]
        elif getattr(options, role) not in (None, NO_COLUMN):
            given = hint(role, getattr(options, role))
            raise InputError(f"{source}: {given} names no free column among {all_names}.")

    rest = [
        column for column, name in enumerate(header) if name and column not in position.values()
    ]
    if options.events and "event" not in position:
        _refuse_unnamed_kinds(source, header, rows, rest, options)
    missing = [role for role in options.needed_roles if role not in position]
    if missing:
        other_kind = "" if options.events else with_header(header, rows, position)
        naming = f"If a column holds it, name that with {', '.join(map(hint, missing))}."
        raise refusal(
            f"{source}: found no {' or '.join(missing)} column among {all_names}. "
            + (other_kind or naming)
        )
    return {role: position[role] for role in options.roles if role in position}


def _refuse_several(role: str, found: Sequence[int], header: Row, source: str) -> None:
    if len(found) > 1:
        names = " or ".join(repr(header[column]) for column in found)
        raise InputError(f"{source}: the {role} could be {names}. Name it with {hint(role)}.")


def _by_position(table: Table, filled: list[int], first_row: int, options: Options) -> Columns:
    """Take the columns in the public data sets' order: user, item, rating and perhaps time."""
    position = _given_positions(table, options)
    rows = [row for row in table.head[first_row:] if any(row)]
    other_kind = without_header(table.head)
    if not position and not options.events:
        other_kind = other_kind or wide_advice([row[filled[0] :] for row in rows])
    if other_kind:
        raise InputError(f"{table.name} {other_kind}")

    free = [column for column in filled if column not in position.values()]
    open_roles = [role for role in options.needed_roles if role not in position]
    if len(free) < len(open_roles):
        advice = NEEDS_RATINGS if len(filled) == 2 and not options.events else ""
        raise refusal(f"{table.name} has no column for the {open_roles[-1]}. {advice}")
    position |= dict(zip(open_roles, free, strict=False))
    spare = free[len(open_roles) :]
    _refuse_doubtful_order(table.name, rows, position, spare, options)
    if options.events:
        position |= _event_positions(table.name, rows, position, spare, options)
    elif len(filled) == 4 and spare == filled[-1:] and options.timestamp is None:
        position["timestamp"] = spare[0]

    # What stands above the first full row is a title, unless it has the look of a rating.
    above = table.head[:first_row]
    telling = position[options.needed_roles[-1]]
    rated = [
        number
        for number, row in enumerate(above)
        if is_number(column_of([row], telling)[0]) and not are_positions(row[1:])
    ]
    in_order = {role: position[role] for role in options.roles if role in position}
    width = max(filled[-1], *position.values()) + 1
    return Columns(in_order, None, min(rated, default=first_row), width)


def _given_positions(table: Table, options: Options) -> dict[str, int]:
    position: dict[str, int] = {}
    for role in options.roles:
        given = getattr(options, role)
        if given in (None, NO_COLUMN):
            continue
        numbered = _given_position(role, options, max(map(len, table.head)), table.name)
        if numbered is None or numbered in position.values():
            raise InputError(
                f"{table.name} has no header, so {hint(role, given)} must be a free position."
            )
        position[role] = numbered
    return position


def _refuse_doubtful_order(
    source: str, rows: Sequence[Row], position: dict[str, int], spare: list[int], options: Options
) -> None:
    first_column = column_of(rows, position["user"])
    if spare and options.user is None and _count_upwards(first_column, by_one=True):
        shifted = ", ".join(hint(role, position[role] + 1) for role in options.needed_roles)
        raise InputError(
            f"{source}: its first column numbers the rows. If the others follow it, use {shifted}."
        )
    if options.rating is not None or options.events:
        return
    if any(could_be_kinds(column_of(rows, column)) for column in spare):
        raise refusal(f"{source} {IS_EVENT_LOG} If it has ratings, name their {hint('rating')}.")
    rivals = [column for column in spare if could_be_ratings(column_of(rows, column))]
    if rivals:
        choices = " or ".join(hint("rating", column) for column in [position["rating"], *rivals])
        raise InputError(f"{source}: several columns could be the rating. Use {choices}.")


def _refuse_unnamed_kinds(
    source: str, header: Row, rows: Sequence[Row], rest: list[int], options: Options
) -> None:
    """Refuse to count a view like a purchase, just because their column has an unusual name."""
    for column in rest if options.event is None else []:
        if could_be_kinds(column_of(rows, column)):
            raise InputError(
                f"{source}: {header[column]!r} may hold kinds of event. If so, use "
                f"{hint('event', header[column])}. If not, set it to {NO_COLUMN!r}."
            )


def _event_positions(
    source: str, rows: Sequence[Row], position: dict[str, int], spare: list[int], options: Options
) -> dict[str, int]:
    """After the user and the item there may be a kind or an amount, and then a time."""
    found = {}
    if spare and options.timestamp is None and could_be_times(column_of(rows, spare[-1])):
        found["timestamp"] = spare[-1]
    rest = [column for column in spare if column not in found.values()]
    if not rest or options.event is not None or options.amount is not None:
        return found
    kinds = [column for column in rest if could_be_kinds(column_of(rows, column))]
    cells = column_of(rows, rest[0])
    if len(rest) == 1 and any(map(is_word, cells)):
        return found | ({"event": rest[0]} if kinds or options.weights else {})
    if len(rest) == 1 and not _describe_items(cells, column_of(rows, position["item"])):
        return found | {"amount": rest[0]}
    advice = f"{hint('amount')} for a column of amounts, or {hint('amount', NO_COLUMN)}"
    if kinds:
        advice = f"{hint('event', kinds[0])} for the kinds of event, and {hint('amount')} if any"
    raise InputError(
        f"{source} has no header to say what is in column {' and '.join(map(str, rest))}, "
        f"counted from 0. Use {advice}."
    )


def _describe_items(cells: Sequence[str], items: Sequence[str]) -> bool:
    """Tell whether numbers look like a category or a price, which each item has one of."""
    repeats = len(items) - len(set(items))
    is_one_for_each = len(set(zip(items, cells, strict=True))) == len(set(items))
    return (
        is_one_for_each
        and len(set(cells)) > 1
        and (repeats >= 5 or min(numbers_among(cells)) > 1000)
    )

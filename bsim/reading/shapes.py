"""Tables that are not one rating in each row: telling them, and reshaping wide ones and baskets."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.checks import InputError, NotRatings, as_list
from .names import AMOUNTS, EVENTS, FACTS, bare, names_a_column, role_of
from .options import Options, hint
from .table import HEAD_ROWS, Row, Table, column_of
from .values import could_be_ratings, is_number, is_word, numbers_among

NEEDS_RATINGS = "Read it with bsim.read_events (--events), and make lists with bsim.Recommender."
ARE_BASKETS = (
    "each line is a list of items. Read it with bsim.read_events(baskets=True) (--baskets)."
)
ARE_AMOUNTS = f"look like counts or amounts, not ratings. {NEEDS_RATINGS}"
IS_EVENT_LOG = f"looks like a log of events, such as views and purchases. {NEEDS_RATINGS}"
IS_WIDE = (
    "looks like a table with a row for each user and a column for each item. "
    f"Read it with {hint('wide', True)}"
)
EVENT_WORDS = re.compile(
    r"view|click|purchase|buy|bought|cart|order|play|transaction|^pv$|^fav$", re.IGNORECASE
)
BETWEEN_ITEMS = re.compile(r"\s*[,;|]\s*|(?<=\d) +(?=\d)")
LIST_OF_ITEMS = re.compile(r"[^|;]+(\|[^|;]+)+|[\w-]+(; ?[\w-]+)+|\[?\d+([, ]+\d+)+\]?")


def refusal(message: str) -> InputError:
    """Make the error for a message. Its type tells whether `read_events` would take the source."""
    return NotRatings(message) if NEEDS_RATINGS in message else InputError(message)


def without_header(rows: Sequence[Row]) -> str | None:
    """Say what the first rows of a table without a header are, if they are not ratings."""
    if any(re.fullmatch(r"\d+:", "".join(row)) for row in rows):
        return "has its items as headings, such as '1:'. Rewrite it with the item on every row."
    if are_baskets(rows):
        return f"has no ratings: {ARE_BASKETS}"
    return None


def wide_advice(rows: Sequence[Row]) -> str | None:
    """Say how to read a table without a header, if it is wide."""
    full_rows = [row for row in rows if len(row) > 2]
    below_the_top = full_rows[1:] if len(full_rows) > 2 else full_rows  # the top may hold ids
    if not looks_wide(below_the_top):
        return None
    if any("0" in row[1:] for row in below_the_top):
        return f"{IS_WIDE}, and {hint('unrated', 0)} if 0 means not rated."
    return f"{IS_WIDE}."


def with_header(header: Row, rows: Sequence[Row], position: dict[str, int]) -> str | None:
    """Say what a table is whose header has only the roles in `position`, if that can be told."""
    rows = [row for row in rows if any(row)]
    if "rating" in position:
        return None if "user" in position else _as_one_persons_list(header, rows, position)
    if "item" not in position and looks_wide(rows):
        return f"It {IS_WIDE}."
    if "user" not in position and "title" in position:
        return f"It looks like a list of titles: give it beside the ratings, with {hint('titles')}."
    for column, name in enumerate(header):
        is_free = name and column not in position.values() and {"user", "item"} <= position.keys()
        is_other = bare(name) in AMOUNTS | EVENTS | FACTS or bare(name).endswith("id")
        if is_free and not is_other and could_be_ratings(column_of(rows, column)):
            return (
                f"If {name!r} holds ratings, use {hint('rating', name)}. If not, read the rows as "
                "events: bsim.read_events (--events)."
            )
    if any(bare(name) in EVENTS for name in header):
        return f"It {IS_EVENT_LOG}"
    amounts = [name for name in header if bare(name) in AMOUNTS]
    if amounts:
        return f"The values under {amounts[0]!r} {ARE_AMOUNTS}"
    if not {"user", "item"} <= position.keys():
        return None
    return f"There is no rating: it is implicit feedback. {NEEDS_RATINGS}"


def looks_wide(rows: Sequence[Row]) -> bool:
    """Tell whether rows hold numbers alone after their first cell, with no column of items."""
    has_fourth_column = any(any(row[3:]) for row in rows)
    if not has_fourth_column or any(is_word(cell) for row in rows for cell in row[1:]):
        return False
    second = numbers_among(column_of(rows, 1))
    rest = numbers_among(cell for row in rows for cell in row[2:])
    if not rest:
        return False
    has_many_columns = len(rest) > 20 * len(rows)
    is_on_one_scale = len({*second, *rest}) <= 11 and max(second, default=0) <= max(rest) <= 100
    return has_many_columns or is_on_one_scale


def are_baskets(rows: Sequence[Row]) -> bool:
    """Tell whether rows of many lengths each list different numbers."""
    lists = [[cell for cell in row[1:] if cell] for row in rows if any(row)]
    cells = [cell for items in lists for cell in items]
    has_many_lengths = len({len(items) for items in lists}) >= 4
    has_no_repeats = all(len(set(items)) == len(items) for items in lists)
    are_ids = len(set(cells)) > 21 and all(cell.isdigit() for cell in cells)
    return has_many_lengths and has_no_repeats and are_ids


def could_be_kinds(cells: Sequence[str]) -> bool:
    """Tell whether cells hold a few short words, such as view and purchase."""
    words = {cell for cell in cells if is_word(cell)}
    are_few = 2 <= len(words) <= 12 and all(len(word) <= 25 for word in words)
    return are_few and 3 * sum(bool(EVENT_WORDS.search(word)) for word in words) >= len(words)


def are_lists_of_items(cells: Sequence[str]) -> bool:
    """Tell whether cells list items, as 20|31|42 does, and some item is in several of them."""
    lists = [_items_in(cell) for cell in set(cells) if LIST_OF_ITEMS.fullmatch(cell)]
    if len(lists) < len(set(cells)) / 5:
        return False
    lists += [[cell] for cell in set(cells) if not LIST_OF_ITEMS.fullmatch(cell)]
    # An id of parts, such as shop|42, has as many of them in every row.
    has_several_lengths = len(set(map(len, lists))) > 1
    return has_several_lengths and len(set().union(*lists)) < sum(map(len, lists))


def _as_one_persons_list(header: Row, rows: Sequence[Row], position: dict[str, int]) -> str | None:
    def repeats(column: int) -> bool:
        return len(set(column_of(rows, column))) < len(rows)

    columns = range(len(header))
    of_items = [c for c in columns if c == position.get("item") or bare(header[c]) == "name"]
    if all(repeats(column) for column in of_items):
        return None
    advice = (
        "It looks like one person's list. Fit a model to many users' ratings, and pass this list "
        "to it as recommend({item: rating}), with bsim.read_profile or "
        "bsim recommend DATA --profile FILE."
    )
    if any(repeats(column) for column in columns if column not in position.values()):
        advice += f" If a column does hold users, name it with {hint('user')}."
    return advice


def from_baskets(table: Table) -> Table:
    """Give each item of each basket a row. With a header, the other columns go along."""
    lines: list[list[Any]]
    lines = table.filled_rows() if table.is_file else table.frame.to_numpy(object).tolist()
    header = table.header
    if table.is_file and lines and names_a_column(lines[0]):
        header = lines.pop(0)
    roles = [role_of(name, Options(events=True)) for name in header or []]
    notes = [*table.notes, "Read as baskets: a user, and then their items."]
    if (
        roles.count("item") == 1
        and "user" in roles
        and max(map(len, lines), default=0) == len(roles)
    ):
        frame = pd.DataFrame(lines, columns=header, dtype=object)
        items = frame.columns[roles.index("item")]
        frame[items] = frame[items].map(_items_in)
        return Table.of_frame(frame.explode(items, ignore_index=True), table.name, notes)
    is_one_cell = not any(any(line[2:]) for line in lines)  # such as: ann<TAB>tea,milk
    pairs = [
        (user.removesuffix(":") if isinstance(user, str) else user, item)
        for user, *cells in lines
        for cell in cells
        for item in (_items_in(cell) if is_one_cell else [cell])
        if item != "" and pd.notna(item)
    ]
    frame = pd.DataFrame(pairs, columns=["user", "item"], dtype=object)
    return Table.of_frame(frame, table.name, notes)


def _items_in(cell: object) -> list[object]:
    if not isinstance(cell, str):
        return as_list(cell)
    between = r"\s*\|\s*" if "|" in cell else BETWEEN_ITEMS  # a title may hold a comma
    return list(re.split(between, cell.strip("[]")))


def from_wide(table: Table) -> Table:
    """Give each filled cell of a users-by-items table a row. Without labels, ids count from 0."""
    other_kind = without_header(table.head)
    if other_kind:
        raise InputError(f"{table.name} {other_kind}")
    cells = _cells_of_rows(table) if table.is_file else _cells_of_frame(table)

    def where(row: int) -> str:  # a user's id would end up in the notes, and in reports
        return f"user row {cells['line'].iloc[row] + 1} and item {str(cells['item'].iloc[row])!r}"

    note = "Read as a wide table, with a row for each user and a column for each item."
    long = Table.of_frame(cells.drop(columns="line"), table.name, [*table.notes, note])
    return replace(long, where=where)


def _refuse_same_labels(source: str, what: str, labels: Iterable[object]) -> None:
    for label, count in Counter(map(str, labels)).most_common(1):
        if count > 1:
            raise InputError(
                f"{source}: {count} {what}s are headed {label!r}, and their ratings would merge. "
                "Give each a heading of its own."
            )


def _cells_of_frame(table: Table) -> pd.DataFrame:
    grid = table.frame
    has_no_index = grid.index.equals(pd.RangeIndex(len(grid)))
    if table.index_columns or (
        table.header and has_no_index and _starts_with_users(table.header[0], table.head)
    ):
        grid = grid.set_index(grid.columns[0])
    _refuse_same_labels(table.name, "column", grid.columns)
    _refuse_same_labels(table.name, "row", grid.index.dropna())
    values = grid.to_numpy()
    row, column = np.nonzero(pd.notna(values) & (values != ""))
    ids = {"user": grid.index[row], "item": grid.columns[column]}
    return pd.DataFrame(ids).assign(rating=values[row, column], line=row)


def _cells_of_rows(table: Table) -> pd.DataFrame:
    rows = [row for row in table.filled_rows() if len(row) > 1]
    while len(rows) > 1 and is_word(rows[0][0]) and not any(rows[0][1:]):
        del rows[0]  # a title above the table
    header = rows.pop(0) if rows and _is_header(rows[0], rows[1:HEAD_ROWS]) else None
    if header and rows and table.is_delimited and len(table.head[0]) == len(rows[0]) - 1:
        header = ["", *header[:-1]]  # R writes no corner
    first_item = 1 if _starts_with_users(header[0] if header else None, rows) else 0
    _refuse_same_labels(table.name, "column", filter(None, (header or [])[first_item:]))
    _refuse_same_labels(table.name, "row", [row[0] for row in rows if first_item and row[0]])

    def item_of(column: int) -> Hashable:
        return column_of([header], column)[0] if header else str(column - first_item)

    cells = [
        (row[0] if first_item else str(place), item_of(column), cell, place)
        for place, row in enumerate(rows)
        for column, cell in enumerate(row)
        if cell and column >= first_item
    ]
    return pd.DataFrame(cells, columns=["user", "item", "rating", "line"])


def _is_header(top: Row, rows: Sequence[Row]) -> bool:
    labels = [cell for cell in top[1:] if cell]
    if any(map(is_word, labels)):
        return True
    has_no_gap = list(top[1 : len(labels) + 1]) == labels
    has_corner = not is_number(top[0])
    return has_no_gap and _could_be_ids(labels) and (has_corner or _exceed_ratings(labels, rows))


def _starts_with_users(corner: str | None, rows: Sequence[Row]) -> bool:
    """Tell whether the first column holds the users' ids, and not ratings."""
    if corner is not None and (
        corner.lower() in ("", "id", "name", "unnamed: 0") or role_of(corner) == "user"
    ):
        return True
    first_column = column_of(rows, 0)
    if any(map(is_word, first_column)):
        return True
    return _could_be_ids(first_column) and _exceed_ratings(first_column, rows[:HEAD_ROWS])


def _could_be_ids(cells: Sequence[str]) -> bool:
    numbers = numbers_among(cells)
    return len(set(numbers)) == len(cells) and all(number.is_integer() for number in numbers)


def _exceed_ratings(cells: Sequence[str], rows: Sequence[Row]) -> bool:
    ratings = numbers_among(cell for row in rows for cell in row[1:])
    return max(numbers_among(cells), default=0) > max(ratings, default=0)

"""Tables that are not a list of ratings. For these, naming a column would be the wrong advice."""

import re
from collections.abc import Iterable, Sequence

from ..core.errors import InputError, NotRatings
from .cells import could_be_ratings, is_word, numbers_among
from .names import AMOUNT_WORDS, AMOUNTS, EVENTS, plain, role_of
from .options import hint
from .table import Row, column_of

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
EVENT_WORDS = re.compile(r"view|click|purchase|buy|bought|cart|order|play|transaction", re.I)


def refusal(message: str) -> InputError:
    """Make the error for a message. Its type tells whether `read_events` would take the source."""
    return NotRatings(message) if NEEDS_RATINGS in message else InputError(message)


def names_a_column(names: Iterable[object]) -> bool:
    """Tell whether any of some names is a usual one for a column of users or items."""
    return any(role_of(name) in ("user", "item") for name in names)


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
    if any(plain(name) in EVENTS for name in header):
        return f"It {IS_EVENT_LOG}"
    amounts = [name for name in header if plain(name) in AMOUNTS]
    if amounts:
        return f"The values under {amounts[0]!r} {ARE_AMOUNTS}"
    if not {"user", "item"} <= position.keys():
        return None
    rest = [c for c, name in enumerate(header) if name and c not in position.values()]
    if any(
        could_be_ratings(column_of(rows, c)) and not AMOUNT_WORDS.search(plain(header[c]))
        for c in rest
    ):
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


def _as_one_persons_list(header: Row, rows: Sequence[Row], position: dict[str, int]) -> str | None:
    def repeats(column: int) -> bool:
        return len(set(column_of(rows, column))) < len(rows)

    columns = range(len(header))
    of_items = [c for c in columns if c == position.get("item") or plain(header[c]) == "name"]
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

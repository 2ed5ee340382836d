"""Telling kinds of event, amounts and times by their cells, where no usual name does."""

import re
from collections.abc import Sequence

from ..core.errors import InputError
from .cells import is_word, numbers_among
from .lookalikes import EVENT_WORDS
from .names import AMOUNT_WORDS, plain
from .options import hint
from .table import Row, column_of

DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}")
EARLIEST_TIME = 1e8  # 1973, in seconds


def roles_by_content(
    columns: Sequence[int],
    header: Row | None,
    rows: Sequence[Row],
    taken: dict[str, int],
    source: str,
) -> dict[str, int]:
    """Give roles to some more `columns`. Two that fit one role are refused."""
    found: dict[str, list[int]] = {}
    for column in columns:
        role = _role_of(column_of(rows, column), None if header is None else header[column])
        if role and role not in taken:
            found.setdefault(role, []).append(column)
    for role, fitting in found.items():
        if len(fitting) > 1 and role != "timestamp":
            names = [column if header is None else header[column] for column in fitting]
            choices = " or ".join(hint(role, name) for name in names)
            raise InputError(f"{source}: several columns could be the {role}. Use {choices}.")
    return {role: fitting[0] for role, fitting in found.items()}


def _role_of(column: Sequence[str], name: str | None) -> str | None:
    cells = [cell for cell in column if cell]
    words = {cell for cell in cells if is_word(cell)}
    if not cells:
        return None
    if all(map(DATE.match, cells)):
        return "timestamp"
    if words:
        are_events = len(words) <= 12 and all(len(word) <= 25 for word in words)
        return "event" if are_events and any(map(EVENT_WORDS.search, words)) else None
    numbers = numbers_among(cells)
    if name is not None:
        is_time = re.search("time|date", plain(name)) and min(numbers, default=0) > EARLIEST_TIME
        is_amount = AMOUNT_WORDS.search(plain(name)) and not plain(name).endswith("id")
        return "timestamp" if is_time else "amount" if is_amount else None
    if min(numbers, default=0) > EARLIEST_TIME:
        return "timestamp"
    return "amount" if any(numbers) else None

"""`read_events`: the steps from a source to `Events`. The first two are those of ratings."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ..core.checks import check_choice
from ..core.errors import InputError
from ..core.events import HAS_IT, Events
from ..core.matrix import RatingMatrix
from . import lookalikes
from .cells import factorize, is_empty
from .columns import find_columns
from .options import Options, hint
from .ratings import encode_ids, finished, read_times, reading
from .rows import Rows, drop_what_is_no_event
from .sources import open_table
from .table import FileTable, FrameTable, Table
from .titles import with_title_column
from .wide import WideTable

MOST_KINDS = 12  # that a message lists


def read_events(source: Any, **options: Any) -> Events:
    """Read clicks, plays or purchases from a file or from a Python object.

    Columns are found as `read_ratings` finds them. The events of one (user, item) become one
    pair with the largest of their weights, so a view never undoes a purchase.

    Parameters
    ----------
    source : as for `read_ratings`, or {user: list of items}
        A user and an item in each row, and perhaps a kind of event, an amount and a time.
    **options
        weights : {kind: weight}
            For a log with several kinds of event. A kind with the weight 0 is left out.
        event, amount : str or int
            The column of kinds, and that of amounts such as plays, hours or quantities.
        baskets : bool
            Each line is a user and their items.
        others
            As for `read_ratings`, but for those on ratings and their scale.

    Returns
    -------
    Events

    Examples
    --------
    >>> log = pd.DataFrame({"user": "ann", "item": "tea", "event": ["purchase", "view"]})
    >>> bsim.read_events(log, weights={"view": 1, "purchase": 4}).to_frame()
      user item  strength
    0  ann  tea       4.0
    """
    with reading():
        check_choice("events", options.get("events", True), [True])
        checked = Options.from_keywords(options | {"events": True})
        table = _open(source, checked)
        rows = Rows(table, find_columns(table, checked), checked)
        drop_what_is_no_event(rows)
        return finished(_build(rows, _weights(rows)), rows)


def _open(source: Any, options: Options) -> Table:
    if isinstance(source, Mapping) and (options.baskets or _are_baskets(source)):
        pairs = [(user, item) for user, items in source.items() for item in items]
        return _table_of(pairs, "the baskets", [])
    table = open_table(source, options)
    if options.baskets:
        return _from_baskets(table)
    if lookalikes.are_baskets(table.head):
        raise InputError(f"{table.name}: {lookalikes.ARE_BASKETS}")
    return WideTable(table) if options.wide else table


def _are_baskets(source: Mapping) -> bool:
    """Tell {user: items} from {column: cells} and from {user: {item: amount}}."""
    has_lists = all(isinstance(items, list | tuple | set) for items in source.values())
    return has_lists and not lookalikes.names_a_column(source)


def _from_baskets(table: Table) -> Table:
    if isinstance(table, FileTable):
        lines: list[list[Any]] = table.filled_rows()
    else:
        assert isinstance(table, FrameTable)
        lines = table.frame.to_numpy(object).tolist()
    if lines and lookalikes.names_a_column(lines[0][:1]):
        del lines[0]
    is_one_cell = all(len(line) <= 2 for line in lines)  # such as: ann<TAB>tea,milk

    def items_in(cell: Any) -> list[Any]:
        if isinstance(cell, str):
            return re.split(r"\s*[,;|]\s*|(?<=\d) +(?=\d)", cell) if is_one_cell else [cell]
        return list(cell) if pd.api.types.is_list_like(cell) else [cell]

    pairs = [
        (user.removesuffix(":") if isinstance(user, str) else user, item)
        for user, *cells in lines
        for cell in cells
        for item in items_in(cell)
        if item != "" and pd.notna(item)
    ]
    return _table_of(pairs, table.name, table.notes)


def _table_of(pairs: list[tuple[Any, Any]], name: str, notes: list[str]) -> Table:
    frame = pd.DataFrame(pairs, columns=["user", "item"], dtype=object)
    return FrameTable(frame, name, [*notes, "Read as baskets: a user, and then their items."])


def _weights(rows: Rows) -> np.ndarray:
    """Return the weight of each row that stays. Rows that count for nothing are left out."""
    given = rows.options.weights
    if "event" not in rows.cells:
        if given is not None:
            raise rows.refusal(f"weights need a column of kinds. Name it with {hint('event')}.")
        rows.drop(rows.value == 0, "Rows with an amount of 0")
        return np.ones(rows.kept.sum())

    column = rows.cells["event"]
    rows.drop_broken(is_empty(column), "Rows without a kind", lambda _: "an event of no kind.")
    seen_as, distinct = factorize(rows.of_kept(column))
    kinds = [str(kind) for kind in distinct]
    if given is None and len(kinds) == 1:
        return np.ones(len(seen_as))
    weight_of = {_plain(kind): weight for kind, weight in (given or {}).items()}
    missing = [kind for kind in kinds if _plain(kind) not in weight_of]
    if missing:
        example = ", ".join(f"{kind!r}: ..." for kind in kinds[:MOST_KINDS])
        raise rows.refusal(
            f"these kinds of event have no weight: {missing[:MOST_KINDS]}. Say how much each "
            f"counts, with 0 for one to leave out: weights={{{example}}} (--weights KIND=1,KIND=4)."
        )
    weights = np.zeros(len(column))
    weights[rows.kept] = np.array([weight_of[_plain(kind)] for kind in kinds], float)[seen_as]
    rows.drop(weights == 0, "Events with the weight 0")
    return rows.of_kept(weights)


def _plain(kind: object) -> str:
    return normalize("NFKC", str(kind)).strip().casefold().removesuffix(".0")


def _build(rows: Rows, weight: np.ndarray) -> Events:
    users, user = encode_ids(rows, "user")
    items, item = encode_ids(rows, "item")
    times = read_times(rows)
    pair = user.astype(np.int64) * len(items) + item
    time_rank = pd.factorize(times.values, sort=True)[0] if times.values is not None else 0 * pair
    order = np.lexsort((time_rank, pair)).astype(np.int32)
    first = np.flatnonzero(np.diff(pair[order], prepend=-1))
    latest = order[np.append(first[1:], len(order)) - 1]
    if len(latest) < len(order):
        rows.notes.append(f"{len(order):,} events make {len(latest):,} (user, item) pairs.")

    level = np.ones(len(latest), np.uint8)
    matrix = RatingMatrix(user[latest], item[latest], level, HAS_IT, (len(users), len(items)))
    matrix = replace(matrix, weight=np.maximum.reduceat(weight[order], first))
    if "amount" in rows.cells:
        total = np.add.reduceat(np.nan_to_num(rows.of_kept(rows.value))[order], first)
        # A pair without an amount, such as one that was only viewed, counts as one.
        matrix = replace(matrix, amount=np.where(total > 0, total, 1))
    given = rows.options.weights or {}
    weights = {str(kind): float(weight) for kind, weight in given.items()}
    events = Events(users, items, matrix, latest, name=rows.table.name, weights=weights or None)
    if times.values is not None:
        events = replace(events, time=times.values[latest])
    return with_title_column(events, rows, item)

"""Giving items their titles, from a column or from a second table."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..core.errors import InputError
from ..core.ids import Ids
from ..core.ratings import AnyRatings
from .cells import factorize, is_empty
from .names import ITEM_IDS, TITLES, first_tier_among, plain, role_of
from .options import Options
from .rows import Rows
from .sources import open_table
from .table import FileTable, FrameTable

MOST_COLUMNS = 50  # of a list of titles or a profile


def with_title_column(ratings: AnyRatings, rows: Rows, item: np.ndarray) -> AnyRatings:
    """Give each item its title, or its id if it has none. `item` has each row's code."""
    if "title" not in rows.cells:
        return ratings
    items = ratings.items
    column = rows.of_kept(rows.cells["title"])
    has_title = ~is_empty(column)
    title, distinct = factorize(column[has_title])
    item = item[has_title]
    last_title = np.full(len(items), -1)
    last_title[item] = title

    with_several_titles = len(np.unique(item[last_title[item] != title]))
    with_several_rows = np.count_nonzero(np.bincount(item) > 1)
    if rows.options.title is None and with_several_titles > with_several_rows / 2:
        rows.notes.append("The titles are not used: they differ within an item.")
        return ratings  # such as the headlines of reviews
    titles = items.text.to_numpy(object, copy=True)
    titles[last_title >= 0] = distinct.astype(str).to_numpy(object)[last_title[last_title >= 0]]
    return replace(ratings, titles=titles)


def with_titles(ratings: AnyRatings, source: Any) -> AnyRatings:
    """Add the titles from a file, a DataFrame or {item: title}."""
    if isinstance(source, Mapping | pd.Series):
        frame = pd.DataFrame(list(source.items()), dtype=object)
    else:
        frame = read_small_table(source)
    if frame.shape[1] < 2:
        raise InputError("titles must have two columns: the items' ids, and their titles.")
    header = [str(name) for name in frame.columns]
    title_column = find_title_column(header)
    title_column = 1 if title_column is None else title_column
    title = frame.iloc[:, title_column]

    code = _best_item_codes(frame, title_column, ratings.items)
    found = (code >= 0) & ~is_empty(title)
    if not found.any():
        raise InputError(f"None of the ids in titles is an item of {ratings.name}.")
    titles = ratings.items.text.to_numpy(object, copy=True)
    titles[code[found]] = title[found].astype(str).to_numpy(object)
    titled = len(np.unique(code[found]))
    note = f"Titles, from a second table, for {titled:,} of {len(titles):,} items."
    return replace(ratings, titles=titles, notes=(*ratings.notes, note))


def read_small_table(source: Any) -> pd.DataFrame:
    """Read a list of titles or a profile. Without a usual name, its columns are numbered."""
    table = open_table(source, Options())
    if isinstance(table, FrameTable):
        return table.frame
    assert isinstance(table, FileTable)
    rows = [row[:MOST_COLUMNS] for row in table.filled_rows() if any(row[1:])]
    for number, row in enumerate(rows[:5]):
        if any(map(role_of, row)):
            return pd.DataFrame(rows[number + 1 :]).rename(columns=dict(enumerate(row)))
    return pd.DataFrame(rows)


def find_title_column(header: list[str]) -> int | None:
    """Find the column of titles. `title` wins over such names as `original_title`."""
    usual = first_tier_among(header, [*TITLES, {"name"}])
    unusual = [c for c, name in enumerate(header) if re.search("(title|name)$", plain(name))]
    not_of_people = [column for column in unusual if role_of(header[column]) != "user"]
    return next(iter(usual or not_of_people), None)


def _best_item_codes(frame: pd.DataFrame, title_column: int, items: Ids) -> np.ndarray:
    """Return the codes from the column of ids that has the most items of the ratings."""
    others = [column for column in range(frame.shape[1]) if column != title_column]
    usual_names = set.union(*ITEM_IDS)
    named = [column for column in others if plain(str(frame.columns[column])) in usual_names]
    candidates = [items.codes(frame.iloc[:, column]) for column in named or others[:1]]
    return max(candidates, key=lambda codes: np.count_nonzero(codes >= 0))

"""`read_ratings`: the steps from a source to `Ratings`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.errors import InputError, warn
from ..core.ids import Ids
from ..core.matrix import RatingMatrix
from ..core.ratings import AnyRatings, Ratings
from ..core.scale import Scale
from . import limits
from .cells import clean_ids, factorize
from .columns import find_columns
from .options import Options, hint
from .repeats import merge_repeats
from .rows import Rows, drop_what_is_no_rating
from .scales import FEWEST_TO_JUDGE, settle_scale
from .sources import open_table
from .times import Times, as_times
from .titles import with_title_column, with_titles
from .wide import WideTable

__all__ = ["Ratings", "read_ratings"]


def read_ratings(source: Any, **options: Any) -> Ratings:
    """Read ratings from a file or from a Python object.

    The format, the columns and the scale are found by themselves. Where they could be read in
    two ways, the error names the option that settles it. `notes` of the result says what was done.

    Parameters
    ----------
    source : path, open file, DataFrame, list of triples, dict, array or sparse matrix
        A user, an item and a rating in each row; or {user: {item: rating}}.
    **options
        user, item, rating, timestamp, title : str or int
            A column's name, or its position from 0.
        scale : tuple
            (low, high), (low, high, step), or every level.
        levels : int
            Round the ratings to this many equal levels.
        unrated : float
            A value that means "not rated".
        repeats : {"last", "mean", "max"}
            The rating that a repeated (user, item) keeps.
        bad_rows : {"stop", "skip"}
            Whether to leave out broken rows, and count them.
        wide : bool
            The table has a row for each user and a column for each item.
        titles : path, DataFrame or dict
            A second table, of items and their titles.
        sep, quote, encoding, decimal, date_format, spaces, sheet, member : str
            How the file is written; the manual's page on reading has the details.

    Returns
    -------
    Ratings

    Examples
    --------
    >>> bsim.read_ratings([("ann", "Alien", 5), ("ann", "Up", 3), ("bob", "Up", 4)])
    Ratings('the DataFrame': 3 ratings, 2 users, 2 items, scale 3 to 5 in steps of 1)
    """
    if options.get("events"):
        raise InputError(f"{hint('events', True)} is for events, which bsim.read_events reads.")
    with reading():
        checked = Options.from_keywords(options)
        table = open_table(source, checked)
        if checked.wide:
            table = WideTable(table)
        rows = Rows(table, find_columns(table, checked), checked)
        drop_what_is_no_rating(rows)
        return finished(_build(rows, settle_scale(rows)), rows)


Ratings._reader = read_ratings


@contextmanager
def reading() -> Iterator[None]:
    """Turn a lack of memory into a message."""
    try:
        yield
    except MemoryError:
        raise InputError(f"The data does not fit in memory. {limits.ADVICE}") from None


def finished(ratings: AnyRatings, rows: Rows) -> AnyRatings:
    """Add the notes and the titles from a second table, and give the warnings."""
    ratings = replace(ratings, notes=(*rows.notes, *rows.warnings), warnings=tuple(rows.warnings))
    if rows.options.titles is not None:
        ratings = with_titles(ratings, rows.options.titles)
    for warning in ratings.warnings:
        warn(f"{ratings.name}: {warning}")
    return ratings


def _build(rows: Rows, scale: Scale) -> Ratings:
    users, user = encode_ids(rows, "user")
    items, item = encode_ids(rows, "item")
    _check_users(rows, len(users), len(user))
    times = read_times(rows)
    merged = merge_repeats(rows, user.astype(np.int64) * len(items) + item, scale, times)
    shape = len(users), len(items)
    matrix = RatingMatrix(user[merged.row], item[merged.row], merged.level, merged.scale, shape)
    ratings = Ratings(users, items, matrix, source_row=merged.row, name=rows.table.name)
    if times.values is not None:
        ratings = replace(ratings, time=times.values[merged.row])
    return with_title_column(ratings, rows, item)


def encode_ids(rows: Rows, role: str) -> tuple[Ids, np.ndarray]:
    """Return the different users or items, and each row's code."""
    seen_as, distinct = factorize(rows.of_kept(rows.cells.pop(role)))
    limits.check_ids(rows.table.name, len(distinct))
    try:
        ids, code = Ids.encode(clean_ids(distinct, role))
    except InputError as problem:
        raise rows.refusal(problem) from None
    return ids, code[seen_as]


def _check_users(rows: Rows, users: int, ratings: int) -> None:
    """Refuse a column of users that nothing names and in which no id comes twice."""
    if users < ratings or ratings < FEWEST_TO_JUDGE:
        return
    if rows.columns.header is None and rows.options.user is None:
        column = rows.columns.position["user"]
        raise rows.refusal(
            f"column {column} never has an id twice, so it may number the rows. "
            f"Name the column of users, even if it is that one: {hint('user')}."
        )
    rows.notes.append("Every user has one rating.")


def read_times(rows: Rows) -> Times:
    """Read the column of times, if there is one."""
    if "timestamp" not in rows.cells:
        return Times()
    try:
        times = as_times(rows.of_kept(rows.cells.pop("timestamp")), rows.options.date_format)
    except InputError as problem:
        raise rows.refusal(problem) from None
    if times.note:
        rows.notes.append(times.note)
    return times

"""What the data says against a guess. A reading that is surely wrong is refused; one that may be gives a warning."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..errors import InputError
from ..options import Options, hint
from ..scale import MAX_LEVELS, NoScale, Scale, choose_scale
from .columns import NOT_RATINGS, Columns

CODES = (-1, -9, -99, -999, 99, 999, 9999)  # the usual marks for "no answer"


def of_columns(
    columns: Columns, options: Options, user: np.ndarray, item: np.ndarray, value: np.ndarray
) -> Iterator[str]:
    """user, item: each row's codes."""
    one_each = len(user) >= 10 and user.max() + 1 == len(user)
    if one_each and not columns.header and options.user is None and columns.width > 3 and (np.diff(user) == 1).all():
        later = ", ".join(hint(role, at) for at, role in enumerate(["user", "item", "rating"], 1))
        raise InputError(f"its first column numbers the rows. If the user, item and rating follow it, use {later}.")
    if one_each:
        yield f"Every user has one rating. If that column only numbers the rows, name the users' with {hint('user')}."
    if columns.rivals:
        at, others = columns.position["rating"], " or ".join(hint("rating", rival) for rival in columns.rivals)
        of_items = np.zeros(item.max() + 1)
        of_items[item] = value
        if (len(item) > len(of_items) + 5 and (of_items[item] == value).all()) or np.ptp(value) >= MAX_LEVELS:
            raise InputError(
                f"several columns could be the rating, and column {at} does not look like it. Use {others}."
            )
        taken = f"Column {at} was taken; say so with {hint('rating', at)}, or use {others}."
        yield f"Several columns could be the rating. {taken}"


def scale_and_doubts(value: np.ndarray, options: Options) -> tuple[Scale, list[str]]:
    counts = pd.Series(value, copy=False).value_counts().sort_index()
    distinct, mark = counts.index.to_numpy(), _mark(counts) if options.unrated is None else None
    marked = f"{counts.get(mark, 0):,} ratings are {mark}. If that means not rated, use {hint('unrated', mark)}."
    tallies = (
        len(distinct) > 20 and distinct[0] >= 0 and not (distinct % 1).any() and distinct[-1] > 10 * np.median(value)
    )
    stray = f"If a stray value stretched the scale, give the right one with {hint('scale')} to find it."
    try:
        scale = choose_scale(distinct, options.scale, options.levels)
    except NoScale as error:
        if tallies:
            raise InputError(f"the values {NOT_RATINGS}") from None
        if mark or (len(value) > 2 * len(counts) and counts.nlargest(11).sum() > 0.9 * len(value)):
            raise InputError(f"{error}. {marked if mark else stray}") from None
        rounding = f"State a number of levels to round them to, such as {hint('levels', 10)}."
        raise InputError(f"the ratings look continuous: {error}. {rounding}") from None
    if options.scale is not None:
        return scale, []
    if mark is not None:
        return scale, [marked]
    if tallies:
        return scale, [f"The values {NOT_RATINGS}"]
    if options.levels is None and 2 * len(distinct) < len(scale) and len(value) > 2 * len(distinct):
        return scale, [f"Only {len(distinct)} of the scale's {len(scale)} levels occur. {stray}"]
    return scale, []


def _mark(counts: pd.Series) -> int | None:
    """A value at an end of the scale that probably stands for "not rated"."""
    values = counts.index
    if len(values) < 3:
        return None
    for end, following in (values[0], values[1]), (values[-1], values[-2]):
        if end in CODES and (values[-1] > 1 and following >= 0 if end == -1 else abs(end) > 2 * abs(following)):
            return int(end)
    pile = counts.iloc[0] >= 5 and (counts.iloc[0] > 1.2 * counts.iloc[1] or counts.iloc[0] > 0.3 * counts.sum())
    return 0 if values[0] == 0 and len(values) > 3 and pile else None

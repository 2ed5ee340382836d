"""A user has one rating of an item. This settles the pairs that come more than once."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.scale import Scale, coarsest_scale
from .names import TITLES, first_tier_among
from .options import hint
from .rows import Rows
from .times import Times

# More conflicts than this are no second thoughts: the rows rate something other than the item.
MOST_CONFLICTS = 2
MOST_CONFLICTING_SHARE = 0.1


class Merged(NamedTuple):
    """One rating for each pair, in the order of the pairs."""

    row: np.ndarray  # the pair's latest
    level: np.ndarray
    scale: Scale


def merge_repeats(rows: Rows, pair: np.ndarray, scale: Scale, times: Times) -> Merged:
    """Keep one rating of each `pair`: the latest, unless the options say otherwise."""
    level = scale.nearest_level(rows.of_kept(rows.value))
    order = np.argsort(pair, kind="stable").astype(np.int32)
    is_last = np.append(np.diff(pair[order]) != 0, True)
    if is_last.all():
        return Merged(order, level[order], scale)

    time_rank = np.zeros(len(pair), np.int8)
    if times.values is not None:
        time_rank = pd.factorize(times.values, sort=True)[0]
        order = np.lexsort((time_rank, pair)).astype(np.int32)
    latest = order[is_last]
    count = np.diff(np.flatnonzero(is_last), prepend=-1)
    first = count.cumsum() - count
    rule = rows.options.repeats
    if rule is None:
        differs = level[order] != level[latest].repeat(count)
        is_as_late = time_rank[order] == time_rank[latest].repeat(count)
        _refuse_conflicts(rows, differs, is_as_late, times)

    by_default = "last" if times.values is None else "latest"
    kept = {"mean": "mean", "max": "highest"}.get(str(rule), by_default)
    rows.notes.append(
        f"Repeated (user, item) pairs keep their {kept} rating; "
        f"left out: {len(pair) - len(latest):,}."
    )
    if rule == "max":
        return Merged(latest, np.maximum.reduceat(level[order], first), scale)
    if rule == "mean":
        means = scale.value(np.add.reduceat(level[order].astype(float), first) / count)
        scale = _scale_for_means(rows, means, scale)
        return Merged(latest, scale.nearest_level(means), scale)
    return Merged(latest, level[latest], scale)


def _refuse_conflicts(
    rows: Rows, differs: np.ndarray, is_as_late: np.ndarray, times: Times
) -> None:
    """Refuse where the latest row may well not be the rating that is meant."""
    if not differs.any():
        return
    problem = f"a (user, item) pair comes again with another rating, in {differs.sum():,} rows"
    choices = (
        f"say which rating to keep: {hint('repeats', 'last')} for the last row, or 'mean' or 'max'."
    )
    if times.is_doubtful:
        raise rows.refusal(
            f"{problem}, and it is unclear which is later. {times.note} Or {choices}"
        )
    if _items_are_titles(rows):
        raise rows.refusal(
            f"{problem}, and two items may share a title. If items have an id, name it with "
            f"{hint('item')}. Otherwise {choices}"
        )
    undecided = np.count_nonzero(differs & is_as_late)
    if undecided > max(MOST_CONFLICTS, MOST_CONFLICTING_SHARE * len(differs)):
        raise rows.refusal(f"{problem}, and no time tells which is later. Please {choices}")


def _items_are_titles(rows: Rows) -> bool:
    header = rows.columns.header
    if header is None or rows.options.item is not None:
        return False
    return bool(first_tier_among([header[rows.columns.position["item"]]], TITLES))


def _scale_for_means(rows: Rows, means: np.ndarray, scale: Scale) -> Scale:
    """Make the steps finer so that they hold the means, unless the options fix the scale."""
    if scale.holds(means).all():
        return scale
    if rows.options.scale is None and rows.options.levels is None:
        finer = coarsest_scale(np.union1d(means, scale.values))
        if finer is not None:
            rows.notes.append(f"The means need a finer scale: {finer}.")
            return finer
    rows.notes.append("The means are rounded to the nearest level.")
    return scale

"""Adding later ratings or events to earlier ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .errors import InputError
from .ids import Ids
from .matrix import RatingMatrix
from .ratings import AnyRatings, Ratings


def merged(old: AnyRatings, new: Ratings) -> AnyRatings:
    """Return both as one. A new rating replaces an old one; events combine as reading does."""
    users, user = _in_common(old.users, old.matrix.user, new.users, new.matrix.user)
    items, item = _in_common(old.items, old.matrix.item, new.items, new.matrix.item)
    pair = user.astype(np.int64) * len(items) + item
    order = np.argsort(pair, kind="stable")
    first = np.flatnonzero(np.diff(pair[order], prepend=-1))
    last = order[np.append(first[1:], len(order)) - 1]

    def combined(how: np.ufunc, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return how.reduceat(np.concatenate([one, other])[order], first)

    level = np.concatenate([old.matrix.level, old.scale.level(new.matrix.rating)])[last]
    shape = len(users), len(items)
    matrix = RatingMatrix(user[last], item[last], level, old.scale, shape, old.matrix.printed_c)
    if old.matrix.weight is not None and new.matrix.weight is not None:
        matrix = replace(matrix, weight=combined(np.maximum, old.matrix.weight, new.matrix.weight))
    if old.matrix.amount is not None:
        amount = np.ones(len(new)) if new.matrix.amount is None else new.matrix.amount
        matrix = replace(matrix, amount=combined(np.add, old.matrix.amount, amount))

    rows = np.concatenate([old.source_row, old.source_row.max() + 1 + new.source_row])
    time = None if old.time is None else combined(np.fmax, old.time, _times_like(old.time, new))
    changes = {"users": users, "items": items, "matrix": matrix, "source_row": rows[last]}
    return replace(old, **changes, time=time, titles=_titles(items, old, new))


def _in_common(
    old: Ids, old_codes: np.ndarray, new: Ids, new_codes: np.ndarray
) -> tuple[Ids, np.ndarray]:
    """Return the ids of both, and both's codes among those."""
    known = old.codes(new.text)
    if (known[new_codes] >= 0).all():
        return old, np.concatenate([old_codes, known[new_codes]])
    ids, code = Ids.encode(old.given.append(new.given))
    return ids, np.concatenate([code[old_codes], code[len(old) + new_codes]])


def _times_like(times: np.ndarray, new: Ratings) -> np.ndarray:
    """Return the new times. Without any, the new rows count as the latest."""
    if new.time is None:
        return np.full(len(new), pd.Series(times).max(), times.dtype)
    if (new.time.dtype.kind == "M") != (times.dtype.kind == "M"):
        raise InputError("Of the old and the new times, one are dates and the other numbers.")
    return new.time


def _titles(items: Ids, old: Ratings, new: Ratings) -> np.ndarray | None:
    if old.titles is None:
        return None
    titles = items.text.to_numpy(object, copy=True)
    for part in new, old:  # an item keeps its title
        if part.titles is not None:
            code = items.codes(part.items.text)
            titles[code[code >= 0]] = part.titles[code >= 0]
    return titles

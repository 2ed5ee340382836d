"""Later data of the same kind: read as the earlier was, and added to it."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.checks import InputError, warn
from ..core.ids import UNKNOWN, Ids
from ..core.log import Log, joined, times_like
from ..core.ratings import AnyRatings, Events, Ratings
from .options import EVENT_ROLES, NEEDED_ROLES, ROLES, Options, hint
from .read import read, repeats_rule
from .rows import plain_kind

TIDY_COLUMNS = {*ROLES, *EVENT_ROLES, "strength"}
MANY_ROWS = 10  # this many do not all equal earlier ones by chance


def read_like(earlier: Ratings, source: object) -> Ratings:
    """Read more data with the earlier options: ratings on its scale, or events with its weights."""
    if isinstance(source, Ratings):
        if isinstance(source, Events) != isinstance(earlier, Events):
            raise InputError(f"Of {earlier.name} and {source.name}, only one has ratings.")
        return _in_the_order_of(earlier, source)
    options = dict(earlier.reading)
    if isinstance(earlier, Events):
        options["events"] = True
    else:
        options["scale"] = earlier.log.scale
        if "levels" in options:
            options["levels"] = len(earlier.log.scale)
    # A named column that is not needed may be missing: `Options.earlier` still prefers it.
    for role in set(TIDY_COLUMNS) - set(NEEDED_ROLES):
        if options.get(role) == options.get("earlier", {}).get(role):
            options.pop(role, None)
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        options = _for_an_object(options, source)
    return read(source, Options(**options))


def _for_an_object(options: dict[str, object], source: object) -> dict[str, object]:
    """Drop what told how a file was laid out, for rows that are written in bsim's own terms."""
    names = set(source.columns) if isinstance(source, pd.DataFrame) else set()
    if not names <= TIDY_COLUMNS:
        return options
    layout = [name for name in (*TIDY_COLUMNS, "wide", "baskets") if options.get(name) not in names]
    return {name: value for name, value in options.items() if name not in layout}


def _in_the_order_of(earlier: Ratings, new: Ratings) -> Ratings:
    """Settle dates that could have the day or the month first, as the earlier ones did."""
    found = new.reading.get("earlier", {})
    day_first = earlier.reading.get("earlier", {}).get("day_first")
    form = earlier.reading.get("date_format", "")
    if "%d" in form and "%m" in form and not form.startswith("%Y"):
        day_first = form.index("%d") < form.index("%m")
    if new.log.time is not None or "either_order" not in found or day_first is None:
        return new
    time = found["either_order"][day_first][new.log.position]
    return replace(new, log=replace(new.log, time=time).sorted())


def extended(old: AnyRatings, source: object) -> AnyRatings:
    """Return what reading the old rows and the new together would give."""
    new = read_like(old, source)
    if not len(new):
        return old
    users, old_user, new_user = _in_common(old.users, old.log.user, new.users, new.log.user)
    items, old_item, new_item = _in_common(old.items, old.log.item, new.items, new.log.item)
    before = replace(old.log, user=old_user, item=old_item, shape=(len(users), len(items)))
    level = before.scale.level(new.log.scale.values[new.log.level])
    added = replace(new.log, user=new_user, item=new_item, level=level, time=_times(old, new))
    if isinstance(old, Events):
        added = _with_weights_of(old, new, added)
    rule = repeats_rule(Options(**old.reading))
    if isinstance(old, Events) or "mean" in rule:  # otherwise a row given twice changes nothing
        is_repeat = _were_given_before(before, added, has_times=new.log.time is not None)
        if is_repeat.any():
            warn(f"{new.name}: {is_repeat.sum():,} rows were given before, and are left out.")
            added = added.take(~is_repeat)
    if not len(added):
        return old
    log = joined(before, added, rule)
    zones = tuple(sorted({*old.zones, *new.zones}))
    titles = _titles(items, old, new)
    return replace(old, users=users, items=items, log=log, titles=titles, zones=zones)


def _in_common(
    old: Ids, old_codes: np.ndarray, new: Ids, new_codes: np.ndarray
) -> tuple[Ids, np.ndarray, np.ndarray]:
    """Return the ids of both, and each one's codes among those."""
    known = old.codes(new.text)[new_codes]
    if (known != UNKNOWN).all():
        return old, old_codes, known
    ids, code = Ids._encode(old.given.append(new.given))
    return ids, code[old_codes], code[len(old) + new_codes]


def _times(old: Ratings, new: Ratings) -> np.ndarray | None:
    """Return the new rows' times. Without any, they count as the latest."""
    if old.log.time is None:
        return new.log.time
    if new.log.time is not None:
        return times_like(old.log.time, new.log.time)
    doubt = new.reading.get("earlier", {}).get("doubt")
    if doubt:
        raise InputError(f"{old.name} has times, and so {new.name} needs them. {doubt}")
    return np.full(len(new.log), pd.Series(old.log.time).max(), old.log.time.dtype)


def _with_weights_of(old: Ratings, new: Ratings, rows: Log) -> Log:
    """Give events of one kind the earlier weight of that kind, and refuse weights that disagree."""
    known, brought = _weights_by_kind(old), _weights_by_kind(new)
    if "weights" in old.reading and "weights" not in new.reading:
        if brought and brought.keys() <= known.keys():
            weight = np.full(len(rows), known[next(iter(brought))])
            return replace(rows, weight=weight).take(weight > 0)
    elif "weights" in old.reading:
        if all(known.get(kind, weight) == weight for kind, weight in brought.items()):
            return rows
    elif (not known or not brought or known == brought) and np.all(rows.weight == 1):
        return rows
    raise InputError(
        f"The kinds of event in {new.name} have the weights {brought}, and those in {old.name} "
        f"{known}. Read both with the same {hint('weights')}."
    )


def _weights_by_kind(events: Ratings) -> dict[str, float]:
    lone_kind = dict.fromkeys(events.reading.get("earlier", {}).get("kinds", []), 1.0)
    weights = events.reading.get("weights") or lone_kind
    return {plain_kind(kind): weight for kind, weight in weights.items()}


def _were_given_before(old: Log, new: Log, has_times: bool) -> np.ndarray:
    """Tell which rows come from a file that is given twice, or that overlaps the one before.

    One row may well equal an earlier one. So rows count as given before only if all that lie in
    the past do; or without times, if they are the very rows of the last update.
    """
    nothing = np.zeros(len(new), bool)
    if has_times and old.time is not None and new.time is not None:
        candidates = old.take(old.time >= pd.Series(new.time).min())
    elif len(new) > 1 and new.amount is not None:
        candidates = old.take(old.position > old.position.max() - np.ptp(new.position) - 1)
    else:
        return nothing
    names = ["user", "item", "level", "weight", "amount", *(["time"] if has_times else [])]
    before, added = (pd.DataFrame({n: getattr(log, n) for n in names}) for log in (candidates, new))
    both = pd.concat([before, added]).astype({"weight": float, "amount": float})
    content = both.groupby(names, dropna=False, sort=False).ngroup().to_numpy()
    is_known = np.isin(content[len(before) :], content[: len(before)])
    if is_known.all():
        return is_known
    if not has_times or is_known.sum() < MANY_ROWS:
        return nothing
    is_past = added["time"] < before["time"].max()
    return is_known if is_known[is_past].all() and is_past.any() else nothing


def _titles(items: Ids, old: Ratings, new: Ratings) -> np.ndarray | None:
    if old.titles is None and new.titles is None:
        return None
    titles = items.text.to_numpy(object, copy=True)
    for part in new, old:  # an item keeps its title
        if part.titles is not None:
            code = items.codes(part.items.text)
            titles[code[code >= 0]] = part.titles[code >= 0]
    return titles

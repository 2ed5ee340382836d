"""`read_ratings`: from a table's rows to `Ratings`. Nothing is dropped in silence."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, warn
from ..options import MAX_IDS, MAX_RATINGS, Options, hint
from ..ratings import Ids, Ratings
from ..scale import Scale
from . import cells, doubts
from .columns import find_columns, role_of
from .files import open_table
from .tables import Table, WideTable

TOTAL = re.compile(r"(grand |sub)?(totals?|sum|mean|average|count)\W*", re.IGNORECASE)


def read_ratings(source: Any, **options: Any) -> Ratings:
    """From a file, a DataFrame, a list of triples, {user: {item: rating}}, an array or a sparse matrix.

    `bsim.options.Options` lists the options. `.notes` says what was done; a doubtful guess is also a warning.
    """
    chosen = Options.checked(options)
    table = open_table(source, chosen)
    if chosen.wide:
        table = WideTable(table)
    if not table.head:
        raise InputError(f"{table.source} is empty: there are no ratings.")
    rows = _Rows(table, chosen)
    rows.drop_what_is_no_rating()
    ratings = rows.ratings()
    if chosen.titles is not None:
        ratings = _with_titles(ratings, chosen.titles)
    for doubt in ratings.warnings:
        warn(f"{ratings.name}: {doubt}")
    return ratings


class _Rows:
    """The rows that are still in, and the account of those that are not."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options = table, options
        self.columns = columns = find_columns(table, options)
        self.notes, self.doubts = [*table.notes, columns.describe()], list[str]()
        if above := sum(map(any, table.head[: max(columns.first_row - bool(columns.header), 0)])):
            self.notes.append(f"Lines above the table, left out: {above}.")
        trim = options.spaces != "keep"
        found, self.too_long = table.columns(columns.position.values(), columns.first_row, columns.width, trim)
        self.column = {role: found[at] for role, at in columns.position.items()}
        self._check_limit("rows", len(self.too_long), MAX_RATINGS)
        self.value, self.unreadable = cells.numbers(self.column["rating"], options.decimal)
        self.kept = np.ones(len(self.value), bool)

    def drop(self, rows: np.ndarray, what: str) -> None:
        if count := int((rows & self.kept).sum()):
            self.notes.append(f"{what}, left out: {count:,} (first at {self._where((rows & self.kept).argmax())}).")
            self.kept &= ~rows

    def refuse(self, rows: np.ndarray, what: str, problem: Callable[[int], str]) -> None:
        """Skipping is offered for a few broken rows. If many are, the reading is wrong, and skipping would hide it."""
        rows = rows & self.kept
        if rows.any() and self.options.bad_rows != "skip":
            first, few = int(rows.argmax()), rows.sum() <= max(self.kept.sum() / 5, 1)
            skip = f" To leave out such rows ({rows.sum():,} here), use {hint('bad_rows', 'skip')}." * bool(few)
            raise InputError(f"{self.table.source}, {self._where(first)}: {problem(first)}{skip}")
        if rows.sum() > max(self.kept.sum() / 5, 1):
            self.doubts.append(f"{what} were left out: {rows.sum():,} of {self.kept.sum():,}.")
        self.drop(rows, what)

    def drop_what_is_no_rating(self) -> None:
        user, item, rating = (self.column[role] for role in ("user", "item", "rating"))
        no_user, no_item, columns = cells.is_empty(user), cells.is_empty(item), self.columns
        self.drop(no_user & no_item & cells.is_empty(rating), "Blank rows")
        if columns.header and self.table.header is None:
            names = [columns.header[columns.position[role]] for role in ("item", "rating")]
            self.drop((item.isin(names[:1]) & rating.isin(names[1:])).to_numpy(), "Repeats of the header")
        self._check_some_left()
        self.drop(self._totals(), "Rows of totals")
        crowded = f"more cells than the table's {columns.width} columns. Quote any cell that holds the delimiter."
        self.refuse(self.too_long, "Rows with too many cells", lambda _: crowded)
        self.refuse(self.unreadable, "Rows whose rating is no number", self._why_no_number)
        self.drop(np.isnan(self.value), "Rows without a rating")
        if self.options.unrated is not None:
            self.drop(self.value == self.options.unrated, f"Rows marked {self.options.unrated:g}, not rated")
        self.refuse(
            no_user | no_item,
            "Rows without a user or an item",
            lambda at: f"a rating with no {'user' if no_user[at] else 'item'}.",
        )
        self._check_some_left()

    def ratings(self) -> Ratings:
        (users, user), (items, item) = self._ids()
        try:
            self.doubts += doubts.of_columns(self.columns, self.options, user, item, self._of_kept(self.value))
            scale, more = doubts.scale_and_doubts(self._of_kept(self.value), self.options)
        except InputError as error:
            raise InputError(f"{self.table.source}: {error}") from None
        self._keep_to(scale)
        if self.kept.sum() < len(user):
            (users, user), (items, item) = self._ids()
        self._check_limit("users or items", max(len(users), len(items)), MAX_IDS)
        level, timestamp = scale.nearest_level(self._of_kept(self.value)), None
        del self.value
        if "timestamp" in self.column:
            timestamp, note = cells.times(self._of_kept(self.column.pop("timestamp")), self.options.date_format)
            self.notes += [note] if note else []
        order = self._latest(user.astype(np.int64) * len(items) + item, timestamp)
        titles, doubted = self._titles(items, item) if "title" in self.column else None, (*self.doubts, *more)
        arrays = user[order], item[order], level[order], scale, order, None if timestamp is None else timestamp[order]
        return Ratings(users, items, *arrays, titles, self.table.source, (*self.notes, *doubted), warnings=doubted)

    def _totals(self) -> np.ndarray:
        """Among the last rows: one that adds up the rest, or is labelled so and holds no rating that occurs above."""
        found = np.zeros(len(self.kept), bool)
        for at in np.flatnonzero(self.kept)[-3:]:
            labels, above = [str(self.column[role].iloc[at]) for role in ("user", "item")], self.value[:at]
            is_sum = at > 9 and np.fmax.reduce(above) < self.value[at] == np.nansum(above)  # the sum last: it copies
            found[at] = is_sum or (any(map(TOTAL.fullmatch, labels)) and ("" in labels or self.value[at] not in above))
        return found

    def _why_no_number(self, at: int) -> str:
        rating = self.column["rating"]
        cell, most = str(rating.iloc[at])[:60], self.unreadable.sum() > self.kept.sum() / 2
        words = rating[self.unreadable & self.kept].astype(str).unique().tolist()
        if most and len(words) <= 11 and not re.search(r"\d", cell):
            example = ", ".join(f"{word!r}: ..." for word in words)
            return (
                "the ratings are words. Number them from worst to best in the file, or in pandas: "
                f"frame[column].map({{{example}}})."
            )
        comma = f" If its comma is a decimal one, use {hint('decimal', ',')}." * cells.is_number(cell)
        other = f" If another column holds the ratings, name it with {hint('rating')}." * bool(most)
        return f"the rating {cell!r} is not a plain number.{comma or other}"

    def _keep_to(self, scale: Scale) -> None:
        given, levels, distinct = self.options.scale, self.options.levels, pd.unique(self._of_kept(self.value))
        self.refuse(
            np.isin(self.value, distinct[~scale.holds(distinct, between_levels=levels is not None)]),
            "Rows off the scale",
            lambda at: (
                f"the rating {self.value[at]:g} is off the scale {scale}. Give low,high,step with "
                f"{hint('scale')}, or use {hint('unrated')} if it means 'not rated'."
            ),
        )
        self._check_some_left()
        self.notes.append(f"Scale, {'inferred' if given is None else 'as given'}: {scale}.")
        if levels is not None:
            self.notes.append(f"Ratings are rounded to the nearest of these {levels} levels.")

    def _latest(self, pairs: np.ndarray, timestamp: np.ndarray | None) -> np.ndarray:
        """The latest row of each pair, in the order of the pairs."""
        order = np.argsort(pairs, kind="stable").astype(np.int32)
        last = np.append(np.diff(pairs[order]) != 0, True)
        if repeats := len(last) - int(last.sum()):
            if timestamp is not None:
                order = np.lexsort((pd.factorize(timestamp, sort=True)[0], pairs)).astype(np.int32)
            which = "last" if timestamp is None else "latest"
            self.notes.append(f"Repeated (user, item) pairs keep their {which} rating; left out: {repeats:,}.")
            header = self.columns.header
            by_title = header and re.search("title|name", header[self.columns.position["item"]], re.IGNORECASE)
            if by_title or (repeats > len(last) / 2 and self.options.item is None):
                self.doubts.append(f"{repeats:,} rows repeat a pair. If items have an id, name it with {hint('item')}.")
        return order[last]

    def _titles(self, items: Ids, item: np.ndarray) -> np.ndarray | None:
        title = self._of_kept(self.column["title"])
        given = ~cells.is_empty(title)
        code, texts = pd.factorize(title[given])
        last, item = np.full(len(items), -1), item[given]
        last[item] = code
        if self.options.title is None and len(np.unique(item[last[item] != code])) > (np.bincount(item) > 1).sum() / 2:
            self.notes.append("The titles are not used: they differ within an item.")
            return None
        return np.where(last < 0, items.text.to_numpy(object), np.append(texts.astype(str).to_numpy(object), "")[last])

    def _ids(self) -> list[tuple[Ids, np.ndarray]]:
        return [Ids.encode(cells.ids(self._of_kept(self.column[role]))) for role in ("user", "item")]

    def _of_kept(self, column: Any) -> Any:
        return column if self.kept.all() else column[self.kept]  # a mask would copy it

    def _where(self, at: Any) -> str:
        return self.table.where(self.columns.first_row + int(at))

    def _check_limit(self, what: str, count: int, limit: int) -> None:
        if count > limit:
            raise InputError(
                f"{self.table.source} has {count:,} {what}; the limit is {limit:,}. Take a sample of users."
            )

    def _check_some_left(self) -> None:
        if not self.kept.any():
            raise InputError(f"{self.table.source} is empty: there are no ratings. {' '.join(self.notes)}")


def small_frame(source: Any) -> pd.DataFrame:
    """A list of titles or one person's ratings. Its columns are numbered unless the first row has a usual name."""
    table = open_table(source, Options())
    if hasattr(table, "frame"):
        return table.frame
    rows = [[cell.strip() for cell in row[:50]] for row in table.rows() if any(row[1:])]
    top = next((at for at, row in enumerate(rows[:5]) if any(map(role_of, row))), None)
    return (
        pd.DataFrame(rows) if top is None else pd.DataFrame(rows[top + 1 :]).rename(columns=dict(enumerate(rows[top])))
    )


def _with_titles(ratings: Ratings, source: Any) -> Ratings:
    frame = pd.DataFrame(list(source.items())) if isinstance(source, Mapping | pd.Series) else small_frame(source)
    if frame.shape[1] < 2:
        raise InputError("titles must have two columns: the items' ids, and their titles.")
    columns = [frame.iloc[:, at] for at in range(frame.shape[1])]
    title = next((each for each in columns if re.search("title|name", str(each.name), re.IGNORECASE)), columns[1])
    keys = [each for each in columns if each is not title]
    code = max(
        map(ratings.items.codes, [k for k in keys if role_of(k.name) == "item"] or keys[:1]),
        key=lambda c: (c >= 0).sum(),
    )
    if not (found := (code >= 0) & ~cells.is_empty(title)).any():
        raise InputError(f"None of the ids in titles is an item of {ratings.name}.")
    titles = ratings.items.text.to_numpy(object, copy=True)
    titles[code[found]] = title[found].astype(str).to_numpy(object)
    note = f"Titles, from a second table, for {len(np.unique(code[found])):,} of {len(titles):,} items."
    return replace(ratings, titles=titles, notes=(*ratings.notes, note))

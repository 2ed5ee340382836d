"""The compiled core: walk one user's co-ratings, turn the sums into similarities, and hand those to `selection`.

A built-in measure arrives as two function pointers, so this file compiles once for all of them.
"User" and "item" name roles: item-based models pass the transposed ratings.
Indices are unsigned in the hot loops, which spares a test for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types, uint64

from .compiling import compiled, inlined, inner
from .lanes import load, lowest_bit, prefetch, store, view
from .selection import POSITION, Sums, Tables, rank_pairs, sum_nearest


class CoRating(NamedTuple):
    """Two ratings of one item, as a measure's `terms` sees them."""

    a: float
    b: float
    steps: float  # |a - b| in levels
    own: float  # the measure's value for rating a
    item_value: float  # the measure's value for the item
    item_mean: float
    item_sd: float
    item_count: float
    low: float
    high: float
    step: float


class Profiles(NamedTuple):
    """The users whose neighbours are sought: row r has the entries start[r]:start[r + 1]."""

    start: np.ndarray
    item: np.ndarray
    level: np.ndarray
    value: np.ndarray
    stats: np.ndarray  # count, mean, sd
    known: bool  # row r is training user r, and so not its own neighbour


class Raters(NamedTuple):
    """Each item's raters, in groups that gave one level: a group shares its terms."""

    first_group: np.ndarray
    group_level: np.ndarray
    group_start: np.ndarray
    user: np.ndarray
    value: np.ndarray  # y below; empty if the measure has none
    item_stats: np.ndarray  # count, mean, sd
    item_value: np.ndarray
    user_stats: np.ndarray
    ratings: np.ndarray  # of each level
    step: float


class Deviations(NamedTuple):
    """Each item's raters in user order, which settles ties, and how far each rating is from its baseline."""

    start: np.ndarray
    user: np.ndarray
    value: np.ndarray


class Recipe(NamedTuple):
    """A co-rating adds c[j] + y (c[8 + j] + y c[16 + j]) to `lanes` of a pair's `width` sums."""

    lanes: int  # 1, 4 or 8; y needs 1 or 4
    width: int
    walk: np.ndarray  # settings for `terms`
    settings: np.ndarray  # one row for each `finish` that shares the walk
    strangers: bool  # a pair with nothing in common can be neighbours


class Scratch(NamedTuple):
    """One task's working memory. `sums`, `place` and `marks` are zero between users.

    In a dense row a user's place is their code. A sparse row lists the few users that matter, from place 1.
    """

    sums: np.ndarray  # [width / lanes, place, lane], so that a group of raters stays in one small plane
    place: np.ndarray
    listed: np.ndarray
    marks: np.ndarray  # a bit a user: unlike `place`, it stays in the cache
    found: np.ndarray  # the positions of the marked users in one list
    among: np.ndarray  # the places of those in one group, or in the asked items
    values: np.ndarray  # and their values
    pair: np.ndarray  # one CoRating
    coefficients: np.ndarray
    tile: np.ndarray  # [sum, user], for the users that are finished at a time
    others: np.ndarray  # [statistic, user]


CO_RATING = np.dtype([(name, float) for name in CoRating._fields], align=True)
_numbers, _vector, _table = types.CPointer(types.float64), types.float64[::1], types.float64[:, ::1]
# terms(pair, settings, c) fills c and returns the first sum to add it to.
TERMS = types.int64(from_dtype(CO_RATING), _numbers, _numbers)
# finish(sums[sum, j], stats of the user, stats[stat, j] of the others, settings, out[j])
# It may work in whole vectors, and so write a few numbers past the end of `out`.
FINISH = types.void(_table, _vector, _table, _vector, _vector)


@inlined
def _mark(users: np.ndarray, begin: int, end: int, marks: np.ndarray) -> None:
    for p in range(uint64(begin), uint64(end)):
        marks[users[p] >> uint64(6)] |= uint64(1) << (users[p] & uint64(63))


@inlined
def _marked(users: np.ndarray, begin: int, end: int, marks: np.ndarray, found: np.ndarray) -> int:
    """The positions of the marked users, without a branch to mispredict."""
    count = uint64(0)
    for p in range(uint64(begin), uint64(end)):
        found[count] = p
        count += (marks[users[p] >> uint64(6)] >> (users[p] & uint64(63))) & uint64(1)
    return np.int64(count)  # type: ignore[return-value]


@inner
def _list_marked(marks: np.ndarray, place: np.ndarray, listed: np.ndarray) -> int:
    """Give every marked user a place, in user order. Returns the places in use, with place 0."""
    places = 1
    for at in range(len(marks)):
        word = marks[at]
        while word:
            user = 64 * at + lowest_bit(word)
            place[user], listed[places] = places, user
            places += 1
            word &= word - uint64(1)
    return places


@inlined
def _clear(values: np.ndarray) -> None:
    for at in range(uint64(len(values))):
        values[at] = 0


@inlined
def _add(sums: np.ndarray, at: int, lanes: int, c: np.ndarray, user: np.ndarray, y: np.ndarray) -> None:
    """The hot loop, once for each shape of terms."""
    offset, width, members = uint64(at), uint64(lanes), range(uint64(len(user)))
    c0, c1, c2 = c[0], c[8], c[16]
    if lanes == 1 and len(y):
        for p in members:
            sums[user[p] + offset] += c0 + y[p] * (c1 + y[p] * c2)
    elif lanes == 1:
        for p in members:
            sums[user[p] + offset] += c0
    elif len(y):
        v0, v1, v2 = load(c, 0, 4), load(c, 8, 4), load(c, 16, 4)
        for p in members:
            prefetch(y, p + uint64(128))
            own = user[p] * width + offset
            store(sums, own, load(sums, own, 4) + (v0 + y[p] * (v1 + y[p] * v2)))
    elif lanes == 4:
        four = load(c, 0, 4)
        for p in members:
            store(sums, user[p] * width + offset, load(sums, user[p] * width + offset, 4) + four)
    else:
        eight = load(c, 0, 8)
        for p in members:
            store(sums, user[p] * width + offset, load(sums, user[p] * width + offset, 8) + eight)


@compiled
def score_row(
    terms: Any, finish: Any, recipe: Recipe, who: Profiles, row: int, raters: Raters, places: int, work: Scratch,
    similarity: np.ndarray,
) -> int:  # fmt: skip
    """Fill similarity[setting, place] for one user. A dense row has `places` = 0.

    A sparse row scores the marked users alone, lists each at their first co-rating, and returns the places in use.
    """
    pair, scale, last = work.pair[0], raters.ratings, who.start[row + 1] - 1
    pair.low, pair.high, pair.step = scale[0], scale[-1], raters.step
    for entry in range(who.start[row], last + 1):
        item, a, stats = who.item[entry], np.int64(who.level[entry]), raters.item_stats
        pair.a, pair.own = scale[a], who.value[entry] if len(who.value) else 0.0
        pair.item_value = raters.item_value[item]
        pair.item_count, pair.item_mean, pair.item_sd = stats[item, 0], stats[item, 1], stats[item, 2]
        prefetch(raters.group_start, raters.first_group[who.item[min(entry + 2, last)]])
        prefetch(raters.user, raters.group_start[raters.first_group[who.item[min(entry + 1, last)]]])
        for group in range(raters.first_group[item], raters.first_group[item + 1]):
            begin, end = raters.group_start[group], raters.group_start[group + 1]
            user, y = raters.user[begin:end], raters.value[begin:end]
            if places:
                count = _marked(raters.user, begin, end, work.marks, work.found)
                if not count:
                    continue
                for j in range(uint64(count)):
                    other = raters.user[work.found[j]]
                    if len(y):
                        work.values[j] = raters.value[work.found[j]]
                    new = work.place[other] == 0  # as a number: a branch would often be mispredicted
                    place = uint64(work.place[other] + new * places)
                    work.place[other], work.listed[place], work.among[j], places = place, other, place, places + new
                user, y = work.among[:count], work.values[: min(count, len(y))]
            b = np.int64(raters.group_level[group])
            pair.b, pair.steps = scale[b], abs(a - b)
            first = terms(pair, recipe.walk.ctypes, work.coefficients.ctypes)
            _add(work.sums, first * len(work.listed), recipe.lanes, work.coefficients, user, y)

    # Sums become similarities a tile at a time, once for each setting.
    count, lanes, tile = places or len(work.place), recipe.lanes, work.others.shape[1]
    for begin in range(0, count, tile):
        size = min(tile, count - begin)
        for plane in range(recipe.width // lanes):
            at = lanes * (plane * len(work.listed) + begin)
            sums = work.sums[at : at + size * lanes]
            for lane in range(lanes):
                line = work.tile[plane * lanes + lane]
                for j in range(uint64(size)):  # the test lets the commonest case compile to vector instructions
                    line[j] = sums[j] if lanes == 1 else sums[j * uint64(lanes) + uint64(lane)]
            _clear(sums)
        for stat in range(len(work.others)):
            for j in range(size):
                work.others[stat, j] = raters.user_stats[work.listed[begin + j] if places else begin + j, stat]
        for setting in range(len(recipe.settings)):
            out = similarity[setting][begin : begin + size]
            for ahead in range(0, size, 8):  # many settings' rows outgrow the cache
                prefetch(similarity, (setting + 1) * similarity.shape[1] + begin + ahead)
            finish(work.tile, who.stats[row], work.others, recipe.settings[setting], out)
    return places


@inlined
def _co_ratings(who: Profiles, row: int, raters: Raters) -> int:
    total = 0.0
    for entry in range(who.start[row], who.start[row + 1]):
        total += raters.item_stats[who.item[entry], 0]
    return int(total)


@compiled
def predict(
    terms: Any, finish: Any, recipe: Recipe, who: Profiles, raters: Raters, deviations: Deviations,
    rows: np.ndarray, spans: np.ndarray, ks: np.ndarray, work: Scratch, tables: Tables, out: Sums,
) -> None:  # fmt: skip
    """Eq. 19's sums for pairs that are sorted by row. A row of -1 is unknown. `spans` is used up."""
    end = np.int64(0)
    while end < len(rows):
        begin, row, asked = end, np.int64(rows[end]), 0
        while end < len(rows) and rows[end] == row:
            asked, end = asked + spans[end, 1] - spans[end, 0], end + 1
        walked = _co_ratings(who, row, raters) if row >= 0 else 0
        if not walked or not asked:
            continue
        # Only a rater of an asked item can be a neighbour. Where those are few, the row is sparse.
        places = np.int64(asked + walked // 4 < len(work.values))
        if places:
            for pair in range(begin, end):
                _mark(deviations.user, spans[pair, 0], spans[pair, 1], work.marks)
            if recipe.strangers:
                places = _list_marked(work.marks, work.place, work.listed)
        places = score_row(terms, finish, recipe, who, row, raters, places, work, tables.similarity)
        if who.known:
            for setting in range(len(tables.similarity)):
                tables.similarity[setting, work.place[row] if places else row] = 0.0
        users, values = deviations.user, deviations.value
        if places:  # keep the raters that were scored
            _clear(work.marks)
            _mark(work.listed, np.int64(1), places, work.marks)
            kept = 0
            for pair in range(begin, end):
                count = _marked(users, spans[pair, 0], spans[pair, 1], work.marks, work.found)
                for j in range(uint64(count)):
                    p, at = work.found[j], uint64(kept) + j
                    work.values[at], work.among[at] = values[p], work.place[users[p]]
                spans[pair, 0], spans[pair, 1], kept = kept, kept + count, kept + count
            users, values = work.among, work.values
        sum_nearest(users, values, spans, begin, end, places or len(work.place), ks, tables, out)
        for place in range(1, places):
            work.place[work.listed[place]] = work.marks[work.listed[place] >> 6] = 0


@compiled
def nearest(
    terms: Any, finish: Any, recipe: Recipe, who: Profiles, raters: Raters, rows: np.ndarray, k: int,
    span: np.ndarray, work: Scratch, tables: Tables, neighbour: np.ndarray, score: np.ndarray,
) -> None:  # fmt: skip
    """Each row's k most similar users, best first; the rest of its line is left as it was."""
    similarity, groups = tables.similarity[0], raters.first_group
    for line in range(len(rows)):
        row, places = np.int64(rows[line]), np.int64(0)
        if not recipe.strangers and 4 * _co_ratings(who, row, raters) < len(work.place):
            for item in who.item[who.start[row] : who.start[row + 1]]:
                _mark(raters.user, raters.group_start[groups[item]], raters.group_start[groups[item + 1]], work.marks)
            places = _list_marked(work.marks, work.place, work.listed)
        score_row(terms, finish, recipe, who, row, raters, places, work, tables.similarity)
        if who.known:
            similarity[work.place[row] if places else row] = 0.0
        if places:
            similarity[0] = 0.0  # nobody's place
        span[0, 1] = places or len(work.place)
        for j in range(span[0, 1]):
            work.among[j] = j
        rank_pairs(similarity, work.among, work.values, span, k, tables)
        for j in range(k):
            if not tables.ranked[j, 0]:
                break
            place = ~view(tables.ranked[j, 0]) & POSITION
            neighbour[line, j], score[line, j] = work.listed[place] if places else place, similarity[place]
        for place in range(1, places):
            work.place[work.listed[place]] = work.marks[work.listed[place] >> 6] = 0

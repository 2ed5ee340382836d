"""The compiled core: walk one user's co-ratings, turn sums into similarities, select neighbours.

A built-in measure arrives as two function pointers, so this file compiles once for all of them.
Everything that the kernels call stays in this file, because numba's cache watches no other.
"User" and "item" name roles: item-based models pass the transposed ratings.
Indices are unsigned in the hot loops, which spares a test for negative ones.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types, uint64
from numba.core import cgutils
from numba.extending import intrinsic


def cached(decorator: Any = njit, *signature: Any, **options: Any) -> Callable[[Any], Any]:
    """A numba decorator that keeps its code on disk, or in memory alone where no folder can be written."""

    def decorate(function: Any) -> Any:
        try:
            return decorator(*signature, cache=True, error_model="numpy", **options)(function)
        except RuntimeError:
            return decorator(*signature, error_model="numpy", **options)(function)

    return decorate


# Three private options, each for speed alone; docs/maintaining.md says what to do if numba drops one.
# Callers allocate, so reference counting (_nrt) can go: it costs more than a short inner loop.
compiled = cached(nogil=True, _nrt=False, no_cfunc_wrapper=True)
inner = cached(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)
inlined = cached(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True)

TILE = 128  # users finished at a time; their sums stay in the first-level cache
SAMPLE = 32  # similarities looked at to guess a threshold
PAD = 16  # keys compared at a time
TINY = np.finfo(float).tiny  # the weight of no neighbours, whose total is 0

# A key is a similarity's leading bits, then a position. Similarities that agree to eight digits
# therefore tie, whatever their rounding noise, and the earlier user wins.
PLACE = (1 << 24) - 1
HALF = 1 << 23
INFINITY = 0x7FF << 52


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
    among: np.ndarray  # the places of the marked users in one group or item
    values: np.ndarray  # and their values
    coefficients: np.ndarray
    tile: np.ndarray
    others: np.ndarray
    similarity: np.ndarray  # [setting, place]
    bits: np.ndarray  # the same memory, as integers
    keys: np.ndarray
    ranked: np.ndarray


class Sums(NamedTuple):
    """The two sums of Eq. 19 as [setting, pair, K], and the count of neighbours at the largest K."""

    total: np.ndarray
    weight: np.ndarray
    found: np.ndarray

    def offset(self, damping: np.ndarray | float = 0.0) -> np.ndarray:
        """sum(s x deviation) / (sum(s) + damping), and 0 without neighbours."""
        return self.total / np.maximum(self.weight + damping, TINY)


_numbers, _vector, _table = types.CPointer(types.float64), types.float64[::1], types.float64[:, ::1]
# terms(pair, settings, c) fills c and returns the first sum to add it to.
TERMS = types.int64(types.NamedUniTuple(types.float64, len(CoRating._fields), CoRating), _numbers, _numbers)
# finish(sums[sum, j], stats of the user, stats[stat, j] of the others, settings, out[j])
FINISH = types.void(_table, _vector, _table, _vector, _vector)


# numba does not vectorise loops of a few steps, so these spell out the vector instructions.
def _lanes_at(context: Any, builder: Any, kind: Any, array: Any, at: Any, lanes: int) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, lanes), None)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), lanes), None))


def _vector_add(lanes: int, with_y: bool) -> Any:
    @intrinsic
    def add(_: Any, sums: Any, at: Any, c: Any, y: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
            c0, c1, c2 = (
                builder.load(_lanes_at(context, builder, c, args[2], ir.IntType(64)(first), lanes), align=8)
                for first in (0, 8, 16)
            )
            if with_y:
                ys = _splat(builder, args[3], lanes)
                c0 = builder.fadd(c0, builder.fmul(ys, builder.fadd(c1, builder.fmul(ys, c2))))
            target = _lanes_at(context, builder, sums, args[0], args[1], lanes)
            builder.store(builder.fadd(builder.load(target, align=8), c0), target, align=8)

        return types.void(sums, types.uint64, c, types.float64), emit

    return add


_add_4, _add_4_with_y, _add_8 = _vector_add(4, False), _vector_add(4, True), _vector_add(8, False)


@intrinsic
def _rank_pad(_: Any, keys: Any, at: Any, count: Any, ranks: Any) -> Any:
    """ranks[:PAD] = how many of keys[:count] exceed each of keys[at:at + PAD]."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        some = builder.load(_lanes_at(context, builder, keys, args[0], args[1], PAD), align=8)
        above = cgutils.alloca_once_value(builder, ir.Constant(some.type, None))
        with cgutils.for_range(builder, args[2]) as loop:
            key = builder.load(_lanes_at(context, builder, keys, args[0], loop.index, 1), align=8)
            key = _splat(builder, builder.extract_element(key, ir.IntType(32)(0)), PAD)
            exceeds = builder.zext(builder.icmp_signed(">", key, some), some.type)
            builder.store(builder.add(builder.load(above), exceeds), above)
        target = _lanes_at(context, builder, ranks, args[3], ir.IntType(64)(0), PAD)
        builder.store(builder.load(above), target, align=8)

    return types.void(keys, types.int64, types.int64, ranks), emit


@intrinsic
def _lowest_bit(_: Any, word: Any) -> Any:
    return word(word), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)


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
            user = 64 * at + np.int64(_lowest_bit(word))  # type: ignore[call-arg]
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
        for p in members:
            _add_4_with_y(sums, user[p] * width + offset, c, y[p])
    elif lanes == 4:
        for p in members:
            _add_4(sums, user[p] * width + offset, c, 0.0)
    else:
        for p in members:
            _add_8(sums, user[p] * width + offset, c, 0.0)


@compiled
def score_row(
    terms: Any, finish: Any, recipe: Recipe, who: Profiles, row: int, raters: Raters, places: int, work: Scratch
) -> int:
    """Fill work.similarity for one user. A dense row has `places` = 0.

    A sparse row scores the marked users alone, lists each at their first co-rating, and returns the places in use.
    """
    for entry in range(who.start[row], who.start[row + 1]):
        item, a = who.item[entry], np.int64(who.level[entry])
        own, scale = who.value[entry] if len(who.value) else 0.0, raters.ratings
        for group in range(raters.first_group[item], raters.first_group[item + 1]):
            begin, end = raters.group_start[group], raters.group_start[group + 1]
            user, y = raters.user[begin:end], raters.value[begin:end]
            if places:
                count = _marked(user, 0, len(user), work.marks, work.among)
                if not count:
                    continue
                for j in range(uint64(count)):
                    other = user[work.among[j]]
                    if len(y):
                        work.values[j] = y[work.among[j]]
                    if not work.place[other]:
                        work.place[other], work.listed[places] = places, other
                        places += 1
                    work.among[j] = work.place[other]
                user, y = work.among[:count], work.values[: min(count, len(y))]
            b, stats = np.int64(raters.group_level[group]), raters.item_stats
            pair = CoRating(
                scale[a], scale[b], float(abs(a - b)), own,
                raters.item_value[item], stats[item, 1], stats[item, 2], stats[item, 0],
                scale[0], scale[-1], raters.step,
            )  # fmt: skip
            first = terms(pair, recipe.walk.ctypes, work.coefficients.ctypes)
            _add(work.sums, first * len(work.listed), recipe.lanes, work.coefficients, user, y)

    # Sums become similarities a tile at a time, once for each setting.
    count, lanes = places or len(work.place), recipe.lanes
    for begin in range(0, count, TILE):
        size = min(TILE, count - begin)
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
            out = work.similarity[setting][begin : begin + size]
            finish(work.tile, who.stats[row], work.others, recipe.settings[setting], out)
    return places


@inlined
def _key(bits: int, position: int) -> int:
    return ((bits + HALF) & ~PLACE) + (PLACE - position)


@inlined
def _sort_few(keys: np.ndarray, ranked: np.ndarray) -> None:
    """Largest first. Keys differ, so a key's rank is the count above it: no branch to mispredict."""
    ranks, count = ranked[-PAD:], len(keys)
    for at in range(0, count, PAD):
        _rank_pad(keys, at, count, ranks)  # type: ignore[call-arg]
        for j in range(uint64(min(PAD, count - at))):
            ranked[uint64(ranks[j])] = keys[uint64(at) + j]


@inner
def _top(bits: np.ndarray, among: np.ndarray, k: int, keys: np.ndarray, ranked: np.ndarray) -> int:
    """Rank the k largest similarities that are above 0 and defined; returns how many there are.

    bits[among] are the similarities, as integers. A ranked key's position in `among` is PLACE - (key & PLACE).
    """
    size, rank = len(among), SAMPLE
    if size > 2 * k + SAMPLE:
        for j in range(SAMPLE):
            value = bits[among[uint64(j * size // SAMPLE)]]
            keys[j] = _key(value if 0 < value < INFINITY else 0, j)
        _sort_few(keys[:SAMPLE], ranked)
        rank = (k + k // 4) * SAMPLE // size + 1
    while True:  # one pass nearly always: a guessed floor that lets too few through is lowered
        floor = max((ranked[rank] & ~PLACE) - HALF, 1) if rank < SAMPLE else 1
        count, span = 0, uint64(INFINITY - floor)
        for p in range(uint64(size)):
            keys[uint64(count)] = p
            count += uint64(bits[among[p]] - floor) < span
        if count >= k or floor == 1:
            break
        rank += rank // 2 + 2
    for j in range(uint64(count)):
        keys[j] = _key(bits[among[uint64(keys[j])]], keys[j])

    while count > k + k // 8 + 32:  # drop the keys below a sampled one while at least k stay
        sample = keys[-PAD:]
        for j in range(PAD):
            sample[j] = keys[uint64(j * count // PAD)]
        _sort_few(sample, ranked)
        rank, kept = k * PAD // count - 1, 0
        while kept < k and rank < PAD - 2:
            rank, kept = rank + 1, 0
            for j in range(uint64(count)):
                kept += keys[j] > ranked[rank]
        if kept < k:
            break
        kept, floor = 0, ranked[rank]
        for j in range(uint64(count)):
            key = keys[j]
            keys[uint64(kept)] = key
            kept += key > floor
        count = kept

    gap = count if count > 512 else 0  # Shell's sort, where counting would be quadratic
    if not gap:
        _sort_few(keys[:count], ranked)
    for j in range(gap):
        ranked[j] = keys[j]
    while gap > 1:
        gap = gap // 3 + 1 if gap > 2 else 1
        for j in range(gap, count):
            key = ranked[j]
            while j >= gap and ranked[j - gap] < key:
                ranked[j] = ranked[j - gap]
                j -= gap
            ranked[j] = key
    return min(count, k)


@compiled
def sum_nearest(
    deviations: Deviations, items: np.ndarray, begin: int, end: int, ks: np.ndarray, sparse: bool, work: Scratch,
    out: Sums,
) -> None:  # fmt: skip
    """Eq. 19's sums for one user's pairs, begin:end, at each of the ascending ks."""
    everyone = ks[-1] >= len(work.place)  # a K without limit needs no ranking
    ranked_ks = len(ks) - everyone
    for setting in range(len(work.similarity)):
        weights, bits = work.similarity[setting], work.bits[setting]
        for pair in range(begin, end):
            if items[pair] < 0:
                continue
            first, last = deviations.start[items[pair]], deviations.start[items[pair] + 1]
            users, values = deviations.user[first:last], deviations.value[first:last]
            if sparse:
                count = _marked(users, 0, len(users), work.marks, work.among)
                for j in range(uint64(count)):
                    work.values[j], work.among[j] = values[work.among[j]], work.place[users[work.among[j]]]
                users, values = work.among[:count], work.values[:count]
            count = _top(bits, users, ks[ranked_ks - 1], work.keys, work.ranked) if ranked_ks else 0
            taken, total, weight = 0, 0.0, 0.0
            for column in range(ranked_ks):
                while taken < min(ks[column], count):
                    p = uint64(PLACE - (work.ranked[uint64(taken)] & PLACE))
                    total += weights[users[p]] * values[p]
                    weight += weights[users[p]]
                    taken += 1
                out.total[setting, pair, column], out.weight[setting, pair, column] = total, weight
            if everyone:
                count, total, weight = 0, 0.0, 0.0
                for p in range(uint64(len(users))):
                    s = weights[users[p]] if 0 < weights[users[p]] < np.inf else 0.0
                    count, total, weight = count + (s > 0), total + s * values[p], weight + s
                out.total[setting, pair, -1], out.weight[setting, pair, -1] = total, weight
            out.found[setting, pair] = count


@inlined
def _co_ratings(who: Profiles, row: int, raters: Raters) -> int:
    total = 0.0
    for entry in range(who.start[row], who.start[row + 1]):
        total += raters.item_stats[who.item[entry], 0]
    return int(total)


@compiled
def predict(
    terms: Any, finish: Any, recipe: Recipe, who: Profiles, raters: Raters, deviations: Deviations,
    rows: np.ndarray, items: np.ndarray, ks: np.ndarray, work: Scratch, out: Sums,
) -> None:  # fmt: skip
    """Eq. 19's sums for pairs that are sorted by row. A row or an item of -1 is unknown."""
    end, start = np.int64(0), deviations.start
    while end < len(rows):
        begin, row, asked = end, np.int64(rows[end]), 0
        while end < len(rows) and rows[end] == row:
            asked += start[items[end] + 1] - start[items[end]] if items[end] >= 0 else 0
            end += 1
        walked = _co_ratings(who, row, raters) if row >= 0 else 0
        if not walked or not asked:
            continue
        # Only a rater of an asked item can be a neighbour. Where those are few, the row is sparse.
        places = np.int64(asked + walked // 4 < len(work.place))
        if places:
            for pair in range(begin, end):
                if items[pair] >= 0:
                    _mark(deviations.user, start[items[pair]], start[items[pair] + 1], work.marks)
            if recipe.strangers:
                places = _list_marked(work.marks, work.place, work.listed)
        places = score_row(terms, finish, recipe, who, row, raters, places, work)
        if who.known:
            for setting in range(len(work.similarity)):
                work.similarity[setting, work.place[row] if places else row] = 0.0
        if places:
            _clear(work.marks)
            _mark(work.listed, 1, places, work.marks)
        sum_nearest(deviations, items, begin, end, ks, places > 0, work, out)
        for place in range(1, places):
            work.place[work.listed[place]] = work.marks[work.listed[place] >> 6] = 0


@compiled
def nearest(
    terms: Any, finish: Any, recipe: Recipe, who: Profiles, raters: Raters, rows: np.ndarray, k: int,
    work: Scratch, neighbour: np.ndarray, score: np.ndarray,
) -> None:  # fmt: skip
    """Each row's k most similar users, best first; the rest of its line is left as it was."""
    similarity, groups = work.similarity[0], raters.first_group
    for line in range(len(rows)):
        row, places = np.int64(rows[line]), np.int64(0)
        if not recipe.strangers and 4 * _co_ratings(who, row, raters) < len(work.place):
            for item in who.item[who.start[row] : who.start[row + 1]]:
                _mark(raters.user, raters.group_start[groups[item]], raters.group_start[groups[item + 1]], work.marks)
            places = _list_marked(work.marks, work.place, work.listed)
        score_row(terms, finish, recipe, who, row, raters, places, work)
        if who.known:
            similarity[work.place[row] if places else row] = 0.0
        among = work.among[: places - 1 if places else len(work.place)]
        for j in range(len(among)):
            among[j] = j + (places > 0)
        for j in range(_top(work.bits[0], among, k, work.keys, work.ranked)):
            place = among[PLACE - (work.ranked[j] & PLACE)]
            neighbour[line, j], score[line, j] = work.listed[place] if places else place, similarity[place]
        for place in range(1, places):
            work.place[work.listed[place]] = work.marks[work.listed[place] >> 6] = 0

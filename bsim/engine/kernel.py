"""The compiled core: walk one user's co-ratings, turn sums into similarities, select neighbours.

A measure arrives as two function pointers, so this file compiles once for all of them.
Everything that the kernels call stays in this file, because numba's cache watches no other.
"User" and "item" name roles: item-based models pass the transposed ratings.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import njit, types, uint64
from numba.core import cgutils
from numba.extending import intrinsic

# Callers allocate, so reference counting (_nrt) can go: it costs more than a short inner loop.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
compiled: Any = njit(cache=True, **_OPTIONS)
inlined: Any = njit(forceinline=True, **_OPTIONS)  # a call would copy every field of its tuples

TILE = 128  # users finished at a time; their sums stay in the first-level cache
SAMPLE = 32  # similarities looked at to guess a threshold
PAD = 16  # keys compared at a time

# A key is a similarity's leading bits, then a position. Similarities that agree to eight digits
# therefore tie, whatever their rounding noise, and the earlier user wins.
PLACE = (1 << 24) - 1
HALF = 1 << 23
INFINITY = 0x7FF << 52


class Pair(NamedTuple):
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


class Lenders(NamedTuple):
    """Each item's raters in user order, which settles ties, with the deviation that each lends."""

    start: np.ndarray
    user: np.ndarray
    deviation: np.ndarray


class Recipe(NamedTuple):
    """A co-rating adds c[j] + y (c[8 + j] + y c[16 + j]) to `lanes` of a pair's `width` sums."""

    lanes: int  # 1, 4 or 8; y needs 1 or 4
    width: int
    walk: np.ndarray  # settings for `terms`
    settings: np.ndarray  # one row for each `finish` that shares the walk


class Scratch(NamedTuple):
    """One task's working memory. `sums` and `slot` are zero between users."""

    sums: np.ndarray  # [width / lanes, user, lane], so that a group of raters stays in one small plane
    slot: np.ndarray  # sparse rows: user -> place in `listed`; place 0 means absent
    listed: np.ndarray
    coefficients: np.ndarray
    tile: np.ndarray
    others: np.ndarray
    similarity: np.ndarray
    keys: np.ndarray
    ranked: np.ndarray
    sample: np.ndarray


_numbers, _vector, _table = types.CPointer(types.float64), types.float64[::1], types.float64[:, ::1]
# terms(pair, settings, c) fills c and returns the first sum to add it to.
TERMS = types.int64(types.NamedUniTuple(types.float64, len(Pair._fields), Pair), _numbers, _numbers)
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


@inlined
def _add_group(raters: Raters, group: int, recipe: Recipe, first: int, work: Scratch) -> None:
    """The hot loop, once for each shape of terms. Unsigned indices spare a test for negative ones."""
    sums, c, user, y = work.sums, work.coefficients, raters.user, raters.value
    width, offset = uint64(recipe.lanes), uint64(first * len(work.listed))
    members = range(uint64(raters.group_start[group]), uint64(raters.group_start[group + 1]))
    c0, c1, c2 = c[0], c[8], c[16]
    if recipe.lanes == 1 and len(y):
        for p in members:
            sums[user[p] + offset] += c0 + y[p] * (c1 + y[p] * c2)
    elif recipe.lanes == 1:
        for p in members:
            sums[user[p] + offset] += c0
    elif len(y):
        for p in members:
            _add_4_with_y(sums, user[p] * width + offset, c, y[p])
    elif recipe.lanes == 4:
        for p in members:
            _add_4(sums, user[p] * width + offset, c, 0.0)
    else:
        for p in members:
            _add_8(sums, user[p] * width + offset, c, 0.0)


@inlined
def _add_listed(raters: Raters, begin: int, end: int, recipe: Recipe, first: int, work: Scratch) -> None:
    """The same additions, for the listed users alone."""
    c = work.coefficients
    for p in range(uint64(begin), uint64(end)):
        place = work.slot[raters.user[p]]
        if place:
            y = raters.value[p] if len(raters.value) else 0.0
            for j in range(recipe.lanes):
                work.sums[uint64(first * len(work.listed) + place * recipe.lanes + j)] += c[j] + y * (
                    c[8 + j] + y * c[16 + j]
                )


@compiled
def _walk(terms: Any, recipe: Recipe, who: Profiles, row: int, raters: Raters, dense: bool, work: Scratch) -> None:
    """Add every co-rating of one user into the sums."""
    for entry in range(who.start[row], who.start[row + 1]):
        item, a = who.item[entry], np.int64(who.level[entry])
        own = who.value[entry] if len(who.value) else 0.0
        for group in range(raters.first_group[item], raters.first_group[item + 1]):
            begin, end = raters.group_start[group], raters.group_start[group + 1]
            while not dense and begin < end and not work.slot[raters.user[uint64(begin)]]:
                begin += 1
            if begin == end:
                continue
            b, stats, scale = np.int64(raters.group_level[group]), raters.item_stats[item], raters.ratings
            pair = Pair(
                scale[a], scale[b], float(abs(a - b)), own,
                raters.item_value[item], stats[1], stats[2], stats[0],
                scale[0], scale[-1], raters.step,
            )  # fmt: skip
            first = terms(pair, recipe.walk.ctypes, work.coefficients.ctypes)
            if dense:
                _add_group(raters, group, recipe, first, work)
            else:
                _add_listed(raters, begin, end, recipe, first, work)


@compiled
def _list_users(items: np.ndarray, start: np.ndarray, user: np.ndarray, work: Scratch) -> int:
    """Give a place, from 1 up, to each rater of these items. Returns the places in use, with place 0."""
    places = 1
    for item in items:
        if item < 0:
            continue
        for p in range(uint64(start[item]), uint64(start[item + 1])):
            if not work.slot[user[p]]:
                work.slot[user[p]], work.listed[places] = places, user[p]
                places += 1
    return places


@compiled
def _unlist_users(places: int, work: Scratch) -> None:
    for place in range(1, places):
        work.slot[work.listed[place]] = 0


@compiled
def _visits(items: np.ndarray, start: np.ndarray) -> int:
    total = 0
    for item in items:
        total += start[item + 1] - start[item] if item >= 0 else 0
    return total


@compiled
def _finish(
    finish: Any, recipe: Recipe, own: np.ndarray, stats: np.ndarray, places: int, dense: bool, cut: bool, work: Scratch
) -> None:
    """Turn sums into similarities, a tile at a time and once for each setting, and clear the sums."""
    lanes = uint64(recipe.lanes)
    for begin in range(0, places, TILE):
        size = min(TILE, places - begin)
        for first in range(0, recipe.width, recipe.lanes):
            at = first * len(work.listed) + begin * recipe.lanes
            sums = work.sums[at : at + size * recipe.lanes]
            for lane in range(recipe.lanes):
                row = work.tile[first + lane]
                for j in range(uint64(size)):
                    row[j] = sums[j * lanes + uint64(lane)]
            for j in range(uint64(len(sums))):
                sums[j] = 0.0
        if len(work.others):
            for j in range(size):
                for stat in range(3):
                    work.others[stat, j] = stats[begin + j if dense else work.listed[begin + j], stat]
        for setting in range(len(recipe.settings)):
            out = work.similarity[setting][begin : begin + size]
            finish(work.tile, own, work.others, recipe.settings[setting], out)
            bits = out.view(np.int64)
            for j in range(uint64(size * cut)):  # a mask in place of a branch that would be mispredicted
                bits[j] &= -np.int64((bits[j] > 0) & (bits[j] < INFINITY))


@compiled
def similarities(
    terms: Any,
    finish: Any,
    recipe: Recipe,
    who: Profiles,
    row: int,
    raters: Raters,
    places: int,
    cut: bool,
    work: Scratch,
) -> None:
    """Fill work.similarity for one user: by place if users are listed, by user if `places` is 0.

    `cut` zeroes what cannot be a neighbour: undefined, not above 0, absent, or the user itself.
    """
    dense = places == 0
    _walk(terms, recipe, who, row, raters, dense, work)
    count = len(raters.user_stats) if dense else places
    _finish(finish, recipe, who.stats[row], raters.user_stats, count, dense, cut, work)
    for similarity in work.similarity:
        if cut and places:
            similarity[0] = 0.0
        if cut and who.known:
            similarity[work.slot[row] if places else row] = 0.0


@inlined
def _key(similarity: float, position: int) -> np.int64:
    return ((np.float64(similarity).view(np.int64) + HALF) & ~PLACE) + (PLACE - position)


@inlined
def _above(keys: np.ndarray, count: int, key: int) -> int:
    above = 0
    for j in range(uint64(count)):
        above += keys[j] > key
    return above


@compiled
def _sort(keys: np.ndarray, count: int, ranked: np.ndarray) -> None:
    """Largest first. Keys differ, so a key's rank is the count above it: no branch to mispredict."""
    if count <= 512:
        ranks = ranked[-PAD:]
        for at in range(0, count, PAD):
            _rank_pad(keys, at, count, ranks)  # type: ignore[call-arg]
            for j in range(uint64(min(PAD, count - at))):
                ranked[uint64(ranks[j])] = keys[uint64(at) + j]
        return
    for j in range(count):
        ranked[j] = keys[j]
    gap = count
    while gap > 1:  # Shell's sort, where counting would be quadratic
        gap = gap // 3 + 1 if gap > 2 else 1
        for j in range(gap, count):
            key = ranked[j]
            while j >= gap and ranked[j - gap] < key:
                ranked[j] = ranked[j - gap]
                j -= gap
            ranked[j] = key


@inlined
def _thin(count: int, k: int, work: Scratch) -> int:
    """Drop keys below a sampled one while at least k stay, until few enough are left to sort."""
    keys = work.keys
    while count > k + k // 2 + 48:
        for j in range(PAD):
            work.sample[j] = keys[uint64(j * count // PAD)]
        _sort(work.sample, PAD, work.ranked)
        rank = k * PAD // count
        while rank < PAD - 1 and _above(keys, count, work.ranked[rank]) < k:
            rank += 1
        if rank == PAD - 1:
            break
        kept, floor = 0, work.ranked[rank]
        for j in range(uint64(count)):
            key = keys[j]
            keys[uint64(kept)] = key
            kept += key > floor
        count = kept
    return count


@compiled
def top(similarity: np.ndarray, among: np.ndarray, k: int, work: Scratch) -> int:
    """Rank the k largest positive values of similarity[among] into work.ranked; returns how many.

    A ranked key's position in `among` is PLACE - (key & PLACE).
    """
    keys, size, bits = work.keys, len(among), similarity.view(np.int64)
    rank = SAMPLE
    if size > 2 * k + SAMPLE:
        for j in range(SAMPLE):
            work.sample[j] = _key(similarity[among[uint64(j * size // SAMPLE)]], j)
        _sort(work.sample, SAMPLE, work.ranked)
        rank = (k + k // 4) * SAMPLE // size + 1
    while True:  # one pass nearly always: a guessed floor that lets too few through is lowered
        floor = max((work.ranked[rank] & ~PLACE) - HALF, 1) if rank < SAMPLE else 1
        count = 0
        for p in range(uint64(size)):
            keys[uint64(count)] = p
            count += bits[among[p]] >= floor
        if count >= k or floor == 1:
            break
        rank += rank // 2 + 2
    for j in range(uint64(count)):
        keys[j] = _key(similarity[among[uint64(keys[j])]], keys[j])
    count = _thin(count, k, work)
    _sort(keys, count, work.ranked)
    return min(count, k)


@compiled
def borrow(
    terms: Any, finish: Any, recipe: Recipe, who: Profiles, raters: Raters, item_start: np.ndarray,
    lenders: Lenders, rows: np.ndarray, items: np.ndarray, ks: np.ndarray, work: Scratch, among: np.ndarray,
    total: np.ndarray, weight: np.ndarray, found: np.ndarray,
) -> None:  # fmt: skip
    """The two sums of Eq. 19, as [setting, pair, K], for pairs sorted by row and ascending ks."""
    end = 0
    while end < len(rows):
        begin, row = end, rows[end]
        while end < len(rows) and rows[end] == row:
            end += 1
        if row < 0:  # a stranger
            continue
        rated, asked = who.item[who.start[row] : who.start[row + 1]], items[begin:end]
        walked, lending = _visits(rated, item_start), _visits(asked, lenders.start)
        if not walked or not lending:
            continue
        # A neighbour is among the raters of the user's items, and among those of the asked ones.
        places = 0
        if 2 * min(walked, lending) + walked // 4 < len(work.slot):
            if walked < lending:
                places = _list_users(rated, item_start, raters.user, work)
            else:
                places = _list_users(asked, lenders.start, lenders.user, work)
        similarities(terms, finish, recipe, who, row, raters, places, True, work)
        for setting in range(len(recipe.settings)):
            similarity = work.similarity[setting]
            for pair in range(begin, end):
                if items[pair] < 0:
                    continue
                first, last = lenders.start[items[pair]], lenders.start[items[pair] + 1]
                users, deviation = lenders.user[first:last], lenders.deviation[first:last]
                if places:
                    for p in range(len(users)):
                        among[p] = work.slot[users[p]]
                    users = among[: len(users)]
                count = top(similarity, users, ks[-1], work)
                found[setting, pair] = count
                taken, weighted, weights = 0, 0.0, 0.0
                for column in range(len(ks)):
                    while taken < min(ks[column], count):
                        p = uint64(PLACE - (work.ranked[uint64(taken)] & PLACE))
                        weighted += similarity[users[p]] * deviation[p]
                        weights += similarity[users[p]]
                        taken += 1
                    total[setting, pair, column], weight[setting, pair, column] = weighted, weights
        _unlist_users(places, work)


@compiled
def nearest(
    terms: Any, finish: Any, recipe: Recipe, who: Profiles, raters: Raters, item_start: np.ndarray,
    rows: np.ndarray, k: int, work: Scratch, among: np.ndarray, neighbour: np.ndarray, score: np.ndarray,
) -> None:  # fmt: skip
    """Each row's k most similar users, best first; the rest of its line is left as it was."""
    for line, row in enumerate(rows):
        rated = who.item[who.start[row] : who.start[row + 1]]
        places, size = 0, len(work.slot)
        if 16 * _visits(rated, item_start) < size:
            places = _list_users(rated, item_start, raters.user, work)
        similarities(terms, finish, recipe, who, row, raters, places, True, work)
        if places:  # in user order, which settles ties
            size = places - 1
            for j in range(size):
                work.keys[j] = np.int64(work.listed[j + 1]) + 1
            _sort(work.keys, size, work.ranked)
        for j in range(size):
            among[j] = work.slot[work.ranked[size - 1 - j] - 1] if places else j
        for j in range(top(work.similarity[0], among[:size], k, work)):
            place = among[PLACE - (work.ranked[j] & PLACE)]
            neighbour[line, j] = work.listed[place] if places else place
            score[line, j] = work.similarity[0, place]
        _unlist_users(places, work)

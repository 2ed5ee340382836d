"""The records that pass between Python, the kernel and the measures."""

from typing import NamedTuple

import numpy as np
from numba import from_dtype, types

from .lanes.instructions import I64, Builder, Context, Intrinsic, Type, Value, intrinsic

STATISTICS = np.dtype([("count", float), ("mean", float), ("sd", float)])  # of a user or an item


class Profiles(NamedTuple):
    """The users whose neighbours are sought. User u has the entries start[u]:start[u + 1]."""

    start: np.ndarray
    item: np.ndarray
    level: np.ndarray
    value: np.ndarray  # the measure's number for each rating; empty if it has none
    statistics: np.ndarray
    are_members: bool  # they are the training users, and so not their own neighbours


class Raters(NamedTuple):
    """Each item's raters, in groups that gave it one rating. A group shares its terms."""

    first_group: np.ndarray  # item i has the groups first_group[i]:first_group[i + 1]
    group_level: np.ndarray
    group_start: np.ndarray  # group g has the raters group_start[g]:group_start[g + 1]
    user: np.ndarray
    value: np.ndarray  # as in `Profiles`
    item_value: np.ndarray  # the measure's number for each item
    item_statistics: np.ndarray
    user_statistics: np.ndarray
    level_rating: np.ndarray
    step: float


class Deviations(NamedTuple):
    """Each item's raters, and how far each rating is from its baseline.

    Item i has the raters start[i]:start[i + 1], in the order of their codes, which settles ties.
    """

    start: np.ndarray
    user: np.ndarray
    value: np.ndarray


class CoRating(NamedTuple):
    """Two ratings of one item, as a measure's `terms` sees them."""

    a: float
    b: float
    steps: float  # |a - b| in levels
    x: float  # the measure's number for the rating a; that for b is called y
    item_value: float
    item_mean: float
    item_sd: float
    item_count: float
    low: float
    high: float
    step: float


class Terms(NamedTuple):
    """What a co-rating adds to sum j of a pair: constant[j] + y linear[j] + y^2 square[j].

    A measure may keep several sets of sums, each in its *plane*.
    """

    constant: np.ndarray
    linear: np.ndarray
    square: np.ndarray
    plane: int


class Tile(NamedTuple):
    """One user's pairs with some hundreds of others, as a measure's `finish` sees them."""

    sums: np.ndarray  # [sum, pair]; plane after plane, and then the measure's spare rows
    rated: float  # the user's number of ratings
    others_rated: np.ndarray
    settings: np.ndarray
    table: np.ndarray  # settings that are too many to name


MOST_SUMS = 8  # in one plane
CO_RATING = np.dtype([(name, float) for name in CoRating._fields], align=True)
TERMS = np.dtype(
    [*((name, float, MOST_SUMS) for name in ("constant", "linear", "square")), ("plane", np.int64)],
    align=True,
)

_numbers = types.float64[::1]
_table = types.float64[:, ::1]
_tile = types.NamedTuple([_table, types.float64, _numbers, _numbers, _table], Tile)
# terms(co_rating, settings, out: Terms)
TERMS_SIGNATURE = types.void(
    from_dtype(CO_RATING), types.CPointer(types.float64), from_dtype(TERMS)
)
# finish(tile, out) writes a similarity for each pair. It may work in whole vectors, and so write
# a few numbers past the end of `out`.
FINISH_SIGNATURE = types.void(_tile, _numbers)


@intrinsic
def as_record(_: Context, record: Type, numbers: Type) -> Intrinsic:
    """Read an array's first numbers, or those at an address, as a NamedTuple of floats."""
    fields = record.instance_class._fields
    kind = types.NamedUniTuple(types.float64, len(fields), record.instance_class)

    def emit(context: Context, builder: Builder, _: Type, values: list[Value]) -> Value:
        _, start = values
        if isinstance(numbers, types.Array):
            start = context.make_array(numbers)(context, builder, start).data
        loaded = [builder.load(builder.gep(start, [I64(n)])) for n in range(len(fields))]
        return context.make_tuple(builder, kind, loaded)

    return kind(record, numbers), emit


@intrinsic
def borrowed(_: Context, array: Type) -> Intrinsic:
    """Return an array read-only and without an owner, so that no references to it are counted."""

    def emit(context: Context, builder: Builder, _: Type, values: list[Value]) -> Value:
        view = context.make_array(array)(context, builder, values[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array.copy(readonly=True)(array), emit

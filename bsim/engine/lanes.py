"""Short vectors for compiled code, which numba lacks: it vectorises only long inner loops.

`load` gives one. Operators, `max` and `min` then work lane by lane, as on arrays, and repeat a plain number.
Arrays are C-contiguous, `at` counts through all their dimensions, and nothing checks bounds.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic as _intrinsic
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Any = _intrinsic(prefer_literal=True)
I32, I64 = ir.IntType(32), ir.IntType(64)
WIDE = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]  # 32 registers of 8 numbers, not 16 of 4


def aligned(*shape: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    memory = np.zeros(math.prod(shape) + 8)
    return memory[-memory.ctypes.data % 64 // 8 :][: math.prod(shape)].reshape(shape)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"{count} x {dtype}")


@register_model(Lanes)
class _Register(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.count))


def _vector(builder: Any, values: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(values[0].type, len(values)), None)
    for lane, value in enumerate(values):
        vector = builder.insert_element(vector, value, I32(lane))
    return vector


def _number_at(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [at])


def _lanes_at(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: int) -> Any:
    vector = ir.VectorType(context.get_data_type(kind.dtype), count)
    return builder.bitcast(_number_at(context, builder, kind, array, at), vector.as_pointer())


def _define(function: Any, for_integers: str, for_floats: str = "") -> None:
    """Teach numba `function` on lanes, from the names of LLVM's instructions, or from a comparison."""

    def typer(a: Any, b: Any) -> Lanes | None:
        kind = next((each for each in (a, b) if isinstance(each, Lanes)), None)
        return Lanes(types.boolean, kind.count) if kind and function in (operator.lt, operator.gt) else kind

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = next(each for each in signature.args if isinstance(each, Lanes))
        a, b = (
            value if given == kind else _vector(builder, [context.cast(builder, value, given, kind.dtype)] * kind.count)
            for value, given in zip(args, signature.args, strict=True)
        )
        floats = kind.dtype == types.float64
        if for_integers not in ("<", ">"):
            return getattr(builder, for_floats if floats else for_integers)(a, b)
        holds = (builder.fcmp_ordered if floats else builder.icmp_signed)(for_integers, a, b)
        return builder.select(holds, a, b) if function in (max, min) else holds

    type_callable(function)(lambda _: typer)
    for operands in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *operands)(emit)


_define(operator.add, "add", "fadd")
_define(operator.sub, "sub", "fsub")
_define(operator.mul, "mul", "fmul")
_define(operator.truediv, "sdiv", "fdiv")
_define(operator.and_, "and_")
_define(operator.or_, "or_")
_define(operator.lshift, "shl")
_define(operator.lt, "<")
_define(operator.gt, ">")
_define(min, "<")
_define(max, ">")


@intrinsic
def load(_: Any, array: Any, at: Any, count: Any) -> Any:
    """array[at : at + count], for a constant count."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_lanes_at(context, builder, array, args[0], args[1], count.literal_value), align=8)

    return Lanes(array.dtype, count.literal_value)(array, types.int64, count), emit


@intrinsic
def gather(_: Any, array: Any, index: Any, at: Any, count: Any) -> Any:
    """array[index[at : at + count]]. Single loads beat the gather instruction on most processors."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = _number_at(context, builder, index, args[1], args[2])
        places = [builder.zext(builder.load(builder.gep(first, [I64(j)])), I64) for j in range(count.literal_value)]
        return _vector(builder, [builder.load(_number_at(context, builder, array, args[0], p)) for p in places])

    return Lanes(array.dtype, count.literal_value)(array, index, types.int64, count), emit


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _lanes_at(context, builder, array, args[0], args[1], lanes.count), align=8)

    return types.void(array, types.int64, lanes), emit


@intrinsic
def counting(_: Any, count: Any) -> Any:
    """np.arange(count)"""
    numbers = [I64(lane) for lane in range(count.literal_value)]
    return Lanes(types.int64, len(numbers))(count), lambda _, builder, *__: _vector(builder, numbers)


@intrinsic
def zeros(_: Any, count: Any) -> Any:
    kind = Lanes(types.float64, count.literal_value)
    return kind(count), lambda context, *_: context.get_constant_null(kind)


@intrinsic
def only(_: Any, lanes: Any, holds: Any) -> Any:
    """np.where(holds, lanes, 0)"""
    return lanes(lanes, holds), lambda _, builder, __, args: builder.select(args[1], args[0], args[0].type(None))


@intrinsic
def view(_: Any, numbers: Any) -> Any:
    """The bits of floats as integers, or the other way round."""
    other: Any = types.int64 if getattr(numbers, "dtype", numbers) == types.float64 else types.float64
    other = Lanes(other, numbers.count) if isinstance(numbers, Lanes) else other
    return other(numbers), lambda context, builder, _, args: builder.bitcast(args[0], context.get_value_type(other))


@intrinsic
def packed(_: Any, holds: Any) -> Any:
    """A comparison's results as the bits of one word."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(holds.count)), I64)

    return types.uint64(holds), emit


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    return types.int64(word), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start array[at] on its way to the cache."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = builder.bitcast(_number_at(context, builder, array, *args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, I32(0), I32(3), I32(1)])

    return types.void(array, types.int64), emit


def exchanges(pairs: list[tuple[int, int]]) -> Any:
    """f(table, a, b) takes rows a:a + 8 and b:b + 8 of a table 8 wide, and puts the larger of each pair first."""

    @intrinsic
    def exchange(_: Any, table: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
            starts = [builder.mul(builder.add(first, I64(row)), I64(8)) for first in args[1:] for row in range(8)]
            width = 8 if WIDE else 4  # lanes at a time, so that the rows fit in the registers
            for lane in map(I64, range(0, 8, width)):
                addresses = [_lanes_at(context, builder, table, args[0], builder.add(at, lane), width) for at in starts]
                rows = [builder.load(address, align=8) for address in addresses[: np.max(pairs) + 1]]
                for i, j in pairs:
                    x, y = rows[i], rows[j]
                    rows[i], rows[j] = (builder.select(builder.fcmp_ordered(order, x, y), x, y) for order in "><")
                for row, address in zip(rows, addresses, strict=False):
                    builder.store(row, address, align=8)

        return types.void(table, types.int64, types.int64), emit

    return exchange

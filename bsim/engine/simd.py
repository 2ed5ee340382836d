"""Short vectors for compiled code, which numba lacks: it vectorises only long inner loops.

A vector holds a few numbers side by side, each in its *lane*. Arithmetic, comparisons, `min` and
`max` work lane by lane, as on NumPy's arrays, and repeat a plain number. The rest is here:

==================================  ==============================================
`load(array, start, count)`         array[start : start + count]
`gather(array, index, start, n)`    array[index[start : start + n]]
`store(array, start, vector)`       array[start : start + len(vector)] = vector
`zeros(count)`, `counting(count)`   np.zeros(count), np.arange(count)
`zero_unless(values, holds)`        np.where(holds, values, 0)
`exp(vector)`                       np.exp(vector)
`as_integers(x)`, `as_floats(x)`    the same bits, read as the other type
`as_bits(holds)`                    a comparison's results, as the bits of one word
`lowest_bit(word)`                  the position of a word's lowest 1
`prefetch(array, position)`         a hint that array[position] is needed soon
`sort_lanes(table, rows)`           sort each column of a table that is `LANES` wide
`borrowed(array)`                   the array, without counting references to it
`aligned(*shape)`                   np.zeros(shape), for an array that vectors use
==================================  ==============================================

Counts are constants. Arrays are C-contiguous, a position counts through all their dimensions,
and nothing checks bounds. Only this file knows of the processor's vector instructions.

An `intrinsic` gets the types of its arguments, and returns its signature and a function that
emits LLVM's instructions for their values.
"""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numpy.typing import DTypeLike

from .compile import inner, jit

Type: TypeAlias = Any  # numba's
Value: TypeAlias = Any  # LLVM's
Context: TypeAlias = Any
Builder: TypeAlias = Any
Vector: TypeAlias = Any  # what compiled code computes with
Intrinsic = tuple[Type, Callable[..., Value]]

intrinsic: Callable[[Callable[..., Intrinsic]], Any] = extending.intrinsic(prefer_literal=True)
I32 = ir.IntType(32)
I64 = ir.IntType(64)

_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2]
HAS_AVX512 = "+avx512f" in _FEATURES  # 32 registers of 8 numbers, and not 16 of 4
LONG_VECTOR = 32 if HAS_AVX512 else 16  # enough lanes that no instruction waits for the one before
CACHE_LINE = 64  # bytes


def aligned(*shape: int, dtype: DTypeLike = float) -> np.ndarray:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + CACHE_LINE, dtype)
    start = -memory.ctypes.data % CACHE_LINE // memory.itemsize
    return memory[start : start + size].reshape(shape)


class Lanes(types.Type):
    """The type of a vector."""

    def __init__(self, dtype: Type, count: int) -> None:
        self.dtype = dtype
        self.count = count
        super().__init__(f"{count} x {dtype}")


@extending.register_model(Lanes)
class _InRegisters(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        number = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, kind.count))


def first_element(context: Context, builder: Builder, kind: Type, array: Value) -> Value:
    """Emit the address at which an array starts."""
    return context.make_array(kind)(context, builder, array).data


def vector_address(builder: Builder, start: Value, position: Value, count: int) -> Value:
    """Emit the address of `count` numbers, from a position in the array at `start`."""
    vector = ir.VectorType(start.type.pointee, count)
    return builder.bitcast(builder.gep(start, [position]), vector.as_pointer())


def _vector_of(builder: Builder, numbers: list[Value]) -> Value:
    vector = ir.Constant(ir.VectorType(numbers[0].type, len(numbers)), None)
    for lane, number in enumerate(numbers):
        vector = builder.insert_element(vector, number, I32(lane))
    return vector


def _define_operator(
    function: Callable[..., Any], emit_for: Callable[[Builder, bool, Value, Value], Value]
) -> None:
    """Teach numba `function` on vectors. `emit_for` is told whether they hold floats."""

    def result_type(a: Type, b: Type) -> Lanes | None:
        kind = next((operand for operand in (a, b) if isinstance(operand, Lanes)), None)
        if kind and function in (operator.lt, operator.gt):
            return Lanes(types.boolean, kind.count)
        return kind

    def emit(context: Context, builder: Builder, signature: Type, values: list[Value]) -> Value:
        kind = next(operand for operand in signature.args if isinstance(operand, Lanes))

        def as_vector(value: Value, given: Type) -> Value:
            if given == kind:
                return value
            number = context.cast(builder, value, given, kind.dtype)
            return _vector_of(builder, [number] * kind.count)

        a, b = map(as_vector, values, signature.args)
        return emit_for(builder, isinstance(kind.dtype, types.Float), a, b)

    extending.type_callable(function)(lambda _: result_type)
    for operands in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        extending.lower_builtin(function, *operands)(emit)


def _arithmetic(for_integers: str, for_floats: str = "") -> Callable[..., Value]:
    def emit_for(builder: Builder, are_floats: bool, a: Value, b: Value) -> Value:
        return getattr(builder, for_floats if are_floats else for_integers)(a, b)

    return emit_for


def _comparison(sign: str) -> Callable[..., Value]:
    def emit_for(builder: Builder, are_floats: bool, a: Value, b: Value) -> Value:
        compare = builder.fcmp_ordered if are_floats else builder.icmp_signed
        return compare(sign, a, b)

    return emit_for


def choice(sign: str) -> Callable[..., Value]:
    """Return what emits the larger of two vectors for ">", and the smaller for "<"."""

    def emit_for(builder: Builder, are_floats: bool, a: Value, b: Value) -> Value:
        return builder.select(_comparison(sign)(builder, are_floats, a, b), a, b)

    return emit_for


_define_operator(operator.add, _arithmetic("add", "fadd"))
_define_operator(operator.sub, _arithmetic("sub", "fsub"))
_define_operator(operator.mul, _arithmetic("mul", "fmul"))
_define_operator(operator.truediv, _arithmetic("sdiv", "fdiv"))
_define_operator(operator.and_, _arithmetic("and_"))
_define_operator(operator.or_, _arithmetic("or_"))
_define_operator(operator.lshift, _arithmetic("shl"))
_define_operator(operator.lt, _comparison("<"))
_define_operator(operator.gt, _comparison(">"))
_define_operator(min, choice("<"))
_define_operator(max, choice(">"))


@intrinsic
def load(_: Context, array: Type, start: Type, count: Type) -> Intrinsic:
    """Return array[start : start + count]."""

    def emit(context: Context, builder: Builder, _: Type, values: list[Value]) -> Value:
        memory, position, _ = values
        first = first_element(context, builder, array, memory)
        return builder.load(vector_address(builder, first, position, count.literal_value), align=4)

    return Lanes(array.dtype, count.literal_value)(array, types.int64, count), emit


@intrinsic
def gather(_: Context, array: Type, index: Type, start: Type, count: Type) -> Intrinsic:
    """Return array[index[start : start + count]]. Single loads beat the gather instruction."""

    def emit(context: Context, builder: Builder, _: Type, values: list[Value]) -> Value:
        memory, index_memory, position, _ = values
        first = first_element(context, builder, array, memory)
        first_index = builder.gep(first_element(context, builder, index, index_memory), [position])
        numbers = []
        for lane in range(count.literal_value):
            wanted = builder.zext(builder.load(builder.gep(first_index, [I64(lane)])), I64)
            numbers.append(builder.load(builder.gep(first, [wanted])))
        return _vector_of(builder, numbers)

    return Lanes(array.dtype, count.literal_value)(array, index, types.int64, count), emit


@intrinsic
def store(_: Context, array: Type, start: Type, vector: Type) -> Intrinsic:
    """Write a vector into an array."""

    def emit(context: Context, builder: Builder, _: Type, values: list[Value]) -> None:
        memory, position, numbers = values
        first = first_element(context, builder, array, memory)
        builder.store(numbers, vector_address(builder, first, position, vector.count), align=4)

    return types.void(array, types.int64, vector), emit


@intrinsic
def counting(_: Context, count: Type) -> Intrinsic:
    """Return 0, 1, 2 and so on."""

    def emit(context: Context, builder: Builder, *_: Value) -> Value:
        return _vector_of(builder, [I64(lane) for lane in range(count.literal_value)])

    return Lanes(types.int64, count.literal_value)(count), emit


@intrinsic
def zeros(_: Context, count: Type) -> Intrinsic:
    """Return a vector of 0.0."""
    kind = Lanes(types.float64, count.literal_value)
    return kind(count), lambda context, *_: context.get_constant_null(kind)


@intrinsic
def zero_unless(_: Context, numbers: Type, holds: Type) -> Intrinsic:
    """Return the numbers where a comparison holds, and 0 elsewhere. One number will do too."""

    def emit(context: Context, builder: Builder, _: Type, values: list[Value]) -> Value:
        given, condition = values
        return builder.select(condition, given, given.type(None))

    return numbers(numbers, holds), emit


def _reinterpreted(numbers: Type, dtype: Type) -> Intrinsic:
    kind = Lanes(dtype, numbers.count) if isinstance(numbers, Lanes) else dtype

    def emit(context: Context, builder: Builder, _: Type, values: list[Value]) -> Value:
        return builder.bitcast(values[0], context.get_value_type(kind))

    return kind(numbers), emit


@intrinsic
def as_integers(_: Context, floats: Type) -> Intrinsic:
    """Read the bits of floats as integers. One number will do too."""
    return _reinterpreted(floats, types.int64)


@intrinsic
def as_floats(_: Context, integers: Type) -> Intrinsic:
    """Read the bits of integers as floats. One number will do too."""
    return _reinterpreted(integers, types.float64)


@intrinsic
def as_bits(_: Context, holds: Type) -> Intrinsic:
    """Return a comparison's results as the bits of one word."""

    def emit(context: Context, builder: Builder, _: Type, values: list[Value]) -> Value:
        return builder.zext(builder.bitcast(values[0], ir.IntType(holds.count)), I64)

    return types.uint64(holds), emit


@intrinsic
def lowest_bit(_: Context, word: Type) -> Intrinsic:
    """Return the position of the lowest 1 in a word that is not 0."""

    def emit(context: Context, builder: Builder, _: Type, values: list[Value]) -> Value:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(word), emit


@intrinsic
def prefetch(_: Context, array: Type, position: Type) -> Intrinsic:
    """Start array[position] on its way to the cache."""

    def emit(context: Context, builder: Builder, _: Type, values: list[Value]) -> None:
        memory, offset = values
        element = builder.gep(first_element(context, builder, array, memory), [offset])
        address = builder.bitcast(element, cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading = I32(0)
        into_every_cache = I32(3)
        as_data = I32(1)
        builder.call(function, [address, for_reading, into_every_cache, as_data])

    return types.void(array, types.int64), emit


@intrinsic
def borrowed(_: Context, array: Type) -> Intrinsic:
    """Return an array read-only and without an owner, so that no references to it are counted."""

    def emit(context: Context, builder: Builder, _: Type, values: list[Value]) -> Value:
        view = context.make_array(array)(context, builder, values[0])
        view.meminfo = view.meminfo.type(None)
        return view._getvalue()

    return array.copy(readonly=True)(array), emit


# The exponential function.

LOG2_E = 1.4426950408889634
LN2_HIGH = 0.6931471803691238  # ln 2 in two parts, so that a multiple of the first is exact
LN2_LOW = 1.9082149292705877e-10
ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves a whole number, as an exponent, in the last bits
MANTISSA_BITS = 52
TAYLOR = tuple(1 / math.factorial(order) for order in range(14))


@jit(fastmath={"contract"}, forceinline=True, no_cpython_wrapper=True)
def exp(x: Vector) -> Vector:
    """Return e^x to 15 digits, with x kept within -700 to 700. It is 2^n e^rest, for a whole n."""
    x = min(max(x, -700.0), 700.0)
    rounded = x * LOG2_E + ROUNDER
    n = rounded - ROUNDER
    rest = (x - n * LN2_HIGH) - n * LN2_LOW

    # The even and the odd powers make two short chains, which run side by side.
    square = rest * rest
    even = square * TAYLOR[12] + TAYLOR[10]
    odd = square * TAYLOR[13] + TAYLOR[11]
    for order in range(8, -1, -2):
        even = even * square + TAYLOR[order]
        odd = odd * square + TAYLOR[order + 1]
    return (even + odd * rest) * as_floats(as_integers(rounded) << MANTISSA_BITS)


# Sorting eight lists at once, with Batcher's odd-even merge sort. It is a fixed network of
# exchanges, so no branch depends on a number and every lane does the same.

LANES = 8
BLOCK = 8  # rows that are sorted, or merged with as many others, in the registers


def _exchanges(rows: int, sorted_run: int) -> Iterator[tuple[int, int]]:
    """Yield the pairs of rows to put in order, for rows that come in runs of this length."""
    run = sorted_run
    while run < rows:  # merge runs two by two
        gap = run
        while gap:
            for first in range(gap % run, rows - gap, 2 * gap):
                if first // (2 * run) == (first + gap) // (2 * run):
                    yield from ((row, row + gap) for row in range(first, first + gap))
            gap //= 2
        run *= 2


def _network(rows: int, sorted_run: int) -> Callable[[np.ndarray, int, int], None]:
    """Compile the exchanges for one block of a table or for two, given by their first rows."""
    lanes_at_once = LANES if HAS_AVX512 else LANES // 2  # so that all rows fit in the registers

    @intrinsic
    def exchange(_: Context, table: Type, block: Type, other_block: Type) -> Intrinsic:
        def emit(context: Context, builder: Builder, _: Type, values: list[Value]) -> None:
            memory, *blocks = values
            start = first_element(context, builder, table, memory)
            for lane in range(0, LANES, lanes_at_once):
                addresses = []
                for row in range(rows):
                    block_start = builder.mul(blocks[row // BLOCK], I64(LANES))
                    position = builder.add(block_start, I64(row % BLOCK * LANES + lane))
                    addresses.append(vector_address(builder, start, position, lanes_at_once))
                _emit_exchanges(builder, addresses, sorted_run)

        return types.void(table, types.int64, types.int64), emit

    return exchange


def _emit_exchanges(builder: Builder, addresses: list[Value], sorted_run: int) -> None:
    vectors = [builder.load(address, align=8) for address in addresses]
    for upper, lower in _exchanges(len(vectors), sorted_run):
        pair = vectors[upper], vectors[lower]
        vectors[upper] = choice(">")(builder, True, *pair)
        vectors[lower] = choice("<")(builder, True, *pair)
    for vector, address in zip(vectors, addresses, strict=True):
        builder.store(vector, address, align=8)


_sort_block = _network(BLOCK, 1)
_merge_blocks = _network(2 * BLOCK, BLOCK)


@inner
def sort_lanes(table: np.ndarray, rows: int) -> None:
    """Sort each lane, largest first. It is the same network again, with blocks for rows.

    The table goes on, with zeros, to the end of its last block.
    """
    for block in range(0, rows, BLOCK):
        _sort_block(table, block, block)
    run = BLOCK
    while run < rows:
        gap = run
        while gap >= BLOCK:
            for first in range(gap & (run - 1), rows - gap, 2 * gap):
                if first ^ (first + gap) < 2 * run:  # both are in one pair of runs
                    for block in range(first, min(first + gap, rows - gap), BLOCK):
                        _merge_blocks(table, block, block + gap)
            gap //= 2
        run *= 2

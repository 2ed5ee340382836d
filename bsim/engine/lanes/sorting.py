"""Sorting eight lists at once, with Batcher's odd-even merge sort.

It is a fixed network of exchanges, so no branch depends on a number and every lane does the same.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numba import types

from ..compiling import inner
from .instructions import (
    HAS_AVX512,
    I64,
    Builder,
    Context,
    Intrinsic,
    Type,
    Value,
    choice,
    first_element,
    intrinsic,
    vector_address,
)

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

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
`aligned(*shape)`                   np.zeros(shape), for an array that vectors use
==================================  ==============================================

Counts are constants. Arrays are C-contiguous, a position counts through all their dimensions,
and nothing checks bounds. Only this package knows of the processor's vector instructions.
"""

from .exponential import exp
from .instructions import (
    LONG_VECTOR,
    aligned,
    as_bits,
    as_floats,
    as_integers,
    counting,
    gather,
    load,
    lowest_bit,
    prefetch,
    store,
    zero_unless,
    zeros,
)
from .sorting import LANES, sort_lanes

__all__ = [
    "LANES",
    "LONG_VECTOR",
    "aligned",
    "as_bits",
    "as_floats",
    "as_integers",
    "counting",
    "exp",
    "gather",
    "load",
    "lowest_bit",
    "prefetch",
    "sort_lanes",
    "store",
    "zero_unless",
    "zeros",
]

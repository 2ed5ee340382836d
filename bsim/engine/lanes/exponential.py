"""The exponential function on vectors."""

import math

import numba

from ..compiling import cached
from .instructions import Vector, as_floats, as_integers

LOG2_E = 1.4426950408889634
LN2_HIGH = 0.6931471803691238  # ln 2 in two parts, so that a multiple of the first is exact
LN2_LOW = 1.9082149292705877e-10
ROUNDER = 1.5 * 2**52 + 1023  # adding it leaves a whole number, as an exponent, in the last bits
MANTISSA_BITS = 52
TAYLOR = tuple(1 / math.factorial(order) for order in range(14))


@cached(
    numba.njit,
    fastmath={"contract"},
    forceinline=True,
    _nrt=False,
    no_cpython_wrapper=True,
    no_cfunc_wrapper=True,
)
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

"""log, exp, atan and sin on float64 vectors, to a few units in the last place. LLVM's own are scalar calls.

Each reduces its argument to a short interval and sums the Taylor series there.
"""

import math
import struct

from proxim.jit.values import Value

MANTISSA_BITS = 52
_ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number, which lands in the low bits
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32  # short, so that its multiples are exact
_LN2_LOW = 1.9082149292705877e-10


def bits_of(number: float) -> int:
    return int(struct.unpack("q", struct.pack("d", number))[0])


def polynomial(x: Value, coefficients: list[float]) -> Value:
    total = x.fn.constant(x.type, coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.times_plus(x, coefficient)
    return total


def binade(x: Value) -> Value:
    """The power of two at or below a positive normal number."""
    return (x.view(x.type.integer) & x.fn.constant(x.type, math.inf).view(x.type.integer)).view(x.type)


def log_normal(x: Value) -> Value:
    """log x for a positive, finite, normal x: x = 2**k m with m near 1, and log m = 2 atanh((m - 1) / (m + 1))."""
    lowest = bits_of(math.sqrt(0.5))
    shifted = x.view(x.type.integer) + (bits_of(1.0) - lowest)
    k = ((shifted >> MANTISSA_BITS) | bits_of(2.0**52)).view(x.type) - (2.0**52 + 1023)
    m = ((shifted & (2**MANTISSA_BITS - 1)) + lowest).view(x.type)
    s: Value = (m - 1) / (m + 1)
    return s.times_plus(polynomial(s * s, [2 / (2 * n + 1) for n in range(10)]), k * math.log(2))


def exp(x: Value) -> Value:
    """exp x = 2**k exp r, with |r| <= log(2) / 2."""
    x = x.maximum(-746).minimum(710)
    rounded = x.times_plus(1 / math.log(2), _ROUNDER)
    k = rounded - _ROUNDER
    r = k.times_plus(-_LN2_LOW, k.times_plus(-_LN2_HIGH, x))
    series = polynomial(r, [1 / math.factorial(n) for n in range(13)])
    # 2**k is applied in two halves, since it can lie outside the normal range.
    doubly_biased = rounded.view(x.type.integer) + (2 * 1023 - bits_of(_ROUNDER))
    half = doubly_biased >> 1
    return series * (half << MANTISSA_BITS).view(x.type) * ((doubly_biased - half) << MANTISSA_BITS).view(x.type)


def atan(x: Value) -> Value:
    """atan x = c + atan((x - tan c) / (1 + x tan c)), for the nearest c of 0, 45 and 90 degrees."""
    size = abs(x)
    middle, steep = size > math.tan(math.pi / 8), size > math.tan(3 * math.pi / 8)
    t = steep.select(-1, middle.select(size - 1, size)) / steep.select(size, middle.select(size + 1, 1))
    base = steep.select(math.pi / 2, middle.select(math.pi / 4, x.fn.constant(x.type, 0)))
    return t.times_plus(polynomial(t * t, [(-1) ** n / (2 * n + 1) for n in range(20)]), base).intrinsic("copysign", x)


def sinpi(x: Value) -> Value:
    """sin(pi x) = (-1)**k sin(pi (x - k)), for the nearest whole k."""
    k = x.intrinsic("rint")
    r = x - k
    terms = [(-1) ** n * math.pi ** (2 * n + 1) / math.factorial(2 * n + 1) for n in range(11)]
    sine = r * polynomial(r * r, terms)
    return (k * 0.5).intrinsic("rint").eq(k * 0.5).select(sine, -sine)

"""Powers and logarithms for the innermost loops, at about a third of the cost of `elementary`'s.

A number is c (1 + r), where c keeps its exponent and leading bits. A table holds the function of every c, and a short
series in r does the rest. Real data touch a few kilobytes of a table.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from proxim.jit.elementary import MANTISSA_BITS, bits_of, polynomial
from proxim.jit.values import Value

_LEADING_BITS = 6
_LARGEST_R = 2.0**-_LEADING_BITS


def power(x: Value, p: float) -> Value:
    """x ** p for p > 0, and x either 0 or positive and normal."""
    of_c, r = _look_up(x, _table(p))
    binomials = [1.0]
    while abs(binomials[-1]) * _LARGEST_R ** (len(binomials) - 1) > 2.0**-50:
        binomials.append(binomials[-1] * (p + 1 - len(binomials)) / len(binomials))
    return of_c * polynomial(r, binomials[:-1])


def log(x: Value) -> Value:
    """log x for x >= 0, with an absolute error of 1e-15 near 1. Below the normal numbers it is about -709."""
    of_c, r = _look_up(x, _table(None))
    return r.times_plus(polynomial(r, [(-1) ** n / (n + 1) for n in range(7)]), of_c)


def _look_up(x: Value, table: NDArray[np.float64]) -> tuple[Value, Value]:
    bits, dropped = x.view(x.type.integer), MANTISSA_BITS - _LEADING_BITS
    mantissa = (bits & (2**MANTISSA_BITS - 1)) | bits_of(1.0)
    r = mantissa.view(x.type) / (mantissa & -(2**dropped)).view(x.type) - 1
    # The sign is cleared, since a NaN can have it set.
    start, places = x.fn.table(table), abs(x).view(x.type.integer) >> dropped
    return x.fn.join([start[places.lane(lane)] for lane in range(x.type.lanes)]), r


@lru_cache(maxsize=16)
def _table(p: float | None) -> NDArray[np.float64]:
    """c ** p, or without p log c, by exponent and then leading bits."""
    binades, leads = np.ldexp(1.0, np.arange(-1023, 1024)), 1 + np.arange(2**_LEADING_BITS) * _LARGEST_R
    with np.errstate(over="ignore", under="ignore"):
        if p is None:
            return np.add.outer(np.r_[np.log(binades), np.inf], np.log(leads))
        return np.multiply.outer(np.r_[0, binades[1:] ** p, np.inf], leads**p)

"""The range of a formula's last step, given the ranges of its inputs.

Rounding never reverses an order, so ends that go through the kernel's own operations enclose what it computes.
A NaN end means that nothing is known, not even that the value is defined. A condition's ends are "surely" and "maybe".
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from proxim.formula.graph import Expr

Interval = tuple[Any, Any]

_UNKNOWN = np.nan, np.nan


def enclose(root: Expr, leaf: Callable[[Expr], Interval]) -> Interval:
    """The ends of an expression. `leaf` gives those of its row scalars, its call's scalars and its sums."""
    done: dict[Expr, Interval] = {}

    def visit(expr: Expr) -> Interval:
        if expr not in done:
            if expr.op in ("constant", "truth"):
                done[expr] = (np.array(expr.detail),) * 2
            elif expr.op in ("row", "scalar", "total"):
                done[expr] = leaf(expr)
            else:
                done[expr] = _apply(expr, *map(visit, expr.args))
        return done[expr]

    with np.errstate(all="ignore"):
        low, high = visit(root)
    if root.is_condition:
        return low, high
    unknown = np.isnan(low) | np.isnan(high)
    return np.where(unknown, np.nan, low), np.where(unknown, np.nan, high)


def _hull(*ends: Any) -> Interval:
    return reduce(np.minimum, ends), reduce(np.maximum, ends)


def _apply(expr: Expr, a: Interval, b: Interval = _UNKNOWN, c: Interval = _UNKNOWN) -> Interval:
    match expr.op:
        case "add":
            return _hull(a[0] + b[0], a[1] + b[1])
        case "sub":
            return _hull(a[0] - b[1], a[1] - b[0])
        case "neg":
            return -a[1], -a[0]
        case "abs":
            return np.maximum(np.maximum(a[0], -a[1]), 0), np.maximum(-a[0], a[1])
        case "mul":
            return _hull(*(p * q for p in a for q in b))
        case "div":
            divisor = [np.where((b[0] > 0) | (b[1] < 0), end, np.nan) for end in b]
            if expr.args[0] is expr.args[1]:
                return _hull(*(end / end for end in divisor))
            return _hull(*(p / q for p in a for q in divisor))
        case "sqrt":
            return _hull(np.sqrt(a[0]), np.sqrt(a[1]))
        case "atan":  # the kernel's differs from NumPy's in the last bits
            return np.arctan(a[0]) - 1e-14, np.arctan(a[1]) + 1e-14
        case "minimum":
            return np.minimum(a[0], b[0]), np.minimum(a[1], b[1])
        case "maximum":
            return np.maximum(a[0], b[0]), np.maximum(a[1], b[1])
        case "where":
            low, high = _hull(*b, *c)
            return np.where(a[0], b[0], np.where(a[1], low, c[0])), np.where(a[0], b[1], np.where(a[1], high, c[1]))
        case "lt":
            return np.less(a[1], b[0]), ~np.greater_equal(a[0], b[1])
        case "le":
            return np.less_equal(a[1], b[0]), ~np.greater(a[0], b[1])
        case "eq" | "ne":
            equal, apart = np.equal(a[0], b[1]) & np.equal(a[1], b[0]), np.less(a[1], b[0]) | np.less(b[1], a[0])
            return (equal, ~apart) if expr.op == "eq" else (apart, ~equal)
        case "and":
            return a[0] & b[0], a[1] & b[1]
        case "or":
            return a[0] | b[0], a[1] | b[1]
        case "not":
            return ~a[1], ~a[0]
    return (np.False_, np.True_) if expr.is_condition else _UNKNOWN

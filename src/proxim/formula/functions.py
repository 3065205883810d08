"""The functions that a formula may call. NumPy's functions of the same meaning lead here too."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable
from typing import Any

from proxim.errors import InputError
from proxim.formula.graph import NAN, Expr, ExprLike, condition, node, number, rewrite, walk

SMALLEST_NORMAL = sys.float_info.min
LONGEST_PRODUCT = 64  # higher whole powers cost less through exp and log


def where(test: ExprLike, if_true: ExprLike, if_false: ExprLike) -> Expr:
    """`if_true` where the test holds, else `if_false`."""
    return node("where", condition(test), number(if_true), number(if_false))


def minimum(a: ExprLike, b: ExprLike) -> Expr:
    """The smaller of two values."""
    return node("minimum", *_constant_last(a, b))


def maximum(a: ExprLike, b: ExprLike) -> Expr:
    """The larger of two values."""
    return node("maximum", *_constant_last(a, b))


def _constant_last(a: ExprLike, b: ExprLike) -> tuple[Expr, Expr]:
    # The one-instruction minimum and maximum keep a NaN only from their first argument.
    return (number(a), number(b)) if isinstance(a, Expr) else (number(b), number(a))


def ratio(top: ExprLike, bottom: ExprLike, *, empty: float) -> Expr:
    """`top / bottom`, or `empty` where the bottom is 0."""
    return where(number(bottom) == 0, empty, number(top) / bottom)


def sqrt(a: ExprLike) -> Expr:
    """The square root."""
    return node("sqrt", number(a))


def exp(a: ExprLike) -> Expr:
    """e to the power of a."""
    return node("exp", number(a))


def log(a: ExprLike) -> Expr:
    """The natural logarithm."""
    a = number(a)
    subnormal = a < SMALLEST_NORMAL
    finite = node("log_normal", where(subnormal, a * 2.0**54, a)) - where(subnormal, 54 * math.log(2), 0)
    return where((a > 0) & (a < math.inf), finite, where(a == 0, -math.inf, where(a > 0, a, NAN)))


def log1p(a: ExprLike) -> Expr:
    """log(1 + a), accurate for small a."""
    rounded = 1 + number(a)
    return where((rounded == 1) | (rounded == math.inf), a, log(rounded) * (a / (rounded - 1)))


def xlogx(a: Expr) -> Expr:
    """a log a for a >= 0, with 0 log 0 = 0."""
    return a * node("tabled_log", a)


def ordinary_power(size: Expr, p: float) -> Expr:
    """`size ** p`, more quickly, for 0 < p <= LONGEST_PRODUCT and a size that is 0 or positive and normal."""
    return power(size, p) if p % 0.5 == 0 else node("tabled_power", size, number(p))


def power(base: ExprLike, exponent: ExprLike) -> Expr:
    """`base ** exponent`, by multiplication where the exponent allows."""
    base, exponent = number(base), number(exponent)
    if exponent.op != "constant":
        negative_base = where(sinpi(exponent) == 0, sign(sinpi(exponent + 0.5)), NAN)
        return where(exponent == 0, 1, exp(exponent * log(abs(base))) * where(base < 0, negative_base, 1))
    p = exponent.detail
    if p < 0:
        return 1 / power(base, -p)
    if p in (0, 1):
        return base if p else number(1)
    if p % 2 == 0 and p <= LONGEST_PRODUCT:
        half = power(base.args[0] if base.op == "abs" else base, p / 2)
        return half * half
    if p % 1 == 0 and p <= LONGEST_PRODUCT:
        return power(base, p - 1) * base
    if p % 1 == 0.5 and p <= LONGEST_PRODUCT:
        return power(base, p - 0.5) * sqrt(base)
    if p % 1 == 0:
        return exp(p * log(abs(base))) * (sign(base) if p % 2 else 1)
    return exp(p * log(base))


def root(a: Expr, degree: float) -> Expr:
    """`a ** (1 / degree)`; the whole root of a whole power comes out whole."""
    rough = power(a, 1 / degree)
    if degree % 1 or not 2 < degree <= LONGEST_PRODUCT:
        return rough
    correction = (a / power(rough, degree) - 1) * (1 / degree)
    return where(abs(correction) < 1e-9, rough + rough * correction, rough)


def sign(a: ExprLike) -> Expr:
    """-1, 0 or 1."""
    return where(number(a) > 0, 1, where(number(a) < 0, -1, a))


def arctan(a: ExprLike) -> Expr:
    """The inverse tangent."""
    return node("atan", number(a))


def sinpi(a: ExprLike) -> Expr:
    """sin(pi a)."""
    return node("sinpi", number(a))


def binade(a: Expr) -> Expr:
    """The power of two at or below a size. Dividing by it changes exponents and no other bit."""
    return node("binade", minimum(maximum(a, SMALLEST_NORMAL), sys.float_info.max))


def cross_difference(a: Expr, b: Expr, c: Expr, d: Expr) -> Expr:
    """a b - c d, accurate even where the two products nearly cancel."""
    return (a * b - c * d) + (_product_error(a, b) - _product_error(c, d))


def _product_error(a: Expr, b: Expr) -> Expr:
    """What rounding takes from a * b. By Dekker's method: halves of 26 bits multiply exactly."""
    a_high, b_high = (each * (2.0**27 + 1) - (each * (2.0**27 + 1) - each) for each in (a, b))
    a_low, b_low = a - a_high, b - b_high
    return ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low


def checked(quick: Expr, *, unless: Expr, then: Expr) -> Expr:
    """A quick form of a value, and the careful form for the few pairs where it cannot be trusted.

    The careful form runs one pair at a time, in float64.
    """
    return node("checked", quick, unless, then)


def propagating_nan(value: Expr) -> Expr:
    """The same formula with minima and maxima that are NaN if any operand is, as NumPy's are."""

    def rule(expr: Expr) -> Expr:
        if expr.op not in ("minimum", "maximum", "max"):
            return expr
        last = expr.args[-1]
        if not any(part.op in ("div", "sqrt", "exp") or part is NAN for part in walk(last)):
            return expr
        return where((last != last).sum() > 0 if expr.op == "max" else last != last, NAN, expr)

    return rewrite(value, rule)


def _on_expression(function: Any) -> Callable[..., Expr]:
    return lambda first, *others: function(first if isinstance(first, Expr) else number(first), *others)


_NUMPY: dict[str, Callable[..., Expr]] = {
    name: _on_expression(function)
    for names, function in {
        "add": operator.add,
        "subtract": operator.sub,
        "multiply": operator.mul,
        "divide": operator.truediv,
        "negative": operator.neg,
        "absolute fabs": abs,
        "less": operator.lt,
        "less_equal": operator.le,
        "greater": operator.gt,
        "greater_equal": operator.ge,
        "equal": operator.eq,
        "not_equal": operator.ne,
        "logical_and bitwise_and": operator.and_,
        "logical_or bitwise_or": operator.or_,
        "logical_not invert": operator.invert,
        "dot matmul inner": operator.matmul,
        "sum": Expr.sum,
        "mean": Expr.mean,
        "max amax": Expr.max,
        "min amin": Expr.min,
        "count_nonzero": lambda a: condition(a).sum(),
        "norm": lambda a: sqrt(a @ a),
        "square": lambda a: a * a,
        "power": power,
        "sqrt": sqrt,
        "exp": exp,
        "log": log,
        "log2": lambda a: log(a) / math.log(2),
        "log10": lambda a: log(a) / math.log(10),
        "log1p": log1p,
        "sign": sign,
        "sin": lambda a: sinpi(a / math.pi),
        "cos": lambda a: sinpi(0.5 - a / math.pi),
        "arctan": arctan,
        "arcsin": lambda a: arctan(a / sqrt((1 - a) * (1 + a))),
        "arccos": lambda a: 2 * arctan(sqrt((1 - a) / (1 + a))),
        "clip": lambda a, low, high: minimum(maximum(a, low), high),
        "where": where,
    }.items()
    for name in names.split()
} | {"minimum": minimum, "maximum": maximum}


def apply_numpy(name: str, inputs: tuple[Any, ...], keywords: dict[str, Any]) -> Expr:
    """Trace a call of the NumPy function of this name."""
    if name not in _NUMPY or keywords:
        call = f"np.{name} with {', '.join(keywords)}=" if name in _NUMPY else f"np.{name}"
        raise InputError(
            f"A formula cannot use {call}. Write it with these NumPy functions: {', '.join(sorted(_NUMPY))}."
        )
    return _NUMPY[name](*inputs)

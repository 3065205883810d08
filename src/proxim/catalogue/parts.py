"""Pieces that several formulas share. They carry the care that keeps a textbook line accurate at any magnitude."""

from __future__ import annotations

import math
from typing import Any

from proxim.errors import InputError
from proxim.formula.embedding import DISTANCE, Embedding
from proxim.formula.functions import LONGEST_PRODUCT, binade, checked, maximum, ordinary_power, power, root, sqrt, where
from proxim.formula.graph import Expr
from proxim.formula.lowering import EXTREME, FINEST, SINGLE

# A sum of powers within 2 ** ±_SAFE_EXPONENT has neither overflowed nor lost anything that matters to underflow.
_SAFE_EXPONENT = where(SINGLE, 100, 940)
_SAFE_SUM = where(SINGLE, 2.0**100, 2.0**940)


def positive(name: str, value: Any, *, finite: bool = True) -> float:
    """A parameter that must be a number above 0."""
    if isinstance(value, str) and value.casefold() in ("inf", "infinity"):
        value = math.inf
    if isinstance(value, str) or not value > 0 or (finite and value == math.inf):
        raise InputError(f"{name} must be a {'finite ' * finite}number above 0, not {value!r}.")
    return float(value)


def power_sum_root(v: Expr, p: float, r: float) -> Expr:
    """(Σ |v|^p)^(1/r), rescaled by the largest |v| for the pairs whose powers leave the floating-point range."""
    top = binade(abs(v).max()) if p <= LONGEST_PRODUCT else maximum(abs(v).max(), 5e-324)
    rescaled = power(top, p / r) * root(power(abs(v / top), p).sum(), r)
    if p > LONGEST_PRODUCT:
        return where(top == math.inf, top, rescaled)
    total = where(EXTREME, power(abs(v), p), ordinary_power(abs(v), p)).sum()
    # Unless the data hold tiny values, a sum of 0 means equal rows, and those are too common to recompute.
    floor = where(FINEST * max(p, 1) > -_SAFE_EXPONENT, 0, 1 / _SAFE_SUM)
    return checked(root(total, r), unless=(total < floor) | (total > _SAFE_SUM), then=rescaled)


def scale_of(*rows: Expr) -> Expr:
    """A power of two to divide the rows by so that their products stay in range: 1, for ordinary data."""
    sizes = [abs(row) for row in rows]
    return where(EXTREME, binade(maximum(sizes[0], sizes[-1]).max()), 1)


def in_range(x: Expr) -> Expr:
    """The row, for a formula that ignores its scale."""
    return x / scale_of(x)


def unit(x: Expr) -> Expr:
    """The row scaled to length 1."""
    x = in_range(x)
    return x / sqrt(x @ x)


def profile(x: Expr) -> Expr:
    """The row as shares of its total."""
    x = in_range(x)
    return x / x.sum()


def centred(x: Expr) -> Expr:
    """The row less its mean, up to scale. Taking off one of its own values first makes any offset harmless."""
    x = in_range(x)
    shifted = x - x.max()
    return shifted - shifted.mean()


def cosine_between(x: Expr, y: Expr) -> Expr:
    """x·y / (|x| |y|). One root of the product makes it exactly 1 for equal rows."""
    x, y = in_range(x), in_range(y)
    value = (x @ y) / sqrt((x @ x) * (y @ y))
    return where(SINGLE, checked(value, unless=_beyond_single(x) + _beyond_single(y) > 0, then=value), value)


def _beyond_single(x: Expr) -> Expr:
    """1 where float32 cannot be trusted with x·x. A row of zeros can, unless tiny values could pass for one."""
    too_small = (x @ x < 2.0**-60) & ((x @ x > 0) | (FINEST < -70))
    return where((x @ x < 2.0**60) & ~too_small, 0, 1)


def on_unit_sphere(x: Expr) -> Embedding:
    """The embedding of 1 - cosine. A row beyond float32's reach has no point, so it is never ruled out."""
    x = in_range(x)
    return Embedding(x * where(SINGLE & (_beyond_single(x) > 0), math.nan, 1 / sqrt(x @ x)), sqrt(2 * DISTANCE))

"""From a declared formula and the facts of one call to the plan that the engine runs.

Weights, gaps, packed bits and huge integers are all rewrites here, so no measure mentions them.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from proxim.formula.embedding import Embedding
from proxim.formula.functions import maximum, minimum, where
from proxim.formula.graph import (
    FALSE,
    NAN,
    TRUE,
    X_SIDE,
    Y_SIDE,
    Expr,
    X,
    Y,
    cell,
    column,
    condition,
    flag,
    node,
    number,
    rewrite,
    scalar,
    substitute,
    swap_sides,
    walk,
)

GAPS, WEIGHTED, SINGLE, EXTREME = flag("gaps"), flag("weighted"), flag("single"), flag("extreme")
HAS_PRESENCE = flag("presence")
WIDTH, MIN_OVERLAP = scalar("width"), scalar("min_overlap")
FINEST = scalar("finest")
"""log2 of the smallest nonzero difference that the data can give."""
WEIGHT = column("weights")


@dataclass(frozen=True, eq=False)
class Formula:
    """One form (distance or similarity) of a measure: all that the engine is told about it."""

    value: Expr
    bounds: tuple[float, float] = (-np.inf, np.inf)
    symmetric: bool = False
    larger_is_closer: bool = False
    binary: bool = False
    """It uses rows only through the four counts, so it can run on packed bits."""
    single_precision: bool = False
    """It is accurate when worked in float32."""
    rescales: bool = False
    """With gaps, a sum over the shared columns is scaled up to all the columns."""
    reranks: bool = False
    """With gaps, each pair's shared values are ranked afresh."""
    identical_value: float | None = None
    """The value of two identical rows, gaps included, even when nothing in them can be compared."""
    embedding: Embedding | None = None
    """Rows as points, with `reach` written in a search's cut-off."""


class Setting(NamedTuple):
    """The facts of a call that change the code."""

    single: bool = False
    gaps: bool = False
    weighted: bool = False
    packed: bool = False
    remainder: bool = False
    extreme: bool = False
    presence: bool = False


@dataclass(frozen=True, eq=False)
class Plan:
    """A formula for one setting. Pairs that are `doubtful` take the value of `careful` instead."""

    value: Expr
    doubtful: Expr
    careful: Expr | None
    setting: Setting

    @property
    def dtype(self) -> np.dtype[np.floating]:
        """The type that arithmetic is done in."""
        return np.dtype(np.float32 if self.setting.single else np.float64)


@lru_cache(maxsize=256)
def lower(formula: Formula, setting: Setting) -> Plan:
    """The plan for a formula in a setting."""
    declared = _settle(formula.value, setting)
    doubtful = FALSE
    for expr in walk(declared):
        if expr.op == "checked":
            doubtful |= _branch(expr.args[1], 0)
    value = _finish(_branch(declared, 0), formula, setting)
    if doubtful is FALSE:
        return Plan(value, FALSE, None, setting)
    careful = _branch(_settle(formula.value, setting._replace(single=False)), 2)
    doubtful = _reduce(doubtful, formula, setting)
    if setting.gaps:
        doubtful &= _overlap(setting) >= MIN_OVERLAP
    return Plan(value, doubtful, _finish(careful, formula, setting), setting)


def lower_part(expr: Expr, formula: Formula, setting: Setting) -> Expr:
    """Any expression over a formula's rows, such as its embedding, in its careful form."""
    return _reduce(_branch(_settle(expr, setting), 2), formula, setting)


def one_minus(value: Expr) -> Expr:
    """1 - value, keeping a ratio to one division so that 7/10 becomes exactly 0.3."""
    if value.op == "div":
        top, bottom = value.args
        return (bottom - top) / bottom
    if value.op == "where":
        return where(value.args[0], one_minus(value.args[1]), one_minus(value.args[2]))
    if value.op == "checked":
        return node("checked", one_minus(value.args[0]), value.args[1], one_minus(value.args[2]))
    return 1 - value


def _settle(value: Expr, setting: Setting) -> Expr:
    return substitute(value, {flag(name): condition(holds) for name, holds in setting._asdict().items()})


def _branch(value: Expr, which: int) -> Expr:
    return rewrite(value, lambda expr: expr.args[which] if expr.op == "checked" else expr)


def _finish(value: Expr, formula: Formula, setting: Setting) -> Expr:
    value = _reduce(value, formula, setting)
    low, high = formula.bounds
    if low > -np.inf and not (low == 0 and value.op == "sqrt"):
        value = maximum(value, low)
    if high < np.inf:
        value = minimum(value, high)
    result = where(_overlap(setting) < MIN_OVERLAP, NAN, value) if setting.gaps else value
    if formula.identical_value is None or not (setting.gaps or setting.presence):
        return result
    identical = (value != value) | (value == formula.identical_value)
    if setting.gaps:
        own = _total(number(1), node("known", X, X))
        identical &= own + swap_sides(own) == 2 * _overlap(setting)
    return where(identical, formula.identical_value, result)


def _overlap(setting: Setting) -> Expr:
    """The number of columns that both rows have."""
    if not setting.gaps:
        return WIDTH
    if setting.packed:
        return node("common", cell(X_SIDE, "known"), cell(Y_SIDE, "known"))
    return _total(number(1), node("known", X, Y))


def _total(term: Expr, mask: Expr) -> Expr:
    """A sum in the engine's form. The two factors are named here so that every kernel rounds alike."""
    if term.op == "where" and term.args[2] is number(0):
        return _total(term.args[1], mask & term.args[0])
    if term.op == "constant" and mask is TRUE:
        return term * WIDTH
    return node("total", *(term.args if term.op == "mul" else (term, number(1))), mask)


def _reduce(value: Expr, formula: Formula, setting: Setting) -> Expr:
    shared = node("known", X, Y) if setting.gaps else TRUE
    weight = WEIGHT if setting.weighted else number(1)

    def total(term: Expr) -> Expr:
        return _bit_count(term, setting) if setting.packed else _total(weight * term, shared)

    def rule(expr: Expr) -> Expr:
        if expr.op == "sum" and setting.gaps and formula.rescales:
            return total(expr.args[0]) * (_total(weight, TRUE) / total(number(1)))
        if expr.op == "sum":
            return total(expr.args[0])
        if expr.op == "mean":
            return total(expr.args[0]) / total(number(1))
        if expr.op == "own_mean":
            known = node("known", *expr.args * 2)
            return _total(expr.args[0], known) / _total(number(1), known)
        if expr.op == "max":
            return node("largest", expr.args[0], shared)
        if expr.op == "sub" and setting.remainder:
            return expr + (_remainder(expr.args[0]) - _remainder(expr.args[1]))
        return expr

    return rewrite(value, rule)


def _remainder(expr: Expr) -> Expr:
    return cell(expr.sides, "remainder") if expr is X or expr is Y else number(0)


def _bit_count(term: Expr, setting: Setting) -> Expr:
    """The sum of x * y, x, y or 1 over packed bits, in which a gap is an unset bit."""
    if not term.sides:
        return term * _overlap(setting)
    x_word = X if term.sides & X_SIDE else cell(X_SIDE, "known") if setting.gaps else Y
    y_word = Y if term.sides & Y_SIDE else cell(Y_SIDE, "known") if setting.gaps else X
    return node("common", x_word, y_word)

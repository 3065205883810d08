"""Divide one pair's value among the columns, by reading the measure's formula."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.formula.analysis import evaluate
from proxim.formula.graph import BOTH_SIDES, ELEMENTWISE, Expr, X, Y, walk
from proxim.formula.lowering import MIN_OVERLAP, WEIGHT, WIDTH, Formula, Setting, lower

Floats = NDArray[np.float64]
Values = dict[Expr, Any]

_STEP = 2.0**-20  # for slopes, relative to the size of what is nudged
_MOST_SWAPS = 2000  # each takes a pass over all the columns


def column_shares(formula: Formula, setting: Setting, leaves: Values, value: float) -> Floats:
    """Each column's share of `value`. `leaves` has the two rows, the weights and whatever else the formula reads.

    What no column in particular accounts for, such as the 1 of 1 - s, is divided by weight.
    """
    x, y = leaves[X], leaves[Y]
    if np.isnan(value) or not len(x):
        return np.full(len(x), np.nan)
    weights = np.where(np.isnan(x) | np.isnan(y), 0, leaves[WEIGHT])
    plan = lower(formula, setting._replace(single=False, packed=False, weighted=True))
    # Careful forms have one term per column, where quick ones subtract whole sums from each other.
    root = plan.value if plan.careful is None else plan.careful
    leaves = leaves | {WIDTH: len(x), MIN_OVERLAP: 0}
    with np.errstate(all="ignore"):
        if formula.binary:
            return _divided(value, np.where(_deciding_cells(root, leaves, weights, value), weights, 0), weights)
        values = evaluate(root, leaves)
        sums = sorted(dict.fromkeys(_joint_sums(root, values)), key=lambda each: each.op == "largest")
        if not np.isfinite(value):
            return _divided(value, sum((np.isinf(_terms(each, values)) for each in sums), 0 * weights), weights)
        if not sums:
            return _divided(value, _effects_alone(root, leaves, weights), weights)
        shares = _through_sums(root, values, sums)
        if abs(rest := values[root] - shares.sum()) > 1e-11 * np.abs(shares).sum():
            shares += _divided(rest, weights, weights)
        # The engine's value differs by rounding, which must not give a share to a column that has none.
        return shares + _divided(value - shares.sum(), np.abs(shares), weights)


def _divided(amount: float, parts: Floats, otherwise: Floats) -> Floats:
    """An amount in proportion to the parts, or if they are all 0, to the other ones."""
    parts = parts if parts.any() else otherwise
    return np.where(parts == 0, 0, amount * (parts / parts.sum())) + 0.0  # adding 0 leaves no negative zero


def _deciding_cells(root: Expr, leaves: Values, weights: Floats, value: float) -> NDArray[np.bool_]:
    """Marks the columns in those cells of the 2x2 table that raise the value, or lower it if it is negative."""
    cells = 2 * (leaves[X] != 1) + (leaves[Y] != 1)
    # One more column in each cell moves the counts off the edges, where a formula is flat or undefined.
    counts = np.bincount(cells, weights, 4) + weights[weights > 0].min(initial=1)
    corners = leaves | {X: np.array([1.0, 1, 0, 0]), Y: np.array([1.0, 0, 1, 0])}
    steps = counts * _STEP * np.eye(5, 4, -1)
    level, *nudged = (evaluate(root, corners | {WEIGHT: counts + step})[root] for step in steps)
    deciding: NDArray[np.bool_] = (np.array(nudged) - level) * np.sign(value) > 4e-16 * abs(level)
    return np.asarray(deciding[cells])


def _joint_sums(expr: Expr, values: Values) -> Iterator[Expr]:
    """The sums and maxima whose terms involve both rows, numerators first, on the branches that this pair takes."""
    if expr.op in ("total", "largest"):
        if _sides_of_terms(expr) == BOTH_SIDES:
            yield expr
    else:
        for arg in [expr.args[1 if values[expr.args[0]] else 2]] if expr.op == "where" else expr.args:
            yield from _joint_sums(arg, values)


def _sides_of_terms(expr: Expr) -> int:
    """Which rows' cells a term reads, apart from testing for gaps and from inner sums such as a mean."""
    sides: dict[Expr, int] = {}
    for each in walk(expr):
        sides[each] = each.sides if each.op == "cell" else 0
        if (each.per_column and each.op != "known") or each is expr:
            for arg in each.args:
                sides[each] |= sides[arg]
    return sides[expr]


def _terms(reduction: Expr, values: Values) -> Floats:
    """Each column's part of a sum. A maximum belongs to the columns that reach it, equally."""
    *factors, mask = (np.broadcast_to(values[arg], values[X].shape) for arg in reduction.args)
    if reduction.op == "total":
        return np.where(mask, factors[0] * factors[1], 0)
    reaches = mask & (factors[0] == values[reduction])
    return np.where(reaches, values[reduction] / reaches.sum(), 0)


def _through_sums(root: Expr, values: Values, sums: list[Expr]) -> Floats:
    """Take the sums away in turn. What the value loses with each goes to the columns as that sum's terms do."""
    shares, level = np.zeros(len(values[X])), values[root]
    taken: Values = {}
    for each in sums:
        terms = _terms(each, values)
        if not (size := np.abs(terms).sum()):
            continue
        without = _recomputed(root, values, taken | {each: 0.0})
        if np.isfinite(without) and abs(values[each]) > size * _STEP:
            shares += terms / values[each] * (level - without)
        else:  # The terms cancel, or the formula has no value without them, so its slope stands in.
            shares += (
                terms / size * (_recomputed(root, values, taken | {each: values[each] + size * _STEP}) - level) / _STEP
            )
        if np.isfinite(without):
            taken[each], level = 0.0, without
        if level == 0:
            break
    return np.nan_to_num(shares)


def _recomputed(root: Expr, values: Values, changed: Values) -> float:
    """The value if some sums came out otherwise, and the rest as they did."""
    values = values | changed
    for expr in walk(root):
        if expr.op in ELEMENTWISE and not expr.per_column:
            values[expr] = ELEMENTWISE[expr.op](*(values[arg] for arg in expr.args))
    return float(values[root])


def _effects_alone(root: Expr, leaves: Values, weights: Floats) -> Floats:
    """For a formula with no joint sum: how far each column's difference moves the value when it is the only one."""
    x, y = leaves[X], leaves[Y]
    differs = (x != y) & (weights > 0)
    if differs.sum() > _MOST_SWAPS:
        return np.where(differs, weights, 0)
    effects = np.zeros(len(x))
    for row, other in ((x, y), (y, x)):
        level = evaluate(root, leaves | {X: row, Y: row})[root]
        for k in np.flatnonzero(differs):
            moved = np.where(np.arange(len(x)) == k, other, row)
            effects[k] += abs(evaluate(root, leaves | {X: row, Y: moved})[root] - level)
    return np.nan_to_num(effects, posinf=0)

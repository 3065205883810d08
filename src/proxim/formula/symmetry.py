"""Whether a formula treats its two rows alike."""

from collections.abc import Callable
from functools import partial, reduce
from itertools import groupby

import numpy as np

from proxim.formula.analysis import columns_addressed, evaluate
from proxim.formula.graph import Expr, X, Y, node, rewrite, swap_sides, walk
from proxim.formula.lowering import WIDTH, Formula, Setting, lower

_COMMUTATIVE = frozenset({"add", "mul", "minimum", "maximum", "eq", "ne", "and", "or"})


def symmetric_form(value: Expr) -> Expr | None:
    """The formula, grouped so that exchanging x and y changes no bit. None may mean "not known"."""
    if _is_its_own_mirror(value) or _is_its_own_mirror(value := rewrite(value, _regroup)):
        return value
    return None


def visibly_asymmetric(value: Expr) -> bool:
    """Whether exchanging x and y changes the value on some sample rows of amounts or of 0 and 1."""
    lowered, random = lower(Formula(value), Setting()).value, np.random.default_rng(0)
    width = max(12, columns_addressed(value))
    for x, y in [*random.random((4, 2, width)), *random.random((4, 2, width)).round()]:
        forth, back = (evaluate(lowered, {X: a, Y: b, WIDTH: width})[lowered] for a, b in ((x, y), (y, x)))
        if not np.isclose(forth, back, equal_nan=True):
            return True
    return False


def _is_its_own_mirror(value: Expr) -> bool:
    return _signature(value) == _signature(swap_sides(value))


def _is_square(expr: Expr) -> bool:
    return expr.op == "mul" and expr.args[0] is expr.args[1]


def _signature(root: Expr) -> int:
    """A hash that is the same for expressions which must round alike."""
    of: dict[Expr, int] = {}
    for expr in walk(root):
        op, parts = expr.op, [of[arg] for arg in expr.args]
        if (op == "abs" or _is_square(expr)) and expr.args[0].op == "sub":
            op, parts = f"{op} of difference", sorted(of[arg] for arg in expr.args[0].args)
        elif op in _COMMUTATIVE:
            parts.sort()
        of[expr] = hash((op, repr(expr.detail), *parts))
    return of[root]


def _regroup(expr: Expr) -> Expr:
    """A chain of one operation, with each operand first joined to its mirror image."""
    if expr.op not in _COMMUTATIVE - {"eq", "ne"} or _is_square(expr):
        return expr

    def operands(part: Expr) -> list[Expr]:
        chained = part.op == expr.op and not _is_square(part)
        return [operand for arg in part.args for operand in operands(arg)] if chained else [part]

    join: Callable[[list[Expr]], Expr] = partial(reduce, partial(node, expr.op))
    mirrored: dict[frozenset[int], list[Expr]] = {}
    for operand in operands(expr):
        mirrored.setdefault(frozenset({_signature(operand), _signature(swap_sides(operand))}), []).append(operand)
    groups = (groupby(sorted(group, key=_signature), _signature) for group in mirrored.values())
    return join([join([join(list(equal)) for _, equal in group]) for group in groups])

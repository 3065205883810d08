"""Properties read off a traced formula, and its value by plain NumPy."""

from typing import Any

import numpy as np

from proxim.formula.graph import ELEMENTWISE, Expr, X, Y, swap_sides, walk
from proxim.formula.lowering import WIDTH, Formula, Setting, lower

_ORDERLESS = frozenset({"add", "mul", "minimum", "maximum", "eq", "ne", "and", "or"})


def provably_symmetric(value: Expr) -> bool:
    """Whether exchanging x and y only reorders sums, products and the like. False may mean "not known"."""
    return _signature(value) == _signature(swap_sides(value))


def visibly_asymmetric(value: Expr) -> bool:
    """Whether exchanging x and y changes the value on some sample rows of amounts or of 0 and 1."""
    lowered, random = lower(Formula(value), Setting()).value, np.random.default_rng(0)
    width = max(12, columns_addressed(value))
    for x, y in [*random.random((4, 2, width)), *random.random((4, 2, width)).round()]:
        forth, back = (evaluate(lowered, {X: a, Y: b, WIDTH: width})[lowered] for a, b in ((x, y), (y, x)))
        if not np.isclose(forth, back, equal_nan=True):
            return True
    return False


def _signature(root: Expr) -> str:
    text: dict[Expr, str] = {}

    def operands(expr: Expr, op: str) -> list[str]:
        return [part for arg in expr.args for part in (operands(arg, op) if arg.op == op else [text[arg]])]

    for expr in walk(root):
        op, args = expr.op, expr.args
        signless = op == "abs" or (op == "mul" and args[0] is args[1])
        if signless and args[0].op == "sub":
            op, parts = f"{op} of difference", sorted(text[arg] for arg in args[0].args)
        elif op in _ORDERLESS:
            parts = sorted(operands(expr, op))
        else:
            parts = [text[arg] for arg in args]
        text[expr] = f"{op}[{expr.detail}]({','.join(parts)})"
    return text[root]


def uses_only_differences(value: Expr) -> bool:
    """Whether shifting a column in both rows leaves the value alone."""
    differences = {X - Y, Y - X}
    return all(
        expr in differences or not (expr.op == "item" or any(arg is X or arg is Y for arg in expr.args))
        for expr in walk(value)
    )


def columns_addressed(value: Expr) -> int:
    """The fewest columns that a formula with x[0], x[1], ... needs."""
    return max((expr.detail[2] + 1 for expr in walk(value) if expr.op == "item"), default=0)


def evaluate(root: Expr, leaves: dict[Expr, Any]) -> dict[Expr, Any]:
    """The value of every node of a lowered expression, for one pair of rows given as 1-D float arrays."""
    values = dict(leaves)
    with np.errstate(all="ignore"):
        for expr in walk(root):
            args = [values[arg] for arg in expr.args]
            if expr.op in ("constant", "truth"):
                values[expr] = expr.detail
            elif expr.op == "item":
                values[expr] = values[(X, Y)[expr.sides - 1]][expr.detail[2]]
            elif expr.op == "total":
                values[expr] = np.where(args[2], args[0] * args[1], np.zeros_like(values[X])).sum()
            elif expr.op == "largest":
                values[expr] = np.where(args[1], args[0], np.full_like(values[X], -np.inf)).max()
            elif args:
                values[expr] = ELEMENTWISE[expr.op](*args)
    return values

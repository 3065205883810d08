"""Properties read off a traced formula, and its value by plain NumPy."""

from typing import Any

import numpy as np

from proxim.formula.graph import ELEMENTWISE, Expr, X, Y, walk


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
                values[expr] = np.where(args[1], args[0], np.full_like(values[X], -np.inf)).max(initial=-np.inf)
            elif args:
                values[expr] = ELEMENTWISE[expr.op](*args)
    return values

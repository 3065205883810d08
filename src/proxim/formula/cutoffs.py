"""A test that a value lies beyond a search's cut-off, made before its final root or division is taken."""

from proxim.formula.graph import Expr, node

CUTOFF = node("cutoff")

# Wider than any rounding, in float32 too, of the steps that the test skips.
_SLACK, _FLOOR = 2.0**-20, 2.0**-120


def certainly_beyond(value: Expr, larger_is_closer: bool) -> Expr:
    """A condition that holds only where the value is defined and farther than CUTOFF. It may miss close calls."""
    side = -1 if larger_is_closer else 1
    return _beyond(value, _widen(CUTOFF, side), side)


def _widen(limit: Expr, side: int) -> Expr:
    return limit + (abs(limit) * _SLACK + _FLOOR) * side


def _beyond(value: Expr, limit: Expr, side: int) -> Expr:
    """value > limit when side is 1, value < limit when it is -1."""
    op, args = value.op, value.args
    if op in ("minimum", "maximum") and args[1].op == "constant":
        inner = _beyond(args[0], limit, side)
        return inner if (op == "maximum") == (side > 0) else inner & _beyond(args[1], limit, side)
    if op == "where" and args[1].op == "constant":
        return ~args[0] & _beyond(args[2], limit, side)
    if op == "sqrt" and side > 0:
        return _beyond(args[0], _widen(limit * limit, side), side)
    if op == "div":
        return (args[1] > 0) & _beyond(args[0], limit * args[1], side)
    return value > limit if side > 0 else value < limit

"""The expression graph that a formula is traced into. It knows nothing of storage or processors."""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any, NoReturn, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from proxim.errors import InputError

ExprLike: TypeAlias = "Expr | float"

X_SIDE, Y_SIDE = 1, 2
BOTH_SIDES = X_SIDE | Y_SIDE

# The first four are what a formula says. Lowering turns them into the other three, which the engine runs:
# total(a, b, mask) adds a * b, largest(a, mask) keeps the maximum, and common(a, b) counts bits set in both words.
REDUCTIONS = frozenset({"sum", "mean", "own_mean", "max", "total", "largest", "common"})
_CONDITIONS = frozenset({"truth", "flag", "lt", "le", "eq", "ne", "known", "and", "or", "not"})

ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log_normal": np.log,
    "tabled_log": lambda a: np.log(np.maximum(a, 2.0**-1023)),
    "tabled_power": np.power,
    "atan": np.arctan,
    "sinpi": lambda a: np.sin(np.pi * a),
    "binade": lambda a: np.ldexp(0.5, np.frexp(a)[1]),
    "minimum": lambda a, b: np.where(b < a, b, a),
    "maximum": lambda a, b: np.where(b > a, b, a),
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "known": lambda a, b: ~(np.isnan(a) | np.isnan(b)),
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
    "where": np.where,
}
"""What each elementwise operation means."""


def _arithmetic(op: str, *, reflected: bool = False) -> Callable[[Expr, ExprLike], Expr]:
    def apply(self: Expr, other: ExprLike) -> Expr:
        return node(op, number(other), number(self)) if reflected else node(op, number(self), number(other))

    return apply


def _untraceable(what: str, remedy: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise InputError(f"A formula is traced once with placeholders for the rows, so it cannot {what}. {remedy}")

    return refuse


class Expr:
    """A row, or something computed from rows. It behaves like a 1-D NumPy array or a number.

    Equal expressions are the same object, so they serve as dictionary keys although `==` builds a comparison.
    """

    __slots__ = ("__weakref__", "args", "depth", "detail", "op", "per_column", "sides")
    op: str
    args: tuple[Expr, ...]
    detail: Any
    sides: int
    per_column: bool
    depth: int

    __add__, __radd__ = _arithmetic("add"), _arithmetic("add", reflected=True)
    __sub__, __rsub__ = _arithmetic("sub"), _arithmetic("sub", reflected=True)
    __mul__, __rmul__ = _arithmetic("mul"), _arithmetic("mul", reflected=True)
    __truediv__, __rtruediv__ = _arithmetic("div"), _arithmetic("div", reflected=True)
    __lt__, __gt__ = _arithmetic("lt"), _arithmetic("lt", reflected=True)
    __le__, __ge__ = _arithmetic("le"), _arithmetic("le", reflected=True)
    __hash__ = object.__hash__

    __bool__ = _untraceable(
        "use if, and, or, min() or max() on their values",
        "Write np.where(condition, a, b), & and |, np.minimum(a, b), np.maximum(a, b) or v.max().",
    )
    __iter__ = _untraceable("loop over them", "Write the term for whole rows, as in abs(x - y).sum() or (x * y).max().")
    __len__ = _untraceable("take len() of them", "Write v.mean(), or x.size for the number of columns.")
    __float__ = _untraceable("use the math module or float()", "Write np.sqrt, np.log, np.exp and so on.")
    __array__ = _untraceable("turn them into arrays", "They already behave like arrays: use them as they are.")

    def __eq__(self, other: ExprLike) -> Expr:  # type: ignore[override]
        return node("eq", number(self), number(other))

    def __ne__(self, other: ExprLike) -> Expr:  # type: ignore[override]
        return node("ne", number(self), number(other))

    def __neg__(self) -> Expr:
        return node("neg", number(self))

    def __abs__(self) -> Expr:
        return node("abs", number(self))

    def __and__(self, other: ExprLike) -> Expr:
        return node("and", condition(self), condition(other))

    def __or__(self, other: ExprLike) -> Expr:
        return node("or", condition(self), condition(other))

    def __invert__(self) -> Expr:
        return node("not", condition(self))

    def __pow__(self, exponent: ExprLike) -> Expr:
        return self._numpy("power", self, exponent)

    def __rpow__(self, base: float) -> Expr:
        return self._numpy("power", base, self)

    def __matmul__(self, other: Expr) -> Expr:
        return (self * other).sum()

    def __getitem__(self, position: int) -> Expr:
        if self.op != "cell" or not isinstance(position, int) or position < 0:
            _untraceable("slice or filter them", "Write x[0] for one column, or np.where(condition, term, 0).")()
        return node("item", detail=(*self.detail, position))

    def sum(self) -> Expr:
        """The sum over the columns. Weights and gaps are applied to it for you."""
        return self._over_columns("sum")

    def mean(self) -> Expr:
        """The mean over the columns."""
        return self._over_columns("mean")

    def own_mean(self) -> Expr:
        """The unweighted mean over the columns that this row has, whatever the other row lacks."""
        return node("own_mean", self)

    def max(self) -> Expr:
        """The largest value over the columns."""
        return self._over_columns("max")

    def min(self) -> Expr:
        """The smallest value over the columns."""
        return -(-self).max()

    def _over_columns(self, op: str) -> Expr:
        """A single number from the rows stays as it is, as in NumPy. A constant stands for a row of itself."""
        return number(self) if self.sides and not self.per_column else node(op, number(self))

    @property
    def size(self) -> Expr:
        """The number of columns, or the sum of their weights."""
        return number(1).sum()

    @property
    def is_condition(self) -> bool:
        return self.op in _CONDITIONS

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Expr:
        return self._numpy(
            ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}", *inputs, **keywords
        )

    def __array_function__(self, function: Any, types: Any, inputs: Any, keywords: Any) -> Expr:
        return self._numpy(function.__name__, *inputs, **keywords)

    @staticmethod
    def _numpy(name: str, *inputs: Any, **keywords: Any) -> Expr:
        from proxim.formula.functions import apply_numpy

        return apply_numpy(name, inputs, keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return _intern, (self.op, self.args, self.detail)

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(repr, self.args or (self.detail,)))})"


_interned: WeakValueDictionary[tuple[Any, ...], Expr] = WeakValueDictionary()
_adding: Any = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_adding._at_fork_reinit)


def _intern(op: str, args: tuple[Expr, ...], detail: Any) -> Expr:
    key = (op, repr(detail), *map(id, args))
    found = _interned.get(key)
    if found is None:
        found = Expr()
        found.op, found.args, found.detail = op, args, detail
        found.sides = detail[0] if op in ("cell", "item", "row") else 0
        for arg in args:
            found.sides |= arg.sides
        found.per_column = op in ("cell", "column") or (op not in REDUCTIONS and any(arg.per_column for arg in args))
        found.depth = max((arg.depth + 1 for arg in args), default=0)
        with _adding:  # Another thread may have made the same expression meanwhile.
            found = _interned.setdefault(key, found)
    return found


def node(op: str, *args: Expr, detail: Any = None) -> Expr:
    """Make an expression, folding away what needs no data."""
    fixed = [arg.detail if arg.op in ("constant", "truth") else None for arg in args]
    if op in ELEMENTWISE and None not in fixed:
        with np.errstate(all="ignore"):
            folded = ELEMENTWISE[op](*fixed)
        return condition(bool(folded)) if op in _CONDITIONS else number(float(folded))
    if op == "where" and (fixed[0] is not None or args[1] is args[2]):
        return args[1] if fixed[0] else args[2]
    if op in ("and", "or") and fixed != [None, None]:
        settled, other = args if fixed[0] is not None else args[::-1]
        return other if settled.detail == (op == "and") else settled
    if (op in ("mul", "div") and fixed[1] == 1) or (op in ("add", "sub") and fixed[1] == 0):
        return args[0]
    if (op == "mul" and fixed[0] == 1) or (op == "add" and fixed[0] == 0):
        return args[1]
    return _intern(op, args, detail)


def number(value: ExprLike) -> Expr:
    """The value as a numeric expression; a condition counts as 1 or 0."""
    if isinstance(value, Expr):
        return node("where", value, number(1), number(0)) if value.is_condition else value
    if not isinstance(value, Real | np.bool_):
        raise InputError(
            f"A formula can hold rows and single numbers, not {type(value).__name__}. "
            "For one number per column, pass weights= to the call."
        )
    return _intern("constant", (), float(value))


def condition(value: ExprLike) -> Expr:
    """The value as a condition; a number is true unless it is 0."""
    if isinstance(value, Expr):
        return value if value.is_condition else value != 0
    return _intern("truth", (), bool(value))


def cell(side: int, name: str = "values") -> Expr:
    """One row's entries in a rows x columns array."""
    return node("cell", detail=(side, name))


def column(name: str) -> Expr:
    """Numbers that come with the call, one per column."""
    return node("column", detail=name)


def scalar(name: str) -> Expr:
    """A number that comes with the call."""
    return node("scalar", detail=name)


def flag(name: str) -> Expr:
    """A fact about the call that lowering settles, so that only one branch of a `where` is compiled."""
    return node("flag", detail=name)


X, Y = cell(X_SIDE), cell(Y_SIDE)
TRUE, FALSE, NAN = condition(True), condition(False), number(math.nan)


def walk(*roots: Expr) -> Iterator[Expr]:
    """Every distinct node, arguments before their users."""
    seen: set[Expr] = set()

    def visit(expr: Expr) -> Iterator[Expr]:
        if expr not in seen:
            seen.add(expr)
            for arg in expr.args:
                yield from visit(arg)
            yield expr

    for root in roots:
        yield from visit(root)


def rewrite(root: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Rebuild from the leaves up, passing each rebuilt node through `rule`."""
    done: dict[Expr, Expr] = {}
    for expr in walk(root):
        done[expr] = rule(node(expr.op, *(done[arg] for arg in expr.args), detail=expr.detail))
    return done[root]


def substitute(root: Expr, replacements: dict[Expr, Expr]) -> Expr:
    """Replace leaves."""
    return rewrite(root, lambda expr: replacements.get(expr, expr))


def swap_sides(root: Expr) -> Expr:
    """The same expression with x and y exchanged."""

    def swap(expr: Expr) -> Expr:
        if expr.args or not expr.sides:
            return expr
        return node(expr.op, detail=(BOTH_SIDES - expr.sides, *expr.detail[1:]))

    return rewrite(root, swap)

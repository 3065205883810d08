"""An expression graph to instructions, and the steps of a reduction. Every kernel computes through these."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from proxim.formula.graph import TRUE, Expr, number
from proxim.jit import elementary
from proxim.jit.function import Function
from proxim.jit.values import BOOL, F64, I32, Type, Value

_OPERATIONS: dict[str, Callable[..., Value]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
    "abs": operator.abs,
    "sqrt": lambda a: a.intrinsic("sqrt"),
    "exp": elementary.exp,
    "log_normal": elementary.log_normal,
    "atan": elementary.atan,
    "sinpi": elementary.sinpi,
    "binade": elementary.binade,
    "minimum": Value.minimum,
    "maximum": Value.maximum,
    "lt": operator.lt,
    "le": operator.le,
    "eq": Value.eq,
    "ne": Value.ne,
    "known": Value.neither_nan,
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "where": Value.select,
}
_FLOAT64_ONLY = frozenset({"exp", "log_normal", "atan", "sinpi"})
_COSTS = {"div": 10, "sqrt": 16, "exp": 24, "log_normal": 22, "atan": 36, "sinpi": 20, "cell": 0, "column": 0}


def cost(expr: Expr) -> int:
    """Roughly how many simple instructions one node is worth."""
    return _COSTS.get(expr.op, 1)


class Scope:
    """The values of expressions at one place in the code, for one vector of pairs.

    `read` supplies what only the kernel knows: cells, row scalars and finished reductions.
    """

    def __init__(self, fn: Function, type: Type, read: Callable[[Expr], Value]) -> None:
        self.fn, self.type, self.read = fn, type, read
        self.values: dict[Expr, Value] = {}

    def inner(self, read: Callable[[Expr], Value]) -> Scope:
        """A scope for a nested block: it sees these values, and its own stay inside."""
        scope = Scope(self.fn, self.type, read)
        scope.values = dict(self.values)
        return scope

    def __getitem__(self, expr: Expr) -> Value:
        if expr not in self.values:
            self.values[expr] = self._compute(expr).spread(self.type.lanes)
        return self.values[expr]

    def _compute(self, expr: Expr) -> Value:
        if expr.op == "constant":
            return self.fn.constant(self.type, expr.detail)
        if expr.op == "truth":
            return self.fn.constant(BOOL.times(self.type.lanes), expr.detail)
        if expr.op == "scalar":
            return self.fn.real(expr.detail).to(self.type)
        if expr.op in _FLOAT64_ONLY:
            return _OPERATIONS[expr.op](self[expr.args[0]].to(F64)).to(self.type)
        if expr.op in _OPERATIONS:
            return _OPERATIONS[expr.op](*(self[arg] for arg in expr.args))
        return self.read(expr)


def start(fn: Function, reduction: Expr, type: Type) -> Value:
    """A reduction's value before any column."""
    if reduction.op == "common":
        return fn.constant(type.integer, 0)
    return fn.constant(type, 0 if _starts_at_zero(reduction) else -math.inf)


def _starts_at_zero(reduction: Expr) -> bool:
    return reduction.op == "total" or reduction.args[0].op == "abs"


def step(reduction: Expr, so_far: Value, scope: Scope) -> Value:
    """A reduction's value after one more column."""
    if reduction.op == "common":
        return so_far + (scope[reduction.args[0]] & scope[reduction.args[1]]).intrinsic("ctpop")
    *terms, mask = reduction.args
    if reduction.op == "largest" and _starts_at_zero(reduction):
        updated = _larger_size(so_far, scope[terms[0].args[0]])
    elif reduction.op == "largest":
        updated = so_far.maximum(scope[terms[0]])
    elif terms[1] is not number(1):
        updated = scope[terms[0]].times_plus(scope[terms[1]], so_far)
    elif terms[0].op == "abs":
        # Times a 1 that LLVM cannot see through: the same bits, but on the multipliers while the adders subtract.
        updated = scope[terms[0]].times_plus(_hidden_one(scope), so_far)
    else:
        updated = so_far + scope[terms[0]]
    return updated if mask is TRUE else scope[mask].select(updated, so_far)


def _larger_size(size: Value, value: Value) -> Value:
    """max(size, |value|), passing over a NaN value. AVX-512 has one instruction for it."""
    fn, type = size.fn, size.type
    if not fn.target.vector_bits == type.bits * type.lanes == 512:
        return size.maximum(abs(value))
    larger_magnitude_without_sign, every_lane, usual_rounding = 0b1011, -1, 4
    name = f"llvm.x86.avx512.mask.range.{'ps' if type.bits == 32 else 'pd'}.512"
    mode, mask = fn.constant(I32, larger_magnitude_without_sign), fn.constant(Type(False, type.lanes), every_lane)
    return fn.call(name, type, size, value, mode, size, mask, fn.constant(I32, usual_rounding))


def _hidden_one(scope: Scope) -> Value:
    return scope.fn.real("one").to(scope.type) if scope.fn.target.has_fma else scope[number(1)]


def combine(reduction: Expr, a: Value, b: Value) -> Value:
    """A reduction's value over two runs of columns."""
    return a.maximum(b) if reduction.op == "largest" else a + b

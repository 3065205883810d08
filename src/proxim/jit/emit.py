"""An expression graph to instructions, and the steps of a reduction. Every kernel computes through these."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from proxim.formula.graph import TRUE, Expr, node, number
from proxim.jit import elementary, tabled
from proxim.jit.function import Function
from proxim.jit.values import BOOL, F64, I8, I32, Type, Value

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
    "tabled_log": tabled.log,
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
_FLOAT64_ONLY = frozenset({"exp", "log_normal", "tabled_log", "atan", "sinpi"})
_COSTS = {"div": 10, "sqrt": 16, "exp": 24, "log_normal": 22, "atan": 36, "sinpi": 20}
_COSTS |= {"tabled_log": 20, "tabled_power": 20, "cell": 0, "column": 0}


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
        if expr.op == "tabled_power":
            return tabled.power(self[expr.args[0]].to(F64), expr.args[1].detail).to(self.type)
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
    *terms, mask = reduction.args
    # Without mask registers, zeroing a term is cheaper than choosing between two sums.
    zeroes = mask is not TRUE and _starts_at_zero(reduction) and not scope.fn.target.has_masks

    def term(expr: Expr) -> Value:
        return scope[node("where", mask, expr, number(0)) if zeroes else expr]

    if reduction.op == "largest" and _starts_at_zero(reduction):
        updated = _larger_size(so_far, term(terms[0].args[0]))
    elif reduction.op == "largest":
        updated = so_far.maximum(term(terms[0]))
    elif terms[1] is not number(1):
        updated = term(terms[0]).times_plus(term(terms[1]), so_far)
    elif terms[0].op == "abs" and scope.fn.target.fma_spares_adders:
        # Times a 1 that LLVM cannot see through: the same bits, but on the multipliers while the adders subtract.
        updated = term(terms[0]).times_plus(scope.fn.real("one").to(scope.type), so_far)
    else:
        updated = so_far + term(terms[0])
    return updated if mask is TRUE or zeroes else scope[mask].select(updated, so_far)


def chunk_length(fn: Function, reductions: list[Expr], type: Type) -> int:
    """Columns are reduced in chunks, and then the chunks. That bounds the rounding error, and the count in a byte."""
    if reductions[0].op == "common" and fn.target.counts_bits_by_byte:
        return 255 // 8
    return 128 if type.bits == 32 else 256


def chunk_step(reduction: Expr, so_far: Value, scope: Scope) -> Value:
    """Like `step`, but counts are kept in whatever form is quickest, which only `chunk_total` can read."""
    type = so_far.type
    if reduction.op == "common":
        counted = I8.times(type.lanes * type.bits // 8) if scope.fn.target.counts_bits_by_byte else type
        both = scope[reduction.args[0]] & scope[reduction.args[1]]
        return so_far + both.view(counted).intrinsic("ctpop").view(type)
    if _counts_by_mask(reduction, so_far):
        return (so_far.view(type.integer) + scope[reduction.args[2]].to(type.integer)).view(type)
    return step(reduction, so_far, scope)


def _counts_by_mask(reduction: Expr, so_far: Value) -> bool:
    """Without mask registers a true condition is the integer -1, which one subtraction counts."""
    is_count = reduction.op == "total" and reduction.args[0] is reduction.args[1] is number(1)
    return is_count and not so_far.fn.target.has_masks


def chunk_total(reduction: Expr, so_far: Value) -> Value:
    """A reduction's value over one chunk, from its last `chunk_step`."""
    if _counts_by_mask(reduction, so_far):
        return so_far.view(so_far.type.integer).to(I32).to(so_far.type)
    if reduction.op != "common" or not so_far.fn.target.counts_bits_by_byte:
        return so_far
    bits, even_bytes = so_far.type.bits, (2**so_far.type.bits - 1) // 257
    total: Value = (so_far & even_bytes) + ((so_far >> 8) & even_bytes)
    for shift in (32, 16) if bits == 64 else (16,):
        total += total >> shift
    return total & 0xFFFF


def _larger_size(size: Value, value: Value) -> Value:
    """max(size, |value|), passing over a NaN value. AVX-512 has one instruction for it."""
    fn, type = size.fn, size.type
    if not fn.target.vector_bits == type.bits * type.lanes == 512:
        return size.maximum(abs(value))
    larger_magnitude_without_sign, every_lane, usual_rounding = 0b1011, -1, 4
    name = f"llvm.x86.avx512.mask.range.{'ps' if type.bits == 32 else 'pd'}.512"
    mode, mask = fn.constant(I32, larger_magnitude_without_sign), fn.constant(Type(False, type.lanes), every_lane)
    return fn.call(name, type, size, value, mode, size, mask, fn.constant(I32, usual_rounding))


def combine(reduction: Expr, a: Value, b: Value) -> Value:
    """A reduction's value over two runs of columns."""
    return a.maximum(b) if reduction.op == "largest" else a + b

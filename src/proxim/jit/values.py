"""Typed numbers, vectors and pointers whose Python operators write LLVM instructions.

A Python number or a scalar beside a vector is spread over its lanes. Integers are signed. Nothing is fused or
reordered unless the code says so, which is why every kernel gives the same bits for the same pair.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from proxim.jit.function import Function

Operand: TypeAlias = "Value | float"


class Type(NamedTuple):
    """A float or integer type of some lanes; one lane is a scalar, and one bit is a condition."""

    is_float: bool
    bits: int
    lanes: int = 1

    @staticmethod
    def of(dtype: np.dtype[Any]) -> Type:
        return Type(dtype.kind == "f", dtype.itemsize * 8)

    def times(self, lanes: int) -> Type:
        return Type(self.is_float, self.bits, lanes)

    @property
    def integer(self) -> Type:
        """The integer type of the same size."""
        return Type(False, self.bits, self.lanes)

    @property
    def suffix(self) -> str:
        """How an intrinsic's name spells this type."""
        return f"{f'v{self.lanes}' if self.lanes > 1 else ''}{'f' if self.is_float else 'i'}{self.bits}"

    def __str__(self) -> str:
        element = ("float" if self.bits == 32 else "double") if self.is_float else f"i{self.bits}"
        return element if self.lanes == 1 else f"<{self.lanes} x {element}>"

    def literal(self, number: float) -> str:
        """The text of one lane holding this number."""
        if not self.is_float:
            return str(int(number))
        with np.errstate(over="ignore", under="ignore"):
            rounded = float(np.float32(number)) if self.bits == 32 else float(number)
        return f"0x{struct.pack('>d', rounded).hex()}"


BOOL, I8, I16, I32, I64 = (Type(False, bits) for bits in (1, 8, 16, 32, 64))
F32, F64 = Type(True, 32), Type(True, 64)


def _operator(on_floats: str, on_integers: str, *, reflected: bool = False) -> Callable[[Value, Operand], Value]:
    def apply(self: Value, other: Operand) -> Value:
        a, b = self.fn.alike(self, other)[:: -1 if reflected else 1]
        op = on_floats if a.type.is_float else on_integers
        return self.fn.value(BOOL.times(a.type.lanes) if "cmp" in op else a.type, f"{op} {a}, {b.ref}")

    return apply


class Value:
    """A number, condition or vector in generated code. Compare for equality with `eq` and `ne`."""

    __slots__ = ("fn", "ref", "type")

    def __init__(self, fn: Function, type: Type, ref: str) -> None:
        self.fn, self.type, self.ref = fn, type, ref

    def __str__(self) -> str:
        return f"{self.type} {self.ref}"

    def __bool__(self) -> bool:
        raise TypeError("a generated condition has no value yet; use `with fn.when(condition)`")

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __sub__, __rsub__ = _operator("fsub", "sub"), _operator("fsub", "sub", reflected=True)
    __truediv__, __rtruediv__ = _operator("fdiv", ""), _operator("fdiv", "", reflected=True)
    __floordiv__, __mod__ = _operator("", "sdiv"), _operator("", "srem")
    __and__, __or__, __xor__ = _operator("", "and"), _operator("", "or"), _operator("", "xor")
    __lshift__, __rshift__ = _operator("", "shl"), _operator("", "lshr")
    __lt__, __le__ = _operator("fcmp olt", "icmp slt"), _operator("fcmp ole", "icmp sle")
    __gt__, __ge__ = _operator("fcmp ogt", "icmp sgt"), _operator("fcmp oge", "icmp sge")
    eq, ne = _operator("fcmp oeq", "icmp eq"), _operator("fcmp une", "icmp ne")
    neither_nan = _operator("fcmp ord", "")

    def __neg__(self) -> Value:
        return self.fn.value(self.type, f"fneg {self}") if self.type.is_float else 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    def __abs__(self) -> Value:
        return self.intrinsic("fabs")

    def intrinsic(self, name: str, *others: Value) -> Value:
        """Call an LLVM intrinsic, such as sqrt or ctpop, that returns this type."""
        return self.fn.call(f"llvm.{name}.{self.type.suffix}", self.type, self, *others)

    def times_plus(self, factor: Operand, addend: Operand) -> Value:
        """self * factor + addend, in one rounding where the processor can."""
        a, b, c = self.fn.alike(self, factor, addend)
        return a.intrinsic("fma", b, c) if self.fn.target.has_fma else a * b + c

    def select(self, if_true: Operand, if_false: Operand) -> Value:
        a, b = self.fn.alike(if_true, if_false)
        a, b = a.spread(self.type.lanes), b.spread(self.type.lanes)
        return self.fn.value(a.type, f"select {self}, {a}, {b}")

    def minimum(self, other: Operand) -> Value:
        """The smaller value; self where either is NaN."""
        a, b = self.fn.alike(self, other)
        return (b < a).select(b, a)

    def maximum(self, other: Operand) -> Value:
        """The larger value; self where either is NaN."""
        a, b = self.fn.alike(self, other)
        return (b > a).select(b, a)

    def to(self, element: Type, *, signed: bool = True) -> Value:
        """Convert each lane's number to another type. A condition gives 1 or 0."""
        old, new = self.type, element.times(self.type.lanes)
        if old == new:
            return self
        signed = signed and old.bits > 1
        if old.is_float != new.is_float:
            op = "fptosi" if old.is_float else "sitofp" if signed else "uitofp"
        elif old.is_float:
            op = "fpext" if new.bits > old.bits else "fptrunc"
        else:
            op = "trunc" if new.bits < old.bits else "sext" if signed else "zext"
        return self.fn.value(new, f"{op} {self} to {new}")

    def view(self, type: Type) -> Value:
        """The same bits as another type."""
        return self if type == self.type else self.fn.value(type, f"bitcast {self} to {type}")

    def spread(self, lanes: int) -> Value:
        """A scalar in every lane; a vector stays as it is."""
        if self.type.lanes > 1 or lanes == 1:
            return self
        first = self.fn.undefined(self.type.times(lanes)).with_lane(0, self)
        return first.shuffle(first, [0] * lanes)

    def shuffle(self, other: Value, picks: Iterable[int]) -> Value:
        """Lanes picked from this vector followed by the other."""
        order = self.fn.vector(I32, picks)
        return self.fn.value(self.type.times(order.type.lanes), f"shufflevector {self}, {other}, {order}")

    def lane(self, position: Operand) -> Value:
        if self.type.lanes == 1:
            return self
        return self.fn.value(self.type.times(1), f"extractelement {self}, {self.fn.index(position)}")

    def with_lane(self, position: Operand, value: Value) -> Value:
        if self.type.lanes == 1:
            return value
        return self.fn.value(self.type, f"insertelement {self}, {value}, {self.fn.index(position)}")

    def bitmask(self) -> Value:
        """A vector of conditions as the low bits of an integer."""
        return self.view(Type(False, self.type.lanes)).to(I64, signed=False)

    def any(self) -> Value:
        return self.view(Type(False, self.type.lanes)).ne(0)

    def all(self) -> Value:
        return self.view(Type(False, self.type.lanes)).eq(-1)

    def fold(self, combine: Callable[[Value, Value], Value]) -> Value:
        """Combine the lanes into a scalar, by halves."""
        half = self.type.lanes // 2
        if half <= 1:
            return combine(self.lane(0), self.lane(1)) if half else self
        return combine(self.shuffle(self, range(half)), self.shuffle(self, range(half, 2 * half))).fold(combine)


class Pointer:
    """An address of elements of one type. `p[i]` reads and writes, and `p + i` moves by elements."""

    __slots__ = ("element", "fn", "ref")

    def __init__(self, fn: Function, element: Type, ref: str) -> None:
        self.fn, self.element, self.ref = fn, element, ref

    def __str__(self) -> str:
        return f"ptr {self.ref}"

    def __add__(self, offset: Operand) -> Pointer:
        if isinstance(offset, int) and offset == 0:
            return self
        moved = self.fn.assign(f"getelementptr {self.element}, {self}, {self.fn.index(offset)}")
        return Pointer(self.fn, self.element, moved)

    def __getitem__(self, offset: Operand) -> Value:
        return (self + offset).load(self.element.lanes)

    def __setitem__(self, offset: Operand, value: Operand) -> None:
        (self + offset).store(value if isinstance(value, Value) else self.fn.constant(self.element, value))

    def cast(self, element: Type) -> Pointer:
        return Pointer(self.fn, element, self.ref)

    def aligned(self, size: int) -> Pointer:
        """The first address from here on that is a multiple of `size` bytes."""
        return (self.cast(I8) + (-self.fn.value(I64, f"ptrtoint {self} to i64") & (size - 1))).cast(self.element)

    def follow(self, element: Type) -> Pointer:
        """The pointer stored at this address."""
        return Pointer(self.fn, element, self.fn.assign(f"load ptr, {self}"))

    def load(self, lanes: int, mask: Value | None = None, *, shared: bool = False) -> Value:
        """Read adjacent elements. Lanes outside the mask are not touched, and read as 0.

        `shared` memory is being written by other threads, so it is read afresh each time.
        """
        type = self.element.times(lanes)
        if mask is None:
            return self.fn.value(type, f"load {'volatile ' * shared}{type}, {self}, align 1")
        name = f"llvm.masked.load.{type.suffix}.p0"
        return self.fn.call(name, type, self, self.fn.constant(I32, 1), mask, self.fn.constant(type, 0))

    def store(self, value: Value, mask: Value | None = None) -> None:
        """Write adjacent elements. Lanes outside the mask are not touched."""
        fn = self.fn
        if value.type.times(1) != self.element.times(1):
            raise TypeError(f"cannot store {value.type} in an array of {self.element}")
        if mask is None:
            fn.write(f"store {value}, {self}, align 1")
            return
        # Masked stores are slow before AVX-512, and nearly every mask is full.
        with fn.either(mask.all()) as (full, ragged):
            with full:
                self.store(value)
            with ragged:
                if value.type.lanes > 1:
                    fn.run(f"llvm.masked.store.{value.type.suffix}.p0", value, self, fn.constant(I32, 1), mask)

    def prefetch(self) -> None:
        """Start fetching this address. A prefetch never faults, wherever it points."""
        self.fn.run("llvm.prefetch.p0", self, *(self.fn.constant(I32, option) for option in (0, 3, 1)))

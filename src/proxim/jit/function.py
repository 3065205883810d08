"""Generated functions: loops, branches and variables as `with` blocks, and a kernel's named arguments."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, TypeVar

from numpy.typing import NDArray

from proxim.jit.target import Target
from proxim.jit.values import BOOL, F64, I8, I32, I64, Operand, Pointer, Type, Value

T = TypeVar("T")

# NumPy's C interface fixes these fields after the object header: char *data; int nd; npy_intp *dimensions.
_DATA_OFFSET = object.__basicsize__
_SHAPE_OFFSET = _DATA_OFFSET + 16


class Parameter(NamedTuple):
    """A named argument of a kernel: a number, or a C-contiguous NumPy array of that type."""

    type: Type
    is_array: bool


class Module:
    """The functions of one kernel. Each can ask for the kernel's arguments by name."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.parameters: dict[str, Parameter] = {}
        self.tables: list[NDArray[Any]] = []
        self.declarations: dict[str, str] = {}
        self.functions: dict[Hashable, Function] = {}
        self.main = self.functions["main"] = Function(self, "main")

    def __str__(self) -> str:
        return "\n".join([*self.declarations.values(), *map(str, self.functions.values())])


class Variable:
    """A value that changes as the code runs. It lives in a register."""

    def __init__(self, initial: Value) -> None:
        self._slot = initial.fn.stack(initial.type, 1)
        self.value = initial

    @property
    def value(self) -> Value:
        return self._slot[0]

    @value.setter
    def value(self, new: Operand) -> None:
        self._slot[0] = new


class Function:
    """A function being written. The kernel's own function returns a 64-bit integer."""

    def __init__(self, module: Module, name: str) -> None:
        self.module, self.name, self.target = module, name, module.target
        self.result: Type | None = None
        self._signature = ["ptr %arguments"]
        self._entry: list[str] = []
        self._body: list[str] = []
        self._count = 0
        self._fetched: dict[Hashable, Any] = {}

    def __str__(self) -> str:
        linkage, inlining = ("", "") if self.name == "main" else ("internal", "noinline")
        bits = self.target.vector_bits
        attributes = f'nounwind {inlining} "min-legal-vector-width"="{bits}" "prefer-vector-width"="{bits}"'
        head = f"define {linkage} {self.result or 'void'} @{self.name}({', '.join(self._signature)}) {attributes} {{"
        return "\n".join([head, "entry:", *self._entry, *self._body, "}"])

    # Instructions

    def write(self, line: str) -> None:
        self._body.append(line)

    def assign(self, instruction: str) -> str:
        name = f"%{self._fresh()}"
        self._body.append(f"{name} = {instruction}")
        return name

    def value(self, type: Type, instruction: str) -> Value:
        return Value(self, type, self.assign(instruction))

    def call(self, name: str, result: Type, *args: Value | Pointer) -> Value:
        """Call an intrinsic that returns a value."""
        return self.value(result, self._invoke(name, str(result), args))

    def run(self, name: str, *args: Value | Pointer) -> None:
        """Call an intrinsic that returns nothing."""
        self.write(self._invoke(name, "void", args))

    def _invoke(self, name: str, result: str, args: tuple[Value | Pointer, ...]) -> str:
        types = ", ".join(str(arg.type) if isinstance(arg, Value) else "ptr" for arg in args)
        self.module.declarations[name] = f"declare {result} @{name}({types})"
        return f"call {result} @{name}({', '.join(map(str, args))})"

    def _fresh(self) -> str:
        self._count += 1
        return f"v{self._count}"

    # Values

    def constant(self, type: Type, number: float) -> Value:
        text = type.literal(number)
        return Value(self, type, text if type.lanes == 1 else f"splat ({type.times(1)} {text})")

    def vector(self, element: Type, numbers: Iterable[float]) -> Value:
        lanes = [element.literal(number) for number in numbers]
        text = lanes[0] if len(lanes) == 1 else f"<{', '.join(f'{element} {lane}' for lane in lanes)}>"
        return Value(self, element.times(len(lanes)), text)

    def undefined(self, type: Type) -> Value:
        return Value(self, type, "undef")

    def index(self, value: Operand) -> Value:
        return value.to(I64) if isinstance(value, Value) else self.constant(I64, value)

    def join(self, scalars: list[Value]) -> Value:
        """A vector of these scalars."""
        vector = self.undefined(scalars[0].type.times(len(scalars)))
        for position, scalar in enumerate(scalars):
            vector = vector.with_lane(position, scalar)
        return vector

    def alike(self, *operands: Operand) -> list[Value]:
        """The operands in one type: that of the widest Value among them, or a 64-bit integer."""
        types = [operand.type for operand in operands if isinstance(operand, Value)] or [I64]
        type = max(types, key=lambda each: each.lanes)
        if any(each[:2] != type[:2] for each in types):
            raise TypeError(f"operands differ in type: {', '.join(map(str, types))}")
        return [each.spread(type.lanes) if isinstance(each, Value) else self.constant(type, each) for each in operands]

    def lanes(self, element: Type) -> int:
        """How many elements fill a vector register."""
        return self.target.vector_bits // element.bits

    def first_lanes(self, count: Value, lanes: int) -> Value:
        """A mask of the first `count` lanes."""
        return self.vector(I32, range(lanes)) < count.minimum(lanes).to(I32)

    def variable(self, initial: Operand) -> Variable:
        return Variable(initial if isinstance(initial, Value) else self.index(initial))

    def stack(self, element: Type, count: int) -> Pointer:
        """Room for a few elements."""
        with self._at_entry():
            return Pointer(self, element, self.assign(f"alloca {element}, i32 {count}"))

    def table(self, array: NDArray[Any]) -> Pointer:
        """The data of a contiguous array that never changes. The kernel keeps it alive."""
        self.module.tables.append(array)
        return Pointer(self, Type.of(array.dtype), f"inttoptr (i64 {array.ctypes.data} to ptr)")

    # The kernel's arguments

    def integer(self, name: str) -> Value:
        return self._fetch(name, lambda: self._slot(name, Parameter(I64, False))[0])

    def real(self, name: str) -> Value:
        return self._fetch(name, lambda: self._slot(name, Parameter(F64, False)).cast(F64)[0])

    def array(self, name: str, element: Type) -> Pointer:
        """The data of the NumPy array passed under this name."""
        return self._fetch(name, lambda: (self._object(name, element) + _DATA_OFFSET).follow(element))

    def extent(self, name: str, axis: int) -> Value:
        """The length along an axis of an array that `array` has asked for."""
        element = self.module.parameters[name].type
        return self._fetch((name, axis), lambda: (self._object(name, element) + _SHAPE_OFFSET).follow(I64)[axis])

    def _object(self, name: str, element: Type) -> Pointer:
        return self._slot(name, Parameter(element, True)).follow(I8)

    def _slot(self, name: str, parameter: Parameter) -> Pointer:
        if self.module.parameters.setdefault(name, parameter) != parameter:
            raise TypeError(f"argument {name!r} is used with two types")
        return Pointer(self, I64, "%arguments") + list(self.module.parameters).index(name)

    def _fetch(self, key: Hashable, read: Callable[[], T]) -> T:
        if key not in self._fetched:
            with self._at_entry():
                self._fetched[key] = read()
        fetched: T = self._fetched[key]
        return fetched

    @contextmanager
    def _at_entry(self) -> Iterator[None]:
        body, self._body = self._body, self._entry
        yield
        self._body = body

    # Control flow

    def _branch(self, condition: Value, if_true: str, if_false: str, rare: bool = False) -> None:
        hint = ', !prof !{!"branch_weights", i32 1, i32 200}' if rare else ""
        self.write(f"br {condition.view(BOOL)}, label %{if_true}, label %{if_false}{hint}")

    @contextmanager
    def _block(self, label: str, then: str) -> Iterator[None]:
        self.write(f"{label}:")
        yield
        self.write(f"br label %{then}")

    @contextmanager
    def when(self, condition: Value, *, rare: bool = False) -> Iterator[None]:
        inside, after = self._fresh(), self._fresh()
        self._branch(condition, inside, after, rare)
        with self._block(inside, after):
            yield
        self.write(f"{after}:")

    @contextmanager
    def either(self, condition: Value) -> Iterator[tuple[AbstractContextManager[None], AbstractContextManager[None]]]:
        """Two blocks, each to be entered once: for when the condition holds and for when it does not."""
        yes, no, after = self._fresh(), self._fresh(), self._fresh()
        self._branch(condition, yes, no)
        yield self._block(yes, after), self._block(no, after)
        self.write(f"{after}:")

    @contextmanager
    def repeat(self) -> Iterator[Callable[[Value], None]]:
        """A loop. It gives a function that leaves the loop unless its condition holds."""
        top, after = self._fresh(), self._fresh()

        def only_while(condition: Value) -> None:
            onward = self._fresh()
            self._branch(condition, onward, after)
            self.write(f"{onward}:")

        self.write(f"br label %{top}")
        with self._block(top, top):
            yield only_while
        self.write(f"{after}:")

    @contextmanager
    def loop(self, start: Operand, stop: Operand, step: Operand = 1) -> Iterator[Value]:
        """for i in range(start, stop, step), with a positive step."""
        counter = self.variable(self.index(start))
        with self.when(self.index(start) < stop), self.repeat() as only_while:
            position = counter.value
            yield position
            counter.value = position + step
            only_while(counter.value < stop)

    @contextmanager
    def spans(self, start: Operand, stop: Operand, step: Operand) -> Iterator[tuple[Value, Value]]:
        """A loop over (begin, end) pieces of a range; the last may be short."""
        with self.loop(start, stop, step) as begin:
            yield begin, (begin + step).minimum(stop)

    def each_lane(self, mask: Value) -> AbstractContextManager[Value]:
        """A loop over the positions of the lanes that are set."""
        return self.each_bit(mask.bitmask())

    @contextmanager
    def each_bit(self, word: Value) -> Iterator[Value]:
        left = self.variable(word)
        with self.repeat() as only_while:
            bits = left.value
            only_while(bits.ne(0))
            left.value = bits & (bits - 1)
            yield bits.intrinsic("cttz", self.constant(BOOL, 1))

    @contextmanager
    def locked(self, lock: Pointer) -> Iterator[None]:
        """Hold a spin lock: a byte that is 0 when free. For a few instructions only."""
        with self.repeat() as only_while:
            only_while(self.value(I8, f"atomicrmw xchg {lock}, i8 1 acquire").ne(0))
        yield
        self.write(f"store atomic i8 0, {lock} release, align 1")

    def finish(self, result: Value | None) -> None:
        self.result = None if result is None else result.type
        self.write("ret void" if result is None else f"ret {result}")

    def subroutine(self, key: Hashable, body: Callable[..., Value | None], *args: Value | Pointer) -> Value:
        """Call `body(fn, *args)` as a function of its own, written once per key, to keep it out of a hot loop."""
        callee = self.module.functions.get(key)
        if callee is None:
            callee = self.module.functions[key] = Function(self.module, f"part{len(self.module.functions)}")
            inner = [
                Value(callee, arg.type, f"%a{n}") if isinstance(arg, Value) else Pointer(callee, arg.element, f"%a{n}")
                for n, arg in enumerate(args)
            ]
            callee._signature += map(str, inner)
            callee.finish(body(callee, *inner))
        call = f"call {callee.result or 'void'} @{callee.name}({', '.join(['ptr %arguments', *map(str, args)])})"
        if callee.result is not None:
            return self.value(callee.result, call)
        self.write(call)
        return self.undefined(I64)

"""What a sink is: a port, which writes its part of a kernel, and the memory that this code fills."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from proxim.jit.compiler import Kernel
from proxim.jit.function import Function
from proxim.jit.values import F32, F64, Type, Value


@dataclass(frozen=True)
class Port:
    """Writes the code that receives values. Equal ports share a compiled kernel."""

    single: bool
    """The result is float32."""
    half: bool = False
    """Only the pairs with j >= i are computed."""
    skips_self: bool = False
    """The pairs with j == i are left out."""
    larger_is_closer: bool = False

    @property
    def type(self) -> Type:
        return F32 if self.single else F64

    def row_cutoff(self, fn: Function, i: Value) -> Value | None:
        """The farthest value that row i still wants, or None if it wants them all."""
        return None

    def cutoff(self, row_cutoff: Value, j: Value, lanes: int) -> Value:
        """The farthest value that anyone wants of a row's pairs with the rows of Y from j on."""
        return row_cutoff

    def within(self, values: Value, cutoff: Value) -> Value:
        return values >= cutoff if self.larger_is_closer else values <= cutoff

    def accept(self, i: Value, j: Value, values: Value, valid: Value) -> None:
        """Receive the values of row i with the rows of Y from j on."""
        raise NotImplementedError

    def tile_done(self, i0: Value, i1: Value, j0: Value, j1: Value) -> None:
        """Called when all of a tile has been accepted."""


class Sink:
    """The memory behind a port. Any number of threads may run kernels into one sink."""

    tile_rows: ClassVar[int] = 1
    """The fewest rows of X that are worth finishing together."""

    def __init__(self, port: Port, arguments: dict[str, Any]) -> None:
        self.port, self.arguments = port, arguments

    def run(self, kernel: Kernel, arguments: dict[str, Any]) -> int:
        """Run a kernel on one block. `arguments` already holds this sink's own."""
        return kernel(arguments)

"""Sinks that keep every value: a full matrix, or the condensed upper triangle."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

from proxim.engine.sinks.base import Port, Sink
from proxim.jit.transpose import transpose
from proxim.jit.values import Value


class _MatrixPort(Port):
    def accept(self, i: Value, j: Value, values: Value, valid: Value) -> None:
        fn = i.fn
        out = fn.array("out", self.type)
        (out + (i * fn.extent("out", 1) + j)).store(values, valid)

    def tile_done(self, i0: Value, i1: Value, j0: Value, j1: Value) -> None:
        if not self.half:
            return
        fn = i0.fn
        out, size = fn.array("out", self.type), fn.extent("out", 1)
        clear = j0.maximum(i1)  # from here on, the tile lies wholly above the diagonal
        with fn.loop(j0.maximum(i0), clear.minimum(j1)) as j, fn.loop(i0, j) as i:
            out[j * size + i] = out[i * size + j]
        transpose(out + (i0 * size + clear), size, out + (clear * size + i0), size, i1 - i0, j1 - clear)


class MatrixSink(Sink):
    """Fills `out`. With `mirrored`, half is computed and half copied."""

    tile_rows = 48

    def __init__(self, out: NDArray[Any], *, mirrored: bool = False) -> None:
        super().__init__(_MatrixPort(out.itemsize == 4, mirrored), {"out": out})


class _CondensedPort(Port):
    def accept(self, i: Value, j: Value, values: Value, valid: Value) -> None:
        fn = i.fn
        diagonal = fn.array("diagonal", self.type)
        on_diagonal = j.eq(i)
        with fn.when(on_diagonal, rare=True):
            diagonal[i] = values.lane(0)
        row_start = ((fn.extent("diagonal", 0) * 2 - 3 - i) * i >> 1) - 1 - fn.integer("first_pair")
        above = valid & ~fn.first_lanes(fn.index(on_diagonal), values.type.lanes)
        (fn.array("out", self.type) + (row_start + j)).store(values, above)


class CondensedSink(Sink):
    """Fills `diagonal`, and `out` with the pairs i < j in order, from the pair numbered `first_pair`."""

    def __init__(self, out: NDArray[Any], diagonal: NDArray[Any], *, first_pair: int = 0) -> None:
        arguments = {"out": out, "diagonal": diagonal, "first_pair": first_pair}
        super().__init__(_CondensedPort(out.itemsize == 4, half=True), arguments)

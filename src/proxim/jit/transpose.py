"""Copying a block of memory transposed: how rows become panels, and how half a matrix becomes the other half."""

from proxim.jit.function import Function
from proxim.jit.values import I8, Operand, Pointer, Value

_FETCHED_AHEAD = 384  # bytes; the processor follows only a few rows by itself


def transpose(
    source: Pointer, source_stride: Operand, target: Pointer, target_stride: Operand, rows: Operand, columns: Operand
) -> None:
    """target[c, r] = source[r, c] for a block of rows x columns."""
    fn, word = source.fn, source.element.integer
    sizes = map(fn.index, (source_stride, target_stride, rows, columns))
    fn.subroutine(("transpose", word), _write_transpose, source.cast(word), target.cast(word), *sizes)


def _write_transpose(
    fn: Function,
    source: Pointer,
    target: Pointer,
    source_stride: Value,
    target_stride: Value,
    rows: Value,
    columns: Value,
) -> None:
    side = min(fn.lanes(source.element), 8)
    with fn.spans(0, columns, side) as (c0, c1), fn.spans(0, rows, side) as (r0, r1):
        corner, opposite = source + (r0 * source_stride + c0), target + (c0 * target_stride + r0)
        with fn.either((r1 - r0).eq(side) & (c1 - c0).eq(side)) as (whole, ragged):
            with whole:
                vectors = []
                for _ in range(side):
                    vectors.append(corner.load(side))
                    corner += source_stride
                for vector in _transposed(vectors):
                    opposite.store(vector)
                    opposite += target_stride
            with ragged, fn.loop(c0, c1) as c, fn.loop(r0, r1) as r:
                target[c * target_stride + r] = source[r * source_stride + c]


def interleave(rows: list[Pointer], start: Value, stop: Value, target: Pointer) -> None:
    """target[c - start, r] = rows[r][c], for rows that lie anywhere. Their number is a power of two."""
    word = target.element.integer
    rows = [row.cast(word) for row in rows]
    target.fn.subroutine(("interleave", word, len(rows)), _write_interleave, target.cast(word), start, stop, *rows)


def _write_interleave(fn: Function, target: Pointer, start: Value, stop: Value, *rows: Pointer) -> None:
    count = len(rows)
    side = min(fn.lanes(target.element), count)
    ragged = stop - ((stop - start) & (side - 1))
    with fn.loop(start, ragged, side) as c:
        for row in rows:
            ((row + c).cast(I8) + _FETCHED_AHEAD).prefetch()
        for first in range(0, count, side):
            for n, vector in enumerate(_transposed([(row + c).load(side) for row in rows[first : first + side]])):
                (target + (c - start) * count + (n * count + first)).store(vector)
    with fn.loop(ragged, stop) as c:
        for r, row in enumerate(rows):
            (target + (c - start) * count)[r] = row[c]


def _transposed(vectors: list[Value]) -> list[Value]:
    """Exchange the off-diagonal quarters of ever larger squares."""
    side, reach = len(vectors), 1
    while reach < side:
        low = [side + lane - reach if lane & reach else lane for lane in range(side)]
        high = [pick + reach for pick in low]
        vectors = [
            vectors[n - reach].shuffle(vectors[n], high) if n & reach else vectors[n].shuffle(vectors[n + reach], low)
            for n in range(side)
        ]
        reach *= 2
    return vectors

"""Points as bytes, each with its own step and a rigorous bound on the distance to the point that it stands for."""

from __future__ import annotations

import math
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxim.engine.hoisted import PADDING
from proxim.engine.operand import Operand
from proxim.engine.pruning.points import Points
from proxim.engine.schedule import Workers
from proxim.engine.tiles import aligned_scratch, with_scratch
from proxim.formula.graph import X
from proxim.jit.bytedot import LONGEST_HALF_RUN, SHORT_RUN, sums_in_halves
from proxim.jit.compiler import compile_kernel
from proxim.jit.function import Function
from proxim.jit.transpose import transpose
from proxim.jit.values import F32, I8, I32, Pointer, Type, Value

STEP, SQUARE, ERROR = range(3)
"""The lines of `Quantized.facts`: a byte's worth, the squared length, and the bound."""

_SAMPLE = 512
_RUN = 4 * SHORT_RUN  # coordinates
_PIECE_BYTES = 1 << 20  # of points that are computed before they are quantized
_ROUNDER = 1.5 * 2.0**23  # adding it in float32 rounds to a whole number, which lands in the low bits


class Frame(NamedTuple):
    """Points are taken as (point - centre) * stretch: around the reference's middle, and of about size 1."""

    centre: NDArray[Any]
    stretch: NDArray[Any]
    unit: float
    """The factor that this applies to distances."""


class Quantized(NamedTuple):
    """Bytes in words of four, and float32 facts about each row."""

    words: NDArray[np.int32]
    facts: NDArray[np.float32]


def choose_frame(points: Points, rows: Operand) -> Frame:
    """Any frame gives the right answer; a central one makes the bytes fine."""
    sample = points.coordinates(rows.take(np.linspace(0, rows.count - 1, _SAMPLE).astype(np.intp)), threads=1)
    sample = np.nan_to_num(sample)
    centre = sample.mean(axis=0)
    size = float(np.median(np.abs((sample - centre) * points.stretch).max(axis=1)))
    unit = 2.0 ** -math.frexp(size)[1] if size > 2.0**-100 or sample.itemsize == 8 else 1
    return Frame(centre, (points.stretch * unit).astype(sample.dtype), unit)


def quantize(points: Points, rows: Operand, frame: Frame, limit: int, panel: int = 0) -> Quantized:
    """Row-major bytes within ±limit; or, given a panel's width, panels of bytes from 1 to 2 * limit + 1."""
    comparison, width = points.comparison, points.width
    group = panel or 1
    words_per_row, groups = -(-width // 4), -(-rows.count // group)
    words = np.empty(groups * group * words_per_row + 32, np.int32)
    # Panels start on a cache line, so that no vector straddles two.
    words = words[-words.ctypes.data % 64 // 4 :]
    facts = np.zeros((3, rows.count + PADDING), np.float32)
    kernel = compile_kernel(_write_quantize, comparison.layout.work, limit, panel)
    arguments = {"words": words, "facts": facts, "centre": frame.centre, "stretch": frame.stretch, "dimensions": width}
    piece = rows.count if points.embedding.point is X else max(1, _PIECE_BYTES // (4 * width * group)) * group

    def work(first_group: int, last_group: int) -> None:
        end = min(rows.count, last_group * group)
        for start in range(first_group * group, end, piece):
            part = points.coordinates(rows.take(slice(start, min(end, start + piece))), threads=1)
            with_scratch((group + 4) * 4 * words_per_row + 512, arguments | {"points": part, "start": start}, kernel)

    Workers(comparison.context.workers.threads).over_rows(groups, group * (2 * width + 100), work)
    return Quantized(words, facts)


def _write_quantize(fn: Function, work: Type, limit: int, panel: int) -> None:
    width, start = fn.integer("dimensions"), fn.integer("start")
    points, words, per_row = fn.array("points", work), fn.array("words", I32), (width + 3) >> 2
    centred = aligned_scratch(fn).cast(F32)
    staging = (centred + (per_row * 4 + _RUN)).cast(I32)
    with fn.spans(0, fn.extent("points", 0), panel or 1) as (first, last):
        with fn.loop(first, last) as row:
            largest = _centre(fn, points + row * width, centred)
            if sums_in_halves(fn.target):
                # Rounding adds at most 1/2 to each of a half's bytes.
                room = LONGEST_HALF_RUN - 1 - math.sqrt(2 * SHORT_RUN) / 2
                largest = largest.maximum(_longest_half_run(fn, centred) * (limit / room))
            target = staging + (row - first) * per_row if panel else words + (start + row) * per_row
            facts = _round(fn, centred, largest, target.cast(I8), limit, limit + 1 if panel else 0)
            for line, fact in enumerate(facts):
                fn.array("facts", F32)[fn.extent("facts", 1) * line + start + row] = fact
        if panel:
            transpose(staging, per_row, words + (start + first) * per_row, panel, last - first, per_row)


def _centre(fn: Function, point: Pointer, out: Pointer) -> Value:
    """Write the point in the frame as float32, padded with zeros, and return its largest size."""
    lanes, width = fn.lanes(F32), fn.integer("dimensions")
    largest = fn.variable(fn.constant(F32.times(lanes), 0))
    with fn.loop(0, (width + _RUN - 1) & -_RUN, lanes) as k:
        inside = fn.first_lanes(width - k, lanes)
        value, centre, stretch = (
            (each + k).load(lanes, inside)
            for each in (point, fn.array("centre", point.element), fn.array("stretch", point.element))
        )
        (point + k + 512).prefetch()
        moved = ((value - centre) * stretch).to(F32)
        (out + k).store(moved)
        largest.value = largest.value.maximum(abs(moved))
    return largest.value.fold(Value.maximum)


def _longest_half_run(fn: Function, centred: Pointer) -> Value:
    lanes = fn.lanes(F32)
    longest = fn.variable(fn.constant(F32.times(lanes), 0))
    with fn.loop(0, fn.integer("dimensions"), _RUN) as k:
        vectors = [(centred + k + offset).load(lanes) for offset in range(0, _RUN, lanes)]
        squares = reduce(Value.__add__, (vector * vector for vector in vectors))
        for reach in (1, 4, 8) if lanes == 16 else (1, 4):  # lanes that are 2 apart belong to different halves
            squares += squares.shuffle(squares, [lane ^ reach for lane in range(lanes)])
        longest.value = longest.value.maximum(squares)
    return longest.value.fold(Value.maximum).intrinsic("sqrt")


def run_starts(words: NDArray[np.int32], bias: int, in_halves: bool) -> NDArray[np.int32]:
    """For each row and run, what its sums must start from to cancel a bias in the other factor's bytes."""
    levels = words.view(np.int8).reshape(*words.shape, 2, 2)
    pairs = np.add(levels[..., 0], levels[..., 1], dtype=np.int16)
    if not in_halves:
        return np.asarray(pairs.sum(axis=(1, 2), dtype=np.int32)[:, None] * np.int32(-bias))
    sums = np.add.reduceat(pairs, np.arange(0, words.shape[1], SHORT_RUN), axis=1, dtype=np.int16)
    return (sums * np.int16(-bias)).view(np.int32)[..., 0]


def _round(fn: Function, centred: Pointer, largest: Value, out: Pointer, limit: int, bias: int) -> list[Value]:
    lanes, padded = fn.lanes(F32), (fn.integer("dimensions") + 3) & -4
    step = largest.maximum(2.0**-40) * (1 / limit)
    inverse = 1 / step
    squares, lost = (fn.variable(fn.constant(element.times(lanes), 0)) for element in (I32, F32))
    with fn.loop(0, padded, lanes) as k:
        value = (centred + k).load(lanes)
        rounded = value.times_plus(inverse, _ROUNDER)
        level = rounded.view(I32.times(lanes)) - fn.constant(F32, _ROUNDER).view(I32)
        (out + k).store((level + bias).to(I8), fn.first_lanes(padded - k, lanes))
        miss = (rounded - _ROUNDER).times_plus(-step, value)
        squares.value += level * level
        lost.value = miss.times_plus(miss, lost.value)
    square = squares.value.fold(Value.__add__).to(F32) * (step * step)
    # The margins cover the rounding of this sum, of the move into the frame, and squares too small for float32.
    error = lost.value.fold(Value.__add__).intrinsic("sqrt") * 1.001 + square.intrinsic("sqrt") * 2.0**-20 + 2.0**-40
    # A point that is undefined, or too far out for float32, can never be ruled out.
    usable = error < 2.0**40
    return [
        usable.select(step, 0),
        usable.select(square * (1 - 2.0**-19), 0),  # less the most that the screen's own arithmetic can add
        usable.select(error, math.inf),
    ]

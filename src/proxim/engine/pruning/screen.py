"""Ruling pairs out by the distance between their points as bytes.

By the triangle inequality, two points are at least the distance between their quantized forms, less both errors,
apart. Where too many pairs survive that bound, the plain kernel takes over for ever longer stretches.
"""

from __future__ import annotations

from itertools import chain

import numpy as np

from proxim.engine.hoisted import PADDING
from proxim.engine.pruning.points import Points, radius
from proxim.engine.pruning.quantize import ERROR, SQUARE, STEP, choose_frame, quantize, run_starts
from proxim.engine.pruning.survivors import Survivors
from proxim.engine.routine import Layout
from proxim.engine.schedule import Block, Workers
from proxim.engine.sinks.base import Port, Sink
from proxim.formula.graph import Expr
from proxim.formula.lowering import Plan
from proxim.jit import target
from proxim.jit.bytedot import SHORT_RUN, byte_dot, has_byte_dot, run_total, sums_in_halves, unsigned_limit
from proxim.jit.compiler import compile_kernel
from proxim.jit.function import Function
from proxim.jit.target import Target
from proxim.jit.values import F32, I32, I64, Pointer, Value

_WIDTHS = range(8, 16385)  # narrower rows cost no more in float32; wider ones could overflow the sums
_FEWEST_QUERIES = 48  # to repay quantizing a reference that is not kept
_FEWEST_ROWS = 2048
_WARM_UP_PER_NEIGHBOR = 32
_STRIP_BYTES = 384 * 1024


def _shape(host: Target) -> tuple[int, int, int]:
    """The register block's rows and vectors, and the lanes of a vector."""
    return (6, 4, 16) if host.vector_bits == 512 else (4, 2, 8)


def warm_up_rows(k: int) -> int:
    """The rows of Y that go through the plain kernel first, since nothing can be ruled out without a cut-off."""
    return k * _WARM_UP_PER_NEIGHBOR


def screen_pays(points: Points, k: int) -> bool:
    x, y = points.comparison.x, points.comparison.y
    return (
        points.embedding.order == 2
        and points.width in _WIDTHS
        and y.count >= max(_FEWEST_ROWS, 2 * warm_up_rows(k))
        and (x.count >= _FEWEST_QUERIES or y.is_kept)
        and has_byte_dot(target.host())
    )


def screen_cycles(width: int) -> float:
    """The cost of screening one pair."""
    host = target.host()
    return (width / 4 * (1.2 if sums_in_halves(host) else 1) + 4) / _shape(host)[2]


def _pairs_per_survivor(routine_cycles: float, plain_cycles: float, cycles: float) -> int:
    """How many pairs the screen must rule out to pay for one that it does not."""
    return round((routine_cycles / 4 + 60) / max(plain_cycles - cycles, 0.1 * cycles))


def screened_search(points: Points, sink: Sink, k: int) -> int:
    """Fill a sink that keeps k rows each, or with k = 0 has a fixed cut-off. Returns the undefined pairs' count."""
    comparison, host = points.comparison, target.host()
    x, y, workers, half = comparison.x, comparison.y, comparison.context.workers, sink.port.half
    _, vectors, lanes = _shape(host)
    panel, limit = vectors * lanes, unsigned_limit(host) // 2
    frame = y.derived(("frame", points.key), lambda: choose_frame(points, y))
    reference = y.derived(("bytes", points.key, host), lambda: quantize(points, y, frame, limit, panel))
    queries = quantize(points, x, frame, 127)
    per_row = -(-points.width // 4)
    starts = run_starts(queries.words[: x.count * per_row].reshape(-1, per_row), limit + 1, sums_in_halves(host))
    kernel = compile_kernel(_write_screen, comparison.plan, comparison.layout, sink.port, points.embedding.reach)
    plain, plain_cycles = comparison.plain_work(sink)
    cycles = screen_cycles(points.width)
    arguments = points.arguments | {
        "x.words": queries.words,
        "x.facts": queries.facts,
        "x.starts": starts,
        "y.words": reference.words,
        "y.facts": reference.facts,
        "radii": np.zeros(x.count + PADDING, np.float32),
        "unit": frame.unit,
        "words_per_row": per_row,
        "strip": max(1, _STRIP_BYTES // (points.width + 16) // panel) * panel,
        "pairs_per_survivor": _pairs_per_survivor(comparison.cycles_per_pair_routine(), plain_cycles, cycles),
    }

    def work(block: Block) -> int:
        # Cut-offs can start out loose, so a block may at first spend a little more than the plain kernel would.
        credit, respite = (block.r1 - block.r0) * (block.c1 - block.c0) // 16, (block.c1 - block.c0) // 16
        undefined = 0
        while block.c0 < block.c1:
            stopped = np.array([block.r1, block.c1, block.c1])
            screen = comparison.block_work(kernel, sink, arguments | {"stopped": stopped, "credit": credit}, 0)
            undefined += screen(block)
            i, j0, j1 = stopped.tolist()
            resumed = min(block.c1, j1 + respite)
            rest = Block(i, block.r1, j0, j1), block._replace(c0=j1, c1=resumed)
            undefined += sum(plain(part) for part in rest if part.c0 < part.c1)
            block, credit, respite = block._replace(c0=resumed), credit // 3, respite * 4 + 1
        return undefined

    warm_up = warm_up_rows(k)
    first = Block(0, warm_up, 0, y.count) if half else Block(0, x.count, 0, warm_up)
    undefined = Workers(workers.threads).over_blocks(first, half, plain_cycles + 5, plain)
    return undefined + workers.over_blocks(Block(warm_up * half, x.count, warm_up, y.count), half, cycles, work)


def _write_screen(fn: Function, plan: Plan, layout: Layout, port: Port, reach: Expr) -> Value:
    """Screen the block r0..r1 x c0..c1. On giving up, `stopped` gets the next row, and the strip's two ends."""
    height, vectors, lanes = _shape(fn.target)
    panel = vectors * lanes
    r0, r1, c0, c1 = map(fn.integer, ("r0", "r1", "c0", "c1"))

    def widen(i: Value) -> None:
        """radii[i] = row i's radius in the frame, plus its own error."""
        scaled = (radius(reach, port, i) * i.fn.real("unit") * (1 + 2.0**-20)).to(F32)
        i.fn.array("radii", F32)[i] = scaled + _facts(i.fn, "x", ERROR)[i]

    def after_delivery(i: Value, j: Value) -> None:
        for row in (i, j) if port.half else (i,):
            widen(row)

    survivors = Survivors(fn, plan, layout, port, max(layout.reader.lanes, fn.lanes(layout.work)), after_delivery)
    for start, stop in [(r0, r1), (c0, c1)] if port.half else [(r0, r1)]:
        with fn.loop(start, stop) as row:
            widen(row)
    passed = fn.stack(I64, height)
    credit, going = fn.variable(fn.integer("credit")), fn.variable(1)
    with fn.spans(c0 - c0 % panel, c1, fn.integer("strip")) as (j0, j1):
        with fn.loop(r0, r1.minimum(j1) if port.half else r1, height) as i, fn.when(going.value.ne(0)):
            first = j0.maximum(i - i % panel) if port.half else j0
            with fn.loop(first, j1, panel) as j:
                masks = _register_block(fn, [(i + r).minimum(r1 - 1) for r in range(height)], j, port.half)
                for slot, mask in enumerate(masks):
                    passed[slot] = mask.bitmask()
                hit = fn.join([mask.any() for mask in masks]) & fn.first_lanes(r1 - i, height)
                with fn.each_lane(hit) as r, fn.each_bit(passed[r]) as lane:
                    with fn.when((j + lane >= c0) & (j + lane < c1)):
                        survivors.add(i + r, j + lane)
            credit.value += (j1 - first) * height
            with fn.when(survivors.count.value * fn.integer("pairs_per_survivor") > credit.value, rare=True):
                stopped = fn.array("stopped", I64)
                stopped[0], stopped[1], stopped[2] = (i + height).minimum(r1), j0.maximum(c0), j1
                going.value = 0
    survivors.flush()
    return survivors.undefined.value


def _facts(fn: Function, side: str, line: int) -> Pointer:
    return fn.array(f"{side}.facts", F32) + fn.extent(f"{side}.facts", 1) * line


def _register_block(fn: Function, rows: list[Value], j: Value, both_ways: bool) -> list[Value]:
    """For each of these rows of X, a mask of the rows in the panel at j that cannot be ruled out."""
    _, vectors, lanes = _shape(fn.target)
    per_row, radii = fn.integer("words_per_row"), fn.array("radii", F32)
    x_words = [fn.array("x.words", I32) + row * per_row for row in rows]
    x_starts = [fn.array("x.starts", I32) + row * fn.extent("x.starts", 1) for row in rows]
    y_words = fn.array("y.words", I32) + j * per_row

    def over_run(number: Value, first: Value, last: Value) -> list[list[Value]]:
        sums = [[fn.variable(starts[number].spread(lanes)) for _ in range(vectors)] for starts in x_starts]
        with fn.loop(first, last) as k:
            unsigned = [(y_words + k * (vectors * lanes) + v * lanes).load(lanes) for v in range(vectors)]
            for words, row_sums in zip(x_words, sums, strict=True):
                signed = words[k].spread(lanes)
                for so_far, vector in zip(row_sums, unsigned, strict=True):
                    so_far.value = byte_dot(so_far.value, vector, signed)
        return [[run_total(so_far.value) for so_far in row_sums] for row_sums in sums]

    in_halves = sums_in_halves(fn.target)
    first_run = over_run(fn.index(0), fn.index(0), per_row.minimum(SHORT_RUN) if in_halves else per_row)
    dots = [[fn.variable(total) for total in totals] for totals in first_run]
    if in_halves:
        with fn.spans(SHORT_RUN, per_row, SHORT_RUN) as (first, last):
            for dot, total in zip(chain(*dots), chain(*over_run(first // SHORT_RUN, first, last)), strict=True):
                dot.value += total

    masks = []
    for row, row_dots in zip(rows, dots, strict=True):
        step, square, error = (_facts(fn, "x", line)[row] for line in (STEP, SQUARE, ERROR))
        own_radius = (radii + row).load(1, shared=True)
        parts = []
        for v, dot in enumerate(row_dots):
            y_step, y_square, y_error = (
                (_facts(fn, "y", line) + j + v * lanes).load(lanes) for line in (STEP, SQUARE, ERROR)
            )
            apart = (dot.value.to(F32) * y_step).times_plus(step * -2, y_square + square)
            within = y_error + own_radius
            if both_ways:
                within = within.maximum((radii + j + v * lanes).load(lanes, shared=True) + error)
            parts.append(apart <= within * within)
        while len(parts) > 1:
            parts = [a.shuffle(b, range(2 * a.type.lanes)) for a, b in zip(parts[::2], parts[1::2], strict=True)]
        masks.append(parts[0])
    return masks

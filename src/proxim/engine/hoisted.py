"""The kernel for what depends on one row alone: its norm, its centred values, its count of set bits."""

from __future__ import annotations

from typing import Any

import numpy as np

from proxim.engine.memory import require_room_for_copy
from proxim.engine.operand import Arrays
from proxim.engine.routine import Layout, evaluate
from proxim.engine.schedule import Workers
from proxim.formula.graph import X_SIDE, Expr
from proxim.formula.hoisting import loop_parts
from proxim.jit.compiler import compile_kernel
from proxim.jit.emit import Scope
from proxim.jit.function import Function
from proxim.jit.values import F64, Value

PADDING = 128
"""Spare elements after each array of row scalars, so that a whole register block can be read at the ragged end."""


def compute_hoisted(
    planes: tuple[Expr, ...],
    scalars: tuple[Expr, ...],
    layout: Layout,
    arguments: dict[str, Any],
    count: int,
    workers: Workers,
) -> Arrays:
    """Evaluate these expressions for each of `count` rows, which `arguments` holds as side X."""
    kernel = compile_kernel(_write_hoisted, planes, scalars, layout)
    dtype, width = f"f{layout.work.bits // 8}", arguments["stride"]
    if planes:
        require_room_for_copy(len(planes) * count * width * layout.work.bits // 8)
    arrays = {f"plane{n}": np.empty((count, width), dtype) for n in range(len(planes))}
    arrays["scalars"] = np.zeros((len(scalars), count + PADDING), dtype)
    arguments = arguments | arrays
    cycles = 2 * width * (len(scalars) + len(planes)) + 10
    workers.over_rows(count, cycles, lambda start, stop: kernel({**arguments, "start": start, "stop": stop}))
    return arrays


def _write_hoisted(fn: Function, planes: tuple[Expr, ...], scalars: tuple[Expr, ...], layout: Layout) -> None:
    lanes, stop = layout.reader.lanes, fn.integer("stop")
    with fn.loop(fn.integer("start"), stop, lanes) as first:
        rows = [(first + lane).minimum(stop - 1) for lane in range(lanes)]
        scope = evaluate(layout.reader(fn, layout, {X_SIDE: rows}), planes + scalars, layout.work.times(lanes))
        for n, scalar in enumerate(scalars):
            start = fn.array("scalars", layout.work) + fn.extent("scalars", 1) * n
            (start + first).store(scope[scalar], fn.first_lanes(stop - first, lanes))
        if planes:
            of_rows = {part: scope[part] for part in loop_parts(plane.sum() for plane in planes)[1]}
            with fn.loop(first, (first + lanes).minimum(stop)) as row:
                of_row = {part: value.lane(row - first) for part, value in of_rows.items()}
                _write_planes(fn, planes, layout, row, of_row)


def _write_planes(
    fn: Function, planes: tuple[Expr, ...], layout: Layout, row: Value, of_row: dict[Expr, Value]
) -> None:
    lanes, width = fn.lanes(layout.work), fn.integer("stride")
    spread = {part: value.spread(lanes) for part, value in of_row.items()}
    with fn.loop(0, width, lanes) as k:
        inside, offset = fn.first_lanes(width - k, lanes), row * width + k

        def read(leaf: Expr) -> Value:
            if leaf.op == "column":
                return (fn.array(leaf.detail, F64) + k).load(lanes, inside).to(layout.work)
            return (fn.array("x." + leaf.detail[1], layout.work) + offset).load(lanes, inside)

        scope = Scope(fn, layout.work.times(lanes), read)
        scope.values = dict(spread)
        for n, plane in enumerate(planes):
            (fn.array(f"plane{n}", layout.work) + offset).store(scope[plane], inside)

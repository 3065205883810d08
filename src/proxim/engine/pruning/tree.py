"""A k-d tree over the reference's points, for few columns.

A node is a run of the points with the box around them. It is split at its mean along its widest side, until it is a
leaf that a few vectors cover. A query goes to the nearer child first, and skips any box beyond its radius.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxim.engine.hoisted import PADDING
from proxim.engine.pruning.points import Points, radius
from proxim.engine.pruning.survivors import Survivors
from proxim.engine.routine import FEW_LANES, Layout
from proxim.engine.sinks.base import Port, Sink
from proxim.engine.tiles import aligned_scratch, with_scratch
from proxim.formula.graph import Expr
from proxim.formula.lowering import Plan
from proxim.jit.compiler import compile_kernel
from proxim.jit.function import Function
from proxim.jit.values import F64, I64, Pointer, Value

WIDEST = 16
_START, _STOP, _CHILDREN, _DEPTH, _FIELDS = range(5)  # of a node; a leaf has 0 for its children


class Tree(NamedTuple):
    """`coordinates` has a line per dimension, in the order of `rows`. A box holds the lows and then the highs."""

    coordinates: NDArray[np.float64]
    rows: NDArray[np.int64]
    nodes: NDArray[np.int64]
    boxes: NDArray[np.float64]
    depth: int


def build_cycles(count: int, width: int) -> float:
    return count * math.log2(count) * (3 + 1.5 * width)


def build_tree(points: Points) -> Tree | bool:
    """The tree of the reference, or False if a row has no point."""
    y, width = points.comparison.y, points.width
    coordinates = np.zeros((width, y.count + PADDING))
    coordinates[:, : y.count] = points.coordinates(y, points.comparison.context.workers.threads).T
    if np.isnan(coordinates).any():
        return False
    rows, leaf = np.arange(y.count), 32 if width < 6 else 64
    # Past this many nodes, which only very lopsided data reach, what is left stays in larger leaves.
    room = 8 * y.count // leaf + 1024
    nodes, boxes = np.empty((room, _FIELDS), np.int64), np.empty((room, 2 * width))
    nodes[0] = 0, y.count, 0, 0
    arguments = Tree(coordinates, rows, nodes, boxes, 0)._asdict() | {"stretch": points.stretch, "leaf": leaf}
    kernel, done, used = compile_kernel(_write_build, width), 0, 1
    while done < used:  # a level at a time, for the sake of Ctrl-C
        done, used = used, kernel(arguments | {"start": done, "stop": used})
    return Tree(coordinates, rows, nodes, boxes, int(nodes[used - 1, _DEPTH]))


class TreeSearch:
    """Runs the rows of x down a tree."""

    def __init__(self, points: Points, tree: Tree) -> None:
        self.points, self.tree, self.comparison = points, tree, points.comparison
        queries = points.coordinates(self.comparison.x, self.comparison.context.workers.threads)
        self.arguments = self.comparison.arguments | points.arguments | tree._asdict()
        self.arguments |= {"queries": queries, "stretch": points.stretch}

    def run(self, sink: Sink, start: int, stop: int, step: int = 1) -> tuple[int, int]:
        """Search for these rows. Returns the count of undefined pairs, and about how many cycles it took."""
        comparison, embedding, spent = self.comparison, self.points.embedding, np.zeros(1, np.int64)
        variant = comparison.plan, comparison.layout, sink.port, embedding.reach, embedding.order, self.points.width
        kernel = compile_kernel(_write_search, *variant)
        arguments = self.arguments | sink.arguments | {"start": start, "stop": stop, "step": step, "spent": spent}
        undefined = with_scratch(16 * self.tree.depth + 128, arguments, lambda arguments: sink.run(kernel, arguments))
        return undefined, int(spent[0])


def _lines(fn: Function, width: int) -> list[Pointer]:
    return [fn.array("coordinates", F64) + fn.extent("coordinates", 1) * axis for axis in range(width)]


def _write_build(fn: Function, width: int) -> Value:
    """Box and split the nodes start..stop. Their children are appended, and the new count of nodes is returned."""
    lines, nodes, used = _lines(fn, width), fn.array("nodes", I64), fn.variable(fn.integer("stop"))
    with fn.loop(fn.integer("start"), fn.integer("stop")) as number:
        node, box = nodes + number * _FIELDS, fn.array("boxes", F64) + number * (2 * width)
        start, stop = node[_START], node[_STOP]
        widest, pivot, chosen = fn.variable(fn.constant(F64, 0)), fn.variable(fn.constant(F64, 0)), fn.variable(0)
        with fn.loop(0, width) as axis:
            low, high, mean = _summary(fn, lines[0] + fn.extent("coordinates", 1) * axis, start, stop)
            box[axis], box[axis + width] = low, high
            side = (high - low) * fn.array("stretch", F64)[axis]
            with fn.when(side > widest.value):
                widest.value, chosen.value = side, axis
                pivot.value = ((mean > low) & (mean < high)).select(mean, high)
        has_room = used.value + 2 <= fn.extent("nodes", 0)
        with fn.when((stop - start > fn.integer("leaf")) & (widest.value > 0) & has_room):
            key = lines[0] + fn.extent("coordinates", 1) * chosen.value
            middle = _partition(fn, [*lines, fn.array("rows", I64)], key, pivot.value, start, stop)
            node[_CHILDREN] = used.value
            for offset, (first, last) in enumerate([(start, middle), (middle, stop)]):
                child = nodes + (used.value + offset) * _FIELDS
                child[_START], child[_STOP], child[_CHILDREN], child[_DEPTH] = first, last, 0, node[_DEPTH] + 1
            used.value += 2
    return used.value


def _summary(fn: Function, line: Pointer, start: Value, stop: Value) -> tuple[Value, Value, Value]:
    lanes = fn.lanes(F64)
    low, high, total = (fn.variable(fn.constant(F64.times(lanes), first)) for first in (math.inf, -math.inf, 0))
    with fn.loop(start, stop, lanes) as n:
        inside, values = fn.first_lanes(stop - n, lanes), (line + n).load(lanes)
        low.value = inside.select(low.value.minimum(values), low.value)
        high.value = inside.select(high.value.maximum(values), high.value)
        total.value += inside.select(values, 0)
    mean = total.value.fold(Value.__add__) / (stop - start).to(F64)
    return low.value.fold(Value.minimum), high.value.fold(Value.maximum), mean


def _partition(fn: Function, lines: list[Pointer], key: Pointer, pivot: Value, start: Value, stop: Value) -> Value:
    """Move the points below the pivot to the front, and return where the others begin. Nothing branches on the data."""
    middle = fn.variable(start)
    with fn.loop(start, stop) as n:
        below = key[n] < pivot
        for line in lines:
            line[n], line[middle.value] = line[middle.value], line[n]
        middle.value += fn.index(below)
    return middle.value


def _write_search(fn: Function, plan: Plan, layout: Layout, port: Port, reach: Expr, order: float, width: int) -> Value:
    lines, nodes, boxes, lanes = _lines(fn, width), fn.array("nodes", I64), fn.array("boxes", F64), fn.lanes(F64)
    survivors, spent = Survivors(fn, plan, layout, port, FEW_LANES), fn.variable(0)
    later_nodes = aligned_scratch(fn).cast(I64)
    later_gaps = (later_nodes + fn.integer("depth") + 1).cast(F64)
    # A norm of higher order is never longer, so the next of 1, 2 and infinity is a safe stand-in for any other.
    squares = 1 < order <= 2

    def length(differences: Iterable[Value]) -> Value:
        if plan.setting.weighted:
            differences = [each * fn.array("stretch", F64)[axis] for axis, each in enumerate(differences)]
        terms = [each * each if squares else abs(each) for each in differences]
        return reduce(Value.maximum if order > 2 else Value.__add__, terms)

    with fn.loop(fn.integer("start"), fn.integer("stop"), fn.integer("step")) as i:
        query = [fn.array("queries", layout.work)[i * width + axis].to(F64) for axis in range(width)]

        def current_limit() -> Value:
            limit = radius(reach, port, i)
            return limit * limit if squares else limit

        def gap_to(number: Value) -> Value:
            box = boxes + number * (2 * width)
            return length(at - at.maximum(box[axis]).minimum(box[axis + width]) for axis, at in enumerate(query))

        limit, waiting = fn.variable(current_limit()), fn.variable(0)
        current, gap = fn.variable(0), fn.variable(fn.constant(F64, 0))
        with fn.repeat() as only_while:
            node = nodes + current.value * _FIELDS
            # An undefined query has NaN for every gap, rules nothing out, and so is counted like any other.
            wanted, children = ~(gap.value > limit.value), node[_CHILDREN]
            with fn.either(wanted & children.ne(0)) as (descend, turn_back):
                with descend:
                    left, right = gap_to(children), gap_to(children + 1)
                    right_first = right < left
                    current.value, gap.value = children + fn.index(right_first), right_first.select(right, left)
                    later_nodes[waiting.value] = children + fn.index(~right_first)
                    later_gaps[waiting.value] = farther = right_first.select(left, right)
                    waiting.value += fn.index(~(farther > limit.value))
                    spent.value += 20 + 5 * width
                with turn_back:
                    with fn.when(wanted):
                        with fn.spans(node[_START], node[_STOP], 4 * lanes) as (first, last):
                            apart = length(
                                (line + first).load(4 * lanes) - at for line, at in zip(lines, query, strict=True)
                            )
                            with fn.each_lane(~(apart > limit.value) & fn.first_lanes(last - first, 4 * lanes)) as lane:
                                survivors.add(i, fn.array("rows", I64)[first + lane])
                            survivors.flush()
                            limit.value = current_limit()
                            spent.value += 20 + 6 * width
                    only_while(waiting.value > 0)
                    waiting.value -= 1
                    current.value, gap.value = later_nodes[waiting.value], later_gaps[waiting.value]
    fn.array("spent", I64)[0] = spent.value + survivors.count.value * (25 + 2 * width)
    return survivors.undefined.value

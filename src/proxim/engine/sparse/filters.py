"""Which pairs a search may pass over, found by putting bounds on the shared sum into the formula's last step.

Where that sum is a dot product, a threshold asks for a least cosine between its two factors, which depends on their
lengths: that is the size filter. With columns ordered from rare to frequent, a row's suffix is a last part too short
to reach that cosine, so the index needs only the prefixes.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxim.engine.operand import Arrays
from proxim.engine.routine import PREFIX
from proxim.engine.schedule import Workers
from proxim.engine.sparse.intervals import Interval, enclose
from proxim.engine.sparse.planning import SparsePlan
from proxim.engine.sparse.splitting import ZERO
from proxim.formula.cutoffs import certainly_beyond
from proxim.formula.graph import X_SIDE, Y_SIDE, Expr, substitute, walk
from proxim.jit.compiler import compile_kernel
from proxim.jit.function import Function
from proxim.jit.values import F64, I8, I64

Floats = NDArray[np.float64]

_GROUPS = 96  # of rows, by length
_CLASSES = 64  # of columns, by frequency
_SLACK = 1e-6  # in a cosine; far more than any rounding
_CLEAR_OF_UNDERFLOW = 2.0**-500
_LEAST_USEFUL_COSINE = 0.05
_SUFFIX_SHARE = 0.88  # a slightly longer prefix than needed lets the filter reject pairs that share one rare column


def may_be_wanted(plan: SparsePlan, larger_is_closer: bool) -> Expr:
    """A condition that holds for every pair that is within CUTOFF, in doubt or undefined."""
    return ~_without_root(certainly_beyond(plan.pair.value, larger_is_closer)) | plan.pair.doubtful


def _without_root(test: Expr) -> Expr:
    """Square a test of top / root, or of 1 less that. For most pairs the root would cost more than their sum."""
    if test.op != "and":
        return test
    first, second = test.args
    if first.op == second.op == "lt" and (root := first.args[1]).op == "sqrt" and first is (root > 0):
        low, high = second.args
        if low.op == "mul" and high.op == "sub" and low.args[1] is high.args[0] is root:
            low, high = high.args[1], ((1 - 2.0**-40) - low.args[0]) * root
        if high.op == "mul" and high.args[1] is root:
            limit, square = high.args[0], root.args[0]
            return (square > _CLEAR_OF_UNDERFLOW) & (low * abs(low) < limit * abs(limit) * square)
    return _without_root(first) & _without_root(second)


def closest_without_sharing(
    plan: SparsePlan, arguments: dict[str, Any], ends: dict[int, list[Interval]], larger_is_closer: bool
) -> float:
    """The closest value of rows that share no column, given the ends of each side's scalars; NaN if it is not known."""

    def read(leaf: Expr) -> Interval:
        return ends[leaf.sides][leaf.detail[1]] if leaf.op == "row" else (np.float64(arguments[leaf.detail]),) * 2

    nothing = dict.fromkeys(plan.sums or (), ZERO)
    value, doubtful = (enclose(substitute(root, nothing), read) for root in (plan.pair.value, plan.pair.doubtful))
    return np.nan if doubtful[1] else float(value[larger_is_closer])


class Groups:
    """Rows grouped by their length. Group 0 holds those of no length, of which nothing is assumed."""

    def __init__(self, lengths: Floats) -> None:
        self.lengths = lengths
        usual = (lengths > 0) & (lengths < np.inf)
        logs = np.log(lengths[usual])
        logs -= logs.min(initial=np.inf)
        steps = (logs / max(logs.max(initial=0) / (_GROUPS - 1), 0.005)).astype(np.intp)
        self.of_row = np.zeros(len(lengths), np.int8)
        self.of_row[usual] = np.cumsum(np.bincount(steps) > 0)[steps]
        self._order = np.argsort(self.of_row, kind="stable")
        self._starts = np.searchsorted(self.of_row[self._order], np.arange(1, self.of_row.max() + 1))

    def ends(self, values: Floats) -> Interval:
        """The least and the greatest of these values of the rows, in each group from 1 on."""
        ordered = values[self._order]
        return np.minimum.reduceat(ordered, self._starts), np.maximum.reduceat(ordered, self._starts)


def needed_cosines(
    plan: SparsePlan,
    arguments: dict[str, Any],
    groups: dict[int, Groups],
    signed: bool,
    beyond: Callable[[Interval], Any],
) -> Floats:
    """For each group of X and of Y, a cosine below which all pairs are defined and lie beyond the threshold."""

    def by_group(side: int, values: Floats) -> Interval:
        low, high = groups[side].ends(values)
        return (low[:, None], high[:, None]) if side == X_SIDE else (low[None], high[None])

    (x_low, x_high), (y_low, y_high) = (by_group(side, groups[side].lengths) for side in (X_SIDE, Y_SIDE))
    shortest, longest = x_low * y_low, x_high * y_high
    known = {
        leaf: by_group(leaf.sides, arguments[PREFIX[leaf.sides] + "scalars"][leaf.detail[1]])
        for leaf in walk(plan.pair.value)
        if leaf.op == "row"
    }

    def read(leaf: Expr) -> Interval:
        if leaf.op == "total":
            low, high = reached - _SLACK, reached + step + _SLACK
            return np.minimum(low * shortest, low * longest), np.maximum(high * shortest, high * longest)
        return known[leaf] if leaf in known else (np.float64(arguments[leaf.detail]),) * 2

    # Intervals are only tight over short steps, and the formula need not be monotone, so walk up from the bottom.
    reached, step = np.full(shortest.shape, -1.0 if signed else 0.0), np.full(shortest.shape, 0.5)
    for _ in range(20):
        cleared = beyond(enclose(plan.pair.value, read))
        reached, step = np.where(cleared, reached + step, reached), np.where(cleared, step, step / 2)
    return np.pad(np.where(reached > 1, np.inf, reached), ((1, 0), (1, 0)), constant_values=np.inf)


def suffix_limits(needed: Floats, groups: dict[int, Groups]) -> dict[int, Floats]:
    """How long each row's suffix may be, as a share of its length. Infinite for a row that must meet every other."""
    x_least = needed.min(axis=1)
    exposed = x_least < _LEAST_USEFUL_COSINE
    limits = {}
    for side, least in ((X_SIDE, x_least), (Y_SIDE, needed[~exposed].min(axis=0))):
        limit = np.where(least < _LEAST_USEFUL_COSINE, np.inf, np.minimum(least, 1) * _SUFFIX_SHARE)
        limit[0] = np.inf
        limits[side] = limit[groups[side].of_row]
    return limits


def frequency_classes(counts: NDArray[Any]) -> NDArray[np.int8]:
    """Classes of columns that hold equal numbers of entries, the most frequent columns first."""
    order = np.argsort(-counts, kind="stable")
    classes = np.empty(len(counts), np.int8)
    classes[order] = np.cumsum(counts[order]) * (_CLASSES - 1) // max(1, counts.sum())
    return classes


class Prefixes(NamedTuple):
    """The prefixes of some rows as sparse rows of their own, and the lengths of the suffixes."""

    starts: NDArray[np.int64]
    slots: NDArray[np.int64]
    values: Floats
    suffix: Floats


def prefixes(rows: Arrays, classes: NDArray[np.int8], limits: Floats, workers: Workers) -> Prefixes:
    """Cut rows of length 1, given as "starts", "slots" and "values", at the limits for their suffixes."""
    count, size = len(limits), len(rows["slots"])
    found: Arrays = {"kept": np.zeros(size, bool), "counts": np.zeros(count + 1, np.int64), "suffix": limits.copy()}
    kernel, arguments = compile_kernel(_write_cuts), rows | found | {"classes": classes}
    workers.over_rows(
        count, 8 * size / count + 200, lambda start, stop: kernel({**arguments, "start": start, "stop": stop})
    )
    kept = np.flatnonzero(found["kept"])
    return Prefixes(np.cumsum(found["counts"]), rows["slots"][kept], np.abs(rows["values"][kept]), found["suffix"])


def _write_cuts(fn: Function) -> None:
    starts, values, suffix = fn.array("starts", I64), fn.array("values", F64), fn.array("suffix", F64)
    slots, classes, squares = fn.array("slots", I64), fn.array("classes", I8), fn.stack(F64, _CLASSES)
    with fn.loop(fn.integer("start"), fn.integer("stop")) as row, fn.when(suffix[row] < np.inf):
        squares.store(fn.constant(F64.times(_CLASSES), 0))
        with fn.loop(starts[row], starts[row + 1]) as at:
            squares[classes[slots[at]]] += values[at] * values[at]
        cut, total, count = fn.variable(0), fn.variable(fn.constant(F64, 0)), fn.variable(0)
        with fn.repeat() as only_while:
            only_while(cut.value < _CLASSES)
            longer = total.value + squares[cut.value]
            only_while(longer <= suffix[row] * suffix[row])
            cut.value, total.value = cut.value + 1, longer
        with fn.loop(starts[row], starts[row + 1]) as at:
            in_prefix = classes[slots[at]].to(I64) >= cut.value
            fn.array("kept", I8)[at] = in_prefix.to(I8)
            count.value += in_prefix.to(I64)
        fn.array("counts", I64)[row + 1], suffix[row] = count.value, total.value.intrinsic("sqrt")

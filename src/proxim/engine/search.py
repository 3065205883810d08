"""Nearest neighbors and close pairs, without the matrix, by the cheapest of three ways that give the same bits."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from proxim.engine.comparison import Comparison
from proxim.engine.pruning import screen, tree
from proxim.engine.pruning.points import Points
from proxim.engine.schedule import Workers
from proxim.engine.sinks.base import Sink
from proxim.engine.sinks.nearest import NearestPort, NearestSink
from proxim.engine.sinks.within import WithinPort, WithinSink

Positions = NDArray[np.int64]
AnySink = TypeVar("AnySink", bound=Sink)

_SMALL_JOB = 2e7  # cycles; less than it takes to compile anything cleverer
_TRIAL_QUERIES = 48


def nearest(comparison: Comparison, k: int, cutoffs: NDArray[Any] | None = None) -> tuple[Positions, NDArray[Any], int]:
    """For each row of x, the rows and values of its k nearest in y; and how many pairs were undefined.

    `cutoffs` holds the farthest value that each row still wants, after a search of other rows.
    """
    count, context, formula = comparison.x.count, comparison.context, comparison.formula
    if k == 0:
        return np.empty((count, 0), np.int64), np.empty((count, 0), context.dtype), 0
    same = comparison.x is comparison.y

    def new_sink(all_pairs: bool) -> NearestSink:
        # Offering each pair to both its rows halves the work, unless a tree is skipping most pairs anyway.
        half = same and formula.symmetric and all_pairs
        return NearestSink(count, k, NearestPort(context.single, half, same, formula.larger_is_closer), cutoffs)

    sink, undefined = _search(comparison, new_sink, k)
    return *sink.result(Workers(context.workers.threads)), undefined


def within(
    comparison: Comparison, threshold: float, most: float = math.inf
) -> tuple[Positions, Positions, NDArray[Any], int]:
    """The rows of x, rows of y and values of the pairs within a threshold; and how many pairs were undefined.

    Finding more than `most` raises TooManyPairs.
    """
    same, formula = comparison.x is comparison.y, comparison.formula
    port = WithinPort(comparison.context.single, same and formula.symmetric, same, formula.larger_is_closer)
    sink, undefined = _search(comparison, lambda _: WithinSink(threshold, comparison.y.count, port, most), 0)
    return *sink.result(), undefined


def _search(comparison: Comparison, new_sink: Callable[[bool], AnySink], k: int) -> tuple[AnySink, int]:
    x, y = comparison.x, comparison.y
    plain_cycles = y.count * (y.width / 8 + 0.5)
    worthwhile = (x.count + 10 + 1000 * y.is_kept) * plain_cycles > _SMALL_JOB and x.count > 0
    points = Points.of(comparison) if worthwhile else None
    screens = points is not None and screen.screen_pays(points, k)
    if points is not None and points.width <= tree.WIDEST:
        rival = y.count * screen.screen_cycles(points.width) if screens else plain_cycles
        if found := _tree_search(points, new_sink, rival / 2 if x is y else rival):
            return found
    sink = new_sink(True)
    return sink, screen.screened_search(points, sink, k) if points and screens else comparison.search(sink)


def _tree_search(
    points: Points, new_sink: Callable[[bool], AnySink], rival_cycles: float
) -> tuple[AnySink, int] | None:
    """Search by a tree, unless a trial shows that a query would take longer than by the rival way."""
    x, y = points.comparison.x, points.comparison.y
    # With many columns the trial usually fails, so building the tree for it must be cheap in comparison.
    stake = 0.5 if 2**points.width * 100 < y.count else 0.03
    if not y.is_kept and tree.build_cycles(y.count, points.width) > stake * x.count * rival_cycles:
        return None
    built = y.derived(("tree", points.key), lambda: tree.build_tree(points))
    if isinstance(built, bool):
        return None
    search, step = tree.TreeSearch(points, built), -(-x.count // _TRIAL_QUERIES)
    sink = new_sink(False)
    undefined, spent = search.run(sink, 0, x.count, step)
    if step == 1:
        return sink, undefined
    cycles = spent / -(-x.count // step)
    if cycles > rival_cycles:
        return None
    del sink
    sink, workers = new_sink(False), points.comparison.context.workers
    return sink, workers.over_rows(x.count, 2 * cycles, lambda start, stop: search.run(sink, start, stop)[0])

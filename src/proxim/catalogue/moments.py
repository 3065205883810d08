"""Column statistics that can be gathered piece by piece.

Rows are always cut into the same chunks, and those merged in the same order, so a table gives the same bits whether
it is in memory, in a file or spread over a cluster.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from proxim.catalogue.standardizing import Floats, Scaling, Statistics, chunk_height, measured_from
from proxim.data import Rows
from proxim.engine import dot


class Moments(Statistics):
    """The statistics of each column, without the rows."""

    def __init__(self, ends: Floats, remainders: Floats) -> None:
        """The ranges come from rows that hold each column's least and greatest value. The caller sets the rest."""
        super().__init__(Rows(ends, remainder=remainders), axis=0)
        self._ends = _ends(self, Rows(ends, remainder=remainders))


def _ends(statistics: Statistics, rows: Rows) -> tuple[Floats, Floats]:
    top = np.fmax.reduce(rows.values, 0, keepdims=True, initial=np.nan).astype(np.float64)
    beyond = np.zeros_like(top)
    if rows.remainder is not None:
        beyond = np.fmax.reduce(measured_from(rows, top), 0, keepdims=True, initial=np.nan)
    return np.vstack([np.where(statistics.count, statistics.origin, np.nan), top]), np.vstack([statistics.low, beyond])


def moments_of(rows: Rows, kept: NDArray[np.intp] | None, total: int, products: bool, threads: int | None) -> Moments:
    """Of the rows that stood at `kept` among `total`. Chunks are cut by those places, which a reader knows ahead."""
    edges = np.append(np.arange(0, max(1, total), chunk_height(rows.values.shape[1], products)), total)
    spans = (slice(*span) for span in pairwise(edges if kept is None else np.searchsorted(kept, edges)))
    chunks = (Rows(rows.values[at], remainder=None if rows.remainder is None else rows.remainder[at]) for at in spans)
    return merged(_of_chunk(chunk, products, threads) for chunk in chunks)


def _of_chunk(rows: Rows, products: bool, threads: int | None) -> Moments:
    statistics = Statistics(rows, axis=0)
    moments = Moments(*_ends(statistics, rows))
    moments.count, moments.mean, moments.sd = statistics.count, statistics.mean, statistics.sd
    if products:
        moments.products = dot(Scaling.learn("z", statistics)(rows).values.T, threads=threads)
    return moments


def merged(parts: Iterable[Moments]) -> Moments:
    """Merge as a binary tree, so that runs of 2, 4, 8, ... parts may have been merged beforehand."""
    stack: list[Moments] = []
    for seen, part in enumerate(parts, 1):
        stack.append(part)
        for _ in range((seen & -seen).bit_length() - 1):
            stack[-2:] = [_both(*stack[-2:])]
    while len(stack) > 1:
        stack[-2:] = [_both(*stack[-2:])]
    return stack[0]


def _both(a: Moments, b: Moments) -> Moments:
    """The pairwise update of Chan, Golub and LeVeque, in units that cannot overflow."""
    both = Moments(np.vstack([a._ends[0], b._ends[0]]), np.vstack([a._ends[1], b._ends[1]]))
    both.count = a.count + b.count
    first, second = (np.where(part.count, (part.origin - both.origin) + part.mean, 0) for part in (a, b))
    step, share, unit = second - first, b.count / np.maximum(both.count, 1), both._unit
    both.mean = first + step * share
    within = sum(np.square(part.sd / unit) * np.maximum(part.count - 1, 0) for part in (a, b))
    both.sd = np.sqrt((within + np.square(step / unit) * a.count * share) / np.maximum(both.count - 1, 1)) * unit
    if a.products is not None and b.products is not None:
        u, v, w = (spread / np.where(both.sd == 0, np.inf, both.sd) for spread in (a.sd, b.sd, step))
        both.products = a.products * (u.T * u) + b.products * (v.T * v) + w.T * w * (a.count * share)
    return both

"""One call's work: two prepared sides, a form of the measure, and the warning about undefined pairs."""

from __future__ import annotations

import math
import sys
import warnings
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.api.options import Options
from proxim.api.pipeline import Pipeline, Side
from proxim.catalogue.measure import Kind
from proxim.engine import search
from proxim.engine.comparison import Comparison, Context, compare
from proxim.engine.memory import require_memory
from proxim.engine.progress import ProgressBar
from proxim.engine.schedule import Workers
from proxim.engine.sinks.matrix import CondensedSink, MatrixSink
from proxim.errors import InputError, UndefinedWarning
from proxim.results import Matrix, Neighbors, Pairs

WARNS = ContextVar("warns", default=True)
"""Whether undefined pairs bring a warning."""


class Job:
    """x against y, in a `with` block. `x is y` is a table compared with itself."""

    def __init__(self, pipeline: Pipeline, x: Side, y: Side, kind: Kind, options: Options, is_search: bool) -> None:
        self.measure, self.x, self.y, self.kind = pipeline.measure, x, y, kind
        self.formula = self.measure.formula(kind)
        self.symmetric = x is y and self.formula.symmetric
        self.min_overlap = options.min_overlap or (max(1, math.ceil(pipeline.width / 2)) if is_search else 1)
        if self.min_overlap > max(1, pipeline.width):
            raise InputError(f"min_overlap is {self.min_overlap}, and the rows have only {pipeline.width} columns.")
        single = options.dtype == "float32" if options.dtype else x.is_float32 and y.is_float32
        self.progress = ProgressBar(options.progress)
        workers = Workers(options.threads, self.progress)
        self.context = Context(single, pipeline.weights, pipeline.presence, self.min_overlap, workers, pipeline.width)
        self.comparison = compare(self.formula, x.operand, y.operand, self.context)

    def __enter__(self) -> Job:
        return self

    def __exit__(self, *_: object) -> None:
        self.progress.close()

    def matrix(self, condensed: bool, out: Any) -> Matrix:
        values = self._room(self._shape(condensed), out)
        diagonal = np.empty(self.x.length, values.dtype) if condensed else None
        sink = MatrixSink(values, mirrored=self.symmetric) if diagonal is None else CondensedSink(values, diagonal)
        if undefined := self.comparison.fill(sink):
            own = int(np.isnan(values.diagonal() if diagonal is None else diagonal).sum()) if self.x is self.y else 0
            self.warn(undefined - own or own, "NaN")
        return self._labelled(values, diagonal)

    def _shape(self, condensed: bool) -> tuple[int, ...]:
        rows = self.x.length
        if condensed and not self.symmetric:
            reason = f"{self.measure.name} is not symmetric" if self.x is self.y else "there are two tables"
            raise InputError(f"Only half of a symmetric matrix can be condensed, and {reason}. Leave condensed out.")
        return (rows * (rows - 1) // 2,) if condensed else (rows, self.y.length)

    def _labelled(self, values: Any, diagonal: NDArray[Any] | None) -> Matrix:
        facts = self.kind, self.measure.name, self.formula.bounds, self.symmetric
        return Matrix.computed(values, self.x.kept_labels, self.y.kept_labels, *facts, self.x.length, diagonal)

    def _room(self, shape: tuple[int, ...], out: Any) -> NDArray[Any]:
        dtype = self.context.dtype
        if out is None:
            if (cells := math.prod(shape)) > 2**20:
                require_memory(
                    cells * np.dtype(dtype).itemsize,
                    f"A matrix of {cells:,} values",
                    'Use neighbors or pairs, write it to a file with out= (-o), or try condensed or dtype="float32".',
                )
            return np.empty(shape, dtype)
        return self._fillable(out, shape, dtype)

    def _fillable(self, out: Any, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
        if not isinstance(out, np.ndarray) or out.shape != shape or out.dtype != dtype:
            raise InputError(f"out must be a path, or a {np.dtype(dtype)} array of shape {shape}.")
        if not (out.flags.c_contiguous and out.flags.writeable):
            raise InputError("out must be a writable array in row-major (C) order.")
        refuse_sharing(out, self.x.operand.values, self.y.operand.values)
        return out

    def paired(self) -> NDArray[Any]:
        """One value for each matching row; a single row is matched with every row of the other side."""
        values, undefined = self.matched(self.comparison)
        if undefined:
            self.warn(undefined, "NaN")
        return values

    def matched(self, comparison: Comparison) -> tuple[NDArray[Any], int]:
        """The same for any comparison of the two sides, with the number of NaNs in place of a warning."""
        x, y = self.x, self.y
        if x.total != y.total and 1 not in (x.total, y.total):
            raise InputError(
                f"The tables have {x.total} and {y.total} rows, so they cannot be matched row by row. "
                f"For every row against every row, use {self.kind}_matrix."
            )
        count = y.total if x.total == 1 else x.total
        left, right = _operand_rows(x, count), _operand_rows(y, count)
        if x.kept is None and y.kept is None:
            return comparison.paired(left, right)
        values, complete = np.full(count, np.nan, comparison.context.dtype), (left >= 0) & (right >= 0)
        values[complete] = comparison.paired(left[complete], right[complete])[0]
        return values, int(np.isnan(values).sum())

    def possible_neighbors(self, k: int) -> int:
        return max(0, min(k, self.y.length - (self.x is self.y)))

    def _require_room_for_neighbors(self, k: int) -> None:
        what = f"Listing {k:,} neighbors for each of {self.x.total:,} rows"
        require_memory(self.x.total * k * 16, what, "Lower k, or write them to a file with out= (-o).")

    def neighbors(self, k: int, out: Any = None) -> Any:
        """`out` is for a job in blocks."""
        x, y = self.x, self.y
        self._require_room_for_neighbors(k := self.possible_neighbors(k))
        indices, values, undefined = search.nearest(self.comparison, k)
        if x.kept is not None:
            found = indices, values
            indices, values = np.full((x.total, k), -1), np.full((x.total, k), np.nan, values.dtype)
            indices[x.kept], values[x.kept] = found
        self.warn(undefined, "left out")
        return Neighbors(y.positions(indices), values, x.labels, y.labels, y.total, self.kind, self.measure.name)

    def pairs(self, threshold: float, out: Any = None) -> Any:
        """`out` is for a job in blocks."""
        left, right, values, undefined = search.within(self.comparison, threshold)
        self.warn(undefined, "left out")
        return self._pairs(self.x.positions(left), self.y.positions(right), values)

    def _pairs(self, left: NDArray[Any], right: NDArray[Any], values: NDArray[Any]) -> Pairs:
        x, y = self.x, self.y
        return Pairs(left, right, values, x.labels, y.labels, (x.total, y.total), x is y, self.kind, self.measure.name)

    def warn(self, count: int, fate: str) -> None:
        """The call's one warning about undefined pairs."""
        if not count or not WARNS.get():
            return
        causes = []
        if self.comparison.setting.gaps:
            few = "no column" if self.min_overlap == 1 else f"fewer than {self.min_overlap} columns (min_overlap)"
            causes.append(f"the rows share {few}")
        if fate == "NaN" and (self.x.kept is not None or self.y.kept is not None):
            causes.append("a row is incomplete")
        if self.measure.undefined and (self.measure.needs != "mixed" or self.context.presence is not None):
            causes.append(self.measure.undefined)
        pairs = "1 pair, which is" if count == 1 else f"{count:,} pairs, which are"
        cause = ", or ".join(causes) or "the formula has no value for them"
        warn_caller(f"{self.measure.name} is undefined for {pairs} {fate}: {cause}.", UndefinedWarning)


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn, and blame the line that called proxim."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("proxim."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def refuse_sharing(out: Any, *inputs: Any) -> None:
    """Raise an InputError if filling `out` could change one of these arrays."""
    if isinstance(out, tuple):
        for part in out:
            refuse_sharing(part, *inputs)
    elif isinstance(out, np.ndarray) and any(isinstance(a, np.ndarray) and np.may_share_memory(out, a) for a in inputs):
        raise InputError("out shares memory with the input, which is never modified. Pass another array.")


def _operand_rows(side: Side, count: int) -> NDArray[np.int64]:
    """For each of `count` pairs, its row in the side's operand, or -1 if that row was dropped."""
    rows = np.arange(side.total)
    if side.kept is not None:
        rows[:] = -1
        rows[side.kept] = np.arange(len(side.kept))
    return rows if side.total == count else np.repeat(rows, count)

"""One call's work: two prepared sides, a form of the measure, and the warning about undefined pairs."""

from __future__ import annotations

import math
import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.api.options import Options
from proxim.api.pipeline import Pipeline, Side
from proxim.api.progress import ProgressBar
from proxim.catalogue.measure import Kind
from proxim.engine import search
from proxim.engine.comparison import Context, compare
from proxim.engine.memory import require_memory
from proxim.engine.schedule import Workers
from proxim.engine.sinks.matrix import CondensedSink, MatrixSink
from proxim.errors import InputError, UndefinedWarning
from proxim.results import Matrix, Neighbors, Pairs


class Job:
    """x against y, in a `with` block. `x is y` is a table compared with itself."""

    def __init__(self, pipeline: Pipeline, x: Side, y: Side, kind: Kind, options: Options, is_search: bool) -> None:
        self.measure, self.x, self.y, self.kind = pipeline.measure, x, y, kind
        self.formula = self.measure.formula(kind)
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
        rows, columns, same = self.x.operand.count, self.y.operand.count, self.x is self.y
        half = same and self.formula.symmetric
        if condensed and not half:
            reason = f"{self.measure.name} is not symmetric" if same else "there are two tables"
            raise InputError(f"Only half of a symmetric matrix can be condensed, and {reason}. Leave condensed out.")
        values = self._room((rows * (rows - 1) // 2,) if condensed else (rows, columns), out)
        diagonal = np.empty(rows, values.dtype) if condensed else None
        sink = MatrixSink(values, mirrored=half) if diagonal is None else CondensedSink(values, diagonal)
        if undefined := self.comparison.fill(sink):
            own = int(np.isnan(values.diagonal() if diagonal is None else diagonal).sum()) if same else 0
            self.warn(undefined - own or own, "NaN")
        labels = self.x.kept_labels, self.y.kept_labels
        return Matrix.computed(values, *labels, self.kind, self.measure.name, self.formula.bounds, half, rows, diagonal)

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
        if not isinstance(out, np.ndarray) or out.shape != shape or out.dtype != dtype:
            raise InputError(f"out must be a {np.dtype(dtype)} array of shape {shape}.")
        if not (out.flags.c_contiguous and out.flags.writeable):
            raise InputError("out must be a writable array in row-major (C) order.")
        if any(
            not side.operand.is_sparse and np.may_share_memory(out, side.operand.values) for side in (self.x, self.y)
        ):
            raise InputError("out shares memory with the input, which is never modified. Pass another array.")
        return out

    def paired(self) -> NDArray[Any]:
        """One value for each matching row; a single row is matched with every row of the other side."""
        x, y = self.x, self.y
        if x.total != y.total and 1 not in (x.total, y.total):
            raise InputError(
                f"The tables have {x.total} and {y.total} rows, so they cannot be matched row by row. "
                f"For every row against every row, use {self.kind}_matrix."
            )
        count = y.total if x.total == 1 else x.total
        left, right = _operand_rows(x, count), _operand_rows(y, count)
        if x.kept is None and y.kept is None:
            values, undefined = self.comparison.paired(left, right)
        else:
            values, complete = np.full(count, np.nan, self.context.dtype), (left >= 0) & (right >= 0)
            values[complete] = self.comparison.paired(left[complete], right[complete])[0]
            undefined = int(np.isnan(values).sum())
        self.warn(undefined, "NaN")
        return values

    def neighbors(self, k: int) -> Neighbors:
        x, y = self.x, self.y
        k = max(0, min(k, y.operand.count - (x is y)))
        require_memory(x.total * k * 16, f"Listing {k:,} neighbors for each of {x.total:,} rows", "Lower k.")
        indices, values, undefined = search.nearest(self.comparison, k)
        if x.kept is not None:
            found = indices, values
            indices, values = np.full((x.total, k), -1), np.full((x.total, k), np.nan, values.dtype)
            indices[x.kept], values[x.kept] = found
        self.warn(undefined, "left out")
        return Neighbors(y.positions(indices), values, x.labels, y.labels, y.total, self.kind, self.measure.name)

    def pairs(self, threshold: float) -> Pairs:
        x, y = self.x, self.y
        left, right, values, undefined = search.within(self.comparison, threshold)
        self.warn(undefined, "left out")
        left, right, shape = x.positions(left), y.positions(right), (x.total, y.total)
        return Pairs(left, right, values, x.labels, y.labels, shape, x is y, self.kind, self.measure.name)

    def warn(self, count: int, fate: str) -> None:
        """The call's one warning about undefined pairs, blamed on the caller's line."""
        if not count:
            return
        causes = []
        if self.comparison.setting.gaps:
            few = "no column" if self.min_overlap == 1 else f"fewer than {self.min_overlap} columns (min_overlap)"
            causes.append(f"the rows share {few}")
        if fate == "NaN" and (self.x.kept is not None or self.y.kept is not None):
            causes.append("a row is incomplete")
        if self.measure.undefined and (self.measure.needs != "mixed" or self.context.presence is not None):
            causes.append(self.measure.undefined)
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_globals.get("__name__", "").startswith("proxim."):
            level, frame = level + 1, frame.f_back
        pairs = "1 pair, which is" if count == 1 else f"{count:,} pairs, which are"
        cause = ", or ".join(causes) or "the formula has no value for them"
        warnings.warn(
            f"{self.measure.name} is undefined for {pairs} {fate}: {cause}.", UndefinedWarning, stacklevel=level
        )


def _operand_rows(side: Side, count: int) -> NDArray[np.int64]:
    """For each of `count` pairs, its row in the side's operand, or -1 if that row was dropped."""
    rows = np.arange(side.total)
    if side.kept is not None:
        rows[:] = -1
        rows[side.kept] = np.arange(len(side.kept))
    return rows if side.total == count else np.repeat(rows, count)

"""The rows' points under a formula's embedding, and how far a sink's cut-off reaches among them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.engine.comparison import Comparison
from proxim.engine.operand import Operand
from proxim.engine.sinks.base import Port
from proxim.formula.cutoffs import CUTOFF
from proxim.formula.embedding import Embedding
from proxim.formula.graph import Expr, X
from proxim.formula.lowering import lower_part
from proxim.jit.emit import Scope
from proxim.jit.values import F64, Value


class Points:
    """The geometry of one comparison."""

    def __init__(self, comparison: Comparison, embedding: Embedding) -> None:
        self.comparison, self.embedding = comparison, embedding
        point, context = embedding.point, comparison.context
        parts = (point,) if isinstance(point, Expr) else point
        self._parts = tuple(lower_part(part, comparison.formula, comparison.setting) for part in parts)
        self.width = comparison.y.width if isinstance(point, Expr) else len(point)
        weights = np.ones(self.width) if context.weights is None else context.weights
        self.stretch: NDArray[np.float64] = weights ** (1 / embedding.order)
        """What each coordinate's difference is multiplied by."""
        self.arguments = {
            "tolerance": 2e-5 if comparison.setting.single else 4e-12,
            "rounding": 2.0**-22 if context.single else 2.0**-51,
            "tiny": 1e-36 if context.single else 1e-300,
        }
        self.key = (comparison.layout, self._parts, embedding.order)
        """What is built from the reference's points is kept under this."""

    @staticmethod
    def of(comparison: Comparison) -> Points | None:
        """The geometry, if the formula has one that holds for these rows."""
        embedding, setting = comparison.formula.embedding, comparison.setting
        if embedding is None or comparison.y.is_sparse or comparison.x.is_sparse:
            return None
        return None if setting.gaps or setting.remainder or setting.extreme else Points(comparison, embedding)

    def coordinates(self, rows: Operand, threads: int | None = None) -> NDArray[Any]:
        """The rows' points, in the type that the plan works in."""
        if self.embedding.point is X:
            return rows.arrays(self.comparison.setting)["values"]
        if isinstance(self.embedding.point, Expr):
            return self.comparison.compute_hoisted(rows, self._parts, (), threads)["plane0"]
        scalars = self.comparison.compute_hoisted(rows, (), self._parts, threads)["scalars"]
        return np.ascontiguousarray(scalars[:, : rows.count].T)


def radius(reach: Expr, port: Port, i: Value) -> Value:
    """How far from its own point row i must still look."""
    cutoff = port.row_cutoff(i.fn, i)
    assert cutoff is not None
    return Scope(i.fn, F64, {CUTOFF: cutoff.to(F64)}.__getitem__)[reach]

"""Matrix products on the same kernels. Unlike BLAS, they give equal rows equal bits wherever the rows stand."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.engine.comparison import Comparison, Context
from proxim.engine.operand import Operand
from proxim.engine.schedule import Workers
from proxim.engine.sinks.matrix import MatrixSink
from proxim.formula.graph import X, Y
from proxim.formula.lowering import Formula

_DOT = Formula(X @ Y)
_MAX_PLUS = Formula((X + Y).max())


def dot(a: NDArray[Any], b: NDArray[Any] | None = None, threads: int | None = None) -> NDArray[np.float64]:
    """a @ b.T, for complete data. Without b, a @ a.T at half the cost."""
    return _product(_DOT, a, b, Workers(threads))


def min_plus(a: NDArray[Any], b: NDArray[Any] | None = None, workers: Workers | None = None) -> NDArray[np.float64]:
    """out[i, j] = the least a[i, k] + b[j, k], ignoring NaN; infinite if there is none. Without b, b is a."""
    out = _product(_MAX_PLUS, _negated(a), None if b is None else _negated(b), workers or Workers())
    return np.negative(out, out=out)


def _negated(values: NDArray[Any]) -> NDArray[Any]:
    return np.where(np.isnan(values), -np.inf, -values)


def _product(formula: Formula, a: NDArray[Any], b: NDArray[Any] | None, workers: Workers) -> NDArray[np.float64]:
    x = Operand(np.ascontiguousarray(a, np.float64), threads=workers.threads)
    y = x if b is None else Operand(np.ascontiguousarray(b, np.float64), threads=workers.threads)
    out = np.empty((x.count, y.count))
    Comparison(formula, x, y, Context(workers=workers)).fill(MatrixSink(out, mirrored=x is y))
    return out

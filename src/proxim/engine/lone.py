"""One pair of dense rows in a single call of a kernel, for programs that measure pairs in a loop."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.engine.comparison import ORDINARY, ORDINARY_SINGLE
from proxim.engine.routine import LONGEST_SINGLE_SUM, DenseReader, Layout, pair_values
from proxim.formula.functions import where
from proxim.formula.graph import NAN, Expr, X, swap_sides
from proxim.formula.lowering import Formula, Plan, Setting, lower
from proxim.jit.compiler import compile_kernel
from proxim.jit.function import Function
from proxim.jit.values import F32, F64

_WHOLE = 2.0**53  # from here on, an integer may have been rounded on its way to a float


class LonePair:
    """Nothing scans the rows beforehand, so the formula itself gives NaN unless all their values are ordinary."""

    def __init__(self, formula: Formula, allowed: Expr, single_result: bool) -> None:
        """`allowed` is a further condition on each value of X."""
        single = single_result and (formula.single_precision or formula.binary)
        low, high = (1 / ORDINARY_SINGLE, ORDINARY_SINGLE) if single else (1 / ORDINARY, _WHOLE)
        ordinary = allowed & (abs(X) < high) & ((abs(X) > low) | (X == 0))
        odd = (~(ordinary & swap_sides(ordinary))).sum() > 0
        plan = lower(replace(formula, value=where(odd, NAN, formula.value)), Setting(single))
        self._dtype, self._kernel = plan.dtype, compile_kernel(_write_pair, plan, single_result)
        self._longest = LONGEST_SINGLE_SUM if single else np.inf
        self._arguments: dict[str, Any] = {"one": 1, "finest": np.log2(low) - 53}

    def __call__(self, x: NDArray[Any], y: NDArray[Any]) -> float:
        """The value of two 1-D arrays of one length, or NaN if the general way must decide."""
        if (width := len(x)) > self._longest:
            return np.nan
        arguments, out = self._arguments.copy(), np.empty(1)
        arguments["x.values"] = np.ascontiguousarray(x, self._dtype)
        arguments["y.values"] = np.ascontiguousarray(y, self._dtype)
        arguments["width"] = arguments["stride"] = width
        arguments["out"] = out
        self._kernel(arguments)
        return out.item()


def _write_pair(fn: Function, plan: Plan, single_result: bool) -> None:
    layout, row = Layout(DenseReader, F32 if plan.setting.single else F64, False, False), [fn.index(0)]
    fn.array("out", F64)[0] = pair_values(fn, plan, layout, row, row, F32 if single_result else F64).to(F64)

"""The 2x2 table of two yes/no rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np


class Contingency(NamedTuple):
    """How many columns are present in both rows (a), in x only (b), in y only (c) and in neither (d).

    With weights these are sums of weights. For two tables, each is an array with one entry per matching row.
    """

    a: Any
    b: Any
    c: Any
    d: Any

    @property
    def n(self) -> Any:
        """The total of the four counts."""
        return self.a + self.b + self.c + self.d

    def __repr__(self) -> str:
        a, b, c, d = (f"{name} = {_shown(count)}" for name, count in zip("abcd", self, strict=True))
        room = max(len(a), len(c), len("y present"))
        lines = [("", "y present", "y absent"), ("x present", a, b), ("x absent", c, d)]
        return "\n".join(f"{head:<9}  {left:<{room}}  {right}" for head, left, right in lines)


def _shown(count: Any) -> str:
    return np.array2string(count, precision=4, threshold=6) if np.ndim(count) else f"{count:,.12g}"

"""Rows as points, so that a search can rule pairs out by geometry without knowing the measure."""

from __future__ import annotations

import math
from typing import NamedTuple

from proxim.formula.cutoffs import CUTOFF
from proxim.formula.functions import maximum, where
from proxim.formula.graph import Expr, X, scalar, substitute

DISTANCE = scalar("distance")

# Set by the call: the relative error of the arithmetic, that of the result's type, and the size that underflows.
TOLERANCE, ROUNDING, TINY = scalar("tolerance"), scalar("rounding"), scalar("tiny")


class Embedding(NamedTuple):
    """The promise that two rows at most DISTANCE apart have points at most `reach` apart.

    `point` is written in X: a value per column, or a tuple of coordinates. It is the row itself, or of length about 1.
    Points are apart by the Minkowski distance of this `order`, in which column weights count as usual.
    """

    point: Expr | tuple[Expr, ...] = X
    reach: Expr = DISTANCE
    order: float = 2

    def for_cutoffs(self, larger_is_closer: bool, complement: bool) -> Embedding:
        """The same with `reach` written in a search's CUTOFF, and widened by all that rounding can do.

        A similarity is 1 - distance with `complement`, and otherwise 1 / (1 + distance).
        """
        distance = CUTOFF
        if larger_is_closer:
            lowest = CUTOFF - abs(CUTOFF) * ROUNDING - TINY
            distance = 1 - lowest if complement else where(lowest > 0, 1 / lowest - 1, math.inf)
        slack = 0 if self.point is X else TOLERANCE
        distance = maximum(distance, 0) * (1 + TOLERANCE + ROUNDING) + slack + TINY
        return self._replace(reach=substitute(self.reach, {DISTANCE: distance}) * (1 + TOLERANCE) + 2 * slack)

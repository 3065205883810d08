"""Steps that rows go through before a formula, where that needs the whole reference, sorting or column names.

Each function here takes the reference and a measure's parameters, and returns a step that can be pickled.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from proxim.catalogue.standardizing import Floats, Scaling, Statistics, chunk_height, statistics
from proxim.data import Rows, describe_cell
from proxim.engine import dot
from proxim.engine.memory import require_memory
from proxim.engine.reranking import ranks
from proxim.engine.schedule import Workers
from proxim.engine.sparse.ranks import sparse_ranks
from proxim.engine.sparse.storage import filled, known_width
from proxim.errors import InputError

Step = Callable[[Rows], Rows]
Depth = Literal["ranges", "moments", "products"]
"""How much must be known of the columns."""

HALF_TURNS = {"degrees": (180.0, 0.0), "radians": (math.pi, math.sin(math.pi))}
"""By unit: a half turn as a float, and what that float lacks of the true value."""


@dataclass(frozen=True)
class Reference:
    """What a step may be made from."""

    rows: Rows
    lone: bool
    """The call has just one pair of rows, from which nothing can be learnt."""
    weights: Floats | None
    threads: int | None
    per_column: Callable[[Any, str], Floats]
    """Lines up a user's numbers, given in order or by name, with the measured columns."""
    total: int
    kept: NDArray[np.intp] | None
    """Where the rows stood among `total`, if some were dropped."""

    @property
    def count(self) -> int:
        return self.total if self.kept is None else len(self.kept)

    def gather(self, depth: Depth) -> Statistics:
        """The columns' statistics. Long sums go chunk by chunk, exactly as for rows that are not in memory."""
        rows, products = self.rows, depth == "products"
        height = chunk_height(rows.values.shape[1], products)
        if not products and (depth == "ranges" or self.total <= height or not isinstance(rows.values, np.ndarray)):
            return statistics(rows, axis=0)
        from proxim.catalogue.moments import moments_of

        return moments_of(rows, self.kept, self.total, products, self.threads)

    def statistics(self, what: str, parameter: str = "", depth: Depth = "moments") -> Statistics:
        """The columns' statistics, for learning `what`."""
        instead = f", or pass {parameter}=" if parameter else ""
        if self.lone:
            raise lone_pair_error(what, instead)
        if (count := self.count) < 2:
            raise InputError(f"Learning {what} takes at least 2 reference rows, not {count}. Give more rows{instead}.")
        return self.gather(depth)

    def scaling_by(self, deviations: Floats) -> Scaling:
        """Division by given standard deviations, from an origin among the data so that an offset costs no digits."""
        origin = self.gather("ranges").origin
        return Scaling(origin, np.zeros_like(origin), np.where(deviations == 0, np.inf, deviations))


def lone_pair_error(what: str, instead: str = "") -> InputError:
    return InputError(
        f"One pair of rows is too little to learn {what} from. "
        f"Learn from a table with proxim.fit(table, ...).distance(x, y){instead}."
    )


def unit_variances(reference: Reference, *, variances: Any = None) -> Step:
    if variances is None:
        scaling = Scaling.learn("z", reference.statistics("the columns' variances", "variances"))
    else:
        scaling = reference.scaling_by(np.sqrt(reference.per_column(variances, "variances")))
    return scaling if isinstance(reference.rows.values, np.ndarray) else scaling.up_to_a_shift()


def _dense_for_whitening(rows: Rows) -> Rows:
    what = "Mahalanobis distance, with its covariance of all columns,"
    return replace(rows, values=filled(rows.values, known_width(rows), what, "Use standardized_euclidean."))


@dataclass(frozen=True)
class _Whitening:
    scaling: Scaling
    matrix: Floats
    threads: int | None

    def __call__(self, rows: Rows) -> Rows:
        rows = self.scaling(_dense_for_whitening(rows))
        return replace(rows, values=dot(rows.values, self.matrix, self.threads))


def whitening(reference: Reference, *, covariance: Any = None) -> Step:
    """Maps rows so that Euclidean distance is Mahalanobis distance.

    It works on the correlation matrix, so the columns' units cannot make it look singular, and takes the symmetric
    root, so each new column still belongs to an old one.
    """
    rows = _dense_for_whitening(reference.rows)
    reference = replace(reference, rows=rows)
    count, width = reference.count, rows.values.shape[1]
    names = range(width) if rows.columns is None else rows.columns
    if covariance is None and count <= width and not reference.lone:
        raise InputError(
            f"The covariance of {count} rows and {width} columns is singular: it takes more rows than columns. "
            "Give more rows, pass covariance=, or use standardized_euclidean."
        )
    require_memory(40 * width * width, f"The covariance of {width:,} columns", "Use standardized_euclidean.")
    if covariance is None:
        moments = reference.statistics("the covariance", "covariance", "products")
        scaling, correlation = Scaling.learn("z", moments), moments.products / np.maximum(moments.count - 1, 1)
    else:
        given = _given_covariance(covariance, rows)
        scaling = reference.scaling_by(np.sqrt(np.diag(given)))
        correlation = given / scaling.divisor / scaling.divisor[:, None]
    spreads, axes = np.linalg.eigh(correlation)
    if width and spreads[0] <= spreads[-1] * max(width, 100) * 2**-50:
        involved = [repr(names[k]) for k in map(int, np.flatnonzero(np.abs(axes[:, 0]) > 1e-6))]
        cause = f"columns {', '.join(involved[:10])} are linearly dependent"
        if len(involved) == 1:
            cause = f"column {involved[0]} is constant"
        if spreads[0] < -1e-8:
            raise InputError("covariance is not positive definite, so it is not the covariance of any data.")
        raise InputError(
            f"The covariance is singular: {cause}. Leave such a column out, or use standardized_euclidean."
        )
    return _Whitening(scaling, dot(axes / np.sqrt(spreads), axes), reference.threads)


def _given_covariance(covariance: Any, rows: Rows) -> Floats:
    width = rows.values.shape[1]
    try:
        matrix = np.atleast_2d(np.asarray(covariance, np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"covariance must be a {width} x {width} matrix of numbers: {error}") from None
    if matrix.shape != (width, width):
        raise InputError(
            f"covariance must be {width} x {width}, a row and a column for each column, not {matrix.shape}."
        )
    if rows.columns is not None and (given := list(getattr(covariance, "columns", range(width)))) != list(range(width)):
        if set(given) != set(rows.columns):
            raise InputError(f"covariance has the columns {given}, and the rows have {list(rows.columns)}.")
        order = [given.index(name) for name in rows.columns]
        matrix = matrix[np.ix_(order, order)]
    deviations = np.sqrt(np.abs(np.diag(matrix)))
    lopsided = (
        not np.isfinite(matrix).all() or (np.abs(matrix - matrix.T) > 1e-6 * np.outer(deviations, deviations)).any()
    )
    if lopsided or (np.diag(matrix) < 0).any():
        raise InputError("covariance must be finite and symmetric, with no negative variance.")
    return (matrix + matrix.T) / 2


def ranking(reference: Reference) -> Step:
    return partial(_ranked, reference.weights, reference.threads)


def _ranked(weights: Floats | None, threads: int | None, rows: Rows) -> Rows:
    values = rows.values
    if not isinstance(values, np.ndarray):
        return replace(rows, values=sparse_ranks(values, known_width(rows), weights, Workers(threads)))
    if rows.remainder is not None:
        # Complex numbers sort by their real part and then their imaginary part, as value and remainder do.
        exact = np.unique(values + 1j * rows.remainder, return_inverse=True)[1].reshape(values.shape)
        values = np.where(np.isnan(values), np.nan, exact)
    return replace(rows, values=ranks(values, weights, Workers(threads)), remainder=None)


def valid_pseudocount(pseudocount: Any) -> float:
    if isinstance(pseudocount, str) or not 0 <= pseudocount < math.inf:
        raise InputError(f"pseudocount must be a finite number, 0 or more, not {pseudocount!r}.")
    return float(pseudocount)


def strictly_positive(reference: Reference, *, pseudocount: float = 0) -> Step:
    return partial(_refuse_zeros, not pseudocount)


def _refuse_zeros(active: bool, rows: Rows) -> Rows:
    values, complaint = rows.values, "has no logarithm. Pass a pseudocount, such as 1, to add to every value"
    if active and isinstance(values, np.ndarray):
        _refuse(rows, values == 0, complaint)
    elif active and len(short := np.flatnonzero(np.diff(values.indptr) < values.shape[1])):
        stored = values.indices[values.indptr[short[0]] : values.indptr[short[0] + 1]]
        first_zero = int((stored == np.arange(len(stored))).sum())
        raise InputError(f"The value 0 in {describe_cell(rows, int(short[0]), first_zero)} {complaint}.")
    return rows


def _refuse(rows: Rows, wrong: NDArray[np.bool_], complaint: str) -> None:
    if wrong.any():
        i, j = divmod(int(wrong.argmax()), wrong.shape[1])
        raise InputError(f"The value {rows.values[i, j]:g} in {describe_cell(rows, i, j)} {complaint}.")


def coordinates(reference: Reference, *, unit: str) -> Step:
    """Picks latitude and longitude: by name in a table, and in that order in an array."""
    names, width = reference.rows.columns, reference.rows.values.shape[1]
    if names is None or not any(isinstance(name, str) for name in names):
        if width != 2:
            raise InputError(f"haversine takes 2 columns, latitude and then longitude, not {width}.")
        return partial(_located, [0, 1], unit)
    words = [set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)).lower())) for name in names]
    picks = [
        [k for k in range(width) if words[k] & spellings]
        for spellings in ({"lat", "latitude"}, {"lon", "lng", "long", "longitude"})
    ]
    if [len(found) for found in picks] != [1, 1]:
        raise InputError(
            f"haversine needs one column named like latitude and one like longitude, and the table has {list(names)}. "
            "Rename or leave out columns."
        )
    return partial(_located, [found[0] for found in picks], unit)


def _located(picks: list[int], unit: str, rows: Rows) -> Rows:
    names = None if rows.columns is None else [rows.columns[k] for k in picks]
    rows = Rows(np.ascontiguousarray(filled(rows.values[:, picks], 2, "haversine", "")), rows.labels, names)
    # The slack admits a pole whose latitude in radians was rounded to float32.
    limits = np.array([0.5, 2]) * HALF_TURNS[unit][0] * (1 + 1e-7)
    remedy = f"is no coordinate in {unit}. Check the unit, and that latitude comes before longitude"
    _refuse(rows, np.abs(rows.values) > limits, remedy)
    return rows

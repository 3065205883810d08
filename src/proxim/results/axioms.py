"""Test a matrix against the axioms of a distance, a metric or a similarity."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.errors import InputError
from proxim.results import layout, supplied
from proxim.results.display import plain
from proxim.results.labels import label_at
from proxim.results.matrix import Matrix
from proxim.results.report import DISTANCE, Axiom, Report
from proxim.results.result import counted

Array = NDArray[Any]

_CACHED_CELLS = 1 << 15


def check(matrix: Any, *, kind: str | None = None, euclidean: bool = False, progress: bool | None = None) -> Report:
    """Tell whether a Matrix, array or data frame is a distance, a metric or a similarity, and where it is not.

    A distance has d(x, x) = 0, d >= 0 and symmetry. A metric also has d > 0 between different rows, and the triangle
    inequality, which is tested on every triple. A similarity has symmetry, s(x, x) = 1 and 0 <= s <= 1.
    Floating-point rounding is not a failure.

    `kind` defaults to a Matrix's own; an array holds similarities if its diagonal lies above its other values.
    `euclidean=True` also asks whether points in some Euclidean space have these distances.
    `progress` shows or hides the bar of a long triangle test, as in the verbs.
    """
    if not isinstance(matrix, Matrix):
        labelled = supplied.labelled(matrix, None, None)
        matrix = Matrix(*labelled, kind=kind or supplied.apparent_kind(labelled[0]))
    kind = supplied.kind(kind or matrix.kind)
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"The axioms concern rows compared with each other, and this matrix is {matrix.shape[0]:,} x "
            f"{matrix.shape[1]:,}. Check a square one."
        )
    if euclidean and kind != "distance":
        raise InputError("Only distances can be Euclidean, and these are similarities. Convert them first.")
    with np.errstate(invalid="ignore", over="ignore"):  # Infinite values give NaN, which is no excess.
        square = _Square(matrix, kind)
        axioms = square.distance_axioms(progress) if kind == "distance" else square.similarity_axioms()
        if euclidean:
            axioms["euclidean"] = square.euclidean(axioms)
    return Report(kind, len(matrix), square.gaps + square.diagonal_gaps, axioms)


def is_symmetric(matrix: Matrix) -> bool:
    """Tell whether a matrix equals its transpose up to rounding, with NaN opposite NaN."""
    if matrix.shape[0] != matrix.shape[1]:
        return False
    values, error = matrix.values, _Rounding(matrix)
    share = 2 * error.relative
    for span, band in layout.stored_bands(values):
        mirror = np.asarray(values[:, span]).T
        if not (np.array_equal(band, mirror) or np.allclose(band, mirror, share, share * error.floor, equal_nan=True)):
            return False
    return True


class _Rounding:
    """How far rounding may have moved a matrix's values: a share of the value, or of a floor if that is larger."""

    def __init__(self, matrix: Matrix) -> None:
        some = np.arange(0, len(matrix), 1 + len(matrix) // 40)
        sample = np.abs(matrix.take(some, some))
        sample = sample[np.isfinite(sample) & (sample > 0)]
        self.relative = layout.rounding(np.float32 if _was_float32(sample) else matrix.values.dtype)
        # Zero is often the difference of values of ordinary size. A median keeps one huge value from hiding faults.
        typical = float(np.sort(sample)[(len(sample) - 1) // 2]) if len(sample) else 0.0
        unitless = matrix.bounds is not None and matrix.bounds[1] <= 2
        self.floor = max(typical, float(unitless))

    def of(self, values: Array) -> Array:
        return self.relative * np.maximum(np.abs(values), self.floor)


def _was_float32(sample: Array) -> bool:
    """Recognize float32 values that were widened, or went through text at full precision."""
    with np.errstate(over="ignore"):
        narrow = sample.astype(np.float32)
    if not any(float(f"{value:.6g}") != value != round(value) for value in narrow.astype(str).astype(float)):
        return False  # Short decimals and whole numbers are the user's own.
    return bool((narrow == sample).all() or (narrow.astype(str).astype(float) == sample).all())


class _Square:
    """A square matrix under test. Each axiom gives a cell's excess, which is above 0 where it fails."""

    def __init__(self, matrix: Matrix, kind: str) -> None:
        self.values, self.labels, _ = supplied.aligned(matrix.square(), matrix.row_labels, matrix.column_labels)
        self.error, self.symbol = _Rounding(matrix), kind[0]
        self.diagonal_gaps = int(np.isnan(self.values.diagonal()).sum())
        self.gaps = int(np.count_nonzero(np.isnan(self.values))) - self.diagonal_gaps
        has_gaps = bool(self.gaps + self.diagonal_gaps)
        self.mirrored = all(
            np.array_equal(self.values[rows, rows.start :], self.values[rows.start :, rows].T, has_gaps)
            for rows in layout.spans(*self.values.shape, cells=_CACHED_CELLS)
        )

    def distance_axioms(self, progress: bool | None) -> dict[str, Axiom]:
        d, slack = self.values, self.error.relative * self.error.floor
        return {
            "identity": self._diagonal(0, slack),
            "non_negativity": self._search(lambda rows: -d[rows] - slack, diagonal=True),
            "symmetry": self._symmetry(),
            "positivity": self._search(lambda rows: np.where(d[rows] <= 0, 1 - d[rows], 0)),
            "triangle_inequality": self._triangle(progress),
        }

    def similarity_axioms(self) -> dict[str, Axiom]:
        s, slack = self.values, self.error.relative
        return {
            "symmetry": self._symmetry(),
            "self_similarity": self._diagonal(1, slack),
            "range": self._search(lambda rows: np.maximum(-s[rows], s[rows] - 1) - slack, diagonal=True),
        }

    def euclidean(self, axioms: dict[str, Axiom]) -> Axiom:
        """Distances are Euclidean exactly when their doubly centred squares have no negative eigenvalue."""
        from scipy.linalg import eigh

        from proxim.results.scaling import centred_products

        if any(axioms[name].holds is False for name in DISTANCE) or np.isinf(self.values).any():
            return Axiom(False, detail="these are not finite distances")
        if self.gaps or self.diagonal_gaps:
            return Axiom(False, detail="not even a metric") if axioms["triangle_inequality"].failures else Axiom(None)
        if len(self.values) < 3 or not self.values.any():
            return Axiom(True)
        scale = float(self.values.max())
        scaled = self.values.astype(np.float64) / scale
        (least,), vectors = eigh(centred_products(scaled), subset_by_index=(0, 0), overwrite_a=True)
        # No eigenvalue moves further than the largest row sum of the errors in d * d / 2.
        if least >= -(scaled * self.error.of(self.values)).sum(axis=1).max() / scale:
            return Axiom(True)
        worst = np.argsort(-np.abs(vectors[:, 0]), kind="stable")[:4]
        names = ", ".join(map(self._name, worst))
        detail = f"classical scaling has the eigenvalue {least * scale * scale:.4g}, mostly from {names}"
        return Axiom(False, 1, self._witness(*worst), detail)

    def _diagonal(self, expected: int, slack: float) -> Axiom:
        excess = np.abs(self.values.diagonal() - expected)
        if not (count := int(np.count_nonzero(excess > slack))):
            return Axiom(None if self.diagonal_gaps else True)
        i = int(np.nanargmax(excess))
        return Axiom(False, count, self._witness(i), f"for {counted(count, 'row')}; worst: {self._cell(i, i)}")

    def _symmetry(self) -> Axiom:
        v = self.values
        if self.mirrored:
            return Axiom(None if self.gaps else True)

        def excess(rows: slice) -> Array:  # Signed, so that each pair counts once.
            return v[rows] - v[:, rows].T - 2 * self.error.of(np.minimum(np.abs(v[rows]), np.abs(v[:, rows].T)))  # type: ignore[no-any-return]

        return self._search(excess, lambda i, j: ((i, j), f"{self._cell(i, j)} but {self._cell(j, i)}"))

    def _triangle(self, progress: bool | None) -> Axiom:
        from proxim.engine import min_plus
        from proxim.engine.memory import require_memory
        from proxim.engine.progress import ProgressBar
        from proxim.engine.schedule import Workers

        d = self.values
        if len(d) < 3:
            return Axiom(True)
        require_memory(32 * d.size, f"Testing the triangles among {len(d):,} rows", "Check some of the rows.")
        legs = d
        if (d.diagonal() < 0).any():  # No other diagonal makes a detour through a pair's own row the shorter way.
            legs = np.where(np.eye(len(d), dtype=bool), np.nan, d)
        with closing(ProgressBar(progress)) as bar:
            shortest = min_plus(legs, None if self.mirrored else legs.T, Workers(progress=bar))

        def case(i: int, j: int) -> tuple[tuple[int, ...], str]:
            k = int(np.nanargmin(np.add(legs[i], legs[:, j], dtype=np.float64)))
            return (i, k, j), f"{self._cell(i, j)} but {self._cell(i, k)} and {self._cell(k, j)}"

        return self._search(lambda rows: d[rows] - shortest[rows] - 3 * self.error.of(shortest[rows]), case)

    def _search(
        self,
        excess: Callable[[slice], Array],
        case: Callable[[int, int], tuple[tuple[int, ...], str]] | None = None,
        *,
        diagonal: bool = False,
    ) -> Axiom:
        """Find the cell of greatest excess, a band at a time."""
        count, worst, place = 0, 0.0, (0, 0)
        for rows in layout.spans(*self.values.shape, cells=_CACHED_CELLS):
            band = excess(rows)
            if not diagonal:
                np.fill_diagonal(band[:, rows], 0)
            if (faulty := band > 0).any():
                count += int(np.count_nonzero(np.triu(faulty, rows.start) if self.mirrored else faulty))
                i, j = divmod(int(np.fmax(band, 0).argmax()), band.shape[1])
                if band[i, j] > worst:
                    worst, place = band[i, j], (rows.start + i, j)
        if not count:
            return Axiom(None if self.gaps or (diagonal and self.diagonal_gaps) else True)
        rows_at_fault, text = case(*place) if case else (place, self._cell(*place))
        return Axiom(False, count, self._witness(*rows_at_fault), f"for {counted(count, 'pair')}; worst: {text}")

    def _witness(self, *rows: int) -> tuple[Any, ...]:
        return tuple(label_at(self.labels, row) for row in rows)

    def _name(self, row: int) -> str:
        return plain(label_at(self.labels, row))

    def _cell(self, i: int, j: int) -> str:
        # Enough digits to show any difference that counts as a failure.
        digits = 1 - round(np.log10(self.error.relative))
        return f"{self.symbol}({self._name(i)}, {self._name(j)}) = {self.values[i, j]:.{digits}g}"

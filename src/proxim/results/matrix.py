"""The labelled matrix of distances or similarities."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any, cast

import numpy as np

from proxim.errors import InputError
from proxim.results import layout
from proxim.results.labels import label_array, label_at, or_positions, pandas_index, positions_of
from proxim.results.result import Result, quantity

if TYPE_CHECKING:
    from os import PathLike

    import polars as pl
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike, DTypeLike, NDArray

    from proxim.results.display import Grid

Bounds = tuple[float, float]


class Matrix(Result):
    """Distances or similarities between labelled rows and columns.

    To wrap your own numbers, pass a square, rectangular or condensed array, or a data frame whose index or first
    column holds the labels. A float array is used as it is, without a copy, and never written to.

    `kind` is "distance" (the default) or "similarity", and `bounds` the (low, high) that such values can take.
    Condensed values come without their `diagonal`, which defaults to 0 for distances and 1 for similarities.

    `values` has one dimension when condensed; `shape` is always (rows, columns). `matrix["a", "b"]` is one value,
    `matrix["a"]` one row, and lists of labels or `:` select a smaller Matrix.
    """

    __slots__ = ("_column_labels", "_diagonal", "_row_labels", "_symmetric", "bounds", "kind", "measure", "values")

    values: Any
    kind: str
    measure: str | None
    bounds: Bounds | None
    _row_labels: Any
    _column_labels: Any
    _diagonal: NDArray[Any] | None  # Set exactly when the values are condensed.
    _symmetric: bool | None  # None until the values have been looked at.

    def __init__(
        self,
        values: Any,
        row_labels: Any = None,
        column_labels: Any = None,
        *,
        kind: str | None = None,
        measure: str | None = None,
        bounds: Bounds | None = None,
        diagonal: ArrayLike | None = None,
    ) -> None:
        from proxim.results import supplied

        if kind is None:
            kind = values.kind if isinstance(values, Matrix) else "distance"
        self.kind, self.measure = supplied.kind(kind), measure
        self.values, self._row_labels, self._column_labels = supplied.labelled(values, row_labels, column_labels)
        self._diagonal = supplied.diagonal(diagonal, self.values, self._row_labels, kind)
        self._symmetric = True if self.is_condensed else None
        self.bounds = None if bounds is None else supplied.bounds(bounds, self.value_range(), self.values.dtype)

    @classmethod
    def computed(
        cls,
        values: Any,
        row_labels: Any,
        column_labels: Any,
        kind: str,
        measure: str | None,
        bounds: Bounds | None,
        symmetric: bool | None,
        size: int | None = None,
        diagonal: ArrayLike | None = None,
    ) -> Matrix:
        """Wrap values that are known to be well formed, unchecked. Condensed ones come with `size` and `diagonal`."""
        self = object.__new__(cls)
        self.values, self._row_labels, self._column_labels = values, row_labels, column_labels
        self.kind, self.measure, self.bounds, self._symmetric = kind, measure, bounds, symmetric or None
        self._diagonal = None
        if values.ndim == 1:
            self._diagonal = np.full(size or 0, kind == "similarity" if diagonal is None else diagonal, values.dtype)
        return self

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns, also when the values are condensed."""
        return self.values.shape if self._diagonal is None else (len(self._diagonal),) * 2

    @property
    def row_labels(self) -> Any:
        """The rows' labels, or their positions where they have none."""
        return or_positions(self._row_labels, self.shape[0])

    @property
    def column_labels(self) -> Any:
        """The columns' labels, or their positions where they have none."""
        return or_positions(self._column_labels, self.shape[1])

    @property
    def is_condensed(self) -> bool:
        """Whether `values` holds only the cells above the diagonal."""
        return self._diagonal is not None

    @property
    def symmetric(self) -> bool:
        """Whether the matrix equals its transpose, up to rounding."""
        if self._symmetric is None:
            from proxim.results.axioms import is_symmetric

            self._symmetric = is_symmetric(self)
        return self._symmetric

    def bands(self) -> Iterator[NDArray[Any]]:
        """Yield the full rows in order, a few megabytes at a time, however the values are stored."""
        for span in layout.spans(*self.shape):
            if self._diagonal is None:
                yield np.asarray(self.values[span])
            else:
                yield layout.expanded_band(self.values, self._diagonal, span)

    def take(self, rows: ArrayLike, columns: ArrayLike) -> NDArray[Any]:
        """Return the values at the given row and column positions, reading no others."""
        rows, columns = (
            np.arange(n)[np.asarray(at, np.intp)] for n, at in zip(self.shape, (rows, columns), strict=True)
        )
        return layout.cells(self.values, self._diagonal, rows, columns)

    def square(self) -> NDArray[Any]:
        """Return the values as a rows x columns array, building it if they are condensed."""
        if not self.is_condensed:
            return np.asarray(self.values)
        square = layout.allocate(self.shape, self.values.dtype)
        for span, band in zip(layout.spans(*self.shape), self.bands(), strict=True):
            square[span] = band
        return square

    def condensed(self) -> NDArray[Any]:
        """Return the cells above the diagonal of a symmetric matrix, in the order of SciPy's `pdist`."""
        self._require_symmetric("The condensed form")
        return np.asarray(self.values) if self.is_condensed else layout.upper_triangle(self.values)

    def value_range(self) -> Bounds:
        """Return the least and greatest value, the diagonal included and NaN ignored."""
        low = high = np.nan
        for values in (self.values,) if self._diagonal is None else (self.values, self._diagonal):
            for _, band in layout.stored_bands(values):
                low, high = np.fmin.reduce(band, None, initial=low), np.fmax.reduce(band, None, initial=high)
        return float(low), float(high)

    def to_distance(self, method: str = "subtract") -> Matrix:
        """Turn similarities s into distances.

        `method` is "subtract" (1 - s), "reciprocal" (2 / (s + 1) - 1), "exponent" (exp(-s)) or "sqrt" (sqrt(1 - s)).
        """
        from proxim.results import transforms

        return transforms.to_distance(self, method)

    def to_similarity(self, method: str | None = None) -> Matrix:
        """Turn distances d into similarities.

        `method` is "subtract" (1 - d), "reciprocal" (1 / (1 + d)), "exponent" (exp(-d)), "negate" (-d) or "minmax"
        (1 - (d - min) / (max - min)). The default is "subtract" if `bounds` end at 1 or less, else "reciprocal".
        """
        from proxim.results import transforms

        return transforms.to_similarity(self, method)

    def rescale(self, low: float | Bounds | None = None, high: float | None = None) -> Matrix:
        """Map the range from `low` to `high` onto [0, 1]. They default to the least and greatest value.

        The two may also be given as one pair, such as `bounds`.
        """
        from proxim.results import transforms

        return transforms.rescale(self, *(low if isinstance(low, tuple | list) and len(low) == 2 else (low, high)))

    def absolute(self) -> Matrix:
        """Drop the signs, as when a strong negative correlation counts as close."""
        from proxim.results import transforms

        return transforms.absolute(self)

    def reverse(self) -> Matrix:
        """Negate the values, which turns similarities into distances and distances into similarities."""
        from proxim.results import transforms

        return transforms.reverse(self)

    def linkage(self, method: str = "average") -> NDArray[np.float64]:
        """Cluster the rows hierarchically, and return the linkage for SciPy's `fcluster` and `dendrogram`."""
        from proxim.results.clustering import linkage

        return linkage(self, method)

    def plot(self, kind: str = "heatmap", path: str | PathLike[str] | None = None) -> Figure:
        """Draw a "heatmap" ordered by clustering, or a 2-D "map" by classical scaling, and return the figure.

        With `path`, the picture is saved there in the format that its extension names.
        """
        from proxim.results.pictures import plot

        return plot(self, kind, path)

    def to_pandas(self) -> Any:
        """Return a rows x columns pandas data frame, with the labels as its index and columns."""
        import pandas as pd

        index, columns = (pandas_index(labels, levels=True) for labels in (self.row_labels, self.column_labels))
        return pd.DataFrame(self.square(), index=index, columns=columns, copy=not self.is_condensed)

    def to_polars(self) -> pl.DataFrame:
        """Return a Polars data frame: the row labels in a column `label`, then one column per column label."""
        from proxim.files.frames import label_series, wide_frame

        return wide_frame(label_series(label_array(self.row_labels)), label_array(self.column_labels), self.square())

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (row for band in self.bands() for row in band)

    def __getitem__(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) and len(key) == 2 else (key, slice(None))
        rows, columns = _select(keys[0], self.row_labels, "row"), _select(keys[1], self.column_labels, "column")
        block = self.take(rows.ravel(), columns.ravel())
        if rows.ndim and columns.ndim:
            labels = label_array(self.row_labels)[rows].tolist(), label_array(self.column_labels)[columns].tolist()
            return Matrix.computed(block, *labels, self.kind, self.measure, self.bounds, None)
        return block.ravel() if rows.ndim or columns.ndim else block.item()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if _called_by_scipy_linkage():
            from proxim.results.clustering import distances_to_cluster

            return np.array(distances_to_cluster(self), dtype, copy=copy)
        array = np.array(self.values, dtype, copy=copy)
        if np.may_share_memory(array, self.values if isinstance(self.values, np.ndarray) else ()):
            # HDBSCAN, for one, overwrites its input unless it is read-only.
            array = array.view()
            array.flags.writeable = False
        return array

    def _require_symmetric(self, purpose: str) -> None:
        if not self.symmetric:
            raise InputError(
                f"{purpose} needs a symmetric matrix, and this {self.shape[0]:,} x {self.shape[1]:,} one is not. "
                "Compare one table with itself, under a symmetric measure."
            )

    def _grid(self) -> Grid:
        from proxim.results.display import Grid

        def line(at: int, shown: list[int]) -> list[Any]:
            return [label_at(self.row_labels, at), *self.take([at], shown)[0]]

        title = f"Matrix: {self.shape[0]:,} x {self.shape[1]:,}, {quantity(self.kind, self.measure)}"
        return Grid(title + ", condensed" * self.is_condensed, self.column_labels, len(self), line, row_heads=True)

    def _write(self, target: str | PathLike[str] | IO[Any]) -> None:
        from proxim.files.matrix_writers import MATRIX_EXTENSIONS, MatrixHeader, matrix_writer
        from proxim.files.writer import extension_of
        from proxim.files.zarr_matrix import save_zarr

        labels = label_array(self.row_labels), label_array(self.column_labels)
        header = MatrixHeader(*labels, self.values.dtype, self.kind, self.measure, self.bounds, self.is_condensed)
        if extension_of(target, MATRIX_EXTENSIONS) == ".zarr":
            return save_zarr(cast("PathLike[str]", target), header, self.symmetric, self.bands())
        with matrix_writer(target, header) as writer:
            for band in (band for _, band in layout.stored_bands(self.values)) if writer.condensed else self.bands():
                writer.write(band)


def _select(key: Any, labels: Any, axis: str) -> NDArray[np.intp]:
    """Return the positions that a key selects; a single label gives an array of no dimensions."""
    if isinstance(key, slice):
        if key != slice(None):
            raise InputError("A Matrix is indexed by labels, lists of labels or `:`. For positions, slice .values.")
        return np.arange(len(labels))
    if isinstance(key, list | range) or getattr(key, "shape", None):
        return positions_of(label_array(key).tolist(), labels, axis)
    return positions_of([key], labels, axis).reshape(())


def _called_by_scipy_linkage() -> bool:
    """Tell whether SciPy's `linkage` is the one asking for the array.

    It takes any 2-D input for observations and clusters the distances between the matrix's rows, a wrong tree that
    looks right. It has no protocol by which an object can say otherwise, which leaves the call stack.
    """
    frame = sys._getframe(1).f_back
    while frame and frame.f_globals.get("__name__", "").startswith("scipy."):
        if frame.f_code.co_name == "linkage":
            return True
        frame = frame.f_back
    return False

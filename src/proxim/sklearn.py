"""proxim's neighbors as a step of a scikit-learn pipeline."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import sparse

from proxim.api.options import counting_number, one_of
from proxim.api.verbs import fit
from proxim.catalogue import find
from proxim.data.collection import Collection
from proxim.errors import InputError, import_extra

if not TYPE_CHECKING:
    import_extra("sklearn", "sklearn")

from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

__all__ = ["NeighborsTransformer"]


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns rows into a sparse graph of their nearest fitted rows, for estimators with metric="precomputed".

    It stands in for `KNeighborsTransformer`, or with a `radius` for `RadiusNeighborsTransformer`, and takes arrays,
    sparse matrices, data frames of mixed types, and the results of `from_texts` and `from_sets`.

    Parameters:
      n_neighbors  how many neighbors each row gets. As in scikit-learn, a fitted row is its own neighbor, so
                   mode="distance" gives one more
      radius       if given, each row gets all the fitted rows within this distance instead
      mode         "distance" stores the distances, zeros included; "connectivity" stores ones
      measure      a name from `proxim.measures()`, or a measure from `proxim.define`
      options      a dict of further keywords for `proxim.fit`, such as `weights`, `types`, `missing`, `threads` or `p`

    Once fitted it has `index_` (a `proxim.Index`), `n_samples_fit_`, `n_features_in_` and `feature_names_in_`.
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        radius: float | None = None,
        mode: str = "distance",
        measure: Any = "auto",
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.mode = mode
        self.measure = measure
        self.options = options

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the rows of X, among which neighbors will be found. y is ignored."""
        if not isinstance(self.options, Mapping | None) or {"between", "measure"} & set(self.options or ()):
            raise InputError(f"options must be a dict without measure or between, not {self.options!r}.")
        rows = self._validated(X, reset=True)
        self.index_ = fit(rows, self.measure, **self.options or {})
        # An empty query checks the other parameters, and counts the fitted rows with any that were dropped.
        self.n_samples_fit_ = self._n_features_out = self._graph(rows[:0]).shape[1]
        return self

    def transform(self, X: Any) -> Any:
        """The rows of X x fitted rows graph in CSR form, with each row's entries nearest first."""
        check_is_fitted(self)
        return self._graph(self._validated(X, reset=False))

    def _graph(self, rows: Any) -> Any:
        stores_distances = one_of("mode", self.mode, ("distance", "connectivity")) == "distance"
        if self.radius is None:
            k = counting_number("n_neighbors", self.n_neighbors) + stores_distances
            graph = self.index_.neighbors(rows, k=k, kind="distance").to_sparse()
        else:
            found = self.index_.pairs(rows, max_distance=self.radius)
            graph, order = found.to_sparse(), np.lexsort((found.values, found.left))
            graph = sparse.csr_array((found.values[order], found.right[order], graph.indptr), shape=graph.shape)
        data = graph.data if stores_distances else np.ones_like(graph.data)
        # The matrix constructor narrows the indices to 32 bits where they fit, which many estimators require.
        matrix = sparse.csr_matrix((data, graph.indices, graph.indptr), shape=graph.shape)
        return sparse.csr_array(matrix) if get_config().get("sparse_interface") == "sparray" else matrix

    def _validated(self, X: Any, *, reset: bool) -> Any:
        if isinstance(X, Collection):
            return X
        if hasattr(X, "columns"):  # an array would lose the columns' types
            return validate_data(self, X, reset=reset, skip_check_array=True)
        cells = np.array(X, object) if isinstance(X, list) else X
        may_hold_text = isinstance(cells, np.ndarray) and cells.dtype.kind in "OU"
        has_text = may_hold_text and any(isinstance(cell, str) for cell in cells.flat)
        return validate_data(
            self,
            cells if has_text else X,
            reset=reset,
            accept_sparse="csr",
            dtype=None if has_text else "numeric",
            ensure_all_finite=not (has_text or self._takes_gaps()),
        )

    def _takes_gaps(self) -> bool:
        missing = (self.options or {}).get("missing")
        if missing is None:
            return str(self.measure).casefold() != "auto" and find(self.measure).skips_gaps_by_default
        return str(missing).casefold() != "error"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._takes_gaps()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

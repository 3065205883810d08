"""Hand a matrix to SciPy's hierarchical clustering."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.errors import InputError, suggestion
from proxim.results.labels import label_at
from proxim.results.matrix import Matrix
from proxim.results.supplied import apparent_kind

METHODS = ("single", "complete", "average", "weighted", "centroid", "median", "ward")


def linkage(matrix: Matrix, method: Any) -> NDArray[np.float64]:
    """Return SciPy's linkage of the rows."""
    from scipy.cluster import hierarchy

    if method not in METHODS:
        raise InputError(f"The linkage methods are {', '.join(METHODS)}.{suggestion(method, METHODS)}")
    return hierarchy.linkage(distances_to_cluster(matrix), method)


def distances_to_cluster(matrix: Matrix) -> NDArray[Any]:
    """Return the condensed distances, or say why the rows cannot be clustered."""
    if matrix.kind != "distance":
        raise InputError("Clustering needs distances, and these are similarities. Call .to_distance() first.")
    if matrix.measure is None and isinstance(matrix.values, np.ndarray) and apparent_kind(matrix.values) != "distance":
        raise InputError(
            "Clustering needs distances, and this diagonal is that of similarities. "
            "Make the Matrix with kind='similarity', and call .to_distance()."
        )
    matrix._require_symmetric("Clustering")
    if len(matrix) < 2:
        raise InputError(f"Clustering needs at least two rows, and there are {len(matrix)}.")
    distances = matrix.condensed()
    if not (finite := np.isfinite(distances)).all():
        place = int(finite.argmin())
        ends = np.arange(len(matrix) - 1, 0, -1).cumsum()
        i = int(np.searchsorted(ends, place, side="right"))
        first, second = (label_at(matrix.row_labels, at) for at in (i, len(matrix) + place - ends[i]))
        raise InputError(
            f"Clustering needs finite distances, and the one between {first!r} and {second!r} is {distances[place]}. "
            "Leave out such rows, or use a measure that is defined for them."
        )
    return distances

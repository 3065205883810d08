"""The triangle inequality on every triple. proxim's time includes the other axioms too."""

import numpy as np
from scipy.spatial.distance import cdist

import proxim
from benchmarks.contest import Contest, add


def broken_pairs(distances):
    """Count the pairs that have a shorter detour, one row at a time, and only above the diagonal."""
    shortest = ((row + distances[i + 1 :]).min(axis=1) for i, row in enumerate(distances))
    return sum(np.count_nonzero(distances[i, i + 1 :] > detours * (1 + 3e-12)) for i, detours in enumerate(shortest))


def triangles(measure, rows):
    points = np.random.default_rng(0).random((rows, 20))
    distances = cdist(points, points, measure)

    def agree(_, report, count):
        assert report.axioms["triangle_inequality"].failures == count

    return Contest(lambda: proxim.check(distances), {"NumPy": lambda: broken_pairs(distances)}, agree)


add("check a metric, 2000 rows", 20, triangles, "euclidean", 2000)
add("check a matrix that is no metric, 2000 rows", 20, triangles, "sqeuclidean", 2000)

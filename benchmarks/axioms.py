"""The triangle inequality on every triple. proxim's time includes the other axioms too."""

import numpy as np
from scipy.spatial.distance import cdist

import proxim
from benchmarks.contest import Contest, add


def broken_pairs(distances, halved):
    """Count the pairs that have a shorter detour, one row at a time. `halved` skips those below the diagonal."""
    count = 0
    for i, row in enumerate(distances):
        start = i + 1 if halved else 0
        count += np.count_nonzero(row[start:] > (row + distances[start:]).min(axis=1) * (1 + 3e-12))
    return count if halved else count // 2


def triangles(measure, rows, halved):
    points = np.random.default_rng(0).random((rows, 20))
    distances = cdist(points, points, measure)

    def agree(_, report, count):
        assert report.axioms["triangle_inequality"].failures == count

    return Contest(lambda: proxim.check(distances), {"NumPy": lambda: broken_pairs(distances, halved)}, agree)


add("check a metric, 2000 rows", 20, triangles, "euclidean", 2000, halved=False)
# This peer does half the work, so half the ratio is the same target.
add(
    "check a matrix that is no metric, 2000 rows, NumPy on one triangle",
    10,
    triangles,
    "sqeuclidean",
    2000,
    halved=True,
)

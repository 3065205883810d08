"""The shortcut for a lone pair gives what the general way gives, or steps aside."""

import numpy as np
import pytest
from samples import MEASURES, PARAMETERS, rows_for

import proxim
from proxim.api.shortcut import lone_pair

PLAIN = [name for name, measure in MEASURES.items() if not measure.prepare and name != "gower"]
IN_SINGLE = ("dice", "yule_y", "phi")  # binary measures finish in the result's type


@pytest.mark.filterwarnings("ignore::proxim.UndefinedWarning")
@pytest.mark.parametrize("name", PLAIN)
def test_it_gives_the_bits_of_the_matrix(name):
    kind, parameters = MEASURES[name].kind, PARAMETERS.get(name, {})
    for dtype in (np.float64, np.float32) if MEASURES[name].single_precision or name in IN_SINGLE else (np.float64,):
        rows = rows_for(name, 6, 300).astype(dtype)
        found = [[lone_pair(x, y, name, kind, parameters) for y in rows] for x in rows]
        expected = getattr(proxim, f"{kind}_matrix")(rows, measure=name, **parameters).values
        np.testing.assert_array_equal(np.array(found, float), expected)


@pytest.mark.parametrize(
    ("x", "measure"),
    [
        ([np.nan, 1], "chebyshev"),
        ([np.inf, 1], "hamming"),
        ([1e-200, 1], "cosine"),
        ([2**53 + 1, 1], "euclidean"),
        ([10**30, 1], "euclidean"),
        ([-1, 3], "bray_curtis"),
        ([2, 1], "jaccard"),
        ([None, 1], "euclidean"),
        ([1, 2, 3], "euclidean"),
        (np.ma.array([1.0, 2.0], mask=[True, False]), "euclidean"),
        ([1, 2], "mahalanobis"),
    ],
)
def test_it_steps_aside(x, measure):
    assert lone_pair(x, [1, 0], measure, "distance", {}) is None
    assert lone_pair([1, 0], x, measure, "distance", {}) is None


def test_it_reads_rows_as_the_general_way_does():
    assert proxim.distance([True, False, True], (True, True, False)) == 2 / 3
    assert proxim.distance(np.array([10, 200], np.uint8), np.array([13, 196], np.uint8)) == 5
    assert proxim.distance(np.arange(4.0)[::2], [3, 6]) == 5
    assert proxim.distance([0, 0], [3, 4], weights=[0, 1]) == 4

"""Matrix products on the tile kernel."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from proxim.engine import dot, min_plus

A, B = np.random.default_rng(0).normal(size=(2, 45, 19))


def test_dot():
    assert_allclose(dot(A, B), A @ B.T, atol=1e-13)
    assert_array_equal(dot(A), dot(A, A))


def test_min_plus_ignores_gaps():
    gappy = np.where(A > 1, np.nan, A)
    gappy[3] = np.nan
    assert_array_equal(min_plus(gappy, B), np.fmin.reduce(gappy[:, None] + B, axis=2, initial=np.inf))

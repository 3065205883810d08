from math import e, inf, nan

import numpy as np
import pytest

from proxim.errors import InputError
from proxim.results import Matrix

SIMILARITY = Matrix([0.75, -1, nan], list("abc"), kind="similarity", measure="cosine", bounds=(-1, 1))
DISTANCE = Matrix([1, 3, 4], list("abc"), bounds=(0, inf))


@pytest.mark.parametrize(
    ("result", "kind", "values", "diagonal", "bounds"),
    [
        (SIMILARITY.to_distance(), "distance", [0.25, 2, nan], 0, (0, 2)),
        (SIMILARITY.to_distance("reciprocal"), "distance", [1 / 7, inf, nan], 0, (0, inf)),
        (SIMILARITY.to_distance("exponent"), "distance", [e**-0.75, e, nan], 1 / e, (1 / e, e)),
        (SIMILARITY.to_distance("sqrt"), "distance", [0.5, 2**0.5, nan], 0, (0, 2**0.5)),
        (SIMILARITY.absolute(), "similarity", [0.75, 1, nan], 1, (0, 1)),
        (SIMILARITY.reverse(), "distance", [-0.75, 1, nan], -1, (-1, 1)),
        (SIMILARITY.rescale(), "similarity", [0.875, 0, nan], 1, (0, 1)),
        (DISTANCE.to_similarity(), "similarity", [0.5, 0.25, 0.2], 1, (0, 1)),
        (DISTANCE.to_similarity("exponent"), "similarity", [1 / e, e**-3, e**-4], 1, (0, 1)),
        (DISTANCE.to_similarity("negate"), "similarity", [-1, -3, -4], 0, (-inf, 0)),
        (DISTANCE.to_similarity("minmax"), "similarity", [0.75, 0.25, 0], 1, (0, 1)),
        (DISTANCE.rescale(0, 10).to_similarity(), "similarity", [0.9, 0.7, 0.6], 1, (0, 1)),
    ],
)
def test_worked_values(result, kind, values, diagonal, bounds):
    assert (result.kind, result.row_labels) == (kind, list("abc")) and result.bounds == pytest.approx(bounds)
    np.testing.assert_allclose(result.values, values, rtol=1e-15)
    np.testing.assert_allclose(result.square().diagonal(), diagonal, rtol=1e-15)


def test_ratings_from_1_to_100_keep_their_type():
    ratings = Matrix(np.float32([[100, 34], [1, 100]]), kind="similarity")
    for result in (ratings.rescale(1, 100), ratings.rescale((1, 100))):
        assert result.values.dtype == np.float32 and np.array_equal(result, np.float32([[1, 1 / 3], [0, 1]]))


def test_rounding_past_the_domain_is_no_error():
    assert Matrix([1 + 2e-16], kind="similarity").to_distance("sqrt").values.tolist() == [0]


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (DISTANCE.to_distance, "already a distance"),
        (lambda: SIMILARITY.to_similarity("minmax"), "already a similarity"),
        (lambda: SIMILARITY.to_distance("substract"), "Did you mean 'subtract'"),
        (Matrix([0.5], kind="similarity", bounds=(0, inf)).to_distance, "reaches inf"),
        (Matrix([50], kind="similarity").to_distance, "reaches 50"),
        (Matrix([-1]).to_similarity, "reaches -1"),
        (lambda: DISTANCE.rescale(0, 2), "holds 4"),
        (lambda: DISTANCE.rescale(9, 0), "lower first"),
        (Matrix([0]).rescale, "do not vary"),
        (Matrix([inf]).rescale, "infinite"),
    ],
)
def test_transforms_with_no_meaning(transform, message):
    with pytest.raises(InputError, match=message):
        transform()

"""Sparse rows give what the same rows give when dense, and the same bits through every verb."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import proxim
from proxim import catalogue
from proxim.engine.sparse.scanning import STRIP

pytestmark = pytest.mark.filterwarnings("ignore::proxim.errors.UndefinedWarning")

PARAMETERS = {"minkowski": {"p": 3}, "power": {"p": 1.5, "r": 2}, "aitchison": {"pseudocount": 0.5}}
SPECIAL = ("haversine", "mahalanobis", "squared_mahalanobis")
MEASURES = [each.name for each in catalogue.all_measures() if not each.is_users and each.name not in SPECIAL]
ONE_OF_EACH_KIND = [
    *("cosine", "euclidean", "chebyshev", "pearson", "spearman"),
    *("hellinger", "chi_square", "jaccard", "yule_q", "gower"),
]


def rows_for(name, count=40, width=30, seed=0):
    """With an empty row, a full row, a repeated row, a near-duplicate and some frequent columns."""
    measure, random = catalogue.find(name), np.random.default_rng(seed)
    rows = random.integers(1, 9, (count, width)) / 7 * random.choice([1, 1, -1], (count, width))
    rows[1:] *= random.random((count - 1, width)) < np.where(np.arange(width) % 7 == 3, 0.7, 0.1)
    rows[2], rows[5], rows[6] = 0, rows[4], rows[4] * (1 + 1e-3 * random.random(width))
    return (rows != 0) * 1.0 if measure.needs == "binary" else abs(rows) if measure.non_negative else rows


def verbs_for(name):
    if catalogue.find(name).has("distance"):
        return proxim.Index.distance_matrix, proxim.Index.distance
    return proxim.Index.similarity_matrix, proxim.Index.similarity


def check_against_dense(name, rows, **options):
    options |= PARAMETERS.get(name, {})
    matrix, paired = verbs_for(name)
    stored = sparse.csr_array(rows)
    index = proxim.fit(stored, name, **options)
    values = matrix(index, stored).values
    np.testing.assert_allclose(values, matrix(proxim.fit(rows, name, **options), rows).values, 1e-12, 1e-12)
    np.testing.assert_array_equal(values, values.T)
    left, right = np.divmod(np.arange(values.size), len(rows))
    np.testing.assert_array_equal(paired(index, stored[left], stored[right]), values.ravel())
    if catalogue.find(name).zero_to_itself:
        assert not np.nan_to_num([*values.diagonal(), values[4, 5]]).any()


@pytest.mark.parametrize("name", MEASURES)
def test_every_measure(name):
    check_against_dense(name, rows_for(name, 70))


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
@pytest.mark.parametrize("option", ["weights", "gaps"])
def test_weights_and_gaps(name, option):
    rows, random = rows_for(name), np.random.default_rng(1)
    if option == "weights":
        check_against_dense(name, rows, weights=random.integers(0, 9, rows.shape[1]) / 3)
    else:
        rows[random.random(rows.shape) < 0.05] = np.nan
        rows[5] = rows[4]
        check_against_dense(name, rows, missing="skip")


@pytest.mark.parametrize("name", ["euclidean", "cosine"])
@pytest.mark.parametrize("by", ["column", "row"])
@pytest.mark.parametrize("method", ["z", "range", "rescale", "max", "mean", "sd"])
def test_standardizing(name, by, method):
    rows = rows_for("hellinger")
    rows[:, 8], rows[:, 9] = 0, rows[:, 9] + (1e9 if by == "column" else 1)
    rows[5] = rows[4]
    check_against_dense(name, rows, standardize=method, standardize_by=by)


@pytest.mark.parametrize("name", ["euclidean", "cosine", "tanimoto", "canberra"])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_sizes(name, scale):
    check_against_dense(name, rows_for(name) * scale)


def test_presence_columns():
    rows = rows_for("jaccard")
    check_against_dense("gower", rows, types=dict.fromkeys(range(9), "presence"), weights=np.arange(1, 31))


@pytest.mark.parametrize(
    "formula",
    [
        lambda x, y: np.maximum(x - y, 0).sum() + (x[3] - y[29]) ** 2,
        lambda x, y: np.exp(-abs(x - y)).mean(),
        lambda x, y: (x * np.log(abs(x / y))).sum(),
        lambda x, y: abs(x - y - (x - y).mean()).sum(),
        lambda x, y: (x + y).min(),
    ],
)
def test_users_measures(formula):
    measure, rows = proxim.define("sparse_trial", formula), rows_for("euclidean")
    values = proxim.fit(sparse.csr_array(rows), measure).distance_matrix().values
    np.testing.assert_allclose(values, proxim.distance_matrix(rows, measure=measure).values, 1e-12, 1e-14)


@pytest.mark.parametrize("name", ["euclidean", "cityblock", "cosine", "correlation", "chebyshev", "canberra"])
def test_many_columns_against_scipy(name):
    rows = rows_for("euclidean")[3:]
    width = 2**40 if name != "correlation" else 50_000
    entries = sparse.coo_array(rows)
    wide = sparse.coo_array((entries.data, (entries.row, entries.col.astype(int) * (width // 30))), (len(rows), width))
    expected = cdist(*[wide.toarray() if name == "correlation" else rows] * 2, name)
    np.testing.assert_allclose(proxim.fit(wide, name).distance_matrix().values, expected, 1e-11, 1e-11)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_strips_halves_and_threads(dtype):
    count = STRIP + 150
    rows = sparse.hstack([sparse.random_array((count, n), density=d, rng=0) for n, d in ((5, 0.6), (300, 0.03))])
    rows = rows.tocsr().astype(dtype)
    values = proxim.distance_matrix(rows, rows, measure="manhattan", threads=1).values
    assert values.dtype == dtype
    np.testing.assert_allclose(values[::50], cdist(rows[::50].toarray(), rows.toarray(), "cityblock"), 1e-6)
    square = proxim.distance_matrix(rows, measure="manhattan", threads=3)
    assert np.array_equal(square.values, values)
    condensed = proxim.distance_matrix(rows, measure="manhattan", condensed=True, threads=2)
    assert np.array_equal(condensed.values, values[np.triu_indices(count, 1)])
    for few in (1, 30):
        assert np.array_equal(proxim.distance_matrix(rows[:few], rows, measure="manhattan").values, values[:few])
    np.fill_diagonal(values, np.inf)
    found = proxim.neighbors(rows, k=3, measure="manhattan", threads=3)
    assert np.array_equal(found.indices[::20], np.argsort(values[::20], kind="stable")[:, :3])


@pytest.mark.parametrize("length", [3, 500, 30_000])
def test_near_duplicates_keep_their_digits(length):
    rows = np.full((5, length), 1e6 + 0.1)
    rows[1:, 0] += 1e-9, 1e-3, 1e3, 1e7
    exact = [float(Fraction(value) - Fraction(rows[0, 0])) for value in rows[:, 0]]
    for name in ("euclidean", "manhattan"):
        np.testing.assert_allclose(proxim.fit(sparse.csr_array(rows), name).distance_matrix().values[0], exact, 1e-12)


def test_long_rows_are_summed_accurately():
    rows = sparse.csr_array(np.outer([0.1, 0.3, 0, 0], np.ones(1_000_000)))
    values = proxim.fit(rows, "manhattan").distance_matrix().values
    np.testing.assert_allclose(values[0, 1:3], [(0.3 - 0.1) * 1e6, 1e5], 1e-12)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
def test_every_format(kind, layout):
    rows = kind(np.array([[3, 0, 4], [0, 0, 0], [0, 12, 0]], np.uint8)).asformat(layout)
    assert proxim.distance_matrix(rows, measure="euclidean", condensed=True).values.tolist() == [5, 13, 12]


def test_unsorted_and_repeated_entries():
    parts = np.array([4.0, 1, 2, 3, 4]), np.array([1, 0, 0, 0, 1], np.int32), np.array([0, 3, 5], np.int32)
    for part in parts:
        part.flags.writeable = False
    rows = sparse.csr_matrix(parts, shape=(2, 2))
    assert proxim.similarity_matrix(rows).values[0, 1] == 1
    assert proxim.distance_matrix(rows, measure="euclidean").values[0, 1] == 0
    assert proxim.distance_matrix(rows, [[0, 0]], measure="euclidean").values.tolist() == [[5], [5]]
    assert rows.data.tolist() == [4, 1, 2, 3, 4] and rows.indices.tolist() == [1, 0, 0, 0, 1]


@pytest.mark.parametrize("name", ["cosine", "jaccard", "standardized_euclidean", "spearman", "mahalanobis"])
def test_one_side_dense(name):
    queries, rows = rows_for(name, 9, seed=1), rows_for(name, 200)
    expected = proxim.distance_matrix(queries, rows, measure=name).values
    for x, y in ((sparse.csc_array(queries), rows), (queries, sparse.lil_array(rows))):
        index = pickle.loads(pickle.dumps(proxim.fit(y, name)))
        np.testing.assert_allclose(index.distance_matrix(x).values, expected, 1e-12, 1e-12)


def test_places_and_huge_integers():
    places = np.array([[0, 0], [0, 90.0]])
    values = proxim.distance_matrix(sparse.csr_array(places), measure="haversine", unit="degrees", radius=2).values
    assert values[0, 1] == pytest.approx(math.pi)
    assert proxim.distance(sparse.csr_array([[2.0**60, 0]]), [[2**60 + 1, 0]], "manhattan") == 1


@pytest.mark.parametrize("shape", [(0, 5), (5, 7)])
def test_nothing_stored(shape):
    values = proxim.distance_matrix(sparse.csr_array(shape), measure="euclidean").values
    assert np.array_equal(values, np.zeros((shape[0], shape[0])))


@pytest.mark.parametrize("name", ["jaccard", "simple_matching", "cosine", "pearson", "hamming", "aitchison"])
@pytest.mark.parametrize("weights", [None, [2, 1, 3, 1, 1]])
def test_items_that_the_reference_lacks(name, weights):
    """A pair's columns are the reference's items and the pair's own, whatever else is in the batch."""
    reference, queries = ["ab", "bcd", "e", "ae"], ["abx", "ab", "xyz", "cdy"]
    options = PARAMETERS.get(name, {})
    index = proxim.fit(proxim.from_sets(map(set, reference)), name, weights=weights, **options)

    def expected(x, y):
        items = sorted({*"abcde", *x, *y})
        padded = weights and weights + [1] * (len(items) - 5)
        return proxim.distance(
            *([int(item in row) for item in items] for row in (x, y)), name, weights=padded, **options
        )

    values = index.distance_matrix(proxim.from_sets(map(set, queries))).values
    np.testing.assert_allclose(values, [[expected(x, y) for y in reference] for x in queries], 1e-12, 1e-12)
    for query, row in zip(queries, values, strict=True):
        assert np.array_equal(index.distance_matrix(proxim.from_sets([set(query)])).values[0], row)
    both = index.distance(*(proxim.from_sets(map(set, rows)) for rows in (queries, queries[::-1])))
    np.testing.assert_allclose(both, list(map(expected, queries, queries[::-1])), 1e-12, 1e-12)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"measure": "mahalanobis"}, "standardized_euclidean"),
        ({"measure": "cosine", "standardize": "z"}, '"sd" and "range"'),
        ({"measure": "euclidean", "standardize": "z", "standardize_by": "row"}, '"sd" and "range"'),
        ({"measure": "aitchison"}, "row 0, column 1 has no logarithm"),
    ],
)
def test_what_would_fill_in_a_wide_matrix_is_refused(options, remedy):
    with pytest.raises(proxim.InputError, match=remedy):
        proxim.neighbors(sparse.eye_array(20_000), **options)


def test_ranks_with_gaps_are_refused_in_a_wide_matrix():
    rows = sparse.diags_array([np.nan, *range(1, 5000)], dtype=float)
    with pytest.raises(proxim.InputError, match=r"limit is 4,096.*pearson"):
        proxim.neighbors(rows, measure="spearman", missing="skip")


def test_z_scores_stay_sparse_under_a_measure_of_differences():
    rows = sparse.eye_array(20_000, format="csr")
    index = proxim.fit(rows, "euclidean", standardize="z")
    assert index.distance(rows[[0]], rows[[1]]) == pytest.approx(200, rel=1e-12)

"""The accuracy rule, against exact arithmetic, on the data that breaks textbook formulas."""

from functools import partial

import exact
import numpy as np
import pytest
from exact import assert_accurate, mp
from samples import MEASURES, PARAMETERS, matrix, options_for, rows_for

from proxim.formula.analysis import evaluate
from proxim.formula.graph import X, Y
from proxim.formula.lowering import WIDTH, Setting, lower

pytestmark = pytest.mark.filterwarnings("ignore::proxim.UndefinedWarning")

random = np.random.default_rng(1)
BASE = random.normal(size=(4, 7))
WHOLE = random.integers(0, 900, BASE.shape)
NEARLY_EQUAL = BASE[0] * (1 + BASE * [[0], [1e-15], [1e-9], [1e-3]])
DATA = {
    "ordinary": np.vstack([BASE * (WHOLE > 200), np.zeros(7), np.full(7, 0.1)]),
    "offset": BASE + 1e12,
    "offset by column": BASE + 10.0 ** np.arange(0, 14, 2),
    "near duplicates": NEARLY_EQUAL,
    "large near duplicates": NEARLY_EQUAL * 1e15,
    "nearly proportional": NEARLY_EQUAL * [[1], [3], [-0.7], [1e6]],
    "large proportional counts": WHOLE[0] * np.array([[10**9], [3 * 10**9], [10**11], [7]]) + WHOLE % 2,
    "small": BASE * 1e-30,
    "large": BASE * 1e30,
    "tiny": BASE * 1e-200,
    "huge": BASE * 1e200,
    "subnormal": BASE * 1e-315,
    "at the limit": np.sign(BASE) * random.uniform(0.2, 1, BASE.shape) * 1e300,
    "mixed rows": BASE * [[1e-250], [1e-100], [1], [1e250]],
    "mixed cells": BASE * 10.0 ** random.integers(-300, 299, BASE.shape),
    "moderately mixed cells": BASE * 10.0 ** random.integers(-30, 30, BASE.shape),
    "tiny differences beside a large column": np.c_[np.full(4, 1e100), BASE[:, 1:] * 1e-170],
    "int64": WHOLE + 2**62,
    "int64 of both signs": (WHOLE + 2**62 + 2**61) * np.sign(BASE).astype(int),
    "uint64": np.uint64(2**64 - 1) - WHOLE.astype(np.uint64),
    "int8": (WHOLE % 255 - 127).astype(np.int8),
}
DATA32 = {
    "ordinary": DATA["ordinary"],
    "offset": BASE + 1e5,
    "near duplicates": BASE[0] * (1 + BASE * [[0], [1e-7], [1e-5], [1e-3]]),
    "small": BASE * 1e-6,
    "tiny": BASE * 1e-30,
    "subnormal": BASE * 1e-42,
    "huge": BASE * 1e37,
    "mixed rows": BASE * [[1e-42], [1e-22], [1], [1e6]],
    "mixed cells": BASE * 10.0 ** random.integers(-35, 35, BASE.shape),
}
GAPS = np.zeros(BASE.shape, bool)
GAPS[[0, 1, 1, 3], [0, 2, 6, 2]] = True
WEIGHTS = np.array([1e-9, 0.3, 1, 2, 7, 1e3, 1e9])
ROW_BY_ROW = sorted(exact.NUMERIC.keys() - {"haversine"})
BINARY = [name for name, measure in MEASURES.items() if measure.needs == "binary"]


def check(name, rows, note, *, weights=None, repeats=None, **parameters):
    parameters = parameters or PARAMETERS.get(name, {})
    rows = abs(rows) if MEASURES[name].non_negative else rows
    truth = exact.matrix(partial(exact.value, name, **parameters), rows, weights if repeats is None else repeats)
    options = {"weights": weights, "missing": "skip" if np.isnan(rows).any() else None, **parameters}
    found = matrix(rows if repeats is None else np.repeat(rows, repeats, axis=1), measure=name, **options)
    assert found.dtype == (np.float32 if rows.dtype == np.float32 else np.float64)
    assert_accurate(found, truth, 0 if name in exact.ON_DIFFERENCES else 1, note)


def with_gaps(rows):
    return np.where(GAPS, np.nan, rows[:4])


@pytest.mark.parametrize("name", ROW_BY_ROW)
def test_any_offset_scale_and_integer_type(name):
    for case, rows in DATA.items():
        check(name, rows, case)


@pytest.mark.parametrize("name", ROW_BY_ROW)
def test_float32(name):
    for case, rows in DATA32.items():
        check(name, rows.astype(np.float32), case)


@pytest.mark.parametrize("name", ROW_BY_ROW)
def test_gaps_and_weights(name):
    for case in ("ordinary", "offset", "offset by column", "near duplicates", "small", "moderately mixed cells"):
        check(name, with_gaps(DATA[case]), case, weights=WEIGHTS)


@pytest.mark.parametrize("name", ROW_BY_ROW)
def test_100_000_columns(name):
    # Runs of equal terms round the same way every time, which is the worst case for a long sum.
    rows = np.vstack([BASE[:2], BASE[0] * (1 + BASE[3] / 50)])
    for dtype in (np.float64, np.float32) if MEASURES[name].single_precision else (np.float64,):
        check(name, rows.astype(dtype), dtype, repeats=np.array([1, 60_000, 9, 30_000, 90, 9_000, 900]))


@pytest.mark.parametrize("p", [0.01, 1.5, 2.7, 64, 1e6])
def test_minkowski_with_any_p(p):
    for case in ("ordinary", "offset", "near duplicates", "tiny", "huge", "mixed rows", "mixed cells", "int64"):
        check("minkowski", DATA[case], case, p=p)


@pytest.mark.parametrize(("p", "r"), [(3, 7), (100, 90), (0.5, 0.25)])
def test_power_with_any_root(p, r):
    for case in ("ordinary", "near duplicates", "tiny", "huge", "mixed rows"):
        check("power", DATA[case], case, p=p, r=r)


@pytest.mark.parametrize("case", [case for case, rows in DATA.items() if rows.dtype.kind == "f"])
def test_pearson_with_gaps(case):
    check("pearson", with_gaps(DATA[case]), case)


def test_pearson_when_the_shared_columns_lie_far_from_a_rows_mean():
    for outlier in (3, 30, 1e3, 1e9, 1e30):
        rows = with_gaps(BASE + 1e6)
        rows[2, [0, 2]] += outlier
        check("pearson", rows, outlier)


@pytest.mark.parametrize("size", [1e10, 1e15, 1e30])
def test_chi_square_of_large_proportional_fractions(size):
    rows = BASE[0] * size * np.array([[1], [1.0001], [1.3], [7.7]])
    check("chi_square", rows, size)
    check("chi_square", with_gaps(rows), size, weights=abs(BASE[1]))


def test_aitchison_without_a_pseudocount():
    for case in ("offset", "nearly proportional", "subnormal", "huge", "mixed cells", "uint64"):
        check("aitchison", DATA[case], case, pseudocount=0)


PLACES = {
    "poles": [(90, 0), (90, 135), (-90, 10), (89.9999999, 20), (89.9999999, -160)],
    "antipodes": [(0, 0), (0, 180), (33.3, 20), (-33.3, -160), (-33.3000001, -160.0000001)],
    "date line": [(10, 180), (10, -180), (10, 179.9999999), (10, -179.9999999), (10, 359.9999999), (10, 0)],
    "millimetres apart": [(48.8584, 2.2945), (48.85840001, 2.2945), (48.8584, 2.29450001)],
    "whole turns": [(5, 359.9999999), (5, -359.9999998), (5, 1e-7), (5, 360)],
}


@pytest.mark.parametrize("unit", ["degrees", "radians"])
@pytest.mark.parametrize("case", PLACES)
def test_haversine(case, unit):
    rows = np.array(PLACES[case], float)
    check("haversine", rows if unit == "degrees" else np.radians(rows), case, unit=unit)


@pytest.mark.parametrize("name", BINARY)
def test_binary_coefficients(name):
    tables = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 1, 1]], np.float32)
    for repeats in ([1, 2, 3, 4], [25_000, 25_001, 24_999, 25_000], [99_990, 3, 2, 5], [2, 1, 3, 99_994]):
        check(name, tables, repeats, repeats=np.array(repeats))


@pytest.mark.parametrize("name", ["jaccard", "phi", "yule_y", "goodman_kruskal_lambda", "shape_difference"])
def test_binary_coefficients_with_gaps_and_weights(name):
    check(name, rows_for(name, 6, 7, gaps=True), "weights", weights=WEIGHTS)


LEARNABLE = ["offset", "offset by column", "tiny", "huge", "int64", "uint64", "at the limit"]


@pytest.mark.parametrize("case", LEARNABLE)
def test_measures_that_learn(case):
    rows = DATA[case].T if case != "offset by column" else DATA[case][:, -2:]
    z = exact.standardized(rows, "z")
    inverse = (mp.matrix(z).T * mp.matrix(z) / (len(z) - 1)) ** -1

    def squared_mahalanobis(x, y, _):
        step = mp.matrix(x) - mp.matrix(y)
        return (step.T * inverse * step)[0]

    squares = exact.matrix(squared_mahalanobis, z)
    gower = exact.matrix(partial(exact.value, "manhattan"), exact.standardized(rows, "rescale")) / rows.shape[1]
    assert_accurate(matrix(rows, measure="squared_mahalanobis"), squares, 1)
    assert_accurate(matrix(rows, measure="mahalanobis"), np.sqrt(squares), 1)
    euclidean = exact.matrix(partial(exact.value, "euclidean"), z)
    assert_accurate(matrix(rows, measure="standardized_euclidean"), euclidean, 1)
    assert_accurate(matrix(rows, measure="gower"), gower, 1)


@pytest.mark.parametrize("method", ["z", "range", "rescale", "max", "mean", "sd"])
@pytest.mark.parametrize("case", LEARNABLE)
def test_standardizing(case, method):
    rows = DATA[case]
    for name in ("euclidean", "pearson"):
        truth = exact.matrix(partial(exact.value, name), exact.standardized(rows, method))
        assert_accurate(matrix(rows, measure=name, standardize=method), truth, 1, name)


def test_every_measure_is_covered():
    learning = {"standardized_euclidean", "mahalanobis", "squared_mahalanobis", "gower"}
    assert {*ROW_BY_ROW, *BINARY, *learning, "haversine"} == MEASURES.keys()


@pytest.mark.parametrize(
    "name", [name for name, each in MEASURES.items() if not each.prepare and each.needs != "mixed"]
)
def test_kernels_compute_the_declaration(name):
    """This holds a new measure to its own formula, worked by NumPy, before it has values from elsewhere."""
    measure, rows = MEASURES[name].bind(PARAMETERS.get(name, {})), rows_for(name, 4)
    plan = lower(measure.formula(measure.kind), Setting())
    root = plan.value if plan.careful is None else plan.careful
    expected = [[evaluate(root, {X: x, Y: y, WIDTH: len(x)})[root] for y in rows] for x in rows]
    assert_accurate(matrix(rows, **options_for(name)), np.array(expected, float), 1)

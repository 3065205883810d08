from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from proxim.errors import InputError
from proxim.results import Matrix, check, layout, read_matrix

POINTS = np.random.default_rng(0).normal(size=(40, 3))


@pytest.mark.parametrize("scale", [1e-20, 1, 1e15])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("measure", "metric", "euclidean"),
    [("euclidean", True, True), ("cityblock", True, False), ("sqeuclidean", False, False)],
)
def test_known_classes_at_any_scale(scale, dtype, measure, metric, euclidean):
    report = check((pdist(POINTS, measure) * scale).astype(dtype), euclidean=True)
    assert report and (report.is_distance, report.is_metric, report.is_euclidean) == (True, metric, euclidean)


def test_float32_rounding_is_forgiven_after_a_file_but_short_decimals_are_not(tmp_path):
    Matrix(np.float32(pdist(POINTS, "cityblock"))).save(tmp_path / "m.csv")
    assert check(read_matrix(tmp_path / "m.csv")).is_metric
    assert check([0.1, 0.8, 0.7]).is_metric  # 0.1 + 0.7 < 0.8 in floating point
    assert check([0.333333, 0.666667, 0.333333]).is_metric is False
    assert check([1_000_000, 2_000_001, 1_000_000]).is_metric is False


def test_each_failure_has_its_worst_witness():
    values = [[0, 1, 9, 2], [1, 0.5, 1, -0.25], [9, 1, 0, 1], [3, -0.25, 1, 0]]
    report = check(pd.DataFrame(values, list("abcd"), list("abcd")))
    assert not report and {name: axiom.witness for name, axiom in report.failures.items()} == {
        "identity": ("b",),
        "non_negativity": ("b", "d"),
        "symmetry": ("d", "a"),
        "positivity": ("b", "d"),
        "triangle_inequality": ("a", "b", "c"),
    }
    assert "d(a, c) = 9 but d(a, b) = 1 and d(b, c) = 1" in repr(report)


@pytest.mark.parametrize("seed", range(12))
def test_triangles_agree_with_a_loop_over_triples(seed, monkeypatch):
    monkeypatch.setattr(layout, "BAND_CELLS", 20)
    random = np.random.default_rng(seed)
    d = random.choice([np.nan, np.inf if seed % 3 == 0 else 1, *range(1, 10)], (7, 7))
    d = squareform(d[np.triu_indices(7, 1)]) if seed % 2 else d
    broken = {
        (i, k, j): d[i, j] - d[i, k] - d[k, j] for i, k, j in permutations(range(7), 3) if d[i, j] > d[i, k] + d[k, j]
    }
    found = check(d, kind="distance").axioms["triangle_inequality"]
    assert broken[found.witness] == max(broken.values())
    assert found.failures == len({(i, j) for i, _, j in broken}) // (2 if seed % 2 else 1)


def test_equal_rows_and_gaps():
    assert list(check([0, 1, 1]).failures) == ["positivity"]
    report = check([1, np.nan, 1], euclidean=True)
    assert (report.is_distance, report.is_metric, report.is_euclidean, report.undefined) == (None, None, None, 2)
    assert not report and "2 NaN cells" in repr(report)


def test_similarities():
    correlations = np.corrcoef(POINTS)
    assert list(check(correlations).failures) == ["range"]
    assert check(np.abs(correlations)).is_similarity
    assert check([[0.9, 0], [0, 1]]).failures["self_similarity"].witness == (0,)


def test_degenerate_and_wrong_input():
    assert check(np.empty((0, 0)), euclidean=True).is_metric and check([[0]]).is_metric
    with pytest.raises(InputError, match="2 x 3"):
        check(np.zeros((2, 3)))
    with pytest.raises(InputError, match="Only distances"):
        check(np.eye(2), euclidean=True)

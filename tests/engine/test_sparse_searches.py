"""Searches among sparse rows equal a stable sort and a filter of the matrix, whichever kernel runs them."""

import re
import warnings

import numpy as np
import pytest
from scipy import sparse

import proxim
from proxim import catalogue
from proxim.engine.sparse import searching
from proxim.engine.sparse.filters import may_be_wanted
from proxim.engine.sparse.planning import sparse_plan
from proxim.formula.graph import walk
from proxim.formula.lowering import Setting, lower


def documents(count, seed, *, signed=False, binary=False):
    """Few shared columns, planted near-duplicates, exact duplicates and empty rows."""
    random = np.random.default_rng(seed)
    rows = np.zeros((count, 3000))
    for row in rows:
        size = random.integers(3, 14)
        row[random.integers(0, 3000, size)] = random.integers(1, 4, size) / 3
    rows[count // 2 :: 3] = rows[: len(rows[count // 2 :: 3])]
    rows[np.arange(count // 2, count, 2), random.integers(0, 3000, len(range(count // 2, count, 2)))] += 1 / 3
    rows[[3, count - 2]] = 0
    if signed:
        rows *= np.where(random.random(rows.shape) < 0.1, -1, 1)
    return sparse.csr_array(rows != 0 if binary else rows)


@pytest.fixture
def kernels(monkeypatch):
    """Makes every filter look worthwhile, and lists the kernels that then run."""
    used = []
    compile_kernel = searching.compile_kernel
    monkeypatch.setattr(searching, "compile_kernel", lambda *key: used.append(key[0].__name__) or compile_kernel(*key))
    monkeypatch.setattr(searching, "_cheaper", lambda *_: True)
    return used


def counting_undefined(call, **arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = call(**arguments)
    return result, sum(int(re.search(r"for ([\d,]+) pair", str(each.message))[1].replace(",", "")) for each in caught)


CASES = [
    ("cosine", "similarity", {}),
    ("cosine", "distance", {"signed": True}),
    ("jaccard", "distance", {"binary": True}),
    ("ochiai", "similarity", {"binary": True}),
    ("euclidean", "distance", {}),
    ("hellinger", "distance", {}),
    ("pearson", "distance", {"signed": True}),
    ("ruzicka", "similarity", {}),
    ("chebyshev", "distance", {}),
]


@pytest.mark.parametrize(("name", "kind", "style"), CASES)
@pytest.mark.parametrize(("same", "dtype"), [(True, "float64"), (False, "float32")])
def test_searches_equal_the_matrix(kernels, name, kind, style, same, dtype):
    rows = documents(300, 0, **style)
    index, queries = proxim.fit(rows, name, dtype=dtype), None if same else sparse.vstack([rows[140:190], rows[:9]])
    matrix = counting_undefined(getattr(index, f"{kind}_matrix"), X=queries)[0].values
    wanted = np.triu(np.ones(matrix.shape, bool), 1) if same else np.ones(matrix.shape, bool)
    undefined = (np.isnan(matrix) & wanted).sum()
    order = matrix if kind == "distance" else -matrix
    order = np.where(np.eye(300, dtype=bool), np.nan, order) if same else order

    for k in (1, 25):
        found, count = counting_undefined(index.neighbors, X=queries, k=k, kind=kind)
        nearest = np.argsort(order, axis=1, kind="stable")[:, :k]
        vacant = np.isnan(np.take_along_axis(order, nearest, 1))
        np.testing.assert_array_equal(found.indices, np.where(vacant, -1, nearest))
        np.testing.assert_array_equal(found.values, np.where(vacant, np.nan, np.take_along_axis(matrix, nearest, 1)))
        assert count == undefined

    levels = np.sort(order[wanted & ~np.isnan(order)])
    for level in levels[[0, 20, 45, 200, len(levels) // 2]]:
        threshold = {"max_distance": float(level)} if kind == "distance" else {"min_similarity": -float(level)}
        found, count = counting_undefined(index.pairs, X=queries, **threshold)
        left, right = np.nonzero((order <= level) & wanted)
        assert (found.left.tolist(), found.right.tolist()) == (left.tolist(), right.tolist())
        np.testing.assert_array_equal(found.values, matrix[left, right])
        assert count == undefined
    assert ("write_prefixes" in kernels) == (name not in ("ruzicka", "chebyshev"))
    assert "write_sharing" in kernels or name not in ("cosine", "jaccard")


@pytest.mark.parametrize("name", ["pearson", "cosine"])
def test_queries_with_items_that_the_reference_lacks(kernels, name):
    """Further columns raise a correlation, so what the reference's width gives is no bound."""
    random = np.random.default_rng(0)
    reference = [set(random.choice(12, 6, replace=False).tolist()) for _ in range(60)]
    queries = proxim.from_sets([row | set(range(100, 100 + n % 5)) for n, row in enumerate(reference)])
    index = proxim.fit(proxim.from_sets(reference), name)
    matrix = index.similarity_matrix(queries).values
    for threshold in (0.3, 0.5, 0.8):
        found = index.pairs(queries, min_similarity=threshold)
        np.testing.assert_array_equal([found.left, found.right], np.nonzero(matrix >= threshold))
    found = index.neighbors(queries, k=3, kind="similarity")
    np.testing.assert_array_equal(found.indices, np.argsort(-matrix, kind="stable")[:, :3])


def test_rows_that_share_no_column_can_be_neighbors(kernels):
    rows = sparse.csr_array([[1, 0, 0], [90, 0, 0], [0, 1, 0], [-1, 0, 0]])
    assert proxim.neighbors(rows, k=1, measure="euclidean").indices[0].tolist() == [2]
    assert proxim.neighbors(rows, k=3, measure="cosine").indices[0].tolist() == [1, 2, 3]


@pytest.mark.parametrize("kind", ["distance", "similarity"])
def test_a_cosine_is_ruled_out_without_its_root(kind):
    formula = catalogue.find("cosine").bind({}).formula(kind)
    plan = sparse_plan(lower(formula, Setting()), False, False, False)
    assert "sqrt" not in {part.op for part in walk(may_be_wanted(plan, formula.larger_is_closer))}


def test_thresholds_are_inclusive():
    sets = proxim.from_sets([range(1, 10), range(1, 11)])
    assert proxim.pairs(sets, min_similarity=0.9).values.tolist() == [0.9]
    assert proxim.pairs(sets, max_distance=0.1).values.tolist() == [0.1]


@pytest.mark.parametrize("name", ["cosine", "euclidean", "pearson", "jensen_shannon"])
def test_equal_rows_are_all_paired(name):
    found = proxim.pairs(sparse.csr_array([[0.1, 0, 0.7, 0.3]] * 4), measure=name, max_distance=0)
    assert list(zip(found.left, found.right, strict=True)) == [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]
    assert found.to_sparse().nnz in (6, 12)

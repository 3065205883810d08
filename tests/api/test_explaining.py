"""One pair's shares and its 2x2 table, against values worked by hand."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from samples import MEASURES, options_for, rows_for

import proxim

X, Y = np.array([1.0, 5, 2, 0]), np.array([4.0, 1, 2, 1])
FIRST, SECOND = [1, 1, 1, 0, 0, 1, 0], [1, 0, 0, 1, 0, 1, 0]
PEOPLE = pd.DataFrame(
    {
        "id": ["ann", "bo", "cy"],
        "age": [20, 30, 60],
        "city": ["Oslo", "Rome", "Oslo"],
        "income": [10, None, 50],
        "rare": [False, False, True],
    }
)


def explained(measure, x=X, y=Y, **options):
    return proxim.fit([x, y], measure, **options).explain(0, 1)


@pytest.mark.parametrize(
    ("measure", "options", "shares"),
    [
        ("manhattan", {}, [3, 4, 0, 1]),
        ("manhattan", {"weights": [2, 0, 1, 1]}, [6, 0, 0, 1]),
        ("euclidean", {}, np.array([9, 16, 0, 1]) / 26**0.5),
        ("chebyshev", {}, [0, 4, 0, 0]),
        ("canberra", {}, [3 / 5, 4 / 6, 0, 1]),
        ("bray_curtis", {}, np.array([3, 4, 0, 1]) / 16),
        ("cosine", {}, X * Y / (30 * 22) ** 0.5),
        ("pearson", {}, (X - 2) * (Y - 2) / (14 * 6) ** 0.5),
    ],
)
def test_a_share_is_the_columns_term(measure, options, shares):
    assert_allclose(explained(measure, **options).shares, shares, rtol=1e-9, atol=1e-15)


def test_gower_says_what_it_skipped():
    found = proxim.fit(PEOPLE, types={"rare": "presence"}, weights={"age": 2}).explain("ann", "bo")
    assert found.columns == ["age", "city", "income", "rare"]
    assert (found.x, found.y) == ([20, "Oslo", 10, False], [30, "Rome", None, False])
    assert found.notes == ["", "", "skipped: missing", "skipped: both absent"]
    assert_allclose(found.shares, [2 * 0.25 / 3, 1 / 3, 0, 0])
    assert (found.distance, found.similarity, found.contingency) == (pytest.approx(0.5), pytest.approx(0.5), None)
    assert found.to_text().splitlines()[2].split()[:3] == ["city", "Oslo", "Rome"]


def test_a_row_from_outside_is_explained_with_what_was_learnt():
    found = proxim.fit(PEOPLE).explain({"age": 200, "city": "Lima", "income": 20, "rare": False}, "ann")
    assert_allclose(found.shares, np.array([1, 1, 0.25, 0]) / 4)


@pytest.mark.parametrize("name", MEASURES)
def test_shares_add_up_to_the_value(name):
    rows = rows_for(name)
    index = proxim.fit(rows, **options_for(name))
    found = index.explain(5, 6)
    assert found.value == getattr(index, found.kind)(rows[5], rows[6])
    assert found.shares.sum() == pytest.approx(found.value, rel=1e-12, abs=1e-15)
    assert (found.contingency is not None) == (MEASURES[name].needs == "binary")


def test_an_undefined_pair_has_no_shares_and_one_warning():
    with pytest.warns(proxim.UndefinedWarning) as caught:
        found = explained("cosine", x=0 * X)
    assert len(caught) == 1 and np.isnan(found.value) and np.isnan(found.shares).all()


@pytest.mark.parametrize("measure", ["chebyshev", "jaccard"])
def test_empty_sets_have_no_shares(measure):
    found = explained(measure, set(), set())
    assert (found.distance, found.columns) == (0, []) and measure in found.to_text()


def test_binary_shares_go_to_the_cells_that_raise_the_value():
    found = explained("jaccard", FIRST, SECOND)
    assert found.contingency == (2, 2, 1, 2)
    assert_allclose(found.shares, [0.2, 0, 0, 0, 0, 0.2, 0])
    assert_allclose(explained("binary_squared_euclidean", FIRST, SECOND).shares, [0, 1, 1, 1, 0, 0, 0])


def test_sparse_rows_list_only_the_columns_in_use():
    rows = scipy.sparse.csr_array(([3.0, 4, 1], ([0, 0, 1], [7, 900, 7])), shape=(2, 1000))
    found = proxim.fit(rows, "manhattan").explain(0, 1)
    assert (found.columns, found.shares.tolist()) == ([7, 900], [2, 4])


def test_texts_are_explained_by_word():
    index = proxim.fit(proxim.from_texts({"a": "red red fox", "b": "red hen"}, weighting="counts"))
    found = index.explain("a", "b")
    assert (found.columns, found.x, found.y) == (["fox", "hen", "red"], [1, 0, 2], [0, 1, 1])
    assert_allclose(found.shares, [0, 0, 2 / 10**0.5], atol=1e-15)


def test_tables_and_displays_keep_users_text():
    found = proxim.fit(PEOPLE.rename(columns={"city": "<b>"})).explain("ann", "cy")
    assert found.to_polars()["share"].to_list() == found.to_pandas()["share"].tolist() == found.shares.tolist()
    assert "<b>" not in found._repr_html_() and "&lt;b&gt;" in found._repr_html_()


@pytest.mark.parametrize(("row", "message"), [("anne", "Did you mean 'ann'"), (PEOPLE, "one row on each side")])
def test_explain_needs_two_rows(row, message):
    with pytest.raises(proxim.InputError, match=message):
        proxim.fit(PEOPLE).explain(row, "bo")


def test_contingency():
    table = proxim.contingency(FIRST, SECOND)
    assert (table.a, table.b, table.c, table.d, table.n) == (2, 2, 1, 2, 7) and isinstance(table.a, int)
    assert proxim.contingency(FIRST, SECOND, weights=[0.5, 1, 2, 3, 4, 1, 1]) == (1.5, 3, 3, 5)
    assert proxim.contingency(["var", "yok", "var"], ["var", "var", "yok"], present="var") == (1, 1, 1, 0)
    assert proxim.contingency([1, None, 0], [1, 1, 0], missing="skip") == (1, 0, 0, 1)
    assert proxim.contingency({"a", "b", "c"}, {"b", "d"}) == (1, 2, 1, 0)
    with pytest.raises(proxim.InputError, match="present"):
        proxim.contingency([1, 2], [1, 0])


def test_contingency_of_matching_rows():
    x, y = np.random.default_rng(0).random((2, 9, 131)) < 0.4
    counts = [(x & y).sum(1), (x & ~y).sum(1), (~x & y).sum(1), (~x & ~y).sum(1)]
    assert np.array_equal(proxim.contingency(x, y), counts)

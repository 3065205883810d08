"""Faults that users of other distance libraries have met, each with a small input and its right outcome."""

import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from samples import assert_verbs_agree
from scipy import sparse

import proxim
from proxim import InputError, UndefinedWarning
from proxim.engine.comparison import Context, compare
from proxim.engine.operand import Operand
from proxim.engine.sinks.matrix import CondensedSink

nan = math.nan


def distances(rows, measure="auto", **options):
    return proxim.distance_matrix(rows, measure=measure, condensed=True, **options).values


def close(found, expected):
    assert_allclose(found, expected, rtol=1e-12)


def test_p1_a_large_offset_does_not_cancel():
    rows = np.array([[1700000000.0, 0], [1700000003, 4]])
    assert assert_verbs_agree(rows, "distance", measure="euclidean")[0, 1] == 5


def test_p2_a_matrix_with_gaps_is_exactly_symmetric():
    rows = np.array([[0.1, 0.2, nan], [0.7, nan, 0.3], [0.4, 0.9, 0.6]])
    full = assert_verbs_agree(rows, "distance", measure="euclidean", missing="skip")
    close(full[np.triu_indices(3, 1)], np.sqrt([27 / 25, 87 / 100, 27 / 100]))
    assert not full.diagonal().any()


@pytest.mark.parametrize("row", [[1, 1, 0], [1, 1, 1]])
def test_p3_equal_rows_are_exactly_equal(row):
    assert proxim.similarity(row, row, "cosine") == 1
    assert proxim.distance(row, row, "cosine") == proxim.distance(row, row, "angle") == 0


def test_p3_values_stay_in_range():
    multiples = np.outer(np.r_[-50:0, 1:50] / 7, [0.1, 0.7, 0.3])
    assert abs(proxim.similarity_matrix(multiples, measure="cosine").values).max() == 1
    assert distances(multiples, "cosine").min() == 0


def test_p4_small_integers_do_not_wrap_around():
    rows = np.array([[10, 200], [13, 196]], np.uint8)
    assert [distances(rows, name)[0] for name in ("euclidean", "manhattan", "chebyshev")] == [5, 7, 4]
    assert distances(rows, "cosine")[0] == pytest.approx(0.000132371905392870, rel=0, abs=1e-15)


@pytest.mark.parametrize(("measure", "square"), [("standardized_euclidean", 81 / 70), ("mahalanobis", 54 / 59)])
def test_p5_scales_come_from_the_reference_rows(measure, square):
    rows = [[0, 0], [1, 2], [3, 1], [4, 5]]
    close(distances(rows, measure)[0], math.sqrt(square))
    assert proxim.distance_matrix(rows[:1], rows, measure=measure).values[0, 1] == distances(rows, measure)[0]
    assert proxim.fit(rows, measure).distance(rows[0], rows[1]) == distances(rows, measure)[0]


@pytest.mark.parametrize("divisor", [1, 10, 3e-9, 7e9])
def test_p6_a_singular_covariance_is_refused(divisor):
    rows = np.array([[1, 2, 3], [2, 1, 3], [4, 4, 8], [0, 3, 3], [5, 1, 6]]) / divisor
    with pytest.raises(InputError, match="singular: columns 0, 1, 2 are linearly dependent"):
        distances(rows, "mahalanobis")


def test_p7_jensen_shannon_is_the_root_in_nats():
    close(proxim.distance([0.5, 0.5], [1, 0], "jensen_shannon"), 0.464501404022459)
    assert all(word in proxim.catalogue.find("jensen_shannon").description for word in ("root", "nats"))


@pytest.mark.parametrize(("i", "j", "position"), [(50000, 60000, 2249984999), (69998, 69999, 2449964999)])
def test_p8_condensed_positions_take_64_bits(i, j, position):
    rows = Operand(np.arange(70000.0)[:, None] ** 2)
    formula = proxim.catalogue.find("manhattan").bind({}).formula("distance")
    band = np.full(69999 - i, nan)
    sink = CondensedSink(band, np.empty(70000), first_pair=position - (j - i - 1))
    compare(formula, rows, rows, Context()).fill(sink, range(i, i + 1))
    assert_array_equal(band, np.arange(i + 1, 70000.0) ** 2 - i**2)


def test_p8_a_result_too_big_for_memory_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr("proxim.engine.memory.available_bytes", lambda: 8 * 10**9)
    with pytest.raises(InputError, match=r"2,449,965,000 values needs 19\.6 GB.*neighbors"):
        distances(np.zeros((70000, 1)))


def test_p9_cosine_with_a_zero_row_is_undefined_in_every_verb():
    rows = [[0, 0], [0, 0], [3, 4]]
    with pytest.warns(UndefinedWarning, match="3 pairs.*row of zeros"):
        assert np.isnan(distances(rows, "cosine")).all()
    with pytest.warns(UndefinedWarning, match="1 pair"):
        assert math.isnan(proxim.distance(rows[0], rows[2], "cosine"))
    with pytest.warns(UndefinedWarning, match="3 pairs"):
        assert (proxim.neighbors(rows, measure="cosine").indices == -1).all()
    with pytest.warns(UndefinedWarning, match="3 pairs"):
        assert not len(proxim.pairs(rows, measure="cosine", max_distance=2))


def test_p10_binary_measures_refuse_other_values():
    with pytest.raises(InputError, match="3"):
        distances([[3, 1, 0], [2, 0, 1]], "dice")
    assert proxim.distance([3, 1, 0], [2, 0, 1], "dice", absent=0) == 0.5


@pytest.mark.parametrize("measure", ["jaccard", "dice", "sokal_sneath_2", "lance_williams", "bray_curtis", "ruzicka"])
def test_p11_two_empty_rows_are_equal(measure):
    assert distances(np.zeros((2, 3)), measure)[0] == 0
    assert proxim.similarity([0, 0, 0], [0, 0, 0], measure) == 1


@pytest.mark.parametrize("other", [[0.7, 0.7, 0.7], [1, 2, 4]])
def test_p12_rounding_noise_is_no_variance(other):
    with pytest.warns(UndefinedWarning, match="constant row"):
        assert math.isnan(proxim.similarity([0.1, 0.1, 0.1], other, "pearson"))


@pytest.mark.parametrize(("measure", "skipped"), [("chebyshev", 2), ("hamming", 0.5), ("euclidean", math.sqrt(6))])
def test_p13_a_gap_is_refused_unless_skipping_is_asked_for(measure, skipped):
    with pytest.raises(InputError, match="row 0, column 1 is missing"):
        proxim.distance([1, nan, 0], [1, 9, 2], measure)
    close(proxim.distance([1, nan, 0], [1, 9, 2], measure, missing="skip"), skipped)


def test_p14_tables_are_matched_by_column_name():
    first = pd.DataFrame({"h": [1], "w": [5]})
    assert proxim.distance_matrix(first, first[["w", "h"]], measure="euclidean").values == 0
    assert proxim.distance({"h": 1, "w": 5}, {"w": 5, "h": 1}, "euclidean") == 0
    for tables in ((first, first.assign(age=3)), (first.assign(age=3), first)):
        with pytest.raises(InputError, match="age"):
            proxim.distance_matrix(*tables, measure="euclidean")


@pytest.mark.parametrize("text", [object, "string", "category"])
@pytest.mark.parametrize("number", [int, "Int64", float])
def test_p15_column_types_are_read_alike(number, text):
    table = pd.DataFrame({"t": pd.Series([1, 2, 5], dtype=number), "c": pd.Series(["a", "b", "a"], dtype=text)})
    close(distances(table), [5 / 8, 1 / 2, 7 / 8])
    close(distances(table[["t"]]), [1 / 4, 1, 3 / 4])


def test_p15_an_ordered_category_is_ordinal():
    sizes = pd.Categorical(["S", "M", "L"], ["S", "M", "L"], ordered=True)
    close(distances(pd.DataFrame({"size": sizes})), [1 / 2, 1, 1 / 2])


def test_p16_gower_averages_over_the_columns_both_rows_have():
    with pytest.warns(UndefinedWarning, match="1 pair.*share no column"):
        full = proxim.distance_matrix(pd.DataFrame({"x": [0, nan, 10, 4], "c": ["a", "a", None, "b"]})).values
    close(full[np.triu_indices(4, 1)], [0, 1, 7 / 10, nan, 1, 3 / 5])
    assert not full.diagonal().any()


def test_p17_one_query_does_not_change_another():
    index = proxim.fit([[0], [10], [4]], "gower")
    together = index.distance_matrix([[2], [40]]).values
    close(together, [[1 / 5, 4 / 5, 1 / 5], [1, 1, 1]])
    assert_array_equal(index.distance_matrix([[2]]).values, together[:1])


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("expected", [[4, 0, 1], [4, 0, 1, 2]])
def test_p18_ties_go_to_the_lower_row(expected, threads):
    rows = np.array([[1], [-1], [1], [-1], [0], [1], [-1]])
    for reference in (rows, np.vstack([rows, np.ones((200_000, 1))])):
        assert proxim.neighbors([[0]], reference, k=len(expected), threads=threads).indices.tolist() == [expected]


def test_p19_there_is_no_filler():
    found = proxim.neighbors([[0]], [[1], [4]], k=3)
    assert (found.indices.tolist(), found.values.tolist()) == ([[0, 1]], [[1, 4]])
    labelled = pd.DataFrame({"x": [1, 0], "y": [1, 0]}, index=["c01", "c02"])
    with pytest.warns(UndefinedWarning):
        found = proxim.neighbors(labelled[:1], labelled, k=3, measure="cosine")
    assert found.indices.tolist() == [[0, -1]]
    assert found.to_pandas()["neighbor"].tolist() == ["c01"]


@pytest.mark.parametrize("as_sets", [False, True])
def test_p20_a_pair_on_the_threshold_is_kept(as_sets):
    def rows(*sizes):
        return [set(range(1, size + 1)) for size in sizes] if as_sets else np.arange(10) < np.c_[list(sizes)]

    assert proxim.pairs(rows(9, 10), min_similarity=0.9).values.tolist() == [0.9]
    assert proxim.pairs(rows(7, 10), max_distance=0.3).values.tolist() == [0.3]


def test_p20_equal_rows_give_every_pair_once_in_every_form():
    found = proxim.pairs(np.full((4, 3), 0.1), max_distance=0)
    assert_array_equal([found.left, found.right], np.triu_indices(4, 1))
    assert len(found) == found.to_sparse().nnz == len(found.to_pandas()) == len(found.to_polars()) == 6
    assert found.groups() == [[0, 1, 2, 3]]


def test_p21_sparse_entries_may_be_unsorted_repeated_and_read_only():
    rows = sparse.csr_array(([4.0, 1, 2, 3, 4], [1, 0, 0, 0, 1], [0, 3, 5]), shape=(2, 2))
    for array in (rows.data, rows.indices, rows.indptr):
        array.flags.writeable = False
    assert proxim.similarity_matrix(rows, measure="cosine").values[0, 1] == 1
    assert distances(rows, "euclidean")[0] == 0
    assert proxim.distance_matrix(rows, sparse.csr_array((1, 2)), measure="euclidean").values.tolist() == [[5], [5]]
    assert (rows.data.tolist(), rows.indices.tolist()) == ([4, 1, 2, 3, 4], [1, 0, 0, 0, 1])


def test_p22_any_memory_layout_is_read_right():
    rows = np.array([[1.0, 2, 3], [4, 6, 3]])
    unaligned = np.frombuffer(b"\0" + rows.tobytes(), offset=1).reshape(2, 3)
    layouts = np.asfortranarray(rows), rows.repeat(2, axis=1)[:, ::2], rows[::-1, ::-1], rows.astype(">f8"), unaligned
    for stored in (*layouts, pd.DataFrame(rows)):
        assert distances(stored, "euclidean").tolist() == [5]

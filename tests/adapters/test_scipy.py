"""proxim.scipy against SciPy itself."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial import distance as theirs

import proxim
from proxim import InputError
from proxim import scipy as ours

random = np.random.default_rng(0)
SIGNED = random.normal(size=(23, 6)) * (random.random((23, 6)) < 0.7)
SIGNED[:, 0] = random.normal(size=23)
AMOUNTS, TRUTHS = abs(SIGNED), SIGNED > 0
DEGENERATE = np.vstack([np.zeros((2, 6)), np.ones((2, 6)), -SIGNED[:1], SIGNED, np.zeros((1, 6)), np.ones((1, 6))])
WEIGHTS = np.array([0.5, 0, 2, 1, 3, 0.25])
UNWEIGHTED = {"jensenshannon", "mahalanobis", "seuclidean"}
METRICS = sorted({info.canonical_name for name, info in theirs._METRIC_ALIAS.items() if name in ours._METRICS})


@pytest.fixture
def on_kernels(monkeypatch):
    """SciPy cannot be what gives the answer."""
    monkeypatch.setattr(ours, "_from_scipy", lambda name: pytest.fail("the call was handed to SciPy"))


def assert_like_scipy(rows, metric, **keywords):
    for verb, tables in (("cdist", (rows[:9], rows[7:])), ("pdist", (rows,))):
        with np.errstate(all="ignore"):
            expected = getattr(theirs, verb)(*tables, metric, **keywords)
            found = getattr(ours, verb)(*tables, metric, **keywords)
        assert type(found) is np.ndarray
        assert_allclose(found, expected, rtol=1e-11, atol=1e-14, strict=True)


def suited(metric):
    return {"dice": TRUTHS * 1.0, "jensenshannon": AMOUNTS}.get(metric, SIGNED)


def test_the_signatures_are_scipys():
    def shape(function):
        return [(each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()]

    assert [shape(ours.cdist), shape(ours.pdist)] == [shape(theirs.cdist), shape(theirs.pdist)]


def test_every_name_and_alias_in_any_letter_case(on_kernels):
    for name, info in theirs._METRIC_ALIAS.items():
        if info.canonical_name not in ("kulczynski1", "sokalmichener"):  # which SciPy 1.17 dropped
            assert_like_scipy(suited(info.canonical_name), name.upper())


@pytest.mark.parametrize("metric", sorted({*METRICS} - UNWEIGHTED))
def test_weights(on_kernels, metric):
    assert_like_scipy(suited(metric), metric, w=WEIGHTS)


@pytest.mark.parametrize("metric", METRICS)
def test_booleans_integers_and_float32_give_float64(on_kernels, metric):
    answers = TRUTHS | np.eye(6, dtype=bool)[np.arange(23) % 6]
    for dtype in (bool, np.uint8, np.float32):
        found = ours.pdist(answers.astype(dtype), metric), ours.cdist(answers.astype(dtype), answers * 1.0, metric)
        expected = theirs.pdist(answers * 1.0, metric), theirs.cdist(answers * 1.0, answers * 1.0, metric)
        for pair in zip(found, expected, strict=True):
            assert_allclose(*pair, rtol=1e-11, atol=1e-14, strict=True)


@pytest.mark.parametrize("metric", sorted({*METRICS} - {"jensenshannon"}))
def test_rows_of_zeros_and_constant_rows_without_a_warning(on_kernels, metric):
    assert_like_scipy(DEGENERATE > 0 if metric == "dice" else DEGENERATE, metric)


def test_proxims_own_verbs_still_warn_afterwards():
    ours.pdist(DEGENERATE, "cosine")
    with pytest.warns(proxim.UndefinedWarning):
        proxim.distance_matrix(DEGENERATE, measure="cosine")


def test_p_V_and_VI(on_kernels):
    for p in (0.5, 1, 3, np.inf):
        assert_like_scipy(SIGNED, "minkowski", p=p)
    assert_like_scipy(SIGNED, "seuclidean", V=[1, 2, 3, 4, 5, np.inf])
    assert_like_scipy(SIGNED, "mahalanobis", VI=AMOUNTS.T @ AMOUNTS + np.triu(np.ones((6, 6))))
    assert_like_scipy(SIGNED, "euclidean", w=None)


def test_an_ill_conditioned_VI_and_an_offset_cost_no_digits(on_kernels):
    axes = np.linalg.qr(SIGNED[:6])[0]
    assert_like_scipy(SIGNED + 1e9, "mahalanobis", VI=axes * np.geomspace(1, 1e-13, 6) @ axes.T)


def test_out_is_filled_and_returned(on_kernels):
    for call in (lambda out: ours.cdist(SIGNED[:2], SIGNED, out=out), lambda out: ours.pdist(SIGNED, out=out)):
        out = np.full_like(call(None), -1)
        assert call(out) is out
        assert_allclose(out, call(None), rtol=0)
        for wrong in (out[1:], out.astype(np.float32), out.repeat(2, axis=-1)[..., ::2]):
            with pytest.raises(ValueError, match="out"):
                call(wrong)


def test_frames_and_lists_are_read_by_position(on_kernels):
    frame = pd.DataFrame(SIGNED, columns=["id", *"abcde"])
    found = ours.cdist(frame, frame.iloc[:, ::-1], w=pd.Series(WEIGHTS, list("edcbaz")))
    assert_allclose(found, theirs.cdist(SIGNED, SIGNED[:, ::-1], w=WEIGHTS), rtol=1e-13)
    assert ours.pdist([[0, 0], [3, 4]]).tolist() == [5]


def test_a_defined_measure_runs_on_the_kernels(on_kernels):
    measure = proxim.define("powered", lambda x, y, *, p: (abs(x - y) ** p).sum())
    assert_allclose(ours.pdist(SIGNED, measure, p=2, w=WEIGHTS), theirs.pdist(SIGNED, "sqeuclidean", w=WEIGHTS))


@pytest.mark.parametrize("metric", METRICS)
def test_what_proxim_would_refuse_gets_scipys_answer(metric):
    for value in (np.nan, np.inf, -1e305):
        assert_like_scipy(np.where(np.eye(23, 6, -3), value, AMOUNTS), metric)
    assert_like_scipy(SIGNED[:9], metric)  # two rows are left for XB
    assert_like_scipy(DEGENERATE, metric)
    assert ours.cdist(SIGNED[:0], SIGNED, metric).shape == (0, 23)


def test_functions_and_degenerate_scales_get_scipys_answer():
    assert_like_scipy(SIGNED, lambda u, v, gain: gain * max(u - v), gain=2)
    assert_like_scipy(SIGNED, theirs.minkowski, p=3)
    assert_like_scipy(np.c_[SIGNED, np.ones(23)], "seuclidean")
    assert_like_scipy(SIGNED * 1e-20, "seuclidean")
    assert_like_scipy(SIGNED, "mahalanobis", VI=np.diag(WEIGHTS))
    assert ours.squareform is theirs.squareform


@pytest.mark.parametrize(
    "call",
    [
        lambda module: module.pdist(SIGNED[0]),
        lambda module: module.pdist(sparse.csr_array(SIGNED)),
        lambda module: module.pdist([["a"], ["b"]]),
        lambda module: module.cdist(SIGNED, SIGNED[:, 1:]),
        lambda module: module.pdist(SIGNED, "no_such"),
        lambda module: module.pdist(SIGNED, 7),
        lambda module: module.pdist(SIGNED, "euclidean", p=3),
        lambda module: module.pdist(SIGNED, "seuclidean", V=[1, 2]),
        lambda module: module.pdist(SIGNED[:3], "mahalanobis"),
        lambda module: module.cdist(SIGNED[:1], SIGNED[1:3], "mahalanobis"),
        lambda module: module.cdist(SIGNED[:0], SIGNED[:1], "mahalanobis"),
        lambda module: module.pdist(SIGNED, w=-WEIGHTS),
        lambda module: module.pdist(SIGNED, w=WEIGHTS[1:]),
    ],
)
def test_what_scipy_refuses_raises_the_same_kind_of_error(call):
    with pytest.raises((TypeError, ValueError)) as expected:
        call(theirs)
    with pytest.raises(expected.type):
        call(ours)


def test_the_deliberate_differences():
    assert np.isnan(ours.pdist([[0.1, 0.1, 0.1], [0.7, 0.7, 0.7]], "correlation")).all()
    assert ours.pdist([[1, 1, 0], [1, 1, 0]], "cosine").tolist() == [0]
    assert ours.pdist([[0], [1e200]]).tolist() == [1e200]
    assert ours.pdist([[2**62], [2**62 + 1]]).tolist() == [1]
    dependent = np.c_[SIGNED, SIGNED[:, 0] / 3 + SIGNED[:, 1]]
    for call, message in (
        (lambda: ours.pdist(dependent, "mahalanobis"), "singular"),
        (lambda: ours.cdist(dependent, dependent[:4], "mahalanobis"), "singular"),
        (lambda: ours.pdist(SIGNED, "minkowski", p=0), "above 0"),
        (lambda: ours.pdist(SIGNED, w=np.zeros(6)), "weight 0"),
    ):
        with pytest.raises(InputError, match=message):
            call()

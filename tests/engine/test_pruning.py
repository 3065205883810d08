"""The tree and the byte screen must give the plain kernel's answer, bit for bit, on data built to defeat them."""

import numpy as np
import pytest

import proxim
from proxim.engine import search
from proxim.engine.comparison import Comparison
from proxim.engine.pruning import quantize, screen
from proxim.engine.sinks.nearest import NearestSink
from proxim.engine.sinks.within import WithinSink
from proxim.jit import bytedot, target
from proxim.jit.bytedot import has_byte_dot
from proxim.jit.values import I8, I32

pytestmark = pytest.mark.filterwarnings("ignore::proxim.UndefinedWarning")

ROWS = 700


def awkward(kind, columns, seed):
    random = np.random.default_rng(seed)
    rows = random.standard_normal((ROWS, columns))
    centres = np.random.default_rng(7).standard_normal((9, columns))
    if kind == "tight clusters":
        rows = centres[np.sort(random.integers(0, 9, ROWS))] + 1e-4 * rows
    elif kind == "duplicates":
        rows = centres[random.integers(0, 9, ROWS)]
    elif kind == "grid":
        rows = rows.round()
    elif kind == "huge column":
        rows[:, 0] *= 1e6
    elif kind == "offset":
        rows += 1e6
    elif kind == "mixed sizes":
        rows *= 10.0 ** random.integers(-25, 6, (ROWS, 1))
    elif kind == "two signs":  # the largest sums that bytes can give
        rows = np.sign(rows[:, :1]) + rows / 100
    elif kind == "tiny":
        rows *= 1e-22
    elif kind == "zero rows":
        rows[::50] = 0
    elif kind == "far queries" and seed == 0:
        rows[::7] *= 1e18
    return rows


KINDS = [
    "plain",
    "tight clusters",
    "duplicates",
    "grid",
    "huge column",
    "offset",
    "mixed sizes",
    "two signs",
    "tiny",
    "zero rows",
    "far queries",
]


@pytest.fixture
def force(monkeypatch):
    """Send even small searches down one way, and count how often they went."""

    def choose(way):
        if way != "tree" and not has_byte_dot(target.host()):
            pytest.skip("this processor has no byte dot product")
        taken, real = [], search._tree_search
        monkeypatch.setattr(search, "_SMALL_JOB", 0)

        def by_tree(points, new_sink, _):
            found = real(points, new_sink, np.inf) if way == "tree" else None
            taken.extend([True] * bool(found))
            return found

        def pays(points, k):
            taken.extend([True] * (way != "tree"))
            return way != "tree"

        monkeypatch.setattr(search, "_tree_search", by_tree)
        monkeypatch.setattr(screen, "screen_pays", pays)
        monkeypatch.setattr(screen, "_WARM_UP_PER_NEIGHBOR", 9)
        monkeypatch.setattr(screen, "_STRIP_BYTES", 8000)
        if way == "screen":  # and never give up
            monkeypatch.setattr(screen, "_pairs_per_survivor", lambda *_: 0)
        return taken

    return choose


def assert_searches_match_matrix(X, Y, kind="distance", k=5, **options):
    index = proxim.fit(X if Y is None else Y, **options)
    queries = None if Y is None else X
    matrix = getattr(index, f"{kind}_matrix")(queries).values
    keys = matrix.copy() if kind == "distance" else -matrix
    if Y is None:
        np.fill_diagonal(keys, np.nan)
    order = np.argsort(keys, axis=1, kind="stable")[:, :k]
    best = np.take_along_axis(keys, order, 1)
    found = index.neighbors(queries, k=k, kind=kind)
    np.testing.assert_array_equal(found.indices, np.where(np.isnan(best), -1, order))
    np.testing.assert_array_equal(found.values, best if kind == "distance" else -best)

    limit = np.nanquantile(best[:, -1], 0.5, method="lower")  # a value that occurs, so the boundary is tested
    close = np.triu(keys <= limit) if Y is None else keys <= limit
    threshold = {"max_distance": limit} if kind == "distance" else {"min_similarity": -limit}
    pairs = index.pairs(queries, **threshold)
    np.testing.assert_array_equal([pairs.left, pairs.right], np.nonzero(close))
    np.testing.assert_array_equal(pairs.values, matrix[close])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("measure", ["euclidean", "cosine"])
@pytest.mark.parametrize(("way", "columns"), [("tree", 3), ("screen", 37), ("screen or plain", 37)])
def test_awkward_data(force, way, columns, measure, dtype):
    taken = force(way)
    for kind in KINDS:
        X, Y = (awkward(kind, columns, seed).astype(dtype) for seed in (0, 1))
        assert_searches_match_matrix(X[:101], Y, measure=measure)
        assert_searches_match_matrix(Y, None, measure=measure)
    assert len(taken) >= 4 * (len(KINDS) - 3)  # in three kinds some rows have no direction, and a tree declines


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("self_join", [False, True])
def test_the_screen_resumes_after_giving_up(force, monkeypatch, self_join, dtype, threads):
    force("screen or plain")
    monkeypatch.setattr(screen, "_pairs_per_survivor", lambda *_: 8)
    runs, block_work = [], Comparison.block_work

    def watched(comparison, kernel, sink, extra, scratch):
        def work(block):
            undefined = block_work(comparison, kernel, sink, extra, scratch)(block)
            if "stopped" in extra:
                runs.append((type(sink), block, extra["stopped"][1] < block.c1))
            return undefined

        return work

    monkeypatch.setattr(Comparison, "block_work", watched)
    rows = awkward("plain", 37, 1)
    rows[50:250] = rows[50] + 1e-4 * rows[50:250]  # bytes cannot tell these apart, so the screen gives up among them
    rows[5::97] = 0
    rows = rows.astype(dtype)
    assert_searches_match_matrix(*((rows, None) if self_join else (rows[::2], rows)), measure="cosine", threads=threads)
    given_up = {(sink, block._replace(c0=0)) for sink, block, stopped in runs if stopped}
    resumed = {sink for sink, block, stopped in runs if not stopped and (sink, block._replace(c0=0)) in given_up}
    assert resumed == {NearestSink, WithinSink}
    undefined = 8 * 692 + 8 * 7 // 2 if self_join else 4 * 700 + 346 * 8
    with pytest.warns(proxim.UndefinedWarning, match=f"{undefined:,} pairs"):
        proxim.neighbors(*((rows,) if self_join else (rows[::2], rows)), k=5, measure="cosine", threads=threads)


EMBEDDED = [measure.name for measure in proxim.catalogue.all_measures() if measure.embedding is not None]
PARAMETERS = {"minkowski": {"p": 3}, "power": {"p": 2, "r": 3}, "haversine": {"unit": "degrees"}}


@pytest.mark.parametrize("measure", EMBEDDED)
def test_every_embedding_keeps_its_promise(force, measure):
    taken, declared = force("tree"), proxim.catalogue.find(measure)
    rows = np.abs(awkward("plain", 2 if measure == "haversine" else 5, 0)) * 20
    options = {"measure": measure, **PARAMETERS.get(measure, {})}
    if declared.weighable:
        options["weights"] = [0.01, 3, 1, 0.5, 70]
    assert_searches_match_matrix(rows[:90], rows, "distance", **options)
    assert_searches_match_matrix(rows[:90], rows, "similarity", **options)
    assert len(taken) == 4


@pytest.mark.parametrize("p", [0.5, 1.5, np.inf])
def test_tree_stands_in_for_any_minkowski_order(force, p):
    taken = force("tree")
    assert_searches_match_matrix(awkward("grid", 4, 0), None, measure="minkowski", p=p, weights=[0.01, 3, 1, 70])
    assert taken


@pytest.mark.parametrize(
    "options", [{"measure": "pearson"}, {"weights": np.geomspace(1e-3, 1e3, 21)}, {"dtype": "float32"}]
)
def test_screen_with_options(force, options):
    taken = force("screen")
    assert_searches_match_matrix(awkward("plain", 21, 0)[:1], awkward("plain", 21, 1), "similarity", **options)
    assert taken


@pytest.mark.parametrize(("way", "columns"), [("tree", 2), ("screen", 70)])
def test_narrower_vectors_without_vnni(force, monkeypatch, way, columns):
    narrow = target.host().narrowed(256)
    monkeypatch.setattr(target, "host", lambda: narrow)
    taken = force(way)
    for kind in KINDS:
        assert_searches_match_matrix(awkward(kind, columns, 1).astype("float32"), None)
    assert taken


class Widest(target.Target):
    """AVX-512's register blocks and masks, which LLVM splits into whatever this processor has."""

    vector_bits = 512


def test_the_widest_blocks_with_vnni_on_any_processor(force, monkeypatch):
    def byte_dot(so_far, unsigned, signed):
        for shift in (0, 8, 16, 24):
            so_far += ((unsigned >> shift) & 255) * (signed >> shift).to(I8).to(I32)
        return so_far

    taken, widest = force("screen"), Widest(*target.host()[:2], target.host().features | {"emulated"})
    monkeypatch.setattr(target, "host", lambda: widest)
    monkeypatch.setattr(screen, "byte_dot", byte_dot)
    for module in (bytedot, quantize, screen):
        monkeypatch.setattr(module, "sums_in_halves", lambda _: False)
    for kind in KINDS:
        assert_searches_match_matrix(awkward(kind, 70, 1).astype("float32"), None)
    assert taken


def test_undefined_pairs_are_counted_as_the_plain_kernel_counts_them(force):
    force("screen or plain")
    with pytest.warns(proxim.UndefinedWarning, match=f"{14 * 686 + 14 * 13 // 2:,} pairs"):
        proxim.neighbors(awkward("zero rows", 16, 0), measure="cosine")


def test_large_searches_on_threads_agree_with_scipy():
    from scipy.spatial import KDTree

    for columns in (3, 48):
        rows = np.random.default_rng(columns).standard_normal((6000, columns))
        distances, indices = KDTree(rows).query(rows[:300], 4)
        found = proxim.neighbors(rows, k=3, threads=4)
        np.testing.assert_array_equal(found.indices[:300], indices[:, 1:])
        np.testing.assert_allclose(found.values[:300], distances[:, 1:], rtol=1e-12)

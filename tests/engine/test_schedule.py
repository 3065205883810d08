"""Threads, forks and Ctrl-C."""

import gc
import multiprocessing
import os
import signal
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from samples import ONE_OF_EACH_LOOP, assert_neighbors_of, assert_pairs_of, assert_same_bits, rows_for

import proxim
from proxim.engine.schedule import Block, Workers

pytestmark = pytest.mark.filterwarnings("ignore::proxim.UndefinedWarning")


@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize(("size", "cycles"), [(1, 1e9), (97, 1e5), (1000, 30), (1501, 3000)])
def test_blocks_cover_each_pair_once(size, cycles, half):
    visits = np.zeros((size, size), int)

    def work(block):
        visits[block.r0 : block.r1, block.c0 : block.c1] += 1
        return 0

    Workers(3).over_blocks(Block(0, size, 0, size), half, cycles, work)
    assert (visits[np.triu_indices(size)] == 1).all() and (half or (visits == 1).all())


@pytest.mark.parametrize("name", [*ONE_OF_EACH_LOOP, "mahalanobis"])
def test_thread_count_changes_no_bit(name):
    rows = np.tile(rows_for(name, 150, 70), (4, 1))  # every row has three twins, so searches are full of ties
    full = proxim.distance_matrix(rows, measure=name, threads=1).values
    assert_same_bits(full, np.tile(full[:150, :150], (4, 4)))
    for threads in (2, 7):
        assert_same_bits(proxim.distance_matrix(rows, measure=name, threads=threads).values, full)


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("width", [2, 70])
def test_searches_full_of_ties_on_any_number_of_threads(threads, width):
    rows = np.tile(rows_for("euclidean", 150, width), (4, 1))
    index = proxim.fit(rows, threads=threads)
    full = index.distance_matrix().values
    assert_same_bits(index.distance_matrix(condensed=True).values, full[np.triu_indices(600, 1)])
    for k in (1, 6, 599):
        assert_neighbors_of(index.neighbors(k=k), full, "distance", same_rows=True)
    assert_pairs_of(index.pairs, full, "distance", wanted=~np.tri(600, dtype=bool))


def test_many_threads_share_an_index_and_compile_at_once():
    rows = np.random.default_rng(0).random((300, 20))
    index = proxim.fit(rows, proxim.define("fresh", lambda x, y: abs(x / x.sum() - y / y.sum()).sum() * 1.25))

    def ask(n):
        return index.distance_matrix(rows[n:]).values, index.neighbors(rows[n:], k=3)

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(ask, range(24)))
    full = ask(0)[0]
    for n, (values, found) in enumerate(answers):
        assert_same_bits(values, full[n:])
        assert_neighbors_of(found, full[n:], "distance", same_rows=False)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
def test_a_child_forked_during_other_work_can_compute_and_compile():
    rows, done = np.random.default_rng(0).random((400, 30)), threading.Event()
    expected = proxim.distance_matrix(rows, measure="manhattan", threads=2).values

    def scaled(factor):
        measure = proxim.define("scaled", lambda x, y: abs(x - y).sum() * factor)
        return proxim.distance_matrix(rows, measure=measure, threads=2).values

    def keep_compiling():
        while not done.is_set():
            scaled(np.random.default_rng().random())

    busy = threading.Thread(target=keep_compiling)
    busy.start()
    child = multiprocessing.get_context("fork").Process(target=lambda: assert_same_bits(scaled(4), 4 * expected))
    child.start()
    done.set()
    busy.join()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("verb", ["neighbors", "pairs"])
def test_ctrl_c_stops_long_work_and_leaves_no_thread(monkeypatch, verb, threads):
    # 80 billion pairs, interrupted at its first report of progress.
    index = proxim.fit(np.random.default_rng(0).random((400_000, 24), np.float32), "manhattan", threads=threads)
    reports, before = [], set(threading.enumerate())

    def interrupt(bar, done):
        reports.append(done)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr("proxim.engine.progress.ProgressBar.__call__", interrupt)
    with pytest.raises(KeyboardInterrupt):
        index.neighbors() if verb == "neighbors" else index.pairs(max_distance=0.1)
    assert len(reports) == 1 and reports[0] < 0.01
    assert set(threading.enumerate()) == before
    assert index.neighbors(np.zeros((0, 24), np.float32)).indices.shape == (0, 10)


def test_what_failed_work_held_is_freed_with_its_error():
    def fail(held):
        raise KeyError

    held = np.zeros(1)
    alive, tasks = weakref.ref(held), iter([held])
    del held
    gc.disable()
    try:
        with suppress(KeyError):
            Workers().run(tasks, 1, fail, 1)
        del tasks
        assert alive() is None
    finally:
        gc.enable()

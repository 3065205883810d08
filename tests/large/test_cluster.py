"""Two worker processes give the local answers, ties included."""

import os
import pickle
import signal
from collections import Counter

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy import sparse

import proxim
from proxim.api.large import pieces, searches
from proxim.api.large.cluster import Cluster
from proxim.engine.progress import ProgressBar


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0, "silence_logs": 50}
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # the scheduler's health page
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, scheduler_kwargs=http, **settings) as cluster:
        with Client(cluster, set_as_default=False) as client:
            yield client


def compare_verbs(same, client, folder, remote, local, threshold, **options):
    index, expected = proxim.fit(remote, **options, client=client), proxim.fit(local, **options)
    for X in (None, local[:20]):
        for verb, given in [("neighbors", {"k": 4}), ("pairs", {"max_distance": threshold})]:
            same(lambda: getattr(index, verb)(X, **given), lambda: getattr(expected, verb)(X, **given))  # noqa: B023
    same(lambda: index.distance_matrix(out=folder / "m.zarr"), expected.distance_matrix)
    return index, expected


def test_dense(client, rows, tmp_path, same):
    rows[[3, 100]] = 0
    index, expected = compare_verbs(same, client, tmp_path, rows, rows, 0.1, measure="cosine")
    same(lambda: index.distance_matrix(condensed=True), lambda: expected.distance_matrix(condensed=True))
    same(pickle.loads(pickle.dumps(index)).neighbors, expected.neighbors)


def test_screened_searches_in_both_directions(client, same, monkeypatch):
    monkeypatch.setattr(pieces, "BLOCK_CELLS", 2**22)
    rows = np.random.default_rng(3).integers(0, 3, (6000, 24)).astype(np.float32)
    same(lambda: proxim.neighbors(rows, k=3, client=client), lambda: proxim.neighbors(rows, k=3))


def test_mixed_rows_in_a_dask_data_frame(client, mixed, tmp_path, same):
    compare_verbs(same, client, tmp_path, dd.from_pandas(mixed, npartitions=3), mixed, 0.15)


def test_sparse(client, rows, tmp_path, same):
    matrix = sparse.csr_array(np.where(rows == 3, 1.0, 0))
    compare_verbs(same, client, tmp_path, matrix, matrix, 0.3)


def test_a_users_own_measure(client, rows, tmp_path, same):
    excess = proxim.define("excess_of", lambda x, y: np.maximum(x - y, 0).sum())
    compare_verbs(same, client, tmp_path, rows, rows, 2, measure=excess)


def test_a_dask_array_is_learnt_once_and_never_gathers(client, same, monkeypatch):
    monkeypatch.setattr(pieces, "BLOCK_CELLS", 2**18)
    rows = np.random.default_rng(4).normal(size=(60_000, 3)) * [1, 10, 100]
    here, received, finish = os.getpid(), [], Cluster._finish

    def elsewhere(block):
        assert os.getpid() != here or not block.size
        return block

    def measured(*arguments):
        received.append(len(pickle.dumps(value := finish(*arguments))))
        return value

    monkeypatch.setattr(Cluster, "_finish", measured)
    array = da.from_array(rows, chunks=(25_000, 2)).map_blocks(elsewhere, meta=rows[:0, :0])
    for options in ({"standardize": "z"}, {"measure": "mahalanobis"}):
        same(
            lambda: proxim.neighbors(rows[:9], array, **options, client=client),  # noqa: B023
            lambda: proxim.neighbors(rows[:9], rows, **options),  # noqa: B023
        )
    assert sum(received) < rows.nbytes / 50


def test_each_block_is_sent_once(client, rows, monkeypatch):
    sent, send = Counter(), Cluster._send
    monkeypatch.setattr(Cluster, "_send", lambda self, task: sent.update([task]) or send(self, task))
    index = proxim.fit(rows, "manhattan", client=client)
    index.neighbors(), index.pairs(max_distance=5), index.neighbors(k=2)
    assert list(sent.values()) == [1] * 10


def test_a_workers_error_is_the_users(client, rows):
    rows[133, 4] = np.inf
    with pytest.raises(proxim.InputError, match="row 133, column 4 is infinite"):
        proxim.fit(da.from_array(rows, chunks=50), client=client)


@pytest.mark.parametrize("form", ["dense", "mixed", "sparse"])
def test_a_worker_is_killed_midway(client, rows, mixed, tmp_path, same, monkeypatch, form):
    monkeypatch.setattr(searches, "BAND_ENTRIES", 2**20)
    local = {"dense": rows, "mixed": mixed, "sparse": sparse.csr_array(rows)}[form]
    remote = dd.from_pandas(mixed, npartitions=3) if form == "mixed" else local
    verb, options = {
        "dense": ("neighbors", {}),
        "mixed": ("pairs", {"max_distance": 0.2}),
        "sparse": ("distance_matrix", {}),
    }[form]
    client.wait_for_workers(2)
    # The scheduler may still list the worker that the previous case killed.
    index, victims = proxim.fit(remote, client=client), list(client.run(os.getpid, on_error="ignore").values())[:1]
    len(index)
    monkeypatch.setattr(ProgressBar, "__call__", lambda _, done: victims and os.kill(victims.pop(), signal.SIGKILL))
    out = {"out": tmp_path / "m.zarr"} if form == "sparse" else {}
    same(lambda: getattr(index, verb)(**options, **out), lambda: getattr(proxim.fit(local), verb)(**options))
    assert not victims

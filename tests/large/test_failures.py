"""A full disk, Ctrl-C or a kill leaves the earlier result whole and nothing that reads as a new one."""

import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import proxim
from proxim.api.large.blocks import How
from proxim.files.zarr_matrix import read_zarr

resource = pytest.importorskip("resource")

CALLS = {
    "m.npy": proxim.distance_matrix,
    "m.csv": proxim.distance_matrix,
    "m.parquet": proxim.distance_matrix,
    "m.zarr": proxim.distance_matrix,
    "n.csv": proxim.neighbors,
    "p.parquet": lambda rows, out: proxim.pairs(rows, max_distance=6, out=out),
}


def contents(folder):
    """Every file but those of an unfinished Zarr job."""
    return {
        file: file.read_bytes() for file in folder.rglob("*") if file.is_file() and ".zarr.partial" not in str(file)
    }


@contextmanager
def tiles(interrupt_at=None):
    """Lists the tiles that are computed, and presses Ctrl-C at one of them."""
    seen, compare = [], How.compare

    def counting(*arguments):
        if len(seen) == interrupt_at:
            signal.raise_signal(signal.SIGINT)
        seen.append(None)
        return compare(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(How, "compare", counting)
        yield seen


@pytest.mark.parametrize("name", CALLS)
def test_ctrl_c(rows, tmp_path, name):
    CALLS[name](rows[:5], out=tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt), tiles(interrupt_at=2):
        CALLS[name](rows, out=tmp_path / name)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", CALLS)
def test_a_disk_that_fills_up(rows, tmp_path, name):
    CALLS[name](rows[:5], out=tmp_path / name)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            CALLS[name](rows, out=tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", [*CALLS][:-1])
def test_free_space_is_checked_first(rows, tmp_path, monkeypatch, name):
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    with pytest.raises(proxim.InputError, match="GB of disk space"), tiles() as computed:
        CALLS[name](rows, out=tmp_path / name)
    assert not computed and not list(tmp_path.iterdir())


KILLED = """
import os, signal, sys, numpy as np, proxim
from proxim.api.large import blocks, matrices, pieces
pieces.BLOCK_CELLS, matrices.TILE_SIDE, left, compare = 1024, 70, iter(range(4, -1, -1)), blocks.How.compare
blocks.How.compare = lambda *arguments: compare(*arguments) if next(left) else os.kill(os.getpid(), signal.SIGKILL)
proxim.distance_matrix(np.load(sys.argv[1]), out=sys.argv[2])
"""


@pytest.mark.parametrize("name", ["m.npy", "m.zarr"])
def test_a_kill(rows, tmp_path, name):
    np.save(tmp_path / "rows.npy", rows)
    proxim.distance_matrix(rows[:5], out=(out := tmp_path / name))
    before = contents(tmp_path)
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "rows.npy", out]).returncode == -signal.SIGKILL
    assert before.items() <= contents(tmp_path).items()
    (leftover,) = tmp_path.glob("*.partial")
    with pytest.raises(proxim.InputError):
        (read_zarr if name == "m.zarr" else proxim.read_matrix)(leftover)
    with tiles() as computed:
        np.testing.assert_array_equal(proxim.distance_matrix(rows, out=out), cdist(rows, rows))
    assert name == "m.npy" or len(computed) == 6 - 4


def test_zarr_resumes_only_the_same_job(mixed, tmp_path, same):
    out, changed = tmp_path / "m.zarr", mixed.copy()
    changed.loc[150, "income"] += 1e-9
    with pytest.raises(KeyboardInterrupt), tiles(interrupt_at=4):
        proxim.distance_matrix(mixed, min_overlap=5, out=out)
    assert not out.exists()
    for verb, data, options in [
        (proxim.distance_matrix, changed, {}),
        (proxim.distance_matrix, mixed.assign(id=mixed.id + "x"), {}),
        (proxim.similarity_matrix, mixed, {}),
        (proxim.distance_matrix, mixed, {"weights": {"age": 2}}),
        (proxim.distance_matrix, mixed, {"min_overlap": 1}),
        (proxim.distance_matrix, mixed, {"dtype": "float32"}),
        (proxim.distance_matrix, mixed, {"types": {"grade": "ordinal"}}),
    ]:
        with pytest.raises(proxim.InputError, match="other inputs or options"):
            verb(data, **{"min_overlap": 5} | options, out=out)
    mixed.to_parquet(path := tmp_path / "rows.parquet")
    with tiles() as computed:
        same(
            lambda: proxim.distance_matrix(path, min_overlap=5, threads=1, out=out),
            lambda: proxim.distance_matrix(mixed, min_overlap=5),
        )
    assert len(computed) == 6 - 4
    assert sorted(tmp_path.iterdir()) == [out, path]


def test_zarr_leaves_other_folders_alone(rows, tmp_path):
    (out := tmp_path / "m.zarr").mkdir()
    (out / "notes.txt").write_text("mine")
    with pytest.raises(proxim.InputError, match="not a matrix that proxim wrote"):
        proxim.distance_matrix(rows, out=out)
    assert list(contents(tmp_path).values()) == [b"mine"]


def test_no_tile_is_written_where_its_job_is_not(rows, tmp_path, monkeypatch):
    compare = How.compare
    monkeypatch.setattr(How, "compare", lambda *given: shutil.rmtree(tmp_path / "m.zarr.partial") or compare(*given))
    with pytest.raises(proxim.InputError, match="has gone"):
        proxim.distance_matrix(rows, out=tmp_path / "m.zarr")
    assert not list(tmp_path.iterdir())

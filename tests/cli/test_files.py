"""What goes in, and where results go."""

import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist

import proxim
from proxim.api import storage
from proxim.cli import inputs

ROWS = np.random.default_rng(0).random((6, 4))


def test_standard_input(run):
    assert run("matrix -", stdin=Path("customers.csv").read_bytes()).out == run("matrix customers.csv").out


def test_the_readers_flags(run):
    Path("t.txt").write_bytes("exported\nİz|1,5|03/04/2021\nay|-9|05/04/2021\nsu|2,5|07/04/2021\n".encode("cp1254"))
    flags = "--encoding cp1254 --separator '|' --skip-rows 1 --no-header --decimal comma --date-order dmy"
    done = run(f"matrix t.txt {flags} --missing-values=-9 --id v1")
    assert done.lines[:2] == [["", "İz", "ay", "su"], ["İz", "0.0", "0.5", "1.0"]]


def test_a_column_that_is_left_out_is_not_judged(run):
    Path("t.csv").write_text("name,a,b,day\nx,1,5,03/04/2021\ny,3,9,05/04/2021\n")
    assert "--date-order" in run("matrix t.csv").error
    for choice in ("--ignore day", "--columns a,b", "--columns name,B,a"):
        assert run(f"matrix t.csv -m manhattan {choice}").lines[1] == ["x", "0.0", "6.0"]


@pytest.mark.parametrize("name", ["rows.npy", "rows.npz", "rows.zarr"])
def test_the_columns_of_arrays_keep_their_numbers(run, name):
    if name.endswith(".zarr"):
        pytest.importorskip("zarr").save_array(name, ROWS)
    elif name.endswith(".npz"):
        scipy.sparse.save_npz(name, scipy.sparse.csr_array(ROWS))
    else:
        np.save(name, ROWS)
    expected = cdist(ROWS, ROWS, "cityblock", w=[0, 1, 5, 1])
    for choice in ("--ignore 0", "--columns 1,2,3"):
        assert_allclose(run(f"matrix {name} -m manhattan {choice} --weights 2=5").matrix, expected, rtol=1e-12)
    assert "in that order" in run(f"matrix {name} --columns 2,1").error


def test_ignored_columns_may_be_in_either_file(run):
    Path("new.csv").write_text("id,a,remark\nq,1,x\n")
    Path("old.csv").write_text("id,a,class\nr,4,y\n")
    assert run("matrix new.csv old.csv -m manhattan --ignore remark,class,id").lines == [["", "r"], ["q", "3.0"]]
    assert "'klass'" in run("matrix new.csv old.csv --ignore remark,klass").error


def test_a_large_parquet_file_is_left_to_the_verbs(run, monkeypatch):
    proxim.read_table("customers.csv").write_parquet("customers.parquet")
    expected = run("neighbors customers.csv --columns age,region -k 2")
    monkeypatch.setattr(inputs, "LARGE_PARQUET_BYTES", 0)
    monkeypatch.setattr(storage, "LOADED_CELLS", 0)
    monkeypatch.delattr(inputs, "read_with_notes")
    assert run("neighbors customers.parquet --columns age,region -k 2") == expected


@pytest.mark.parametrize("extension", ["csv", "tsv", "parquet", "npy", "phy", "lsmat", "zarr"])
def test_a_matrix_is_saved_by_extension(run, extension):
    expected = run("matrix customers.csv").matrix
    assert run(f"matrix customers.csv -q -o d.{extension}") == (0, "", "")
    assert_array_equal(run(f"convert d.{extension}").matrix, expected)
    assert run(f"convert d.{extension} -q -o e.parquet") == (0, "", "")
    assert run(f"convert e.parquet -q -o f.{extension}") == (0, "", "")
    assert_array_equal(proxim.read_matrix(f"f.{extension}").square(), expected)


def test_condensed(run):
    np.save("rows.npy", ROWS)
    run("matrix rows.npy --condensed --dtype float32 -o d.npy")
    assert_allclose(np.load("d.npy"), pdist(ROWS).astype(np.float32), rtol=1e-5, strict=True)


@pytest.mark.parametrize("command", ["neighbors", "pairs --max-distance 0.3", "pairs --max-distance 0.3 --groups"])
def test_long_tables_are_saved_as_they_are_printed(run, command):
    assert run(f"{command} customers.csv -o t.parquet").out == ""
    assert pl.read_parquet("t.parquet").write_csv() == run(f"{command} customers.csv -o -").out


@pytest.mark.parametrize("more", ["", "-o d.csv --plot-kind map"])
def test_plot(run, more):
    assert run(f"matrix customers.csv --plot p.svg {more}").status == 0
    assert "c07" in Path("p.svg").read_text()


@pytest.mark.parametrize(
    "line",
    [
        "matrix customers.csv -o ./customers.csv",
        "matrix customers.csv -o link.csv",
        "neighbors survey.csv customers.csv -o customers.csv",
        "matrix survey.csv -m mahalanobis --covariance customers.csv -o customers.csv",
        "convert customers.csv -o customers.csv",
    ],
)
def test_an_input_is_never_replaced(run, line):
    os.symlink("customers.csv", "link.csv")
    before = Path("customers.csv").read_bytes()
    assert "is also an input" in run(line).error
    assert Path("customers.csv").read_bytes() == before


def test_a_failure_leaves_an_earlier_result_and_nothing_else(run):
    Path("d.csv").write_text("earlier")
    before = sorted(os.listdir())
    assert run("matrix survey.csv -m kulczynski_1 --missing skip -o d.csv").error
    assert Path("d.csv").read_text() == "earlier" and sorted(os.listdir()) == before


def test_scheduler(run):
    distributed = pytest.importorskip("distributed")
    settings = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **settings) as cluster:
        remote = run(f"neighbors customers.csv -k 2 --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > 0
    assert remote.lines == run("neighbors customers.csv -k 2").lines

"""What only a process of its own can show."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest

PROXIM = [sys.executable, "-m", "proxim"]


def test_a_reader_that_stops_early_causes_no_complaint():
    np.save("rows.npy", np.random.default_rng(0).random((600, 2)))
    with subprocess.Popen([*PROXIM, "matrix", "rows.npy", "-q"], stdout=-1, stderr=-1) as process:
        assert process.stdout.readline().startswith(b",0,1,2,")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_the_file_is_written_though_nobody_reads_the_summary(folder):
    with subprocess.Popen([*PROXIM, "matrix", "customers.csv", "-o", "d.csv"], stderr=-1) as process:
        process.stderr.close()
    assert process.returncode == 0 and (folder / "d.csv").exists()


def test_a_small_job_loads_nothing_heavy_and_writes_utf8_in_any_locale():
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "PYTHONIOENCODING": "ascii"}
    table = "id,a\nİz,1\n서울,2\n".encode()
    done = subprocess.run([*PROXIM, "matrix", "-"], input=table, capture_output=True, env=environment, check=True)
    assert done.stdout.decode().startswith(",İz,서울\n")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "polars" in loaded
    assert not loaded & {"scipy", "pandas", "rich", "matplotlib", "dask", "zarr", "sklearn"}


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_stopped_job_leaves_no_file(folder, name):
    stop = signal.Signals[name]
    np.save("rows.npy", np.random.default_rng(0).random((5000, 2)))
    before = sorted(os.listdir())
    command = [*PROXIM, "matrix", "rows.npy", "-q", "-o", "d.csv"]
    # A test run in the background inherits an ignored SIGINT.
    with subprocess.Popen(command, stderr=-1, preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL)) as process:
        while process.poll() is None and not _is_writing(folder):
            time.sleep(0.01)
        process.send_signal(stop)
        assert (process.stderr.read(), process.wait()) == (b"", 128 + stop)
    assert sorted(os.listdir()) == before


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
@pytest.mark.parametrize("command", ["matrix", "check"])
def test_ctrl_c_ends_a_wait_for_input(command):
    def restore():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen([*PROXIM, command, "-"], stdin=-1, preexec_fn=restore) as process:
        process.stdin.write(bytes(2**20))  # More than a pipe holds, so this returns once the command is reading.
        process.stdin.flush()
        for _ in range(300):  # A signal that lands between two reads waits for the next.
            process.send_signal(signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        assert process.returncode in (130, -signal.SIGINT)


def _is_writing(folder):
    try:
        return any(path.stat().st_size for path in folder.glob(".*.partial"))
    except FileNotFoundError:
        return False

"""Streaming, stored inputs and Dask: `python -m benchmarks.large [filter]` prints a Markdown table.

The filter is a regular expression for the cases' titles.

Each case runs in a fresh process, on two threads. It needs Linux, about five minutes, 5 GB of memory and 6 GB in the
temporary folder (set TMPDIR to choose the disk).
"""

import os
import re
import resource
import shutil
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import proxim

THREADS = 2
CAP = 10**9
STORED_ROWS, STORED_WIDTH = 4_000_000, 100


def random_rows(count, width, dtype=np.float64, seed=0):
    return np.random.default_rng(seed).standard_normal((count, width), dtype)


def resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measured(call):
    """A call's seconds, the peak of resident memory above its start, and its result."""
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = resident("VmRSS"), time.perf_counter()
    result = call()
    return time.perf_counter() - start, resident("VmHWM") - before, result


def size_of(path):
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def streamed(folder, name, verb, count, width, **options):
    rows, out = random_rows(count, width), folder / name
    if name == "map":
        out = np.memmap(out, float, "w+", shape=(count, count))
    seconds, peak, _ = measured(lambda: verb(rows, out=out, threads=THREADS, **options))
    return f"{size_of(folder / name) / 1e9:.2f} GB in {seconds:.1f} s; {peak / 1e6:.0f} MB above the input"


def write_speed(folder, count, width):
    index, size = proxim.fit(random_rows(count, width), "manhattan", threads=THREADS), 8 * count**2

    def plain_write():
        block = random_rows(2**22, 1).data.cast("B")
        with (folder / "plain").open("wb") as file:
            for start in range(0, size, len(block)):
                file.write(block[: size - start])
            file.flush()
            os.fsync(file.fileno())

    def seconds(call):
        taken = measured(call)[0]
        for file in folder.iterdir():
            file.unlink()
        return taken

    calls = index.distance_matrix, plain_write, lambda: index.distance_matrix(out=folder / "m.npy")
    kernel, disk, both = np.min([[seconds(call) for call in calls] for _ in range(3)], axis=0)
    return (
        f"in memory {kernel:.1f} s, disk {disk:.1f} s, .npy {both:.1f} s: {max(kernel, disk) / both:.0%} of the slower"
    )


def store_rows(path, count):
    """Write random float32 rows, a piece at a time."""
    step, shape = 50_000, (count, STORED_WIDTH)
    pieces = (random_rows(step, STORED_WIDTH, np.float32, seed) for seed in range(1, 1 + count // step))
    if path.suffix == ".parquet":
        import pyarrow as pa
        import pyarrow.parquet as pq

        schema = pa.schema([(f"c{n}", pa.float32()) for n in range(STORED_WIDTH)])
        with pq.ParquetWriter(path, schema, use_dictionary=False, compression="none") as writer:
            for piece in pieces:
                writer.write_table(pa.table(list(piece.T.copy()), schema=schema))
        return
    if path.suffix == ".zarr":
        import zarr

        array = zarr.create_array(path, shape=shape, dtype="f4", chunks=(step // 5, STORED_WIDTH), compressors=None)
    else:
        array = np.lib.format.open_memmap(path, "w+", np.float32, shape)
    for number, piece in enumerate(pieces):
        array[number * step : (number + 1) * step] = piece


def capped_search(folder, name, count):
    in_fresh_process(store_rows, folder / name, count)
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    source = np.load(folder / name, "r") if name == "map.npy" else folder / name
    fitting, _, index = measured(lambda: proxim.fit(source, "euclidean", threads=THREADS))
    peak = resident("VmHWM")
    seconds = measured(lambda: index.neighbors(random_rows(200, STORED_WIDTH, np.float32)))[0]
    peak = max(peak, resident("VmHWM"))
    size = size_of(folder / name)
    return f"{size / 1e9:.2f} GB: fit {fitting:.1f} s, search {seconds:.1f} s; whole process {peak / 1e6:.0f} MB"


def on_dask(folder, measure, dtype, two_tables):
    from distributed import Client, LocalCluster

    def search(count, **where):
        X, Y = random_rows(count, 100, dtype), random_rows(count, 100, dtype, 1) if two_tables else None
        seconds, _, found = measured(lambda: proxim.neighbors(X, Y, measure=measure, **where))
        return seconds, found.indices

    count, local = 20_000, 0
    while local < 20:
        count = int(count * (3 if local < 0.5 else (23 / local) ** 0.5)) if local else count
        local, expected = search(count, threads=THREADS)
    http = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with LocalCluster(n_workers=THREADS, threads_per_worker=1, host="127.0.0.1", scheduler_kwargs=http) as cluster:
        with Client(cluster) as client:
            search(15_000, client=client)  # compiles the kernels, as the trials above did for the threads
            remote, found = search(count, client=client)
    assert np.array_equal(found, expected)
    return f"{count:,} rows: two threads {local:.1f} s, two workers {remote:.1f} s: {local / remote:.0%}"


def cases():
    matrix, search = proxim.distance_matrix, proxim.neighbors
    for name, count in [("m.npy", 2500), ("m.npy", 25_000), ("m.zarr", 16_000), ("map", 16_000)]:
        yield f"stream: {count:,}² matrix to {name}", partial(streamed, name=name, verb=matrix, count=count, width=100)
    for name, count in [("m.csv", 7000), ("m.parquet", 10_000)]:
        yield f"stream: {count:,}² matrix to {name}", partial(streamed, name=name, verb=matrix, count=count, width=100)
    for count in (10_000, 100_000):
        case = partial(streamed, name="n.csv", verb=search, count=count, width=100)
        yield f"stream: 10 neighbors of each of {count:,} x 100 to n.csv", case
    case = partial(streamed, name="n.csv", verb=search, count=1_000_000, width=3, k=20)
    yield "stream: 20 neighbors of each of 1,000,000 x 3 to n.csv", case
    case = partial(streamed, name="p.parquet", verb=proxim.pairs, count=20_000, width=10, max_distance=3.5)
    yield "stream: pairs among 20,000 x 10 to p.parquet", case
    for count, width in [(16_000, 16), (12_000, 1000), (8000, 6000)]:
        yield f"write speed: {count:,} x {width:,}", partial(write_speed, count=count, width=width)
    stored = [("rows.npy", STORED_ROWS // 10), *((name, STORED_ROWS) for name in ("rows.npy", "map.npy", "rows.zarr"))]
    for name, count in [*stored, ("rows.parquet", STORED_ROWS)]:
        case = partial(capped_search, name=name, count=count)
        yield f"{CAP / 1e9:g} GB cap: 200 queries in {count:,} x {STORED_WIDTH} {name}", case
    yield "dask: neighbors in one table, manhattan", partial(on_dask, measure="manhattan", dtype="f8", two_tables=False)
    yield "dask: neighbors between two, cosine", partial(on_dask, measure="cosine", dtype="f4", two_tables=True)


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    print("| case | result |\n|---|---|")
    for title, case in cases():
        if re.search(" ".join(sys.argv[1:]), title):
            folder = Path(tempfile.mkdtemp(prefix="proxim-"))
            try:
                print(f"| {title} | {in_fresh_process(case, folder)} |", flush=True)
            finally:
                shutil.rmtree(folder)


if __name__ == "__main__":
    main()

"""Time proxim beside its peers in one run, check that the answers agree, and print each ratio against its target."""

import argparse
import os
import re
import subprocess
import sys

import numkong
from threadpoolctl import threadpool_info

from benchmarks import axioms, matrices, reading, searches, small, sparse  # noqa: F401
from benchmarks.contest import ROWS, measure
from proxim.jit.target import host

# Each peer gets its best kernel, or with PROXIM_VECTOR_BITS=256 its AVX2 one.
PEER_SETTINGS = {
    512: {"OPENBLAS_CORETYPE": "SkylakeX"},
    256: {
        "OPENBLAS_CORETYPE": "Haswell",
        "FAISS_OPT_LEVEL": "AVX2",
        "FAISS_SIMD_LEVEL": "AVX2",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    },
}


def configure_peers():
    if host().vector_bits < 512:
        for capability in ("skylake", "icelake", "genoa", "turin", "sapphire"):
            numkong.disable_capability(capability)
    # The other libraries read their settings as they load, which NumPy has done already.
    settings = PEER_SETTINGS.get(host().vector_bits, {})
    if not settings.items() <= os.environ.items():
        sys.exit(subprocess.run([sys.executable, *sys.orig_argv[1:]], env=os.environ | settings).returncode)


def main():
    configure_peers()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression; only matching rows run")
    parser.add_argument("--list", action="store_true", help="print the rows' names and stop")
    parser.add_argument("--rounds", type=int, default=5, help="runs in each turn; the fastest counts")
    arguments = parser.parse_args()
    rows = [row for row in ROWS if re.search(arguments.filter, row.name)]
    if arguments.list or not rows:
        print("\n".join(row.name for row in rows or ROWS))
        return 0 if rows else 2

    print(f"{host().cpu}, {host().vector_bits}-bit vectors, {os.cpu_count()} cores")
    for pool in threadpool_info():
        print(f"  {pool['prefix']}: {pool.get('architecture') or pool['internal_api']}, {pool['num_threads']} threads")
    print("\n| work | proxim | fastest peer | ratio | target | |\n|---|--:|--:|--:|--:|---|")
    missed = 0
    for row in rows:
        ours, peer, theirs = measure(row.build(), arguments.rounds)
        missed += (short := theirs / ours < row.target)
        cells = row.name, duration(ours), f"{peer} {duration(theirs)}", f"{theirs / ours:.2f}x", f"{row.target:.3g}x"
        print(f"| {' | '.join(cells)} | {'short' if short else ''} |", flush=True)
    return 1 if missed else 0


def duration(seconds):
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} µs"
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


sys.exit(main())

"""The command line on a small file, where starting up is nearly all the work."""

import compileall
import csv
import io
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import proxim
from benchmarks.contest import Contest, add, close


def field_notes(rows):
    """Three columns of categories and five of numbers, with a few gaps."""
    random = np.random.default_rng(0)
    categories = {name: random.choice(["north", "south", "east"], rows) for name in ("species", "site", "colony")}
    numbers = {name: random.normal(50, 9, rows).round(1) for name in ("length", "depth", "span", "mass", "age")}
    table = pd.DataFrame(categories | numbers)
    return table.mask(random.random(table.shape) < 0.007)


def python(*words, folder=None):
    return subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, check=True).stdout


def start_up(rows):
    # Installing compiles a package, as it has the peer; a checkout may never have been.
    compileall.compile_dir(Path(proxim.__file__).parent, quiet=2)
    table, folder = field_notes(rows), TemporaryDirectory()
    table.to_csv(Path(folder.name, "table.csv"), index=False, na_rep="NA")

    def agree(peer, ours, _):
        """The peer computes nothing, so the printed matrix is held to the library's."""
        printed = [line[1:] for line in csv.reader(io.StringIO(ours.decode()))][1:]
        close(1e-12)(peer, np.array(printed, float), proxim.distance_matrix(table).values)

    peers = {"import sklearn.metrics": lambda: python("-c", "import sklearn.metrics")}
    return Contest(lambda: python("-m", "proxim", "matrix", "table.csv", folder=folder.name), peers, agree)


add("command line gower matrix 344-row file", 1, start_up, 344)

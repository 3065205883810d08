"""Small work, where starting up or the call itself is nearly all the cost."""

import compileall
import csv
import io
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.spatial import distance
from sklearn.metrics import pairwise_distances

import proxim
from benchmarks.contest import Contest, add, close


def python(*words, folder=None):
    return subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, check=True).stdout


def compile_package():
    """Installing compiles a package, as it has the peers; a checkout may never have been."""
    compileall.compile_dir(Path(proxim.__file__).parent, quiet=2)


def first_matrix(rows, columns):
    compile_package()

    def script(imports, matrix):
        table = f"numpy.random.default_rng(0).random(({rows}, {columns}))"
        return lambda: float(python("-c", f"import numpy; {imports}; X = {table}; print({matrix}.sum())"))

    peers = {"SciPy": script("from scipy.spatial.distance import cdist", "cdist(X, X)")}
    return Contest(script("import proxim", "proxim.distance_matrix(X).values"), peers, close(1e-12))


def field_notes(rows):
    """Three columns of categories and five of numbers, with a few gaps."""
    random = np.random.default_rng(0)
    categories = {name: random.choice(["north", "south", "east"], rows) for name in ("species", "site", "colony")}
    numbers = {name: random.normal(50, 9, rows).round(1) for name in ("length", "depth", "span", "mass", "age")}
    table = pd.DataFrame(categories | numbers)
    return table.mask(random.random(table.shape) < 0.007)


def command_line(rows):
    compile_package()
    table, folder = field_notes(rows), TemporaryDirectory()
    table.to_csv(Path(folder.name, "table.csv"), index=False, na_rep="NA")

    def agree(peer, ours, _):
        """The peer computes nothing, so the printed matrix is held to the library's."""
        printed = [line[1:] for line in csv.reader(io.StringIO(ours.decode()))][1:]
        close(1e-12)(peer, np.array(printed, float), proxim.distance_matrix(table).values)

    peers = {"import sklearn.metrics": lambda: python("-c", "import sklearn.metrics")}
    return Contest(lambda: python("-m", "proxim", "matrix", "table.csv", folder=folder.name), peers, agree)


def tiny_matrix(measure, rows, columns):
    X = np.random.default_rng(0).random((rows, columns))
    peers = {"scikit-learn": lambda: pairwise_distances(X, metric=measure)}
    return Contest(lambda: proxim.distance_matrix(X, measure=measure), peers, close(1e-9), calls=500)


def one_pair(measure, columns):
    x, y = np.random.default_rng(0).random((2, columns))
    peer = getattr(distance, measure)
    return Contest(lambda: proxim.distance(x, y, measure=measure), {"SciPy": lambda: peer(x, y)}, close(1e-12), 5000)


add("small: new process, import and a matrix of 1000 x 20", 1, first_matrix, 1000, 20)
add("small: command line, gower on a 344-row file", 1, command_line, 344)
for measure in ("euclidean", "cosine"):
    add(f"small: warm {measure} matrix 20 x 8", 4, tiny_matrix, measure, 20, 8)
    add(f"small: one {measure} pair", 1 / 3, one_pair, measure, 8)

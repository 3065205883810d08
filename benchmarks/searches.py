"""Nearest neighbors among dense rows. The peers' times include building their index, as ours do."""

import faiss
import numpy as np
from scipy.spatial import KDTree

import proxim
from benchmarks.contest import Contest, add, close
from benchmarks.matrices import mixed_table
from benchmarks.sentences import sentence_embeddings

K = 10


def rows_of(shape, count, columns, seed):
    """ "uniform" fills a cube; "clustered" has 100 Gaussian clusters, a third as wide as they are apart."""
    random = np.random.default_rng(seed)
    if shape == "uniform":
        return random.random((count, columns), np.float32)
    centres = np.random.default_rng(99).standard_normal((100, columns), np.float32)
    return centres[random.integers(0, 100, count)] + random.standard_normal((count, columns), np.float32) / 3


def flat_search(metric, X, Y, measure):
    if measure == "cosine":
        X, Y = X.copy(), Y.copy()
        faiss.normalize_L2(X)
        faiss.normalize_L2(Y)
    return faiss.knn(X, Y, K, metric)[0]


def against_faiss(measure, X, Y):
    metric = faiss.METRIC_L2 if measure == "euclidean" else faiss.METRIC_INNER_PRODUCT

    def agree(peer, ours, theirs):
        close(2e-3)(peer, ours.values**2 if measure == "euclidean" else 1 - ours.values, theirs)

    peers = {"faiss": lambda: flat_search(metric, X, Y, measure)}
    return Contest(lambda: proxim.neighbors(X, Y, k=K, measure=measure), peers, agree)


def dense(measure, shape, queries, count, columns):
    return against_faiss(measure, rows_of(shape, queries, columns, 0), rows_of(shape, count, columns, 1))


def embeddings(queries, count):
    rows = sentence_embeddings(queries + count)
    return against_faiss("cosine", rows[:queries], rows[queries:])


def binary(measure, queries, count, columns):
    random = np.random.default_rng(0)
    X, Y = (random.random((rows, columns), np.float32) < 0.5 for rows in (queries, count))
    packed = np.packbits(X, axis=1), np.packbits(Y, axis=1)
    return Contest(
        lambda: proxim.neighbors(X, Y, k=K, measure=measure).values,
        {"faiss, packed": lambda: faiss.knn_hamming(*packed, K)[0]},
        close(0),
    )


def few_columns(shape, queries, count, columns):
    X, Y = (rows_of(shape, rows, columns, seed).astype(float) for seed, rows in enumerate((queries, count)))
    peers = {
        "SciPy KDTree": lambda: KDTree(Y).query(X, K, workers=-1)[0],
        "SciPy KDTree, midpoint": lambda: KDTree(Y, 16, False, balanced_tree=False).query(X, K, workers=-1)[0],
    }
    return Contest(lambda: proxim.neighbors(X, Y, k=K).values, peers, close(1e-12))


def one_query(shape, count, columns):
    query, Y = rows_of(shape, 1, columns, 0), rows_of(shape, count, columns, 1)
    ours, theirs = proxim.fit(Y), faiss.IndexFlatL2(columns)
    theirs.add(Y)
    peers = {"faiss": lambda: np.sqrt(theirs.search(query, K)[0])}
    return Contest(lambda: ours.neighbors(query, k=K).values, peers, close(1e-4), calls=5)


def gower(queries, count, columns):
    frame, encoded = mixed_table(count, columns)
    peers = {"faiss, encoded": lambda: faiss.knn(encoded[:queries], encoded, K, faiss.METRIC_GOWER)[0]}
    return Contest(lambda: proxim.neighbors(frame[:queries], frame, k=K).values, peers, close(1e-5))


for shape in ("uniform", "clustered"):
    for measure, columns, target in [
        ("euclidean", 20, 2.5),
        ("euclidean", 100, 3),
        ("euclidean", 640, 3),
        ("cosine", 100, 3),
        ("cosine", 640, 3),
        ("cosine", 1536, 3),
    ]:
        add(
            f"neighbors {measure} {shape} 3000 x 90000 x {columns}", target, dense, measure, shape, 3000, 90000, columns
        )
    for columns in (2, 3, 8):
        add(f"neighbors few columns {shape} 50000 x 200000 x {columns}", 1, few_columns, shape, 50000, 200000, columns)
    add(f"neighbors one query {shape} 1 x 1000000 x 128", 1.5, one_query, shape, 1000000, 128)
add("neighbors cosine sentence embeddings 3000 x 30000 x 384", 3, embeddings, 3000, 30000)
add("neighbors binary 3000 x 90000 x 1024", 2.5, binary, "binary_squared_euclidean", 3000, 90000, 1024)
add("neighbors gower from pandas 3000 x 200000 x 20", 8, gower, 3000, 200000, 20)

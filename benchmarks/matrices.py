"""Whole matrices. "self" compares one table with itself, and "cross" two tables."""

import faiss
import numkong
import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.metrics import pairwise_distances

import proxim
from benchmarks.contest import Contest, add, close

SCIPY_NAMES = {"manhattan": "cityblock"}
FAISS_METRICS = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1}


def tables(mode, rows, columns, make):
    random = np.random.default_rng(0)
    X = make(random, (rows, columns))
    return X, None if mode == "self" else make(random, (rows - 17, columns))


def numbers(mode, measure, rows, columns, dtype):
    X, Y = tables(mode, rows, columns, lambda random, shape: random.standard_normal(shape).astype(dtype))
    other, name = X if Y is None else Y, SCIPY_NAMES.get(measure, measure)
    peers = {"scikit-learn": lambda: pairwise_distances(X, Y, metric=measure)}
    if columns <= 100:
        peers["scikit-learn, all jobs"] = lambda: pairwise_distances(X, Y, metric=measure, n_jobs=-1)
    if columns <= 10 or measure == "chebyshev":
        peers["SciPy"] = lambda: cdist(X, other, name)
        if Y is None:
            peers["SciPy pdist"] = lambda: squareform(pdist(X, name))
    if dtype == "float32" and measure in FAISS_METRICS:
        peers["faiss"] = lambda: faiss.pairwise_distances(X, other, FAISS_METRICS[measure])

    def agree(peer, ours, theirs):
        # Squares, since faiss stops before the root and the dot-product form loses half the digits near 0.
        power = 2 if measure == "euclidean" else 1
        theirs = theirs if peer == "faiss" else theirs**power
        close(1e-3 if dtype == "float32" else 1e-9)(peer, ours.values**power, theirs)

    return Contest(lambda: proxim.distance_matrix(X, Y, measure=measure), peers, agree)


def bits(mode, rows, columns):
    X, Y = tables(mode, rows, columns, lambda random, shape: random.random(shape) < 0.3)
    left, right = (np.packbits(each, axis=1) for each in (X, X if Y is None else Y))
    packed = numkong.dots_pack(right, dtype="uint1")
    peers = {"NumKong, packed": lambda: numkong.jaccards_packed(left, packed, threads=0)}
    return Contest(lambda: proxim.distance_matrix(X, Y, measure="jaccard", dtype="float32"), peers, close(1e-6))


def condensed(measure, scipy_name, rows, columns, **parameters):
    X = np.random.default_rng(0).random((rows, columns))
    if proxim.catalogue.find(measure).needs == "binary":
        X = X < 0.4
    elif measure == "hamming":
        X = np.floor(X * 4)
    return Contest(
        lambda: proxim.distance_matrix(X, measure=measure, condensed=True, **parameters).values,
        {"SciPy pdist": lambda: pdist(X, scipy_name, **parameters)},
        close(1e-9),
    )


def mixed_table(rows, columns, seed=0):
    """A frame that is half numbers and half words, and the same in faiss's encoding for its Gower metric."""
    random = np.random.default_rng(seed)
    amounts, codes = random.lognormal(size=(rows, columns // 2)), random.integers(0, 5, (rows, columns - columns // 2))
    words = np.array(["north", "south", "east", "west", "centre"])[codes]
    frame = pd.concat([pd.DataFrame(amounts).add_prefix("amount"), pd.DataFrame(words).add_prefix("kind")], axis=1)
    return frame, np.hstack([(amounts - amounts.min(0)) / np.ptp(amounts, axis=0), -1.0 - codes]).astype("float32")


def gower(rows, columns):
    frame, encoded = mixed_table(rows, columns)
    peers = {"faiss, encoded": lambda: faiss.pairwise_distances(encoded, encoded, faiss.METRIC_GOWER)}
    return Contest(lambda: proxim.distance_matrix(frame), peers, close(1e-5))


def correlation_with_gaps(rows, columns):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.standard_normal((rows, columns))).mask(random.random((rows, columns)) < 0.05)
    return Contest(
        lambda: proxim.similarity_matrix(frame, between="columns", missing="skip"), {"pandas": frame.corr}, close(1e-9)
    )


for measure, rows, columns, dtype, target in [
    ("euclidean", 4500, 10, "float64", 3),
    ("euclidean", 4500, 100, "float64", 2),
    ("cosine", 4500, 100, "float64", 2),
    ("euclidean", 4500, 100, "float32", 1),
    ("cosine", 4500, 768, "float32", 1),
    ("cosine", 3000, 1536, "float64", 1),
    ("manhattan", 4500, 100, "float64", 6),
    ("chebyshev", 4500, 100, "float64", 6),
    ("manhattan", 4500, 100, "float32", 2.5),
]:
    for mode in ("self", "cross"):
        add(
            f"matrix {measure} {dtype} {mode} {rows}² x {columns}", target, numbers, mode, measure, rows, columns, dtype
        )
for mode in ("self", "cross"):
    add(f"matrix jaccard float32 {mode} 4500² x 1024", 2, bits, mode, 4500, 1024)

for measure, scipy_name in {
    "squared_euclidean": "sqeuclidean",
    "standardized_euclidean": "seuclidean",
    "mahalanobis": "mahalanobis",
    "canberra": "canberra",
    "pearson": "correlation",
    "bray_curtis": "braycurtis",
    "hamming": "hamming",
    "dice": "dice",
    "rogers_tanimoto": "rogerstanimoto",
    "russell_rao": "russellrao",
    "sokal_sneath_2": "sokalsneath",
    "yule_q": "yule",
}.items():
    add(f"condensed {measure} 3000 x 50", 5, condensed, measure, scipy_name, 3000, 50)
for p in (3, 1.5, 2.7):
    add(f"condensed minkowski p={p} 3000 x 50", 15, condensed, "minkowski", "minkowski", 3000, 50, p=p)
add("condensed jensen_shannon 3000 x 50", 15, condensed, "jensen_shannon", "jensenshannon", 3000, 50)
add("table gower from pandas 2500² x 20", 8, gower, 2500, 20)
add("table pearson between columns, 5% gaps, 600 x 1700", 20, correlation_with_gaps, 600, 1700)

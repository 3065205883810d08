"""Sparse documents and baskets. The peers' times include building their inverted index, as ours do."""

import os

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import normalize
from sparse_dot_topn import sp_matmul_topn

import proxim
from benchmarks.contest import Contest, add, close

MOST_PAIRS = 50  # in a row; the peer needs a cap, and `agree` fails if it drops a pair
SHAPES = {  # the median number of tokens in a row, the vocabulary, and how many of its commonest words are left out
    "documents": (60, 100_000, 100),
    "with stop words": (80, 100_000, 0),
    "baskets": (8, 20_000, 10),
}


def counts(shape, count, seed=0):
    """Rows of log-normal length, whose words follow Zipf's law. A tenth are copies with up to 20% of words changed."""
    length, vocabulary, left_out = SHAPES[shape]
    random = np.random.default_rng(seed)
    shares = np.cumsum(1 / np.arange(1 + left_out, 1 + left_out + vocabulary))
    names = random.permutation(vocabulary).astype(np.int32)

    def words(size):
        return names[np.searchsorted(shares, random.random(size) * shares[-1])]

    sizes = np.ceil(random.lognormal(np.log(length), 0.5, count)).astype(int)
    rows = np.split(words(sizes.sum()), np.cumsum(sizes)[:-1])
    for copy, original in random.integers(0, count, (count // 10, 2)):
        row = rows[original]
        rows[copy] = np.where(random.random(len(row)) < random.uniform(0, 0.2), words(len(row)), row)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    matrix = sparse.csr_matrix((np.ones(starts[-1]), np.concatenate(rows), starts), (count, vocabulary))
    matrix.sum_duplicates()
    return matrix


def tfidf(shape, count, dtype):
    return TfidfTransformer().fit_transform(counts(shape, count)).astype(dtype).sorted_indices()


def top_products(X, Y, n, threshold=None):
    return sp_matmul_topn(X, Y.T, n, threshold, sort=True, n_threads=os.cpu_count())


def neighbors(shape, queries, count, dtype, k=10):
    rows = tfidf(shape, queries + count, dtype)
    X, Y = rows[:queries], rows[queries:]

    def agree(peer, ours, theirs):
        # The peer leaves out the neighbors that share no word.
        found = np.arange(k) < np.diff(theirs.indptr)[:, None]
        close(1e-5)(peer, ours.values[found], theirs.data)
        assert not ours.values[~found].any()

    peers = {"sparse_dot_topn": lambda: top_products(X, Y, k)}
    return Contest(lambda: proxim.neighbors(X, Y, k=k, kind="similarity"), peers, agree)


def same_pairs(threshold):
    def agree(_, ours, theirs):
        difference = sparse.triu(ours.to_sparse() - theirs, 1).data
        # A pair that only one side has must lie on the threshold, where the peer's rounding decides.
        assert len(ours) and (np.minimum(abs(difference), abs(abs(difference) - threshold)) < 1e-5).all()

    return agree


def cosine_pairs(shape, count, threshold):
    X = tfidf(shape, count, np.float32)
    peers = {"sparse_dot_topn": lambda: top_products(X, X, MOST_PAIRS, threshold)}
    return Contest(lambda: proxim.pairs(X, min_similarity=threshold), peers, same_pairs(threshold))


def jaccard_pairs(shape, count, threshold):
    X = counts(shape, count).astype(bool)
    ones = X.astype(np.float32)
    unit_rows, sizes = normalize(ones), np.diff(X.indptr)

    def by_cosine():
        # Sets have at least the cosine that they have Jaccard, so the peer finds candidates by cosine.
        found = top_products(unit_rows, unit_rows, MOST_PAIRS, threshold).tocoo()
        shared = np.rint(found.data * np.sqrt(sizes[found.row] * sizes[found.col]))
        found.data = shared / (sizes[found.row] + sizes[found.col] - shared)
        found.data[found.data < threshold] = 0
        return found

    peers = {"sparse_dot_topn": by_cosine}
    return Contest(lambda: proxim.pairs(X, measure="jaccard", min_similarity=threshold), peers, same_pairs(threshold))


def matrix(measure, shape, count):
    X = tfidf(shape, count, np.float64)
    peers = {
        "scikit-learn": lambda: pairwise_distances(X, metric=measure),
        "scikit-learn, all cores": lambda: pairwise_distances(X, metric=measure, n_jobs=-1),
    }
    return Contest(lambda: proxim.distance_matrix(X, measure=measure).values, peers, close(1e-7))


for dtype in ("float32", "float64"):
    add(f"sparse neighbors cosine {dtype} 15000 x 40000 documents", 3, neighbors, "documents", 15000, 40000, dtype)
add("sparse neighbors cosine 3000 x 40000 with stop words", 3, neighbors, "with stop words", 3000, 40000, "float32")
add("sparse neighbors cosine 15000 x 40000 baskets", 1, neighbors, "baskets", 15000, 40000, "float32")
add("sparse pairs cosine >= 0.8, 40000 documents", 10, cosine_pairs, "documents", 40000, 0.8)
add("sparse pairs jaccard >= 0.8, 40000 documents", 10, jaccard_pairs, "documents", 40000, 0.8)
for measure in ("cosine", "euclidean", "manhattan"):
    add(f"sparse matrix {measure} 3000² documents", 1, matrix, measure, "documents", 3000)

import pickle
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from proxim.data import as_table, baskets, from_sets, from_texts, learn
from proxim.errors import InputError


def fitted(collection, needs="numbers", **options):
    return learn(as_table(collection, **options), needs)


def documents(seed):
    rng = np.random.default_rng(seed)
    words = ["a", "The", "the", "cat,", "sat", "on", "mat.", "x_1", "42", "café", "서울"][: 9 + seed]
    return [" ".join(rng.choice(words, rng.integers(3, 12))) for _ in range(30)] + [""]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("ngrams", [None, (1, 1), (2, 4)])
@pytest.mark.parametrize(("weighting", "peer"), [("tfidf", TfidfVectorizer), ("counts", CountVectorizer)])
def test_agrees_with_scikit_learn(seed, ngrams, weighting, peer):
    texts = documents(seed)
    vectorizer = peer(token_pattern=r"\w+") if ngrams is None else peer(analyzer="char", ngram_range=ngrams)
    expected = vectorizer.fit_transform(texts).toarray()
    encoder, rows = fitted(from_texts(texts, weighting=weighting, ngrams=ngrams))
    assert list(rows.columns) == vectorizer.get_feature_names_out().tolist()
    assert_allclose(rows.values.toarray(), expected, rtol=1e-14)
    query = pickle.loads(pickle.dumps(encoder)).encode(as_table(from_texts(texts[3])))
    assert (query.values != rows.values[[3]]).nnz == 0


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("हिन्दी भाषा", {"हिन्दी", "भाषा"}),
        (unicodedata.normalize("NFD", "서울 한국어 Café"), {"서울", "한국어", "café"}),
        ("İSTANBUL istanbul KIRMIZI kırmızı", {"istanbul", "kirmizi"}),
        ("STRASSE Straße ﬁn", {"strasse", "fin"}),
        (None, set()),
    ],
)
def test_words(text, words):
    assert set(fitted(from_texts([text]))[1].columns) == words


def test_short_texts_are_not_empty():
    assert fitted(from_texts(["a", "b", "abc"], ngrams=3))[1].values.toarray().tolist() == np.eye(3)[[0, 2, 1]].tolist()


def test_unseen_words_count_against_a_query_alone():
    encoder, _ = fitted(from_texts(["a b", "a"]))
    alone = encoder.encode(as_table(from_texts("a new"))).values
    together = encoder.encode(as_table(from_texts(["zoo first", "a new"]))).values
    assert alone[0, 0] == pytest.approx(1 / np.hypot(1, np.log(3) + 1))
    assert alone.data.tolist() == together[[1]].data.tolist()


def test_unseen_items_are_shared_by_a_pair():
    encoder, rows = fitted([{"a"}], "binary")
    x, y = encoder.encode_pair(as_table({"a", "new"}), as_table([{"new", "b"}]))
    assert (encoder.width, rows.values.shape) == (1, (1, 1))
    assert (x.values.toarray().tolist(), y.values.toarray().tolist()) == ([[1, 0, 1]], [[0, 1, 1]])


def test_sets_from_every_source():
    lines = {"who": ["c02", "c01", "c02", "c02", "c03"], "what": ["b", "a", "a", "b", None]}
    by_label = {"c02": ["b", "a", "b"], "c01": {"a"}, "c03": None}
    sources = [from_sets(by_label), from_sets(pd.Series(by_label)), from_sets(by_label.values(), labels=by_label)]
    for source in sources + [baskets(library(lines), "who", "what") for library in (dict, pd.DataFrame, pl.DataFrame)]:
        rows = fitted(source, "binary")[1]
        assert (list(rows.labels), rows.columns) == (["c02", "c01", "c03"], ["a", "b"])
        assert rows.values.toarray().tolist() == [[1, 1], [1, 0], [0, 0]]
    assert fitted(as_table(sources[0]).row("c01"))[1].columns == ["a"]
    assert list(fitted(sources[0], between="columns")[1].labels) == ["a", "b"]


def test_items_of_mixed_types_have_a_fixed_order():
    assert fitted([{"b", 2, ("t", 1), "a", 10}])[1].columns == [2, 10, "a", "b", ("t", 1)]


@pytest.mark.parametrize("empty", [from_texts([]), from_texts(["", None]), from_texts([""], ngrams=2), from_sets([[]])])
def test_nothing_to_count(empty):
    encoder, rows = fitted(empty)
    assert rows.values.shape == encoder.encode(as_table(empty)).values.shape == (len(empty), 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: from_sets("abc"), "takes a list"),
        (lambda: from_sets(["abc"]), "not a set of items"),
        (lambda: from_sets([[[1]]]), "single values"),
        (lambda: from_texts([1]), "not text"),
        (lambda: from_texts(["a"], ngrams=(3, 2)), "ngrams"),
        (lambda: from_texts(["a"], weighting="tf-idf"), "Did you mean 'tfidf'"),
        (lambda: from_texts(["a"], labels=[1, 2]), "2 labels for 1 rows"),
        (lambda: fitted(from_texts(["\ud800"])), "Unicode"),
        (lambda: fitted(from_texts(["a"]))[0].encode(as_table(["a"])), "from_texts"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()

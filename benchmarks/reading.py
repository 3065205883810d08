"""Reading a CSV file of 100 MB, beside Polars told each column's type, and turning documents into rows."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

import proxim
from benchmarks.contest import Contest, add
from proxim.data import as_table, learn


def numeric_table(random):
    return pl.DataFrame(random.normal(50, 20, (580_000, 20)).round(5))


def mixed_table(random):
    rows = 1_330_000

    def words(*choices):
        return pl.Series(choices).gather(random.integers(0, len(choices), rows))

    return pl.DataFrame(
        {
            "customer_id": "c" + pl.Series(random.permutation(rows)).cast(pl.String),
            "age": random.integers(18, 90, rows),
            "income": pl.Series(random.lognormal(10, 1, rows).round(2)).scatter(np.arange(7, rows, 20), None),
            "orders": random.poisson(8, rows),
            "score": random.random(rows).round(6),
            "joined": pl.Series(random.integers(15_000, 20_000, rows)).cast(pl.Date),
            "region": words("north", "south", "east", "west", None),
            "channel": words("web", "shop", "app"),
            "education": words("primary", "secondary", "tertiary"),
            "newsletter": words(True, False),
        }
    )


def csv_file(make):
    table, folder = make(np.random.default_rng(0)), tempfile.TemporaryDirectory()
    schema = table.schema

    def path():  # The folder lasts as long as this function does.
        return Path(folder.name, "table.csv")

    def agree(_, ours, theirs):
        assert ours.equals(theirs) and ours.schema == theirs.schema

    table.write_csv(path())
    return Contest(lambda: proxim.read_table(path()), {"Polars": lambda: pl.read_csv(path(), schema=schema)}, agree)


def documents(count, **options):
    random = np.random.default_rng(0)
    vocabulary = np.array(
        ["".join(random.choice(list("etaoinshrdlucmfw"), size)) for size in random.integers(2, 10, 50_000)]
    )
    texts = [" ".join(vocabulary[random.zipf(1.2, size) % len(vocabulary)]) for size in random.integers(20, 100, count)]
    settings = {"analyzer": "char", "ngram_range": options["ngrams"]} if options else {}

    def agree(_, ours, theirs):
        assert abs(ours - theirs).max() < 1e-12

    return Contest(
        lambda: learn(as_table(proxim.from_texts(texts, **options)), "numbers")[1].values,
        {"scikit-learn": lambda: TfidfVectorizer(**settings).fit_transform(texts)},
        agree,
    )


add("read CSV, 100 MB of numbers", 0.5, csv_file, numeric_table)
add("read CSV, 100 MB of mixed columns", 0.5, csv_file, mixed_table)
add("read texts, TF-IDF of words, 40000 documents", 1, documents, 40_000)
add("read texts, TF-IDF of 3-grams, 10000 documents", 1, documents, 10_000, ngrams=(3, 3))

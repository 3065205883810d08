"""Each command's answers, against SciPy, scikit-learn and values worked by hand."""

import inspect
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist

import proxim
from proxim.api.options import DECLARED
from proxim.cli import commands

AGE_ORDERS = np.loadtxt(Path(__file__).parents[2] / "examples/customers.csv", delimiter=",", skiprows=1, usecols=(1, 3))
COMMANDS = ["matrix", "neighbors", "pairs", "compare", "check", "convert", "measures"]
PLANE = "customers.csv --columns age,orders"


def test_a_mixed_table_needs_no_flag(run):
    done = run("matrix customers.csv")
    assert done.lines[0] == ["", *(f"c{n:02}" for n in range(1, 13))] == [line[0] for line in done.lines]
    assert done.matrix[0, 1] == pytest.approx((2 / 46 + 2500 / 72500 + 2 / 30 + 49 / 2088) / 8, rel=1e-12)
    assert done.err.splitlines() == [
        "measure: gower (change it with -m), on 12 rows",
        "labels: customer_id",
        "numeric: age, income, orders",
        "date: joined",
        "nominal: region, channel, education",
        "binary: newsletter",
    ]


@pytest.mark.parametrize(
    ("flags", "theirs"),
    [
        ("-m MAHALANOBIS", {"metric": "mahalanobis", "VI": np.linalg.inv(np.cov(AGE_ORDERS.T))}),
        ("-m minkowski -p 3 --weights orders=2", {"metric": "minkowski", "p": 3, "w": [1, 2]}),
        ("-m cityblock --weights 3,2 --threads 1", {"metric": "cityblock", "w": [3, 2]}),
        ("-m euclidean --standardize z", {"metric": "seuclidean", "V": AGE_ORDERS.var(axis=0, ddof=1)}),
        ("-m standardized_euclidean --variances orders=9,age=4", {"metric": "seuclidean", "V": [4, 9]}),
        ("-m mahalanobis --covariance covariance.csv", {"metric": "seuclidean", "V": [4, 9]}),
    ],
)
def test_flags_reach_the_measure(run, flags, theirs):
    Path("covariance.csv").write_text(",orders,age\norders,9,0\nage,0,4\n")
    assert_allclose(run(f"matrix {PLANE} {flags}").matrix, cdist(AGE_ORDERS, AGE_ORDERS, **theirs), rtol=1e-12)


def test_a_pipe_loses_no_digit(run):
    expected = proxim.similarity_matrix(proxim.read_table("customers.csv")).values
    assert_array_equal(run("matrix customers.csv --similarity").matrix, expected)


def test_between_columns_defaults_to_correlation(run):
    done = run(f"matrix {PLANE} --between columns --similarity")
    assert done.lines[0] == ["", "age", "orders"]
    assert_allclose(done.matrix, np.corrcoef(AGE_ORDERS.T), rtol=1e-12)


def test_levels_codes_and_gaps(run):
    Path("t.csv").write_text("id,size,a,b\nx,small,evet,1\ny,large,hayır,1\nz,medium,evet,\n")
    assert run("matrix t.csv --columns size --types 'size=small<medium<large'").matrix[0].tolist() == [0, 1, 0.5]
    binary = "matrix t.csv --ignore size -m jaccard --present a=evet,b=1"
    assert run(f"{binary} --missing skip").matrix[0].tolist() == [0, 0.5, 0]
    dropped = run(f"{binary} --missing drop")
    assert dropped.lines[0] == ["", "x", "y"] and "left out: 1 with gaps" in dropped.err


def test_neighbors(run):
    full = cdist(AGE_ORDERS, AGE_ORDERS) + np.diag([np.inf] * 12)
    header, *lines = run(f"neighbors {PLANE} -m euclidean -k 2").lines
    assert header == ["row", "neighbor", "rank", "distance"]
    assert [int(line[1][1:]) - 1 for line in lines] == full.argsort(kind="stable")[:, :2].ravel().tolist()
    assert_allclose([float(line[-1]) for line in lines], np.sort(full)[:, :2].ravel(), rtol=1e-12)


def test_a_query_is_read_like_its_reference(run):
    Path("new.csv").write_text("Region;customer_id;AGE;remark\nSOUTH;007;60;x\n")
    done = run("neighbors new.csv customers.csv --columns age,region -k 1")
    assert done.lines[1][:3] == ["007", "c05", "1"]
    assert float(done.lines[1][3]) == pytest.approx(1 / 46 / 2)


def test_pairs_are_inclusive(run):
    _, *lines = run(f"pairs {PLANE} -m manhattan --max-distance 4").lines
    assert len(lines) == (pdist(AGE_ORDERS, "cityblock") <= 4).sum()
    assert lines[0] == ["c01", "c02", "4.0"]


def test_documents(run):
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = [line[4:] for line in Path("articles.csv").read_text().splitlines()[1:]]
    weights = TfidfVectorizer(token_pattern=r"\w+").fit_transform(texts)
    assert_allclose(run("matrix articles.csv --text text --similarity").matrix, (weights @ weights.T).toarray())
    groups = run("pairs articles.csv --text text --min-similarity 0.7 --groups").lines
    assert ["".join(line) for line in groups[1:]] == ["0a01", "0a02", "0a10", "1a03", "1a05", "2a04", "2a07"]
    query = run("neighbors - articles.csv --text text --ngrams 3,4 -k 1", stdin=b"text\nschool orkestra\n")
    assert query.lines[1][:2] == ["0", "a06"]


def test_baskets(run):
    done = run("neighbors purchases.csv --id customer --items product -k 1 --similarity")
    assert done.lines[:2] == [["row", "neighbor", "rank", "similarity"], ["c01", "c02", "1", "0.75"]]


def test_compare(run):
    header, *lines = run("compare survey.csv r01 r02 -m jaccard --missing skip").lines
    assert header == ["column", "x", "y", "type", "note", "share", "a", "b", "c", "d", "similarity"]
    assert [float(line[5]) for line in lines] == pytest.approx([0.2, 0.2, 0, 0.2, 0, 0.2, 0, 0])
    assert lines[0][4:] == ["", "0.2", "4", "1", "0", "3", "0.8"]
    shown = run("compare survey.csv r01 r02 -m jaccard --missing skip", terminal=True).out
    assert shown.startswith("r01 and r02: jaccard similarity 0.8 (distance 0.2)\n") and "a = 4" in shown


def test_check_answers_with_its_status(run):
    Path("d.csv").write_text(",a,b,c\na,0,1,5\nb,1,0,1\nc,5,1,0\n")
    assert run("check d.csv").status == 0
    failed = run("check d.csv --require metric")
    assert failed.status == 1 and "d(a, c) = 5" in failed.out
    assert "self similarity" in run("check d.csv --require similarity").out
    assert run("check -", stdin=b",a,b\na,0,1\nb,2,0\n").status == 1


def test_convert_transforms_in_the_order_given(run):
    Path("s.csv").write_text(",a,b\na,100,34\nb,34,100\n")
    assert_allclose(run("convert s.csv --rescale 1 100 --to-distance sqrt").matrix[0], [0, (2 / 3) ** 0.5])
    assert run("convert s.csv --reverse --absolute").matrix[0].tolist() == [100, 34]
    assert run("convert s.csv --absolute --reverse").matrix[0].tolist() == [-100, -34]


def test_measures(run):
    assert [line[0] for line in run("measures").lines[1:]] == proxim.measures().names
    assert run("measures cityblock").out.startswith("manhattan\n")
    assert max(map(len, run("measures", terminal=True).out.splitlines())) <= 80


def test_every_option_is_a_flag(run):
    words = run("matrix --help").out.replace(",", " ").split()
    parameters = [name for measure in proxim.measures() if not measure.is_users for name in measure.parameters]
    for name in [*DECLARED, *parameters]:
        assert ("--scheduler" if name == "client" else f"--{name.replace('_', '-')}") in words


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_the_examples_in_the_help_work(run, command):
    run("matrix customers.csv -o distances.csv --missing drop")
    shown = run(f"{command} --help")
    assert shown.status == 0 and (not command or inspect.getdoc(getattr(commands, command)) in shown.out)
    examples = [line.removeprefix("  proxim ") for line in shown.out.splitlines() if line.startswith("  proxim ")]
    assert len(examples) >= 2
    for example in examples:
        assert run(example).status == 0, example

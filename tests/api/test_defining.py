"""Users' own measures, against the same function called on NumPy rows."""

import functools
import math
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import assert_neighbors_of, assert_pairs_of, assert_same_bits, assert_verbs_agree, matrix

import proxim
from proxim import InputError

ROWS = np.random.default_rng(0).normal(size=(21, 6)).round(1)


def pair_by_pair(formula, rows):
    with np.errstate(all="ignore"):
        return np.array([[formula(x, y) for y in rows] for x in rows], float)


FORMULAS = {
    "logarithms": lambda x, y: (np.log1p(abs(x - y)) + np.log2(x * x + 1) * np.log10(y * y + 2)).sum(),
    "powers": lambda x, y: (2**x * abs(y) ** 0.3 + (x - y) ** 3 + (abs(x) + 1) ** y + (y * y + 1) ** -2).mean(),
    "angles": lambda x, y: (np.sin(x) * np.cos(y) + np.arctan(x) * np.arccos(y / 9) + np.arcsin(x / 9)).sum(),
    "conditions": lambda x, y: np.count_nonzero((x > y) & ~(y <= 0) | (x == y)) + np.where(x, np.sign(y), 2).sum(),
    "extremes": lambda x, y: np.clip(x - y, -1, 0.5).min() + np.max(np.minimum(x, y)) * x.size,
    "two_passes": lambda x, y: np.linalg.norm((x - y) - (x - y).mean()) + np.dot(x, y),
    "columns": lambda x, y: abs(x[0] - y[5]) + (x * y[1]).sum(),
    "one_sided": lambda x, y: y.sum() + 1,
    "constant": lambda x, y: 3,
    "undefined_terms": lambda x, y: np.log(x * y + 2).sum(),
    "undefined_maximum": lambda x, y: np.sqrt(x * y + 2).max(),
    "undefined_minimum": lambda x, y: np.minimum(x, np.sqrt(y + 1)).sum(),
    "negative_base": lambda x, y: ((x - y) ** np.where(y > 0, 2, 3)).sum(),
}


@pytest.mark.filterwarnings("ignore::proxim.UndefinedWarning")
@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_means_what_it_means_in_numpy(name):
    measure = proxim.define(name, FORMULAS[name])
    assert_allclose(matrix(ROWS, measure=measure), pair_by_pair(FORMULAS[name], ROWS), rtol=1e-12, atol=1e-13)


def test_a_measure_runs_in_every_verb_by_name_with_weights_and_gaps():
    @proxim.define
    def lorentzian(x, y):
        return np.log1p(abs(x - y)).sum()

    assert_verbs_agree(ROWS, "distance", measure="Lorentzian")
    found = proxim.distance([0, np.nan, 1], [1, 5, 1], lorentzian, missing="skip", weights=[2, 3, 1])
    assert found == pytest.approx(2 * math.log(2) * 6 / 3)


def test_an_asymmetric_measure_keeps_both_directions():
    def excess(x, y):
        return np.maximum(x - y, 0).sum()

    index = proxim.fit(ROWS, proxim.define(excess))
    full = index.distance_matrix().values
    assert_allclose(full, pair_by_pair(excess, ROWS), atol=1e-14)
    assert_neighbors_of(index.neighbors(k=4), full, "distance", same_rows=True)
    assert_pairs_of(index.pairs, full, "distance", wanted=~np.eye(len(ROWS), dtype=bool))
    with pytest.raises(InputError, match="not symmetric"):
        index.distance_matrix(condensed=True)
    with pytest.raises(InputError, match="declared symmetric"):
        proxim.define(excess, symmetric=True)


@pytest.mark.parametrize(
    "formula",
    [lambda x, y: (x + 0.1 + y).sum(), lambda x, y: (x * y * x * y).sum(), lambda x, y: (x * x + y * y + x * y).sum()],
)
def test_no_half_is_mirrored_that_would_round_differently(formula):
    measure = proxim.define("reordered", formula)
    full = matrix(ROWS, measure=measure)
    assert_same_bits(matrix(ROWS, ROWS, measure=measure), full)


def test_a_binary_measure_with_parameters():
    @proxim.define(kind="similarity", bounds=(0, 1))
    def tversky(a, b, c, d, *, alpha, beta=1):
        return a / (a + alpha * b + beta * c)

    x, y = [1, 1, 1, 0, 0], [1, 0, 0, 1, 0]
    assert proxim.similarity(x, y, tversky, alpha=0.5) == 1 / 3
    assert proxim.distance(x, y, tversky, alpha=1, beta=2) == 4 / 5
    with pytest.raises(InputError, match="needs the parameter alpha"):
        proxim.similarity(x, y, tversky)


def test_a_measure_can_be_defined_again_and_an_index_keeps_the_old_one():
    index = proxim.fit(ROWS, proxim.define("draft", lambda x, y: abs(x - y).sum()))
    proxim.define("draft", lambda x, y: 2 * abs(x - y).sum())
    assert proxim.distance(ROWS[0], ROWS[1], "draft") == 2 * index.distance(ROWS[0], ROWS[1])


def test_an_index_of_a_lambda_pickles_into_a_process_with_other_vectors():
    index = proxim.fit(ROWS, proxim.define("cubes", lambda x, y, *, p: (abs(x - y) ** p).sum()), p=3, standardize="z")
    expected = index.distance_matrix().values
    script = "import pickle, sys; pickle.load(sys.stdin.buffer).distance_matrix().values.dump(sys.stdout.buffer)"
    child = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps(index),
        env=os.environ | {"PROXIM_VECTOR_BITS": "128"},
        stdout=subprocess.PIPE,
        check=True,
    )
    assert_allclose(pickle.loads(child.stdout), expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("formula", "remedy"),
    [
        (lambda x, y: 1 if (x - y).sum() > 0 else 0, r"np\.where"),
        (lambda x, y: max(x.sum(), y.sum()), r"np\.maximum"),
        (lambda x, y: sum(a * b for a, b in zip(x, y, strict=True)), "whole rows"),
        (lambda x, y: math.sqrt(x @ y), r"np\.sqrt"),
        (lambda x, y: (x @ y) / len(x), r"x\.size"),
        (lambda x, y: np.asarray(x) @ y, "already behave like arrays"),
        (lambda x, y: (x - y)[1:].sum(), r"x\[0\]"),
        (lambda x, y: np.median(x - y), "cannot use np.median"),
        (lambda x, y: np.sum(x - y, axis=0), "axis"),
        (lambda x, y: np.linalg.norm(x - y, 1), "cannot be traced"),
        (lambda x, y: (np.arange(6) * x).sum(), "weights="),
        (lambda x, y: (x - y).std(), "cannot be traced"),
        (lambda x, y: x - y, r"End it with \.sum"),
        (lambda x, y: None, "NoneType"),
        (lambda x: x.sum(), r"\(x, y\)"),
        (functools.partial(np.dot), r"\(x, y\)"),
    ],
)
def test_a_formula_that_cannot_be_traced_says_what_to_write(formula, remedy):
    with pytest.raises(InputError, match=remedy):
        proxim.define("untraceable", formula)


@pytest.mark.parametrize(
    "facts",
    [
        {"name": "euclidean"},
        {"name": "cityblock"},
        {"name": "auto"},
        {"name": None},
        {"name": 7},
        {"kind": "closeness"},
        {"bounds": (1, 0)},
        {"bounds": 1},
        {"symmetric": "yes"},
        {"gaps": "fill"},
        {"colour": "red"},
    ],
    ids=str,
)
def test_wrong_facts_are_refused(facts):
    with pytest.raises(InputError):
        proxim.define(lambda x, y: x @ y, **{"name": "mine"} | facts)


def test_a_parameter_may_not_hide_behind_an_option():
    with pytest.raises(InputError, match="weights"):
        proxim.define("mine", lambda x, y, *, weights=2: weights * (x @ y))


def test_a_column_past_the_end_is_refused():
    with pytest.raises(InputError, match="uses column 6"):
        matrix(ROWS, measure=proxim.define("seventh", lambda x, y: x[6] - y[6]))


@pytest.mark.parametrize("reduce", [np.sum, np.mean, np.max, np.min])
def test_reducing_a_single_number_leaves_it_alone(reduce):
    assert proxim.distance([1, 2, 3], [4, 5, 6], proxim.define("again", lambda x, y: reduce(x @ y))) == 32


def test_a_maximum_keeps_the_nan_of_an_overflow():
    measure = proxim.define("steep", lambda x, y: abs(np.exp(x) - np.exp(y)).max())
    with pytest.warns(proxim.UndefinedWarning):
        assert np.isnan(proxim.distance([1, 800], [2, 800], measure))


def test_leaving_a_column_out_never_moves_one_that_a_formula_names():
    measure = proxim.define("second", lambda x, y: abs(x[1] - y[1]))
    assert proxim.distance([1, 2, 4], [0, 0, 0], measure, weights=[1, 1, 0]) == 2
    with pytest.raises(InputError, match="columns 0 to 1"):
        proxim.distance([1, 2, 4], [0, 0, 0], measure, weights=[0, 1, 1])


def test_a_formula_may_nest_to_the_limit_and_no_further():
    def by_item(count):
        return proxim.define("by_item", lambda x, y: sum(abs(x[k] - y[k]) for k in range(count)))

    index = pickle.loads(pickle.dumps(proxim.fit(np.tri(98)[[0, -1]], by_item(98))))
    assert index.neighbors(k=1).values.tolist() == [[97], [97]]
    for count in (101, 5000):
        with pytest.raises(InputError, match="100 operations"):
            by_item(count)

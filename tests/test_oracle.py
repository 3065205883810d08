"""Matrices that R, SciPy and scikit-learn computed."""

import numpy as np
import pytest
from oracle_cases import CASES, options_of, table

import proxim

OWN_RULES = [case for case in CASES if case["params"].get("fit_on") != "both"]
SCIPY_RULES = [case for case in CASES if case["params"].get("fit_on") == "both"]


@pytest.mark.filterwarnings("ignore::proxim.UndefinedWarning")
@pytest.mark.parametrize("case", OWN_RULES, ids=lambda case: case["id"])
def test_matrix_equals_the_other_tools(case):
    verb = proxim.distance_matrix if case["kind"] == "distance" else proxim.similarity_matrix
    result = verb(table(case["input"]), table(case["input_y"]) if "input_y" in case else None, **options_of(case))
    np.testing.assert_allclose(
        result.values, np.array(case["expected"], float), rtol=1e-9, atol=case.get("atol", 1e-12)
    )


@pytest.mark.parametrize("case", SCIPY_RULES, ids=lambda case: case["id"])
def test_cdist_learns_from_both_tables(case):
    metric = {"standardized_euclidean": "seuclidean"}.get(case["measure"], case["measure"])
    found = proxim.scipy.cdist(table(case["input"]), table(case["input_y"]), metric)
    np.testing.assert_allclose(found, case["expected"], rtol=1e-9, atol=1e-12)


def test_every_measure_has_a_case():
    built_in = {measure.name for measure in proxim.catalogue.all_measures() if not measure.is_users}
    assert built_in == {case["measure"] for case in CASES}

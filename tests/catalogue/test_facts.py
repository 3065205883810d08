"""Each measure is held to what it declares, and to the same bits through every verb."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import MEASURES, assert_same_bits, assert_verbs_agree, matrix, options_for, rows_for

import proxim
from proxim import InputError
from proxim.catalogue import find
from proxim.catalogue.registry import meanings

pytestmark = pytest.mark.filterwarnings("ignore::proxim.UndefinedWarning")


def names_where(test):
    return [name for name, measure in MEASURES.items() if test(measure)]


def sample(name):
    """For a binary measure, every row of 5 columns."""
    return np.arange(32)[:, None] >> np.arange(5) & 1 if MEASURES[name].needs == "binary" else rows_for(name)


@pytest.mark.parametrize(("position", "name"), list(enumerate(MEASURES)))
def test_every_verb_gives_the_same_bits(position, name):
    # The kinds take turns. `test_both_forms` ties each measure's other kind to this one.
    kind = "distance" if position % 2 and MEASURES[name].has("distance") else "similarity"
    assert_verbs_agree(rows_for(name), kind, **options_for(name))


@pytest.mark.parametrize("name", MEASURES)
def test_values_lie_in_range_and_equal_rows_tie(name):
    measure, full = MEASURES[name], matrix(rows_for(name), **options_for(name))
    assert measure.bounds[0] <= np.nanmin(full) < np.nanmax(full) <= measure.bounds[1]
    assert_same_bits(full[-1], full[1])
    assert measure.undefined or not np.isnan(full).any()


@pytest.mark.parametrize("name", MEASURES)
def test_both_forms(name):
    measure, rows = MEASURES[name], sample(name)
    own, bounded = matrix(rows, **options_for(name)), measure.bounds[1] <= 1
    if measure.kind == "similarity" and not bounded:
        with pytest.raises(InputError, match="1 - s is no distance"):
            matrix(rows, kind="distance", **options_for(name))
        assert proxim.neighbors(rows, **options_for(name)).kind == "similarity"
    else:
        other = matrix(rows, kind="similarity" if measure.kind == "distance" else "distance", **options_for(name))
        assert_allclose(other, 1 - own if bounded else 1 / (1 + own), rtol=0, atol=1e-15)


@pytest.mark.parametrize("name", names_where(lambda measure: measure.has("distance")))
def test_declared_axioms(name):
    measure, rows = MEASURES[name], sample(name)
    full = matrix(rows, kind="distance", **options_for(name))
    assert measure.zero_to_itself == (np.nan_to_num(full.diagonal()) == 0).all()
    if measure.metric == "no":
        return
    metric = np.sqrt(full) if measure.metric.startswith("sqrt") else full
    assert not (metric[:, None] > metric[:, :, None] + metric + 1e-12).any()
    if not measure.metric.endswith("*"):
        assert not (full[(rows[:, None] != rows).any(axis=2)] == 0).any()


@pytest.mark.parametrize("name", names_where(lambda measure: measure.non_negative))
def test_negative_counts_are_refused(name):
    with pytest.raises(InputError, match="row 1, column 0 is -2"):
        matrix([[1, 2], [-2, 3]], measure=name)


@pytest.mark.parametrize("name", MEASURES)
def test_gaps_and_infinities_are_refused_with_their_place(name):
    for value in (np.inf, -np.inf) if MEASURES[name].skips_gaps_by_default else (np.inf, np.nan):
        clean, spoilt = rows_for(name), rows_for(name)
        spoilt[5, 1] = value
        for tables in ((spoilt,), (spoilt, clean)):
            with pytest.raises(InputError, match=r"(?i)row 5, column 1"):
                matrix(*tables, **options_for(name))


@pytest.mark.parametrize(
    ("options", "has_meaning"),
    [
        ({"weights": [1, 2]}, lambda measure: measure.weighable),
        ({"missing": "skip"}, lambda measure: measure.gaps),
        ({"standardize": "z"}, lambda measure: measure.standardizable),
    ],
)
def test_a_combination_with_no_meaning_says_so(options, has_meaning):
    for name in names_where(lambda measure: not has_meaning(measure)):
        with pytest.raises(InputError, match=f"no meaning for {name}"):
            matrix(rows_for(name, width=2), **options_for(name, **options))


def test_names_from_other_tools_in_any_letter_case():
    for name, measure in MEASURES.items():
        assert find(name.upper()) is measure
        for alias in " ".join(measure.aliases.values()).split():
            assert measure in meanings(alias.swapcase())
    known = {"cityblock": "manhattan", "correlation": "pearson", "seuclidean": "standardized_euclidean", "Q": "yule_q"}
    assert {alias: find(alias).name for alias in known} == known


@pytest.mark.parametrize("name", ["angular", "seuclid", "sokal_sneath"])
def test_a_name_with_several_meanings_lists_them(name):
    with pytest.raises(InputError, match=r"Choose one of: \w+, \w+"):
        find(name)


def test_a_mistyped_name_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'euclidean'"):
        find("euclidian")


@pytest.mark.parametrize(
    "name", names_where(lambda each: each.gaps and each.weighable and each.has("distance") and each.zero_to_itself)
)
def test_equal_rows_are_at_0_with_weights_and_gaps(name):
    rows, weights = rows_for(name, 200, gaps=True), np.geomspace(0.1, 3, 11)
    distances = proxim.distance(rows, rows, **options_for(name, weights=weights, missing="skip"))
    assert set(distances[~np.isnan(distances)]) == {0}

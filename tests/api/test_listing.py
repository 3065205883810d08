"""The catalogue as readers see it."""

import csv
import io
from pathlib import Path

import pytest

import proxim
from proxim.api.listing import Catalogue, facts

BUILT_IN = Catalogue(measure for measure in proxim.measures() if not measure.is_users)


def test_the_manuals_page_is_current():
    page = (Path(__file__).parents[2] / "docs/catalogue.md").read_text(encoding="utf-8")
    assert page == BUILT_IN.to_markdown(), "Run: proxim measures --format markdown > docs/catalogue.md"


def test_every_measure_has_a_formula_and_a_use():
    assert len(BUILT_IN) == 54 and len(proxim.measures("binary")) == 27
    assert all(facts(measure)["formula"] and facts(measure)["use"] for measure in BUILT_IN)


@pytest.mark.parametrize(
    ("name", "meant"),
    [("CityBlock", ["manhattan"]), ("BLWMN", ["lance_williams"]), ("dice", ["dice"]), ("angular", ["cosine", "angle"])],
)
def test_other_tools_names_are_looked_up(name, meant):
    assert proxim.measures(name).names == meant


def test_facts_are_put_in_words():
    assert facts(BUILT_IN["cosine"])["range"] == "-1 to 1"
    assert facts(BUILT_IN["cosine"])["metric"] == "its square root is, but unequal rows can be at 0"
    assert facts(BUILT_IN["kulczynski_1"])["metric"] == "no distance form"
    assert facts(BUILT_IN["power"])["parameters"] == "p (required), r (required)"


def test_it_is_a_collection_of_usable_measures():
    counts = proxim.measures(family="counts")
    assert "braycurtis" in counts and "euclidean" not in counts
    assert proxim.distance([1, 3], [3, 1], measure=counts["bray_curtis"]) == 0.5
    with pytest.raises(proxim.InputError, match="not among"):
        counts["euclidean"]


def test_every_table_has_the_same_lines():
    lines = list(csv.DictReader(io.StringIO(BUILT_IN.to_csv())))
    assert [line["name"] for line in lines] == BUILT_IN.to_polars()["name"].to_list() == BUILT_IN.names
    assert list(BUILT_IN.to_pandas().columns) == list(lines[0])
    assert not any(cell.startswith(("=", "-", "+")) for line in lines for cell in line.values())


@pytest.mark.parametrize(
    ("given", "hint"),
    [({"name": "jacard"}, "'jaccard'"), ({"family": "bits"}, "'binary'"), ({"family": ["binary"]}, "one of")],
)
def test_a_wrong_name_gets_the_right_one(given, hint):
    with pytest.raises(proxim.InputError, match=hint):
        proxim.measures(**given)

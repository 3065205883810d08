import itertools

import polars as pl
import pytest

from proxim.files.cells import protect, protect_column, unprotect, unprotect_column


@pytest.mark.parametrize("label", ["=1+1", "+A1", "-1+1", "@SUM(A1)", "\t=1", " =1"])
def test_formulas_get_an_apostrophe(label):
    assert protect(label) == "'" + label


@pytest.mark.parametrize("label", ["a=b", "-1", "+1.5e3", "'quoted'"])
def test_harmless_labels_are_left_alone(label):
    assert protect(label) == label


def test_every_short_label_reads_back_and_polars_agrees():
    labels = ["".join(letters) for size in range(5) for letters in itertools.product("'=-1a\n", repeat=size)]
    written = [protect(label) for label in labels]
    assert [unprotect(text) for text in written] == labels
    assert pl.select(protect_column(pl.lit(pl.Series(labels)))).to_series().to_list() == written
    assert pl.select(unprotect_column(pl.lit(pl.Series(written)))).to_series().to_list() == labels

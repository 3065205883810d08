"""Tiny blocks, so that a few hundred rows take every path that millions would."""

import warnings

import numpy as np
import pandas as pd
import pytest

import proxim
from proxim.api import storage
from proxim.api.large import matrices, pieces, searches


@pytest.fixture(autouse=True)
def tiny_blocks(monkeypatch):
    monkeypatch.setattr(storage, "LOADED_CELLS", 0)
    monkeypatch.setattr(pieces, "BLOCK_CELLS", 1024)
    monkeypatch.setattr(matrices, "TILE_SIDE", 70)
    monkeypatch.setattr(searches, "BAND_ENTRIES", 700)


@pytest.fixture
def rows():
    """Small whole numbers, so that ties abound."""
    return np.random.default_rng(0).integers(0, 4, (150, 10)).astype(float)


@pytest.fixture
def mixed():
    """Later rows bring extremes, a category and gaps that the first block lacks."""
    random, count = np.random.default_rng(1), 200
    frame = pd.DataFrame(
        {
            "id": [f"r{n}" for n in range(count)],
            "age": random.integers(20, 30, count) + np.arange(count) // 10,
            "income": random.random(count).round(1),
            "town": random.choice(["a", "b", "c"], count),
            "grade": random.integers(0, 3, count) ** 2,
            "member": random.random(count) < 0.5,
        }
    )
    frame.loc[190, ["town", "grade"]] = "late", 100
    frame.loc[[100, 199], "income"] = np.nan
    frame.loc[[130], "town"] = None
    return frame


@pytest.fixture
def same():
    """Asserts that two calls give the same bits, labels and warning."""

    def outcome(call):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = call()
        names = {
            proxim.Matrix: ("values", "row_labels", "column_labels"),
            proxim.Neighbors: ("values", "indices", "row_labels", "reference_labels"),
            proxim.Pairs: ("values", "left", "right", "left_labels", "right_labels"),
        }[type(result)]
        said = [str(each.message) for each in caught if each.category is proxim.UndefinedWarning]
        return [np.asarray(getattr(result, name)) for name in names], (said, result.kind, result.measure)

    def check(call, expected_call):
        (arrays, facts), (expected_arrays, expected_facts) = outcome(call), outcome(expected_call)
        assert facts == expected_facts
        assert arrays[0].dtype == expected_arrays[0].dtype and arrays[0].size
        for array, expected in zip(arrays, expected_arrays, strict=True):
            np.testing.assert_array_equal(array, expected)

    return check

"""What every test shares."""

import pytest

from proxim.catalogue import registry


@pytest.fixture(autouse=True)
def forget_defined_measures(monkeypatch):
    """A measure that one test defines stays out of the catalogue that the next one lists."""
    monkeypatch.setattr(registry, "_measures", dict(registry._measures))

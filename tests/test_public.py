"""What users can reach from `proxim` explains itself."""

import inspect
from functools import cached_property

import proxim
from proxim.api.listing import Catalogue
from proxim.api.storage import Saved
from proxim.catalogue import Measure
from proxim.results.contingency import Contingency
from proxim.results.explanation import Explanation
from proxim.results.report import Report

RETURNED = [Catalogue, Contingency, Explanation, Measure, Report, Saved]


def own_members(owner):
    """Public functions, classes and properties that proxim wrote, as opposed to inherited or imported ones."""
    for name in dir(owner):
        member = getattr(owner, name)
        member = member.fget if isinstance(member, property) else member
        member = member.func if isinstance(member, cached_property) else member
        home = owner.__name__ if inspect.ismodule(owner) else "proxim"
        if not name.startswith("_") and callable(member) and getattr(member, "__module__", "").startswith(home):
            yield member


def test_every_public_name_has_a_docstring():
    modules = [proxim, proxim.scipy, proxim.sklearn]
    named = [*RETURNED, *(member for module in modules for member in own_members(module))]
    assert {each.__name__ for each in named} >= {*proxim.__all__, "cdist", "NeighborsTransformer"}
    methods = [member for each in named if inspect.isclass(each) for member in own_members(each)]
    assert [each for each in [*modules, *named, *methods] if not inspect.getdoc(each)] == []

"""What the verbs return, and what can be done with it.

`matrix`, `neighbors` and `pairs` hold the results, on the shared base in `result`. Transforms, display, pictures,
axioms and files are imported when first used, so that a first call loads little.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from proxim.results.layout import condensed_position
from proxim.results.matrix import Matrix
from proxim.results.neighbors import Neighbors
from proxim.results.pairs import Groups, Pairs

if TYPE_CHECKING:
    from proxim.results.axioms import check
    from proxim.results.reading import read_matrix
    from proxim.results.report import Report

__all__ = ["Groups", "Matrix", "Neighbors", "Pairs", "Report", "check", "condensed_position", "read_matrix"]

_ON_DEMAND = {"check": "axioms", "Report": "report", "read_matrix": "reading"}


def __getattr__(name: str) -> object:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)

"""proxim says how alike things are: similarity and distance matrices, nearest neighbors and close pairs.

Start with `distance_matrix`, `neighbors` or `pairs`; `measures()` helps to choose a measure.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from proxim.api.defining import define
from proxim.api.index import Index
from proxim.api.verbs import distance, distance_matrix, fit, neighbors, pairs, similarity, similarity_matrix
from proxim.data import from_sets, from_texts
from proxim.errors import InputError, UndefinedWarning
from proxim.results import Matrix, Neighbors, Pairs

if TYPE_CHECKING:
    from proxim.api.counting import contingency
    from proxim.api.listing import measures
    from proxim.files.tables import read_table
    from proxim.results import check, read_matrix

__all__ = [
    "Index",
    "InputError",
    "Matrix",
    "Neighbors",
    "Pairs",
    "UndefinedWarning",
    "check",
    "contingency",
    "define",
    "distance",
    "distance_matrix",
    "fit",
    "from_sets",
    "from_texts",
    "measures",
    "neighbors",
    "pairs",
    "read_matrix",
    "read_table",
    "similarity",
    "similarity_matrix",
]

# These load Polars, SciPy or scikit-learn, so they wait until they are used.
_ON_DEMAND = {"check": "results", "read_matrix": "results", "read_table": "files.tables"}
_ON_DEMAND |= {"contingency": "api.counting", "measures": "api.listing"}
_SUBMODULES = ("scipy", "sklearn")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"proxim.{name}")
    if name in _ON_DEMAND:
        return getattr(import_module(f"proxim.{_ON_DEMAND[name]}"), name)
    raise AttributeError(f"module 'proxim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES]

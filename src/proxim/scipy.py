"""SciPy's `cdist` and `pdist` on proxim's kernels: `from proxim.scipy import cdist, pdist` and change nothing else.

What proxim's own rules have no answer for, such as NaN in the input or a Python function as the metric, is handed to
SciPy. The other names of `scipy.spatial.distance`, such as `squareform`, can be imported from here too.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proxim.api.job import WARNS
from proxim.api.pipeline import LARGEST_VALUE, WEIGHT_REACH
from proxim.api.verbs import distance_matrix
from proxim.catalogue import Measure, binary, find
from proxim.engine import dot
from proxim.formula.functions import where

__all__ = ["cdist", "pdist"]

Floats = NDArray[np.float64]
Tables = list[NDArray[Any]]
Call = tuple[Tables, dict[str, Any]]
"""The tables and the options for `distance_matrix`."""


def cdist(XA: ArrayLike, XB: ArrayLike, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Floats:
    """The distance of each row of XA to each row of XB, as `scipy.spatial.distance.cdist` gives it.

    `metric` is any of SciPy's names, a function, or a measure from `proxim.define`. The keywords are SciPy's: `w`, `p`,
    `V` and `VI`. As in SciPy, the default variances and covariance are those of both tables stacked.
    """
    return _distances("cdist", (XA, XB), metric, out, kwargs)


def pdist(X: ArrayLike, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Floats:
    """The distance of each pair of rows of X, condensed, as `scipy.spatial.distance.pdist` gives it. See `cdist`."""
    return _distances("pdist", (X,), metric, out, kwargs)


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _from_scipy(name)


def _from_scipy(name: str) -> Any:
    return getattr(import_module("scipy.spatial.distance"), name)


def _distances(verb: str, given: tuple[Any, ...], metric: Any, out: Any, keywords: dict[str, Any]) -> Floats:
    call = _translated([np.asarray(table) for table in given], metric, keywords)
    if call is None:
        return cast(Floats, _from_scipy(verb)(*given, metric, out=out, **keywords))
    tables, options = call
    before = WARNS.set(False)  # SciPy gives NaN without a word
    try:
        result = distance_matrix(
            *tables, condensed=verb == "pdist", out=out, dtype="float64", progress=False, **options
        )
    finally:
        WARNS.reset(before)
    return cast(Floats, result.values)


def _translated(tables: Tables, metric: Any, keywords: dict[str, Any]) -> Call | None:
    """The same call in proxim's terms, or None if only SciPy can say what it gives."""
    if isinstance(metric, Measure):
        return tables, {"measure": metric, "weights": keywords.pop("w", None), **keywords}
    if not isinstance(metric, str) or metric.lower() not in _METRICS:
        return None
    translate, accepted = _METRICS[metric.lower()]
    keywords = {name: value for name, value in keywords.items() if value is not None}
    if not keywords.keys() <= accepted or not all(_is_ordinary(table, tables[0]) for table in tables):
        return None
    weights = keywords.pop("w", None)
    call = translate(tables, **keywords)
    return call if call is None or weights is None else (call[0], call[1] | {"weights": np.asarray(weights)})


def _is_ordinary(table: NDArray[Any], first: NDArray[Any]) -> bool:
    """Whether it has rows of numbers within proxim's limits, as wide as the first table's."""
    if table.ndim != 2 or table.shape[1:] != first.shape[1:] or not table.size or table.dtype.itemsize > 8:
        return False
    if table.dtype.kind != "f":
        return table.dtype.kind in "biu"
    return float(table.min()) >= -LARGEST_VALUE and float(table.max()) <= LARGEST_VALUE


def _numbers(measure: str | Measure) -> Callable[..., Call]:
    return lambda tables, **parameters: (tables, {"measure": measure, **parameters})


def _truths(measure: str | Measure) -> Callable[[Tables], Call]:
    return lambda tables: ([table.astype(bool, copy=False) for table in tables], {"measure": measure})


def _undefined_if_empty(formula: Callable[..., Any]) -> Measure:
    return replace(
        find(formula.__name__), function=lambda a, b, c, d: where(a + (b + c) == 0, math.nan, formula(a, b, c, d))
    )


# SciPy's formulas, where they differ from the catalogue's on rows of zeros or on negative values.
_DICE, _SOKAL_SNEATH = _undefined_if_empty(binary.dice), _undefined_if_empty(binary.sokal_sneath_2)
_YULE = replace(find("yule_q"), function=lambda a, b, c, d: where(b * c == 0, 1, binary.yule_q(a, b, c, d)))
_BRAY_CURTIS = replace(
    find("bray_curtis"),
    function=lambda x, y: abs(x - y).sum() / abs(x + y).sum(),
    bounds=(0, math.inf),
    non_negative=False,
)


def _dice(tables: Tables) -> Call | None:
    # Alone among its yes/no metrics, SciPy's dice does arithmetic on values other than 0 and 1.
    call = _truths(_DICE)(tables)
    return call if all(map(np.array_equal, call[0], tables)) else None


def _hamming(tables: Tables) -> Call:
    return tables, {"measure": "simple_matching" if all(table.dtype == bool for table in tables) else "hamming"}


def _jensen_shannon(tables: Tables) -> Call | None:
    are_amounts = all(table.min() >= 0 and table.any(axis=1).all() for table in tables)
    return (tables, {"measure": "jensen_shannon"}) if are_amounts else None


def _standardized(tables: Tables, V: Any = None) -> Call | None:
    if V is None and sum(map(len, tables)) < 2:
        return None
    variances = np.vstack(tables).var(axis=0, dtype=np.float64, ddof=1) if V is None else np.asarray(V, np.float64)
    if variances.shape != tables[0].shape[1:] or not 10 / WEIGHT_REACH < variances.min() < WEIGHT_REACH / 10:
        return None
    return tables, {"measure": "euclidean", "weights": 1 / variances}


def _mahalanobis(tables: Tables, VI: Any = None) -> Call | None:
    width = tables[0].shape[1]
    if VI is None and len(tables) == 1:
        return tables, {"measure": "mahalanobis"}
    if VI is None:
        return tables, {"measure": "mahalanobis", "covariance": np.cov(np.vstack(tables).T)}
    form = np.atleast_2d(np.asarray(VI, np.float64))
    if form.shape != (width, width) or not np.isfinite(form).all():
        return None
    try:
        # Factoring VI keeps the digits that inverting it into a covariance would lose.
        factor = np.linalg.cholesky((form + form.T) / 2, upper=True)
    except np.linalg.LinAlgError:
        return None
    origin = np.median(tables[-1].astype(np.float64), axis=0)
    return [dot(table - origin, factor) for table in tables], {"measure": "euclidean"}


_METRICS: dict[str, tuple[Callable[..., Call | None], set[str]]] = {
    name: (translate, set(keywords.split()))
    for names, translate, keywords in [
        ("braycurtis", _numbers(_BRAY_CURTIS), "w"),
        ("canberra", _numbers("canberra"), "w"),
        ("chebyshev chebychev cheby cheb ch", _numbers("chebyshev"), "w"),
        ("cityblock cblock cb c", _numbers("manhattan"), "w"),
        ("correlation co", _numbers("pearson"), "w"),
        ("cosine cos", _numbers("cosine"), "w"),
        ("dice", _dice, "w"),
        ("euclidean euclid eu e", _numbers("euclidean"), "w"),
        ("hamming matching hamm ha h", _hamming, "w"),
        ("jaccard jacc ja j", _truths("jaccard"), "w"),
        ("jensenshannon js", _jensen_shannon, ""),
        ("mahalanobis mahal mah", _mahalanobis, "VI"),
        ("minkowski mi m pnorm", _numbers("minkowski"), "w p"),
        ("rogerstanimoto", _truths("rogers_tanimoto"), "w"),
        ("russellrao", _truths("russell_rao"), "w"),
        ("seuclidean se s", _standardized, "V"),
        ("sokalsneath", _truths(_SOKAL_SNEATH), "w"),
        ("sqeuclidean sqe sqeuclid", _numbers("squared_euclidean"), "w"),
        ("yule", _truths(_YULE), "w"),
    ]
    for name in names.split()
}
"""For each of SciPy's names: how its calls translate, and the keywords that it takes."""

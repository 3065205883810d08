"""Users' own measures, declared as the catalogue's are."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, overload

from proxim.api.options import DECLARED, one_of, switch
from proxim.api.verbs import distance_matrix, neighbors, pairs
from proxim.catalogue import registry
from proxim.catalogue.measure import REQUIRED, Measure
from proxim.errors import InputError

Function = Callable[..., Any]


@overload
def define(formula: Function, /, **facts: Any) -> Measure: ...
@overload
def define(name: str, formula: Function, /, **facts: Any) -> Measure: ...
@overload
def define(name: str = ..., /, **facts: Any) -> Callable[[Function], Measure]: ...
def define(first: Any = None, formula: Any = None, /, **facts: Any) -> Any:
    """Add a measure of your own. It runs on the same generated kernels, in every verb, with weights and gaps.

        @proxim.define
        def lorentzian(x, y):
            return np.log1p(abs(x - y)).sum()

    The formula takes two rows (x, y), or for yes/no data the four counts (a, b, c, d), and any parameters after a
    `*`. It is traced once, so it may use arithmetic, comparisons, .sum(), .mean(), .max(), .min(), `@` and NumPy's
    elementwise functions, but no `if` or loop. Pass the result, or its name, as `measure`.

    Facts, by keyword:
      name              by default the function's
      kind              "distance" (the default) or "similarity"
      bounds            (low, high), to which values are held; a similarity has a distance form only if high <= 1
      symmetric         by default, True if that can be read off the formula
      non_negative      refuse negative input
      gaps              under missing="skip": "rescale" sums up to all columns (the default for numbers), or "pairwise"
      single_precision  work in float32 on float32 input, which is faster if the formula can bear it
    """
    if isinstance(first, str):
        facts["name"] = first
    else:
        formula = first
    if formula is None:
        return lambda function: _declare(function, **facts)
    return _declare(formula, **facts)


def _declare(
    function: Function,
    *,
    name: str | None = None,
    kind: Any = "distance",
    bounds: Any = (-math.inf, math.inf),
    symmetric: bool | None = None,
    non_negative: bool = False,
    gaps: Any = None,
    single_precision: bool = False,
    **unknown: Any,
) -> Measure:
    if unknown:
        raise InputError(f"define takes no {', '.join(unknown)}. See help(proxim.define) for the facts it takes.")
    rows = getattr(getattr(function, "__code__", None), "co_argcount", None)
    if rows not in (2, 4):
        raise InputError("A formula is a function of (x, y), or of (a, b, c, d). Put any parameters after a *.")
    name = name or function.__name__
    if not isinstance(name, str) or not name.isidentifier() or name.casefold() == "auto":
        raise InputError(f'The measure needs a name of letters, digits and _, as in define("mine", ...), not {name!r}.')
    if taken := [each.name for each in registry.meanings(name) if not each.is_users]:
        raise InputError(f"The name {name!r} already stands for {taken[0]}. Choose another.")
    try:
        low, high = map(float, bounds)
    except (TypeError, ValueError):
        low = high = math.nan
    if not low < high:
        raise InputError(f"bounds must be (low, high), not {bounds!r}.")
    facts: dict[str, Any] = {
        "kind": one_of("kind", kind, ("distance", "similarity")),
        "gaps": one_of("gaps", gaps or ("pairwise" if rows == 4 else "rescale"), ("rescale", "pairwise")),
    }
    measure = Measure(
        name,
        function,
        registry.describe(function),
        needs="binary" if rows == 4 else "numbers",
        bounds=(low, high),
        metric="not known",
        symmetric=None if symmetric is None else switch("symmetric", symmetric),
        zero_to_itself=False,
        non_negative=switch("non_negative", non_negative),
        standardizable=rows == 2,
        single_precision=switch("single_precision", single_precision),
        **facts,
    )
    reserved = set(DECLARED).union(*(verb.__kwdefaults__ or () for verb in (distance_matrix, neighbors, pairs)))
    if hidden := sorted(reserved & measure.parameters.keys()):
        raise InputError(f"The parameter {hidden[0]} has the name of an option of proxim's verbs. Rename it.")
    if REQUIRED not in measure.parameters.values():
        measure.bind({})  # a formula that cannot be traced fails here, where it was written
    registry.register(measure)
    return measure

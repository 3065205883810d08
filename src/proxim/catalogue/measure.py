"""A measure's declaration, and its two forms as formulas for the engine."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Literal

from proxim.errors import InputError
from proxim.formula.embedding import Embedding
from proxim.formula.functions import propagating_nan, where
from proxim.formula.graph import Expr, X, Y, number
from proxim.formula.lowering import WEIGHTED, Formula, one_minus
from proxim.formula.symmetry import symmetric_form, visibly_asymmetric

if TYPE_CHECKING:
    from proxim.catalogue.preparation import Step

Kind = Literal["distance", "similarity"]
Needs = Literal["numbers", "binary", "categories", "mixed"]
REQUIRED: Any = ...
DEEPEST = 100  # formulas are compiled and pickled by recursion


@dataclass(frozen=True, eq=False, repr=False)
class Measure:
    """A formula and its facts."""

    name: str
    function: Callable[..., Expr]
    """Takes the rows x and y, or for binary data the counts a, b, c and d; then any parameters, by keyword."""
    description: str = ""
    """The formula in words or symbols; then, after a blank line, what it is good for."""
    family: str = "your own"
    needs: Needs = "numbers"
    kind: Kind = "distance"
    bounds: tuple[float, float] = (0, math.inf)
    metric: str = "no"
    """Is the distance form a metric: "yes", "no", "sqrt" (its root is) or a condition. With a "*", unequal rows
    can be at distance 0."""
    symmetric: bool | None = True
    """None asks for it to be read off the formula."""
    zero_to_itself: bool = True
    """A row's distance to itself is 0 wherever it is defined."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Its names in other tools, as tool -> names with spaces between them."""
    undefined: str = ""
    """Why a pair of complete rows can be NaN."""
    non_negative: bool = False
    gaps: Literal["rescale", "pairwise"] | None = "pairwise"
    """What skipping gaps means: scale each sum up to all columns, treat the shared columns as the row, or nothing."""
    skips_gaps_by_default: bool = False
    weighable: bool = True
    standardizable: bool = True
    single_precision: bool = False
    reranks: bool = False
    identical_rows_match: bool = False
    prepare: Callable[..., Step] | None = None
    """Given the reference rows and any parameters by keyword, makes the step that rows go through first."""
    embedding: Embedding | Callable[..., Embedding] | None = None
    """Rows as points, which lets searches skip most pairs; or a function from the parameters to that."""

    def __repr__(self) -> str:
        return f"<measure {self.name}: {self.description.partition(chr(10))[0] or self.kind}>"

    @property
    def is_users(self) -> bool:
        """Whether it came from `proxim.define`."""
        return self.family == "your own"

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The measure's own parameters with their defaults; `...` marks one that must be given."""
        return _keywords(self.function) | _keywords(self.prepare)

    def arguments_for(self, function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """The given parameters that one of this measure's functions takes."""
        for name, default in self.parameters.items():
            if default is REQUIRED and name not in given:
                raise InputError(f"{self.name} needs the parameter {name}: {self.description.partition(chr(10))[0]}")
        return {name: given[name] for name in _keywords(function) if name in given}

    def bind(self, given: Mapping[str, Any]) -> Measure:
        """This measure with its formula traced for these parameters. It then pickles, even if made from a lambda."""
        arguments = tuple(self.arguments_for(self.function, given).items()) if self.parameters else ()
        for name, value in arguments:
            if not isinstance(value, str) and (isinstance(value, bool) or not hasattr(value, "real") or _many(value)):
                raise InputError(f"{name} must be a single number, not {value!r}.")
            if isinstance(value, int) and value.bit_length() > 1000:
                raise InputError(f"{name} is too large for a floating-point number.")
        return _bound(
            self, tuple((name, value if isinstance(value, str) else float(value)) for name, value in arguments)
        )

    def trace(self, **arguments: Any) -> Expr:
        """The formula as an expression in X and Y."""
        return number(self.function(*(four_counts(X, Y) if self.needs == "binary" else (X, Y)), **arguments))

    def has(self, kind: Kind) -> bool:
        """Whether the measure has this form: a similarity that can exceed 1 has no distance."""
        return kind == self.kind or kind == "similarity" or self.bounds[1] <= 1

    def formula(self, kind: Kind) -> Formula:
        """The distance or the similarity form of a bound measure."""
        if not self.has(kind):
            raise InputError(
                f"{self.name} is a similarity that can exceed 1, so 1 - s is no distance. Ask for its similarity."
            )
        return _form(self, kind)


@dataclass(frozen=True)
class _Traced:
    value: Expr

    def __call__(self, *rows: Expr) -> Expr:
        return self.value


def _many(value: Any) -> bool:
    return isinstance(value, complex) or getattr(value, "ndim", 0) > 0


def _keywords(function: Callable[..., Any] | None) -> dict[str, Any]:
    code = getattr(function, "__code__", None)
    if code is None:
        return {}
    names = code.co_varnames[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]
    return {name: (getattr(function, "__kwdefaults__", None) or {}).get(name, REQUIRED) for name in names}


@lru_cache(maxsize=256)
def _bound(measure: Measure, arguments: tuple[tuple[str, Any], ...]) -> Measure:
    try:
        value = measure.trace(**dict(arguments))
    except (TypeError, AttributeError) as error:
        raise InputError(
            f"The formula of {measure.name} cannot be traced: {error}. Write it with arithmetic, comparisons, "
            ".sum(), .mean(), .max() and NumPy's elementwise functions."
        ) from error
    if value.per_column:
        raise InputError(f"The formula of {measure.name} gives one value per column. End it with .sum() or .max().")
    if measure.is_users:
        if value.depth > DEEPEST:
            raise InputError(
                f"The formula of {measure.name} nests more than {DEEPEST} operations. "
                "Write the term for whole rows, as in abs(x - y).sum(), and not column by column."
            )
        if measure.symmetric and visibly_asymmetric(value):
            raise InputError(f"{measure.name} is declared symmetric, but exchanging the rows changes its value.")
        if measure.symmetric is not False and (regrouped := symmetric_form(value)) is not None:
            measure, value = replace(measure, symmetric=True), regrouped
        value = propagating_nan(value)
    embedding = measure.embedding(**dict(arguments)) if callable(measure.embedding) else measure.embedding
    return replace(measure, function=_Traced(value), embedding=embedding)


@lru_cache(maxsize=256)
def _form(measure: Measure, kind: Kind) -> Formula:
    value, (low, high) = measure.trace(), measure.bounds
    if kind != measure.kind and high <= 1:
        value, low, high = one_minus(value), 1 - high, 1 - low
    elif kind != measure.kind:
        value, low, high = 1 / (1 + value), *((1 / (1 + high), 1 / (1 + low)) if low > -1 else (-math.inf, math.inf))
    embedding = measure.embedding if isinstance(measure.embedding, Embedding) else None
    return Formula(
        value,
        (float(low), float(high)),
        symmetric=bool(measure.symmetric),
        larger_is_closer=kind == "similarity",
        binary=measure.needs == "binary",
        single_precision=measure.single_precision,
        rescales=measure.gaps == "rescale",
        reranks=measure.reranks,
        identical_value=float(kind == "similarity") if measure.identical_rows_match else None,
        embedding=embedding.for_cutoffs(kind == "similarity", measure.bounds[1] <= 1) if embedding else None,
    )


def four_counts(x: Expr, y: Expr) -> tuple[Expr, Expr, Expr, Expr]:
    """Both present, first only, second only and both absent.

    Whole numbers subtract exactly, so one sum per pair gives all four. Weights would leave a residue where a count
    should be 0, so they get a sum each.
    """
    a = x @ y
    b = where(WEIGHTED, x @ (1 - y), x.sum() - a)
    c = where(WEIGHTED, (1 - x) @ y, y.sum() - a)
    return a, b, c, where(WEIGHTED, (1 - x) @ (1 - y), x.size - x.sum() - c)

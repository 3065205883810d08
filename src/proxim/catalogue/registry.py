"""Measures by name, in this catalogue's words or another tool's."""

from __future__ import annotations

from collections.abc import Callable
from textwrap import dedent
from typing import Any, TypeVar

from proxim.catalogue.measure import Measure
from proxim.errors import InputError, suggestion
from proxim.formula.graph import Expr

Declared = TypeVar("Declared", bound=Callable[..., Expr])

_TOOLS = {"scipy": "SciPy", "sklearn": "scikit-learn", "r": "R", "spss": "SPSS", "also": "elsewhere"}
_measures: dict[str, Measure] = {}


def family(name: str, **shared: Any) -> Callable[..., Callable[[Declared], Declared]]:
    """The decorator that declares a family's measures. It takes Measure's facts, and aliases by tool."""

    def declare(**facts: Any) -> Callable[[Declared], Declared]:
        aliases = {tool: facts.pop(key) for key, tool in _TOOLS.items() if key in facts}

        def add(function: Declared) -> Declared:
            register(Measure(function.__name__, function, describe(function), name, aliases=aliases, **shared | facts))
            return function

        return add

    return declare


def describe(function: Callable[..., Any]) -> str:
    first, _, rest = (function.__doc__ or "").partition("\n")
    return f"{first}\n{dedent(rest)}".strip()


def register(measure: Measure) -> None:
    _measures[_folded(measure.name)] = measure


def all_measures() -> list[Measure]:
    return list(_measures.values())


def _folded(name: str) -> str:
    return "_".join(name.casefold().replace("-", " ").split())


def meanings(name: str) -> list[Measure]:
    """The measures that a name can stand for. A catalogue name has one."""
    if found := _measures.get(_folded(name)):
        return [found]
    return [
        measure
        for measure in _measures.values()
        if _folded(name) in " ".join(measure.aliases.values()).casefold().split()
    ]


def find(name: object) -> Measure:
    """The measure of this name, in any letter case."""
    if isinstance(name, Measure):
        return name
    if not isinstance(name, str):
        remedy = "Wrap a function of your own in proxim.define." if callable(name) else "See proxim.measures()."
        raise InputError(f"measure must be a name, not {name!r}. {remedy}")
    if found := _measures.get(name):
        return found
    choices = meanings(name)
    if len(choices) > 1:
        raise InputError(
            f"{name!r} means different measures in different tools. "
            f"Choose one of: {', '.join(measure.name for measure in choices)}."
        )
    if not choices:
        aliases = [alias for each in _measures.values() for names in each.aliases.values() for alias in names.split()]
        hint = suggestion(name, [*aliases, *_measures])
        raise InputError(f"There is no measure {name!r}.{hint} `proxim measures` and proxim.measures() list them all.")
    return choices[0]

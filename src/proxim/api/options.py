"""The options that every verb and command takes, declared once."""

# ruff: noqa: RUF009  (`_option` returns a dataclass field)

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from typing import Any

import numpy as np

from proxim.catalogue.standardizing import METHODS
from proxim.errors import InputError, suggestion


def one_of(name: str, value: Any, choices: Iterable[str]) -> str:
    """The choice that a value names, in any letter case."""
    if isinstance(value, str) and value.casefold() in choices:
        return value.casefold()
    raise InputError(
        f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.{suggestion(value, choices)}"
    )


def counting_number(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number, 1 or more, not {value!r}.")
    return int(value)


def switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def _precision(name: str, value: Any) -> str:
    try:
        value = np.dtype(value).name
    except (TypeError, ValueError):
        value = str(value)
    return one_of(name, value, ("float32", "float64"))


def _client(name: str, value: Any) -> Any:
    if not isinstance(value, getattr(sys.modules.get("distributed"), "Client", ())):
        raise InputError(f"{name} must be a Dask client, such as distributed.Client(address), not {value!r}.")
    return value


def _option(
    help: str,
    default: Any = None,
    *,
    check: Callable[[str, Any], Any] | None = None,
    choices: tuple[str, ...] = (),
    per_call: bool = False,
) -> Any:
    check = (lambda name, value: one_of(name, value, choices)) if choices else check
    return field(default=default, metadata={"help": help, "check": check, "choices": choices, "per_call": per_call})


@dataclass(frozen=True)
class Options:
    """Checked options. Those marked `per_call` can also be given to the methods of a fitted index."""

    id: Any = _option("The column that labels the rows and is never measured.")
    between: str = _option("Compare the rows or the columns.", "rows", choices=("rows", "columns"))
    weights: Any = _option("How much each column counts: in order, or by column name.")
    standardize: str | None = _option("Put the values on one scale first.", choices=METHODS)
    standardize_by: str = _option("Standardize each column or each row.", "column", choices=("column", "row"))
    missing: str | None = _option(
        "Refuse gaps, use the columns that both rows have, or leave out incomplete rows.",
        choices=("error", "skip", "drop"),
    )
    min_overlap: int | None = _option(
        "The fewest columns that two rows must share.", check=counting_number, per_call=True
    )
    types: Any = _option("By column name: numeric, log, nominal, ordinal, presence, ignore, or ordered levels.")
    present: Any = _option("The code for yes in binary data: one, or one per column.")
    absent: Any = _option("The code for no in binary data: one, or one per column.")
    dtype: str | None = _option("The result's precision: float32 or float64.", check=_precision, per_call=True)
    threads: int | None = _option("How many cores to use; by default, all.", check=counting_number, per_call=True)
    progress: bool | None = _option(
        "Show a bar on long work; by default, if someone is watching.", check=switch, per_call=True
    )
    client: Any = _option("A Dask client to run on.", check=_client, per_call=True)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """Everything else that was given: the measure's own parameters, which are checked once the measure is known."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"client": None}  # a connection cannot travel

    def for_call(self, given: Mapping[str, Any]) -> Options:
        """These options with the changes that one call of a fitted index asks for."""
        for name in given:
            if name not in DECLARED or not DECLARED[name]["per_call"]:
                allowed = [each for each, facts in DECLARED.items() if facts["per_call"]]
                raise InputError(
                    f"A fitted index takes {', '.join(allowed)} here, not {name}.{suggestion(name, allowed)} "
                    "Pass any other option to proxim.fit."
                )
        return replace(self, **_checked(given)) if given else self


DECLARED = {each.name: each.metadata for each in fields(Options) if each.metadata}
DEFAULTS = Options()


def _checked(given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: check(name, value) if (check := DECLARED[name]["check"]) else value
        for name, value in given.items()
        if name in DECLARED and value is not None
    }


def read_options(given: Mapping[str, Any]) -> Options:
    """Check a call's keywords. None means the default."""
    if not given:
        return DEFAULTS
    parameters = {name: value for name, value in given.items() if name not in DECLARED and value is not None}
    return Options(**_checked(given), parameters=parameters)

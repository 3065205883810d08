"""Names of rows and columns: comparing them, finding them and showing them in messages."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.errors import InputError, suggestion
from proxim.files.conventions import fold

_LONGEST_SHOWN = 60


def show(value: object) -> str:
    """Write a user's value for a message."""
    text = repr(str(value)) if isinstance(value, str) else str(value)
    return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "..."


def show_some(values: Iterable[object]) -> str:
    """List the first few values for a message."""
    shown = [show(value) for value in islice(values, 9)]
    return ", ".join(shown if len(shown) < 9 else [*shown[:8], "..."])


def name_at(names: Sequence[Any] | None, position: int) -> str:
    """Show the name at a position, or the position where it has no name."""
    return show(position if names is None or position >= len(names) else names[position])


def as_labels(names: Any) -> Any:
    """Hold names in a 1-D array, keeping each one as it is (tuples too)."""
    if hasattr(names, "to_numpy"):
        names = names.to_numpy()
    if isinstance(names, np.ndarray) and names.ndim == 1:
        return names
    return np.fromiter(names, object)


def as_list(names: Any) -> list[Any]:
    """Return plain Python values, which compare and hash alike whatever array type or time resolution they had."""
    if not isinstance(names, np.ndarray):
        return list(names)
    if names.dtype.kind not in "Mm":
        return list(names.tolist())
    coarse = names.astype(f"{names.dtype.kind}8[us]")
    values: list[Any] = coarse.tolist()
    for position in np.flatnonzero(coarse != names):
        values[position] = names[position]
    return values


def pick(names: Sequence[Any] | None, positions: NDArray[np.intp]) -> Any:
    """Return the names at some positions; without names, the positions themselves."""
    return positions if names is None else as_labels(names)[positions]


def refuse_repeats(names: Sequence[Any]) -> None:
    """Refuse column names that cannot tell the columns apart."""
    if not isinstance(names, range) and len(set(names)) < len(names):
        name, count = Counter(names).most_common(1)[0]
        raise InputError(f"{count} columns are named {show(name)}. Give each column its own name.")


def locate(wanted: Iterable[Any], names: Sequence[Any]) -> list[int]:
    """Find each wanted name: exactly, or else as the only name left that differs just in case or spaces. -1 if not."""
    exact = {name: position for position, name in enumerate(names)}
    wanted = list(wanted)
    found = [exact.get(name, -1) for name in wanted]
    if -1 in found:
        taken = set(found)
        loose: dict[str, int] = {}
        for position, name in enumerate(names):
            if position not in taken:
                key = fold(str(name))
                loose[key] = -1 if key in loose else position
        found = [loose.pop(fold(str(name)), -1) if at < 0 else at for name, at in zip(wanted, found, strict=True)]
    return found


def by_position(option: Any, names: Sequence[Any], what: str, spare: Any = None) -> dict[int, Any]:
    """Key a by-name option by column position. It may also name `spare`, the label column, to no effect."""
    option = dict(option.items())
    placed = {}
    for (name, value), position in zip(option.items(), locate(option, names), strict=True):
        if position >= 0:
            placed[position] = value
        elif spare is None or fold(str(name)) != fold(str(spare)):
            raise InputError(
                f"{what} names the column {show(name)}, but the columns are {show_some(names)}."
                + suggestion(name, names)
            )
    return placed


def is_by_name(option: object) -> bool:
    """Tell a mapping, or a pandas Series with an index of its own, from a plain sequence."""
    return isinstance(option, Mapping) or (hasattr(option, "iloc") and not is_default_index(option.index))  # type: ignore[attr-defined]


def is_default_index(index: Any) -> bool:
    """Tell whether a pandas index merely counts the rows."""
    return bool(index.name is None and index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index))))

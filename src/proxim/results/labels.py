"""Labels, which may be any sequence, as plain Python values and as arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from proxim.errors import InputError, suggestion

if TYPE_CHECKING:
    from numpy.typing import NDArray


def or_positions(labels: Any, count: int) -> Any:
    """Return the labels, or the positions where there are none."""
    return range(count) if labels is None else labels


def label_at(labels: Any, position: Any) -> Any:
    """Return one label as a plain Python value."""
    label = labels[int(position)]
    return label_array(np.array([label])).tolist()[0] if isinstance(label, np.generic) else label


def label_array(labels: Any) -> NDArray[Any]:
    """Return the labels as a 1-D array whose `tolist` gives them back: no number made text, no date made a number."""
    if isinstance(labels, range):
        return np.arange(labels.start, labels.stop, labels.step)
    if isinstance(labels, list | tuple):
        return np.fromiter(labels, object, len(labels))
    array = np.asarray(labels)
    return array.astype("datetime64[us]") if array.dtype == "datetime64[ns]" else array


def pandas_index(labels: Any, *, levels: bool = False) -> Any:
    """Return the labels as a pandas index. With `levels`, tuples make a MultiIndex."""
    import pandas as pd

    array = label_array(labels)
    try:
        return pd.Index(array if array.dtype.kind in "biuf" else array.tolist(), tupleize_cols=levels)
    except UnicodeEncodeError:  # pandas' type for text cannot hold a lone surrogate.
        return pd.Index(array, object)


def positions_of(wanted: list[Any], labels: Any, axis: str) -> NDArray[np.intp]:
    """Return the position of each wanted label, which must name exactly one row or column."""
    try:
        places: dict[Any, list[int]] = {label: [] for label in wanted}
    except TypeError:
        raise InputError(f"Choose {axis}s by a label, a flat list of labels or `:`.") from None
    known = label_array(labels).tolist()
    for position, label in enumerate(known):
        if label in places:
            places[label].append(position)
    for label, found in places.items():
        if not found:
            raise InputError(f"No {axis} is labelled {label!r}.{suggestion(label, known)} For positions, use .values.")
        if len(found) > 1:
            raise InputError(f"{len(found)} {axis}s are labelled {label!r}. Choose one by position, from .values.")
    return np.array([places[label][0] for label in wanted], np.intp)

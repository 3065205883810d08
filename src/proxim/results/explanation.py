"""One pair's value, column by column."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from proxim.results.display import Grid, escape, plain
from proxim.results.result import LongTable

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from proxim.results.contingency import Contingency


@dataclass(eq=False, repr=False)
class Explanation(LongTable):
    """Why two rows are as alike as they are.

    `shares` add up to `value`, which is in the measure's own `kind`; `distance` and `similarity` hold both forms.
    `columns`, `x`, `y`, `types`, `notes` and `shares` have one entry per column, and a skipped column's note says why.
    Sparse rows list the columns that either row uses, and one last entry for all the others if they have a share.

    Tables have one line per column. The pair's value, and the 2x2 table of binary data, are repeated on each.
    """

    measure: str
    kind: str
    distance: float | None
    """None for a similarity that has no distance form."""
    similarity: float | None
    labels: tuple[Any, Any]
    columns: list[Any]
    x: list[Any]
    y: list[Any]
    types: list[str]
    notes: list[str]
    shares: NDArray[np.float64]
    contingency: Contingency | None
    """The 2x2 table, for binary data."""

    @property
    def value(self) -> float:
        """The distance or the similarity, whichever the measure is declared as."""
        return float(getattr(self, self.kind))

    def to_text(self, width: int = 100, height: int = 40) -> str:
        """Return the value, the columns with the largest share first, and any 2x2 table."""
        table = super().to_text(width, height)
        return table if self.contingency is None else f"{table}\n\n{self.contingency!r}"

    def _repr_html_(self) -> str:
        counts = "" if self.contingency is None else f"<pre>{escape(repr(self.contingency))}</pre>"
        return super()._repr_html_() + counts

    def _title(self) -> str:
        other = "similarity" if self.kind == "distance" else "distance"
        also = "" if getattr(self, other) is None else f" ({other} {getattr(self, other):.6g})"
        return f"{' and '.join(self._heads())}: {self.measure} {self.kind} {self.value:.6g}{also}"

    def _heads(self) -> list[str]:
        """The rows' labels; a bare number would read as a value."""
        return [
            side if label is None else plain(label if isinstance(label, str) else f"row {label}", 20)
            for side, label in zip("xy", self.labels, strict=True)
        ]

    def _labels(self) -> dict[str, Any]:
        words = {"type": [each or None for each in self.types], "note": [each or None for each in self.notes]}
        return {"column": self.columns, "x": self.x, "y": self.y} | words

    def _label_arrays(self) -> dict[str, NDArray[Any]]:
        # A column of a file or a Polars frame has one type, so mixed values become text, with gaps left as gaps.
        arrays = super()._label_arrays()
        if len({type(value) for value in self.x + self.y if value is not None}) > 1:
            for side in "xy":
                arrays[side] = np.array([None if value is None else str(value) for value in arrays[side]], object)
        return arrays

    def _facts(self) -> dict[str, Any]:
        return {"kind": self.kind, "measure": self.measure}

    def _line_count(self) -> int:
        return len(self.columns)

    def _columns(self, lines: slice) -> dict[str, NDArray[Any]]:
        places = np.arange(lines.start, lines.stop)
        whole = ({} if self.contingency is None else self.contingency._asdict()) | {self.kind: self.value}
        repeated = {name: np.full(len(places), value) for name, value in whole.items()}
        return dict.fromkeys(self._labels(), places) | {"share": self.shares[places]} | repeated

    def _grid(self) -> Grid:
        order = np.argsort(-np.abs(self.shares), kind="stable")
        names = ["column", *self._heads(), "type", "share", *["note"] * any(self.notes)]

        def line(at: int, shown: list[int]) -> list[Any]:
            k = order[at]
            cells = [self.columns[k], _cell(self.x[k]), _cell(self.y[k]), self.types[k], self.shares[k], self.notes[k]]
            return cells[: len(names)]

        return Grid(self._title(), np.array(names), len(order), line)


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else f"{value:.7g}" if isinstance(value, float) else str(value)

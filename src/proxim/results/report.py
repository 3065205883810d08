"""The findings of `check`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from proxim.results.display import escape
from proxim.results.result import counted

DISTANCE = ("identity", "non_negativity", "symmetry")
CLASSES = {
    "distance": DISTANCE,
    "metric": (*DISTANCE, "positivity", "triangle_inequality"),
    "similarity": ("symmetry", "self_similarity", "range"),
    "euclidean": (*DISTANCE, "euclidean"),
}
_ANSWERS = {True: "yes", False: "no", None: "unknown"}


@dataclass(frozen=True)
class Axiom:
    """The finding on one axiom.

    `holds` is None if no known value breaks it but some that it concerns are NaN. For a failure, `witness` has the
    labels of the worst case, `detail` states that case, and `failures` counts the cells or pairs at fault.
    The triangle inequality's witness is (x, y, z) with d(x, z) > d(x, y) + d(y, z).
    """

    holds: bool | None
    failures: int = 0
    witness: tuple[Any, ...] | None = None
    detail: str = ""


@dataclass(frozen=True, repr=False)
class Report:
    """Which axioms a matrix meets. It is true if the matrix is what its `kind` says: a distance or a similarity.

    `axioms` has the findings by name, and `undefined` counts the NaN cells. Each `is_` property is True, False, or
    None where NaN cells leave it open or it was not tested.
    """

    kind: str
    size: int
    undefined: int
    axioms: dict[str, Axiom]

    @property
    def is_distance(self) -> bool | None:
        """Whether identity, non-negativity and symmetry hold."""
        return self._verdict("distance")

    @property
    def is_metric(self) -> bool | None:
        """Whether it is a distance that also meets positivity and the triangle inequality."""
        return self._verdict("metric")

    @property
    def is_similarity(self) -> bool | None:
        """Whether it is symmetric, with s(x, x) = 1 and all values from 0 to 1."""
        return self._verdict("similarity")

    @property
    def is_euclidean(self) -> bool | None:
        """Whether some points in a Euclidean space have exactly these distances."""
        return self._verdict("euclidean") if "euclidean" in self.axioms else None

    @property
    def failures(self) -> dict[str, Axiom]:
        """The axioms that fail."""
        return {name: axiom for name, axiom in self.axioms.items() if axiom.holds is False}

    def __bool__(self) -> bool:
        return self._verdict(self.kind) is True

    def __repr__(self) -> str:
        tested = [name for name, axioms in CLASSES.items() if self.axioms.keys() >= set(axioms)]
        verdicts = "; ".join(f"{name}: {_ANSWERS[self._verdict(name)]}" for name in tested)
        lines = [f"{self.size:,} x {self.size:,} matrix. {verdicts.capitalize()}."]
        for name, axiom in self.axioms.items():
            state = {True: "holds", False: "FAILS", None: "unknown"}[axiom.holds]
            lines.append(f"  {name.replace('_', ' '):<20} {state:<6} {axiom.detail}".rstrip())
        if self.undefined:
            lines.append(f"{counted(self.undefined, 'NaN cell')} could not be tested.")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"

    def _verdict(self, name: str) -> bool | None:
        answers = [self.axioms[axiom].holds if axiom in self.axioms else None for axiom in CLASSES[name]]
        return False if False in answers else None if None in answers else True

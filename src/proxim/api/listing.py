"""The catalogue for readers: terminals, notebooks, data frames and the manual all show what the declarations say."""

from __future__ import annotations

import csv
import io
import math
import re
import textwrap
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from proxim.api.options import one_of
from proxim.catalogue import Measure, all_measures, find
from proxim.catalogue.measure import REQUIRED
from proxim.catalogue.registry import meanings
from proxim.errors import InputError
from proxim.files.cells import protect
from proxim.results.display import escape

if TYPE_CHECKING:
    import polars as pl

FAMILIES = {
    "mixed": "Tables of mixed types, and categories",
    "numbers": "Numbers",
    "counts": "Counts and amounts that cannot be negative",
    "binary": "Yes/no data and sets (a: in both, b and c: in one only, d: in neither, n: all)",
    "your own": "Your own",
}
_TAKES = {"numbers": "numbers", "binary": "yes/no data or sets", "categories": "categories", "mixed": "any columns"}
_GAPS = {"rescale": "skipped{}, with sums scaled up to all columns", "pairwise": "skipped{}", None: "cannot be skipped"}
_HEADED = ("name", "family", "use")
_PREFACE = """# Catalogue

Written by `proxim measures --format markdown` from the measures' declarations.

x and y are two rows, and sums run over their columns. *kind* and *range* are those of the formula. Every measure also
has the other form: the distance of a similarity s is 1 - s, unless s can exceed 1, and the similarity of a distance d
is 1 - d if d ends at 1, else 1 / (1 + d). *metric* is about the distance form, on rows without gaps. *undefined* says
when a value is NaN, and *options* which of `weights` and `standardize` apply."""


def measures(name: str | None = None, *, family: str | None = None) -> Catalogue:
    """List the measures, with what each is good for. Print the result, iterate over it or index it by name.

    `name` selects a family, or the measures that a name stands for here or in another tool, which are shown in full.
    `family` is "mixed", "numbers", "counts", "binary" or "your own".
    """
    if isinstance(name, str) and name.casefold() in FAMILIES and family is None:
        family, name = name.casefold(), None
    if family is not None:
        family = one_of("family", family, FAMILIES)
    chosen = all_measures() if name is None else (isinstance(name, str) and meanings(name)) or [find(name)]
    return Catalogue((each for each in chosen if family in (None, each.family)), detailed=name is not None)


def facts(measure: Measure) -> dict[str, str]:
    """A measure's declaration in words."""
    formula, _, use = (" ".join(part.split()) for part in measure.description.partition("\n\n"))
    low, high = (f"{end:.4g}".replace("inf", "∞") for end in measure.bounds)
    metric = measure.metric.removesuffix("*").replace("sqrt", "its square root is")
    parameters = (
        name if default is None else f"{name} (required)" if default is REQUIRED else f"{name}={default}"
        for name, default in measure.parameters.items()
    )
    options = {"weights": measure.weighable, "standardize": measure.standardizable}
    return {
        "name": measure.name,
        "family": measure.family,
        "kind": measure.kind,
        "formula": formula,
        "use": use,
        "takes": _TAKES[measure.needs] + ", not negative" * measure.non_negative,
        "range": f"{low} to {high}" if any(map(math.isfinite, measure.bounds)) else "any",
        "metric": metric + ", but unequal rows can be at 0" * measure.metric.endswith("*")
        if measure.has("distance")
        else "no distance form",
        "gaps": _GAPS[measure.gaps].format("" if measure.skips_gaps_by_default else " on request"),
        "undefined": measure.undefined,
        "options": ", ".join(option for option, applies in options.items() if applies),
        "parameters": ", ".join(parameters),
        "other names": "; ".join(f"{names.replace(' ', ', ')} ({tool})" for tool, names in measure.aliases.items()),
    }


def _literal(text: str) -> str:
    """Keep Markdown from taking a formula's signs for markup."""
    return re.sub(r"[|*<]", r"\\\g<0>", text)


class Catalogue:
    """Measures by family. Iterating and indexing give the declarations, which every verb accepts as `measure`."""

    def __init__(self, chosen: Iterable[Measure], *, detailed: bool = False) -> None:
        self._measures = sorted(chosen, key=lambda measure: list(FAMILIES).index(measure.family))
        self.detailed = detailed

    @property
    def names(self) -> list[str]:
        """The measures' names."""
        return [measure.name for measure in self]

    def __iter__(self) -> Iterator[Measure]:
        return iter(self._measures)

    def __len__(self) -> int:
        return len(self._measures)

    def __contains__(self, name: object) -> bool:
        return any(each in self._measures for each in (meanings(name) if isinstance(name, str) else [name]))

    def __getitem__(self, name: str | int) -> Measure:
        measure = self._measures[name] if isinstance(name, int) else find(name)
        if measure not in self._measures:
            raise InputError(f"{measure.name} is not among these measures. proxim.measures() lists them all.")
        return measure

    def by_family(self) -> dict[str, list[dict[str, str]]]:
        """Return each measure's facts in words, under its family's title."""
        titles = {measure.family: FAMILIES[measure.family] for measure in self}
        return {title: [facts(each) for each in self if each.family == family] for family, title in titles.items()}

    def to_pandas(self) -> Any:
        """Return a pandas data frame with one row per measure."""
        import pandas as pd

        return pd.DataFrame(map(facts, self))

    def to_polars(self) -> pl.DataFrame:
        """Return a Polars data frame with one row per measure."""
        import polars as pl

        return pl.DataFrame([facts(measure) for measure in self])

    def to_csv(self) -> str:
        """Return a header and one line per measure."""
        lines, text = [facts(measure) for measure in self], io.StringIO()
        cells = [list(map(protect, line.values())) for line in lines]
        csv.writer(text, lineterminator="\n").writerows([*lines[:1], *cells])
        return text.getvalue()

    def to_markdown(self) -> str:
        """Return a reference page: for each family a table of uses, then every measure's facts."""
        parts = [_PREFACE]
        for title, lines in self.by_family().items():
            uses = (f"| [`{line['name']}`](#{line['name']}) | {_literal(line['use'])} |" for line in lines)
            parts += [f"## {title}", "\n".join(["| measure | use |", "|---|---|", *uses])]
            for line in lines:
                listed = (f"- {fact}: {_literal(text)}" for fact, text in line.items() if text and fact not in _HEADED)
                parts += [f"### {line['name']}", "\n".join(listed)]
        return "\n\n".join(parts) + "\n"

    def to_text(self, width: int = 100) -> str:
        """Return each measure's use, or all its facts if it was asked for by name, wrapped to `width` characters."""
        if self.detailed:
            sections = {
                line["name"]: {fact: text for fact, text in line.items() if text and fact != "name"}
                for line in map(facts, self)
            }
        else:
            sections = {
                title: {line["name"]: line["use"] or line["formula"] or line["kind"] for line in lines}
                for title, lines in self.by_family().items()
            }
        room = 4 + max((len(head) for section in sections.values() for head in section), default=0)

        def entry(head: str, text: str) -> str:
            first = f"  {head}".ljust(room)
            return textwrap.fill(text, max(width, room + 20), initial_indent=first, subsequent_indent=" " * room)

        return "\n\n".join(
            "\n".join([title, *map(entry, section, section.values())]) for title, section in sections.items()
        )

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.to_text())}</pre>"

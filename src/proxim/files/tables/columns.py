"""Decide what one column of text holds: yes and no, numbers, dates or categories."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NoReturn

import polars as pl

from proxim.errors import InputError
from proxim.files.conventions import GAPS, GAPS_AMONG_VALUES
from proxim.files.tables import dates, numbers, words
from proxim.files.tables.options import FileOptions, setting

Kind = Literal["any", "numbers", "dates", "measured", "answers", "words", "categories", "levels"]
"""What a column must hold. "measured" is numbers or dates; "words" is yes and no, or else categories."""

Vocabularies = dict[Hashable, tuple[list[str | None], pl.Series]]
"""The few words of a table's earlier columns, and how they were read. A survey asks many questions in the same ones."""

_PROBE = 200
_FEW = 12
# With more spellings than this a column is free text or measurements, whose cells are not worth matching up.
_MOST_CATEGORIES = 10_000


@dataclass
class Column:
    """A column of text on its way to a type. The work is done once for each spelling where spellings repeat."""

    cells: pl.Series
    place: Callable[[int], str]
    options: FileOptions
    known: Sequence[str] = ()
    """Categories or levels whose spelling is given."""
    notes: list[str] = field(default_factory=list)
    readings: dict[str, pl.Series] = field(default_factory=dict)
    """The spellings' values under each decimal mark or date order that fits them all; under "" if neither applies."""

    def read(self, kind: Kind, vocabularies: Vocabularies) -> None:
        """Find the readings, or raise an error that names the cell that fits none."""
        early = self.cells.head(2 * _MOST_CATEGORIES).unique(maintain_order=True)
        self._repeats = len(early) <= _MOST_CATEGORIES
        self._spellings = self._all_spellings(early) if self._repeats else self.cells
        few = self._spellings.to_list() if len(self._spellings) <= _FEW else []
        key = kind, tuple(self.known), frozenset(few)
        if key in vocabularies:
            order, meanings = vocabularies[key]
            self.readings = {"": meanings.gather(pl.Series([order.index(word) for word in few], dtype=pl.UInt32))}
            return
        self._tidy = _without_declared_gaps(
            self._spellings.str.strip_chars_end("\0").str.strip_chars(), self.options.missing_values
        )
        values = words.without(self._tidy, GAPS_AMONG_VALUES)
        self.readings = self._values(values, kind) or {"": self._categories(kind)}
        # How digits are read can depend on how often each spelling occurs, and a note names its column.
        if few and "" in self.readings and not self.notes and not any(map(str.isdigit, "".join(filter(None, few)))):
            vocabularies[key] = few, self.readings[""]

    def ambiguous(self) -> bool:
        """Tell whether the readings differ."""
        first, *others = self.readings.values()
        return not all(other is first or other.equals(first) for other in others)

    def values(self, convention: str) -> pl.Series:
        """Return the whole column under one of its readings."""
        values = self.readings[convention].alias(self.cells.name)
        if not self._repeats:
            return values
        if values.dtype == pl.String and values.equals(self._spellings):
            return self.cells
        if values.dtype == pl.Boolean and not values.has_nulls():
            yes = self._spellings.filter(values)
            return self.cells == yes[0] if len(yes) == 1 else self.cells.is_in(yes.to_list())
        cells, distinct = (column.to_physical() for column in self._coded)
        codes = distinct.drop_nulls()
        positions = pl.zeros(int(codes.to_numpy().max(initial=0)) + 1, pl.UInt32, eager=True)
        return values.gather(positions.scatter(codes, self._spellings.is_not_null().arg_true())).gather(cells)

    def example(self, convention: str) -> str:
        """Say how one reading takes the first cell whose readings differ."""
        first, second = self.readings.values()
        at = (first != second).arg_true()[0]
        return f"{self._spellings[at]!r} in column {self.cells.name!r} is read as {self.readings[convention][at]}"

    def refuse_ambiguity(self) -> NoReturn:
        """Name the first cell whose readings differ, and the option that picks one."""
        (one, first), (other, second) = self.readings.items()
        differs = first != second
        at = differs.arg_true()[0]
        option, names = ("decimal", ("point", "comma")) if one == "." else ("date_order", (one, other))
        remedies = " or ".join(setting(option, name) for name in names)
        self._refuse(differs, f"may be {first[at]} or {second[at]}. Say which with {remedies}.")

    @cached_property
    def _coded(self) -> tuple[pl.Series, pl.Series]:
        """The cells as categories, and the distinct ones in order."""
        cells = self.cells.cast(pl.Categorical)
        return cells, cells.unique(maintain_order=True)

    def _all_spellings(self, early: pl.Series) -> pl.Series:
        """Return the distinct cells in order, given those of the first rows."""
        if len(self.cells) <= 2 * _MOST_CATEGORIES:
            return early
        # Comparing a column with a word takes a twentieth of the time of hashing it.
        if len(early) <= _FEW and sum((self.cells == word).sum() for word in early.drop_nulls()) == self.cells.count():
            return early
        return self._coded[1].cast(pl.String)

    def _values(self, values: pl.Series, kind: Kind) -> dict[str, pl.Series] | None:
        if kind in ("categories", "levels"):
            return None
        probe = values.drop_nulls()
        probe = probe.gather_every(len(probe) // _PROBE + 1)
        if probe.is_empty():
            only_gaps = self._tidy.is_in(list(GAPS)).all()
            if kind == "words" or (kind == "any" and not only_gaps):
                return None
            return {"": values.cast({"answers": pl.Boolean, "dates": pl.Date}.get(kind, pl.Float64), strict=False)}
        if kind in ("any", "words", "answers"):
            answers = words.answers(values, expected=kind == "answers")
            if answers is not None:
                return self._fitting(values, {"": answers}, "yes or no", required=True)
        if kind == "words":
            return None

        written = probe.to_list()
        if kind == "dates" or (kind != "numbers" and any(map(dates.looks_like_date, written))):
            readings = dates.readings(values, self.options.date_order)
            order = self.options.date_order
            required = kind == "dates" or (order is not None and all(map(dates.looks_like_date, written)))
            if found := self._fitting(
                values, readings, f"a date in {order} order" if order else "a date", required=required
            ):
                if any(map(dates.has_short_year, written)):
                    years = f"{dates.FIRST_SHORT_YEAR} to {dates.FIRST_SHORT_YEAR + 99}"
                    self.notes.append(f"two-digit years in column {self.cells.name!r} are read as {years}")
                return found
        numeric = [cell for cell in written if cell[0].isdigit() or numbers.looks_like_number(cell)]
        if kind == "any" and not numeric and not any(cell[0] == "%" for cell in written):
            return None
        if found := self._numbers(values, required=kind != "any"):
            return found
        if numeric and not self.notes:
            self.notes.append(f"column {self.cells.name!r} is read as categories, though it holds {numeric[0]!r}")
        return None

    def _numbers(self, values: pl.Series, *, required: bool) -> dict[str, pl.Series] | None:
        name = self.cells.name
        if not required and (code := numbers.padded_code(values)):
            self.notes.append(f"column {name!r} is read as codes, since {code!r} has a leading zero")
            return None
        readings, unit = numbers.readings(values)
        found = self._fitting(values, readings, "a number", required=required)
        if found and not required and (past := numbers.too_long(values, next(iter(found.values())))) is not None:
            self._refuse(
                past,
                f"has too many digits for an exact number. Round the column with {setting('types', {name: 'numeric'})},"
                f" or keep it as codes with {setting('types', {name: 'nominal'})}.",
            )
        if found and unit:
            self.notes.append(f"column {name!r} is in {unit}" + (", read as fractions" if unit == "%" else ""))
        return found

    def _fitting(
        self, values: pl.Series, readings: dict[str, pl.Series], what: str, *, required: bool
    ) -> dict[str, pl.Series] | None:
        """Keep the readings that take every value. A column that mostly fits, but not wholly, is an error."""
        if whole := {key: read for key, read in readings.items() if read.null_count() == values.null_count()}:
            return whole
        fits = min(readings.values(), key=pl.Series.null_count).is_not_null()
        misfits = values.is_not_null() & ~fits
        if not required and not self._mostly(fits, misfits):
            return None
        name, word = self.cells.name, values.filter(misfits)[0]
        if any(read.filter(misfits)[0] is not None for read in readings.values()):
            self._refuse(misfits, "is written another way than the rest of its column. Mend it.")
        self._refuse(
            misfits,
            f"is not {what}, as its column should be. Mend it, mark it as a gap with"
            f" {setting('missing_values', [word[:40]])}, or read the column as categories with"
            f" {setting('types', {name: 'nominal'})}."
            + (" If this row is part of the heading, see --skip-rows and --skip-lines." if misfits[0] else ""),
        )

    def _mostly(self, fits: pl.Series, misfits: pl.Series) -> bool:
        """Tell whether at least half of the spellings fit, or half of the cells."""
        if not fits.any():
            return False
        good, bad = self._spellings.filter(fits), self._spellings.filter(misfits)
        if good.n_unique() >= bad.n_unique():
            return True
        return self.cells.is_in(good.implode()).sum() >= self.cells.is_in(bad.implode()).sum()

    def _categories(self, kind: Kind) -> pl.Series:
        name, gaps = self.cells.name, set(GAPS.difference(self.known))
        if "NA" in gaps and not self.known and (self._tidy == "NA").any():
            codes = words.without(self._tidy, gaps).drop_nulls()
            if len(codes) and codes.str.contains("^[A-Z]{2}$").all():
                gaps.remove("NA")
                self.notes.append(
                    f"'NA' in column {name!r} is read as a code; else {setting('missing_values', ['NA'])}"
                )
        categories = words.without(self._tidy, gaps)
        if self._repeats or self.known:
            changes = words.respellings(categories.drop_nulls().unique(maintain_order=True), self.known)
            if changes:
                old, new = next(iter(changes.items()))
                self.notes.append(f"spellings are merged in column {name!r}, such as {old!r} into {new!r}")
                categories = categories.replace(changes)
        if kind != "levels":
            return categories
        levels = categories.cast(pl.Enum(self.known), strict=False)
        if (unknown := levels.is_null() & categories.is_not_null()).any():
            self._refuse(unknown, f"is not one of the levels {list(self.known)}. Mend it, or add it to the levels.")
        return levels

    def _refuse(self, spellings: pl.Series, problem: str) -> NoReturn:
        cell = self._spellings.filter(spellings)[0]
        place = self.place((self.cells == cell).arg_true()[0])
        raise InputError(f"{place}, column {self.cells.name!r}: {cell[:60]!r} {problem}")


def _without_declared_gaps(cells: pl.Series, gaps: Sequence[str]) -> pl.Series:
    """Blank the user's own spellings of a gap, in any letter case; -999 also stands for -999.0."""
    if not gaps:
        return cells
    spelled = cells.str.to_lowercase().str.replace(r"(\d)[.,]0{1,2}$", "${1}")
    is_gap = spelled.is_in([gap.lower() for gap in gaps]) | cells.is_in(list(gaps))
    return cells.set(is_gap.fill_null(False), None)

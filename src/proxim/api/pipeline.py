"""From a table to rows that the engine can measure. Everything here is learnt from the reference rows alone."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from proxim import catalogue
from proxim.api.options import DECLARED, Options
from proxim.catalogue import Measure
from proxim.catalogue.preparation import Depth, Reference, Step, lone_pair_error
from proxim.catalogue.standardizing import RowScaling, Scaling
from proxim.data import Rows, Table, describe_cell, learn, take
from proxim.engine.operand import Operand
from proxim.errors import InputError, suggestion
from proxim.formula.analysis import columns_addressed, uses_only_differences

AUTOMATIC = {
    "frame": "gower",
    "categories": "gower",
    "numbers": "euclidean",
    "booleans": "jaccard",
    "sets": "jaccard",
    "sparse": "cosine",
    "texts": "cosine",
}
LARGEST_VALUE = 1e300  # beyond it, sums and differences could overflow
WEIGHT_REACH = 1e30  # the largest weight lies between this and its inverse
_VERB_KEYWORDS = ("measure", "condensed", "out", "k", "kind", "max_distance", "min_similarity")


class Side(NamedTuple):
    """A table ready to be measured."""

    operand: Operand
    labels: Sequence[Any] | None
    """Of all the table's rows, dropped ones included."""
    total: int
    kept: NDArray[np.intp] | None
    """The positions of the operand's rows in the table, if some were dropped."""
    is_float32: bool

    @property
    def length(self) -> int:
        """The number of rows that were not dropped."""
        return self.total if self.kept is None else len(self.kept)

    @property
    def kept_labels(self) -> Any:
        if self.kept is None or self.labels is None:
            return self.labels if self.kept is None else self.kept
        return np.asarray(self.labels)[self.kept]

    def positions(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Where rows of the operand stand in the table; -1 stays."""
        return rows if self.kept is None else np.append(self.kept, -1)[rows]


def choose_measure(name: Any, table: Table, options: Options) -> Measure:
    """The measure that was asked for, once it is sure that the options have a meaning for it."""
    if isinstance(name, str) and name.casefold() == "auto":
        name = "pearson" if table.form == "frame" and options.between == "columns" else AUTOMATIC[table.form]
    measure = catalogue.find(name)
    for given in options.parameters:
        if given not in measure.parameters:
            owners = [each.name for each in catalogue.all_measures() if given in each.parameters]
            hint = suggestion(given, [*DECLARED, *measure.parameters, *_VERB_KEYWORDS])
            if given in _VERB_KEYWORDS:
                raise InputError(f"This verb takes no {given}.")
            if owners:
                raise InputError(f"{measure.name} has no parameter {given}. It belongs to {' and '.join(owners)}.")
            raise InputError(f"There is no option {given!r}.{' Did you mean measure?' if given == 'metric' else hint}")
    if options.weights is not None and not measure.weighable:
        raise InputError(f"Weights have no meaning for {measure.name}, whose columns are not separate terms.")
    if options.missing == "skip" and measure.gaps is None:
        raise InputError(f'missing="skip" has no meaning for {measure.name}, which needs every column. Use "drop".')
    if options.standardize and not measure.standardizable:
        raise InputError(f"Standardizing has no meaning for {measure.name}, which sets its own scale. Leave it out.")
    return measure


class Pipeline:
    """Encodes, checks, standardizes and prepares rows, in that order. It never changes once made."""

    def __init__(self, table: Table, measure: Any, options: Options, *, lone: bool = False, unused: Any = None) -> None:
        """`lone` says that the table is one row of a lone pair. `unused` marks columns to leave out."""
        declared = choose_measure(measure, table, options)
        self.measure, self.options = declared.bind(options.parameters), options
        self.missing = options.missing or ("skip" if declared.skips_gaps_by_default else "error")
        if lone and declared.needs == "mixed":
            raise lone_pair_error("the ranges of gower's columns")

        rows = self._learn(table)
        labels, total = rows.labels, rows.values.shape[0]
        if not rows.values.shape[1] and total and table.form not in ("texts", "sets"):
            raise InputError("The rows have no column to compare. Pass a table with at least one.")
        if self.missing == "drop" and options.between == "columns":
            unused = _has_gaps(rows, axis=0) | (False if unused is None else unused)
        self._choose_columns(unused)
        rows, kept = self._complete(self._used_columns(rows))
        if kept is not None and declared.needs == "mixed":
            rows = replace(self._used_columns(self._learn(table.take(kept))), labels=rows.labels)

        self._standardize: Step | None = None
        self._prepare: Step | None = None
        operand = self._checked(rows)
        if options.standardize:
            # `standardize_by` speaks of the user's table, which between="columns" has transposed.
            if (options.standardize_by == "column") == (options.between == "rows"):
                depth: Depth = "moments" if options.standardize in ("z", "mean", "sd") else "ranges"
                statistics = self._reference(rows, lone, total, kept).statistics("how to standardize", "", depth)
                self._standardize = Scaling.learn(options.standardize, statistics)
                if operand.is_sparse and not declared.non_negative and uses_only_differences(self.measure.trace()):
                    self._standardize = self._standardize.up_to_a_shift()
            else:
                self._standardize = RowScaling(options.standardize)
        rows, operand = self._standardized(rows, operand)
        if declared.prepare:
            arguments = declared.arguments_for(declared.prepare, options.parameters)
            self._prepare = declared.prepare(self._reference(rows, lone, total, kept), **arguments)
        self.reference = Side(self._prepared(rows, operand), labels, total, kept, table.holds_float32)
        if declared.is_users:
            self._require_addressed_columns()

    @property
    def width(self) -> int:
        return self.reference.operand.width

    def side(self, table: Table, rows: Rows | None = None) -> Side:
        """Query rows, made ready as the reference was. `rows` is the table, if it is already encoded."""
        encoded = rows or self.encoder.encode(table)
        rows, kept = self._complete(self._used_columns(encoded))
        operand = self._prepared(*self._standardized(rows, self._checked(rows)))
        return Side(operand, encoded.labels, encoded.values.shape[0], kept, table.holds_float32)

    def gap_columns(self, table: Table) -> NDArray[np.bool_]:
        """Marks the measured columns in which this query has a gap."""
        return _has_gaps(self.encoder.encode(table), axis=0)

    def _require_addressed_columns(self) -> None:
        """x[k] in a formula must be the table's column k."""
        name, needed = self.measure.name, columns_addressed(self.measure.trace())
        if self.used is not None and not np.array_equal(self.used[:needed], np.arange(min(needed, self.encoder.width))):
            raise InputError(
                f"{name} picks columns by position, so columns 0 to {needed - 1} must all take part. "
                "One is left out, by a weight of 0 or by a gap that drops it."
            )
        if needed > self.width:
            raise InputError(f"{name} uses column {needed - 1}, and the rows have {self.width} columns.")

    def _learn(self, table: Table) -> Rows:
        options = self.options
        self.encoder, rows = learn(
            table, self.measure.needs, types=options.types, present=options.present, absent=options.absent
        )
        return rows

    def _choose_columns(self, unused: NDArray[np.bool_] | None) -> None:
        """A column of weight 0 is left out, so that its gaps and its codes play no part."""
        weights, presence = self.options.weights, self.encoder.presence if self.measure.needs == "mixed" else None
        if weights is not None:
            weights = self._amounts(weights, "weights")
            unused = (weights == 0) | (False if unused is None else unused)
            if (largest := weights.max(initial=0)) and not 1 / WEIGHT_REACH <= largest <= WEIGHT_REACH:
                raise InputError(f"The largest weight is {largest:g}, and must be from 1e-30 to 1e30. Rescale them.")
        self.used = None if unused is None or not unused.any() else np.flatnonzero(~unused)
        if self.used is not None and not len(self.used):
            raise InputError("No column is left to compare: each has weight 0, or a gap that drops it.")
        self.weights = None if weights is None else self._of_used(weights)
        self.presence = None if presence is None else self._of_used(presence.astype(np.float64))

    def _of_used(self, per_column: NDArray[np.float64]) -> NDArray[np.float64]:
        return per_column if self.used is None else per_column[self.used]

    def _amounts(self, given: Any, what: str) -> NDArray[np.float64]:
        amounts: NDArray[np.float64] = self.encoder.per_column(given, what)
        if len(wrong := np.flatnonzero(~((amounts >= 0) & (amounts < np.inf)))):
            name = int(wrong[0]) if self.encoder.columns is None else self.encoder.columns[int(wrong[0])]
            raise InputError(f"{what} must be finite and not negative, and column {name!r} has {amounts[wrong[0]]:g}.")
        return amounts

    def _reference(self, rows: Rows, lone: bool, total: int, kept: NDArray[np.intp] | None) -> Reference:
        def per_column(given: Any, what: str) -> NDArray[np.float64]:
            return self._of_used(self._amounts(given, what))

        return Reference(rows, lone, self.weights, self.options.threads, per_column, total, kept)

    def _used_columns(self, rows: Rows) -> Rows:
        if self.used is None:
            return rows
        # Texts and sets can bring columns that the reference lacks.
        used = np.concatenate([self.used, np.arange(self.encoder.width, rows.values.shape[1])])
        values = rows.values.take(used, axis=1) if isinstance(rows.values, np.ndarray) else rows.values[:, used]
        columns = self.used.tolist() if rows.columns is None else [rows.columns[k] for k in self.used.tolist()]
        return Rows(values, rows.labels, columns, None if rows.remainder is None else rows.remainder.take(used, axis=1))

    def _complete(self, rows: Rows) -> tuple[Rows, NDArray[np.intp] | None]:
        if self.missing != "drop" or not (incomplete := _has_gaps(rows, axis=1)).any():
            return rows, None
        kept = np.flatnonzero(~incomplete)
        return take(rows, kept), kept

    def _operand(self, rows: Rows, complaint: str) -> Operand:
        operand = Operand(rows.values, rows.remainder, self.options.threads)
        if operand.survey.largest == math.inf:
            raise InputError(f"The value in {_first(rows, np.isinf)[0]} {complaint}")
        if operand.survey.largest > LARGEST_VALUE and self.measure.needs == "numbers":
            place, value = _first(rows, lambda values: np.abs(values) > LARGEST_VALUE)
            raise InputError(f"The value in {place} comes to {value:g}, and the limit is 1e300. Rescale the column.")
        return operand

    def _checked(self, rows: Rows) -> Operand:
        operand = self._operand(rows, "is infinite. Replace it with a number, or with NaN to mark a gap.")
        if operand.survey.has_gaps and self.missing == "error":
            skip = 'missing="skip" to use the columns that both rows have, or ' if self.measure.gaps else ""
            raise InputError(
                f"The value in {_first(rows, np.isnan)[0]} is missing. "
                f'Fill it in, or pass {skip}missing="drop" to leave out incomplete rows.'
            )
        return operand

    def _standardized(self, rows: Rows, operand: Operand) -> tuple[Rows, Operand]:
        if self._standardize:
            rows = self._standardize(rows)
            operand = self._operand(rows, "is too large to standardize. Rescale the column.")
        if self.measure.non_negative and operand.survey.has_negatives:
            place, value = _first(rows, lambda values: values < 0)
            raise InputError(
                f"The value in {place} is {value:g}{' once standardized' if self._standardize else ''}, and "
                f"{self.measure.name} is for counts and amounts that cannot be negative. Try manhattan or canberra."
            )
        return rows, operand

    def _prepared(self, rows: Rows, operand: Operand) -> Operand:
        if self._prepare and (prepared := self._prepare(rows)) is not rows:
            operand = self._operand(prepared, f"is too large for {self.measure.name}. Rescale the column.")
        return operand


def _has_gaps(rows: Rows, axis: int) -> NDArray[np.bool_]:
    """Marks the columns (axis 0) or the rows (axis 1) that have a gap."""
    values = rows.values
    if isinstance(values, np.ndarray):
        return np.asarray(np.isnan(values).any(axis))
    entries = values.tocoo()
    return np.bincount(entries.coords[1 - axis][np.isnan(entries.data)], minlength=values.shape[1 - axis]) > 0


def _first(rows: Rows, test: Callable[[NDArray[Any]], NDArray[np.bool_]]) -> tuple[str, float]:
    """The place and the value of the first cell that meets a test."""
    values = rows.values
    if isinstance(values, np.ndarray):
        i, j = divmod(int(test(values).argmax()), values.shape[1])
    else:
        entry = test(values.data).argmax()
        i, j = int(np.searchsorted(values.indptr, entry, "right")) - 1, int(values.indices[entry])
    return describe_cell(rows, i, j), float(values[i, j])

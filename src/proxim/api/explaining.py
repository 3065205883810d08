"""`Index.explain`: line up one pair's prepared rows with the columns and values that the user knows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proxim.api.counting import two_by_two
from proxim.api.index import Index
from proxim.api.job import Job
from proxim.api.pipeline import Pipeline
from proxim.api.shares import Values, column_shares
from proxim.catalogue.measure import Kind
from proxim.data import Collection, Rows, Table, as_table, from_sets
from proxim.data.collection import Vocabulary
from proxim.data.grid import Grid
from proxim.data.names import as_list, locate
from proxim.engine.operand import Operand
from proxim.engine.reranking import ranks
from proxim.errors import InputError
from proxim.formula.analysis import columns_addressed
from proxim.formula.graph import X_SIDE, Y_SIDE, X, Y, cell, column
from proxim.formula.lowering import FINEST, WEIGHT
from proxim.results.explanation import Explanation
from proxim.results.labels import label_at
from proxim.results.result import counted

Positions = NDArray[np.intp]


def explain(index: Index, x: Any, y: Any, options: dict[str, Any]) -> Explanation:
    """See `Index.explain`."""
    tables = _one_row(index, x), _one_row(index, y)
    pipeline = index._pipeline_for(*tables)
    measure = pipeline.measure
    other: Kind = "similarity" if measure.kind == "distance" else "distance"
    with index._pair_job(tables, measure.kind, options) as job:
        value = float(job.paired()[0])
    forms = {measure.kind: value, other: value if measure.has(other) else None}
    if measure.has(other) and not math.isnan(value):
        forms[other] = float(np.ravel(index._paired(*tables, other, options))[0])

    names = _names(pipeline, tables)
    sources = _sources(pipeline, len(names))
    dense = [side.operand.count and not side.operand.is_sparse for side in (job.x, job.y)]
    stored = [_stored(side.operand) for side in (job.x, job.y)]
    in_use = np.union1d(np.union1d(*stored), np.arange(columns_addressed(job.formula.value)))
    chosen = np.arange(len(sources)) if any(dense) else in_use
    leaves = _leaves(job, chosen, len(sources))
    found = column_shares(job.formula, job.comparison.setting, leaves, value)

    # Dense rows list every column, measured or not.
    is_dense = all(isinstance(table.cells, Grid) for table in tables) and not pipeline.reference.operand.is_sparse
    listed = np.arange(len(names)) if is_dense else np.sort(sources[chosen])
    at = np.searchsorted(listed, sources[chosen])
    shares, notes = np.zeros(len(listed)), np.full(len(listed), "skipped: not used", object)
    shares[at], notes[at] = found[: len(chosen)], _notes(leaves)[: len(chosen)]
    columns, types = [names[k] for k in listed.tolist()], _types(pipeline, listed)
    values = [_originals(pipeline, table, listed, columns) for table in tables]
    if is_dense:
        notes[[None in pair for pair in zip(*values, strict=True)]] = "skipped: missing"
    entries: list[Any] = [columns, *values, types, notes.tolist(), shares.tolist()]
    if len(found) > len(chosen) and abs(found[-1]) > 0:
        rest = f"({counted(len(sources) - len(chosen), 'other column')})", 0, 0, "", "", found[-1]
        entries = [[*entry, last] for entry, last in zip(entries, rest, strict=True)]

    binary = measure.needs == "binary" or (measure.needs == "mixed" and set(types) <= {"binary", "presence"})
    complete = job.x.kept is None and job.y.kept is None
    first, second = (None if table.labels is None else label_at(table.labels, 0) for table in tables)
    return Explanation(
        measure.name,
        measure.kind,
        forms["distance"],
        forms["similarity"],
        (first, second),
        **dict(zip(("columns", "x", "y", "types", "notes"), entries, strict=False)),
        shares=np.array(entries[5]),
        contingency=two_by_two(job, single=True) if binary and complete else None,
    )


def _one_row(index: Index, given: Any) -> Table:
    is_row = isinstance(given, Table | Collection) or hasattr(given, "columns") or isinstance(given, Iterable)
    table = index._table(given) if is_row and not isinstance(given, str) else _reference_row(index, given)
    if len(table) != 1:
        raise InputError(f"explain takes one row on each side, not {len(table):,}. Pass a row, or a row's label.")
    return table


def _reference_row(index: Index, label: Any) -> Table:
    pipeline, table = index._pipeline, index._original
    reference = pipeline.reference
    if table is None:
        return replace(
            as_table(reference.operand.values), labels=reference.labels, columns=pipeline.encoder.columns
        ).row(label)
    position = table.position(label)
    row = replace(table.take([position]), single=True)
    # The table may be the caller's own memory, unlike the prepared rows.
    fitted = reference.operand.take(np.flatnonzero(reference.positions(np.arange(reference.operand.count)) == position))
    if not fitted.is_sparse:
        now = pipeline.side(row).operand.values
        if now.shape != fitted.values.shape or not np.allclose(now, fitted.values, 1e-6, 1e-9, equal_nan=True):
            raise InputError(f"Row {label!r} has been changed since the index was fitted. Pass the row, or fit again.")
    return row


def _names(pipeline: Pipeline, tables: Sequence[Table]) -> Sequence[Any]:
    """The names of the encoded columns. Texts and sets add the items that the reference lacks, in sorted order."""
    encoder = pipeline.encoder
    if isinstance(encoder.whole, Vocabulary):
        items = {item for table in tables for item in _items(encoder.whole, table)}
        return [*encoder.whole.items, *from_sets([items.difference(encoder.whole.items)]).counts[1]]
    named = (table.columns for table in tables if table.columns is not None and table.shape[1] == encoder.width)
    return next(named, range(encoder.width)) if encoder.columns is None else encoder.columns


def _items(vocabulary: Vocabulary, table: Table) -> dict[Any, int]:
    counts, items = replace(table.cells, style=vocabulary.style).counts
    return {items[k]: int(count) for k, count in zip(counts.indices.tolist(), counts.data, strict=True)}


def _sources(pipeline: Pipeline, count: int) -> Positions:
    """For each column that the formula sees, its position among the `count` encoded columns."""
    encoder = pipeline.encoder
    used = np.arange(encoder.width) if pipeline.used is None else pipeline.used
    if pipeline._prepare is not None and encoder.columns is not None and encoder.whole is None:
        # A step may pick columns by name, and shows which on no rows at all.
        names = [encoder.columns[k] for k in used.tolist()]
        picked = pipeline._prepare(Rows(np.empty((0, len(used))), None, names)).columns
        used = used if picked is None or picked is names else used[locate(picked, names)]
    return np.concatenate([used, np.arange(encoder.width, count)])


def _stored(operand: Operand) -> Positions:
    return np.asarray(operand.values.indices if operand.is_sparse else np.arange(operand.width), np.intp)


def _leaves(job: Job, chosen: Positions, width: int) -> Values:
    """What the formula reads in the chosen columns. One more column of zeros weighs as much as all the others."""
    others = np.ones(width, bool)
    others[chosen] = False

    def per_column(given: Any, default: float) -> NDArray[np.float64]:
        given = np.empty(0) if given is None else given
        return np.concatenate([given, np.full(width - len(given), default)])

    def row(values: Any) -> NDArray[np.float64]:
        if values is None or not values.shape[0]:
            return np.full(len(chosen), 0.0 if values is None else np.nan)
        cells = values[:, chosen]
        return np.asarray(cells if isinstance(cells, np.ndarray) else cells.toarray(), np.float64).ravel()

    weights = per_column(job.context.weights, 1)
    leaves = {WEIGHT: weights[chosen], column("presence"): per_column(job.context.presence, 0)[chosen]}
    for side, operand in ((X_SIDE, job.x.operand), (Y_SIDE, job.y.operand)):
        leaves |= {cell(side): row(operand.values), cell(side, "remainder"): row(operand.remainder)}
    if others.any():
        leaves = {
            leaf: np.append(cells, weights[others].sum() if leaf is WEIGHT else 0) for leaf, cells in leaves.items()
        }
    if job.formula.reranks:
        pair = np.where(np.isnan(leaves[X] + leaves[Y]), np.nan, [leaves[X], leaves[Y]])
        leaves[X], leaves[Y] = ranks(pair, leaves[WEIGHT], job.context.workers)
    return {**leaves, FINEST: job.comparison.arguments["finest"]}


def _notes(leaves: Values) -> NDArray[Any]:
    x, y = leaves[X], leaves[Y]
    reasons = [np.isnan(x + y), (leaves[column("presence")] == 1) & (x == 0) & (y == 0)]
    return np.select(reasons, ["skipped: missing", "skipped: both absent"], "")


def _types(pipeline: Pipeline, listed: Positions) -> list[str]:
    encoder = pipeline.encoder
    if isinstance(encoder.whole, Vocabulary):
        style = encoder.whole.style
        return ["item" if style is None else "word" if style.ngrams is None else "n-gram"] * len(listed)
    return as_list(encoder._types()[listed])


def _originals(pipeline: Pipeline, table: Table, listed: Positions, names: list[Any]) -> list[Any]:
    """A row's values as the user gave them, with None for a gap. For texts and sets, how often each item occurs."""
    if isinstance(pipeline.encoder.whole, Vocabulary):
        counts = _items(pipeline.encoder.whole, table)
        return [counts.get(name, 0) for name in names]
    cells = pipeline.encoder.layout.match(table).cells
    if not isinstance(cells, Grid):
        return [None if value != value else value for value in as_list(cells[:, listed].toarray()[0])]
    values: list[Any] = [None] * len(listed)
    for places, block in cells.parts(listed):
        for place, value, gap in zip(places, as_list(block.cells()[0]), block.missing()[0], strict=True):
            is_day = isinstance(value, datetime) and value.time() == time()
            values[place] = None if gap else value.date() if is_day else value
    return values

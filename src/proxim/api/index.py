"""Reference rows, learnt and prepared once, with every verb as a method."""

from __future__ import annotations

import math
from copy import deepcopy
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, cast, overload

import numpy as np

from proxim.api.job import Job, refuse_sharing, warn_caller
from proxim.api.options import Options, counting_number, one_of, switch
from proxim.api.pipeline import Pipeline, Side
from proxim.api.storage import Saved, Target, file_of, is_stored
from proxim.catalogue.measure import Kind
from proxim.data import Table, as_table
from proxim.data.blocks import Numbers
from proxim.data.grid import Grid
from proxim.errors import InputError
from proxim.results import Matrix, Neighbors, Pairs

if TYPE_CHECKING:
    from proxim.results.explanation import Explanation


class Index:
    """What `proxim.fit` returns. It can be pickled, and used from several threads at once.

    Where a method's X is left out, the reference rows are compared with each other. Every method also takes
    `min_overlap`, `dtype`, `threads`, `progress` and `client`, and `out` as the function of its name does.
    """

    _file: Any = None
    """Where the reference rows were read from, if from a file."""
    _in_memory = True

    def __init__(self, table: Table, measure: Any, options: Options, *, lone: bool = False) -> None:
        self._pipeline = Pipeline(table, measure, options, lone=lone)
        # Dropping incomplete rows while comparing columns depends on the query too, so that case fits again.
        refits = self._pipeline.missing == "drop" and options.between == "columns"
        self._refit = (table, options) if refits else None
        # `explain` shows rows as they were given, so the table is kept unless the prepared rows are the same numbers.
        pipeline = self._pipeline
        as_given = pipeline.encoder.plain or pipeline.reference.operand.values is table.cells
        altered = pipeline.measure.prepare or options.standardize or pipeline.missing == "drop"
        self._original = None if as_given and not altered and pipeline.used is None else table

    @property
    def measure(self) -> str:
        """The name of the measure."""
        return self._pipeline.measure.name

    @property
    def types(self) -> dict[Any, str]:
        """How each named column was read."""
        return self._pipeline.encoder.types

    def __len__(self) -> int:
        return self._pipeline.reference.length

    def __repr__(self) -> str:
        return f"<Index: {self.measure}, {len(self):,} rows x {self._pipeline.width:,} columns>"

    def distance(self, x: Any, y: Any, **options: Any) -> Any:
        """The distance of two rows as a float, or of two tables' matching rows as an array."""
        return self._paired(x, y, "distance", options)

    def similarity(self, x: Any, y: Any, **options: Any) -> Any:
        """The similarity of two rows as a float, or of two tables' matching rows as an array."""
        return self._paired(x, y, "similarity", options)

    def distance_matrix(self, X: Any = None, *, condensed: bool = False, out: Any = None, **options: Any) -> Matrix:
        """The distance of each row of X to each reference row."""
        with self._job(X, "distance", options, out) as job:
            return job.matrix(switch("condensed", condensed), out)

    def similarity_matrix(self, X: Any = None, *, condensed: bool = False, out: Any = None, **options: Any) -> Matrix:
        """The similarity of each row of X to each reference row."""
        with self._job(X, "similarity", options, out) as job:
            return job.matrix(switch("condensed", condensed), out)

    @overload
    def neighbors(self, X: Any = None, *, out: tuple[Any, Any] | None = None, **options: Any) -> Neighbors: ...
    @overload
    def neighbors(self, X: Any = None, *, out: Target, **options: Any) -> Saved: ...
    def neighbors(self, X: Any = None, *, k: int = 10, kind: str | None = None, out: Any = None, **options: Any) -> Any:
        """The k nearest reference rows of each row of X. Ties go to the lower row."""
        if kind is None:
            kind = "distance" if self._pipeline.measure.has("distance") else "similarity"
        k, kind = counting_number("k", k), one_of("kind", kind, ("distance", "similarity"))
        with self._job(X, cast(Kind, kind), options, out, is_search=True) as job:
            return job.neighbors(k, out)

    @overload
    def pairs(self, X: Any = None, *, out: None = None, **options: Any) -> Pairs: ...
    @overload
    def pairs(self, X: Any = None, *, out: Target, **options: Any) -> Saved: ...
    def pairs(
        self,
        X: Any = None,
        *,
        max_distance: float | None = None,
        min_similarity: float | None = None,
        out: Any = None,
        **options: Any,
    ) -> Any:
        """All pairs of a row of X and a reference row within one inclusive threshold."""
        if (max_distance is None) == (min_similarity is None):
            raise InputError("Give one threshold for pairs: max_distance or min_similarity.")
        threshold = min_similarity if max_distance is None else max_distance
        if isinstance(threshold, bool) or not isinstance(threshold, Real) or threshold != threshold:
            raise InputError(f"The threshold must be a number, not {threshold!r}.")
        try:
            limit = float(threshold)
        except OverflowError:
            limit = -math.inf if threshold < 0 else math.inf
        with self._job(X, "similarity" if max_distance is None else "distance", options, out, is_search=True) as job:
            found, (low, high) = job.pairs(limit, out), job.formula.bounds
        if (limit > high if max_distance is None else limit < low) and not len(found):
            given = f"{'min_similarity' if max_distance is None else 'max_distance'}={limit:g}"
            warn_caller(f"No pair can meet {given}: the {job.kind} under {self.measure} runs from {low:g} to {high:g}.")
        return found

    def explain(self, x: Any, y: Any, **options: Any) -> Explanation:
        """One pair's value, each column's share of it, and the 2x2 table of binary data.

        x and y are rows, or the labels of reference rows; where labels are not numbers, positions serve too. The
        shares are of the measure's own form: a distance for gower, a similarity for cosine or jaccard.
        """
        from proxim.api.explaining import explain

        return explain(self, x, y, options)

    def _keep(self, cells: Any) -> None:
        """Get ready for many calls, between which the caller may change `cells`, from which the rows were read."""
        operand = self._pipeline.reference.operand
        operand.is_kept = True
        if any(np.may_share_memory(a, b) for a in _arrays(operand.values) for b in _arrays(cells)):
            operand.own_memory()
        if self._refit is not None:
            self._refit = deepcopy(self._refit)

    def _table(self, data: Any) -> Table:
        return data if isinstance(data, Table) else as_table(data, between=self._pipeline.options.between)

    def _pipeline_for(self, *tables: Table) -> Pipeline:
        if self._refit is None:
            return self._pipeline
        (table, options), measure = self._refit, self._pipeline.measure
        unused = self._pipeline.gap_columns(tables[0]) | self._pipeline.gap_columns(tables[-1])
        # The formula's own parameters are bound already.
        parameters = {name: value for name, value in options.parameters.items() if name in measure.parameters}
        return Pipeline(table, measure, replace(options, parameters=parameters), unused=unused)

    def _job(self, X: Any, kind: Kind, given: dict[str, Any], out: Any, *, is_search: bool = False) -> Job:
        options = self._pipeline.options.for_call(given)
        if out is not None:
            refuse_sharing(out, X)
            if (target := file_of(out)) is not None:
                from proxim.files.atomic import refuse_overwriting

                refuse_overwriting(target, [self._file, file_of(X)])
        streams = out is not None and (is_search or not isinstance(out, np.ndarray) or is_stored(out))
        if streams or options.client is not None or not self._in_memory or is_stored(X):
            from proxim.api.large.job import block_job

            return block_job(self, X, kind, options, is_search)
        pipeline, x = self._query(X)
        return Job(pipeline, x, pipeline.reference, kind, options, is_search)

    def _query(self, X: Any) -> tuple[Pipeline, Side]:
        if X is None:
            return self._pipeline, self._pipeline.reference
        table = self._table(X)
        pipeline = self._pipeline_for(table)
        return pipeline, pipeline.side(table)

    def _paired(self, x: Any, y: Any, kind: Kind, given: dict[str, Any]) -> Any:
        tables = self._table(x), self._table(y)
        with self._pair_job(tables, kind, given) as job:
            values = job.paired()
        return float(values[0]) if tables[0].single and tables[1].single else values

    def _pair_job(self, tables: tuple[Table, Table], kind: Kind, given: dict[str, Any]) -> Job:
        pipeline = self._pipeline_for(*tables)
        first, second = map(pipeline.side, tables, pipeline.encoder.encode_pair(*tables))
        return Job(pipeline, first, second, kind, pipeline.options.for_call(given), is_search=False)


def _arrays(held: Any) -> list[Any]:
    """The arrays of numbers behind a table's cells or an operand's rows."""
    if isinstance(held, Grid):
        return [block.values for block in held.blocks if isinstance(block, Numbers)]
    if isinstance(held, np.ndarray):
        return [held]
    return [held.data, held.indices, held.indptr] if hasattr(held, "indptr") else []

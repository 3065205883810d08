"""Reference rows, learnt and prepared once, with every verb as a method."""

from __future__ import annotations

import math
from numbers import Real
from typing import TYPE_CHECKING, Any, cast

from proxim.api.job import Job
from proxim.api.options import Options, counting_number, one_of, switch
from proxim.api.pipeline import Pipeline
from proxim.catalogue.measure import Kind
from proxim.data import Table, as_table
from proxim.errors import InputError
from proxim.results import Matrix, Neighbors, Pairs

if TYPE_CHECKING:
    from proxim.results.explanation import Explanation


class Index:
    """What `proxim.fit` returns. It can be pickled, and used from several threads at once.

    Where a method's X is left out, the reference rows are compared with each other. Every method also takes
    `min_overlap`, `dtype`, `threads`, `progress` and `client`.
    """

    def __init__(self, table: Table, measure: Any, options: Options, *, lone: bool = False) -> None:
        self._pipeline = Pipeline(table, measure, options, lone=lone)
        # Dropping incomplete rows while comparing columns depends on the query too, so that case fits again.
        refits = self._pipeline.missing == "drop" and options.between == "columns"
        self._source = (table, measure) if refits else None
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
        return self._pipeline.reference.operand.count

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
        with self._job(X, "distance", options) as job:
            return job.matrix(switch("condensed", condensed), out)

    def similarity_matrix(self, X: Any = None, *, condensed: bool = False, out: Any = None, **options: Any) -> Matrix:
        """The similarity of each row of X to each reference row."""
        with self._job(X, "similarity", options) as job:
            return job.matrix(switch("condensed", condensed), out)

    def neighbors(self, X: Any = None, *, k: int = 10, kind: str | None = None, **options: Any) -> Neighbors:
        """The k nearest reference rows of each row of X. Ties go to the lower row."""
        if kind is None:
            kind = "distance" if self._pipeline.measure.has("distance") else "similarity"
        k, kind = counting_number("k", k), one_of("kind", kind, ("distance", "similarity"))
        with self._job(X, cast(Kind, kind), options, is_search=True) as job:
            return job.neighbors(k)

    def pairs(
        self, X: Any = None, *, max_distance: float | None = None, min_similarity: float | None = None, **options: Any
    ) -> Pairs:
        """All pairs of a row of X and a reference row within one inclusive threshold."""
        if (max_distance is None) == (min_similarity is None):
            raise InputError("Give one threshold for pairs: max_distance or min_similarity.")
        threshold = min_similarity if max_distance is None else max_distance
        if isinstance(threshold, bool) or not isinstance(threshold, Real) or math.isnan(threshold):
            raise InputError(f"The threshold must be a number, not {threshold!r}.")
        with self._job(X, "similarity" if max_distance is None else "distance", options, is_search=True) as job:
            return job.pairs(float(threshold))

    def explain(self, x: Any, y: Any, **options: Any) -> Explanation:
        """One pair's value, each column's share of it, and the 2x2 table of binary data.

        x and y are rows, or the labels of reference rows; where labels are not numbers, positions serve too. The
        shares are of the measure's own form: a distance for gower, a similarity for cosine or jaccard.
        """
        from proxim.api.explaining import explain

        return explain(self, x, y, options)

    def _table(self, data: Any) -> Table:
        return data if isinstance(data, Table) else as_table(data, between=self._pipeline.options.between)

    def _pipeline_for(self, *tables: Table) -> Pipeline:
        if self._source is None:
            return self._pipeline
        unused = self._pipeline.gap_columns(tables[0]) | self._pipeline.gap_columns(tables[-1])
        return Pipeline(*self._source, self._pipeline.options, unused=unused)

    def _job(self, X: Any, kind: Kind, given: dict[str, Any], *, is_search: bool = False) -> Job:
        pipeline = self._pipeline
        if X is None:
            x = pipeline.reference
        else:
            table = self._table(X)
            pipeline = self._pipeline_for(table)
            x = pipeline.side(table)
        return Job(pipeline, x, pipeline.reference, kind, pipeline.options.for_call(given), is_search)

    def _paired(self, x: Any, y: Any, kind: Kind, given: dict[str, Any]) -> Any:
        tables = self._table(x), self._table(y)
        with self._pair_job(tables, kind, given) as job:
            values = job.paired()
        return float(values[0]) if tables[0].single and tables[1].single else values

    def _pair_job(self, tables: tuple[Table, Table], kind: Kind, given: dict[str, Any]) -> Job:
        pipeline = self._pipeline_for(*tables)
        first, second = map(pipeline.side, tables, pipeline.encoder.encode_pair(*tables))
        return Job(pipeline, first, second, kind, pipeline.options.for_call(given), is_search=False)

"""The 2x2 table of yes/no rows, counted by the engine."""

from __future__ import annotations

from typing import Any

import numpy as np

from proxim.api.index import Index
from proxim.api.job import Job
from proxim.api.options import read_options
from proxim.catalogue.measure import Measure, four_counts
from proxim.data import as_table
from proxim.engine.comparison import compare
from proxim.formula.graph import X, Y
from proxim.formula.lowering import Formula
from proxim.results.contingency import Contingency

_TABLE = Measure("contingency", lambda a, b, c, d: a, family="binary", needs="binary", standardizable=False)
_CELLS = [Formula(count, binary=True) for count in four_counts(X, Y)]


def contingency(x: Any, y: Any, **options: Any) -> Contingency:
    """The 2x2 table of two yes/no rows or sets: `.a` in both, `.b` in x only, `.c` in y only, `.d` in neither.

    Two tables give one count per matching row. It takes the options of `fit` that binary measures take, such as
    `present`, `absent`, `missing` and `weights`. Two sets on their own have no d: it counts the items that neither has.
    """
    checked = read_options(options)
    first, second = (as_table(rows, id=checked.id, between=checked.between) for rows in (x, y))
    with Index(second, _TABLE, checked)._pair_job((first, second), "distance", {}) as job:
        return two_by_two(job, single=first.single and second.single)


def two_by_two(job: Job, *, single: bool) -> Contingency:
    """The four counts of a job's matching rows. They are whole numbers unless weighted."""
    context = job.context._replace(single=False, min_overlap=0)
    table = np.array([job.matched(compare(formula, job.x.operand, job.y.operand, context))[0] for formula in _CELLS])
    if undefined := int(np.isnan(table[0]).sum()):
        job.warn(undefined, "NaN")
    elif context.weights is None:
        table = table.astype(np.int64)
    return Contingency(*(table[:, 0].tolist() if single else table))

"""A side of a job as blocks of prepared rows, and the tiles in which a band of one side meets a block of the other."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import accumulate, pairwise
from operator import or_
from typing import Any, NamedTuple

import numpy as np

from proxim.api.large import pieces
from proxim.api.large.learning import portable
from proxim.api.large.pieces import concatenated, overlaps, table_of
from proxim.api.large.sources import Source
from proxim.api.large.tasks import Constant, Fold, Runner, Task, joined, only
from proxim.api.pipeline import Pipeline, Side
from proxim.engine.comparison import Comparison, Context, compare
from proxim.engine.operand import Operand
from proxim.engine.schedule import Workers
from proxim.engine.survey import Survey
from proxim.formula.lowering import Formula


class Blocks(NamedTuple):
    """Block n holds the prepared rows from `edges[n]` to `edges[n + 1]`; dropped rows are not counted.

    If the rows are not in memory, the side's operand has their survey and no rows.
    """

    side: Side
    edges: list[int]
    tasks: list[Task]
    cells_per_row: float

    @property
    def length(self) -> int:
        return self.edges[-1]

    @property
    def tallest(self) -> int:
        """The most rows that a block should hold."""
        return max(1, int(pieces.BLOCK_CELLS // max(1, self.cells_per_row)))

    def cut(self, height: int) -> Blocks:
        """The same rows in blocks of another height."""
        edges, operand = [*range(0, max(1, self.length), height), self.length], self.side.operand
        tasks = []
        for start, stop in pairwise(edges):
            if operand.count:
                tasks.append(Task(partial(operand.take, slice(start, stop)), homebound=True))
            else:
                numbers, shares = zip(*overlaps(self.edges, start, stop), strict=True)
                tasks.append(Task(partial(_stacked_shares, shares), *(self.tasks[n] for n in numbers)))
        return self._replace(edges=edges, tasks=tasks)

    def spread(self, height: int) -> Blocks:
        """Rows in memory as even blocks for a cluster, which keeps them for as long as the rows live."""
        operand = self.side.operand
        if not operand.count:
            return self
        height = -(-self.length // -(-self.length // height))
        edges, tasks = operand.derived(("blocks", height), lambda: _detached(self, height))
        return self._replace(edges=edges, tasks=tasks)


def _detached(blocks: Blocks, height: int) -> tuple[list[int], list[Task]]:
    # The tasks are kept with the operand, and referring back to it would keep both alive.
    return blocks._replace(side=blocks.side._replace(operand=blocks.side.operand.take(slice(None)))).cut(height)[1:3]


def _stacked_shares(shares: Iterable[slice], *blocks: Operand) -> Operand:
    return stacked([block.take(share) for block, share in zip(blocks, shares, strict=True)])


def stacked(parts: list[Operand]) -> Operand:
    """Blocks of one side, one below the other."""
    if len(parts) == 1:
        return parts[0]
    remainder = None if parts[0].remainder is None else concatenated([part.remainder for part in parts])
    return Operand(concatenated([part.values for part in parts]), remainder, 1)


def in_memory(side: Side) -> Blocks:
    """Prepared rows as one block."""
    operand = side.operand
    cells = operand.values.size / max(1, operand.count)  # of a sparse array, the stored ones
    return Blocks(side, [0, operand.count], [Constant(operand)], cells)


def stored(source: Source, pipeline: Pipeline, runner: Runner) -> Blocks:
    """Check every row of a source, and return blocks that are read and prepared when a tile needs them."""
    spans, shared = source.spans(source.height(runner)), Constant(portable(pipeline, runner))
    scans = [Task(partial(_scan, source.id, start), source.piece(start, stop), shared) for start, stop in spans]
    sides, surveys, cells = zip(*runner.one(Fold(scans, joined)), strict=True)
    exact = any(side.operand.remainder is not None for side in sides)
    edges, kept = [0, *accumulate(side.length for side in sides)], None
    if edges[-1] < source.count:
        places = (np.arange(side.total) if side.kept is None else side.kept for side in sides)
        kept = np.concatenate([start + at for (start, _), at in zip(spans, places, strict=True)])
    empty = _with_remainder(sides[0].operand, exact)
    empty.survey = reduce(or_, surveys)
    whole = Side(empty, source.labels, source.count, kept, all(side.is_float32 for side in sides))
    read = partial(_block, source.id, exact)
    tasks = [Task(partial(read, start), source.piece(start, stop), shared) for start, stop in spans]
    return Blocks(whole, edges, tasks, sum(cells) / max(1, edges[-1]))


def _prepared(id: Any, start: int, rows: Any, pipeline: Pipeline) -> Side:
    return pipeline.side(table_of(rows, id, range(start, start + rows.shape[0])))


def _scan(id: Any, start: int, _: Workers, rows: Any, pipeline: Pipeline) -> list[tuple[Side, Survey, int]]:
    side = _prepared(id, start, rows, pipeline)
    operand = side.operand
    return [(side._replace(operand=operand.take(np.arange(0)), labels=None), operand.survey, operand.values.size)]


def _block(id: Any, exact: bool, start: int, rows: Any, pipeline: Pipeline) -> Operand:
    return _with_remainder(_prepared(id, start, rows, pipeline).operand, exact)


def _with_remainder(block: Operand, exact: bool) -> Operand:
    """If any block has remainders, all must, to run on the same kernel."""
    if exact and block.remainder is None:
        block.remainder = np.zeros(block.values.shape)
    return block


class Band(NamedTuple):
    """Rows start..stop of a side, which all lie in one block."""

    block: int
    start: int
    stop: int


class Tile(NamedTuple):
    """A band of x against a block of y."""

    rows: slice
    """The band's place in its block."""
    left: int
    right: int
    """The first rows of the band and of the block, in their sides."""
    same: bool
    """The sides are one table."""
    own: bool
    """The band is part of this very block."""
    mirrored: bool
    """The tile stands for its mirror image too."""

    def compare(self, workers: Workers, how: How, x: Operand, y: Operand) -> Comparison:
        if self.rows != slice(0, x.count):
            x = x.take(self.rows)
        elif self.own:
            x = y
        return how.compare(workers, x, y)


class How(NamedTuple):
    """What all the tiles of a job share."""

    formula: Formula
    context: Context
    surveys: tuple[Survey, Survey]

    def compare(self, workers: Workers, x: Operand, y: Operand) -> Comparison:
        """Blocks take on the surveys of their whole sides, so that each tile runs the kernel that the whole would."""
        x.survey, y.survey = self.surveys
        return compare(self.formula, x, y, self.context._replace(workers=workers))


class Tiling:
    """How the blocks of x meet those of y. `x is y` is a table compared with itself, in the same blocks.

    Tiles count undefined pairs in both directions, leaving out a row with itself, so that their counts add up.
    """

    def __init__(self, x: Blocks, y: Blocks, formula: Formula, context: Context) -> None:
        self.x, self.y, self.formula, self.context = x, y, formula, context._replace(workers=Workers())
        self.same = x.side is y.side
        self.symmetric = self.same and formula.symmetric
        self._how = Constant(How(formula, self.context, (x.side.operand.survey, y.side.operand.survey)))

    def cut(self, height: int, width: int, way: Callable[[Blocks, int], Blocks] = Blocks.cut) -> Tiling:
        """The same job with this many rows in the blocks of x, and of y."""
        x = way(self.x, height)
        return Tiling(x, x if self.same and height == width else way(self.y, width), self.formula, self.context)

    def bands(self, height: Callable[[], int], start: int = 0, stop: int | None = None) -> Iterator[Band]:
        """Cover rows start..stop of x. The height is asked afresh for each band."""
        stop = self.x.length if stop is None else stop
        for block, share in overlaps(self.x.edges, start, stop):
            first, last = self.x.edges[block] + share.start, self.x.edges[block] + share.stop
            while first < last:
                count = -(-(last - first) // max(1, height()))
                yield (band := Band(block, first, first - (first - last) // count))
                first = band.stop

    def fold(self, band: Band, work: Callable[..., Any], merge: Callable[..., Any], *, half: bool = False) -> Fold:
        """Run `work(tile, workers, how, x, y)` on a band's tiles; with `half`, not on those below the diagonal."""
        tasks = [self.task(band, block, work, half) for block in range(band.block * half, len(self.y.tasks))]
        start, stop = (1 - (1 - row / self.x.length) ** (1 + half) for row in (band.start, band.stop))
        return Fold(tasks, merge, (start, stop))

    def tiles(self, work: Callable[..., Any], half: bool) -> Iterator[Fold]:
        """The same for each tile of whole blocks on its own, row after row."""
        for band in self.bands(lambda: self.x.length):
            tasks, _, span = self.fold(band, work, only, half=half)
            for task, share in zip(tasks, pairwise(np.linspace(*span, len(tasks) + 1).tolist()), strict=True):
                yield Fold([task], span=share)

    def task(self, band: Band, block: int, work: Callable[..., Any], half: bool) -> Task:
        """The work on one tile: a band against a block of y."""
        x, y = self.x, self.y
        rows = slice(band.start - x.edges[band.block], band.stop - x.edges[band.block])
        own = x is y and block == band.block
        tile = Tile(rows, band.start, y.edges[block], self.same, own, half and not own)
        return Task(partial(work, tile), self._how, x.tasks[band.block], y.tasks[block])

    def pair_count(self, both_ways: int) -> int:
        """The number of pairs as the verbs count them."""
        return both_ways // 2 if self.symmetric else both_ways

"""Cutting work into blocks of a few milliseconds, and running them on threads.

Threads are started per call, so nothing outlives it and a forked child has no dead pool. The calling thread works
too, and sees Ctrl-C between blocks.
"""

from __future__ import annotations

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

Task = TypeVar("Task")
Progress = Callable[[float], None]
"""Told the fraction of the work that is done, on the calling thread."""

# Work is estimated in processor cycles.
_WORTH_A_THREAD = 400_000
ONE_BLOCK = 2 * _WORTH_A_THREAD  # less is not cut up
LONGEST_BLOCK = 50_000_000
_MOST_THREADS = 1024
_BLOCKS_PER_THREAD = 8
_TALLEST_BAND = 768
_SHORTEST_SIDE = 96  # below this, packing a block costs as much as comparing it


class Block(NamedTuple):
    """Rows r0..r1 of X against rows c0..c1 of Y."""

    r0: int
    r1: int
    c0: int
    c1: int


def usable_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers(NamedTuple):
    """How many threads a call may use (None for all cores), and who is told of its progress."""

    threads: int | None = None
    progress: Progress | None = None

    def for_work(self, cycles: float) -> int:
        """The number of threads that pays for this much work."""
        worthwhile = int(cycles // _WORTH_A_THREAD)
        return 1 if worthwhile < 2 else min(self.threads or usable_cores(), worthwhile, _MOST_THREADS)

    def over_rows(self, count: int, cycles_each: float, work: Callable[[int, int], int | None]) -> int:
        """Call `work(start, stop)` on pieces of range(count), and add up what it returns."""
        cycles = count * cycles_each
        if cycles < ONE_BLOCK:
            return work(0, count) or 0
        threads = self.for_work(cycles)
        step = math.ceil(count / max(threads * 4, cycles / LONGEST_BLOCK))
        pieces = ((start, min(start + step, count)) for start in range(0, count, step))
        return self.run(pieces, math.ceil(count / step), lambda piece: work(*piece), threads)

    def over_blocks(self, whole: Block, half: bool, cycles_each: float, work: Callable[[Block], int]) -> int:
        """Call `work` on blocks that cover the whole, or with `half` at least its cells on and above the diagonal."""
        rows, columns = whole.r1 - whole.r0, whole.c1 - whole.c0
        # Each row of Y is packed once per band, which costs about as much as comparing it with ten rows.
        cycles = (rows + 10) * columns * cycles_each * (0.5 if half else 1)
        if not rows or not columns:
            return 0
        if cycles < ONE_BLOCK:
            return work(whole)
        threads = self.for_work(cycles)
        pairs = min(LONGEST_BLOCK, cycles / (threads * _BLOCKS_PER_THREAD)) / cycles_each
        height = _evenly(rows, min(_TALLEST_BAND, max(_SHORTEST_SIDE, math.sqrt(pairs) / 4, pairs / columns)))
        width = _evenly(columns, max(_SHORTEST_SIDE, pairs / (height + 10)))
        count = math.ceil(rows / height) * math.ceil(columns / width)
        blocks = _blocks(whole, height, width, threads, half)
        return self.run(blocks, count // 2 + 1 if half else count, work, threads)

    def run(self, tasks: Iterable[Task], count: int, work: Callable[[Task], int | None], threads: int) -> int:
        """Do about `count` tasks on this many threads, and add up what they return. An error stops them all."""
        pending, lock = enumerate(tasks), threading.Lock()
        errors: list[BaseException] = []
        totals: list[int] = []

        def drain(progress: Progress | None) -> None:
            total = 0
            try:
                while not errors:
                    with lock:
                        numbered = next(pending, None)
                    if numbered is None:
                        break
                    total += work(numbered[1]) or 0
                    if progress:
                        progress(min(1, (numbered[0] + 1) / count))
            except BaseException as error:
                errors.append(error)
            totals.append(total)

        helpers = [threading.Thread(target=drain, args=(None,)) for _ in range(min(threads, count) - 1)]
        try:
            for helper in helpers:
                helper.start()
            drain(self.progress)
            for helper in helpers:
                helper.join()
        except BaseException as error:
            errors.append(error)
        if errors:
            # The caller may close or delete the output next, so no kernel may still be writing to it.
            for helper in filter(threading.Thread.is_alive, helpers):
                helper.join()
            try:
                raise errors[0]
            finally:
                errors.clear()  # The traceback leads back to this list, which would keep a failed job's memory.
        return sum(totals)


def _evenly(length: int, at_most: float) -> int:
    """The size of equal pieces of a length, as a multiple of every register block's height."""
    return math.ceil(length / math.ceil(length / at_most) / 12) * 12


def _blocks(whole: Block, height: int, width: int, threads: int, half: bool) -> Iterator[Block]:
    # Blocks that run together lie in different bands, so threads seldom fault on one page or lock one row.
    bands = range(whole.r0, whole.r1, height)
    for first in range(0, len(bands), threads):
        for offset in range(0, whole.c1 - whole.c0, width):
            for r0 in bands[first : first + threads]:
                c0 = (max(whole.c0, r0) if half else whole.c0) + offset
                if c0 < whole.c1:
                    yield Block(r0, min(r0 + height, whole.r1), c0, min(c0 + width, whole.c1))

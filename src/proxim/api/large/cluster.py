"""Tasks on a Dask cluster. Dask places, moves and retries them; this only keeps a few bands submitted at a time."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError
from functools import partial
from itertools import count
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

from dask.sizeof import sizeof
from distributed.comm.core import CommClosedError

from proxim.api.large.sources.partitions import Partition
from proxim.api.large.tasks import Fold, Runner, Task, only
from proxim.engine.operand import Operand
from proxim.engine.progress import ProgressBar
from proxim.engine.schedule import Workers

_FAN_IN = 8
_TASKS_AHEAD = 6  # per slot
_ATTEMPTS = 5

# What lies on a cluster stays there for as long as its task lives, which for a fitted index is across calls.
_placed: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()

sizeof.register(Operand, lambda operand: sizeof(operand.values) + sizeof(operand.remainder))  # type: ignore[no-untyped-call]


class Cluster(Runner):
    """Runs each task on one thread, since Dask gives each of a worker's threads a task."""

    is_remote = True

    def __init__(self, client: Any, progress: ProgressBar) -> None:
        super().__init__(1, progress)
        self._client, self._turn = client, count()
        self._name = uuid4().hex[:6]
        self.slots = max(1, sum(client.nthreads().values()))

    def run(self, folds: Iterable[Fold]) -> Generator[Any]:
        pending: deque[tuple[Fold, Any]] = deque()
        try:
            for fold in folds:
                pending.append((fold, self._start(fold)))
                while len(pending) > 2 and sum(len(each.tasks) for each, _ in pending) > _TASKS_AHEAD * self.slots:
                    yield self._finish(*pending[0])
                    pending.popleft()
            while pending:
                yield self._finish(*pending[0])
                pending.popleft()
        finally:
            self._client.cancel([future for _, future in pending if future is not None])

    def _start(self, fold: Fold) -> Any:
        """The future of a fold's value, or None if a worker died while it was being sent a block."""
        try:
            futures = [self._submit("tile", partial(task.function, Workers(1)), task.inputs) for task in fold.tasks]
        except (CommClosedError, ConnectionError):
            return None
        while fold.merge is not only:
            runs = (futures[start : start + _FAN_IN] for start in range(0, len(futures), _FAN_IN))
            futures = [self._call("merge", partial(_merge, fold.merge), run) for run in runs]
            if len(futures) == 1:
                break
        return futures[0]

    def _finish(self, fold: Fold, future: Any) -> Any:
        # Dask computes again what a dead worker held, but blocks that were sent from here must be sent again.
        for attempt in range(_ATTEMPTS):
            if future is not None:
                try:
                    value = future.result()
                except CancelledError:
                    pass
                else:
                    self.progress(fold.span[1])
                    return value
            time.sleep(0.1 * attempt)
            future = self._start(fold)
        raise ConnectionError(f"The cluster lost this job's blocks {_ATTEMPTS} times running. See its workers' logs.")

    def _submit(self, role: str, function: Callable[..., Any], inputs: Iterable[Task]) -> Any:
        return self._call(role, partial(function), [*map(self._future, inputs)])

    def _call(self, role: str, function: Callable[..., Any], futures: list[Any]) -> Any:
        # Dask balances workers by how long tasks of the same name took, so each call's tiles need a name of their own.
        return self._client.submit(_call, function, *futures, key=f"proxim_{role}_{self._name}-{uuid4().hex}")

    def _future(self, task: Task) -> Any:
        if isinstance(task, Partition):
            known = _placed.setdefault(task.whole, {})
            if not _alive(known.get(self._client.id, {}).get(task.number)):
                known[self._client.id] = dict(enumerate(self._client.compute(task.whole.delayed)))
            return known[self._client.id][task.number]
        known = {} if task.passing else _placed.setdefault(task, {})
        if not _alive(known.get(self._client.id)):
            known[self._client.id] = (
                self._send(task) if task.homebound else self._submit("block", task.function, task.inputs)
            )
        return known[self._client.id]

    def _send(self, task: Task) -> Any:
        workers = sorted(self._client.nthreads())
        chosen = [workers[next(self._turn) % len(workers)]] if workers else None
        return self._client.scatter([self._compute(task)], workers=chosen, hash=False)[0]


def _alive(future: Any) -> bool:
    return future is not None and future.status in ("pending", "finished")


def _call(function: Callable[..., Any], *inputs: Any) -> Any:
    """Every task goes through here, so that workers import this module and learn the size of a block."""
    return function(*inputs)


def _merge(merge: Callable[..., Any], *parts: Any) -> Any:
    return merge(parts)

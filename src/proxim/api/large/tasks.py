"""Work described once, so that this process or a cluster can run it."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from proxim.api.options import Options
from proxim.engine.progress import ProgressBar
from proxim.engine.schedule import Workers


class Task:
    """A function of other tasks' values. Its value is kept for the next task that needs it, unless `passing`.

    One that is `homebound` reads this process's memory, so a cluster is sent its value.
    """

    def __init__(
        self, function: Callable[..., Any], *inputs: Task, passing: bool = False, homebound: bool = False
    ) -> None:
        self.function, self.inputs, self.passing, self.homebound = function, inputs, passing, homebound


def _itself(value: Any) -> Any:
    return value


class Constant(Task):
    """A value that many tasks need, and that each worker should receive once."""

    def __init__(self, value: Any) -> None:
        super().__init__(partial(_itself, value))


def only(parts: Iterable[Any]) -> Any:
    """The merge of a lone task."""
    (part,) = parts
    return part


class Fold(NamedTuple):
    """Tasks whose values are merged into one. Each function is first given the `Workers` that it may use.

    `merge` takes values in order, and may be handed what it made of runs of 8, 64, ... of them.
    `span` is the part of the job's progress that this stands for.
    """

    tasks: Sequence[Task]
    merge: Callable[[Iterable[Any]], Any] = only
    span: tuple[float, float] = (0, 1)


def joined(parts: Iterable[list[Any]]) -> list[Any]:
    """The merge that keeps everything."""
    return [item for part in parts for item in part]


class Runner:
    """Runs one task after another in this process, each on all its threads."""

    slots = 1
    """How many tasks run at once."""
    is_remote = False

    def __init__(self, threads: int | None, progress: ProgressBar) -> None:
        self.threads, self.progress = threads, progress
        # Enough for a tile's two sides, and the blocks from which one of them was cut.
        self._recent = lru_cache(maxsize=4)(self._compute)

    def close(self) -> None:
        """Let go of the blocks that were kept, and of the progress bar."""
        self.progress.close()
        self._recent.cache_clear()

    def value(self, task: Task) -> Any:
        return self._compute(task) if task.passing or isinstance(task, Constant) else self._recent(task)

    def _compute(self, task: Task, *first: Any) -> Any:
        return task.function(*first, *map(self.value, task.inputs))

    def run(self, folds: Iterable[Fold]) -> Generator[Any]:
        """Yield each fold's value, in order."""
        for fold in folds:
            yield fold.merge(map(partial(self._step, fold), range(len(fold.tasks))))

    def one(self, fold: Fold) -> Any:
        (value,) = self.run([fold])
        return value

    def _step(self, fold: Fold, number: int) -> Any:
        def report(done: float) -> None:
            self.progress(fold.span[0] + (fold.span[1] - fold.span[0]) * (number + done) / len(fold.tasks))

        report(0)
        return self._compute(fold.tasks[number], Workers(self.threads, report))


def runner_for(options: Options) -> Runner:
    """The runner that a call's options ask for. Close it at the end."""
    progress = ProgressBar(options.progress)
    if options.client is None:
        return Runner(options.threads, progress)
    from proxim.api.large.cluster import Cluster

    return Cluster(options.client, progress)

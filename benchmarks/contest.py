"""What a benchmark row is, and how it is timed."""

import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

PAUSE = 0.25  # seconds; the peers' OpenMP and BLAS threads spin for a while after a call
HOPELESS = 2.0  # a peer this many times slower than another after one run gets no more
LONG = 0.8  # seconds; a turn ends early once its runs have taken this long
TURNS = 2  # for each contestant, since a shared machine's speed drifts


class Contest(NamedTuple):
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    agree: Callable[[str, Any, Any], None]
    """Given a peer's name, our answer and the peer's, raises unless they agree."""
    calls: int = 1
    """How many calls make one timed run, for work of microseconds."""


class Row(NamedTuple):
    name: str
    target: float
    build: Callable[[], Contest]


ROWS: list[Row] = []


def add(name, target, build, *arguments, **keywords):
    """Add a row. Its data are made only if it is run."""
    ROWS.append(Row(name, target, partial(build, *arguments, **keywords)))


def close(tolerance):
    """An `agree` for answers that are arrays, to a tolerance that allows for the peer's own rounding."""

    def agree(_, ours, theirs):
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        assert ours.shape == theirs.shape, (ours.shape, theirs.shape)
        assert np.allclose(ours, theirs, rtol=tolerance, atol=tolerance, equal_nan=True), np.abs(ours - theirs).max()

    return agree


def measure(contest, rounds):
    """Our best time, and the name and best time of the fastest peer."""
    answer, first = contest.ours(), {}
    for name, peer in contest.peers.items():
        start = time.perf_counter()
        theirs = peer()
        first[name] = time.perf_counter() - start
        contest.agree(name, answer, theirs)
    del answer, theirs
    rivals = [name for name in first if first[name] < HOPELESS * min(first.values()) + 0.3]
    ours, theirs = math.inf, dict.fromkeys(rivals, math.inf)
    for _ in range(TURNS):
        for name in rivals:
            theirs[name] = min(theirs[name], fastest(contest.peers[name], contest.calls, rounds))
        ours = min(ours, fastest(contest.ours, contest.calls, rounds))
    winner = min(theirs, key=theirs.get)
    return ours, winner, theirs[winner]


def fastest(work, calls, rounds):
    time.sleep(PAUSE)
    times = []
    while len(times) < rounds and sum(times) < LONG:
        start = time.perf_counter()
        for _ in range(calls):
            answer = work()
        times.append(time.perf_counter() - start)
        del answer
    return min(times) / calls

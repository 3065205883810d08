"""The seven commands. Each is a function whose docstring is its help."""

from __future__ import annotations

import shutil
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import proxim
from proxim.cli import flags, inputs, output
from proxim.cli.messages import say, summarize
from proxim.errors import InputError, import_extra
from proxim.results import Matrix
from proxim.results.result import quantity


def matrix(given: Namespace) -> None:
    """Compare every row with every row.

    examples:
      proxim matrix customers.csv --weights income=2 --types 'education=primary<secondary<tertiary'
      proxim matrix customers.csv --columns age,orders -m minkowski --p 3 --standardize z -o distances.npy
      proxim matrix survey.csv -m phi --between columns --missing skip --similarity --plot questions.png
    """
    verb = proxim.Index.similarity_matrix if given.similarity else proxim.Index.distance_matrix
    with _prepared(given) as (index, query):
        output.deliver(partial(verb, index, query, condensed=given.condensed), given)


def neighbors(given: Namespace) -> None:
    """Find each row's nearest rows.

    examples:
      proxim neighbors customers.csv -k 3
      proxim neighbors purchases.csv --id customer --items product -k 2 --similarity
    """
    with _prepared(given) as (index, query):
        output.deliver(partial(index.neighbors, query, **flags.keywords(given, ["k", "kind"])), given)


def pairs(given: Namespace) -> None:
    """Find all pairs of rows within a threshold.

    examples:
      proxim pairs customers.csv --max-distance 0.1
      proxim pairs articles.csv --text text --min-similarity 0.8 --groups
    """
    with _prepared(given) as (index, query):
        search = partial(index.pairs, query, **flags.keywords(given, ["max_distance", "min_similarity"]))
        if given.groups:
            output.write(search().groups(), given)
        else:
            output.deliver(search, given)


def compare(given: Namespace) -> None:
    """Show one pair's value, each column's share and the 2x2 table.

    examples:
      proxim compare customers.csv c01 c04
      proxim compare survey.csv r01 r02 -m jaccard --missing skip
    """
    with _prepared(given) as (index, _):
        output.write(index.explain(*given.rows), given)


@contextmanager
def _prepared(given: Namespace) -> Iterator[tuple[proxim.Index, Any]]:
    """The fitted reference and the query. What was assumed is said now, while long work can still be called off."""
    output.check_targets(given, inputs.paths(given))
    if given.progress is None and (given.quiet or output.shares_terminal(given)):
        given.progress = False
    with nullcontext() if given.scheduler is None else _connected(given.scheduler) as client:
        loaded = inputs.load(given, client)
        if not given.quiet:
            summarize(loaded, given)
        yield loaded.fitted, loaded.query


def _connected(address: str) -> Any:
    distributed = import_extra("distributed", "dask")
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address!r} ({error}). Check --scheduler.") from error


def check(given: Namespace) -> int:
    """Test whether a matrix is a distance, a metric or a similarity.

    The exit status is 0 if the matrix is a valid distance or similarity, whichever it holds, and 1 if it is not or
    its gaps leave that open. A distance need not be a metric to pass, unless --require says so.

    examples:
      proxim check distances.csv
      proxim check distances.csv --require metric
    """
    if given.require and not given.kind:
        given.kind = "similarity" if given.require == "similarity" else "distance"
    read = _read_matrix(given)
    progress = False if given.quiet and given.progress is None else given.progress
    report = proxim.check(read, euclidean=given.euclidean or given.require == "euclidean", progress=progress)
    output.show(repr(report))
    return 0 if getattr(report, f"is_{given.require or report.kind}") else 1


def convert(given: Namespace) -> None:
    """Transform a matrix, draw it or save it in another format.

    Transforms apply in the order in which they are given.

    examples:
      proxim convert distances.csv -o distances.phy
      proxim convert distances.csv --rescale --to-similarity subtract -o similarities.csv
      proxim convert distances.csv --plot map.png --plot-kind map
    """
    output.check_targets(given, inputs.paths(given))
    result = _read_matrix(given)
    for name, arguments in given.steps:
        result = getattr(result, name)(*arguments)
    output.write(result, given)


def _read_matrix(given: Namespace) -> Matrix:
    read = proxim.read_matrix(given.file, kind=given.kind, encoding=given.encoding)
    if not given.quiet and given.kind is None:
        say(f"read as: {quantity(read.kind, read.measure)} (change it with --kind)")
    return read


def measures(given: Namespace) -> None:
    """List the measures, or describe one.

    examples:
      proxim measures
      proxim measures binary
      proxim measures cityblock
    """
    found = proxim.measures(given.name)
    if output.wants_table(given) or (found.detailed and given.format is None):
        output.show(found.to_text(min(shutil.get_terminal_size().columns, 120)))
    else:
        output.show(found.to_markdown() if given.format == "markdown" else found.to_csv(), end="")

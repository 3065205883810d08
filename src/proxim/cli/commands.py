"""The seven commands. Each is a function whose docstring is its help, and a function that declares its flags."""

from __future__ import annotations

import argparse
import inspect
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any, NoReturn

import proxim
from proxim.cli import flags, inputs, output, values
from proxim.cli.messages import say, summarize
from proxim.errors import InputError, suggestion
from proxim.results import Matrix, transforms
from proxim.results.report import CLASSES
from proxim.results.result import Result, quantity

_KINDS = ("distance", "similarity")
_OVERVIEW = """Say how alike the rows of a table are: distances, similarities, nearest neighbors and close pairs.

commands:
{commands}

examples:
  proxim neighbors customers.csv -k 3
  proxim matrix survey.csv -m jaccard --missing skip -o distances.csv
  proxim pairs articles.csv --text text --min-similarity 0.8 --groups

`proxim COMMAND --help` shows a command's flags."""


def matrix(given: Namespace) -> None:
    """Compare every row with every row.

    examples:
      proxim matrix customers.csv --weights income=2 --types 'education=primary<secondary<tertiary'
      proxim matrix customers.csv --columns age,orders -m minkowski --p 3 --standardize z -o distances.npy
      proxim matrix survey.csv -m phi --between columns --missing skip --similarity --plot questions.png
    """
    verb = proxim.Index.similarity_matrix if given.similarity else proxim.Index.distance_matrix
    _answer(given, lambda index, query: verb(index, query, condensed=given.condensed))


def neighbors(given: Namespace) -> None:
    """Find each row's nearest rows.

    examples:
      proxim neighbors customers.csv -k 3
      proxim neighbors purchases.csv --id customer --items product -k 2 --similarity
    """
    _answer(given, lambda index, query: index.neighbors(query, **flags.keywords(given, ["k", "kind"])))


def pairs(given: Namespace) -> None:
    """Find all pairs of rows within a threshold.

    examples:
      proxim pairs customers.csv --max-distance 0.1
      proxim pairs articles.csv --text text --min-similarity 0.8 --groups
    """

    def search(index: proxim.Index, query: Any) -> Result:
        found = index.pairs(query, max_distance=given.max_distance, min_similarity=given.min_similarity)
        return found.groups() if given.groups else found

    _answer(given, search)


def compare(given: Namespace) -> None:
    """Show one pair's value, each column's share and the 2x2 table.

    examples:
      proxim compare customers.csv c01 c04
      proxim compare survey.csv r01 r02 -m jaccard --missing skip
    """
    _answer(given, lambda index, _: index.explain(*given.rows))


def _answer(given: Namespace, verb: Callable[[proxim.Index, Any], Result]) -> None:
    """Read the tables, compute a result and write it."""
    output.check_targets(given, inputs.paths(given), _extensions(given))
    if given.progress is None and (given.quiet or output.is_piped()):
        given.progress = False
    loaded = inputs.load(given)
    result = verb(loaded.fitted, loaded.query)
    if not given.quiet:
        summarize(loaded, given)
    output.write(result, given)


def _extensions(given: Namespace) -> tuple[str, ...]:
    from proxim.files.long_writers import LONG_EXTENSIONS
    from proxim.files.matrix_writers import MATRIX_EXTENSIONS

    return MATRIX_EXTENSIONS if given.run in (matrix, convert) else LONG_EXTENSIONS


def check(given: Namespace) -> int:
    """Test whether a matrix is a distance, a metric or a similarity.

    The exit status is 0 if the matrix is a valid distance or similarity, whichever it holds, and 1 if it is not or
    its gaps leave that open. A distance need not be a metric to pass, unless --require says so.

    examples:
      proxim check distances.csv
      proxim check distances.csv --require metric
    """
    read = _read_matrix(given)
    report = proxim.check(read, euclidean=given.euclidean or given.require == "euclidean")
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
    output.check_targets(given, inputs.paths(given), _extensions(given))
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
        found.write_csv(sys.stdout)


class _Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str, usage: str, epilog: str | None = None) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(prog, usage, description, epilog, formatter_class=formatter, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        hint = " Join a value that starts with - to its flag with =." if "expected one argument" in message else ""
        raise InputError(f"{message.removeprefix('argument ')}.{hint} See {self.prog} --help.")


class _Step(argparse.Action):
    """Adds a transform, named after the flag, to those that come before it."""

    def __call__(self, parser: Any, given: Namespace, arguments: Any, option_string: str | None = None) -> None:
        arguments = [arguments] if isinstance(arguments, str) else arguments or []
        if self.dest == "rescale" and len(arguments) not in (0, 2):
            parser.error("--rescale takes both LOW and HIGH, or neither")
        given.steps = [*given.steps, (self.dest, arguments)]


def _matrix_flags(parser: _Parser) -> None:
    parser.add_argument("--similarity", action="store_true", help="Give similarities, not distances.")
    parser.add_argument("--condensed", action="store_true", help="Hold, and save to .npy, only one half.")
    _output_flags(parser, plot=True)
    _table_flags(parser)


def _neighbors_flags(parser: _Parser) -> None:
    default = inspect.signature(proxim.neighbors).parameters["k"].default
    parser.add_argument("-k", "--k", type=values.whole, metavar="N", help=f"Neighbors per row (default {default}).")
    parser.add_argument("--kind", choices=_KINDS, help="What to report; by default, distances.")
    short = "The same as --kind similarity."
    parser.add_argument("--similarity", dest="kind", action="store_const", const="similarity", help=short)
    _output_flags(parser)
    _table_flags(parser)


def _pairs_flags(parser: _Parser) -> None:
    threshold = parser.add_mutually_exclusive_group(required=True)
    threshold.add_argument("--max-distance", type=values.number, metavar="D", help="Keep pairs at D or less.")
    threshold.add_argument("--min-similarity", type=values.number, metavar="S", help="Keep pairs at S or more.")
    parser.add_argument("--groups", action="store_true", help="List the groups of rows that the pairs link.")
    _output_flags(parser)
    _table_flags(parser)


def _compare_flags(parser: _Parser) -> None:
    _output_flags(parser)
    _table_flags(parser, reference=False)
    parser.add_argument("rows", nargs=2, metavar="ROW", help="A row's label; without labels, its number from 0.")


def _check_flags(parser: _Parser) -> None:
    parser.add_argument("--euclidean", action="store_true", help="Also test whether the distances are Euclidean.")
    parser.add_argument("--require", choices=CLASSES, help="Exit with status 1 unless the matrix is this.")
    _stored_matrix_flags(parser)


def _convert_flags(parser: _Parser) -> None:
    _stored_matrix_flags(parser)
    _output_flags(parser, plot=True)
    parser.set_defaults(steps=[])
    add = parser.add_argument_group("transforms").add_argument
    for kind, methods in (("distance", transforms.TO_DISTANCE), ("similarity", [*transforms.TO_SIMILARITY, "minmax"])):
        add(f"--to-{kind}", action=_Step, nargs="?", metavar="METHOD", help=f"By one of: {', '.join(methods)}.")
    rescale = "Map the given range, or else that of the values, onto 0 to 1."
    add("--rescale", action=_Step, nargs="*", type=values.number, metavar=("LOW", "HIGH"), help=rescale)
    for name in ("absolute", "reverse"):
        add(f"--{name}", action=_Step, nargs=0, help=getattr(Matrix, name).__doc__)


def _measures_flags(parser: _Parser) -> None:
    names = "A measure, by its name here or in another tool; or a family: mixed, numbers, counts or binary."
    parser.add_argument("name", nargs="?", metavar="NAME", help=names)
    _format_flag(parser)


def _table_flags(parser: _Parser, *, reference: bool = True) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="CSV, TSV, xlsx, Parquet, SPSS, .npy or .npz; - is standard input."
    )
    parser.set_defaults(reference=None)
    if reference:
        parser.add_argument("reference", nargs="?", metavar="REFERENCE", help="The rows to compare FILE's rows with.")
    _quiet_flag(parser)
    group = parser.add_argument_group("what to compare")
    part = group.add_mutually_exclusive_group()
    several: dict[str, Any] = {"type": values.listed, "action": "extend", "metavar": "COLUMN,..."}
    part.add_argument("--columns", help="Use only these columns.", **several)
    part.add_argument("--ignore", help="Leave these columns out.", **several)
    part.add_argument("--text", metavar="COLUMN", help="Compare the documents in this column.")
    part.add_argument("--items", metavar="COLUMN", help="With one item per line, compare each --id's set of items.")
    group.add_argument("--weighting", metavar="tfidf|counts", help="How much a document's words count.")
    group.add_argument("--ngrams", type=_lengths, metavar="N[,N]", help="Count runs of N characters, not words.")
    group = parser.add_argument_group("how to compare", "Write ordered levels as --types 'size=small<medium<large'.")
    measure = "See `proxim measures`. By default gower for tables, cosine for texts and jaccard for items."
    group.add_argument("-m", "--measure", default="auto", metavar="NAME", help=measure)
    flags.add_declared(group, flags.OPTIONS)
    group.add_argument("--no-id", dest="id", action="store_const", const=False, help="Take no column for labels.")
    group = parser.add_argument_group("parameters of measures")
    for name, syntax in flags.parameters().items():
        group.add_argument(flags.flag(name), **syntax)
    flags.add_declared(parser.add_argument_group("how to read, where the file does not tell"), flags.FILE_OPTIONS)


def _lengths(text: str) -> int | list[int]:
    lengths = values.each(values.whole)(text)
    return lengths[0] if len(lengths) == 1 else lengths


def _stored_matrix_flags(parser: _Parser) -> None:
    parser.add_argument("file", metavar="MATRIX", help="CSV, TSV, Parquet, .npy, PHYLIP or lsmat; - is standard input.")
    parser.add_argument("--kind", choices=_KINDS, help="What it holds; by default, what its diagonal suggests.")
    flags.add_declared(parser, [each for each in flags.FILE_OPTIONS if each.name == "encoding"])
    _quiet_flag(parser)


def _output_flags(parser: _Parser, *, plot: bool = False) -> None:
    group = parser.add_argument_group("output")
    saving = f"Save as .csv, .tsv, .parquet{', .phy, .lsmat' * plot} or .npy, and print no result."
    group.add_argument("-o", "--out", "--output", type=lambda path: None if path == "-" else path, help=saving)
    _format_flag(group)
    if plot:
        group.add_argument("--plot", metavar="PICTURE", help="Also draw the matrix, as .png, .svg or .pdf.")
        kinds = "A heat map ordered by clustering (default), or a 2-D map."
        group.add_argument("--plot-kind", choices=("heatmap", "map"), default="heatmap", help=kinds)


def _format_flag(group: Any) -> None:
    group.add_argument("--format", choices=("table", "csv"), help="By default a table on a terminal, else CSV.")


def _quiet_flag(parser: _Parser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="Do not say what was assumed, or show progress.")


_COMMANDS: dict[str, tuple[Callable[[Namespace], int | None], Callable[[_Parser], None], str]] = {
    "matrix": (matrix, _matrix_flags, "FILE [REFERENCE]"),
    "neighbors": (neighbors, _neighbors_flags, "FILE [REFERENCE]"),
    "pairs": (pairs, _pairs_flags, "FILE [REFERENCE] (--max-distance D | --min-similarity S)"),
    "compare": (compare, _compare_flags, "FILE ROW ROW"),
    "check": (check, _check_flags, "MATRIX"),
    "convert": (convert, _convert_flags, "MATRIX"),
    "measures": (measures, _measures_flags, "[NAME]"),
}


def parse(words: list[str]) -> Namespace:
    """Read a command line. `run` in the answer is its command; help and the version raise SystemExit."""
    if not words or words[0].startswith("-"):
        _overview(words)
    name = words[0]
    if name not in _COMMANDS:
        raise InputError(f"There is no command {name!r}.{suggestion(name, _COMMANDS)} See proxim --help.")
    run, add_flags, usage = _COMMANDS[name]
    parser = _Parser(f"proxim {name}", inspect.getdoc(run) or "", f"proxim {name} {usage} [flags]")
    parser.set_defaults(run=run)
    add_flags(parser)
    given, unknown = parser.parse_known_intermixed_args(words[1:])
    if unknown:
        hint = suggestion(unknown[0].partition("=")[0], parser._option_string_actions)
        raise InputError(f"proxim {name} does not take {unknown[0]!r}.{hint} See proxim {name} --help.")
    return given


def _overview(words: list[str]) -> NoReturn:
    lines = [f"  {name:<11}{(run.__doc__ or '').partition(chr(10))[0]}" for name, (run, _, _) in _COMMANDS.items()]
    parser = _Parser("proxim", _OVERVIEW.format(commands="\n".join(lines)), "proxim COMMAND ...")
    if "--version" in words:
        from importlib.metadata import version

        print(f"proxim {version('proxim')}")
        parser.exit()
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    parser.parse_known_args(words or ["--help"])
    parser.error("The command comes first, before its flags")

"""What each command takes, and the help that says so."""

from __future__ import annotations

import argparse
import inspect
from argparse import Namespace
from collections.abc import Callable
from typing import Any, NoReturn

import proxim
from proxim.cli import commands, flags, values
from proxim.errors import InputError, suggestion
from proxim.results import Matrix, transforms
from proxim.results.report import CLASSES

_KINDS = ("distance", "similarity")
_SYNONYMS = {"--metric": "--measure", "--method": "--measure", "--sep": "--separator", "--delimiter": "--separator"}
_OVERVIEW = """Say how alike the rows of a table are: distances, similarities, nearest neighbors and close pairs.

commands:
{commands}

examples:
  proxim neighbors customers.csv -k 3
  proxim matrix survey.csv -m jaccard --missing skip -o distances.csv
  proxim pairs articles.csv --text text --min-similarity 0.8 --groups

`proxim COMMAND --help` shows a command's flags."""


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
    _output_flags(parser, for_matrix=True)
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
    flags.add_declared(parser, [each for each in flags.OPTIONS if each.name == "progress"])


def _convert_flags(parser: _Parser) -> None:
    _stored_matrix_flags(parser)
    _output_flags(parser, for_matrix=True)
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
    _format_flag(parser, "markdown")


def _table_flags(parser: _Parser, *, reference: bool = True) -> None:
    formats = "CSV, TSV, xlsx, Parquet, SPSS, .npy, .npz or Zarr; - is standard input."
    parser.add_argument("file", metavar="FILE", help=formats)
    parser.set_defaults(reference=None, scheduler=None)
    if reference:
        parser.add_argument("reference", nargs="?", metavar="REFERENCE", help="The rows to compare FILE's rows with.")
        parser.add_argument("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
    _quiet_flag(parser)
    group = parser.add_argument_group("what to compare")
    part = group.add_mutually_exclusive_group()
    several: dict[str, Any] = {"type": values.listed, "action": "extend", "metavar": "COLUMN,..."}
    part.add_argument("--columns", help="Use only these columns.", **several)
    part.add_argument("--ignore", help="Leave these columns out.", **several)
    part.add_argument("--text", metavar="COLUMN", help="Compare the documents in this column.")
    part.add_argument("--items", metavar="COLUMN", help="With one item per line, compare each --id's set of items.")
    group.add_argument("--weighting", metavar="tfidf|counts", help="How much a document's words count.")
    group.add_argument("--ngrams", type=values.lengths, metavar="N[,N]", help="Count runs of N characters, not words.")
    group = parser.add_argument_group("how to compare", "Write ordered levels as --types 'size=small<medium<large'.")
    measure = "See `proxim measures`. By default gower for tables, cosine for texts and jaccard for items."
    group.add_argument("-m", "--measure", default="auto", metavar="NAME", help=measure)
    flags.add_declared(group, flags.OPTIONS)
    group.add_argument("--no-id", dest="id", action="store_const", const=False, help="Take no column for labels.")
    group = parser.add_argument_group("parameters of measures")
    for name, syntax in flags.parameters().items():
        group.add_argument(*[f"-{name}"] * (len(name) == 1), flags.flag(name), **syntax)
    flags.add_declared(parser.add_argument_group("how to read, where the file does not tell"), flags.FILE_OPTIONS)


def _stored_matrix_flags(parser: _Parser) -> None:
    formats = "CSV, TSV, Parquet, .npy, Zarr, PHYLIP or lsmat; - is standard input."
    parser.add_argument("file", metavar="MATRIX", help=formats)
    parser.add_argument("--kind", choices=_KINDS, help="What it holds; by default, what its diagonal suggests.")
    flags.add_declared(parser, [each for each in flags.FILE_OPTIONS if each.name == "encoding"])
    _quiet_flag(parser)


def _output_flags(parser: _Parser, *, for_matrix: bool = False) -> None:
    group = parser.add_argument_group("output")
    parser.set_defaults(for_matrix=for_matrix, plot=None)
    more = ", .phy, .lsmat, .zarr" * for_matrix
    saving = f"Save as .csv, .tsv, .parquet{more} or .npy, and print no result."
    group.add_argument("-o", "--out", "--output", type=values.target, metavar="OUT", help=saving)
    _format_flag(group)
    if for_matrix:
        group.add_argument("--plot", metavar="PICTURE", help="Also draw the matrix, as .png, .svg or .pdf.")
        kinds = "A heat map ordered by clustering (default), or a 2-D map."
        group.add_argument("--plot-kind", choices=("heatmap", "map"), default="heatmap", help=kinds)


def _format_flag(group: Any, *more: str) -> None:
    group.add_argument("--format", choices=("table", "csv", *more), help="By default a table on a terminal, else CSV.")


def _quiet_flag(parser: _Parser) -> None:
    parser.add_argument("-q", "--quiet", action="store_true", help="Do not say what was assumed, or show progress.")


_COMMANDS: dict[str, tuple[Callable[[Namespace], int | None], Callable[[_Parser], None], str]] = {
    "matrix": (commands.matrix, _matrix_flags, "FILE [REFERENCE]"),
    "neighbors": (commands.neighbors, _neighbors_flags, "FILE [REFERENCE]"),
    "pairs": (commands.pairs, _pairs_flags, "FILE [REFERENCE] (--max-distance D | --min-similarity S)"),
    "compare": (commands.compare, _compare_flags, "FILE ROW ROW"),
    "check": (commands.check, _check_flags, "MATRIX"),
    "convert": (commands.convert, _convert_flags, "MATRIX"),
    "measures": (commands.measures, _measures_flags, "[NAME]"),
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
        typed, known = unknown[0].partition("=")[0], parser._option_string_actions
        hint = suggestion(_SYNONYMS.get(typed, typed), known)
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

"""What goes to standard error: the summary, warnings and errors, as plain lines in the words of the command line."""

from __future__ import annotations

import os
import re
import sys
from argparse import Namespace
from collections import defaultdict
from typing import IO

from proxim.cli import flags
from proxim.cli.inputs import Loaded
from proxim.results.display import plain
from proxim.results.result import counted

_VERB_KEYWORDS = ["measure", "max_distance", "min_similarity", "condensed", "kind", "k", "columns", "ignore", "text"]
_PHRASES = {
    "out= (-o)": "-o",
    "`proxim measures` and proxim.measures() list": "`proxim measures` lists",
    "Leave condensed out": "Leave out --condensed",
    "condensed or dtype": "--condensed or dtype",
    'Use "drop"': "Use --missing drop",
    "present and absent need": "--present and --absent need",
    "Pass a pseudocount": "Pass a --pseudocount",
    "Ask for its similarity": "Ask for its similarity, with --similarity or --min-similarity",
}
_MOST_NAMES = 12


def inert(line: str) -> str:
    """Spell out control characters, so that no terminal obeys them."""
    return line if line.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)


def say(line: str) -> None:
    """Write one line to standard error. If nobody reads that, the work goes on."""
    try:
        if sys.stderr is not None:
            print(inert(line), file=sys.stderr)
    except BrokenPipeError:
        discard(sys.stderr)


def discard(stream: IO[str]) -> None:
    """Point a broken pipe at nothing, since Python flushes it once more on leaving."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def complain(level: str, message: object) -> None:
    """Write a warning or an error."""
    say(f"{level}: {with_flags(str(message))}")


def with_flags(message: str) -> str:
    """Respell the Python keywords in one of the library's messages as flags, and leave quoted values alone."""
    declared = [each.name for each in flags.OPTIONS + flags.FILE_OPTIONS]
    name = "|".join([*declared, *flags.parameters(), *_VERB_KEYWORDS, "ngrams", "weighting"])
    forms = [
        r"""(?P<kept>(?<![\w=])(?:'[^']*'|"[^"]*")|--[\w-]+)""",
        rf" \((?:{name})=(?:[^()]|\([^()]*\))*\)",  # the reader gives both spellings
        rf"""\b(?P<set>{name})=(?:(?P<quote>['"]?)(?P<value>[\w.-]*\w)(?P=quote))?""",
        rf"`(?P<marked>{name})`",
        rf"(?P<subject>(?:^|(?<=parameter ))(?:{name})(?= (?:must|is|has|takes|names)\b|[.:])|(?=\w*_)\b(?:{name})\b)",
    ]

    def respell(found: re.Match[str]) -> str:
        keyword = found["set"] or found["marked"] or found["subject"]
        if not keyword:
            return found["kept"] or ""
        return ("-k" if keyword == "k" else flags.flag(keyword)) + (f" {found['value']}" if found["value"] else "")

    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    return re.sub("|".join(forms), respell, message)


def summarize(loaded: Loaded, given: Namespace) -> None:
    """Say what was assumed: the measure, the labels, each column's type and how the file was read."""
    index, across = loaded.fitted, str(given.between).casefold() == "columns"
    size = counted(len(index), "column" if across else "row")
    chosen = " (change it with -m)" if given.measure == "auto" else ""
    say(f"measure: {index.measure}{chosen}, on {size}{'' if loaded.query is None else ' of reference'}")
    if not across:
        label = loaded.label_column
        say(f"labels: {'row numbers from 0 (name a column with --id)' if label is None else plain(label)}")
        by_type = defaultdict(list)
        for column, column_type in index.types.items():
            by_type[column_type].append(column)
        for column_type, columns in by_type.items():
            more = f" and {len(columns) - _MOST_NAMES:,} more" if len(columns) > _MOST_NAMES else ""
            say(f"{column_type}: {', '.join(map(plain, columns[:_MOST_NAMES]))}{more}")
    if (kept := index._pipeline.reference.kept) is not None:
        say(f"left out: {index._pipeline.reference.total - len(kept):,} with gaps")
    for note in loaded.notes:
        say(f"note: {with_flags(note)}")

"""Errors and warnings speak of flags, and nothing that a user wrote can steer a terminal."""

from pathlib import Path

import numpy as np
import pytest

from proxim.cli.messages import with_flags
from proxim.engine import progress

NUMBERS = "customers.csv --columns age,orders"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("matrx", "Did you mean 'matrix'?"),
        ("-q matrix", "The command comes first"),
        ("matrix", "FILE"),
        ("matrix nothing.csv", "Cannot read nothing.csv"),
        ("matrix customers.csv --simlarity", "Did you mean '--similarity'?"),
        ("matrix customers.csv --metric cosine", "Did you mean '--measure'?"),
        ("matrix customers.csv -m gowr", "Did you mean 'gower'? `proxim measures` lists them all."),
        ("matrix customers.csv -m euclidean", "--measure gower"),
        ("matrix customers.csv --missing skp", "--missing must be one of"),
        ("matrix customers.csv --min-overlap 99", "--min-overlap is 99"),
        ("matrix customers.csv --threads two", "--threads: 'two' is not a whole number"),
        ("matrix customers.csv -p 3", "gower has no parameter --p"),
        ("matrix customers.csv --columns incom", "Did you mean 'income'?"),
        ("matrix customers.csv --types nominal", "--types needs a column for 'nominal'"),
        ("matrix customers.csv --weights age=1 --weights age=2", "--weights names the column 'age' twice"),
        ("matrix customers.csv --present yes", "--present and --absent need"),
        ("matrix customers.csv --decimal x", "--decimal must be point or comma"),
        ("matrix customers.csv -o d.xlsx", "End the name with one of .csv"),
        ("matrix customers.csv -o nowhere/d.csv", "Cannot write nowhere/d.csv"),
        ("matrix customers.csv --plot p.txt", ".png"),
        ("matrix customers.csv customers.csv --condensed", "--condensed"),
        (f"matrix {NUMBERS} -m haversine", "needs the parameter --unit"),
        (f"matrix {NUMBERS} -m mahalanobis --missing skip", "Use --missing drop"),
        ("matrix survey.csv -m jaccard", "pass --missing skip to use"),
        ("matrix survey.csv -m kulczynski_1 --missing skip", "with --similarity"),
        ("matrix headless.csv", "use --no-header;"),
        ("matrix flat.npy", "shape (3,)"),
        ("matrix - -", "only once"),
        ("neighbors customers.csv -k 0", "-k must be"),
        ("neighbors purchases.csv --items product", "--items needs --id"),
        ("neighbors articles.csv --ngrams 3", "--text"),
        ("neighbors articles.csv --text text --ngrams 4,2", "a range such as 2,4"),
        ("pairs customers.csv", "--max-distance --min-similarity"),
        ("compare survey.csv r01 r99", "There is no row 'r99'"),
        ("convert d.csv --rescale 1", "both LOW and HIGH"),
    ],
)
def test_errors(run, line, expected):
    Path("headless.csv").write_text("1,2\n3,4\n")
    np.save("flat.npy", np.ones(3))
    message = run(line).error
    assert expected in message
    assert '="' not in message and "proxim." not in message


def test_users_words_are_not_respelled():
    message = "Column 'min_overlap' holds 'p=3'. Pass missing=\"drop\", or --no-header (header=False)."
    assert with_flags(message) == "Column 'min_overlap' holds 'p=3'. Pass --missing drop, or --no-header."


def test_a_warning_is_one_line_even_when_quiet(run):
    done = run("matrix - -m cosine -q", stdin=b"a,b\n0,0\n1,2\n")
    assert np.isnan(done.matrix[0, 1])
    assert done.err.startswith("warning: cosine is undefined") and done.err.count("\n") == 1


@pytest.mark.parametrize(
    "line",
    [
        "matrix t.csv",
        "matrix t.csv --format csv",
        "neighbors t.csv",
        "pairs t.csv --max-distance 1 --groups --format csv",
        "compare t.csv plain [bold]x",
        "matrix t.csv -m euclidean",
        "check m.csv",
        "matrix \x1b[31m.csv",
    ],
)
def test_text_is_inert_on_a_terminal(run, line):
    Path("t.csv").write_text("id,\x1b[31ma,b\n\x1b[2J\x07,1,\x9b1\nplain,2,\x1b[1m\n[bold]x,4,\u202e\n")
    Path("m.csv").write_text(",\x1b[2J,b\n\x1b[2J,0,1\nb,2,0\n")
    done = run(line, terminal=True)
    assert "\\x1b" in done.out + done.err
    assert (done.out + done.err).replace("\n", "").isprintable()


def test_a_formula_stays_text_in_a_spreadsheet(run):
    assert run("neighbors -", stdin=b"id,a\n=1+1,1\nb,2\n").lines[1][0] == "'=1+1"


def test_a_terminal_gets_the_corners(run):
    np.save("rows.npy", np.arange(400.0).reshape(200, 2))
    lines = run("matrix rows.npy", terminal=True).out.splitlines()
    assert lines[0] == "Matrix: 200 x 200, euclidean distance" and "..." in lines[1]
    assert len(lines) <= 60 and max(map(len, lines)) <= 80


@pytest.mark.parametrize(
    ("name", "cells", "note", "remedy"),
    [
        ("store_id", "1 1 2 2 7 7 9 9", "is named like an identifier", "--types store_id=nominal"),
        ("customer", "11 12 13 14 15 16 17 18", "counts the rows", "--id customer"),
        ("remark", "a b c d e f g g", "seldom repeats", "--ignore remark"),
        ("formula", "? ? ? ? ? ? ? ?", "is empty", "--ignore formula"),
        ("member", "x ? x ? ? x x x", "holds only 'x' and gaps", "--types member=presence --absent ''"),
    ],
)
def test_a_column_that_is_seldom_meant_to_be_measured_gets_a_note(run, name, cells, note, remedy):
    table = f"age,{name}\n" + "".join(f"{at * 7 % 10},{cell}\n" for at, cell in enumerate(cells.split()))
    (line,) = [line for line in run("matrix -", stdin=table.encode()).err.splitlines() if line.startswith("note")]
    assert line.startswith(f"note: column '{name}' {note}") and remedy in line and "(" not in line
    settled = run(f"matrix - {remedy}", stdin=table.encode())
    assert settled.status == 0 and "note" not in settled.err


@pytest.mark.parametrize(("flags", "shown"), [("--progress", True), ("", False)])
def test_check_shows_progress(run, monkeypatch, flags, shown):
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", -1)
    np.save("d.npy", 1 - np.eye(900))
    assert ("%" in run(f"check d.npy -q {flags}").err) == shown

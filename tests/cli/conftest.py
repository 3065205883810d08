"""Commands run in this process, in a scratch folder that holds the example tables."""

import csv
import io
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from proxim.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        assert self.status == 0, self.err
        return list(csv.reader(io.StringIO(self.out)))

    @property
    def matrix(self):
        return np.array([line[1:] for line in self.lines[1:]], float)

    @property
    def error(self):
        """The message of a command that failed cleanly."""
        *before, last = self.err.splitlines()
        assert (self.status, self.out) == (2, "")
        assert last.startswith("error: ") and not any(line.startswith("error") for line in before)
        return last.removeprefix("error: ")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(capsys, monkeypatch):
    def run(line, *, stdin=b"", terminal=False):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        monkeypatch.setattr(sys.stdout, "isatty", lambda: terminal)
        monkeypatch.setenv("COLUMNS", "80")
        monkeypatch.setenv("LINES", "24")
        return Run(main(shlex.split(line)), *capsys.readouterr())

    return run

"""The manual's examples run, each page in one namespace and in a scratch folder that holds the example tables."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

from proxim.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}
EXAMPLE = re.compile(r"^```(python|pycon|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    for folder in (tmp_path, tmp_path / "examples"):
        shutil.copytree(ROOT / "examples", folder, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("LINES", "50")


def run_session(text, namespace, name):
    session, report = doctest.DocTestParser().get_doctest(text, namespace, name, name, 0), []
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(session, out=report.append, clear_globs=False)
    assert result.attempted and not result.failed, "".join(report)
    namespace.update(session.globs)


def run_commands(text, capsys):
    for step in re.split(r"^\$ proxim ", text, flags=re.MULTILINE)[1:]:
        line, _, shown = step.partition("\n")
        capsys.readouterr()
        status = main(shlex.split(line))
        out, err = capsys.readouterr()
        assert status == 0, err
        assert doctest.OutputChecker().check_output(shown, err + out, doctest.ELLIPSIS), err + out


@pytest.mark.parametrize("name", [name for name, text in TEXTS.items() if EXAMPLE.search(text)])
def test_examples(name, scratch, capsys):
    namespace = {"__name__": "__main__"}
    for language, text in EXAMPLE.findall(TEXTS[name]):
        if language == "python":
            exec(compile(text, name, "exec"), namespace)
        elif language == "pycon":
            run_session(text, namespace, name)
        else:
            run_commands(text, capsys)


def test_the_readmes_first_command(scratch, capsys):
    assert main(re.search(r"dev\.py proxim (.*)", TEXTS["README.md"])[1].split()) == 0
    assert capsys.readouterr().out.startswith("row,neighbor,rank,distance\nc01,c02,1,")


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)(?:#([^)]*))?\)", EXAMPLE.sub("", TEXTS[name])):
        target = PAGES[name].parent / (path or name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", TEXTS[target.name], re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], path

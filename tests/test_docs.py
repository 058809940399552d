"""Every example in the README and under docs/ runs, and every relative link leads somewhere.

A page's blocks run from top to bottom in one empty folder and one namespace. `python` blocks are
executed, `pycon` blocks are doctests, and in `console` blocks each `$ peakzoom` or `$ cat` line
must print what is shown below it. `<!-- not run -->` on the line above a block exempts it.
"""

import ast
import doctest
import inspect
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

import peakzoom
from peakzoom.cli import main
from peakzoom.cli.arguments import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_python(code, namespace, label):
    exec(compile(code, label, "exec"), namespace)


def run_pycon(code, namespace, label):
    test = doctest.DocTestParser().get_doctest(code, namespace, label, label, 0)
    report = StringIO()
    outcome = doctest.DocTestRunner(optionflags=FLAGS).run(
        test, out=report.write, clear_globs=False
    )
    namespace.update(test.globs)
    assert not outcome.failed, report.getvalue()


def run_console(code, namespace, label):
    for example in re.split(r"^\$ ", code.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        line, _, shown = example.partition("\n")
        program, *arguments = shlex.split(line, comments=True)
        assert program in ("peakzoom", "cat"), f"{label}: put other programs in an sh block"
        printed = StringIO()
        if program == "cat":
            printed.write(Path(*arguments).read_text(encoding="utf-8-sig"))
        else:
            with redirect_stdout(printed), redirect_stderr(printed):
                status = main(arguments)
            shows_error = shown.startswith(f"peakzoom {arguments[0]}:")
            assert status == shows_error, f"{label}: {line}\n{printed.getvalue()}"
        matches = doctest.OutputChecker().check_output(shown, printed.getvalue(), FLAGS)
        assert matches or not shown.strip(), f"{label}: {line} printed\n{printed.getvalue()}"


RUNNERS = {"python": run_python, "pycon": run_pycon, "console": run_console}


def run_page(text, name):
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        exempt, language, code = block.groups()
        if language in RUNNERS and not exempt:
            line = text.count("\n", 0, block.start()) + 1
            RUNNERS[language](code, namespace, f"{name}, line {line}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_page(page.read_text(encoding="utf-8"), page.name)


@pytest.mark.parametrize(
    "block",
    [
        "```python\nassert False\n```",
        "```pycon\n>>> 1 + 1\n3\n```",
        "```console\n$ peakzoom next nowhere\n```",
        "```console\n$ peakzoom next nowhere\npeakzoom next: other words\n```",
    ],
)
def test_a_wrong_example_fails(block):
    with pytest.raises(AssertionError):
        run_page(block, "example")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_has_every_public_name():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in peakzoom.__all__ if not re.search(rf"`{name}\b", reference)] == []


def test_the_reference_shows_real_parameters_and_defaults():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    calls = re.findall(rf"`({'|'.join(peakzoom.__all__)})\(([^`]*)\)`", reference)
    assert calls
    for name, shown in calls:
        parameters = inspect.signature(getattr(peakzoom, name)).parameters
        for parameter, default in re.findall(r"(\w+)(?:=([^,]+))?", shown):
            assert parameter in parameters, (name, parameter)
            if default:
                assert ast.literal_eval(default) == parameters[parameter].default, (name, parameter)


def test_every_option_is_documented():
    manual = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    commands = build_parser()._subparsers._group_actions[0].choices.values()
    options = {
        option for each in commands for option in re.findall(r"--[\w-]+", each.format_usage())
    }
    assert [option for option in options if f"`{option}" not in manual] == []

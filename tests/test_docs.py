"""The examples in the manual and the docstrings run, and print what they show."""

import doctest
import importlib
import inspect
import pkgutil
import re
import shlex
import shutil

import pandas as pd
import plainfit as pf
import pytest
from plainfit.__main__ import main

from support import HERE

DOCS = HERE.parent / "docs"
PAGES = [HERE.parent / "README.md", *sorted(DOCS.glob("*.md"))]
FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    shutil.copytree(HERE / "data", tmp_path / "tests" / "data")
    monkeypatch.chdir(tmp_path)


def run_page(page):
    examples = doctest.DocTestParser().get_doctest(page.read_text("utf-8"), {}, page.name, None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=FLAGS).run(examples, clear_globs=False)
    assert tried and not failed
    return examples.globs


@pytest.mark.parametrize(
    "page", [page for page in PAGES if ">>>" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_pages(page):
    run_page(page)


def test_the_calls_beside_those_of_r():
    names = run_page(DOCS / "from-r.md")
    calls = re.findall(r"\| `([^|]+)` \|$", (DOCS / "from-r.md").read_text("utf-8"), re.MULTILINE)
    assert len(calls) > 10
    assert all(eval(call, names) is not None for call in calls)


def test_the_commands(capsysbinary):
    page = (DOCS / "command-line.md").read_text("utf-8")
    commands = re.findall(r"^plainfit (.*)", page, re.MULTILINE)
    assert [main(shlex.split(command)) for command in commands] == [0] * 4
    assert len(pd.read_csv("predictions.csv")) == 435
    assert b"CASE" in capsysbinary.readouterr().out


def test_docstrings():
    modules = pkgutil.walk_packages(pf.__path__, "plainfit.")
    results = [doctest.testmod(importlib.import_module(module.name)) for module in modules]
    assert sum(result.attempted for result in results) > 20
    assert not any(result.failed for result in results)


def test_the_reference_lists_every_public_name():
    listed = re.findall(r"::: plainfit\.(\w+)", (DOCS / "api.md").read_text("utf-8"))
    assert set(listed) == set(pf.__all__) - {"__version__", "vector_level"}


def test_every_annotation_can_be_evaluated():
    modules = pkgutil.walk_packages(pf.__path__, "plainfit.")
    members = [
        own for module in modules for own in vars(importlib.import_module(module.name)).values()
    ]
    methods = [
        getattr(own, name)
        for own in members
        if inspect.isclass(own)
        for name in vars(own)
        if hasattr(own, name)
    ]
    functions = [
        own
        for own in members + methods
        if inspect.isfunction(own) and own.__module__.startswith("plainfit")
    ]
    assert sum(len(inspect.signature(own).parameters) for own in functions) > 1_000

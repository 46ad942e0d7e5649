"""The examples and the manual run, and say what is true."""

import inspect
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import glmpy
from tests.oracle.compare import lines

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted(path for path in (ROOT / "examples").glob("*.py") if path.stem != "pictures")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def public():
    return {"np": np, **{name: getattr(glmpy, name) for name in glmpy.__all__}}


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example(path, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(path.parent)
    monkeypatch.setattr(sys, "argv", [str(path), str(tmp_path)])
    runpy.run_path(str(path))
    printed = capsys.readouterr().out
    if path.with_suffix(".R").exists():
        assert lines(printed) == lines((ROOT / "tests/oracle" / f"{path.stem}.txt").read_text("utf-8"))
    else:
        assert "False" not in re.findall(r": (\w+)$", printed, re.MULTILINE)
        assert (tmp_path / f"{path.stem}.png").exists()


@pytest.mark.filterwarnings("ignore:An expected count")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_page(page):
    """Run each block of Python and the Python column of each table, in order. Check the links."""
    text, scope = page.read_text("utf-8"), public()
    for block, table in re.findall(r"```python\n(.*?)```|(^\|[^\n]*\| Python \|\n(?:\|[^\n]*\n)+)", text, re.S | re.M):
        for code in [block] if block else re.findall(r"\| `([^`]+)` \|$", table, re.MULTILINE):
            exec(code, scope)
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()


def test_the_readme_shows_what_the_command_prints():
    cars = glmpy.dataset("mtcars")
    shown = re.search(r"```text\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1]
    printed = str(glmpy.summary(glmpy.glm("am ~ wt + hp", cars, "binomial")))
    assert [line.rstrip() for line in lines(printed)] == lines(shown)


@pytest.mark.parametrize("name", glmpy.__all__)
def test_every_public_name_has_an_example_and_a_reference(name):
    assert ">>> " in inspect.getdoc(getattr(glmpy, name))
    assert re.search(rf"`{name}[`(]", (ROOT / "docs/reference.md").read_text("utf-8"))

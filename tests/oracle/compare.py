"""Run a case's Python, and compare the result with R's answer."""

import contextlib
import io
import re
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import glmpy


@cache
def mixed():
    """A simulated table with a column of each kind."""
    table = pd.read_csv(Path(__file__).with_name("mixed.csv"), dtype={"s": "str"}, parse_dates=["day"])
    table["g"] = pd.Categorical(table["g"], ["west", "east", "north"])
    table["o"] = pd.Categorical(table["o"], ["low", "mid", "high"], ordered=True)
    return table.set_axis(range(1, len(table) + 1))


def printed(work):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        work()
    return out.getvalue()


def run(code, r_warns=False):
    """The value of the last step. A warning fails the case, unless R gives one too."""
    scope = {name: getattr(glmpy, name) for name in glmpy.__all__}
    scope |= {"np": np, "pd": pd, "d": mixed().copy(), "printed": printed, "df": glmpy.df}
    *steps, last = code.split("; ")
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", r"Passing a \w*BlockManager")  # pandas 2.2.0 says it of any subclass
        if r_warns:
            warnings.simplefilter("ignore", glmpy.GlmpyWarning)
        exec("\n".join(steps), scope)
        return eval(last, scope)


def lines(text):
    """What must be R's: everything but the call and glmpy's notes."""
    text = re.sub(r"^(Call|Note|CALL |Fit|Control):.*\n(.+\n)*", "", text + "\n", flags=re.MULTILINE)
    return text.strip("\n").splitlines()


def assert_same(got, answer, rtol):
    if "text" in answer:
        assert lines(str(got)) == lines(answer["text"])
    elif "strings" in answer:
        assert list(got) == answer["strings"]
    else:
        if isinstance(got, pd.DataFrame) and "columns" in answer:
            assert list(got.columns) == answer["columns"]
        if isinstance(got, pd.Series | pd.DataFrame) and "rows" in answer:
            assert list(map(str, got.index)) == answer["rows"]
        want = np.array(answer["values"].split(), dtype=float)
        floor = 1e-3 * rtol * np.abs(want[np.isfinite(want)]).max(initial=0)
        np.testing.assert_allclose(np.asarray(got, dtype=float).ravel(), want, rtol=rtol, atol=floor)

"""Wrong things, passed to every public name, give a GlmpyError that says something."""

import ast
import inspect
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import glmpy
from glmpy import GlmpyError

CARS = glmpy.dataset("mtcars")
FIT = glmpy.glm("am ~ wt + qsec + factor(vs)", CARS.assign(am=np.arange(32) % 2), "binomial")
WRONG = [
    *[None, True, -1, 0, 1.5, 10**30, float("nan"), float("inf"), 2j],
    *["", "nonsense", "y ~ ", b"bytes"],
    *[[], [None], ["a", 1], [[1, 2], [3]], [1.5, -2], {}, {"a": object()}, {1: 2}, {1, 2}],
    *[np.zeros((2, 2, 2)), np.array([]), np.array("a"), pd.Series(["a", None]), pd.DataFrame(), pd.Timestamp(0)],
    *[object(), len, int, lambda: None, FIT, CARS],
]
# A valid value for each argument that has no default, by its name or by its function's too.
VALID = {"fit": FIT, "formula": "am ~ wt", "data": CARS, "scope": "~ . + hp", "path": "absent.csv"}
VALID |= {
    "boot_out": glmpy.boot(CARS.wt, lambda x, rows: x.iloc[rows].mean(), 60),
    "boot.statistic": lambda d, i: i.sum(),
}
VALID |= {"sample.x": 5, "rbinom.prob": 0.5, "train_test_split.data": CARS, "cv_ridge.lambdas": [1], "cv_ridge.K": 2}
VALID |= {"boot.R": 3, "cv_glm.K": 2, "step.trace": 0, "step.scope": None, "drop1.scope": None, "plot.which": 1}
VALID |= {"dataset.package": "datasets", "dataset.name": "cars"}
VALID |= {f"{name}.x": CARS.mpg for name in ("t_test", "cor_test", "shapiro_test", "halfnorm")} | {
    "cor_test.y": CARS.wt,
    "qqnorm.y": CARS.wt,
}
VALID |= {f"{name}.x": [[9, 8], [7, 12]] for name in ("chisq_test", "fisher_test", "prop_table")} | {
    "A": [[1, 2]],
    "xtabs.formula": "~ am",
}
VALID |= {f"{name}.fit": glmpy.aov("mpg ~ factor(am)", CARS) for name in ("bptest", "dwtest", "boxcox", "TukeyHSD")} | {
    "boxcox.plotit": False
}
VALID |= {
    "x_factor": CARS.am,
    "trace_factor": CARS.vs,
    "response": CARS.wt,
    "n": 3,
    "contrasts.x": ["a", "b"],
    "p_adjust.p": [0.1, 0.2],
}
VALID |= {"specs": "~ vs", "means": glmpy.emmeans(FIT, "~ vs"), "hypothesis_matrix": "wt = 0", "g": "wt / qsec"}
for name in ("glmnet", "cv_glmnet", "regsubsets"):
    VALID |= {f"{name}.x": CARS[["wt", "hp"]], f"{name}.y": CARS.mpg}
VALID |= {f"{name}.fit": glmpy.lmer("mpg ~ (1 | cyl)", CARS) for name in ("fixef", "ranef", "VarCorr", "isSingular")}
VALID |= {"lmer.formula": "mpg ~ (1 | cyl)", "glmer.formula": "carb ~ (1 | cyl)", "glmer.family": "poisson"}
FUNCTIONS = [name for name in glmpy.__all__ if inspect.isfunction(getattr(glmpy, name))]


def valid_arguments(name, parameters):
    arguments = {}
    for key, parameter in parameters.items():
        if f"{name}.{key}" in VALID:
            arguments[key] = VALID[f"{name}.{key}"]
        elif parameter.default is parameter.empty or (key == "data" and "formula" in parameters):
            arguments[key] = VALID.get(key, 1)
    return arguments


def calls(name):
    """The function with each argument wrong in turn, and with arguments that it does not have."""
    parameters = inspect.signature(getattr(glmpy, name)).parameters
    named = {key: own for key, own in parameters.items() if own.kind in (own.POSITIONAL_OR_KEYWORD, own.KEYWORD_ONLY)}
    valid = valid_arguments(name, named)
    for wrong in WRONG:
        yield from (((), valid | {key: wrong}) for key in [*named, "no_such_argument"])
        yield (wrong,), {}
        yield (FIT, wrong), {}
        yield (wrong,) * 12, {}
    yield (), {}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_wrong_arguments_are_refused_by_glmpy(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("glmpy.io.packages.CRAN", "no address")
    refusals, others = 0, []
    for args, keywords in calls(name):
        try:
            with warnings.catch_warnings(action="ignore"):
                getattr(glmpy, name)(*args, **keywords)
        except GlmpyError as error:
            assert len(str(error)) > 15
            refusals += 1
        except Exception as error:
            given = [
                f"{key}={value!r:.20}"
                for key, value in [*enumerate(args[:2]), *keywords.items()]
                if value is not FIT and value is not CARS
            ]
            others.append(f"{name}({', '.join(given)}): {error!r:.90}")
    assert not others, "\n".join(others)
    assert refusals >= len(WRONG)


@pytest.mark.parametrize(
    ("call", "keyword"),
    [
        (lambda: glmpy.lm("mpg ~ wt", CARS, singular_ok=False), "singular_ok"),
        (lambda: glmpy.predict(FIT, pred_var=2), "pred_var"),
        (lambda: glmpy.boot(CARS, lambda d, i, **more: 1, strata=CARS.am), "strata"),
        (lambda: glmpy.update(FIT, mustart=1), "mustart"),
        (lambda: glmpy.lm("mpg ~ poly(wt, 2, coefs = 1)", CARS), "coefs"),
    ],
)
def test_an_argument_of_rs_that_is_not_taken_is_refused_by_name(call, keyword):
    with pytest.raises(GlmpyError, match=f"does not take the argument '{keyword}'"):
        call()


@pytest.mark.parametrize(
    ("term", "suggestion"), [("s(wt)", None), ("te(wt)", None), ("sqtr(wt)", "sqrt"), ("WT", "wt")]
)
def test_a_name_is_suggested_only_for_a_likely_typo(term, suggestion):
    with pytest.raises(GlmpyError) as caught:
        glmpy.lm(f"mpg ~ {term}", CARS)
    assert not suggestion or f"Did you mean '{suggestion}'" in str(caught.value)
    assert ("Did you mean" in str(caught.value)) == bool(suggestion)


def test_editors_see_the_names_that_exist():
    stub = ast.parse(Path(glmpy.__file__).with_suffix(".pyi").read_text())
    assert sorted(ast.literal_eval(stub.body[-1].value)) == sorted(glmpy.__all__)
    assert callable(glmpy.df)
    assert "df" not in glmpy.__all__


def test_importing_every_name_loads_no_slow_library():
    code = (
        "import sys; from glmpy import *; print(*{'scipy.stats', 'matplotlib', 'requests', 'dask'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()

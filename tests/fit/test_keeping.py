import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from glmpy import GlmpyError, add1, glm, lm, residuals, step, update


def test_later_edits_do_not_reach_the_fit(d):
    w, columns = d.w.to_numpy().copy(), {"y": d.y.to_numpy().copy(), "x": d.x.to_numpy().copy()}
    large = pd.concat([d] * 1400, ignore_index=True)  # its blocks are views
    fits = lm("y ~ x + g", large), lm("y ~ x", columns, weights=w)
    before = [(residuals(fit), update(fit).coef) for fit in fits]
    large.loc[:, "x"], large.loc[:, "g"], w[:], columns["x"][:] = 0.0, "west", 1, 0
    for fit, (rest, coef) in zip(fits, before):
        assert residuals(fit).equals(rest)
        assert update(fit).coef.equals(coef)


def test_a_pickle_loads_elsewhere_and_holds_only_the_model(d, tmp_path):
    d["secret"], d["hidden"] = "confidential", 1234.5678
    fit = glm("b ~ cube(x) + d$z + g", d, "binomial", env={"cube": lambda v: v**3, "d": d})
    saved = pickle.dumps(fit)
    assert b"confidential" not in saved
    assert np.float64(1234.5678).tobytes() not in saved
    (tmp_path / "fit").write_bytes(saved)
    code = "import pickle; f = pickle.load(open('fit', 'rb')); "
    code += "print(f.summary(), f.drop1(), f.predict({'x': 1, 'z': 0, 'g': 'east'}))"
    out = subprocess.run(
        [sys.executable, "-Xutf8", "-c", code], cwd=tmp_path, capture_output=True, encoding="utf-8", check=True
    )
    assert out.stdout == f"{fit.summary()} {fit.drop1()} {fit.predict({'x': 1, 'z': 0, 'g': 'east'})}\n"


def test_edits_to_a_series_in_scope_do_not_reach_the_fit(d):
    y, other = d.y.copy(), d.copy()
    fit = lm("y ~ other$x")
    before = residuals(fit)
    y.iloc[:], other.loc[:, "x"] = 0.0, 0.0
    assert residuals(fit).equals(before)
    assert residuals(update(fit)).equals(before)


def test_a_pickle_leaves_out_removed_and_rejected_variables(d):
    d["who"] = pd.Categorical(["confidential", "private"] * 24)
    removed, stepped = (
        lm("y ~ . - who - gap", d[["y", "x", "who", "gap"]]),
        step(lm("y ~ x + who + gap", d), k=9, trace=0),
    )
    for fit in (removed, stepped):
        assert b"confidential" not in (saved := pickle.dumps(fit))
        assert add1(pickle.loads(saved), "~ . + z", data=d).equals(add1(lm("y ~ x", d.dropna()), "~ . + z"))


def test_a_loaded_fit_takes_its_table_back(d):
    fit = lm("y ~ x + gap", d)
    loaded = pickle.loads(pickle.dumps(fit))
    assert update(loaded, "~ . - gap").fitted.equals(lm("y ~ x", d).fitted)
    assert add1(loaded, "~ . + z", data=d).equals(add1(fit, "~ . + z"))
    assert step(loaded, "~ . + z", trace=0, data=d).coef.equals(step(fit, "~ . + z", trace=0).coef)
    with pytest.raises(GlmpyError, match="not the table of the fit"):
        add1(loaded, "~ . + z", data=d[::-1])


def test_a_number_does_not_pick_a_coefficient(cars):
    with pytest.raises(GlmpyError, match=r"\.iloc\[0\]"):
        lm("mpg ~ wt", cars).coef[1]


def test_edits_in_place_to_factors_and_nullable_columns_do_not_reach_the_fit(d):
    large = pd.concat([d] * 1400, ignore_index=True).astype({"k": "Int64", "z": "Float64"})
    fit = lm("y ~ k + z + g", large)
    before = update(fit).coef
    large["g"].array[:500], large["k"].array[:500], large["z"].array[:500] = "west", 9, 0.5
    assert update(fit).coef.equals(before)
    assert fit.predict().equals(update(fit).fitted)

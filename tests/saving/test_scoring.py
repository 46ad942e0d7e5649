"""Scoring: levels that the fit has not seen, and the command line."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glmpy
from glmpy import GlmpyError, lm, predict
from glmpy.cli import main
from tests.oracle.compare import mixed
from tests.saving.models import MODELS, fit_of


def with_stranger(column, stranger):
    rows = mixed()[:4].astype({column: object})
    rows.loc[2, column] = stranger
    return rows.infer_objects()


@pytest.mark.parametrize("kind", ["lm", "logistic", "multinom", "polr", "hurdle", "lmer", "glmnet", "cv_glmnet"])
def test_only_the_row_with_a_new_level_is_missing(kind):
    fit, rows = fit_of(MODELS[kind](mixed())), with_stranger("h", "new")
    with pytest.raises(GlmpyError, match="unseen='na'"):
        predict(fit, rows)
    found = predict(fit, rows, unseen="na")
    assert found.loc[[2]].isna().all(axis=None)
    assert_array_equal(found.drop(2), predict(fit, rows.drop(2)))


@pytest.mark.parametrize(
    "term, column, stranger",
    [("factor(k)", "k", 99), ("g:x", "g", "?"), ("as.numeric(g)", "g", "?"), ("ave(x, h)", "h", "?")],
)
def test_a_new_level_inside_a_term_is_missing(term, column, stranger):
    found = predict(lm(f"y ~ {term}", mixed()), with_stranger(column, stranger), unseen="na", interval="prediction")
    assert found.isna().all(axis=1).tolist() == [False, True, False, False]


def test_a_new_group_is_missing_unless_it_is_allowed():
    fit, rows = MODELS["lmer"](mixed()), with_stranger("firm", 999)
    assert predict(fit, rows, unseen="na").isna().tolist() == [False, True, False, False]
    assert predict(fit, rows, unseen="na", allow_new_levels=True).notna().all()


@pytest.fixture
def files(tmp_path, capsys):
    model, new = str(tmp_path / "m.glmpy"), tmp_path / "new.csv"
    assert main(["breaks ~ wool + tension", "warpbreaks", "--family", "poisson", "--save", model]) == 0
    assert "Coefficients:" in capsys.readouterr().out
    new.write_text('wool,tension,=note,loss\nA,L,"=1+1",-1\nB,Z,@SUM(A1),2\nB,H,"a\r=b",3\n', newline="")
    return model, str(new)


def test_a_file_is_scored_and_its_text_stays_text(files, capsys):
    assert main(["predict", *files]) == 2
    assert "has not seen" in capsys.readouterr().err
    assert main(["predict", *files, "--unseen", "na"]) == 0
    header, *rows = csv.reader(io.StringIO(capsys.readouterr().out, newline=""))
    assert header == ["wool", "tension", "'=note", "loss", "_fit"]
    assert [row[2:4] for row in rows[:2]] == [["'=1+1", "-1"], ["'@SUM(A1)", "2"]]
    fit = glmpy.glm("breaks ~ wool + tension", glmpy.dataset("warpbreaks"), "poisson")
    first, last = predict(fit, {"wool": ["A", "B"], "tension": ["L", "H"]}, "response")
    assert_allclose([float(row[-1] or "nan") for row in rows], [first, np.nan, last], rtol=1e-14)


def test_an_id_keeps_its_leading_zeros(files, tmp_path, capsys):
    (tmp_path / "ids.csv").write_text("id;wool;tension;size\n007;A;L;1,5\n010;B;H;-2\n")
    assert main(["predict", files[0], str(tmp_path / "ids.csv")]) == 0
    rows = list(csv.reader(io.StringIO(capsys.readouterr().out)))
    assert [row[:4] for row in rows[1:]] == [["007", "A", "L", "1.5"], ["010", "B", "H", "-2.0"]]


def test_scores_go_to_a_file_but_never_over_an_input(files, tmp_path, capsys):
    output = str(tmp_path / "out.csv")
    assert main(["predict", files[0], "warpbreaks", "--interval", "confidence", "--output", output]) == 0
    assert list(pd.read_csv(output)) == ["breaks", "wool", "tension", "_fit", "_lwr", "_upr"]
    assert main(["predict", *files, "--unseen", "na", "--output", files[1]]) == 2
    assert main(["loss ~ 1", files[1], "--save", files[1]]) == 2
    assert capsys.readouterr().err.count("this command reads") == 2

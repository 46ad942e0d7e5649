"""R's own files, written by files/make.R."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from glmpy import lm, nobs, read_data

FILES = Path(__file__).parent / "files"


@pytest.fixture(scope="module")
def kinds():
    return read_data(FILES / "kinds.rds")


def test_series_and_scaled_columns_are_numbers(kinds):
    assert kinds.series.tolist() == [3, 1, 4, 1, 5, 9]
    assert_allclose(kinds.scaled, (kinds.y - kinds.y.mean()) / kinds.y.std())


def test_missing_text_and_a_level_for_missing_values(kinds):
    assert kinds.text.isna().tolist()[:2] == [False, True]
    fit = lm("y ~ with_na", kinds)
    assert (nobs(fit), fit.coef.index[-1]) == (6, "with_naNA")


def test_contrasts_are_kept(kinds):
    assert lm("y ~ coded", kinds).coef.equals(lm("y ~ coded", kinds, contrasts={"coded": "contr.sum"}).coef)


def test_times_keep_their_zone(kinds):
    assert kinds.when.iloc[0] == pd.Timestamp("2024-07-01 09:30", tz="America/New_York")
    assert kinds.when.iloc[0].hour == 9


def test_declared_missing_values(kinds):
    assert_allclose(kinds.declared, [1, 2, np.nan, 4, 5, np.nan])


def test_a_workspace_with_other_objects():
    assert read_data(FILES / "workspace.RData").columns.tolist() == ["y"]

"""The same data gives the same model, whichever way it arrives."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from glmpy import GlmpyError, lm, read_data, sample, set_seed


def test_categories_that_dask_does_not_know(d):
    lazy = dd.from_pandas(d.sort_values("s", ascending=False), 4, sort=False).astype({"s": "category"})
    assert lm("y ~ s", lazy).coef.index.equals(lm("y ~ s", d.astype({"s": "category"})).coef.index)


@pytest.mark.parametrize("kind", [pl.Enum(["west", "east", "north"]), pl.Categorical])
def test_polars_through_parquet(d, tmp_path, kind):
    table = pl.DataFrame({"y": d.y.tolist(), "g": pl.Series(d.g.tolist(), dtype=kind)})
    table.write_parquet(tmp_path / "table.parquet")
    assert lm("y ~ g", read_data(tmp_path / "table.parquet")).coef.equals(lm("y ~ g", table).coef)


def test_intervals_from_pandas_are_an_unordered_factor(d):
    assert_allclose(
        lm("y ~ band", d.assign(band=pd.cut(d.x, [0, 2, 4, 9]))).coef, lm("y ~ cut(x, c(0, 2, 4, 9))", d).coef
    )


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64"])
def test_large_ids_stay_apart(d, dtype):
    table = d.assign(id=(d.k + 2**60).astype(dtype))
    assert_allclose(lm("y ~ factor(id)", table).coef, lm("y ~ factor(k)", d).coef)


@pytest.mark.parametrize("marker", ["?", ".", "n/a", "#DIV/0!"])
def test_a_missing_marker_among_few_numbers_is_refused(d, marker):
    with pytest.raises(GlmpyError, match="na_strings"):
        lm("y ~ k", d.assign(k=d.k.astype(str).mask(d.x > 5, marker)))


def test_a_difference_of_time_stamps_needs_a_unit(d):
    table = d.assign(end=d.day + pd.to_timedelta(d.k, "h"))
    with pytest.raises(GlmpyError, match="units"):
        lm("y ~ I(end - day)", table)
    assert_allclose(lm("y ~ difftime(end, day, units = 'hours')", table).coef, lm("y ~ k", d).coef)


def test_a_shuffled_column_stays_shuffled(d):
    set_seed(3)
    positions = sample(len(d))
    set_seed(3)
    assert np.array_equal(d.assign(x=sample(d.x)).x, d.x.iloc[positions])

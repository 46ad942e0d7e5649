import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from glmpy import GlmpyError, GlmpyWarning, glm, lm, predict, residuals, summary

FORMULA = "y ~ x + gap + g + s + l + day + k"


@pytest.mark.parametrize(
    "convert",
    [
        pd.DataFrame.convert_dtypes,
        lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
        lambda d: d.astype(dict.fromkeys(["x", "gap", "s", "l", "k", "day"], object)),
        lambda d: d.assign(day=d.day.dt.date, k=d.k.astype("uint8"), x=[decimal.Decimal(str(v)) for v in d.x]),
        lambda d: d.assign(day=d.day.dt.tz_localize("Asia/Tokyo"), gap=pd.arrays.SparseArray(d.gap)),
        lambda d: d.set_index([d.h, d.k.rename("n")]),
        lambda d: {**{name: column.tolist() for name, column in d.items()}, "g": d.g.array},
        lambda d: pl.from_pandas(d).with_columns(
            pl.col("g").cast(pl.Enum(d.g.cat.categories)), pl.col("day").cast(pl.Date)
        ),
        pa.Table.from_pandas,
        lambda d: pa.Table.from_pandas(d).to_pandas(types_mapper=pd.ArrowDtype),
    ],
)
def test_every_container_gives_the_same_fit(d, convert):
    want, got = lm(FORMULA, d), lm(FORMULA, convert(d))
    assert list(got.coef.index) == list(want.coef.index)
    assert_allclose(got.coef, want.coef, rtol=1e-9)
    assert_allclose(predict(want, convert(d)), predict(want, d))


def test_integers_do_not_overflow():
    table = pd.DataFrame({"v": np.array([100, 110, 120, 127], dtype="int8"), "y": [1e4, 12100, 14400, 16129]})
    assert_allclose(lm("y ~ 0 + I(v * v)", table).coef, [1])


def test_times_keep_the_unit_of_the_fit(d):
    stamped = d.assign(day=d.day + pd.Timedelta(hours=6))
    days, seconds = lm("y ~ day", d), lm("y ~ day", stamped)
    assert_allclose(seconds.coef["day"] * 86400, days.coef["day"])
    assert "day is counted in days" in str(summary(days))
    assert "day is counted in seconds" in str(summary(seconds))
    midnight = {"day": [datetime.date(2024, 5, 1)]}
    assert_allclose(predict(seconds, midnight), predict(days, midnight) - days.coef["day"] / 4)
    assert_allclose(predict(days, {"day": "2024-05-01"}), predict(days, midnight))


def test_numbers_stored_as_text(d):
    d["stray"], d["commas"] = d.x.astype(str).mask(d.index == 3, "?"), d.x.astype(str).str.replace(".", ",")
    with pytest.raises(GlmpyError, match=r"stray .* except for '\?'"):
        lm("y ~ stray", d)
    with pytest.raises(GlmpyError, match=r"commas .* '\d,\d+'"):
        lm("y ~ commas", d)
    with pytest.warns(GlmpyWarning, match="coercion"):
        assert_allclose(lm("y ~ as.numeric(stray)", d).coef, lm("y ~ x", d.drop(3)).coef)
    assert lm("y ~ factor(stray)", d).rank == d.stray.nunique()
    assert list(lm("y ~ kids", d.assign(kids=d.k.map({1: "1", 2: "2", 3: "3+", 4: "3+"}))).coef.index[1:]) == [
        "kids2",
        "kids3+",
    ]


def test_r_spelling_of_a_column(d):
    assert_allclose(lm("y ~ my.var", d).coef, lm("y ~ `my var`", d).coef)
    assert lm("y ~ . - my.var", d[["y", "x", "my var"]]).rank == 2
    with pytest.raises(GlmpyError, match="could mean any of"):
        lm("y ~ my.var", d.assign(**{"my-var": 1}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "z"}, "negative"),
        ({"weights": "g"}, "one number for each row"),
        ({"weights": [1, 2]}, "2 values"),
        ({"weights": pd.Series(np.ones(48))}, "labels of weights"),
        ({"weights": "0 * x"}, "No rows"),
        ({"offset": "log(k - 1)"}, "infinite"),
        ({"subset": [-1, -2]}, "setdiff1d"),
        ({"subset": [48]}, "from 0 to 47"),
        ({"subset": np.arange(48) % 2}, "astype"),
        ({"subset": "g == 'west'"}, "only the level 'west'"),
        ({"na_action": "na.fail"}, "gap has missing"),
        ({"contrasts": {"x": "contr.sum"}}, "factors are: 'g'"),
        ({"contrasts": {"g": np.eye(2)}}, "needs 3 rows"),
        ({"start": [0]}, "start needs 5"),
        ({"family": "poison"}, "Did you mean 'poisson'"),
        ({"family": "binomial"}, "between 0 and 1"),
        ({"method": "newton"}, "choose one of"),
        ({"maxit": 0}, "whole number"),
    ],
)
def test_bad_arguments(d, options, message):
    with pytest.raises(GlmpyError, match=message):
        glm("y ~ x + g + gap", d, **options)


def test_r_order_of_arguments_is_named(d):
    with pytest.raises(GlmpyError, match="data comes second"):
        glm("b ~ x", "binomial", d)


def test_subsets(d):
    want = lm("y ~ x", d[:10]).coef
    for subset in ("1:10", range(10), d.index[:10], d.index <= 10, pd.Series(d.index <= 10, d.index)[::-1]):
        assert_allclose(lm("y ~ x", d, subset=subset).coef, want)
    assert lm("y ~ x", d, subset=[0, 0, 1, 2]).fitted.index.tolist() == [1, 1, 2, 3]
    assert lm("y ~ log(k - 1)", d, subset="k > 1").converged  # the infinite values are in other rows


def test_fractional_counts_warn(d):
    with pytest.warns(GlmpyWarning, match="non-integer #successes"):
        glm("r / m ~ x", d, "binomial")
    with pytest.warns(GlmpyWarning, match="non-integer counts"):
        assert glm("y ~ x", d, "poisson").aic == np.inf


def test_exclude_pads_results(d):
    fit = lm("y ~ gap", d, na_action="exclude")
    for result in (residuals(fit), fit.fitted, predict(fit), fit.rstandard()):
        assert result.isna().equals(d.gap.isna())

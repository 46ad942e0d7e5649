import pickle
from itertools import pairwise
from unittest import mock

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import glmpy
from glmpy import GlmpyError, SeparationWarning, glm, lm, predict, summary
from glmpy.engine.cluster import DaskRows
from glmpy.fit.fitted import unwrap


def make_table(rows=600):
    """Sorted by x. The level "late" is only in the last rows, and "gone" only in incomplete ones."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": np.sort(rng.uniform(0, 5, rows)), "z": rng.normal(size=rows), "u": rng.normal(size=rows)}
    )
    table["g"] = np.where(table.index >= rows - 25, "late", rng.choice(["b", "A", "c"], rows))
    table.loc[[3, 250], ["z", "g"]] = np.nan, "gone"
    table["k"], table["w"] = rng.integers(1, 5, rows), rng.integers(0, 3, rows)
    table["o"] = pd.Categorical(rng.choice(["lo", "hi", "mid"], rows), ["lo", "mid", "hi"], ordered=True)
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, rows), "D")
    table["y"], table["n"] = table.x / 2 + rng.normal(size=rows), rng.poisson(1 + table.x)
    return table.assign(b=np.where(table.y > 1.2, "yes", "no"), unused="text")


TABLE = make_table()


def partitioned(table=TABLE):
    cuts = [0, 0, 200, 201, 201, 450, len(table)]
    return dd.from_map(lambda span: table.iloc[slice(*span)], list(pairwise(cuts)), meta=table[:0])


def start_cluster():
    return LocalCluster(n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None)


def assert_same(got, want):
    assert list(got.coef.index) == list(want.coef.index)
    for key in ("coef", "se", "deviance", "null_deviance", "aic", "df_residual"):
        assert_allclose(getattr(got, key), getattr(want, key), rtol=1e-8)


MODELS = [
    ("y ~ poly(x, 3) + g * z + o", {}),
    ("y ~ scale(x) + I((z - mean(z, na.rm = TRUE)) / sd(z, na.rm = TRUE)) + cut(u, 4) + day", {"weights": "w"}),
    ("b ~ bs(x, knots = c(2, 3)) + factor(k) + relevel(factor(g), 'c') + z", {"family": "binomial", "subset": "k > 1"}),
    ("n ~ x + I(2 * x) + as.numeric(o) + np.exp(u) + offset(z / 9)", {"family": "quasipoisson", "offset": "log(k)"}),
    ("cbind(n, k) ~ x + interaction(o, k > 2)", {"family": glmpy.binomial("probit")}),
    ("b ~ x + g", {"family": "binomial", "penalty": glmpy.ridge(5)}),
    ("y ~ x + u", {"prior": glmpy.normal_prior(0.1)}),
    ("n ~ x + u", {"family": "poisson", "method": "gd"}),
    ("b ~ x", {"family": "binomial", "method": "firth"}),
]


@pytest.mark.parametrize(("formula", "options"), MODELS, ids=[formula for formula, _ in MODELS])
def test_fits_equal_those_in_memory(formula, options):
    assert_same(glm(formula, partitioned(), **options), glm(formula, TABLE, **options))


def test_verbs_equal_those_in_memory():
    data = partitioned()
    got, want = (glm("b ~ x + z + g", table, "binomial", weights="w") for table in (data, TABLE))
    for verb in ("anova", "drop1", "confint", "vcovHC", "prediction_error", "vif"):
        assert_allclose(getattr(got, verb)(), getattr(want, verb)(), rtol=1e-8)
    assert_same(*(fit.step("~ . + u + k", trace=0) for fit in (got, want)))
    assert_allclose(got.prediction_error(data, "log"), want.prediction_error(TABLE, "log"))
    lazy = got.fitted, got.residuals(), got.predict(data, "response"), got.hatvalues()
    for series, values in zip(lazy, (want.fitted, want.residuals(), want.predict(TABLE, "response"), want.hatvalues())):
        assert isinstance(series, dd.Series)
        pd.testing.assert_series_equal(series.compute(), values, check_index_type=False)
    assert got.predict(data, "class").compute().equals(want.predict(TABLE, "class"))


def test_the_summary_of_lm_has_exact_quartiles():
    got, want = (str(summary(lm("y ~ .", data[["y", "x", "z"]], weights=data.w))) for data in (partitioned(), TABLE))
    assert got == want


def test_separation():
    table = TABLE.assign(n=TABLE.n * (TABLE.g != "late"))
    with pytest.warns(SeparationWarning):
        assert glm("n ~ g + z", partitioned(table), "poisson").separation.to_dict() == {"glate": -1}


@pytest.mark.parametrize("term", ["ns(x, df = 4)", "I(x > median(x))", "own(x)", "I(x - x[1])", "outside"])
def test_what_needs_all_rows_is_refused(term):
    with pytest.raises(GlmpyError, match="Give the knots|Compute it|Make it a column"):
        lm(f"y ~ {term}", partitioned(), env={"own": lambda v: v - v.mean(), "outside": np.ones(200)})


@pytest.mark.parametrize("verb", ["model_matrix", "model_frame", "hat_matrix", "plot", "augment", "vcovCL"])
def test_verbs_that_would_collect_the_rows_refuse(verb):
    with pytest.raises(GlmpyError, match="not supported"):
        getattr(glmpy, verb)(lm("y ~ x", partitioned()))


def test_only_the_used_columns_are_read(tmp_path):
    partitioned().to_parquet(tmp_path)
    fit = glm("b ~ x + o", dd.read_parquet(tmp_path), "binomial", subset="k > 1")
    assert list(unwrap(fit).sample.lazy.columns) == ["x", "k", "o", "b"]
    assert_same(fit, glm("b ~ x + o", TABLE, "binomial", subset="k > 1"))


def test_a_real_cluster(tmp_path):
    partitioned().to_parquet(tmp_path)
    formula, passes, reduce = "b ~ poly(x, 2) + g + z", [], DaskRows.reduce
    want = glm(formula, TABLE, "binomial")
    with start_cluster() as cluster, Client(cluster) as client:
        data = dd.read_parquet(tmp_path)
        fit = glm(formula, data, "binomial")
        assert_same(fit, want)
        assert_allclose(fit.drop1(), want.drop1(), rtol=1e-8)
        linear = lm("y ~ x", data)

        def restart_a_worker(rows, work):
            passes.append(work)
            if len(passes) == 4:
                client.restart_workers([max(held := client.has_what(), key=lambda worker: len(held[worker]))])
            return reduce(rows, work)

        with mock.patch.object(DaskRows, "reduce", restart_a_worker):
            survivor = glm(formula, data, "binomial")
        assert len(passes) > 5
        assert survivor.coef.equals(fit.coef)
        saved = pickle.dumps(fit)
    for closed in (fit, pickle.loads(saved)):
        assert_allclose(predict(closed, TABLE[4:9], se_fit=True), predict(want, TABLE[4:9], se_fit=True), rtol=1e-8)
        assert_allclose(summary(closed).aic, want.aic)
    assert_allclose(linear.null_deviance, lm("y ~ x", TABLE).null_deviance)  # read again, without the cluster

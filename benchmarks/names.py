"""Each public name that `verbs.py` leaves out, beside R; and each model through each interface.

python benchmarks/names.py [--interfaces] [--rows 200 20000 200000] [--only WORD]
"""

import argparse
import contextlib
import io
import re
import tempfile
import warnings
from functools import partial
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars
import pyarrow
from common import duration, median_time, simulate
from tabulate import tabulate
from verbs import SELECTION, VERBS, compare, print_comparison

import glmpy
from glmpy.cli import main as command
from glmpy.sklearn import FormulaClassifier, FormulaRegressor

TERMS = "x0 + x1 + x2 + f0"
FITS = {  # each in Python and in R
    "lin": (f"lm('g ~ {TERMS}', d)", f"lm(g ~ {TERMS}, d)"),
    "fit": (f"glm('y ~ {TERMS}', d, 'binomial')", f"glm(y ~ {TERMS}, binomial, d)"),
    "less": ("glm('y ~ x0 + x1', d, 'binomial')", "glm(y ~ x0 + x1, binomial, d)"),
    "counts": (f"glm('n ~ {TERMS}', d, 'poisson')", f"glm(n ~ {TERMS}, poisson, d)"),
    "ordinal": (f"polr('o ~ {TERMS}', d)", f"polr(o ~ {TERMS}, d)"),
    "mixed": ("lmer('g ~ x0 + (1 | f1)', d)", "lme4::lmer(g ~ x0 + (1 | f1), d)"),
    "cells": ("xtabs('~ f0 + f1', d)", "xtabs(~ f0 + f1, d)"),
    "means": ("emmeans(fit, 'f0')", "emmeans::emmeans(fit, 'f0')"),
    "draws": ("set_seed(1) or boot(less, R=20)", "NULL"),
}
LAWS = {
    **{"norm": "1, 2", "t": "7", "chisq": "4", "f": "3, 20", "binom": "20, 0.3", "pois": "4", "nbinom": "3, 0.4"},
    **{"exp": "2", "gamma": "3, 2", "beta": "2, 5", "unif": "0, 9", "lnorm": "1, 2", "logis": "1, 2"},
}


def law_cases(law, parameters):
    values = "d{}n" if law in ("binom", "pois", "nbinom") else "d{}u"
    columns = {"d": values, "p": values, "q": "d{}u"}
    cases = {
        kind + law: tuple(f"{kind}{law}({column.format(sign)}, {parameters})" for sign in ".$")
        for kind, column in columns.items()
    }
    return cases | {f"r{law}": (f"len(r{law}(len(d), {parameters}))", f"length(r{law}(nrow(d), {parameters}))")}


# The Python, and R's nearest twin. A twin that ends in NULL is timed, but has nothing to compare.
NAMES = {
    **{name: (f"{name}(lin)", f"{name}(lin)") for name in ("AIC", "BIC", "sigma", "nobs", "coef", "vcov", "fitted")},
    **{name: (f"{name}(lin)", f"{name}(lin)") for name in ("deviance", "extractAIC", "resid", "rstandard", "dffits")},
    "logLik": ("float(logLik(fit))", "c(logLik(fit))"),
    "df_residual": ("df_residual(fit)", "df.residual(fit)"),
    "weights": ("weights(fit)", "weights(fit)"),
    "confint_default": ("confint_default(fit)", "confint.default(fit)"),
    "coeftest": ("coeftest(fit, 'HC3')", "lmtest::coeftest(fit, vcovHC)"),
    "model_frame": ("model_frame(fit)", "model.frame(fit); NULL"),
    "model_matrix, a formula": (f"model_matrix('~ {TERMS}', d)", f"model.matrix(~ {TERMS}, d)"),
    "hat_matrix": ("hat_matrix(lm('g ~ x0', d[:200]))", "tcrossprod(qr.Q(lm(g ~ x0, d[1:200, ])$qr))"),
    "contrasts": ("contrasts(d.f1)", "contrasts(d$f1)"),
    **{f"contr_{kind}": (f"contr_{kind}(8)", f"contr.{kind}(8)") for kind in ("treatment", "sum", "helmert", "poly")},
    "simulate": ("simulate(lin, 2, seed=1)", "simulate(lin, 2, seed = 1)"),
    "stepAIC": ("stepAIC(fit, trace=0).coef", "coef(stepAIC(fit, trace = 0))"),
    "quasi": ("glm('n ~ x0', d, quasi(power(0.5), 'mu')).se", "glm(n ~ x0, quasi(power(0.5), 'mu'), d); NULL"),
    "quasibinomial": ("glm('y ~ x0', d, quasibinomial).coef", "coef(glm(y ~ x0, quasibinomial, d))"),
    "gaussian": ("glm('u ~ x0', d, gaussian('log')).coef", "coef(glm(u ~ x0, gaussian('log'), d))"),
    "negative_binomial": ("glm('n ~ x0', d, negative_binomial(2)).coef", "coef(glm(n ~ x0, negative.binomial(2), d))"),
    "tweedie": ("glm('n ~ x0', d, tweedie(1.5, 0)).coef", "coef(glm(n ~ x0, statmod::tweedie(1.5, 0), d))"),
    **{name: (f"glm('y ~ {TERMS}', d, 'binomial', method={name}())", None) for name in ("gd", "sgd")},
    "ridge": (f"glm('y ~ {TERMS}', d, 'binomial', penalty=ridge(1))", None),
    "normal_prior": (f"glm('y ~ {TERMS}', d, 'binomial', prior=normal_prior(4))", None),
    "cv_ridge": ("cv_ridge(d, lin, K=5)", None),
    "multinom": (f"float(logLik(multinom('o ~ {TERMS}', d)))", f"c(logLik(nnet::multinom(o ~ {TERMS}, d)))"),
    "polr": (f"polr('o ~ {TERMS}', d).deviance", f"deviance(polr(o ~ {TERMS}, d, Hess = TRUE))"),
    "brant": ("brant(ordinal)", None),
    **{
        name: (f"float(logLik({name}('n ~ x0 + f0 | x1', d)))", f"c(logLik(pscl::{name}(n ~ x0 + f0 | x1, d)))")
        for name in ("zeroinfl", "hurdle")
    },
    "dispersiontest": ("dispersiontest(counts)", None),
    "lmer": ("fixef(lmer('g ~ x0 + (x0 | f1)', d))", "lme4::fixef(lme4::lmer(g ~ x0 + (x0 | f1), d))"),
    "glmer": ("glmer('y ~ x0 + (1 | f1)', d, 'binomial').se", "lme4::glmer(y ~ x0 + (1 | f1), d, binomial); NULL"),
    "ranef": ("ranef(mixed)['f1']", "lme4::ranef(mixed)$f1"),
    "VarCorr": ("VarCorr(mixed)['vcov']", "as.data.frame(lme4::VarCorr(mixed))$vcov"),
    "isSingular": ("int(isSingular(mixed))", "1 * lme4::isSingular(mixed)"),
    "glmnet": (f"glmnet('g ~ {TERMS}', d).lambda_[0]", f"glmnet::glmnet(model.matrix(~ {TERMS}, d), d$g)$lambda[1]"),
    "cv_glmnet": (f"cv_glmnet('g ~ {TERMS}', d)", f"glmnet::cv.glmnet(model.matrix(~ {TERMS}, d), d$g); NULL"),
    "regsubsets": (f"summary(regsubsets('g ~ {TERMS}', d)).rss", f"summary(leaps::regsubsets(g ~ {TERMS}, d))$rss"),
    "TukeyHSD": ("TukeyHSD(aov('g ~ f1', d))['f1']", "TukeyHSD(aov(g ~ f1, d))$f1[, 1:4]"),
    "bptest": ("bptest(lin).statistic", "lmtest::bptest(lin)$statistic"),
    "dwtest": ("dwtest(lin).statistic", "lmtest::dwtest(lin)$statistic"),
    "boxcox": ("boxcox(lm('u ~ x0', d), plotit=False).y", "boxcox(u ~ x0, data = d, plotit = FALSE)$y"),
    "linearHypothesis": ("linearHypothesis(fit, 'x0 = x1')", "car::linearHypothesis(fit, 'x0 = x1')"),
    "deltaMethod": ("deltaMethod(less, 'x0 / x1')", "car::deltaMethod(less, 'x0 / x1')"),
    "waldtest": ("waldtest(less, fit)", "lmtest::waldtest(less, fit)"),
    "lrtest": ("lrtest(less, fit)", "lmtest::lrtest(less, fit)"),
    "emmeans": ("emmeans(fit, 'f0')['emmean']", "summary(emmeans::emmeans(fit, 'f0'))$emmean"),
    "pairs": ("pairs(means)['p.value']", "summary(pairs(means))$p.value"),
    "contrast": ("contrast(means, 'poly')['estimate']", "summary(emmeans::contrast(means, 'poly'))$estimate"),
    **{
        name: (f"{name}(fit)['estimate']", f"marginaleffects::{name}(fit, newdata = d)$estimate")
        for name in ("avg_predictions", "avg_comparisons", "avg_slopes")
    },
    "xtabs": ("xtabs('~ f0 + f1', d)", "c(xtabs(~ f0 + f1, d))"),
    "prop_table": ("prop_table(cells, 1)", "c(prop.table(cells, 1))"),
    "addmargins": ("addmargins(cells)", "c(addmargins(cells))"),
    "summary, a table": ("summary(d)", "summary(d); NULL"),
    "t_test": ("t_test('x1 ~ y', d).p_value", "t.test(x1 ~ y, d)$p.value"),
    "cor_test": ("cor_test(d.x0, d.g).estimate", "cor.test(d$x0, d$g)$estimate"),
    "chisq_test": ("chisq_test(d.f0, d.f1).p_value", "chisq.test(d$f0, d$f1)$p.value"),
    "fisher_test": ("fisher_test(d.y, d.u > 0.5).p_value", "fisher.test(d$y, d$u > 0.5)$p.value"),
    "shapiro_test": ("shapiro_test(d.g[:5000]).statistic", "shapiro.test(head(d$g, 5000))$statistic"),
    "p_adjust": ("p_adjust(d.u, 'BH')", "p.adjust(d$u, 'BH')"),
    **{name: case for law, parameters in LAWS.items() for name, case in law_cases(law, parameters).items()},
    "mvrnorm": ("len(mvrnorm(len(d), [0, 0], [[2, 1], [1, 2]]))", "nrow(mvrnorm(nrow(d), c(0, 0), diag(2) + 1))"),
    "boot_ci": ("boot_ci(draws, type='perc')", None),
    "train_test_split": ("train_test_split(d, seed=1, stratify='y')", None),
    "prediction_error": ("prediction_error(lin, d)", "mean((d$g - predict(lin, d))^2)"),
    "confusion_matrix": ("confusion_matrix(fit, d)", "table(predict(fit, d) > 0, d$y); NULL"),
    "regression_table": ("str(regression_table(less, fit))", None),
    "save_model, load_model": ("save_model(fit, path) or load_model(path)", "saveRDS(fit, path); readRDS(path); NULL"),
    "dataset": ("dataset('mtcars')", "data(mtcars); NULL"),
    "qqnorm": ("save(qqnorm(d.g))", "draw(qqnorm(d$g)); NULL"),
    "halfnorm": ("save(halfnorm(d.g))", "draw(faraway::halfnorm(d$g)); NULL"),
    "termplot": ("save(termplot(lin))", "draw({par(mfrow = c(2, 2)); termplot(lin, partial.resid = TRUE)}); NULL"),
    "interaction_plot": ("save(interaction_plot(d.f1, d.f0, d.g))", "draw(interaction.plot(d$f1, d$f0, d$g)); NULL"),
    "plot_fit": ("save(plot_fit(fit, 'x0'))", None),
    "plot_coef": ("save(plot_coef(fit))", None),
    "rootogram": ("save(rootogram(counts))", None),
}
CLASSES = {"Model", "GlmpyError", "GlmpyWarning", "ConvergenceWarning", "SeparationWarning"}

# Each model's formula and options, and the command's for the same fit.
MODELS = {
    "lm": (f"g ~ {TERMS}", {}, []),
    "aov": ("g ~ f0 * f1", {}, None),
    "glm": (f"y ~ {TERMS}", {"family": "binomial"}, ["--family", "binomial"]),
    "glm_nb": (f"n ~ {TERMS}", {}, None),
    "multinom": (f"o ~ {TERMS}", {}, ["--family", "multinomial"]),
    "polr": (f"o ~ {TERMS}", {}, ["--family", "ordinal"]),
    "zeroinfl": (f"n ~ {TERMS} | x1", {}, ["--family", "zeroinfl"]),
    "hurdle": (f"n ~ {TERMS} | x1", {}, ["--family", "hurdle"]),
    "lmer": (f"g ~ {TERMS} + (1 | f1)", {}, []),
    "glmer": (f"y ~ {TERMS} + (1 | f1)", {"family": "binomial"}, ["--family", "binomial"]),
    "glmnet": (f"g ~ {TERMS}", {}, None),
    "cv_glmnet": (f"g ~ {TERMS}", {}, None),
    "regsubsets": (f"g ~ {TERMS}", {}, None),
}
ESTIMATORS = {"lm": FormulaRegressor, "glm": FormulaClassifier, "multinom": FormulaClassifier}


def table_of(rows):
    rng, d = np.random.default_rng(5), simulate("binomial", rows, 3, (4, 8 if rows < 1000 else 30), 6, awkward=True)
    z = (d.x0 - d.x0.mean()) / d.x0.std()
    d["g"] = z + rng.normal(size=rows) + rng.normal(size=30)[d.f1.cat.codes] * (1 + z / 2)
    d["u"] = rng.random(rows)
    d["n"] = rng.negative_binomial(9, 9 / (9 + np.exp(1 + z / 3))) * (rng.random(rows) > 0.3)
    d["o"] = pd.qcut(z + rng.logistic(size=rows), 3, labels=list("abc"))
    return d


def check_coverage():
    code = " ".join(python for cases in (VERBS, SELECTION, NAMES) for python, _ in cases.values())
    untimed = set(glmpy.__all__) - set(re.findall(r"\w+", code)) - CLASSES
    if untimed:
        raise SystemExit(f"No case times {', '.join(sorted(untimed))}.")


def names(rows, only, folder):
    d, path = table_of(rows), Path(folder, "model")
    scope = {name: getattr(glmpy, name) for name in [*glmpy.__all__, "df"]} | {"d": d, "path": path}
    for name, (python, _) in FITS.items():
        scope[name] = eval(python, scope)
    setup = [f"{name} <- {r}" for name, (_, r) in FITS.items()]
    setup += ["path <- tempfile()", "draw <- function(picture) { png(path); picture; dev.off() }"]
    return compare({name: case for name, case in NAMES.items() if only in name}, d, scope, "; ".join(setup))


def run_command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()):
        if command(list(map(str, arguments))):
            raise SystemExit(f"The command failed on {arguments}.")


def interfaces(rows, folder):
    """Each model's time through each interface. A blank has no such interface, and a refusal says so."""
    d, path = table_of(rows), Path(folder, "d.parquet")
    d.to_parquet(path)
    tables = {
        "pandas": d,
        "dict": {name: column.array for name, column in d.items()},
        "Polars": polars.from_pandas(d).with_columns(
            polars.col("o").cast(polars.String).cast(polars.Enum(list("abc")))
        ),
        "Arrow": pyarrow.Table.from_pandas(d),
        "Dask": dd.from_pandas(d, npartitions=4),
    }
    for name, (formula, options, flags) in MODELS.items():
        work = {kind: partial(getattr(glmpy, name), formula, table, **options) for kind, table in tables.items()}
        if flags is not None:
            work["command"] = partial(run_command, formula, path, *flags)
        if name in ESTIMATORS:
            work["scikit-learn"] = partial(ESTIMATORS[name](f"~ {TERMS}").fit, d.filter(regex="^[xf]"), d[formula[0]])
        yield {"model": name, "rows": f"{rows:,}"} | {kind: time_or_refusal(own) for kind, own in work.items()}


def time_or_refusal(work):
    try:
        return duration(median_time(work, 0.1)[0])
    except glmpy.GlmpyError:
        return "refused"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 20_000, 200_000])
    parser.add_argument("--only", default="", help="names that hold this")
    parser.add_argument("--interfaces", action="store_true", help="the models on each kind of table, and by command")
    args = parser.parse_args()
    check_coverage()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        if args.interfaces:
            print(tabulate([line for rows in args.rows for line in interfaces(rows, folder)], "keys", "github"))
        else:
            print_comparison([names(rows, args.only, folder) for rows in args.rows], args.rows)


if __name__ == "__main__":
    main()

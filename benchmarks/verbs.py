"""Every public verb beside R, on a small and a large table.

python benchmarks/verbs.py [--rows 200 200000] [--only WORD]
python benchmarks/verbs.py --selection
"""

import argparse
import io
import tempfile
import warnings
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import polars
from common import MOST_COMPARED, duration, in_r, median_time, simulate
from tabulate import tabulate

import glmpy

matplotlib.use("Agg")
MODEL = "x0 + x1 + x2 + x3 + x4 + f0"


def fit_pair(left, right=MODEL, family=None):
    if family is None:
        return f"lm('{left} ~ {right}', d).se", f"coef(summary(lm({left} ~ {right}, d)))[, 2]"
    r = f"coef(summary(glm({left} ~ {right}, {family}, d)))[, 2]"
    return f"glm('{left} ~ {right}', d, {family.replace('e.', 'e_')}).se", r


def both(python, r=None):
    return python, r or python.replace("cooks_", "cooks.").replace("model_", "model.")


VERBS = {
    "lm": fit_pair("g"),
    "lm, weights": ("lm('g ~ x0 + f0', d, weights='w').se", "coef(summary(lm(g ~ x0 + f0, d, weights = w)))[, 2]"),
    "lm, missing values": fit_pair("g", MODEL + " + gap"),
    "lm, text column": ("lm('g ~ x0 + text', t).se", "coef(summary(lm(g ~ x0 + text, t)))[, 2]"),
    "lm, polars": (f"lm('g ~ {MODEL}', p).se", fit_pair("g")[1]),
    "lm, splines": fit_pair("g", "bs(x0, df = 6) + ns(x1, 4)"),
    "lm, poly and cut": fit_pair("g", "poly(x0, 4) + cut(x1, 5) + log(w)"),
    "lm, interactions of factors": fit_pair("g", "f1 * f0 + f1:x0"),
    "lm, aliased": fit_pair("g", MODEL + " + I(x0 + x1)"),
    "lm, ill-conditioned": fit_pair("g", MODEL + " + poly(year, 3, raw = TRUE)"),
    "logistic, ill-conditioned": fit_pair("y", MODEL + " + year + I(year^2)", "binomial"),
    "logistic, separated": fit_pair("y", MODEL + " + I(y * (x0 > 1))", "binomial"),
    **{link: fit_pair("y", family=f"binomial('{link}')") for link in ("probit", "cloglog", "cauchit")},
    "Poisson, sqrt link": fit_pair("I(n + 1)", family="poisson('sqrt')"),
    "quasipoisson": fit_pair("n", family="quasipoisson"),
    "Gamma": fit_pair("w", family="Gamma"),
    "inverse Gaussian, log link": fit_pair("w", family="inverse.gaussian('log')"),
    "glm_nb": (f"glm_nb('n ~ {MODEL}', d).se", f"sqrt(diag(vcov(glm.nb(n ~ {MODEL}, d))))"),
    "Firth": (
        f"glm('y ~ {MODEL}', d, 'binomial', method='firth').coef",
        f"coef(logistf::logistf(y ~ {MODEL}, d, pl = FALSE))",
    ),
    "print(summary(lm))": (f"str(summary(lm('g ~ {MODEL}', d)))", f"capture.output(summary(lm(g ~ {MODEL}, d)))"),
    "print(summary(glm))": ("str(summary(fit))", "capture.output(summary(fit))"),
    "predict, one row": both("predict(fit, one, type='response')"),
    "predict, all rows": both("predict(fit, d, type='response')"),
    "predict, intervals": both("predict(lin, d, interval='prediction')"),
    "predict, terms": both("predict(fit, d, type='terms')"),
    **{verb: both(f"{verb}(fit)") for verb in ("residuals", "hatvalues", "rstudent", "cooks_distance", "dfbetas")},
    **{verb: both(f"{verb}(fit)") for verb in ("model_matrix", "anova", "drop1", "confint", "vcovHC")},
    "anova(lm)": both("anova(lin)"),
    "drop1(lm)": both("drop1(lin)"),
    "add1": ("add1(fit, '~ . + w + f1')", "add1(fit, ~ . + w + f1)"),
    "update": ("update(fit, '~ . - x1').coef", "coef(update(fit, ~ . - x1))"),
    "Anova": ("Anova(fit)", "car::Anova(fit)"),
    "vif": ("vif(fit)", "car::vif(fit)"),
    "vcovCL": ("vcovCL(fit, '~ f1')", "vcovCL(fit, cluster = d$f1)"),
    "tidy and glance": ("[glance(fit), tidy(fit)][1]", "broom::glance(fit); broom::tidy(fit)"),
    "augment": ("augment(fit)['_cooksd']", "broom::augment(fit)$.cooksd"),
    "roc": ("roc(fit).auc", "pROC::auc(d$y, fitted(fit), quiet = TRUE)"),
    "cv_glm, 10 folds": ("set_seed(1) or cv_glm(d, fit, K=10).delta", "set.seed(1); cv.glm(d, fit, K = 10)$delta"),
    "sample": ("set_seed(1) or sample(len(d)) + 1", "set.seed(1); sample(nrow(d))"),
    "rnorm": ("set_seed(1) or rnorm(len(d))", "set.seed(1); rnorm(nrow(d))"),
    "plot, saved as PNG": ("save(plot(lin))", "png(tempfile(), 920, 760); par(mfrow = c(2, 2)); plot(lin); dev.off()"),
    "read_data": ("read_data(csv)", "read.csv(csv)"),
}
SELECTION = {
    "step, logistic, 10,000 x 15": ("step(fit, trace=0).coef", "coef(step(fit, trace = 0))"),
    "step, linear, 10,000 x 15": ("step(lin, trace=0).coef", "coef(step(lin, trace = 0))"),
    "confint, 10,000 x 15": ("confint(fit)", "suppressMessages(confint(fit))"),
    "boot(fit, R=200), 10,000 x 15": (
        "set_seed(1) or boot(fit, R=200).t",
        "set.seed(1); boot(d, function(d, i) coef(glm(y ~ ., binomial, d[i, ])), 200)$t",
    ),
    "leave-one-out, logistic, 1,000 x 15": ("cv_glm(few, small).delta", "cv.glm(few, small)$delta"),
}


NOT_COMPARED = {
    "print(summary(lm))": "text, which the tests compare",
    "print(summary(glm))": "text, which the tests compare",
    "plot, saved as PNG": "a picture",
    "logistic, separated": "R prints errors for estimates that have none",
    "lm, ill-conditioned": "R drops the cubic term, which is not aliased",
}
NO_RESULT = "NULL"  # ends a snippet of R that is only timed
AGREEMENT = 1e-3  # R's profile intervals are interpolated, and have about four digits


def agrees(result, in_r):
    """Whether a result's numbers, column by column and without the missing ones, start as R's do."""
    table = pd.DataFrame(np.atleast_1d(result) if np.isscalar(result) else result).select_dtypes("number")
    numbers = table.to_numpy(dtype=float).ravel("F")
    numbers = numbers[~np.isnan(numbers)][:MOST_COMPARED]
    return bool(in_r) and len(numbers) == len(in_r) and np.allclose(numbers, in_r, rtol=AGREEMENT, atol=1e-5)


def save(figure):
    figure.savefig(io.BytesIO())
    matplotlib.pyplot.close(figure)


def compare(cases, table, scope, setup):
    """Each case's time in glmpy and in R."""
    scope = {**{name: getattr(glmpy, name) for name in glmpy.__all__}, "d": table, "save": save, **scope}
    with warnings.catch_warnings(action="ignore"):
        own = {
            name: median_time(partial(eval, compile(code, name, "eval"), scope), 0.3)
            for name, (code, _) in cases.items()
        }
    other = in_r(table, {name: code for name, (_, code) in cases.items() if code}, setup)
    compared = [name for name in other if name not in NOT_COMPARED and not cases[name][1].endswith(NO_RESULT)]
    wrong = [name for name in compared if not agrees(own[name][1], other[name][1])]
    if wrong:
        raise SystemExit(f"glmpy and R disagree on: {'; '.join(wrong)}")
    return {name: (own[name][0], other[name][0] if name in other else None) for name in cases}


def print_comparison(tables, sizes):
    def cells(own, other):
        return [duration(own), *([duration(other), f"{other / own:.1f}x"] if other else ["", ""])]

    headers = [header for rows in sizes for header in (f"{rows:,} rows", "R", "Ratio")]
    lines = [[name, *(cell for table in tables for cell in cells(*table[name]))] for name in tables[0]]
    print(tabulate(lines, ["", *headers], "github"))


def verbs(rows, only):
    rng, d = np.random.default_rng(2), simulate("binomial", rows, 5, (4, 5 if rows < 1000 else 40), seed=1)
    d["g"], d["w"], d["n"] = (
        d.x0 + rng.normal(size=rows),
        rng.gamma(6, size=rows),
        rng.negative_binomial(3, 0.5, rows),
    )
    d["gap"], d["year"] = d.x1.mask(rng.random(rows) < 0.1) ** 2, rng.integers(1990, 2025, rows)
    with tempfile.TemporaryDirectory() as folder:
        d.to_csv(csv := Path(folder, "d.csv"), index=False)
        scope = {"t": d.assign(text=d.f1.astype(str)), "p": polars.from_pandas(d), "one": d[:1], "csv": csv}
        scope |= {"fit": glmpy.glm(f"y ~ {MODEL}", d, "binomial"), "lin": glmpy.lm(f"g ~ {MODEL}", d)}
        setup = f"fit <- glm(y ~ {MODEL}, binomial, d); lin <- lm(g ~ {MODEL}, d); one <- d[1, ]; "
        setup += f"t <- transform(d, text = as.character(f1)); csv <- '{csv.as_posix()}'"
        return compare({name: case for name, case in VERBS.items() if only in name}, d, scope, setup)


def selection():
    d = simulate("binomial", 10_000, 15)
    scope = {"fit": glmpy.glm("y ~ .", d, "binomial"), "lin": glmpy.lm("y ~ .", d), "few": d[:1000]}
    scope["small"] = glmpy.glm("y ~ .", d[:1000], "binomial")
    setup = (
        "fit <- glm(y ~ ., binomial, d); lin <- lm(y ~ ., d); few <- d[1:1000, ]; small <- glm(y ~ ., binomial, few)"
    )
    return compare(SELECTION, d, scope, setup)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 200_000])
    parser.add_argument("--only", default="", help="verbs whose name holds this")
    parser.add_argument("--selection", action="store_true", help="step, confint, boot and leave-one-out")
    args = parser.parse_args()
    if args.selection:
        print_comparison([selection()], [10_000])
    else:
        print_comparison([verbs(rows, args.only) for rows in args.rows], args.rows)


if __name__ == "__main__":
    main()

"""From data frame to coefficients and standard errors, beside whichever peers are installed.

python benchmarks/fits.py [--only WORD] [--chart docs/performance.png]
"""

import argparse
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
from common import duration, in_r, median_time, simulate
from tabulate import tabulate
from threadpoolctl import threadpool_limits

import glmpy

WORKLOADS = {
    "logistic, 120 rows, one factor": ("binomial", 120, 2, (3,)),
    "logistic, 8,000 rows, 8 numbers, two small factors": ("binomial", 8000, 8, (4, 6)),
    "Gaussian, 1,200,000 x 24": ("gaussian", 1_200_000, 24, ()),
    "logistic, 1,200,000 x 24": ("binomial", 1_200_000, 24, ()),
    "logistic, 40,000 x 400": ("binomial", 40_000, 400, ()),
    "Poisson, 800,000 rows, 6 numbers, 12 + 60 + 400 levels": ("poisson", 800_000, 6, (12, 60, 400)),
    "Gaussian, 800,000 rows, 2 numbers, 50,000 + 20 levels": ("gaussian", 800_000, 2, (50_000, 20)),
    "Gaussian, 200,000 rows, 2 numbers, 12,000 + 1,000 levels": ("gaussian", 200_000, 2, (12_000, 1000)),
}
MOST_DENSE = 100  # levels: with more, a dense design would take gigabytes, and the peers are those that need none
MOST_SQUARE = 10_000  # levels: with more, only fixest can fit it
MOST_FOR_QR = 10**7  # values: with more, R's own functions and statsmodels are ten times slower than the others
AGREEMENT = 0.05  # of a standard error, in every coefficient. The peers' default tolerances leave about 0.01


# Each contender returns its coefficients but the intercept, in the order of the columns.


def with_glmpy(table, family):
    fit = glmpy.glm("y ~ .", table, family)
    return fit.coef.to_numpy()[1:], fit.se.to_numpy()[1:]


def with_sklearn(table, family):
    from scipy import sparse
    from sklearn import linear_model, preprocessing

    X, factors = table.drop(columns="y"), table.select_dtypes("category")
    if factors.shape[1] and len(table) > 1000:
        dummies = preprocessing.OneHotEncoder(drop="first").fit_transform(factors.apply(lambda c: c.cat.codes))
        X = sparse.hstack([X.select_dtypes("number").to_numpy(), dummies], format="csr")
    elif factors.shape[1]:
        X = pd.get_dummies(X, drop_first=True, dtype=float)
    model = {
        "gaussian": linear_model.Ridge(0, solver="cholesky"),
        "binomial": linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky"),
        "poisson": linear_model.PoissonRegressor(alpha=0, solver="newton-cholesky"),
    }[family]
    return (model.fit(X, table["y"]).coef_.ravel(),)


def with_glum(table, family):
    from glum import GeneralizedLinearRegressor

    X, model = table.drop(columns="y"), GeneralizedLinearRegressor(family=family, alpha=0, drop_first=True)
    return (model.fit(X, table["y"]).coef_,)  # without its standard errors, which take another pass


def with_statsmodels(table, family):
    import statsmodels.api as sm

    X = sm.add_constant(pd.get_dummies(table.drop(columns="y"), drop_first=True, dtype=float))
    fit = sm.OLS(table["y"], X).fit() if family == "gaussian" else sm.Logit(table["y"], X).fit(disp=0)
    return fit.params.to_numpy()[1:], fit.bse


def peers(table, family):
    """Each peer's time and its coefficients. A Python peer is tried with BLAS on all threads and on one."""
    levels = sum(len(column.cat.categories) for _, column in table.select_dtypes("category").items())
    is_dense, found = levels <= MOST_DENSE, {}
    is_small = is_dense and table.size <= MOST_FOR_QR
    in_python = {"scikit-learn": with_sklearn, "glum": with_glum} | (
        {"statsmodels": with_statsmodels} if is_small else {}
    )
    for name, fit in in_python.items() if levels <= MOST_SQUARE else ():
        try:
            runs = [median_time(partial(fit, table, family), 1)]
        except ImportError:
            continue
        with threadpool_limits(1, "blas"):
            runs.append(median_time(partial(fit, table, family), 1))
        found[name] = min(seconds for seconds, _ in runs), runs[0][1][0]
    numeric, factors = (" + ".join(c for c in table if c[0] == letter) for letter in "xf")
    fixest = "fepois" if family == "poisson" else "feols"
    work = {"fixest": f"fixest::{fixest}(y ~ {numeric} | {factors}, d, nthreads = 0)$coeftable[, 1]"}
    if is_dense:
        work = {"fastglm": f"fastglm::fastglm(model.matrix(y ~ ., d), d$y, {family}(), method = 2)$coefficients[-1]"}
    if is_small:
        model = "lm(y ~ ., d)" if family == "gaussian" else f"glm(y ~ ., {family}, d)"
        work["R"] = f"coef(summary({model}))[-1, 1]"
    return found | in_r(table, work)


def extra_memory(table, family):
    """The peak of what a fit allocates, over the size of the columns."""
    tracemalloc.start()
    with_glmpy(table, family)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / table.memory_usage(index=False).sum()


def chart(ratios, path):
    import matplotlib.pyplot as plt

    figure, ax = plt.subplots(figsize=(8, 3.6), layout="tight")
    bars = ax.barh(list(ratios), [ratio for ratio, _ in ratios.values()], color="#1f5f99")
    ax.bar_label(bars, [f" {ratio:.1f}x {peer}" for ratio, peer in ratios.values()], fontsize="small")
    ax.axvline(1, color="0.4", linewidth=1)
    ax.axvline(2, color="#d1495b", linestyle=":")
    ax.set(xlabel="Speed over the fastest peer's", ylim=ax.get_ylim()[::-1])
    ax.margins(x=0.25)
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="workloads whose name holds this")
    parser.add_argument("--chart", help="where to save a chart")
    args = parser.parse_args()
    rows, ratios = [], {}
    for name, shape in WORKLOADS.items():
        if args.only not in name:
            continue
        table, family = simulate(*shape, awkward=True), shape[0]
        own, (coef, errors) = median_time(partial(with_glmpy, table, family))
        with warnings.catch_warnings(action="ignore"):
            others = peers(table, family)
        for peer, (_, answer) in others.items():
            gap = np.max(np.abs(answer - coef[: len(answer)]) / errors[: len(answer)])  # fixest gives only the slopes
            if not gap <= AGREEMENT:
                raise SystemExit(f"{name}: a coefficient of {peer} is {gap:.3g} standard errors from glmpy's")
        times = sorted((seconds, peer) for peer, (seconds, _) in others.items())
        if times:
            ratios[name] = times[0][0] / own, times[0][1]
        memory = f"{extra_memory(table, family):.2f}x" if len(table) > 10_000 else ""
        ratio = f"{ratios[name][0]:.1f}x" if times else ""
        rows.append([name, duration(own), ", ".join(f"{peer} {duration(s)}" for s, peer in times), ratio, memory])
    print(tabulate(rows, ["Workload", "glmpy", "Peers, fastest first", "Ratio", "Extra memory"], "github"))
    if args.chart:
        chart(ratios, args.chart)


if __name__ == "__main__":
    main()

"""Penalised paths and best subsets, beside their peers. adelie is timed if it is installed.

python benchmarks/paths.py
"""

import importlib.util
from functools import partial

import numpy as np
import pandas as pd
from common import duration, in_r, median_time
from sklearn.linear_model import LassoCV, lasso_path
from tabulate import tabulate

import glmpy

SETUP = "suppressMessages({library(glmnet); library(leaps)}); x <- as.matrix(d[-ncol(d)]); y <- d$y"


def table_for(rows, columns, family):
    """Correlated columns, of which a sixth matter, up to 20."""
    rng = np.random.default_rng(rows)
    X = rng.standard_normal((rows, columns)) + 0.5 * rng.standard_normal((rows, 1))
    used = min(columns // 6 + 1, 20)
    eta = X[:, :used] @ rng.normal(0, 0.5, used)
    y = eta + rng.normal(size=rows) if family == "gaussian" else (eta + rng.logistic(size=rows) > 0) * 1.0
    return X, y, pd.DataFrame(X).add_prefix("x").assign(y=y)


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0)


def in_adelie(X, y, family, folds):
    import adelie

    glm = getattr(adelie.glm, family)(y)
    fit = partial(adelie.cv_grpnet, n_folds=folds, min_ratio=1e-4) if folds else adelie.grpnet
    return fit(np.asfortranarray(standardised(X)), glm, progress_bar=False)


def path_case(rows, columns, family, folds):
    """The answers are the share of deviance explained along the path or, with folds, their mean measure."""
    X, y, d = table_for(rows, columns, family)
    foldid = np.arange(rows) % 10
    if folds:
        own, answer = median_time(lambda: glmpy.cv_glmnet(X, y, family=family, foldid=foldid).cvm)
        code = f"cv.glmnet(x, y, family = '{family}', foldid = (seq_along(y) - 1) %% 10 + 1)$cvm"
    else:
        own, answer = median_time(lambda: glmpy.glmnet(X, y, family).dev_ratio)
        code = f"glmnet(x, y, '{family}')$dev.ratio"
    peers = {}
    for name, (seconds, theirs) in in_r(d, {"glmnet": code}, SETUP).items():
        shared = min(len(theirs), len(answer))  # glmnet stops short of the optimum, so it may end its path elsewhere
        assert shared > 0.8 * len(answer) and np.allclose(answer[:shared], theirs[:shared], rtol=0.03, atol=1e-6)
        peers[name] = seconds
    if family == "gaussian":
        with_folds = partial(LassoCV(cv=10, eps=1e-4, n_jobs=-1).fit, y=y)
        fit = with_folds if folds else partial(lasso_path, y=y - y.mean(), eps=0.01 if columns > rows else 1e-4)
        peers["scikit-learn"] = median_time(lambda: fit(standardised(X)))[0]
    if importlib.util.find_spec("adelie"):
        peers["adelie"] = median_time(partial(in_adelie, X, y, family, folds))[0]
    return f"{'10-fold ' * bool(folds)}{family} lasso, {rows:,} x {columns:,}", own, peers


def subsets_case(rows, columns, largest):
    X, y, d = table_for(rows, columns, "gaussian")
    own, answer = median_time(lambda: glmpy.regsubsets(X, y, nvmax=largest).summary().rss)
    found = in_r(d, {"leaps": f"summary(regsubsets(x, y, nvmax = {largest}))$rss"}, SETUP)
    assert all(np.allclose(answer, theirs) for _, theirs in found.values())
    return f"subsets of {columns}, up to {largest}", own, {name: seconds for name, (seconds, _) in found.items()}


CASES = [
    partial(path_case, 30_000, 120, "gaussian", 10),
    partial(path_case, 15_000, 60, "binomial", 10),
    partial(path_case, 300, 6_000, "gaussian", 0),
    partial(path_case, 250, 20, "gaussian", 10),
    partial(path_case, 250, 20, "binomial", 10),
    partial(subsets_case, 500, 32, 16),
    partial(subsets_case, 250, 19, 19),
]


def main():
    lines = []
    for title, own, peers in (case() for case in CASES):
        times = sorted((seconds, name) for name, seconds in peers.items())
        beside = ", ".join(f"{name} {duration(seconds)}" for seconds, name in times)
        lines.append([title, duration(own), beside, f"{times[0][0] / own:.1f}x" if times else ""])
    print(tabulate(lines, ["", "glmpy", "Peers, fastest first", "Ratio"], "github"))


if __name__ == "__main__":
    main()

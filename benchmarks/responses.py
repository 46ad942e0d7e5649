"""Models of classes and of counts with many zeros, beside their peers.

python benchmarks/responses.py
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import duration, in_r, median_time, simulate
from sklearn.linear_model import LogisticRegression
from tabulate import tabulate

import glmpy


def table_for(model, rows, columns, awkward):
    d = simulate("gaussian", rows, columns, seed=3, awkward=awkward)
    rng = np.random.default_rng(4)
    if model in ("multinom", "polr"):
        return d.assign(y=pd.qcut(d.y, 4, labels=list("abcd")))
    counts = rng.poisson(np.exp(1 + d.x0 / 3) * rng.gamma(3, 1 / 3, rows))
    return d.assign(y=counts * (rng.logistic(size=rows) + d.x1 > -1))


def from_r(call):
    return f"fit <- {call}; vcov(fit); c(logLik(fit))"


def in_glmpy(model, d, options):
    fit = getattr(glmpy, model)("y ~ .", d, **options)
    return fit.se, float(fit.logLik())


def in_scikit_learn(d, awkward):
    X = d.drop(columns="y")
    solver = "newton-cholesky" if awkward else "lbfgs"  # the faster; on awkward columns, L-BFGS does not converge
    return LogisticRegression(C=np.inf, solver=solver).fit(X, d.y.cat.codes), X


class Case(NamedTuple):
    model: str
    rows: int
    columns: int
    dist: str | None = None
    awkward: bool = False  # whether the columns are correlated, and not centred


PEERS = {
    "multinom": {"nnet": "nnet::multinom(y ~ ., d, Hess = TRUE, trace = FALSE)"},
    "polr": {"clm": "ordinal::clm(y ~ ., data = d)", "MASS": "polr(y ~ ., d, Hess = TRUE)"},
    "zeroinfl": {"pscl": "pscl::zeroinfl(y ~ ., d, dist = '{dist}')"},
    "hurdle": {"pscl": "pscl::hurdle(y ~ ., d, dist = '{dist}')"},
}
CASES = [
    Case("multinom", 120_000, 12, awkward=True),
    *(Case(model, rows, columns) for model in ("multinom", "polr") for rows, columns in ((200, 3), (120_000, 12))),
    *(
        Case(model, rows, columns, dist)
        for model, dist in (("zeroinfl", "poisson"), ("zeroinfl", "negbin"), ("hurdle", "negbin"))
        for rows, columns in ((200, 3), (60_000, 8))
    ),
]


def main():
    lines = []
    for model, rows, columns, dist, awkward in CASES:
        d = table_for(model, rows, columns, awkward)
        options = {"dist": dist} if dist else {}
        own, (_, log_likelihood) = median_time(partial(in_glmpy, model, d, options), 0.5)
        is_slow = rows > 1000 and model == "multinom"  # nnet's Hessian is a loop over rows
        work = {name: from_r(call.format(**options)) for name, call in PEERS[model].items() if not is_slow}
        peers = {name: (seconds, found[0]) for name, (seconds, found) in in_r(d, work).items()}
        if model == "multinom":
            seconds, (fit, X) = median_time(partial(in_scikit_learn, d, awkward), 0.5)
            peers["scikit-learn"] = seconds, fit.predict_log_proba(X)[np.arange(rows), d.y.cat.codes].sum()
        for name, (_, theirs) in peers.items():
            assert -1e-6 < log_likelihood - theirs < 1e-4 * abs(theirs), f"{name} disagrees on {model}"
        times = sorted((seconds, name) for name, (seconds, _) in peers.items())
        beside = ", ".join(f"{name} {duration(seconds)}" for seconds, name in times)
        title = ", ".join([model, *options.values(), f"{rows:,} x {columns}"])
        if awkward:
            title += ", correlated"
        lines.append([title, duration(own), beside, f"{times[0][0] / own:.1f}x" if times else ""])
    print(tabulate(lines, ["", "glmpy", "Peers, fastest first", "Ratio"], "github"))


if __name__ == "__main__":
    main()

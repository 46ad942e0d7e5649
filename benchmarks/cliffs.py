"""Awkward designs beside their easy twins. None should cost more than five times as much.

python benchmarks/cliffs.py
"""

from functools import partial

import numpy as np
from common import duration, median_time, simulate
from tabulate import tabulate

from glmpy import drop1, glm, glmer, lm, vcovCL, vcovHC


def with_covariates(table):
    """With a year, and a variable that is constant within the levels of f0."""
    year = np.random.default_rng(1).integers(1990, 2025, len(table))
    return table.assign(year=year, trait=np.cos(table.f0.cat.codes.astype(float)))


def errors(formula, table, family=None):
    return (lm(formula, table) if family is None else glm(formula, table, family)).se


def cases():
    """Each has a name, and the work for the easy twin and for the awkward one."""
    d = simulate("gaussian", 100_000, 1, (60, 60))
    gap = d[(d.f0 != "L007") | (d.f1 != "L009")]
    yield "An empty cell in 60 x 60", *(partial(errors, "y ~ f0 * f1", own) for own in (d, gap))
    d = with_covariates(simulate("gaussian", 200_000, 1, (5000,)))
    yield "A group's own covariate, 5,000 levels", *(partial(errors, f"y ~ {x} + f0", d) for x in ("x0", "trait"))
    codings = "f0", "C(f0, contr.sum)"
    yield "contr.sum, against treatment", *(partial(errors, f"y ~ x0 + {f}", d) for f in codings)
    cubics = "poly(year, 3)", "poly(year, 3, raw = TRUE)"
    d = with_covariates(simulate("poisson", 200_000, 1, (1000, 300)))
    yield "A raw cubic, 1,000 levels", *(partial(errors, f"y ~ {x} + f0", d) for x in cubics)
    yield "The same, Poisson, 300 more levels", *(partial(errors, f"y ~ {x} + f0 + f1", d, "poisson") for x in cubics)
    yield "The same, contr.sum", *(partial(errors, f"y ~ {x} + C(f0, contr.sum)", d) for x in cubics)
    fit = lm("y ~ x0 + f0", d)
    yield "vcovCL, 200,000 clusters against 1,000", partial(vcovCL, fit, "~ f0"), partial(vcovCL, fit)
    d = with_covariates(simulate("binomial", 50_000, 1, (300, 1000)))
    fits = (partial(glmer, f"y ~ {x} + f0 + (1 | f1)", d, "binomial") for x in cubics)
    yield "A raw cubic in glmer, 300 fixed levels", *fits
    d = simulate("gaussian", 200_000, 1, (12_000, 1000))
    nested = d.assign(f1=(d.f0.cat.codes // 12).astype("category"))
    yield "12,000 levels within 1,000, against crossed", *(partial(errors, "y ~ x0 | f0 + f1", t) for t in (d, nested))
    work = partial(errors, "y ~ x0 | f0 + f1", d), partial(vcovHC, lm("y ~ x0 | f0 + f1", d), "HC1")
    yield "vcovHC beside those crossed factors, against the fit", *work
    d = simulate("gaussian", 5000, 800)
    yield "drop1 of 800 terms, against the fit", partial(errors, "y ~ .", d), partial(drop1, lm("y ~ .", d))


if __name__ == "__main__":
    times = [(name, median_time(easy, 0.5)[0], median_time(awkward, 0.5)[0]) for name, easy, awkward in cases()]
    rows = [[name, duration(easy), duration(awkward), f"{awkward / easy:.1f}x"] for name, easy, awkward in times]
    print(tabulate(rows, ["", "Easy twin", "Awkward", "Cost"], "github"))

"""Mixed models, beside their peers. mixedlm-rs and lme-python are timed if they are installed.

python benchmarks/mixed.py
"""

import importlib.util
from functools import partial

import numpy as np
import pandas as pd
from common import duration, in_r, median_time
from tabulate import tabulate

import glmpy


def table_for(rows, groups, others=2, is_binary=False, is_nested=False):
    rng = np.random.default_rng(rows)
    g, x, z = rng.permutation(rows) % groups, *rng.normal(size=(2, rows))
    h = g % others if is_nested else rng.integers(others, size=rows)
    eta = (
        x / 2
        - z / 3
        + rng.normal(0, 0.9, groups)[g]
        + x * rng.normal(0, 0.3, groups)[g]
        + rng.normal(0, 0.6, others)[h]
    )
    y = (eta + rng.logistic(size=rows) > 0) * 1.0 if is_binary else eta + rng.normal(size=rows)
    factors = {
        name: pd.Categorical.from_codes(own, [f"L{k}" for k in range(own.max() + 1)])
        for name, own in (("g", g), ("h", h))
    }
    return pd.DataFrame({"y": y, "x": x, "z": z} | factors)


def in_glmpy(formula, d, is_binary):
    fit = glmpy.glmer(formula, d, "binomial") if is_binary else glmpy.lmer(formula, d)
    return [*fit.fixef(), *fit.se]


def in_mixedlm(formula, d):
    import mixedlm_rs

    fit = mixedlm_rs.mixedlm("y ~ x + z", d, groups=d["g"], re_formula="~ x").fit()
    return [*fit.fe_params, *fit.bse_fe]


def in_lme_python(formula, d, is_binary):
    import lme_python
    import polars as pl

    table = pl.from_pandas(d.astype({"g": str, "h": str}))
    if is_binary:
        return lambda: (fit := lme_python.glmer(formula, table, "binomial")).coefficients + fit.std_errors
    return lambda: (fit := lme_python.lmer(formula, table)).coefficients + fit.std_errors


CASES = [
    ("a slope for each of 3,000 groups", "(x | g)", {"rows": 120_000, "groups": 3000}),
    ("2,500 crossed with 600", "(1 | g) + (1 | h)", {"rows": 60_000, "groups": 2500, "others": 600}),
    ("binary, 1,000 groups", "(1 | g)", {"rows": 40_000, "groups": 1000, "is_binary": True}),
    ("a slope for each of 20 groups", "(x | g)", {"rows": 200, "groups": 20}),
    ("20 crossed with 6", "(1 | g) + (1 | h)", {"rows": 200, "groups": 20, "others": 6}),
    ("binary, 20 groups", "(1 | g)", {"rows": 200, "groups": 20, "is_binary": True}),
]
GROWTH = [
    ("a slope for each group", "(x | g)", lambda rows: table_for(rows, rows // 10)),
    ("two nested factors", "(1 | h/g)", lambda rows: table_for(rows, rows // 10, rows // 50, is_nested=True)),
]


def beside_peers(title, random, options):
    formula, d, is_binary = f"y ~ x + z + {random}", table_for(**options), options.get("is_binary", False)
    own, answer = median_time(partial(in_glmpy, formula, d, is_binary))
    call = f"glmer({formula}, d, binomial)" if is_binary else f"lmer({formula}, d)"
    peers = in_r(d, {"lme4": f"fit <- {call}; c(fixef(fit), sqrt(diag(vcov(fit))))"}, "suppressMessages(library(lme4))")
    is_crossed = "h" in random  # which takes lme-python minutes
    if len(d) > 1000 and not is_crossed and importlib.util.find_spec("lme_python"):
        peers["lme-python"] = median_time(in_lme_python(formula, d, is_binary))
    if len(d) > 1000 and random == "(x | g)" and importlib.util.find_spec("mixedlm_rs"):
        peers["mixedlm-rs"] = median_time(partial(in_mixedlm, formula, d))
    for name, (_, theirs) in peers.items():
        assert np.allclose(answer, theirs, rtol=0, atol=np.tile(answer[3:], 2) * (0.02 if name == "lme4" else 1)), name
    times = sorted((seconds, name) for name, (seconds, _) in peers.items())
    beside = ", ".join(f"{name} {duration(seconds)}" for seconds, name in times)
    return [f"{len(d):,} rows, {title}", duration(own), beside, f"{times[0][0] / own:.1f}x" if times else ""]


def main():
    print(tabulate([beside_peers(*case) for case in CASES], ["", "glmpy", "Peers, fastest first", "Ratio"], "github"))
    lines = []
    for title, random, make in GROWTH:
        times = [
            median_time(partial(in_glmpy, f"y ~ x + z + {random}", make(rows), False))[0] for rows in (10**5, 10**6)
        ]
        lines.append([title, *map(duration, times), f"{times[1] / times[0]:.1f}x"])
    print("", tabulate(lines, ["Ten rows in a group", "100,000 rows", "1,000,000", "Growth"], "github"), sep="\n")


if __name__ == "__main__":
    main()

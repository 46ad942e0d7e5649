"""Average effects beside R's marginaleffects, with their extra memory.

python benchmarks/effects.py [--rows 200000]
"""

import argparse
import tracemalloc
from functools import partial

import numpy as np
from common import duration, in_r, median_time, simulate
from tabulate import tabulate

import glmpy

MODEL = "y ~ x0 * f0 + I(x0^2) + x1 + x2 + x3 + x4"
CASES = {
    "avg_predictions": ("avg_predictions", {"variables": "f0"}),
    "avg_predictions, by 40 groups": ("avg_predictions", {"by": "f1"}),
    "avg_comparisons": ("avg_comparisons", {}),
    "avg_slopes": ("avg_slopes", {}),
}


def extra_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    d = simulate("binomial", parser.parse_args().rows, 5, (4, 40), seed=1)
    fit, used, rows = glmpy.glm(MODEL, d, "binomial"), d.drop(columns="f1").memory_usage().sum(), []
    for name, (verb, options) in CASES.items():
        work = partial(getattr(glmpy, verb), fit, **options)
        own, table = median_time(work)
        arguments = "".join(f", {key} = '{value}'" for key, value in options.items())
        code = f"marginaleffects::{verb}(fit, newdata = d{arguments})$estimate"
        peer = in_r(d, {name: code}, f"fit <- glm({MODEL}, binomial, d); loadNamespace('marginaleffects')").get(name)
        if peer:
            np.testing.assert_allclose(table["estimate"], peer[1], rtol=1e-4, atol=1e-7)
        beside = [duration(peer[0]), f"{peer[0] / own:.1f}x"] if peer else ["", ""]
        rows.append([name, duration(own), *beside, f"{extra_memory(work) / used:.2f}x"])
    print(tabulate(rows, ["", "glmpy", "marginaleffects", "Ratio", "Extra memory"], "github"))


if __name__ == "__main__":
    main()

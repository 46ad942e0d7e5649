"""Small random designs, on which glmpy's criterion must never be worse than lme4's.

python benchmarks/mixed_designs.py [count]
"""

import json
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from common import RSCRIPT

import glmpy

SAME = 1e-4  # of the criterion
RANDOM_PARTS = [
    *["(1 | g)", "(x | g)", "(x || g)", "(x + z | g)", "(0 + f | g)", "(1 | g/h)", "(1 | g) + (1 | k)"],
    *["(x | g) + (1 | k)", "(x | g) + (z | k)", "(x | g/h)", "(1 | g/h) + (0 + z | k)"],
]
MODELS = ["REML", "REML", "ML", "binomial", "poisson"]

# By default lme4 stops glmer's inner iteration early, and its criterion is then off in the third decimal.
_R = """
suppressMessages(library(lme4)); options(warn = -1)
found <- lapply(jsonlite::read_json("jobs.json"), function(job) tryCatch(suppressMessages({
  d <- as.data.frame(lapply(job$data, unlist)); f <- as.formula(job$formula)
  if (job$model %in% c("REML", "ML")) -2 * c(logLik(lmer(f, d, REML = job$model == "REML")))
  else -2 * c(logLik(glmer(f, d, job$model, control = glmerControl(tolPwrss = 1e-12))))
}), error = function(e) NULL))
jsonlite::write_json(found, "out.json", auto_unbox = TRUE, digits = NA, null = "null")
"""


def design(seed):
    """Few groups of unequal size, with variances from none to large, and predictors in any units."""
    rng = np.random.default_rng(seed)
    groups, model = rng.integers(3, 16), MODELS[seed % len(MODELS)]
    rows = groups * rng.integers(7, 14)
    codes = {
        "g": rng.choice(groups, rows, p=rng.dirichlet([4] * groups)),
        "k": rng.integers(rng.integers(3, 9), size=rows),
    }
    codes |= {"h": rng.integers(2, size=rows), "f": rng.integers(3, size=rows)}
    x, z = rng.normal(size=(2, rows))

    def effect(codes):
        return rng.normal(0, rng.choice([0, 0.1, 0.5, 1, 4 if "ML" in model else 1]), codes.max() + 1)[codes]

    g, k = codes["g"], codes["k"]
    eta = x / 2 + effect(g) + x * effect(g) + effect(k) + effect(2 * g + codes["h"]) + z * effect(k) / 2
    if model == "poisson":
        y = rng.poisson(np.exp(eta / 2 + 0.5))
    else:
        y = (eta + rng.logistic(size=rows) > 0) * 1 if model == "binomial" else eta + rng.normal(size=rows)
    x = x * rng.choice([1, 1, 100, 0.01]) + rng.choice([0, 0, 0.5])
    data = {name: [f"L{code}" for code in own] for name, own in codes.items()} | {"x": x, "z": z, "y": y}
    return {
        "formula": f"y ~ x + {rng.choice(RANDOM_PARTS)}",
        "model": model,
        "data": pd.DataFrame(data).to_dict("list"),
    }


def in_lme4(jobs):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "jobs.json").write_text(json.dumps(jobs))
        (folder / "run.R").write_text(_R)
        subprocess.run([RSCRIPT, "run.R"], cwd=folder, check=True, capture_output=True)
        return json.loads((folder / "out.json").read_text())


def in_glmpy(job):
    with warnings.catch_warnings(action="ignore"):
        if "ML" in job["model"]:
            return glmpy.lmer(job["formula"], job["data"], REML=job["model"] == "REML")
        return glmpy.glmer(job["formula"], job["data"], job["model"])


def main(count=600):
    jobs, counts = [design(seed) for seed in range(count)], Counter()
    for seed, (job, theirs) in enumerate(zip(jobs, in_lme4(jobs))):
        try:
            fit = in_glmpy(job)
        except glmpy.GlmpyError:
            counts["refused by both" if theirs is None else "refused by glmpy alone"] += 1
            continue
        gap = np.nan if theirs is None else -2 * fit.logLik() - theirs
        outcome = "lme4 fails" if theirs is None else "worse" if gap > SAME else "better" if gap < -SAME else "equal"
        counts.update([outcome, *["singular"] * fit.isSingular(), *["not converged"] * (not fit.converged)])
        if outcome == "worse" or not fit.converged:
            print(f"seed {seed}, {job['model']}, {job['formula']}: {gap:+.2g}, converged {fit.converged}")
    print(dict(counts))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Timing, simulated tables, and a way to run the same work in R."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

RSCRIPT = os.environ.get("RSCRIPT") or shutil.which("Rscript")
MOST_COMPARED = 2000  # numbers of each of R's results


def median_time(work, seconds=2.0):
    """The median run, and the result. After one warm-up, it runs at least three times, and for about ``seconds``."""
    result, times, begun = work(), [], time.perf_counter()
    while len(times) < 3 or time.perf_counter() - begun < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def simulate(family, rows, numeric, levels=(), seed=0, awkward=False):
    """A table with predictors x0, x1, ..., factors f0, f1, ... and the response y.

    ``awkward`` predictors are correlated with their neighbours, and each has a centre and a scale of its own.
    """
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((numeric, rows))
    for j in range(1, numeric * awkward):
        X[j] = 0.6 * X[j - 1] + 0.8 * X[j]
    slopes = rng.standard_normal(numeric) * (np.arange(numeric) % 2 == 0) * 1.4 / np.sqrt(max(numeric, 1))
    columns, eta = {f"x{j}": x for j, x in enumerate(X)}, slopes @ X
    if awkward:
        columns = {name: (x + rng.uniform(1, 5)) * 10 ** rng.uniform(-1, 2) for name, x in columns.items()}
    for j, count in enumerate(levels):
        codes = rng.integers(count, size=rows)
        columns[f"f{j}"] = pd.Categorical.from_codes(codes, [f"L{k:03}" for k in range(count)])
        eta += rng.normal(0, 0.4, count)[codes]
    if family == "binomial":
        columns["y"] = (rng.random(rows) < 1 / (1 + np.exp(0.3 - eta))).astype(int)
    else:
        columns["y"] = rng.poisson(np.exp(0.5 + eta / 2)) if family == "poisson" else eta + rng.normal(size=rows)
    return pd.DataFrame(columns)


_R = """
suppressMessages({library(splines); library(MASS); library(boot); library(sandwich)}); options(warn = -1)
job <- jsonlite::read_json("job.json"); file <- file("d.bin", "rb")
d <- as.data.frame(lapply(job$levels, function(levels) {
  x <- readBin(file, "double", job$rows)
  if (length(levels)) factor(unlist(levels)[x + 1], unlist(levels)) else x
}))
eval(parse(text = job$setup))
out <- lapply(job$work, function(code) tryCatch({
  work <- function() NULL; body(work) <- str2lang(paste("{", code, "}"))
  once <- function() { start <- Sys.time(); result <<- work(); as.numeric(Sys.time() - start, units = "secs") }
  times <- once()
  if (times < 2) times <- NULL  # a warm-up, which a long run does not need
  while (length(times) < 3 || (sum(times) < 0.6 && length(times) < 1000)) times <- c(times, once())
  if (is.data.frame(result)) result <- unlist(Filter(is.numeric, result), use.names = FALSE)
  list(median(times), if (is.numeric(result)) I(head(as.numeric(result)[!is.na(result)], job$most)))
}, error = function(e) NULL))
jsonlite::write_json(out, "out.json", auto_unbox = TRUE, digits = NA, null = "null")
"""


def in_r(table, work, setup=""):
    """Time each snippet of ``work`` on the table ``d``. One that R cannot run is left out."""
    if not (RSCRIPT and work):
        return {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        levels = {key: list(c.cat.categories) if c.dtype == "category" else [] for key, c in table.items()}
        np.array([c.cat.codes if levels[key] else c for key, c in table.items()], dtype=float).tofile(folder / "d.bin")
        (folder / "job.json").write_text(
            json.dumps({"levels": levels, "rows": len(table), "setup": setup, "work": work, "most": MOST_COMPARED})
        )
        (folder / "run.R").write_text(_R)
        subprocess.run([RSCRIPT, "run.R"], cwd=folder, check=True, capture_output=True)
        return {key: found for key, found in json.loads((folder / "out.json").read_text()).items() if found}


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"

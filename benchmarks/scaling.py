"""Growth from one to ten times the rows, sgd beside scikit-learn, and the time to start.

python benchmarks/scaling.py
"""

import compileall
import statistics
import subprocess
import sys
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

from common import RSCRIPT, duration, median_time, simulate
from tabulate import tabulate

import glmpy


def fit(table, family):
    return glmpy.glm("y ~ .", table, family).se


def peak(work):
    tracemalloc.start()
    work()
    size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size


def growth():
    rows = []
    for name, family, numeric, levels in [
        ("Gaussian, 25 columns", "gaussian", 25, ()),
        ("logistic, 25 columns", "binomial", 25, ()),
        ("Poisson, 500 levels", "poisson", 5, (500,)),
    ]:
        found = []
        for size in (1_000_000, 10_000_000):
            work = partial(fit, simulate(family, size, numeric, levels), family)
            found.append((median_time(work)[0], peak(work)))
        (t1, m1), (t10, m10) = found
        rows.append([name, duration(t1), duration(t10), f"{t10 / t1:.1f}x", f"{m1 / 1e6:.0f} MB", f"{m10 / m1:.1f}x"])
    print(tabulate(rows, ["", "1,000,000 rows", "10,000,000", "Growth", "Extra memory", "Growth"], "github"))


def stochastic():
    """The peer gets the fewest passes, with or without averaging, that bring it within 0.1% of the best."""
    from sklearn import linear_model, metrics, pipeline, preprocessing

    table = simulate("binomial", 1_000_000, 20)
    X, best = table.drop(columns="y"), glmpy.glm("y ~ .", table, "binomial").deviance
    own, found = median_time(lambda: glmpy.glm("y ~ .", table, "binomial", method="sgd", seed=1))
    times = []
    for average in (True, False):
        for passes in range(1, 9):
            peer = linear_model.SGDClassifier("log_loss", max_iter=passes, tol=None, average=average, random_state=1)
            model = pipeline.make_pipeline(preprocessing.StandardScaler(), peer).fit(X, table.y)
            if 2 * metrics.log_loss(table.y, model.predict_proba(X), normalize=False) < 1.001 * best:
                times.append((median_time(partial(model.fit, X, table.y))[0], passes, average))
                break
    seconds, passes, average = min(times)
    print(f"\nsgd: {duration(own)}, {found.iter} passes, {found.deviance / best - 1:.0e} above the best deviance")
    print(f"SGDClassifier(average={average}) and scaler: {duration(seconds)}, {passes} pass(es): {seconds / own:.1f}x")


def start_up():
    compileall.compile_dir(Path(glmpy.__file__).parent, quiet=1)  # as pip does, and an editable install may not
    code = "import time, formulaic; t = time.perf_counter(); from glmpy import lm; print(time.perf_counter() - t)"
    extra = statistics.median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))
    print(f"\nfrom glmpy import lm, beyond formulaic: {duration(extra)}")
    commands = {
        "import formulaic alone": [sys.executable, "-c", "import formulaic"],
        "the glmpy command": [sys.executable, "-m", "glmpy", "am ~ wt + hp", "mtcars", "--family", "binomial"],
        "Rscript": [RSCRIPT, "-e", "summary(glm(am ~ wt + hp, binomial, mtcars))"],
    }
    for name, command in commands.items():
        if command[0]:
            print(f"{name}: {duration(median_time(partial(subprocess.check_output, command))[0])}")


if __name__ == "__main__":
    growth()
    with warnings.catch_warnings(action="ignore"):
        stochastic()
    start_up()

"""Logistic fits of Parquet data on a local cluster of two workers.

python benchmarks/cluster.py [peer] [growth] [large]
"""

import os
import resource
import sys
import tempfile
import time
from contextlib import contextmanager

import dask.dataframe as dd
import numpy as np
from common import duration, median_time, simulate
from distributed import Client, LocalCluster

import glmpy

COLUMNS = 24


def partition(rows, seed):
    """Every partition follows one model, whatever its seed."""
    table, rng = simulate("gaussian", rows, COLUMNS, seed=seed), np.random.default_rng([1, seed])
    eta = table.drop(columns="y") @ np.linspace(-0.4, 0.4, COLUMNS)
    return table.assign(y=(rng.logistic(size=rows) < eta).astype(float))


@contextmanager
def parquet(files, rows):
    with tempfile.TemporaryDirectory() as folder:
        for i in range(files):
            partition(rows, i).to_parquet(f"{folder}/{i:04}.parquet", compression=None, use_dictionary=False)
        yield dd.read_parquet(folder)


@contextmanager
def cluster(memory):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(memory_limit=memory, **options) as workers, Client(workers) as client:
        yield client


def fit(data):
    return glmpy.glm("y ~ .", data, "binomial")


def peer():
    """From Parquet files, and then from data that the workers hold, where the peer's arrays are made in advance."""
    from dask_glm.algorithms import newton

    def arrays(data):
        both = data.assign(one=1.0).values.persist().compute_chunk_sizes()
        return both[:, [COLUMNS + 1, *range(COLUMNS)]].persist(), both[:, COLUMNS].persist()

    def race(name, data, inputs):
        own, found = median_time(lambda: (model := fit(data), model.se)[0].coef, 5)
        other, coef = median_time(lambda: newton(*inputs()), 5)
        np.testing.assert_allclose(coef, found, atol=1e-6)
        print(f"1,200,000 x {COLUMNS}, {name}: glmpy {duration(own)}, dask-glm {duration(other)}: {other / own:.1f}x")

    with parquet(8, 150_000) as stored, cluster("8GB"):
        race("from Parquet", stored, lambda: arrays(stored))
        held, ready = stored.persist(), arrays(stored)
        race("held by the workers", held, lambda: ready)


def growth():
    times = []
    for files in (8, 80):
        with parquet(files, 150_000) as data, cluster("8GB"):
            fit(data)  # the workers import their libraries
            times.append(median_time(lambda data=data: fit(data).se)[0])
    print(f"1,200,000 rows {duration(times[0])}, 12,000,000 rows {duration(times[1])}: {times[1] / times[0]:.1f}x")


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def large(limit=700e6, rows=100_000):
    files = int(3 * 2 * limit / (8 * rows * (COLUMNS + 1))) + 1
    with parquet(files, rows) as data, cluster(limit) as client:
        start, before = time.perf_counter(), client.run(os.getpid)
        found = fit(data)
        seconds, peaks = time.perf_counter() - start, client.run(peak_megabytes)
        np.testing.assert_allclose(found.coef.iloc[1:], np.linspace(-0.4, 0.4, COLUMNS), atol=5 * found.se.max())
        assert client.run(os.getpid) == before, "a worker was restarted"
    print(
        f"{files * rows:,} rows, {8 * files * rows * (COLUMNS + 1) / 1e9:.1f} GB, "
        f"on two workers of {limit / 1e6:.0f} MB: "
        f"{duration(seconds)} for {found.iter} iterations; peak memory {max(peaks.values()):.0f} MB a worker, "
        f"{peak_megabytes():.0f} MB on the driver"
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ["large", "peer", "growth"]:
        {"peer": peer, "growth": growth, "large": large}[part]()

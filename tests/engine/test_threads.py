import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from glmpy.engine.threads import map_on_threads
from tests.simulated import FAMILIES, fitted, simulate


def test_fits_in_threads_agree_and_leave_blas_as_it_was():
    table = simulate(FAMILIES[1], 0, 70_000)
    with threadpool_limits(2, "blas"):
        before, alone = threadpool_info(), fitted(table, FAMILIES[1]).coef
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(lambda _: fitted(table, FAMILIES[1]).coef, range(8)))
        assert threadpool_info() == before
    assert all(alone.equals(coef) for coef in together)


def threads_used():
    def name(_):
        time.sleep(0.002)  # so that every thread gets an item
        return threading.current_thread().name

    return set(map_on_threads(name, range(16)))


def test_the_users_limits_hold(monkeypatch):
    alone = {threading.current_thread().name}
    with threadpool_limits(1):
        assert threads_used() == alone
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert threads_used() == alone


def test_no_work_goes_on_after_an_interrupt():
    started = []

    def work(item):
        started.append(item)
        if item == 1:
            raise KeyboardInterrupt
        time.sleep(0.005)

    with pytest.raises(KeyboardInterrupt):
        map_on_threads(work, range(2000))
    count = len(started)
    map_on_threads(abs, range(4))  # this waits behind whatever is still queued
    assert len(started) == count < 2000

"""glmpy's threads, and how it shares the machine: with BLAS, with other fits, and within the user's limits."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from functools import cache, reduce
from typing import TypeVar

import numpy as np
from threadpoolctl import LibController, ThreadpoolController

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")
Limits = list[tuple[LibController, int]]
SMALL_DESIGN = 4096  # values: OpenBLAS and MKL start their threads only on larger products


@cache
def _blas_libraries(per_thread: bool) -> list[LibController]:
    """The BLAS libraries whose limit is each thread's own, or those whose limit the process shares."""

    def is_per_thread(library: LibController) -> bool:
        uses_openmp = library.internal_api == "openblas" and library.threading_layer == "openmp"
        return uses_openmp or library.internal_api == "mkl"

    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    return [library for library in libraries if is_per_thread(library) == per_thread]


def _set_limits(limits: Limits) -> None:
    for library, threads in limits:
        library.set_num_threads(threads)
        # OpenBLAS's controller ignores every thread but the first to call it, until that one lets go.
        if hasattr(library, "clear_controlling_thread"):
            library.clear_controlling_thread()


class _Hold:
    """Keeps some libraries on one thread from the first `take` to the last `release`."""

    def __init__(self, per_thread: bool) -> None:
        self.per_thread = per_thread
        self.holders = 0
        self.found: Limits = []

    def take(self) -> None:
        if not self.holders:
            self.found = [(library, library.get_num_threads()) for library in _blas_libraries(self.per_thread)]
            _set_limits([(library, 1) for library, _ in self.found])
        self.holders += 1

    def release(self) -> None:
        self.holders -= 1
        if not self.holders:
            _set_limits(self.found)


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.hold = _Hold(per_thread=True)
        self.stop: threading.Event | None = None  # in a worker, the signal that its pass was abandoned


class _SerialBlas:
    """A context in which BLAS runs on one thread. glmpy's own threads each take a block of rows instead."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.shared = _Hold(per_thread=False)

    def __enter__(self) -> None:
        with self.lock:
            self.shared.take()
        _state.hold.take()

    def __exit__(self, *error: object) -> None:
        _state.hold.release()
        with self.lock:
            self.shared.release()

    def for_design(self, values: int) -> AbstractContextManager[None]:
        """The context, unless a design is too small for BLAS to use its threads."""
        return self if values > SMALL_DESIGN else nullcontext()

    def limits_outside(self) -> list[int]:
        """The numbers of threads that BLAS had before this context."""
        return [threads for _, threads in self.shared.found + _state.hold.found]


_state = _ThreadState()
serial_blas = _SerialBlas()


@cache
def _cores(process: int) -> int:
    from joblib import cpu_count  # it knows the process's affinity and a container's quota

    return int(cpu_count())


def _thread_count() -> int:
    """The cores that the process may use, within ``OMP_NUM_THREADS`` and any limit that the user has put on BLAS."""
    stated = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    limits = [_cores(os.getpid()), *serial_blas.limits_outside(), int(stated) if stated.isdigit() else 0]
    return min(limit for limit in limits if limit)


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Keyed by process, since threads do not survive a fork."""
    return ThreadPoolExecutor(threads, "glmpy", initializer=lambda: _state.hold.take())


def quietly(work: Callable[[S], T], item: S) -> T:
    """Call ``work`` with floating-point warnings off: solvers look for NaN and infinity themselves."""
    if _state.stop is not None and _state.stop.is_set():
        raise CancelledError
    with np.errstate(all="ignore"):
        return work(item)


def _in_worker(stop: threading.Event, work: Callable[[S], T], item: S) -> T:
    _state.stop = stop
    return quietly(work, item)


def run_on_threads(work: Callable[[S], T], items: Sequence[S], consume: Callable[[Iterator[T]], R]) -> R:
    """``work`` on each item. ``consume`` takes the results in order, as they arrive."""
    is_worker = _state.stop is not None
    if len(items) <= 1 or is_worker:
        return consume(quietly(work, item) for item in items)
    with serial_blas:
        threads = _thread_count()
        if threads == 1:
            return consume(quietly(work, item) for item in items)
        pool = _pool(os.getpid(), threads)
        stop = threading.Event()
        futures = deque(pool.submit(_in_worker, stop, work, item) for item in items)
        try:
            return consume(futures.popleft().result() for _ in items)
        finally:  # after an error or Ctrl-C, no work goes on behind the user's back
            stop.set()
            wait([future for future in futures if not future.cancel()])


def map_on_threads(work: Callable[[S], T], items: Sequence[S]) -> list[T]:
    """``work`` on each item, with the results in order."""
    return run_on_threads(work, items, list)


def reduce_on_threads(work: Callable[[S], T], merge: Callable[[T, T], T], items: Sequence[S]) -> T:
    """The results merged in order as they arrive, so that they are not all held at once."""
    return run_on_threads(work, items, lambda results: reduce(merge, results))

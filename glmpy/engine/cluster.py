"""Passes over rows that Dask holds: one map-reduce each, in which only small results travel."""

import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeVar

import dask
import dask.threaded
from dask.bag import Bag
from dask.callbacks import Callback
from distributed import as_completed
from distributed.system import MEMORY_LIMIT

from glmpy.engine.rows import Block, merge, quietly, serial_blas
from glmpy.progress import progress, watched

T = TypeVar("T")
FAN_IN = 8


def current_client() -> Any:
    """The ``distributed.Client`` that Dask would compute on, or None."""
    owner = getattr(dask.base.get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "scheduler_info") else None


def _local_scheduler() -> Any:
    return dask.base.get_scheduler() or dask.threaded.get  # a bag's own default is processes


def _fold(combine: Callable[[Any, Any], Any], results: Iterable[list[Any]]) -> list[Any]:
    """A result travels in a list, which is empty for a partition with no rows."""
    found = [item for result in results for item in result]
    return [reduce(combine, found)] if found else []


class _Work:
    """A function and its constants. Being no container, Dask does not search it for tasks."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.function, self.token = function, uuid.uuid4().hex

    def __call__(self, part: Any) -> Any:
        with serial_blas:
            return self.function(part)

    def __dask_tokenize__(self) -> str:
        return self.token


def partitions(table: Any) -> Any:
    """A Dask table's partitions as a bag, which maps over all of them in one layer of the graph."""
    lazy = table.optimize()
    layer = {(name := f"glmpy-read-{lazy._name}", i): key for i, key in enumerate(lazy.__dask_keys__())}
    return Bag({**lazy.__dask_graph__(), **layer}, name, len(layer))


def lazily(work: Callable[[Any], Any], parts: Any) -> Any:
    """``work`` on each partition, not yet computed."""
    return parts.map_partitions(_Work(work))


def map_reduce(work: Callable[[Any], list[T]], combine: Callable[[T, T], T], parts: Any) -> T:
    """Merge each partition's result up a tree whose shape depends only on the number of partitions."""
    name, each, fold = f"glmpy-pass-{uuid.uuid4().hex}", _Work(work), _Work(partial(_fold, combine))
    tasks: dict[Any, Any] = {(name, 0, i): (each, key) for i, key in enumerate(parts.__dask_keys__())}
    level = leaves = list(tasks)
    while len(level) > 1:
        groups = {(name, len(tasks), i): (fold, level[i : i + FAN_IN]) for i in range(0, len(level), FAN_IN)}
        tasks, level = tasks | groups, list(groups)
    graph = {**parts.dask, **tasks}
    with progress("pass", len(leaves)) as advance:
        if client := current_client():
            # Hearing from each partition takes time, so only a bar that can be seen asks for it.
            *pending, top = client.get(graph, [*(leaves if watched() else ()), *level], sync=False)
            try:
                for future in as_completed(pending) if pending else ():
                    if future.status == "error":
                        break
                    advance()
                result: list[T] = top.result()
            finally:
                del pending, top  # so that Ctrl-C cancels what is left
        else:
            with Callback(posttask=lambda key, *_: advance(key[:2] == (name, 0))):
                result = _local_scheduler()(graph, level[0])
    return result[0]


def _on_blocks(changes: Sequence[Callable[[Block], Block]], work: Callable[[Block], T], blocks: list[Block]) -> list[T]:
    result: list[T] = []
    for block in blocks:
        for change in changes:
            block = quietly(change, block) if len(block.y) else block
        if len(block.y):
            result = _fold(merge, [result, [quietly(work, block)]])
    return result


@dataclass(frozen=True)
class DaskRows:
    """Each partition is a lazy list of blocks. Those that were ``held`` serve while their client lives."""

    parts: Any
    held: Any = None
    client: Any = None
    changes: tuple[Callable[[Block], Block], ...] = ()

    @classmethod
    def of(cls, parts: Any, size: float) -> "DaskRows":
        """Keep the blocks, which take ``size`` bytes, where they fit with room to work; else stream them."""
        if client := current_client():
            workers = client.scheduler_info(n_workers=-1)["workers"].values()
            memory = sum(worker["memory_limit"] or float("inf") for worker in workers)
        else:
            memory = MEMORY_LIMIT
        if size > 0.25 * memory:
            return cls(parts)
        return cls(parts, parts.persist(optimize_graph=False, scheduler=client or _local_scheduler()), client)

    def reduce(self, work: Callable[[Block], T]) -> T:
        """Apply ``work`` to each block, and merge the results in a fixed order."""
        usable = self.held is not None and self.client in (None, current_client())
        return map_reduce(partial(_on_blocks, self.changes, work), merge, self.held if usable else self.parts)

    def map(self, change: Callable[[Block], Block]) -> "DaskRows":
        """The rows with each block changed as it is used."""
        return replace(self, changes=(*self.changes, change))

"""Passes over rows that Dask holds: one map-reduce each, in which only small results travel."""

import uuid
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeVar

import dask
import dask.bag
import dask.threaded
import pandas as pd
from distributed import Client, as_completed
from distributed.system import MEMORY_LIMIT

from glmpy.engine.rows import Block, merge
from glmpy.engine.threads import quietly, serial_blas
from glmpy.progress import is_watched, progress

T = TypeVar("T")
FAN_IN = 8  # results merged by one task
HELD_SHARE = 0.25  # of the workers' memory that encoded rows may take; the rest is room to work


def current_client() -> Client | None:
    """The client that Dask would compute on."""
    owner = getattr(dask.base.get_scheduler(), "__self__", None)
    return owner if isinstance(owner, Client) else None


def _local_scheduler() -> Callable[..., Any]:
    return dask.base.get_scheduler() or dask.threaded.get  # a bag's own default is processes


def _fold(combine: Callable[[T, T], T], results: Iterable[list[T]]) -> list[T]:
    """Merge results. Each travels in a list, which is empty for a partition with no rows."""
    found = [item for result in results for item in result]
    return [reduce(combine, found)] if found else []


class _Task:
    """A function and its constants. Being no container, Dask does not search it for other tasks."""

    def __init__(self, function: Callable[[Any], object]) -> None:
        self.function = function
        self.token = uuid.uuid4().hex

    def __call__(self, part: object) -> object:
        with serial_blas:
            return self.function(part)

    def __dask_tokenize__(self) -> str:
        return self.token


def partitions(table: Any) -> dask.bag.Bag:
    """A Dask table's partitions as a bag, which maps over all of them in one layer of the graph."""
    return dask.bag.from_delayed(table.to_delayed())


def lazily(work: Callable[[pd.DataFrame], list[Block]], parts: dask.bag.Bag) -> dask.bag.Bag:
    """``work`` on each partition, not yet computed."""
    return parts.map_partitions(_Task(work))


def _on_cluster(client: Client, graph: dict[Any, Any], leaves: list[Hashable], top: Hashable) -> Any:
    watched = leaves if is_watched() else []  # hearing from each partition takes time
    *pending, result = client.get(graph, [*watched, top], sync=False)
    try:
        with progress("pass", len(leaves)) as advance:
            for future in as_completed(pending) if pending else ():
                if future.status == "error":
                    break
                advance(1)
            return result.result()
    finally:
        del pending, result  # so that Ctrl-C cancels what is left


def _on_this_machine(graph: dict[Any, Any], leaves: list[Hashable], top: Hashable) -> Any:
    counted = set(leaves)
    with progress("pass", len(leaves)) as advance:
        # Dask's five hooks, of which the fourth follows each task. Its Callback class would register them globally.
        hooks = (None, None, None, lambda key, *_: advance(key in counted), None)
        return _local_scheduler()(graph, top, callbacks=[hooks])


def map_reduce(work: Callable[[Any], list[T]], combine: Callable[[T, T], T], parts: dask.bag.Bag) -> T:
    """Merge each partition's result up a tree whose shape depends only on the number of partitions."""
    name = f"glmpy-pass-{uuid.uuid4().hex}"
    on_partition = _Task(work)
    fold = _Task(partial(_fold, combine))
    tasks: dict[Hashable, object] = {(name, 0, i): (on_partition, key) for i, key in enumerate(parts.__dask_keys__())}
    level = leaves = list(tasks)
    while len(level) > 1:
        merges: dict[Hashable, object] = {
            (name, len(tasks), i): (fold, level[i : i + FAN_IN]) for i in range(0, len(level), FAN_IN)
        }
        tasks.update(merges)
        level = list(merges)
    graph = {**parts.__dask_graph__(), **tasks}
    client = current_client()
    compute = _on_this_machine if client is None else partial(_on_cluster, client)
    result: list[T] = compute(graph, leaves, level[0])
    return result[0]


def _on_blocks(changes: Sequence[Callable[[Block], Block]], work: Callable[[Block], T], blocks: list[Block]) -> list[T]:
    result: list[T] = []
    for block in blocks:
        for change in changes:
            if block.size:
                block = quietly(change, block)
        if block.size:
            result = _fold(merge, [result, [quietly(work, block)]])
    return result


def _memory(client: Client | None) -> float:
    if client is None:
        return float(MEMORY_LIMIT)
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    return sum(worker["memory_limit"] or float("inf") for worker in workers)


@dataclass(frozen=True)
class DaskRows:
    """Each partition is a lazy list of blocks. Those that were ``held`` serve while their client lives."""

    parts: dask.bag.Bag
    held: dask.bag.Bag | None = None
    client: Client | None = None
    changes: tuple[Callable[[Block], Block], ...] = ()

    @classmethod
    def of(cls, parts: dask.bag.Bag, size: float) -> "DaskRows":
        """Keep the blocks, which take ``size`` bytes, where they fit; otherwise each pass reads them again."""
        client = current_client()
        if size > HELD_SHARE * _memory(client):
            return cls(parts)
        return cls(parts, parts.persist(optimize_graph=False, scheduler=client or _local_scheduler()), client)

    def reduce(self, work: Callable[[Block], T]) -> T:
        """Apply ``work`` to each block, and merge the results in a fixed order."""
        is_held = self.held is not None and self.client in (None, current_client())
        return map_reduce(partial(_on_blocks, self.changes, work), merge, self.held if is_held else self.parts)

    def map(self, change: Callable[[Block], Block]) -> "DaskRows":
        """The rows with each block changed as it is used."""
        return replace(self, changes=(*self.changes, change))

"""Passes over rows that Dask holds: one map-reduce each, in which only small results travel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, TypeVar

import dask
from dask.callbacks import Callback

from glmpy.engine.rows import Block, merge, quietly, serial_blas
from glmpy.progress import progress

T = TypeVar("T")
FAN_IN = 8


def current_client() -> Any:
    """The ``distributed.Client`` that Dask would compute on, or None."""
    owner = getattr(dask.base.get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "scheduler_info") else None


def _fold(combine: Callable[[Any, Any], Any], *results: list[Any]) -> list[Any]:
    """A result travels in a list, which is empty for a partition with no rows."""
    found = [item for result in results for item in result]
    return [reduce(combine, found)] if found else []


class _Work:
    """A function and its constants. Being no container, Dask does not search it for tasks."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def __call__(self, *args: Any) -> Any:
        with serial_blas:
            return self.function(*args)


def _tasks(work: Callable[..., Any], name: str, inputs: Sequence[Sequence[Any]]) -> list[Any]:
    function = dask.delayed(_Work(work), name=name, pure=False, traverse=False)
    return [function(*args) for args in inputs]


def lazily(work: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    """``work`` on each partition, not yet computed."""
    return _tasks(work, "glmpy-encode", [(part,) for part in parts])


def map_reduce(work: Callable[[Any], list[T]], combine: Callable[[T, T], T], parts: Sequence[Any]) -> T:
    """Merge each partition's result up a tree whose shape depends only on the number of partitions."""
    level = leaves = _tasks(work, "glmpy-pass", [(part,) for part in parts])
    while len(level) > 1:
        groups = [level[i : i + FAN_IN] for i in range(0, len(level), FAN_IN)]
        level = _tasks(partial(_fold, combine), "glmpy-merge", groups)
    with progress("pass", len(parts)) as advance:
        if client := current_client():
            from distributed import as_completed

            *pending, top = client.compute([*leaves, level[0]], optimize_graph=False)
            try:
                for future in as_completed(pending):
                    if future.status == "error":
                        break
                    advance()
                result: list[T] = top.result()
            finally:
                del pending, top  # so that Ctrl-C cancels what is left
        else:
            keys = {leaf.key for leaf in leaves}
            with Callback(posttask=lambda key, *_: advance(key in keys)):
                result = level[0].compute(optimize_graph=False)
    return result[0]


def _on_blocks(
    changes: Sequence[Callable[[Block], Block]], work: Callable[[Block], T], blocks: list[Block]
) -> list[T]:
    result: list[T] = []
    for block in blocks:
        for change in changes:
            block = quietly(change, block) if len(block.y) else block
        if len(block.y):
            result = _fold(merge, result, [quietly(work, block)])
    return result


@dataclass(frozen=True)
class DaskRows:
    """Each partition is a lazy list of blocks. Those that were ``held`` serve while their client lives."""

    parts: list[Any]
    held: list[Any] | None = None
    client: Any = None
    changes: tuple[Callable[[Block], Block], ...] = ()

    @classmethod
    def of(cls, parts: list[Any], size: float) -> "DaskRows":
        """Keep the blocks, which take ``size`` bytes, where they fit with room to work; else stream them."""
        if client := current_client():
            workers = client.scheduler_info(n_workers=-1)["workers"].values()
            memory = sum(worker["memory_limit"] or float("inf") for worker in workers)
        else:
            from distributed.system import MEMORY_LIMIT as memory
        if size > 0.25 * memory:
            return cls(parts)
        with progress("Encoding"):
            return cls(parts, list(dask.persist(*parts, optimize_graph=False)), client)

    def reduce(self, work: Callable[[Block], T]) -> T:
        """Apply ``work`` to each block, and merge the results in a fixed order."""
        usable = self.held and self.client in (None, current_client())
        return map_reduce(
            partial(_on_blocks, self.changes, work), merge, (usable and self.held) or self.parts
        )

    def map(self, change: Callable[[Block], Block]) -> "DaskRows":
        """The rows with each block changed as it is used."""
        return replace(self, changes=(*self.changes, change))

"""What a formula learns from the data (levels, means, knots), kept so that new rows get the same."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from glmpy.errors import GlmpyError

AS_COLUMN = "Compute it as a column first."
T = TypeVar("T")
Merge = Callable[[Any, Any], Any]


class Pending(Exception):
    """One partition's share of statistics that must be merged over all partitions first."""

    def __init__(self, shares: dict[Hashable, tuple[Any, Merge]]) -> None:
        self.shares = shares


@dataclass
class Memory:
    """Statistics by key. They are learnt from ``all`` rows at once, from a ``part``, or only ``replay``-ed."""

    mode: Literal["all", "part", "replay"] = "all"
    known: dict[Hashable, Any] = field(default_factory=dict)

    def learn(self, key: Hashable, compute: Callable[[], T], merge: Merge) -> T:
        """The statistic over all rows, of which ``compute`` gives the share of the rows at hand."""
        if key not in self.known:
            if self.mode == "part":
                raise Pending({key: (compute(), merge)})
            if self.mode == "replay":
                raise GlmpyError("a variable has another type than it had in the fit. Give it that type.")
            self.known[key] = compute()
        result: T = self.known[key]
        return result


def each(work: Callable[[Any], T], items: Iterable[Any]) -> list[T]:
    """Map ``work`` over ``items``, gathering what they all wait for, so that one pass serves them all."""
    results, shares = [], {}
    for item in items:
        try:
            results.append(work(item))
        except Pending as pending:
            shares.update(pending.shares)
    if shares:
        raise Pending(shares)
    return results


@dataclass
class Context:
    """The memory as one call in a formula sees it."""

    memory: Memory
    text: str
    on_rows: bool  # whether the call's arguments depend on the data's rows

    def learn(self, what: str, compute: Callable[[], T], merge: Merge) -> T:
        """Learn a statistic of the call's arguments."""
        return self.memory.learn((what, self.text), compute, merge) if self.on_rows else compute()

    def learn_whole(self, what: str, compute: Callable[[], T], instead: str) -> T:
        """Learn a statistic that cannot be put together from parts."""
        self.needs_all_rows(instead)
        return self.learn(what, compute, max)

    def needs_all_rows(self, instead: str) -> None:
        """Refuse to work on a partition."""
        if self.on_rows and self.memory.mode == "part":
            raise GlmpyError(f"this needs all rows at once, which a Dask table cannot give. {instead}")


def union(first: Iterable[T], second: Iterable[T]) -> list[T]:
    """Merge lists of levels, keeping their order."""
    return list(dict.fromkeys([*first, *second]))

"""What a formula learns from the data (levels, means, knots), kept so that new rows get the same."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias, TypeVar

from glmpy.errors import GlmpyError
from glmpy.formula.conversion import same
from glmpy.formula.syntax import Node
from glmpy.formula.tables import Table
from glmpy.formula.values import Value

AS_COLUMN = "Compute it as a column first."
S = TypeVar("S")
T = TypeVar("T")
Key: TypeAlias = tuple[str, str]  # which statistic, and the text of the call or the variable that it belongs to
ROW_ORDER = "row order"  # the key of a call, such as diff(x), whose result depends on the order of the rows


class Share(NamedTuple):
    """One partition's part of a statistic, and how two parts merge."""

    value: Any
    merge: Callable[[Any, Any], Any]


class Pending(Exception):
    """Statistics that must be merged over all partitions before evaluation can go on."""

    def __init__(self, shares: dict[Key, Share]) -> None:
        self.shares = shares


@dataclass
class Memory:
    """Statistics by key. They are learnt from ``all`` rows at once, from a ``part``, or only ``replay``-ed."""

    mode: Literal["all", "part", "replay"] = "all"
    known: dict[Key, Any] = field(default_factory=dict)
    unseen_is_missing: bool = False  # whether a level that only new rows have gives NaN, and not a refusal

    def learn(self, key: Key, compute: Callable[[], T], merge: Callable[[T, T], T]) -> T:
        """The statistic over all rows, of which ``compute`` gives the share of the rows at hand."""
        if key not in self.known:
            if self.mode == "part":
                raise Pending({key: Share(compute(), merge)})
            if self.mode == "replay":
                raise GlmpyError("a variable has another type than it had in the fit. Give it that type.")
            self.known[key] = compute()
        statistic: T = self.known[key]
        return statistic


def gather(work: Callable[[S], T], items: Iterable[S]) -> list[T]:
    """Map ``work`` over ``items``, gathering what they all wait for, so that one pass over a cluster serves all."""
    results = []
    shares: dict[Key, Share] = {}
    for item in items:
        try:
            results.append(work(item))
        except Pending as pending:
            shares.update(pending.shares)
    if shares:
        raise Pending(shares)
    return results


class Evaluates(Protocol):
    """What a function may ask of the evaluator, for an argument that it takes unevaluated."""

    memory: Memory
    reads: int

    def evaluate(self, node: Node) -> Value:
        """The value of an expression."""

    def call_on(self, function: Node, argument: Value) -> Value:
        """A function's result for one argument, with nothing learnt."""

    def of_table(self, call: Node, table: Node, compute: Callable[[Table], Value]) -> Value | None:
        """What ``compute`` gives for the table that an expression names, or None if it names no table."""


class Context:
    """One call in a formula, and its view of the memory."""

    def __init__(self, evaluator: Evaluates, node: Node) -> None:
        self.evaluator = evaluator
        self.memory = evaluator.memory
        self.node = node
        self._reads_before = evaluator.reads

    @property
    def on_rows(self) -> bool:
        """Whether the call's arguments depend on the data's rows."""
        return self.evaluator.reads > self._reads_before

    def learn(self, what: str, compute: Callable[[], T], merge: Callable[[T, T], T]) -> T:
        """Learn a statistic of the call's arguments."""
        if not self.on_rows:
            return compute()
        return self.memory.learn((what, self.node.text), compute, merge)

    def learn_whole(self, what: str, compute: Callable[[], T], instead: str = AS_COLUMN) -> T:
        """Learn a statistic that cannot be put together from parts."""
        self.needs_all_rows(instead)
        return self.learn(what, compute, merge=lambda first, second: first)

    def learnt_state(self, instead: str = AS_COLUMN) -> dict[str, Any]:
        """The state of one of formulaic's stateful transforms: empty for it to fill, or a copy of what it filled."""
        state: dict[str, Any] = self.learn_whole("state", dict, instead)
        return deepcopy(state) if state else state

    def needs_all_rows(self, instead: str = AS_COLUMN) -> None:
        """Refuse to work on a partition."""
        if self.on_rows and self.memory.mode == "part":
            raise GlmpyError(f"this needs all rows at once, which a Dask table cannot give. {instead}")

    def needs_row_order(self, instead: str = AS_COLUMN) -> None:
        """Record that the call reads neighbouring rows, so that it is never applied to a sample of them."""
        self.learn_whole(ROW_ORDER, lambda: True, instead)

    def needs_same_rows(self, values: Sequence[Value | None]) -> None:
        """Refuse other rows than the fit's, for a call whose result in one row depends on all the others."""
        fitted = self.learn_whole("rows", lambda: list(values))
        if self.memory.mode == "replay" and not all(map(same, fitted, values)):
            raise GlmpyError(f"this looks across rows, so new rows would be coded otherwise. {AS_COLUMN}")


def union(first: Iterable[T], second: Iterable[T]) -> list[T]:
    """Merge lists of levels, keeping their order."""
    return list(dict.fromkeys([*first, *second]))

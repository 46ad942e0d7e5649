"""A model's rows on Dask. Each partition goes through the same code as a table in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from glmpy.design.frame import Spec, model_frame
from glmpy.design.model import Encoding, PerRow, learn, per_row_result
from glmpy.engine.cluster import DaskRows, lazily, map_reduce, partitions
from glmpy.engine.rows import Block, quietly
from glmpy.errors import GlmpyError
from glmpy.families.family import Family
from glmpy.formula.functions.catalog import FUNCTIONS
from glmpy.formula.functions.contrasts import CONTRAST_CALLS
from glmpy.formula.learning import Memory, Pending
from glmpy.formula.scope import Scope
from glmpy.formula.syntax import Node
from glmpy.formula.tables import Table


def project(table: Table, nodes: list[Node]) -> Any:
    """The lazy table, with only the columns that some expressions name."""
    names = {table.find(name) for node in nodes for name in node.names()}
    return table.lazy[[key for key in table.lazy.columns if str(key) in names]]


def _shares(spec: Spec, family: Family, constants: dict[str, Any], known: dict[Any, Any], part: Any) -> list[Any]:
    try:
        learn(spec, family, Scope(Table(part), {}, constants), Memory("part", known))
    except Pending as pending:
        return [pending.shares]
    return [{}]


def _merge_shares(a: dict[Any, Any], b: dict[Any, Any]) -> dict[Any, Any]:
    return a | b | {key: (merge(share, b[key][0]), merge) for key, (share, merge) in a.items() if key in b}


def _constants(nodes: list[Node], scope: Scope) -> dict[str, Any]:
    """Look up what the workers need of the caller's scope."""
    assert scope.table is not None
    for node in (inner for outer in nodes for inner in outer.walk()):
        key = node.name
        if node.kind == "name" and scope.table.find(key) is None and (key in scope.env or key in scope.kept):
            scope.variable(key)
        elif node.kind == "call" and key not in (*FUNCTIONS, *CONTRAST_CALLS):
            scope.function(key, FUNCTIONS)
    return scope.used


def _encode(encoding: Encoding, family: Family, part: pd.DataFrame) -> list[Block]:
    blocks = encoding.blocks(model_frame(encoding.spec, encoding.evaluator(Table(part))), family)
    # Gathered once: a worker's allocator makes a large temporary in every pass slow.
    return [block.packed() for block in blocks if len(block.y)]


def stream(encoding: Encoding, family: Family, table: Table) -> DaskRows:
    """Another table's rows, for a single pass."""
    parts = partitions(project(table, list(encoding.spec.nodes.values())))
    return DaskRows(lazily(partial(_encode, encoding, family), parts))


def _per_row(encoding: Encoding, family: Family, work: PerRow, columns: Any, part: pd.DataFrame) -> Any:
    frame = model_frame(encoding.spec, encoding.evaluator(Table(part)))
    values = np.concatenate([quietly(work, block) for block in encoding.blocks(frame, family)], axis=-1)
    return per_row_result(frame, values, columns, encoding.spec.na_action == "exclude")


def map_partitions(lazy: Any, work: Callable[[pd.DataFrame], Any]) -> Any:
    """A lazy result, whose type is that of the result for no rows."""
    return lazy.map_partitions(work, meta=work(lazy._meta))


@dataclass
class DaskSample:
    """The rows of a fit on Dask."""

    encoding: Encoding
    family: Family
    lazy: Any
    captured: dict[str, Any]
    columns: set[str]

    @classmethod
    def of(cls, spec: Spec, family: Family, scope: Scope) -> "DaskSample":
        """Run the model on the table's empty outline. Whatever that waits for is merged over all partitions."""
        assert scope.table is not None
        nodes = [*spec.nodes.values(), *([spec.subset] if spec.subset else [])]
        lazy, constants, memory = project(scope.table, nodes), _constants(nodes, scope), Memory("part")
        parts = partitions(lazy)
        while True:
            outline = Scope(scope.table, {}, constants)
            try:
                return cls(learn(spec, family, outline, memory)[0], family, lazy, constants, outline.columns)
            except Pending as own:
                work = partial(_shares, spec, family, constants, dict(memory.known))
                shares: dict[Any, Any] = own.shares | map_reduce(work, _merge_shares, parts)
            # A column's type comes first: until it is settled, partitions may be waiting for different things.
            types = {key: share for key, share in shares.items() if key[0] in ("categories", "clock")}
            memory.known |= {key: share for key, (share, _) in (types or shares).items()}

    def _table(self) -> Any:
        if self.lazy is None:
            raise GlmpyError("This needs the rows, and a pickle does not hold a Dask table. Use update(fit, data=...).")
        return self.lazy

    @cached_property
    def rows(self) -> DaskRows:
        """The rows in use, those of zero weight too."""
        encoding, outline = self.encoding, self._table()._meta
        X = encoding.schema.matrix(model_frame(encoding.spec, encoding.evaluator(Table(outline)))).packed()
        size = 8 * (4 + len(X.values) + len(X.coded)) * (encoding.size + encoding.weightless)
        return DaskRows.of(lazily(partial(_encode, encoding, self.family), partitions(self.lazy)), size)

    def per_row(self, work: PerRow, columns: Any = None) -> Any:
        """A lazy Series of what ``work`` gives for each row, or a DataFrame if it gives several ``columns``."""
        return map_partitions(self._table(), partial(_per_row, self.encoding, self.family, work, columns))

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "rows"} | {"lazy": None}

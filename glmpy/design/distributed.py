"""A model's rows on Dask. Each partition goes through the same code as a table in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from dask.dataframe import DataFrame
from dask.dataframe.utils import make_meta

from glmpy.design.encoding import Encoding, learn_encoding
from glmpy.design.frame import Specification
from glmpy.design.response import ResponseRule
from glmpy.design.sample import Labels, PerRow, Sample, labelled_rows
from glmpy.engine.cluster import DaskRows, lazily, map_reduce, partitions
from glmpy.engine.rows import Block
from glmpy.engine.threads import quietly
from glmpy.errors import GlmpyError
from glmpy.formula.functions.catalog import FUNCTIONS, YIELDS_TO_CALLER
from glmpy.formula.functions.contrasts import CONTRAST_CALLS
from glmpy.formula.learning import Key, Memory, Pending, Share
from glmpy.formula.scope import Captured, Scope
from glmpy.formula.syntax import Node
from glmpy.formula.tables import Table

OTHER_VECTORS = 3  # in a block beside the design and the response: weights, offset and totals
_TYPES = ("categories", "clock")  # the statistics that settle a column's type


def _before_conversion(step: Any) -> Any:
    """The table that a step of Dask's plan turns into strings, if it is such a step."""
    if step.ndim != 2:
        return None
    if type(step).__name__ == "ArrowStringConversion":
        return DataFrame(step.frame)
    if type(step).__name__ == "FromPandas" and step.pyarrow_strings_enabled:
        return DataFrame(step.substitute_parameters({"pyarrow_strings_enabled": False}))
    return None


def _first_kind(column: Any) -> str:
    """What pandas calls the values of the first partition that has any."""
    for partition in column.partitions:
        kind: str = partition.map_partitions(_kinds, meta=("kind", object)).compute().iloc[0]
        if kind != "empty":
            return kind
    return "string"


def _kinds(part: pd.Series) -> pd.Series:
    return pd.Series([pd.api.types.infer_dtype(part.dropna())], name="kind", dtype=object)


def _check_not_converted(lazy: Any) -> None:
    """Dask turns every column of Python objects into text, which would make dates or numbers a factor."""
    texts = [name for name, dtype in lazy.dtypes.items() if isinstance(dtype, pd.StringDtype)]
    sources = [_before_conversion(step) for step in lazy.expr.walk()] if texts else []
    for source, name in product([source for source in sources if source is not None], texts):
        if name in source.columns and source.dtypes[name] == np.dtype(object):
            kind = _first_kind(source[name])
            if kind != "string":
                raise GlmpyError(
                    f"Dask has turned the {kind} values of column '{name}' into text. Give the column a type of "
                    'its own first, or run dask.config.set({"dataframe.convert-string": False}).'
                )


def project(table: Table, nodes: list[Node]) -> Any:
    """The lazy table, with only the columns that some expressions name."""
    names = {table.find(name) for node in nodes for name in node.names()}
    lazy = table.lazy[[key for key in table.lazy.columns if str(key) in names]]
    _check_not_converted(lazy)
    return lazy


def map_partitions(lazy: Any, work: Callable[[Any], pd.Series | pd.DataFrame]) -> Any:
    """A lazy result, whose type is that of the result for no rows."""
    return lazy.map_partitions(work, meta=work(make_meta(lazy)))


def _shares(
    spec: Specification, rule: ResponseRule, constants: Captured, known: dict[Key, Any], part: pd.DataFrame
) -> list[dict[Key, Share]]:
    try:
        learn_encoding(spec, rule, Scope(Table(part), {}, constants), Memory("part", known))
    except Pending as pending:
        return [pending.shares]
    return [{}]


def _merge_shares(first: dict[Key, Share], second: dict[Key, Share]) -> dict[Key, Share]:
    merged = first | second
    for key in first.keys() & second.keys():
        value, merge = first[key]
        merged[key] = Share(merge(value, second[key].value), merge)
    return merged


def _constants(nodes: list[Node], scope: Scope) -> Captured:
    """Look up what the workers need of the caller's scope."""
    for node in (inner for outer in nodes for inner in outer.walk()):
        name = node.name
        if node.kind == "index" and node.args[0].kind == "name":
            scope.named_entries(node.args[0].name)
        elif node.kind == "name" and not scope.is_column(name) and f"{name}[]" not in scope.used:
            if name in scope.kept or (name in scope.env and not callable(scope.env[name])):
                scope.variable(name)
        elif node.kind == "call" and name not in CONTRAST_CALLS:
            is_shadowed = name in YIELDS_TO_CALLER and scope.has_function(name)
            if name not in FUNCTIONS or is_shadowed:
                scope.function(name, FUNCTIONS)
    return scope.used


def _encode(encoding: Encoding, part: pd.DataFrame) -> list[Block]:
    blocks = encoding.blocks(encoding.frame_of(Table(part)))
    # Gathered once: a worker's allocator makes a large temporary in every pass slow.
    return [block.packed() for block in blocks if block.size]


def stream(encoding: Encoding, table: Table) -> DaskRows:
    """Another table's rows, for a single pass."""
    return DaskRows(lazily(partial(_encode, encoding), partitions(project(table, encoding.spec.expressions))))


def _per_row(encoding: Encoding, work: PerRow, columns: Labels, part: pd.DataFrame) -> Any:
    frame = encoding.frame_of(Table(part))
    values = np.concatenate([quietly(work, block) for block in encoding.blocks(frame)], axis=-1)
    return labelled_rows(frame, values, columns, pad=encoding.spec.na_action == "exclude")


@dataclass(frozen=True, eq=False)
class DaskSample(Sample):
    """The rows of a fit on Dask."""

    lazy: Any  # None in a pickle

    @classmethod
    def of(cls, spec: Specification, rule: ResponseRule, scope: Scope) -> "DaskSample":
        """Run the model on the table's empty outline. Whatever that waits for is merged over all partitions."""
        assert scope.table is not None
        lazy = project(scope.table, spec.expressions)
        constants = _constants(spec.expressions, scope)
        parts = partitions(lazy)
        memory = Memory("part")
        while True:
            outline = Scope(scope.table, {}, constants)
            try:
                encoding, _ = learn_encoding(spec, rule, outline, memory)
                return cls(encoding, constants, outline.columns, lazy)
            except Pending as pending:
                work = partial(_shares, spec, rule, constants, dict(memory.known))
                shares = pending.shares | map_reduce(work, _merge_shares, parts)
            # A column's type comes first: until it is settled, partitions may be waiting for different things.
            types = {key: share for key, share in shares.items() if key[0] in _TYPES}
            memory.known |= {key: share.value for key, share in (types or shares).items()}

    @property
    def _table(self) -> Any:
        if self.lazy is None:
            raise GlmpyError("This needs the rows, and a pickle does not hold a Dask table. Use update(fit, data=...).")
        return self.lazy

    @cached_property
    def rows(self) -> DaskRows:
        encoding = self.encoding
        outline = encoding.whole_block(encoding.frame_of(Table(make_meta(self._table)))).packed()
        values_in_row = len(outline.design.values) + len(outline.design.coded) + len(np.atleast_2d(outline.y))
        values_in_row += sum(1 + len(group.values) for group in outline.groups)
        size = 8 * (values_in_row + OTHER_VECTORS) * (encoding.counts.weighted + encoding.counts.weightless)
        return DaskRows.of(lazily(partial(_encode, encoding), partitions(self.lazy)), size)

    def per_row(self, work: PerRow, columns: Labels = None) -> Any:
        return map_partitions(self._table, partial(_per_row, self.encoding, work, columns))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return DaskSample, (self.encoding, self.captured, self.columns, None)

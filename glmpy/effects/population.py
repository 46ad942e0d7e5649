"""The rows that effects are averaged over, as the data's own variables, in chunks: in memory or on Dask."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from glmpy.arguments import TableLike
from glmpy.arrays import Floats
from glmpy.design.encoding import Encoding
from glmpy.design.frame import ModelFrame, evaluate_frame
from glmpy.design.sample import LocalSample
from glmpy.engine.rows import Block, merge
from glmpy.engine.threads import quietly, reduce_on_threads
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.fitting import scope_again
from glmpy.formula.scope import scope_keys
from glmpy.formula.syntax import name_node
from glmpy.formula.tables import Table
from glmpy.formula.values import Factor, Value, numbers, size, take
from glmpy.inference.prediction import as_new_data

T = TypeVar("T")
CHUNK_ROWS = 8192  # few enough that a chunk's design and gradients stay small beside the data


class Chunk(NamedTuple):
    """Some rows."""

    variables: dict[str, Value]
    weights: Floats


class _Rows(NamedTuple):
    """Variables at their full length, with the rows that are in use."""

    variables: dict[str, Value]
    frame: ModelFrame
    weights: Floats | None  # of the rows in use

    def starts(self) -> range:
        return range(0, self.frame.count, CHUNK_ROWS)

    def chunk(self, start: int) -> Chunk:
        run = np.arange(start, min(start + CHUNK_ROWS, self.frame.count))
        rows = run if self.frame.rows is None else self.frame.rows[run]
        weights = np.ones(len(run)) if self.weights is None else self.weights[run]
        return Chunk({name: take(value, rows) for name, value in self.variables.items()}, weights)


def _per_row(encoding: Encoding, found: dict[str, Any]) -> dict[str, Value]:
    needed = scope_keys(encoding.predictors.values())
    return {key: value for key, value in found.items() if key in needed and key not in encoding.constants}


def _given_weights(name: str, value: Value, frame: ModelFrame) -> Floats:
    weights = None if isinstance(value, Factor) else numbers(take(value, frame.rows))
    if weights is None or weights.ndim > 1 or not (np.isfinite(weights) & (weights >= 0)).all():
        raise GlmpyError(f"wts names {name}, which must hold numbers that are not negative or missing.")
    return weights


@dataclass(frozen=True)
class _FromTable:
    """Reads a table in memory, or one partition of a Dask table."""

    encoding: Encoding
    is_fitted: bool  # whether the fit's subset and prior weights apply
    others: list[str]  # columns that the model need not have
    wts: bool | str

    def rows(self, data: Any) -> _Rows:
        evaluator = self.encoding.evaluator(Table(data))
        scope = evaluator.scope
        weights = None
        frame = evaluate_frame(self.encoding.spec, evaluator) if self.is_fitted else self.encoding.new_frame(scope)
        if isinstance(self.wts, str):
            weights = _given_weights(self.wts, scope.variable(self.wts), frame)
        elif self.wts and self.is_fitted:
            prior = self.encoding.whole_block(frame).w
            weights = None if prior is None else take(prior, frame.rows)
        others = {name: scope.variable(name) for name in self.others}
        return _Rows(_per_row(self.encoding, scope.used) | others, frame, weights)

    def on_partition(self, work: Callable[[Chunk], T], part: Any) -> list[T]:
        rows = self.rows(part)
        return [quietly(work, rows.chunk(start)) for start in rows.starts()]


def _of_fit(fit: Fit, sample: LocalSample, others: list[str], wts: bool | str) -> _Rows:
    scope = scope_again(fit, {})
    frame = sample.frame
    weights = None
    variables = _per_row(fit.encoding, sample.captured) | {name: scope.variable(name) for name in others}
    if any(size(value) != frame.size for value in variables.values()):
        raise GlmpyError("The model's variables do not have the rows of its table. Make them columns first.")
    if isinstance(wts, str):
        weights = _given_weights(wts, scope.variable(wts), frame)
    elif wts and sample.rows.blocks[0].w is not None:
        weights = sample.rows.collect(Block.weights)
    return _Rows(variables, frame, weights)


class Population:
    """The fitted rows, or the complete rows of other data."""

    def __init__(self, fit: Fit, newdata: TableLike | None, others: list[str], wts: bool | str) -> None:
        self.reader = _FromTable(fit.encoding, newdata is None, others, wts)
        self.lazy = None
        if newdata is None and isinstance(fit.sample, LocalSample):
            self.rows = _of_fit(fit, fit.sample, others, wts)
            return
        table = scope_again(fit, {}).table if newdata is None else Table(as_new_data(fit, newdata))
        assert table is not None
        if table.lazy is None:
            self.rows = self.reader.rows(table.data)
            return
        from glmpy.design.distributed import project  # here, since Dask is an extra

        nodes = fit.encoding.spec.expressions if newdata is None else list(fit.encoding.predictors.values())
        self.lazy = project(table, [*nodes, *map(name_node, [*others, *([wts] if isinstance(wts, str) else [])])])

    def reduce(self, work: Callable[[Chunk], T]) -> T:
        """Apply ``work`` to each chunk, and merge the results."""
        if self.lazy is not None:
            from glmpy.engine.cluster import map_reduce, partitions

            return map_reduce(partial(self.reader.on_partition, work), merge, partitions(self.lazy))
        if not self.rows.frame.count:
            raise GlmpyError("newdata has no row that is complete in the model's variables.")
        return reduce_on_threads(lambda start: work(self.rows.chunk(start)), merge, self.rows.starts())

    def column(self, name: str) -> Floats:
        """All of a numeric variable, for its quantiles."""
        if self.lazy is not None:
            raise GlmpyError(f"A Dask table cannot give the quantiles of {name}. Give the values themselves.")
        return numbers(take(self.rows.variables[name], self.rows.frame.rows))

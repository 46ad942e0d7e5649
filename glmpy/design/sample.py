"""The rows of a fit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arrays import Floats, Positions
from glmpy.design.encoding import Encoding, RowCounts, learn_encoding
from glmpy.design.frame import ModelFrame, Specification
from glmpy.design.reference import Reference
from glmpy.design.response import ResponseRule
from glmpy.design.schema import Layout
from glmpy.engine.rows import Block, Largest, LocalRows, Rows
from glmpy.engine.threads import map_on_threads
from glmpy.errors import GlmpyError
from glmpy.formula.learning import Memory
from glmpy.formula.scope import Captured, Scope, scope_keys
from glmpy.formula.values import Value, take

PerRow: TypeAlias = Callable[[Block], Floats]  # gives one value for each row of a block, or several
Labels: TypeAlias = Sequence[object] | pd.Index | None


def labelled_rows(frame: ModelFrame, values: Floats, columns: Labels, *, pad: bool) -> Any:
    """A Series or, for several ``columns``, a DataFrame of the rows in use. ``pad`` gives incomplete rows a NaN."""
    rows = frame.rows
    if pad and frame.complete is not None:
        padded = np.full((*values.shape[:-1], len(frame.complete)), np.nan)
        padded[..., frame.complete] = values
        values = padded
        rows = frame.chosen
    if columns is None:
        return pd.Series(values.reshape(-1), frame.labels(rows), copy=False)
    return pd.DataFrame(values.T, frame.labels(rows), columns, copy=False)


def with_weight(block: Block) -> Block:
    """The rows of a block that have a positive weight."""
    return block if block.w is None or block.w.all() else block.take(block.w.nonzero()[0])


def _column_totals(block: Block) -> Floats:
    return block.design.transpose_times(np.ones(block.size))


def _largest_response(block: Block) -> Largest:
    return Largest(block.y.max())


def _response_sums(block: Block) -> tuple[Floats, Floats]:
    w = block.weights()
    y = np.atleast_2d(block.y) * 1.0
    return np.array([w.sum(), w @ w, (y**2 @ w).sum()]), y @ w


@dataclass(frozen=True, eq=False)
class Sample(ABC):
    """The rows of a fit, in memory or on Dask."""

    encoding: Encoding
    captured: Captured  # every variable and function that was looked up and can be held
    columns: set[str]  # the names that the table gave

    # Why a verb cannot have the rows in memory, as the rest of a sentence that begins with its name.
    why_not_in_memory: ClassVar[str] = (
        "is not supported for a fit on Dask, since it would collect the rows. Fit a sample in memory for it."
    )

    @property
    @abstractmethod
    def rows(self) -> Rows:
        """The rows in use, those of zero weight too."""

    @abstractmethod
    def per_row(self, work: PerRow, columns: Labels = None) -> Any:
        """A Series of what ``work`` gives for each row, or a DataFrame if it gives several ``columns``."""

    @cached_property
    def weighted_rows(self) -> Rows:
        """The rows of positive weight, which are those that a solver sees."""
        return self.rows.map(with_weight) if self.encoding.counts.weightless else self.rows

    @property
    def size(self) -> int:
        """The number of those rows."""
        return self.encoding.counts.weighted

    def column_means(self) -> Floats:
        """The design's unweighted column means."""
        counts = self.encoding.counts
        return self.rows.reduce(_column_totals) / (counts.weighted + counts.weightless)

    def largest_response(self) -> float:
        """In the rows of positive weight."""
        return float(self.weighted_rows.reduce(_largest_response).value)

    def response_sums(self) -> tuple[Floats, Floats]:
        """The sums of the weights, of their squares and of the squared responses; and each response's own sum."""
        return self.weighted_rows.reduce(_response_sums)

    def example(self, name: str) -> Value | None:
        """A value of a variable's own type, if one is held."""
        return self.captured.get(name)

    def kept_reference(self) -> Reference | None:
        """What marginal means need of the rows, if it is kept in their place."""
        return None

    def check_is_whole(self) -> None:
        """Refuse to go back to the variables, if they were left behind."""
        return None

    def with_layout(self, layout: Layout) -> Self:
        """The same rows, with other columns of the same variables."""
        return replace(self, encoding=self.encoding.with_layout(layout))


@dataclass(frozen=True, eq=False)
class LocalSample(Sample):
    """The rows of a fit in memory."""

    frame: ModelFrame

    @classmethod
    def of(cls, spec: Specification, rule: ResponseRule, scope: Scope) -> "LocalSample":
        """Evaluate and encode."""
        encoding, frame = learn_encoding(spec, rule, scope, Memory())
        encoding.schema.check_fits_in_memory()
        return cls(encoding, scope.used, scope.columns, frame)

    @cached_property
    def rows(self) -> LocalRows:
        return LocalRows(self.encoding.blocks(self.frame))

    @property
    def labels(self) -> pd.Index:
        """The data's index at the rows in use."""
        return self.frame.labels(self.frame.rows)

    def variables(self) -> dict[str, Value]:
        """The per-row variables as they were looked up, in the rows in use."""
        constants = self.encoding.constants
        return {key: take(value, self.frame.rows) for key, value in self.captured.items() if key not in constants}

    def per_row(self, work: PerRow, columns: Labels = None) -> Any:
        pad = self.encoding.spec.na_action == "exclude"
        return labelled_rows(self.frame, self.rows.collect(work), columns, pad=pad)

    def with_weight(self) -> Positions | slice:
        """Which of the rows in use have a positive weight."""
        return np.flatnonzero(self.rows.collect(Block.weights)) if self.encoding.counts.weightless else slice(None)

    def resampled(self, counts: Floats) -> "Resample":
        """The same design, with each row in use taken ``counts`` times."""
        blocks = [block for block in map_on_threads(_repeated, self.rows.beside(counts)) if block.size]
        if not blocks:
            raise GlmpyError("A resample or training fold has no row with a positive weight. Use fewer folds.")
        encoding = replace(self.encoding, counts=RowCounts(int(counts[self.with_weight()].sum()), 0, 0))
        return Resample(encoding, {}, set(), LocalRows(blocks))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """A pickle holds only the variables that the model uses."""
        encoding = self.encoding.pruned()
        needed = scope_keys(encoding.spec.expressions)
        captured = {key: value for key, value in self.captured.items() if key in needed}
        frame = replace(self.frame, values={label: self.frame.values[label] for label in encoding.spec.nodes})
        return LocalSample, (encoding, captured, self.columns & needed, frame)


def _repeated(pair: tuple[Block, Floats]) -> Block:
    block, counts = pair
    trials = block.weights() if block.trials is None else block.trials  # R's starting values depend on them
    return with_weight(block._replace(w=block.weighted(counts.astype(float)), trials=trials))


@dataclass(frozen=True, eq=False)
class Resample(Sample):
    """Rows of another sample under other weights. They can be fitted, but have no labels."""

    blocks: LocalRows

    @property
    def rows(self) -> LocalRows:
        return self.blocks

    def per_row(self, work: PerRow, columns: Labels = None) -> Any:
        raise NotImplementedError("A resample's rows have no labels.")

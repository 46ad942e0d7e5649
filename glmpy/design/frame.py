"""The model frame: every variable evaluated, and the rows that the subset and missing values leave."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arrays import Array, Index, Mask
from glmpy.engine.rows import BLOCK_ROWS, on_threads
from glmpy.errors import GlmpyError, listing
from glmpy.formula.evaluate import Evaluator
from glmpy.formula.learning import gather as each
from glmpy.formula.syntax import Node
from glmpy.formula.terms import Terms
from glmpy.formula.values import Contrast, Factor, Logical, Matrix, Value, missing, numbers, size, take

ROW_ARGUMENTS = ("weights", "offset", "subset")
MAX_SIZE = 1e140


@dataclass(frozen=True)
class Spec:
    """What to evaluate. An argument given as an array is a variable with a name such as ``(weights)``."""

    terms: Terms
    weights: Node | None = None
    offset: Node | None = None
    subset: Node | None = None
    na_action: str = "omit"
    contrasts: Mapping[str, Contrast] = field(default_factory=dict)
    also: tuple[Node, ...] = ()  # variables outside the model whose missing values drop rows too

    @property
    def offsets(self) -> tuple[Node, ...]:
        """The offsets of the formula and of the argument."""
        return (*self.terms.offsets, self.offset) if self.offset else self.terms.offsets

    @property
    def nodes(self) -> dict[str, Node]:
        """Every variable that must be present in a fitted row, by label."""
        extras = (*self.offsets, self.weights, *self.also)
        return self.terms.variables | {node.text: node for node in extras if node}

    def pruned(self) -> "Spec":
        """Without the variables that only drop rows, such as ``id`` in ``y ~ . - id``."""
        terms = self.terms
        used = {terms.response and terms.response.text, *(label for term in terms.terms for label in term)}
        variables = {label: node for label, node in terms.variables.items() if label in used}
        return replace(self, terms=replace(terms, variables=variables), also=())


@dataclass
class Frame:
    """Variables at their full length, so that they stay views of the data."""

    values: dict[str, Value]
    size: int
    index: pd.Index | None
    rows: Index | None = None  # the rows in use, or None for all
    chosen: Index | None = None  # the same before missing values were dropped
    complete: Mask | None = None  # which of the chosen rows are in use, if not all are

    @property
    def count(self) -> int:
        """The number of rows in use."""
        return self.size if self.rows is None else len(self.rows)

    def used(self, label: str) -> Value:
        """A variable in the rows in use."""
        return take(self.values[label], self.rows)

    def labels(self, rows: Index | None) -> pd.Index:
        """The data's index at some rows."""
        index = pd.RangeIndex(self.size) if self.index is None or len(self.index) != self.size else self.index
        return index if rows is None else index[rows]

    def vector(self, node: Node, what: str) -> Array:
        """A variable that must hold one number for each row."""
        value = self.values[node.text]
        if isinstance(value, Factor | Matrix):
            raise GlmpyError(f"The {what} {node.text} must be one number for each row, not text or a matrix.")
        return numbers(value)


def _subset(node: Node, value: Value, rows: int) -> Index:
    if isinstance(value, Logical) and size(value) in (rows, 1):
        return np.flatnonzero(np.broadcast_to(value.values, rows) == 1)
    if not isinstance(value, np.ndarray):
        raise GlmpyError(
            f"subset must be a condition with one value for each of the {rows} rows, or positions. "
            "To choose rows by label, pass data.loc[labels] as the data."
        )
    if (value < 0).any():
        raise GlmpyError(
            "subset has negative positions. To leave rows out, as R's -train does, "
            "write subset=np.setdiff1d(np.arange(len(data)), train)."
        )
    first = 0 if node.names() else 1  # positions written out in R's language count from 1
    if not ((value >= first) & (value < rows + first) & (value % 1 == 0)).all():
        raise GlmpyError(f"Positions in subset must be whole numbers from {first} to {rows - 1 + first}.")
    if rows > 7 and len(value) == rows and not first and value.max() <= 1:
        raise GlmpyError("subset holds only 0 and 1, which would be read as positions. Use .astype(bool).")
    return value.astype(np.intp) - first


def _clean(value: Value) -> bool:
    """Whether no value is missing, infinite or extreme, in one quick read."""
    if isinstance(value, Factor):
        return bool(value.codes.min(initial=0) >= 0)
    x = numbers(value).reshape(-1)
    return bool(MAX_SIZE**-2 < np.dot(x, x) < MAX_SIZE**2)


def suspects(frame: Frame) -> list[str]:
    """The variables that may have missing or infinite values."""
    values = list(frame.values.values())
    with np.errstate(all="ignore"):
        clean = list(on_threads(_clean, values) if frame.size > 2 * BLOCK_ROWS else map(_clean, values))
    return [label for label, fine in zip(frame.values, clean) if not fine]


def evaluate(nodes: Mapping[str, Node], evaluator: Evaluator) -> Frame:
    """Evaluate variables, which must all have the same number of rows."""
    values = dict(zip(nodes, each(evaluator.value, nodes.values())))
    scope, first = evaluator.scope, next(iter(values), None)
    rows = size(values[first]) if first and evaluator.memory.mode == "all" else scope.size or 0
    for label, value in values.items():
        if size(value) == 1 and rows != 1 and (evaluator.memory.mode == "replay" or "offset" in label):
            values[label] = take(value, np.zeros(rows, dtype=np.intp))
        elif size(value) != rows:
            other = first if evaluator.memory.mode == "all" else "the table"
            raise GlmpyError(f"{label} has {size(value)} values, but {other} has {rows}. Give them the same rows.")
    return Frame(values, rows, scope.index)


def model_frame(spec: Spec, evaluator: Evaluator) -> Frame:
    """Evaluate, apply the subset, then drop incomplete rows: R's order."""
    frame = evaluate(spec.nodes, evaluator)
    if spec.subset:
        choice = evaluator.value(spec.subset)
        if evaluator.memory.mode == "part" and not isinstance(choice, Logical):
            raise GlmpyError('With a Dask table, subset must be a condition such as "year < 2005".')
        frame.rows = frame.chosen = _subset(spec.subset, choice, frame.size)
    doubtful = suspects(frame)
    gaps = np.zeros(frame.count if doubtful else 0, dtype=bool)
    for label in doubtful:
        absent = missing(frame.used(label))
        if spec.na_action == "fail" and absent.any():
            raise GlmpyError(f'{label} has missing values, and na_action is "fail". Fill them in, or use "omit".')
        gaps |= absent
    if gaps.any():
        frame.complete = ~gaps
        frame.rows = np.flatnonzero(frame.complete) if frame.chosen is None else frame.chosen[frame.complete]
    for label in spec.pruned().nodes if doubtful else ():
        if label in doubtful and not isinstance(frame.values[label], Factor):
            _check_sizes(frame, label)
    return frame


def _check_sizes(frame: Frame, label: str) -> None:
    """Refuse values in the rows in use that are infinite, or whose squares a double cannot hold."""
    sizes = np.abs(np.atleast_2d(numbers(frame.used(label))))
    if np.isinf(largest := sizes.max(initial=0)):
        rows = listing(frame.labels(frame.rows)[np.isinf(sizes).any(axis=0)], 3)
        raise GlmpyError(
            f"{label} is infinite (inf) in row {rows}. Correct those values, or leave the rows out with subset=."
        )
    if largest and not 1 / MAX_SIZE < largest < MAX_SIZE:
        raise GlmpyError(f"The largest value of {label} has size {largest:.3g}, too extreme to square. Rescale it.")


def why_empty(frame: Frame) -> str:
    """The likely reason that no row is left."""
    blank: list[Any] = [label for label, value in frame.values.items() if frame.size and missing(value).all()]
    if blank:
        return f"Every value of {listing(blank)} is missing."
    return "Check the data, the subset, the weights and the missing values."

"""The model frame: every variable evaluated, and the rows that the subset and missing values leave."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from glmpy.arrays import Floats, Mask, Positions
from glmpy.engine.rows import BLOCK_ROWS
from glmpy.engine.threads import map_on_threads
from glmpy.errors import GlmpyError, listing
from glmpy.formula.evaluate import Evaluator
from glmpy.formula.learning import ROW_ORDER, gather
from glmpy.formula.subscripts import positions
from glmpy.formula.syntax import Node
from glmpy.formula.terms import Terms
from glmpy.formula.values import Contrast, Factor, Logical, Matrix, Time, Value, missing, numbers, size, take

MAX_SIZE = 1e140  # of a value, and of its reciprocal: sums of squares must stay well inside a double's range
FEW_ROWS = 7  # with more, a subset of only 0s and 1s is a mask that lost its type, and not positions


@dataclass(frozen=True)
class Specification:
    """What to evaluate. An argument given as an array is a variable with a name such as ``(weights)``."""

    terms: Terms
    weights: Node | None = None
    offset: Node | None = None
    subset: Node | None = None
    na_action: str = "omit"
    contrasts: Mapping[str, Contrast] = field(default_factory=dict)
    also_needed: tuple[Node, ...] = ()  # variables outside the model whose missing values drop rows too

    @property
    def offsets(self) -> tuple[Node, ...]:
        """The offsets of the formula and of the argument."""
        return (*self.terms.offsets, self.offset) if self.offset else self.terms.offsets

    @property
    def nodes(self) -> dict[str, Node]:
        """Every variable that must be present in a fitted row, by label."""
        others = (*self.offsets, self.weights, *self.also_needed)
        return self.terms.variables | {node.text: node for node in others if node}

    @property
    def expressions(self) -> list[Node]:
        """Those variables and the subset."""
        return [*self.nodes.values(), *filter(None, [self.subset])]

    def pruned(self) -> "Specification":
        """Without the variables that only drop rows, such as ``id`` in ``y ~ . - id``."""
        terms = self.terms
        used = {terms.response and terms.response.text, *terms.in_columns}
        used |= {label for term in terms.random for label in term.grouping}
        variables = {label: node for label, node in terms.variables.items() if label in used}
        return replace(self, terms=replace(terms, variables=variables), also_needed=())


@dataclass
class ModelFrame:
    """Variables at their full length, so that they stay views of the data."""

    values: dict[str, Value]
    size: int
    index: pd.Index | None
    rows: Positions | None = None  # the rows in use, or None for all
    chosen: Positions | None = None  # the same before missing values were dropped
    complete: Mask | None = None  # which of the chosen rows are in use, if not all are

    @property
    def count(self) -> int:
        """The number of rows in use."""
        return self.size if self.rows is None else len(self.rows)

    @property
    def used_rows(self) -> Positions | slice:
        """The rows in use, as an index."""
        return slice(None) if self.rows is None else self.rows

    def used(self, label: str) -> Value:
        """A variable in the rows in use."""
        return take(self.values[label], self.rows)

    def labels(self, rows: Positions | None) -> pd.Index:
        """The data's index at some rows."""
        index = pd.RangeIndex(self.size) if self.index is None or len(self.index) != self.size else self.index
        return index if rows is None else index[rows]

    def vector(self, node: Node, what: str) -> Floats:
        """A variable that must hold one number for each row."""
        value = self.values[node.text]
        if isinstance(value, Factor | Matrix):
            raise GlmpyError(f"The {what} {node.text} must be one number for each row, not text or a matrix.")
        return numbers(value)

    def drop_incomplete(self, na_action: str = "omit") -> list[str]:
        """Leave out the rows with a missing value. Gives the variables that may have missing or extreme values."""
        values = list(self.values.values())
        with np.errstate(all="ignore"):
            are_clean = map_on_threads(_is_clean, values) if self.size > 2 * BLOCK_ROWS else map(_is_clean, values)
            suspects = [label for label, is_clean in zip(self.values, are_clean) if not is_clean]
        gaps = np.zeros(self.count if suspects else 0, dtype=bool)
        for label in suspects:
            absent = missing(self.used(label))
            if na_action == "fail" and absent.any():
                raise GlmpyError(f'{label} has missing values, and na_action is "fail". Fill them in, or use "omit".')
            gaps |= absent
        if gaps.any():
            self.complete = ~gaps
            self.rows = np.flatnonzero(self.complete) if self.chosen is None else self.chosen[self.complete]
        return suspects

    def why_empty(self) -> str:
        """The likely reason that no row is left."""
        blank = [label for label, value in self.values.items() if self.size and missing(value).all()]
        if blank:
            return f"Every value of {listing(blank)} is missing."
        return "Check the data, the subset, the weights and the missing values."


def _is_clean(value: Value) -> bool:
    """Whether no value is missing, infinite or extreme, in one quick read."""
    if isinstance(value, Factor):
        return bool(value.codes.min(initial=0) >= 0)
    x = numbers(value).reshape(-1)
    return bool(MAX_SIZE**-2 < np.dot(x, x) < MAX_SIZE**2)


def _check_sizes(frame: ModelFrame, label: str) -> None:
    """Refuse values in the rows in use that are infinite, or whose squares a double cannot hold."""
    sizes = np.abs(np.atleast_2d(numbers(frame.used(label))))
    largest = sizes.max(initial=0)
    if np.isinf(largest):
        rows = listing(frame.labels(frame.rows)[np.isinf(sizes).any(axis=0)], 3)
        raise GlmpyError(
            f"{label} is infinite (inf) in row {rows}. Correct those values, or leave the rows out with subset=."
        )
    if largest and not 1 / MAX_SIZE < largest < MAX_SIZE:
        raise GlmpyError(f"The largest value of {label} has size {largest:.3g}, too extreme to square. Rescale it.")


def _python_positions(values: Floats, rows: int) -> Positions:
    if (values < 0).any():
        raise GlmpyError(
            "subset has negative positions. -train means the other rows only as sample() gave it. For other "
            'positions, write subset="-train", or np.setdiff1d(np.arange(len(data)), train).'
        )
    if not ((values < rows) & (values % 1 == 0)).all():
        raise GlmpyError(f"Positions in subset must be whole numbers from 0 to {rows - 1}.")
    if len(values) == rows > FEW_ROWS and values.max() <= 1:
        raise GlmpyError("subset holds only 0 and 1, which would be read as positions. Use .astype(bool).")
    return values.astype(np.intp)


def subset_rows(node: Node, evaluator: Evaluator, rows: int) -> Positions:
    """The rows that a condition picks, or positions: from 0 in the caller's arrays, from 1 in R's own language."""
    value = evaluator.value(node)
    if isinstance(value, Logical) and size(value) in (rows, 1):
        return np.flatnonzero(np.broadcast_to(value.values, rows) == 1)
    if evaluator.memory.mode == "part":
        raise GlmpyError('With a Dask table, subset must be a condition such as "year < 2005".')
    if not isinstance(value, np.ndarray):
        raise GlmpyError(
            f"subset must be a condition with one value for each of the {rows} rows, or positions. "
            "To choose rows by label, pass data.loc[labels] as the data."
        )
    is_negated = node.kind == "prefix" and node.name == "-"
    if node.kind != "name" and not evaluator.uses_python_positions(node):
        try:
            return positions(value, rows)
        except GlmpyError:
            raise GlmpyError(f"Positions in subset must be whole numbers from 1 to {rows}, or all negative.") from None
    if is_negated:
        return np.setdiff1d(np.arange(rows), _python_positions(-value, rows))
    return _python_positions(value, rows)


def evaluate_variables(nodes: Mapping[str, Node], evaluator: Evaluator) -> ModelFrame:
    """Evaluate variables, which must all have the same number of rows."""
    values = dict(zip(nodes, gather(evaluator.value, nodes.values())))
    mode = evaluator.memory.mode
    rows = evaluator.scope.size or 0
    standard = "the table"
    if values and mode == "all":
        standard = next(iter(values))
        rows = size(values[standard])
    elif values and any(what == ROW_ORDER for what, _ in evaluator.memory.known):  # diff(x) is a row short
        rows = max(map(size, values.values()))
    for label, value in values.items():
        if isinstance(value, Time) and value.unit is None:
            raise GlmpyError(f'{label} needs a unit. State it, as in difftime(end, start, units = "hours").')
        if size(value) == 1 and rows != 1 and (mode == "replay" or "offset" in label):
            values[label] = take(value, np.zeros(rows, dtype=np.intp))
        elif size(value) != rows:
            raise GlmpyError(f"{label} has {size(value)} values, but {standard} has {rows}. Give them the same rows.")
    return ModelFrame(values, rows, evaluator.scope.index)


def evaluate_frame(spec: Specification, evaluator: Evaluator) -> ModelFrame:
    """Evaluate, apply the subset, then drop incomplete rows: R's order."""
    frame = evaluate_variables(spec.nodes, evaluator)
    if spec.subset:
        frame.rows = frame.chosen = subset_rows(spec.subset, evaluator, frame.size)
    suspects = frame.drop_incomplete(spec.na_action)
    in_model = spec.pruned().nodes if suspects else {}
    for label in suspects:
        if label in in_model and not isinstance(frame.values[label], Factor):
            _check_sizes(frame, label)
    return frame

"""From a specification and a table to an encoding, and from an encoding and any rows to blocks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd

from glmpy.arrays import Array
from glmpy.design.frame import Frame, Spec, evaluate, model_frame, suspects, why_empty
from glmpy.design.response import check_response, offset_of, whole_block
from glmpy.design.schema import Schema, check_contrasts
from glmpy.design.variables import Survey, Variable, merge_surveys, survey
from glmpy.engine.rows import Block, LocalRows, Rows, split
from glmpy.errors import GlmpyError, listing
from glmpy.families.family import Family
from glmpy.formula.evaluate import Evaluator
from glmpy.formula.learning import Memory
from glmpy.formula.scope import NewRows, Scope, scope_key
from glmpy.formula.syntax import Node
from glmpy.formula.tables import Table
from glmpy.formula.values import VALUES, Value, missing, numbers, size, take

PerRow = Callable[[Block], Array]


@dataclass(frozen=True)
class Encoding:
    """All that is needed to turn rows into blocks. It holds no rows itself."""

    spec: Spec
    schema: Schema
    response: Variable
    known: dict[Any, Any]  # what the formula learnt
    constants: dict[str, Any]  # the caller's functions, and variables that are not per row
    owners: frozenset[str]
    units: dict[str, str]
    size: int  # rows of positive weight
    weightless: int
    omitted: int

    def evaluator(self, rows: Table | Scope) -> Evaluator:
        """An evaluator that replays on new rows what the fit learnt."""
        scope = rows if isinstance(rows, Scope) else NewRows(rows, self.constants, self.owners)
        return Evaluator(scope, Memory("replay", self.known))

    def blocks(self, frame: Frame, family: Family) -> list[Block]:
        """The rows in use of a model frame."""
        with np.errstate(all="ignore"):
            whole = whole_block(self.schema.matrix(frame), self.spec, frame, self.response, family)
            blocks = split(whole, frame.rows)
            return [b if (f := family.variance.floor(b.y)) is None else b._replace(floor=f) for b in blocks]

    def new_rows(self, table: Table | Scope, weights: Node | None = None) -> tuple[Frame, list[Block]]:
        """The complete rows of a table that need not hold the response."""
        nodes = {label: self.spec.terms.variables[label] for label in self.schema.variables}
        nodes |= {node.text: node for node in self.spec.offsets}
        evaluator = self.evaluator(table)
        frame = evaluate(nodes, evaluator)
        w = None
        if weights is not None:
            given = np.array([weights.number]) if weights.kind == "number" else numbers(evaluator.value(weights))
            w = np.broadcast_to(given, frame.size)
        if doubtful := suspects(frame):
            frame.complete = ~np.any([missing(frame.values[label]) for label in doubtful], axis=0)
            frame.rows = np.flatnonzero(frame.complete)
        with np.errstate(all="ignore"):
            whole = Block(self.schema.matrix(frame), np.empty(frame.size), w, offset_of(self.spec, frame))
        return frame, split(whole, frame.rows)


def _merge_census(a: tuple[Any, dict[str, Survey]], b: tuple[Any, dict[str, Survey]]) -> Any:
    return a[0] + b[0], {label: merge_surveys(found, b[1][label]) for label, found in a[1].items()}


def learn(spec: Spec, family: Family, scope: Scope, memory: Memory) -> tuple[Encoding, Frame]:
    """Evaluate a model's variables, and settle how they are encoded."""
    terms, evaluator = spec.terms, Evaluator(scope, memory)
    if terms.response is None:
        raise GlmpyError('The formula needs a response to the left of ~, as in "y ~ x".')
    frame = model_frame(spec, evaluator)
    name, used = terms.response.text, dict.fromkeys(label for term in terms.terms for label in term)

    def census() -> tuple[Array, dict[str, Survey]]:
        found = {label: survey(frame.values[label], frame.rows) for label in (name, *used)}
        positive: Any = True
        if spec.weights:
            frame.vector(spec.weights, "weights")
            positive = numbers(frame.used(spec.weights.text)) != 0
        if len(found[name].names) == 2:
            positive = positive & numbers(frame.used(name)).any(axis=0)
        count = frame.count if positive is True else np.count_nonzero(positive)
        omitted = 0 if frame.complete is None else len(frame.complete) - frame.count
        return np.array([count, frame.count - count, omitted]), found

    counts, found = memory.learn("census", census, _merge_census)
    rows, weightless, omitted = counts.tolist()
    if not rows:
        raise GlmpyError(f"No rows are left to fit. {why_empty(frame)}")
    response = Variable.of(terms.response, found[name], rows)
    check_response(response, family)
    variables = {k: Variable.of(terms.variables[k], found[k], rows, spec.contrasts.get(k)) for k in used}
    check_contrasts(spec.contrasts, variables)
    for label, variable in variables.items():
        if len(variable.levels) == 1:
            raise GlmpyError(f"{label} has only the level {listing(variable.levels)} in the fitted rows. Leave it out.")
    schema = Schema.of(terms, variables, rows, partitioned=memory.mode == "part")
    per_row = scope.columns if memory.mode == "part" else row_variables(scope.used, frame.size) | scope.columns
    constants = {key: value for key, value in scope.used.items() if key not in per_row}
    known = {key: value for key, value in memory.known.items() if key != "census"}
    facts = scope.owners, evaluator.units, rows, weightless, omitted
    return Encoding(spec, schema, response, known, constants, *facts), frame


def row_variables(used: Mapping[str, Any], rows: int) -> set[str]:
    """The variables that have one value for each row."""
    return {key for key, value in used.items() if isinstance(value, VALUES) and size(value) == rows}


def per_row_result(frame: Frame, values: Array, columns: Any, pad: bool) -> pd.Series | pd.DataFrame:
    """Label one value or several for each row in use. ``pad`` gives incomplete rows a NaN."""
    rows = frame.rows
    if pad and frame.complete is not None:
        padded = np.full((*values.shape[:-1], len(frame.complete)), np.nan)
        padded[..., frame.complete] = values
        values, rows = padded, frame.chosen
    if values.ndim == 1:
        return pd.Series(values, frame.labels(rows), copy=False)
    return pd.DataFrame(values.T, frame.labels(rows), columns, copy=False)


class Sample(Protocol):
    """The rows of a fit, in memory or on Dask."""

    encoding: Encoding
    captured: dict[str, Any]  # every variable and function that was looked up and can be held
    columns: set[str]  # the names that the table gave

    @property
    def rows(self) -> Rows:
        """The rows in use, those of zero weight too."""

    def per_row(self, work: PerRow, columns: Any = None) -> Any:
        """A Series of what ``work`` gives for each row, or a DataFrame if it gives several ``columns``."""


@dataclass
class LocalSample:
    """The rows of a fit in memory."""

    encoding: Encoding
    family: Family
    frame: Frame
    captured: dict[str, Any]
    columns: set[str]

    @classmethod
    def of(cls, spec: Spec, family: Family, scope: Scope) -> "LocalSample":
        """Evaluate and encode."""
        encoding, frame = learn(spec, family, scope, Memory())
        return cls(encoding, family, frame, scope.used, scope.columns)

    @cached_property
    def rows(self) -> LocalRows:
        """The rows in use, those of zero weight too."""
        return LocalRows(self.encoding.blocks(self.frame, self.family))

    def variables(self) -> dict[str, Value]:
        """The per-row variables as they were looked up, in the rows in use."""
        constants = self.encoding.constants
        return {key: take(value, self.frame.rows) for key, value in self.captured.items() if key not in constants}

    def collect(self, work: PerRow) -> Array:
        """What ``work`` gives for each row."""
        return np.concatenate(self.rows.each(work), axis=-1)

    def per_row(self, work: PerRow, columns: Any = None) -> Any:
        """A Series of what ``work`` gives for each row, or a DataFrame if it gives several ``columns``."""
        return per_row_result(self.frame, self.collect(work), columns, self.encoding.spec.na_action == "exclude")

    def __getstate__(self) -> dict[str, Any]:
        """Only what the model uses: not what it removed, nor what `step` tried."""
        encoding, spec = self.encoding, self.encoding.spec.pruned()
        nodes = [node for outer in (*spec.nodes.values(), spec.subset) if outer for node in outer.walk()]
        needed = {key for node in nodes for key in (node.text, scope_key(node))}
        known = {key: value for key, value in encoding.known.items() if key[1] in needed}
        constants = {key: value for key, value in encoding.constants.items() if key in needed}
        return {
            "encoding": replace(encoding, spec=spec, known=known, constants=constants),
            "family": self.family,
            "frame": replace(self.frame, values={label: self.frame.values[label] for label in spec.nodes}),
            "captured": {key: value for key, value in self.captured.items() if key in needed},
            "columns": self.columns & needed,
        }

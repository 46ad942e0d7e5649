"""The response with its weights, and the rule by which a model turns them into the numbers of its blocks."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from glmpy.arrays import Floats, Mask, Positions
from glmpy.design.frame import ModelFrame, Specification
from glmpy.design.variables import Variable
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError
from glmpy.formula.functions.factors import CLASSES
from glmpy.formula.labels import label
from glmpy.formula.syntax import Node


def first_wrong(
    frame: ModelFrame, values: Floats, is_wrong: Callable[[Floats], Mask], weights: Floats | None = None
) -> str | None:
    """The first value outside an interval among the rows in use of positive weight, with its row, for a message."""
    extremes = np.array([np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)])
    if not len(values) or not is_wrong(extremes).any():
        return None
    wrong = is_wrong(values) if weights is None else is_wrong(values) & (weights != 0)
    rows = np.flatnonzero(wrong) if frame.rows is None else frame.rows[wrong[frame.rows]]
    return f"{label(values[rows[0]])} in row '{frame.labels(rows[:1])[0]}'" if len(rows) else None


@dataclass(frozen=True)
class Response:
    """The response and the prior weights, in all the rows of a frame."""

    variable: Variable
    frame: ModelFrame
    weights: Floats | None

    def codes(self) -> Positions:
        """Each row's class."""
        return self.variable.codes(self.frame.values[self.variable.label], self.frame.rows)

    def columns(self) -> Floats:
        """Its numeric columns; for classes, their codes."""
        if self.variable.levels:
            return self.codes().astype(float)[None]
        return self.variable.columns(self.frame.values[self.variable.label])

    def as_shares(self, advice: str) -> tuple[Floats, Floats, Floats]:
        """Columns of counts as shares of each row's total; the weights times those totals; and the totals."""
        counts = self.columns()
        for column in counts:
            negative = first_wrong(self.frame, column, lambda x: x < 0)
            if negative:
                raise GlmpyError(f"{self.variable.label} has a negative count: {negative}. {advice}")
        totals = counts.sum(axis=0)
        shares = np.divide(counts, totals, out=np.zeros(counts.shape), where=totals > 0)
        return shares, totals if self.weights is None else self.weights * totals, totals


class Outcome(NamedTuple):
    """The response as a block holds it."""

    y: Floats
    w: Floats | None
    trials: Floats | None = None


class ResponseRule(ABC):
    """What a model takes for a response."""

    takes_numbers_for_classes: ClassVar[bool] = False

    def adapted(self, spec: Specification) -> Specification:
        """The specification with its response as this rule reads it."""
        terms = spec.terms
        response = terms.response
        if not self.takes_numbers_for_classes or response is None or response.calls(CLASSES):
            return spec
        node = Node("call", response.text, CLASSES, args=(response,), keywords=("",))
        return replace(spec, terms=replace(terms, response=node, variables=terms.variables | {node.text: node}))

    @abstractmethod
    def check(self, variable: Variable) -> None:
        """Refuse a response of a kind that the model cannot take."""

    @abstractmethod
    def encode(self, response: Response) -> Outcome:
        """The response as numbers. Values that the model cannot take are refused."""

    def finish(self, block: Block) -> Block:
        """Add to a block whatever pays to be computed once."""
        return block

"""From a specification and a table to an encoding, and from an encoding and any rows to blocks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from glmpy.arrays import Floats, Mask
from glmpy.design.frame import ModelFrame, Specification, evaluate_frame, evaluate_variables
from glmpy.design.groups import LEARNT, GroupEffects, RandomDesign
from glmpy.design.response import Response, ResponseRule, first_wrong
from glmpy.design.schema import Layout, Schema
from glmpy.design.variables import Survey, Variable
from glmpy.engine.rows import Block, split
from glmpy.errors import GlmpyError, listing
from glmpy.formula.conversion import as_text
from glmpy.formula.evaluate import Evaluator
from glmpy.formula.learning import Key, Memory
from glmpy.formula.scope import Captured, NewRows, Scope, scope_keys
from glmpy.formula.syntax import Node
from glmpy.formula.tables import Table
from glmpy.formula.values import VALUES, Contrast, numbers, size

_CENSUS = ("census", "")
Unseen: TypeAlias = Literal["error", "na"]  # what a new row gets for a level that the fit has not seen


class RowCounts(NamedTuple):
    """How the chosen rows divide."""

    weighted: int
    weightless: int
    omitted: int  # for missing values

    def plus(self, other: "RowCounts") -> "RowCounts":
        """The counts of two sets of rows together."""
        return RowCounts(*(mine + theirs for mine, theirs in zip(self, other)))


@dataclass(frozen=True)
class Encoding:
    """All that is needed to turn rows into blocks. It holds no rows itself."""

    spec: Specification
    schema: Schema
    response: Variable
    rule: ResponseRule
    known: dict[Key, Any]  # what the formula learnt
    constants: Captured  # the caller's functions, and variables that are not per row
    owners: frozenset[str]  # the names of other tables, as in d$x
    units: dict[str, str]  # of the times that enter the model as numbers
    counts: RowCounts
    random: RandomDesign | None = None
    effects: GroupEffects | None = None  # a mixed model's estimates, in the rows that are fitted or scored
    new_effects: GroupEffects | None = None  # the same in new rows; without them, verbs see the fixed effects
    unseen: Unseen = "error"
    left_out: frozenset[str] = frozenset()  # constants that a saved model lacks, since they are longer than its data

    def with_layout(self, layout: Layout) -> "Encoding":
        """The encoding of other columns of the same variables."""
        return replace(self, schema=self.schema.with_layout(layout))

    def pruned(self) -> "Encoding":
        """With only what the model uses: not what it removed, nor what `step` tried."""
        spec = self.spec.pruned()
        needed = scope_keys(spec.expressions)
        known = {key: value for key, value in self.known.items() if key[1] in needed}
        constants = {key: value for key, value in self.constants.items() if key in needed}
        return replace(self, spec=spec, known=known, constants=constants)

    def evaluator(self, rows: Table | Scope) -> Evaluator:
        """An evaluator that replays on new rows what the fit learnt."""
        scope = rows if isinstance(rows, Scope) else NewRows(rows, self.constants, self.owners, self.left_out)
        return Evaluator(scope, Memory("replay", self.known, self.unseen == "na"))

    def frame_of(self, table: Table) -> ModelFrame:
        """The model frame of rows that hold the response too."""
        return evaluate_frame(self.spec, self.evaluator(table))

    def _offset(self, frame: ModelFrame, effects: GroupEffects | None) -> Floats | None:
        offsets = [frame.vector(node, "offset") for node in self.spec.offsets]
        if effects is not None:
            offsets.append(effects.offset(frame))
        if not (offsets and self.spec.terms.parts):
            return sum(offsets[1:], offsets[0]) if offsets else None
        of_parts = [part.offsets for part in self.spec.terms.parts]
        of_parts[0] += (self.spec.offset,) if self.spec.offset else ()
        return np.array([[node in own for node in self.spec.offsets] for own in of_parts]) @ np.array(offsets)

    def whole_block(self, frame: ModelFrame) -> Block:
        """All the rows of a model frame, those that are not in use too."""
        weights = None
        if self.spec.weights:
            weights = frame.vector(self.spec.weights, "weights")
            negative = first_wrong(frame, weights, lambda w: w < 0)
            if negative:
                raise GlmpyError(f"weights cannot be negative, but one is {negative}. Correct it.")
        with np.errstate(all="ignore"):
            y, w, trials = self.rule.encode(Response(self.response, frame, weights))
            groups = self.random.rows(frame) if self.random and not self.effects else ()
            return Block(self.schema.matrix(frame), y, w, self._offset(frame, self.effects), trials, groups=groups)

    def blocks(self, frame: ModelFrame) -> list[Block]:
        """The rows in use of a model frame."""
        blocks = split(self.whole_block(frame), frame.rows)
        with np.errstate(all="ignore"):
            return list(map(self.rule.finish, blocks))

    @property
    def predictors(self) -> dict[str, Node]:
        """The variables that a prediction needs, by label."""
        labels = [*self.schema.variables, *(self.new_effects.variables if self.new_effects else ())]
        nodes = {label: self.spec.terms.variables[label] for label in labels}
        return nodes | {node.text: node for node in self.spec.offsets}

    def new_frame(self, rows: Table | Scope) -> ModelFrame:
        """The model frame of rows that need not hold the response."""
        frame = evaluate_variables(self.predictors, self.evaluator(rows))
        if self.unseen == "na":
            frame.values["(seen)"] = np.where(self._has_unseen(frame), np.nan, 1)
        frame.drop_incomplete()
        return frame

    def _has_unseen(self, frame: ModelFrame) -> Mask:
        """The rows with a level or a group that the fit has not seen."""
        effects = self.new_effects
        schemas = [self.schema]
        if effects:
            schemas += [effects.design.schemas[term] for term in effects.values]
        factors = [own for schema in schemas for own in schema.variables.values() if own.levels]
        codes = [as_text(frame.values[own.label]).codes_in(own.levels) for own in factors]
        if effects and not effects.takes_new_groups:
            codes += [own.codes(frame, may_be_new=True) for own in effects.groupings]
        return reduce(np.logical_or, (own < 0 for own in codes), np.zeros(frame.size, dtype=bool))

    def new_blocks(self, frame: ModelFrame, weights: Floats | None = None) -> list[Block]:
        """The complete rows of such a frame."""
        with np.errstate(all="ignore"):
            offset = self._offset(frame, self.new_effects)
            whole = Block(self.schema.matrix(frame), np.empty(frame.size), weights, offset)
        return split(whole, frame.rows)


class _Census(NamedTuple):
    counts: RowCounts
    surveys: dict[str, Survey]

    @classmethod
    def of(cls, spec: Specification, frame: ModelFrame, labels: list[str]) -> "_Census":
        surveys = {label: Survey.of(frame.values[label], frame.rows) for label in labels}
        has_weight = []
        if spec.weights:
            frame.vector(spec.weights, "weights")
            has_weight.append(numbers(frame.used(spec.weights.text)) != 0)
        if len(surveys[labels[0]].names) > 1:  # a response of counts weighs as much as their total
            has_weight.append(numbers(frame.used(labels[0])).any(axis=0))
        weighted = int(np.count_nonzero(np.all(has_weight, axis=0))) if has_weight else frame.count
        omitted = 0 if frame.complete is None else len(frame.complete) - frame.count
        return cls(RowCounts(weighted, frame.count - weighted, omitted), surveys)

    def merge(self, other: "_Census") -> "_Census":
        surveys = {label: survey.merge(other.surveys[label]) for label, survey in self.surveys.items()}
        return _Census(self.counts.plus(other.counts), surveys)


def check_factors(variables: Mapping[str, Variable], contrasts: Mapping[str, Contrast]) -> None:
    """Refuse contrasts for what is no factor, and a factor with one level."""
    factors = [label for label, variable in variables.items() if variable.levels]
    for label in contrasts:
        if label not in factors:
            raise GlmpyError(f"contrasts names '{label}', but the model's factors are: {listing(factors) or 'none'}.")
    for label in factors:
        levels = variables[label].levels
        if len(levels) == 1:
            raise GlmpyError(f"{label} has only the level {listing(levels)} in the fitted rows. Leave it out.")


def _units_in_use(units: Mapping[str, str], terms: Mapping[str, Node], variables: list[Variable]) -> dict[str, str]:
    """The units of the times that enter the model as numbers, where the formula does not state one itself."""
    if not units:
        return {}
    numeric = [terms[variable.label] for variable in variables if not variable.levels]
    unstated = [node for node in numeric if not any("units" in inner.keywords for inner in node.walk())]
    keys = scope_keys(unstated)
    return {key: unit for key, unit in units.items() if key in keys}


def _constants(scope: Scope, frame: ModelFrame, memory: Memory) -> Captured:
    """What was looked up and does not have one value for each row."""

    def is_per_row(key: str, value: object) -> bool:
        has_rows = memory.mode == "all" and isinstance(value, VALUES) and size(value) == frame.size
        return has_rows or key in scope.columns

    return {key: value for key, value in scope.used.items() if not is_per_row(key, value)}


def learn_encoding(
    spec: Specification, rule: ResponseRule, scope: Scope, memory: Memory
) -> tuple[Encoding, ModelFrame]:
    """Evaluate a model's variables, and settle how they are encoded."""
    terms = spec.terms
    evaluator = Evaluator(scope, memory)
    if terms.response is None:
        raise GlmpyError('The formula needs a response to the left of ~, as in "y ~ x".')
    frame = evaluate_frame(spec, evaluator)
    labels = terms.in_columns
    surveyed = [terms.response.text, *labels]
    counts, surveys = memory.learn(_CENSUS, lambda: _Census.of(spec, frame, surveyed), _Census.merge)
    if not counts.weighted:
        raise GlmpyError(f"No rows are left to fit. {frame.why_empty()}")
    response = Variable.of(terms.response, surveys[terms.response.text], counts.weighted)
    rule.check(response)
    contrasts = {label: Contrast("treatment") for (label,) in terms.fixed_effects} | dict(spec.contrasts)
    variables = {
        label: Variable.of(terms.variables[label], surveys[label], counts.weighted, contrasts.get(label))
        for label in labels
    }
    check_factors(variables, spec.contrasts)
    schema = Schema.of(terms, {label: variables[label] for label in terms.in_terms}, counts.weighted)
    random = RandomDesign.of(terms.random, variables, frame, memory, counts.weighted) if terms.random else None
    known = {key: value for key, value in memory.known.items() if key != _CENSUS and key[0] != LEARNT}
    units = _units_in_use(evaluator.units, terms.variables, [response, *variables.values()])
    constants = _constants(scope, frame, memory)
    return Encoding(spec, schema, response, rule, known, constants, scope.owners, units, counts, random), frame

"""Average predictions with some variables changed in every row: all scenarios in one pass."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import TableLike
from glmpy.arrays import Floats, Positions
from glmpy.design.encoding import Encoding
from glmpy.effects.population import Chunk, Population
from glmpy.effects.profiles import Levels, Spread, profile_chunk
from glmpy.effects.quantities import GroupSums, Quantities, averages
from glmpy.engine.rows import LocalRows
from glmpy.errors import GlmpyError, listing
from glmpy.fit.contract import Fit
from glmpy.formula.conversion import as_text
from glmpy.formula.scope import scope_of
from glmpy.formula.values import Value, numbers, take
from glmpy.inference.covariates import check_row_by_row, is_discrete, predictor_example

STEP = 1e-5  # of a variable's standard deviation: a central difference then has about ten digits
MAX_VALUES = 10**8  # in the gradients of all scenarios and groups


class Shift(NamedTuple):
    """Adds an amount to a variable."""

    amount: float


class Nudge(NamedTuple):
    """One end of each row's small step in a variable, for a derivative."""

    side: int
    spread: Spread

    def ends(self, x: Floats) -> tuple[Floats, Floats]:
        """Both ends. They stay within the data's range, outside which a term such as ``sqrt(x)`` may not exist."""
        spread = self.spread
        scale = spread.sd or abs(spread.mean) or 1.0
        step = STEP * (np.minimum(scale, x) if spread.least > 0 else scale)  # log(x) bends on the scale of x
        if not spread.sd:
            return x - step, x + step
        return np.maximum(x - step, spread.least), np.minimum(x + step, spread.most)


Scenario: TypeAlias = Mapping[str, "Value | Shift | Nudge"]  # a value is the same in every row


@dataclass(frozen=True)
class _Pass:
    """All that a chunk needs."""

    encoding: Encoding
    sums: GroupSums
    scenarios: Sequence[Scenario]
    by: Mapping[str, Sequence[str]]  # the levels of each

    def _groups(self, chunk: Chunk) -> tuple[Positions, Floats]:
        """Each row's group, the first variable varying slowest; and its weight, which is 0 if it has no group."""
        codes = np.zeros(len(chunk.weights), dtype=np.intp)
        weights = chunk.weights
        for name, levels in self.by.items():
            own = as_text(chunk.variables[name]).codes_in(levels)
            codes = codes * len(levels) + np.maximum(own, 0)
            weights = weights * (own >= 0)
        return codes, weights

    def _totals(self, scenario: Scenario, chunk: Chunk, codes: Positions, weights: Floats) -> Floats:
        variables = dict(chunk.variables)
        size = len(weights)
        for name, change in scenario.items():
            if isinstance(change, Nudge):
                low, high = change.ends(numbers(variables[name]))
                variables[name] = high if change.side > 0 else low
                weights = weights / (high - low)
            elif isinstance(change, Shift):
                variables[name] = numbers(variables[name]) + change.amount
            else:
                variables[name] = take(change, np.zeros(size, dtype=np.intp))
        scope = scope_of(variables, self.encoding.constants)
        scope.size = size
        frame = self.encoding.new_frame(scope)
        if frame.complete is not None:
            raise GlmpyError(
                f"The model's terms are missing for some rows once {listing(scenario)} changes. Choose other values."
            )
        blocks = LocalRows(self.encoding.new_blocks(frame)).beside(np.arange(size))
        return np.sum([self.sums(block, weights[rows], codes[rows]) for block, rows in blocks], axis=0)

    def __call__(self, chunk: Chunk) -> tuple[Floats, Floats]:
        codes, weights = self._groups(chunk)
        totals = [self._totals(scenario, chunk, codes, weights) for scenario in self.scenarios]
        return np.array(totals), np.bincount(codes, weights, self.sums.groups).astype(float)


class Averaging:
    """A fit and a population, with what is known of the variables to change and to group by."""

    def __init__(
        self,
        fit: Fit,
        verb: str,
        newdata: TableLike | None,
        names: list[str],
        by: list[str],
        type: str,
        wts: bool | str,
    ) -> None:
        check_row_by_row(fit, verb)
        self.fit = fit
        self.by = by
        self.scale = fit.scale(type)
        self.examples = {name: predictor_example(fit, name) for name in names}
        numeric = [name for name, value in self.examples.items() if not is_discrete(fit, name, value)]
        for name in numeric:
            if not isinstance(self.examples[name], np.ndarray):
                raise GlmpyError(f"{verb} cannot change {name}, a matrix or a time. Name other variables.")
        discrete = [name for name in names if name not in numeric]
        self.population = Population(fit, newdata, by, wts)
        in_population = discrete if newdata is None else []
        levels, spreads = self.population.reduce(partial(profile_chunk, [*by, *in_population], numeric))
        self.groups: dict[str, Levels] = dict(zip(by, levels))
        self.spreads: dict[str, Spread] = dict(zip(numeric, spreads))
        levels = levels[len(by) :]
        if discrete and newdata is not None:  # a factor has the levels of the fit, whichever the new rows hold
            levels = Population(fit, None, [], False).reduce(partial(profile_chunk, discrete, []))[0]
        self.levels: dict[str, Levels] = dict(zip(discrete, levels))

    def run(self, scenarios: Sequence[Scenario]) -> tuple[list[Quantities], pd.DataFrame]:
        """Each scenario's averages, and their rows' labels: any ``group`` of outputs, and the ``by`` variables."""
        factors = {name: own.factor for name, own in self.groups.items()}
        shape = [len(factor.levels) for factor in factors.values()]
        outputs = self.scale.outputs
        count = len(scenarios) * math.prod(shape) * len(outputs or [0])
        if not 0 < count * (len(self.fit.estimates.values) + 1) <= MAX_VALUES:
            raise GlmpyError(f"These variables and groups make {count:,} averages, which is none or too many.")
        sums = GroupSums(self.fit.estimates, self.scale, math.prod(shape))
        levels = {name: factor.levels for name, factor in factors.items()}
        totals, weights = self.population.reduce(_Pass(self.fit.encoding, sums, scenarios, levels))
        present = np.flatnonzero(weights)
        if not len(present):
            raise GlmpyError("No row has a weight and a group. Check wts and by.")
        rows = np.tile(present, len(outputs or [0]))
        labels = {} if outputs is None else {"group": pd.Series(outputs).repeat(len(present)).array}
        for (name, factor), codes in zip(factors.items(), np.unravel_index(rows, shape) if shape else ()):
            labels[name] = pd.Series(factor.spelt_as_given()).take(codes).array
        return [averages(own[:, present], weights[present]) for own in totals], pd.DataFrame(labels, range(len(rows)))

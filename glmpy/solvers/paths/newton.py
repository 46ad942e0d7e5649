"""The proximal Newton method (Lee, Sun and Saunders, 2014): each step minimises the penalty plus a quadratic model.

The score is always exact, so the optimum is too. The curvature is kept from one penalty to the next, and corrected
by each step's change in the score, for as long as that serves.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Floats
from glmpy.engine.parameters import Parameters
from glmpy.engine.rows import Block, Largest, LocalRows
from glmpy.errors import GlmpyError
from glmpy.solvers.newton import DEVIANCE_NOISE, MOST_HALVINGS, SUFFICIENT_DECREASE, Likelihood
from glmpy.solvers.paths.active_set import Curvature, DualCurvature, GramCurvature, NetOptimum, NetPenalty, minimise
from glmpy.solvers.paths.rows import derivatives_at, half_deviance

STALE = 2e-2  # a step that gains more than this share of the one before calls for a new curvature
MOST_STEPS = 200
MANY_STEPS = 12  # after so many, a small gain may only mean that estimates are running off
RUNNING_OFF = 0.01  # they are, if the last step still moves some linear predictor this far
PERFECT_FIT = 1e-22  # of the loss at the start: a smaller gain is rounding


class _State(NamedTuple):
    """Its arrays run through the columns for each linear predictor in turn."""

    coef: Floats
    loss: float
    score: Floats


def _evaluate(likelihood: Likelihood, coef: Floats, block: Block) -> tuple[float, Floats]:
    rows = derivatives_at(likelihood, coef, block)
    return half_deviance(block, rows.loss), block.design.transpose_times(block.weighted(rows.score))


def _information(likelihood: Likelihood, coef: Floats, block: Block) -> Floats:
    information: Floats = block.weighted(derivatives_at(likelihood, coef, block).information)
    return information


def _gram(likelihood: Likelihood, coef: Floats, block: Block) -> Floats:
    information = _information(likelihood, coef, block)
    if len(coef) == 1:
        return block.design.gram(information[0, 0]).full()
    return Parameters.on_every_column(*coef.shape).gram(block.design, information)


def _largest_move(step: Floats, block: Block) -> Largest:
    return Largest(np.abs(block.design.times(step)).max())


class NewtonDescent:
    """It stands where it last evaluated, and stops when a step promises only a ``tolerance`` of the objective."""

    def __init__(self, rows: LocalRows, likelihood: Likelihood, start: Floats, tolerance: float, is_dual: bool) -> None:
        self.rows = rows
        self.likelihood = likelihood
        self.tolerance = tolerance
        self.is_dual = is_dual
        self.shape = start.shape
        self.here = self._evaluate(start.ravel())
        if not math.isfinite(self.here.loss):
            raise GlmpyError("No valid means were found to start the path from. Add an intercept, or use another link.")
        self.noise = PERFECT_FIT * abs(self.here.loss)
        self.curvature = self._new_curvature()

    def _evaluate(self, coef: Floats) -> _State:
        loss, score = self.rows.reduce(partial(_evaluate, self.likelihood, coef.reshape(self.shape)))
        return _State(coef, loss, score.ravel())

    def _new_curvature(self) -> Curvature:
        coef = self.here.coef.reshape(self.shape)
        if not self.is_dual:
            return GramCurvature(self.rows.reduce(partial(_gram, self.likelihood, coef)))
        columns = self.rows.collect(lambda block: block.design.dense())
        return DualCurvature(columns, self.rows.collect(partial(_information, self.likelihood, coef)))

    def _line_search(self, penalty: NetPenalty, objective: float, target: Floats, gain: float) -> _State | None:
        """The first of the step's halvings that lowers the objective enough."""
        for _ in range(MOST_HALVINGS):
            there = self._evaluate(target)
            fall = objective - there.loss - penalty.value(target)
            if fall >= SUFFICIENT_DECREASE * gain - DEVIANCE_NOISE * abs(objective):
                return there
            target = (self.here.coef + target) / 2
            gain = gain / 2
        return None

    def _is_running_off(self, target: Floats) -> bool:
        step = (target - self.here.coef).reshape(self.shape)
        return bool(self.rows.reduce(partial(_largest_move, step)).value > RUNNING_OFF)

    def _optimum(self, state: _State, converged: bool) -> NetOptimum:
        return NetOptimum(state.coef.reshape(self.shape), state.score.reshape(self.shape), 2 * state.loss, converged)

    def solve(self, of_columns: NetPenalty) -> NetOptimum:
        """The minimum under a penalty."""
        predictors = self.shape[0]
        last_gain = math.inf
        penalty = of_columns if predictors == 1 else NetPenalty(*np.tile(of_columns, predictors))
        for steps in range(MOST_STEPS):
            here = self.here
            move = minimise(self.curvature, penalty, here.coef, here.score)
            penalty_here = penalty.value(here.coef)
            objective = here.loss + penalty_here
            gain = move.fall + penalty_here - penalty.value(move.coef)
            if gain <= self.tolerance * abs(objective) + self.noise:
                converged = steps < MANY_STEPS or not self._is_running_off(move.coef)
                return self._optimum(_State(move.coef, here.loss - move.fall, move.score), converged)
            if gain > STALE * last_gain:
                self.curvature = self._new_curvature()
                last_gain = math.inf
                continue
            there = self._line_search(penalty, objective, move.coef, gain)
            if there is None:
                break
            self.curvature = self.curvature.corrected(there.coef - here.coef, here.score - there.score)
            self.here = there
            last_gain = gain
        return self._optimum(self.here, converged=False)

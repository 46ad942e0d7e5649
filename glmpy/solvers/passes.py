"""One pass over the rows: the deviance, the score and, if asked for, the cross-product."""

from functools import partial
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Floats
from glmpy.engine.dual import dual_triangle
from glmpy.engine.gram import Gram
from glmpy.engine.rows import Block, Largest, LocalRows
from glmpy.engine.systems import decompose
from glmpy.engine.triangle import CHOLESKY_LIMIT, Triangle
from glmpy.families.family import Family
from glmpy.families.variance import RowLoss
from glmpy.solvers.problem import Point, Problem, half_deviances

LEAST_CURVATURE = 1e-4  # of the expected one: the observed curvature is kept above this where the loss is not convex
EQUAL_WEIGHTS = 1e-15  # weights that differ by no more than rounding need no scaling of the rows


class State(NamedTuple):
    """What a pass found at a point."""

    point: Point
    deviance: float
    cost: float  # the deviance plus any penalty; NaN where some mean is invalid
    score: Floats
    gram: Gram | None
    drift: float | None  # the largest relative change that a given step makes in any mean
    is_observed: bool  # whether the curvature is Newton's own, or Fisher's expected one


class _Request(NamedTuple):
    """All that a block needs for a pass, and no rows."""

    family: Family
    point: Point
    with_gram: bool
    observed: bool
    step: Floats | None

    def weights(self, block: Block, eta: Floats, rows: RowLoss) -> Floats | float:
        curvature = rows.weight
        if self.observed:
            correction = self.family.variance.curvature_correction(self.family.link, eta)
            curvature = np.fmax(curvature - rows.score * correction, LEAST_CURVATURE * curvature)
        weights: Floats | float = block.weighted(curvature)
        return weights

    def drift(self, block: Block, eta: Floats) -> Largest | None:
        if self.step is None:
            return None
        variance = self.family.variance
        moves = np.abs(block.design.times(self.step)) * variance.relative_speed(self.family.link, eta)
        if self.observed:  # rows that may run off to infinity are the separation check's business
            moves = moves[(block.y != variance.low) & (block.y != variance.high)]
        return Largest(moves.max(initial=0))

    def score(self, rows: RowLoss, from_start: Floats | None) -> Floats:
        """The right-hand side of the Newton system, which also moves the start's share into the coefficients."""
        if from_start is None:
            return rows.score
        if self.point.flat is not None and self.point.start_share == 1:
            return rows.weight * from_start  # the first step only looks for coefficients that give the flat start
        return rows.weight * from_start + rows.score


def _weigh(request: _Request, block: Block) -> Floats | float:
    eta = request.point.predictor(request.family, block)[0]
    return request.weights(block, eta, request.family.row_loss(block.y, eta))


def _evaluate_block(request: _Request, stored: Block) -> tuple[float, Floats, Gram | None, Largest | None]:
    block = stored.packed()
    eta, from_start = request.point.predictor(request.family, block)
    rows = request.family.row_loss(block.y, eta)
    deviance = 2 * block.total(half_deviances(block, rows.loss))
    score = block.design.transpose_times(block.weighted(request.score(rows, from_start)))
    drift = request.drift(block, eta)
    if not request.with_gram:
        return deviance, score, None, drift
    weights = request.weights(block, eta, rows)
    if from_start is not None and isinstance(weights, np.ndarray) and np.ptp(weights) <= EQUAL_WEIGHTS * weights[0]:
        weights = float(weights[0])  # as at the start of a logistic fit
    del eta, from_start, rows  # they would add to the peak of memory
    return deviance, score, block.design.gram(weights, overwrite=block is not stored), drift


def evaluate_at(
    problem: Problem, point: Point, *, with_gram: bool = True, observed: bool = False, drift_of: Floats | None = None
) -> State:
    """Evaluate a point. With the step ``drift_of``, also find the largest relative change that it makes in a mean."""
    request = _Request(
        problem.family, point, with_gram and not problem.is_wide, observed and point.is_feasible, drift_of
    )
    deviance, score, gram, drift = problem.rows.reduce(partial(_evaluate_block, request))
    cost = float(deviance)
    if problem.ridge is not None:
        cost += problem.ridge.value(point.coef)
        score = score - problem.ridge.pull(point.coef)
    largest_move = None if drift is None else float(drift.value)
    return State(point, float(deviance), cost, score, gram, largest_move, request.observed)


def factorise(
    problem: Problem, state: State, rank_from: Triangle | None = None, cholesky_limit: float = CHOLESKY_LIMIT
) -> Triangle | None:
    """The triangle of the Newton system at a state, or None if it is not finite."""
    weigh = partial(_weigh, _Request(problem.family, state.point, True, state.is_observed, None))
    ridge = None if problem.ridge is None else problem.ridge.strength
    if problem.is_wide:
        assert ridge is not None and isinstance(problem.rows, LocalRows)
        return dual_triangle(problem.rows, weigh, ridge)
    gram = state.gram or evaluate_at(problem, state.point, observed=state.is_observed).gram
    assert gram is not None
    return decompose(problem.rows, weigh, gram, ridge=ridge, rank_from=rank_from, cholesky_limit=cholesky_limit)

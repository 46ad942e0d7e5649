"""Rao's score statistic: how much of a small model's working residuals a larger design explains."""

from dataclasses import replace
from functools import partial

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.engine.rows import Block, LocalRows, Rows
from glmpy.engine.systems import weighted_triangle
from glmpy.engine.triangle import require_finite
from glmpy.families.family import Family
from glmpy.solvers.irls import irls
from glmpy.solvers.measures import working_residuals
from glmpy.solvers.problem import Problem, Solution, weights_at


def _residuals_and_weights(family: Family, small: Solution, block: Block) -> Floats:
    block = block.packed()
    weights = np.broadcast_to(weights_at(family, small.weighted_at, block), block.size)
    return np.array([working_residuals(family, block, block.predictor(small.coef)), weights])


def _sums(block: Block) -> tuple[Floats, float, float]:
    weighted = block.weighted(block.y)
    return block.design.transpose_times(weighted), weighted.sum(), block.total_weight()


def _explained(rows: Rows, intercept: bool) -> float:
    """The sum of squares that a weighted regression explains."""
    triangle = require_finite(weighted_triangle(rows, Block.weights))
    score, total, total_weight = rows.reduce(_sums)
    by_the_mean = total**2 / total_weight if intercept else 0.0
    return max(float(score @ triangle.solve(score) - by_the_mean), 0.0)


def _as_regression(family: Family, found: Solution, small: Positions, large: Positions, block: Block) -> Block:
    residuals, weights = _residuals_and_weights(family, found, block.with_matrix(block.X.select(small)))
    return Block(block.X.select(large), residuals, weights)


def score_statistic(problem: Problem, small: Positions, large: Positions, intercept: bool) -> float:
    """The statistic for the columns ``large``, at the fit of the columns ``small``."""
    rows = problem.rows.map(lambda block: block._replace(trials=None))  # R's refits start from the weights
    found = irls(replace(problem, rows=rows, maxit=None).restricted(small))
    return _explained(rows.map(partial(_as_regression, problem.family, found, small, large)), intercept)


def score_statistic_between(small: Problem, solution: Solution, large: Problem, intercept: bool) -> float:
    """The statistic for another design of the same rows in memory, at the solution of the small one."""
    assert isinstance(small.rows, LocalRows) and isinstance(large.rows, LocalRows)
    per_row = small.rows.collect(partial(_residuals_and_weights, small.family, solution))
    return _explained(LocalRows(Block(block.X, *part) for block, part in large.rows.beside(per_row)), intercept)

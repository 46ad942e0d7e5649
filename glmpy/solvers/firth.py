"""Firth's (1993) bias-reduced logistic regression: the likelihood times Jeffreys' prior.

Give each row half its leverage as extra successes, and the same as extra failures. The likelihood of
those rows bounds the penalised one from below and touches it, so refitting them can only improve it.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.engine.rows import Block
from glmpy.engine.threads import serial_blas
from glmpy.engine.triangle import Triangle, require_finite
from glmpy.families.family import Family
from glmpy.solvers.irls import irls
from glmpy.solvers.passes import evaluate_at, factorise
from glmpy.solvers.problem import Iteration, Point, Problem, Solution, weights_at

MAXIT = 1000
# A move is measured as its squared length in standard errors.
LAST_MOVE = 1e-18
MOVE_NOISE = 1e-28  # times the squared condition number: the move that rounding alone makes
CONVERGED_MOVE = 1e-12  # a fit that reaches maxit with a smaller move is still at the optimum to six digits


def _augmented(family: Family, point: Point, whitener: Floats, block: Block) -> Block:
    packed = block.packed()
    leverage = weights_at(family, point, packed) * packed.design.squared_norms(whitener)
    w = block.weighted(1.0) + leverage
    y = (block.weighted(block.y) + leverage / 2) / w
    return Block(block.X, y, w, block.offset, loss_constant=family.variance.loss_constant(y))


def _improved(problem: Problem, coef: Floats, information: Triangle, free: Positions | None) -> tuple[Floats, Triangle]:
    """The optimum of the augmented rows, and their information."""
    rows = problem.rows.map(partial(_augmented, problem.family, Point(coef), information.whitener))
    augmented = replace(problem, rows=rows, maxit=None)
    if free is None:
        solution = irls(augmented, coef)
        return solution.coef, solution.triangle
    improved = coef.copy()
    improved[free] = irls(augmented.restricted(free, coef), coef[free]).coef
    return improved, information


def firth(problem: Problem, start: Floats | None = None, free: Positions | None = None) -> Solution:
    """Maximise the penalised likelihood, over the ``free`` coefficients if the others are held at ``start``."""
    without_ridge = replace(problem, ridge=None)
    maxit = problem.maxit or MAXIT
    coef = np.zeros(problem.width) if start is None else start
    history: list[Iteration] = []
    information = None
    move = np.inf
    with serial_blas, np.errstate(all="ignore"):
        for iteration in range(maxit + 1):
            here = evaluate_at(without_ridge, Point(coef))
            information = require_finite(factorise(without_ridge, here, information))
            half_log_determinant = np.log(np.abs(information.R.diagonal())).sum()
            ridge = 0 if problem.ridge is None else problem.ridge.value(coef)
            history.append(Iteration(iteration, (here.deviance + ridge) / 2 - half_log_determinant, coef))
            if move <= LAST_MOVE + MOVE_NOISE * information.condition**2 or iteration == maxit:
                break
            improved, triangle = _improved(problem, coef, information, free)  # as in logistf, it gives the covariance
            move = float(np.sum((information.R @ (improved - coef)[information.kept]) ** 2))
            coef = improved
    converged = move <= CONVERGED_MOVE
    return Solution(coef, here.deviance, triangle, here.point, iteration, converged, history, ridge=problem.ridge)

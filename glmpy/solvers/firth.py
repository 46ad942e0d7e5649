"""Firth's bias-reduced logistic regression: the likelihood times Jeffreys' prior.

Give each row half its leverage as extra successes, and the same as extra failures. The likelihood of
those rows bounds the penalised one from below and touches it, so refitting them can only improve it.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from glmpy.arrays import Array, Index
from glmpy.engine.rows import Block, serial_blas
from glmpy.errors import GlmpyError
from glmpy.families.family import Family
from glmpy.solvers.irls import irls
from glmpy.solvers.passes import factorise, needed, visit
from glmpy.solvers.problem import Point, Problem, Solution, weights_at


def _augmented(family: Family, point: Point, whitener: Array, block: Block) -> Block:
    X = block.X.packed()
    leverage = weights_at(family, point, block.with_matrix(X)) * X.squared_norms(whitener)
    w = block.weighted(1.0) + leverage
    y = (block.weighted(block.y) + leverage / 2) / w
    return Block(block.X, y, w, block.offset, None, family.variance.floor(y))


def firth(problem: Problem, start: Array | None = None, free: Index | None = None) -> Solution:
    """Maximise the penalised likelihood, over the ``free`` coefficients if some are held at ``start``."""
    if problem.family.name != "binomial" or problem.family.link.name != "logit":
        raise GlmpyError(f'method="firth" is for family="binomial" with the logit link, not {problem.family!r}.')
    plain, coef = replace(problem, ridge=None), np.zeros(problem.width) if start is None else start
    history, triangle, moved = [], None, np.inf
    with serial_blas, np.errstate(all="ignore"):
        for iteration in range((problem.maxit or 1000) + 1):
            here = visit(plain, Point(coef))
            triangle = needed(factorise(plain, here, triangle))
            cost = here.deviance / 2 - np.log(np.abs(triangle.R.diagonal())).sum()
            history.append((iteration, cost + (problem.ridge.value(coef) / 2 if problem.ridge else 0), coef))
            if moved <= 1e-18 + 1e-28 * triangle.condition**2 or iteration == (problem.maxit or 1000):
                break
            rows = problem.rows.map(partial(_augmented, problem.family, here.point, triangle.whitener))
            inner = replace(problem, rows=rows, maxit=None)
            if free is None:
                last = irls(inner, coef)
                better = last.coef
            else:
                last = irls(inner.restrict(free, coef), coef[free])
                better = coef.copy()
                better[free] = last.coef
            moved, coef = float(np.sum((triangle.R @ (better - coef)[triangle.kept]) ** 2)), better
        # As in logistf, the covariance is that of the augmented rows.
        covariance = last.triangle if free is None else needed(triangle)
    return Solution(
        coef,
        here.deviance,
        covariance,
        here.point,
        iteration,
        moved <= 1e-12,
        history,
        method="firth",
        ridge=problem.ridge,
    )

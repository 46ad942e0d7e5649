"""The negative binomial's shape, by maximum likelihood in turn with the coefficients."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import digamma, zeta

from glmpy.arrays import Array
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError
from glmpy.families.catalog import negative_binomial, poisson
from glmpy.families.links import Link
from glmpy.solvers.irls import irls
from glmpy.solvers.problem import Problem, Solution

MAX_THETA = 1e6  # beyond this the fit is a Poisson fit


def _derivatives(link: Link, coef: Array, theta: float, block: Block) -> Array:
    """The log-likelihood's slope in theta, and minus its curvature."""
    y, mu = block.y, link.inverse(block.predictor(coef))
    # The special functions are slow and depend on y alone, which has few distinct values.
    counts, position = np.unique(y, return_inverse=True)
    weight = np.bincount(position, block.w)
    gap = (mu - y) / (theta + mu)
    slope = weight @ (digamma(theta + counts) - digamma(theta)) + block.total(gap - np.log1p(mu / theta))
    bend = weight @ (zeta(2, theta) - zeta(2, theta + counts)) + block.total((gap - mu / theta) / (theta + mu))
    return np.array([slope, bend])


def _best_theta(problem: Problem, coef: Array, theta: float) -> tuple[float, float]:
    """Newton's method on log(theta), with steps of limited length. Also gives the standard error."""
    reach, before = 2.0, 0.0
    for _ in range(100):
        slope, bend = problem.rows.reduce(partial(_derivatives, problem.family.link, coef, theta))
        reach /= 2 if slope * before < 0 else 1
        curvature, before = theta * bend - slope, slope
        step = np.clip(slope / curvature, -reach, reach) if curvature > 0 else np.sign(slope) * reach
        theta = float(min(theta * np.exp(step), MAX_THETA))
        if abs(step) < 1e-5 or (theta == MAX_THETA and step > 0):
            break
    return theta, float(bend**-0.5 if bend > 0 else np.nan)


def fit_theta(problem: Problem, start: Array | None) -> tuple[Problem, Solution, float]:
    """The problem at the best theta, its solution, and theta's standard error."""
    if not problem.moments[1]:
        raise GlmpyError("Every count is zero, so the negative binomial has no shape to estimate.")
    link, theta = problem.family.link, 1.0
    solution = irls(replace(problem, family=poisson(link)), start)
    for _ in range(200):
        before, coef, (theta, error) = theta, solution.coef, _best_theta(problem, solution.coef, theta)
        problem = replace(problem, family=negative_binomial(theta, link))
        solution = irls(problem, coef)
        moved = np.linalg.norm(solution.triangle.R @ (solution.coef - coef)[solution.triangle.kept])
        # The change is judged in the variance's own terms, in which a huge theta hardly matters.
        settled = abs(1 / theta - 1 / before) < 1e-8 * (1 / theta + 1e-2)
        if settled and (moved < 1e-6 or not solution.converged):
            return problem, replace(solution, converged=solution.converged and theta < MAX_THETA), error
    return problem, replace(solution, converged=False), error

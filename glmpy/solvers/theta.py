"""The negative binomial's shape theta, by maximum likelihood in turn with the coefficients."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, zeta

from glmpy.arrays import Floats
from glmpy.engine.rows import Block
from glmpy.engine.triangle import squares_along
from glmpy.errors import GlmpyError
from glmpy.families.links import Link
from glmpy.families.negative_binomial import NegativeBinomial
from glmpy.families.poisson import Poisson
from glmpy.solvers.irls import irls
from glmpy.solvers.problem import R_EPSILON, R_MAXIT, Problem, Solution, weights_at

MAX_THETA = 1e6  # beyond this the fit is a Poisson fit
MOST_NEWTON_STEPS = 100
MOST_ALTERNATIONS = 200
LONGEST_STEP = 2.0  # in log(theta); it is halved whenever the slope changes sign
LAST_STEP = 1e-5  # in log(theta): the error that is left is about its square
SLIGHT_OVERDISPERSION = 1e-2  # as 1 / theta: below this, a change counts by its size and not by its share
LAST_MOVE = 1e-6  # of the coefficients, in standard errors


class ThetaSolution(NamedTuple):
    """The solution at the best theta."""

    theta: float
    standard_error: float
    solution: Solution


def _derivatives(link: Link, coef: Floats, theta: float, block: Block) -> Floats:
    """The log-likelihood's slope in theta, and minus its second derivative."""
    mu = link.inverse(block.predictor(coef))
    counts, position = np.unique(block.y, return_inverse=True)  # the special functions are slow, and counts repeat
    frequency = np.bincount(position, block.w)
    excess = (mu - block.y) / (theta + mu)
    slope = frequency @ (digamma(theta + counts) - digamma(theta)) + block.total(excess - np.log1p(mu / theta))
    information = frequency @ (zeta(2, theta) - zeta(2, theta + counts))
    information += block.total((excess - mu / theta) / (theta + mu))
    return np.array([slope, information])


def _best_theta(problem: Problem, coef: Floats, theta: float) -> tuple[float, float]:
    """Newton's method on log(theta), at fixed means. Also gives theta's standard error."""
    longest, previous_slope = LONGEST_STEP, 0.0
    for _ in range(MOST_NEWTON_STEPS):
        slope, information = problem.rows.reduce(partial(_derivatives, problem.family.link, coef, theta))
        if slope * previous_slope < 0:
            longest /= 2
        previous_slope = slope
        curvature = theta * information - slope
        step = np.clip(slope / curvature, -longest, longest) if curvature > 0 else np.sign(slope) * longest
        theta = float(min(theta * np.exp(step), MAX_THETA))
        if abs(step) < LAST_STEP or (theta == MAX_THETA and step > 0):
            break
    return theta, float(information**-0.5 if information > 0 else np.nan)


def _move(problem: Problem, solution: Solution, previous_coef: Floats) -> float:
    """How far the coefficients have moved, in standard errors."""
    weigh = partial(weights_at, problem.family, solution.weighted_at)
    squares, _ = squares_along(problem.rows, weigh, (solution.coef - previous_coef)[:, None])
    return float(np.sqrt(squares))


def fit_theta(problem: Problem, start: Floats | None, first_theta: float | None) -> ThetaSolution:
    """Alternate between theta and the coefficients, from a fit at ``first_theta`` or from a Poisson fit."""
    if not problem.moments.mean:
        raise GlmpyError("Every count is zero, so the negative binomial has no shape to estimate.")
    link = problem.family.link
    theta = first_theta or 1.0
    solution = irls(replace(problem, family=NegativeBinomial(link, theta) if first_theta else Poisson(link)), start)
    maxit = problem.maxit or R_MAXIT
    for _ in range(maxit if maxit < R_MAXIT else max(maxit, MOST_ALTERNATIONS)):
        previous_theta = theta
        previous_coef = solution.coef
        theta, standard_error = _best_theta(problem, previous_coef, theta)
        at_theta = replace(problem, family=NegativeBinomial(link, theta))
        solution = irls(at_theta, previous_coef)
        change = abs(1 / theta - 1 / previous_theta) / (1 / theta + SLIGHT_OVERDISPERSION)
        is_settled = change < max(problem.epsilon or 0, R_EPSILON)
        if is_settled and (not solution.converged or _move(at_theta, solution, previous_coef) < LAST_MOVE):
            break
    else:
        solution = replace(solution, converged=False)
    return ThetaSolution(theta, standard_error, replace(solution, converged=solution.converged and theta < MAX_THETA))

"""Residuals, and the totals over the rows that describe a solution."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from glmpy.arrays import Floats
from glmpy.engine.rows import Block
from glmpy.families.family import Family, Observations
from glmpy.families.links import LINKS
from glmpy.solvers.irls import irls
from glmpy.solvers.problem import Point, Problem, Solution, half_deviances, weights_at

DISPERSION_REACH = 6  # in logarithms: how far from the mean deviance the best dispersion is looked for


def response_residuals(family: Family, block: Block, eta: Floats) -> Floats:
    """y - mu."""
    return block.y - family.link.inverse(eta)


def working_residuals(family: Family, block: Block, eta: Floats) -> Floats:
    """(y - mu) / mu'. Where both have underflowed, their limit."""
    rows = family.row_loss(block.y, eta)
    return np.where(rows.weight > 0, rows.score / rows.weight, np.sign(eta))


def pearson_residuals(family: Family, block: Block, eta: Floats) -> Floats:
    """y - mu, over its standard deviation."""
    rows = family.row_loss(block.y, eta)
    scaled = rows.score * np.sqrt(block.weighted(1 / rows.weight))
    is_zero = rows.score == 0 if block.w is None else (rows.score == 0) | (block.w == 0)
    return np.where(is_zero, 0, scaled if family.link.is_rising else -scaled)


def deviance_residuals(family: Family, block: Block, eta: Floats) -> Floats:
    """The root of each row's deviance, with the sign of y - mu."""
    if family.is_least_squares:
        return pearson_residuals(family, block, eta)
    rows = family.row_loss(block.y, eta)
    sizes = np.sqrt(2 * block.weighted(np.maximum(half_deviances(block, rows.loss), 0)))
    signed = np.copysign(sizes, rows.score if family.link.is_rising else -rows.score)
    return signed if block.w is None else np.where(block.w > 0, signed, 0)


def _pearson(family: Family, coef: Floats, weighted_at: Point, block: Block) -> float:
    block = block.packed()
    residuals = working_residuals(family, block, block.predictor(coef))
    return float(np.sum(weights_at(family, weighted_at, block) * residuals**2))


def pearson_statistic(problem: Problem, solution: Solution, weighted_at: Point | None = None) -> float:
    """Pearson's statistic; by default with the weights of the last system, as in R's summary."""
    if problem.family.is_least_squares:
        return solution.deviance
    point = solution.weighted_at if weighted_at is None else weighted_at
    return problem.rows.reduce(partial(_pearson, problem.family, solution.coef, point))


def effective_df(solution: Solution) -> float:
    """The trace of the hat matrix: the rank, less what a penalty takes away."""
    if solution.ridge is None:
        return solution.triangle.rank
    return solution.triangle.rank - float(solution.ridge.strength @ solution.triangle.inverse.variances)


def _deviance_at(family: Family, constant: float, block: Block) -> float:
    eta = np.full(block.size, constant)
    if block.offset is not None:
        eta += block.offset
    losses = half_deviances(block, family.row_loss(block.y, eta).loss)
    if np.isnan(losses).any():  # a mean on the edge of its range fits that value alone, and no other
        mu = family.link.inverse(eta)
        is_on_edge = np.isfinite(mu) & np.isin(mu, (family.variance.low, family.variance.high))
        losses = np.where(is_on_edge, np.where(block.y == mu, 0, np.inf), losses)
    return float(2 * block.total(losses))


def null_deviance(problem: Problem, intercept: bool, has_offset: bool) -> float:
    """The deviance with only the intercept, if there is one, and the offset."""
    family = problem.family
    if not intercept:
        return problem.rows.reduce(partial(_deviance_at, family, 0.0))
    if problem.moments.mean in (family.variance.low, family.variance.high):
        return 0.0
    if has_offset:
        return irls(replace(problem, ridge=None, maxit=None).restricted(np.arange(1))).deviance
    return problem.rows.reduce(partial(_deviance_at, replace(family, link=LINKS["identity"]), problem.moments.mean))


def _has_totals(block: Block) -> bool:
    return block.trials is not None and bool(block.trials.max() > 1)


def _log_likelihood(family: Family, coef: Floats, dispersion: float, has_totals: bool, block: Block) -> float:
    w = block.weights()
    trials = block.trials if has_totals and block.trials is not None else w  # as in R, else the weights are trials
    return float(family.log_density(Observations(block.y, block.predictor(coef), w, trials), dispersion).sum())


def log_likelihood(problem: Problem, solution: Solution) -> float:
    """The log-likelihood; NaN for a quasi family."""
    family = problem.family
    if not family.has_likelihood:
        return math.nan
    total_weight = problem.moments.total_weight if family.scale_parameters else math.nan  # else it spares a pass
    dispersion = family.likelihood_dispersion(solution.deviance, problem.size, total_weight)
    if dispersion <= 0:
        return math.inf
    has_totals = family.takes_classes and bool(problem.rows.reduce(_has_totals))

    def at(own: float) -> float:
        return problem.rows.reduce(partial(_log_likelihood, family, solution.coef, own, has_totals))

    if not family.maximises_dispersion:
        return at(dispersion)
    from scipy.optimize import minimize_scalar  # here, since it is slow to import

    reach = (-DISPERSION_REACH, DISPERSION_REACH)
    return -minimize_scalar(lambda shift: -at(dispersion * math.exp(shift)), bounds=reach, method="bounded").fun

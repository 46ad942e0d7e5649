"""Totals over the rows that describe a solution."""

from dataclasses import replace
from functools import partial

import numpy as np

from glmpy.arrays import Array
from glmpy.engine.rows import Block
from glmpy.families.family import Family
from glmpy.families.links import LINKS, Power
from glmpy.families.variances import Terms
from glmpy.solvers.irls import irls
from glmpy.solvers.problem import Point, Problem, Solution, deviance_of, weights_at


def working_residuals(family: Family, block: Block, eta: Array) -> Array:
    """(y - mu) / mu'. Where both have underflowed, their limit."""
    terms = family.terms(block.y, eta)
    return np.where(terms.weight > 0, terms.score / terms.weight, np.sign(eta))


def pearson_residuals(family: Family, block: Block, terms: Terms) -> Array:
    """(y - mu) over its standard deviation."""
    falling = isinstance(family.link, Power) and family.link.exponent < 0
    scaled = np.where(terms.score == 0, 0, terms.score * np.sqrt(block.weighted(1 / terms.weight)))
    return -scaled if falling else scaled


def _pearson(family: Family, coef: Array, weighted_at: Point, block: Block) -> float:
    block = block.packed()
    residuals = working_residuals(family, block, block.predictor(coef))
    return float(np.sum(weights_at(family, weighted_at, block) * residuals**2))


def pearson(problem: Problem, solution: Solution) -> float:
    """Pearson's statistic, with the weights of the last system as in R."""
    if problem.family.is_least_squares:
        return solution.deviance
    return problem.rows.reduce(partial(_pearson, problem.family, solution.coef, solution.weighted_at))


def effective_df(solution: Solution) -> float:
    """The trace of the hat matrix: the rank, less what a penalty takes away."""
    rank = len(solution.triangle.kept)
    if solution.ridge is None:
        return rank
    return rank - float(solution.ridge.strength @ (solution.triangle.whitener**2).sum(axis=1))


def _deviance_at(family: Family, constant: float, block: Block) -> float:
    eta = np.full(len(block.y), constant)
    return deviance_of(block, family.terms(block.y, eta if block.offset is None else eta + block.offset).loss)


def null_deviance(problem: Problem, intercept: bool, has_offset: bool) -> float:
    """The deviance with only the intercept, if there is one, and the offset."""
    family = problem.family
    if not intercept:
        return float(problem.rows.reduce(partial(_deviance_at, family, 0.0)))
    mean = problem.moments[1]
    if mean in (family.variance.low, family.variance.high):
        return 0.0
    if has_offset:
        return irls(replace(problem, ridge=None, maxit=None).restrict(np.arange(1))).deviance
    return float(problem.rows.reduce(partial(_deviance_at, replace(family, link=LINKS["identity"]), mean)))


def _most_trials(block: Block) -> int:
    return int(block.trials is not None and block.trials.max() > 1)


def _log_likelihood(family: Family, coef: Array, dispersion: float, totals: bool, block: Block) -> float:
    w = block.weights()
    trials = block.trials if totals and block.trials is not None else w
    return float(family.log_likelihood(block.y, block.predictor(coef), w, trials, dispersion).sum())


def log_likelihood(problem: Problem, solution: Solution) -> float:
    """The log-likelihood, with any dispersion at R's estimate for this purpose: the mean deviance."""
    family = problem.family
    if not family.has_likelihood:
        return np.nan
    dispersion = 1.0
    if family.scale_parameters:
        if solution.deviance <= 0:
            return np.inf
        dispersion = solution.deviance / (problem.size if family.name == "gaussian" else problem.moments[0])
    totals = family.is_binomial and problem.rows.reduce(_most_trials) > 0
    return problem.rows.reduce(partial(_log_likelihood, family, solution.coef, dispersion, totals))

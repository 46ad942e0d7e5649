"""One pass over the rows: the deviance, the score and, if asked for, the cross-product."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glmpy.arrays import Array
from glmpy.engine.matrix import Gram
from glmpy.engine.rows import Block, Largest
from glmpy.engine.triangle import Triangle, decompose
from glmpy.errors import GlmpyError
from glmpy.families.family import Family
from glmpy.families.variances import Terms
from glmpy.solvers.problem import Point, Problem, deviance_of


class State(NamedTuple):
    """What a pass found at a point. ``cost`` is the deviance plus any penalty, and NaN where invalid."""

    point: Point
    deviance: float
    cost: float
    score: Array
    gram: Gram | None
    drift: float | None
    observed: bool


def _weights(family: Family, observed: bool, block: Block, eta: Array, terms: Terms) -> Any:
    weight = terms.weight
    if observed:  # Newton's own curvature, kept positive where the deviance is not convex
        weight = np.fmax(weight - terms.score * family.variance.excess(family.link, eta), 1e-4 * weight)
    return block.weighted(weight)


def _weigh(family: Family, point: Point, observed: bool, block: Block) -> Any:
    eta = point.predictor(family, block)[0]
    return _weights(family, observed, block, eta, family.terms(block.y, eta))


def _visit(family: Family, point: Point, system: bool, observed: bool, step: Array | None, block: Block) -> Any:
    X = block.X.packed()
    if gathered := X is not block.X:
        block = block.with_matrix(X)
    eta, gap = point.predictor(family, block)
    terms = family.terms(block.y, eta)
    score = terms.score
    if gap is not None:
        # From a flat start, the first step only looks for the coefficients that give that start.
        score = terms.weight * gap + (score if point.flat is None or point.blend < 1 else 0)
    drift = None
    if step is not None:
        moves = np.abs(X.times(step)) * family.variance.pace(family.link, eta)
        if observed:  # rows that may run off to infinity are the separation check's business
            moves = moves[(block.y != family.variance.low) & (block.y != family.variance.high)]
        drift = Largest(moves.max(initial=0))
    deviance, gradient = deviance_of(block, terms.loss), X.against(block.weighted(score))
    weights = _weights(family, observed, block, eta, terms) if system else None
    if gap is not None and isinstance(weights, np.ndarray) and np.ptp(weights) <= 1e-15 * weights[0]:
        weights = float(weights[0])  # as at the start of a logistic fit: the rows need no scaling
    del eta, gap, terms, score  # they would add to the peak of memory
    return deviance, gradient, None if weights is None else X.gram(weights, gathered), drift


def visit(
    problem: Problem, point: Point, system: bool = True, observed: bool = False, step: Array | None = None
) -> State:
    """Evaluate a point. With ``step``, also find the largest relative change that it made in a mean."""
    observed = observed and not point.blend
    deviance, score, gram, drift = problem.rows.reduce(partial(_visit, problem.family, point, system, observed, step))
    cost = deviance = float(deviance)
    if problem.ridge is not None:
        cost, score = cost + problem.ridge.value(point.coef), score - problem.ridge.pull(point.coef)
    return State(point, deviance, cost, score, gram, drift and float(drift.value), observed)


def factorise(problem: Problem, state: State, like: Triangle | None = None, **options: float) -> Triangle | None:
    """The triangle of the system at a state."""
    gram = state.gram or visit(problem, state.point, observed=state.observed).gram
    assert gram is not None
    weigh = partial(_weigh, problem.family, state.point, state.observed)
    return decompose(problem.rows, weigh, gram, problem.ridge and problem.ridge.strength, like, **options)


def needed(triangle: Triangle | None) -> Triangle:
    """A triangle without which there is no fit."""
    if triangle is None:
        raise GlmpyError("The data's values are too large or too small to compute with. Rescale them.")
    return triangle

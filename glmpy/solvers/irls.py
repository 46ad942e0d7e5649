"""Iteratively reweighted least squares: R's path where it ends at the optimum, a guarded one otherwise."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from glmpy.arrays import Array
from glmpy.engine.rows import Block, Largest, serial_blas
from glmpy.errors import GlmpyError
from glmpy.families.family import Family
from glmpy.solvers.least_squares import least_squares
from glmpy.solvers.loop import SETTLED, Path, iterate
from glmpy.solvers.passes import factorise, needed, visit
from glmpy.solvers.problem import R_MAXIT, Point, Problem, Solution, means_at
from glmpy.solvers.search import plausible, search
from glmpy.solvers.separation import find_separation

SLOW = 12  # iterations, after which a small last step no longer shows that the optimum is near


def _on_boundary(family: Family, coef: Array, mean: float, block: Block) -> Largest:
    mu = means_at(family, coef, block)
    near = np.zeros(len(mu), dtype=bool)
    for edge in (family.variance.low, family.variance.high):
        if math.isfinite(edge) and np.isfinite(family.link.link(np.float64(edge))):
            near |= np.abs(mu - edge) < 1e-6 * (abs(mean - edge) or 1)
    return Largest(bool(near.any()))


def _solve(problem: Problem, start: Array | None) -> Solution:
    if not problem.width:
        state = visit(problem, Point(np.zeros(0)))
        if math.isfinite(state.cost):
            return Solution(state.point.coef, state.deviance, needed(factorise(problem, state)), state.point, 0, True)
    elif problem.family.is_least_squares and problem.ridge is None:
        return least_squares(problem)
    epsilon = max(problem.epsilon or 0, 1e-8)
    first = Point(np.zeros(problem.width), 1.0) if start is None else Point(start)
    plain = None if problem.ridge else iterate(problem, first, guarded=False)
    if plain and not plain.solution.converged and (problem.maxit or R_MAXIT) < R_MAXIT:
        return plain.solution
    visited = [coef for _, _, coef in plain.solution.history[:1] + plain.solution.history[-1:]] if plain else []
    if plain and plain.diverging:
        plain = None
    if plain and (start is None or plausible(problem, plain)):
        found, convex = plain.solution, problem.family.is_convex
        settled = plain.settled and found.iterations <= SLOW
        if settled and problem.negligible(plain.gain, plain.cost, epsilon):
            return found
        if convex and not problem.family.has_boundary:
            yardstick = plain.cost + 1e-2 * problem.scale * (plain.cost < 1e-6)  # a complete separation leaves none
            near = problem.negligible(plain.gain, yardstick, 1e-7)
            if near and (signs := find_separation(problem, found, plain.step, plain.gain)) is not None:
                return replace(found, converged=False, separation=signs)
    best = search(problem, plain, start, visited)
    if best is None:
        raise GlmpyError(
            f"No coefficients give every row a valid mean with {problem.family!r}. "
            "Try another link, add an intercept, or check the offset."
        )
    return _conclude(problem, best, plain, epsilon)


def _conclude(problem: Problem, best: Path, plain: Path | None, epsilon: float) -> Solution:
    found = best.solution
    end = visit(problem, Point(found.coef))
    signs = find_separation(problem, found, best.step, best.gain)
    converged = best.settled and signs is None
    boundary = problem.family.has_boundary and bool(
        problem.rows.reduce(partial(_on_boundary, problem.family, found.coef, problem.moments[1])).value
    )
    triangle = factorise(problem, end, found.triangle) or found.triangle
    if plain and plain.solution.converged and converged and not boundary:
        errors = [np.linalg.norm(own.whitener, axis=1) for own in (plain.solution.triangle, triangle)]
        as_low = problem.negligible(plain.cost - end.cost, end.cost, 10 * epsilon)
        if as_low and np.allclose(errors[0], errors[1], rtol=SETTLED / 2, atol=0):
            return replace(plain.solution, rival=found.rival)  # R was right after all: keep its digits
    found = replace(found, deviance=end.deviance, triangle=triangle, weighted_at=end.point, ridge=problem.ridge)
    return replace(found, converged=converged, separation=signs, boundary=boundary)


def irls(problem: Problem, start: Array | None = None) -> Solution:
    """Minimise the deviance, plus any ridge."""
    with serial_blas, np.errstate(all="ignore"):
        return _solve(problem, start)

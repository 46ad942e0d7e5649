"""Iteratively reweighted least squares: R's path where it ends at the optimum, and a guarded search otherwise."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from glmpy.arrays import Floats
from glmpy.engine.rows import Block, Largest
from glmpy.engine.threads import serial_blas
from glmpy.engine.triangle import Triangle, require_finite
from glmpy.errors import GlmpyError
from glmpy.families.family import Family
from glmpy.solvers.least_squares import least_squares
from glmpy.solvers.loop import SETTLED_DRIFT, Path, RsRules, iterate
from glmpy.solvers.passes import evaluate_at, factorise
from glmpy.solvers.problem import R_EPSILON, R_MAXIT, Point, Problem, Solution, means_at
from glmpy.solvers.search import is_plausible, search
from glmpy.solvers.separation import LEFT_BY_SEPARATION, find_separation

SLOW_ITERATIONS = 12  # after so many, a small last step no longer shows that the optimum is near
AT_EDGE = 1e-6  # of the mean response's distance from an edge: a fitted mean that is nearer is on the boundary
NO_DEVIANCE = 1e-6  # a complete separation leaves less than this
SEPARATION_GAIN = 1e-7  # of the cost: separation is looked for once a step promises less


def irls(problem: Problem, start: Floats | None = None) -> Solution:
    """Minimise the deviance, plus any ridge."""
    with serial_blas.for_design(problem.size * problem.width), np.errstate(all="ignore"):
        if not problem.width:
            return _without_coefficients(problem)
        if problem.family.is_least_squares and problem.ridge is None:
            return least_squares(problem)
        return _iterated(problem, start)


def _no_valid_means(problem: Problem) -> GlmpyError:
    return GlmpyError(
        f"No coefficients give every row a valid mean with {problem.family!r}. "
        "Try another link, add an intercept, or check the offset."
    )


def _without_coefficients(problem: Problem) -> Solution:
    state = evaluate_at(problem, Point(np.zeros(0)))
    if not math.isfinite(state.cost):
        raise _no_valid_means(problem)
    triangle = require_finite(factorise(problem, state))
    return Solution(state.point.coef, state.deviance, triangle, state.point, iterations=0, converged=True)


def _iterated(problem: Problem, start: Floats | None) -> Solution:
    first = Point(np.zeros(problem.width), start_share=1.0) if start is None else Point(start)
    rs_path = iterate(RsRules(problem), first) if problem.ridge is None else None
    visited = []
    if rs_path is not None:
        is_hard_stop = (problem.maxit or R_MAXIT) < R_MAXIT
        if is_hard_stop and not rs_path.solution.converged:
            return rs_path.solution
        history = rs_path.solution.history
        visited = [iteration.coef for iteration in history[:1] + history[-1:]]
        if rs_path.is_diverging:
            rs_path = None
    if rs_path is not None and (start is None or is_plausible(problem, rs_path)):
        solution = _if_final(problem, rs_path)
        if solution is not None:
            return solution
    best = search(problem, rs_path, start, visited)
    if best is None:
        raise _no_valid_means(problem)
    return _conclude(problem, best, rs_path)


def _tolerance(problem: Problem) -> float:
    return max(problem.epsilon or 0, R_EPSILON)


def _if_final(problem: Problem, path: Path) -> Solution | None:
    """R's result if it is at the optimum, or if the data are separated and there is none."""
    is_quick = path.solution.iterations <= SLOW_ITERATIONS
    if path.is_settled and is_quick and problem.is_negligible(path.gain, path.cost, _tolerance(problem)):
        return path.solution
    if not problem.family.is_convex or problem.family.has_boundary:
        return None
    yardstick = path.cost
    if path.cost < NO_DEVIANCE:
        yardstick += LEFT_BY_SEPARATION * problem.typical_deviance
    if not problem.is_negligible(path.gain, yardstick, SEPARATION_GAIN):
        return None
    signs = find_separation(problem, path.solution, path.step, path.gain)
    return None if signs is None else replace(path.solution, converged=False, separation=signs)


def _is_at_edge(family: Family, coef: Floats, mean_response: float, block: Block) -> Largest:
    means = means_at(family, coef, block)
    edges = [edge for edge in (family.variance.low, family.variance.high) if math.isfinite(edge)]
    reachable = [edge for edge in edges if math.isfinite(family.link.at(edge))]
    return Largest(any((abs(means - edge) < AT_EDGE * (abs(mean_response - edge) or 1)).any() for edge in reachable))


def _is_on_boundary(problem: Problem, coef: Floats) -> bool:
    if not problem.family.has_boundary:
        return False
    return bool(problem.rows.reduce(partial(_is_at_edge, problem.family, coef, problem.moments.mean)).value)


def _r_was_right(problem: Problem, rs_path: Path, best_cost: float, best_triangle: Triangle) -> bool:
    """Whether R's path, slow as it was, ended with the deviance and the standard errors of the optimum."""
    is_as_low = problem.is_negligible(rs_path.cost - best_cost, best_cost, 10 * _tolerance(problem))
    rs_errors, errors = (np.sqrt(own.inverse.variances) for own in (rs_path.solution.triangle, best_triangle))
    return rs_path.solution.converged and is_as_low and np.allclose(rs_errors, errors, rtol=SETTLED_DRIFT / 2, atol=0)


def _conclude(problem: Problem, best: Path, rs_path: Path | None) -> Solution:
    """The guarded search's result, with Fisher's information at its last point."""
    found = best.solution
    end = evaluate_at(problem, Point(found.coef))
    signs = find_separation(problem, found, best.step, best.gain)
    converged = best.is_settled and signs is None
    on_boundary = _is_on_boundary(problem, found.coef)
    triangle = factorise(problem, end, found.triangle) or found.triangle
    if converged and not on_boundary and rs_path is not None and _r_was_right(problem, rs_path, end.cost, triangle):
        return replace(rs_path.solution, other_optimum=found.other_optimum)  # keep R's digits
    return replace(
        found,
        deviance=end.deviance,
        triangle=triangle,
        weighted_at=end.point,
        converged=converged,
        separation=signs,
        on_boundary=on_boundary,
        ridge=problem.ridge,
    )

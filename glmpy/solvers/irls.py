"""Iteratively reweighted least squares: R's path where it ends at the optimum, a guarded one otherwise."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Array
from glmpy.engine.rows import Block, Largest, serial_blas
from glmpy.engine.triangle import Triangle
from glmpy.errors import GlmpyError
from glmpy.families.family import Family
from glmpy.progress import progress
from glmpy.solvers.least_squares import least_squares
from glmpy.solvers.passes import State, factorise, needed, visit
from glmpy.solvers.problem import R_MAXIT, Point, Problem, Solution
from glmpy.solvers.separation import find_separation

GUARDED_MAXIT = 500
SETTLED = 0.02  # the most that a last step may change any mean, relatively
SLOW = 12  # iterations, after which a small last step no longer shows that the optimum is near
RESTARTS, RESTART_VALUES = 24, 100_000  # extra starts where there may be several optima, up to this size
BARRIERS = (1e-2, 1e-4, 1e-6, 1e-8, 1e-10)


class Path(NamedTuple):
    """Where an iteration ended."""

    solution: Solution  # ``converged`` says only that its stopping rule was met
    cost: float
    gain: float  # what one more step promises
    step: Array
    drift: float


def _iterate(problem: Problem, point: Point, guarded: bool, like: Triangle | None = None) -> Path | None:
    """The one loop. Unguarded it is R's: Fisher scoring, halving a step only where it is invalid.

    Guarded, it uses the observed curvature, demands a sufficient decrease, and stops by a rule free of units.
    """
    epsilon, limit = problem.epsilon or 1e-8, problem.maxit or R_MAXIT
    if guarded and limit >= R_MAXIT:
        limit = max(limit, GUARDED_MAXIT)
    here = visit(problem, point, observed=guarded)
    history: list[tuple[int, float, Array]] = []
    triangle, done, step, size, solved_at = like, False, point.coef, 1.0, point
    with progress("Fitting") as advance:
        while math.isfinite(here.cost) and not done and len(history) < limit:
            if (fresh := factorise(problem, here, triangle) if triangle else _first_triangle(problem, here)) is None:
                break
            triangle, solved_at, feasible = fresh, here.point, not here.point.blend
            step = triangle.solve(here.score)
            gain = float(step @ here.score)
            if guarded:
                rounding = min(1e-30 * triangle.condition**2, 1e-9)
                last = feasible and problem.negligible(gain, here.cost, 1e-13 + rounding)
            else:
                last = feasible and gain < epsilon * (abs(here.cost) + 0.1)
            for size in _step_sizes(guarded, feasible):
                # The pass that only confirms convergence needs no cross-product.
                there = visit(problem, here.point.moved(step, size), not last, guarded, step if last else None)
                enough = not (guarded and feasible) or _decreased(problem, here, there, size * gain)
                if math.isfinite(there.cost) and enough:
                    break
            else:
                done = guarded and last
                break
            change = abs(there.cost - here.cost) / (abs(there.cost) + 0.1)
            done, here = last if guarded else change < epsilon, there
            history.append((len(history) + 1, here.cost / 2, here.point.coef))
            advance()
    if triangle is None or here.point.blend or not math.isfinite(here.cost):
        return None
    drift = here.drift if here.drift is not None else visit(problem, here.point, False, guarded, step).drift
    ahead = triangle.solve(here.score)
    solution = Solution(here.point.coef, here.deviance, triangle, solved_at, len(history), done, history)
    return Path(
        solution, here.cost, float(ahead @ here.score), ahead, math.inf if size < 1 and not guarded else drift or 0
    )


def _first_triangle(problem: Problem, state: State) -> Triangle | None:
    """Settle the rank. Extreme weights can make a column look aliased, so even ones have the last word."""
    found = factorise(problem, state)
    if found and found.null is not None and state.point.flat is None:
        even = factorise(problem, visit(problem, flat_start(problem)))
        if even and len(even.kept) > len(found.kept):
            return factorise(problem, state, even)
    return found


def _step_sizes(guarded: bool, feasible: bool) -> Iterator[float]:
    yield 1.0
    if guarded or feasible:  # R's first step has nothing to fall back on
        yield from (0.5**k for k in range(1, 12 if guarded else R_MAXIT))
    if guarded:
        yield from (10.0**-k for k in range(4, 60))


def _decreased(problem: Problem, here: State, there: State, promised: float) -> bool:
    shortfall = there.cost - here.cost + 0.2 * promised
    if shortfall <= 0:
        return True
    # Where rounding hides the change in cost, a step counts if the slope along it has not turned steeply up.
    noise = 1e-9 * abs(here.cost) + 1e-15 * problem.scale
    return bool(shortfall <= noise and there.score @ (there.point.coef - here.point.coef) >= -0.8 * promised)


def flat_start(problem: Problem) -> Point:
    """The start at which every row has the same mean."""
    _, mean, typical = problem.moments
    family = problem.family
    for candidate in (mean, typical, 0.5):
        flat = float(family.link.link(np.float64(candidate)))
        if family.variance.low < candidate < family.variance.high and math.isfinite(flat):
            break
    return Point(np.zeros(problem.width), 1.0, flat)


def _shrunk(family: Family, mean: float, share: float, block: Block) -> Block:
    y = block.y + share * (mean - block.y)
    return block._replace(y=y, floor=family.variance.floor(y))


def _through_barriers(problem: Problem, like: Triangle | None) -> Path | None:
    """Pulling the response a little towards its mean walls the boundary off. The pull then goes to zero."""
    point, history = flat_start(problem), list[tuple[int, float, Array]]()
    mean = float(problem.family.link.inverse(np.array(point.flat)))
    for share in BARRIERS:
        inner = replace(problem, rows=problem.rows.map(partial(_shrunk, problem.family, mean, share)))
        if (path := _iterate(inner, point, True, like)) is None:
            return None
        point, like = Point(path.solution.coef), path.solution.triangle
        history += [(len(history) + i, *rest) for i, *rest in path.solution.history]  # type: ignore[misc]
    assert path is not None
    solution = replace(path.solution, iterations=len(history), history=history)
    return path._replace(solution=solution, drift=0.0)  # a mean at the wall always moves, relatively


def _on_boundary(family: Family, coef: Array, mean: float, block: Block) -> Largest:
    mu = family.link.inverse(block.predictor(coef))
    near = np.zeros(len(mu), dtype=bool)
    for edge in (family.variance.low, family.variance.high):
        if math.isfinite(edge) and np.isfinite(family.link.link(np.float64(edge))):
            near |= np.abs(mu - edge) < 1e-6 * (abs(mean - edge) or 1)
    return Largest(bool(near.any()))


def _scattered(problem: Problem, around: Solution) -> Iterator[Point]:
    """Valid starts some standard errors away in irregular directions, the same on every run."""
    T = around.triangle.whitener * math.sqrt(abs(around.deviance) / problem.size)
    for i, direction in enumerate(np.random.default_rng(0).standard_normal((RESTARTS, T.shape[1]))):
        points = (Point(around.coef + T @ direction * 2.0 ** (i % 4) * 0.8**k) for k in range(30))
        yield from islice((point for point in points if math.isfinite(visit(problem, point, False).cost)), 1)


def _lower(best: Path | None, path: Path | None) -> Path | None:
    if best is None or path is None:
        return best or path
    return path if path.cost < best.cost - 1e-9 * abs(best.cost) * best.solution.converged else best


def _search(problem: Problem, plain: Path | None, start: Array | None) -> Path | None:
    """The guarded search, from as many starts as the shape of the deviance calls for."""
    like, convex = plain and plain.solution.triangle, problem.family.is_convex
    if problem.family.has_boundary:
        return _through_barriers(problem, like)
    starts = [flat_start(problem)] if start is None else [Point(start), flat_start(problem)]
    if plain and not convex:
        starts += [Point(plain.solution.coef), *(Point(coef) for _, _, coef in plain.solution.history[:1])]
    elif plain and problem.negligible(plain.gain, plain.cost + 1e-3 * problem.scale, 1e-3):
        starts.insert(0, Point(plain.solution.coef))
    best, costs = None, []
    for point in starts:
        best = _lower(best, path := _iterate(problem, point, True, like))
        if path and path.solution.converged and convex and _plausible(problem, path):
            return best
        costs.append(path.cost if path else math.inf)
    smooth = plain and plain.solution.iterations <= SLOW and best and max(costs) <= best.cost * (1 + 1e-6)
    if best and not convex and not smooth and problem.size * problem.width <= RESTART_VALUES:
        for point in _scattered(problem, best.solution):
            best = _lower(best, _iterate(problem, point, True, like))
    return best


def _plausible(problem: Problem, path: Path) -> bool:
    """Beside an absurd deviance any gain looks small, so a stopping rule says nothing there."""
    return path.cost <= 1e3 * problem.scale


def _solve(problem: Problem, start: Array | None) -> Solution:
    if not problem.width:
        state = visit(problem, Point(np.zeros(0)))
        if math.isfinite(state.cost):
            return Solution(state.point.coef, state.deviance, needed(factorise(problem, state)), state.point, 0, True)
    elif problem.family.is_least_squares and problem.ridge is None:
        return least_squares(problem)
    epsilon = max(problem.epsilon or 0, 1e-8)
    first = Point(np.zeros(problem.width), 1.0) if start is None else Point(start)
    plain = None if problem.ridge else _iterate(problem, first, guarded=False)
    if plain and not plain.solution.converged and (problem.maxit or R_MAXIT) < R_MAXIT:
        return plain.solution
    if plain and plain.cost / 2 > min((cost for _, cost, _ in plain.solution.history), default=0) + 1e-6 * (
        abs(plain.cost) + 1e-3
    ):
        plain = None  # it has been lower before, so it is diverging
    if plain and (start is None or _plausible(problem, plain)):
        found, convex = plain.solution, problem.family.is_convex
        settled = found.converged and found.iterations <= SLOW and plain.drift <= SETTLED
        if settled and problem.negligible(plain.gain, plain.cost, epsilon):
            return found
        if convex and not problem.family.has_boundary:
            yardstick = plain.cost + 1e-2 * problem.scale * (plain.cost < 1e-6)  # a complete separation leaves none
            near = problem.negligible(plain.gain, yardstick, 1e-7)
            if near and (signs := find_separation(problem, found, plain.step, plain.gain)) is not None:
                return replace(found, converged=False, separation=signs)
    best = _search(problem, plain, start)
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
    converged = found.converged and best.drift <= SETTLED and signs is None
    boundary = problem.family.has_boundary and bool(
        problem.rows.reduce(partial(_on_boundary, problem.family, found.coef, problem.moments[1])).value
    )
    confirmed = plain and plain.solution.converged and problem.negligible(plain.cost - end.cost, end.cost, 10 * epsilon)
    if plain and confirmed and converged and not boundary:
        return plain.solution  # R was right after all: keep its digits
    triangle = factorise(problem, end, found.triangle) or found.triangle
    found = replace(found, deviance=end.deviance, triangle=triangle, weighted_at=end.point, ridge=problem.ridge)
    return replace(found, converged=converged, separation=signs, boundary=boundary)


def irls(problem: Problem, start: Array | None = None) -> Solution:
    """Minimise the deviance, plus any ridge."""
    with serial_blas, np.errstate(all="ignore"):
        return _solve(problem, start)

"""The one IRLS loop, unguarded as in R or guarded."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Array
from glmpy.engine.triangle import Triangle
from glmpy.progress import progress
from glmpy.solvers.passes import State, factorise, visit
from glmpy.solvers.problem import R_MAXIT, Point, Problem, Solution

GUARDED_MAXIT = 500
SETTLED = 0.02  # the most that a last step may change any mean, relatively


class Path(NamedTuple):
    """Where an iteration ended."""

    solution: Solution  # ``converged`` says only that its stopping rule was met
    cost: float
    gain: float  # what one more step promises
    step: Array
    drift: float

    @property
    def settled(self) -> bool:
        """Whether it stopped because nothing moves any more."""
        return self.solution.converged and self.drift <= SETTLED

    @property
    def diverging(self) -> bool:
        """Whether its cost has been lower than where it ended."""
        lowest = 2 * min((cost for _, cost, _ in self.solution.history), default=0)
        return self.cost > lowest + 2e-6 * (abs(self.cost) + 1e-3)


def iterate(
    problem: Problem, point: Point, guarded: bool, like: Triangle | None = None, most: int = GUARDED_MAXIT
) -> Path | None:
    """The one loop. Unguarded it is R's: Fisher scoring, halving a step only where it is invalid.

    Guarded, it uses the observed curvature, demands a sufficient decrease, and stops by a rule free of units.
    """
    epsilon, limit = problem.epsilon or 1e-8, problem.maxit or R_MAXIT
    if guarded and limit >= R_MAXIT:
        limit = max(limit, most)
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

"""The IRLS loop, under either of two sets of rules: R's own, or guarded ones."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple

import numpy as np

from glmpy.arrays import Floats
from glmpy.engine.triangle import Triangle
from glmpy.progress import progress
from glmpy.solvers.passes import State, evaluate_at, factorise
from glmpy.solvers.problem import R_EPSILON, R_MAXIT, Iteration, Point, Problem, Solution

SETTLED_DRIFT = 0.02  # the most that a last step may change any mean, relatively, at an optimum
R_DEVIANCE_FLOOR = 0.1  # R adds this to the deviance in its stopping rule
RISE_TOLERANCE = 2e-6  # of the cost: a path that ends this far above its lowest point is diverging
SMALL_COST = 1e-3  # below this, rounding and not the cost's own size sets that tolerance

GUARDED_MAXIT = 500
GUARDED_GAIN = 1e-13  # of the cost: the guarded loop stops when a step promises less
GAIN_NOISE = 1e-30  # times the squared condition number: the share of the cost that rounding alone promises
MOST_GAIN_NOISE = 1e-9  # however ill-conditioned the design is
SUFFICIENT_DECREASE = 0.2  # Armijo's rule: a step must deliver this share of what it promised
COST_NOISE = 1e-9  # of the cost: a change below this may be rounding in a sum over many rows
TYPICAL_COST_NOISE = 1e-15  # of the typical deviance: the same for a nearly perfect fit
STEEP_RISE = 0.8  # of the first slope: where rounding hides the cost, a step counts unless it ends this steeply uphill


class Path(NamedTuple):
    """Where an iteration ended."""

    solution: Solution  # its ``converged`` says only that the stopping rule was met
    cost: float
    gain: float  # what one more step promises
    step: Floats
    drift: float

    @property
    def is_settled(self) -> bool:
        """Whether it stopped because nothing moves any more."""
        return self.solution.converged and self.drift <= SETTLED_DRIFT

    @property
    def is_diverging(self) -> bool:
        """Whether its cost has been lower than where it ended."""
        lowest = 2 * min((iteration.cost for iteration in self.solution.history), default=0)
        return self.cost > lowest + RISE_TOLERANCE * (abs(self.cost) + SMALL_COST)


class Rules(ABC):
    """How the loop takes its steps, and when it stops."""

    observed: ClassVar[bool]  # Newton's own curvature, or Fisher's expected one

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.maxit = problem.maxit or R_MAXIT

    @abstractmethod
    def expects_to_stop(self, here: State, gain: float, triangle: Triangle) -> bool:
        """Whether a step that promises ``gain`` should be the last."""

    @abstractmethod
    def step_lengths(self, here: State) -> Iterator[float]:
        """The shares of the full step to try, in order."""

    @abstractmethod
    def accepts(self, here: State, there: State, promised: float) -> bool:
        """Whether to move to a valid point."""

    @abstractmethod
    def has_converged(self, here: State, there: State | None, expected: bool) -> bool:
        """Whether to stop after a move, or where no move was accepted."""

    @abstractmethod
    def trusts_drift(self, length: float) -> bool:
        """Whether a last step of this length shows how near the optimum is."""


class RsRules(Rules):
    """Fisher scoring as R does it: a step is halved only where it is invalid. R's digits depend on these rules."""

    observed = False

    def expects_to_stop(self, here: State, gain: float, triangle: Triangle) -> bool:
        return gain < (self.problem.epsilon or R_EPSILON) * (abs(here.cost) + R_DEVIANCE_FLOOR)

    def step_lengths(self, here: State) -> Iterator[float]:
        tries = R_MAXIT if here.point.is_feasible else 1  # the first step has nothing to fall back on
        return (0.5**halvings for halvings in range(tries))

    def accepts(self, here: State, there: State, promised: float) -> bool:
        return True

    def has_converged(self, here: State, there: State | None, expected: bool) -> bool:
        if there is None:
            return False
        change = abs(there.cost - here.cost) / (abs(there.cost) + R_DEVIANCE_FLOOR)
        return change < (self.problem.epsilon or R_EPSILON)

    def trusts_drift(self, length: float) -> bool:
        return length == 1


class GuardedRules(Rules):
    """Newton's method with a line search, and a stopping rule that is free of units."""

    observed = True

    def __init__(self, problem: Problem, maxit: int = GUARDED_MAXIT) -> None:
        super().__init__(problem)
        if self.maxit >= R_MAXIT:  # a lower limit is the user's hard stop
            self.maxit = max(self.maxit, maxit)

    def expects_to_stop(self, here: State, gain: float, triangle: Triangle) -> bool:
        noise = min(GAIN_NOISE * triangle.condition**2, MOST_GAIN_NOISE)
        return self.problem.is_negligible(gain, here.cost, GUARDED_GAIN + noise)

    def step_lengths(self, here: State) -> Iterator[float]:
        yield from (0.5**halvings for halvings in range(12))
        yield from (10.0**-power for power in range(4, 60))  # an absurd start can overshoot by any factor

    def accepts(self, here: State, there: State, promised: float) -> bool:
        shortfall = there.cost - here.cost + SUFFICIENT_DECREASE * promised
        if shortfall <= 0 or not here.point.is_feasible:
            return True
        noise = COST_NOISE * abs(here.cost) + TYPICAL_COST_NOISE * self.problem.typical_deviance
        final_slope = there.score @ (there.point.coef - here.point.coef)
        return bool(shortfall <= noise and final_slope >= -STEEP_RISE * promised)

    def has_converged(self, here: State, there: State | None, expected: bool) -> bool:
        return expected

    def trusts_drift(self, length: float) -> bool:
        return True


def flat_start(problem: Problem) -> Point:
    """The start at which every row has the same mean."""
    variance = problem.family.variance
    link = problem.family.link
    candidates = [problem.moments.mean, problem.moments.root_mean_square]
    valid = [mean for mean in candidates if variance.low < mean < variance.high and math.isfinite(link.at(mean))]
    mean = valid[0] if valid else 0.5  # which every family and link allows
    return Point(np.zeros(problem.width), start_share=1.0, flat=link.at(mean))


def _first_triangle(problem: Problem, state: State) -> Triangle | None:
    """Settle the rank. Extreme weights can make a column look aliased, so even ones have the last word."""
    triangle = factorise(problem, state)
    if triangle is None or triangle.null is None or state.point.flat is not None:
        return triangle
    with_even_weights = factorise(problem, evaluate_at(problem, flat_start(problem)))
    if with_even_weights is not None and with_even_weights.rank > triangle.rank:
        return factorise(problem, state, rank_from=with_even_weights)
    return triangle


def _line_search(rules: Rules, here: State, step: Floats, gain: float, is_last: bool) -> tuple[State | None, float]:
    """The first point along the step that the rules accept, and how far along it is."""
    length = 1.0
    for length in rules.step_lengths(here):
        there = evaluate_at(
            rules.problem,
            here.point.moved(step, length),
            with_gram=not is_last,  # the pass that only confirms convergence needs no cross-product
            observed=rules.observed,
            drift_of=step if is_last else None,
        )
        if math.isfinite(there.cost) and rules.accepts(here, there, length * gain):
            return there, length
    return None, length


def iterate(rules: Rules, start: Point, rank_from: Triangle | None = None) -> Path | None:
    """Iterate from a start. None if no coefficients with valid means were reached."""
    problem = rules.problem
    here = evaluate_at(problem, start, observed=rules.observed)
    history: list[Iteration] = []
    triangle, weighted_at = rank_from, start
    step = start.coef
    length = 1.0
    converged = False
    with progress("Fitting") as advance:
        while math.isfinite(here.cost) and not converged and len(history) < rules.maxit:
            # Solve the weighted least-squares problem at the current means.
            system = _first_triangle(problem, here) if triangle is None else factorise(problem, here, triangle)
            if system is None:
                break
            triangle = system
            weighted_at = here.point
            step = triangle.solve(here.score)
            gain = float(step @ here.score)

            # Move towards its solution.
            is_last = here.point.is_feasible and rules.expects_to_stop(here, gain, triangle)
            there, length = _line_search(rules, here, step, gain, is_last)
            converged = rules.has_converged(here, there, is_last)
            if there is None:
                break
            here = there
            history.append(Iteration(len(history) + 1, here.cost / 2, here.point.coef))
            advance(1)
    if triangle is None or not here.point.is_feasible or not math.isfinite(here.cost):
        return None
    drift = here.drift if rules.trusts_drift(length) else math.inf
    if drift is None:
        drift = evaluate_at(problem, here.point, with_gram=False, observed=rules.observed, drift_of=step).drift
    next_step = triangle.solve(here.score)
    solution = Solution(here.point.coef, here.deviance, triangle, weighted_at, len(history), converged, history)
    return Path(solution, here.cost, float(next_step @ here.score), next_step, drift or 0.0)

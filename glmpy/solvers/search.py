"""The guarded search: where it starts, and how it keeps inside a boundary."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from glmpy.arrays import Floats
from glmpy.engine.rows import Block
from glmpy.engine.triangle import Triangle
from glmpy.families.family import Family
from glmpy.solvers.loop import COST_NOISE, GuardedRules, Path, flat_start, iterate
from glmpy.solvers.passes import evaluate_at
from glmpy.solvers.problem import Iteration, Optimum, Point, Problem, Solution

BARRIER_SHARES = (1e-2, 1e-4, 1e-6, 1e-8, 1e-10)  # by which the response is pulled towards its mean, in turn
RESTARTS = 24  # extra starts where there may be several optima
RESTART_MAXIT = 100
RESTART_VALUES = 100_000  # the largest design that gets them; with more data, rival optima are rare
PULLS_BACK = 30  # tries at moving an invalid extra start back towards the optimum that is known
ABSURD_COST = 1e3  # times the typical deviance: beside this any gain looks small, so a stopping rule says nothing
NEARLY_DONE = 1e-3  # of the cost: R's path is worth going on from if a step promises less
SAME_OPTIMUM = 1e-6  # of the cost: two optima that differ by less are one


def _pulled_towards(family: Family, mean: float, share: float, block: Block) -> Block:
    y = block.y + share * (mean - block.y)
    return block._replace(y=y, loss_constant=family.variance.loss_constant(y))


def _through_barriers(problem: Problem, rank_from: Triangle | None) -> Path | None:
    """Pulling the response a little towards its mean walls the boundary off. The pull then goes to zero."""
    point = flat_start(problem)
    mean = float(problem.family.link.inverse(np.array(point.flat)))
    history: list[Iteration] = []
    for share in BARRIER_SHARES:
        pulled = replace(problem, rows=problem.rows.map(partial(_pulled_towards, problem.family, mean, share)))
        path = iterate(GuardedRules(pulled), point, rank_from)
        if path is None:
            return None
        point = Point(path.solution.coef)
        rank_from = path.solution.triangle
        history += [iteration._replace(number=len(history) + iteration.number) for iteration in path.solution.history]
    assert path is not None
    solution = replace(path.solution, iterations=len(history), history=history)
    return path._replace(solution=solution, drift=0.0)  # a mean at the wall always moves, relatively


def _scattered_starts(problem: Problem, around: Solution) -> Iterator[Point]:
    """Valid starts 1 to 8 standard errors away in irregular directions, the same on every run."""
    errors = around.triangle.whitener * math.sqrt(abs(around.deviance) / problem.size)
    directions = np.random.default_rng(0).standard_normal((RESTARTS, errors.shape[1]))
    for i, direction in enumerate(directions):
        move = errors @ direction * 2.0 ** (i % 4)
        for pulls in range(PULLS_BACK):
            point = Point(around.coef + move * 0.8**pulls)
            if math.isfinite(evaluate_at(problem, point, with_gram=False).cost):
                yield point
                break


def _lower(best: Path | None, path: Path | None) -> Path | None:
    """The path with the lower cost. One that converged is kept against a difference that is only noise."""
    if best is None or path is None:
        return best or path
    margin = COST_NOISE * abs(best.cost) if best.solution.converged else 0
    return path if path.cost < best.cost - margin else best


def is_plausible(problem: Problem, path: Path) -> bool:
    """Whether the cost is low enough for a stopping rule to mean anything."""
    return path.cost <= ABSURD_COST * problem.typical_deviance


def _first_starts(problem: Problem, rs_path: Path | None, start: Floats | None) -> list[Point]:
    starts = [flat_start(problem)] if start is None else [Point(start), flat_start(problem)]
    if rs_path is None or not (problem.family.is_convex or rs_path.is_settled):
        return starts
    if problem.is_negligible(rs_path.gain, rs_path.cost + NEARLY_DONE * problem.typical_deviance, NEARLY_DONE):
        return [Point(rs_path.solution.coef), *starts]
    return starts


def _lowest_of_restarts(problem: Problem, first: Path, starts: Iterable[Point], rank_from: Triangle | None) -> Path:
    """The lowest optimum that any start leads to. If that is not the first one found, it records the first."""
    lowest = None
    for point in starts:
        path = iterate(GuardedRules(problem, RESTART_MAXIT), point, rank_from)
        if path is not None and path.is_settled:
            lowest = _lower(lowest, path)
    if lowest is None or problem.is_negligible(first.cost - lowest.cost, first.cost, SAME_OPTIMUM):
        return first
    other = Optimum(first.solution.deviance, first.solution.coef) if first.is_settled else None
    return lowest._replace(solution=replace(lowest.solution, other_optimum=other))


def search(problem: Problem, rs_path: Path | None, start: Floats | None, visited: list[Floats]) -> Path | None:
    """The optimum downhill from the caller's start, from a flat fit, or from where R's path came to rest.

    Where there may be several optima, other starts follow, ``visited`` among them, and the lowest optimum wins.
    """
    rank_from = None if rs_path is None else rs_path.solution.triangle
    if problem.family.has_boundary:
        return _through_barriers(problem, rank_from)
    best = None
    for point in _first_starts(problem, rs_path, start):
        path = iterate(GuardedRules(problem), point, rank_from)
        best = _lower(best, path)
        if problem.family.is_convex and path is not None and path.solution.converged and is_plausible(problem, path):
            break
    if best is None or problem.family.is_convex or problem.size * problem.width > RESTART_VALUES:
        return best
    starts = [*map(Point, visited), *_scattered_starts(problem, best.solution)]
    return _lowest_of_restarts(problem, best, starts, rank_from)

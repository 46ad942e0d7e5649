"""The guarded search: where it starts, and how it keeps inside a boundary."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from glmpy.arrays import Array
from glmpy.engine.rows import Block
from glmpy.engine.triangle import Triangle
from glmpy.families.family import Family
from glmpy.solvers.loop import Path, flat_start, iterate
from glmpy.solvers.passes import visit
from glmpy.solvers.problem import Point, Problem, Solution

BARRIERS = (1e-2, 1e-4, 1e-6, 1e-8, 1e-10)
RESTARTS, RESTART_MAXIT = 24, 100  # extra starts where there may be several optima, and the iterations of each
RESTART_VALUES = 100_000  # the largest design that gets them


def _shrunk(family: Family, mean: float, share: float, block: Block) -> Block:
    y = block.y + share * (mean - block.y)
    return block._replace(y=y, floor=family.variance.floor(y))


def _through_barriers(problem: Problem, like: Triangle | None) -> Path | None:
    """Pulling the response a little towards its mean walls the boundary off. The pull then goes to zero."""
    point, history = flat_start(problem), list[tuple[int, float, Array]]()
    mean = float(problem.family.link.inverse(np.array(point.flat)))
    for share in BARRIERS:
        inner = replace(problem, rows=problem.rows.map(partial(_shrunk, problem.family, mean, share)))
        if (path := iterate(inner, point, True, like)) is None:
            return None
        point, like = Point(path.solution.coef), path.solution.triangle
        history += [(len(history) + i, *rest) for i, *rest in path.solution.history]  # type: ignore[misc]
    assert path is not None
    solution = replace(path.solution, iterations=len(history), history=history)
    return path._replace(solution=solution, drift=0.0)  # a mean at the wall always moves, relatively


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


def plausible(problem: Problem, path: Path) -> bool:
    """Beside an absurd deviance any gain looks small, so a stopping rule says nothing there."""
    return path.cost <= 1e3 * problem.scale


def search(problem: Problem, plain: Path | None, start: Array | None, visited: list[Array]) -> Path | None:
    """The optimum downhill from the caller's start, from a flat fit, or from where R's path came to rest.

    Where there may be several optima, other starts follow, ``visited`` among them. They stand in if no
    optimum was found. Otherwise a lower one is only reported: it is typically a fit that gives up on some rows.
    """
    like, convex = plain and plain.solution.triangle, problem.family.is_convex
    if problem.family.has_boundary:
        return _through_barriers(problem, like)
    starts = [flat_start(problem)] if start is None else [Point(start), flat_start(problem)]
    if plain and (convex or plain.settled) and problem.negligible(plain.gain, plain.cost + 1e-3 * problem.scale, 1e-3):
        starts.insert(0, Point(plain.solution.coef))
    best = other = None
    for point in starts:
        best = _lower(best, path := iterate(problem, point, True, like))
        if path and path.solution.converged and convex and plausible(problem, path):
            return best
    if best is None or convex or problem.size * problem.width > RESTART_VALUES:
        return best
    for point in (*map(Point, visited), *_scattered(problem, best.solution)):
        if (path := iterate(problem, point, True, like, RESTART_MAXIT)) and path.settled:
            other = _lower(other, path)
    if other is None or problem.negligible(best.cost - other.cost, best.cost, 1e-6):
        return best
    rival = other.solution.deviance, other.solution.coef
    return best._replace(solution=replace(best.solution, rival=rival)) if best.settled else other

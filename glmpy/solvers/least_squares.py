"""The Gaussian identity case: one solve and one refinement, in double-double where digits are at risk."""

import math
from functools import partial

import numpy as np

from glmpy.arrays import Array
from glmpy.engine.rows import Block
from glmpy.engine.triangle import CHOLESKY_LIMIT
from glmpy.solvers.passes import factorise, needed, visit
from glmpy.solvers.problem import Point, Problem, Solution

SMALL = 50_000  # values in a design for which the last digits cost too little to forgo


def _halves(x: Array) -> tuple[Array, Array]:
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high


def _product(a: Array, b: Array) -> tuple[Array, Array]:
    """a * b and its rounding error, exactly (Dekker)."""
    (a1, a2), (b1, b2), rounded = _halves(a), _halves(b), a * b
    return rounded, ((a1 * b1 - rounded) + a1 * b2 + a2 * b1) + a2 * b2


def _sum(high: Array, low: Array, axis: int) -> tuple[Array, Array]:
    """The sum of high + low as two doubles. Rounded to a coarse enough grid, numbers add exactly."""
    bound = np.abs(high).max(axis=axis, keepdims=True, initial=0) * (2 * high.shape[axis] + 2)
    grid = np.ldexp(1.0, np.frexp(bound)[1])
    coarse = (high + grid) - grid
    exact, rest = coarse.sum(axis=axis), ((high - coarse) + low).sum(axis=axis)
    total = exact + rest
    carried = total - exact
    return total, (exact - (total - carried)) + (rest - carried)


def _exact_score(coef: Array, block: Block) -> tuple[float, list[Array]]:
    """The deviance, and pieces whose sum is X'Wr, from residuals in double-double."""
    targets = [block.y] if block.offset is None else [block.y, -block.offset]
    factors = np.concatenate([-coef, np.ones(len(targets))])[:, None]
    deviance, pieces = 0.0, list[Array]()
    for run, piece in block.X.packed().pieces(64 * len(factors)):
        X = piece.dense()
        high, low = _sum(*_product(np.vstack([X, *(t[run] for t in targets)]), factors), axis=0)
        residual = high
        if block.w is not None:
            high, error = _product(high, block.w[run])
            low = low * block.w[run] + error
        deviance += float(high @ residual)
        products, errors = _product(X, high)
        pieces += _sum(products, errors + X * low, axis=1)
    total = np.array(pieces)
    return deviance, list(_sum(total, np.zeros(1), axis=0))


def least_squares(problem: Problem) -> Solution:
    """Solve, then correct the coefficients by the regression of their residuals."""
    small = problem.size * problem.width <= SMALL
    first = visit(problem, Point(np.zeros(problem.width)))
    triangle = needed(factorise(problem, first, limit=30 if small else CHOLESKY_LIMIT))
    coef = triangle.solve(first.score)
    exact = triangle.condition > (300 if small else 1e9)
    for _ in range(6):
        if exact:
            deviance, pieces = problem.rows.reduce(partial(_exact_score, coef))
            score = np.array([math.fsum(column) for column in zip(*pieces)])
        else:
            _, deviance, _, score, *_ = visit(problem, Point(coef), system=False)
        step = triangle.solve(score)
        gain, before, coef = float(step @ score), coef, coef + step
        if small and not exact and deviance < 1e-10 * first.deviance:
            exact = True  # a nearly perfect fit, whose residuals are lost to rounding
        elif exact and (np.abs(step) > 1e-9 * np.abs(coef)).any() and (gain > 1e-60 * first.deviance):
            continue
        elif gain <= 1e-6 * deviance or (before == coef).all() or (not exact and gain <= 1e-28 * first.deviance):
            break
    deviance = max(deviance - gain, 0.0)
    needed(triangle if math.isfinite(deviance) else None)
    # R counts the pass that confirms the solution, unless its start was as good.
    iterations = 1 if deviance / (deviance + 0.1) < (problem.epsilon or 1e-8) or problem.maxit == 1 else 2
    history = [(i + 1, deviance / 2, coef) for i in range(iterations)]
    return Solution(coef, deviance, triangle, Point(coef), iterations, True, history)

"""Linear least squares: one solve and its iterative refinement, in double-double where digits are at risk."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Floats
from glmpy.engine.rows import Block
from glmpy.engine.triangle import CHOLESKY_LIMIT, Triangle, require_finite
from glmpy.solvers.double_double import Exact, exact_product, exact_sum
from glmpy.solvers.loop import R_DEVIANCE_FLOOR
from glmpy.solvers.passes import State, evaluate_at, factorise
from glmpy.solvers.problem import R_EPSILON, Iteration, Point, Problem, Solution

SMALL_DESIGN = 50_000  # values, for which the last digits cost too little to forgo
SMALL_CHOLESKY_LIMIT = 30  # on the condition number, which leaves 13 digits in a small design's covariance
SMALL_EXACT_FROM = 300  # the condition number from which a small design is refined in double-double
LARGE_EXACT_FROM = 1e9  # the same for a large one, where that costs more than R's whole fit
ONE_PASS = 1e6  # the most by which a large fit may magnify rounding and go unrefined, which leaves ten digits
MOST_REFINEMENTS = 6
EXACT_TEMPORARIES = 64  # arrays as large as the design that double-double arithmetic goes through

NEGLIGIBLE_GAIN = 1e-6  # of the deviance: the next correction would be lost in rounding
NEGLIGIBLE_CORRECTION = 1e-9  # of each coefficient: the next one would be beyond a double's digits
# These are shares of the response's own sum of squares.
NEARLY_PERFECT = 1e-10  # a deviance below this has lost most of its digits to the rounding of the residuals
DOUBLE_NOISE = 1e-28  # the gain that rounding alone promises
EXACT_NOISE = 1e-60  # the same in double-double


class _Refinement(NamedTuple):
    """One correction of the coefficients, by the regression of their residuals."""

    before: Floats
    step: Floats
    deviance: float  # before the step
    gain: float

    @property
    def coef(self) -> Floats:
        return self.before + self.step

    def is_last(self, total_squares: float, is_exact: bool) -> bool:
        if is_exact:
            is_large = (np.abs(self.step) > NEGLIGIBLE_CORRECTION * np.abs(self.coef)).any()
            if is_large and self.gain > EXACT_NOISE * total_squares:
                return False
        elif self.gain <= DOUBLE_NOISE * total_squares:
            return True
        changed_nothing = (self.before == self.coef).all()
        return bool(self.gain <= NEGLIGIBLE_GAIN * self.deviance or changed_nothing)


def _exact_score(coef: Floats, block: Block) -> tuple[float, list[Floats]]:
    """The deviance, and vectors whose sum is X'Wr, from residuals in double-double."""
    targets = [block.y] if block.offset is None else [block.y, -block.offset]
    multipliers = np.concatenate([-coef, np.ones(len(targets))])[:, None]
    deviance = 0.0
    parts = list[Floats]()
    for run, piece in block.design.pieces(EXACT_TEMPORARIES * len(multipliers)):
        X = piece.dense()
        columns = np.vstack([X, *(target[run] for target in targets)])
        residual = weighted = exact_sum(exact_product(columns, multipliers), axis=0)
        if block.w is not None:
            product = exact_product(residual.high, block.w[run])
            weighted = Exact(product.high, product.low + residual.low * block.w[run])
        deviance += float(weighted.high @ residual.high)
        products = exact_product(X, weighted.high)
        parts += exact_sum(Exact(products.high, products.low + X * weighted.low), axis=1)
    return deviance, list(exact_sum(Exact(np.array(parts), np.zeros(1)), axis=0))


def _refine(problem: Problem, triangle: Triangle, coef: Floats, is_exact: bool) -> _Refinement:
    if is_exact:
        deviance, parts = problem.rows.reduce(partial(_exact_score, coef))
        score = np.array([math.fsum(column) for column in zip(*parts)])
    else:
        state = evaluate_at(problem, Point(coef), with_gram=False)
        deviance, score = state.deviance, state.score
    step = triangle.solve(score)
    return _Refinement(coef, step, deviance, float(step @ score))


def _refined(problem: Problem, triangle: Triangle, coef: Floats, origin: State, is_small: bool) -> _Refinement:
    """The last of some refinements, after which no digit changes."""
    total_squares = origin.deviance
    # Double-double would have to expand many-level factors, and without it the digits are those of R's QR.
    has_codes = origin.gram is not None and bool(origin.gram.codings)
    is_exact = not has_codes and triangle.condition > (SMALL_EXACT_FROM if is_small else LARGE_EXACT_FROM)
    for _ in range(MOST_REFINEMENTS):
        refinement = _refine(problem, triangle, coef, is_exact)
        coef = refinement.coef
        if is_small and not is_exact and refinement.deviance < NEARLY_PERFECT * total_squares:
            is_exact = True
        elif refinement.is_last(total_squares, is_exact):
            break
    return refinement


def _iterations_in_r(problem: Problem, deviance: float) -> int:
    """R's glm counts the pass that confirms the solution, unless its start, the response itself, was as good."""
    start_was_as_good = deviance / (deviance + R_DEVIANCE_FLOOR) < (problem.epsilon or R_EPSILON)
    return 1 if start_was_as_good or problem.maxit == 1 else 2


def least_squares(problem: Problem) -> Solution:
    """Solve the normal equations, then refine the solution until no digit changes."""
    is_small = problem.size * problem.width <= SMALL_DESIGN
    origin = evaluate_at(problem, Point(np.zeros(problem.width)))
    total_squares = origin.deviance
    limit = SMALL_CHOLESKY_LIMIT if is_small else CHOLESKY_LIMIT
    triangle = require_finite(factorise(problem, origin, cholesky_limit=limit))
    coef = triangle.solve(origin.score)
    last = _Refinement(origin.point.coef, coef, total_squares, float(coef @ origin.score))
    has_ten_digits = triangle.condition**2 * total_squares < ONE_PASS * (total_squares - last.gain)
    if is_small or not has_ten_digits:
        last = _refined(problem, triangle, coef, origin, is_small)
        coef = last.coef

    deviance = max(last.deviance - last.gain, 0.0)
    require_finite(triangle if math.isfinite(deviance) else None)
    iterations = _iterations_in_r(problem, deviance)
    history = [Iteration(number + 1, deviance / 2, coef) for number in range(iterations)]
    return Solution(coef, deviance, triangle, Point(coef), iterations, True, history)

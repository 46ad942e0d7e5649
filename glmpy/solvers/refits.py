"""Problems near a solved one: with fewer columns, with a column held fixed, or with other row weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from glmpy.arrays import Floats, Positions
from glmpy.engine.rows import Block, LocalRows
from glmpy.engine.stages import StagedTriangle
from glmpy.engine.threads import map_on_threads, serial_blas
from glmpy.engine.triangle import RANK_TOLERANCE, Triangle, qr, triangulate
from glmpy.errors import GlmpyError
from glmpy.limits import MAX_COLUMNS
from glmpy.progress import progress
from glmpy.solvers.bfgs import deviances_and_scores, minimise_together, times_each
from glmpy.solvers.irls import irls
from glmpy.solvers.problem import Problem, Solution

GROUP_VALUES = 2**21  # in the inverse Hessians of the problems that advance together
PASS_COST = 500  # operations for each row of a refit, against the cube of the width for a square matrix
BATCH_CONDITION = 1e5  # above this, an explicit inverse has too few digits
BATCH_RANK_TOLERANCE = 1e-8  # the triangle of a cross-product shows aliasing only to about this share
DEVIANCE_TOLERANCE = 1e-11  # of the deviance, where that is all that is wanted of a refit
COEFFICIENT_TOLERANCE = 1e-14  # the same where its coefficients are wanted, whose error is the root of this


def group_size(width: int) -> int:
    """How many problems may advance together."""
    return max(2, GROUP_VALUES // max(width, 1) ** 2)


def suits_batches(problem: Problem, triangle: Triangle) -> bool:
    """Whether BFGS is safe: one optimum, away from any boundary, in well-conditioned columns."""
    family = problem.family
    is_plain = family.is_convex and not family.has_boundary and problem.ridge is None
    return is_plain and triangle.condition < BATCH_CONDITION


def suits_direct_fits(problem: Problem, triangle: Triangle) -> bool:
    """Whether a fit of its own is quicker than anything that takes a square matrix."""
    is_large = problem.width > MAX_COLUMNS or problem.width**3 > PASS_COST * problem.size
    return isinstance(triangle, StagedTriangle) and is_large


def refit_columns(
    problem: Problem, columns: Positions, start: Floats, *, holds_others: bool
) -> tuple[Floats, float, int | None]:
    """The coefficients, deviance and rank with only some columns free. With no valid mean, there is no rank."""
    smaller = replace(problem, maxit=None).restricted(columns, start if holds_others else None)
    try:
        solution = irls(smaller, start[columns] if holds_others else None)
    except GlmpyError:
        return start, np.inf, None
    coef = start.copy()
    coef[columns] = solution.coef
    return coef, solution.deviance, solution.triangle.rank


class ColumnSubsets:
    """Problems in subsets of the columns, near the point ``centre`` at which ``triangle`` was taken."""

    def __init__(self, problem: Problem, centre: Floats, triangle: Triangle, subsets: Sequence[Positions]) -> None:
        self.problem = problem
        self.centre = centre
        self.subsets = subsets
        self.root = triangle.root()
        self.in_batches = suits_batches(problem, triangle)
        self.ranks = np.zeros(len(subsets), dtype=int)
        self.inverses = np.zeros((len(subsets), problem.width, problem.width))
        self.is_free = np.zeros((len(subsets), problem.width), dtype=bool)
        for i, columns in enumerate(subsets):
            own = triangulate(self.root[:, columns], BATCH_RANK_TOLERANCE if self.in_batches else RANK_TOLERANCE)
            self.ranks[i] = own.rank
            self.is_free[i, columns[own.kept]] = True
            self.inverses[i][columns[:, None], columns] = own.whitener @ own.whitener.T

    def quadratic_solutions(self, held_at: Floats) -> Floats:
        """The solutions if the deviance were quadratic, with the coefficients outside each subset held."""
        starts = np.where(self.is_free, self.centre, held_at)
        scores = (self.centre - starts) @ self.root.T @ self.root
        return starts + times_each(self.inverses, scores)

    def _evaluate(self, coefs: Floats, which: Positions) -> tuple[Floats, Floats]:
        return self.problem.rows.reduce(partial(deviances_and_scores, self.problem.family, coefs))

    def _by_irls(self, i: int, start: Floats, holds_others: bool) -> tuple[Floats, float]:
        coef, deviance, rank = refit_columns(self.problem, self.subsets[i], start, holds_others=holds_others)
        if rank is not None:
            self.ranks[i] = rank
        return coef, deviance

    def solve(self, starts: Floats, which: Positions, *, holds_others: bool) -> tuple[Floats, Floats]:
        """The coefficients and deviances of some of the problems. The deviance is infinite where no mean is valid."""
        coefs = starts.copy()
        deviances = np.full(len(which), np.nan)
        with serial_blas, np.errstate(all="ignore"):
            if self.in_batches:
                coefs, deviances = minimise_together(self._evaluate, starts, self.inverses[which], DEVIANCE_TOLERANCE)
            for i in np.flatnonzero(np.isnan(deviances)):
                coefs[i], deviances[i] = self._by_irls(which[i], starts[i], holds_others)
        return coefs, deviances


class _LeastSquaresSubsets:
    """The rise in the deviance without some columns, from the parent's solution alone."""

    def __init__(self, parent: Solution) -> None:
        self.parent = parent
        self.triangle = parent.triangle
        self.effects = self.triangle.R @ parent.coef[self.triangle.kept]

    def __call__(self, columns: Positions) -> tuple[float, int]:
        """The deviance and the rank."""
        triangle = self.triangle
        is_left_out = np.ones(triangle.width, dtype=bool)
        is_left_out[columns] = False
        if not is_left_out[: len(columns)].any():  # the first columns, whose triangle is a corner of the parent's
            rank = int(np.searchsorted(triangle.kept, len(columns)))
            return self.parent.deviance + float(self.effects[rank:] @ self.effects[rank:]), rank
        if triangle.null is None or not triangle.null[is_left_out].any():  # Wald's statistic is the rise
            R = qr(triangle.whitener[is_left_out].T)
            whitened = solve_triangular(R, self.parent.coef[is_left_out], trans="T", check_finite=False)
            return self.parent.deviance + whitened @ whitened, triangle.rank - len(R)
        root = triangle.root()[:, columns]
        own = triangulate(root, BATCH_RANK_TOLERANCE)
        left = self.effects - root @ own.solve(self.effects @ root)
        return self.parent.deviance + float(left @ left), own.rank


def _fit_directly(problem: Problem, columns: Positions) -> tuple[float, int]:
    _, deviance, rank = refit_columns(problem, columns, np.zeros(problem.width), holds_others=False)
    return deviance, len(columns) if rank is None else rank


def fit_subsets(problem: Problem, parent: Solution, subsets: Sequence[Positions]) -> tuple[Floats, Positions]:
    """The deviance and the rank of the fit to each subset of the parent's columns."""
    fit_one: Callable[[Positions], tuple[float, int]] | None = None
    if suits_direct_fits(problem, parent.triangle):
        fit_one = partial(_fit_directly, problem)
    elif problem.family.is_least_squares and suits_batches(problem, parent.triangle):
        fit_one = _LeastSquaresSubsets(parent)
    deviances = np.empty(len(subsets))
    ranks = np.empty(len(subsets), dtype=int)
    size = 1 if fit_one else group_size(problem.width)
    with progress("Refitting", len(subsets)) as advance:
        for first in range(0, len(subsets), size):
            run = slice(first, first + size)
            if fit_one:
                deviances[run], ranks[run] = fit_one(subsets[first])
            else:
                group = ColumnSubsets(problem, parent.coef, parent.triangle, subsets[run])
                starts = group.quadratic_solutions(held_at=np.zeros(problem.width))
                deviances[run] = group.solve(starts, np.arange(len(starts)), holds_others=False)[1]
                ranks[run] = group.ranks
            advance(len(subsets[run]))
    return deviances, ranks


def _fit_counts(problem: Problem, parent: Solution, counts: Floats) -> Floats:
    assert isinstance(problem.rows, LocalRows)
    blocks = problem.rows.beside(counts)

    def evaluate(coefs: Floats, which: Positions) -> tuple[Floats, Floats]:
        def on_block(pair: tuple[Block, Floats]) -> tuple[Floats, Floats]:
            return deviances_and_scores(problem.family, coefs, pair[0], pair[1][which])

        deviances, scores = zip(*map_on_threads(on_block, blocks))
        return np.sum(deviances, axis=0), np.sum(scores, axis=0)

    inverse = parent.triangle.whitener @ parent.triangle.whitener.T
    starts = np.tile(parent.coef, (len(counts), 1))
    inverses = np.tile(inverse, (len(counts), 1, 1))
    coefs, deviances = minimise_together(evaluate, starts, inverses, COEFFICIENT_TOLERANCE)
    return np.where(np.isnan(deviances)[:, None], np.nan, coefs)


def fit_reweighted(problem: Problem, parent: Solution, counts: Floats) -> Floats:
    """The coefficients with the rows taken as often as each row of ``counts`` says; NaN where BFGS did not finish."""
    halves = np.array_split(counts, min(2, len(counts)))  # for two threads, where the rows are a single block
    with serial_blas:
        return np.concatenate(map_on_threads(partial(_fit_counts, problem, parent), halves))

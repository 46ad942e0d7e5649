"""Models near a fitted one, solved from its solution: other columns, a coefficient held, or reweighted rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.design.sample import Sample
from glmpy.design.schema import Layout, Schema
from glmpy.engine.gram import Gram
from glmpy.engine.rows import Block
from glmpy.engine.threads import serial_blas
from glmpy.engine.triangle import require_finite
from glmpy.fit.contract import Fit
from glmpy.fit.records import Submodels
from glmpy.inference.influence import Influence, on_blocks
from glmpy.solvers.irls import irls
from glmpy.solvers.passes import evaluate_at, factorise
from glmpy.solvers.problem import Point, Problem, Solution
from glmpy.solvers.profile import ProfileRefit
from glmpy.solvers.refits import (
    ColumnSubsets,
    fit_reweighted,
    fit_subsets,
    group_size,
    refit_columns,
    suits_direct_fits,
)

# A resample loses rank only if the absent rows hold all the leverage in some direction.
SAFE_ABSENT_LEVERAGE = 0.9
SAFE_LEVERAGE = 1 / 40  # that would need over 40 given rows to be absent, which a bootstrap all but never does


class WideDesign(NamedTuple):
    """One design that holds a fit's columns first, and then those of some other layouts."""

    schema: Schema
    problem: Problem

    @classmethod
    def of(cls, problem: Problem, own: Layout, others: Sequence[Layout], sample: Sample) -> "WideDesign":
        """``sample`` has the problem's rows, and every variable that the layouts use."""
        every_term = tuple(dict.fromkeys(term for layout in (own, *others) for term in layout))
        if every_term == own:
            return cls(sample.encoding.schema.with_layout(own), problem)
        if every_term != sample.encoding.schema.layout:
            sample = sample.with_layout(every_term)
        schema = sample.encoding.schema
        return cls(schema, replace(problem, rows=sample.weighted_rows, width=schema.width))

    def _parent(self, solution: Solution) -> Solution:
        """A point in this design from which to start, with the curvature there."""
        problem = self.problem
        if problem.width == len(solution.coef):
            return solution
        if problem.family.is_least_squares:
            return irls(problem)
        # The fit itself is cheaper than the largest model, and no new column can separate it.
        coef = np.concatenate([solution.coef, np.zeros(problem.width - len(solution.coef))])
        with serial_blas:
            triangle = require_finite(factorise(problem, evaluate_at(problem, Point(coef))))
        return replace(solution, coef=coef, triangle=triangle)

    def submodels(self, solution: Solution, own: Layout, layouts: Sequence[Layout]) -> Submodels:
        """Fit each layout, from the solution of the fit's own."""
        deviance = np.full(len(layouts), solution.deviance)
        rank = np.full(len(layouts), solution.triangle.rank)
        others = [i for i, layout in enumerate(layouts) if layout != own]
        subsets = [self.schema.columns(layouts[i]) for i in others]
        deviance[others], rank[others] = fit_subsets(self.problem, self._parent(solution), subsets)
        return Submodels(deviance, rank)


def profile_starts(problem: Problem, solution: Solution, held: Positions, moves: Floats) -> tuple[Floats, ProfileRefit]:
    """Prepare profiles of the deviance: see `Profiles`."""
    kept = solution.triangle.kept
    subsets = [kept[kept != j] for j in held]

    def refit_each(starts: Floats, which: Positions) -> tuple[Floats, Floats]:
        found = [refit_columns(problem, subsets[i], start, holds_others=True) for start, i in zip(starts, which)]
        return np.array([own[0] for own in found]), np.array([own[1] for own in found])

    if suits_direct_fits(problem, solution.triangle):
        covariances = solution.triangle.inverse.times(moves.T).T
        trend: Floats = covariances / solution.triangle.inverse.variances[held, None]
        return (trend if solution.separation is None else moves), refit_each
    group = ColumnSubsets(problem, solution.coef, solution.triangle, subsets)
    trend = moves
    if solution.separation is None:
        trend = group.quadratic_solutions(solution.coef + moves) - solution.coef
    else:
        group.in_batches = False
    return trend, lambda starts, which: group.solve(starts, which, holds_others=True)


def batch_of_refits(problem: Problem, solution: Solution, leverage: Floats, counts: Floats) -> Floats:
    """The coefficients for each row of ``counts``; NaN for one that needs a fit of its own."""
    is_bootstrap = counts.max(axis=1) > 1
    keeps_rank = ((counts == 0) @ leverage < SAFE_ABSENT_LEVERAGE) | (is_bootstrap & (leverage.max() < SAFE_LEVERAGE))
    coefs = np.full((len(counts), problem.width), np.nan)
    chosen = np.flatnonzero(keeps_rank)
    size = group_size(problem.width)
    for first in range(0, len(chosen), size):
        group = chosen[first : first + size]
        coefs[group] = fit_reweighted(problem, solution, counts[group])
    return coefs


def leave_one_out_errors(fit: Fit) -> Floats:
    """Leave-one-out's raw and adjusted errors for least squares, in closed form; NaN if a row has leverage 1."""
    sample = fit.local("cv_glm")
    root = fit.estimates.root
    coef = fit.estimates.values

    def unweighted(block: Block) -> tuple[Floats, Gram]:
        block = block.packed()
        return block.design.transpose_times(block.y - block.predictor(coef)), block.design.gram(1.0)

    score, gram = sample.rows.reduce(unweighted)
    variances, axes = np.linalg.eigh(root.T @ gram.full() @ root)
    error_root = root @ axes * np.sqrt(np.maximum(variances, 0))

    def errors(rows: Influence) -> Floats:
        X = rows.block.design
        left_out = (rows.block.y - rows.block.predictor(coef)) / rows.rest
        pull = rows.weights * left_out  # without this row, the coefficients move by -(X'WX)^-1 x * pull
        rise_on_all_rows = 2 * pull * X.times(root @ (root.T @ score)) + pull**2 * X.squared_norms(error_root)
        return np.array([left_out**2, rise_on_all_rows / sample.frame.count])

    raw, rise = sample.rows.collect(on_blocks(fit, errors)).mean(axis=1)
    return np.array([raw, raw - rise])

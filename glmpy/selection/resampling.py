"""A fit's coefficients on many reweightings of its rows, for the bootstrap and cross-validation."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from glmpy.arrays import Array, Index
from glmpy.engine.rows import Block
from glmpy.fit import Fit
from glmpy.fitting import solve
from glmpy.inference.influence import on_blocks
from glmpy.progress import progress
from glmpy.solvers.nearby import group_size, resampled, reweighted
from glmpy.solvers.negative_binomial import fit_theta
from glmpy.solvers.problem import Problem, Solution


def solve_again(fit: Fit, problem: Problem, start: Array | None = None) -> Solution:
    """Solve a problem as the fit's own was solved."""
    if fit.call.kind == "glm_nb":
        return fit_theta(problem, start)[1]
    # A warm start from separated or differently aliased columns would not give a direct fit's answer.
    warm = fit.converged and fit.solution.method == "irls" and not fit.aliased.any()
    return solve(problem, fit.call, fit.schema.terms.intercept, start if warm else None)


def positive_rows(fit: Fit) -> Index | slice:
    """Which of the fitted rows the solvers see."""
    if not fit.encoding.weightless:
        return slice(None)
    return np.flatnonzero(fit.local("Resampling").collect(Block.weights))


def refits(
    fit: Fit, total: int, counts_of: Callable[[Index], Array], label: str
) -> Iterator[tuple[Array, Solution | None]]:
    """Coefficients for each of ``total`` sets of row counts, with the solution where it took a fit of its own."""
    sample, seen = fit.local(label), positive_rows(fit)
    leverage = sample.collect(on_blocks(fit, lambda rows: rows.hat))[seen]
    size = min(group_size(len(fit.names)), max(2**20 // sample.frame.count, 2))
    with progress(label, total) as advance:
        for first in range(0, total, size):
            counts = counts_of(np.arange(first, min(first + size, total)))[:, seen]
            # Rank is lost only if the absent rows hold all the leverage in some direction. In a
            # bootstrap sample that needs over 40 given rows to be absent, if no leverage tops 1/40.
            safe = ((counts == 0) @ leverage < 0.9) | ((counts.max(axis=1) > 1) & (leverage.max() < 1 / 40))
            batch = resampled(fit.problem, fit.solution, counts, safe & (fit.call.kind != "glm_nb"))
            for coef, own in zip(batch, counts):
                if np.isnan(coef).any():
                    problem = reweighted(replace(fit.problem, ridge=None), own)
                    solution = solve_again(fit, problem, fit.solution.coef)
                    yield solution.coef, solution
                else:
                    yield coef, None
                advance()

"""Separation and empty cells: directions in which the likelihood rises for ever.

Rows that are fitted almost perfectly are candidates. A direction that moves each of them towards its
own response, and moves no other row, proves that no finite optimum exists. The coefficients that the
other rows leave undetermined are the ones with no finite estimate.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glmpy.arrays import Array, Mask
from glmpy.engine.rows import Block
from glmpy.engine.triangle import cross_product, weighted_triangle
from glmpy.families.family import Family
from glmpy.solvers.problem import Problem, Solution

ROUNDS = 30


class _Candidates(NamedTuple):
    """Describes the set, so that any block can work out its own share of it."""

    family: Family
    coef: Array
    threshold: float
    failed: tuple[Array, ...] = ()  # a row that one of these directions did not move outwards is out

    def find(self, block: Block) -> tuple[Mask, Array]:
        """Which rows are candidates, and the side of the linear predictor on which each response lies."""
        X, limit = block.X.packed(), self.family.link.link(block.y)
        loss = self.family.terms(block.y, block.with_matrix(X).predictor(self.coef)).loss
        chosen, side = (np.isinf(limit) & ((block.weighted(loss) <= self.threshold) | (loss <= 1e-8)), np.sign(limit))
        for direction in self.failed:
            chosen &= side * X.times(direction) > 1e-6
        return chosen, side

    def others(self, block: Block) -> Array:
        """Weights that keep only the rows that are not candidates."""
        return 1.0 - self.find(block)[0]

    def tally(self, directions: Array, block: Block) -> Any:
        """The candidates; how many each direction moves outwards; how many it moves inwards."""
        block = block.packed()
        chosen, side = self.find(block)
        moves = (block.X.packed().times(directions) * side)[:, chosen]
        return chosen.sum(), (moves > 1e-6).sum(axis=1), (moves < -1e-6).sum(axis=1)


def find_separation(problem: Problem, solution: Solution, step: Array, gain: float) -> Array | None:
    """The sign of each coefficient with no finite estimate and 0 for the others, or None if all are finite."""
    free = solution.triangle.kept
    if problem.ridge is not None:
        free = free[problem.ridge.strength[free] == 0]
    if not len(free):
        return None
    # The deviance of a separated row can be removed, so it is no more than about what a step promises.
    candidates = _Candidates(problem.family, solution.coef, 100 * gain)
    held = np.ones(problem.width)
    held[free] = 0
    if not problem.rows.reduce(partial(candidates.tally, np.zeros((0, problem.width))))[0]:
        return None
    norms = np.sqrt(cross_product(problem.rows).full().diagonal())
    norms[norms == 0] = 1
    for _ in range(ROUNDS):
        rest = weighted_triangle(problem.rows, candidates.others, ridge=held * norms**2 if held.any() else None)
        if rest is None or rest.null is None:
            return None
        basis = np.linalg.qr(rest.null * norms[:, None])[0]
        guesses = np.array([solution.coef, 20 * step, solution.coef + 200 * step]) * norms
        directions = guesses @ basis @ basis.T / norms
        total, outwards, inwards = problem.rows.reduce(partial(candidates.tally, directions))
        best = np.lexsort((-outwards, inwards + total * (outwards == 0)))[0]
        if outwards[best] == total:
            loose = np.linalg.norm(basis, axis=1) > 1e-7
            return np.where(loose, np.where(directions[best] < 0, -1, 1), 0)
        candidates = candidates._replace(failed=(*candidates.failed, directions[best]))
    return None

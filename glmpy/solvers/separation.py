"""Separation and empty cells: directions in which the likelihood rises for ever.

Rows that are fitted almost perfectly are candidates. A direction that moves each of them towards its own
response, and moves no other row, proves that no finite optimum exists. The coefficients that the other rows
leave undetermined are the ones with no finite estimate.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Floats, Mask, Positions
from glmpy.engine.rows import Block
from glmpy.engine.systems import weighted_triangle
from glmpy.families.family import Family
from glmpy.solvers.problem import Problem, Solution

MOST_ROUNDS = 30  # each round rules out the candidates that the best direction did not move
LOSS_PER_GAIN = 100  # a separated row's loss can be removed, so it is at most about what a step promises
NO_LOSS = 1e-8  # a row with less loss is a candidate, whatever its weight
LEAST_MOVE = 1e-6  # of a linear predictor: less is rounding in a direction that should not move the row
LEAST_PART = 1e-7  # of a unit direction: a coefficient with a smaller part in it is not free to run off
LEFT_BY_SEPARATION = 1e-2  # of the typical deviance: the yardstick of a fit whose own deviance has gone to zero
STEPS_AHEAD = 20  # Newton's step moves a separated row by about 1, so this many outweigh where the row is now


class _Candidates(NamedTuple):
    """Describes the set, so that any block can work out its own share of it."""

    family: Family
    coef: Floats
    most_loss: float
    failed: tuple[Floats, ...] = ()  # a row that one of these directions did not move outwards is ruled out

    def find(self, block: Block) -> tuple[Mask, Floats]:
        """Which rows are candidates, and the side of the linear predictor on which each response lies."""
        limit = self.family.link.link(block.y)
        side = np.sign(limit)
        loss = self.family.row_loss(block.y, block.predictor(self.coef)).loss
        is_candidate = np.isinf(limit) & ((block.weighted(loss) <= self.most_loss) | (loss <= NO_LOSS))
        for direction in self.failed:
            is_candidate &= side * block.design.times(direction) > LEAST_MOVE
        return is_candidate, side

    def weights_of_others(self, block: Block) -> Floats:
        """Weights that keep only the rows that are not candidates."""
        return 1.0 - self.find(block)[0]

    def count(self, block: Block) -> int:
        """How many rows are candidates."""
        return int(self.find(block.packed())[0].sum())

    def tally(self, directions: Floats, block: Block) -> tuple[int, Positions, Positions]:
        """The candidates; how many each direction moves outwards; and how many it moves inwards."""
        block = block.packed()
        is_candidate, side = self.find(block)
        moves = (block.design.times(directions) * side)[:, is_candidate]
        return int(is_candidate.sum()), (moves > LEAST_MOVE).sum(axis=1), (moves < -LEAST_MOVE).sum(axis=1)


class FreeSpace:
    """The directions in which the rows that are not candidates leave the coefficients undetermined."""

    def __init__(self, null_vectors: Floats, column_norms: Floats, is_zero: Mask | bool = False) -> None:
        self.is_zero = is_zero  # columns that are each such a direction by themselves
        self.norms = np.where(column_norms > 0, column_norms, 1)
        self.basis = np.linalg.qr(null_vectors * self.norms[:, None])[0]

    def guesses(self, coef: Floats, step: Floats) -> Floats:
        """Likely directions of escape: where the iteration has gone, where it is going, and both."""
        guesses = np.array([coef, STEPS_AHEAD * step, coef + 10 * STEPS_AHEAD * step])
        return np.where(self.is_zero, guesses, (guesses * self.norms) @ self.basis @ self.basis.T / self.norms)

    def signs(self, direction: Floats) -> Positions:
        """+1 or -1 for each coefficient that is undetermined, as ``direction`` moves it, and 0 for the others."""
        is_free = (np.linalg.norm(self.basis, axis=1) > LEAST_PART) | self.is_zero
        return np.where(is_free, np.where(direction < 0, -1, 1), 0)


def _column_squares(block: Block) -> Floats:
    return block.design.column_squares(np.ones(block.size))


def find_separation(problem: Problem, solution: Solution, step: Floats, gain: float) -> Positions | None:
    """The sign of each coefficient with no finite estimate and 0 for the others, or None if all are finite."""
    is_held = solution.triangle.aliased  # or penalised
    if problem.ridge is not None:
        is_held |= problem.ridge.strength != 0
    candidates = _Candidates(problem.family, solution.coef, LOSS_PER_GAIN * gain)
    if is_held.all() or not problem.rows.reduce(candidates.count):
        return None
    squared_norms = problem.rows.reduce(_column_squares)
    pins = np.where(is_held, np.where(squared_norms > 0, squared_norms, 1.0), 0.0) if is_held.any() else None
    for _ in range(MOST_ROUNDS):
        others = weighted_triangle(problem.rows, candidates.weights_of_others, ridge=pins)
        if others is None or others.null is None:
            return None
        null, is_zero = others.free_directions()
        space = FreeSpace(null, np.sqrt(squared_norms), is_zero)
        directions = space.guesses(solution.coef, step)
        total, outwards, inwards = problem.rows.reduce(partial(candidates.tally, directions))
        faults = inwards + total * (outwards == 0)
        best = np.lexsort((-outwards, faults))[0]
        if outwards[best] == total:
            return space.signs(directions[best])
        candidates = candidates._replace(failed=(*candidates.failed, directions[best]))
    return None

"""Profiles of a likelihood that Newton's method has maximised."""

from dataclasses import replace
from functools import partial

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.engine.parameters import Parameters
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError
from glmpy.solvers.newton import NewtonProblem, NewtonSolution, newton
from glmpy.solvers.profile import ProfileRefit, Profiles


def _held_as_offset(parameters: Parameters, held: Floats, block: Block) -> Block:
    return block._replace(offset=parameters.linear_predictors(block, held))


def _refit(problem: NewtonProblem, solution: NewtonSolution, held: int, start: Floats) -> tuple[Floats, float]:
    """The optimum with one parameter held where it starts."""
    is_free = ~solution.aliased & (np.arange(len(start)) != held)
    values = np.where(is_free, 0, start)
    rows = problem.rows.map(partial(_held_as_offset, problem.parameters, values.copy()))
    own = replace(problem, rows=rows, parameters=problem.parameters.select(np.flatnonzero(is_free)))
    try:
        found = newton(own, [start[is_free]])
    except GlmpyError:  # so far along its tangent, the profile has left the valid parameters
        found = newton(own, [solution.values[is_free]])
    values[is_free] = found.values
    return values, found.deviance


def newton_profiles(problem: NewtonProblem, solution: NewtonSolution) -> Profiles:
    """The profiles of the deviance."""
    covariance = solution.root @ solution.root.T

    def prepare(held: Positions, moves: Floats) -> tuple[Floats, ProfileRefit]:
        def refit(starts: Floats, which: Positions) -> tuple[Floats, Floats]:
            values, deviances = zip(*map(partial(_refit, problem, solution), held[which], starts))
            return np.array(values), np.array(deviances)

        tangents = moves @ covariance / covariance[held, held][:, None]
        return np.where(solution.runs_off[held, None], moves, tangents), refit

    return Profiles(solution.values, solution.deviance, 1.0, np.sqrt(covariance.diagonal()), solution.runs_off, prepare)

"""Newton's method for any likelihood of several linear predictors on one design.

A model supplies each row's loss with its derivatives in the linear predictors. The chain rule, the aliasing, the
step control and the search for estimates that run off are done here, in passes over the rows.
"""

import math
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import NamedTuple, Protocol

import numpy as np
from scipy import linalg

from glmpy.arrays import Floats, Mask, Positions
from glmpy.engine.matrix import Packed
from glmpy.engine.parameters import Parameters
from glmpy.engine.rows import Block, Rows, merge
from glmpy.engine.systems import weighted_triangle
from glmpy.engine.threads import serial_blas
from glmpy.engine.triangle import Triangle, require_finite, triangulate
from glmpy.progress import progress

MAXIT = 200
MOST_HALVINGS = 40
MOST_INFORMATION = 2**18  # values held at once: each row has the square of the number of linear predictors
LEAST_ROWS = 1024  # with fewer at once, the calls would cost more than the arithmetic
SUFFICIENT_DECREASE = 1e-4  # Armijo's rule: a step must deliver this share of what it promised
DEVIANCE_NOISE = 1e-13  # of the deviance: a rise below this is rounding in a sum over many rows
SAME_OPTIMUM = 1e-12  # of the deviance: two climbs that end closer differ by rounding
ORTHONORMALISE_FROM = 300  # the design's condition number from which its cross-product would hide weak information

# A gain is the fall in deviance that a full step promises. These limits on it are for rows of mean weight 1.
LAST_GAIN = 1e-12  # the step is then a millionth of a standard error
GAIN_NOISE = 1e-24  # for each row: what rounding alone promises
SEPARATION_GAIN = 1e-8  # below this, slow progress is a sign of separation
QUADRATIC = 0.05  # near an optimum, a gain is less than this share of the one before; under separation it is 1 / e

# Information is measured along directions that move the linear predictors by 1 in a typical row.
FLAT = 1e-6  # with less, a direction may be one of escape
NO_INFORMATION = 1e-14  # times the squared condition number: with less, it is only rounding
STEPS_AHEAD = 40  # a step moves a separated row by about 1, so after this many it has no information left
LEAST_PART = 1e-6  # of a parameter's own scale: with a smaller part in the directions of escape, it stays finite


class RowDerivatives(NamedTuple):
    """For rows of unit weight."""

    loss: Floats  # minus the log-likelihood
    score: Floats  # its negated derivatives: predictors by rows
    information: Floats  # its second derivatives: predictors by predictors by rows


class Likelihood(Protocol):
    """A model's mathematics. It holds no rows, so that it can travel."""

    def derivatives(self, y: Floats, eta: Floats) -> RowDerivatives:
        """Each row's loss and its derivatives, at the linear predictors ``eta``."""


@dataclass(frozen=True)
class NewtonProblem:
    """Rows of positive weight, and what to minimise over them."""

    rows: Rows
    size: int
    likelihood: Likelihood
    parameters: Parameters
    maxit: int | None = None


@dataclass(frozen=True)
class NewtonSolution:
    """The fields of `glmpy.fit.estimates.Estimates` that a solver decides, and how it got there."""

    values: Floats
    root: Floats
    aliased: Mask
    null: Floats | None
    runs_off: Positions
    condition: float
    deviance: float
    iterations: int
    converged: bool


class _State(NamedTuple):
    values: Floats
    deviance: float
    score: Floats
    information: Floats

    @property
    def is_valid(self) -> bool:
        return math.isfinite(self.deviance) and bool(np.isfinite(self.information).all())


def _evaluate_block(
    likelihood: Likelihood, parameters: Parameters, values: Floats, block: Block
) -> tuple[float, Floats, Floats]:
    most_rows = max(MOST_INFORMATION // parameters.predictors**2, LEAST_ROWS)
    if block.size > most_rows:
        runs = (block.take(slice(start, start + most_rows)) for start in range(0, block.size, most_rows))
        return reduce(merge, map(partial(_evaluate_block, likelihood, parameters, values), runs))
    block = block.packed()
    loss, score, information = likelihood.derivatives(block.y, parameters.linear_predictors(block, values))
    X = block.design
    return (
        2 * block.total(loss),
        parameters.total(X, block.weighted(score)),
        parameters.gram(X, block.weighted(information)),
    )


def _transformed(transform: Floats, block: Block) -> Block:
    return block.with_matrix(Packed.of(block.design.times(transform.T)))


@dataclass(frozen=True)
class _Coordinates:
    """The problem in parameters that are neither aliased nor badly conditioned."""

    problem: NewtonProblem
    whitener: Floats  # to these parameters, from ones whose columns are orthonormal under the prior weights
    to_model: Floats  # from these parameters to the model's own
    from_model: Floats
    aliased: Mask
    null: Floats | None
    condition: float  # of the model's own design
    least_information: float

    def evaluate(self, values: Floats) -> _State:
        problem = self.problem
        deviance, score, information = problem.rows.reduce(
            partial(_evaluate_block, problem.likelihood, problem.parameters, values)
        )
        return _State(values, float(deviance), score, information)

    def spectrum(self, state: _State) -> tuple[Floats, Floats]:
        """The information along its principal axes, and those axes in the orthonormal parameters."""
        amounts, axes = np.linalg.eigh(self.whitener.T @ state.information @ self.whitener)
        return amounts, axes

    def covariance_root(self, state: _State) -> tuple[Floats, bool]:
        """A root of the inverse information, and whether that is positive definite.

        If it is not, each axis gets the size of its curvature, so that a step still goes downhill.
        """
        R, failed = linalg.lapack.dpotrf(state.information) if len(state.values) else (state.information, 0)
        if not failed:
            return (linalg.lapack.dtrtri(R)[0] if len(R) else R), True
        amounts, axes = self.spectrum(state)
        return self.whitener @ axes / np.sqrt(np.maximum(np.abs(amounts), self.least_information)), False


def _triangles(problem: NewtonProblem) -> list[Triangle]:
    """The triangle of each linear predictor's columns."""
    parameters = problem.parameters
    whole = require_finite(weighted_triangle(problem.rows, Block.weights))
    columns = [parameters.column[members] for members in parameters.members]
    return [whole if len(own) == whole.width else triangulate(whole.root()[:, own]) for own in columns]


def _coordinates(problem: NewtonProblem) -> _Coordinates:
    parameters = problem.parameters
    triangles = _triangles(problem)
    aliased = np.concatenate([triangle.aliased for triangle in triangles])
    nulls = [np.zeros((own.width, 0)) if own.null is None else own.null for own in triangles]
    null = linalg.block_diag(*nulls) if aliased.any() else None
    whitener = linalg.block_diag(*(triangle.whitener for triangle in triangles))
    root = linalg.block_diag(*(triangle.root() for triangle in triangles))
    condition = max(triangle.condition for triangle in triangles)
    if condition < ORTHONORMALISE_FROM:
        kept = np.flatnonzero(~aliased)
        own = replace(problem, parameters=parameters.select(kept))
        selection = np.eye(len(parameters))[:, kept]
        noise = NO_INFORMATION * condition**2
        return _Coordinates(own, whitener[kept], selection, whitener[kept] @ root, aliased, null, condition, noise)

    # Replace the design by orthonormal columns, with one set for linear predictors that share their columns.
    places: dict[int, Positions] = {}
    transform = np.zeros((parameters.width, 0))
    for members, triangle in zip(parameters.members, triangles):
        if id(triangle) not in places:
            places[id(triangle)] = transform.shape[1] + np.arange(triangle.rank)
            own_columns = np.eye(parameters.width)[:, parameters.column[members]]
            transform = np.hstack([transform, own_columns @ triangle.whitener])
    new_parameters = Parameters.of([places[id(triangle)] for triangle in triangles], transform.shape[1])
    own = replace(problem, rows=problem.rows.map(partial(_transformed, transform)), parameters=new_parameters)
    return _Coordinates(own, np.eye(len(new_parameters)), whitener, root, aliased, null, condition, NO_INFORMATION)


def _line_search(coordinates: _Coordinates, here: _State, step: Floats, gain: float) -> _State | None:
    """The first of the step's halvings that lowers the deviance enough."""
    length = 1.0
    for _ in range(MOST_HALVINGS):
        there = coordinates.evaluate(here.values + length * step)
        fall = here.deviance - there.deviance
        if there.is_valid and fall >= SUFFICIENT_DECREASE * length * gain - DEVIANCE_NOISE * abs(here.deviance):
            return there
        length /= 2
    return None


def _find_separation(coordinates: _Coordinates, here: _State, step: Floats, slack: float) -> Positions | None:
    """The sign of each parameter with no finite estimate and 0 for the others, or None if all are finite.

    Far along a direction of escape the deviance is no higher, and the information in that direction is gone.
    """
    whitener = coordinates.whitener
    amounts, axes = coordinates.spectrum(here)
    flat = axes[:, np.abs(amounts) < FLAT]
    if not flat.size:
        return None
    for guess in (2 * here.values, STEPS_AHEAD * step):  # where the iteration has gone, and where it is going
        direction = whitener @ flat @ (flat.T @ np.linalg.solve(whitener, guess))
        far = coordinates.evaluate(here.values + direction)
        if not (far.is_valid and far.deviance <= here.deviance + slack):
            continue
        amounts, axes = coordinates.spectrum(far)
        is_gone = np.abs(amounts) < coordinates.least_information
        if is_gone.any():
            in_model = coordinates.to_model @ whitener
            parts = np.linalg.norm(in_model @ axes[:, is_gone], axis=1)
            is_free = parts > LEAST_PART * np.linalg.norm(in_model, axis=1)
            return np.where(is_free, np.where(coordinates.to_model @ direction < 0, -1, 1), 0)
    return None


def _iterate(coordinates: _Coordinates, here: _State, mean_weight: float) -> NewtonSolution:
    problem = coordinates.problem
    last_gain = math.inf
    iterations = 0
    converged = False
    signs = None
    with progress("Fitting") as advance:
        while True:
            root, is_minimum = coordinates.covariance_root(here)
            step = root @ (root.T @ here.score)
            gain = float(step @ here.score) / mean_weight
            is_slow = gain > QUADRATIC * last_gain
            if is_minimum and (gain <= GAIN_NOISE * problem.size or (gain <= LAST_GAIN and not is_slow)):
                here = here._replace(values=here.values + step)
                converged = True
                break
            if gain <= SEPARATION_GAIN and (is_slow or not is_minimum):
                slack = SEPARATION_GAIN * mean_weight + DEVIANCE_NOISE * abs(here.deviance)
                signs = _find_separation(coordinates, here, step, slack)
            if signs is not None or iterations == (problem.maxit or MAXIT):
                break
            there = _line_search(coordinates, here, step, gain * mean_weight)
            if there is None:
                break
            here = there
            last_gain = gain
            iterations += 1
            advance(1)
    return NewtonSolution(
        values=coordinates.to_model @ here.values,
        root=coordinates.to_model @ root,
        aliased=coordinates.aliased,
        null=coordinates.null,
        runs_off=np.zeros(len(coordinates.aliased), dtype=int) if signs is None else signs,
        condition=coordinates.condition,
        deviance=here.deviance,
        iterations=iterations,
        converged=converged,
    )


def best_of(solutions: list[NewtonSolution]) -> NewtonSolution:
    """The first with the least deviance. Rounding does not choose among those that reached the same optimum."""
    least = min(solution.deviance for solution in solutions)
    return next(solution for solution in solutions if solution.deviance <= least + SAME_OPTIMUM * abs(least))


def newton(problem: NewtonProblem, starts: list[Floats]) -> NewtonSolution:
    """Maximise the likelihood from each start at which it exists, and keep the best that is found."""
    with serial_blas, np.errstate(all="ignore"):
        coordinates = _coordinates(problem)
        mean_weight = problem.rows.reduce(Block.total_weight) / problem.size
        states = [coordinates.evaluate(coordinates.from_model @ start) for start in starts]
        found = [_iterate(coordinates, state, mean_weight) for state in states if state.is_valid]
        if not found:
            require_finite(None)
        return best_of(found)

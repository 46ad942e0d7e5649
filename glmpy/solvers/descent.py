"""Batch and stochastic gradient descent on half the deviance, for every family."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from glmpy.arrays import Floats
from glmpy.engine.rows import Block, LocalRows
from glmpy.engine.systems import cross_product
from glmpy.engine.threads import serial_blas
from glmpy.engine.triangle import Triangle, require_finite
from glmpy.errors import GlmpyError
from glmpy.progress import progress
from glmpy.solvers.irls import irls
from glmpy.solvers.loop import SETTLED_DRIFT, flat_start
from glmpy.solvers.passes import State, evaluate_at, factorise
from glmpy.solvers.problem import R_EPSILON, Iteration, Point, Problem, Solution
from glmpy.solvers.separation import LEFT_BY_SEPARATION, find_separation

FIRST_RATE = 0.5  # on decorrelated predictors, where a rate of 1 is Newton's step
REFRESH_STEPS = 20  # of batch descent between two decorrelations, each of which costs a cross-product
MOST_RETREATS = 200  # times that a step which raised the cost is tried again, at a third of the rate
LOST_IN_ROUNDING = 1e-17  # of the cost: a step that promises less cannot lower it
MOST_RATE_GROWTH = 10  # in one step of batch descent
MOST_NEWTON_STEPS = 8  # that the updates of one pass of stochastic descent may add up to
BATCHES, LARGEST_BATCH = 16, 4096  # by default: enough updates in a pass, each large enough to vectorise
BY_HAND_STEPS = 10  # a few steps that a student checks by hand may overshoot
BLOWN_UP = 1e6  # times the first cost: a longer run that gets this high is diverging
SEPARATION_GAIN = 1e-6  # of the cost: separation is looked for once Newton's step promises less


@dataclass(frozen=True)
class DescentSettings:
    """What `gd` and `sgd` let the user choose."""

    learning_rate: float | None = None
    standardize: bool = True
    batch_size: int | None = None
    shuffle: bool = True


class Stepper(ABC):
    """Takes steps. Without a fixed rate it adapts its own, and never lets the cost rise."""

    name: ClassVar[str]
    epsilon: ClassVar[float]  # of the cost: it stops when Newton's step would gain less
    maxit: int

    def __init__(self, problem: Problem, settings: DescentSettings) -> None:
        self.problem = problem
        self.settings = settings
        self.is_adaptive = settings.learning_rate is None
        self.rate = settings.learning_rate or FIRST_RATE

    @abstractmethod
    def propose(self, here: State, T: Floats) -> State:
        """The state after one iteration on the predictors XT."""

    @abstractmethod
    def speed_up(self, gradient: Floats, new_gradient: Floats) -> None:
        """Change the rate after a step that lowered the cost."""

    def step(self, here: State, T: Floats) -> State | None:
        """The next state, or None if no step lowers the cost."""
        gradient = T.T @ here.score
        for _ in range(MOST_RETREATS):
            there = self.propose(here, T)
            if not self.is_adaptive:
                return there
            if there.cost < here.cost:
                self.speed_up(gradient, T.T @ there.score)
                return there
            if self.rate * (gradient @ gradient) < LOST_IN_ROUNDING * abs(here.cost):
                break
            self.rate /= 3
        return None


class BatchStepper(Stepper):
    """One update from all rows, with Barzilai and Borwein's (1988) rate."""

    name, epsilon, maxit = "gd", 1e-15, 10_000

    def propose(self, here: State, T: Floats) -> State:
        coef = here.point.coef + self.rate * T @ (T.T @ here.score)
        return evaluate_at(self.problem, Point(coef), with_gram=False)

    def speed_up(self, gradient: Floats, new_gradient: Floats) -> None:
        curvature = gradient @ (gradient - new_gradient)  # along the last step, times its rate and squared length
        self.rate *= min(float(gradient @ gradient / curvature), MOST_RATE_GROWTH) if curvature > 0 else 2


class StochasticStepper(Stepper):
    """One pass of updates from batches. Without a fixed rate, it is Johnson and Zhang's (2013) SVRG."""

    name, epsilon = "sgd", R_EPSILON

    def __init__(self, problem: Problem, settings: DescentSettings, seed: int | None) -> None:
        super().__init__(problem, settings)
        if not isinstance(problem.rows, LocalRows):
            raise GlmpyError('sgd takes rows one after another, which a Dask table does not suit. Use method="gd".')
        self.blocks = problem.rows.blocks
        self.rng = np.random.default_rng(seed) if settings.shuffle else None
        self.maxit = 1000 if self.is_adaptive else 100
        usual_batch = int(np.clip(problem.size // BATCHES, 1, LARGEST_BATCH)) if self.is_adaptive else 1
        self.batch_size = min(settings.batch_size or usual_batch, problem.size)
        # The noise of a batch limits the rate too: by the number of batches, and by the rows for each column.
        noise_limit = min(problem.size / (2 * self.batch_size), problem.size / (3 * problem.width))
        self.highest_rate = min(MOST_NEWTON_STEPS, noise_limit)
        self.rate = settings.learning_rate or self.highest_rate

    def _order(self, size: int) -> np.ndarray:
        return np.arange(size) if self.rng is None else self.rng.permutation(size)

    def _runs(self) -> Iterator[tuple[Block, bool]]:
        """Runs of rows, each with whether it completes a batch. Shuffling is of blocks, and within each."""
        rows_seen = 0
        for i in self._order(len(self.blocks)):
            block = self.blocks[i].packed()
            order = self._order(block.size)
            start = 0
            while start < block.size:
                run = order[start : start + self.batch_size - rows_seen % self.batch_size]
                start += len(run)
                rows_seen += len(run)
                yield block.take(run).packed(), rows_seen % self.batch_size == 0 or rows_seen == self.problem.size

    def _score(self, run: Block, coef: Floats, anchor: Floats) -> Floats:
        """A run's score; under SVRG, less its score at the start of the pass."""
        family = self.problem.family
        if self.is_adaptive:
            now, before = family.row_loss(run.y, run.predictor(np.array([coef, anchor]))).score
            return run.design.transpose_times(run.weighted(now - before))
        return run.design.transpose_times(run.weighted(family.row_loss(run.y, run.predictor(coef)).score))

    def _pull(self, coef: Floats) -> Floats | float:
        return 0.0 if self.problem.ridge is None else self.problem.ridge.pull(coef)

    def propose(self, here: State, T: Floats) -> State:
        gain_matrix = self.rate * T @ T.T
        coef = anchor = here.point.coef
        score_of_all_rows = here.score + self._pull(anchor) if self.is_adaptive else 0.0
        score = np.zeros(len(coef))
        rows = 0
        for run, completes_batch in self._runs():
            score += self._score(run, coef, anchor)
            rows += run.size
            if completes_batch:
                share = rows / self.problem.size  # a batch carries its share of any penalty
                coef = coef + gain_matrix @ (score + share * (score_of_all_rows - self._pull(coef)))
                score = np.zeros(len(coef))
                rows = 0
        return evaluate_at(self.problem, Point(coef), with_gram=self.is_adaptive)

    def speed_up(self, gradient: Floats, new_gradient: Floats) -> None:
        self.rate = min(1.5 * self.rate, self.highest_rate)


def _transform(stepper: Stepper, triangle: Triangle, intercept: bool) -> Floats:
    """T, such that descent runs on the predictors XT. It leaves aliased columns out."""
    problem = stepper.problem
    if stepper.settings.standardize and stepper.is_adaptive:
        return triangle.whitener
    T = np.eye(problem.width)
    if stepper.settings.standardize:
        moments = cross_product(problem.rows).full() / problem.size
        means = np.zeros(problem.width)
        if intercept:
            means[1:] = moments[0, 1:]
        T[0] -= means
        variances = moments.diagonal() - means**2
        T /= np.sqrt(np.where(variances > 0, variances, 1))
    return T[:, triangle.kept]


def _starts(stepper: Stepper, start: Floats | None, flat: Floats, intercept: bool) -> Iterator[Floats]:
    if start is not None:
        yield start
    if not (stepper.is_adaptive and stepper.settings.standardize):  # as in a textbook
        coef = np.zeros(stepper.problem.width)
        yield coef
        if intercept:
            only_intercept = replace(stepper.problem, maxit=None).restricted(np.arange(1))
            yield np.concatenate([irls(only_intercept).coef, coef[1:]])
    yield flat


def _first_state(stepper: Stepper, start: Floats | None, intercept: bool) -> tuple[State, Triangle]:
    problem = stepper.problem
    flat = evaluate_at(problem, flat_start(problem))
    triangle = require_finite(factorise(problem, flat))
    if start is not None and triangle.null is not None:  # move the start's aliased part onto the other columns
        start = triangle.whitener @ (triangle.root() @ start)
    for coef in _starts(stepper, start, triangle.solve(flat.score), intercept):
        state = evaluate_at(problem, Point(coef), with_gram=False)
        if math.isfinite(state.cost):
            return state, triangle
    raise GlmpyError(f"{stepper.name} found no coefficients that give every row a valid mean. Pass start=.")


def _check_progress(stepper: Stepper, history: list[Iteration], maxit: int) -> None:
    first = history[0].cost
    last = history[-1].cost
    if len(history) <= BY_HAND_STEPS:
        is_diverging = False
    else:
        is_diverging = last > (first if len(history) > maxit else BLOWN_UP * first)
    if is_diverging or not math.isfinite(last):
        raise GlmpyError(
            f"{stepper.name} diverges with learning_rate={stepper.rate:g}: the cost went from {first:.4g} to "
            f"{last:.4g} in {len(history) - 1} iteration(s). Lower the rate, or leave it out."
        )


def _conclude(problem: Problem, here: State, triangle: Triangle, history: list[Iteration], epsilon: float) -> Solution:
    triangle = factorise(problem, here, triangle) or triangle
    step = triangle.solve(here.score)
    gain = float(step @ here.score)
    converged = problem.is_negligible(gain, here.cost, max(epsilon, R_EPSILON))
    if converged and not problem.family.is_convex:  # on a plateau the gain is small too, but the step is not
        drift = evaluate_at(problem, here.point, with_gram=False, observed=True, drift_of=step).drift
        converged = (drift or 0) <= max(SETTLED_DRIFT, 10 * math.sqrt(epsilon))
    solution = Solution(here.point.coef, here.deviance, triangle, here.point, len(history) - 1, converged, history)
    signs = None
    if problem.is_negligible(gain, here.cost + LEFT_BY_SEPARATION * problem.typical_deviance, SEPARATION_GAIN):
        signs = find_separation(problem, solution, step, gain)
    return replace(solution, converged=converged and signs is None, separation=signs, ridge=problem.ridge)


def descend(stepper: Stepper, start: Floats | None, intercept: bool) -> Solution:
    """Descend until what Newton's method could still gain is negligible."""
    problem = stepper.problem
    epsilon = problem.epsilon or stepper.epsilon
    maxit = problem.maxit or stepper.maxit
    with serial_blas, np.errstate(all="ignore"), progress(stepper.name) as advance:
        here, triangle = _first_state(stepper, start, intercept)
        T = _transform(stepper, triangle, intercept)
        history = [Iteration(0, here.cost / 2, here.point.coef)]
        while len(history) <= maxit:
            if stepper.is_adaptive and (here.gram is not None or len(history) % REFRESH_STEPS == 0):
                triangle = factorise(problem, here, triangle) or triangle
                T = _transform(stepper, triangle, intercept)
            newtons_gain = float(here.score @ triangle.solve(here.score))
            there = None if problem.is_negligible(newtons_gain, here.cost, epsilon) else stepper.step(here, T)
            if there is None:
                break
            here = there
            history.append(Iteration(len(history), here.cost / 2, here.point.coef))
            _check_progress(stepper, history, maxit)
            advance(1)
        return _conclude(problem, here, triangle, history, epsilon)

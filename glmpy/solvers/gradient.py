"""Batch and stochastic gradient descent on half the deviance, for every family."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glmpy.arguments import count, number
from glmpy.arrays import Array
from glmpy.engine.rows import Block, LocalRows, serial_blas
from glmpy.engine.triangle import Triangle, cross_product
from glmpy.errors import GlmpyError
from glmpy.progress import progress
from glmpy.solvers.irls import irls
from glmpy.solvers.loop import SETTLED, flat_start
from glmpy.solvers.passes import State, factorise, needed, visit
from glmpy.solvers.problem import Point, Problem, Solution
from glmpy.solvers.separation import find_separation

_REFRESH = 20  # steps of gd between two decorrelations


@dataclass(frozen=True, repr=False)
class Descent:
    """Made by `gd` or `sgd`."""

    name: str
    learning_rate: float | None = None
    standardize: bool = True
    batch_size: int | None = None
    shuffle: bool = True

    def __repr__(self) -> str:
        changed = {key: value for key, value in vars(self).items() if value != getattr(Descent, key, value)}
        texts = (f"{k} = {str(v).upper() if isinstance(v, bool) else v}" for k, v in changed.items())
        return f"{self.name}({', '.join(texts)})"


def _rate(learning_rate: Any) -> float | None:
    return None if learning_rate is None else number(learning_rate, "learning_rate", above=0)


def gd(learning_rate: float | None = None, standardize: bool = True) -> Descent:
    """Batch gradient descent, for ``glm(method=...)``.

    Parameters
    ----------
    learning_rate : float, optional
        The fixed ``a`` in ``theta += a * score``, where the score is a sum over rows, not a mean.
        Descent then starts from zero. By default each step's length is chosen for you.
    standardize : bool
        Descend on centred and scaled predictors, which are also decorrelated if no rate is given.
        The coefficients are always reported on the predictors' own scale.

    Examples
    --------
    >>> fit = glm("price ~ area + bedrooms", dataset("housing"), method=gd())
    >>> fit.coef.round(3).tolist()
    [-70.435, 0.064, 103.436]
    """
    return Descent("gd", _rate(learning_rate), bool(standardize))


def sgd(
    learning_rate: float | None = None, batch_size: int | None = None, shuffle: bool = True, standardize: bool = True
) -> Descent:
    """Stochastic gradient descent, for ``glm(method=...)``. One iteration is one pass over the rows.

    Parameters
    ----------
    learning_rate : float, optional
        The fixed ``a`` in ``theta += a * score`` of each batch. By default the rate is chosen for you,
        and each batch's gradient is corrected by the last full one, so that the noise dies out (SVRG).
    batch_size : int, optional
        Rows for each update. By default 1 with a fixed rate, and otherwise a share of the data.
    shuffle : bool
        Take the rows in a new order in each pass, drawn with ``glm(seed=...)``.
    standardize : bool
        As for `gd`.

    Examples
    --------
    >>> fit = glm("price ~ area + bedrooms", dataset("housing"), method=sgd(), seed=1)
    >>> round(fit.deviance, 1)
    1444.1
    """
    size = None if batch_size is None else count(batch_size, "batch_size")
    return Descent("sgd", _rate(learning_rate), bool(standardize), size, bool(shuffle))


def _metric(problem: Problem, method: Descent, triangle: Triangle, intercept: bool) -> Array:
    """T, such that descent runs on the predictors XT. It leaves aliased columns out."""
    if method.standardize and method.learning_rate is None:
        return triangle.whitener
    T = np.eye(problem.width)
    if method.standardize:
        G = cross_product(problem.rows).full() / problem.size
        means = G[0] * intercept * (np.arange(problem.width) > 0)
        T[0] -= means
        variances = G.diagonal() - means**2
        T /= np.sqrt(np.where(variances > 0, variances, 1))
    return T[:, triangle.kept]


def _first_state(problem: Problem, method: Descent, start: Array | None, flat: Array, intercept: bool) -> State:
    def starts() -> Iterator[Array]:
        if start is not None:
            yield start
        if method.learning_rate is not None or not method.standardize:
            yield (zero := np.zeros(problem.width))
            if intercept:
                yield np.concatenate([irls(replace(problem, maxit=None).restrict(np.arange(1))).coef, zero[1:]])
        yield flat

    for coef in starts():
        if math.isfinite((state := visit(problem, Point(coef), system=False)).cost):
            return state
    raise GlmpyError(f"{method.name} found no coefficients that give every row a valid mean. Pass start=.")


def _batches(blocks: list[Block], size: int, rng: Any) -> Iterator[tuple[Block, bool]]:
    """Runs of rows, each with whether it completes a batch. Shuffling is of blocks, and within each."""
    wanted = size
    order = range(len(blocks)) if rng is None else rng.permutation(len(blocks))
    for i in order:
        block, at = blocks[i].packed(), 0
        rows = np.arange(len(block.y)) if rng is None else rng.permutation(len(block.y))
        while at < len(rows):
            run = rows[at : at + wanted]
            at, wanted = at + len(run), wanted - len(run) or size
            yield block.take(run), wanted == size or (i == order[-1] and at == len(rows))


def _epoch(problem: Problem, here: State, step: Array, size: int, corrected: bool, rng: Any) -> Array:
    """One pass of updates ``coef += step @ score``, in which a batch carries its share of any penalty."""
    assert isinstance(problem.rows, LocalRows)
    anchor = coef = here.point.coef
    score, rows, ridge = np.zeros(problem.width), 0, problem.ridge
    whole = here.score + (ridge.pull(anchor) if ridge else 0) if corrected else 0
    for batch, complete in _batches(problem.rows.blocks, size, rng):
        batch = batch.with_matrix(X := batch.X.packed())
        slope = problem.family.terms(batch.y, batch.predictor(np.array([coef, anchor]) if corrected else coef)).score
        score, rows = (score + X.against(batch.weighted(slope[0] - slope[1] if corrected else slope)), rows + X.size)
        if complete:
            coef = coef + step @ (score + rows / problem.size * (whole - (ridge.pull(coef) if ridge else 0)))
            score, rows = np.zeros(problem.width), 0
    return coef


class _Stepper:
    """Takes steps. Without a fixed rate it adapts its own, and never lets the cost rise."""

    def __init__(self, problem: Problem, method: Descent, seed: int | None) -> None:
        self.problem, self.method, self.auto = problem, method, method.learning_rate is None
        self.rng = np.random.default_rng(seed) if method.shuffle else None
        usual = int(np.clip(problem.size // 16, 1, 4096)) if self.auto else 1
        self.batch = min(method.batch_size or usual, problem.size)
        self.rate = method.learning_rate or 0.5
        if self.auto and method.name == "sgd":
            # In an epoch the steps add up to several Newton steps, as far as the batches' noise allows.
            self.rate = self.most = min(8, problem.size / (2 * self.batch), problem.size / (3 * problem.width))

    def step(self, here: State, T: Array) -> State | None:
        """The next state, or None if no step lowers the cost."""
        problem, stochastic = self.problem, self.method.name == "sgd"
        slope = T.T @ here.score
        for _ in range(200):
            if stochastic:
                coef = _epoch(problem, here, self.rate * T @ T.T, self.batch, self.auto, self.rng)
            else:
                coef = here.point.coef + self.rate * T @ slope
            there = visit(problem, Point(coef), system=stochastic and self.auto)
            if not self.auto:
                return there
            if there.cost < here.cost:
                if stochastic:
                    self.rate = min(1.5 * self.rate, self.most)
                else:  # Barzilai and Borwein: one over the curvature along the last step
                    turn = slope @ (slope - T.T @ there.score)
                    self.rate *= min(slope @ slope / turn, 10) if turn > 0 else 2
                return there
            if self.rate * (slope @ slope) < 1e-17 * abs(here.cost):
                break
            self.rate /= 3
        return None


def descend(problem: Problem, method: Descent, start: Array | None, seed: int | None, intercept: bool) -> Solution:
    """Descend until what Newton's method could still gain is negligible."""
    if method.name == "sgd" and not isinstance(problem.rows, LocalRows):
        raise GlmpyError('sgd takes rows one after another, which a Dask table does not suit. Use method="gd".')
    with serial_blas, np.errstate(all="ignore"):
        return _descend(problem, method, start, seed, intercept)


def _descend(problem: Problem, method: Descent, start: Array | None, seed: int | None, intercept: bool) -> Solution:
    level = visit(problem, flat_start(problem))
    triangle = needed(factorise(problem, level))
    here = _first_state(problem, method, start, triangle.solve(level.score), intercept)
    if start is not None and triangle.null is not None:  # move the start's aliased part onto the other columns
        folded = triangle.whitener @ (triangle.root() @ here.point.coef)
        here = visit(problem, Point(folded), system=False)
    T, stepper = _metric(problem, method, triangle, intercept), _Stepper(problem, method, seed)
    history = [(0, here.cost / 2, here.point.coef)]
    epsilon = problem.epsilon or (1e-15 if method.name == "gd" else 1e-8)
    limit = problem.maxit or (10_000 if method.name == "gd" else 1000 if stepper.auto else 100)
    with progress(method.name) as advance:
        while len(history) <= limit:
            if stepper.auto and (here.gram or len(history) % _REFRESH == 0):
                triangle = factorise(problem, here, triangle) or triangle
                T = _metric(problem, method, triangle, intercept)
            if problem.negligible(float(here.score @ triangle.solve(here.score)), here.cost, epsilon):
                break
            if (there := stepper.step(here, T)) is None:
                break
            here = there
            history.append((len(history), here.cost / 2, here.point.coef))
            # A few steps that a student checks by hand may overshoot; a long run may not.
            allowed = np.inf if len(history) <= 10 else 1 if len(history) > limit else 1e6
            if not (math.isfinite(here.cost) and history[-1][1] <= allowed * (history[0][1] or np.nan)) and here.cost:
                raise GlmpyError(
                    f"{method.name} diverges with learning_rate={method.learning_rate:g}: the cost went from "
                    f"{history[0][1]:.4g} to {history[-1][1]:.4g} in {len(history) - 1} iteration(s). "
                    "Lower the rate, or leave it out."
                )
            advance()
    triangle = factorise(problem, here, triangle) or triangle
    gain = float((step := triangle.solve(here.score)) @ here.score)
    done = problem.negligible(gain, here.cost, max(epsilon, 1e-8))
    if done and not problem.family.is_convex:  # on a plateau the gain is small too, but the step is not
        done = (visit(problem, here.point, False, True, step).drift or 0) <= max(SETTLED, 10 * epsilon**0.5)
    found = Solution(here.point.coef, here.deviance, triangle, here.point, len(history) - 1, done, history)
    near = problem.negligible(gain, here.cost + 1e-2 * problem.scale, 1e-6)
    signs = find_separation(problem, found, step, gain) if near else None
    return replace(found, converged=done and signs is None, separation=signs, method=method.name, ridge=problem.ridge)

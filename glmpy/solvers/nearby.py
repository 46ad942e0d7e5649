"""Many problems near a solved one: fewer columns, a column held fixed, or other row weights.

They start from the parent's solution and curvature, and advance together by BFGS, so that a pass
needs no cross-product and serves them all. Any that does not finish goes to the IRLS loop.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glmpy.arrays import Array, Index, Mask
from glmpy.engine.rows import Block, LocalRows, on_threads, serial_blas
from glmpy.engine.triangle import Triangle, triangulate
from glmpy.errors import GlmpyError
from glmpy.families.family import Family
from glmpy.progress import progress
from glmpy.solvers.irls import irls
from glmpy.solvers.problem import Problem, Solution, deviance_of

PASSES = 18
_CACHED = 2**15  # values that row-wise arithmetic takes at once


def group_size(width: int) -> int:
    """How many problems may advance together, each with its own inverse."""
    return max(2, 2**21 // max(width, 1) ** 2)


def suits(problem: Problem, triangle: Triangle) -> bool:
    """Whether a batch is safe: one optimum, away from any boundary, in well-conditioned columns."""
    family = problem.family
    return family.is_convex and not family.has_boundary and problem.ridge is None and triangle.condition < 1e5


def _costs(family: Family, coefs: Array, block: Block, counts: Array | None = None) -> tuple[Array, Array]:
    block = block.with_matrix(X := block.X.packed())
    costs, scores = np.empty(len(coefs)), np.empty(coefs.shape)
    many, few = max(2**19 // X.size, 1), max(_CACHED // X.size, 1)
    for first in range(0, len(coefs), many):
        work = block.predictor(coefs[first : first + many])
        for at in range(0, len(work), few):
            own = slice(first + at, first + min(at + few, len(work)))
            loss, score, _ = family.terms(block.y, work[at : at + few])
            if counts is None:
                costs[own], work[at : at + few] = deviance_of(block, loss), block.weighted(score)
            else:
                loss = loss if block.floor is None else loss + block.floor
                costs[own], work[at : at + few] = (
                    2 * block.total(loss * counts[own]),
                    block.weighted(score * counts[own]),
                )
        scores[first : first + many] = X.against(work)
    return costs, scores


def _advance(evaluate: Callable[[Array, Index], Any], coef: Array, inverse: Array, share: float) -> tuple[Array, Array]:
    """The coefficients and deviances, which are NaN for a problem that did not finish."""
    coef, inverse, size = coef.copy(), inverse.copy(), np.ones(len(coef))
    cost, score = evaluate(coef, np.arange(len(coef)))
    for passes in range(PASSES + 1):
        step = (inverse @ score[:, :, None])[:, :, 0]
        gain = (step * score).sum(axis=1)
        active = np.flatnonzero(gain > share * cost)
        if not len(active) or passes == PASSES:
            break
        move = step[active] * size[active, None]
        new_cost, new_score = evaluate(coef[active] + move, active)
        better = new_cost <= cost[active] * (1 + 1e-12)
        size[active] = np.where(better, 1, size[active] / 4)
        at, move, turn = active[better], move[better], (score[active] - new_score)[better]
        coef[at], cost[at], score[at] = coef[at] + move, new_cost[better], new_score[better]
        curve = (move * turn).sum(axis=1, keepdims=True)
        rate, image = np.where(curve > 0, 1 / curve, 0), (inverse[at] @ turn[:, :, None])[:, :, 0]
        other = rate * (0.5 * (1 + rate * (turn * image).sum(axis=1, keepdims=True)) * move - image)
        update = move[:, :, None] * other[:, None, :]
        inverse[at] += update + update.transpose(0, 2, 1)
    return coef + step, np.where(gain <= share * cost, cost - gain, np.nan)


class Restricted:
    """Problems in subsets of the columns, near the point ``coef`` at which ``triangle`` was taken."""

    def __init__(self, problem: Problem, coef: Array, triangle: Triangle, subsets: Sequence[Index]) -> None:
        self.problem, self.coef, self.subsets, self.root = problem, coef, subsets, triangle.root()
        self.batched = suits(problem, triangle)
        self.ranks = np.zeros(len(subsets), dtype=int)
        self.inverses = np.zeros((len(subsets), problem.width, problem.width))
        self.free = np.zeros((len(subsets), problem.width), dtype=bool)
        for i, columns in enumerate(subsets):
            own = triangulate(self.root[:, columns], *([1e-8] if self.batched else []))
            self.ranks[i], self.free[i, columns[own.kept]] = len(own.kept), True
            self.inverses[i][columns[:, None], columns] = own.whitener @ own.whitener.T

    def projected(self, fixed: Array, which: Any = slice(None)) -> Array:
        """The solutions if the deviance were quadratic, with the other coefficients held at ``fixed``."""
        held = np.where(self.free[which], self.coef, fixed)
        pull = (self.coef - held) @ self.root.T @ self.root
        return held + (self.inverses[which] @ pull[:, :, None])[:, :, 0]

    def solve(self, starts: Array, which: Index, warm: bool = False) -> tuple[Array, Array]:
        """Coefficients and deviances of ``which`` problems. The deviance is infinite where none is valid."""
        problem = self.problem
        coef, deviance = starts.copy(), np.full(len(which), np.nan)
        with serial_blas, np.errstate(all="ignore"):
            if self.batched:

                def evaluate(coefs: Array, _: Index) -> Any:
                    return problem.rows.reduce(partial(_costs, problem.family, coefs))

                coef, deviance = _advance(evaluate, starts, self.inverses[which], 1e-11)
            for i in np.flatnonzero(np.isnan(deviance)):
                columns, coef[i] = self.subsets[which[i]], starts[i]
                smaller = replace(problem, maxit=None).restrict(columns, starts[i] if warm else None)
                try:
                    found = irls(smaller, starts[i, columns] if warm else None)
                except GlmpyError:
                    deviance[i] = np.inf
                    continue
                coef[i, columns], deviance[i], self.ranks[which[i]] = (
                    found.coef,
                    found.deviance,
                    len(found.triangle.kept),
                )
        return coef, deviance


class Scores(NamedTuple):
    """The deviance and rank of several models."""

    deviance: Array
    rank: Index


def submodels(problem: Problem, parent: Solution, subsets: Sequence[Index], wald: bool = False) -> Scores:
    """Fit subsets of the parent's columns. With ``wald``, use the deviance's quadratic approximation."""
    coef, triangle = parent.coef, parent.triangle
    wald = wald or (problem.family.is_least_squares and suits(problem, triangle))  # for which it is exact
    deviances, ranks, size = [np.empty(0)], [np.empty(0, dtype=int)], group_size(problem.width)
    with progress("Refitting", len(subsets)) as advance:
        for first in range(0, len(subsets), size):
            group = Restricted(problem, coef, triangle, subsets[first : first + size])
            starts = group.projected(np.zeros(problem.width))
            if wald:
                deviances.append(parent.deviance + (((starts - coef) @ group.root.T) ** 2).sum(axis=1))
            else:
                deviances.append(group.solve(starts, np.arange(len(starts)))[1])
            ranks.append(group.ranks)
            advance(len(starts))
    return Scores(np.concatenate(deviances), np.concatenate(ranks))


def _shares(problem: Problem, counts: Array) -> list[tuple[Block, Array]]:
    """Each block, with its columns of a table that has one for each row."""
    assert isinstance(problem.rows, LocalRows)
    blocks = problem.rows.blocks
    return list(zip(blocks, np.split(counts, np.cumsum([len(block.y) for block in blocks[:-1]], dtype=int), axis=-1)))


def reweighted(problem: Problem, counts: Array) -> Problem:
    """The problem with each row taken ``counts`` times."""

    def repeat(share: tuple[Block, Array]) -> Block:
        block, times = share
        trials = block.w if block.trials is None else block.trials  # R's start depends on them
        trials = np.ones(len(times)) if trials is None else trials
        return block._replace(w=block.weighted(times.astype(float)), trials=trials).take(times.nonzero()[0])

    blocks = [block for block in on_threads(repeat, _shares(problem, counts)) if len(block.y)]
    if not blocks:
        raise GlmpyError("A resample or training fold has no row with a positive weight. Use fewer folds.")
    return replace(problem, rows=LocalRows(blocks), size=int(counts.sum()))


def resampled(problem: Problem, parent: Solution, counts: Array, safe: Mask) -> Array:
    """The coefficients for each row of ``counts``; NaN where it is not ``safe`` from losing rank, or unfinished."""
    coef = np.full((len(counts), problem.width), np.nan)
    if not (safe.any() and parent.converged and parent.method == "irls" and suits(problem, parent.triangle)):
        return coef
    inverse = parent.triangle.whitener @ parent.triangle.whitener.T

    def run(which: Index) -> None:
        shares = _shares(problem, counts[which])

        def evaluate(coefs: Array, active: Index) -> Any:
            parts = list(on_threads(lambda share: _costs(problem.family, coefs, share[0], share[1][active]), shares))
            return sum(cost for cost, _ in parts), sum(score for _, score in parts)

        starts, inverses = np.tile(parent.coef, (len(which), 1)), np.tile(inverse, (len(which), 1, 1))
        found, deviance = _advance(evaluate, starts, inverses, 1e-14)
        coef[which] = np.where(np.isnan(deviance)[:, None], np.nan, found)

    chosen = np.flatnonzero(safe)
    with serial_blas:
        list(on_threads(run, np.array_split(chosen, min(2, len(chosen)))))
    return coef

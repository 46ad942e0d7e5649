"""The losses that a path penalises, each of which goes from one penalty's minimum to the next."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, compress, islice
from typing import Protocol

import numpy as np

from glmpy.arrays import Floats, Mask, Positions
from glmpy.engine.gram import Gram
from glmpy.engine.rows import Block, LocalRows, Rows
from glmpy.errors import GlmpyError
from glmpy.solvers.newton import Likelihood
from glmpy.solvers.paths.active_set import HELD, GramCurvature, NetOptimum, NetPenalty, minimise
from glmpy.solvers.paths.newton import NewtonDescent
from glmpy.solvers.paths.rows import ColumnSums, chosen_rows

SPARE_COLUMNS = 200  # the likeliest to enter next, so that one working set serves for a run of penalties
RUN = 8  # penalties whose minima are checked against all columns in one pass
MOST_UNKNOWNS = 10_000  # in one linear system
LONGEST_STEP = 2  # a penalty falls by no more than this factor at once, which keeps few columns in play
DEEPEST_STEP = 1e-4  # of the last penalty: from there, go straight to a smaller one


class Loss(Protocol):
    """Half the deviance of some rows, as a function of coefficients that are linear predictors by columns."""

    @property
    def sums(self) -> ColumnSums:
        """Of the columns."""

    @property
    def start(self) -> Floats:
        """Coefficients that give valid means."""

    def minima(self, start: Floats, penalties: Iterable[NetPenalty], tolerance: float) -> Iterator[NetOptimum]:
        """The minimum under each penalty in turn, to a ``tolerance`` of the objective."""

    def without(self, rows: LocalRows, is_out: Mask) -> "Loss":
        """The loss of a training fold, from all the rows."""


def _cross_products(start: Floats, block: Block) -> tuple[float, Floats, Gram]:
    residuals = block.y - block.predictor(start)
    weighted = block.weighted(residuals)
    return float(weighted @ residuals), block.design.transpose_times(weighted), block.design.gram(block.weighted(1.0))


@dataclass(frozen=True, eq=False)
class SquaredLoss:
    """Least squares, from cross-products alone. The deviance and the score are those at the start."""

    sums: ColumnSums
    start: Floats
    deviance: float
    score: Floats
    gram: Floats

    @classmethod
    def of(cls, rows: Rows, start: Floats) -> "SquaredLoss":
        """From the rows, which it does not keep."""
        deviance, score, gram = rows.reduce(partial(_cross_products, start[0]))
        return cls(ColumnSums.of(rows), start, deviance, score, gram.full())

    def without(self, rows: LocalRows, is_out: Mask) -> "SquaredLoss":
        out = SquaredLoss.of(chosen_rows(rows, is_out), self.start)
        deviance = self.deviance - out.deviance
        score = self.score - out.score
        gram = self.gram - out.gram
        return SquaredLoss(self.sums.less(out.sums), self.start, deviance, score, gram)

    def minima(self, start: Floats, penalties: Iterable[NetPenalty], tolerance: float) -> Iterator[NetOptimum]:
        curvature = GramCurvature(self.gram)
        coef = start[0]
        score: Floats = self.score - curvature.times(coef - self.start[0])
        for penalty in penalties:
            coef, score, _ = minimise(curvature, penalty, coef, score)
            deviance = self.deviance - np.dot(coef - self.start[0], self.score + score)
            yield NetOptimum(coef[None], score[None], max(float(deviance), 0.0))


def _selected(columns: Positions, block: Block) -> Block:
    return block.with_matrix(block.X.select(columns).packed())


def _scores(likelihood: Likelihood, columns: Positions, coefs: Floats, block: Block) -> Floats:
    """Of all columns, at several coefficients of some of them."""
    etas = _selected(columns, block).design.times(coefs.reshape(-1, len(columns))).reshape(*coefs.shape[:2], -1)
    if block.offset is not None:
        etas += block.offset
    scores = [likelihood.derivatives(block.y, eta).score for eta in etas]
    return block.design.transpose_times(block.weighted(np.concatenate(scores))).reshape(*coefs.shape[:2], -1)


def _working_set(penalty: NetPenalty, coef: Floats, score: Floats) -> Positions:
    """The columns that are in the model or would enter it, and those that are nearest to entering."""
    scores = np.abs(score).max(axis=0)
    is_needed = penalty.is_violated(scores) | coef.any(axis=0) | (penalty.lasso == 0)
    spare = min(SPARE_COLUMNS // len(coef) ** 2 + len(coef), int(np.count_nonzero(~is_needed & (penalty.lasso < HELD))))
    count = max(int(np.count_nonzero(is_needed)) + spare, 1)
    return np.sort(np.argpartition(np.where(is_needed, -np.inf, -scores / penalty.lasso), count - 1)[:count])


@dataclass(frozen=True, eq=False)
class LikelihoodLoss:
    """Any likelihood, from rows in memory."""

    rows: LocalRows
    likelihood: Likelihood
    start: Floats
    is_quadratic: bool

    @cached_property
    def sums(self) -> ColumnSums:
        return ColumnSums.of(self.rows)

    def without(self, rows: LocalRows, is_out: Mask) -> "LikelihoodLoss":
        return replace(self, rows=chosen_rows(rows, ~is_out))

    def _in_columns(
        self, columns: Positions, start: Floats, penalties: Iterable[NetPenalty], tolerance: float, is_shrunk: bool
    ) -> Iterator[NetOptimum]:
        """The minima if there were only some columns."""
        rows = self.rows if len(columns) == start.shape[1] else self.rows.map(partial(_selected, columns))
        size = sum(block.size for block in rows.blocks)
        own_start = start[:, columns]
        is_dual = is_shrunk and len(columns) > 2 * size + SPARE_COLUMNS
        unknowns = len(start) * (size if is_dual else len(columns))
        if unknowns > MOST_UNKNOWNS:
            raise GlmpyError(
                f"The path needs a system of {unknowns:,} unknowns, and takes up to {MOST_UNKNOWNS:,}. "
                "Use a larger lambda or alpha, or fewer columns."
            )
        own = (penalty.of(columns) for penalty in penalties)
        if self.is_quadratic and not is_dual:
            return SquaredLoss.of(rows, own_start).minima(own_start, own, tolerance)
        return map(NewtonDescent(rows, self.likelihood, own_start, tolerance, is_dual).solve, own)

    def minima(self, start: Floats, penalties: Iterable[NetPenalty], tolerance: float) -> Iterator[NetOptimum]:
        """Solve a run of penalties on a working set, and keep the minima that no other column would enter."""
        later = iter(penalties)
        waiting = deque(islice(later, RUN))
        columns: Positions = np.union1d([0], np.flatnonzero(start.any(axis=0)))
        coef = start
        (score,) = self.rows.reduce(partial(_scores, self.likelihood, columns, start[None, :, columns]))
        while waiting:
            columns = _working_set(waiting[0], coef, score)
            is_shrunk = bool(waiting[-1].ridge.any())
            if len(columns) == start.shape[1]:
                yield from self._in_columns(columns, coef, chain(waiting, later), tolerance, is_shrunk)
                return
            found = list(self._in_columns(columns, coef, waiting, tolerance, is_shrunk))
            scores = self.rows.reduce(partial(_scores, self.likelihood, columns, np.array([own.coef for own in found])))
            for optimum, score in zip(found, scores):
                coef = np.zeros(start.shape)
                coef[:, columns] = optimum.coef
                would_enter = waiting[0].is_violated(score)
                would_enter[:, columns] = False
                if would_enter.any():
                    break
                waiting.popleft()
                yield optimum._replace(coef=coef, score=score)
            waiting.extend(islice(later, RUN - len(waiting)))


@dataclass(frozen=True, eq=False)
class PenaltyWeights:
    """Each column's penalty for a lambda of 1."""

    lasso: Floats
    ridge: Floats
    is_held: Mask  # at zero, whatever lambda is

    def at(self, lambda_: float) -> NetPenalty:
        """The penalty for some lambda."""
        return NetPenalty(np.where(self.is_held, HELD, lambda_ * self.lasso), lambda_ * self.ridge)

    def holding(self, is_held: Mask) -> NetPenalty:
        """No penalty, but with more columns held at zero."""
        return replace(self, is_held=self.is_held | is_held).at(0)


def walk(
    loss: Loss, start: Floats, weights: PenaltyWeights, lambdas: Floats, tolerance: float, above: float = 0
) -> Iterator[NetOptimum]:
    """The minimum at each of some falling lambdas. The start is the minimum at the one ``above``, if that is known."""
    steps = []
    is_wanted = []
    has_lasso = weights.lasso.any()
    for lambda_ in lambdas.tolist():
        lowest = max(lambda_, DEEPEST_STEP * above)
        while has_lasso and above > LONGEST_STEP * lowest:
            above /= LONGEST_STEP
            steps.append(above)
            is_wanted.append(False)
        steps.append(lambda_)
        is_wanted.append(True)
        above = lambda_
    return compress(loss.minima(start, map(weights.at, steps), tolerance), is_wanted)

"""glmnet's objective (Friedman, Hastie and Tibshirani, 2010): what a lambda means, its grid, and where a path ends.

It is half the mean deviance, plus lambda times the sum over the columns of
``factor * (alpha * abs(b) + (1 - alpha) * b ** 2 / 2)``, where b is a standardised coefficient.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmpy.arrays import Floats, Mask
from glmpy.engine.rows import LocalRows, Rows
from glmpy.errors import GlmpyError
from glmpy.models.paths.responses import PathFamily
from glmpy.solvers.paths.active_set import NetOptimum
from glmpy.solvers.paths.losses import LikelihoodLoss, Loss, PenaltyWeights, SquaredLoss, walk

TOLERANCE = 1e-14  # of the objective: what the last step may gain, for coefficients that are reported
FOLD_TOLERANCE = 1e-9  # the same in a fold, whose coefficients only predict
FEW_COLUMNS = 200  # up to here, cross-products are quickest however few the rows are
LEAST_ALPHA = 1e-3  # a ridge never reaches zero, so its grid starts where this alpha's would
NO_DEVIANCE = 1e-26  # of the response's mean square: with less, it is constant
# glmnet's rules for the early end of a path.
LEAST_LAMBDAS = 5
MOST_EXPLAINED = 0.999
LEAST_CHANGE = 1e-5


def loss_of(rows: Rows, family: PathFamily, start: Floats, size: int) -> Loss:
    """The loss of some centred rows, in the form that is quickest for their shape."""
    if not isinstance(rows, LocalRows) or (family.is_least_squares and start.size <= max(size, FEW_COLUMNS)):
        return SquaredLoss.of(rows, start)
    return LikelihoodLoss(rows, family.likelihood, start, family.is_least_squares)


def has_ended(family: PathFamily, explained: Sequence[float]) -> bool:
    """Whether the shares of the deviance that are explained so far have levelled off."""
    if len(explained) < LEAST_LAMBDAS:
        return False
    last = explained[-1]
    if last > MOST_EXPLAINED:
        return True
    if family.name == "poisson":
        return last - explained[-LEAST_LAMBDAS] < 10 * LEAST_CHANGE * last
    return last - explained[-2] < LEAST_CHANGE * (last if family.name == "gaussian" else 1)


@dataclass(frozen=True, eq=False)
class Objective:
    """A loss with its penalty. A fold has its own, since it standardises by its own rows."""

    loss: Loss
    family: PathFamily
    alpha: float
    factors: Floats  # of each column: zero for an intercept, and infinite to leave a column out
    standardize: bool
    intercept: bool
    tolerance: float = TOLERANCE

    @cached_property
    def _unscaled(self) -> PenaltyWeights:
        variances = self.loss.sums.variances
        is_held = np.isinf(self.factors) | (variances == 0)
        is_held[0] &= not self.intercept
        scales = np.sqrt(variances) if self.standardize else 1.0
        factors = self.loss.sums.weight * np.where(is_held, 0, self.factors)
        return PenaltyWeights(factors * scales, factors * scales**2, is_held)

    @cached_property
    def null(self) -> NetOptimum:
        """The fit with nothing but any intercept."""
        is_slope = np.arange(len(self.factors)) >= self.intercept
        return self._holding(is_slope, self.loss.start)

    @cached_property
    def unpenalised(self) -> NetOptimum:
        """The fit of the columns that have no penalty, which is that of an infinite lambda."""
        if self.factors[int(self.intercept) :].all():
            return self.null
        return self._holding(self.factors > 0, self.null.coef)

    @cached_property
    def weights(self) -> PenaltyWeights:
        """The penalty for a lambda of 1. glmnet standardises a Gaussian response, which weakens only the ridge."""
        scale = 1.0
        if self.family.name == "gaussian" and self.family.is_named:
            scale = np.sqrt(self.null.deviance / self.loss.sums.weight) or 1.0
        lasso = self._unscaled.lasso
        ridge = self._unscaled.ridge
        is_held = self._unscaled.is_held
        return PenaltyWeights(self.alpha * lasso, (1 - self.alpha) * ridge / scale, is_held)

    @cached_property
    def largest_lambda(self) -> float:
        """The least at which every penalised coefficient is zero."""
        lasso = self._unscaled.lasso
        ratios = np.abs(self.unpenalised.score[:, lasso > 0]) / lasso[lasso > 0]
        return float(ratios.max(initial=0)) / max(self.alpha, LEAST_ALPHA)

    def check(self, response: str) -> None:
        """Refuse a problem that has no path."""
        mean_square = float(np.sum(self.null.coef**2)) if self.family.is_least_squares else 1.0
        if not self.null.deviance > NO_DEVIANCE * mean_square * self.loss.sums.weight:
            raise GlmpyError(f"The response {response} is constant, so there is nothing to explain.")
        if not self._unscaled.lasso.any():
            raise GlmpyError("No column both varies and has a penalty, so there is no path. Add one, or use glm.")

    def _holding(self, is_held: Mask, start: Floats) -> NetOptimum:
        return next(self.loss.minima(start, [self._unscaled.holding(is_held)], TOLERANCE))

    def path(self, lambdas: Floats) -> Iterator[NetOptimum]:
        """The optimum at each of some falling lambdas."""
        is_empty = (lambdas >= self.largest_lambda) & (self.alpha >= LEAST_ALPHA)  # so that rounding lets nothing in
        yield from [self.unpenalised] * int(is_empty.sum())
        if not is_empty.all():
            start = self.unpenalised.coef
            above = self.largest_lambda
            yield from walk(self.loss, start, self.weights, lambdas[~is_empty], self.tolerance, above)

    def near(self, lambda_: float, known_lambda: float, known: Floats) -> NetOptimum:
        """The optimum at one lambda, from the coefficients at another."""
        return next(walk(self.loss, known, self.weights, np.array([lambda_]), self.tolerance, known_lambda))

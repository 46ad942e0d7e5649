"""The choice of a ridge penalty by cross-validation."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmpy.arguments import Number, Numbers, TableLike
from glmpy.arrays import Floats
from glmpy.design.sample import Sample
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.models.generalised.fit import FamilyFit
from glmpy.models.generalised.model import FamilyModel
from glmpy.models.generalised.penalised_fits import FirthFit
from glmpy.models.generalised.penalties import RidgePenalty
from glmpy.models.glm import GlmEstimator
from glmpy.models.glm_nb import NegativeBinomialFit
from glmpy.models.paths.folds import draw_folds, in_each_fold, pooled
from glmpy.models.paths.glmnet import solving, warn_of_separation
from glmpy.models.paths.objective import TOLERANCE, loss_of
from glmpy.models.paths.responses import GlmFamily
from glmpy.plots.canvas import AxesLike, Drawable
from glmpy.plots.paths import plot_ridge
from glmpy.public import public
from glmpy.selection.cross_validation import Cost, FoldCount, TheFit, cost_of, on_table, training_fold
from glmpy.selection.update import update
from glmpy.solvers.paths.losses import PenaltyWeights, walk
from glmpy.solvers.paths.rows import ColumnSums, centred, chosen_rows, unshifted
from glmpy.solvers.problem import means_at, weights_at
from glmpy.versions import Stamped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GRID_SIZE = 40
GRID_ENDS = 100, 1e-4  # times the slopes' whole information, and times the least: from flat to hardly shrunk


@dataclass(frozen=True, eq=False)
class RidgePath(Stamped, Drawable):
    """What `cv_ridge` returns."""

    lam: float
    fit: FamilyModel
    errors: pd.DataFrame
    path: pd.DataFrame

    def __repr__(self) -> str:
        return f"Ridge by cross-validation: lam = {self.lam:.4g}, error {self.errors['error'].min():.7g}"

    def plot(self, ax: AxesLike | None = None) -> "Figure":
        """Draw the error and the coefficient path against the penalty, on two axes."""
        return plot_ridge(self.errors, self.path, self.lam, ax)


def _information(fit: FamilyFit, block: Block) -> Block:
    return block._replace(w=np.broadcast_to(weights_at(fit.family, fit.solution.weighted_at, block), block.size))


def _grid(fit: FamilyFit) -> Floats:
    intercept = fit.schema.intercept
    rows, _ = centred(fit.problem.rows.map(partial(_information, fit)), fit.schema.width, intercept)
    sums = ColumnSums.of(rows)
    information = sums.weight * sums.variances[1:] if intercept else sums.squares
    information = information[information > 0]
    if not len(information):
        raise GlmpyError("The model has no slope for a ridge to shrink. Add a predictor that varies.")
    return np.geomspace(GRID_ENDS[0] * information.sum(), GRID_ENDS[1] * information.min(), GRID_SIZE)


def _path(fit: FamilyFit, sample: Sample, grid: Floats) -> Floats:
    """The coefficients for each penalty."""
    family = GlmFamily(fit.family)
    intercept = fit.schema.intercept
    width = sample.encoding.schema.width
    with solving():
        rows, shift = centred(sample.weighted_rows, width, intercept)
        start = np.eye(1, width) * family.intercepts(rows) if intercept else np.resize(fit.solution.coef, (1, width))
        start = np.where(np.isfinite(start), start, 0)  # a fold may have only one class
        weights = PenaltyWeights(np.zeros(width), (np.arange(width) >= intercept) * 1.0, np.zeros(width, dtype=bool))
        optima = list(walk(loss_of(rows, family, start, sample.size), start, weights, grid, TOLERANCE))
    warn_of_separation([lam for lam, optimum in zip(grid, optima) if not optimum.converged])
    return np.array([unshifted(optimum.coef, shift)[0] for optimum in optima])


def _with_ridge(model: AnyFitted) -> FamilyModel:
    """The same model as a glm under some ridge."""
    fit = unwrap(model)
    if not isinstance(fit, FamilyFit) or isinstance(fit, NegativeBinomialFit | FirthFit):
        raise GlmpyError("cv_ridge takes a fit from lm or glm. For counts, use family=negative_binomial(theta).")
    call = replace(fit.call, estimator=GlmEstimator(family=fit.family, penalty=RidgePenalty(1)))
    return FamilyModel(call.estimator.fit(call, fit.sample, fit.table))


@public(aliases={"glmfit": "fit"})
def cv_ridge(
    data: TableLike | None, fit: TheFit, lambdas: Numbers | None = None, cost: Cost | None = None, K: FoldCount = 10
) -> RidgePath:
    """Choose a ridge penalty by cross-validation, on the folds of `cv_glmnet`.

    Parameters
    ----------
    data, cost, K
        As for `cv_glm`.
    fit : Model
        The model to penalise, with any penalty or none.
    lambdas : array, optional
        The penalties to try. By default, 40 that span the scales of the predictors.

    Returns
    -------
    RidgePath
        With the best ``lam`` and its ``fit``; ``errors``, the cross-validated ``error`` and its ``se`` for
        each penalty; ``path``, the coefficients for each; and ``plot()``.

    Examples
    --------
    >>> cars = dataset("mtcars")
    >>> set_seed(1)
    >>> found = cv_ridge(cars, glm("mpg ~ .", cars), lambdas=[0.01, 10, 10000], K=8)
    >>> found.lam, found.path.shape
    (10.0, (3, 11))
    """
    model = _with_ridge(on_table(data, fit, "cv_ridge"))
    inner = model._fit
    if lambdas is None:
        grid = _grid(inner)
    else:
        grid = np.unique([Number(at_least=0)(lam, "A penalty") for lam in np.ravel(lambdas).tolist()])[::-1]
    if not len(grid):
        raise GlmpyError("lambdas is empty. Give at least one penalty.")
    sample = inner.local("cv_ridge")
    y = sample.rows.collect(lambda block: block.y)
    count = min(K, len(y))
    folds = draw_folds(len(y), count)

    def costs_in(number: int) -> list[float]:
        is_out = folds == number
        training, every_row = training_fold(inner, ~is_out)
        held_out = chosen_rows(every_row, is_out)
        means = [held_out.collect(partial(means_at, inner.family, coef)) for coef in _path(inner, training, grid)]
        return [cost_of(cost, y[is_out], own) for own in means]

    error, se = pooled(np.array(in_each_fold(costs_in, count, on_threads=False)), np.bincount(folds) * 1.0)
    index = pd.Index(grid, name="lam")
    errors = pd.DataFrame({"error": error, "se": se}, index)
    best = float(grid[error.argmin()])
    path = pd.DataFrame(_path(inner, sample, grid), index, inner.estimates.names)
    return RidgePath(best, update(model, penalty=RidgePenalty(best)), errors, path)

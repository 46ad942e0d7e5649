"""The choice of a ridge penalty by cross-validation."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmpy.arguments import Number, Numbers, TableLike
from glmpy.arrays import Floats
from glmpy.design.sample import Sample
from glmpy.engine.triangle import cross_product
from glmpy.errors import GlmpyError
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.models.generalised.fit import FamilyFit, make_problem
from glmpy.models.generalised.model import FamilyModel
from glmpy.models.generalised.penalised_fits import FirthFit
from glmpy.models.generalised.penalties import RidgePenalty
from glmpy.models.glm import GlmEstimator
from glmpy.models.glm_nb import NegativeBinomialFit
from glmpy.plots.canvas import AxesLike, Drawable
from glmpy.plots.paths import plot_ridge
from glmpy.progress import progress
from glmpy.public import public
from glmpy.selection.cross_validation import Cost, FoldCount, TheFit, cost_of, draw_folds, on_table, training_fold
from glmpy.selection.update import update
from glmpy.solvers.irls import irls
from glmpy.solvers.problem import means_at, weights_at

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GRID_SIZE = 40
GRID_ENDS = 100, 1e-4  # times the slopes' whole information, and times the least: from flat to hardly shrunk
CONSTANT_COLUMN = 1e-12  # of a column's sum of squares: less than this about its mean is rounding


@dataclass(frozen=True, eq=False)
class RidgePath(Drawable):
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


def _grid(fit: FamilyFit) -> Floats:
    gram = cross_product(fit.problem.rows, partial(weights_at, fit.family, fit.solution.weighted_at)).full()
    first = int(fit.schema.intercept)
    information = (gram.diagonal() - first * gram[0] ** 2 / gram[0, 0])[first:]
    information = information[information > CONSTANT_COLUMN * gram.diagonal()[first:]]
    if not len(information):
        raise GlmpyError("The model has no slope for a ridge to shrink. Add a predictor that varies.")
    return np.geomspace(GRID_ENDS[0] * information.sum(), GRID_ENDS[1] * information.min(), GRID_SIZE)


def _path(fit: FamilyFit, sample: Sample, grid: Floats) -> Floats:
    """The coefficients for each penalty, each found from those before."""
    problem = make_problem(sample, fit.family)
    coefs: list[Floats] = []
    for lam in grid:
        solve = partial(irls, start=coefs[-1] if coefs else None)
        coefs.append(RidgePenalty(lam).solve(problem, fit.schema.intercept, solve).coef)
    return np.array(coefs)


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
    """Choose a ridge penalty by cross-validation, with the same folds for every penalty.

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
    folds, K = draw_folds(len(y), min(K, len(y)))
    shares, costs = np.bincount(folds, minlength=K) / len(y), np.zeros((K, len(grid)))
    with progress("Cross-validation", K) as advance:
        for k in np.flatnonzero(shares):
            is_out = folds == k
            training, every_row = training_fold(inner, ~is_out)
            for i, coef in enumerate(_path(inner, training, grid)):
                predicted = every_row.collect(partial(means_at, inner.family, coef))
                costs[k, i] = cost_of(cost, y[is_out], predicted[is_out])
            advance(1)
    error, index = shares @ costs, pd.Index(grid, name="lam")
    errors = pd.DataFrame({"error": error, "se": np.sqrt(shares @ (costs - error) ** 2 / (K - 1))}, index)
    best = float(grid[error.argmin()])
    path = pd.DataFrame(_path(inner, sample, grid), index, inner.estimates.names)
    return RidgePath(best, update(model, penalty=RidgePenalty(best)), errors, path)

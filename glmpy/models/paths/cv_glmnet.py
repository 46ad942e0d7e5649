"""The choice of an elastic net's lambda by cross-validation."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import ColumnLike, Numbers, Whole, choose, unchecked
from glmpy.arrays import Floats, Positions
from glmpy.design.sample import LocalSample
from glmpy.engine.rows import Block, LocalRows, without_design
from glmpy.errors import GlmpyError, warn
from glmpy.formula.conversion import as_text
from glmpy.inference.row_values import given_in_fitted_rows
from glmpy.models.paths.data import MatrixOrFormula, NewX, ResponseOrTable
from glmpy.models.paths.folds import draw_folds, in_each_fold, pooled
from glmpy.models.paths.glmnet import FORMULA_ALIASES, glmnet, pose, solving, warn_of_separation
from glmpy.models.paths.lasso_path import DIGITS, NO_TESTS, LassoPath, linear_predictors, log_lambda_axis
from glmpy.models.paths.measures import Measure, MeasureName, measure_of
from glmpy.models.paths.objective import FOLD_TOLERANCE, Objective
from glmpy.plots.canvas import AxesLike
from glmpy.plots.paths import plot_validation
from glmpy.printing.layout import for_console, with_notes
from glmpy.printing.markup import Printed, Text
from glmpy.printing.tables import anova_table
from glmpy.public import HasOwnVerbs, checked_keywords, public
from glmpy.solvers.paths.losses import LikelihoodLoss
from glmpy.solvers.paths.rows import chosen_rows
from glmpy.versions import Stamped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEAST_FOLDS = 3
LEAST_GROUP = 3  # rows in a fold: with fewer, as in glmnet, the standard error is that of single rows
LEAST_FOR_AUC = 10  # rows in a fold
THREADS_FROM = 200_000  # values in the design: with fewer, threads would only wait for each other

Chosen: TypeAlias = Annotated[Literal["lambda.1se", "lambda.min"] | Numbers, unchecked]


@dataclass(frozen=True, eq=False, repr=False)
class ValidatedPath(Stamped, HasOwnVerbs, Printed):
    """What `cv_glmnet` returns."""

    call: str
    glmnet_fit: LassoPath
    name: str  # of the measure
    cvm: Floats
    cvsd: Floats
    index: tuple[int, int]  # the places of lambda_min and lambda_1se
    foldid: pd.Series | None = None  # a saved path has none

    _described_as = LassoPath._described_as
    _lacks = LassoPath._lacks

    @property
    def lambda_(self) -> Floats:
        """The grid."""
        return self.glmnet_fit.lambda_

    @property
    def lambda_min(self) -> float:
        """The lambda with the best mean measure."""
        return float(self.lambda_[self.index[0]])

    @property
    def lambda_1se(self) -> float:
        """The largest lambda whose measure is within a standard error of the best."""
        return float(self.lambda_[self.index[1]])

    @property
    def cvup(self) -> Floats:
        """The measure plus its standard error."""
        return self.cvm + self.cvsd

    @property
    def cvlo(self) -> Floats:
        """The measure less its standard error."""
        return self.cvm - self.cvsd

    @property
    def nzero(self) -> Positions:
        """How many coefficients are not zero; for several classes, as in glmnet, the median of their counts."""
        return np.ceil(np.median(np.count_nonzero(self.glmnet_fit._slopes, axis=2), axis=1)).astype(int)

    def _lines(self) -> list[str]:
        places = np.arange(1, len(self.cvm) + 1)
        columns = {"Lambda": self.lambda_, "Index": places, "Measure": self.cvm, "SE": self.cvsd, "Nonzero": self.nzero}
        table = pd.DataFrame(columns).iloc[list(self.index)].set_axis(["min", "1se"])
        return ["", f"Call:  {self.call} ", "", f"Measure: {self.name} ", "", *anova_table(table, DIGITS)]

    def __repr__(self) -> str:
        return for_console(self._lines())

    def summary(self) -> Text:
        """The printed table, and why it has no tests."""
        return Text(with_notes(self._lines(), [NO_TESTS]))

    def _lambdas(self, s: Chosen) -> Any:
        if not isinstance(s, str):
            return s
        named = {"lambda.1se": self.lambda_1se, "lambda.min": self.lambda_min}
        return named[choose(s.replace("_", "."), named, "s")]

    @public()
    def coef(self, s: Chosen = "lambda.1se", exact: bool = True) -> Any:
        """The coefficients of the fit to all rows."""
        return self.glmnet_fit.coef(self._lambdas(s))

    @public(aliases={"newdata": "newx"})
    def predict(self, newx: NewX | None = None, s: Chosen = "lambda.1se", **options: Any) -> Any:
        """Predictions of the fit to all rows."""
        return self.glmnet_fit.predict(newx, self._lambdas(s), **options)

    def tidy(self) -> pd.DataFrame:
        """broom's table, with a row for each lambda."""
        columns = {"lambda": self.lambda_, "estimate": self.cvm, "std_error": self.cvsd}
        return pd.DataFrame(columns | {"conf_low": self.cvlo, "conf_high": self.cvup, "nzero": self.nzero})

    @public()
    def plot(self, sign_lambda: Literal[-1, 1] = -1, ax: AxesLike | None = None) -> "Figure":
        """The measure with its bars, and a line at each of the two lambdas."""
        along = log_lambda_axis(self.lambda_, sign_lambda)
        return plot_validation(along, pd.Series(self.cvm, name=self.name), self.cvsd, self.nzero, self.index, ax)


def _folds(sample: LocalSample, nfolds: int, foldid: ColumnLike | None) -> Positions:
    """Each row's fold, from 0."""
    if foldid is None:
        return draw_folds(sample.frame.count, Whole(LEAST_FOLDS, sample.frame.count)(nfolds, "nfolds"))
    return np.unique(as_text(given_in_fitted_rows(sample, foldid, "foldid")).codes, return_inverse=True)[1]


def _fold_costs(
    objective: Objective, rows: LocalRows, lambdas: Floats, measure: Measure, folds: Positions, number: int
) -> tuple[Floats, Floats, list[float]]:
    """A fold's costs as rows by lambdas, its rows' weights, and the lambdas that had no optimum."""
    is_out = folds == number
    training = replace(objective, loss=objective.loss.without(rows, is_out), tolerance=FOLD_TOLERANCE)
    optima = list(training.path(lambdas))
    held_out = chosen_rows(rows, is_out)
    eta = held_out.collect(partial(linear_predictors, np.array([optimum.coef for optimum in optima])))
    costs = measure.cost(objective.family, without_design(held_out), eta)
    stopped = [lambda_ for lambda_, optimum in zip(lambdas, optima) if not optimum.converged]
    return costs.T, held_out.collect(Block.weights), stopped


def _measured(objective: Objective, rows: LocalRows, lambdas: Floats, measure: Measure, folds: Positions) -> Floats:
    """The mean cost at each lambda, and its standard error."""
    count = int(folds.max()) + 1
    is_grouped = len(folds) >= LEAST_GROUP * count

    def work(number: int) -> tuple[Floats, Floats, list[float]]:
        costs, weights, stopped = _fold_costs(objective, rows, lambdas, measure, folds, number)
        if is_grouped:
            return weights[None] @ costs / weights.sum(), weights.sum(keepdims=True), stopped
        return costs, weights, stopped

    on_threads = isinstance(objective.loss, LikelihoodLoss) and len(folds) * len(objective.factors) >= THREADS_FROM
    with solving():
        costs, weights, stopped = zip(*in_each_fold(work, count, on_threads=on_threads))
        warn_of_separation(sorted(set().union(*stopped)))
        return np.array(pooled(np.concatenate(costs), np.concatenate(weights)))


@public(aliases=FORMULA_ALIASES)
def cv_glmnet(
    x: MatrixOrFormula,
    y: ResponseOrTable | None = None,
    *,
    type_measure: MeasureName = "default",
    nfolds: Annotated[int, Whole(at_least=LEAST_FOLDS)] = 10,
    foldid: ColumnLike | None = None,
    **options: Any,
) -> ValidatedPath:
    """Choose the lambda of `glmnet` by cross-validation. After `set_seed`, the folds are R's.

    Parameters
    ----------
    x, y, **options
        As for `glmnet`. A formula's columns are made once, from all the rows.
    type_measure : {"deviance", "mse", "mae", "class", "auc"}, optional
        By default the deviance, which for a Gaussian response is the mean squared error.
    nfolds : int
    foldid : array, optional
        A label for each row's fold, in place of random ones.

    Returns
    -------
    ValidatedPath
        With ``lambda_``, ``cvm``, ``cvsd``, ``nzero``, ``lambda_min``, ``lambda_1se``, ``foldid`` and the
        ``glmnet_fit``. For `coef` and `predict`, ``s`` may be ``"lambda.min"``, and is ``"lambda.1se"`` by default.

    Examples
    --------
    >>> set_seed(1)
    >>> found = cv_glmnet("mpg ~ .", dataset("mtcars"))
    >>> round(found.lambda_min, 4), predict(found, type="nonzero")
    (0.6648, ['cyl', 'hp', 'wt'])
    """
    problem = pose(x, y, **checked_keywords(glmnet, options))
    family = problem.settings.family
    measure = measure_of(family, type_measure)
    sample, rows = problem.data.local("cv_glmnet")
    drawn = _folds(sample, nfolds, foldid)
    numbers, folds = np.unique(drawn[sample.with_weight()], return_inverse=True)
    if len(numbers) < LEAST_FOLDS:
        raise GlmpyError(f"cv_glmnet needs at least {LEAST_FOLDS} folds with some weight, and has {len(numbers)}.")
    if type_measure == "auc" and len(folds) < LEAST_FOR_AUC * len(numbers):
        warn(f"An AUC needs {LEAST_FOR_AUC} rows in each fold, so as in R the deviance is used. Use fewer folds.")
        measure = measure_of(family, "deviance")
    fit = problem.solve()
    cvm, cvsd = _measured(problem.objective, rows, fit.lambda_, measure, folds)
    costs = np.nan_to_num(measure.sign * cvm, nan=np.inf)
    best = int(costs.argmin())
    simplest = int(np.argmax(costs <= costs[best] + np.nan_to_num(cvsd[best])))
    texts = {"type_measure": f'"{type_measure}"'} if type_measure != "default" else {}
    texts |= {"nfolds": str(nfolds)} if nfolds != 10 else {}
    texts |= {"foldid": "foldid"} if foldid is not None else {}
    labels = pd.Series(drawn + 1, sample.labels)
    return ValidatedPath(problem.call("cv_glmnet", **texts), fit, measure.name, cvm, cvsd, (best, simplest), labels)

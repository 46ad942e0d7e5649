"""Checks of a linear model's assumptions: constant variance, independence, and the scale of the response."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy import special

from glmpy.arguments import ColumnLike, TableLike, as_floats
from glmpy.arrays import Floats
from glmpy.classical.result import Alternative, TestResult, name_of_argument, p_value_for, side_of
from glmpy.design.sample import LocalSample
from glmpy.design.schema import INTERCEPT
from glmpy.engine.rows import Block, LocalRows
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.fitting import same_rows, scope_again
from glmpy.fit.needs import CLASSICAL, Need
from glmpy.formula.callers import caller_variables
from glmpy.formula.tables import is_table
from glmpy.formula.terms import revise
from glmpy.formula.values import numbers
from glmpy.inference.row_values import values_in_fitted_rows
from glmpy.models.lm import GAUSSIAN, lm
from glmpy.plots.canvas import AxesLike, Drawable
from glmpy.plots.paths import plot_profile
from glmpy.public import public
from glmpy.solvers.irls import irls
from glmpy.solvers.problem import Problem

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXACT_DURBIN_WATSON = 100  # rows, below which R's p-value is exact
MOST_EXACT_ROWS = 5000  # since that takes the eigenvalues of a square matrix of the rows
PLOTTED_POWERS = 100
MAX_POWER = 100  # far beyond any useful one; a larger one soon overflows
POWERS_AT_ONCE = 16
_AUTOCORRELATION = {"greater": "greater than", "less": "less than", "two.sided": "not"}

Linear: TypeAlias = AnyFitted | str


def _linear(verb: str, model: Linear, data: TableLike | None) -> tuple[Fit, LocalSample, str]:
    """The fit, or that of a formula; its rows; and what to call it."""
    given = lm(model, data) if isinstance(model, str) else model
    fit = unwrap(given, verb, Need.NORMAL_ERRORS, *CLASSICAL)
    if not (fit.df_residual > 1 and fit.deviance > 0):
        raise GlmpyError(f"{verb} needs a fit with residuals, and at least two degrees of freedom for them.")
    return fit, fit.local(verb), fit.formula if isinstance(model, str) else name_of_argument(model, "fit")


def _variance_design(fit: Fit, sample: LocalSample, varformula: str | None, data: TableLike | None) -> LocalSample:
    if varformula is not None:
        terms = revise(fit.schema.terms, varformula.rpartition("~")[2])
        other = same_rows(fit, terms, scope_again(fit, caller_variables(), data))
        if other.size != sample.size or not isinstance(other, LocalSample):
            raise GlmpyError("varformula has missing values in the fitted rows. Fit the model to the complete ones.")
        sample = other
    schema = sample.encoding.schema
    return sample if schema.intercept else sample.with_layout((INTERCEPT, *schema.layout))


@public(aliases={"formula": "fit"})
def bptest(
    fit: Linear, varformula: str | TableLike | None = None, studentize: bool = True, data: TableLike | None = None
) -> TestResult:
    """Breusch and Pagan's (1979) test that the errors' variance does not depend on the predictors.

    Parameters
    ----------
    fit : Model or str
        A linear model, or its formula. With weights, the test is of the weighted residuals.
    varformula : str, optional
        Other terms for the variance, such as ``"~ x + I(x^2)"``. After a formula, this may be the data.
    studentize : bool
        Use Koenker's (1981) version, which does not need normal errors.
    data : table, optional

    Returns
    -------
    TestResult

    Examples
    --------
    >>> round(bptest(lm("mpg ~ wt + hp", dataset("mtcars"))).p_value, 4)
    0.6438
    """
    if is_table(varformula) and data is None:
        varformula, data = None, varformula  # type: ignore[assignment]
    if not isinstance(varformula, str | None):
        raise GlmpyError('varformula must be a formula such as "~ x".')
    inner, sample, name = _linear("bptest", fit, data)
    squares = sample.rows.collect(inner.residuals("pearson"))[sample.with_weight()] ** 2
    design = _variance_design(inner, sample, varformula, None if isinstance(fit, str) else data)
    assert isinstance(design.weighted_rows, LocalRows)
    excess = squares / squares.mean() - 1
    rows = LocalRows(Block(block.X, own) for block, own in design.weighted_rows.beside(excess))
    found = irls(Problem(rows, GAUSSIAN, design.encoding.schema.width, sample.size))
    df = found.triangle.rank - 1
    total = float(excess @ excess)
    if not (df and total):
        raise GlmpyError("bptest needs a predictor beside the intercept, and residuals that differ in size.")
    statistic = max(total - found.deviance, 0) / (total / sample.size if studentize else 2)
    method = "studentized Breusch-Pagan test" if studentize else "Breusch-Pagan test"
    return TestResult(method, name, float(special.chdtrc(df, statistic)), {"BP": statistic}, {"df": df})


def _chance_of_negative(weights: Floats) -> float:
    """That a weighted sum of squared normal numbers is below 0.

    The moment generating function is inverted along the line through its saddlepoint, which keeps a far tail's digits.
    """
    from scipy import integrate, optimize  # here, since they are slow to import

    if not weights.min() < 0 < weights.max():
        return float(weights.min() < 0)

    def log_integrand(s: complex) -> Any:
        return -np.log1p(2 * s * weights).sum() / 2 - np.log(s)

    saddle = optimize.minimize_scalar(log_integrand, bounds=(0, -0.5 / weights.min()), method="bounded").x
    peak = log_integrand(saddle)
    area = integrate.quad(lambda t: np.exp(log_integrand(saddle * (1 + 1j * t)) - peak).real, 0, np.inf, limit=200)[0]
    return float(np.clip(saddle * np.exp(peak) * area / np.pi, 0, 1))


def _exact_tails(basis: Floats, statistic: float) -> tuple[float, float]:
    if len(basis) > MOST_EXACT_ROWS:
        raise GlmpyError(f"An exact Durbin-Watson test takes up to {MOST_EXACT_ROWS:,} rows. Leave exact out.")
    differences = np.diff(np.linalg.qr(basis, mode="complete")[0][:, basis.shape[1] :], axis=0)
    weights = np.linalg.eigvalsh(differences.T @ differences) - statistic
    smaller_tail = _chance_of_negative(weights if weights.sum() > 0 else -weights)
    return (smaller_tail, 1 - smaller_tail) if weights.sum() > 0 else (1 - smaller_tail, smaller_tail)


def _normal_tails(basis: Floats, statistic: float) -> tuple[float, float]:
    """From the statistic's exact mean and variance: Durbin and Watson (1950)."""
    n, rank = basis.shape
    differences = np.diff(basis, axis=0)
    product = differences.T @ differences
    second_differences = np.diff(differences, axis=0, prepend=0, append=0)
    trace = 2 * (n - 1) - product.trace()
    trace_of_square = 2 * (3 * n - 4) - 2 * (second_differences**2).sum() + (product**2).sum()
    mean = trace / (n - rank)
    z = (statistic - mean) / math.sqrt(2 * (trace_of_square - trace * mean) / ((n - rank) * (n - rank + 2)))
    return special.ndtr(z), special.ndtr(-z)


@public(aliases={"formula": "fit"})
def dwtest(
    fit: Linear,
    order_by: str | ColumnLike | TableLike | None = None,
    alternative: Alternative = "greater",
    *,
    exact: bool | None = None,
    data: TableLike | None = None,
) -> TestResult:
    """Durbin and Watson's test of autocorrelation in the residuals.

    Parameters
    ----------
    fit : Model or str
        A linear model without weights, or its formula.
    order_by : str or array, optional
        What puts the rows in order, such as ``"~ year"``. After a formula, this may be the data.
    alternative : {"greater", "two.sided", "less"}
        The sign of the autocorrelation.
    exact : bool, optional
        By default, as in R, the p-value is exact under 100 rows, and normal from there on.
    data : table, optional

    Returns
    -------
    TestResult

    Examples
    --------
    >>> round(dwtest(lm("mpg ~ wt + hp", dataset("mtcars"))).p_value, 5)
    0.02061
    """
    if is_table(order_by) and data is None:
        order_by, data = None, order_by  # type: ignore[assignment]
    inner, sample, name = _linear("dwtest", fit, data)
    if inner.encoding.spec.weights:
        raise GlmpyError("dwtest takes a fit without weights.")
    order: Any = slice(None)
    if order_by is not None:
        keys = values_in_fitted_rows(inner, order_by, "order_by", None if isinstance(fit, str) else data)
        order = np.lexsort([numbers(key) for key in keys[::-1]])
    residuals = sample.rows.collect(inner.residuals("response"))[order]
    basis = sample.rows.collect(lambda block: block.design.times(inner.estimates.root.T)).T[order]
    statistic = float((np.diff(residuals) ** 2).sum() / (residuals**2).sum())
    side = side_of(alternative)
    is_exact = sample.size < EXACT_DURBIN_WATSON if exact is None else exact
    below, above = (_exact_tails if is_exact else _normal_tails)(basis, statistic)
    p = p_value_for(side, above, below)  # a positive autocorrelation makes the statistic small
    words = f"true autocorrelation is {_AUTOCORRELATION[side]} 0"
    return TestResult("Durbin-Watson test", name, p, {"DW": statistic}, alternative=side, hypothesis=words)


@dataclass(frozen=True, eq=False)
class BoxCox(Drawable):
    """What `boxcox` returns: the powers ``x``, their profile log-likelihoods ``y``, and any ``figure``."""

    x: Floats
    y: Floats
    figure: "Figure | None" = None

    def __repr__(self) -> str:
        return f"Box-Cox profile: the best of {len(self.x)} powers is {self.x[np.nanargmax(self.y)]:.4g}"

    def plot(self, ax: AxesLike | None = None) -> "Figure":
        """Draw the profile, with the 95% interval."""
        return plot_profile(self.x, self.y, ax)


def _profile(fit: Fit, powers: Floats, log_mean: float) -> Floats:
    """The response is taken over its geometric mean, which makes the transformation's Jacobian 1."""
    rows, root = fit.sample.weighted_rows, fit.estimates.root

    def transformed(block: Block) -> Floats:
        logs = np.log(block.y) - log_mean
        values = logs * special.exprel(np.outer(powers, logs))
        # (y ** power - 1) / power has a further constant, which only an intercept would take up.
        return values + (not fit.schema.intercept) * (log_mean * special.exprel(-powers * log_mean))[:, None]

    coefs = rows.reduce(lambda block: block.design.transpose_times(block.weighted(transformed(block)))) @ root @ root.T
    squares = rows.reduce(lambda block: block.total((transformed(block) - block.design.times(coefs)) ** 2))
    return -fit.sample.size / 2 * np.log(squares)


@public(aliases={"object": "fit"})
def boxcox(
    fit: Linear,
    lambda_: ColumnLike | TableLike | None = None,
    plotit: bool = True,
    interp: bool | None = None,
    *,
    data: TableLike | None = None,
    ax: AxesLike | None = None,
) -> BoxCox:
    """The profile log-likelihood of Box and Cox's (1964) powers of the response, as in MASS.

    Parameters
    ----------
    fit : Model or str
        A linear model of a positive response, or its formula.
    lambda_ : array, optional
        The powers; by default from -2 to 2 in steps of 0.1. After a formula, this may be the data.
    plotit : bool
    interp : bool, optional
        Use 100 powers over the same range. As in R, that is the default for a plot of fewer.
    data : table, optional
    ax : matplotlib axes, optional

    Returns
    -------
    BoxCox
        With the powers ``x``, the log-likelihoods ``y`` and the ``figure``.

    Examples
    --------
    >>> boxcox(lm("dist ~ speed", dataset("cars")), plotit=False)
    Box-Cox profile: the best of 41 powers is 0.4
    """
    if isinstance(fit, str) and is_table(lambda_) and data is None:
        lambda_, data = None, lambda_  # type: ignore[assignment]
    inner, sample, _ = _linear("boxcox", fit, data)
    y = sample.rows.collect(lambda block: block.y)[sample.with_weight()]
    if y.min() <= 0 or inner.encoding.spec.offsets:
        raise GlmpyError(
            f"boxcox needs a model without an offset, in which {inner.encoding.response.label} is positive."
        )
    powers = np.arange(-20, 21) / 10 if lambda_ is None else as_floats(lambda_, "lambda_").ravel()
    if not (len(powers) and (np.abs(powers) <= MAX_POWER).all()):
        raise GlmpyError(f"lambda_ must hold powers from {-MAX_POWER} to {MAX_POWER}.")
    if interp is None:
        interp = plotit and len(powers) < PLOTTED_POWERS
    if interp:
        powers = np.linspace(powers.min(), powers.max(), PLOTTED_POWERS)
    log_mean = float(np.log(y).mean())
    groups = np.array_split(powers, math.ceil(len(powers) / POWERS_AT_ONCE))
    result = BoxCox(powers, np.concatenate([_profile(inner, own, log_mean) for own in groups]))
    return replace(result, figure=result.plot(ax)) if plotit else result

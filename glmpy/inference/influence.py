"""Leverage and influence. Only `hat_matrix` builds an n x n matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from glmpy.arrays import Floats
from glmpy.design.sample import Labels, LocalSample, PerRow
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.estimates import Estimates
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import Need
from glmpy.limits import check_dense
from glmpy.public import public

MAX_HAT_ROWS = 20_000
LEVERAGE = (Need.ONE_PREDICTOR, Need.INDEPENDENT_ROWS, Need.OPTIMUM)
INFLUENCE = (*LEVERAGE, Need.MAXIMUM_LIKELIHOOD)


def leverage_rounding(estimates: Estimates) -> float:
    """How far below 1 rounding may leave a leverage of 1: an ulp times the squared condition number, within reason."""
    return 1e-15 * min(max(estimates.condition, 10), 1e4) ** 2


class _Model(NamedTuple):
    """What the measures need of a fit, without its rows."""

    estimates: Estimates
    information: PerRow
    deviance_residuals: PerRow
    pearson_residuals: PerRow
    deviance: float
    df: float
    fixes_dispersion: bool


@dataclass
class Influence:
    """The measures for one block's rows, each computed on first use."""

    model: _Model
    block: Block

    @cached_property
    def weights(self) -> Floats:
        """The working weights."""
        return self.model.information(self.block)[0, 0]

    @cached_property
    def hat(self) -> Floats:
        """The leverage."""
        hat = self.weights * self.model.estimates.inverse.of_rows(self.block.design)
        return np.where(hat > 1 - leverage_rounding(self.model.estimates), 1, hat)

    @cached_property
    def rest(self) -> Floats:
        """1 - hat; NaN for a row that the fit must pass through."""
        return np.where(self.hat < 1, 1 - self.hat, np.nan)

    @cached_property
    def deviance(self) -> Floats:
        """The deviance residuals."""
        return self.model.deviance_residuals(self.block)

    @cached_property
    def pearson(self) -> Floats:
        """The Pearson residuals."""
        if self.model.pearson_residuals is self.model.deviance_residuals:
            return self.deviance
        return self.model.pearson_residuals(self.block)

    @cached_property
    def sigma(self) -> Floats:
        """The residual standard error without each row."""
        left = self.model.deviance - np.nan_to_num(self.deviance**2 / self.rest)
        return np.sqrt(left / (self.model.df - 1))

    def standardised(self, type: str) -> Floats:
        """Residuals over their standard deviation or, for ``"predictive"``, as if their row were left out."""
        if type == "predictive":
            return self.pearson / self.rest
        residuals = self.pearson if type == "pearson" else self.deviance
        return residuals / np.sqrt(self.model.estimates.dispersion * self.rest)

    def studentised(self) -> Floats:
        """Williams' (1987) approximation to the likelihood residuals, which is exact for a linear model."""
        sizes = np.sqrt(self.deviance**2 + self.hat * self.pearson**2 / self.rest)
        signed = np.copysign(sizes, self.deviance)
        return signed if self.model.fixes_dispersion else signed / self.sigma

    def cooks_distance(self) -> Floats:
        """How far the coefficients move without each row."""
        estimates = self.model.estimates
        rank = np.count_nonzero(~estimates.aliased)
        return (self.pearson / self.rest) ** 2 * self.hat / (estimates.dispersion * rank)

    def dffits(self) -> Floats:
        """How far each row's fitted value moves without it."""
        return self.deviance * np.sqrt(self.hat) / (self.sigma * self.rest)

    def dfbetas(self) -> Floats:
        """How far each coefficient moves without each row."""
        root = self.model.estimates.root
        kept = root[~self.model.estimates.aliased]
        covariance_over_errors = kept @ root.T / np.linalg.norm(kept, axis=1)[:, None]
        pull = np.nan_to_num(self.deviance / self.rest) * np.sqrt(self.weights) / self.sigma
        return self.block.design.times(covariance_over_errors) * pull


def _measure(model: _Model, measure: Callable[[Influence], Floats], block: Block) -> Floats:
    return measure(Influence(model, block.packed()))


def on_blocks(fit: Fit, measure: Callable[[Influence], Floats]) -> PerRow:
    """A measure as a function of a block, which holds none of the fit's rows."""
    pearson = fit.residuals("pearson")
    deviance = pearson if Need.NORMAL_ERRORS in fit.offers() else fit.residuals("deviance")  # they are the same
    model = _Model(
        fit.estimates, fit.information(), deviance, pearson, fit.deviance, fit.df_residual, fit.fixes_dispersion
    )
    return partial(_measure, model, measure)


def _per_row(fit: Fit, measure: Callable[[Influence], Floats], columns: Labels = None) -> Any:
    result = fit.sample.per_row(on_blocks(fit, measure), columns)
    if not fit.encoding.counts.weightless:
        return result
    has_weight = fit.sample.per_row(Block.weights) != 0  # as in R, rows of zero weight are left out
    return result[has_weight.to_numpy() if isinstance(has_weight, pd.Series) else has_weight]


@public()
def hatvalues(fit: AnyFitted) -> pd.Series:
    """Each row's leverage: the diagonal of the hat matrix.

    Examples
    --------
    >>> hatvalues(lm("mpg ~ wt", dataset("mtcars"))).nlargest(1).round(3).to_dict()
    {'Lincoln Continental': 0.195}
    """
    return _per_row(unwrap(fit, "hatvalues", *LEVERAGE), lambda rows: rows.hat).fillna(0)


@public()
def rstandard(fit: AnyFitted, type: Literal["deviance", "pearson", "sd.1", "predictive"] = "deviance") -> pd.Series:
    """Residuals over their estimated standard deviation.

    Parameters
    ----------
    fit : Model
    type : {"deviance", "pearson", "predictive"}
        ``"predictive"`` gives a linear model's leave-one-out residuals.

    Examples
    --------
    >>> rstandard(lm("mpg ~ wt", dataset("mtcars"))).nlargest(1).round(3).to_dict()
    {'Fiat 128': 2.335}
    """
    return _per_row(unwrap(fit, "rstandard", *INFLUENCE), lambda rows: rows.standardised(type))


@public()
def rstudent(fit: AnyFitted) -> pd.Series:
    """Residuals over a standard deviation that is estimated without their own row.

    Examples
    --------
    >>> rstudent(lm("mpg ~ wt", dataset("mtcars"))).nlargest(1).round(3).to_dict()
    {'Fiat 128': 2.538}
    """
    return _per_row(unwrap(fit, "rstudent", *INFLUENCE), Influence.studentised)


@public()
def cooks_distance(fit: AnyFitted) -> pd.Series:
    """How far the coefficients move without each row.

    Examples
    --------
    >>> cooks_distance(lm("mpg ~ wt", dataset("mtcars"))).nlargest(1).round(3).to_dict()
    {'Chrysler Imperial': 0.532}
    """
    return _per_row(unwrap(fit, "cooks_distance", *INFLUENCE), Influence.cooks_distance)


@public()
def dffits(fit: AnyFitted) -> pd.Series:
    """How far each row's fitted value moves without that row, in standard errors.

    Examples
    --------
    >>> dffits(lm("mpg ~ wt", dataset("mtcars"))).nlargest(1).round(2).to_dict()
    {'Chrysler Imperial': 1.1}
    """
    return _per_row(unwrap(fit, "dffits", *INFLUENCE), Influence.dffits)


@public()
def dfbetas(fit: AnyFitted) -> pd.DataFrame:
    """How far each coefficient moves without each row, in standard errors.

    Examples
    --------
    >>> dfbetas(lm("mpg ~ wt", dataset("mtcars")))["wt"].idxmax()
    'Chrysler Imperial'
    """
    inner = unwrap(fit, "dfbetas", *INFLUENCE)
    if isinstance(inner.sample, LocalSample):
        check_dense(inner.sample.size, inner.rank)
    return _per_row(inner, Influence.dfbetas, inner.estimates.names[~inner.estimates.aliased])


@public()
def hat_matrix(fit: AnyFitted) -> pd.DataFrame:
    """The symmetric matrix ``W^(1/2) X (X'WX)^-1 X' W^(1/2)``, for up to 20,000 rows.

    For an unweighted `lm` it is the projection that takes the response to the fitted values.

    Examples
    --------
    >>> fit = lm("price ~ area", dataset("housing"))
    >>> bool(np.allclose(hat_matrix(fit) @ fit.y, fit.fitted))
    True
    """
    inner = unwrap(fit, "hat_matrix", *LEVERAGE)
    sample = inner.local("hat_matrix")
    root = inner.estimates.root
    if sample.frame.count > MAX_HAT_ROWS:
        raise GlmpyError(f"A hat matrix of {sample.frame.count:,} rows is too large. For its diagonal, use hatvalues.")
    basis = sample.rows.collect(on_blocks(inner, lambda rows: rows.block.design.times(root.T) * np.sqrt(rows.weights)))
    return pd.DataFrame(basis.T @ basis, sample.labels, sample.labels, copy=False)

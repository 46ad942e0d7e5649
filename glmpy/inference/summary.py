"""The summary of a fit: its numbers, unrounded. `report` turns them into R's text."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arguments import count, number
from glmpy.arrays import Array
from glmpy.design.model import LocalSample
from glmpy.distributions import pnorm, pt
from glmpy.engine.order import quantiles
from glmpy.errors import GlmpyError, listing
from glmpy.fit import Fit
from glmpy.inference import accessors, report
from glmpy.inference.guards import check_fit
from glmpy.inference.residuals import block_residuals
from glmpy.printing.markup import preformatted


def covariance_of(fit: Fit, vcov: Any) -> Array:
    """The covariance of the coefficients that are not aliased, from a matrix or a function of the fit."""
    given, kept = vcov(fit) if callable(vcov) else vcov, ~fit.aliased
    names = fit.names[kept]
    if isinstance(given, pd.DataFrame) and not isinstance(given.index, pd.RangeIndex):
        usable = given.index.is_unique and set(names) <= set(given.index) & set(given.columns)
        given = given.loc[names, names] if usable and len(given) <= len(kept) else np.empty(0)
    matrix = np.empty(0) if isinstance(given, str) else np.array(given, dtype=float)
    if matrix.shape == (len(kept), len(kept)):
        matrix = matrix[np.ix_(kept, kept)]
    if matrix.shape != (len(names), len(names)):
        raise GlmpyError(f"vcov must be a square matrix for {listing(names)}, or a function such as vcovHC.")
    return np.where(np.outer(fit.has_error[kept], fit.has_error[kept]), matrix, np.nan)


def coefficient_tests(fit: Fit, covariance: Array, df: float) -> pd.DataFrame:
    """Estimates with Wald tests: Student's with ``df`` degrees of freedom, or normal if that is infinite."""
    estimates = fit.solution.coef[~fit.aliased]
    with np.errstate(all="ignore"):
        errors = np.sqrt(covariance.diagonal())
        ratios = estimates / errors
    letter, tail = ("z", pnorm(-np.abs(ratios))) if np.isinf(df) else ("t", pt(-np.abs(ratios), df))
    headers = ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"][: 2 if fit.call.penalty else 4]
    values = np.column_stack([estimates, errors, ratios, 2 * tail])
    return pd.DataFrame(values[:, : len(headers)], fit.names[~fit.aliased], headers)


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """What `summary` returns. It also answers for the fit's own values, such as ``deviance`` and ``aic``."""

    fit: Fit
    coefficients: pd.DataFrame
    dispersion: float
    digits: int
    supplied: Array | None  # a covariance that the caller gave

    def __getattr__(self, name: str) -> Any:
        if name in ("deviance", "null_deviance", "df_residual", "df_null", "aic", "iter", "family", "theta", "edf"):
            return getattr(self.fit, name)
        raise AttributeError(f"A summary has no '{name}'.")

    def __repr__(self) -> str:
        return report.summary_text(self)

    def _repr_html_(self) -> str:
        return preformatted(repr(self))

    @property
    def aliased(self) -> pd.Series:
        """Which coefficients are not defined because of singularities."""
        return pd.Series(self.fit.aliased, self.fit.names)

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        """The inverse of X'WX."""
        names = self.coefficients.index
        return pd.DataFrame(covariance_of(self.fit, self.fit.covariance(1.0)), names, names)

    @property
    def cov_scaled(self) -> pd.DataFrame:
        """`cov_unscaled` times the dispersion."""
        return self.cov_unscaled * self.dispersion

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return accessors.sigma(self.fit)

    @property
    def _slopes(self) -> float:
        return self.fit.edf - self.fit.schema.terms.intercept

    @property
    def r_squared(self) -> float:
        """The share of the null deviance that the model explains."""
        if not self._slopes:
            return 0.0
        return max(1 - self.fit.deviance / self.fit.null_deviance, 0.0) if self.fit.null_deviance else np.nan

    @property
    def adj_r_squared(self) -> float:
        """`r_squared`, with each sum of squares over its degrees of freedom."""
        fit = self.fit
        return 1 - (1 - self.r_squared) * fit.df_null / fit.df_residual if fit.df_residual else np.nan

    @property
    def fstatistic(self) -> pd.Series | None:
        """The F test of all slopes, as ``value``, ``numdf`` and ``dendf``; a Wald test if ``vcov`` was given."""
        fit = self.fit
        if not self._slopes or fit.call.penalty:
            return None
        with np.errstate(all="ignore"):
            value: Any = max(fit.null_deviance - fit.deviance, 0) / np.float64(self.sigma) ** 2
            if self.supplied is not None:
                slopes = slice(int(fit.schema.terms.intercept), None)
                value = wald(self.coefficients["Estimate"].to_numpy()[slopes], self.supplied[slopes, slopes])
        return pd.Series([value / self._slopes, self._slopes, fit.df_residual], ["value", "numdf", "dendf"])

    @cached_property
    def residual_digest(self) -> tuple[list[str], Array]:
        """The weighted residuals' quartiles or, for a very small fit, the residuals themselves."""
        fit, sample = self.fit, self.fit.sample
        work = partial(block_residuals, fit.family, fit.solution.coef, "pearson")
        if fit.df_residual <= 5 and isinstance(sample, LocalSample):
            frame = sample.frame
            labels = frame.labels(frame.rows)
            unnamed = frame.labels(None).equals(pd.RangeIndex(frame.size))  # R numbers such rows from 1
            return [str(label + 1 if unnamed else label) for label in labels], sample.collect(work)
        size = fit.encoding.size + fit.encoding.weightless
        return ["Min", "1Q", "Median", "3Q", "Max"], quantiles(sample.rows, work, size, np.linspace(0, 1, 5))


def wald(estimates: Array, covariance: Array) -> float:
    """The Wald statistic for all of some estimates being zero; NaN if their covariance is singular."""
    scale = np.sqrt(covariance.diagonal())
    if not (np.isfinite(covariance).all() and scale.all()):
        return np.nan
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    return float(((estimates / scale) @ vectors) ** 2 @ (1 / values)) if values[0] > 1e-14 else np.nan


def summary(fit: Fit, dispersion: float | None = None, vcov: Any = None, digits: int = 4) -> Summary:
    """R's summary of a fit.

    Parameters
    ----------
    fit : Model
    dispersion : float, optional
        A known dispersion, which gives z tests.
    vcov : DataFrame or callable, optional
        Another covariance for the standard errors, such as `vcovHC`.
    digits : int
        How many significant digits to print.

    Returns
    -------
    Summary
        Its ``str`` and ``repr`` are R's text. It holds the unrounded ``coefficients``, ``cov_unscaled``,
        ``dispersion``, ``sigma``, ``r_squared``, ``adj_r_squared``, ``fstatistic``, ``deviance`` and ``aic``.

    Examples
    --------
    >>> summary(glm("am ~ wt", dataset("mtcars"), "binomial")).coefficients.round(3)
                 Estimate  Std. Error  z value  Pr(>|z|)
    (Intercept)    12.040       4.510    2.670     0.008
    wt             -4.024       1.436   -2.801     0.005
    """
    check_fit(fit, "summary")
    scale = fit.dispersion if dispersion is None else number(dispersion, "dispersion", above=0)
    covariance = covariance_of(fit, fit.covariance(scale) if vcov is None else vcov)
    df = np.inf if dispersion is not None or fit.call.dispersion_is_one else fit.df_residual
    table = coefficient_tests(fit, covariance, df)
    return Summary(fit, table, scale, count(digits, "digits", most=15), None if vcov is None else covariance)

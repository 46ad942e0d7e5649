"""The summary of a fit: its numbers, unrounded, and R's text."""

import math
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
import pandas as pd

from glmpy.arguments import ColumnLike, Digits, Positive, TableLike
from glmpy.classical.describe import ColumnSummary, TableSummary, describe
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, Fitted, unwrap
from glmpy.fit.needs import Need
from glmpy.fit.records import SummaryParts
from glmpy.inference.covariance import Covariance, partial_covariance
from glmpy.inference.residuals import residuals
from glmpy.printing.layout import for_console, matrix, with_notes
from glmpy.printing.markup import Printed
from glmpy.public import public

_OF_THE_FIT = ("deviance", "null_deviance", "df_residual", "df_null", "aic", "iter", "family", "theta", "edf", "call")


def _triangle_lines(correlation: pd.DataFrame) -> list[str]:
    """What is below the diagonal, to two decimals and left-aligned, as R prints it."""
    texts = np.char.mod("%.2f", correlation.to_numpy().round(2) + 0.0)
    width = max(map(len, texts.flat))
    names = list(correlation.index)
    below = np.where(np.tri(len(texts), k=-1, dtype=bool), np.char.rjust(texts, width), "")
    columns = below[1:, :-1].T.tolist()
    return matrix(names[1:], names[:-1], columns, left=True)


@dataclass(frozen=True, repr=False, eq=False)
class Summary(Printed):
    """What `summary` returns. It also answers for the fit's own values, such as ``deviance`` and ``aic``."""

    fit: AnyFitted
    _parts: SummaryParts

    _described_as = "a summary"

    @property
    def _inner(self) -> Fit:
        return unwrap(self.fit)

    def __getattr__(self, name: str) -> Any:
        if name not in _OF_THE_FIT:
            raise AttributeError(f"A summary has no '{name}'.")
        return getattr(self.fit, name)

    def __repr__(self) -> str:
        notes = self._inner.summary_notes()
        if self._parts.covariance is not None:
            notes.append("the standard errors and tests use the covariance that was given as vcov.")
        lines = self._inner.summary_lines(self._parts)
        if self._parts.correlation and self._inner.rank > 1:
            lines += self._correlation_lines(after_blank=not lines[-1])
        return for_console(with_notes(lines, notes))

    def _correlation_lines(self, after_blank: bool) -> list[str]:
        lines = ["Correlation of Coefficients:", *_triangle_lines(self.correlation), ""]
        return lines if after_blank else ["", *lines]

    @property
    def df(self) -> tuple[int, float, int]:
        """The rank, the residual degrees of freedom, and the number of coefficients."""
        return self._inner.rank, self._inner.df_residual, len(self._inner.estimates.names)

    @property
    def residuals(self) -> pd.Series:
        """The Pearson residuals, which for a linear model are the weighted ones."""
        return residuals(self.fit, "pearson")

    @property
    def deviance_resid(self) -> pd.Series:
        """The deviance residuals."""
        return residuals(self.fit, "deviance")

    @property
    def correlation(self) -> pd.DataFrame:
        """That of the estimates."""
        given = self._parts.covariance
        covariance = self.cov_unscaled if given is None else self._inner.estimates.without_aliased(given)
        errors = np.sqrt(np.diag(covariance))
        return covariance / np.outer(errors, errors)

    @property
    def coefficients(self) -> pd.DataFrame:
        """The estimates that are not aliased, with their tests; for `multinom`, as in R, the estimates alone."""
        return self._inner.summary_coefficients(self._parts.tests).copy()

    @property
    def standard_errors(self) -> Any:
        """The standard errors, in the shape of the fit's ``coef``."""
        return self._inner.labelled(self._parts.errors.copy())

    @property
    def dispersion(self) -> float:
        """The fit's, or the one that was given."""
        return self._parts.dispersion

    @property
    def aliased(self) -> pd.Series:
        """Which coefficients are not defined because of singularities."""
        return pd.Series(self._inner.estimates.aliased, self._inner.estimates.names, copy=True)

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        """The inverse of X'WX."""
        estimates = self._inner.estimates
        return estimates.without_aliased(estimates.covariance(1.0))

    @property
    def cov_scaled(self) -> pd.DataFrame:
        """`cov_unscaled` times the dispersion."""
        return self.cov_unscaled * self.dispersion

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return math.sqrt(self.fit.dispersion)

    @property
    def r_squared(self) -> float:
        """The share of the null deviance that the model explains."""
        return self._inner.r_squared

    @property
    def adj_r_squared(self) -> float:
        """`r_squared`, with each sum of squares over its degrees of freedom."""
        return self._inner.adj_r_squared

    @property
    def fstatistic(self) -> pd.Series | None:
        """The F test of all slopes, as ``value``, ``numdf`` and ``dendf``; a Wald test if ``vcov`` was given."""
        test = self._inner.f_statistic(self._parts.covariance)
        return None if test is None else pd.Series(test, ["value", "numdf", "dendf"], dtype=float)


def summary_parts(
    fit: AnyFitted, dispersion: float | None = None, vcov: Covariance | None = None, digits: int | None = None
) -> SummaryParts:
    """The coefficients' tests, under the fit's own covariance or another."""
    inner = unwrap(fit)
    estimates = inner.estimates
    covariance = None if vcov is None else partial_covariance(fit, vcov)
    errors = estimates.errors(dispersion) if covariance is None else estimates.errors_from(covariance)
    if inner.refusal(Need.TESTS):
        tests = estimates.wald_tests(errors, estimates.df).iloc[:, :2]
    elif dispersion is None and vcov is None:
        tests = inner.coefficient_tests()
    else:
        tests = estimates.wald_tests(errors, estimates.df if dispersion is None else math.inf)
    return SummaryParts(tests, errors, dispersion or estimates.dispersion, digits, covariance)


@overload
def summary(
    fit: AnyFitted,
    dispersion: float | None = None,
    vcov: Covariance | None = None,
    digits: int | None = None,
    correlation: bool = False,
) -> Summary: ...
@overload
def summary(fit: TableLike | ColumnLike, *, digits: int | None = None) -> TableSummary | ColumnSummary: ...
@public(aliases={"object": "fit"})
def summary(
    fit: AnyFitted | TableLike | ColumnLike,
    dispersion: Positive | None = None,
    vcov: Covariance | None = None,
    digits: Digits | None = None,
    correlation: bool = False,
) -> Summary | TableSummary | ColumnSummary:
    """R's summary of a fit, a table or a column.

    Parameters
    ----------
    fit : Model, table or column
    dispersion : float, optional
        A known dispersion, which gives z tests.
    vcov : optional
        Another covariance, as for `coeftest`.
    digits : int, optional
        How many significant digits to print; by default R's number for the model.
    correlation : bool
        Print the correlation of the estimates too.

    Returns
    -------
    Summary
        Its ``str`` and ``repr`` are R's text. It holds the unrounded ``coefficients``, ``cov_unscaled``,
        ``dispersion``, ``sigma``, ``r_squared``, ``adj_r_squared``, ``fstatistic``, ``deviance`` and ``aic``.
        For a table, a DataFrame of R's text; for a column, a Series.

    Examples
    --------
    >>> summary(glm("am ~ wt", dataset("mtcars"), "binomial")).coefficients.round(3)
                 Estimate  Std. Error  z value  Pr(>|z|)
    (Intercept)    12.040       4.510    2.670     0.008
    wt             -4.024       1.436   -2.801     0.005
    """
    if isinstance(fit, Fitted):
        return Summary(fit, summary_parts(fit, dispersion, vcov, digits)._replace(correlation=correlation))
    if dispersion is not None or vcov is not None or correlation:
        raise GlmpyError("dispersion, vcov and correlation are for the summary of a fit.")
    return describe(fit, digits)

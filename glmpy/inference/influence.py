"""Leverage, influence and collinearity. Only `hat_matrix` builds an n x n matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arguments import choose
from glmpy.arrays import Array
from glmpy.engine.rows import Block
from glmpy.engine.triangle import qr
from glmpy.errors import GlmpyError, listing, warn
from glmpy.families.family import Family
from glmpy.fit import Fit
from glmpy.inference.guards import check_classical, check_finished
from glmpy.inference.residuals import block_residuals
from glmpy.solvers.problem import Solution, weights_at

MAX_HAT_ROWS = 20_000


@dataclass
class Influence:
    """The measures for one block's rows, each computed on first use."""

    family: Family
    solution: Solution
    dispersion: float
    df: float
    block: Block

    @cached_property
    def weights(self) -> Any:
        return weights_at(self.family, self.solution.weighted_at, self.block)

    @cached_property
    def hat(self) -> Array:
        hat = self.weights * self.block.X.packed().squared_norms(self.solution.triangle.whitener)
        rounding = np.clip(1e-15 * self.solution.triangle.condition**2, 1e-13, 1e-7)
        return np.where(hat > 1 - rounding, 1, hat)

    @cached_property
    def rest(self) -> Array:
        """1 - hat; NaN for a row that the fit must pass through."""
        return np.where(self.hat < 1, 1 - self.hat, np.nan)

    @cached_property
    def deviance(self) -> Array:
        return block_residuals(self.family, self.solution.coef, "deviance", self.block)

    @cached_property
    def pearson(self) -> Array:
        if self.family.is_least_squares:
            return self.deviance
        return block_residuals(self.family, self.solution.coef, "pearson", self.block)

    @cached_property
    def sigma(self) -> Array:
        """The residual standard error without each row."""
        left = self.solution.deviance - np.nan_to_num(self.deviance**2 / self.rest)
        return np.sqrt(left / (self.df - 1))

    def standardised(self, type: str) -> Array:
        if type == "predictive":
            return self.pearson / self.rest
        return (self.pearson if type == "pearson" else self.deviance) / np.sqrt(self.dispersion * self.rest)

    def studentised(self) -> Array:
        size = np.sqrt(self.deviance**2 + self.hat * self.pearson**2 / self.rest)
        return np.copysign(size, self.deviance) / (1 if self.family.name in ("binomial", "poisson") else self.sigma)

    def cook(self) -> Array:
        return (self.pearson / self.rest) ** 2 * self.hat / (self.dispersion * len(self.solution.triangle.kept))

    def dffits(self) -> Array:
        return self.deviance * np.sqrt(self.hat) / (self.sigma * self.rest)

    def dfbetas(self) -> Array:
        T = self.solution.triangle.whitener
        own = T[self.solution.triangle.kept]
        scaled = own @ T.T / np.linalg.norm(own, axis=1)[:, None]
        pull = np.nan_to_num(self.deviance / self.rest) * np.sqrt(self.weights) / self.sigma
        return self.block.X.packed().times(scaled) * pull


def on_blocks(fit: Fit, measure: Callable[[Influence], Array]) -> Callable[[Block], Array]:
    """A measure as a function of a block, which holds none of the fit's rows."""
    facts = fit.family, fit.solution, fit.dispersion, fit.df_residual
    return lambda block: measure(Influence(*facts, block.packed()))


def _per_row(fit: Fit, verb: str, measure: Callable[[Influence], Array], columns: Any = None) -> Any:
    (check_finished if verb == "hatvalues" else check_classical)(fit, verb)
    result = fit.sample.per_row(on_blocks(fit, measure), columns)
    if not fit.encoding.weightless:
        return result
    keep = fit.prior_weights != 0  # as in R, rows of zero weight are left out
    return result[keep.to_numpy() if isinstance(keep, pd.Series) else keep]


def hatvalues(fit: Fit) -> pd.Series:
    """Each row's leverage: the diagonal of the hat matrix.

    Examples
    --------
    >>> hatvalues(lm("mpg ~ wt", dataset("mtcars"))).nlargest(1).round(3).to_dict()
    {'Lincoln Continental': 0.195}
    """
    return _per_row(fit, "hatvalues", lambda rows: rows.hat).fillna(0)


def rstandard(fit: Fit, type: str = "deviance") -> pd.Series:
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
    kind = choose(type, ("deviance", "pearson", "sd.1", "predictive"), "type")
    return _per_row(fit, "rstandard", lambda rows: rows.standardised(kind))


def rstudent(fit: Fit) -> pd.Series:
    """Residuals over a standard deviation that is estimated without their own row.

    Examples
    --------
    >>> rstudent(lm("mpg ~ wt", dataset("mtcars"))).nlargest(1).round(3).to_dict()
    {'Fiat 128': 2.538}
    """
    return _per_row(fit, "rstudent", Influence.studentised)


def cooks_distance(fit: Fit) -> pd.Series:
    """How far the coefficients move without each row.

    Examples
    --------
    >>> cooks_distance(lm("mpg ~ wt", dataset("mtcars"))).nlargest(1).round(3).to_dict()
    {'Chrysler Imperial': 0.532}
    """
    return _per_row(fit, "cooks_distance", Influence.cook)


def dffits(fit: Fit) -> pd.Series:
    """How far each row's fitted value moves without that row, in standard errors.

    Examples
    --------
    >>> dffits(lm("mpg ~ wt", dataset("mtcars"))).nlargest(1).round(2).to_dict()
    {'Chrysler Imperial': 1.1}
    """
    return _per_row(fit, "dffits", Influence.dffits)


def dfbetas(fit: Fit) -> pd.DataFrame:
    """How far each coefficient moves without each row, in standard errors.

    Examples
    --------
    >>> dfbetas(lm("mpg ~ wt", dataset("mtcars")))["wt"].idxmax()
    'Chrysler Imperial'
    """
    return _per_row(fit, "dfbetas", Influence.dfbetas, fit.names[~fit.aliased])


def hat_matrix(fit: Fit) -> pd.DataFrame:
    """The symmetric matrix ``W^(1/2) X (X'WX)^-1 X' W^(1/2)``, for up to 20,000 rows.

    For an unweighted `lm` it is the projection that takes the response to the fitted values.

    Examples
    --------
    >>> fit = lm("price ~ area", dataset("housing"))
    >>> bool(np.allclose(hat_matrix(fit) @ fit.y, fit.fitted))
    True
    """
    sample, T = fit.local("hat_matrix"), fit.solution.triangle.whitener
    if sample.frame.count > MAX_HAT_ROWS:
        raise GlmpyError(f"A hat matrix of {sample.frame.count:,} rows is too large. For its diagonal, use hatvalues.")
    basis = sample.collect(on_blocks(fit, lambda rows: rows.block.X.packed().times(T.T) * np.sqrt(rows.weights)))
    labels = sample.frame.labels(sample.frame.rows)
    return pd.DataFrame(basis.T @ basis, labels, labels, copy=False)


def vif(fit: Fit) -> pd.Series | pd.DataFrame:
    """Variance inflation factors, as car's.

    Returns
    -------
    Series or DataFrame
        If a term has several columns, the generalised form: ``GVIF``, ``Df`` and ``GVIF^(1/(2*Df))``.

    Examples
    --------
    >>> vif(lm("mpg ~ wt + hp + qsec", dataset("mtcars"))).round(2).to_dict()
    {'wt': 2.53, 'hp': 4.92, 'qsec': 2.87}
    """
    check_classical(fit, "vif")
    terms = fit.schema.terms
    if not fit.has_error.all():
        raise GlmpyError(
            f"vif is infinite for {listing(fit.names[~fit.has_error])}: aliased, or with no finite estimate."
        )
    if len(terms.terms) < 2:
        raise GlmpyError("vif needs a model with at least two terms.")
    if not terms.intercept:
        warn("The model has no intercept, so its variance inflation factors may not be sensible.")
    # A term's factor is the volume of its errors, over what that would be with only the intercept beside it.
    triangle, first = fit.solution.triangle, int(terms.intercept)

    def log_volume(columns: Array) -> float:
        return 2 * np.log(np.abs(qr(columns).diagonal())).sum()

    spans = [slice(span.start, span.stop) for span in fit.schema.spans]
    factors = np.exp([log_volume(triangle.whitener[own].T) + log_volume(triangle.R[first:, own]) for own in spans])
    df = np.array([len(span) for span in fit.schema.spans])
    if (df == 1).all():
        return pd.Series(factors, terms.labels)
    return pd.DataFrame({"GVIF": factors, "Df": df, "GVIF^(1/(2*Df))": factors ** (0.5 / df)}, terms.labels)

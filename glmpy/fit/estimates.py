"""What a fit has found, apart from its rows: all that Wald inference, tables and predictions need."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from glmpy.arrays import Floats, Mask, Positions
from glmpy.engine.inverse import Inverse
from glmpy.engine.matrix import Packed
from glmpy.engine.parameters import Parameters
from glmpy.limits import MAX_COLUMNS
from glmpy.printing.frames import NamedMatrix
from glmpy.tails import critical_value, two_sided_p

NOT_ESTIMABLE = 1e-6  # of a typical row: a prediction that moves more along a null vector depends on the aliasing
SINGULAR = 1e-14  # an eigenvalue of a correlation matrix below this is rounding


@lru_cache(maxsize=64)
def _index(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(list(names), dtype="str")


def name_index(names: Sequence[str]) -> pd.Index:
    """Names as an Index. Making one takes a twentieth of a small fit, so loops over the same model share it."""
    return _index(tuple(names)).view()


@dataclass(frozen=True, eq=False)
class Estimates:
    """The parameters' values, with their covariance ``dispersion * inverse``."""

    names: pd.Index
    values: Floats  # zero where aliased
    parameters: Parameters  # where each stands in the linear predictors
    inverse: Inverse  # of the information
    dispersion: float
    df: float  # of the tests; infinite for z tests
    aliased: Mask
    null: Floats | None  # directions that change no fitted row: one for each aliased parameter, or for all empty cells
    runs_off: Positions  # +1 or -1 for a parameter with no finite estimate, else 0
    is_finished: bool  # false if the solver stopped short
    condition: float  # of the design, which says how many digits to trust

    @property
    def root(self) -> Floats:
        """A matrix whose product with its own transpose is the unscaled covariance."""
        return self.inverse.root

    @cached_property
    def has_error(self) -> Mask:
        """Which parameters have a standard error: those estimated at a finite optimum."""
        return ~self.aliased & (self.runs_off == 0) & self.is_finished

    @property
    def reported(self) -> Floats:
        """The values, with NaN where aliased."""
        return np.where(self.aliased, np.nan, self.values)

    def errors(self, dispersion: float | None = None) -> Floats:
        """The standard errors, perhaps under another dispersion."""
        scale = self.dispersion if dispersion is None else dispersion
        return np.where(self.has_error, np.sqrt(scale * self.inverse.variances), np.nan)

    @cached_property
    def covaried(self) -> Positions:
        """The parameters that a covariance matrix has: all, or if they are too many, all but the largest factor's."""
        diagonal = self.inverse.diagonal
        if len(self.values) <= MAX_COLUMNS or diagonal is None or self.inverse.removed is not None:
            return np.arange(len(self.values))
        return np.flatnonzero((diagonal == 0) & ~self.aliased)

    @property
    def is_all_covaried(self) -> bool:
        """Whether a covariance matrix has every parameter."""
        return len(self.covaried) == len(self.values)

    def masked(self, covariance: Floats) -> Floats:
        """A covariance, with NaN for the parameters that have no standard error."""
        has_error = self.has_error[self.covaried]
        return np.where(np.outer(has_error, has_error), covariance, np.nan)

    def covariance(self, dispersion: float | None = None) -> Floats:
        """The covariance, perhaps under another dispersion."""
        scale = self.dispersion if dispersion is None else dispersion
        inverse = self.inverse if self.is_all_covaried else Inverse(self.inverse.added[self.covaried])
        return self.masked(scale * inverse.matrix())

    def errors_from(self, covariance: Floats) -> Floats:
        """The standard errors; NaN for a negative variance, which clustering in two ways can give."""
        errors = np.full(len(self.values), np.nan)
        with np.errstate(invalid="ignore"):
            errors[self.covaried] = np.sqrt(covariance.diagonal())
        return errors

    def lack_variance(self, covariance: Floats) -> Mask:
        """The parameters of which a covariance says nothing."""
        lacks = np.ones(len(self.values), dtype=bool)
        lacks[self.covaried] = np.isnan(covariance.diagonal())
        return lacks

    def without_aliased(self, covariance: Floats) -> pd.DataFrame:
        """A covariance as a labelled table of the parameters that are not aliased."""
        kept = ~self.aliased[self.covaried]
        names = self.names[self.covaried[kept]]
        return NamedMatrix(covariance[np.ix_(kept, kept)], names, names)

    def in_columns(self, columns: Positions | range) -> Positions:
        """The parameters that multiply some columns of the design, such as a term's."""
        return np.flatnonzero(np.isin(self.parameters.column, columns))

    def inestimable(self, X: Packed) -> Mask:
        """The rows whose prediction depends on which of some aliased columns was dropped."""
        if self.null is None:
            return np.zeros(X.size, dtype=bool)
        return np.abs(self.parameters.images(X, self.null)).max(axis=(0, 1)) > NOT_ESTIMABLE

    def wald_tests(self, errors: Floats, df: float) -> pd.DataFrame:
        """The table of the estimates that are not aliased, each tested against zero."""
        with np.errstate(all="ignore"):
            return self.test_table(errors, self.values / errors, df)

    def test_table(self, errors: Floats, statistics: Floats, df: float) -> pd.DataFrame:
        """The same table for any t or z statistics."""
        letter = "z" if math.isinf(df) else "t"
        kept = ~self.aliased
        values = np.column_stack([self.values, errors, statistics, two_sided_p(statistics, df)])
        headers = ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]
        return NamedMatrix(values[kept], self.names[kept], headers)

    def wald_limits(self, errors: Floats, level: float, df: float) -> Floats:
        """Each estimate, less and plus a quantile times its standard error."""
        reach = critical_value(level, df)
        return self.reported[:, None] + np.outer(errors, [-reach, reach])


def wald_statistic(values: Floats, covariance: Floats) -> float:
    """The statistic for all of some estimates being zero; NaN if their covariance is singular."""
    if not len(values):
        return 0.0
    if not (np.isfinite(covariance).all() and (covariance.diagonal() > 0).all()):
        return math.nan
    errors = np.sqrt(covariance.diagonal())
    variances, axes = np.linalg.eigh(covariance / errors / errors[:, None])
    if variances[0] <= SINGULAR:
        return math.nan
    return float(((values / errors) @ axes) ** 2 @ (1 / variances))

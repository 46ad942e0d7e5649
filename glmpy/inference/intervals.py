"""Confidence intervals for coefficients."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import Level, as_list, is_number, unchecked
from glmpy.arrays import Floats, Positions
from glmpy.errors import GlmpyError, describe, suggest
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import Need
from glmpy.inference.covariance import Covariance, partial_covariance
from glmpy.printing.frames import NamedMatrix
from glmpy.printing.numbers import format_number
from glmpy.public import public

Coefficients: TypeAlias = Annotated[str | int | Sequence[str | int] | Positions, unchecked]


class HasIntervals(ABC):
    """A table that `confint` can give intervals for."""

    _described_as = "a result of emmeans"

    @abstractmethod
    def confint(self, level: float = 0.95) -> pd.DataFrame:
        """The table with its intervals."""


def choose_coefficients(names: pd.Index, parm: Coefficients | None) -> Positions:
    """The positions of coefficients that are given by name or by position. A name may belong to several."""
    if parm is None:
        return np.arange(len(names))
    chosen: list[int] = []
    for key in as_list(parm):
        if isinstance(key, str) and key in names:
            chosen += np.flatnonzero(names == key).tolist()
        elif is_number(key) and key in range(len(names)):
            chosen.append(range(len(names)).index(key))
        else:
            hint = " For the confidence level, write level=." if isinstance(key, float) else suggest(str(key), names)
            raise GlmpyError(f"The fit has no coefficient {describe(key)}.{hint}")
    return np.array(chosen, dtype=int)


def limits_table(limits: Floats, names: pd.Index | list[str], level: float) -> pd.DataFrame:
    """Both limits, under R's headers such as ``2.5 %``."""
    lower = float(format_number(50 * (1 - level), 3))
    decimals = len(f"{lower:.12f}".rstrip("0").partition(".")[2])
    return NamedMatrix(limits, names, [f"{50 * (1 + side * level):.{decimals}f} %" for side in (-1, 1)])


def limits_of(fit: AnyFitted, chosen: Positions, level: float, vcov: Covariance | None) -> Floats:
    """Both limits of some of a fit's estimates: its own, or Wald's under another covariance."""
    inner = unwrap(fit, "confint", Need.OPTIMUM, Need.INTERVALS)
    if vcov is None:
        return inner.intervals(chosen, level)
    errors = inner.estimates.errors_from(partial_covariance(fit, vcov))
    return inner.estimates.wald_limits(errors, level, inner.robust_df)[chosen]


@public()
def confint(
    fit: AnyFitted | HasIntervals, parm: Coefficients | None = None, level: Level = 0.95, vcov: Covariance | None = None
) -> pd.DataFrame:
    """Confidence intervals: by profile likelihood for a glm, and from Student's t for `lm`.

    Under separation a limit may be infinite. Firth's fit profiles its penalised likelihood, and a fit
    with a prior gives the Laplace approximation to the posterior interval.

    Parameters
    ----------
    fit : Model
        Or a result of `emmeans`, `pairs` or `contrast`.
    parm : str, int or list, optional
        Coefficients, by name or by 0-based position.
    level : float
    vcov : optional
        Another covariance, as for `coeftest`. The intervals are then Wald's, as in lmtest's ``coefci``.

    Examples
    --------
    >>> confint(glm("am ~ wt", dataset("mtcars"), "binomial")).round(2)
                 2.5 %  97.5 %
    (Intercept)   5.21   23.63
    wt           -7.70   -1.83
    """
    if isinstance(fit, HasIntervals):
        if parm is not None or vcov is not None:
            raise GlmpyError("parm and vcov are for a fit. Pass vcov to emmeans.")
        return fit.confint(level)
    inner = unwrap(fit)
    names = inner.estimates.names
    shown = inner.coefficients[inner.is_shown[inner.coefficients]]
    chosen = shown if parm is None else choose_coefficients(names, parm)
    return limits_table(limits_of(fit, chosen, level, vcov), names[chosen], level)


@public()
def confint_default(fit: AnyFitted, parm: Coefficients | None = None, level: Level = 0.95) -> pd.DataFrame:
    """Wald intervals: each estimate, plus and minus a normal quantile times its standard error.

    Parameters
    ----------
    fit, parm, level
        As for `confint`.

    Examples
    --------
    >>> confint_default(glm("am ~ wt", dataset("mtcars"), "binomial"), "wt").round(2)
        2.5 %  97.5 %
    wt  -6.84   -1.21
    """
    inner = unwrap(fit, "confint_default", Need.OPTIMUM, Need.INTERVALS)
    estimates = inner.estimates
    chosen = np.flatnonzero(inner.is_shown) if parm is None else choose_coefficients(estimates.names, parm)
    limits = estimates.wald_limits(estimates.errors(), level, math.inf)
    return limits_table(limits[chosen], estimates.names[chosen], level)

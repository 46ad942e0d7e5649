"""The p-values and critical values that glmpy's own tests need, on ``scipy.special``, which is quick to import."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from glmpy.arrays import Floats


def two_sided_p(statistic: ArrayLike, df: float | Floats) -> Floats:
    """Of Student's t, or of the normal if ``df`` is infinite."""
    below = -np.abs(statistic)
    return 2 * (special.ndtr(below) if isinstance(df, float) and math.isinf(df) else special.stdtr(df, below))


def critical_value(level: float, df: float = math.inf) -> float:
    """How many standard errors a two-sided interval reaches."""
    upper = (1 + level) / 2
    return float(special.ndtri(upper) if math.isinf(df) else special.stdtrit(df, upper))


def chi_squared_p(change: Floats, df: Floats) -> Floats:
    """The p-value of a change in deviance, in either direction; NaN where no test is possible."""
    with np.errstate(invalid="ignore"):
        statistic = change * np.sign(df)
        return np.where((df != 0) & (statistic >= 0), special.chdtrc(np.abs(df), np.abs(statistic)), np.nan)


def f_test(change: Floats, df: Floats, scale: Floats | float, scale_df: Floats | float) -> tuple[Floats, Floats]:
    """The F statistic of a change in deviance, and its p-value."""
    with np.errstate(all="ignore"):
        statistic = change / df / scale
        statistic = np.where((df != 0) & (statistic >= 0), statistic, np.nan)
        if np.isinf(scale_df).all():
            return statistic, chi_squared_p(statistic * df, df)
        return statistic, special.fdtrc(np.abs(df), scale_df, statistic)


def f_p(statistic: float, df: float, error_df: float) -> float:
    """The p-value of an F statistic."""
    return float(special.fdtrc(df, error_df, statistic))


def wald_columns(statistics: Floats, df: Floats, test: str, error_df: Floats | float) -> dict[str, Floats]:
    """Wald statistics with their p-values, as an ``"F"`` or a ``"Chisq"`` test, under R's headers."""
    if test == "F":
        return dict(zip(("F", "Pr(>F)"), f_test(statistics, df, 1.0, error_df)))
    return {"Chisq": np.where(df > 0, statistics, np.nan), "Pr(>Chisq)": chi_squared_p(statistics, df)}

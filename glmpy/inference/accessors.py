"""R's accessor functions."""

import math
from collections.abc import Callable
from typing import Literal, overload

import pandas as pd

from glmpy.arguments import NonNegative
from glmpy.errors import warn
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, Fitted, Shape, unwrap
from glmpy.fit.needs import Need
from glmpy.inference.comparable import check_same_likelihood, check_same_rows
from glmpy.inference.summary import Summary
from glmpy.printing.numbers import format_number
from glmpy.public import public


@overload
def coef(fit: Fitted[Shape]) -> Shape: ...
@overload
def coef(fit: Summary) -> pd.DataFrame: ...
@public()
def coef(fit: AnyFitted | Summary) -> pd.Series | pd.DataFrame:
    """The coefficients of a fit, or the coefficient table of a summary.

    Examples
    --------
    >>> coef(lm("mpg ~ wt", dataset("mtcars"))).round(3).to_dict()
    {'(Intercept)': 37.285, 'wt': -5.344}
    """
    return fit.coefficients if isinstance(fit, Summary) else fit.coef


@public()
def vcov(fit: AnyFitted) -> pd.DataFrame:
    """The covariance of the coefficients; NaN for aliased ones.

    Examples
    --------
    >>> vcov(lm("mpg ~ wt", dataset("mtcars"))).round(3)
                 (Intercept)     wt
    (Intercept)        3.525 -1.006
    wt                -1.006  0.313
    """
    return fit.vcov


@public()
def fitted(fit: Fitted[Shape]) -> Shape:
    """The fitted means, with the data's index.

    Examples
    --------
    >>> fitted(lm("mpg ~ wt", dataset("mtcars"))).round(2).head(2).to_dict()
    {'Mazda RX4': 23.28, 'Mazda RX4 Wag': 21.92}
    """
    return fit.fitted


@public()
def deviance(fit: AnyFitted | Summary) -> float:
    """The residual deviance; for `lm`, the residual sum of squares.

    Examples
    --------
    >>> round(deviance(lm("mpg ~ wt", dataset("mtcars"))), 2)
    278.32
    """
    return fit.deviance


@public()
def df_residual(fit: AnyFitted | Summary) -> float:
    """The residual degrees of freedom.

    Examples
    --------
    >>> df_residual(lm("mpg ~ wt", dataset("mtcars")))
    30
    """
    return fit.df_residual


@public()
def nobs(fit: AnyFitted) -> float:
    """The number of fitted rows with a positive weight; for `multinom`, as in nnet, their total weight.

    Examples
    --------
    >>> nobs(lm("Ozone ~ Wind", dataset("airquality")))
    116
    """
    return unwrap(fit).nobs


@public()
def sigma(fit: AnyFitted | Summary) -> float:
    """The root of the dispersion: for `lm`, the residual standard error.

    Examples
    --------
    >>> round(sigma(lm("mpg ~ wt", dataset("mtcars"))), 3)
    3.046
    """
    return math.sqrt(fit.dispersion)


class LogLik(float):
    """A float that also knows its ``df`` and ``nobs``."""

    df: float
    nobs: float

    def __repr__(self) -> str:
        return f"'log Lik.' {format_number(self)} (df={format_number(self.df)})"


@public()
def logLik(fit: AnyFitted) -> LogLik:
    """The log-likelihood: a float, with the number of parameters as ``.df``. NaN for a quasi family.

    Examples
    --------
    >>> logLik(lm("mpg ~ wt", dataset("mtcars")))
    'log Lik.' -80.01471 (df=3)
    """
    inner = unwrap(fit)
    result = LogLik(inner.log_likelihood)
    result.df = inner.parameter_count
    result.nobs = inner.nobs
    return result


def _criteria(fits: list[Fit], title: str, penalty: Callable[[Fit], float]) -> float | pd.DataFrame:
    values = [fit.criterion(penalty(fit)) for fit in fits]
    if len(fits) == 1:
        return values[0]
    check_same_rows(fits)
    check_same_likelihood(fits)
    if len({fit.encoding.response.label for fit in fits}) > 1:
        warn(f"The fits have different responses, so their {title}s may not be comparable.")
    return pd.DataFrame({"df": [fit.parameter_count for fit in fits], title: values}, [fit.formula for fit in fits])


@overload
def AIC(fit: AnyFitted, *, k: float = 2) -> float: ...
@overload
def AIC(fit: AnyFitted, other: AnyFitted, /, *others: AnyFitted, k: float = 2) -> pd.DataFrame: ...
@public()
def AIC(fit: AnyFitted, *others: AnyFitted, k: NonNegative = 2) -> float | pd.DataFrame:
    """Akaike's criterion: a number for one fit, a table for several fits of the same rows.

    Parameters
    ----------
    fit, *others : Model
    k : float
        The penalty for each parameter.

    Examples
    --------
    >>> cars = dataset("mtcars")
    >>> AIC(lm("mpg ~ wt", cars), lm("mpg ~ wt + hp", cars)).round(1)
                   df    AIC
    mpg ~ wt        3  166.0
    mpg ~ wt + hp   4  156.7
    """
    return _criteria([unwrap(own) for own in (fit, *others)], "AIC", lambda own: k)


@overload
def BIC(fit: AnyFitted) -> float: ...
@overload
def BIC(fit: AnyFitted, other: AnyFitted, /, *others: AnyFitted) -> pd.DataFrame: ...
@public()
def BIC(fit: AnyFitted, *others: AnyFitted) -> float | pd.DataFrame:
    """Schwarz's criterion: `AIC` with ``k = log(nobs)``.

    Examples
    --------
    >>> round(BIC(lm("mpg ~ wt", dataset("mtcars"))), 1)
    170.4
    """
    return _criteria([unwrap(own) for own in (fit, *others)], "BIC", lambda own: math.log(own.nobs))


@public()
def extractAIC(fit: AnyFitted, scale: NonNegative = 0, k: NonNegative = 2) -> tuple[float, float]:
    """The degrees of freedom and the AIC that `step` uses.

    Parameters
    ----------
    fit : Model
    scale : float
        For `lm`, a known error variance, which gives Mallows' Cp. Otherwise `lm`'s AIC is
        ``n log(RSS / n) + k edf``, which is `AIC` less a constant.
    k : float
        The penalty for each coefficient.

    Examples
    --------
    >>> edf, aic = extractAIC(lm("mpg ~ wt", dataset("mtcars")))
    >>> edf, round(aic, 2)
    (2, 73.22)
    """
    return fit.edf, unwrap(fit).step_criterion(scale, k)


@public()
def weights(fit: AnyFitted, type: Literal["prior", "working"] = "prior") -> pd.Series:
    """The ``"prior"`` weights, or the ``"working"`` weights of the last iteration.

    Examples
    --------
    >>> fit = glm("cbind(ncases, ncontrols) ~ agegp", dataset("esoph"), "binomial")
    >>> weights(fit).head(3).tolist()
    [40.0, 10.0, 6.0]
    """
    if type == "prior":
        return fit.prior_weights
    inner = unwrap(fit, 'weights(type="working")', Need.ONE_PREDICTOR)
    information = inner.information()
    return inner.sample.per_row(lambda block: information(block)[0, 0].copy())

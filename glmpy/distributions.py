"""R's distribution functions, thin on ``scipy.special``, for tests done by hand."""

from typing import Any

import numpy as np
from scipy import special


def _side(x: Any, lower_tail: bool) -> Any:
    """A symmetric distribution's upper tail is its lower tail, mirrored."""
    return np.multiply(x, 1.0 if lower_tail else -1.0)


def _plain(result: Any) -> Any:
    return float(result) if np.ndim(result) == 0 else result


def pnorm(q: Any, mean: Any = 0, sd: Any = 1, lower_tail: bool = True) -> Any:
    """The normal distribution function.

    Parameters
    ----------
    q, mean, sd : float or array
    lower_tail : bool
        False for the probability above.

    Examples
    --------
    >>> round(pnorm(1.96), 4)
    0.975
    """
    return _plain(special.ndtr(_side(np.subtract(q, mean) / sd, lower_tail)))


def qnorm(p: Any, mean: Any = 0, sd: Any = 1, lower_tail: bool = True) -> Any:
    """The normal quantile function.

    Parameters
    ----------
    p, mean, sd : float or array
    lower_tail : bool
        False for the probability above.

    Examples
    --------
    >>> round(qnorm(0.975), 4)
    1.96
    """
    return _plain(mean + sd * _side(special.ndtri(p), lower_tail))


def pt(q: Any, df: Any, lower_tail: bool = True) -> Any:
    """The distribution function of Student's t.

    Parameters
    ----------
    q, df : float or array
    lower_tail : bool
        False for the probability above.

    Examples
    --------
    >>> round(pt(2, 10, lower_tail=False), 4)
    0.0367
    """
    return _plain(special.stdtr(df, _side(q, lower_tail)))


def qt(p: Any, df: Any, lower_tail: bool = True) -> Any:
    """The quantile function of Student's t.

    Parameters
    ----------
    p, df : float or array
    lower_tail : bool
        False for the probability above.

    Examples
    --------
    >>> round(qt(0.975, 10), 4)
    2.2281
    """
    return _plain(_side(np.copysign(special.stdtrit(df, p), np.subtract(p, 0.5)), lower_tail))


def pchisq(q: Any, df: Any, lower_tail: bool = True) -> Any:
    """The chi-squared distribution function.

    Parameters
    ----------
    q, df : float or array
    lower_tail : bool
        False for the probability above.

    Examples
    --------
    >>> round(pchisq(3.84, 1, lower_tail=False), 4)
    0.05
    """
    return _plain((special.chdtr if lower_tail else special.chdtrc)(df, np.maximum(q, 0)))


def qchisq(p: Any, df: Any, lower_tail: bool = True) -> Any:
    """The chi-squared quantile function.

    Parameters
    ----------
    p, df : float or array
    lower_tail : bool
        False for the probability above.

    Examples
    --------
    >>> round(qchisq(0.95, 1), 4)
    3.8415
    """
    return _plain(2 * (special.gammaincinv if lower_tail else special.gammainccinv)(np.divide(df, 2), p))


def pf(q: Any, df1: Any, df2: Any, lower_tail: bool = True) -> Any:
    """The F distribution function.

    Parameters
    ----------
    q, df1, df2 : float or array
    lower_tail : bool
        False for the probability above.

    Examples
    --------
    >>> round(pf(4, 2, 10, lower_tail=False), 4)
    0.0529
    """
    return _plain((special.fdtr if lower_tail else special.fdtrc)(df1, df2, np.maximum(q, 0)))


def qf(p: Any, df1: Any, df2: Any, lower_tail: bool = True) -> Any:
    """The F quantile function.

    Parameters
    ----------
    p, df1, df2 : float or array
    lower_tail : bool
        False for the probability above.

    Examples
    --------
    >>> round(qf(0.95, 2, 10), 4)
    4.1028
    """
    below, above = (special.betaincinv, special.betainccinv)[:: 1 if lower_tail else -1]
    a, b = np.divide(df1, 2), np.divide(df2, 2)
    with np.errstate(divide="ignore"):
        return _plain(b * below(a, b, p) / (a * above(b, a, p)))  # a beta quantile over its complement


def plogis(q: Any, location: Any = 0, scale: Any = 1, lower_tail: bool = True) -> Any:
    """The logistic distribution function, which turns log odds into a probability.

    Parameters
    ----------
    q, location, scale : float or array
    lower_tail : bool
        False for the probability above.

    Examples
    --------
    >>> round(plogis(1), 4)
    0.7311
    """
    return _plain(special.expit(_side(np.subtract(q, location) / scale, lower_tail)))


def qlogis(p: Any, location: Any = 0, scale: Any = 1, lower_tail: bool = True) -> Any:
    """The logistic quantile function, which turns a probability into log odds.

    Parameters
    ----------
    p, location, scale : float or array
    lower_tail : bool
        False for the probability above.

    Examples
    --------
    >>> round(qlogis(0.75), 4)
    1.0986
    """
    return _plain(location + scale * _side(special.logit(p), lower_tail))

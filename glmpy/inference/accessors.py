"""R's accessor functions."""

from typing import Any

import numpy as np
import pandas as pd

from glmpy.arguments import choose
from glmpy.errors import GlmpyError, warn
from glmpy.fit import Fit
from glmpy.formula.conversion import as_series as to_python
from glmpy.formula.values import Matrix
from glmpy.inference.guards import check_comparable
from glmpy.printing.numbers import format_number
from glmpy.solvers.problem import weights_at


def coef(fit: Any) -> Any:
    """The coefficients of a fit, or the coefficient table of a summary.

    Examples
    --------
    >>> coef(lm("mpg ~ wt", dataset("mtcars"))).round(3).to_dict()
    {'(Intercept)': 37.285, 'wt': -5.344}
    """
    return fit.coef if isinstance(fit, Fit) else fit.coefficients


def vcov(fit: Fit) -> pd.DataFrame:
    """The covariance of the coefficients; NaN for aliased ones.

    Examples
    --------
    >>> vcov(lm("mpg ~ wt", dataset("mtcars"))).round(3)
                 (Intercept)     wt
    (Intercept)        3.525 -1.006
    wt                -1.006  0.313
    """
    return fit.vcov


def fitted(fit: Fit) -> pd.Series:
    """The fitted means, with the data's index.

    Examples
    --------
    >>> fitted(lm("mpg ~ wt", dataset("mtcars"))).round(2).head(2).to_dict()
    {'Mazda RX4': 23.28, 'Mazda RX4 Wag': 21.92}
    """
    return fit.fitted


def deviance(fit: Fit) -> float:
    """The residual deviance; for `lm`, the residual sum of squares.

    Examples
    --------
    >>> round(deviance(lm("mpg ~ wt", dataset("mtcars"))), 2)
    278.32
    """
    return fit.deviance


def df_residual(fit: Fit) -> float:
    """The residual degrees of freedom.

    Examples
    --------
    >>> df_residual(lm("mpg ~ wt", dataset("mtcars")))
    30
    """
    return fit.df_residual


def nobs(fit: Fit) -> int:
    """The number of fitted rows with a positive weight.

    Examples
    --------
    >>> nobs(lm("Ozone ~ Wind", dataset("airquality")))
    116
    """
    return fit.encoding.size


def sigma(fit: Fit) -> float:
    """The root of the dispersion: for `lm`, the residual standard error.

    Examples
    --------
    >>> round(sigma(lm("mpg ~ wt", dataset("mtcars"))), 3)
    3.046
    """
    return float(np.sqrt(fit.dispersion))


class LogLik(float):
    """A float that also knows its ``df`` and ``nobs``."""

    df: float
    nobs: int

    def __repr__(self) -> str:
        return f"'log Lik.' {format_number(self)} (df={format_number(self.df)})"


def logLik(fit: Fit) -> LogLik:
    """The log-likelihood: a float, with the number of parameters as ``.df``. NaN for a quasi family.

    Examples
    --------
    >>> logLik(lm("mpg ~ wt", dataset("mtcars")))
    'log Lik.' -80.01471 (df=3)
    """
    result = LogLik(fit.log_likelihood)
    result.df, result.nobs = fit.parameters, nobs(fit)
    return result


def _criterion(fits: tuple[Fit, ...], title: str, k: float | None) -> Any:
    if not all(isinstance(fit, Fit) for fit in fits):
        raise GlmpyError(f"{title} takes fits. Give the penalty for each parameter by name, as in AIC(fit, k=3).")
    values = [float((np.log(nobs(f)) if k is None else k) * f.parameters - 2 * f.log_likelihood) for f in fits]
    if len(fits) == 1:
        return values[0]
    check_comparable(fits, responses=False)
    if len({fit.encoding.response.label for fit in fits}) > 1:
        warn(f"The fits have different responses, so their {title}s may not be comparable.")
    return pd.DataFrame({"df": [fit.parameters for fit in fits], title: values}, [fit.formula for fit in fits])


def AIC(fit: Fit, *others: Fit, k: float = 2) -> Any:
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
    return _criterion((fit, *others), "AIC", k)


def BIC(fit: Fit, *others: Fit) -> Any:
    """Schwarz's criterion: `AIC` with ``k = log(nobs)``.

    Examples
    --------
    >>> round(BIC(lm("mpg ~ wt", dataset("mtcars"))), 1)
    170.4
    """
    return _criterion((fit, *others), "BIC", None)


def extractAIC(fit: Fit, scale: float = 0, k: float = 2) -> tuple[float, float]:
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
    if fit.call.kind == "lm":
        return fit.edf, float(misfit(fit.deviance, nobs(fit), scale) + k * fit.edf)
    return fit.edf, 2 * fit.family.scale_parameters - 2 * fit.log_likelihood + k * fit.edf


def misfit(rss: Any, rows: int, scale: float) -> Any:
    """Minus twice a linear model's log-likelihood, up to a constant."""
    with np.errstate(divide="ignore"):
        return rss / scale - rows if scale > 0 else rows * np.log(np.divide(rss, rows))


def weights(fit: Fit, type: str = "prior") -> pd.Series:
    """The ``"prior"`` weights, or the ``"working"`` weights of the last iteration.

    Examples
    --------
    >>> fit = glm("cbind(ncases, ncontrols) ~ agegp", dataset("esoph"), "binomial")
    >>> weights(fit).head(3).tolist()
    [40.0, 10.0, 6.0]
    """
    if choose(type, ("prior", "working"), "type") == "prior":
        return fit.prior_weights
    family, point = fit.family, fit.solution.weighted_at
    return fit.sample.per_row(lambda block: weights_at(family, point, block) * np.ones(len(block.y)))


def model_frame(fit: Fit) -> pd.DataFrame:
    """The model's variables as evaluated, in the fitted rows. A matrix gives one column for each of its own.

    Examples
    --------
    >>> model_frame(lm("log(Ozone) ~ Wind", dataset("airquality"))).round(2).head(2)
       log(Ozone)  Wind
    0        3.71   7.4
    1        3.58   8.0
    """
    frame, spec = fit.local("model_frame").frame, fit.encoding.spec
    titles = {label: node.name if node.kind == "name" else label for label, node in spec.terms.variables.items()}
    sources = {title: label for label, title in titles.items()} | {n.text: n.text for n in spec.terms.offsets}
    sources |= {f"({key})": node.text for key in ("weights", "offset") if (node := getattr(spec, key))}
    columns: dict[str, Any] = {}
    for title, label in sources.items():
        if isinstance(value := frame.used(label), Matrix):
            names = value.names or range(1, len(value.values) + 1)
            columns |= {f"{title}.{key or j + 1}": row for j, (key, row) in enumerate(zip(names, value.values))}
        else:
            column = to_python(value)
            columns[title] = column.cat.remove_unused_categories() if column.dtype == "category" else column
    return pd.DataFrame(columns).set_axis(frame.labels(frame.rows))


def model_matrix(fit: Fit) -> pd.DataFrame:
    """The design matrix, with R's column names.

    Examples
    --------
    >>> model_matrix(lm("mpg ~ factor(cyl)", dataset("mtcars"))).head(3)
                   (Intercept)  factor(cyl)6  factor(cyl)8
    Mazda RX4              1.0           1.0           0.0
    Mazda RX4 Wag          1.0           1.0           0.0
    Datsun 710             1.0           0.0           0.0
    """
    sample = fit.local("model_matrix")
    values = sample.collect(lambda block: block.X.packed().dense())
    return pd.DataFrame(values.T, sample.frame.labels(sample.frame.rows), fit.names.view(), copy=False)

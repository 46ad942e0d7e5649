"""broom's tables with one row for each coefficient, and one for the model."""

import numpy as np
import pandas as pd

from glmpy.arguments import Level
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.inference.intervals import confint
from glmpy.inference.summary import summary_parts
from glmpy.public import public


@public(aliases={"x": "fit"})
def tidy(fit: AnyFitted, conf_int: bool = False, conf_level: Level = 0.95, exponentiate: bool = False) -> pd.DataFrame:
    """The coefficients as a plain table.

    Parameters
    ----------
    fit : Model
    conf_int : bool
        Add ``conf_low`` and ``conf_high`` from `confint`.
    conf_level : float
    exponentiate : bool
        Give odds or rate ratios. As in broom, the standard error stays on the link scale.

    Examples
    --------
    >>> tidy(glm("am ~ mpg", dataset("mtcars"), "binomial"), exponentiate=True).round(3)
              term  estimate  std_error  statistic  p_value
    0  (Intercept)     0.001      2.351     -2.808    0.005
    1          mpg     1.359      0.115      2.673    0.008
    """
    estimates, tests = unwrap(fit).estimates, summary_parts(fit).tests.to_numpy()
    values = np.full((len(estimates.names), 4), np.nan)
    values[~estimates.aliased, : tests.shape[1]] = tests
    columns = dict(zip(("estimate", "std_error", "statistic", "p_value"), values.T))
    if conf_int:
        columns["conf_low"], columns["conf_high"] = confint(fit, level=conf_level).to_numpy().T
    if exponentiate:
        with np.errstate(over="ignore"):
            columns |= {name: np.exp(columns[name]) for name in columns.keys() & {"estimate", "conf_low", "conf_high"}}
    return pd.DataFrame(unwrap(fit).term_labels() | columns)


@public(aliases={"x": "fit"})
def glance(fit: AnyFitted) -> pd.DataFrame:
    """The fit in one row, with broom's columns.

    Examples
    --------
    >>> glance(lm("mpg ~ wt", dataset("mtcars")))[["r_squared", "AIC", "nobs"]].round(2)
       r_squared     AIC  nobs
    0       0.75  166.03    32
    """
    return pd.DataFrame([unwrap(fit).statistics()])

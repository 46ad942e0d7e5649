"""broom's tables with one row for each coefficient or test, and one for the model."""

from itertools import compress

import numpy as np
import pandas as pd

from glmpy.arguments import Level
from glmpy.classical.result import TestResult
from glmpy.errors import GlmpyError
from glmpy.fit.fitted import AnyFitted, Fitted, unwrap
from glmpy.fit.needs import Need
from glmpy.inference.covariance import Covariance, partial_covariance
from glmpy.inference.intervals import HasIntervals, limits_of
from glmpy.inference.summary import summary_parts
from glmpy.printing.tables import AnovaTable, CoefficientTable
from glmpy.public import public
from glmpy.tails import critical_value

_LIMITS = ("conf_low", "conf_high")
_BROOM_NAMES = {
    "estimate": ["Estimate", "emmean"],
    "std_error": ["Std. Error", "SE"],
    "statistic": [
        "F value",
        "F",
        "Chisq",
        "LR Chisq",
        "LRT",
        "LR stat.",
        "scaled dev.",
        "t value",
        "z value",
        "t.ratio",
        "z.ratio",
    ],
    "df": ["Df"],
    "df_residual": ["Res.Df", "Resid. Df", "Resid. df"],
    "sumsq": ["Sum Sq", "Sum of Sq"],
    "meansq": ["Mean Sq"],
    "rss": ["RSS"],
    "deviance": ["Deviance"],
    "residual_deviance": ["Resid. Dev"],
    "conf_low": ["lower.CL", "asymp.LCL"],
    "conf_high": ["upper.CL", "asymp.UCL"],
    "odds_ratio": ["odds.ratio"],
    "p_value": ["p.value"],
}
_FOR_HEADER = {header: name for name, headers in _BROOM_NAMES.items() for header in headers}


def _of_fit(fit: AnyFitted, level: float | None, vcov: Covariance | None) -> pd.DataFrame:
    inner = unwrap(fit)
    estimates = inner.estimates
    covariance = None if vcov is None else partial_covariance(fit, vcov)
    parts = summary_parts(fit, vcov=covariance)
    is_robust = vcov is not None and not inner.refusal(Need.TESTS)
    tests = (estimates.wald_tests(parts.errors, inner.robust_df) if is_robust else parts.tests).to_numpy()
    values = np.full((len(estimates.names), 4), np.nan)
    values[~estimates.aliased, : tests.shape[1]] = tests
    shown = np.flatnonzero(inner.is_shown)  # with thresholds and theta, which confint leaves out by default
    columns = dict(zip(("estimate", "std_error", "statistic", "p_value"), values[shown].T))
    if level is not None:
        columns |= dict(zip(_LIMITS, limits_of(fit, shown, level, covariance).T))
    labels = {header: list(compress(own, inner.is_shown)) for header, own in inner.term_labels().items()}
    return pd.DataFrame(labels | columns)


def _renamed(table: pd.DataFrame) -> pd.DataFrame:
    def in_broom(header: str) -> str:
        return "p_value" if header.startswith("Pr(") else _FOR_HEADER.get(header.strip(), header.strip())

    return pd.DataFrame(table).rename(columns=in_broom).reset_index(drop=True)


def _of_tests(table: AnovaTable, level: float | None) -> pd.DataFrame:
    result = _renamed(table)
    result.insert(0, "term", list(table.terms or table.index))
    percents = [header for header in result.columns if header.endswith(" %")]
    if level is not None and isinstance(table, CoefficientTable):
        reach = critical_value(level, table.test_df) * result["std_error"]
        return result.assign(conf_low=result["estimate"] - reach, conf_high=result["estimate"] + reach)
    return result.rename(columns=dict(zip(percents, _LIMITS)))


def _of_test(test: TestResult) -> pd.DataFrame:
    estimates = list(test.estimates.values())
    row: dict[str, object] = {"estimate": estimates[0] - sum(estimates[1:])} if estimates else {}
    if len(estimates) == 2:
        row |= {"estimate1": estimates[0], "estimate2": estimates[1]}
    row |= {"statistic": test.statistic, "p_value": test.p_value, "parameter": test.parameter}
    row |= dict(zip(_LIMITS, test.conf_int or ())) | {"method": test.method, "alternative": test.alternative}
    return pd.DataFrame([{name: value for name, value in row.items() if value is not None}])


@public(aliases={"x": "fit"})
def tidy(
    fit: AnyFitted | AnovaTable | TestResult | HasIntervals,
    conf_int: bool = False,
    conf_level: Level = 0.95,
    exponentiate: bool = False,
    vcov: Covariance | None = None,
) -> pd.DataFrame:
    """A fit's coefficients, or the result of a test, as a plain table.

    Parameters
    ----------
    fit : Model or result
        Also the table of `anova`, `coeftest`, `emmeans` and their kin, or the result of a classical test.
    conf_int : bool
        Add ``conf_low`` and ``conf_high``, as `confint` gives them.
    conf_level : float
    exponentiate : bool
        Give odds or rate ratios. As in broom, the standard error stays on the link scale.
    vcov : optional
        For a fit, another covariance. The tests and intervals are then those of `coeftest`.

    Examples
    --------
    >>> tidy(glm("am ~ mpg", dataset("mtcars"), "binomial"), exponentiate=True).round(3)
              term  estimate  std_error  statistic  p_value
    0  (Intercept)     0.001      2.351     -2.808    0.005
    1          mpg     1.359      0.115      2.673    0.008
    """
    level = conf_level if conf_int else None
    if isinstance(fit, Fitted):
        table = _of_fit(fit, level, vcov)
    elif vcov is not None:
        raise GlmpyError("vcov is for a fit. Pass it to the function that made this result.")
    elif isinstance(fit, TestResult):
        table = _of_test(fit)
    elif isinstance(fit, AnovaTable):
        table = _of_tests(fit, level)
    else:
        table = _renamed(fit)
        if level is not None:
            table = table.assign(**_renamed(fit.confint(level))[list(_LIMITS)])
    if not exponentiate:
        return table
    with np.errstate(over="ignore"):
        return table.assign(**{name: np.exp(table[name]) for name in ("estimate", *_LIMITS) if name in table})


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

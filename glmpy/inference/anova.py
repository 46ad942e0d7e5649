"""Analysis of variance and of deviance: terms added in order, or several nested fits."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from glmpy.arguments import Positive
from glmpy.design.sample import Sample
from glmpy.design.schema import Layout
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import CLASSICAL, Need
from glmpy.fit.records import Statistics
from glmpy.inference.comparable import check_same_response
from glmpy.printing.tables import AnovaTable
from glmpy.public import public


def usual_name(test: str | bool | None) -> str | None:
    """A test under one of its names: LRT and LR are other names for Chisq, and False for none."""
    if test is None:
        return None
    return "Chisq" if test in ("LRT", "LR") else str(test or "none")


def score_tests(fit: Fit, pairs: Sequence[tuple[Layout, Layout]], sample: Sample) -> Statistics:
    """Rao's statistics, for a table that may ask for them."""

    def compute() -> list[float]:
        fit.require('test="Rao"', Need.SCORE_TEST)
        return fit.score_tests(pairs, sample)

    return compute


def sequential_table(fit: Fit, test: str | None = None, dispersion: float | None = None) -> AnovaTable:
    """The terms added in order."""
    layout = fit.schema.layout  # a term's coding depends only on earlier terms, so each prefix is a direct fit
    layouts = [layout[:count] for count in range(fit.schema.intercept, len(layout) + 1)]
    scores = score_tests(fit, list(pairwise(layouts)), fit.sample)
    return fit.analysis().sequential(fit.submodels(layouts, fit.sample), scores, test, dispersion)


@public()
def anova(
    fit: AnyFitted,
    *others: AnyFitted,
    test: Literal["Chisq", "LRT", "LR", "Rao", "F", "Cp", "none", False] | None = None,
    dispersion: Positive | None = None,
) -> AnovaTable:
    """Test one fit's terms in order, or compare several fits of the same rows.

    Parameters
    ----------
    fit, *others : Model
    test : {"Chisq", "LRT", "Rao", "F", "Cp", False}, optional
        By default, ``"Chisq"`` where the dispersion is known and ``"F"`` where it is estimated.
    dispersion : float, optional
        By default, that of the largest model.

    Returns
    -------
    DataFrame
        It prints as R's table.

    Examples
    --------
    >>> cars = dataset("mtcars")
    >>> anova(lm("mpg ~ wt", cars), lm("mpg ~ wt + qsec", cars))
    Analysis of Variance Table
    <BLANKLINE>
    Model 1: mpg ~ wt
    Model 2: mpg ~ wt + qsec
      Res.Df    RSS Df Sum of Sq      F Pr(>F)
    1     30 278.32
    2     29 195.46  1    82.858 12.293 0.0015 **
    ---
    Signif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1
    """
    fits = [unwrap(own, "anova", *CLASSICAL) for own in (fit, *others)]
    if not others:
        return sequential_table(fits[0], usual_name(test), dispersion)
    check_same_response(fits)
    if len({own.deviance_kind for own in fits}) > 1:
        raise GlmpyError("The fits have different families, so their deviances cannot be compared. Use AIC.")
    return fits[0].analysis().nested(fits, usual_name(test), dispersion)

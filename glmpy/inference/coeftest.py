"""Tests of the coefficients under any covariance."""

import math
from functools import partial

from glmpy.arguments import Df
from glmpy.errors import GlmpyError
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import CLASSICAL
from glmpy.inference.covariance import Covariance, partial_covariance
from glmpy.printing.tables import CoefficientTable
from glmpy.public import public


@public(aliases={"vcov_": "vcov", "x": "fit"}, refused=["save"])
def coeftest(
    fit: AnyFitted, vcov: Covariance | None = None, df: Df | None = None, **options: object
) -> CoefficientTable:
    """Wald tests of the coefficients with any covariance, as lmtest's.

    Parameters
    ----------
    fit : Model
    vcov : str, DataFrame or callable, optional
        A type of `vcovHC` such as ``"HC3"``, the clusters of `vcovCL` such as ``"~ state"``, a matrix, or a function
        of the fit. R's spelling ``vcov_`` works too.
    df : float, optional
        By default, t tests for `lm` and z tests (``inf``) for a glm.
    **options
        Passed to ``vcov``, such as ``type="HC1"`` or ``cluster="~ firm"``.

    Examples
    --------
    >>> coeftest(lm("mpg ~ wt", dataset("mtcars")), vcovHC, type="HC1")["t value"].round(2).tolist()
    [16.99, -8.17]
    """
    inner = unwrap(fit, "coeftest", *CLASSICAL)
    if options and not callable(vcov):
        raise GlmpyError(f"{next(iter(options))}= is for a vcov function. Pass one, as in vcov=vcovHC.")
    given = partial(vcov, **options) if callable(vcov) else vcov
    errors = inner.estimates.errors() if given is None else inner.estimates.errors_from(partial_covariance(fit, given))
    df = inner.robust_df if df is None else df or math.inf
    tests = inner.estimates.wald_tests(errors, df)[inner.is_shown[~inner.estimates.aliased]]
    table = CoefficientTable.of(tests, tests.index, f"\n{tests.columns[2][0]} test of coefficients:\n")
    table.test_df = df
    return table

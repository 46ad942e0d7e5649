"""Variance inflation."""

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular

from glmpy.arrays import Floats
from glmpy.engine.triangle import qr
from glmpy.errors import GlmpyError, listing, warn
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import CLASSICAL, Need
from glmpy.public import public


def _log_volume(columns: Floats) -> float:
    """The log-determinant of the columns' cross-product."""
    return float(2 * np.log(np.abs(qr(columns).diagonal())).sum())


@public()
def vif(fit: AnyFitted) -> pd.Series | pd.DataFrame:
    """Variance inflation factors, as car's.

    Returns
    -------
    Series or DataFrame
        If a term has several columns, the generalised form: ``GVIF``, ``Df`` and ``GVIF^(1/(2*Df))``.

    Examples
    --------
    >>> vif(lm("mpg ~ wt + hp + qsec", dataset("mtcars"))).round(2).to_dict()
    {'wt': 2.53, 'hp': 4.92, 'qsec': 2.87}
    """
    inner = unwrap(fit, "vif", Need.ONE_PREDICTOR, *CLASSICAL)
    estimates = inner.estimates
    terms = inner.schema.term_columns
    if not estimates.has_error.all():
        names = listing(estimates.names[~estimates.has_error])
        raise GlmpyError(f"vif is infinite for {names}: aliased, or with no finite estimate.")
    if len(terms) < 2:
        raise GlmpyError("vif needs a model with at least two terms.")
    if not inner.schema.intercept:
        warn("The model has no intercept, so its variance inflation factors may not be sensible.")
    # A term's factor is the volume of its errors, over what that would be with only the intercept beside it.
    first = int(inner.schema.intercept)
    covariance_root = qr(estimates.root[first:].T)
    information_root = solve_triangular(covariance_root, np.eye(len(covariance_root)), check_finite=False).T
    spans = [slice(span.start - first, span.stop - first) for span in terms.values()]
    factors = np.exp([_log_volume(covariance_root[:, own]) + _log_volume(information_root[:, own]) for own in spans])
    df = np.array([len(span) for span in terms.values()])
    if (df == 1).all():
        return pd.Series(factors, list(terms))
    return pd.DataFrame({"GVIF": factors, "Df": df, "GVIF^(1/(2*Df))": factors ** (0.5 / df)}, list(terms))

"""Residuals of every type."""

from typing import Literal, TypeAlias

import pandas as pd

from glmpy.errors import GlmpyError, listing
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import Need
from glmpy.inference.prediction import predict_terms
from glmpy.public import public

ResidualType: TypeAlias = Literal["deviance", "pearson", "working", "response", "partial"]


@public()
def residuals(fit: AnyFitted, type: ResidualType | None = None) -> pd.Series | pd.DataFrame:
    """The residuals, with the data's index. ``resid`` is the same function.

    Parameters
    ----------
    fit : Model
    type : {"deviance", "pearson", "working", "response", "partial"}
        By default, ``"response"`` for `lm` and ``"deviance"`` for `glm`, as in R.

    Returns
    -------
    Series
        For ``"partial"``, a DataFrame with a column for each term.

    Examples
    --------
    >>> fit = glm("am ~ wt", dataset("mtcars"), "binomial")
    >>> residuals(fit, "pearson").round(3).head(2).to_dict()
    {'Mazda RX4': 0.473, 'Mazda RX4 Wag': 0.79}
    """
    inner = unwrap(fit)
    if type == "partial":
        inner.require('residuals(type="partial")', Need.ONE_PREDICTOR, Need.ROWS_IN_MEMORY)
        return predict_terms(inner) + residuals(fit, "working").to_numpy()[:, None]
    kind = type or inner.residual_types[0]
    if kind not in inner.residual_types:
        raise GlmpyError(f'This fit has no residuals of type "{kind}". It has {listing(inner.residual_types)}.')
    return inner.sample.per_row(inner.residuals(kind), inner.scale("response").outputs)


resid = residuals

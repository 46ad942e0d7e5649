"""A covariance that the user gives in place of the fit's own."""

from collections.abc import Callable
from typing import Annotated, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glmpy.arguments import as_floats, unchecked
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, listing
from glmpy.fit.fitted import AnyFitted, unwrap

Covariance: TypeAlias = Annotated[pd.DataFrame | ArrayLike | Callable[..., ArrayLike], unchecked]


def _in_order(table: pd.DataFrame, names: pd.Index, all_names: pd.Index) -> pd.DataFrame | None:
    """A labelled covariance in the order of ``names``, or None if it is another model's."""
    for own in (all_names, names):  # two coefficients may have one name, so try their own order first
        if table.index.equals(own) and table.columns.equals(own):
            return table
    is_unique = table.index.is_unique and table.columns.is_unique and names.is_unique
    has_all = set(names) <= set(table.index) & set(table.columns) and set(table.index) <= set(all_names)
    return table.loc[names, names] if is_unique and has_all else None


def covariance_of(fit: AnyFitted, vcov: Covariance) -> Floats:
    """The covariance of all parameters, from a matrix or a function of the fit; NaN where they have no error."""
    estimates = unwrap(fit).estimates
    kept = ~estimates.aliased
    names = estimates.names[kept]
    refusal = GlmpyError(f"vcov must be a square matrix for {listing(names)}, or a function such as vcovHC.")
    try:
        given = vcov(fit) if callable(vcov) else vcov
    except TypeError as error:
        raise GlmpyError(f"vcov must be a function of the fit, such as vcovHC. This one raised: {error}") from error
    if isinstance(given, pd.DataFrame) and not isinstance(given.index, pd.RangeIndex):
        given = _in_order(given, names, estimates.names)
    try:
        matrix = as_floats(given, "vcov")
    except GlmpyError:
        raise refusal from None
    if matrix.shape == (len(kept), len(kept)):
        return estimates.masked(matrix)
    if matrix.shape != (len(names), len(names)):
        raise refusal
    full = np.zeros((len(kept), len(kept)))
    full[np.ix_(kept, kept)] = matrix
    return estimates.masked(full)


def errors_from(covariance: Floats) -> Floats:
    """The standard errors; NaN for a negative variance, which clustering in two ways can give."""
    with np.errstate(invalid="ignore"):
        return np.sqrt(covariance.diagonal())

"""A covariance that the user gives in place of the fit's own."""

from collections.abc import Callable
from typing import Annotated, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glmpy.arguments import as_floats, unchecked
from glmpy.arrays import Floats, Mask
from glmpy.errors import GlmpyError, listing
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import Need
from glmpy.formula.terms import expand
from glmpy.inference.clusters import vcovCL
from glmpy.inference.robust import vcovHC

HC_TYPES = ("HC0", "HC1", "HC2", "HC3", "HC4", "HC4m", "HC5")
NEGATIVE_VARIANCE = 1e-8  # of the largest eigenvalue of a correlation matrix: a more negative one is not rounding

Covariance: TypeAlias = Annotated[str | pd.DataFrame | ArrayLike | Callable[..., ArrayLike], unchecked]


def _in_order(table: pd.DataFrame, names: pd.Index, all_names: pd.Index) -> pd.DataFrame | None:
    """A labelled covariance in the order of ``names``, or None if it is another model's."""
    for own in (all_names, names):  # two coefficients may have one name, so try their own order first
        if table.index.equals(own) and table.columns.equals(own):
            return table
    is_unique = table.index.is_unique and table.columns.is_unique and names.is_unique
    has_all = set(names) <= set(table.index) & set(table.columns) and set(table.index) <= set(all_names)
    return table.loc[names, names] if is_unique and has_all else None


def _by_name(fit: AnyFitted, name: str) -> pd.DataFrame:
    if "~" in name:
        return vcovCL(fit, name)
    kind = name.upper().replace("4M", "4m")
    if kind not in HC_TYPES:
        raise GlmpyError(f'vcov cannot be {name!r}: name one of {listing(HC_TYPES, 9)}, or clusters as in "~ state".')
    return vcovHC(fit, kind)  # type: ignore[arg-type]


def describe_covariance(vcov: Covariance | None) -> str | None:
    """What a table's note calls the errors; None if they are the fit's own."""
    if isinstance(vcov, str) and "~" in vcov:
        return "clustered by " + " and ".join(expand(vcov).labels)
    if isinstance(vcov, str) or vcov is vcovHC:
        return f"robust ({vcov if isinstance(vcov, str) else 'HC3'})"
    return None if vcov is None else "from a supplied covariance"


def partial_covariance(fit: AnyFitted, vcov: Covariance | None) -> Floats:
    """The covariance of `Estimates.covaried`, in whichever way it is given; NaN where they have no error."""
    estimates = unwrap(fit).estimates
    if vcov is None:
        return estimates.covariance()
    if isinstance(vcov, str):
        vcov = _by_name(fit, vcov)
    kept = ~estimates.aliased[estimates.covaried]
    all_names = estimates.names[estimates.covaried]
    names = all_names[kept]
    refusal = GlmpyError(f"vcov must be a square matrix for {listing(names)}, a function such as vcovHC, or a name.")
    try:
        given = vcov(fit) if callable(vcov) else vcov
    except TypeError as error:
        raise GlmpyError(f"vcov must be a function of the fit, such as vcovHC. This one raised: {error}") from error
    if isinstance(given, pd.DataFrame) and not isinstance(given.index, pd.RangeIndex):
        given = _in_order(given, names, all_names)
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


def root_of(covariance: Floats, aliased: Mask) -> Floats:
    """A matrix whose product with its transpose is a covariance; NaN if some estimate has no error."""
    known = np.where(aliased | aliased[:, None], 0, covariance)
    if np.isnan(known).any():
        return known
    scales = np.sqrt(np.where(known.diagonal() != 0, np.abs(known.diagonal()), 1))
    variances, axes = np.linalg.eigh(known / np.outer(scales, scales))
    if variances.min(initial=0) < -NEGATIVE_VARIANCE * variances.max(initial=0):
        raise GlmpyError("vcov gives some combinations a negative variance. Use vcovCL(..., fix=True).")
    return scales[:, None] * axes * np.sqrt(np.maximum(variances, 0))


def covariance_of(fit: AnyFitted, vcov: Covariance | None) -> Floats:
    """The same, for a verb that needs every parameter's."""
    unwrap(fit, "This", Need.COVARIANCE)
    return partial_covariance(fit, vcov)

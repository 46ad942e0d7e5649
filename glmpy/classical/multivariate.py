"""Correlated normal draws."""

import numpy as np
import pandas as pd
from scipy import linalg

from glmpy.arguments import Count, NonNegative, Numbers
from glmpy.arrays import Floats
from glmpy.classical.distributions import rnorm
from glmpy.errors import GlmpyError
from glmpy.public import public


def _with_exact_moments(draws: Floats) -> Floats:
    """The draws with mean 0 and the identity for a covariance."""
    if draws.shape[0] <= draws.shape[1]:
        raise GlmpyError("empirical=True needs more draws than variables.")
    centred = draws - draws.mean(axis=0)
    rotated = centred @ linalg.svd(centred, full_matrices=False)[2].T
    return rotated / rotated.std(axis=0, ddof=1)


@public()
def mvrnorm(
    n: Count = 1, mu: Numbers = 0, Sigma: Numbers = 1, tol: NonNegative = 1e-6, empirical: bool = False
) -> Floats | pd.DataFrame:
    """Draws from a multivariate normal distribution, as MASS's ``mvrnorm``.

    Like R's own, they depend on the signs that LAPACK gives the eigenvectors of ``Sigma``.

    Parameters
    ----------
    n : int
    mu : array or Series
    Sigma : array or DataFrame
        The covariance.
    tol : float
        How negative an eigenvalue may be, as a share of the largest.
    empirical : bool
        Make ``mu`` and ``Sigma`` the sample's own mean and covariance.

    Returns
    -------
    array or DataFrame
        A row for each draw, or one vector if ``n`` is 1. It is a DataFrame if ``mu`` or ``Sigma`` has labels.

    Examples
    --------
    >>> np.cov(mvrnorm(50, [0, 0], [[1, 0.5], [0.5, 2]], empirical=True).T).round(6).tolist()
    [[1.0, 0.5], [0.5, 2.0]]
    """
    mean = np.ravel(mu).astype(float)
    covariance = np.atleast_2d(Sigma).astype(float)
    is_square = covariance.shape == (len(mean), len(mean)) and len(mean) > 0
    if not (is_square and np.isfinite(covariance + mean).all() and np.allclose(covariance, covariance.T)):
        raise GlmpyError(f"Sigma must be a finite, symmetric matrix with a row for each of mu's {len(mean)} values.")
    variances, axes = linalg.eigh(covariance, driver="evr")
    variances = variances[::-1]
    axes = axes[:, ::-1]
    if variances[-1] < -tol * abs(variances[0]):
        raise GlmpyError("Sigma is not a covariance, since it is not positive semi-definite. Check its correlations.")
    standard = rnorm(n * len(mean)).reshape(len(mean), n).T
    if empirical:
        standard = _with_exact_moments(standard)
    draws = mean + standard * np.sqrt(np.maximum(variances, 0)) @ axes.T
    labelled = [own.index for own in (mu, Sigma) if isinstance(own, pd.Series | pd.DataFrame)]
    if n == 1:
        return draws[0]
    return pd.DataFrame(draws, columns=labelled[0]) if labelled else draws

"""The gamma distribution."""

import math

import numpy as np
from scipy.special import gammaln

from glmpy.arrays import Floats
from glmpy.families.family import Family, Observations
from glmpy.families.laws import ResponseLaw
from glmpy.families.links import Link, LinkLike, as_link
from glmpy.families.variance import POSITIVE, Variance
from glmpy.public import public


class SquareVariance(Variance):
    """V(mu) = mu ** 2."""

    name = "mu^2"
    low, high, power = 0.0, math.inf, 2
    convex_links = ("inverse", "log")

    def __call__(self, mu: Floats) -> Floats:
        return mu * mu

    def relative_slope(self, mu: Floats) -> Floats:
        return 2 / mu

    def half_deviance(self, y: Floats, mu: Floats) -> Floats:
        positive = np.where(y > 0, y, 1)  # a quasi family allows zeros, for which this shifts the loss by a constant
        return (y - mu) / mu - np.log(positive / mu)

    def has_boundary(self, link: Link) -> bool:
        return False


class GammaFamily(Family):
    """Positive values with a constant coefficient of variation."""

    name, usual_link = "Gamma", "inverse"
    fixes_dispersion, scale_parameters = False, 1
    has_t_means = True
    variance = SquareVariance()
    support = POSITIVE

    def start(self, y: Floats, trials: Floats | None) -> Floats:
        return y

    def log_density(self, rows: Observations, dispersion: float) -> Floats:
        shape = 1 / np.float64(dispersion)
        saturated = shape * (np.log(shape) - 1) - gammaln(shape) - np.log(rows.y)
        return rows.w * (saturated - shape * self.row_loss(rows.y, rows.eta).loss)

    def law(self, mu: Floats, w: Floats, dispersion: float) -> ResponseLaw:
        return ResponseLaw("gamma", {"shape": w / dispersion, "scale": mu * dispersion / w})

    def likelihood_dispersion(self, deviance: float, rows: int, total_weight: float) -> float:
        return deviance / total_weight


@public()
def Gamma(link: LinkLike = "inverse") -> Family:
    """The gamma distribution, for a positive response whose spread grows with its mean.

    Parameters
    ----------
    link : str
        ``"inverse"``, ``"identity"`` or ``"log"``.

    Returns
    -------
    Family

    Examples
    --------
    >>> Gamma(link="log")
    Gamma(link = "log")
    """
    return GammaFamily(as_link(link))

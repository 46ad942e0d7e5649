"""The inverse Gaussian distribution."""

import math

import numpy as np

from glmpy.arrays import Floats
from glmpy.families.family import Family, Observations
from glmpy.families.laws import ResponseLaw
from glmpy.families.links import Link, LinkLike, as_link
from glmpy.families.variance import POSITIVE, Variance
from glmpy.public import public


class CubeVariance(Variance):
    """V(mu) = mu ** 3."""

    name = "mu^3"
    low, high, power = 0.0, math.inf, 3
    convex_links = ("1/mu^2", "inverse")

    def __call__(self, mu: Floats) -> Floats:
        return mu**3

    def relative_slope(self, mu: Floats) -> Floats:
        return 3 / mu

    def half_deviance(self, y: Floats, mu: Floats) -> Floats:
        return np.where(mu > 0, 0.5 * ((y - mu) / mu) ** 2 / y, np.nan)

    def has_boundary(self, link: Link) -> bool:
        return False


class InverseGaussian(Family):
    """Positive and very skewed values."""

    name, usual_link = "inverse.gaussian", "1/mu^2"
    fixes_dispersion, scale_parameters = False, 1
    variance = CubeVariance()
    support = POSITIVE

    def start(self, y: Floats, trials: Floats | None) -> Floats:
        return y

    def log_density(self, rows: Observations, dispersion: float) -> Floats:
        saturated = -0.5 * np.log(2 * np.pi * dispersion) - 1.5 * np.log(rows.y)
        return rows.w * (saturated - self.row_loss(rows.y, rows.eta).loss / dispersion)

    def law(self, mu: Floats, w: Floats, dispersion: float) -> ResponseLaw:
        return ResponseLaw("invgauss", {"mean": mu, "shape": w / dispersion})

    def likelihood_dispersion(self, deviance: float, rows: int, total_weight: float) -> float:
        return deviance / total_weight


@public()
def inverse_gaussian(link: LinkLike = "1/mu^2") -> Family:
    """The inverse Gaussian distribution, for a positive and very skewed response.

    Parameters
    ----------
    link : str
        ``"1/mu^2"``, ``"inverse"``, ``"identity"`` or ``"log"``.

    Returns
    -------
    Family

    Examples
    --------
    >>> inverse_gaussian(link="log")
    inverse.gaussian(link = "log")
    """
    return InverseGaussian(as_link(link))

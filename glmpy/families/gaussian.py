"""The normal distribution."""

import math

import numpy as np

from glmpy.arrays import Floats
from glmpy.families.family import Family, Observations
from glmpy.families.laws import ResponseLaw
from glmpy.families.links import Link, LinkLike, as_link
from glmpy.families.variance import ANY_NUMBER, RowLoss, Variance
from glmpy.public import public


class ConstantVariance(Variance):
    """V(mu) = 1."""

    name = "constant"
    low, high, power = -math.inf, math.inf, 0
    convex_links = ("identity",)

    def __call__(self, mu: Floats) -> Floats:
        return np.ones_like(mu)

    def relative_slope(self, mu: Floats) -> float:
        return 0.0

    def half_deviance(self, y: Floats, mu: Floats) -> Floats:
        return 0.5 * (y - mu) ** 2

    def has_boundary(self, link: Link) -> bool:
        return False

    def row_loss(self, link: Link, y: Floats, eta: Floats) -> RowLoss:
        if link.name != "identity":
            return super().row_loss(link, y, eta)
        residual = y - eta
        return RowLoss(0.5 * residual * residual, residual, 1.0)

    def relative_speed(self, link: Link, eta: Floats) -> Floats | float:
        return 0.0 if link.name == "identity" else super().relative_speed(link, eta)


class Gaussian(Family):
    """Normal errors, whose variance is the dispersion over the weight."""

    name, usual_link = "gaussian", "identity"
    fixes_dispersion, scale_parameters = False, 1
    has_t_means = True
    variance = ConstantVariance()
    support = ANY_NUMBER

    def start(self, y: Floats, trials: Floats | None) -> Floats:
        return y

    def log_density(self, rows: Observations, dispersion: float) -> Floats:
        half_square = self.row_loss(rows.y, rows.eta).loss
        return -0.5 * np.log(2 * np.pi * dispersion / rows.w) - rows.w * half_square / dispersion

    def law(self, mu: Floats, w: Floats, dispersion: float) -> ResponseLaw:
        return ResponseLaw("norm", {"mean": mu, "sd": np.sqrt(dispersion / w)})

    def likelihood_dispersion(self, deviance: float, rows: int, total_weight: float) -> float:
        return deviance / rows

    def misfit(self, deviance: Floats, rows: int, dispersion: float | None, estimated: float) -> Floats:
        if dispersion:
            return deviance / dispersion - rows
        with np.errstate(divide="ignore"):
            return rows * np.log(deviance / rows)


@public()
def gaussian(link: LinkLike = "identity") -> Family:
    """The normal distribution, for a continuous response.

    Parameters
    ----------
    link : str
        ``"identity"``, ``"log"`` or ``"inverse"``.

    Returns
    -------
    Family

    Examples
    --------
    >>> gaussian(link="log")
    gaussian(link = "log")
    """
    return Gaussian(as_link(link))

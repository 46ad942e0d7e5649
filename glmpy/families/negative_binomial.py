"""The negative binomial distribution, with a known shape."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betaln, xlogy

from glmpy.arguments import Positive
from glmpy.arrays import Floats
from glmpy.families.family import Family, Observations
from glmpy.families.laws import ResponseLaw
from glmpy.families.links import Link, LinkLike, as_link
from glmpy.families.poisson import count_warning
from glmpy.families.variance import NOT_NEGATIVE, Variance, log_or_zero
from glmpy.public import public


@dataclass(frozen=True)
class OverdispersedVariance(Variance):
    """V(mu) = mu + mu ** 2 / theta."""

    theta: float

    name = "mu + mu^2/theta"
    low, high, power = 0.0, math.inf, 1
    convex_links = ("log",)

    def __call__(self, mu: Floats) -> Floats:
        return mu + mu * mu / self.theta

    def relative_slope(self, mu: Floats) -> Floats:
        return 1 / mu + 1 / (self.theta + mu)

    def half_deviance(self, y: Floats, mu: Floats) -> Floats:
        return y * (log_or_zero(y) - np.log(mu)) - (y + self.theta) * np.log1p((y - mu) / (mu + self.theta))

    def has_boundary(self, link: Link) -> bool:
        return link.reaches_zero


@dataclass(frozen=True, repr=False)
class NegativeBinomial(Family):
    """Poisson counts whose means vary as a gamma distribution of shape ``theta``."""

    theta: float

    name, usual_link = "negative.binomial", "log"
    fixes_dispersion, scale_parameters = False, 0  # as in R, glm estimates a dispersion beside a given theta
    support = NOT_NEGATIVE

    @cached_property
    def variance(self) -> Variance:
        return OverdispersedVariance(self.theta)

    def __repr__(self) -> str:
        return f'negative.binomial({self.theta:g}, link = "{self.link}")'

    @property
    def label(self) -> str:
        return f"Negative Binomial({round(self.theta, 4):.15g})"

    def start(self, y: Floats, trials: Floats | None) -> Floats:
        return y + (y == 0) / 6

    def log_density(self, rows: Observations, dispersion: float) -> Floats:
        y, theta = rows.y, self.theta
        log_coefficient = -np.log(theta + y) - betaln(theta, y + 1)
        saturated = log_coefficient + xlogy(y, y / (y + theta)) - theta * np.log1p(y / theta)
        return rows.w * (saturated - self.row_loss(y, rows.eta).loss)

    def law(self, mu: Floats, w: Floats, dispersion: float) -> ResponseLaw:
        return ResponseLaw("nbinom", {"size": self.theta, "mu": mu})

    def likelihood_dispersion(self, deviance: float, rows: int, total_weight: float) -> float:
        return 1.0

    def fraction_warning(self, y: Floats, w: Floats | None, trials: Floats | None) -> str | None:
        return count_warning(self, y)


@public()
def negative_binomial(theta: Positive, link: LinkLike = "log") -> Family:
    """The negative binomial distribution with a known shape. `glm_nb` estimates the shape.

    Parameters
    ----------
    theta : float
        The variance is ``mu + mu**2 / theta``.
    link : str
        ``"log"``, ``"identity"`` or ``"sqrt"``.

    Returns
    -------
    Family

    Examples
    --------
    >>> negative_binomial(2)
    negative.binomial(2, link = "log")
    """
    return NegativeBinomial(as_link(link), theta)

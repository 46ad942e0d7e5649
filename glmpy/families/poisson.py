"""The Poisson distribution."""

import math

import numpy as np
from scipy.special import gammaln, xlogy

from glmpy.arrays import Floats
from glmpy.families.family import Family, Observations, QuasiLikelihood
from glmpy.families.laws import ResponseLaw
from glmpy.families.links import Link, LinkLike, as_link
from glmpy.families.variance import NOT_NEGATIVE, RowLoss, Variance, log_or_zero
from glmpy.public import public

COUNT_ROUNDING = 1e-7  # as in R: a count may miss a whole number by this much


def is_fractional(counts: Floats) -> np.ndarray:
    """Which counts are not whole numbers."""
    return np.abs(counts - np.rint(counts)) > COUNT_ROUNDING


def count_warning(family: Family, counts: Floats) -> str | None:
    """The warning for counts that are not whole numbers, if there are any."""
    return f"non-integer counts in a {family.name} glm. Try quasipoisson." if is_fractional(counts).any() else None


class PoissonVariance(Variance):
    """V(mu) = mu."""

    name = "mu"
    low, high, power = 0.0, math.inf, 1
    convex_links = ("log", "identity", "sqrt")

    def __call__(self, mu: Floats) -> Floats:
        return mu

    def relative_slope(self, mu: Floats) -> Floats:
        return 1 / mu

    def half_deviance(self, y: Floats, mu: Floats) -> Floats:
        return y * (log_or_zero(y) - np.log(mu)) + (mu - y)

    def has_boundary(self, link: Link) -> bool:
        return link.reaches_zero

    def row_loss(self, link: Link, y: Floats, eta: Floats) -> RowLoss:
        if link.name != "log":
            return super().row_loss(link, y, eta)
        mu = link.inverse(eta)
        residual = y - mu
        return RowLoss(y * (log_or_zero(y) - eta) - residual, residual, mu)


class Poisson(Family):
    """Counts whose variance is their mean."""

    name, usual_link = "poisson", "log"
    fixes_dispersion, scale_parameters = True, 0
    mean_name = "rate"
    variance = PoissonVariance()
    support = NOT_NEGATIVE

    def start(self, y: Floats, trials: Floats | None) -> Floats:
        return y + 0.1

    def log_density(self, rows: Observations, dispersion: float) -> Floats:
        y = rows.y
        saturated = np.where(is_fractional(y), -np.inf, xlogy(y, y) - y - gammaln(y + 1))
        return rows.w * (saturated - self.row_loss(y, rows.eta).loss)

    def law(self, mu: Floats, w: Floats, dispersion: float) -> ResponseLaw:
        return ResponseLaw("pois", {"lambda_": mu})

    def likelihood_dispersion(self, deviance: float, rows: int, total_weight: float) -> float:
        return 1.0

    def fraction_warning(self, y: Floats, w: Floats | None, trials: Floats | None) -> str | None:
        return count_warning(self, y)


class QuasiPoisson(QuasiLikelihood, Poisson):
    """The Poisson's variance, times a dispersion."""

    name = "quasipoisson"


@public()
def poisson(link: LinkLike = "log") -> Family:
    """The Poisson distribution, for counts.

    Parameters
    ----------
    link : str
        ``"log"``, ``"identity"`` or ``"sqrt"``.

    Returns
    -------
    Family

    Examples
    --------
    >>> poisson(link="sqrt")
    poisson(link = "sqrt")
    """
    return Poisson(as_link(link))


@public()
def quasipoisson(link: LinkLike = "log") -> Family:
    """The Poisson variance with an estimated dispersion.

    Parameters
    ----------
    link : str
        As for `poisson`.

    Returns
    -------
    Family

    Examples
    --------
    >>> round(glm("breaks ~ tension", dataset("warpbreaks"), quasipoisson).dispersion, 2)
    4.6
    """
    return QuasiPoisson(as_link(link))

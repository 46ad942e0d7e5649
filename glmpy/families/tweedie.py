"""Tweedie's distributions, whose variance is a power of the mean."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy.special import expit, gammaln

from glmpy.arguments import Number
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError
from glmpy.families.family import Family, Observations
from glmpy.families.gamma import SquareVariance
from glmpy.families.laws import ResponseLaw
from glmpy.families.links import LINKS, Link, Power
from glmpy.families.poisson import PoissonVariance
from glmpy.families.variance import NOT_NEGATIVE, POSITIVE, Support, Variance
from glmpy.public import public

MAX_POWER = 10
SERIES_REACH = 30  # terms on each side of the largest, which span at least ten standard deviations
TERMS_PER_SD = 1.5  # a bell-shaped series that is sampled so often loses less than rounding
INTEGRAL_REACH, INTEGRAL_STEP = 25, 0.4  # on the logit scale of the angle, for the trapezoid rule


@dataclass(frozen=True)
class PowerVariance(Variance):
    """V(mu) = mu ** exponent, for an exponent above 1 other than 2."""

    exponent: float

    name = "mu^p"
    low, high = 0.0, math.inf

    @property
    def power(self) -> float:  # type: ignore[override]
        return self.exponent

    @property
    def convex_links(self) -> tuple[str, ...]:  # type: ignore[override]
        canonical = _power_link(1 - self.exponent).name
        return ("log", canonical) if self.exponent < 2 else (canonical,)

    def __call__(self, mu: Floats) -> Floats:
        return mu**self.exponent

    def relative_slope(self, mu: Floats) -> Floats:
        return self.exponent / mu

    def half_deviance(self, y: Floats, mu: Floats) -> Floats:
        a, b = 1 - self.exponent, 2 - self.exponent
        return y**b / (a * b) + mu**a * (mu / b - y / a)

    def has_boundary(self, link: Link) -> bool:
        return link.reaches_zero and self.exponent < 2


def _series(rate: Floats, shape: float) -> Floats:
    """Log of y times the density at the mean, of a Poisson sum of gamma variables: Dunn and Smyth (2005)."""
    step = np.maximum(np.floor(np.sqrt(rate / (1 + shape)) / TERMS_PER_SD), 1)
    first = np.maximum(np.rint(rate) - SERIES_REACH * step, 1)
    growth = np.log(rate) + shape * np.log(rate * shape)
    total = np.full(len(rate), -np.inf)
    for k in range(2 * SERIES_REACH + 1):
        j = first + k * step
        total = np.logaddexp(total, j * growth - gammaln(j + 1) - gammaln(j * shape))
    return total + np.log(step) - rate * (1 + shape)


def _integral(rate: Floats, power: float) -> Floats:
    """The same for a power above 2, whose series cancels, by Zolotarev's (1986) integral for a stable density."""
    index = (power - 2) / (power - 1)
    step = INTEGRAL_STEP / power
    logits = np.arange(-INTEGRAL_REACH, INTEGRAL_REACH, step)
    angles = np.pi * expit(logits)
    sines = np.sin(np.pi * expit(-np.abs(logits)))
    inner = np.sin(index * angles) / index
    heights = (inner / sines) ** (power - 1) * np.sin((1 - index) * angles) / ((1 - index) * inner)
    widths = step * expit(logits) * expit(-logits)
    total = sum(width * height * np.exp(-rate * max(height - 1, 0)) for width, height in zip(widths, heights))
    return np.log((power - 2) * rate * total)


@dataclass(frozen=True, repr=False)
class Tweedie(Family):
    """With a power under 2 it has exact zeros."""

    var_power: float

    name, usual_link = "Tweedie", ""
    fixes_dispersion, scale_parameters = False, 1
    maximises_dispersion, has_law = True, False

    @property
    def has_likelihood(self) -> bool:  # type: ignore[override]
        return self.var_power > 1  # at 1, the response would have to be a multiple of the dispersion

    @cached_property
    def variance(self) -> Variance:
        return {1.0: PoissonVariance(), 2.0: SquareVariance()}.get(self.var_power, PowerVariance(self.var_power))

    @property
    def support(self) -> Support:
        if self.var_power < 2:
            return NOT_NEGATIVE
        return POSITIVE._replace(advice="For exact zeros, choose a var_power under 2.")

    def __repr__(self) -> str:
        exponent = self.link.exponent if isinstance(self.link, Power) else 0
        return f"tweedie(var.power = {self.var_power:g}, link.power = {exponent:g})"

    def start(self, y: Floats, trials: Floats | None) -> Floats:
        return y + 0.1 * (y == 0)

    def log_density(self, rows: Observations, dispersion: float) -> Floats:
        p = self.var_power
        above = rows.y > 0
        y = rows.y[above]
        precision = rows.w[above] / dispersion
        if p == 2:
            at_mean = precision * (np.log(precision) - 1) - gammaln(precision)
        else:
            rate = precision * y ** (2 - p) / abs(2 - p)
            at_mean = _series(rate, (2 - p) / (p - 1)) if p < 2 else _integral(rate / (p - 1), p)
        density = -rows.w / dispersion * self.row_loss(rows.y, rows.eta).loss
        density[above] += at_mean - np.log(y)
        return density

    def likelihood_dispersion(self, deviance: float, rows: int, total_weight: float) -> float:
        return deviance / rows

    def law(self, mu: Floats, w: Floats, dispersion: float) -> ResponseLaw:
        raise NotImplementedError("R has no function that draws from it.")


def _power_link(exponent: float) -> Link:
    named = (link for link in LINKS.values() if isinstance(link, Power) and link.exponent == exponent)
    return next(named, Power(f"mu^{exponent:g}", exponent)) if exponent else LINKS["log"]


def _var_power(value: object, what: str) -> float:
    power = Number()(value, what)
    if not 1 <= power <= MAX_POWER:
        raise GlmpyError(f"{what} must be from 1 to {MAX_POWER}, not {power:g}. For 0, use gaussian().")
    return float(power)


@public()
def tweedie(var_power: Annotated[float, _var_power], link_power: float | None = None) -> Family:
    """Tweedie's family, as in statmod. Its `logLik` is at the best dispersion, so that it can profile the power.

    Parameters
    ----------
    var_power : float
        The variance is the dispersion times the mean to this power. Under 2, the response may be exactly zero.
    link_power : float, optional
        The link is the mean to this power, and 0 is the logarithm. By default ``1 - var_power``, as in statmod.

    Returns
    -------
    Family

    Examples
    --------
    >>> tweedie(1.5, 0)
    tweedie(var.power = 1.5, link.power = 0)
    """
    return Tweedie(_power_link(1 - var_power if link_power is None else link_power), var_power)

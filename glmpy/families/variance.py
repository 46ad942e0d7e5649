"""What a variance function must say about itself, and the derivatives of the deviance that follow from that."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from glmpy.arrays import Floats, Mask
from glmpy.families.links import Link

TINY = 1e-300  # stands in for a mean of zero, which would make 0 / 0


class RowLoss(NamedTuple):
    """What each row adds at unit weight. A mean outside its range gives NaN."""

    loss: Floats  # half the deviance, less `Variance.loss_constant`
    score: Floats  # minus the loss's derivative in eta
    weight: Floats | float  # its expected second derivative; the float 1.0 for least squares


class Support(NamedTuple):
    """The values that a response may take: an interval."""

    is_outside: Callable[[Floats], Mask]
    rule: str
    advice: str = "Choose another family."


ANY_NUMBER = Support(lambda y: np.zeros(len(y), dtype=bool), "may be any number")
NOT_NEGATIVE = Support(lambda y: y < 0, "cannot be negative")
POSITIVE = Support(lambda y: y <= 0, "must be positive")


def log_or_zero(x: Floats) -> Floats:
    """A logarithm that is finite at zero, for use in ``x * log(x)``."""
    return np.log(x + TINY)


@dataclass(frozen=True)
class Variance(ABC):
    """V(mu), with the deviance that it implies."""

    name: ClassVar[str]
    low: ClassVar[float]  # the edges of the mean's range
    high: ClassVar[float]
    power: ClassVar[float]  # V grows like mu to this power near zero, which gives the deviance its units
    convex_links: ClassVar[tuple[str, ...]]  # with these, the deviance has only one optimum

    @abstractmethod
    def __call__(self, mu: Floats) -> Floats:
        """The variance at unit dispersion."""

    @abstractmethod
    def relative_slope(self, mu: Floats) -> Floats | float:
        """V'(mu) / V(mu)."""

    @abstractmethod
    def half_deviance(self, y: Floats, mu: Floats) -> Floats:
        """Half of each row's deviance."""

    @abstractmethod
    def has_boundary(self, link: Link) -> bool:
        """Whether finite coefficients can put a mean on an edge of its range where responses can lie."""

    def loss_constant(self, y: Floats) -> Floats | None:
        """The part of the loss that is free of the mean, where it pays to compute it once."""
        return None

    def row_loss(self, link: Link, y: Floats, eta: Floats) -> RowLoss:
        """Each row's loss, score and weight."""
        mu = link.inverse(eta)
        if link.name == "log":
            mu = np.maximum(mu, TINY)
        slope = link.slope(eta, mu)
        slope_over_variance = slope / self(mu)
        score = (y - mu) * slope_over_variance
        loss = self.half_deviance(y, mu) + 0 * score  # NaN outside the link's domain too
        return RowLoss(loss, score, slope * slope_over_variance)

    def curvature_correction(self, link: Link, eta: Floats) -> Floats:
        """The observed second derivative is the expected one, less the score times this."""
        mu = link.inverse(eta)
        return link.relative_bend(eta) - link.slope(eta, mu) * self.relative_slope(np.where(mu == 0, TINY, mu))

    def relative_speed(self, link: Link, eta: Floats) -> Floats | float:
        """How fast the mean moves with eta, relative to its distance from the edges of the link's range."""
        if link.name == "log":
            return 1.0
        if link.reaches_edge:
            mu = link.inverse(eta)
            return np.abs(link.slope(eta, mu) / mu)
        tails = link.tails(eta)
        return tails.slope_over_mean + tails.slope_over_rest

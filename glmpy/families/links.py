"""Link functions: how the linear predictor eta gives the mean mu."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from glmpy.arrays import Floats
from glmpy.public import public

LARGEST_EXPONENT = 600  # e to this power, and its reciprocal, still fit a double with room to spare


class Tails(NamedTuple):
    """A probability's logarithms and hazards, accurate where it rounds to 0 or 1."""

    log_mean: Floats
    log_rest: Floats  # log(1 - mu)
    slope_over_mean: Floats
    slope_over_rest: Floats


@dataclass(frozen=True)
class Link(ABC):
    """A link, with the derivatives that Newton's method needs."""

    name: str

    _described_as: ClassVar[str] = "a link such as power(0.5)"
    reaches_edge: ClassVar[bool] = False  # whether a finite eta can reach the edge of the mean's range

    def __str__(self) -> str:
        return self.name

    @abstractmethod
    def link(self, mu: Floats) -> Floats:
        """Eta, from the mean."""

    @abstractmethod
    def inverse(self, eta: Floats) -> Floats:
        """The mean, from eta."""

    @abstractmethod
    def slope(self, eta: Floats, mu: Floats) -> Floats:
        """The derivative of the mean; NaN where eta is outside the link's domain."""

    @abstractmethod
    def relative_bend(self, eta: Floats) -> Floats | float:
        """The mean's second derivative over its first."""

    @property
    def reaches_zero(self) -> bool:
        """Whether a finite eta gives a mean of zero."""
        return False

    @property
    def is_rising(self) -> bool:
        """Whether the mean rises with eta."""
        return True

    def within_domain(self, eta: Floats) -> Floats:
        """The nearest values of eta that give a mean, for the ends of an interval."""
        return eta

    def at(self, mu: float) -> float:
        """Eta, for one mean."""
        return float(self.link(np.array(mu)))

    def tails(self, eta: Floats) -> Tails:
        """Both tails, for a mean that is a probability."""
        mu = self.inverse(eta)
        slope = self.slope(eta, mu)
        return Tails(np.log(mu), np.log1p(-mu), slope / mu, slope / (1 - mu))


@dataclass(frozen=True)
class Power(Link):
    """eta = mu ** exponent."""

    exponent: float

    reaches_edge = True

    @property
    def reaches_zero(self) -> bool:
        return self.exponent > 0

    @property
    def is_rising(self) -> bool:
        return self.exponent > 0

    def within_domain(self, eta: Floats) -> Floats:
        return eta if self.exponent == 1 else np.maximum(eta, 0)

    def link(self, mu: Floats) -> Floats:
        return np.asarray(mu) ** self.exponent

    def inverse(self, eta: Floats) -> Floats:
        return eta if self.exponent == 1 else eta ** (1 / self.exponent)

    def slope(self, eta: Floats, mu: Floats) -> Floats:
        if self.exponent == 1:
            return np.ones_like(eta)
        slope = mu / (self.exponent * eta)
        return slope if self.exponent == -1 else np.where(eta > 0, slope, np.nan)

    def relative_bend(self, eta: Floats) -> Floats | float:
        return 0.0 if self.exponent == 1 else (1 / self.exponent - 1) / eta


class Log(Link):
    """eta = log(mu)."""

    def link(self, mu: Floats) -> Floats:
        return np.log(mu)

    def inverse(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def slope(self, eta: Floats, mu: Floats) -> Floats:
        return mu

    def relative_bend(self, eta: Floats) -> float:
        return 1.0

    def tails(self, eta: Floats) -> Tails:
        rest = -np.expm1(eta)
        return Tails(eta, np.log(rest), np.ones_like(eta), np.exp(eta) / rest)


class Logit(Link):
    """eta = log(mu / (1 - mu))."""

    def link(self, mu: Floats) -> Floats:
        return np.log(mu / (1 - mu))

    def inverse(self, eta: Floats) -> Floats:
        return 1 / (1 + np.exp(-eta))

    def slope(self, eta: Floats, mu: Floats) -> Floats:
        return mu * self.inverse(-eta)

    def relative_bend(self, eta: Floats) -> Floats:
        return -np.tanh(eta / 2)

    def tails(self, eta: Floats) -> Tails:
        return Tails(special.log_expit(eta), special.log_expit(-eta), self.inverse(-eta), self.inverse(eta))


def _symmetric_tails(eta: Floats, tail: Floats, log_tail: Floats, hazard: Floats) -> Tails:
    """Both tails of a symmetric link, from the smaller one and the density over it."""
    is_low = eta < 0
    log_other = np.log1p(-tail)
    other_hazard = hazard * tail / (1 - tail)
    return Tails(
        np.where(is_low, log_tail, log_other),
        np.where(is_low, log_other, log_tail),
        np.where(is_low, hazard, other_hazard),
        np.where(is_low, other_hazard, hazard),
    )


class Probit(Link):
    """eta is the normal quantile of mu."""

    def link(self, mu: Floats) -> Floats:
        return special.ndtri(mu)

    def inverse(self, eta: Floats) -> Floats:
        return special.ndtr(eta)

    def slope(self, eta: Floats, mu: Floats) -> Floats:
        return np.exp(-0.5 * eta * eta) / np.sqrt(2 * np.pi)

    def relative_bend(self, eta: Floats) -> Floats:
        return -eta

    def tails(self, eta: Floats) -> Tails:
        scaled = 0.5 * special.erfcx(np.abs(eta) / np.sqrt(2))  # the smaller tail, times exp(eta ** 2 / 2)
        log_tail = np.log(scaled) - 0.5 * eta * eta
        return _symmetric_tails(eta, np.exp(log_tail), log_tail, 1 / (np.sqrt(2 * np.pi) * scaled))


class Cauchit(Link):
    """eta is the Cauchy quantile of mu."""

    def link(self, mu: Floats) -> Floats:
        return np.where(mu < 0.5, -1, 1) / np.tan(np.pi * np.minimum(mu, 1 - mu))  # infinite at 0 and 1

    def inverse(self, eta: Floats) -> Floats:
        return np.arctan2(1, -eta) / np.pi

    def slope(self, eta: Floats, mu: Floats) -> Floats:
        return 1 / (np.pi * (1 + eta * eta))

    def relative_bend(self, eta: Floats) -> Floats:
        return -2 * eta / (1 + eta * eta)

    def tails(self, eta: Floats) -> Tails:
        tail = self.inverse(-np.abs(eta))
        return _symmetric_tails(eta, tail, np.log(tail), self.slope(eta, tail) / tail)


class Cloglog(Link):
    """eta = log(-log(1 - mu))."""

    def link(self, mu: Floats) -> Floats:
        return np.log(-np.log1p(-mu))

    def inverse(self, eta: Floats) -> Floats:
        return -np.expm1(-np.exp(eta))

    def slope(self, eta: Floats, mu: Floats) -> Floats:
        return np.exp(eta - np.exp(eta))

    def relative_bend(self, eta: Floats) -> Floats:
        return -np.expm1(np.minimum(eta, LARGEST_EXPONENT))

    def tails(self, eta: Floats) -> Tails:
        rate = np.exp(np.clip(eta, -LARGEST_EXPONENT, LARGEST_EXPONENT))
        log_mu = np.where(eta > -LARGEST_EXPONENT, np.log(-np.expm1(-rate)), eta)
        return Tails(log_mu, -rate, rate / np.expm1(rate), rate)


LINKS: dict[str, Link] = {
    link.name: link
    for link in (
        Power("identity", 1),
        Log("log"),
        Logit("logit"),
        Probit("probit"),
        Cauchit("cauchit"),
        Cloglog("cloglog"),
        Power("sqrt", 0.5),
        Power("inverse", -1),
        Power("1/mu^2", -2),
    )
}


LinkName: TypeAlias = Literal["identity", "log", "logit", "probit", "cauchit", "cloglog", "sqrt", "inverse", "1/mu^2"]
LinkLike: TypeAlias = LinkName | Link


def as_link(link: LinkLike) -> Link:
    """A link, from its name."""
    return link if isinstance(link, Link) else LINKS[link]


@public(aliases={"lambda_": "exponent"})
def power(exponent: float = 1) -> Link:
    """The link ``eta = mu ** exponent``; as in R, the log link for an exponent of 0 or less.

    Parameters
    ----------
    exponent : float

    Returns
    -------
    Link

    Examples
    --------
    >>> quasi(link=power(1 / 3), variance="mu")
    quasi(link = "mu^0.333", variance = "mu")
    """
    if exponent <= 0:
        return LINKS["log"]
    return LINKS["identity"] if exponent == 1 else Power(f"mu^{round(exponent, 3):g}", exponent)


def softmax(log_odds: Floats) -> tuple[Floats, Floats]:
    """Each class's probability, and the logarithm of the total of the odds."""
    largest = log_odds.max(axis=0)
    odds = np.exp(log_odds - largest)
    total = odds.sum(axis=0)
    odds /= total
    return odds, largest + np.log(total)

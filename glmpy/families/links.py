"""Link functions: how the linear predictor eta gives the mean mu."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from glmpy.arguments import choose, number
from glmpy.arrays import Array

Tails = tuple[Array, Array, Array, Array]


@dataclass(frozen=True)
class Link:
    """A link, with the derivatives that Newton's method needs."""

    name: str
    bounded = False  # whether a finite eta can reach the edge of the mean's range

    def __str__(self) -> str:
        return self.name

    def link(self, mu: Any) -> Array:
        """Eta, from the mean."""
        raise NotImplementedError

    def inverse(self, eta: Array) -> Array:
        """The mean, from eta."""
        raise NotImplementedError

    def slope(self, eta: Array, mu: Array) -> Array:
        """The derivative of the mean; NaN where eta is outside the link's domain."""
        raise NotImplementedError

    def bend(self, eta: Array) -> Array | float:
        """The mean's second derivative over its first."""
        raise NotImplementedError

    def tails(self, eta: Array) -> Tails:
        """log(mu), log(1 - mu), mu'/mu and mu'/(1 - mu), accurate where mu rounds to 0 or 1."""
        mu = self.inverse(eta)
        slope = self.slope(eta, mu)
        return np.log(mu), np.log1p(-mu), slope / mu, slope / (1 - mu)


@dataclass(frozen=True)
class Power(Link):
    """eta = mu ** exponent."""

    exponent: float
    bounded = True

    def link(self, mu: Any) -> Array:
        return np.asarray(mu) ** self.exponent

    def inverse(self, eta: Array) -> Array:
        return eta if self.exponent == 1 else eta ** (1 / self.exponent)

    def slope(self, eta: Array, mu: Array) -> Array:
        if self.exponent == 1:
            return np.ones_like(eta)
        slope = mu / (self.exponent * eta)
        return slope if self.exponent == -1 else np.where(eta > 0, slope, np.nan)

    def bend(self, eta: Array) -> Array | float:
        return 0.0 if self.exponent == 1 else (1 / self.exponent - 1) / eta


class Log(Link):
    """eta = log(mu)."""

    def link(self, mu: Any) -> Array:
        return np.log(mu)

    def inverse(self, eta: Array) -> Array:
        return np.exp(eta)

    def slope(self, eta: Array, mu: Array) -> Array:
        return mu

    def bend(self, eta: Array) -> float:
        return 1.0

    def tails(self, eta: Array) -> Tails:
        rest = -np.expm1(eta)
        return eta, np.log(rest), np.ones_like(eta), np.exp(eta) / rest


class Logit(Link):
    """eta = log(mu / (1 - mu))."""

    def link(self, mu: Any) -> Array:
        return np.log(mu / (1 - mu))

    def inverse(self, eta: Array) -> Array:
        return 1 / (1 + np.exp(-eta))

    def slope(self, eta: Array, mu: Array) -> Array:
        return mu * self.inverse(-eta)

    def bend(self, eta: Array) -> Array:
        return -np.tanh(eta / 2)

    def tails(self, eta: Array) -> Tails:
        return special.log_expit(eta), special.log_expit(-eta), self.inverse(-eta), self.inverse(eta)


def _mirror(eta: Array, tail: Array, log_tail: Array, hazard: Array) -> Tails:
    """Both tails of a symmetric link, from the smaller one and the density over it."""
    low = eta < 0
    log_rest, rest = np.log1p(-tail), hazard * tail / (1 - tail)
    pairs = (log_tail, log_rest), (log_rest, log_tail), (hazard, rest), (rest, hazard)
    a, b, c, d = (np.where(low, *pair) for pair in pairs)
    return a, b, c, d


class Probit(Link):
    """eta is the normal quantile of mu."""

    def link(self, mu: Any) -> Array:
        return special.ndtri(mu)

    def inverse(self, eta: Array) -> Array:
        return special.ndtr(eta)

    def slope(self, eta: Array, mu: Array) -> Array:
        return np.exp(-0.5 * eta * eta) / np.sqrt(2 * np.pi)

    def bend(self, eta: Array) -> Array:
        return -eta

    def tails(self, eta: Array) -> Tails:
        scaled = 0.5 * special.erfcx(np.abs(eta) / np.sqrt(2))
        log_tail = np.log(scaled) - 0.5 * eta * eta
        return _mirror(eta, np.exp(log_tail), log_tail, 1 / (np.sqrt(2 * np.pi) * scaled))


class Cauchit(Link):
    """eta is the Cauchy quantile of mu."""

    def link(self, mu: Any) -> Array:
        return np.where(mu < 0.5, -1, 1) / np.tan(np.pi * np.minimum(mu, 1 - mu))  # infinite at 0 and 1

    def inverse(self, eta: Array) -> Array:
        return np.arctan2(1, -eta) / np.pi

    def slope(self, eta: Array, mu: Array) -> Array:
        return 1 / (np.pi * (1 + eta * eta))

    def bend(self, eta: Array) -> Array:
        return -2 * eta / (1 + eta * eta)

    def tails(self, eta: Array) -> Tails:
        tail = self.inverse(-np.abs(eta))
        return _mirror(eta, tail, np.log(tail), self.slope(eta, tail) / tail)


class Cloglog(Link):
    """eta = log(-log(1 - mu))."""

    def link(self, mu: Any) -> Array:
        return np.log(-np.log1p(-mu))

    def inverse(self, eta: Array) -> Array:
        return -np.expm1(-np.exp(eta))

    def slope(self, eta: Array, mu: Array) -> Array:
        return np.exp(eta - np.exp(eta))

    def bend(self, eta: Array) -> Array:
        return -np.expm1(np.minimum(eta, 600))

    def tails(self, eta: Array) -> Tails:
        rate = np.exp(np.clip(eta, -600, 600))
        log_mu = np.where(eta > -600, np.log(-np.expm1(-rate)), eta)
        return log_mu, -rate, rate / np.expm1(rate), rate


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


def as_link(link: str | Link) -> Link:
    """A link, from its name."""
    return link if isinstance(link, Link) else LINKS[choose(link, LINKS, "link")]


def power(exponent: float = 1) -> Link:
    """The link ``eta = mu ** exponent``; as in R, the log link for an exponent of 0 or less.

    Parameters
    ----------
    exponent : float

    Examples
    --------
    >>> quasi(link=power(1 / 3), variance="mu")
    quasi(link = "mu^0.333", variance = "mu")
    """
    if number(exponent, "exponent") <= 0:
        return LINKS["log"]
    return LINKS["identity"] if exponent == 1 else Power(f"mu^{round(exponent, 3):g}", exponent)

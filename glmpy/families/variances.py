"""Variance functions, each with its deviance and the derivatives of that deviance in eta."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from glmpy.arrays import Array
from glmpy.families.links import Link

_TINY = 1e-300


class Terms(NamedTuple):
    """What each row adds at unit weight. A mean outside its range gives NaN."""

    loss: Array  # half the deviance, less ``Variance.floor``
    score: Array  # minus the loss's derivative in eta
    weight: Any  # its expected second derivative; the float 1.0 for least squares


def _log(x: Array) -> Array:
    """A logarithm that is finite at zero, for use in ``x * log(x)``."""
    return np.log(x + _TINY)


@dataclass(frozen=True)
class Variance:
    """V(mu) = mu ** order."""

    name: str
    order: int = 0
    high = np.inf

    @property
    def low(self) -> float:
        """The lower edge of the mean's range."""
        return 0.0 if self.order else -np.inf

    def __call__(self, mu: Array) -> Array:
        return mu**self.order

    def growth(self, mu: Array) -> Array | float:
        """V'(mu) / V(mu)."""
        return self.order / mu if self.order else 0.0

    def floor(self, y: Array) -> Array | None:
        """The part of the loss that is free of the mean, where it pays to compute it once."""
        return None

    def loss(self, y: Array, mu: Array) -> Array:
        """Half the unit deviance."""
        if self.order == 0:
            return 0.5 * (y - mu) ** 2
        if self.order == 1:
            return y * (_log(y) - np.log(mu)) + (mu - y)
        if self.order == 2:
            return (y - mu) / mu - np.log(np.where(y > 0, y, 1) / mu)
        return np.where(mu > 0, 0.5 * ((y - mu) / mu) ** 2 / y, np.nan)

    def terms(self, link: Link, y: Array, eta: Array) -> Terms:
        """Each row's loss, score and weight."""
        if self.order == 0 and link.name == "identity":
            residual = y - eta
            return Terms(0.5 * residual * residual, residual, 1.0)
        mu = link.inverse(eta)
        if link.name == "log":
            if self.name == "mu":
                residual = y - mu
                return Terms(y * (_log(y) - eta) - residual, residual, mu)
            mu = np.maximum(mu, _TINY)
        slope = link.slope(eta, mu)
        ratio = slope / self(mu)
        score = (y - mu) * ratio
        return Terms(self.loss(y, mu) + 0 * score, score, slope * ratio)  # NaN outside the link's domain too

    def excess(self, link: Link, eta: Array) -> Array:
        """The observed second derivative is the expected one less the score times this."""
        mu = link.inverse(eta)
        return link.bend(eta) - link.slope(eta, mu) * self.growth(np.where(mu == 0, _TINY, mu))

    def pace(self, link: Link, eta: Array) -> Array | float:
        """How fast the mean moves with eta, relative to its distance from the range's edges."""
        if link.name == "log":
            return 1.0
        if link.name == "identity" and not self.order:
            return 0.0
        mu = link.inverse(eta)
        return np.abs(link.slope(eta, mu) / mu) if link.bounded else np.add(*link.tails(eta)[2:])


@dataclass(frozen=True)
class Overdispersed(Variance):
    """V(mu) = mu + mu ** 2 / theta."""

    theta: float = 1.0

    def __call__(self, mu: Array) -> Array:
        return mu + mu * mu / self.theta

    def growth(self, mu: Array) -> Array:
        return 1 / mu + 1 / (self.theta + mu)

    def loss(self, y: Array, mu: Array) -> Array:
        return y * (_log(y) - np.log(mu)) - (y + self.theta) * np.log1p((y - mu) / (mu + self.theta))


class Proportion(Variance):
    """V(mu) = mu (1 - mu), computed from the link's tails so that no probability is clamped."""

    high = 1.0

    def __call__(self, mu: Array) -> Array:
        return mu * (1 - mu)

    def floor(self, y: Array) -> Array | None:
        rest = 1 - y
        return y * _log(y) + rest * _log(rest) if np.dot(y, rest) else None

    def terms(self, link: Link, y: Array, eta: Array) -> Terms:
        if link.name == "logit":
            return _logistic(y, eta)
        log_mu, log_rest, up, down = link.tails(eta)
        rest = 1 - y
        return Terms(-(y * log_mu + rest * log_rest), y * up - rest * down, up * down)

    def excess(self, link: Link, eta: Array) -> Array:
        _, _, up, down = link.tails(eta)
        return link.bend(eta) + down - up

    def pace(self, link: Link, eta: Array) -> Array | float:
        return 1.0 if link.name == "logit" else np.abs(np.add(*link.tails(eta)[2:]))


def _logistic(y: Array, eta: Array) -> Terms:
    """The logit's terms from one exponential, in place: most of a logistic fit's time is here."""
    odds = np.abs(eta)
    np.exp(np.negative(odds, out=odds), out=odds)  # of the less likely outcome
    miss = y - ~np.signbit(eta)
    loss = np.log1p(odds)
    scratch = miss * eta
    loss -= scratch
    total = np.add(odds, 1, out=scratch)
    tail = np.divide(odds, total, out=odds)
    weight = np.divide(tail, total, out=total)
    miss += np.copysign(tail, eta, out=tail)
    return Terms(loss, miss, weight)


VARIANCES: dict[str, Variance] = {
    variance.name: variance
    for variance in (
        Variance("constant", 0),
        Proportion("mu(1-mu)", 1),
        Variance("mu", 1),
        Variance("mu^2", 2),
        Variance("mu^3", 3),
    )
}

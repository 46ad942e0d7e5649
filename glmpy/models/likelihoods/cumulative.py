"""Ordered classes as intervals of a latent variable, between thresholds: McCullagh (1980)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Floats
from glmpy.families.links import LINKS, Link, Tails
from glmpy.families.variance import TINY
from glmpy.fit.scales import ClassScale
from glmpy.solvers.newton import RowDerivatives

_MIRRORED = LINKS["cloglog"]


class Loglog(Link):
    """eta = -log(-log(mu)): the mirror image of the complementary log-log."""

    def link(self, mu: Floats) -> Floats:
        return -np.log(-np.log(mu))

    def inverse(self, eta: Floats) -> Floats:
        return np.exp(-np.exp(-eta))

    def slope(self, eta: Floats, mu: Floats) -> Floats:
        return _MIRRORED.slope(-eta, 1 - mu)

    def relative_bend(self, eta: Floats) -> Floats | float:
        return -_MIRRORED.relative_bend(-eta)

    def tails(self, eta: Floats) -> Tails:
        log_mean, log_rest, slope_over_mean, slope_over_rest = _MIRRORED.tails(-eta)
        return Tails(log_rest, log_mean, slope_over_rest, slope_over_mean)


LOGLOG = Loglog("loglog")


class _Interval(NamedTuple):
    """A class's probability P = F(upper) - F(lower)."""

    log_probability: Floats
    at_upper: Floats  # the density there, over P
    at_lower: Floats


def _interval(link: Link, lower: Floats, upper: Floats, is_first: np.ndarray, is_last: np.ndarray) -> _Interval:
    """As F(upper) S(lower) - F(lower) S(upper), where S = 1 - F, which keeps its digits in both tails."""
    low, high = link.tails(lower), link.tails(upper)
    log_below_upper = np.where(is_last, 0, high.log_mean)
    log_above_lower = np.where(is_first, 0, low.log_rest)
    log_product = log_below_upper + log_above_lower
    log_share = np.where(is_first | is_last, 0, np.log(-np.expm1(low.log_mean + high.log_rest - log_product)))
    at_upper = np.where(is_last, 0, np.exp(np.log(high.slope_over_mean) - log_above_lower - log_share))
    at_lower = np.where(is_first, 0, np.exp(np.log(low.slope_over_rest) - log_below_upper - log_share))
    return _Interval(log_product + log_share, at_upper, at_lower)


@dataclass(frozen=True)
class CumulativeLikelihood:
    """The linear predictors are x'b and then the thresholds, of which an anchored model has the first at zero."""

    link: Link
    is_anchored: bool = False

    def derivatives(self, y: Floats, eta: Floats) -> RowDerivatives:
        """Each row's loss and its derivatives."""
        if not self.is_anchored:
            thresholds = eta[1:]
            y_above = y[:-1]
            y_below = y[1:]
        else:
            thresholds = np.concatenate([np.zeros_like(eta[:1]), eta[1:]])
            y_above = y[1:-1]
            y_below = y[2:]
        upper, lower = ((thresholds * own).sum(axis=0) - eta[0] for own in (y[:-1], y[1:]))
        with np.errstate(all="ignore"):
            log_probability, a, b = _interval(self.link, lower, upper, y[0] > 0, y[-1] > 0)
        about_upper = a * (a - self.link.relative_bend(upper))
        about_lower = b * (b + self.link.relative_bend(lower))
        about_both = -a * b

        # A threshold is the upper end of the class before it, and the lower end of the class after it.
        score = np.concatenate([[b - a], a * y_above - b * y_below])
        information = np.zeros((len(eta), *eta.shape))
        k = np.arange(1, len(eta))
        information[0, 0] = about_upper + about_lower + 2 * about_both
        crossed = (about_upper + about_both) * y_above + (about_lower + about_both) * y_below
        information[0, 1:] = information[1:, 0] = -crossed
        information[k, k] = about_upper * y_above + about_lower * y_below
        information[k[1:], k[:-1]] = information[k[:-1], k[1:]] = about_both * y_above[1:]
        return RowDerivatives(-log_probability, score, information)


@dataclass(frozen=True, kw_only=True)
class CumulativeScale(ClassScale):
    """Each class's probability. Its intervals are built on its log-odds against all the other classes."""

    likelihood: CumulativeLikelihood

    def _shares(self, eta: Floats) -> tuple[Floats, Floats]:
        """Of each class, and of all the others."""
        with np.errstate(all="ignore"):
            tails = self.likelihood.link.tails(eta[1:] - eta[0])
            edge = np.zeros_like(eta[:1])
        below = np.concatenate([edge, np.exp(tails.log_mean), edge + 1])
        above = np.concatenate([edge + 1, np.exp(tails.log_rest), edge])
        return below[1:] * above[:-1] - below[:-1] * above[1:], below[:-1] + above[1:]

    def predict(self, eta: Floats) -> Floats:
        return self._shares(eta)[0]

    def working(self, eta: Floats) -> Floats:
        own, others = self._shares(eta)
        return np.log(own + TINY) - np.log(others + TINY)

    def jacobian(self, eta: Floats) -> Floats:
        link = self.likelihood.link
        distances = eta[1:] - eta[0]
        density = link.slope(distances, link.inverse(distances))
        k = np.arange(len(distances))
        derivatives = np.zeros((len(eta), *eta.shape))
        derivatives[k, k + 1] = density
        derivatives[k + 1, k + 1] = -density
        derivatives[:, 0] = -derivatives.sum(axis=1)
        own, others = self._shares(eta)
        return derivatives / (own * others + TINY)[:, None]

    def log_loss(self, y: Floats, eta: Floats) -> Floats:
        return self.likelihood.derivatives(y, eta).loss

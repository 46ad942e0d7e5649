"""Counts with a model of their own for zeros: Mullahy (1986) and Lambert (1992).

The linear predictors are the count's log mean, the zero part's and, if it is estimated, log(theta).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from glmpy.arrays import Floats
from glmpy.families.links import Link
from glmpy.solvers.newton import RowDerivatives

COUNT, ZERO, LOG_THETA = 0, 1, 2
MOST_SUMMED = 10_000  # up to this count, sums stand for the gamma functions, which cancel where theta is large


def _outer(first: Floats, second: Floats) -> Floats:
    return first[:, None] * second


def _empty(loss: Floats, eta: Floats) -> RowDerivatives:
    return RowDerivatives(loss, np.zeros(eta.shape), np.zeros((len(eta), *eta.shape)))


def _rising_terms(y: Floats, theta: float) -> Floats:
    """The sum of log(1 + j / theta) over j below y, and its first two derivatives in log(theta)."""
    if y.max(initial=0) <= MOST_SUMMED:
        j = np.arange(y.max(initial=0))
        terms = np.array([np.log1p(j / theta), -j / (theta + j), j / (theta + j) * theta / (theta + j)])
        return np.hstack([np.zeros((3, 1)), terms.cumsum(axis=1)])[:, y.astype(int)]
    first, second = (special.polygamma(n, y + theta) - special.polygamma(n, theta) for n in (0, 1))
    total = special.gammaln(y + theta) - special.gammaln(theta) - y * np.log(theta)
    return np.array([total, theta * first - y, theta * first + theta**2 * second])


@dataclass(frozen=True)
class TwoPartLikelihood(ABC):
    """A distribution of counts, and the link of the zero part."""

    dist: str
    link: Link

    def theta(self, eta: Floats) -> float:
        """The negative binomial's shape, of which the other two distributions are special cases."""
        if self.dist == "negbin":
            return np.exp(np.fmax.reduce(eta[LOG_THETA], initial=-np.inf))  # the same in every row that has one
        return 1.0 if self.dist == "geometric" else np.inf

    def counts(self, y: Floats, eta: Floats) -> RowDerivatives:
        """Of the count distribution alone."""
        mu = np.exp(eta[COUNT])
        theta = self.theta(eta)
        loss, score, information = own = _empty(special.gammaln(y + 1) - y * eta[COUNT], eta)
        if self.dist == "poisson":
            loss += mu
            score[COUNT] = y - mu
            information[COUNT, COUNT] = mu
            return own
        rising = _rising_terms(y, theta)
        log_total = np.log1p(mu / theta)
        share, rest = mu / (theta + mu), theta / (theta + mu)
        loss += (y + theta) * log_total - rising[0]
        score[COUNT] = (y - mu) * rest
        information[COUNT, COUNT] = (y + theta) * share * rest
        if self.dist == "negbin":
            shortfall = theta * (share - log_total)
            score[LOG_THETA] = rising[1] + y * share + shortfall
            information[LOG_THETA, LOG_THETA] = y * share * rest - rising[2] - shortfall - theta * share**2
            information[COUNT, LOG_THETA] = information[LOG_THETA, COUNT] = (mu - y) * share * rest
        return own

    def binary(self, happens: np.ndarray | bool, eta: Floats) -> RowDerivatives:
        """Of the zero part's event happening, or not."""
        tails = self.link.tails(eta[ZERO])
        own = _empty(-np.where(happens, tails.log_mean, tails.log_rest), eta)
        score = own.score[ZERO] = np.where(happens, tails.slope_over_mean, -tails.slope_over_rest)
        own.information[ZERO, ZERO] = score * (score - self.link.relative_bend(eta[ZERO]))
        return own

    @abstractmethod
    def derivatives(self, y: Floats, eta: Floats) -> RowDerivatives:
        """Each row's loss and its derivatives."""

    @abstractmethod
    def log_multiplier(self, eta: Floats) -> tuple[Floats, Floats]:
        """By what the count distribution's probabilities above zero are multiplied, with its derivatives."""

    def log_mean(self, eta: Floats) -> tuple[Floats, Floats]:
        """The response's, with its derivatives."""
        log_multiplier, gradient = self.log_multiplier(eta)
        gradient[COUNT] += 1
        return log_multiplier + eta[COUNT], gradient

    def log_probability(self, count: float, eta: Floats) -> tuple[Floats, Floats]:
        """Of one count, with its derivatives."""
        loss, score, _ = self.derivatives(np.full(eta.shape[1], count), eta)
        return -loss, score

    def moments(self, eta: Floats) -> tuple[Floats, Floats]:
        """The response's mean and variance."""
        mean = np.exp(self.log_mean(eta)[0])
        mu = np.exp(eta[COUNT])
        return mean, mean * (1 + mu / self.theta(eta) + (mu - mean))


class ZeroInflatedLikelihood(TwoPartLikelihood):
    """A mixture. The zero part's event is a zero that the count distribution has no say in."""

    def derivatives(self, y: Floats, eta: Floats) -> RowDerivatives:
        counted = RowDerivatives(*map(np.add, self.counts(y, eta), self.binary(False, eta)))
        zeros = np.flatnonzero(y == 0)
        extra = self.binary(True, eta[:, zeros])
        loss, score, information = (own[..., zeros] for own in counted)
        mixed_loss = -np.logaddexp(-loss, -extra.loss)
        share, extra_share = np.exp(mixed_loss - loss), np.exp(mixed_loss - extra.loss)  # given that it is zero
        gap = np.sqrt(share * extra_share) * (score - extra.score)
        counted.loss[zeros] = mixed_loss
        counted.score[:, zeros] = share * score + extra_share * extra.score
        counted.information[..., zeros] = share * information + extra_share * extra.information - _outer(gap, gap)
        return counted

    def log_multiplier(self, eta: Floats) -> tuple[Floats, Floats]:
        loss, score, _ = self.binary(False, eta)
        return -loss, score


class HurdleLikelihood(TwoPartLikelihood):
    """The zero part's event is a count above zero, which then comes from the truncated distribution."""

    def _truncation(self, eta: Floats) -> RowDerivatives:
        """Of dividing by the count distribution's probability above zero."""
        loss, score, information = self.counts(np.zeros(eta.shape[1]), eta)
        odds = 1 / np.expm1(loss)
        spread = _outer(odds * score, (1 + odds) * score)
        return RowDerivatives(np.log(-np.expm1(-loss)), odds * score, odds * information - spread)

    def derivatives(self, y: Floats, eta: Floats) -> RowDerivatives:
        total = self.binary(y > 0, eta)
        above = np.flatnonzero(y)
        for own, counted, truncated in zip(
            total, self.counts(y[above], eta[:, above]), self._truncation(eta[:, above])
        ):
            own[..., above] += counted + truncated
        return total

    def log_multiplier(self, eta: Floats) -> tuple[Floats, Floats]:
        crossing = self.binary(True, eta)
        truncation = self._truncation(eta)
        return -crossing.loss - truncation.loss, crossing.score + truncation.score

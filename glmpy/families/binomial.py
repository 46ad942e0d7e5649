"""The binomial distribution."""

import numpy as np
from scipy.special import betaln, xlogy

from glmpy.arrays import Floats
from glmpy.errors import GlmpyError
from glmpy.families.family import Family, Observations, QuasiLikelihood
from glmpy.families.laws import ResponseLaw
from glmpy.families.links import Link, LinkLike, as_link
from glmpy.families.variance import RowLoss, Support, Variance, log_or_zero
from glmpy.public import public

SUCCESS_ROUNDING = 1e-3  # as in R: a proportion times its total may miss a whole number by this much


class BinomialVariance(Variance):
    """V(mu) = mu (1 - mu), computed from the link's tails so that no probability is clamped."""

    name = "mu(1-mu)"
    low, high, power = 0.0, 1.0, 1
    convex_links = ("logit", "probit", "cloglog", "log", "identity")

    def __call__(self, mu: Floats) -> Floats:
        return mu * (1 - mu)

    def relative_slope(self, mu: Floats) -> Floats:
        return 1 / mu - 1 / (1 - mu)

    def half_deviance(self, y: Floats, mu: Floats) -> Floats:
        return xlogy(y, y) - xlogy(y, mu) + xlogy(1 - y, 1 - y) - xlogy(1 - y, 1 - mu)

    def has_boundary(self, link: Link) -> bool:
        return link.reaches_edge or link.name == "log"

    def loss_constant(self, y: Floats) -> Floats | None:
        rest = 1 - y
        is_binary = not np.dot(y, rest)
        return None if is_binary else y * log_or_zero(y) + rest * log_or_zero(rest)

    def row_loss(self, link: Link, y: Floats, eta: Floats) -> RowLoss:
        if link.name == "logit":
            return _logistic_loss(y, eta)
        log_mean, log_rest, up, down = link.tails(eta)
        rest = 1 - y
        return RowLoss(-(y * log_mean + rest * log_rest), y * up - rest * down, up * down)

    def curvature_correction(self, link: Link, eta: Floats) -> Floats:
        tails = link.tails(eta)
        return link.relative_bend(eta) + tails.slope_over_rest - tails.slope_over_mean

    def relative_speed(self, link: Link, eta: Floats) -> Floats | float:
        if link.name == "logit":
            return 1.0
        tails = link.tails(eta)
        return np.abs(tails.slope_over_mean + tails.slope_over_rest)


def _logistic_loss(y: Floats, eta: Floats) -> RowLoss:
    """The logit's loss from one exponential, with each array used again: most of a logistic fit's time is here."""
    odds = np.abs(eta)
    np.exp(np.negative(odds, out=odds), out=odds)  # of the less likely outcome
    residual = y - ~np.signbit(eta)  # so far, from the more likely outcome
    loss = np.log1p(odds)
    scratch = residual * eta
    loss -= scratch
    one_plus_odds = np.add(odds, 1, out=scratch)
    smaller_chance = np.divide(odds, one_plus_odds, out=odds)
    weight = np.divide(smaller_chance, one_plus_odds, out=one_plus_odds)
    residual += np.copysign(smaller_chance, eta, out=smaller_chance)
    return RowLoss(loss, residual, weight)


PROPORTION = Support(
    lambda y: (y < 0) | (y > 1),
    "must lie between 0 and 1",
    "Recode it, as in I({name} == 2) or factor({name}), or use cbind(successes, failures). For more than "
    "two classes, use multinom().",
)


class Binomial(Family):
    """The share of successes in a number of trials."""

    name, usual_link = "binomial", "logit"
    fixes_dispersion, scale_parameters = True, 0
    takes_classes, mean_name = True, "prob"
    variance = BinomialVariance()
    support = PROPORTION

    def start(self, y: Floats, trials: Floats | None) -> Floats:
        return 0.5 * y + 0.25 if trials is None else (trials * y + 0.5) / (trials + 1)

    def log_density(self, rows: Observations, dispersion: float) -> Floats:
        tails = self.link.tails(rows.eta)
        trials = np.round(rows.trials)
        successes = np.round(rows.trials * rows.y)
        density = successes * tails.log_mean + (trials - successes) * tails.log_rest
        if trials.max(initial=0) > 1:
            density -= np.log1p(trials) + betaln(successes + 1, trials - successes + 1)  # the binomial coefficient
        return rows.w / rows.trials * density

    def law(self, mu: Floats, w: Floats, dispersion: float) -> ResponseLaw:
        if (w % 1).any():
            raise GlmpyError("Binomial draws need weights that are whole numbers of trials.")
        return ResponseLaw("binom", {"size": w, "prob": mu}, w if w.max() > 1 else None)

    def likelihood_dispersion(self, deviance: float, rows: int, total_weight: float) -> float:
        return 1.0

    def fraction_warning(self, y: Floats, w: Floats | None, trials: Floats | None) -> str | None:
        if trials is not None:
            counts = np.concatenate([y * trials, trials])
        elif w is not None:
            counts = y * w
        elif np.dot(y, 1 - y):
            counts = y
        else:
            return None
        if (np.abs(counts - np.rint(counts)) > SUCCESS_ROUNDING).any():
            return "non-integer #successes in a binomial glm! For proportions, give the totals as weights."
        return None


class QuasiBinomial(QuasiLikelihood, Binomial):
    """The binomial's variance, times a dispersion."""

    name = "quasibinomial"


@public()
def binomial(link: LinkLike = "logit") -> Family:
    """The binomial distribution, for two classes or for successes out of trials.

    Parameters
    ----------
    link : str
        ``"logit"``, ``"probit"``, ``"cauchit"``, ``"cloglog"``, ``"log"`` or ``"identity"``.

    Returns
    -------
    Family

    Examples
    --------
    >>> binomial(link="probit")
    binomial(link = "probit")
    """
    return Binomial(as_link(link))


@public()
def quasibinomial(link: LinkLike = "logit") -> Family:
    """The binomial variance with an estimated dispersion.

    Parameters
    ----------
    link : str
        As for `binomial`.

    Returns
    -------
    Family

    Examples
    --------
    >>> quasibinomial(link="cloglog")
    quasibinomial(link = "cloglog")
    """
    return QuasiBinomial(as_link(link))

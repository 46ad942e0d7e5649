"""A family: a link, a variance function, and what follows from the distribution's name."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, gammaln, xlogy

from glmpy.arrays import Array
from glmpy.families.links import Link, Power
from glmpy.families.variances import Overdispersed, Terms, Variance

CANONICAL = {"constant": "identity", "mu(1-mu)": "logit", "mu": "log", "mu^2": "inverse", "mu^3": "1/mu^2"}
# With these links the deviance is convex in the coefficients, so a local optimum is the optimum.
_CONVEX = {
    "constant": ("identity",),
    "mu(1-mu)": ("logit", "probit", "cloglog", "log", "identity"),
    "mu": ("log", "identity", "sqrt"),
    "mu^2": ("inverse", "log"),
    "mu^3": ("1/mu^2", "inverse"),
    "mu + mu^2/theta": ("log",),
}


@dataclass(frozen=True, repr=False)
class Family:
    """An error distribution with its link. Made by `binomial`, `poisson` and their kin."""

    name: str
    link: Link
    variance: Variance

    def __repr__(self) -> str:
        if self.name == "quasi":
            return f'quasi(link = "{self.link}", variance = "{self.variance.name}")'
        if isinstance(self.variance, Overdispersed):
            return f'negative.binomial({self.variance.theta:g}, link = "{self.link}")'
        usual = CANONICAL[self.variance.name] == self.link.name
        return self.name if usual else f'{self.name}(link = "{self.link}")'

    @property
    def label(self) -> str:
        """The name that R prints."""
        if isinstance(self.variance, Overdispersed):
            return f"Negative Binomial({round(self.variance.theta, 4):.15g})"
        return self.name

    @property
    def is_binomial(self) -> bool:
        """Whether the response may be a factor, or successes beside failures."""
        return self.name in ("binomial", "quasibinomial")

    @property
    def is_least_squares(self) -> bool:
        """Whether the deviance is quadratic in the coefficients."""
        return self.variance.name == "constant" and self.link.name == "identity"

    @property
    def is_convex(self) -> bool:
        """Whether the deviance can have only one optimum."""
        return self.link.name in _CONVEX[self.variance.name]

    @property
    def has_boundary(self) -> bool:
        """Whether finite coefficients can put a mean on an edge of its range where responses can lie."""
        if self.variance.high == 1:
            return self.link.bounded or self.link.name == "log"
        return self.variance.order == 1 and isinstance(self.link, Power) and self.link.exponent > 0

    @property
    def has_likelihood(self) -> bool:
        """False for the quasi families."""
        return not self.name.startswith("quasi")

    @property
    def scale_parameters(self) -> int:
        """How many parameters the likelihood has beside the coefficients."""
        return int(self.name in ("gaussian", "Gamma", "inverse.gaussian"))

    def terms(self, y: Array, eta: Array) -> Terms:
        """Each row's loss, score and weight."""
        return self.variance.terms(self.link, y, eta)

    def start(self, y: Array, trials: Array | None) -> Array:
        """The means from which R starts, so that the iterations are R's too."""
        if self.is_binomial:
            return 0.5 * y + 0.25 if trials is None else (trials * y + 0.5) / (trials + 1)
        if self.name in ("poisson", "quasipoisson"):
            return y + 0.1
        if self.variance.high == 1:
            return np.clip(y, 0.001, 0.999)
        if self.variance.order:
            return y + (y == 0) * (1 / 6 if self.name == "negative.binomial" else 0.1)
        return y

    def log_likelihood(self, y: Array, eta: Array, w: Array, trials: Array, dispersion: float) -> Array:
        """Each row's log-likelihood, for rows of positive weight ``w``."""
        if self.name == "binomial":
            log_mu, log_rest, _, _ = self.link.tails(eta)
            n, k = np.round(trials), np.round(trials * y)
            ways = -np.log1p(n) - betaln(k + 1, n - k + 1) if n.max(initial=0) > 1 else 0
            return w / trials * (ways + k * log_mu + (n - k) * log_rest)
        loss = self.terms(y, eta).loss
        if self.name == "gaussian":
            return -0.5 * np.log(2 * np.pi * dispersion / w) - w * loss / dispersion
        # What is left is the saturated model's density, less the loss.
        if isinstance(self.variance, Overdispersed):
            theta = self.variance.theta
            ways = -np.log(theta + y) - betaln(theta, y + 1)
            best = ways + xlogy(y, y / (y + theta)) - theta * np.log1p(y / theta)
        elif self.name == "poisson":
            whole = np.abs(y - np.round(y)) <= 1e-7 * np.maximum(y, 1)
            best = np.where(whole, xlogy(y, y) - y - gammaln(y + 1), -np.inf)
        elif self.name == "Gamma":
            shape = 1 / np.float64(dispersion)
            best = shape * (np.log(shape) - 1) - gammaln(shape) - np.log(y)
        else:
            best = -0.5 * np.log(2 * np.pi * dispersion) - 1.5 * np.log(y)
        return w * (best - loss / (dispersion if self.scale_parameters else 1))

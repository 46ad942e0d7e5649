"""The likelihood of unordered classes, whose log-odds are the linear predictors."""

from dataclasses import dataclass

import numpy as np

from glmpy.arrays import Floats
from glmpy.families.links import softmax
from glmpy.solvers.newton import RowDerivatives


def with_baseline(eta: Floats) -> Floats:
    """The log-odds of every class, from those of all but the first."""
    return np.concatenate([np.zeros((1, eta.shape[1])), eta])


@dataclass(frozen=True)
class SoftmaxLikelihood:
    """The likelihood of each row's shares of the classes. A baseline is a first class with no linear predictor."""

    has_baseline: bool = True

    def derivatives(self, y: Floats, eta: Floats) -> RowDerivatives:
        probabilities, log_total = softmax(with_baseline(eta) if self.has_baseline else eta)
        shares = np.atleast_2d(y)[-len(eta) :]
        p = probabilities[-len(eta) :]
        information = -p[:, None] * p
        # p (1 - p) as a sum over the other classes, which keeps its digits where p is nearly 1.
        diagonal = np.arange(len(p))
        information[diagonal, diagonal] = -p * probabilities[0] if self.has_baseline else 0
        information[diagonal, diagonal] = -information.sum(axis=1)
        return RowDerivatives(log_total - (shares * eta).sum(axis=0), shares - p, information)

"""What a model predicts, as a function of its linear predictors. A scale holds no rows, so it can travel."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.families.links import LINKS, Link


@dataclass(frozen=True)
class Scale:
    """One type of prediction. Its arrays have one row for each linear predictor, or for each of its ``outputs``.

    A prediction is the inverse link of a working value, on which intervals are built. Unless a model says
    otherwise, the working values are the linear predictors themselves.
    """

    link: Link = LINKS["identity"]
    outputs: tuple[object, ...] | None = None  # their labels, if there are several

    def working(self, eta: Floats) -> Floats:
        """The predictions on the scale of the link."""
        return eta

    def jacobian(self, eta: Floats) -> Floats | None:
        """Their derivatives, as outputs by predictors by rows; None for the identity."""
        return None

    def predict(self, eta: Floats) -> Floats:
        """The predictions."""
        return self.link.inverse(self.working(eta))


@dataclass(frozen=True)
class ClassScale(Scale, ABC):
    """The probabilities of classes: of each one or, with a single output, of the second of two."""

    @abstractmethod
    def log_loss(self, y: Floats, eta: Floats) -> Floats:
        """Minus the mean log-probability of each row's outcomes."""


@dataclass(frozen=True)
class PartScale(Scale):
    """A function of one linear predictor among several."""

    predictor: int = 0

    def working(self, eta: Floats) -> Floats:
        return eta[self.predictor][None]

    def jacobian(self, eta: Floats) -> Floats:
        return np.broadcast_to(np.eye(len(eta))[self.predictor, :, None], (1, *eta.shape))


@dataclass(frozen=True, kw_only=True)
class LogScale(Scale):
    """Positive predictions. A function for each gives its logarithm, and that one's derivatives."""

    link: Link = LINKS["log"]
    logarithms: Sequence[Callable[[Floats], tuple[Floats, Floats]]]

    def working(self, eta: Floats) -> Floats:
        return np.array([own(eta)[0] for own in self.logarithms])

    def jacobian(self, eta: Floats) -> Floats:
        return np.array([own(eta)[1] for own in self.logarithms])


def every_class(shares: Floats) -> Floats:
    """Shares or probabilities with a row for each class, from those that may give only the second of two."""
    rows = np.atleast_2d(shares)
    return np.concatenate([1 - rows, rows]) if len(rows) == 1 else rows


def by_rows(values: Floats) -> Floats:
    """Outputs by rows, as users' functions get them: a vector, or a table with a row for each row."""
    table = np.atleast_2d(values)
    return table[0] if len(table) == 1 else table.T


def classify(probabilities: Floats, threshold: float) -> Positions:
    """The likeliest class; of two, the second if its probability reaches ``threshold``."""
    if len(probabilities) <= 2:
        return (probabilities[-1] >= threshold).astype(np.intp)
    return probabilities.argmax(axis=0)

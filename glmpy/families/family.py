"""What a family must say about itself. Nothing here has a default that could stand in for its mathematics."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from glmpy.arrays import Floats
from glmpy.families.laws import ResponseLaw
from glmpy.families.links import Link
from glmpy.families.variance import RowLoss, Support, Variance


class Observations(NamedTuple):
    """Rows of positive weight, with their fitted linear predictor."""

    y: Floats
    eta: Floats
    w: Floats
    trials: Floats


@dataclass(frozen=True, repr=False)
class Family(ABC):
    """An error distribution with its link. Made by `binomial`, `poisson` and their kin."""

    link: Link

    _described_as: ClassVar[str] = "a family"
    name: ClassVar[str]
    usual_link: ClassVar[str]
    fixes_dispersion: ClassVar[bool]  # at 1
    scale_parameters: ClassVar[int]  # how many parameters the likelihood has beside the coefficients
    has_likelihood: ClassVar[bool] = True
    has_law: ClassVar[bool] = True  # whether responses can be drawn, if it has a likelihood
    maximises_dispersion: ClassVar[bool] = False  # whether `likelihood_dispersion` is only a start for that
    mean_name: ClassVar[str] = "response"  # in a table of marginal means
    has_t_means: ClassVar[bool] = False  # whether emmeans refers those to Student's distribution
    takes_classes: ClassVar[bool] = False  # whether the response may be a factor, or successes beside failures

    @property
    @abstractmethod
    def variance(self) -> Variance:
        """The variance function."""

    @property
    @abstractmethod
    def support(self) -> Support:
        """The values that the response may take."""

    @abstractmethod
    def start(self, y: Floats, trials: Floats | None) -> Floats:
        """The means from which R starts, so that the iterations are R's too."""

    @abstractmethod
    def log_density(self, rows: Observations, dispersion: float) -> Floats:
        """Each row's log-likelihood."""

    @abstractmethod
    def likelihood_dispersion(self, deviance: float, rows: int, total_weight: float) -> float:
        """The dispersion at which R evaluates the likelihood."""

    @abstractmethod
    def law(self, mu: Floats, w: Floats, dispersion: float) -> ResponseLaw:
        """The distribution of responses with these means and prior weights."""

    def fraction_warning(self, y: Floats, w: Floats | None, trials: Floats | None) -> str | None:
        """A warning if some counts are not whole numbers, for a family of counts."""
        return None

    def __repr__(self) -> str:
        return self.name if self.link.name == self.usual_link else f'{self.name}(link = "{self.link}")'

    @property
    def label(self) -> str:
        """The name that R prints."""
        return self.name

    @property
    def is_least_squares(self) -> bool:
        """Whether the deviance is quadratic in the coefficients."""
        return self.variance.power == 0 and self.link.name == "identity"

    @property
    def is_convex(self) -> bool:
        """Whether the deviance can have only one optimum."""
        return self.link.name in self.variance.convex_links

    @property
    def has_boundary(self) -> bool:
        """Whether an optimum can put a mean on the edge of its range."""
        return self.variance.has_boundary(self.link)

    def row_loss(self, y: Floats, eta: Floats) -> RowLoss:
        """Each row's loss, score and weight."""
        return self.variance.row_loss(self.link, y, eta)

    def misfit(self, deviance: Floats, rows: int, dispersion: float | None, estimated: float) -> Floats:
        """Minus twice the log-likelihood of related fits, up to a constant, as R's tables of single terms take it."""
        return deviance / (dispersion or estimated)


@dataclass(frozen=True, repr=False)
class QuasiLikelihood(Family):
    """A variance function with no distribution behind it, and an estimated dispersion."""

    fixes_dispersion = False
    scale_parameters = 0
    has_likelihood = False

    def log_density(self, rows: Observations, dispersion: float) -> Floats:
        return np.full(len(rows.y), np.nan)

    def likelihood_dispersion(self, deviance: float, rows: int, total_weight: float) -> float:
        return np.nan

    def law(self, mu: Floats, w: Floats, dispersion: float) -> ResponseLaw:
        raise NotImplementedError("A quasi family has no distribution.")

    def fraction_warning(self, y: Floats, w: Floats | None, trials: Floats | None) -> str | None:
        return None

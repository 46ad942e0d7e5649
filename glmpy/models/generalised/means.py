"""What follows from one linear predictor with a family and a link, however it was estimated."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from glmpy.arrays import Floats
from glmpy.design.sample import PerRow
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyWarning
from glmpy.families.family import Family
from glmpy.fit.contract import Fit
from glmpy.fit.needs import Need
from glmpy.fit.records import RowDeviance
from glmpy.fit.scales import ClassScale, Scale
from glmpy.solvers import measures
from glmpy.solvers.problem import Point, weights_at

_RESIDUALS = {
    "deviance": measures.deviance_residuals,
    "pearson": measures.pearson_residuals,
    "working": measures.working_residuals,
    "response": measures.response_residuals,
}


@dataclass(frozen=True, kw_only=True)
class SuccessScale(ClassScale):
    """The probability of a success."""

    family: Family

    def log_loss(self, y: Floats, eta: Floats) -> Floats:
        return self.family.row_loss(y, eta[0]).loss


def _residuals(kind: Callable[[Family, Block, Floats], Floats], family: Family, coef: Floats, block: Block) -> Floats:
    return kind(family, block, block.predictor(coef))


def _working_weights(family: Family, weighted_at: Point, block: Block) -> Floats:
    return np.full((1, 1, block.size), weights_at(family, weighted_at, block))


def _scores(family: Family, coef: Floats, weighted_at: Point, block: Block) -> Floats:
    """With the weights of the last iteration, as the covariance has them, so that a sandwich has R's digits."""
    residuals = measures.working_residuals(family, block, block.predictor(coef))
    return (residuals * weights_at(family, weighted_at, block))[None]


def _deviances(family: Family, y: Floats, eta: Floats) -> Floats:
    constant = family.variance.loss_constant(y)
    return 2 * (family.row_loss(y, eta[0]).loss + (0 if constant is None else constant))


def _fraction_warnings(family: Family, block: Block) -> list[str]:
    return list(filter(None, [family.fraction_warning(block.y, block.w, block.trials)]))


@dataclass(eq=False, repr=False)
class FamilyMeans(Fit):
    """A fit's predictions, residuals and scores."""

    family: Family

    default_prediction = "link"
    residual_types = tuple(_RESIDUALS)

    @property
    @abstractmethod
    def coef(self) -> Floats:
        """The coefficients, which are zero where aliased."""

    @property
    @abstractmethod
    def weighted_at(self) -> Point:
        """Where the working weights are taken."""

    @property
    def fixes_dispersion(self) -> bool:
        return self.family.fixes_dispersion

    @property
    def mean_name(self) -> str:
        return self.family.mean_name

    @property
    def _models_a_probability(self) -> bool:
        return self.family.variance.high == 1

    def offers(self) -> set[Need]:
        return {Need.ONE_PREDICTOR, *([Need.CLASSES, Need.TWO_CLASSES] if self._models_a_probability else [])}

    def scales(self) -> Mapping[str, Scale]:
        if not self._models_a_probability:
            return {"link": Scale(), "response": Scale(self.family.link)}
        probability = SuccessScale(self.family.link, family=self.family)
        return {"link": Scale(), "response": probability, "probs": probability}

    def residuals(self, type: str) -> PerRow:
        return partial(_residuals, _RESIDUALS[type], self.family, self.coef)

    def row_deviance(self) -> RowDeviance:
        return partial(_deviances, self.family)

    def scores(self) -> PerRow:
        return partial(_scores, self.family, self.coef, self.weighted_at)

    def information(self) -> PerRow:
        return partial(_working_weights, self.family, self.weighted_at)

    def warnings(self) -> list[tuple[str, type[Warning]]]:
        fractions = []
        if self.family.has_likelihood and not self.family.scale_parameters:  # a distribution of counts
            fractions = self.sample.weighted_rows.reduce(partial(_fraction_warnings, self.family))[:1]
        return [*((message, GlmpyWarning) for message in fractions), *super().warnings()]

    def separation_advice(self) -> tuple[str, str]:
        cause = "The data are separated" if self._models_a_probability else "Some cells have only zeros"
        return cause, "Merge rare levels, or test with drop1()."

    def response_notes(self) -> list[str]:
        """Which class is the success, if the response has labels."""
        response = self.encoding.response
        if not response.is_labelled:
            return []
        failure, success = response.levels
        return [f'the model is for the probability that {response.label} is "{success}", against "{failure}".']

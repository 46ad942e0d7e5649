"""What the models that Newton's method fits have in common."""

import math
from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from glmpy.arrays import Floats
from glmpy.design.sample import PerRow
from glmpy.engine.inverse import Inverse
from glmpy.engine.parameters import Parameters
from glmpy.engine.rows import Block
from glmpy.fit.contract import Fit
from glmpy.fit.estimates import Estimates, name_index
from glmpy.fit.records import RowDeviance
from glmpy.solvers.newton import Likelihood, NewtonSolution


def _derivative(field: str, likelihood: Likelihood, parameters: Parameters, values: Floats, block: Block) -> Floats:
    derivatives = likelihood.derivatives(block.y, parameters.linear_predictors(block, values))
    weighted: Floats = block.weighted(getattr(derivatives, field))
    return weighted


def _deviances(likelihood: Likelihood, y: Floats, eta: Floats) -> Floats:
    return 2 * likelihood.derivatives(y, eta).loss


@dataclass(eq=False, repr=False)
class LikelihoodFit(Fit):
    """A fit by maximum likelihood with no dispersion. Its deviance is minus twice its log-likelihood."""

    likelihood: Likelihood
    parameters: Parameters
    solution: NewtonSolution

    saved = (*Fit.saved, "likelihood", "parameters", "null_deviance")

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The parameters' names."""

    @cached_property
    def estimates(self) -> Estimates:
        solution = self.solution
        return Estimates(
            names=name_index(self.names),
            values=solution.values,
            parameters=self.parameters,
            inverse=Inverse(solution.root),
            dispersion=1.0,
            df=math.inf,
            aliased=solution.aliased,
            null=solution.null,
            runs_off=solution.runs_off,
            is_finished=solution.converged or bool(np.any(solution.runs_off)),
            condition=solution.condition,
        )

    @cached_property
    def deviance(self) -> float:
        return self.solution.deviance

    @property
    def deviance_kind(self) -> Hashable:
        return type(self)

    @cached_property
    def log_likelihood(self) -> float:
        return -self.deviance / 2

    @cached_property
    def iterations(self) -> int:
        return self.solution.iterations

    @cached_property
    def converged(self) -> bool:
        return self.solution.converged

    def labelled(self, values: Floats) -> Any:
        return super().labelled(values).iloc[: len(self.coefficients)]

    def row_deviance(self) -> RowDeviance:
        return partial(_deviances, self.likelihood)

    def scores(self) -> PerRow:
        return partial(_derivative, "score", self.likelihood, self.parameters, self.solution.values)

    def information(self) -> PerRow:
        return partial(_derivative, "information", self.likelihood, self.parameters, self.solution.values)

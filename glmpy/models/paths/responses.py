"""What a penalised path takes for a response: a glm's family, or several classes with no baseline."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arrays import Floats
from glmpy.design.response import ResponseRule
from glmpy.design.variables import Variable
from glmpy.engine.rows import Block, Rows
from glmpy.families.catalog import as_family
from glmpy.families.family import Family
from glmpy.families.links import softmax
from glmpy.families.variance import log_or_zero
from glmpy.fit.scales import every_class
from glmpy.models.generalised.response import FamilyResponse
from glmpy.models.likelihoods.softmax import SoftmaxLikelihood
from glmpy.models.multinomial import ClassesResponse, classes_of
from glmpy.solvers.newton import Likelihood
from glmpy.solvers.paths.rows import FamilyLikelihood


class PathFamily(ABC):
    """A response's distribution, as a path uses it."""

    name: str
    is_least_squares = False
    has_classes = False
    is_named = True  # glmnet has one set of rules for a family given by name, and one for a family object

    @property
    @abstractmethod
    def rule(self) -> ResponseRule:
        """How the response is checked and encoded."""

    @property
    @abstractmethod
    def likelihood(self) -> Likelihood:
        """The loss of a row."""

    @abstractmethod
    def intercepts(self, rows: Rows) -> Floats:
        """A start for those of each linear predictor."""

    @abstractmethod
    def means(self, eta: Floats) -> Floats:
        """From linear predictors along the first axis."""

    def classes(self, response: Variable) -> list[object]:
        """The labels of the classes, if there are any."""
        return []

    def predictors(self, response: Variable) -> int:
        """The number of linear predictors."""
        return 1

    def as_in_a_formula(self, y: Any) -> Any:
        """A response that was given beside a matrix, as `rule` takes it."""
        return y


def _totals(block: Block) -> tuple[float, Floats, float]:
    offset = 0.0 if block.offset is None else float(np.mean(block.total(block.offset)))
    return block.total_weight(), block.total(block.y * 1.0), offset


@dataclass(frozen=True)
class GlmFamily(PathFamily):
    """One linear predictor, with a family and a link."""

    family: Family
    is_named: bool = False

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.family.name

    @property
    def is_least_squares(self) -> bool:  # type: ignore[override]
        return self.family.is_least_squares

    @property
    def has_classes(self) -> bool:  # type: ignore[override]
        return self.family.takes_classes

    def __repr__(self) -> str:
        return f'"{self.name}"' if self.is_named else repr(self.family)

    @property
    def rule(self) -> ResponseRule:
        return FamilyResponse(self.family)

    @property
    def likelihood(self) -> Likelihood:
        return FamilyLikelihood(self.family)

    def intercepts(self, rows: Rows) -> Floats:
        weight, total, offset = rows.reduce(_totals)
        return np.array([self.family.link.at(float(total / weight)) - offset / weight])

    def means(self, eta: Floats) -> Floats:
        return self.family.link.inverse(eta)

    def classes(self, response: Variable) -> list[object]:
        return response.classes if self.has_classes else []

    def as_in_a_formula(self, y: Any) -> Any:
        """As in glmnet, any two numbers are classes, and the second of two columns counts the successes."""
        if not (self.has_classes and isinstance(y, list | np.ndarray | pd.Series | pd.DataFrame)):
            return y
        if np.ndim(np.asarray(y, dtype=object) if isinstance(y, list) else y) == 2:
            return y.iloc[:, ::-1] if isinstance(y, pd.DataFrame) else np.array(y)[:, ::-1]
        if isinstance(y, np.ndarray) and y.ndim != 1:
            return y
        column = pd.Series(y)
        if column.dtype.kind not in "fiu" or column.nunique() != 2 or column.between(0, 1).all():
            return y
        return column.astype("category") if isinstance(y, pd.Series) else pd.Categorical(column)


class EveryClass(ClassesResponse):
    """A share for each class, the first too."""

    def finish(self, block: Block) -> Block:
        shares = every_class(block.y * 1.0)
        return block._replace(y=shares, loss_constant=(shares * log_or_zero(shares)).sum(axis=0))


@dataclass(frozen=True)
class Multinomial(PathFamily):
    """A linear predictor for every class. The penalty settles what a baseline would."""

    name = "multinomial"
    has_classes = True

    def __repr__(self) -> str:
        return '"multinomial"'

    @property
    def rule(self) -> ResponseRule:
        return EveryClass()

    @property
    def likelihood(self) -> Likelihood:
        return SoftmaxLikelihood(has_baseline=False)

    def intercepts(self, rows: Rows) -> Floats:
        return np.log(rows.reduce(_totals)[1])

    def means(self, eta: Floats) -> Floats:
        return softmax(eta)[0]

    def classes(self, response: Variable) -> list[object]:
        return classes_of(response)

    def predictors(self, response: Variable) -> int:
        return len(classes_of(response))


def as_path_family(family: object, what: str = "family") -> PathFamily:
    """From a name, a family or its function."""
    if isinstance(family, PathFamily):
        return family
    if isinstance(family, str) and len(family) > 1 and "multinomial".startswith(family.lower()):
        return Multinomial()
    return GlmFamily(as_family(family), is_named=isinstance(family, str))


PathFamilyLike: TypeAlias = Annotated[
    Literal["gaussian", "binomial", "poisson", "multinomial"] | Family | PathFamily, as_path_family
]

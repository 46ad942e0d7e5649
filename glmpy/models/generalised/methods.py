"""The ways to fit a generalised linear model: ``glm(method=...)``."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Annotated, ClassVar, Literal, TypeAlias

from glmpy.arguments import Count, Positive, choose
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError
from glmpy.families.binomial import Binomial
from glmpy.families.family import Family
from glmpy.families.links import LINKS
from glmpy.public import public
from glmpy.solvers.descent import BatchStepper, DescentSettings, StochasticStepper, descend
from glmpy.solvers.firth import firth
from glmpy.solvers.irls import irls
from glmpy.solvers.problem import Problem, Solution


class Method(ABC):
    """A solver, with the words that a summary uses for it."""

    iterations: ClassVar[str]
    advice: ClassVar[str]  # for a fit that stopped short
    notes: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def solve(self, problem: Problem, start: Floats | None, intercept: bool, seed: int | None) -> Solution:
        """Solve a problem whose first column may be an ``intercept``."""


class Irls(Method):
    """R's own method."""

    iterations = "Fisher Scoring iterations"
    advice = "Raise maxit if you set it; otherwise no finite optimum may exist, so try another link."

    def solve(self, problem: Problem, start: Floats | None, intercept: bool, seed: int | None) -> Solution:
        return irls(problem, start)


def is_logistic(family: Family) -> bool:
    """Whether a family is the one that Firth's method is for."""
    return family == Binomial(LINKS["logit"])


class Firth(Method):
    """Bias-reduced logistic regression."""

    iterations = "iterations of Firth's method"
    advice = "Raise maxit."
    notes = ("these are Firth's bias-reduced estimates.",)

    def solve(self, problem: Problem, start: Floats | None, intercept: bool, seed: int | None) -> Solution:
        if not is_logistic(problem.family):
            raise GlmpyError(f'method="firth" is for family="binomial" with the logit link, not {problem.family!r}.')
        return firth(problem, start)


@dataclass(frozen=True, repr=False)
class Descent(Method, DescentSettings):
    """Made by `gd` or `sgd`."""

    name: ClassVar[str]
    advice = "Raise maxit, or leave the learning rate to glmpy."

    def __repr__(self) -> str:
        changed = [(field.name, getattr(self, field.name), field.default) for field in fields(self)]
        texts = [f"{name} = {str(value).upper()}" for name, value, default in changed if value != default]
        return f"{self.name}({', '.join(texts).replace('E-', 'e-')})"


class BatchDescent(Descent):
    """Gradient descent on all rows at once."""

    name = "gd"
    iterations = "gradient descent (gd) iterations"

    def solve(self, problem: Problem, start: Floats | None, intercept: bool, seed: int | None) -> Solution:
        return descend(BatchStepper(problem, self), start, intercept) if problem.width else irls(problem)


class StochasticDescent(Descent):
    """Gradient descent on batches of rows."""

    name = "sgd"
    iterations = "stochastic gradient descent (sgd) passes"

    def solve(self, problem: Problem, start: Floats | None, intercept: bool, seed: int | None) -> Solution:
        return descend(StochasticStepper(problem, self, seed), start, intercept) if problem.width else irls(problem)


@public()
def gd(learning_rate: Positive | None = None, standardize: bool = True) -> Descent:
    """Batch gradient descent, for ``glm(method=...)``.

    Parameters
    ----------
    learning_rate : float, optional
        The fixed ``a`` in ``theta += a * score``, where the score is a sum over rows, not a mean.
        Descent then starts from zero. By default each step's length is chosen for you.
    standardize : bool
        Descend on centred and scaled predictors, which are also decorrelated if no rate is given.
        The coefficients are always reported on the predictors' own scale.

    Examples
    --------
    >>> fit = glm("price ~ area + bedrooms", dataset("housing"), method=gd())
    >>> fit.coef.round(3).tolist()
    [-70.435, 0.064, 103.436]
    """
    return BatchDescent(learning_rate, standardize)


@public()
def sgd(
    learning_rate: Positive | None = None,
    batch_size: Count | None = None,
    shuffle: bool = True,
    standardize: bool = True,
) -> Descent:
    """Stochastic gradient descent, for ``glm(method=...)``. One iteration is one pass over the rows.

    Parameters
    ----------
    learning_rate : float, optional
        The fixed ``a`` in ``theta += a * score`` of each batch. By default the rate is chosen for you,
        and each batch's gradient is corrected by the last full one, so that the noise dies out (SVRG).
    batch_size : int, optional
        Rows for each update. By default 1 with a fixed rate, and otherwise a share of the data.
    shuffle : bool
        Take the rows in a new order in each pass, drawn with ``glm(seed=...)``.
    standardize : bool
        As for `gd`.

    Examples
    --------
    >>> fit = glm("price ~ area + bedrooms", dataset("housing"), method=sgd(), seed=1)
    >>> round(fit.deviance, 1)
    1444.1
    """
    return StochasticDescent(learning_rate, standardize, batch_size, shuffle)


IRLS, FIRTH = Irls(), Firth()
METHODS: dict[object, Method] = {"irls": IRLS, "gd": BatchDescent(), "sgd": StochasticDescent(), "firth": FIRTH}


def _method(value: object, what: str) -> str | Descent:
    if isinstance(value, Descent):
        return value
    name = getattr(value, "__name__", value)
    return "irls" if str(name) == "glm.fit" else choose(name, list(map(str, METHODS)), what)


MethodLike: TypeAlias = Annotated[Literal["irls", "gd", "sgd", "firth"] | Descent | Callable[[], Descent], _method]

"""Ridge penalties and normal priors, which are the same thing in two languages."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, TypeAlias

import numpy as np

from glmpy.arguments import NonNegative, Number, Numbers, Positive
from glmpy.errors import GlmpyError
from glmpy.printing.numbers import format_number
from glmpy.public import public
from glmpy.solvers.measures import effective_df, null_deviance, pearson_statistic
from glmpy.solvers.problem import Problem, Ridge, Solution

MOST_ROUNDS = 200  # of the search for a prior's dispersion
LAST_GAP = 1e-8  # between the logarithms of the dispersion that was assumed and the one that the fit then gives
EXACT_FIT = 30  # in the logarithm: a dispersion this far below the null model's is rounding
SECANT_SLOPES = (0.1, 2)  # within these bounds, a secant is trusted to speed the search up

Solve: TypeAlias = Callable[[Problem], Solution]


class Penalty(ABC):
    """Made by `ridge` or `normal_prior`."""

    note: ClassVar[str]
    has_intervals: ClassVar[bool]
    dispersion: float | None = None

    @abstractmethod
    def solve(self, problem: Problem, intercept: bool, solve: Solve) -> Solution:
        """Solve a problem with this penalty on its slopes."""


@dataclass(frozen=True, repr=False)
class RidgePenalty(Penalty):
    """``lam`` times the sum of the squared slopes."""

    lam: float

    note = "ridge estimates are biased, so there are no tests. The errors are those of the matching normal prior."
    has_intervals = False

    def __repr__(self) -> str:
        return f"ridge({format_number(self.lam)})"

    def solve(self, problem: Problem, intercept: bool, solve: Solve) -> Solution:
        strength = np.where(np.arange(problem.width) >= intercept, self.lam, 0.0)
        return solve(replace(problem, ridge=Ridge(strength, np.zeros(problem.width))))


def _in_r(values: tuple[float, ...]) -> str:
    listed = ", ".join(map(format_number, values))
    return f"c({listed})" if len(values) > 1 else listed


@dataclass(frozen=True, repr=False)
class NormalPrior(Penalty):
    """A ridge whose strength is the dispersion over the variance."""

    variance: tuple[float, ...]
    mean: tuple[float, ...]
    dispersion: float | None = None

    note = "the estimates are the posterior mode, and their errors are from the Laplace approximation."
    has_intervals = True

    def __repr__(self) -> str:
        dispersion = f", dispersion = {format_number(self.dispersion)}" if self.dispersion else ""
        return f"normal_prior(variance = {_in_r(self.variance)}, mean = {_in_r(self.mean)}{dispersion})"

    def _at(self, problem: Problem, intercept: bool, dispersion: float) -> Problem:
        slopes = problem.width - intercept
        if {len(self.variance), len(self.mean)} - {1, slopes}:
            raise GlmpyError(f"A prior needs one variance and one mean, or one for each of the {slopes} slopes.")
        strength = np.zeros(problem.width)
        centre = np.zeros(problem.width)
        strength[intercept:] = dispersion / np.array(self.variance)
        centre[intercept:] = self.mean
        return replace(problem, ridge=Ridge(strength, centre))

    def solve(self, problem: Problem, intercept: bool, solve: Solve) -> Solution:
        if self.dispersion or problem.family.fixes_dispersion:
            return solve(self._at(problem, intercept, self.dispersion or 1.0))
        return self._with_dispersion(problem, intercept, solve)

    def _with_dispersion(self, problem: Problem, intercept: bool, solve: Solve) -> Solution:
        """Find the dispersion at which the fit gives that same dispersion back."""
        first = null_deviance(problem, intercept, has_offset=True) / problem.size
        assumed = math.log(first) if first > 0 else -math.inf
        lowest = assumed - EXACT_FIT
        before = None
        for _ in range(MOST_ROUNDS):
            if assumed <= lowest:
                break
            solution = solve(self._at(problem, intercept, math.exp(assumed)))
            squares = pearson_statistic(problem, solution)
            df = problem.size - effective_df(solution)
            if not (squares > 0 and df > 0):
                break
            gap = math.log(squares / df) - assumed
            if abs(gap) < LAST_GAP:
                return solution
            slope = 1.0 if before is None else (before[1] - gap) / (assumed - before[0])
            before = assumed, gap
            assumed += gap / float(np.clip(slope, *SECANT_SLOPES)) if slope > 0 else gap
        raise GlmpyError(
            "The data cannot tell the dispersion, since the model fits them exactly. "
            "Give it, as in normal_prior(variance, dispersion=1)."
        )


@public()
def ridge(lam: NonNegative) -> Penalty:
    """A ridge penalty: minimise ``deviance / 2 + (lam / 2) * sum(slopes ** 2)``.

    The slopes are on the predictors' own scale, and the intercept is free.

    Parameters
    ----------
    lam : float
        The strength, zero or more.

    Examples
    --------
    >>> fit = glm("price ~ area + bedrooms", dataset("housing"), penalty=ridge(3))
    >>> fit.coef.round(3).tolist()
    [14.131, 0.152, 13.468]
    """
    return RidgePenalty(lam)


@public()
def normal_prior(variance: Numbers, mean: Numbers = 0, dispersion: Positive | None = None) -> Penalty:
    """Independent normal priors on the slopes, and a flat one on the intercept.

    The fit is the posterior mode: a ridge with ``lam = dispersion / variance``. Its ``vcov`` and
    intervals are the Laplace approximation to the posterior.

    Parameters
    ----------
    variance, mean : float, or one for each slope
    dispersion : float, optional
        For a family that estimates it. By default it is Pearson's statistic over the residual effective
        degrees of freedom, found together with the mode, and is then treated as known.

    Examples
    --------
    >>> fit = glm("am ~ wt", dataset("mtcars"), "binomial", prior=normal_prior(variance=0.25))
    >>> fit.coef.round(3).tolist()
    [3.02, -1.089]
    """
    variances = tuple(Number(above=0)(own, "variance") for own in np.ravel(variance).tolist())
    means = tuple(Number()(own, "mean") for own in np.ravel(mean).tolist())
    return NormalPrior(variances, means, dispersion)


WRONG_PENALTY = "Give either penalty=ridge(lam) or prior=normal_prior(variance)."


def _penalty(value: object, what: str) -> Penalty:
    if not isinstance(value, Penalty):
        raise GlmpyError(WRONG_PENALTY)
    return value


PenaltyLike: TypeAlias = Annotated[Penalty, _penalty]

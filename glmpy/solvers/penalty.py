"""Ridge penalties and normal priors, which are the same thing in two languages."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glmpy.arguments import number
from glmpy.arrays import Array
from glmpy.errors import GlmpyError
from glmpy.printing.numbers import format_number
from glmpy.solvers.measures import effective_df, null_deviance, pearson
from glmpy.solvers.problem import Problem, Ridge, Solution


@dataclass(frozen=True, repr=False)
class Penalty:
    """Made by `ridge` or `normal_prior`."""

    lam: float | None = None
    variance: tuple[float, ...] = ()
    mean: tuple[float, ...] = (0.0,)
    dispersion: float | None = None

    def __repr__(self) -> str:
        if self.lam is not None:
            return f"ridge({format_number(self.lam)})"
        given = {"variance": self.variance, "mean": self.mean, "dispersion": self.dispersion and (self.dispersion,)}
        texts = {key: ", ".join(map(format_number, values)) for key, values in given.items() if values}
        return f"normal_prior({', '.join(f'{k} = c({t})' if ',' in t else f'{k} = {t}' for k, t in texts.items())})"

    def at(self, width: int, intercept: bool, dispersion: float = 1.0) -> Ridge:
        """The strength and centre for each coefficient."""
        slopes = width - intercept
        if {len(self.variance), len(self.mean)} - {0, 1, slopes}:
            raise GlmpyError(f"A prior needs one variance and one mean, or one for each of the {slopes} slopes.")
        strength, centre = np.zeros(width), np.zeros(width)
        strength[intercept:] = dispersion / np.array(self.variance) if self.lam is None else self.lam
        centre[intercept:] = self.mean
        return Ridge(strength, centre)


def ridge(lam: float) -> Penalty:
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
    return Penalty(0.0 if lam == 0 else number(lam, "lam", above=0))


def normal_prior(variance: Any, mean: Any = 0, dispersion: float | None = None) -> Penalty:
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
    variances = tuple(number(v, "variance", above=0) for v in np.ravel(variance).tolist())
    means = tuple(number(m, "mean") for m in np.ravel(mean).tolist())
    return Penalty(None, variances, means, None if dispersion is None else number(dispersion, "dispersion", above=0))


def penalised(
    problem: Problem, penalty: Penalty, intercept: bool, known: bool, solve: Callable[[Problem], Solution]
) -> Solution:
    """Solve with a penalty. A prior's strength depends on the dispersion, unless that is ``known`` to be 1."""

    def at(dispersion: float) -> Solution:
        return solve(replace(problem, ridge=penalty.at(problem.width, intercept, dispersion)))

    if penalty.lam is not None or known or penalty.dispersion:
        return at(penalty.dispersion or 1.0)
    first = null_deviance(problem, intercept, has_offset=True) / problem.size
    tried: list[Array] = []
    level = np.log(first) if first > 0 else -np.inf
    while level > np.log(first or 1) - 30 and len(tried) < 200:
        solution = at(float(np.exp(level)))
        estimate = pearson(problem, solution) / max(problem.size - effective_df(solution), 1e-12)
        gap = np.log(max(estimate, 1e-300)) - level
        if abs(gap) < 1e-8:
            return solution
        # A secant step where the plain iteration is closing in slowly.
        slope = (gap - tried[-1][1]) / (level - tried[-1][0]) if tried else -1
        tried.append(np.array([level, gap]))
        level += gap / np.clip(-slope, 0.1, 2) if slope < 0 else gap
    raise GlmpyError(
        "The data cannot tell the dispersion, since the model fits them exactly. "
        "Give it, as in normal_prior(variance, dispersion=1)."
    )

"""Confidence intervals for coefficients."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arguments import number
from glmpy.arrays import Array, Index
from glmpy.distributions import qnorm
from glmpy.errors import GlmpyError, suggest
from glmpy.fit import Fit
from glmpy.inference.guards import check_finished
from glmpy.inference.prediction import critical_value
from glmpy.printing.numbers import format_numbers
from glmpy.progress import progress
from glmpy.solvers.firth import firth
from glmpy.solvers.nearby import Restricted, group_size

Rise = Callable[[Array, Index], Array]


def _crossings(rise: Rise, first: Array, target: float) -> Array:
    """The distances at which each signed root of the deviance, ``rise``, reaches ``target``.

    The root is nearly linear, so secants close in fast. A bracket keeps them safe.
    """
    at, (low, before, was), high = first.copy(), np.zeros((3, len(first))), np.full(len(first), np.inf)
    active = np.arange(len(first))
    for _ in range(100):
        here, value = at[active], rise(at[active], active)
        short = value < target
        low[active[short]], high[active[~short]] = here[short], here[~short]
        floor, ceiling = low[active], high[active]
        guess = here + (target - value) * (here - before[active]) / (value - was[active])
        inside = (guess >= floor) & (guess <= np.minimum(ceiling, 8 * here)) & np.isfinite(value + was[active])
        at[active] = np.where(inside, guess, np.where(np.isinf(ceiling), 4 * here, (floor + ceiling) / 2))
        before[active], was[active] = here, value
        endless = floor > 1e5 * first[active]
        at[active[endless]] = np.inf
        done = (inside & (np.abs(value - target) < 1e-4)) | (ceiling - floor < 1e-9 * first[active]) | endless
        if not len(active := active[~done]):
            break
    return at


def _firth_deviances(fit: Fit, subsets: list[Index], starts: Array, which: Index) -> tuple[Array, Array]:
    """The penalised deviance, shifted to equal the fit's plain one at the estimate."""
    coef, cost = starts.copy(), np.full(len(which), np.inf)
    for i, own in enumerate(which):
        with suppress(GlmpyError):  # so far out that the information vanishes
            found = firth(fit.problem, starts[i], subsets[own])
            coef[i], cost[i] = found.coef, found.history[-1][1]
    return coef, fit.deviance + 2 * (cost - fit.solution.history[-1][1])


def _rise(fit: Fit, columns: Index, sides: Array) -> Rise:
    solution = fit.solution
    kept, centre, moves = (solution.triangle.kept, solution.coef, np.eye(len(fit.names))[columns] * sides[:, None])
    group = Restricted(fit.problem, centre, solution.triangle, subsets := [kept[kept != j] for j in columns])
    solve: Any = (
        partial(_firth_deviances, fit, subsets) if solution.method == "firth" else partial(group.solve, warm=True)
    )
    # Each profile's last solution, as a change for a unit of distance, gives the next start.
    trend = group.projected(centre + moves) - centre
    if solution.separation is not None:
        trend, group.batched = moves, False

    def rise(distance: Array, which: Index) -> Array:
        coef, deviance = solve(centre + trend[which] * distance[:, None], which)
        trend[which] = (coef - centre) / distance[:, None]
        return np.sqrt(np.maximum(deviance - fit.deviance, 0) / fit.dispersion)

    return rise


def _profile(fit: Fit, chosen: Index, level: float) -> Array:
    solution, target = fit.solution, float(qnorm((1 + level) / 2))
    limits = np.where(fit.aliased[chosen, None], np.nan, [-np.inf, np.inf])
    signs = np.zeros(len(fit.names)) if solution.separation is None else solution.separation
    tasks = [(i, j, side) for i, j in enumerate(chosen) for side in (-1, 1) if not fit.aliased[j] and signs[j] != side]
    errors = np.sqrt(fit.dispersion * (solution.triangle.whitener**2).sum(axis=1))
    first = np.where(signs == 0, target * errors, np.minimum(errors, np.abs(solution.coef) + 1e-4 * errors))
    size = group_size(len(fit.names))
    with progress("Profiling", len(tasks)) as advance, np.errstate(all="ignore"):
        for start in range(0, len(tasks), size):
            rows, columns, sides = np.array(tasks[start : start + size]).T
            rise = _rise(fit, columns, sides)
            limits[rows, (sides + 1) // 2] = solution.coef[columns] + sides * _crossings(rise, first[columns], target)
            advance(len(rows))
    return limits


def _chosen(fit: Fit, parm: Any, level: float, verb: str) -> Index:
    number(level, "level", 0, 1)
    check_finished(fit, verb)
    if fit.call.penalty is not None and fit.call.penalty.lam is not None:
        raise GlmpyError(
            f"{verb} has no meaning for a ridge fit, which is biased. For a posterior interval, use prior=."
        )
    names = fit.schema.names
    chosen = []
    for key in range(len(names)) if parm is None else [parm] if np.isscalar(parm) else parm:
        if key not in names and not (isinstance(key, int | np.integer) and 0 <= key < len(names)):
            hint = " For the confidence level, write level=." if isinstance(key, float) else suggest(str(key), names)
            raise GlmpyError(f"The fit has no coefficient {key!r}.{hint}")
        chosen.append(names.index(key) if isinstance(key, str) else key)
    return np.array(chosen, dtype=int)


def _labelled(fit: Fit, limits: Array, chosen: Index, level: float) -> pd.DataFrame:
    low = format_numbers([50 * (1 - level)], 3)[0]
    places = len(f"{float(low):.12f}".rstrip("0").partition(".")[2])
    return pd.DataFrame(limits, fit.names[chosen], [f"{50 * (1 + side * level):.{places}f} %" for side in (-1, 1)])


def _wald(fit: Fit, chosen: Index, reach: float) -> Array:
    return fit.coef.to_numpy()[chosen, None] + np.outer(fit.se.to_numpy()[chosen], [-reach, reach])


def confint(fit: Fit, parm: Any = None, level: float = 0.95) -> pd.DataFrame:
    """Confidence intervals: by profile likelihood for a glm, and from Student's t for `lm`.

    Under separation a limit may be infinite. Firth's fit profiles its penalised likelihood, and a fit
    with a prior gives the Laplace approximation to the posterior interval.

    Parameters
    ----------
    fit : Model
    parm : str, int or list, optional
        Coefficients, by name or by 0-based position.
    level : float

    Examples
    --------
    >>> confint(glm("am ~ wt", dataset("mtcars"), "binomial")).round(2)
                 2.5 %  97.5 %
    (Intercept)   5.21   23.63
    wt           -7.70   -1.83
    """
    chosen = _chosen(fit, parm, level, "confint")
    if fit.call.kind == "lm" or fit.call.penalty:
        limits = _wald(fit, chosen, critical_value(fit, level))
    elif fit.family.is_least_squares or not fit.dispersion > 0:  # the profile is exactly quadratic
        limits = _wald(fit, chosen, qnorm((1 + level) / 2))
    else:
        limits = _profile(fit, chosen, level)
    return _labelled(fit, limits, chosen, level)


def confint_default(fit: Fit, parm: Any = None, level: float = 0.95) -> pd.DataFrame:
    """Wald intervals: each estimate, plus and minus a normal quantile times its standard error.

    Parameters
    ----------
    fit, parm, level
        As for `confint`.

    Examples
    --------
    >>> confint_default(glm("am ~ wt", dataset("mtcars"), "binomial"), "wt").round(2)
        2.5 %  97.5 %
    wt  -6.84   -1.21
    """
    chosen = _chosen(fit, parm, level, "confint_default")
    return _labelled(fit, _wald(fit, chosen, qnorm((1 + level) / 2)), chosen, level)

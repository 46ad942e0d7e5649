"""Profile likelihood intervals: how far each coefficient can move before the deviance has risen by a quantile."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.progress import progress
from glmpy.solvers.refits import group_size

MOST_TRIES = 100
ROOT_TOLERANCE = 1e-4  # of the root of the rise in deviance; the last secant then squares this error
BRACKET_TOLERANCE = 1e-9  # of the Wald distance
UNBOUNDED = 1e5  # times the Wald distance: a profile that is still low there has no limit
MOST_GROWTH, GROWTH = 8, 4  # of the distance in one try: by a secant, and where the secant is no guide
LEAST_DISTANCE = 1e-4  # of a standard error, for a first try

Rise: TypeAlias = Callable[[Floats, Positions], Floats]  # the root of the rise in some profiles, at some distances
ProfileRefit: TypeAlias = Callable[[Floats, Positions], tuple[Floats, Floats]]  # gives coefficients and deviances


def crossings(rise: Rise, first: Floats, target: float) -> Floats:
    """The distances at which each profile reaches ``target``. It is nearly linear, so secants close in fast."""
    distance = first.copy()
    low, high = np.zeros(len(first)), np.full(len(first), np.inf)  # a bracket keeps the secants safe
    last_distance = np.zeros(len(first))
    last_value = np.zeros(len(first))
    active = np.arange(len(first))
    for _ in range(MOST_TRIES):
        here = distance[active]
        value = rise(here, active)
        is_short = value < target
        low[active[is_short]] = here[is_short]
        high[active[~is_short]] = here[~is_short]
        floor, ceiling = low[active], high[active]

        secant = here + (target - value) * (here - last_distance[active]) / (value - last_value[active])
        is_safe = (secant >= floor) & (secant <= np.minimum(ceiling, MOST_GROWTH * here))
        is_safe &= np.isfinite(value + last_value[active])
        fallback = np.where(np.isinf(ceiling), GROWTH * here, (floor + ceiling) / 2)
        is_unbounded = floor > UNBOUNDED * first[active]
        distance[active] = np.where(is_unbounded, np.inf, np.where(is_safe, secant, fallback))
        last_distance[active] = here
        last_value[active] = value

        is_found = is_safe & (np.abs(value - target) < ROOT_TOLERANCE)
        is_pinned = ceiling - floor < BRACKET_TOLERANCE * first[active]
        active = active[~(is_found | is_pinned | is_unbounded)]
        if not len(active):
            break
    return distance


@dataclass(frozen=True)
class Profiles:
    """A fit, as far as profiling needs it.

    ``prepare(held, moves)`` is given the coefficient that each profile holds, and a unit move of it. It gives how
    all coefficients change with that move at first, and a function that refits the others from a start.
    """

    coef: Floats
    deviance: float
    dispersion: float
    errors: Floats
    runs_off: Positions  # +1 or -1 for a coefficient with no finite estimate
    prepare: Callable[[Positions, Floats], tuple[Floats, ProfileRefit]]

    def _rise(self, held: Positions, sides: Positions) -> Rise:
        moves = np.zeros((len(held), len(self.coef)))
        moves[np.arange(len(held)), held] = sides
        trend, refit = self.prepare(held, moves)

        def rise(distance: Floats, which: Positions) -> Floats:
            coefs, deviances = refit(self.coef + trend[which] * distance[:, None], which)
            trend[which] = (coefs - self.coef) / distance[:, None]  # each solution gives the next start
            return np.sqrt(np.maximum(deviances - self.deviance, 0) / self.dispersion)

        return rise

    def limits(self, chosen: Positions, target: float) -> Floats:
        """Both limits of some coefficients, where the root of the scaled rise in deviance is ``target``."""
        limits = np.tile([-np.inf, np.inf], (len(chosen), 1))
        tasks = [(row, j, side) for row, j in enumerate(chosen) for side in (-1, 1) if self.runs_off[j] != side]
        back_to_zero = np.minimum(self.errors, np.abs(self.coef) + LEAST_DISTANCE * self.errors)
        first = np.where(self.runs_off == 0, target * self.errors, back_to_zero)
        size = group_size(len(self.coef))
        with progress("Profiling", len(tasks)) as advance, np.errstate(all="ignore"):
            for start in range(0, len(tasks), size):
                rows, held, sides = np.array(tasks[start : start + size]).T
                distances = crossings(self._rise(held, sides), first[held], target)
                limits[rows, (sides + 1) // 2] = self.coef[held] + sides * distances
                advance(len(rows))
        return limits

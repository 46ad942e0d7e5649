"""The minimum of a smooth criterion in a few parameters, on the scale of a deviance.

A round measures the curvature, and then takes steps of BFGS. The search ends when a measured curvature promises no
gain and bends down nowhere. That rule is free of units, and no saddle meets it, such as a variance of zero when the
optimum lies inside.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from glmpy.arrays import Floats
from glmpy.solvers.newton import DEVIANCE_NOISE, SUFFICIENT_DECREASE

MOST_ROUNDS = 40
MOST_STEPS = 25  # in a round, beyond one for each parameter
MOST_HALVINGS = 20
LAST_GAIN = 1e-8  # the step that remains is then a ten-thousandth of a standard error
BFGS_MARGIN = 1e-3  # of that gain, at which BFGS stops: its curvature is less exact than a measured one
ROUNDED_GAIN = 1e-5  # a smaller gain that no step can realise is lost in the criterion's rounding
# A parameter's size is its own, or LEAST_SIZE near zero. These are in such sizes.
LEAST_SIZE = 0.3
DIFFERENCE = 3e-6  # over which the curvature is measured
LONGEST_STEP, SHORT_STEP = 2, 1e-3
LEAST_CURVATURE = 1e-6  # with less, a direction is flat

SmoothCriterion: TypeAlias = Callable[[Floats], tuple[float, Floats]]  # gives the value and the gradient


class Evaluated(NamedTuple):
    """Where a criterion was evaluated."""

    x: Floats
    value: float
    gradient: Floats


class Round(NamedTuple):
    """Where a round ended, and the curvature at which it began. One that ``converged`` but is not the last has done
    so only by the curvature of BFGS.
    """

    point: Evaluated
    hessian: Floats
    is_last: bool
    converged: bool


def _sizes(x: Floats) -> Floats:
    return np.maximum(np.abs(x), LEAST_SIZE)


def _hessian(criterion: SmoothCriterion, here: Evaluated) -> Floats:
    differences = DIFFERENCE * _sizes(here.x)
    changes = np.array([criterion(here.x + step)[1] - here.gradient for step in np.diag(differences)])
    hessian = np.nan_to_num(changes.reshape(len(here.x), len(here.x)) / differences[:, None], posinf=0, neginf=0)
    return (hessian + hessian.T) / 2


def _line_search(criterion: SmoothCriterion, here: Evaluated, step: Floats, least_fall: float = 0) -> Evaluated | None:
    step = step / max(np.abs(step / _sizes(here.x)).max() / LONGEST_STEP, 1)
    for _ in range(MOST_HALVINGS):
        there = Evaluated(here.x + step, *criterion(here.x + step))
        wanted = least_fall or -SUFFICIENT_DECREASE * (step @ here.gradient) - DEVIANCE_NOISE * abs(here.value)
        if here.value - there.value >= wanted and np.isfinite(there.gradient).all():
            return there
        step = step / 2
    return None


def _after_last(here: Evaluated, step: Floats) -> Evaluated:
    """A step that gains too little to be worth checking. It is taken unless it is long, along a flat direction."""
    if np.abs(step / _sizes(here.x)).max(initial=0) > SHORT_STEP:
        return here
    return Evaluated(here.x + step, here.value + float(step @ here.gradient) / 2, 0 * step)


def _bfgs(criterion: SmoothCriterion, here: Evaluated, inverse: Floats, tolerance: float) -> tuple[Evaluated, bool]:
    """Where the steps end, and whether that is since they promise no more."""
    for _ in range(MOST_STEPS + len(here.x)):
        step = -inverse @ here.gradient
        if -step @ here.gradient / 2 < tolerance:
            return _after_last(here, step), True
        there = _line_search(criterion, here, step)
        if there is None:
            break
        s = there.x - here.x
        y = there.gradient - here.gradient
        here = there
        if s @ y > 0:
            shear = np.eye(len(s)) - np.outer(s, y) / (s @ y)
            inverse = shear @ inverse @ shear.T + np.outer(s, s) / (s @ y)
    return here, False


def one_round(criterion: SmoothCriterion, x: Floats, tolerance: float = LAST_GAIN) -> Round:
    """Measure the curvature at a point, and go downhill from it unless it is a minimum."""
    here = Evaluated(x, *criterion(x))
    if not (math.isfinite(here.value) and np.isfinite(here.gradient).all()):
        return Round(here._replace(value=math.inf), np.eye(len(x)), is_last=True, converged=False)
    hessian = _hessian(criterion, here)
    sizes = _sizes(x)
    bends, axes = np.linalg.eigh(hessian * sizes * sizes[:, None])
    axes *= sizes[:, None]
    inverse = axes / np.maximum(np.abs(bends), LEAST_CURVATURE) @ axes.T
    step = -inverse @ here.gradient
    gain = -step @ here.gradient / 2
    if gain >= tolerance:
        there, has_settled = _bfgs(criterion, here, inverse, tolerance * BFGS_MARGIN)
        if here.value - there.value > tolerance / 10 or gain > ROUNDED_GAIN:
            return Round(there, hessian, is_last=there.value >= here.value, converged=has_settled)
    if bends.min(initial=0) < -LEAST_CURVATURE:
        escape = _line_search(criterion, here, math.copysign(1, -axes[:, 0] @ here.gradient) * axes[:, 0], tolerance)
        if escape is not None:
            return Round(escape, hessian, is_last=False, converged=False)
    return Round(_after_last(here, step) if gain < tolerance else here, hessian, is_last=True, converged=True)


def minimise(criterion: SmoothCriterion, x: Floats, tolerance: float) -> Evaluated:
    """Rounds until the last."""
    for _ in range(MOST_ROUNDS):
        found = one_round(criterion, x, tolerance)
        x = found.point.x
        if found.is_last:
            break
    return found.point

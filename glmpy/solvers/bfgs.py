"""Many nearby problems advanced together by BFGS (Nocedal and Wright, Numerical Optimization, section 6.1).

Each starts from a parent's solution and curvature. A pass then needs no cross-product, and serves them all.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.engine.rows import Block
from glmpy.families.family import Family
from glmpy.solvers.problem import half_deviances

MOST_PASSES = 18  # a problem that needs more is cheaper to finish by IRLS
COST_ROUNDING = 1e-12  # of the cost: a step that raises it by less still counts as downhill
RETREAT = 4  # a step that went uphill is divided by this
PREDICTOR_VALUES = 2**19  # linear predictors computed by one matrix product
CACHED_VALUES = 2**15  # of those that row-wise arithmetic takes at once

Evaluate: TypeAlias = Callable[[Floats, Positions], tuple[Floats, Floats]]  # deviances and scores of some problems


def deviances_and_scores(
    family: Family, coefs: Floats, block: Block, counts: Floats | None = None
) -> tuple[Floats, Floats]:
    """For each row of ``coefs``, the deviance and the score, with each row of data taken ``counts`` times."""
    block = block.packed()
    deviances = np.empty(len(coefs))
    scores = np.empty(coefs.shape)
    per_product = max(PREDICTOR_VALUES // block.size, 1)
    per_cache = max(CACHED_VALUES // block.size, 1)
    for first in range(0, len(coefs), per_product):
        work = block.predictor(coefs[first : first + per_product])  # the predictors, and then the rows' scores
        for start in range(0, len(work), per_cache):
            etas = work[start : start + per_cache]
            problems = slice(first + start, first + start + len(etas))
            loss, score, _ = family.row_loss(block.y, etas)
            loss = half_deviances(block, loss)
            if counts is not None:
                loss = loss * counts[problems]
                score = score * counts[problems]
            deviances[problems] = 2 * block.total(loss)
            etas[:] = block.weighted(score)
        scores[first : first + per_product] = block.design.transpose_times(work)
    return deviances, scores


def times_each(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix times its own vector."""
    return (matrices @ vectors[:, :, None])[:, :, 0]


def _inverse_updates(H: Floats, s: Floats, y: Floats) -> Floats:
    """What BFGS adds to each inverse Hessian H, after the step s has changed the gradient by y."""
    sy = (s * y).sum(axis=1, keepdims=True)
    rho = np.where(sy > 0, 1 / sy, 0)  # no update where the curvature is not positive
    Hy = times_each(H, y)
    yHy = (y * Hy).sum(axis=1, keepdims=True)
    half = s[:, :, None] * (rho * (0.5 * (1 + rho * yHy) * s - Hy))[:, None, :]
    return half + half.transpose(0, 2, 1)


def minimise_together(evaluate: Evaluate, starts: Floats, inverses: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """Each problem's coefficients and deviance, which is NaN where the gain stays above ``tolerance`` of it."""
    coefs = starts.copy()
    H = inverses.copy()
    lengths = np.ones(len(starts))
    deviances, scores = evaluate(coefs, np.arange(len(coefs)))
    for passes in range(MOST_PASSES + 1):
        steps = times_each(H, scores)
        gains = (steps * scores).sum(axis=1)
        active = np.flatnonzero(gains > tolerance * deviances)
        if not len(active) or passes == MOST_PASSES:
            break
        moves = steps[active] * lengths[active, None]
        new_deviances, new_scores = evaluate(coefs[active] + moves, active)
        is_downhill = new_deviances <= deviances[active] * (1 + COST_ROUNDING)
        lengths[active] = np.where(is_downhill, 1, lengths[active] / RETREAT)
        moved = active[is_downhill]
        H[moved] += _inverse_updates(H[moved], moves[is_downhill], scores[moved] - new_scores[is_downhill])
        coefs[moved] += moves[is_downhill]
        deviances[moved] = new_deviances[is_downhill]
        scores[moved] = new_scores[is_downhill]
    return coefs + steps, np.where(gains <= tolerance * deviances, deviances - gains, np.nan)

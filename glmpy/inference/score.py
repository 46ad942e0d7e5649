"""Rao's score statistic: how much of a small model's working residuals a larger design explains."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glmpy.arrays import Array, Index
from glmpy.engine.rows import Block, LocalRows
from glmpy.engine.triangle import weighted_triangle
from glmpy.families.family import Family
from glmpy.fit import Fit
from glmpy.solvers.irls import irls
from glmpy.solvers.measures import working_residuals
from glmpy.solvers.passes import needed
from glmpy.solvers.problem import Point, Problem, weights_at


def as_regression(family: Family, coef: Array, weighted_at: Point, block: Block) -> Block:
    """A block whose response and weights are a fit's working residuals and weights."""
    packed = block.packed()
    weights = weights_at(family, weighted_at, packed) * np.ones(len(block.y))
    return Block(block.X, working_residuals(family, block, packed.predictor(coef)), weights)


def _explained(rows: Any, intercept: bool) -> float:
    triangle = needed(weighted_triangle(rows, lambda block: block.w))
    score, total, weight = rows.reduce(lambda b: (b.X.packed().against(b.w * b.y), b.w @ b.y, b.w.sum()))
    return max(float(score @ triangle.solve(score) - intercept * total**2 / weight), 0.0)


def _widened(family: Family, small: Index, large: Index, coef: Array, weighted_at: Point, block: Block) -> Block:
    return as_regression(family, coef, weighted_at, block.with_matrix(block.X.select(small))).with_matrix(
        block.X.select(large)
    )


def rao(problem: Problem, small: Index, large: Index, intercept: bool) -> float:
    """The statistic for the columns ``large`` at the fit of the columns ``small``."""
    rows = problem.rows.map(lambda block: block._replace(trials=None))  # R's refits start from the weights
    found = irls(replace(problem, rows=rows, maxit=None).restrict(small))
    change = partial(_widened, problem.family, small, large, found.coef, found.weighted_at)
    return _explained(rows.map(change), intercept)


def rao_between(first: Fit, second: Fit) -> float:
    """The statistic for two fits of the same rows; negative if the larger comes first, as the deviance is."""
    small, large = sorted((first, second), key=lambda fit: fit.rank)
    first.local("Rao's test of two fits"), second.local("Rao's test of two fits")
    own: Any = small.problem.rows.map(
        partial(as_regression, small.family, small.solution.coef, small.solution.weighted_at)
    )
    other: Any = large.problem.rows
    cuts = np.cumsum([len(block.y) for block in other.blocks])[:-1]
    y, w = np.concatenate([(block.y, block.w) for block in own.blocks], axis=1)
    rows = LocalRows(map(Block, (block.X for block in other.blocks), np.split(y, cuts), np.split(w, cuts)))
    return _explained(rows, large.schema.terms.intercept) * (1 if small is first else -1)

"""What every solver is given, and what it returns."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from glmpy.arrays import Array, Index
from glmpy.engine.rows import Block, Rows
from glmpy.engine.triangle import Triangle
from glmpy.families.family import Family
from glmpy.families.variances import Terms

R_MAXIT = 25


class Ridge(NamedTuple):
    """Adds ``sum(strength * (coef - centre) ** 2)`` to the deviance."""

    strength: Array
    centre: Array

    def pull(self, coef: Array) -> Array:
        """Half the penalty's gradient."""
        return self.strength * (coef - self.centre)

    def value(self, coef: Array) -> float:
        """The penalty."""
        return float(self.pull(coef) @ (coef - self.centre))


class Point(NamedTuple):
    """A linear predictor: that of ``coef``, plus a share ``blend`` of a start that no coefficients give yet.

    The start is the link of R's starting means, or the constant ``flat``.
    """

    coef: Array
    blend: float = 0.0
    flat: float | None = None

    def moved(self, step: Array, size: float) -> "Point":
        """The point a share ``size`` of the way along a step whose full length leaves no blend."""
        return Point(self.coef + size * step, self.blend * (1 - size), self.flat)

    def predictor(self, family: Family, block: Block) -> tuple[Array, Array | None]:
        """A block's linear predictor, and the part of it that comes from the start."""
        if not self.blend:
            return block.predictor(self.coef), None
        if self.flat is None:
            start = family.link.link(family.start(block.y, block.w if block.trials is None else block.trials))
        else:
            start = np.full(len(block.y), self.flat)
        gap = start if block.offset is None else start - block.offset
        if self.blend == 1:
            return start, gap
        return block.predictor(self.coef) + self.blend * gap, self.blend * gap


def terms_at(family: Family, point: Point, block: Block) -> Terms:
    """A block's terms at a point."""
    return family.terms(block.y, point.predictor(family, block)[0])


def means_at(family: Family, coef: Array, block: Block) -> Array:
    """A block's fitted means."""
    return family.link.inverse(block.predictor(coef))


def weights_at(family: Family, point: Point, block: Block) -> Any:
    """A block's working weights at a point."""
    return block.weighted(terms_at(family, point, block).weight)


def deviance_of(block: Block, loss: Array) -> Any:
    """A block's deviance, from its rows' losses."""
    return 2 * block.total(loss if block.floor is None else loss + block.floor)


def _moments(block: Block) -> Array:
    total = len(block.y) if block.w is None else block.w.sum()
    return np.array([total, block.total(block.y), block.total(block.y**2)])


def _restrict(free: Index, fixed: Array | None, block: Block) -> Block:
    offset = block.offset if fixed is None else block.predictor(fixed)
    return block._replace(X=block.X.select(free), offset=offset)


@dataclass(frozen=True)
class Problem:
    """Rows of positive weight, and what to minimise over them."""

    rows: Rows
    family: Family
    width: int
    size: int
    epsilon: float | None = None
    maxit: int | None = None
    ridge: Ridge | None = None

    @cached_property
    def moments(self) -> Array:
        """The total weight, and the response's weighted mean and root mean square."""
        total, first, second = self.rows.reduce(_moments)
        return np.array([total, first / total, np.sqrt(second / total)])

    @cached_property
    def scale(self) -> float:
        """About the deviance of a fit that is off by 100%: a yardstick in the units of response and weights."""
        total, _, typical = self.moments
        return float(total * (typical or 1.0) ** (2 - self.family.variance.order))

    def negligible(self, amount: float, deviance: float, share: float) -> bool:
        """Whether ``amount`` is a small ``share`` of the deviance, or mere rounding in a perfect fit."""
        return bool(amount <= share * abs(deviance) or amount <= 1e-19 * self.scale)

    def restrict(self, free: Index, fixed: Array | None = None) -> "Problem":
        """The problem in some columns, with the others at zero or held at ``fixed`` in the offset."""
        if fixed is not None:
            fixed = fixed.copy()
            fixed[free] = 0
        ridge = self.ridge and Ridge(self.ridge.strength[free], self.ridge.centre[free])
        return replace(self, rows=self.rows.map(partial(_restrict, free, fixed)), width=len(free), ridge=ridge)


@dataclass(frozen=True)
class Solution:
    """Coefficients, zero where aliased, and the last system that was solved for them."""

    coef: Array
    deviance: float
    triangle: Triangle
    weighted_at: Point  # where the triangle's weights were taken: for IRLS, as in R, one step back
    iterations: int
    converged: bool
    history: list[tuple[int, float, Array]] = field(default_factory=list)  # iteration, cost, coefficients
    separation: Array | None = None  # +1 or -1 for a coefficient with no finite estimate, else 0
    boundary: bool = False
    rival: tuple[float, Array] | None = None  # the deviance and coefficients of another, lower optimum
    method: str = "irls"
    ridge: Ridge | None = None

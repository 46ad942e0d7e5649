"""What the solvers of generalised linear models are given, and what they return."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.engine.rows import Block, LocalRows, Rows
from glmpy.engine.triangle import Triangle
from glmpy.families.family import Family
from glmpy.families.variance import RowLoss

R_MAXIT = 25
R_EPSILON = 1e-8
WIDE_FROM = 200  # columns: with fewer, the ordinary system takes no time
PERFECT_FIT = 1e-19  # of `Problem.typical_deviance`: a deviance or a gain below this is rounding


class Ridge(NamedTuple):
    """Adds ``sum(strength * (coef - centre) ** 2)`` to the deviance."""

    strength: Floats
    centre: Floats

    def pull(self, coef: Floats) -> Floats:
        """Half the penalty's gradient."""
        return self.strength * (coef - self.centre)

    def value(self, coef: Floats) -> float:
        """The penalty."""
        return float(self.pull(coef) @ (coef - self.centre))


class Point(NamedTuple):
    """A linear predictor: that of ``coef``, plus a share of a start that no coefficients give yet.

    IRLS starts from means, not coefficients: R's own for each row, or the one mean whose link is ``flat``.
    """

    coef: Floats
    start_share: float = 0.0
    flat: float | None = None

    @property
    def is_feasible(self) -> bool:
        """Whether the coefficients alone give this point."""
        return not self.start_share

    def moved(self, step: Floats, length: float) -> "Point":
        """The point a share ``length`` of the way along a step whose full length leaves nothing of the start."""
        return Point(self.coef + length * step, self.start_share * (1 - length), self.flat)

    def predictor(self, family: Family, block: Block) -> tuple[Floats, Floats | None]:
        """A block's linear predictor, and the part of it that comes from the start."""
        if self.is_feasible:
            return block.predictor(self.coef), None
        if self.flat is None:
            start = family.link.link(family.start(block.y, block.w if block.trials is None else block.trials))
        else:
            start = np.full(block.size, self.flat)
        from_start = start if block.offset is None else start - block.offset
        if self.start_share == 1:
            return start, from_start
        from_start = self.start_share * from_start
        return block.predictor(self.coef) + from_start, from_start


def row_loss_at(family: Family, point: Point, block: Block) -> RowLoss:
    """Each row's loss, score and weight at a point."""
    return family.row_loss(block.y, point.predictor(family, block)[0])


def means_at(family: Family, coef: Floats, block: Block) -> Floats:
    """A block's fitted means."""
    return family.link.inverse(block.predictor(coef))


def weights_at(family: Family, point: Point, block: Block) -> Floats | float:
    """A block's working weights at a point."""
    weights: Floats | float = block.weighted(row_loss_at(family, point, block).weight)
    return weights


def half_deviances(block: Block, loss: Floats) -> Floats:
    """Half of each row's deviance at unit weight, from its loss."""
    return loss if block.loss_constant is None else loss + block.loss_constant


class Moments(NamedTuple):
    """Of the response, under the prior weights."""

    total_weight: float
    mean: float
    root_mean_square: float


def _sums(block: Block) -> Floats:
    total_weight = block.size if block.w is None else block.w.sum()
    return np.array([total_weight, block.total(block.y), block.total(block.y**2)])


def _restricted(free: Positions, held: Floats | None, block: Block) -> Block:
    offset = block.offset if held is None else block.predictor(held)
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
    def moments(self) -> Moments:
        """The response's moments."""
        total_weight, total, squares = self.rows.reduce(_sums)
        return Moments(total_weight, total / total_weight, np.sqrt(squares / total_weight))

    @cached_property
    def typical_deviance(self) -> float:
        """About the deviance of a fit that is off by 100%: a yardstick in the units of response and weights."""
        typical_response = self.moments.root_mean_square or 1.0
        return float(self.moments.total_weight * typical_response ** (2 - self.family.variance.power))

    @cached_property
    def is_wide(self) -> bool:
        """Whether it is a ridge with so many columns that a system as large as the rows is quicker to solve."""
        if self.ridge is None or self.width < max(WIDE_FROM, 2 * self.size) or not isinstance(self.rows, LocalRows):
            return False
        return int(np.count_nonzero(self.ridge.strength)) >= self.width - 1  # all but an intercept

    def is_negligible(self, amount: float, deviance: float, share: float) -> bool:
        """Whether ``amount`` is a small ``share`` of the deviance, or mere rounding in a perfect fit."""
        return bool(amount <= share * abs(deviance) or amount <= PERFECT_FIT * self.typical_deviance)

    def restricted(self, free: Positions, held_at: Floats | None = None) -> "Problem":
        """The problem in some columns, with the others at zero or held in the offset."""
        held = None
        if held_at is not None:
            held = held_at.copy()
            held[free] = 0
        ridge = self.ridge and Ridge(self.ridge.strength[free], self.ridge.centre[free])
        return replace(self, rows=self.rows.map(partial(_restricted, free, held)), width=len(free), ridge=ridge)


class Iteration(NamedTuple):
    """One row of a solver's history."""

    number: int
    cost: float  # half the deviance, plus half any penalty
    coef: Floats


class Optimum(NamedTuple):
    """A local optimum."""

    deviance: float
    coef: Floats


@dataclass(frozen=True)
class Solution:
    """Coefficients, zero where aliased, and the last system that was solved for them."""

    coef: Floats
    deviance: float
    triangle: Triangle
    weighted_at: Point  # where the triangle's weights were taken: for IRLS, as in R, one step back
    iterations: int
    converged: bool
    history: list[Iteration] = field(default_factory=list)
    separation: Positions | None = None  # +1 or -1 for a coefficient with no finite estimate, else 0
    on_boundary: bool = False
    other_optimum: Optimum | None = None  # a higher one, at which the search came to rest first
    ridge: Ridge | None = None

"""What one pass over a population shows of a variable: its levels or, for numbers, its range and spread."""

import math
from dataclasses import dataclass

import numpy as np

from glmpy.arrays import Floats
from glmpy.effects.population import Chunk
from glmpy.errors import GlmpyError
from glmpy.formula.conversion import as_text
from glmpy.formula.evaluate import Categories
from glmpy.formula.functions.factors import with_sorted_levels
from glmpy.formula.values import Factor, Logical, Value, take

MAX_LEVELS = 10_000


@dataclass(frozen=True)
class Levels:
    """A variable's distinct values."""

    example: Value  # without rows
    found: dict[str, object]
    order: Categories | None  # of a factor's own levels

    @classmethod
    def of(cls, value: Value) -> "Levels":
        """In one chunk."""
        text = as_text(value)
        order = None if text.text else Categories(list(text.levels), False, dict(text.originals or {}))
        found = {level: (text.originals or {}).get(level, level) for level in text.present()}
        return cls(take(value, np.empty(0, dtype=np.intp)), found, order)

    def __add__(self, other: "Levels") -> "Levels":
        found = self.found | other.found
        if len(found) > MAX_LEVELS:
            raise GlmpyError(f"A variable to group by has over {MAX_LEVELS:,} values. Group them with pd.cut first.")
        return Levels(self.example, found, self.order and other.order and self.order.merge(other.order))

    @property
    def factor(self) -> Factor:
        """One row for each level, in order."""
        levels = list(self.found) if self.order is None else self.order.levels
        empty = with_sorted_levels(Factor(np.empty(0, dtype=np.intp), levels, text=self.order is None), self.found)
        return Factor(np.arange(len(empty.levels)), empty.levels, originals=self.found)

    def values(self) -> Value:
        """Each level as the variable would hold it."""
        factor = self.factor
        if isinstance(self.example, Factor):
            return Factor(factor.codes, factor.levels, text=True, originals=self.found)
        numbers = np.array([self.found[level] for level in factor.levels], dtype=float)
        return Logical(numbers) if isinstance(self.example, Logical) else numbers


@dataclass(frozen=True)
class Spread:
    """Of a numeric variable. Chunks merge by the formula of Chan, Golub and LeVeque (1979)."""

    count: int
    mean: float
    squares: float
    least: float
    most: float
    is_indicator: bool

    @classmethod
    def of(cls, x: Floats) -> "Spread":
        """In one chunk."""
        known = x[~np.isnan(x)]
        mean = known.mean() if len(known) else 0.0
        is_indicator = bool(((known == 0) | (known == 1)).all())
        return cls(
            len(known),
            mean,
            ((known - mean) ** 2).sum(),
            known.min(initial=np.inf),
            known.max(initial=-np.inf),
            is_indicator,
        )

    def __add__(self, other: "Spread") -> "Spread":
        count = self.count + other.count
        gap = other.mean - self.mean
        share = other.count / max(count, 1)
        squares = self.squares + other.squares + gap * gap * self.count * share
        ends = min(self.least, other.least), max(self.most, other.most)
        return Spread(count, self.mean + gap * share, squares, *ends, self.is_indicator and other.is_indicator)

    @property
    def sd(self) -> float:
        """The standard deviation."""
        return math.sqrt(self.squares / max(self.count - 1, 1))


def profile_chunk(
    discrete: list[str], numeric: list[str], chunk: Chunk
) -> tuple[tuple[Levels, ...], tuple[Spread, ...]]:
    """The levels of some variables, and the spreads of others."""
    return (
        tuple(Levels.of(chunk.variables[name]) for name in discrete),
        tuple(Spread.of(np.asarray(chunk.variables[name], dtype=float)) for name in numeric),
    )

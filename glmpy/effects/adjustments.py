"""Tests and intervals for a family of contrasts."""

import math
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import special

from glmpy.arrays import Floats
from glmpy.classical.multiplicity import RANGE, SEVERAL_TO_ONE, p_adjust, studentised_p, studentised_quantile
from glmpy.tails import critical_value, two_sided_p

Adjust: TypeAlias = Literal[
    "tukey",
    "dunnett",
    "dunnettx",
    "sidak",
    "scheffe",
    "holm",
    "hochberg",
    "hommel",
    "bonferroni",
    "BH",
    "BY",
    "fdr",
    "none",
]
_WITH_INTERVALS = ("tukey", "dunnett", "sidak", "scheffe", "none")  # the others' intervals are Bonferroni's


class ContrastFamily(NamedTuple):
    """Contrasts that are judged together. Those that the data cannot estimate do not count."""

    method: str
    size: int
    rank: int
    df: float | Floats  # one for all contrasts, or one for each

    @property
    def _means(self) -> int:
        """How many means have that many pairs."""
        return math.ceil((1 + math.sqrt(1 + 8 * self.size)) / 2)

    def _jointly(self, sizes: Floats, df: float) -> Floats:
        if self.method == "tukey":
            return studentised_p(RANGE, math.sqrt(2) * sizes, self._means, df)
        if self.method == "dunnett":
            return studentised_p(SEVERAL_TO_ONE, sizes, self.size, df)
        if math.isinf(df):
            return special.chdtrc(self.rank, sizes**2)
        return special.fdtrc(self.rank, df, sizes**2 / self.rank)

    def p_values(self, statistics: Floats) -> Floats:
        """Two-sided, and adjusted."""
        sizes = np.abs(statistics)
        p = two_sided_p(statistics, self.df)
        if self.size <= 1:
            return p
        if self.method in ("tukey", "dunnett", "scheffe"):
            if isinstance(self.df, np.ndarray):
                return np.concatenate([self._jointly(size[None], df) for size, df in zip(sizes, self.df)])
            return self._jointly(sizes, self.df)
        if self.method == "sidak":
            return -special.expm1(self.size * special.log1p(-p))
        adjusted: Floats = p_adjust(p, self.method)  # type: ignore[arg-type]
        return adjusted

    def reach(self, level: float) -> float | Floats:
        """How many standard errors the intervals reach to each side, to hold together."""
        if isinstance(self.df, np.ndarray):
            return np.array([math.nan if math.isnan(df) else self._replace(df=df).reach(level) for df in self.df])
        if self.size <= 1 or self.method == "none":
            return critical_value(level, self.df)
        if self.method == "tukey":
            return studentised_quantile(RANGE, level, self._means, self.df) / math.sqrt(2)
        if self.method == "dunnett":
            return studentised_quantile(SEVERAL_TO_ONE, level, self.size, self.df)
        if self.method == "scheffe" and math.isinf(self.df):
            return math.sqrt(special.chdtri(self.rank, 1 - level))
        if self.method == "scheffe":
            return math.sqrt(self.rank * special.fdtri(self.rank, self.df, level))
        level_of_each = level ** (1 / self.size) if self.method == "sidak" else 1 - (1 - level) / self.size
        return critical_value(level_of_each, self.df)

    def description(self, counted: Literal["estimates", "tests"], sizes_vary: bool) -> str:
        """Of the adjustment, in emmeans' words."""
        method = self.method if counted == "tests" or self.method in _WITH_INTERVALS else "bonferroni"
        if sizes_vary:
            return f"{method} method for varying family sizes"
        if method == "tukey":
            return f"tukey method for comparing a family of {self._means} estimates"
        if method == "scheffe":
            return f"scheffe method with rank {self.rank}"
        return f"{method} method for {self.size} {counted}"

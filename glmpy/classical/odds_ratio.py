"""Exact inference on the odds ratio of a 2 x 2 table, given its margins (Cornfield, 1956)."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from glmpy.arrays import Floats

SAME_CHANCE = 1e-7  # as a share: tables whose chances agree so far are equally extreme
LOG_ODDS_REACH = 100  # far beyond any finite estimate or limit, for counts of up to 2**31


class FirstCell(NamedTuple):
    """The noncentral hypergeometric distribution of a table's first cell."""

    logs: Floats  # of the weight of each value that it can take, under independence
    place: int  # of the observed one

    def _chances(self, log_odds: float) -> Floats:
        return special.softmax(self.logs + (np.arange(len(self.logs)) - self.place) * log_odds)

    def _odds_ratio_where(self, measure: Callable[[Floats], float], target: float) -> float:
        from scipy.optimize import brentq  # here, since it is slow to import

        def excess(log_odds: float) -> float:
            return measure(self._chances(log_odds)) - target

        return math.exp(brentq(excess, -LOG_ODDS_REACH, LOG_ODDS_REACH, xtol=1e-14))

    def _at_most(self, chances: Floats) -> float:
        return float(chances[: self.place + 1].sum())

    def _at_least(self, chances: Floats) -> float:
        return float(chances[self.place :].sum())

    def p_value(self, null: float, side: str) -> float:
        """Two-sided, it is the chance of a value that is no likelier than the observed one."""
        chances = self._chances(math.log(null))
        if side == "two.sided":
            return min(float(chances[chances <= chances[self.place] * math.exp(SAME_CHANCE)].sum()), 1.0)
        return min(self._at_most(chances) if side == "less" else self._at_least(chances), 1.0)

    def estimate(self) -> float:
        """By conditional maximum likelihood, under which the observed value is the mean."""
        if len(self.logs) == 1:
            return math.nan
        if self.place in (0, len(self.logs) - 1):
            return math.inf if self.place else 0.0
        return self._odds_ratio_where(lambda chances: float(chances @ (np.arange(len(chances)) - self.place)), 0)

    def limits(self, level: float, side: str) -> tuple[float, float]:
        """The odds ratios that one-sided tests just reject."""
        tail = (1 - level) / (2 if side == "two.sided" else 1)
        has_lower = side != "less" and self.place > 0
        has_upper = side != "greater" and self.place < len(self.logs) - 1
        return (
            self._odds_ratio_where(self._at_least, tail) if has_lower else 0.0,
            self._odds_ratio_where(self._at_most, tail) if has_upper else math.inf,
        )

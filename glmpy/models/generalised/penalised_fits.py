"""Fits whose estimates do not maximise the likelihood: under a ridge or a prior, and Firth's."""

import math
from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from glmpy.arrays import Floats, Positions
from glmpy.errors import GlmpyError
from glmpy.fit.needs import Need
from glmpy.fit.records import SummaryParts
from glmpy.inference.intervals import limits_table
from glmpy.models.generalised import text
from glmpy.models.generalised.fit import FamilyFit
from glmpy.models.generalised.penalties import Penalty
from glmpy.printing.frames import number_matrix
from glmpy.printing.numbers import format_number
from glmpy.solvers.firth import firth
from glmpy.solvers.profile import Profiles

PRINTED_LEVEL = 0.95


@dataclass(eq=False, repr=False)
class ShrunkFit(FamilyFit):
    """A fit under a ridge or a prior."""

    @property
    @abstractmethod
    def penalty(self) -> Penalty:
        """The ridge or the prior."""

    @property
    def known_dispersion(self) -> float | None:
        return self.penalty.dispersion or super().known_dispersion

    @property
    def test_df(self) -> float:
        return math.inf

    @property
    def refits_in_batches(self) -> bool:
        return False

    def refusal(self, need: Need) -> str | None:
        if need in (Need.MAXIMUM_LIKELIHOOD, Need.TESTS):
            return (
                "has no meaning for a penalised fit, whose estimates are shrunk on purpose. "
                "Refit without the penalty or prior, or compare models with cv_glm."
            )
        if need is Need.INTERVALS and not self.penalty.has_intervals:
            return "has no meaning for a ridge fit, which is biased. For a posterior interval, use prior=."
        return super().refusal(need)

    def intervals(self, chosen: Positions, level: float) -> Floats:
        return self.estimates.wald_limits(self.estimates.errors(), level, math.inf)[chosen]

    def _penalty_lines(self) -> list[str]:
        return [f"Penalty: {self.penalty!r}", f"Effective degrees of freedom: {format_number(self.edf, text.DIGITS)}"]

    def print_lines(self) -> list[str]:
        return [*super().print_lines(), *self._penalty_lines()]

    def footer_lines(self) -> list[str]:
        return [*self._penalty_lines(), *super().footer_lines()]

    def notes(self) -> list[str]:
        return [self.penalty.note, *super().notes()]


@dataclass(eq=False, repr=False)
class FirthFit(FamilyFit):
    """Firth's fit. Its tests and intervals come from the penalised likelihood: Heinze and Schemper (2002)."""

    saved = (*FamilyFit.saved, "signed_roots", "printed_limits")

    def refusal(self, need: Need) -> str | None:
        if need is Need.MAXIMUM_LIKELIHOOD:
            return "has no meaning for Firth's penalised fit. Use summary or confint, or refit without it."
        return super().refusal(need)

    def _holding(self, held: Positions, starts: Floats, which: Positions) -> tuple[Floats, Floats]:
        """Refit with one coefficient held at each start. The penalised deviance counts from the fit's plain one."""
        kept = self.solution.triangle.kept
        problem = replace(self.problem, maxit=None)
        coefs = starts.copy()
        costs = np.full(len(which), np.inf)
        for i, column in enumerate(held[which]):
            with suppress(GlmpyError):  # so far out that the information vanishes
                found = firth(problem, starts[i], kept[kept != column])
                coefs[i] = found.coef
                costs[i] = found.history[-1].cost
        return coefs, self.deviance + 2 * (costs - self.solution.history[-1].cost)

    def profiles(self) -> Profiles:
        plain = super().profiles()
        return replace(plain, prepare=lambda held, moves: (plain.prepare(held, moves)[0], partial(self._holding, held)))

    @cached_property
    def signed_roots(self) -> Floats | None:
        """Of each coefficient's penalised likelihood ratio, which is then referred to the normal distribution."""
        if not self.converged:
            return None
        coef = self.solution.coef
        kept = self.solution.triangle.kept
        moves = np.eye(len(coef))[kept]
        each = np.arange(len(kept))
        trend, refit = self.profiles().prepare(kept, moves)
        # The penalised likelihood can have several optima, so start both from the estimates and from zero.
        deviances = [refit(start, each)[1] for start in (coef - trend * coef[kept, None], 0 * moves)]
        roots = np.full(len(coef), np.nan)
        roots[kept] = np.sign(coef[kept]) * np.sqrt(np.maximum(np.min(deviances, axis=0) - self.deviance, 0))
        return roots

    def coefficient_tests(self) -> pd.DataFrame:
        if self.signed_roots is None:
            return super().coefficient_tests()
        return self.estimates.test_table(self.estimates.errors(), self.signed_roots, math.inf)

    @cached_property
    def printed_limits(self) -> pd.DataFrame | None:
        """The intervals that the summary shows."""
        if not (self.converged and self.rank):
            return None
        kept = self.solution.triangle.kept
        return limits_table(self.intervals(kept, PRINTED_LEVEL), self.estimates.names[kept], PRINTED_LEVEL)

    def summary_lines(self, parts: SummaryParts) -> list[str]:
        lines = super().summary_lines(parts)
        if self.printed_limits is None:
            return lines
        limits = number_matrix(self.printed_limits, parts.digits or text.DIGITS)
        return [*lines, "Profile penalised likelihood intervals:", *limits, ""]

    def summary_notes(self) -> list[str]:
        tests = "the p-values are from penalised likelihood ratio tests, and each z value is a ratio's signed root."
        return [*super().summary_notes(), tests]

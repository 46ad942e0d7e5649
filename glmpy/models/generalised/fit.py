"""A fit of one linear predictor, with a family and a link."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.design.sample import Sample
from glmpy.design.schema import Layout
from glmpy.engine.parameters import Parameters
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError
from glmpy.families.family import Family, Observations
from glmpy.families.laws import ResponseLaw
from glmpy.fit.contract import Analysis, Fit
from glmpy.fit.estimates import Estimates, name_index
from glmpy.fit.needs import Need
from glmpy.fit.records import Refit, Submodels, SummaryParts
from glmpy.fit.scales import LogScale, Scale
from glmpy.inference.analysis import AnalysisOfDeviance
from glmpy.inference.influence import on_blocks
from glmpy.limits import MAX_COLUMNS
from glmpy.models.generalised import text
from glmpy.models.generalised.means import FamilyMeans
from glmpy.models.generalised.methods import IRLS, Method, is_logistic
from glmpy.models.generalised.refits import WideDesign, batch_of_refits, leave_one_out_errors, profile_starts
from glmpy.solvers import measures
from glmpy.solvers.problem import Point, Problem, Solution, means_at
from glmpy.solvers.profile import Profiles
from glmpy.solvers.refits import suits_batches, suits_direct_fits
from glmpy.solvers.score import score_statistic, score_statistic_between
from glmpy.tails import critical_value

CLOSED_FORM_CONDITION = 1e4  # above this, leverages have too few digits for leave-one-out's closed form


def _log_probability(family: Family, count: int, eta: Floats) -> tuple[Floats, Floats]:
    ones = np.ones(eta.shape[1])
    rows = Observations(count * ones, eta[0], ones, ones)
    return family.log_density(rows, 1.0), family.row_loss(rows.y, rows.eta).score[None]


def make_problem(sample: Sample, family: Family, epsilon: float | None = None, maxit: int | None = None) -> Problem:
    """The problem that a sample's rows pose."""
    return Problem(sample.weighted_rows, family, sample.encoding.schema.width, sample.size, epsilon, maxit)


@dataclass(eq=False, repr=False)
class FamilyFit(FamilyMeans):
    """What `lm`, `glm` and `glm_nb` have in common. Unless one of them says otherwise, it behaves as R's glm."""

    solution: Solution

    saved = (*Fit.saved, "family", "rank", "edf", "null_deviance", "optimum_notes")

    @abstractmethod
    def make_problem(self) -> Problem:
        """The problem that was solved, without any penalty."""

    @cached_property
    def problem(self) -> Problem:
        """The same, kept: every refit starts here."""
        return self.make_problem()

    @property
    def method(self) -> Method:
        """How it was solved."""
        return IRLS

    def __getstate__(self) -> dict[str, object]:
        return {key: value for key, value in super().__getstate__().items() if key not in ("problem", "_leverage")}

    # The estimates.

    @property
    def coef(self) -> Floats:
        return self.solution.coef

    @property
    def weighted_at(self) -> Point:
        return self.solution.weighted_at

    @property
    def known_dispersion(self) -> float | None:
        """The dispersion, if it is not estimated."""
        return 1.0 if self.family.fixes_dispersion else None

    @property
    def test_df(self) -> float:
        """The degrees of freedom of the coefficients' tests."""
        return math.inf if self.known_dispersion else self.df_residual

    @property
    def is_finished(self) -> bool:
        """Whether the solver has gone as far as any can."""
        return self.converged or self.solution.separation is not None

    def _pearson_dispersion(self) -> float:
        if self.df_residual <= 0:
            return math.nan
        return measures.pearson_statistic(self.problem, self.solution) / self.df_residual

    @cached_property
    def estimates(self) -> Estimates:
        solution = self.solution
        triangle = solution.triangle
        return Estimates(
            names=name_index(self.schema.names),
            values=solution.coef,
            parameters=Parameters.on_every_column(1, triangle.width),
            inverse=triangle.inverse,
            dispersion=self.known_dispersion or self._pearson_dispersion(),
            df=self.test_df,
            aliased=triangle.aliased,
            null=triangle.null,
            runs_off=np.zeros(triangle.width, dtype=int) if solution.separation is None else solution.separation,
            is_finished=self.is_finished,
            condition=triangle.condition,
        )

    @cached_property
    def rank(self) -> int:
        return self.solution.triangle.rank

    @cached_property
    def edf(self) -> float:
        return measures.effective_df(self.solution)

    @cached_property
    def deviance(self) -> float:
        return self.solution.deviance

    @property
    def deviance_kind(self) -> Hashable:
        return self.family.variance

    @cached_property
    def null_deviance(self) -> float:
        return measures.null_deviance(self.problem, self.schema.intercept, bool(self.encoding.spec.offsets))

    @cached_property
    def log_likelihood(self) -> float:
        return measures.log_likelihood(self.problem, self.solution)

    @cached_property
    def iterations(self) -> int:
        return self.solution.iterations

    @cached_property
    def converged(self) -> bool:
        return bool(self.solution.converged)

    @property
    def parameter_count(self) -> float:
        return self.edf + self.family.scale_parameters

    @property
    def means_df(self) -> float:
        return self.test_df if self.family.has_t_means else math.inf

    def step_criterion(self, scale: float, k: float) -> float:
        return float(2 * self.family.scale_parameters - 2 * self.log_likelihood + k * self.edf)

    def misfit(self, deviances: Floats, scale: float) -> Floats:
        return self.family.misfit(deviances, self.sample.size, scale or None, self.estimates.dispersion)

    # The rows.

    def offers(self) -> set[Need]:
        needs = super().offers() | {Need.SCORE_TEST}
        if self.family.is_least_squares:
            needs.add(Need.NORMAL_ERRORS)
        if self.family.has_likelihood and self.family.has_law:
            needs.add(Need.RESPONSE_LAW)
        if self.family.has_likelihood and not (self.family.scale_parameters or self._models_a_probability):
            needs.add(Need.COUNTS)
        return needs

    def count_probabilities(self, counts: Sequence[int]) -> Scale:
        return LogScale(outputs=tuple(counts), logarithms=[partial(_log_probability, self.family, k) for k in counts])

    def response_law(self, count: int) -> ResponseLaw:
        sample = self.local("simulate")
        means = sample.rows.collect(partial(means_at, self.family, self.solution.coef))
        weights = sample.rows.collect(Block.weights)
        drawn = sample.with_weight()
        return self.family.law(means[drawn], weights[drawn], self.estimates.dispersion)

    # Refits.

    def submodels(self, layouts: Sequence[Layout], sample: Sample) -> Submodels:
        own = self.schema.layout
        return WideDesign.of(self.problem, own, layouts, sample).submodels(self.solution, own, layouts)

    def score_tests(self, pairs: Sequence[tuple[Layout, Layout]], sample: Sample) -> list[float]:
        layouts = [layout for pair in pairs for layout in pair]
        schema, problem = WideDesign.of(self.problem, self.schema.layout, layouts, sample)
        return [
            score_statistic(problem, schema.columns(small), schema.columns(large), schema.intercept)
            for small, large in pairs
        ]

    def score_test_against(self, larger: Fit) -> float:
        if not isinstance(larger, FamilyFit):
            raise GlmpyError("Rao's test compares fits of one family.")
        return score_statistic_between(self.problem, self.solution, larger.problem, larger.schema.intercept)

    def profiles(self) -> Profiles:
        """The profiles of the deviance."""
        estimates = self.estimates
        errors = np.sqrt(estimates.dispersion * estimates.inverse.variances)
        prepare = partial(profile_starts, self.problem, self.solution)
        return Profiles(estimates.values, self.deviance, estimates.dispersion, errors, estimates.runs_off, prepare)

    def intervals(self, chosen: Positions, level: float) -> Floats:
        estimates = self.estimates
        limits = estimates.wald_limits(estimates.errors(), level, math.inf)[chosen]
        is_quadratic = self.family.is_least_squares or not estimates.dispersion > 0
        if not is_quadratic:
            if len(chosen) > MAX_COLUMNS:
                raise GlmpyError(
                    f"{len(chosen):,} profiles would take hours. Name some with parm=, or use confint_default."
                )
            is_estimated = ~estimates.aliased[chosen]
            limits[is_estimated] = self.profiles().limits(chosen[is_estimated], critical_value(level))
        return limits

    @property
    def refits_in_batches(self) -> bool:
        """Whether a resample's fit is the one optimum of the same smooth deviance, near this one."""
        triangle = self.solution.triangle
        is_safe = self.converged and self.method is IRLS and suits_batches(self.problem, triangle)
        return is_safe and not suits_direct_fits(self.problem, triangle)

    @cached_property
    def _leverage(self) -> Floats:
        return self.local("Resampling").rows.collect(on_blocks(self, lambda rows: rows.hat))

    def reweighted(self, counts: Floats) -> Iterator[Refit]:
        if not self.refits_in_batches:
            yield from super().reweighted(counts)
            return
        seen = self.local("Resampling").with_weight()
        coefs = batch_of_refits(self.problem, self.solution, self._leverage[seen], counts[:, seen])
        for coef, own in zip(coefs, counts):
            if np.isnan(coef).any():
                yield from super().reweighted(own[None])
            else:
                yield Refit(coef)

    def leave_one_out(self) -> Floats | None:
        is_plain = self.family.is_least_squares and self.solution.ridge is None
        if not (is_plain and self.solution.triangle.condition < CLOSED_FORM_CONDITION):
            return None
        errors = leave_one_out_errors(self)
        return errors if np.isfinite(errors).all() else None

    # Text.

    def analysis(self) -> Analysis:
        name = self.family.name
        warning = None
        if self.family.fixes_dispersion:
            warning = f'An F test does not suit the {name} family. Use test="Chisq", or quasi{name}.'
        return AnalysisOfDeviance(self, f"Model: {self.family.label}, link: {self.family.link}", warning)

    def print_lines(self) -> list[str]:
        return text.glm_lines(self)

    def summary_lines(self, parts: SummaryParts) -> list[str]:
        return [*text.glm_summary_lines(self, parts, self.family.label), *self.footer_lines()]

    def footer_lines(self) -> list[str]:
        """What a summary says after the AIC."""
        return ["", f"Number of {self.method.iterations}: {self.iterations}", ""]

    def separation_advice(self) -> tuple[str, str]:
        cause = super().separation_advice()[0]
        firth = 'method="firth" or ' if is_logistic(self.family) else ""
        return cause, f"Use {firth}penalty=ridge(lam), merge rare levels, or test with drop1()."

    def convergence_advice(self) -> str:
        return self.method.advice

    @cached_property
    def optimum_notes(self) -> list[str]:
        """What is unusual about the optimum."""
        notes = []
        other = self.solution.other_optimum
        if self.solution.on_boundary:
            notes.append(
                "the optimum is on the boundary of the valid means, where Wald tests and intervals do not hold."
            )
        if other is not None:
            notes.append(
                f"this link gives the deviance several optima, and this is the lowest that was found. Another, of "
                f"{other.deviance:.6g}, is at the coefficients {', '.join(f'{b:.6g}' for b in other.coef)}."
            )
        return notes

    def notes(self) -> list[str]:
        return [*self.response_notes(), *self.method.notes, *self.optimum_notes, *super().notes()]

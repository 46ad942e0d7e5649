"""A fit with random effects. Its sample's rows have the estimated effects in their offset; new rows have none."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import methodcaller
from typing import Self

import numpy as np
import pandas as pd

from glmpy.arrays import Floats
from glmpy.classical.distributions import draw
from glmpy.design.groups import GroupEffects, RandomDesign
from glmpy.design.sample import LocalSample, Sample
from glmpy.design.schema import Layout
from glmpy.engine.inverse import Inverse
from glmpy.engine.parameters import Parameters
from glmpy.engine.quantiles import five_numbers
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError, listing
from glmpy.families.laws import ResponseLaw
from glmpy.fit.contract import Analysis, Fit, sum_of_squares
from glmpy.fit.estimates import Estimates, name_index
from glmpy.fit.needs import Need
from glmpy.fit.records import Submodels, SummaryParts
from glmpy.models.generalised.means import FamilyMeans
from glmpy.models.mixed.components import Component, distinct_groups
from glmpy.models.mixed.tables import MixedTables
from glmpy.models.mixed.text import MixedText
from glmpy.solvers.mixed.profiles import triangular_root
from glmpy.solvers.mixed.satterthwaite import Satterthwaite
from glmpy.solvers.mixed.solutions import MixedSolution
from glmpy.solvers.problem import Point

NO_VARIANCE = 1e-12  # of a term's largest deviation: a smaller one is zero, but for rounding


def with_effects(sample: Sample, effects: GroupEffects | None) -> Sample:
    """The same rows with some random effects in their offset or, with none, ready to be fitted."""
    if sample.encoding.effects is effects:
        return sample
    return replace(sample, encoding=replace(sample.encoding, effects=effects, new_effects=None))


@dataclass(eq=False, repr=False)
class MixedFit(FamilyMeans):
    """What `lmer` and `glmer` have in common. Its estimates are the fixed effects."""

    solution: MixedSolution

    is_reml = False
    saved = (
        *Fit.saved,
        *("family", "sigma", "components", "effects", "effect_covariances", "relative_deviations"),
        *("parameter_count", "residual_deviance", "residual_quartiles"),
    )

    def __post_init__(self) -> None:
        self.sample = with_effects(self.sample, GroupEffects(self.design, dict(enumerate(self.effects))))

    @property
    @abstractmethod
    def method(self) -> str:
        """The first words of its printed text."""

    @property
    def by_likelihood(self) -> Self:
        """The same model by maximum likelihood."""
        return self

    @property
    def satterthwaite(self) -> Satterthwaite:
        """The degrees of freedom of any contrast."""
        raise GlmpyError("Satterthwaite's method is for lmer. The tests of glmer use the normal distribution.")

    def summary_tests(self, ddf: str) -> pd.DataFrame:
        """The summary's table of fixed effects, under one method for the degrees of freedom."""
        if ddf != "lme4":
            _ = self.satterthwaite
        return self.coefficient_tests()

    def predicting(self, terms: Sequence[int], takes_new_groups: bool) -> Self:
        """The fit with the effects of only some random terms, in its own rows and in new ones."""
        effects = GroupEffects(self.design, {term: self.effects[term] for term in terms}, takes_new_groups)
        return self.with_encoding(effects=effects, new_effects=effects)

    # The estimates.

    @property
    def design(self) -> RandomDesign:
        """The random terms."""
        assert self.encoding.random is not None
        return self.encoding.random

    @property
    def coef(self) -> Floats:
        return self.estimates.values

    @property
    def weighted_at(self) -> Point:
        return Point(self.coef)

    @cached_property
    def estimates(self) -> Estimates:
        solution = self.solution
        triangle = solution.units.triangle
        return Estimates(
            names=name_index(self.schema.names),
            values=solution.fixed_effects,
            parameters=Parameters.on_every_column(1, triangle.width),
            inverse=Inverse(solution.units.basis @ solution.coef_root),
            dispersion=solution.residual_deviation**2,
            df=math.inf,
            aliased=triangle.aliased,
            null=triangle.null,
            runs_off=np.zeros(triangle.width, dtype=int) if solution.runs_off is None else solution.runs_off,
            is_finished=solution.optimum.converged or solution.runs_off is not None,
            condition=triangle.condition,
        )

    @cached_property
    def sigma(self) -> float | None:
        """The residuals' deviation, if the family has one."""
        return None if self.solution.sigma is None else self.solution.residual_deviation

    @cached_property
    def components(self) -> list[Component]:
        """Each random term's covariance."""
        design = self.design
        groups = distinct_groups([design.groupings[factor].label for factor in design.factors])
        columns = [schema.names for schema in design.schemas]
        return list(map(Component, groups, columns, self.solution.roots))

    @cached_property
    def effects(self) -> list[Floats]:
        """Each term's conditional modes: columns by groups."""
        return self.solution.effects

    @cached_property
    def effect_covariances(self) -> list[Floats]:
        """Each term's conditional covariances: groups by columns by columns."""
        return self.solution.effect_covariances

    @cached_property
    def relative_deviations(self) -> list[Floats]:
        """Each term's principal deviations over the residuals', with its columns at a typical size of 1."""
        return [np.linalg.svd(root, compute_uv=False) for root in self.solution.optimum.roots]

    @cached_property
    def residual_deviance(self) -> float:
        """The sum of the squared deviance residuals."""
        return self.sample.weighted_rows.reduce(partial(sum_of_squares, self.residuals("deviance")))

    def singular_terms(self, tolerance: float = 0) -> list[int]:
        """Those that vary in some direction by no more than a share of the residuals' deviation."""
        deviations = self.relative_deviations
        return [term for term, own in enumerate(deviations) if own[-1] <= max(tolerance, NO_VARIANCE * own[0])]

    @cached_property
    def deviance(self) -> float:
        return self.solution.optimum.value

    @property
    def deviance_kind(self) -> Hashable:
        return MixedFit, self.family.variance

    @cached_property
    def log_likelihood(self) -> float:
        return -self.deviance / 2

    @cached_property
    def iterations(self) -> int:
        return self.solution.optimum.rounds

    @cached_property
    def converged(self) -> bool:
        return self.solution.optimum.converged and self.solution.runs_off is None

    @cached_property
    def parameter_count(self) -> float:
        widths = [root.shape[1] for root in self.solution.optimum.roots]
        return self.rank + sum(width * (width + 1) // 2 for width in widths) + (self.sigma is not None)

    @property
    def df_residual(self) -> float:
        return self.sample.size - self.parameter_count

    @property
    def r_squared(self) -> float:
        return math.nan

    def f_statistic(self, covariance: Floats | None = None) -> None:
        return None

    def statistics(self) -> dict[str, float]:
        names = {"deviance": "REMLcrit"} if self.is_reml else {}
        common = {names.get(name, name): value for name, value in self.likelihood_statistics().items()}
        return {"sigma": self.sigma or 1.0} | common

    def further_estimates(self) -> dict[str, float | int]:
        found: dict[str, float | int] = {}
        for own, factor in zip(self.components, self.design.factors):
            group = self.design.groupings[factor].label
            found |= {f"SD {name} | {group}": float(value) for name, value in zip(own.names, own.deviations)}
            found |= {f"Cor {own.names[i]}, {own.names[j]} | {group}": own.correlations[i, j] for i, j in own.pairs}
        if self.sigma is not None:
            found["SD Residual"] = self.sigma
        return found | {f"Groups: {own.label}": len(own.cells) for own in self.design.groupings}

    # What it can serve.

    def offers(self) -> set[Need]:
        return super().offers() | {Need.RESPONSE_LAW}

    def refusal(self, need: Need) -> str | None:
        if need is Need.INDEPENDENT_ROWS:
            return (
                "takes the rows for independent, and in a mixed model those of a group are not. "
                'See ranef and plot, or confint(method="boot").'
            )
        return super().refusal(need)

    def analysis(self) -> Analysis:
        return MixedTables(self, "")

    def step_criterion(self, scale: float, k: float) -> float:
        return self.by_likelihood.criterion(k)

    def misfit(self, deviances: Floats, scale: float) -> Floats:
        return deviances

    def submodels(self, layouts: Sequence[Layout], sample: Sample) -> Submodels:
        return Fit.submodels(self.by_likelihood, layouts, sample)

    def _drawn_effects(self, sample: LocalSample, count: int) -> list[Floats]:
        """New random effects in the rows of positive weight, drawn in lme4's order."""
        design, frame = self.design, sample.frame
        sizes = [len(design.groupings[own].cells) * schema.width for own, schema in zip(design.factors, design.schemas)]
        normals = np.split(draw("norm", sum(sizes) * count, {}).reshape(count, -1), np.cumsum(sizes)[:-1], axis=1)
        rows = np.arange(frame.size)[frame.used_rows][sample.with_weight()]
        shares = []
        for term, (own, root) in enumerate(zip(normals, self.solution.roots)):
            codes = design.groupings[design.factors[term]].codes(frame, may_be_new=False)[rows]
            effects = own.reshape(count, -1, len(root)) @ triangular_root(root).T
            shares.append(np.einsum("snk,kn->sn", effects[:, codes], design.columns(term, frame)[:, rows]))
        return shares

    def response_law(self, count: int) -> ResponseLaw:
        """With new random effects, but for the terms that `predicting` has kept."""
        kept = self.encoding.new_effects
        sample = (self if kept else self.predicting([], False)).local("simulate")
        eta = sample.rows.collect(methodcaller("predictor", self.coef))[sample.with_weight()]
        weights = sample.rows.collect(Block.weights)[sample.with_weight()]
        if kept is None or len(kept.values) < len(self.design.terms):
            shares = self._drawn_effects(sample, count)
            eta = eta + sum(own for term, own in enumerate(shares) if kept is None or term not in kept.values)
        means = self.family.link.inverse(np.broadcast_to(eta, (count, len(weights)))).ravel()
        law = self.family.law(means, np.tile(weights, count), self.estimates.dispersion)
        return law if law.divisor is None else law._replace(divisor=weights)

    # Text.

    @property
    def text(self) -> MixedText:
        """What there is to print."""
        family = None if self.sigma else f" Family: {self.family.name}  ( {self.family.link} )"
        groups = {own.label: len(own.cells) for own in self.design.groupings}
        return MixedText(self, self.method, family, self.is_reml, self.components, self.sigma, groups)

    @cached_property
    def residual_quartiles(self) -> Floats:
        """Of the scaled residuals, with the extremes."""
        found = five_numbers(self.sample.weighted_rows, self.residuals("pearson"), self.sample.size)
        return found / (self.sigma or 1)

    def print_lines(self) -> list[str]:
        return self.text.print_lines()

    def summary_lines(self, parts: SummaryParts) -> list[str]:
        return self.text.summary_lines(parts, self.residual_quartiles)

    def convergence_advice(self) -> str:
        return "A variance may be infinite, as when the groups give the response exactly. Use fewer random terms."

    def _singular_note(self, term: int) -> str:
        own = self.components[term]
        if not own.deviations.any():
            cause = "has no variance"
        elif len(own.names) == 2:
            cause = "has a correlation of 1 or -1"
        else:
            cause = "has an effect that the others give exactly"
        return (
            f"the fit is singular: ({self.design.terms[term].text}) {cause}. That is the optimum, and no failure to "
            "converge. These data cannot support the whole term, so consider a simpler one."
        )

    def notes(self) -> list[str]:
        notes = [*self.response_notes(), *map(self._singular_note, self.singular_terms())]
        if self.estimates.aliased.any():
            aliased = listing(self.estimates.names[self.estimates.aliased])
            notes.append(f"these fixed effects are aliased, and left out: {aliased}.")
        return [*notes, *super().notes()]

"""The two mixed models: `lmer` and `glmer`."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from glmpy.arguments import TableLike, Variables, Whole
from glmpy.arrays import Floats, Positions
from glmpy.design.response import ResponseRule
from glmpy.design.row_arguments import Contrasts, NaAction, RowArguments, RowValues
from glmpy.design.sample import Sample
from glmpy.engine.rows import LocalRows
from glmpy.engine.threads import serial_blas
from glmpy.errors import GlmpyError
from glmpy.families.catalog import FamilyLike, as_family
from glmpy.fit.call import Call
from glmpy.fit.contract import Estimator, Fit
from glmpy.fit.fitting import fit_model
from glmpy.formula.formulas import Formula
from glmpy.formula.tables import Table
from glmpy.formula.terms import Grammar
from glmpy.models.generalised.fit import make_problem
from glmpy.models.generalised.response import FamilyResponse
from glmpy.models.lm import GAUSSIAN
from glmpy.models.mixed.fit import MixedFit, with_effects
from glmpy.models.mixed.model import MixedModel
from glmpy.public import public
from glmpy.solvers.mixed.linear import LinearCriterion
from glmpy.solvers.mixed.satterthwaite import Satterthwaite
from glmpy.solvers.mixed.solutions import linear_solution, solve_generalised, solve_linear
from glmpy.solvers.mixed.structure import Structure
from glmpy.tails import critical_value, two_sided_p

Nodes = Annotated[int, Whole(1, 100)]


def _structure(sample: Sample, total: float, *, has_residuals: bool) -> Structure:
    """Check the grouping factors, and see how they lie."""
    design = sample.encoding.random
    if design is None:
        raise GlmpyError("The formula has no random term, such as (1 | group). Add one, or use lm or glm.")
    for term, schema, factor in zip(design.terms, design.schemas, design.factors):
        label = design.groupings[factor].label
        count = len(design.groupings[factor].cells)
        if count == 1:
            raise GlmpyError(
                f"{label} has only one group in the fitted rows, so its variance has no estimate. Leave it out."
            )
        if has_residuals and count * schema.width >= sample.size:
            effects = f"{count * schema.width:,} effects in ({term.text})"
            cause = "one group for each row" if count >= sample.size else effects
            raise GlmpyError(
                f"{label} has {cause}, and there are {sample.size:,} rows, so its variance cannot be told from the "
                "residuals'. Leave it out, or give it fewer effects."
            )
    levels = [len(own.cells) for own in design.groupings]
    widths = [schema.width for schema in design.schemas]
    return Structure.of(sample.weighted_rows, sample.size, levels, design.factors, widths, total)


class LinearMixedFit(MixedFit):
    """A fit from `lmer`."""

    call: Call["LmerEstimator"]

    default_prediction = "response"
    residual_types = ("response", "working", "deviance", "pearson")
    saved = (*MixedFit.saved, "satterthwaite")

    @property
    def is_reml(self) -> bool:  # type: ignore[override]
        return self.call.estimator.REML

    @property
    def method(self) -> str:
        return f"Linear mixed model fit by {'REML' if self.is_reml else 'maximum likelihood '}"

    @property
    def likelihood_kind(self) -> Hashable:
        return frozenset(self.estimates.names[~self.estimates.aliased]) if self.is_reml else None

    @cached_property
    def by_likelihood(self) -> Self:
        if not self.is_reml:
            return self
        assert isinstance(self.solution.criterion, LinearCriterion)
        with serial_blas, np.errstate(all="ignore"):
            solution = linear_solution(replace(self.solution.criterion, reml_constant=None), self.solution.units)
        return replace(self, call=self.call.updated({"REML": False}), solution=solution)

    @cached_property
    def satterthwaite(self) -> Satterthwaite:
        with serial_blas, np.errstate(all="ignore"):
            return Satterthwaite.of(self.solution)

    @property
    def means_df(self) -> Satterthwaite:
        return self.satterthwaite

    def _coefficient_df(self) -> Floats:
        return self.satterthwaite(np.eye(len(self.coef)))

    def coefficient_tests(self) -> pd.DataFrame:
        tests = self.estimates.wald_tests(self.estimates.errors(), self.df_residual)
        df = self._coefficient_df()[~self.estimates.aliased]
        return tests.assign(**{"Pr(>|t|)": two_sided_p(tests["t value"], df)})

    def summary_tests(self, ddf: str) -> pd.DataFrame:
        if ddf == "lme4":
            return self.estimates.wald_tests(self.estimates.errors(), self.df_residual).iloc[:, :3]
        tests = self.coefficient_tests()
        tests.insert(2, "df", self._coefficient_df()[~self.estimates.aliased])
        return tests

    def intervals(self, chosen: Positions, level: float) -> Floats:
        reach = self.estimates.errors() * [critical_value(level, df) for df in self._coefficient_df()]
        return (self.estimates.reported[:, None] + np.outer(reach, [-1, 1]))[chosen]


@dataclass(frozen=True)
class LmerEstimator(Estimator):
    """`lmer`'s own arguments."""

    REML: bool = True

    function = "lmer"
    grammar = Grammar(has_random=True)

    @property
    def response_rule(self) -> ResponseRule:
        return FamilyResponse(GAUSSIAN)

    def fit(self, call: Call[Any], sample: Sample, table: Table | None) -> Fit:
        sample = with_effects(sample, None)
        with serial_blas, np.errstate(all="ignore"):
            structure = _structure(sample, sample.size, has_residuals=True)
            solution = solve_linear(make_problem(sample, GAUSSIAN), structure, self.REML)
        return LinearMixedFit(call, sample, table, GAUSSIAN, solution)


class GeneralisedMixedFit(MixedFit):
    """A fit from `glmer`."""

    call: Call["GlmerEstimator"]

    @property
    def method(self) -> str:
        nodes = self.call.estimator.nAGQ
        way = "Laplace Approximation" if nodes == 1 else f"Adaptive Gauss-Hermite Quadrature, nAGQ = {nodes}"
        return f"Generalized linear mixed model fit by maximum likelihood ({way})"


@dataclass(frozen=True)
class GlmerEstimator(Estimator):
    """`glmer`'s own arguments."""

    family: FamilyLike
    nAGQ: Nodes = 1

    function = "glmer"
    grammar = Grammar(has_random=True)

    def __post_init__(self) -> None:
        if as_family(self.family).name not in ("binomial", "poisson"):
            raise GlmpyError(
                f"glmer takes the binomial and Poisson families, not {self.family!r}. For a Gaussian response use "
                "lmer, and for overdispersed counts add a random intercept for each row."
            )

    @property
    def response_rule(self) -> ResponseRule:
        return FamilyResponse(as_family(self.family))

    def fit(self, call: Call[Any], sample: Sample, table: Table | None) -> Fit:
        sample = with_effects(sample, None)
        family = as_family(self.family)
        problem = make_problem(sample, family)
        if not isinstance(problem.rows, LocalRows):
            raise GlmpyError("glmer is not supported for a Dask table, since each step needs the rows. Use a sample.")
        with serial_blas, np.errstate(all="ignore"):
            structure = _structure(sample, problem.moments.total_weight, has_residuals=False)
            if self.nAGQ > 1 and structure.widths != [1]:
                raise GlmpyError("Quadrature needs a single random term with one effect, such as (1 | g). Use nAGQ=1.")
            return GeneralisedMixedFit(call, sample, table, family, solve_generalised(problem, structure, self.nAGQ))


@public()
def lmer(
    formula: Formula,
    data: TableLike | None = None,
    REML: bool = True,
    *,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    offset: RowValues | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    env: Variables | None = None,
) -> MixedModel:
    """Fit a linear mixed model, as in lme4. There is no optimiser to choose, and the predictors need no rescaling.

    Parameters
    ----------
    formula : str
        With random terms such as ``(1 | g)``, ``(x | g)``, ``(x || g)``, ``(0 + f | g)`` or ``(1 | a/b)``.
    data, weights, subset, offset, na_action, contrasts, env
        As for `lm`.
    REML : bool
        False for maximum likelihood.

    Returns
    -------
    Model
        See `fixef`, `ranef`, `VarCorr` and `isSingular`. As in lme4, some verbs have further arguments:
        ``predict(re_form=, allow_new_levels=)``, ``simulate(use_u=, re_form=)``, ``summary(ddf=)``,
        ``anova(refit=, ddf=, type=)`` and ``confint(method=, nsim=)``.

    Examples
    --------
    >>> fit = lmer("breaks ~ wool + (1 | tension)", dataset("warpbreaks"))
    >>> summary(fit, ddf="Satterthwaite").coefficients["df"].round(2).to_dict()
    {'(Intercept)': 2.56, 'woolB': 50.0}
    """
    rows = RowArguments(weights, subset, offset, na_action, contrasts)
    return MixedModel(fit_model(LmerEstimator(REML), formula, data, rows, env))


@public()
def glmer(
    formula: Formula,
    data: TableLike | None = None,
    family: FamilyLike = "gaussian",
    *,
    nAGQ: Nodes = 1,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    offset: RowValues | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    env: Variables | None = None,
) -> MixedModel:
    """Fit a binomial or Poisson mixed model, as in lme4.

    Parameters
    ----------
    formula, data, weights, subset, offset, na_action, contrasts, env
        As for `lmer`.
    family : str, function or family
        ``"binomial"`` or ``"poisson"``, with any link.
    nAGQ : int
        1 for Laplace's approximation. With a single scalar term, more points of adaptive quadrature are more exact.

    Returns
    -------
    Model
        As from `lmer`.

    Examples
    --------
    >>> fit = glmer("breaks ~ wool + (1 | tension)", dataset("warpbreaks"), "poisson")
    >>> fixef(fit).round(3).to_dict()
    {'(Intercept)': 3.413, 'woolB': -0.206}
    """
    rows = RowArguments(weights, subset, offset, na_action, contrasts)
    return MixedModel(fit_model(GlmerEstimator(as_family(family), nAGQ), formula, data, rows, env))

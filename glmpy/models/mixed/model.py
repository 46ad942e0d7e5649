"""A mixed model as the user holds it. Where lme4's verb has arguments of its own, so has the method here."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import ColumnLike, Digits, Level, NonNegative, TableLike, Whole, is_number
from glmpy.classical.random import Seed
from glmpy.errors import GlmpyError, describe, listing
from glmpy.families.family import Family
from glmpy.fit.contract import Fit, predictions
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import CLASSICAL, Need
from glmpy.fit.records import SummaryParts
from glmpy.formula.callers import caller_variables, variable_name
from glmpy.formula.terms import Grammar, expand, with_tilde
from glmpy.inference.comparable import check_same_likelihood, check_same_response
from glmpy.inference.intervals import Coefficients, choose_coefficients, limits_table
from glmpy.inference.prediction import Interval, PredictionType, predict
from glmpy.inference.simulation import Simulations, simulate
from glmpy.inference.summary import Summary
from glmpy.inference.tidy import tidy
from glmpy.models.mixed import intervals, tables
from glmpy.models.mixed.components import VarCorrTable
from glmpy.models.mixed.effects import GroupTables, RandomEffects, group_coefficients
from glmpy.models.mixed.fit import MixedFit
from glmpy.models.mixed.text import MOST_CORRELATED, correlation_lines
from glmpy.models.model import Model
from glmpy.plots.canvas import AxesLike
from glmpy.plots.groups import plot_residuals
from glmpy.printing.frames import NamedVector
from glmpy.printing.tables import AnovaTable
from glmpy.public import HasOwnVerbs, public

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _re_form(value: object, what: str) -> str:
    if (is_number(value) and math.isnan(value)) or value is pd.NA or (isinstance(value, str) and value == "NA"):  # type: ignore[arg-type]
        return "~0"
    if not isinstance(value, str):
        raise GlmpyError(f'{what} must be a formula such as "~0" or "~ (1 | g)", not {describe(value)}.')
    return value


def _component_name(first: object, second: object) -> str:
    """broom.mixed's, from the one or two variables of a row of `VarCorr`."""
    if isinstance(second, str):
        return f"cor__{first}.{second}"
    return f"sd__{first}" if isinstance(first, str) else "sd__Observation"


RandomPart: TypeAlias = Annotated[str | float, _re_form]
Ddf: TypeAlias = Literal["lme4", "Satterthwaite"]
Panel: TypeAlias = Annotated[int, Whole(1, 3)]
TestType: TypeAlias = Literal[1, 2, 3, "I", "II", "III", "1", "2", "3"]


@dataclass(frozen=True, repr=False, eq=False)
class MixedSummary(Summary):
    """The summary of a mixed model."""

    @property
    def varcor(self) -> VarCorrTable:
        """The variance components."""
        assert isinstance(self.fit, MixedModel)
        return self.fit.VarCorr()

    def _correlation_lines(self, after_blank: bool) -> list[str]:
        return correlation_lines(self.correlation)


class MixedModel(HasOwnVerbs, Model[Any]):
    """A fit from `lmer` or `glmer`. See `Model`."""

    _described_as = "a fit from lmer or glmer"
    _fit: MixedFit

    @property
    def coef(self) -> GroupTables:
        """For each grouping factor, a table of each group's own coefficients."""
        return group_coefficients(self._fit)

    coefficients = coef

    @property
    def se(self) -> pd.Series:
        """The standard errors of the fixed effects."""
        return super().se[~self._fit.estimates.aliased]

    @property
    def vcov(self) -> pd.DataFrame:
        """The covariance of the fixed effects."""
        return self._fit.estimates.without_aliased(self._fit.estimates.covariance())

    @property
    def family(self) -> Family:
        """The response's distribution given the random effects, with its link."""
        return self._fit.family

    @property
    def deviance(self) -> float:
        """As in lme4: the criterion for `lmer`, and for `glmer` the sum of the squared deviance residuals."""
        return self._fit.deviance if self._fit.sigma else self._fit.residual_deviance

    def fixef(self) -> pd.Series:
        """See `fixef`."""
        estimates = self._fit.estimates
        return NamedVector(estimates.values[~estimates.aliased], estimates.names[~estimates.aliased])

    @public()
    def ranef(self, condVar: bool = True) -> RandomEffects:
        """See `ranef`."""
        return RandomEffects(self._fit)

    def VarCorr(self) -> VarCorrTable:
        """See `VarCorr`."""
        return VarCorrTable.of(self._fit.components, self._fit.sigma)

    @public()
    def isSingular(self, tol: NonNegative = 1e-4) -> bool:
        """See `isSingular`."""
        return bool(self._fit.singular_terms(tol))

    def _terms_in(self, re_form: RandomPart | None) -> list[int]:
        own = [(term.effects.text(), set(term.grouping)) for term in self._fit.design.terms]
        if re_form is None:
            return list(range(len(own)))
        wanted = expand(with_tilde(str(re_form)), None, Grammar(has_random=True))
        keys = [(term.effects.text(), set(term.grouping)) for term in wanted.random]
        if wanted.terms or not all(key in own for key in keys):
            texts = listing(f"({term.text})" for term in self._fit.design.terms)
            raise GlmpyError(f're_form must be "~0", or a sum of some of the fit\'s random terms: {texts}.')
        return [own.index(key) for key in keys]

    @public()
    def predict(  # type: ignore[override]
        self,
        newdata: TableLike | ColumnLike | None = None,
        type: PredictionType | None = None,
        se_fit: bool = False,
        interval: Interval = "none",
        level: Level = 0.95,
        *,
        re_form: RandomPart | None = None,
        allow_new_levels: bool = False,
        **options: Any,
    ) -> pd.Series | pd.DataFrame:
        """As `predict`, with the random effects of the terms in ``re_form``: all by default, and none for ``"~0"``."""
        terms = self._terms_in(re_form)
        if terms and (se_fit or interval not in ("none", False)) and type != "terms":
            raise GlmpyError('Errors and intervals are of the fixed effects alone, so give re_form="~0" too.')
        with_effects: Model[Any] = Model(self._fit.predicting(terms, allow_new_levels))
        return predict(with_effects, newdata, type, se_fit, interval, level, **options)

    @public()
    def simulate(  # type: ignore[override]
        self, nsim: Simulations = 1, seed: Seed | None = None, use_u: bool = False, re_form: RandomPart = "~0"
    ) -> pd.DataFrame:
        """As `simulate`, with new random effects, but for the terms in ``re_form`` or, with ``use_u``, for all."""
        return simulate(Model(self._fit.predicting(self._terms_in(None if use_u else re_form), False)), nsim, seed)

    @public()
    def summary(  # type: ignore[override]
        self, correlation: bool | None = None, *, ddf: Ddf = "lme4", digits: Digits | None = None
    ) -> MixedSummary:
        """lme4's summary or, with ``ddf="Satterthwaite"``, lmerTest's, which has p-values."""
        fit = self._fit
        shows_correlation = fit.rank <= MOST_CORRELATED if correlation is None else correlation
        tests = fit.summary_tests(ddf)
        errors = fit.estimates.errors()
        return MixedSummary(
            self, SummaryParts(tests, errors, fit.estimates.dispersion, digits, None, shows_correlation)
        )

    @public()
    def anova(  # type: ignore[override]
        self,
        *others: AnyFitted,
        refit: bool = True,
        ddf: Ddf = "lme4",
        type: TestType | None = None,
        test: Literal["Chisq", "LRT"] = "Chisq",
    ) -> AnovaTable:
        """Compare fits by likelihood ratio, or test one fit's terms: in order, or as lmerTest does with ``ddf``."""
        fits = [unwrap(own, "anova", *CLASSICAL) for own in (self, *others)]
        if not others and ddf == "lme4" and type is None:
            return tables.sequential_table(self._fit)
        if not others:
            kind = {"I": 1, "II": 2, "III": 3}.get(str(type)) or int(type or 3)
            return tables.satterthwaite_table(self._fit, self._fit.satterthwaite, kind)  # type: ignore[arg-type]
        check_same_response(fits)
        refitted: Sequence[Fit] = [own.by_likelihood if refit and isinstance(own, MixedFit) else own for own in fits]
        check_same_likelihood(refitted)
        variables = caller_variables()
        names = list[str]()
        for place, own in enumerate((self, *others), 1):
            name = variable_name(own, variables)
            names.append(f"MODEL{place}" if name is None or name in names else name)
        notes = [] if list(refitted) == fits else ["fits by REML were made again by maximum likelihood."]
        return tables.likelihood_ratio_table(dict(zip(names, refitted)), notes)

    @public(aliases={"oldNames": "signames"})
    def confint(  # type: ignore[override]
        self,
        parm: Coefficients | None = None,
        level: Level = 0.95,
        method: Literal["profile", "Wald", "boot"] = "profile",
        *,
        nsim: Annotated[int, Whole(2, 10**6)] = 500,
        signames: bool = True,
        quiet: bool = False,
    ) -> pd.DataFrame:
        """Intervals for the deviations, correlations and fixed effects. ``parm`` may be ``"theta_"`` or ``"beta_"``."""
        fit = self._fit
        fit.require("confint", Need.OPTIMUM)
        names = pd.Index(intervals.names_of(fit, numbered=signames))
        groups = dict(zip(("theta_", "beta_"), np.split(np.arange(len(names)), [len(names) - fit.rank])))
        chosen = groups[parm] if isinstance(parm, str) and parm in groups else choose_coefficients(names, parm)
        if method == "boot":
            return limits_table(intervals.by_bootstrap(fit, chosen, level, nsim), names[chosen], level)
        find = intervals.by_wald if method == "Wald" else intervals.by_profile
        return limits_table(find(fit, chosen, level), names[chosen], level)

    @public()
    def tidy(  # type: ignore[override]
        self, *args: Any, effects: Literal["fixed", "ran_pars"] | None = None, **options: Any
    ) -> pd.DataFrame:
        """As `tidy`, with broom.mixed's rows for the deviations and correlations too, unless ``effects`` picks one."""
        fixed = tidy(Model(self._fit), *args, **options)
        fixed.insert(0, "group", pd.Series(None, fixed.index, dtype=fixed["term"].dtype))
        fixed.insert(0, "effect", "fixed")
        table = self.VarCorr()
        terms = list(map(_component_name, table["var1"], table["var2"]))
        random = pd.DataFrame({"effect": "ran_pars", "group": table["grp"], "term": terms, "estimate": table["sdcor"]})
        parts = {"fixed": fixed, "ran_pars": random}
        return parts[effects] if effects else pd.concat(parts.values(), ignore_index=True)

    @public()
    def plot(  # type: ignore[override]
        self,
        which: Panel | Sequence[Panel] = (1, 2),
        id_n: Annotated[int, Whole(0, 1000)] = 3,
        ax: AxesLike | None = None,
    ) -> "Figure":
        """The residuals: 1 against the fitted values, 2 against the normal's quantiles, and 3 their sizes."""
        fit = self._fit
        sample = fit.local("plot")
        numbers = np.ravel(which).tolist()
        if not numbers:
            raise GlmpyError("which is empty. Give panels' numbers from 1 to 3.")
        shown = sample.with_weight()
        means = sample.rows.collect(partial(predictions, fit.estimates, fit.scale("response")))[0, shown]
        scaled = sample.rows.collect(fit.residuals("pearson")) / (fit.sigma or 1)
        residuals = pd.Series(scaled[shown], sample.labels[shown])
        return plot_residuals(means, residuals, numbers, id_n, ax, is_normal=fit.sigma is not None)


@public(aliases={"object": "fit"})
def fixef(fit: MixedModel) -> pd.Series:
    """The fixed effects of a mixed model, without any that are aliased.

    Examples
    --------
    >>> fixef(lmer("breaks ~ wool + (1 | tension)", dataset("warpbreaks"))).round(2).to_dict()
    {'(Intercept)': 31.04, 'woolB': -5.78}
    """
    return fit.fixef()


@public(aliases={"object": "fit"})
def ranef(fit: MixedModel, condVar: bool = True) -> RandomEffects:
    """The random effects of a mixed model: their conditional modes.

    Parameters
    ----------
    fit : Model
    condVar : bool
        It changes nothing, since the conditional variances are always there.

    Returns
    -------
    dict of DataFrame
        A table for each grouping factor. ``.se`` has their conditional standard deviations in the same form,
        ``.cond_var`` each term's covariances as an array of groups by effects by effects, and ``.to_frame()`` a row
        for each effect. `plot` draws it as caterpillars.

    Examples
    --------
    >>> ranef(lmer("breaks ~ wool + (1 | tension)", dataset("warpbreaks")))["tension"].round(2).T.to_dict("list")
    {'L': [7.15], 'M': [-1.53], 'H': [-5.62]}
    """
    return fit.ranef()


@public(aliases={"x": "fit"})
def VarCorr(fit: MixedModel) -> VarCorrTable:
    """The variances and covariances of a mixed model's random effects, and the residual variance.

    Returns
    -------
    DataFrame
        With ``grp``, ``var1``, ``var2``, ``vcov``, and ``sdcor``: a standard deviation or a correlation.

    Examples
    --------
    >>> VarCorr(lmer("breaks ~ wool + (1 | tension)", dataset("warpbreaks")))
     Groups   Name        Std.Dev.
     tension  (Intercept)  7.0007
     Residual             11.6171
    """
    return fit.VarCorr()


@public(aliases={"x": "fit"})
def isSingular(fit: MixedModel, tol: NonNegative = 1e-4) -> bool:
    """Whether a mixed model has a variance of zero, or a correlation of 1 or -1. Its printed Note names the term.

    Parameters
    ----------
    fit : Model
    tol : float
        A deviation counts as zero up to this share of the residuals', with each column scaled to a typical size of 1.

    Examples
    --------
    >>> isSingular(lmer("breaks ~ wool + (1 | tension)", dataset("warpbreaks")))
    False
    """
    return fit.isSingular(tol)

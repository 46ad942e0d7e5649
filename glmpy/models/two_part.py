"""Zero-inflated and hurdle models of counts, with pscl's names and text."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import Count, TableLike, Variables
from glmpy.arrays import Floats, Positions
from glmpy.design.response import Outcome, Response, ResponseRule, first_wrong
from glmpy.design.row_arguments import Contrasts, NaAction, RowArguments, RowValues
from glmpy.design.sample import PerRow, Sample
from glmpy.design.schema import INTERCEPT
from glmpy.design.variables import Variable
from glmpy.engine.parameters import Parameters
from glmpy.engine.quantiles import five_numbers
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError
from glmpy.families.links import LINKS
from glmpy.families.poisson import is_fractional
from glmpy.fit.call import Call
from glmpy.fit.contract import Analysis, Estimator, Fit, linear_predictors
from glmpy.fit.estimates import Estimates
from glmpy.fit.fitting import fit_model
from glmpy.fit.needs import Need
from glmpy.fit.records import SummaryParts
from glmpy.fit.scales import LogScale, PartScale, Scale
from glmpy.formula.formulas import Formula
from glmpy.formula.tables import Table
from glmpy.formula.terms import Grammar
from glmpy.inference.analysis import AnalysisOfDeviance
from glmpy.models.generalised.text import quartile_lines
from glmpy.models.likelihood_fit import LikelihoodFit
from glmpy.models.likelihoods.zeros import (
    COUNT,
    LOG_THETA,
    ZERO,
    HurdleLikelihood,
    TwoPartLikelihood,
    ZeroInflatedLikelihood,
)
from glmpy.models.model import Model
from glmpy.printing.layout import named_vector
from glmpy.printing.numbers import format_c, format_number, format_numbers
from glmpy.printing.tables import LEGEND, coefficient_table
from glmpy.public import public
from glmpy.solvers.newton import NewtonProblem, NewtonSolution, best_of, newton

DIGITS = 4
OTHER_LOG_THETAS = (-2, 1)  # strong and mild overdispersion
FEW_EXTRA = 0.1  # of the zeros: a start that takes only so many for extra ones
_LEGEND = LEGEND.replace("\N{LEFT SINGLE QUOTATION MARK}", "'").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'") + " "

Dist: TypeAlias = Literal["poisson", "negbin", "geometric"]
ZeroLink: TypeAlias = Literal["logit", "probit", "cloglog", "cauchit"]


class CountResponse(ResponseRule):
    """Whole numbers from zero."""

    def check(self, variable: Variable) -> None:
        if variable.levels or len(variable.names) > 1:
            raise GlmpyError(f"{variable.label} must be one column of counts. For classes, use polr or multinom.")

    def encode(self, response: Response) -> Outcome:
        (y,) = response.columns()
        name = response.variable.label
        negative = first_wrong(response.frame, y, lambda x: x < 0)
        if negative:
            raise GlmpyError(f"{name} has a negative count: {negative}. Correct it, or mark it as missing.")
        fraction = first_wrong(response.frame, np.where(is_fractional(y), y, 0), lambda x: x > 0)
        if fraction:
            raise GlmpyError(f"{name} has a count that is not whole: {fraction}. For amounts, use glm with tweedie().")
        return Outcome(np.rint(y), response.weights)


def _residuals(estimates: Estimates, likelihood: TwoPartLikelihood, is_pearson: bool, block: Block) -> Floats:
    mean, variance = likelihood.moments(linear_predictors(estimates, block))
    return (block.y - mean) * (np.sqrt(block.weights() / variance) if is_pearson else 1)


@dataclass(eq=False, repr=False)
class TwoPartFit(LikelihoodFit):
    """What the fits from `zeroinfl` and `hurdle` share."""

    likelihood: TwoPartLikelihood

    default_prediction = "response"
    residual_types = ("pearson", "response")
    saved = (*LikelihoodFit.saved, "residual_quartiles")
    count_word: ClassVar[str]  # before the distribution's name
    zero_title: ClassVar[str]
    between_parts: ClassVar[tuple[str, ...]]
    theta_format: ClassVar[str]

    @property
    def coefficients(self) -> Positions:
        return np.flatnonzero(self.parameters.predictor != LOG_THETA)

    @property
    def _column_names(self) -> list[str]:
        pairs = zip(self.parameters.predictor, self.parameters.column)
        return ["Log(theta)" if part == LOG_THETA else self.schema.names[column] for part, column in pairs]

    @property
    def names(self) -> list[str]:
        prefixes = {COUNT: "count_", ZERO: "zero_", LOG_THETA: ""}
        return [prefixes[part] + name for part, name in zip(self.parameters.predictor, self._column_names)]

    @property
    def theta(self) -> float | None:
        """The negative binomial's shape."""
        if self.likelihood.dist != "negbin":
            return None
        return np.inf if self.estimates.runs_off[-1] > 0 else float(np.exp(self.estimates.values[-1]))

    @property
    def deviance_kind(self) -> Hashable:
        return type(self), self.likelihood.link

    @property
    def df_null(self) -> float:
        return self.free_values - np.count_nonzero(self.parameters.column == 0)

    @abstractmethod
    def zero_scale(self) -> Scale:
        """What pscl predicts as "zero"."""

    def offers(self) -> set[Need]:
        return {Need.COUNTS}

    def scales(self) -> Mapping[str, Scale]:
        mean = LogScale(logarithms=[self.likelihood.log_mean])
        count = PartScale(LINKS["log"])
        return {"link": PartScale(), "response": mean, "count": count, "zero": self.zero_scale()}

    def count_probabilities(self, counts: Sequence[int]) -> Scale:
        return LogScale(outputs=tuple(counts), logarithms=[partial(self.likelihood.log_probability, k) for k in counts])

    def residuals(self, type: str) -> PerRow:
        return partial(_residuals, self.estimates, self.likelihood, type == "pearson")

    def analysis(self) -> Analysis:
        description = f"Model: {self.call.estimator.function}, {self.likelihood.dist}"
        return AnalysisOfDeviance(self, description, 'An F test does not suit this model. Use test="Chisq".')

    def separation_advice(self) -> tuple[str, str]:
        parts = self.parameters.predictor[self.estimates.runs_off != 0]
        if self.theta == np.inf:
            return "The counts are not overdispersed", 'Use dist="poisson".'
        if (parts == ZERO).all():
            return "The zeros are separated, or not in excess", "Simplify the part after the |, or use glm or glm_nb."
        return "Some cells have too few counts", "Merge rare levels, or choose another dist."

    def _titles(self) -> list[str]:
        return [
            f"Count model coefficients ({self.count_word}{self.likelihood.dist} with log link):",
            f"{self.zero_title} model coefficients (binomial with {self.likelihood.link} link):",
        ]

    def _theta_lines(self, digits: int) -> list[str]:
        return [] if self.theta is None else [self.theta_format.format(format_number(round(self.theta, digits)))]

    def print_lines(self) -> list[str]:
        lines = ["", "Call:", str(self.call), ""]
        names = np.array(self._column_names)
        for title, own in zip(self._titles(), self.parameters.members):
            cells = format_numbers(self.estimates.reported[own].tolist(), DIGITS)
            lines += [title, *named_vector(names[own].tolist(), cells, 2)]
            if title.startswith("Count") and self.theta is not None:
                lines.append(f"Theta = {format_number(round(self.theta, DIGITS))} ")
            lines.append("")
        return lines

    @cached_property
    def residual_quartiles(self) -> Floats:
        """With the extremes."""
        return five_numbers(self.sample.weighted_rows, self.residuals("pearson"), self.sample.size)

    def summary_lines(self, parts: SummaryParts) -> list[str]:
        digits = parts.digits or DIGITS
        kept = ~self.estimates.aliased
        tests = parts.tests.set_axis(np.array(self._column_names)[kept])
        is_zero = self.parameters.predictor[kept] == ZERO
        count, zero = (
            [title, *(line for line in coefficient_table(tests[own], digits) if line not in ("---", LEGEND))]
            for title, own in zip(self._titles(), (~is_zero, is_zero))
        )
        return [
            *["", "Call:", str(self.call), "", "Pearson residuals:"],
            *quartile_lines(self.residual_quartiles.tolist(), digits),
            *["", *count, *self.between_parts, *zero],
            *(["---", _LEGEND] if (tests.iloc[:, -1] < 0.1).any() else []),
            *["", *self._theta_lines(digits)],
            f"Number of iterations in BFGS optimization: {self.iterations} ",
            f"Log-likelihood: {format_c(self.log_likelihood, digits)} on {self.rank} Df",
        ]


class ZeroInflatedFit(TwoPartFit):
    """A fit from `zeroinfl`."""

    count_word = ""
    zero_title = "Zero-inflation"
    between_parts = ("",)
    theta_format = "Theta = {} "

    def zero_scale(self) -> Scale:
        return PartScale(self.likelihood.link, predictor=ZERO)


class HurdleFit(TwoPartFit):
    """A fit from `hurdle`."""

    count_word = "truncated "
    zero_title = "Zero hurdle"
    between_parts = ()
    theta_format = "Theta: count = {}"

    def zero_scale(self) -> Scale:
        return LogScale(logarithms=[self.likelihood.log_multiplier])


def _totals(block: Block) -> Floats:
    """The weight of the zeros and of the other counts, those counts' total, and their exposure."""
    above = block.y > 0
    exposure = above if block.offset is None else above * np.exp(block.offset[COUNT])
    return block.total(np.array([~above, above, block.y, exposure], dtype=float))


def _climb(problem: NewtonProblem, starts: list[Floats]) -> NewtonSolution:
    """A long step can strand theta on the plateau at either end of its range. So an escape is tried again."""
    found = newton(problem, starts)
    if found.converged or problem.parameters.predictors <= LOG_THETA:
        return found
    ends = [starts[0], np.where(found.runs_off, starts[0], found.values)]
    again = newton(problem, [np.append(own[:-1], log_theta) for own in ends for log_theta in OTHER_LOG_THETAS])
    return best_of([found, again])


@dataclass(frozen=True)
class HurdleEstimator(Estimator):
    """`hurdle`'s own arguments."""

    dist: Dist = "poisson"
    link: ZeroLink = "logit"
    maxit: Count | None = None

    function = "hurdle"
    grammar = Grammar(parts=2)

    @property
    def response_rule(self) -> ResponseRule:
        return CountResponse()

    def _design(self, sample: Sample) -> tuple[Sample, Parameters]:
        """One design with the columns of both parts, and with the intercept that log(theta) stands on."""
        layouts = sample.encoding.schema.part_layouts()
        if not all(layouts):
            raise GlmpyError(f"Each part of the formula of {self.function} needs a term or an intercept.")
        layout = tuple(dict.fromkeys([INTERCEPT, *layouts[COUNT], *layouts[ZERO]]))
        sample = sample if layout == sample.encoding.schema.layout else sample.with_layout(layout)
        schema = sample.encoding.schema
        if self.dist == "negbin":  # log(theta) is a linear predictor with only an intercept
            layouts = [*layouts, (INTERCEPT,)]
        return sample, Parameters.of([schema.columns(own) for own in layouts], schema.width)

    def _as_hurdle(self, sample: Sample, parameters: Parameters) -> tuple[NewtonProblem, NewtonSolution, float]:
        """The hurdle model's problem and solution, and the share of zeros."""
        zeros, others, total, exposure = sample.weighted_rows.reduce(_totals)
        name = sample.encoding.response.label
        link = LINKS[self.link]
        if not zeros:
            raise GlmpyError(f"{name} has no zeros for {self.function} to model. Use glm or glm_nb.")
        if not others:
            raise GlmpyError(f"{name} is zero in every fitted row, so there are no counts to model. Check the data.")
        share = zeros / (zeros + others)
        intercepts = np.array([np.log(total / exposure), link.at(1 - share), 0])
        start = np.where(parameters.column == 0, intercepts[parameters.predictor], 0)
        likelihood = HurdleLikelihood(self.dist, link)
        problem = NewtonProblem(sample.weighted_rows, sample.size, likelihood, parameters, self.maxit)
        return problem, _climb(problem, [start]), share

    def fit(self, call: Call[Any], sample: Sample, table: Table | None) -> Fit:
        sample, parameters = self._design(sample)
        solution = self._as_hurdle(sample, parameters)[1]
        return HurdleFit(call, sample, table, HurdleLikelihood(self.dist, LINKS[self.link]), parameters, solution)


@dataclass(frozen=True)
class ZeroInflatedEstimator(HurdleEstimator):
    """`zeroinfl`'s own arguments. The hurdle model gives its starts, since its counts do not depend on the zeros."""

    function = "zeroinfl"

    def fit(self, call: Call[Any], sample: Sample, table: Table | None) -> Fit:
        sample, parameters = self._design(sample)
        problem, hurdle, share = self._as_hurdle(sample, parameters)
        values = np.where(hurdle.runs_off, 0, hurdle.values)
        is_zero = parameters.predictor == ZERO
        link = LINKS[self.link]
        is_intercept = parameters.column == 0

        # There may be several optima. So take all zeros for extra; then few; then few, sloping the other way.
        few = link.at(FEW_EXTRA * share) * is_intercept
        reverse = few + values - link.at(1 - share) * is_intercept
        starts = [np.where(is_zero, own, values) for own in (-values, few, reverse)]
        if not hurdle.converged:  # what is left of its estimates may then be far from any optimum
            starts.insert(0, few * is_zero)
        likelihood = ZeroInflatedLikelihood(self.dist, link)
        solution = _climb(replace(problem, likelihood=likelihood), starts)
        return ZeroInflatedFit(call, sample, table, likelihood, parameters, solution)


class TwoPartModel(Model[pd.Series]):
    """A fit from `zeroinfl` or `hurdle`. See `Model`."""

    _fit: TwoPartFit

    @property
    def theta(self) -> float | None:
        """The negative binomial's shape; None for another distribution."""
        return self._fit.theta


@public()
def zeroinfl(
    formula: Formula,
    data: TableLike | None = None,
    *,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    offset: RowValues | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    env: Variables | None = None,
    dist: Dist = "poisson",
    link: ZeroLink = "logit",
    maxit: Count | None = None,
) -> TwoPartModel:
    """Fit a zero-inflated model: a count distribution, mixed with extra zeros.

    Parameters
    ----------
    formula : str
        As in ``"y ~ x | z"``: the counts' terms, and then those of the probability of an extra zero. Either part
        may hold ``offset()``. Without ``|``, both have the same terms.
    data, weights, subset, offset, na_action, contrasts, env
        As for `lm`. ``offset`` is for the counts.
    dist : {"poisson", "negbin", "geometric"}
    link : {"logit", "probit", "cloglog", "cauchit"}
        Of the zero part.
    maxit : int, optional
        The most steps of Newton's method from each start.

    Returns
    -------
    Model
        With ``theta``. `predict` has the types ``"response"``, ``"count"``, ``"zero"`` and ``"prob"``.

    Examples
    --------
    >>> zeroinfl("count ~ 1", dataset("InsectSprays")).coef.round(2).to_dict()
    {'count_(Intercept)': 2.28, 'zero_(Intercept)': -3.56}
    """
    rows = RowArguments(weights, subset, offset, na_action, contrasts)
    return TwoPartModel(fit_model(ZeroInflatedEstimator(dist, link, maxit), formula, data, rows, env))


@public()
def hurdle(
    formula: Formula,
    data: TableLike | None = None,
    *,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    offset: RowValues | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    env: Variables | None = None,
    dist: Dist = "poisson",
    link: ZeroLink = "logit",
    maxit: Count | None = None,
) -> TwoPartModel:
    """Fit a hurdle model: a binary model of a count being above zero, and a truncated distribution if it is.

    Parameters
    ----------
    formula, data, weights, subset, offset, na_action, contrasts, env, dist, link, maxit
        As for `zeroinfl`, but the zero part models the probability of a count above zero.

    Returns
    -------
    Model
        As in pscl, its prediction of type ``"zero"`` is the ratio of that probability to the count distribution's.

    Examples
    --------
    >>> round(float(hurdle("count ~ spray | 1", dataset("InsectSprays")).coef["zero_(Intercept)"]), 3)  # log(70 / 2)
    3.555
    """
    rows = RowArguments(weights, subset, offset, na_action, contrasts)
    return TwoPartModel(fit_model(HurdleEstimator(dist, link, maxit), formula, data, rows, env))

"""The contract between models and verbs. A model implements `Estimator` and `Fit`; a verb knows nothing else.

A fit's abstract members are all that a new model must supply. The others are inherited, and are overridden only
for speed, or for R's exact text. What a fit cannot serve, it says in `Fit.refusal`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd

from glmpy.arrays import Floats, Mask, Positions
from glmpy.design.encoding import Encoding
from glmpy.design.response import ResponseRule
from glmpy.design.sample import LocalSample, PerRow, Sample
from glmpy.design.saved import SavedSample
from glmpy.design.schema import Layout, Schema
from glmpy.engine.rows import Block
from glmpy.errors import ConvergenceWarning, GlmpyError, SeparationWarning, listing
from glmpy.families.laws import ResponseLaw
from glmpy.fit.call import Call, Settings
from glmpy.fit.estimates import Estimates, wald_statistic
from glmpy.fit.messages import separation_message, stopping_message
from glmpy.fit.needs import OFFERED, Need
from glmpy.fit.records import (
    Columns,
    DfOfContrasts,
    PanelStyle,
    Refit,
    RowDeviance,
    Statistics,
    Submodels,
    SummaryParts,
)
from glmpy.fit.scales import ClassScale, Scale
from glmpy.formula.syntax import parse
from glmpy.formula.tables import Table
from glmpy.formula.terms import PLAIN, Grammar, has_dot
from glmpy.limits import MAX_COLUMNS
from glmpy.printing.frames import NamedVector
from glmpy.printing.tables import AnovaTable
from glmpy.progress import progress


class Analysis(Protocol):
    """How a model's tables of tests are filled and titled. `AnalysisOfDeviance` serves most."""

    def sequential(self, models: Submodels, scores: Statistics, test: str | None, scale: float | None) -> AnovaTable:
        """Terms added in order."""

    def nested(self, fits: Sequence["Fit"], test: str | None, scale: float | None) -> AnovaTable:
        """Several fits."""

    def single_terms(self, models: Submodels, scores: Statistics, test: str, scale: float, k: float) -> Columns:
        """The fit, and then models that each lack or add one term."""

    def term_test(self, wanted: str | None) -> tuple[str, bool]:
        """The statistic that `Anova` uses, and whether its type III table has a row for the intercept."""

    def each_term(self, labels: list[str], changes: Floats, df: Floats, test: str, kind: str) -> AnovaTable:
        """`Anova`'s table."""


@dataclass(frozen=True)
class Estimator(Settings, ABC):
    """A model's settings, and how it is fitted."""

    grammar: ClassVar[Grammar] = PLAIN

    @property
    @abstractmethod
    def response_rule(self) -> ResponseRule:
        """What the model takes for a response."""

    @abstractmethod
    def fit(self, call: "Call[Any]", sample: Sample, table: Table | None) -> "Fit":
        """Fit encoded rows. It gives no warnings, since resampling calls it too."""


def linear_predictors(estimates: Estimates, block: Block) -> Floats:
    """A block's linear predictors, by its rows."""
    return estimates.parameters.linear_predictors(block, estimates.values)


def predictions(estimates: Estimates, scale: Scale, block: Block) -> Floats:
    """A block's predictions, as outputs by rows."""
    return scale.predict(linear_predictors(estimates, block))


@dataclass(eq=False, repr=False)
class Fit(ABC):
    """A fitted model, as the verbs see it. Functions that it gives for blocks hold no rows, so they can travel."""

    call: Call[Any]
    sample: Sample
    table: Table | None  # the whole table, for verbs that add variables; never pickled

    default_prediction: ClassVar[str]
    residual_types: ClassVar[tuple[str, ...]]  # the first is the default
    default_cluster_type: ClassVar[str] = "HC0"
    # The fields and cached values that a saved file holds. With them, the fit prints and predicts without its rows.
    saved: ClassVar[tuple[str, ...]] = ("estimates", "deviance", "log_likelihood", "iterations", "converged")
    panel_style: ClassVar[PanelStyle] = PanelStyle(
        "Predicted values", "pearson", "Pearson Residuals", "Std. Pearson resid.", is_normal=False
    )

    # What a model must supply.

    @property
    @abstractmethod
    def estimates(self) -> Estimates:
        """The estimates, apart from the rows."""

    @property
    @abstractmethod
    def deviance(self) -> float:
        """Minus twice the log-likelihood at unit dispersion, up to a constant."""

    @property
    @abstractmethod
    def deviance_kind(self) -> Hashable:
        """Equal for fits whose deviances can be compared."""

    @property
    @abstractmethod
    def log_likelihood(self) -> float:
        """NaN if the model has none."""

    @property
    @abstractmethod
    def iterations(self) -> int:
        """How many the solver took."""

    @property
    @abstractmethod
    def converged(self) -> bool:
        """Whether the estimates are at a finite optimum."""

    @abstractmethod
    def scales(self) -> Mapping[str, Scale]:
        """Each type of prediction, by name. ``"response"`` predicts a block's ``y``."""

    @abstractmethod
    def residuals(self, type: str) -> PerRow:
        """Gives a block's residuals, of one of `residual_types`."""

    @abstractmethod
    def scores(self) -> PerRow:
        """Gives the derivatives of minus half the deviance in the linear predictors: predictors by rows."""

    @abstractmethod
    def information(self) -> PerRow:
        """Gives each row's information about them: predictors by predictors by rows."""

    @abstractmethod
    def row_deviance(self) -> RowDeviance:
        """Gives each row's deviance at unit weight, from its response and any linear predictors."""

    @abstractmethod
    def analysis(self) -> Analysis:
        """Makes the tables of tests."""

    @abstractmethod
    def print_lines(self) -> list[str]:
        """R's text for the fit."""

    @abstractmethod
    def summary_lines(self, parts: SummaryParts) -> list[str]:
        """R's text for its summary."""

    # Refusals.

    def offers(self) -> set[Need]:
        """The optional needs that this fit meets."""
        return set()

    def refusal(self, need: Need) -> str | None:
        """Why the fit cannot meet a need, as the rest of a sentence that begins with a verb's name; or None."""
        if need is Need.ROWS_IN_MEMORY and not isinstance(self.sample, LocalSample):
            return self.sample.why_not_in_memory
        if need is Need.OPTIMUM and not self.estimates.is_finished:
            return f"needs {need.value}, and this one stopped short. Raise maxit."
        if need is Need.COVARIANCE and not self.estimates.is_all_covaried:
            return f"needs {need.value}, which takes up to {MAX_COLUMNS:,} columns. See coeftest and linearHypothesis."
        if need in OFFERED and need not in self.offers():
            return f"needs {need.value}, which this fit from {self.call.estimator.function} is not."
        return None

    def require(self, verb: str, *needs: Need) -> None:
        """Refuse a verb whose needs the fit cannot meet."""
        for need in needs:
            reason = self.refusal(need)
            if reason is not None:
                raise GlmpyError(f"{verb} {reason}")

    def local(self, verb: str) -> LocalSample:
        """The rows, for a verb that needs them in memory."""
        self.require(verb, Need.ROWS_IN_MEMORY)
        assert isinstance(self.sample, LocalSample)
        return self.sample

    def scale(self, type: str) -> Scale:
        """One type of prediction."""
        scales = self.scales()
        if type not in scales:
            raise GlmpyError(f'This fit has no predictions of type "{type}". Its own types are {listing(scales)}.')
        return scales[type]

    def class_scale(self, verb: str) -> ClassScale:
        """The probabilities of the classes."""
        self.require(verb, Need.CLASSES)
        scale = self.scale("response")
        assert isinstance(scale, ClassScale)
        return scale

    # Counts and criteria.

    @property
    def encoding(self) -> Encoding:
        """How rows become blocks."""
        return self.sample.encoding

    @property
    def schema(self) -> Schema:
        """The terms and their columns."""
        return self.sample.encoding.schema

    @property
    def formula(self) -> str:
        """The formula as R prints it, with ``.`` written out."""
        return self.schema.terms.text() if has_dot(self.call.formula) else parse(self.call.formula).text

    @property
    def classes(self) -> list[object]:
        """The labels of the response's classes."""
        return self.encoding.response.classes

    @property
    def rank(self) -> int:
        """The number of parameters that are not aliased."""
        return int(np.count_nonzero(~self.estimates.aliased))

    @property
    def edf(self) -> float:
        """The effective degrees of freedom."""
        return self.rank

    @property
    def parameter_count(self) -> float:
        """What AIC counts."""
        return self.edf

    @property
    def nobs(self) -> float:
        """The n of BIC."""
        return self.sample.size

    @property
    def free_values(self) -> float:
        """How many parameters a saturated model would have."""
        return self.sample.size

    @property
    def df_residual(self) -> float:
        """The degrees of freedom of the deviance."""
        return self.free_values - self.edf

    @cached_property
    def null_deviance(self) -> float:
        """The deviance with only the intercept and the offset."""
        return self.refit(self.sample.with_layout(self.schema.layout_of([]))).deviance

    @property
    def df_null(self) -> float:
        """The degrees of freedom of the null deviance."""
        return self.free_values - self.schema.intercept * self.estimates.parameters.predictors

    @property
    def likelihood_kind(self) -> Hashable:
        """None for a true likelihood. Any other kind can be compared only with its like."""
        return None

    @property
    def fixes_dispersion(self) -> bool:
        """Whether the distribution itself has no dispersion to estimate."""
        return True

    @property
    def robust_df(self) -> float:
        """The degrees of freedom of tests under another covariance: infinite, unless the fit's own are exact."""
        return math.inf

    @property
    def means_df(self) -> float | DfOfContrasts:
        """The degrees of freedom of marginal means."""
        return math.inf

    @property
    def mean_name(self) -> str:
        """What a table of marginal means calls a prediction."""
        return "response" if self.refusal(Need.CLASSES) else "prob"

    @property
    def ratio_name(self) -> str:
        """What a plot calls an exponentiated coefficient."""
        return "Odds ratio" if self.scale("response").link.name == "logit" else "Ratio"

    def criterion(self, k: float) -> float:
        """AIC with the penalty ``k`` for each parameter."""
        return float(k * self.parameter_count - 2 * self.log_likelihood)

    def step_criterion(self, scale: float, k: float) -> float:
        """The AIC that `step` compares, which may differ from `criterion` by a constant."""
        return self.criterion(k)

    def misfit(self, deviances: Floats, scale: float) -> Floats:
        """Minus twice the log-likelihood of related models, up to a constant, at a known ``scale`` unless it is 0."""
        return deviances / (scale or self.estimates.dispersion)

    def pearson_statistic(self) -> float:
        """The sum of the squared Pearson residuals."""
        return self.sample.weighted_rows.reduce(partial(sum_of_squares, self.residuals("pearson")))

    @property
    def r_squared(self) -> float:
        """The share of the null deviance that the model explains."""
        if self.df_residual == self.df_null:
            return 0.0
        return max(1 - self.deviance / self.null_deviance, 0.0) if self.null_deviance else math.nan

    @property
    def adj_r_squared(self) -> float:
        """`r_squared`, with each deviance over its degrees of freedom."""
        return 1 - (1 - self.r_squared) * self.df_null / self.df_residual if self.df_residual else math.nan

    def f_statistic(self, covariance: Floats | None = None) -> tuple[float, float, float] | None:
        """The F test of all slopes, with both degrees of freedom; a Wald test under another ``covariance``."""
        slope_df = self.df_null - self.df_residual
        if not slope_df or self.refusal(Need.TESTS):
            return None
        estimates = self.estimates
        with np.errstate(all="ignore"):
            statistic = max(self.null_deviance - self.deviance, 0) / np.float64(estimates.dispersion)
        if covariance is not None:
            if not estimates.is_all_covaried:
                return None
            slopes = np.flatnonzero(~estimates.aliased & (estimates.parameters.column >= self.schema.intercept))
            statistic = np.float64(wald_statistic(estimates.values[slopes], covariance[np.ix_(slopes, slopes)]))
        return float(statistic / slope_df), slope_df, self.df_residual

    def statistics(self) -> dict[str, float]:
        """`glance`'s columns."""
        return {"null_deviance": self.null_deviance, "df_null": self.df_null} | self.likelihood_statistics()

    def further_estimates(self) -> dict[str, float | int]:
        """What a table of several fits shows beside the coefficients, by its title."""
        variables = self.schema.variables
        return {f"Fixed effects: {label}": len(variables[label].levels) for (label,) in self.schema.terms.fixed_effects}

    def likelihood_statistics(self) -> dict[str, float]:
        """Those of its columns that every model has."""
        return {
            "logLik": self.log_likelihood,
            "AIC": self.criterion(2),
            "BIC": self.criterion(math.log(self.nobs)),
            "deviance": self.deviance,
            "df_residual": self.df_residual,
            "nobs": self.nobs,
        }

    # The coefficients.

    @property
    def coefficients(self) -> Positions:
        """The parameters that R calls coefficients, which come before others such as thresholds."""
        return np.arange(len(self.estimates.values))

    @property
    def is_shown(self) -> Mask:
        """Which parameters a table has: all but those of the factors after a bar."""
        return self.schema.is_shown[self.estimates.parameters.column]

    def labelled(self, values: Floats) -> Any:
        """From one value for each parameter, those of the coefficients in the shape that R gives them."""
        return NamedVector(values, self.estimates.names.view(), copy=False)

    def term_labels(self) -> dict[str, list[str]]:
        """The columns by which `tidy` names each parameter."""
        return {"term": list(self.estimates.names)}

    def coefficient_tests(self) -> pd.DataFrame:
        """The estimates that are not aliased, with their errors, statistics and p-values."""
        return self.estimates.wald_tests(self.estimates.errors(), self.estimates.df)

    def summary_coefficients(self, tests: pd.DataFrame) -> pd.DataFrame:
        """What R's summary calls its coefficients."""
        return tests

    def intervals(self, chosen: Positions, level: float) -> Floats:
        """Both confidence limits of some parameters."""
        return self.estimates.wald_limits(self.estimates.errors(), level, self.estimates.df)[chosen]

    def response_law(self, count: int) -> ResponseLaw:
        """The distribution of some sets of responses for the rows of positive weight. See `Need.RESPONSE_LAW`."""
        raise NotImplementedError

    def count_probabilities(self, counts: Sequence[int]) -> Scale:
        """The probability of each of some counts. See `Need.COUNTS`."""
        raise NotImplementedError

    # Refits.

    def refit(self, sample: Sample) -> "Fit":
        """The same model on other rows, or other columns."""
        fit: Fit = self.call.estimator.fit(self.call, sample, self.table)
        return fit

    def submodels(self, layouts: Sequence[Layout], sample: Sample) -> Submodels:
        """Fit other layouts. ``sample`` has the fit's rows, and every variable that they use."""
        deviances, ranks = [], []
        with progress("Refitting", len(layouts)) as advance:
            for layout in layouts:
                fit = self if layout == self.schema.layout else self.refit(sample.with_layout(layout))
                deviances.append(fit.deviance)
                ranks.append(fit.rank)
                advance(1)
        return Submodels(np.array(deviances), np.array(ranks, dtype=int))

    def score_tests(self, pairs: Sequence[tuple[Layout, Layout]], sample: Sample) -> list[float]:
        """Rao's statistic for each smaller layout against the larger one. See `Need.SCORE_TEST`."""
        raise NotImplementedError

    def score_test_against(self, larger: "Fit") -> float:
        """Rao's statistic against a larger fit of the same rows. See `Need.SCORE_TEST`."""
        raise NotImplementedError

    def reweighted(self, counts: Floats) -> Iterator[Refit]:
        """Fit again with the rows taken as often as each row of ``counts`` says."""
        sample = self.local("Resampling")
        for own in counts:
            fit = self.refit(sample.resampled(own))
            yield Refit(fit.estimates.values, fit.converged, fit.estimates)

    def leave_one_out(self) -> Floats | None:
        """Leave-one-out's raw and adjusted mean squared errors, if they have a closed form."""
        return None

    # Notes and warnings.

    def separation_advice(self) -> tuple[str, str]:
        """The cause of estimates that run off, and the ways out."""
        return "The data are separated", "Merge rare levels or classes, or test with drop1()."

    def convergence_message(self) -> str | None:
        """Why the fit is not at a finite optimum, and the way out."""
        if self.converged:
            return None
        if self.estimates.runs_off.any():
            return separation_message(self.estimates, *self.separation_advice())
        return stopping_message(self.iterations, self.convergence_advice())

    def convergence_advice(self) -> str:
        """What to do about a fit that stopped short."""
        return "Raise maxit if you set it; otherwise no finite optimum may exist."

    def warnings(self) -> list[tuple[str, type[Warning]]]:
        """What the user is told at once."""
        message = self.convergence_message()
        if message is None:
            return []
        return [(message, SeparationWarning if self.estimates.runs_off.any() else ConvergenceWarning)]

    def notes(self) -> list[str]:
        """What glmpy has to say after R's text."""
        notes = [f"{name} is counted in {unit}." for name, unit in self.encoding.units.items()]
        return [*notes, *filter(None, [self.convergence_message()])]

    def summary_notes(self) -> list[str]:
        """The same after a summary."""
        return self.notes()

    def with_encoding(self, **changes: Any) -> Self:
        """The same estimates, with some fields of the encoding changed."""
        view = copy(self)
        view.sample = replace(self.sample, encoding=replace(self.encoding, **changes))
        return view

    def __copy__(self) -> Self:
        copied = object.__new__(type(self))
        vars(copied).update(vars(self))  # not as for a pickle, which leaves the table behind
        return copied

    def __getstate__(self) -> dict[str, object]:
        if not isinstance(self.sample, LocalSample | SavedSample):
            _ = self.null_deviance, self.log_likelihood  # cached now, since the rows stay behind
        return vars(self) | {"table": None}


def sum_of_squares(work: PerRow, block: Block) -> float:
    """Of what some work gives for a block's rows."""
    return float(np.sum(work(block) ** 2))

"""Linear models, by least squares."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arguments import TableLike, Variables
from glmpy.arrays import Floats, Positions
from glmpy.design.response import ResponseRule
from glmpy.design.row_arguments import Contrasts, NaAction, RowArguments, RowValues
from glmpy.design.sample import LocalSample, Sample
from glmpy.engine.quantiles import five_numbers
from glmpy.engine.rows import Block, Largest
from glmpy.families.gaussian import gaussian
from glmpy.fit.call import Call
from glmpy.fit.contract import Analysis, Estimator, Fit
from glmpy.fit.fitting import fit_model
from glmpy.fit.records import Columns, PanelStyle, Statistics, Submodels, SummaryParts
from glmpy.formula.formulas import Formula
from glmpy.formula.tables import Table
from glmpy.formula.terms import Grammar
from glmpy.inference.analysis import AnalysisOfDeviance, falls
from glmpy.models.generalised import text
from glmpy.models.generalised.fit import FamilyFit, make_problem
from glmpy.models.generalised.model import FamilyModel
from glmpy.models.generalised.response import FamilyResponse
from glmpy.printing.layout import named_vector
from glmpy.printing.numbers import format_c, format_numbers, format_p_values, zap_small
from glmpy.printing.tables import AnovaTable
from glmpy.public import public
from glmpy.solvers.irls import irls
from glmpy.solvers.problem import Problem
from glmpy.tails import f_p, f_test

GAUSSIAN = gaussian()
FEW_RESIDUALS = 5  # with no more degrees of freedom, R prints the residuals in place of their quartiles
PERFECT_FIT = 1e-28  # of the response's sum of squares: a smaller residual one is rounding


class AnalysisOfVariance(AnalysisOfDeviance):
    """The tables as R makes them for a linear model."""

    title = "Analysis of Variance Table"
    nested_headers = ("Res.Df", "RSS", "Df", "Sum of Sq")

    def sequential(self, models: Submodels, scores: Statistics, test: str | None, scale: float | None) -> AnovaTable:
        fit = self.fit
        adds_columns = np.diff(models.rank) > 0
        term_df = np.diff(models.rank)[adds_columns].astype(float)
        term_squares = np.maximum(falls(models.deviance)[1:], 0)[adds_columns]
        error_df = fit.df_residual if scale is None else math.inf
        statistic, p = f_test(term_squares, term_df, scale or fit.estimates.dispersion, error_df)
        df = np.append(term_df, fit.df_residual)
        squares = np.append(term_squares, fit.deviance)
        with np.errstate(all="ignore"):
            columns = {"Df": df, "Sum Sq": squares, "Mean Sq": squares / df}
        columns |= {"F value": np.append(statistic, np.nan), "Pr(>F)": np.append(p, np.nan)}
        labels = [label for label, is_shown in zip(fit.schema.terms.labels, adds_columns) if is_shown]
        notes = [] if test in (None, "F") else ["as in R, one linear model gets F tests. test= is for several fits."]
        return AnovaTable.of(columns, [*labels, "Residuals"], f"{self.title}\n\n{self.response}", notes)

    def single_term_columns(self, change: Floats, deviance: Floats, criterion: Floats, scale: float) -> Columns:
        return {"Sum of Sq": change, "RSS": deviance, "Cp" if scale else "AIC": criterion}

    def likelihood_ratio_columns(self, ratio: Floats, dispersion: float) -> Columns:
        return {}

    def term_test(self, wanted: str | None) -> tuple[str, bool]:
        return "F", True

    def each_term(self, labels: list[str], changes: Floats, df: Floats, test: str, kind: str) -> AnovaTable:
        heading = f"Anova Table (Type {kind} tests)\n\n{self.response}"
        return self.f_table(labels, changes, df, self.fit.deviance, heading)


def _weight_range(block: Block) -> tuple[Largest, Largest]:
    weights = block.weights()
    return Largest(weights.max()), Largest(-weights.min())


class LinearFit(FamilyFit):
    """A fit from `lm`."""

    default_prediction = "response"
    residual_types = ("response", "working", "deviance", "pearson")
    default_cluster_type = "HC1"
    saved = (*FamilyFit.saved, "residual_quartiles", "printed_residuals", "has_unequal_weights", "is_perfect")
    panel_style = PanelStyle("Fitted values", "response", "Residuals", "Standardized residuals", is_normal=True)

    def make_problem(self) -> Problem:
        return make_problem(self.sample, GAUSSIAN)

    @property
    def robust_df(self) -> float:
        return self.df_residual

    def step_criterion(self, scale: float, k: float) -> float:
        return float(self.misfit(np.array(self.deviance), scale) + k * self.edf)

    def intervals(self, chosen: Positions, level: float) -> Floats:
        return Fit.intervals(self, chosen, level)

    def analysis(self) -> Analysis:
        return AnalysisOfVariance(self, "")

    def statistics(self) -> dict[str, float]:
        statistic, df, error_df = self.f_statistic() or (math.nan,) * 3
        return {
            "r_squared": self.r_squared,
            "adj_r_squared": self.adj_r_squared,
            "sigma": math.sqrt(self.estimates.dispersion),
            "statistic": statistic,
            "p_value": f_p(statistic, df, error_df),
            "df": df,
        } | self.likelihood_statistics()

    def print_lines(self) -> list[str]:
        return ["", "Call:", str(self.call), "", *text.estimate_lines(self)]

    @cached_property
    def residual_quartiles(self) -> Floats:
        """With the extremes."""
        counts = self.encoding.counts
        size = counts.weighted + counts.weightless
        return five_numbers(self.sample.rows, self.residuals("pearson"), size)

    @cached_property
    def printed_residuals(self) -> tuple[list[str], Floats] | None:
        """The rows' names and residuals, where R prints them all."""
        sample = self.sample
        if not (0 < self.df_residual <= FEW_RESIDUALS and isinstance(sample, LocalSample)):
            return None
        is_unnamed = sample.frame.labels(None).equals(pd.RangeIndex(sample.frame.size))  # R numbers these from 1
        names = [str(label + 1 if is_unnamed else label) for label in sample.labels]
        return names, sample.rows.collect(self.residuals("pearson"))

    def _residual_lines(self, digits: int) -> list[str]:
        if not self.df_residual:
            return [f"ALL {self.rank} residuals are 0: no residual degrees of freedom!"]
        if self.printed_residuals is not None:
            names, residuals = self.printed_residuals
            return named_vector(names, format_numbers(residuals, digits))
        return text.quartile_lines(zap_small(self.residual_quartiles.tolist(), digits + 1), digits)

    @cached_property
    def has_unequal_weights(self) -> bool:
        """Whether the summary calls its residuals weighted."""
        if not self.encoding.spec.weights:
            return False
        largest, negated_least = self.sample.rows.reduce(_weight_range)
        return bool(largest.value != -negated_least.value)

    @cached_property
    def is_perfect(self) -> bool:
        """Whether the residuals are only rounding."""
        return bool(self.df_residual and self.deviance < PERFECT_FIT * self.problem.typical_deviance)

    def summary_lines(self, parts: SummaryParts) -> list[str]:
        digits = parts.digits or text.DIGITS
        sigma = text.rounded(math.sqrt(self.estimates.dispersion), digits, "NaN")
        lines = [
            *["", "Call:", str(self.call), ""],
            "Weighted Residuals:" if self.has_unequal_weights else "Residuals:",
            *self._residual_lines(digits),
            *["", *text.coefficient_lines(self, parts), ""],
            f"Residual standard error: {sigma} on {self.df_residual} degrees of freedom",
            *text.omitted_lines(self),
        ]
        test = self.f_statistic(parts.covariance)
        if test is not None:
            statistic, df, error_df = test
            shares = format_c(self.r_squared, digits), format_c(self.adj_r_squared, digits)
            p = format_p_values([f_p(*test)], digits)[0]
            lines.append("Multiple R-squared:  {},\tAdjusted R-squared:  {} ".format(*shares))
            lines.append(f"F-statistic: {format_c(statistic, digits)} on {df:.0f} and {error_df:.0f} DF,  p-value: {p}")
        return [*lines, ""]

    def summary_notes(self) -> list[str]:
        notes = super().summary_notes()
        if self.is_perfect:
            notes.append("this is an essentially perfect fit, so its errors and tests reflect only rounding.")
        return notes


@dataclass(frozen=True)
class LinearEstimator(Estimator):
    """`lm` has no arguments of its own."""

    function = "lm"
    grammar = Grammar(has_fixed_effects=True)
    printed_order = ("data", "subset", "weights", "na_action", "contrasts", "offset")

    @property
    def response_rule(self) -> ResponseRule:
        return FamilyResponse(GAUSSIAN)

    def fit(self, call: Call[Any], sample: Sample, table: Table | None) -> Fit:
        return LinearFit(call, sample, table, GAUSSIAN, irls(make_problem(sample, GAUSSIAN)))


@public()
def lm(
    formula: Formula,
    data: TableLike | None = None,
    *,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    offset: RowValues | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    env: Variables | None = None,
) -> FamilyModel:
    """Fit a linear model by least squares.

    Parameters
    ----------
    formula : str or formulaic.Formula
        R's formula. Names resolve in ``data``, then in the caller's scope, and are captured now.
    data : pandas, polars, Arrow or Dask table, or dict of columns, optional
    weights, offset, subset : str, array or Series, optional
        An R expression such as ``"Year < 2005"``, an array, or a Series that is matched by label.
        ``subset`` also takes 0-based positions, which may repeat.
    na_action : {"omit", "exclude", "fail"}
        Both of the first two drop incomplete rows; ``"exclude"`` gives them NaN in per-row results.
    contrasts : dict, optional
        For each factor, a name such as ``"contr.sum"``, or a matrix with a row for each level.
    env : dict, optional
        Variables and functions to use in place of the caller's scope.

    Returns
    -------
    Model

    Examples
    --------
    >>> lm("mpg ~ wt + hp", dataset("mtcars"))
    <BLANKLINE>
    Call:
    lm(formula = mpg ~ wt + hp, data = data)
    <BLANKLINE>
    Coefficients:
    (Intercept)           wt           hp
       37.22727     -3.87783     -0.03177
    """
    rows = RowArguments(weights, subset, offset, na_action, contrasts)
    return FamilyModel(fit_model(LinearEstimator(), formula, data, rows, env))

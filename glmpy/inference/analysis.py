"""R's tables of tests, filled from the deviances of nested models. A model returns one from `Fit.analysis`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, warn
from glmpy.fit.contract import Fit
from glmpy.fit.needs import Need
from glmpy.fit.records import Columns, Statistics, Submodels
from glmpy.printing.layout import wrap_code
from glmpy.printing.tables import AnovaTable, ModelsTable
from glmpy.tails import chi_squared_p, f_test

SAME_DEVIANCE = 1e-6  # as a share: models of one rank that agree so far are one model, whose row shows no change


def falls(values: Floats) -> Floats:
    """How much each value is below the one before it."""
    return np.concatenate([[np.nan], -np.diff(values)])


def _numbers(count: int) -> list[str]:
    return [str(i + 1) for i in range(count)]


def models_table(title: str, fits: Sequence[Fit], columns: Columns) -> AnovaTable:
    """A table with a numbered row for each fit, under a heading that lists their formulas."""
    width = len(str(len(fits)))
    models = [f"Model {i + 1:{width}}: {wrap_code(fit.formula)}" for i, fit in enumerate(fits)]
    table = AnovaTable.of(columns, _numbers(len(fits)), "\n".join([title, "", *models]))
    table.terms = [fit.formula for fit in fits]
    return table


def _score_between(first: Fit, second: Fit) -> float:
    """Rao's statistic; negative if the larger fit comes first, as the change in deviance is."""
    for fit in (first, second):
        fit.require("Rao's test of two fits", Need.SCORE_TEST, Need.ROWS_IN_MEMORY)
    return first.score_test_against(second) if first.rank <= second.rank else -second.score_test_against(first)


@dataclass(frozen=True)
class AnalysisOfDeviance:
    """The tables as R makes them for a glm."""

    fit: Fit
    description: str  # of the model, for a heading
    f_warning: str | None = None  # why an F test does not suit it
    notes: Sequence[str] = ()

    title: ClassVar[str] = "Analysis of Deviance Table"
    nested_headers: ClassVar[tuple[str, ...]] = ("Resid. Df", "Resid. Dev", "Df", "Deviance")

    @property
    def response(self) -> str:
        """The line that names the response."""
        return f"Response: {self.fit.encoding.response.label}"

    def _warn_of_f(self) -> None:
        if self.f_warning:
            warn(self.f_warning)

    def _tests(
        self, largest: Fit, left: Floats, deviance: Floats, scores: Statistics, test: str | None, scale: float | None
    ) -> Columns:
        """A test of each step in a series of models, with ``left`` residual degrees of freedom each."""
        is_known = scale is not None or math.isinf(largest.estimates.df)
        scale = scale or largest.estimates.dispersion
        df, change = falls(left), falls(deviance)
        test = test or ("Chisq" if is_known else "F")
        if test == "F":
            self._warn_of_f()
            statistic, p = f_test(change, df, scale, math.inf if is_known else largest.df_residual)
            return {"F": statistic, "Pr(>F)": p}
        if test == "Cp":
            return {"Cp": deviance + 2 * scale * (largest.free_values - left)}
        if test == "Rao":
            rao = np.array([np.nan, *scores()])
            return {"Rao": rao, "Pr(>Chi)": chi_squared_p(rao / scale, df)}
        return {"Pr(>Chi)": chi_squared_p(change / scale, df)} if test == "Chisq" else {}

    def sequential(self, models: Submodels, scores: Statistics, test: str | None, scale: float | None) -> AnovaTable:
        left = self.fit.free_values - models.rank.astype(float)
        deviance = np.minimum.accumulate(models.deviance)  # a rise is rounding
        change = np.where(falls(left) == 0, 0, falls(deviance))
        columns = {"Df": falls(left), "Deviance": change, "Resid. Df": left, "Resid. Dev": models.deviance}
        columns |= self._tests(self.fit, left, deviance, scores, test, scale)
        parts = [self.title, self.description, self.response, "Terms added sequentially (first to last)", ""]
        return AnovaTable.of(columns, ["NULL", *self.fit.schema.terms.labels], "\n\n".join(parts), self.notes)

    def nested(self, fits: Sequence[Fit], test: str | None, scale: float | None) -> AnovaTable:
        left, deviance = np.array([[fit.df_residual, fit.deviance] for fit in fits]).T
        columns = dict(zip(self.nested_headers, (left, deviance, falls(left), falls(deviance))))

        def scores() -> list[float]:
            return [_score_between(*pair) for pair in pairwise(fits)]

        columns |= self._tests(fits[int(np.argmin(left))], left, deviance, scores, test, scale)
        return models_table(self.title, fits, columns)

    def single_term_columns(self, change: Floats, deviance: Floats, criterion: Floats, scale: float) -> Columns:
        """The columns between Df and the test."""
        has_likelihood = not math.isnan(self.fit.log_likelihood)
        return {"Deviance": deviance, "AIC": criterion} if has_likelihood else {"Deviance": deviance}

    def likelihood_ratio_columns(self, ratio: Floats, dispersion: float) -> Columns:
        """The column of the statistic, in a table of single terms."""
        return {"LRT" if dispersion == 1 else "scaled dev.": ratio}

    def single_terms(self, models: Submodels, scores: Statistics, test: str, scale: float, k: float) -> Columns:
        fit, rank = self.fit, models.rank
        is_near = np.isclose(models.deviance, models.deviance[0], rtol=SAME_DEVIANCE, atol=0)
        deviance = np.where((rank == rank[0]) & is_near, models.deviance[0], models.deviance)
        is_smaller = rank < rank[0]
        df = np.abs(rank - rank[0]).astype(float)
        df[0] = np.nan
        sign = np.where(is_smaller, 1, -1) + 0 * df
        with np.errstate(invalid="ignore"):
            change = np.maximum(sign * (deviance - deviance[0]), 0)
            misfit = fit.misfit(deviance, scale)
            criterion = misfit - misfit[0] + k * (rank - rank[0]) + fit.step_criterion(scale, k)
            ratio = np.maximum(sign * (misfit - misfit[0]), 0)
        columns = {"Df": df} | self.single_term_columns(change, deviance, criterion, scale)
        dispersion = scale or fit.estimates.dispersion
        if test == "F":
            self._warn_of_f()
            left = fit.free_values - np.maximum(rank, rank[0])  # of the larger model in each pair
            with np.errstate(all="ignore"):
                mean_square = np.where(is_smaller, deviance[0], deviance) / left
            columns["F value"], columns["Pr(>F)"] = f_test(change, df, mean_square, left)
        elif test == "Rao":
            rao = np.array([np.nan, *scores()]) / (dispersion or np.nan)
            columns |= {"Rao score" if dispersion == 1 else "scaled Rao sc.": rao, "Pr(>Chi)": chi_squared_p(rao, df)}
        elif test == "Chisq":
            columns |= self.likelihood_ratio_columns(ratio, dispersion) | {"Pr(>Chi)": chi_squared_p(ratio, df)}
        return columns

    def term_test(self, wanted: str | None) -> tuple[str, bool]:
        return wanted or "Chisq", wanted == "Wald"

    def f_table(self, labels: list[str], changes: Floats, df: Floats, error: float, heading: str) -> AnovaTable:
        """F tests of each term against a sum of squares for error."""
        left = self.fit.df_residual
        statistic, p = f_test(changes, df, error / (left or np.nan), left)
        columns = {"Sum Sq": np.append(changes, error), "Df": np.append(df, left)}
        columns |= {"F value": np.append(statistic, np.nan), "Pr(>F)": np.append(p, np.nan)}
        return AnovaTable.of(columns, [*labels, "Residuals"], heading)

    def each_term(self, labels: list[str], changes: Floats, df: Floats, test: str, kind: str) -> AnovaTable:
        heading = f"{self.title} (Type {kind} tests)\n\n{self.response}"
        if test == "F":
            heading += "\nError estimate based on Pearson residuals \n"
            return self.f_table(labels, changes, df, self.fit.pearson_statistic(), heading)
        if test == "Wald":
            p_values = chi_squared_p(changes, df)
            return AnovaTable.of({"Df": df, "Chisq": changes, "Pr(>Chisq)": p_values}, labels, heading)
        statistic = changes / self.fit.estimates.dispersion
        columns = {"Rao" if test == "Rao" else "LR Chisq": statistic, "Df": df}
        return AnovaTable.of(columns | {"Pr(>Chisq)": chi_squared_p(statistic, df)}, labels, heading)


class LikelihoodRatioTables(AnalysisOfDeviance):
    """Several fits as the packages of Venables and Ripley compare them: by likelihood ratio, from the smallest up."""

    models: ClassVar[str]  # what the heading calls them
    df_header: ClassVar[str] = "   Df"

    def describe(self, fits: Sequence[Fit]) -> Mapping[str, Sequence[float]]:
        """The columns between the model and the test."""
        return {"Resid. df": [fit.df_residual for fit in fits], "Resid. Dev": [fit.deviance for fit in fits]}

    def nested(self, fits: Sequence[Fit], test: str | None, scale: float | None) -> AnovaTable:
        if test not in (None, "Chisq", "none") or scale is not None:
            raise GlmpyError(f'{self.models} are compared by test="Chisq" only, with no dispersion.')
        fits = sorted(fits, key=lambda fit: -fit.df_residual)
        df = falls(np.array([fit.df_residual for fit in fits], dtype=float))
        ratio = falls(np.array([-2 * fit.log_likelihood for fit in fits]))
        columns: dict[str, object] = {"Model": [fit.formula.partition(" ~ ")[2] for fit in fits]}
        columns |= {header: np.array(values, dtype=float) for header, values in self.describe(fits).items()}
        if test != "none":
            columns["Test"] = ["", *(f"{i} vs {i + 1}" for i in range(1, len(fits)))]
            columns |= {self.df_header: df, "LR stat.": ratio, "Pr(Chi)": chi_squared_p(ratio, df)}
        heading = f"Likelihood ratio tests of {self.models}\n\n{self.response}"
        return ModelsTable.of(columns, _numbers(len(fits)), heading)

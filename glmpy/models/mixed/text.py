"""lme4's printed text for a mixed model and for its summary."""

import math
import textwrap
from typing import NamedTuple

import numpy as np
import pandas as pd

from glmpy.arrays import Floats
from glmpy.fit.call import argument_texts
from glmpy.fit.contract import Fit
from glmpy.fit.records import SummaryParts
from glmpy.formula.syntax import parse
from glmpy.formula.terms import uncorrelated
from glmpy.models.generalised.text import DIGITS, quartile_lines
from glmpy.models.mixed.components import Component, component_lines
from glmpy.printing.abbreviations import abbreviate
from glmpy.printing.layout import matrix, named_vector, wrap_code
from glmpy.printing.numbers import format_number, format_numbers, round_to, zap_small
from glmpy.printing.tables import stat_table

TITLE_WIDTH = 71
MOST_CORRELATED = 12  # with more fixed effects, their correlations are printed only on request
ROW_NAME, COLUMN_NAME = 11, 6  # the lengths of their names there
SATTERTHWAITE_TITLE = "{}. t-tests use Satterthwaite's method [\nlmerModLmerTest]"


class MixedText(NamedTuple):
    """What there is to print of a mixed model, beyond the contract."""

    fit: Fit
    method: str  # such as "Linear mixed model fit by REML"
    family: str | None
    is_reml: bool
    components: list[Component]
    sigma: float | None
    groups: dict[str, int]

    def _formula(self) -> str:
        text = self.fit.formula
        for node in parse(text).walk():
            if node.kind == "group" and node.args[0].operators == ("||",):
                text = text.replace(node.text, f"({' + '.join(f'({own.text})' for own in uncorrelated(node.args[0]))})")
        return wrap_code(text).replace("\n", " \n")

    def _heading(self, has_df: bool) -> list[str]:
        if self.family is not None:
            title = [*textwrap.wrap(f"{self.method} [glmerMod]", TITLE_WIDTH, subsequent_indent="  "), self.family]
        else:
            title = [SATTERTHWAITE_TITLE.format(self.method) if has_df else f"{self.method} ['lmerMod']"]
        given = {"data": self.fit.call.data_name} | argument_texts(self.fit.call.rows)
        shown = [name for name in ("data", "weights", "offset", "subset") if given.get(name)]
        return [*title, f"Formula: {self._formula()}", *(f"{name.capitalize():>7}: {given[name]}" for name in shown)]

    def _criteria(self, decimals: int) -> list[str]:
        fit = self.fit
        if self.is_reml:
            return [f"REML criterion at convergence: {format_number(round_to([fit.deviance], decimals)[0])}"]
        values = [fit.criterion(2), fit.criterion(math.log(fit.nobs)), fit.log_likelihood, fit.deviance]
        cells = [*format_numbers(round_to(values, decimals)), str(fit.df_residual)]
        return named_vector(["AIC", "BIC", "logLik", "-2*log(L)", "df.resid"], cells)

    def _random_part(self, digits: int, *, variances: bool) -> list[str]:
        groups = "; ".join(f"{label}, {count}" for label, count in self.groups.items())
        table = component_lines(self.components, self.sigma, digits, variances=variances)
        return ["Random effects:", *table, f"Number of obs: {self.fit.nobs}, groups:  {groups}"]

    def print_lines(self) -> list[str]:
        """What ``print`` shows."""
        estimates = self.fit.estimates
        kept = ~estimates.aliased
        fixed = ["No fixed effect coefficients"]
        if kept.any():
            cells = format_numbers(estimates.values[kept], DIGITS)
            fixed = ["Fixed Effects:", *named_vector(list(estimates.names[kept]), cells, 2)]
        return [*self._heading(False), *self._criteria(4), *self._random_part(DIGITS, variances=False), *fixed]

    def summary_lines(self, parts: SummaryParts, quartiles: Floats) -> list[str]:
        """The summary, down to its table of fixed effects."""
        digits = parts.digits or DIGITS
        has_df = "df" in parts.tests
        residuals = quartile_lines(zap_small(quartiles.tolist(), digits + 1), digits)
        fixed = ["No fixed effect coefficients"]
        if len(parts.tests):
            fixed = ["Fixed effects:", *stat_table(parts.tests, digits, estimates=2 + has_df, statistics=[2 + has_df])]
        return [
            *self._heading(has_df),
            "",
            *self._criteria(1),
            "",
            "Scaled residuals: ",
            *residuals,
            "",
            *self._random_part(digits, variances=True),
            "",
            *fixed,
        ]


def correlation_lines(correlation: pd.DataFrame) -> list[str]:
    """What is below the diagonal, under abbreviated names."""
    names = abbreviate(list(correlation.index), ROW_NAME)
    texts = np.char.mod("%.3f", correlation.round(3) + 0.0)
    width = max(map(len, texts.flat))
    below_diagonal = np.where(np.tri(len(names), k=-1, dtype=bool), np.char.rjust(texts, width), "")
    columns = below_diagonal[1:, :-1].T.tolist()
    return [
        "",
        "Correlation of Fixed Effects:",
        *matrix(names[1:], abbreviate(names, COLUMN_NAME)[:-1], columns, left=True),
    ]

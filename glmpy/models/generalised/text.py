"""R's printed text for a glm and for its summary, with the pieces that a linear model's text shares."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from glmpy.arrays import Positions
from glmpy.fit.contract import Fit
from glmpy.fit.records import SummaryParts
from glmpy.printing.layout import named_vector
from glmpy.printing.numbers import format_number, format_numbers, signif
from glmpy.printing.tables import coefficient_table

DIGITS = 4  # R's default for fits and summaries
MAX_PRINTED = 2000  # coefficients: more would bury the lines below them


def rounded(value: float, digits: int, missing: str = "NA") -> str:
    """A number to so many significant digits."""
    return format_number(signif(value, digits), missing=missing)


def _df(df: float) -> str:
    return str(df) if isinstance(df, int) else format_number(df, DIGITS)


def omitted_lines(fit: Fit) -> list[str]:
    """How many rows had missing values, if any did."""
    rows = fit.encoding.counts.omitted
    noun = "observations" if rows > 1 else "observation"
    return [f"  ({rows} {noun} deleted due to missingness)"] if rows else []


def quartile_lines(five_numbers: Sequence[float], digits: int) -> list[str]:
    """The residuals' extremes and quartiles, under R's names."""
    return named_vector(["Min", "1Q", "Median", "3Q", "Max"], format_numbers(five_numbers, digits))


def _printed(fit: Fit, items: str) -> tuple[Positions, list[str]]:
    """The coefficients to print, and what is said of the others."""
    schema = fit.schema
    lines = []
    shown = np.flatnonzero(schema.is_shown)
    if len(shown) > MAX_PRINTED:
        lines.append(f" [ reached 'max' / getOption(\"max.print\") -- omitted {len(shown) - MAX_PRINTED} {items} ]")
    factors = [schema.variables[label] for (label,) in schema.terms.fixed_effects]
    if factors:
        lines.append("Fixed effects: " + ", ".join(f"{own.label} ({len(own.levels)} levels)" for own in factors))
    return shown[:MAX_PRINTED], lines


def estimate_lines(fit: Fit) -> list[str]:
    """The coefficients under their names."""
    if not fit.schema.width:
        return ["No coefficients", ""]
    printed, last_lines = _printed(fit, "entries")
    cells = format_numbers(fit.estimates.reported[printed].tolist(), DIGITS)
    names = [fit.schema.names[j] for j in printed.tolist()]
    return ["Coefficients:", *(named_vector(names, cells, 2) if names else []), *last_lines, ""]


def coefficient_lines(fit: Fit, parts: SummaryParts) -> list[str]:
    """The table of coefficients, in which the aliased ones get a row of NA."""
    if not fit.schema.width:
        return ["No Coefficients"]
    aliased = fit.estimates.aliased
    values = np.full((len(aliased), parts.tests.shape[1]), np.nan)
    values[~aliased] = parts.tests.to_numpy()
    printed, last_lines = _printed(fit, "rows")
    table = pd.DataFrame(values[printed], fit.estimates.names[printed], parts.tests.columns)
    undefined = f" ({aliased.sum()} not defined because of singularities)" if aliased.any() else ""
    return [
        "Coefficients:" + undefined,
        *(coefficient_table(table, parts.digits or DIGITS) if len(table) else []),
        *last_lines,
    ]


def glm_lines(fit: Fit) -> list[str]:
    """What ``print`` shows of a glm."""
    return [
        *["", f"Call:  {fit.call}", ""],
        *estimate_lines(fit),
        *([] if fit.schema.width else [""]),
        f"Degrees of Freedom: {fit.df_null} Total (i.e. Null);  {_df(fit.df_residual)} Residual",
        *omitted_lines(fit),
        f"Null Deviance:\t    {rounded(fit.null_deviance, DIGITS, 'NaN')} ",
        f"Residual Deviance: {rounded(fit.deviance, DIGITS)} \tAIC: {rounded(fit.criterion(2), DIGITS)}",
    ]


def glm_summary_lines(fit: Fit, parts: SummaryParts, family: str) -> list[str]:
    """A glm's summary, down to its AIC."""
    digits = parts.digits or DIGITS
    dispersion = format_number(parts.dispersion, missing="NaN")
    deviances = format_numbers([fit.null_deviance, fit.deviance], max(5, digits + 1), "NaN")
    dfs = [_df(fit.df_null), _df(fit.df_residual)]
    width = max(map(len, dfs))
    return [
        *["", "Call:", str(fit.call), ""],
        *([] if fit.schema.width else [""]),
        *coefficient_lines(fit, parts),
        *["", f"(Dispersion parameter for {family} family taken to be {dispersion})", ""],
        f"    Null deviance: {deviances[0]}  on {dfs[0]:>{width}}  degrees of freedom",
        f"Residual deviance: {deviances[1]}  on {dfs[1]:>{width}}  degrees of freedom",
        *omitted_lines(fit),
        f"AIC: {format_number(fit.criterion(2), max(4, digits + 1))}",
    ]

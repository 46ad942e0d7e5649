"""R's printed text for a fit and for its summary, and glmpy's notes after it."""

from typing import Any

import numpy as np
import pandas as pd

from glmpy.distributions import pf
from glmpy.engine.rows import Block, Largest
from glmpy.fit import Fit
from glmpy.fitting import trouble
from glmpy.printing.layout import named_vector, note_lines
from glmpy.printing.numbers import format_c, format_number, format_numbers, format_p_values, signif, zap_small
from glmpy.printing.tables import coefficient_table

_METHODS = {
    "irls": "Fisher Scoring iterations",
    "firth": "iterations of Firth's method",
    "gd": "gradient descent (gd) iterations",
    "sgd": "stochastic gradient descent (sgd) passes",
}


def notes(fit: Fit) -> list[str]:
    """What glmpy has to say beyond R's text."""
    found, response, penalty = [], fit.encoding.response, fit.call.penalty
    if response.kind in ("text", "factor"):
        failure, success = response.levels
        found.append(f'the model is for the probability that {response.label} is "{success}", against "{failure}".')
    found += [f"{key} is counted in {unit}." for key, unit in fit.encoding.units.items() if _mentions(fit, key)]
    if fit.solution.method == "firth":
        found.append(
            "these are Firth's bias-reduced estimates. The tests are Wald's; confint profiles the penalised likelihood."
        )
    if penalty is not None and penalty.lam is None:
        found.append("the estimates are the posterior mode, and their errors are from the Laplace approximation.")
    elif penalty is not None:
        found.append(
            "ridge estimates are biased, so there are no tests. The errors are those of the matching normal prior."
        )
    if fit.solution.boundary:
        found.append("the optimum is on the boundary of the valid means, where Wald tests and intervals do not hold.")
    return [*found, message] if (message := trouble(fit)) else found


def _mentions(fit: Fit, key: str) -> bool:
    numeric = [fit.schema.terms.variables[k] for k, v in fit.schema.variables.items() if not v.levels]
    return key == fit.encoding.response.label or any(key in node.names() or "[[" in key for node in numeric)


def _omitted(fit: Fit) -> list[str]:
    rows = fit.encoding.omitted
    return [f"  ({rows} observation{'s' * (rows > 1)} deleted due to missingness)"] if rows else []


def _penalty(fit: Fit) -> list[str]:
    if fit.call.penalty is None:
        return []
    return [f"Penalty: {fit.call.penalty!r}", f"Effective degrees of freedom: {format_number(fit.edf, 4)}"]


def _df(df: float) -> str:
    return str(df) if isinstance(df, int) else format_number(df, 4)


def _rounded(value: float, digits: int, missing: str = "NA") -> str:
    return format_number(signif(value, digits), missing=missing)


def fit_text(fit: Fit, digits: int = 4) -> str:
    """What ``print(fit)`` shows."""
    is_lm = fit.call.kind == "lm"
    lines = ["", "Call:", str(fit.call), ""] if is_lm else ["", f"Call:  {fit.call}", ""]
    if len(fit.names):
        lines += ["Coefficients:", *named_vector(fit.schema.names, format_numbers(fit.coef.tolist(), digits), 2), ""]
    else:
        lines += ["No coefficients", ""] + [""] * (not is_lm)
    if not is_lm:
        lines += [
            f"Degrees of Freedom: {fit.df_null} Total (i.e. Null);  {_df(fit.df_residual)} Residual",
            *_omitted(fit),
            f"Null Deviance:\t    {_rounded(fit.null_deviance, digits, 'NaN')} ",
            f"Residual Deviance: {_rounded(fit.deviance, digits)} \tAIC: {_rounded(fit.aic, digits)}",
            *_penalty(fit),
        ]
    after = note_lines(notes(fit))
    return "\n".join(lines + [""] * (bool(after) and not is_lm) + after)


def _coefficients(summary: Any) -> list[str]:
    fit = summary.fit
    if not len(fit.names):
        return ["No Coefficients"]
    values = np.full((len(fit.names), summary.coefficients.shape[1]), np.nan)
    values[~fit.aliased] = summary.coefficients.to_numpy()
    undefined = f" ({fit.aliased.sum()} not defined because of singularities)" if fit.aliased.any() else ""
    table = pd.DataFrame(values, fit.names, summary.coefficients.columns)
    return ["Coefficients:" + undefined, *coefficient_table(table, summary.digits)]


def _weight_range(block: Block) -> tuple[Largest, Largest]:
    w = block.weights()
    return Largest(w.max()), Largest(-w.min())


def _linear(summary: Any) -> list[str]:
    fit, digits = summary.fit, summary.digits
    varies = fit.encoding.spec.weights and sum(end.value for end in fit.sample.rows.reduce(_weight_range))
    lines = ["Weighted Residuals:" if varies else "Residuals:"]
    if fit.df_residual:
        names, values = summary.residual_digest
        shown = zap_small(values.tolist(), digits + 1) if fit.df_residual > 5 else values
        lines += named_vector(names, format_numbers(shown, digits))
    else:
        lines.append(f"ALL {fit.rank} residuals are 0: no residual degrees of freedom!")
    lines += ["", *_coefficients(summary), ""]
    error = _rounded(summary.sigma, digits, "NaN")
    lines += [f"Residual standard error: {error} on {fit.df_residual} degrees of freedom", *_omitted(fit)]
    if (test := summary.fstatistic) is not None:
        value, slopes, rest = test.tolist()
        p = format_p_values([pf(value, slopes, rest, lower_tail=False)], digits)[0]
        shares = format_c(summary.r_squared, digits), format_c(summary.adj_r_squared, digits)
        lines += [
            "Multiple R-squared:  {},\tAdjusted R-squared:  {} ".format(*shares),
            f"F-statistic: {format_c(value, digits)} on {slopes:.0f} and {rest:.0f} DF,  p-value: {p}",
        ]
    return [*lines, ""]


def _generalised(summary: Any) -> list[str]:
    fit, digits = summary.fit, summary.digits
    deviances = format_numbers([fit.null_deviance, fit.deviance], max(5, digits + 1), "NaN")
    dfs = [_df(fit.df_null), _df(fit.df_residual)]
    dispersion = format_number(summary.dispersion, missing="NaN")
    lines = [""] * (not len(fit.names)) + _coefficients(summary)
    lines += ["", f"(Dispersion parameter for {fit.family.label} family taken to be {dispersion})", ""]
    for title, deviance, df in zip(("    Null", "Residual"), deviances, dfs):
        lines.append(f"{title} deviance: {deviance}  on {df.rjust(max(map(len, dfs)))}  degrees of freedom")
    lines += [*_omitted(fit), f"AIC: {format_number(fit.aic, max(4, digits + 1))}", *_penalty(fit), ""]
    lines += [f"Number of {_METHODS[fit.solution.method]}: {fit.iter}", ""]
    if fit.call.kind == "glm_nb":
        places = max(2 - int(np.floor(np.log10(fit.theta_se))), 0) if fit.theta_se > 0 else 0
        theta, error = (f"{x:.{places}f}" for x in (fit.theta, fit.theta_se))
        lines += ["", f"              Theta:  {theta} ", f"          Std. Err.:  {error} ", ""]
        lines += [f" 2 x log-likelihood:  {round(2 * fit.log_likelihood, 3):.{max(places, 3)}f} "]
    return lines


def summary_text(summary: Any) -> str:
    """What ``print(summary(fit))`` shows."""
    fit = summary.fit
    lines = ["", "Call:", str(fit.call), "", *(_linear if fit.call.kind == "lm" else _generalised)(summary)]
    remarks = notes(fit)
    if summary.supplied is not None:
        remarks.append("the standard errors and tests use the covariance that was given as vcov.")
    if fit.call.kind == "lm" and fit.df_residual and fit.deviance < 1e-28 * fit.problem.scale:
        remarks.append("this is an essentially perfect fit, so its errors and tests reflect only rounding.")
    return "\n".join(lines + [""] * bool(remarks and lines[-1]) + note_lines(remarks))

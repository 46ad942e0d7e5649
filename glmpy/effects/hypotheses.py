"""Tests of linear hypotheses, and functions of the coefficients, with the tables of car."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from glmpy.arguments import ColumnLike, Level, Number, Numbers, as_floats, as_list
from glmpy.arrays import Floats
from glmpy.effects.expressions import Expression
from glmpy.effects.quantities import Quantities
from glmpy.errors import GlmpyError, listing
from glmpy.fit.estimates import Estimates, wald_statistic
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import Need
from glmpy.inference.covariance import Covariance, covariance_of, partial_covariance
from glmpy.inference.intervals import limits_table
from glmpy.printing.layout import wrap_code
from glmpy.printing.numbers import format_number
from glmpy.printing.tables import AnovaTable, EstimatesTable
from glmpy.public import public
from glmpy.tails import critical_value, two_sided_p, wald_columns

STEP = 1e-3  # of a coefficient or of its standard error, whichever is less: the differences' error is its fourth power
LEAST_STEP = 1e-7  # of the coefficient, so that its rounding does not show


def _from_text(hypotheses: Sequence[str], names: list[str]) -> tuple[Floats, Floats]:
    rows, constants = [], []
    for hypothesis in hypotheses:
        sides = _sides(hypothesis, names)
        if len(sides) == 1:
            sides.append("0")
        forms = [Expression.of(side, names).linear_form(len(names)) for side in sides]
        for (left, left_constant), (right, right_constant) in pairwise(forms):
            rows.append(left - right)
            constants.append(right_constant - left_constant)
    return np.array(rows), np.array(constants)


def _sides(hypothesis: str, names: list[str]) -> list[str]:
    """What stands between its equals signs. One inside a name, as in ``ns(x, df = 3)1``, does not count."""
    masked = hypothesis
    for name in sorted((name for name in names if "=" in name), key=len, reverse=True):
        masked = re.sub(r"\s*".join(map(re.escape, "".join(name.split()))), lambda found: "_" * len(found[0]), masked)
    cuts = [(0, 0), *(found.span() for found in re.finditer("==?", masked)), (len(hypothesis), 0)]
    return [hypothesis[start:end].strip() for (_, start), (end, _) in pairwise(cuts)]


def _from_matrix(given: object, estimates: Estimates) -> Floats:
    matrix = np.atleast_2d(as_floats(given, "The hypothesis"))
    kept = ~estimates.aliased
    if matrix.ndim > 2 or matrix.shape[1] not in (len(kept), kept.sum()) or not np.isfinite(matrix).all():
        raise GlmpyError(f"A hypothesis matrix needs a finite column for each of {listing(estimates.names, 20)}.")
    full = np.zeros((len(matrix), len(kept)))
    full[:, kept | (matrix.shape[1] == len(kept))] = matrix
    return full


def _equation(weights: Floats, constant: float, names: list[str]) -> str:
    """With the spacing of car."""
    terms = []
    for weight, name in zip(weights, names):
        if weight:
            size = format_number(abs(weight), 10)
            terms.append(f"{'-' if weight < 0 else ' +'} {name if size == '1' else f'{size} {name}'}")
    left = " ".join(terms).removeprefix(" + ")
    sign = "- " if constant < 0 else ""
    return f"{left} = {sign}{format_number(abs(constant), 10)}"


def lack_of_errors(names: Iterable[str]) -> GlmpyError:
    """The refusal of a hypothesis about these coefficients."""
    return GlmpyError(f"The hypothesis needs coefficients with no standard error: {listing(names)}. See lrtest.")


def checked_wald_statistic(differences: Floats, covariance: Floats) -> float:
    """Wald's statistic, or a refusal if there is none."""
    statistic = wald_statistic(differences, covariance)
    if math.isnan(statistic):
        raise GlmpyError(
            "The hypotheses have a singular covariance: one follows from the others, or there are more of them than "
            "clusters. Leave some out."
        )
    return statistic


def _restriction_statistic(estimates: Estimates, matrix: Floats, constants: Floats, covariance: Floats) -> float:
    """Wald's statistic for ``matrix @ coefficients = constants``."""
    values, errors = Quantities.of(matrix @ estimates.values, matrix).estimated(estimates, covariance)
    if np.isnan(errors).any():
        is_needed = matrix[np.isnan(errors)].any(axis=0)
        raise lack_of_errors(estimates.names[estimates.lack_variance(covariance) & is_needed])
    covaried = matrix[:, estimates.covaried]
    return checked_wald_statistic(values - constants, covaried @ np.nan_to_num(covariance) @ covaried.T)


@public(aliases={"model": "fit", "vcov_": "vcov"})
def linearHypothesis(
    fit: AnyFitted,
    hypothesis_matrix: str | ColumnLike,
    rhs: Numbers | None = None,
    test: Literal["F", "Chisq"] | None = None,
    vcov: Covariance | None = None,
) -> AnovaTable:
    """Wald's test of linear hypotheses about the coefficients, as in car.

    Parameters
    ----------
    fit : Model
    hypothesis_matrix : str, list of str or matrix
        Equations such as ``"2*a - b = 1"``, in the coefficients' names as they print. One without ``=`` is
        tested against 0. A matrix has a column for each coefficient.
    rhs : array, optional
        What each row of a matrix equals; by default 0.
    test : {"F", "Chisq"}, optional
        By default F for `lm`, and otherwise Chisq.
    vcov : optional
        Another covariance, as for `coeftest`.

    Returns
    -------
    DataFrame
        It prints as R's table.

    Examples
    --------
    >>> fit = lm("mpg ~ wt + factor(cyl)", dataset("mtcars"))
    >>> round(float(linearHypothesis(fit, "factor(cyl)6 = factor(cyl)8")["Pr(>F)"].iloc[1]), 4)
    0.192
    """
    inner = unwrap(fit, "linearHypothesis", Need.OPTIMUM, Need.TESTS)
    estimates = inner.estimates
    names = list(estimates.names)
    texts = np.ravel(np.array(hypothesis_matrix, dtype=object)).tolist()
    if texts and all(isinstance(text, str) for text in texts):
        matrix, constants = _from_text(texts, names)
    else:
        matrix = _from_matrix(hypothesis_matrix, estimates)
        constants = np.zeros(len(matrix))
    if rhs is not None:
        if constants.any() or np.size(rhs) not in (1, len(matrix)) or not np.isfinite(np.ravel(rhs)).all():
            raise GlmpyError(f"rhs needs a number for each of the {len(matrix)} hypotheses, which must have none yet.")
        constants = constants + np.ravel(rhs)
    if not matrix.any(axis=1).all() or not len(matrix):
        raise GlmpyError("Each hypothesis must be about some coefficient.")
    statistic = _restriction_statistic(estimates, matrix, constants, partial_covariance(fit, vcov))
    df = len(matrix)
    left = inner.df_residual
    has_squares = math.isfinite(inner.robust_df)
    columns = {"Res.Df": np.array([left + df, left], dtype=float), "Df": np.array([np.nan, df])}
    if has_squares and vcov is None:
        rise = statistic * estimates.dispersion
        squares = {
            "RSS": inner.deviance + np.array([rise, 0]),
            "Df": columns.pop("Df"),
            "Sum of Sq": np.array([np.nan, rise]),
        }
        columns |= squares
    usual_test = "F" if has_squares else "Chisq"
    columns |= wald_columns(np.array([np.nan, statistic]), columns["Df"], test or usual_test, left)
    heading = [
        *["", "Linear hypothesis test:", *(_equation(*row, names) for row in zip(matrix, constants))],
        *["", "Model 1: restricted model", f"Model 2: {wrap_code(inner.formula)}", ""],
        *([] if vcov is None else ["Note: Coefficient covariance matrix supplied.", ""]),
    ]
    return AnovaTable.of(columns, ["1", "2"], "\n".join(heading))


@public(aliases={"object": "fit", "g_": "g", "vcov_": "vcov"})
def deltaMethod(
    fit: AnyFitted,
    g: str | Sequence[str],
    vcov: Covariance | None = None,
    *,
    parameterNames: Sequence[str] | None = None,
    constants: Mapping[str, float] | None = None,
    level: Level = 0.95,
    rhs: float | None = None,
) -> AnovaTable:
    """A function of the coefficients, with its standard error by the delta method and a normal interval.

    Parameters
    ----------
    fit : Model
    g : str or list of str
        An expression such as ``"-(Intercept) / wt"``, with the functions of a formula.
    vcov : optional
        Another covariance, as for `coeftest`.
    parameterNames : list of str, optional
        Other names for the coefficients, such as ``["b0", "b1"]``.
    constants : dict, optional
        Numbers that ``g`` names.
    level : float
    rhs : float, optional
        A value to test it against.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> deltaMethod(lm("mpg ~ wt + hp", dataset("mtcars")), "wt / hp")
          Estimate      SE   2.5 % 97.5 %
    wt/hp  122.048  50.097  23.860 220.24
    """
    estimates = unwrap(fit, "deltaMethod", Need.OPTIMUM, Need.INTERVALS).estimates
    names = list(estimates.names if parameterNames is None else parameterNames)
    if len(names) != len(estimates.names) or not g:
        raise GlmpyError(
            f"deltaMethod needs an expression, and any parameterNames for all of {listing(estimates.names)}."
        )
    known = {str(name): Number()(value, f"The constant {name}") for name, value in (constants or {}).items()}
    expressions = [Expression.of(text, names, known) for text in as_list(g)]
    covariance = covariance_of(fit, vcov)
    sizes = np.abs(estimates.values)
    scales = np.fmin(estimates.errors(), np.where(sizes > 0, sizes, np.inf))
    steps = np.maximum(STEP * np.where(np.isfinite(scales) & (scales > 0), scales, 1), LEAST_STEP * sizes)
    found = Quantities.of(
        np.array([own.at(estimates.values) for own in expressions]),
        np.array([own.gradient(estimates.values, steps) for own in expressions]),
    )
    values, errors = found.estimated(estimates, covariance)
    labels = [re.sub(r"\s*([/^])\s*", r"\1", own.text.replace("(Intercept)", "Intercept")) for own in expressions]
    limits = limits_table(values[:, None] + np.outer(errors, [-1, 1]) * critical_value(level), labels, level)
    columns = {"Estimate": values, "SE": errors} | {header: own.to_numpy() for header, own in limits.items()}
    if rhs is not None:
        with np.errstate(all="ignore"):
            z = (values - rhs) / errors
        columns |= {"Hypothesis": np.full(len(z), rhs), "z value": z, "Pr(>|z|)": two_sided_p(z, math.inf)}
    return EstimatesTable.of(columns, labels, "")

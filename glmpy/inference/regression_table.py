"""Several fits side by side."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

import numpy as np

from glmpy.arguments import Level, Whole, as_list
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.inference.covariance import Covariance, describe_covariance, partial_covariance
from glmpy.inference.intervals import limits_of
from glmpy.inference.several import (
    CoefficientKey,
    Fits,
    Patterns,
    coefficient_keys,
    fits_and_titles,
    matching,
    one_for_each,
    renamed,
)
from glmpy.inference.summary import summary_parts
from glmpy.printing import markup, regression
from glmpy.printing.regression import Cell, figure
from glmpy.public import public


class Rendered(str):
    """A table's source text, which a notebook shows as a table."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


class _Style(NamedTuple):
    digits: int
    thresholds: list[float]
    exponentiate: bool
    level: float | None  # of the intervals that stand in place of standard errors


def _cells(fit: AnyFitted, vcov: Covariance | None, style: _Style) -> dict[CoefficientKey, tuple[Cell, Cell]]:
    """Each coefficient's estimate, and its standard error or interval."""
    inner = unwrap(fit)
    covariance = None if vcov is None else partial_covariance(fit, vcov)
    kept = np.flatnonzero(~inner.estimates.aliased)
    tests = summary_parts(fit, vcov=covariance).tests.to_numpy()
    is_shown = inner.is_shown[kept]
    kept, tests = kept[is_shown], tests[is_shown]
    estimates = tests[:, 0]
    below = tests[:, 1:2]
    if style.level is not None:
        below = limits_of(fit, kept, style.level, covariance)
    if style.exponentiate:
        with np.errstate(over="ignore"):
            estimates = np.exp(estimates)
            below = np.exp(below) if style.level is not None else below * estimates[:, None]  # the delta method
    p_values = tests[:, 3] if tests.shape[1] > 2 else np.full(len(tests), np.nan)
    keys = coefficient_keys(inner)
    cells = {}
    for j, estimate, p, values in zip(kept, estimates, p_values, below):
        text = ", ".join(figure(value, style.digits) for value in values)
        stars = sum(p < threshold for threshold in style.thresholds)
        spread = Cell(f"({text})" if style.level is None else f"[{text}]", is_number=True)
        cells[keys[j]] = Cell(figure(estimate, style.digits), int(stars), is_number=True), spread
    return cells


def _statistics(fits: list[AnyFitted], digits: int) -> list[list[Cell]]:
    found = [unwrap(fit).statistics() for fit in fits]
    further = [unwrap(fit).further_estimates() for fit in fits]
    rows = []
    for title in dict.fromkeys(title for own in further for title in own):
        numbers = [own.get(title, "") for own in further]
        texts = [figure(own, digits) if isinstance(own, float) else str(own) for own in numbers]
        rows.append([Cell(title), *(Cell(text, is_number=True) for text in texts)])
    rows.append([Cell("Observations"), *(Cell(f"{own['nobs']:.15g}") for own in found)])
    for title, key in (("R-squared", "r_squared"), ("AIC", "AIC")):
        values = [own.get(key, math.nan) for own in found]
        if not all(map(math.isnan, values)):
            texts = ["" if math.isnan(value) else f"{value:.{digits}f}" for value in values]
            rows.append([Cell(title), *(Cell(text, is_number=True) for text in texts)])
    return rows


def _remarks(covariances: list[Covariance | None], style: _Style, notes: Patterns | None) -> list[str]:
    below = "Standard errors in parentheses."
    if style.level is not None:
        below = f"{100 * style.level:g}% intervals in brackets."
    remarks = [f"Exponentiated coefficients. {below}" if style.exponentiate else below]
    kinds = [describe_covariance(vcov) for vcov in covariances]
    for kind in dict.fromkeys(filter(None, kinds)):
        columns = [str(i + 1) for i, own in enumerate(kinds) if own == kind]
        noun = "columns" if len(columns) > 1 else "column"
        where = f" in {noun} {', '.join(columns)}" if len(columns) < len(kinds) else ""
        remarks.append(f"Errors are {kind}{where}.")
    return [*remarks, *as_list(notes)]


@public(aliases={"fmt": "digits"})
def regression_table(
    *fits: Fits,
    format: markup.Format = "text",
    names: Sequence[object] | None = None,
    digits: Annotated[int, Whole(0, 15)] = 3,
    vcov: Covariance | Sequence[Covariance | None] | None = None,
    keep: Patterns | None = None,
    omit: Patterns | None = None,
    rename: Mapping[str, str] | None = None,
    indicate: Mapping[str, Patterns] | None = None,
    exponentiate: bool = False,
    conf_int: bool | None = None,
    conf_level: Level = 0.95,
    stars: bool | Sequence[Level] = (0.05, 0.01, 0.001),
    notes: Patterns | None = None,
) -> Rendered:
    """Several fits side by side, as a journal sets them.

    Parameters
    ----------
    *fits : Model
        Or one list of fits, or one dict of fits by name.
    format : {"text", "markdown", "latex", "html"}
    names : list of str, optional
        The columns' titles.
    digits : int
        Decimal places. A number that they would show as zero gets more.
    vcov : optional
        Another covariance, as for `coeftest`, for every fit; or a list with one, or None, for each fit.
    keep, omit : str or list of str, optional
        Each is a coefficient, a term, a variable, or else a regular expression. ``keep`` also gives the order.
    rename : dict, optional
        New names for coefficients, for a factor in its coefficients' names, or for responses.
    indicate : dict, optional
        Rows that say Yes or No in place of coefficients, as in ``{"State effects": "state"}``.
    exponentiate : bool
        Give odds or rate ratios.
    conf_int : bool, optional
        Give the intervals of `confint` in place of standard errors. That is the default with ``exponentiate``.
    conf_level : float
    stars : list of float, or False
        A p-value gets a star for each of these that it is below.
    notes : str or list of str, optional
        Lines to add below those on the stars and the errors.

    Returns
    -------
    str
        The LaTeX needs no package.

    Examples
    --------
    >>> cars = dataset("mtcars")
    >>> fits = lm("mpg ~ wt", cars), lm("mpg ~ wt + factor(cyl)", cars)
    >>> regression_table(fits, digits=2, keep="wt", rename={"wt": "Weight"}, indicate={"Cylinder effects": "cyl"})
                           (1)        (2)
    ----------------  ---------  ---------
    Response              mpg        mpg
    Weight             -5.34***   -3.21***
                       (0.56)     (0.75)
    ----------------  ---------  ---------
    Cylinder effects      No        Yes
    Observations          32         32
    R-squared           0.75       0.84
    AIC               166.03     156.62
    ----------------  ---------  ---------
    * p < 0.05, ** p < 0.01, *** p < 0.001
    Standard errors in parentheses.
    """
    models, titles = fits_and_titles("regression_table", fits, names)
    thresholds = sorted({0.05, 0.01, 0.001} if stars is True else set(stars or ()), reverse=True)
    has_intervals = exponentiate if conf_int is None else conf_int
    style = _Style(digits, thresholds, exponentiate, conf_level if has_intervals else None)
    covariances = one_for_each(vcov, len(models))
    columns = [_cells(fit, own, style) for fit, own in zip(models, covariances)]
    keys = list(dict.fromkeys(key for column in columns for key in column))
    indicated = {str(title): matching(keys, patterns, "indicate") for title, patterns in (indicate or {}).items()}
    hidden = {*matching(keys, omit or [], "omit"), *(key for own in indicated.values() for key in own)}
    shown = [key for key in (keys if keep is None else matching(keys, keep, "keep")) if key not in hidden]
    responses = [unwrap(fit).encoding.response.label for fit in models]
    new_names = renamed(keys, rename or {}, responses)

    rows = [[Cell("Response"), *(Cell(str((rename or {}).get(own, own))) for own in responses)]]
    for key in shown:
        estimates, spreads = zip(*(column.get(key, (Cell(""), Cell(""))) for column in columns))
        rows += [[Cell(new_names[key]), *estimates], [Cell(""), *spreads]]
    footer = [
        [Cell(title), *(Cell("Yes" if column.keys() & set(own) else "No") for column in columns)]
        for title, own in indicated.items()
    ]
    parts = (
        titles,
        [rows, footer + _statistics(models, digits)],
        thresholds,
        _remarks(covariances, style, notes),
    )
    result = Rendered(regression.render(*parts, format))
    result.html = markup.without_mathematics(regression.render(*parts, "html"))
    return result

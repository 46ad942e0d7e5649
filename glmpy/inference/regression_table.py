"""Several fits side by side."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated

from glmpy.arguments import Whole
from glmpy.errors import GlmpyError
from glmpy.fit.fitted import AnyFitted, Fitted, unwrap
from glmpy.inference.covariance import Covariance
from glmpy.inference.summary import summary_parts
from glmpy.printing import markup
from glmpy.printing.numbers import stars
from glmpy.public import public


class Rendered(str):
    """A table's source text, which a notebook shows as a table."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


def _figure(value: float, digits: int) -> str:
    """Fixed decimals, unless they would show a number that is not zero as zero."""
    if math.isnan(value):
        return "NA"
    return f"{value:.{digits}f}" if value == 0 or abs(value) >= 10**-digits else f"{value:.1e}"


def _cells(fit: AnyFitted, vcov: Covariance | None, digits: int) -> dict[tuple[str, str, int], tuple[str, str]]:
    """Each coefficient's estimate and error, by its name and its term: two terms may give one name."""
    inner = unwrap(fit)
    term_of = {column: label for label, span in inner.schema.term_columns.items() for column in span}
    columns = inner.estimates.parameters.column[~inner.estimates.aliased]
    tests = summary_parts(fit, vcov=vcov).tests
    cells, seen = {}, Counter[tuple[str, str]]()
    for name, column, (estimate, error, *test) in zip(tests.index, columns, tests.to_numpy().tolist()):
        key = name, term_of.get(column, "")
        seen[key] += 1
        marks = stars(test[-1]) if test else ""
        cells[*key, seen[key]] = _figure(estimate, digits) + marks, f"({_figure(error, digits)})"
    return cells


def _one_for_each(vcov: object, fits: int) -> list[Covariance | None]:
    """Each fit's covariance. A function serves every fit, but a matrix belongs to one."""
    is_list = isinstance(vcov, list | tuple) and not (vcov and isinstance(vcov[0], list) and fits == 1)
    if is_list and isinstance(vcov, list | tuple) and len(vcov) == fits:
        return list(vcov)
    if is_list or not (vcov is None or callable(vcov) or fits == 1):
        raise GlmpyError(
            f"vcov must be a function such as vcovHC, or a list with a covariance for each of {fits} fits."
        )
    return [vcov] * fits  # type: ignore[list-item]


def _fits_and_titles(given: Sequence[object], names: Sequence[object] | None) -> tuple[list[AnyFitted], list[str]]:
    fits = list(given)
    if len(given) == 1 and isinstance(given[0], Mapping):
        names, fits = names or list(given[0]), list(given[0].values())
    elif len(given) == 1 and isinstance(given[0], list | tuple):
        fits = list(given[0])
    titles = [f"({i + 1})" for i in range(len(fits))] if names is None else list(map(str, names))
    checked = [fit for fit in fits if isinstance(fit, Fitted)]
    if not fits or not len(titles) == len(checked) == len(fits):
        raise GlmpyError('regression_table needs fits, and one name for each. Give the format by name: format="html".')
    return checked, titles


@public()
def regression_table(
    *fits: AnyFitted | Sequence[AnyFitted] | Mapping[str, AnyFitted],
    format: markup.Format = "text",
    names: Sequence[object] | None = None,
    digits: Annotated[int, Whole(0, 15)] = 3,
    vcov: Covariance | Sequence[Covariance | None] | None = None,
) -> Rendered:
    """Estimates and standard errors of several fits, side by side.

    Parameters
    ----------
    *fits : Model
        Or one list of fits, or one dict of fits by name.
    format : {"text", "markdown", "latex", "html"}
    names : list of str, optional
        The columns' titles.
    digits : int
        Decimal places.
    vcov : callable or list, optional
        A function such as `vcovHC`, for every fit; or a list with a matrix, a function or None for each fit.

    Returns
    -------
    str
        Stars are R's: ``***`` for p up to 0.001, ``**`` 0.01, ``*`` 0.05 and ``.`` 0.1.

    Examples
    --------
    >>> cars = dataset("mtcars")
    >>> regression_table(lm("mpg ~ wt", cars), lm("mpg ~ wt + hp", cars), digits=2)
                        (1)       (2)
    ------------   -------- ---------
    Response            mpg       mpg
    (Intercept)    37.29***  37.23***
                     (1.88)    (1.60)
    wt             -5.34***  -3.88***
                     (0.56)    (0.63)
    hp                        -0.03**
                            (9.0e-03)
    Observations         32        32
    R-squared          0.75      0.83
    AIC              166.03    156.65
    """
    models, titles = _fits_and_titles(fits, names)
    cells = [_cells(fit, own, digits) for fit, own in zip(models, _one_for_each(vcov, len(models)))]
    rows = [["Response", *(unwrap(fit).encoding.response.label for fit in models)]]
    for key in dict.fromkeys(key for column in cells for key in column):
        estimates, errors = zip(*(column.get(key, ("", "")) for column in cells))
        rows += [[key[0], *estimates], ["", *errors]]
    statistics = [unwrap(fit).statistics() for fit in models]
    rows.append(["Observations", *(f"{own['nobs']:.15g}" for own in statistics)])
    shares = [f"{own['r_squared']:.{digits}f}" if "r_squared" in own else "" for own in statistics]
    if any(shares):
        rows.append(["R-squared", *shares])
    rows.append(["AIC", *(_figure(own["AIC"], digits) for own in statistics)])
    result = Rendered(markup.render(["", *titles], rows, format))
    result.html = markup.without_mathematics(markup.render(["", *titles], rows, "html"))
    return result

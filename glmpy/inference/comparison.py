"""Several fits side by side."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from glmpy.arguments import choose, count
from glmpy.errors import GlmpyError
from glmpy.fit import Fit
from glmpy.inference.summary import summary
from glmpy.printing import markup
from glmpy.printing.numbers import stars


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


def regression_table(
    *fits: Any, format: str = "text", names: Sequence[str] | None = None, digits: int = 3, vcov: Any = None
) -> str:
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
    vcov : callable, optional
        Such as `vcovHC`, for the standard errors of every fit.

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
    if len(fits) == 1 and isinstance(fits[0], Mapping):
        names, fits = names or list(fits[0]), tuple(fits[0].values())
    elif len(fits) == 1 and isinstance(fits[0], list | tuple):
        fits = tuple(fits[0])
    titles = [f"({i + 1})" for i in range(len(fits))] if names is None else [str(name) for name in names]
    if not fits or len(titles) != len(fits) or not all(isinstance(fit, Fit) for fit in fits):
        raise GlmpyError('regression_table needs fits, and one name for each. Give the format by name: format="html".')
    format, digits = choose(format, markup.FORMATS, "format"), count(digits, "digits", least=0, most=15)
    summaries = [summary(fit, vcov=vcov) for fit in fits]
    tables = [dict(zip(s.coefficients.index, s.coefficients.to_numpy().tolist())) for s in summaries]
    rows = [["Response", *(fit.encoding.response.label for fit in fits)]]
    for term in dict.fromkeys(name for table in tables for name in table):
        found = [table.get(term) for table in tables]
        rows.append([term, *(_figure(f[0], digits) + (stars(f[3]) if f[3:] else "") if f else "" for f in found)])
        rows.append(["", *(f"({_figure(f[1], digits)})" if f else "" for f in found)])
    rows.append(["Observations", *(str(fit.encoding.size) for fit in fits)])
    if any(fit.call.kind == "lm" for fit in fits):
        rows.append(["R-squared", *(f"{s.r_squared:.{digits}f}" if s.fit.call.kind == "lm" else "" for s in summaries)])
    rows.append(["AIC", *(_figure(fit.aic, digits) for fit in fits)])
    result = Rendered(markup.render(["", *titles], rows, format))
    result.html = markup.without_mathematics(markup.render(["", *titles], rows, "html"))
    return result

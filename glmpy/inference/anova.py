"""Analysis of variance and of deviance: terms added in order, or several nested fits."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from glmpy.arguments import choose, number
from glmpy.arrays import Array
from glmpy.distributions import pchisq, pf
from glmpy.errors import GlmpyError, warn
from glmpy.fit import Fit
from glmpy.inference.guards import check_classical, check_comparable
from glmpy.inference.score import rao, rao_between
from glmpy.printing.layout import matrix, wrap_code
from glmpy.printing.numbers import format_numbers
from glmpy.printing.tables import Table
from glmpy.solvers.nearby import submodels


def choose_test(test: Any, *more: str) -> str:
    """One of none, F, Chisq and Rao. LRT and LR are other names for Chisq."""
    if test is None or test is False:
        return "none"
    name = choose(test, ("none", "F", "Chisq", "LRT", "LR", "Rao", *more), "test")
    return "Chisq" if name.startswith("LR") else name


def chi_squared(change: Array, df: Array) -> Array:
    """The p-value of a change, in either direction; NaN where no test is possible."""
    with np.errstate(invalid="ignore"):
        signed = change * np.sign(df)
        return np.where((df != 0) & (signed >= 0), pchisq(signed, np.abs(df), lower_tail=False), np.nan)


def f_test(change: Array, df: Array, scale: Any, scale_df: Any) -> tuple[Array, Array]:
    """The F statistic of a change, and its p-value."""
    with np.errstate(all="ignore"):
        ratio = change / df / scale
        ratio = np.where((df != 0) & (ratio >= 0), ratio, np.nan)
        if np.isinf(scale_df).all():
            return ratio, chi_squared(ratio * df, df)
        return ratio, pf(ratio, np.abs(df), scale_df, lower_tail=False)


def warn_of_f(fit: Fit) -> None:
    """An F test allows for a dispersion that these families do not have."""
    if fit.family.name in ("binomial", "poisson"):
        warn(f'An F test does not suit the {fit.family.name} family. Use test="Chisq", or quasi{fit.family.name}.')


def _drops(values: Any) -> Array:
    return np.concatenate([[np.nan], -np.diff(values)])


def _tested(columns: dict[str, Any], largest: Fit, test: Any, dispersion: float | None, scores: Any) -> dict[str, Any]:
    """Add a test of each row's change to a table's columns."""
    known = dispersion is not None or largest.call.dispersion_is_one
    scale = largest.dispersion if dispersion is None else number(dispersion, "dispersion", above=0)
    name = choose_test(("Chisq" if known else "F") if test is None else test, "Cp")
    left, remaining, df, change = (columns[key] for key in sorted(columns, key=_ROLES.__getitem__))
    if name == "F":
        warn_of_f(largest)
        columns["F"], columns["Pr(>F)"] = f_test(change, df, scale, np.inf if known else largest.df_residual)
    elif name == "Cp":
        columns["Cp"] = remaining + 2 * scale * (largest.encoding.size - left)
    elif name != "none":
        if name == "Rao":
            change = columns["Rao"] = np.array([np.nan, *scores()])
        columns["Pr(>Chi)"] = chi_squared(change / scale, df)
    return columns


_ROLES = {"Resid. Df": 0, "Res.Df": 0, "Resid. Dev": 1, "RSS": 1, "Df": 2, "Deviance": 3, "Sum of Sq": 3}


def _sequential(fit: Fit, test: Any, dispersion: float | None) -> Table:
    terms = fit.schema.terms
    subsets = [fit.schema.columns(terms.terms[:i]) for i in range(len(terms.terms) + 1)]
    smaller = submodels(fit.problem, fit.solution, subsets[:-1])
    deviance, rank = np.append(smaller.deviance, fit.deviance), np.append(smaller.rank, fit.rank)
    df, labels, response = -_drops(rank), terms.labels, fit.encoding.response.label
    change = np.where(df == 0, 0, np.maximum(_drops(deviance), 0))
    if fit.call.kind == "lm":
        shown = df > 0
        statistic, p = f_test(change[shown], df[shown], fit.dispersion, fit.df_residual)
        df, change = np.append(df[shown], fit.df_residual), np.append(change[shown], fit.deviance)
        with np.errstate(all="ignore"):
            columns = {"Df": df, "Sum Sq": change, "Mean Sq": change / df}
        columns |= {"F value": np.append(statistic, np.nan), "Pr(>F)": np.append(p, np.nan)}
        index = [label for label, keep in zip(labels, shown[1:]) if keep] + ["Residuals"]
        return Table.of(columns, index, f"Analysis of Variance Table\n\nResponse: {response}")
    columns = {"Df": df, "Deviance": change, "Resid. Df": fit.encoding.size - rank, "Resid. Dev": deviance}
    scores = (rao(fit.problem, *pair, terms.intercept) for pair in pairwise(subsets))
    heading = (
        f"Analysis of Deviance Table\n\nModel: {fit.family.label}, link: {fit.family.link}\n\n"
        f"Response: {response}\n\nTerms added sequentially (first to last)\n\n"
    )
    notes = ["theta is held at its estimate in the full model."] * (fit.call.kind == "glm_nb")
    return Table.of(_tested(columns, fit, test, dispersion, partial(list, scores)), ["NULL", *labels], heading, notes)


class _ShapeTable(Table):
    """MASS prints its comparison of negative binomial fits as a plain data frame."""

    def __repr__(self) -> str:
        cells = [format_numbers(c) if c.dtype.kind == "f" else c.tolist() for _, c in self.items()]
        cells = [[" " * len(text) if text.strip() == "NA" else text for text in column] for column in cells]
        return "\n".join([self.heading, *matrix(self.index.tolist(), self.columns.tolist(), cells)])


def _compare_shapes(fits: list[Fit]) -> Table:
    fits = sorted(fits, key=lambda fit: -fit.df_residual)
    left, twice = np.array([[fit.df_residual, 2 * fit.log_likelihood] for fit in fits]).T
    columns = {
        "Model": [fit.formula.partition(" ~ ")[2] for fit in fits],
        "theta": [fit.theta for fit in fits],
        "Resid. df": left,
        "   2 x log-lik.": twice,
        "Test": [""] + [f"{i} vs {i + 1}" for i in range(1, len(fits))],
        "   df": _drops(left),
        "LR stat.": -_drops(twice),
        "Pr(Chi)": chi_squared(-_drops(twice), _drops(left)),
    }
    table = _ShapeTable(columns, [str(i + 1) for i in range(len(fits))])
    table.heading = f"Likelihood ratio tests of Negative Binomial Models\n\nResponse: {fits[0].encoding.response.label}"
    return table


def _compare(fits: list[Fit], test: Any, dispersion: float | None) -> Table:
    check_comparable(fits)
    if all(fit.call.kind == "glm_nb" for fit in fits):
        return _compare_shapes(fits)
    if len({fit.family.variance for fit in fits}) > 1:
        raise GlmpyError("The fits have different families, so their deviances cannot be compared. Use AIC.")
    left, deviance = np.array([[fit.df_residual, fit.deviance] for fit in fits]).T
    is_lm = fits[0].call.kind == "lm"
    titles = ("Res.Df", "RSS", "Df", "Sum of Sq") if is_lm else ("Resid. Df", "Resid. Dev", "Df", "Deviance")
    columns = dict(zip(titles, (left, deviance, _drops(left), _drops(deviance))))
    scores = (rao_between(*pair) for pair in pairwise(fits))
    width = len(str(len(fits)))
    models = [f"Model {i + 1:{width}}: {wrap_code(fit.formula)}" for i, fit in enumerate(fits)]
    heading = "\n".join([f"Analysis of {'Variance' if is_lm else 'Deviance'} Table", "", *models])
    columns = _tested(columns, fits[int(np.argmin(left))], test, dispersion, partial(list, scores))
    return Table.of(columns, [str(i + 1) for i in range(len(fits))], heading)


def anova(fit: Fit, *others: Fit, test: Any = None, dispersion: float | None = None) -> Table:
    """Test one fit's terms in order, or compare several fits of the same rows.

    Parameters
    ----------
    fit, *others : Model
    test : {"Chisq", "LRT", "Rao", "F", "Cp", False}, optional
        By default, ``"Chisq"`` where the dispersion is known and ``"F"`` where it is estimated.
    dispersion : float, optional
        By default, that of the largest model.

    Returns
    -------
    DataFrame
        It prints as R's table.

    Examples
    --------
    >>> cars = dataset("mtcars")
    >>> anova(lm("mpg ~ wt", cars), lm("mpg ~ wt + qsec", cars))
    Analysis of Variance Table
    <BLANKLINE>
    Model 1: mpg ~ wt
    Model 2: mpg ~ wt + qsec
      Res.Df    RSS Df Sum of Sq      F Pr(>F)
    1     30 278.32
    2     29 195.46  1    82.858 12.293 0.0015 **
    ---
    Signif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1
    """
    for each in (fit, *others):
        check_classical(each, "anova")
    return _compare([fit, *others], test, dispersion) if others else _sequential(fit, test, dispersion)

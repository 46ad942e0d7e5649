"""Tests of single terms: `drop1`, `add1` and car's `Anova`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glmpy.arguments import choose, number
from glmpy.arrays import Array, Index
from glmpy.errors import GlmpyError, listing, warn
from glmpy.fit import Fit, pose
from glmpy.fitting import refit, same_rows, scope_again
from glmpy.formula.callers import caller_variables
from glmpy.formula.scope import Scope
from glmpy.formula.terms import Term, Terms, addable, droppable, expand, revise
from glmpy.inference.accessors import extractAIC, misfit
from glmpy.inference.anova import chi_squared, choose_test, f_test, warn_of_f
from glmpy.inference.guards import check_classical
from glmpy.inference.score import rao
from glmpy.printing.layout import wrap_code
from glmpy.printing.numbers import format_number
from glmpy.printing.tables import Table
from glmpy.solvers.irls import irls
from glmpy.solvers.measures import pearson_residuals
from glmpy.solvers.nearby import Scores, submodels
from glmpy.solvers.passes import factorise, needed, visit
from glmpy.solvers.problem import Point, Problem, terms_at

Columns = dict[str, Array]


def _changes(fit: Fit, found: Scores, sign: int, test: str, scale: float, k: float, scores: Any) -> Columns:
    """The table of a model, in the first row, and others that each drop (``sign`` 1) or add (-1) a term."""
    rows, is_lm = fit.encoding.size, fit.call.kind == "lm"
    deviance, rank = found
    deviance = np.where(rank == rank[0], deviance[0], deviance)  # not merely equal to rounding
    df, change = (np.concatenate([[np.nan], sign * rest]) for rest in (rank[0] - rank[1:], deviance[1:] - deviance[0]))
    change, dispersion = np.maximum(change, 0), scale or fit.dispersion
    loss = misfit(deviance, rows, scale) if fit.family.name == "gaussian" else deviance / dispersion
    with np.errstate(invalid="ignore"):
        criterion = loss - loss[0] + k * (rank - rank[0]) + extractAIC(fit, scale, k)[1]
        ratio = np.maximum(sign * (loss - loss[0]), 0) + 0 * df
    if is_lm:
        columns = {"Df": df, "Sum of Sq": change, "RSS": deviance, "Cp" if scale else "AIC": criterion}
    else:
        columns = {"Df": df, "Deviance": deviance} | ({"AIC": criterion} if fit.family.has_likelihood else {})
    if test == "F":
        warn_of_f(fit)
        larger = 0 if sign > 0 else slice(None)
        left = rows - rank[larger]
        with np.errstate(all="ignore"):
            columns["F value"], columns["Pr(>F)"] = f_test(change, df, deviance[larger] / left, left)
    elif test != "none":
        title = "LRT" if dispersion == 1 else "scaled dev."
        if test == "Rao":
            title = "Rao score" if dispersion == 1 else "scaled Rao sc."
            ratio = np.array([np.nan, *scores]) / (dispersion or np.nan)
        columns |= ({} if is_lm and test == "Chisq" else {title: ratio}) | {"Pr(>Chi)": chi_squared(ratio, df)}
    return columns


def _without(terms: Sequence[Term], *gone: Term) -> list[Term]:
    return [term for term in terms if term not in gone]


def deletions(fit: Fit, terms: Sequence[Term], test: str, scale: float, k: float) -> Columns:
    """The columns of `drop1`'s table."""
    schema = fit.schema
    subsets = [schema.columns(_without(schema.terms.terms, term)) for term in terms]
    deviance, rank = submodels(fit.problem, fit.solution, subsets)
    found = Scores(np.append(fit.deviance, deviance), np.append(fit.rank, rank))
    scores = (rao(fit.problem, subset, np.arange(len(fit.names)), schema.terms.intercept) for subset in subsets)
    return _changes(fit, found, 1, test, scale, k, scores)


def additions(
    fit: Fit, upper: Terms, terms: Sequence[Term], scope: Scope, test: str, scale: float, k: float
) -> Columns:
    """The columns of `add1`'s table. One design holds the model and all the candidates."""
    own = fit.schema.terms
    both = expand(own.text([*own.terms, *terms], upper.variables))
    sample = same_rows(fit, both, scope)
    if (rows := sample.encoding.size) != fit.encoding.size:
        warn(f"The new terms have missing values, so every model uses the {rows} of {fit.encoding.size} complete rows.")
        fit = refit(fit, own, scope, both.variables.values())
    schema, problem = sample.encoding.schema, pose(sample, fit.family, fit.call.options)
    base, coef = schema.columns(own.terms), np.zeros(problem.width)
    subsets = [schema.columns([*own.terms, term]) for term in terms]
    if problem.family.is_least_squares:
        parent = irls(problem)
    else:  # start from the fit, which is cheaper than the largest model and cannot be separated by it
        same = [schema.names[j] for j in base] == fit.schema.names  # candidates can change the coding
        coef[base] = fit.solution.coef if same else irls(problem.restrict(base)).coef
        triangle = needed(factorise(problem, visit(problem, Point(coef))))
        parent = replace(fit.solution, coef=coef, triangle=triangle)
    deviance, rank = submodels(problem, parent, subsets)
    found = Scores(np.append(fit.deviance, deviance), np.append(fit.rank, rank))
    return _changes(fit, found, -1, test, scale, k, (rao(problem, base, subset, own.intercept) for subset in subsets))


def scope_terms(fit: Fit, scope: Any) -> Terms:
    """The terms of a formula in which ``.`` is the fit's right-hand side, of a list of labels, or of another fit."""
    if isinstance(scope, Fit):
        return scope.schema.terms
    text = " + ".join(scope) or "1" if isinstance(scope, list | tuple) else scope
    return revise(fit.schema.terms, text)


def _table(fit: Fit, columns: Columns, terms: Sequence[Term], what: str, scale: float) -> Table:
    heading = f"Single term {what}\n\nModel:\n{wrap_code(fit.formula)}"
    heading += f"\n\nscale:  {format_number(scale)} \n" if scale else ""
    return Table.of(columns, ["<none>", *map(":".join, terms)], heading)


def check_criterion(scale: float, k: float) -> None:
    """Check the arguments that define an AIC."""
    number(scale, "scale", above=-1e-300), number(k, "k", above=-1e-300)


def drop1(fit: Fit, scope: Any = None, scale: float = 0, test: str = "none", k: float = 2) -> Table:
    """Drop each term in turn, on the fit's own rows.

    Parameters
    ----------
    fit : Model
    scope : str or list of str, optional
        The terms to try, such as ``"~ a + b"``. By default, all that no interaction contains.
    scale : float
        A known dispersion.
    test : {"none", "F", "Chisq", "LRT", "Rao"}
    k : float
        AIC's penalty for each coefficient.

    Returns
    -------
    DataFrame
        It prints as R's table.

    Examples
    --------
    >>> drop1(glm("am ~ wt + hp", dataset("mtcars"), "binomial"))
    Single term deletions
    <BLANKLINE>
    Model:
    am ~ wt + hp
           Df Deviance    AIC
    <none>      10.059 16.059
    wt      1   41.228 45.228
    hp      1   19.176 23.176
    """
    check_classical(fit, "drop1")
    check_criterion(scale, k)
    own = {frozenset(term): term for term in fit.schema.terms.terms}
    terms = droppable(fit.schema.terms.terms) if scope is None else scope_terms(fit, scope).terms
    if absent := [":".join(term) for term in terms if frozenset(term) not in own]:
        raise GlmpyError(f"The model has no term {listing(absent)}. Its terms are {listing(fit.schema.terms.labels)}.")
    terms = [own[frozenset(term)] for term in terms]
    return _table(fit, deletions(fit, terms, choose_test(test), scale, k), terms, "deletions", scale)


def add1(
    fit: Fit,
    scope: Any,
    scale: float = 0,
    test: str = "none",
    k: float = 2,
    *,
    data: Any = None,
    env: Mapping[str, Any] | None = None,
) -> Table:
    """Add each term in turn, on the fit's own rows.

    Parameters
    ----------
    fit : Model
    scope : str or list of str
        The largest model, such as ``"~ . + a + b"`` or ``"~ .^2"``. A term is tried once its margins are in.
    scale, test, k
        As for `drop1`.
    data : table, optional
        The fit's table, which a fit that was loaded from a pickle lacks.
    env : dict, optional
        Variables to use in place of the caller's scope.

    Returns
    -------
    DataFrame
        It prints as R's table.

    Examples
    --------
    >>> add1(lm("mpg ~ wt", dataset("mtcars")), "~ . + hp + drat")["AIC"].round(2).to_dict()
    {'<none>': 73.22, 'hp': 63.84, 'drat': 74.16}
    """
    check_classical(fit, "add1")
    check_criterion(scale, k)
    upper = scope_terms(fit, scope)
    if not (terms := addable(fit.schema.terms.terms, upper.terms)):
        raise GlmpyError('scope has no term to add. Name some, as in "~ . + x".')
    columns = additions(fit, upper, terms, scope_again(fit, caller_variables(env), data), choose_test(test), scale, k)
    return _table(fit, columns, terms, "additions", scale)


def _pairs(fit: Fit, third: bool, with_intercept: bool) -> tuple[list[str], list[tuple[Index, Index]]]:
    """For each term, the columns of the models without and with it."""
    schema, terms, pairs = fit.schema, fit.schema.terms.terms, []
    for term in terms:
        relatives = [other for other in terms if not third and set(term) < set(other)]
        pairs.append((schema.columns(_without(terms, term, *relatives)), schema.columns(_without(terms, *relatives))))
    if third and with_intercept and schema.terms.intercept:
        return ["(Intercept)", *schema.terms.labels], [(schema.columns(terms)[1:], schema.columns(terms)), *pairs]
    return schema.terms.labels, pairs


def _final_pearson(problem: Problem, coef: Array) -> float:
    family, point = problem.family, Point(coef)
    return problem.rows.reduce(lambda b: float(np.sum(pearson_residuals(family, b, terms_at(family, point, b)) ** 2)))


def Anova(fit: Fit, type: int | str = 2, test_statistic: str | None = None, *, test: str | None = None) -> Table:
    """Type II or III tests of each term, as car's ``Anova``.

    Parameters
    ----------
    fit : Model
    type : {2, 3, "II", "III"}
        Type II tests a term after all that do not contain it. Type III tests it after all others, which
        with interactions makes sense only for contrasts such as ``contr.sum``.
    test_statistic, test : {"LR", "F", "Wald", "Rao"}, optional
        Two names for one argument. `lm` always gets F tests; a glm gets ``"LR"`` by default.

    Returns
    -------
    DataFrame
        It prints as R's table.

    Examples
    --------
    >>> Anova(glm("am ~ wt + hp", dataset("mtcars"), "binomial"))["LR Chisq"].round(3).to_dict()
    {'wt': 31.168, 'hp': 9.117}
    """
    check_classical(fit, "Anova")
    third, is_lm = choose(str(type), ("2", "3", "II", "III"), "type") in ("3", "III"), fit.call.kind == "lm"
    name = "F" if is_lm else choose_test(test_statistic or test or "LR", "Wald")
    if third and fit.aliased.any():
        raise GlmpyError(
            f"Type III tests are not defined with aliased coefficients: {listing(fit.names[fit.aliased])}."
        )
    labels, pairs = _pairs(fit, third, is_lm or name == "Wald")
    distinct = {columns.tobytes(): columns for pair in pairs for columns in pair}
    found = submodels(fit.problem, fit.solution, list(distinct.values()), name == "Wald")
    place = {key: i for i, key in enumerate(distinct)}
    small, large = ([place[pair[side].tobytes()] for pair in pairs] for side in (0, 1))
    df = (found.rank[large] - found.rank[small]).astype(float)
    change = np.where(df > 0, np.maximum(found.deviance[small] - found.deviance[large], 0), np.nan)
    heading = "Anova Table" if is_lm else "Analysis of Deviance Table"
    heading += f" (Type {'III' if third else 'II'} tests)\n\nResponse: {fit.encoding.response.label}"
    if name == "F":
        error = fit.deviance if is_lm else _final_pearson(fit.problem, fit.solution.coef)
        statistic, p = f_test(change, df, error / (fit.df_residual or np.nan), fit.df_residual)
        values = zip((change, df, statistic, p), (error, fit.df_residual, np.nan, np.nan))
        columns = dict(zip(("Sum Sq", "Df", "F value", "Pr(>F)"), (np.append(*pair) for pair in values)))
        heading += "" if is_lm else "\nError estimate based on Pearson residuals \n"
        return Table.of(columns, [*labels, "Residuals"], heading)
    if name == "Rao":
        change = np.array([rao(fit.problem, *pair, fit.schema.terms.intercept) for pair in pairs])
    change = change / fit.dispersion
    columns = (
        {"Df": df, "Chisq": change} if name == "Wald" else {"Rao" if name == "Rao" else "LR Chisq": change, "Df": df}
    )
    return Table.of(columns | {"Pr(>Chisq)": chi_squared(change, df)}, labels, heading)

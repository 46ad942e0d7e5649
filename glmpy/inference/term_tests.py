"""Tests of single terms: `drop1`, `add1` and car's `Anova`.

Each smaller or larger model is the one that a direct fit would give, whose factors may be coded otherwise. Only a
term that an interaction contains is tested by removing its columns, since a direct fit would put them back.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from glmpy.arguments import NonNegative, TableLike, Variables
from glmpy.arrays import Floats
from glmpy.design.sample import Sample
from glmpy.design.schema import Layout, Schema
from glmpy.errors import GlmpyError, listing, warn
from glmpy.fit.contract import Fit
from glmpy.fit.estimates import wald_statistic
from glmpy.fit.fitted import AnyFitted, Fitted, unwrap
from glmpy.fit.fitting import fit_other_terms, same_rows, scope_again
from glmpy.fit.needs import CLASSICAL
from glmpy.fit.records import Columns
from glmpy.formula.callers import caller_variables
from glmpy.formula.scope import Scope
from glmpy.formula.terms import Term, Terms, addable, droppable, revise
from glmpy.inference.anova import score_tests, usual_name
from glmpy.inference.covariance import Covariance, covariance_of
from glmpy.printing.layout import wrap_code
from glmpy.printing.numbers import format_number
from glmpy.printing.tables import AnovaTable
from glmpy.public import public
from glmpy.tails import wald_columns

TermTest: TypeAlias = Literal["none", "F", "Chisq", "LRT", "LR", "Rao", False]
TermScope: TypeAlias = str | Sequence[str] | AnyFitted


class Criterion(NamedTuple):
    """How models that differ by one term are judged."""

    test: str
    scale: float
    k: float

    @classmethod
    def of(cls, test: TermTest, scale: float, k: float) -> "Criterion":
        """From the arguments of `drop1`."""
        return cls(usual_name(test) or "none", scale, k)


def _without_columns(layout: Layout, gone: Sequence[Term]) -> Layout:
    return tuple(term for term in layout if term.labels not in gone)


def _refitted_without(schema: Schema, gone: Sequence[Term]) -> Layout:
    return schema.layout_of([term for term in schema.terms.terms if term not in gone])


def _without(schema: Schema, terms: Sequence[Term]) -> list[Layout]:
    """The model without each of some terms."""
    free = set(droppable(schema.terms.terms))

    def without(term: Term) -> Layout:
        return _refitted_without(schema, [term]) if term in free else _without_columns(schema.layout, [term])

    return list(map(without, terms))


def _single_terms(fit: Fit, pairs: list[tuple[Layout, Layout]], sample: Sample, criterion: Criterion) -> Columns:
    own = fit.schema.layout
    others = [small if large == own else large for small, large in pairs]
    models = fit.submodels([own, *others], sample)
    return fit.analysis().single_terms(models, score_tests(fit, pairs, sample), *criterion)


def deletions(fit: Fit, terms: Sequence[Term], criterion: Criterion) -> Columns:
    """The columns of `drop1`'s table."""
    pairs = [(smaller, fit.schema.layout) for smaller in _without(fit.schema, terms)]
    return _single_terms(fit, pairs, fit.sample, criterion)


def additions(fit: Fit, upper: Terms, terms: Sequence[Term], scope: Scope, criterion: Criterion) -> Columns:
    """The columns of `add1`'s table."""
    own = fit.schema.terms
    new_variables = {label: upper.variables[label] for term in terms for label in term}
    every_term = replace(own, variables=own.variables | new_variables, terms=(*own.terms, *terms))
    sample = same_rows(fit, every_term, scope)
    if sample.size != fit.sample.size:
        counts = f"{sample.size} of {fit.sample.size}"
        warn(f"The new terms have missing values, so every model uses the {counts} complete rows.")
        fit = fit_other_terms(fit, own, scope, new_variables.values())
    pairs = [(fit.schema.layout, sample.encoding.schema.layout_of([*own.terms, term])) for term in terms]
    return _single_terms(fit, pairs, sample, criterion)


def scope_terms(fit: Fit, scope: TermScope) -> Terms:
    """The terms of a formula in which ``.`` is the fit's right-hand side, of a list of labels, or of another fit."""
    if isinstance(scope, Fitted):
        return unwrap(scope).schema.terms
    return revise(fit.schema.terms, scope if isinstance(scope, str) else " + ".join(scope) or "1")


def _table(fit: Fit, columns: Columns, terms: Sequence[Term], what: str, scale: float) -> AnovaTable:
    heading = f"Single term {what}\n\nModel:\n{wrap_code(fit.formula)}"
    if scale:
        heading += f"\n\nscale:  {format_number(scale)} \n"
    return AnovaTable.of(columns, ["<none>", *map(":".join, terms)], heading)


@public()
def drop1(
    fit: AnyFitted, scope: TermScope | None = None, scale: NonNegative = 0, test: TermTest = "none", k: NonNegative = 2
) -> AnovaTable:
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
    inner = unwrap(fit, "drop1", *CLASSICAL)
    model = inner.schema.terms
    own = {frozenset(term): term for term in model.terms}
    wanted = droppable(model.terms) if scope is None else scope_terms(inner, scope).terms
    absent = [":".join(term) for term in wanted if frozenset(term) not in own]
    if absent:
        raise GlmpyError(f"The model has no term {listing(absent)}. Its terms are {listing(model.labels)}.")
    terms = [own[frozenset(term)] for term in wanted]
    return _table(inner, deletions(inner, terms, Criterion.of(test, scale, k)), terms, "deletions", scale)


@public()
def add1(
    fit: AnyFitted,
    scope: TermScope,
    scale: NonNegative = 0,
    test: TermTest = "none",
    k: NonNegative = 2,
    *,
    data: TableLike | None = None,
    env: Variables | None = None,
) -> AnovaTable:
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
    inner = unwrap(fit, "add1", *CLASSICAL)
    upper = scope_terms(inner, scope)
    terms = addable(inner.schema.terms.terms, upper.terms)
    if not terms:
        raise GlmpyError('scope has no term to add. Name some, as in "~ . + x".')
    variables = scope_again(inner, caller_variables(env), data)
    columns = additions(inner, upper, terms, variables, Criterion.of(test, scale, k))
    return _table(inner, columns, terms, "additions", scale)


def _relatives(term: Term, terms: Sequence[Term]) -> list[Term]:
    """The interactions that contain a term."""
    return [other for other in terms if len(other) > len(term) and set(term) < set(other)]


def _layout_pairs(schema: Schema, terms: Sequence[Term], kind: str) -> list[tuple[Layout, Layout]]:
    """For each term, the models without and with it."""
    if kind == "III":
        return [(smaller, schema.layout) for smaller in _without(schema, terms)]
    relatives = [_relatives(term, terms) for term in terms]
    return [
        (_refitted_without(schema, [term, *above]), _refitted_without(schema, above))
        for term, above in zip(terms, relatives)
    ]


def _deviance_changes(fit: Fit, pairs: list[tuple[Layout, Layout]]) -> tuple[Floats, Floats]:
    distinct = {layout: None for pair in pairs for layout in pair}
    place = {layout: i for i, layout in enumerate(distinct)}
    models = fit.submodels(list(distinct), fit.sample)
    small, large = ([place[pair[side]] for pair in pairs] for side in (0, 1))
    return models.deviance[small] - models.deviance[large], (models.rank[large] - models.rank[small]).astype(float)


def _wald_changes(fit: Fit, terms: Sequence[Term], kind: str, covariance: Floats) -> tuple[Floats, Floats]:
    """For each term, what its parameters add to the Wald statistic of the interactions that contain it."""
    estimates, schema = fit.estimates, fit.schema

    def test(gone: Sequence[Term]) -> tuple[float, int]:
        tested = estimates.in_columns(schema.columns(tuple(term for term in schema.layout if term.labels in gone)))
        tested = tested[~estimates.aliased[tested]]
        return wald_statistic(estimates.values[tested], covariance[np.ix_(tested, tested)]), len(tested)

    above = [_relatives(term, terms) if kind == "II" else [] for term in terms]
    changes = [np.subtract(test([term, *relatives]), test(relatives)) for term, relatives in zip(terms, above)]
    statistics, df = np.reshape(changes, (len(terms), 2)).T
    return statistics, df


def _under_covariance(fit: Fit, kind: str, wanted: str | None, covariance: Floats) -> AnovaTable:
    """`Anova`'s table of Wald tests under another covariance."""
    if wanted not in (None, "Wald", "Chisq", "F"):
        raise GlmpyError(f'A test of type "{wanted}" does not use a covariance. Leave out test_statistic, or vcov.')
    terms = [term.labels for term in fit.schema.layout if term.labels or kind == "III"]
    labels = [":".join(term) or "(Intercept)" for term in terms]
    statistics, df = _wald_changes(fit, terms, kind, covariance)
    is_f = wanted == "F" or (wanted is None and math.isfinite(fit.robust_df))
    columns = {"Df": df} | wald_columns(statistics, df, "F" if is_f else "Chisq", fit.df_residual)
    if is_f:
        columns = {name: np.append(own, fit.df_residual if name == "Df" else np.nan) for name, own in columns.items()}
        labels = [*labels, "Residuals"]
    heading = f"Analysis of Deviance Table (Type {kind} tests)\n\nResponse: {fit.encoding.response.label}"
    return AnovaTable.of(columns, labels, heading)


@public(aliases={"test": "test_statistic", "mod": "fit", "vcov_": "vcov"})
def Anova(
    fit: AnyFitted,
    type: Literal[2, 3, "II", "III", "2", "3"] = 2,
    test_statistic: Literal["LR", "LRT", "Chisq", "F", "Wald", "Rao"] | None = None,
    vcov: Covariance | None = None,
) -> AnovaTable:
    """Type II or III tests of each term, as car's ``Anova``.

    Parameters
    ----------
    fit : Model
    type : {2, 3, "II", "III"}
        Type II tests a term after all that do not contain it. Type III tests it after all others, which
        with interactions makes sense only for contrasts such as ``contr.sum``.
    test_statistic : {"LR", "F", "Wald", "Rao"}, optional
        ``test`` is another name for it. `lm` always gets F tests; a glm gets ``"LR"`` by default.
    vcov : optional
        Another covariance, as for `coeftest`. The tests are then Wald's, as F tests for `lm`.

    Returns
    -------
    DataFrame
        It prints as R's table.

    Examples
    --------
    >>> Anova(glm("am ~ wt + hp", dataset("mtcars"), "binomial"))["LR Chisq"].round(3).to_dict()
    {'wt': 31.168, 'hp': 9.117}
    """
    inner = unwrap(fit, "Anova", *CLASSICAL)
    estimates = inner.estimates
    schema = inner.schema
    analysis = inner.analysis()
    kind = "III" if type in (3, "3", "III") else "II"
    if kind == "III" and estimates.aliased.any():
        aliased = listing(estimates.names[estimates.aliased])
        raise GlmpyError(f"Type III tests are not defined with aliased coefficients: {aliased}.")
    if vcov is not None:
        return _under_covariance(inner, kind, test_statistic, covariance_of(fit, vcov))
    test, tests_intercept = analysis.term_test(usual_name(test_statistic))
    terms = [term.labels for term in schema.layout if term.labels or (kind == "III" and tests_intercept)]
    if test == "Wald":
        changes, df = _wald_changes(inner, terms, kind, estimates.covariance())
    else:
        pairs = _layout_pairs(schema, terms, kind)
        changes, df = _deviance_changes(inner, pairs)
        if test == "Rao":
            changes = np.array(score_tests(inner, pairs, inner.sample)())
    labels = [":".join(term) or "(Intercept)" for term in terms]
    return analysis.each_term(labels, np.where(df > 0, np.maximum(changes, 0), np.nan), df, test, kind)

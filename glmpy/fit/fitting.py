"""From a call to a fit, and from a fit to the same call again."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from glmpy.arguments import TableLike, Variables
from glmpy.design.frame import Specification
from glmpy.design.response import ResponseRule
from glmpy.design.row_arguments import RowArguments, contrasts_in
from glmpy.design.sample import LocalSample, Sample
from glmpy.errors import GlmpyError, warn
from glmpy.fit.call import Call
from glmpy.fit.contract import Estimator, Fit
from glmpy.formula.callers import caller_variables, name_of
from glmpy.formula.conversion import same
from glmpy.formula.formulas import Formula, as_formula, terms_of
from glmpy.formula.scope import Scope
from glmpy.formula.syntax import Node, name_node
from glmpy.formula.tables import Table
from glmpy.formula.terms import Terms
from glmpy.limits import check_square

_COMPLETE = name_node("(complete)")


def sample_of(spec: Specification, rule: ResponseRule, scope: Scope) -> Sample:
    """Evaluate and encode a model, in memory or on Dask."""
    spec = rule.adapted(spec)
    if scope.table is None or scope.table.lazy is None:
        return LocalSample.of(spec, rule, scope)
    from glmpy.design.distributed import DaskSample  # here, since Dask is an extra

    return DaskSample.of(spec, rule, scope)


def _fit_and_warn(call: Call[Any], sample: Sample, table: Table | None) -> Fit:
    if not call.estimator.grammar.has_fixed_effects:  # only such a model can do without a square matrix
        check_square(sample.encoding.schema.width, call.estimator.function)
    fit: Fit = call.estimator.fit(call, sample, table)
    if not isinstance(sample, LocalSample):
        _ = fit.estimates  # cached now, so that prediction needs no cluster
    for message, category in fit.warnings():
        warn(message, category)
    return fit


def fit_call(call: Call[Any], scope: Scope) -> Fit:
    """Fit a call to the variables of a scope."""
    spec = call.rows.specification(terms_of(call.formula, scope.table, call.estimator.grammar), scope)
    sample = sample_of(spec, call.estimator.response_rule, scope)
    rows = call.rows.without_dask_columns()
    return _fit_and_warn(call if rows is call.rows else replace(call, rows=rows), sample, scope.table)


def fit_model(
    estimator: Estimator, formula: Formula, data: TableLike | None, rows: RowArguments, env: Variables | None
) -> Fit:
    """What every model's function does with its arguments."""
    variables = caller_variables(env)
    call = Call(estimator, as_formula(formula), rows, name_of(data, variables))
    return fit_call(call, Scope(None if data is None else Table.snapshot(data), variables))


def differing_column(sample: LocalSample, table: Table) -> str | None:
    """The first column that the model uses and that is not the same in another table."""
    offered = Scope(table, {})
    for name in sorted(sample.columns & set(sample.captured)):
        is_there = table.lazy is None and offered.is_column(name)
        if not (is_there and same(offered.variable(name), sample.captured[name])):
            return name
    return None


def scope_again(fit: Fit, env: Variables, data: TableLike | None = None) -> Scope:
    """The fit's own variables, then its table's. ``data`` stands in for a table that a pickle left out."""
    sample = fit.sample
    table = fit.table if data is None else Table.snapshot(data)
    sample.check_is_whole()
    scope = Scope(table, env, sample.captured)
    scope.columns = set(sample.columns)
    scope.owners = fit.encoding.owners
    if not isinstance(sample, LocalSample):
        if table is None:
            raise GlmpyError("A pickle does not hold a Dask table. Pass it as data=.")
        return scope
    scope.index = sample.frame.index
    column = None if data is None or table is None else differing_column(sample, table)
    if column is not None:
        raise GlmpyError(f"data is not the table of the fit: its column '{column}' differs. Use update().")
    return scope


def same_rows(fit: Fit, terms: Terms, scope: Scope, also_needed: Iterable[Node] = ()) -> Sample:
    """Other terms on the fit's rows, less any at which a new variable is missing."""
    spec = fit.encoding.spec
    if not isinstance(fit.sample, LocalSample):
        also_needed = (*spec.also_needed, *spec.terms.variables.values(), *also_needed)
    elif fit.sample.frame.complete is not None:
        # One variable stands for all that dropped rows, which a pickle need not hold.
        frame = fit.sample.frame
        stand_in = np.full(frame.size, np.nan)
        stand_in[frame.rows] = 0
        scope.used[_COMPLETE.name] = stand_in
        also_needed = (_COMPLETE, *also_needed)
    spec = replace(spec, terms=terms, also_needed=tuple(also_needed), contrasts=contrasts_in(spec.contrasts, terms))
    return sample_of(spec, fit.encoding.rule, scope)


def fit_other_terms(fit: Fit, terms: Terms, scope: Scope, also_needed: Iterable[Node] = ()) -> Fit:
    """A direct fit of other terms to the fit's rows."""
    call = fit.call if terms is fit.schema.terms else fit.call.with_terms(terms)
    return _fit_and_warn(call, same_rows(fit, terms, scope, also_needed), scope.table)

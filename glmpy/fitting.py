"""From a call to a fit, and from a fit to the same call again."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from glmpy.arguments import choose, count, number
from glmpy.arrays import Array
from glmpy.design.frame import ROW_ARGUMENTS, Spec
from glmpy.design.model import LocalSample, Sample
from glmpy.design.response import fractional
from glmpy.errors import ConvergenceWarning, GlmpyError, SeparationWarning, listing, warn
from glmpy.families.family import Family
from glmpy.fit import Call, Fit, pose
from glmpy.formula.conversion import same
from glmpy.formula.functions.contrasts import as_contrast
from glmpy.formula.scope import Scope
from glmpy.formula.syntax import Node, parse
from glmpy.formula.syntax import name_node as name
from glmpy.formula.tables import Table, library
from glmpy.formula.terms import Terms, expand, has_dot, sides
from glmpy.solvers.firth import firth
from glmpy.solvers.gradient import Descent, descend
from glmpy.solvers.irls import irls
from glmpy.solvers.negative_binomial import fit_theta
from glmpy.solvers.penalty import Penalty, penalised
from glmpy.solvers.problem import Problem, Solution

F = TypeVar("F", bound=Fit)
_COMPLETE = name("(complete)")


def checked(options: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments that were given, checked, and copied where the caller could edit them later."""
    given = {key: value for key, value in options.items() if value is not None}
    control = given.pop("control", {})
    if not isinstance(control, Mapping) or not set(control) <= {"epsilon", "maxit"}:
        raise GlmpyError('control must be a dict such as {"epsilon": 1e-10, "maxit": 50}.')
    given = {**control, **given}
    for key, value in given.items():
        if key == "epsilon":
            given[key] = number(value, key, above=0)
        elif key in ("maxit", "seed"):
            given[key] = count(value, key, least=int(key == "maxit"))
        elif key == "na_action":
            given[key] = choose(str(value).removeprefix("na.").removeprefix("na_"), ("omit", "exclude", "fail"), key)
        elif key == "method" and not isinstance(value, Descent):
            given[key] = choose(getattr(value, "__name__", value), ("irls", "gd", "sgd", "firth"), key)
        elif key in ("penalty", "prior"):
            if not isinstance(value, Penalty) or {"penalty", "prior"} <= set(given):
                raise GlmpyError("Give either penalty=ridge(lam) or prior=normal_prior(variance).")
        elif key == "contrasts" and not isinstance(value, Mapping):
            raise GlmpyError('contrasts must be a dict such as {"tension": "contr.sum"}.')
        elif not isinstance(value, str) and library(value) != "dask":
            given[key] = value.copy(deep=False) if isinstance(value, pd.Series) else deepcopy(value)
    for key, default in (("na_action", "omit"), ("method", "irls")):
        if given.get(key) == default:
            del given[key]
    return given


def by_label(key: str, value: Any, index: pd.Index | None) -> Any:
    """Match a Series to the data's rows by label, and turn an Index given as a subset into positions."""
    if value is ...:
        raise GlmpyError(f"{key} was a Dask column of the old table. Pass {key}= again.")
    if isinstance(value, pd.Series) and key == "subset" and value.dtype.kind in "iuf":
        return value.to_numpy()
    if index is None or not isinstance(value, pd.Series | pd.Index):
        return value
    if isinstance(value, pd.Index):
        if key != "subset" or value.dtype.kind == "b":
            return value
        if index.is_unique and (positions := index.get_indexer(value)).min(initial=0) >= 0:
            return positions
    elif value.index.equals(index):
        return value
    elif value.index.is_unique and index.isin(value.index).all():
        return value.reindex(index)
    raise GlmpyError(f"The labels of {key} do not match the data's index. To match by position, pass .to_numpy().")


def terms_of(formula: str, table: Table | None) -> Terms:
    """Expand a formula, in which ``.`` stands for the table's columns that the response does not use."""
    left = sides(formula)[0]
    if table is None or not has_dot(formula):
        return expand(formula)
    nodes = list(left.walk()) if left else []
    members = [node.args[-1].name for node in nodes if node.kind == "index" and node.args[-1].kind == "string"]
    mentioned = [*(node.name for node in nodes if node.kind == "name"), *members]
    taken = {*map(table.find, mentioned), *(f"({key})" for key in ROW_ARGUMENTS)}
    removed = {table.find(key): key for key in sides(formula)[1].names()}  # keep the formula's own spelling
    return expand(formula, tuple(removed.get(column, column) for column in table.names if column not in taken))


def sample_of(spec: Spec, family: Family, scope: Scope) -> Sample:
    """Evaluate and encode a model, in memory or on Dask."""
    if scope.table is None or scope.table.lazy is None:
        return LocalSample.of(spec, family, scope)
    from glmpy.design.distributed import DaskSample  # here, since Dask is an extra

    return DaskSample.of(spec, family, scope)


def _start(call: Call, names: list[str]) -> Array | None:
    if (start := call.options.get("start")) is None:
        return None
    try:
        by_name = isinstance(start, Mapping) or (isinstance(start, pd.Series) and set(start.index) == set(names))
        values = np.array([start[key] for key in names] if by_name else start, dtype=float).ravel()
    except (KeyError, TypeError, ValueError):
        values = np.empty(len(names) + 1)
    if len(values) != len(names) or np.isinf(values).any():
        raise GlmpyError(f"start needs {len(names)} finite numbers, one for each of {listing(names)}.")
    return np.nan_to_num(values)  # an aliased coefficient of an earlier fit


def solve(problem: Problem, call: Call, intercept: bool, start: Array | None = None) -> Solution:
    """Solve a problem by the call's method, with its penalty."""
    method = call.options.get("method", "irls")
    method = Descent(method) if method in ("gd", "sgd") else method

    def run(posed: Problem) -> Solution:
        if isinstance(method, Descent) and posed.width:
            return descend(posed, method, start, call.options.get("seed"), intercept)
        return firth(posed, start) if method == "firth" else irls(posed, start)

    if call.penalty is None:
        return run(problem)
    return penalised(problem, call.penalty, intercept, call.dispersion_is_one, run)


def fit_sample(cls: type[F], call: Call, sample: Sample, table: Table | None) -> F:
    """Fit rows that are already encoded."""
    schema, family, error = sample.encoding.schema, call.family, np.nan
    problem, start = pose(sample, family, call.options), _start(call, schema.names)
    counts = family.name in ("binomial", "poisson", "negative.binomial")
    if counts and problem.rows.reduce(partial(fractional, family)):
        what = "#successes in a binomial glm! For proportions, give the totals as weights."
        warn("non-integer " + (what if family.is_binomial else f"counts in a {family.name} glm. Try quasipoisson."))
    if call.kind == "glm_nb":
        problem, solution, error = fit_theta(problem, start)
    else:
        solution = solve(problem, call, schema.terms.intercept, start)
    fit = cls(call, problem.family, sample, solution, table, error)
    vars(fit)["problem"] = problem
    if not isinstance(sample, LocalSample):
        _ = fit.dispersion  # so that prediction needs no cluster
    if message := trouble(fit):
        warn(message, ConvergenceWarning if solution.separation is None else SeparationWarning)
    return fit


def trouble(fit: Fit) -> str | None:
    """Why a fit is not at the one finite optimum, and the way out."""
    if fit.solution.separation is not None:
        ends = [f"{key} to {'+' if sign > 0 else '-'}Inf" for key, sign in fit.separation.items()]
        runaways = ", ".join(ends[:10]) + f" and {len(ends) - 10} more" * (len(ends) > 10)
        logistic = fit.family.name == "binomial" and fit.family.link.name == "logit"
        cause = "The data are separated" if fit.family.is_binomial else "Some cells have only zeros"
        way = 'method="firth" or ' if logistic else ""
        return (
            f"{cause}: the likelihood keeps rising as these coefficients run off: {runaways}. "
            "They have no finite estimate, standard error or p-value, but predictions still work. "
            f"Use {way}penalty=ridge(lam), merge rare levels, or test with drop1()."
        )
    if fit.theta_unbounded:
        return 'theta has no finite estimate, since the counts are not overdispersed. Use family="poisson".'
    if fit.converged and fit.solution.rival is not None:
        deviance, coef = fit.solution.rival
        return (
            f"This link gives the deviance several optima. Beside this one, {fit.deviance:.6g}, there is a lower one, "
            f"{deviance:.6g}: see it with start=[{', '.join(f'{b:.6g}' for b in coef)}], or try another link."
        )
    if fit.converged:
        return None
    advice = {"irls": "Raise maxit if you set it; otherwise no finite optimum may exist, so try another link."}
    return (
        f"The fit did not converge: {fit.solution.method} stopped short of the optimum after {fit.iter} "
        f"iteration(s), so it has no valid standard errors. "
        + advice.get(fit.solution.method, "Raise maxit, or leave the learning rate to glmpy.")
    )


def fit_call(cls: type[F], call: Call, scope: Scope) -> F:
    """Fit a call to the variables of a scope."""
    nodes, arrays, options, table = dict[str, Any](), {}, dict(call.options), scope.table
    for key in ROW_ARGUMENTS:
        if isinstance(value := options.get(key), str):
            nodes[key] = parse(value)
        elif value is not None:
            nodes[key] = name(label := f"({key})")._replace(text=label)
            if table and table.lazy is not None and (library(value) == "dask" or label in table.names):
                if library(value) == "dask":
                    table = scope.table = Table(table.lazy.assign(**{label: value}))
                options[key] = ...
            elif table and table.lazy is not None:
                raise GlmpyError(f"With a Dask table, {key} must be an expression in its columns, or a Dask Series.")
            elif label not in scope.kept:
                arrays[label] = by_label(key, value, scope.index)
    scope.env = ChainMap(arrays, scope.env)  # type: ignore[arg-type]
    contrasts = {_label(key): as_contrast(spec) for key, spec in options.get("contrasts", {}).items()}
    terms = terms_of(call.formula, table)
    spec = Spec(terms, **nodes, na_action=options.get("na_action", "omit"), contrasts=contrasts)
    return fit_sample(cls, replace(call, options=options), sample_of(spec, call.family, scope), table)


def _label(key: Any) -> str:
    try:
        return parse(str(key)).text
    except GlmpyError:
        return name(str(key)).text


def scope_again(fit: Fit, env: Mapping[str, Any], data: Any = None) -> Scope:
    """The fit's own variables, then its table's. ``data`` stands in for a table that a pickle left out."""
    sample = fit.sample
    scope = Scope(fit.table if data is None else Table(data), env, sample.captured)
    scope.columns, scope.owners = set(sample.columns), fit.encoding.owners
    if isinstance(sample, LocalSample):
        scope.index = sample.frame.index
        if data is not None and scope.table:
            offered = Scope(scope.table, {})
            for key in sorted(sample.columns & set(sample.captured)):
                if scope.table.lazy is not None or not same(offered.variable(key), sample.captured[key]):
                    raise GlmpyError(f"data is not the table of the fit: its column '{key}' differs. Use update().")
    elif scope.table is None:
        raise GlmpyError("A pickle does not hold a Dask table. Pass it as data=.")
    return scope


def same_rows(fit: Fit, terms: Terms, scope: Scope, also: Iterable[Node] = ()) -> Sample:
    """Other terms on the fit's rows, less any at which a new variable is missing."""
    spec = fit.encoding.spec
    if not isinstance(fit.sample, LocalSample):
        also = (*spec.also, *spec.terms.variables.values(), *also)
    elif (frame := fit.sample.frame).complete is not None:
        # One variable stands for all that dropped rows, which a pickle need not hold.
        scope.used[_COMPLETE.name] = np.where(np.bincount(np.asarray(frame.rows), minlength=frame.size), 0.0, np.nan)
        also = (_COMPLETE, *also)
    spec = replace(spec, terms=terms, also=tuple(also), contrasts=contrasts_for(spec.contrasts, terms))
    return sample_of(spec, fit.call.family, scope)


def contrasts_for(contrasts: Mapping[str, Any], terms: Terms) -> dict[str, Any]:
    """The contrasts of the factors that are among some terms."""
    used = {label for term in terms.terms for label in term}
    return {key: value for key, value in contrasts.items() if _label(key) in used}


def refit(fit: F, terms: Terms, scope: Scope, also: Iterable[Node] = ()) -> F:
    """A direct fit of other terms to the fit's rows."""
    sample = same_rows(fit, terms, scope, also)
    call = fit.call if terms is fit.schema.terms else with_terms(fit.call, terms)
    return fit_sample(type(fit), call, sample, scope.table)


def with_terms(call: Call, terms: Terms) -> Call:
    """A call with other terms, less the arguments that were for the old ones."""
    options = {key: value for key, value in call.options.items() if key not in ("start", "contrasts")}
    if contrasts := contrasts_for(call.options.get("contrasts", {}), terms):
        options["contrasts"] = contrasts
    return replace(call, formula=terms.text(), options=options)

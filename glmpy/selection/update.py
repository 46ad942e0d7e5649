"""A fit's call again, with changes."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from glmpy.design.frame import ROW_ARGUMENTS
from glmpy.errors import GlmpyError, listing, suggest
from glmpy.families.catalog import as_family, negative_binomial
from glmpy.fitting import F, checked, fit_call, scope_again, with_terms
from glmpy.formula.callers import caller_variables
from glmpy.formula.callers import name_of as name_in
from glmpy.formula.scope import Scope
from glmpy.formula.tables import Table
from glmpy.formula.terms import revise

_SHARED = (*ROW_ARGUMENTS, "na_action", "contrasts")
_ARGUMENTS = {
    "lm": _SHARED,
    "glm_nb": (*_SHARED, "link"),
    "glm": (*_SHARED, "family", "start", "epsilon", "maxit", "control", "method", "penalty", "prior", "seed"),
}


def update(
    fit: F, formula: str | None = None, data: Any = None, *, env: Mapping[str, Any] | None = None, **changes: Any
) -> F:
    """Fit again with another formula or other arguments. As in R, the rows are chosen anew.

    Parameters
    ----------
    fit : Model
    formula : str, optional
        A ``.`` stands for the old side, as in ``". ~ . - x"``, ``"~ . + z"`` or ``"log(.) ~ ."``.
    data : table, optional
    env : dict, optional
        Where to find new names, in place of the caller's scope.
    **changes
        Any argument of the fit's function. None takes an argument away.

    Returns
    -------
    Model

    Examples
    --------
    >>> fit = lm("mpg ~ wt + hp", dataset("mtcars"))
    >>> update(fit, "log(.) ~ . - hp + qsec").formula
    'log(mpg) ~ wt + qsec'
    """
    call, variables = fit.call, caller_variables(env)
    for key in changes.keys() - set(allowed := _ARGUMENTS[call.kind]):
        raise GlmpyError(f"{call.kind} has no argument '{key}'.{suggest(key, allowed)} It has {listing(allowed, 20)}.")
    if formula is not None:
        call = with_terms(call, revise(fit.schema.terms, formula))
    elif data is None and fit.table is None and fit.sample.columns:
        call = replace(call, formula=fit.schema.terms.text())  # a pickle has only the variables of its terms
    if "family" in changes:
        call = replace(call, family=as_family(changes.pop("family")))
    if "link" in changes:
        call = replace(call, family=negative_binomial(1, changes.pop("link")))
    options = {key: value for key, value in call.options.items() if key not in changes}
    if changes.get("penalty") or changes.get("prior"):
        options = {key: value for key, value in options.items() if key not in ("penalty", "prior")}
    call = replace(call, options=options | checked(changes))
    arrays = {f"({key})" for key in ROW_ARGUMENTS if key in changes or data is not None}
    captured = {key: value for key, value in fit.sample.captured.items() if key not in arrays}
    if data is None:
        scope = scope_again(fit, variables)
        scope.kept = captured
    else:
        outside = {key: value for key, value in captured.items() if key not in fit.sample.columns}
        scope = Scope(Table.snapshot(data), ChainMap(outside, variables))  # type: ignore[arg-type]
        call = replace(call, data_name=name_in(data, variables))
    return fit_call(type(fit), call, scope)

"""A fit's call again, with changes."""

from collections import ChainMap
from dataclasses import replace

from glmpy.arguments import TableLike, Variables
from glmpy.design.row_arguments import PER_ROW
from glmpy.fit.fitted import F, unwrap
from glmpy.fit.fitting import fit_call, scope_again
from glmpy.formula.callers import caller_variables, name_of
from glmpy.formula.formulas import Formula, as_formula
from glmpy.formula.scope import Scope
from glmpy.formula.tables import Table
from glmpy.formula.terms import revise
from glmpy.public import public


@public(aliases={"formula_": "formula"})
def update(
    fit: F,
    formula: Formula | None = None,
    data: TableLike | None = None,
    *,
    env: Variables | None = None,
    **changes: object,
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
    inner, variables = unwrap(fit), caller_variables(env)
    call, sample = inner.call, inner.sample
    if formula is not None:
        call = call.with_terms(revise(inner.schema.terms, as_formula(formula)))
    elif data is None and inner.table is None and sample.columns:
        call = replace(call, formula=inner.schema.terms.text())  # a pickle has only the variables of its terms
    before = call.rows
    call = call.updated(changes)

    # Arrays that were given as arguments are matched to the rows again if either has changed.
    stale = {
        f"({name})" for name in PER_ROW if data is not None or getattr(call.rows, name) is not getattr(before, name)
    }
    captured = {key: value for key, value in sample.captured.items() if key not in stale}
    if data is None:
        scope = scope_again(inner, variables)
        scope.kept = captured
    else:
        outside = {key: value for key, value in captured.items() if key not in sample.columns}
        scope = Scope(Table.snapshot(data), ChainMap(outside, variables))  # type: ignore[arg-type]
        call = replace(call, data_name=name_of(data, variables))
    return type(fit)(fit_call(call, scope))

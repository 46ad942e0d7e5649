"""Stepwise search by AIC."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmpy.arguments import choose, count
from glmpy.errors import GlmpyError, listing, warn
from glmpy.fit import Fit
from glmpy.fitting import F, refit, same_rows, scope_again
from glmpy.formula.callers import caller_variables
from glmpy.formula.terms import Terms, addable, droppable, expand
from glmpy.inference.accessors import extractAIC
from glmpy.inference.anova import choose_test
from glmpy.inference.guards import check_classical
from glmpy.inference.marginal import additions, check_criterion, deletions, scope_terms
from glmpy.printing.layout import wrap_code
from glmpy.printing.numbers import format_number, round_to
from glmpy.printing.tables import anova_table
from glmpy.progress import progress


def _bounds(fit: Fit, scope: Any) -> tuple[Terms, Terms]:
    """The smallest and the largest model."""
    given = scope if isinstance(scope, Mapping) else {"upper": "~ ." if scope is None else scope}
    if not set(given) <= {"lower", "upper"}:
        raise GlmpyError('scope must be a formula, or a dict such as {"lower": "~ x", "upper": "~ .^2"}.')
    lower, upper = scope_terms(fit, given.get("lower", "~ 1")), scope_terms(fit, given.get("upper", "~ 1"))
    own = set(map(frozenset, fit.schema.terms.terms))
    if absent := [":".join(term) for term in lower.terms if frozenset(term) not in own]:
        raise GlmpyError(f"The lower scope has {listing(absent)}, which the model lacks. Start from a model with it.")
    return lower, upper


def _announce(title: str, fit: Fit, aic: float) -> None:
    print(f"{title}  AIC={format_number(round_to([aic], 2)[0])}\n{wrap_code(fit.formula)}\n")


def step(
    fit: F,
    scope: Any = None,
    scale: float = 0,
    direction: str | None = None,
    trace: int = 1,
    steps: int = 1000,
    k: float = 2,
    *,
    test: str = "none",
    data: Any = None,
    env: Mapping[str, Any] | None = None,
) -> F:
    """Choose a model by AIC, one term at a time. ``stepAIC`` is the same function.

    Every model is fitted to the same rows: those of ``fit`` that are complete for the whole scope.

    Parameters
    ----------
    fit : Model
    scope : str, Model or dict, optional
        The largest model, or ``{"lower": ..., "upper": ...}``. A ``.`` stands for the fit's terms.
    scale, test, k
        As for `drop1`. ``k=np.log(nobs(fit))`` gives BIC.
    direction : {"both", "backward", "forward"}, optional
        By default ``"both"`` with a scope, and ``"backward"`` without.
    trace : int
        0 prints nothing.
    steps : int
        The most steps to take.
    data, env
        As for `add1`.

    Returns
    -------
    Model
        Its ``path`` is R's ``$anova``: one row for each step.

    Examples
    --------
    >>> best = step(lm("mpg ~ .", dataset("mtcars")), trace=0)
    >>> best.formula, best.path["Step"].tolist()[:3]
    ('mpg ~ wt + qsec + am', ['', '- cyl', '- vs'])
    """
    check_classical(fit, "step")
    check_criterion(scale, k)
    way = choose(direction or ("backward" if scope is None else "both"), ("both", "backward", "forward"), "direction")
    (lower, upper), test = _bounds(fit, scope), choose_test(test)
    variables = scope_again(fit, caller_variables(env), data)
    if way != "backward" and (new := [n for key, n in upper.variables.items() if key not in fit.encoding.spec.nodes]):
        rows = same_rows(fit, fit.schema.terms, variables, new).encoding.size
        if rows != fit.encoding.size:
            warn(f"The scope has missing values, so every model uses the {rows} of {fit.encoding.size} complete rows.")
            fit = refit(fit, fit.schema.terms, variables, new)
    aic = extractAIC(fit, scale, k)[1]
    if not np.isfinite(aic):
        cause = "it fits perfectly" if aic < 0 else f"the {fit.family.name} family gives these data no likelihood"
        raise GlmpyError(f"step needs a finite AIC, but {cause}. Use drop1 with an F test.")
    path = [("", fit.df_residual, fit.deviance, aic)]
    if trace:
        _announce("Start:", fit, aic)
    with progress("Stepping") as advance:
        for _ in range(count(steps, "steps", least=0)):
            terms = fit.schema.terms
            drops = droppable(terms.terms, lower.terms) if way != "forward" else []
            adds = addable(terms.terms, upper.terms) if way != "backward" else []
            if not drops and not adds:
                break
            moves = [(sign, term) for sign, group in (("-", drops), ("+", adds)) for term in group]
            table = deletions(fit, drops, test, scale, k)
            if len(idle := np.flatnonzero(table["Df"] == 0)):
                best = idle[-1]  # a term with only aliased columns goes at once
            else:
                if adds:
                    more = additions(fit, upper, adds, variables, test, scale, k)
                    table = {key: np.append(column, more[key][1:]) for key, column in table.items()}
                # Equal models differ by rounding, which must not reorder them.
                order = np.argsort(np.round(table["Cp" if "Cp" in table else "AIC"] - aic, 9), kind="stable")
                best = (order := order[table["Df"][order] != 0])[0]
                if trace:
                    labels = ["<none>", *(f"{sign} {':'.join(term)}" for sign, term in moves)]
                    print("\n".join(anova_table(pd.DataFrame(table, labels).iloc[order])))
            if not best:
                break
            sign, term = moves[best - 1]
            chosen = [other for other in terms.terms if other != term] if sign == "-" else [*terms.terms, term]
            after = refit(fit, expand(expand(terms.text(chosen, upper.variables)).text()), variables)
            fit, before, aic = after, aic, extractAIC(after, scale, k)[1]
            path.append((f"{sign} {':'.join(term)}", fit.df_residual, fit.deviance, aic))
            if trace:
                _announce("\nStep:", fit, aic)
            if aic >= before + 1e-7:  # the table held the dispersion fixed, and the refit did not: R stops here
                break
            advance()
    taken = pd.DataFrame(path, columns=["Step", "Resid. Df", "Resid. Dev", "AIC"])
    taken.insert(1, "Df", taken["Resid. Df"].diff())
    taken.insert(2, "Deviance", taken["Resid. Dev"].diff().abs())
    return replace(fit, path=taken)


stepAIC = step

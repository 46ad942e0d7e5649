"""Stepwise search by AIC."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import CountFromZero, NonNegative, TableLike, Variables
from glmpy.arrays import Floats, Mask
from glmpy.errors import GlmpyError, listing, warn
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import F, unwrap
from glmpy.fit.fitting import fit_other_terms, same_rows, scope_again
from glmpy.fit.needs import CLASSICAL
from glmpy.fit.records import Columns
from glmpy.formula.callers import caller_variables
from glmpy.formula.scope import Scope
from glmpy.formula.terms import Term, Terms, addable, droppable, expand
from glmpy.inference.term_tests import Criterion, TermScope, TermTest, additions, deletions, scope_terms
from glmpy.printing.layout import for_console, wrap_code
from glmpy.printing.numbers import format_number, round_to
from glmpy.printing.tables import anova_table
from glmpy.progress import progress
from glmpy.public import kind_of, public

TIE_DECIMALS = 9  # equal models differ in AIC by rounding, which must not reorder them
AIC_RISE = 1e-7  # as in R, the search ends at a step whose own fit has an AIC this much higher

Direction: TypeAlias = Literal["both", "backward", "forward"]


class _Move(NamedTuple):
    sign: str
    term: Term

    def __str__(self) -> str:
        return f"{self.sign} {':'.join(self.term)}"


def _criteria(table: Columns) -> Floats:
    return table["Cp" if "Cp" in table else "AIC"]


def _changes_nothing(table: Columns) -> Mask:
    """The rows of terms whose columns are all aliased. The first column counts parameters."""
    return (next(iter(table.values())) == 0) & (_criteria(table) == _criteria(table)[0])


@dataclass(frozen=True)
class _Search:
    lower: Terms
    upper: Terms
    direction: Direction
    criterion: Criterion
    variables: Scope
    trace: bool

    def aic(self, fit: Fit) -> float:
        return fit.step_criterion(self.criterion.scale, self.criterion.k)

    def announce(self, title: str, fit: Fit) -> None:
        if self.trace:
            aic = format_number(round_to([self.aic(fit)], 2)[0])
            print(for_console([f"{title}  AIC={aic}", wrap_code(fit.formula), ""]))

    def on_complete_rows(self, fit: Fit) -> Fit:
        """The fit on those of its rows that every model in the scope can use."""
        new = [node for label, node in self.upper.variables.items() if label not in fit.encoding.spec.nodes]
        if self.direction == "backward" or not new:
            return fit
        rows = same_rows(fit, fit.schema.terms, self.variables, new).size
        if rows == fit.sample.size:
            return fit
        warn(f"The scope has missing values, so every model uses the {rows} of {fit.sample.size} complete rows.")
        return fit_other_terms(fit, fit.schema.terms, self.variables, new)

    def best_move(self, fit: Fit) -> _Move | None:
        """The move that lowers the AIC most, if any does."""
        terms = fit.schema.terms.terms
        drops = [] if self.direction == "forward" else droppable(terms, self.lower.terms)
        adds = [] if self.direction == "backward" else addable(terms, self.upper.terms)
        if not (drops or adds):
            return None
        moves = [None, *(_Move("-", term) for term in drops), *(_Move("+", term) for term in adds)]
        table = deletions(fit, drops, self.criterion)
        wholly_aliased = np.flatnonzero(_changes_nothing(table))
        if len(wholly_aliased):
            return moves[wholly_aliased[-1]]
        if adds:
            added = additions(fit, self.upper, adds, self.variables, self.criterion)
            table = {header: np.append(column, added[header][1:]) for header, column in table.items()}
        criteria = _criteria(table)
        order = np.argsort(np.round(criteria - criteria[0], TIE_DECIMALS), kind="stable")
        order = order[~_changes_nothing(table)[order]]
        if self.trace:
            labels = [str(move or "<none>") for move in moves]
            print(for_console(anova_table(pd.DataFrame(table, labels).iloc[order])))
        return moves[order[0]]

    def moved(self, fit: Fit, move: _Move) -> Fit:
        """The direct fit after a move."""
        own = fit.schema.terms
        terms = [term for term in own.terms if term != move.term] if move.sign == "-" else [*own.terms, move.term]
        in_order_of_degree = expand(own.text(terms, self.upper.variables), None, own.grammar).text()
        return fit_other_terms(fit, expand(in_order_of_degree, None, own.grammar), self.variables)


def _bounds(fit: Fit, scope: TermScope | Mapping[str, TermScope] | None) -> tuple[Terms, Terms]:
    """The smallest and the largest model."""
    if scope is None:
        scope = "~ ."
    given = scope if isinstance(scope, Mapping) else {"upper": scope}
    if not set(given) <= {"lower", "upper"}:
        raise GlmpyError('scope must be a formula, or a dict such as {"lower": "~ x", "upper": "~ .^2"}.')
    checked = {side: kind_of(TermScope)(own, f"scope's {side}") for side, own in given.items()}
    lower, upper = (scope_terms(fit, checked.get(side, "~ 1")) for side in ("lower", "upper"))
    own_terms = set(map(frozenset, fit.schema.terms.terms))
    absent = [":".join(term) for term in lower.terms if frozenset(term) not in own_terms]
    if absent:
        raise GlmpyError(f"The lower scope has {listing(absent)}, which the model lacks. Start from a model with it.")
    return lower, upper


def _path_table(rows: list[tuple[str, float, float, float]]) -> pd.DataFrame:
    path = pd.DataFrame(rows, columns=["Step", "Resid. Df", "Resid. Dev", "AIC"])
    path.insert(1, "Df", path["Resid. Df"].diff())
    path.insert(2, "Deviance", path["Resid. Dev"].diff().abs())
    return path


@public()
def step(
    fit: F,
    scope: TermScope | Mapping[str, TermScope] | None = None,
    scale: NonNegative = 0,
    direction: Direction | None = None,
    trace: bool | CountFromZero = 1,
    steps: CountFromZero = 1000,
    k: NonNegative = 2,
    *,
    test: TermTest = "none",
    data: TableLike | None = None,
    env: Variables | None = None,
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
    current = unwrap(fit, "step", *CLASSICAL)
    direction = direction or ("backward" if scope is None else "both")
    variables = scope_again(current, caller_variables(env), data)
    search = _Search(*_bounds(current, scope), direction, Criterion.of(test, scale, k), variables, bool(trace))
    current = search.on_complete_rows(current)
    aic = search.aic(current)
    if not math.isfinite(aic):
        cause = "it fits perfectly" if aic < 0 else "its family gives these data no likelihood"
        raise GlmpyError(f"step needs a finite AIC, but {cause}. Use drop1 with an F test.")
    path = [("", current.df_residual, current.deviance, aic)]
    search.announce("Start:", current)
    with progress("Stepping") as advance:
        for _ in range(steps):
            move = search.best_move(current)
            if move is None:
                break
            current = search.moved(current, move)
            aic_before = aic
            aic = search.aic(current)
            path.append((str(move), current.df_residual, current.deviance, aic))
            search.announce("\nStep:", current)
            if aic >= aic_before + AIC_RISE:  # the table held the dispersion fixed, and the refit did not
                break
            advance(1)
    return type(fit)(current, _path_table(path))


stepAIC = step

"""A formula's variables and columns where no model is fitted: for tables, tests and `model_matrix`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from glmpy.arguments import TableLike, Variables
from glmpy.design.encoding import check_factors
from glmpy.design.frame import ModelFrame, evaluate_frame, evaluate_variables, subset_rows
from glmpy.design.row_arguments import RowArguments
from glmpy.design.schema import Schema
from glmpy.design.variables import Survey, Variable
from glmpy.errors import GlmpyError
from glmpy.formula.callers import caller_variables
from glmpy.formula.evaluate import Evaluator
from glmpy.formula.formulas import Formula, as_formula, terms_of
from glmpy.formula.learning import Memory
from glmpy.formula.scope import Scope
from glmpy.formula.tables import Table
from glmpy.formula.terms import Terms


def _scope(verb: str, data: TableLike | None, env: Variables | None) -> Scope:
    table = None if data is None else Table(data)
    if table is not None and table.lazy is not None:
        raise GlmpyError(f"{verb} is not supported for a Dask table, since it would collect the rows.")
    return Scope(table, caller_variables(env))


class PlainFrame(NamedTuple):
    """A formula's variables in the rows of a subset, with any missing values still among them."""

    terms: Terms
    frame: ModelFrame

    @classmethod
    def of(
        cls, verb: str, formula: Formula, data: TableLike | None, subset: Any, env: Variables | None
    ) -> "PlainFrame":
        """Evaluate them."""
        scope = _scope(verb, data, env)
        spec = RowArguments(subset=subset).specification(terms_of(as_formula(formula), scope.table), scope)
        evaluator = Evaluator(scope, Memory())
        frame = evaluate_variables(spec.nodes, evaluator)
        if spec.subset:
            frame.rows = subset_rows(spec.subset, evaluator, frame.size)
        return cls(spec.terms, frame)


def plain_design(
    formula: Formula, data: TableLike | None, contrasts: Mapping[str, Any] | None, env: Variables | None
) -> tuple[Schema, ModelFrame]:
    """A formula's columns in the complete rows. As in R, a factor keeps its unused levels."""
    scope = _scope("model_matrix", data, env)
    terms = terms_of(as_formula(formula), scope.table)
    spec = RowArguments(contrasts=contrasts).specification(terms, scope)
    frame = evaluate_frame(spec, Evaluator(scope, Memory()))
    variables = {}
    for label in terms.in_terms:
        found = Survey.of(frame.values[label], frame.rows)
        if found.template is not None:
            found = found._replace(present=found.template.levels)
        rows = max(frame.count, 2 * len(found.present))  # levels that no row has are no sign of an ID
        variables[label] = Variable.of(terms.variables[label], found, rows, spec.contrasts.get(label))
    check_factors(variables, spec.contrasts)
    return Schema.of(terms, variables, frame.count), frame

"""What may be given as a formula: R's text, or formulaic's object."""

import sys
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

from glmpy.errors import GlmpyError, describe
from glmpy.formula.syntax import name_node
from glmpy.formula.tables import Table
from glmpy.formula.terms import PLAIN, Grammar, Terms, expand, has_dot, sides

if TYPE_CHECKING:
    import formulaic


def _spell(factor: Any) -> str:
    """A factor's expression. formulaic has taken the backticks off a name, and the braces off Python code."""
    kind = factor.eval_method.value
    if kind == "lookup":
        return name_node(factor.expr).text
    is_call = factor.expr.endswith(")") and factor.expr.partition("(")[0].replace(".", "_").isidentifier()
    return factor.expr if kind == "literal" or (is_call and _closes_last(factor.expr)) else f"{{{factor.expr}}}"


def _closes_last(call: str) -> bool:
    """Whether the first bracket of a text stays open until its end."""
    depth = 0
    for character in call[call.index("(") : -1]:
        depth += (character == "(") - (character == ")")
        if not depth:
            return False
    return True


def _terms(side: Any) -> list[str]:
    if not isinstance(side, sys.modules["formulaic"].SimpleFormula):
        raise GlmpyError("A formulaic.Formula must have one part on each side of ~. Write other formulas as text.")
    return [":".join(map(_spell, term.factors)) for term in side]


def _from_formulaic(formula: Any) -> str:
    has_response = hasattr(formula, "lhs")
    terms = _terms(formula.rhs if has_response else formula)
    right = " + ".join(term for term in terms if term != "1") or "1"
    if "1" not in terms:
        right += " - 1"
    if not has_response:
        return f"~{right}"
    responses = _terms(formula.lhs)
    left = responses[0] if len(responses) == 1 else f"cbind({', '.join(responses)})"
    return f"{left} ~ {right}"


def is_formula(value: object) -> bool:
    """Whether a value is text, or one of formulaic's formulas."""
    library = sys.modules.get("formulaic")  # it cannot be one of formulaic's unless that has been imported
    return isinstance(value, str) or (library is not None and isinstance(value, library.Formula))


def as_formula(value: object, what: str = "formula") -> str:
    """A formula as text."""
    if not is_formula(value):
        raise GlmpyError(f'{what} must be a string such as "y ~ x", not {describe(value)}.')
    return value if isinstance(value, str) else _from_formulaic(value)


def terms_of(formula: str, table: Table | None, grammar: Grammar = PLAIN) -> Terms:
    """Expand a formula, in which ``.`` stands for the table's columns that the response does not use."""
    left, right = sides(formula)
    if table is None or not has_dot(formula):
        return expand(formula, None, grammar)
    in_response = list(left.names()) if left else []
    for node in left.walk() if left else ():
        if node.kind == "index" and node.args[-1].kind == "string":  # as in d$y
            in_response.append(node.args[-1].name)
    taken = {*map(table.find, in_response), "(weights)", "(offset)", "(subset)"}
    as_spelt = {table.find(name): name for name in right.names()}  # so that "- my.var" removes `my var`
    dot = tuple(as_spelt.get(column, column) for column in table.names if column not in taken)
    return expand(formula, dot, grammar)


if TYPE_CHECKING:
    Formula: TypeAlias = str | formulaic.Formula
else:
    Formula = Annotated[object, as_formula]

"""The data's own variables that a model's terms are made of: ``x``, and not ``I(x^2)`` or ``ns(x, 3)``."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmpy.arrays import Positions
from glmpy.errors import GlmpyError, listing, suggest
from glmpy.fit.contract import Fit
from glmpy.fit.fitting import scope_again
from glmpy.formula.columns import as_value
from glmpy.formula.conversion import as_text
from glmpy.formula.functions.factors import plain_factor
from glmpy.formula.learning import ROW_ORDER
from glmpy.formula.scope import scope_key
from glmpy.formula.values import Factor, Logical, Matrix, Time, Value, missing, numbers, size, take


@dataclass(frozen=True)
class Covariate:
    """One variable in the fitted rows."""

    name: str
    value: Value
    is_discrete: bool

    @cached_property
    def factor(self) -> Factor:
        """Its distinct values as levels."""
        return plain_factor(self.value, drop=True)

    @cached_property
    def first_rows(self) -> Positions:
        """The first row with each level."""
        return np.unique(self.factor.codes, return_index=True)[1]

    def typical(self, size: int) -> Value:
        """Its most common level, its middle time or its mean, ``size`` times."""
        if self.is_discrete or isinstance(self.value, Time):
            counts = np.bincount(self.factor.codes[self.factor.codes >= 0])
            level = counts.argmax() if self.is_discrete else len(counts) // 2
            return take(self.value, np.full(size, np.argmax(self.factor.codes == level)))
        means = np.repeat(np.nanmean(numbers(self.value), axis=-1, keepdims=True), size, axis=-1)
        return replace(self.value, values=means) if isinstance(self.value, Matrix) else means


def is_discrete(fit: Fit, name: str, value: Value) -> bool:
    """Whether a variable has levels, or the model treats it so, as in ``factor(cyl)``."""
    if isinstance(value, Factor | Logical):
        return True
    terms, variables = fit.schema.terms, fit.schema.variables
    factors = [terms.variables[label] for label, variable in variables.items() if variable.kind == "factor"]
    return any(name in node.names() and node.name != "cut" for node in factors)


def predictor_names(fit: Fit) -> list[str]:
    """The per-row variables that the model's terms use, in the formula's order."""
    nodes = [inner for label in fit.schema.variables for inner in fit.schema.terms.variables[label].walk()]
    keys = dict.fromkeys(scope_key(node) for node in nodes if node.kind in ("name", "index"))
    known = fit.sample.captured.keys() | fit.sample.columns
    return [key for key in keys if key in known and key not in fit.encoding.constants]


def check_predictor(fit: Fit, name: str, what: str) -> str:
    """Refuse a name that is not one of `predictor_names`."""
    names = predictor_names(fit)
    if name not in names:
        choices = listing(names, 20) or "none"
        raise GlmpyError(f"{what} names '{name}', but the model's variables are {choices}.{suggest(str(name), names)}")
    return name


def covariates(fit: Fit, verb: str) -> dict[str, Covariate]:
    """Every per-row variable that the fit looked up."""
    variables = fit.local(verb).variables()
    return {name: Covariate(name, value, is_discrete(fit, name, value)) for name, value in variables.items()}


def check_row_by_row(fit: Fit, verb: str) -> None:
    """Refuse a model whose terms could not be computed for changed rows."""
    for what, text in fit.encoding.known:
        if what in ("rows", "fit", ROW_ORDER):
            raise GlmpyError(f"{verb} cannot compute {text} for other rows. Make it a column first.")


def predictor_example(fit: Fit, name: str) -> Value:
    """A value of a variable's own type, which may have no rows."""
    example = fit.sample.example(name)
    return scope_again(fit, {}).variable(name) if example is None else example


def given_values(name: str, example: Value, given: object) -> Value:
    """Values that the user gives for a variable, in its own type."""
    values = as_value(given)
    if isinstance(values, Matrix) or not size(values) or missing(values).any():
        raise GlmpyError(f"The values for {name} must be one or more, with none missing.")
    if isinstance(example, Factor):
        return replace(as_text(values), text=True)
    if isinstance(values, Factor) or isinstance(example, Matrix) or not np.isfinite(numbers(values)).all():
        raise GlmpyError(f"{name} is not text or a matrix in the fit, so its values must be finite numbers.")
    return Logical(numbers(values)) if isinstance(example, Logical) else values

"""How a model was asked for, kept so that it can be printed and run again."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from glmpy.design.row_arguments import NOT_HELD, PER_ROW, RowArguments, contrasts_in
from glmpy.formula.syntax import name_node, parse
from glmpy.formula.terms import Terms
from glmpy.printing.layout import wrap_code
from glmpy.public import Signature


@dataclass(frozen=True)
class Settings:
    """A model's own arguments: one field for each, with the name and the annotation that its function gives it."""

    function: ClassVar[str]
    printed_order: ClassVar[tuple[str, ...]] = ("data", "weights", "subset", "offset", "na_action")

    def updated(self, changes: Mapping[str, Any]) -> Self:
        """With some arguments changed."""
        return replace(self, **changes)

    def for_other_terms(self) -> Self:
        """Without the arguments that hold only for the present terms."""
        return self


S = TypeVar("S", bound=Settings)


def _given(arguments: Any) -> dict[str, object]:
    """The arguments that differ from their defaults."""
    pairs = ((field, getattr(arguments, field.name)) for field in fields(arguments))
    return {
        field.name: value
        for field, value in pairs
        if value is not None and not (isinstance(value, type(field.default)) and value == field.default)
    }


def _in_r(name: str, value: object) -> str:
    """An argument's value as R would print it; its name, where the value is too long to print."""
    if isinstance(value, str):
        return parse(value).text if name in PER_ROW else f'"{value}"'
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, dict) and all(isinstance(item, str | int | float) for item in value.values()):
        entries = (f"{name_node(str(key)).text} = {_in_r('', item)}" for key, item in value.items())
        return f"list({', '.join(entries)})"
    if isinstance(value, float | np.ndarray) and not np.ndim(value) and np.asarray(value).dtype == float:
        return f"{float(value):.15g}"
    return name.rstrip("_") if value is NOT_HELD or pd.api.types.is_list_like(value) else repr(value)


def argument_texts(*groups: object) -> dict[str, str]:
    """R's text for each field of some dataclasses that differs from its default."""
    return {name: _in_r(name, value) for group in groups for name, value in _given(group).items()}


def call_text(function: str, texts: Mapping[str, str]) -> str:
    """A call as R prints it."""
    arguments = (f"{name.rstrip('_').replace('_', '.')} = {text}" for name, text in texts.items())
    return wrap_code(f"{function.replace('_', '.')}({', '.join(arguments)})")


@dataclass(frozen=True)
class Call(Generic[S]):
    """A model's function with its arguments, apart from the data."""

    estimator: S
    formula: str
    rows: RowArguments
    data_name: str | None = None

    def __str__(self) -> str:
        texts = argument_texts(self.estimator, self.rows)
        if self.data_name:
            texts["data"] = self.data_name
        order = [name for name in dict.fromkeys([*self.estimator.printed_order, *texts]) if name in texts]
        in_order = {"formula": parse(self.formula).text} | {name: texts[name] for name in order}
        return call_text(self.estimator.function, in_order)

    def with_terms(self, terms: Terms) -> Self:
        """With other terms, less the arguments that were for the old ones."""
        rows = replace(self.rows, contrasts=contrasts_in(self.rows.contrasts or {}, terms) or None)
        return replace(self, estimator=self.estimator.for_other_terms(), formula=terms.text(), rows=rows)

    def updated(self, changes: Mapping[str, object]) -> Self:
        """With some arguments changed, which are checked as the model's function would check them."""
        if not changes:
            return self
        shared, own = (inspect.signature(cls).parameters for cls in (RowArguments, type(self.estimator)))
        signature = Signature(self.estimator.function, [*shared.values(), *own.values()])
        names = map(signature.parameter, changes)
        checked: dict[str, Any] = {name: signature.checked(name, value) for name, value in zip(names, changes.values())}
        rows = replace(self.rows, **{name: value for name, value in checked.items() if name in shared})
        estimator = self.estimator.updated({name: value for name, value in checked.items() if name in own})
        return replace(self, estimator=estimator, rows=rows)

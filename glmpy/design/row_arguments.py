"""The arguments that every model shares: which rows to fit, and with what weights, offset and contrasts."""

from collections import ChainMap
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypeAlias

import pandas as pd
from numpy.typing import ArrayLike

from glmpy.arguments import choose
from glmpy.design.frame import Specification
from glmpy.errors import GlmpyError, describe
from glmpy.formula.functions.contrasts import as_contrast
from glmpy.formula.scope import Scope
from glmpy.formula.syntax import Node, name_node, parse
from glmpy.formula.tables import Table, by_label, is_dask, private_copy
from glmpy.formula.terms import Terms
from glmpy.formula.values import Contrast

PER_ROW = ("weights", "offset", "subset")
NOT_HELD = ...  # stands for values that a call no longer holds: a Dask Series, or a saved model's array


def _row_values(value: object, what: str) -> object:
    if callable(value):
        raise GlmpyError(f'{what} must be an expression such as "x > 0", or an array, not {describe(value)}.')
    return private_copy(value)


def _na_action(value: object, what: str) -> str:
    spelt = value.removeprefix("na.").removeprefix("na_") if isinstance(value, str) else value
    return choose(spelt, ("omit", "exclude", "fail"), what)


def _contrasts(value: object, what: str) -> object:
    if not isinstance(value, Mapping):
        raise GlmpyError('contrasts must be a dict such as {"tension": "contr.sum"}.')
    return deepcopy(dict(value))


RowValues: TypeAlias = Annotated[str | ArrayLike, _row_values]
NaAction: TypeAlias = Annotated[Literal["omit", "exclude", "fail"], _na_action]
Contrasts: TypeAlias = Annotated[Mapping[str, str | ArrayLike], _contrasts]


def _label(name: object) -> str:
    """A variable as the formula's terms spell it."""
    try:
        return parse(str(name)).text
    except GlmpyError:
        return name_node(str(name)).text


def contrasts_in(contrasts: Mapping[str, Any], terms: Terms) -> dict[str, Any]:
    """The contrasts of the factors that are among some terms."""
    used = set(terms.in_columns)
    return {name: contrast for name, contrast in contrasts.items() if _label(name) in used}


def _subset_positions(subset: Any, index: pd.Index | None) -> Any:
    """A subset given as an Index picks rows by label; a Series of numbers holds positions."""
    if isinstance(subset, pd.Series) and subset.dtype.kind in "iuf":
        return subset.to_numpy()
    if not isinstance(subset, pd.Index) or subset.dtype.kind == "b" or index is None:
        return subset
    if not (index.is_unique and subset.isin(index).all()):
        raise GlmpyError("The labels of subset do not match the data's index. For positions, pass .to_numpy().")
    return index.get_indexer(subset)


@dataclass(frozen=True)
class RowArguments:
    """As the user gave them."""

    weights: RowValues | None = None
    subset: RowValues | None = None
    offset: RowValues | None = None
    na_action: NaAction = "omit"
    contrasts: Contrasts | None = None

    def without_dask_columns(self) -> "RowArguments":
        """The arguments to keep once `specification` has moved any Dask Series into the table."""
        moved: dict[str, Any] = {name: NOT_HELD for name in PER_ROW if is_dask(getattr(self, name))}
        return replace(self, **moved) if moved else self

    def _node(self, argument: str, scope: Scope) -> Node | None:
        """An argument as an expression. One that is given as values becomes a variable in the scope."""
        value = getattr(self, argument)
        key = f"({argument})"
        if value is None or isinstance(value, str):
            return None if value is None else parse(value)
        is_lazy = scope.table is not None and scope.table.lazy is not None
        if value is NOT_HELD:
            if not scope.is_column(key):
                raise GlmpyError(
                    f"{argument} was given as values, which this fit does not hold. Pass {argument}= again."
                )
        elif scope.table is not None and is_lazy:
            if not is_dask(value):
                raise GlmpyError(f"With a Dask table, {argument} must be an expression, or a Dask Series.")
            scope.table = Table(scope.table.lazy.assign(**{key: value}))
        elif key not in scope.kept:
            if argument == "subset":
                value = _subset_positions(value, scope.index)
            scope.env = ChainMap({key: by_label(argument, value, scope.index)}, scope.env)  # type: ignore[arg-type]
        return name_node(key)._replace(text=key)

    def specification(self, terms: Terms, scope: Scope) -> Specification:
        """What to evaluate in a scope."""
        weights, offset, subset = (self._node(argument, scope) for argument in PER_ROW)
        contrasts: dict[str, Contrast] = {
            _label(name): as_contrast(contrast) for name, contrast in (self.contrasts or {}).items()
        }
        return Specification(terms, weights, offset, subset, self.na_action, contrasts)

"""Where a formula's names are found: in the data, then among the caller's variables."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from glmpy.errors import GlmpyError, suggest
from glmpy.formula.fits import FitRequest, FitSource
from glmpy.formula.syntax import Node
from glmpy.formula.tables import Table, in_order_of, is_table, private_copy, value_of
from glmpy.formula.user_functions import UserFunction, may_be_called
from glmpy.formula.values import Logical, Value, size

Function: TypeAlias = np.ufunc | UserFunction
Captured: TypeAlias = dict[str, Any]  # values and functions, by `scope_key`

_CONSTANTS: dict[str, Value] = {
    "pi": np.array([np.pi]),
    "T": Logical(np.ones(1)),
    "F": Logical(np.zeros(1)),
    "np.pi": np.array([np.pi]),
    "np.e": np.array([np.e]),
    "np.inf": np.array([np.inf]),
}
_R_FOR_NUMPY = {"where": "ifelse", "std": "sd"}


def scope_key(node: Node) -> str:
    """The key under which a scope records a variable, a function, or a part of another table."""
    if node.kind == "index":
        return f"{node.args[0].text}[[{node.args[-1].text}]]"
    return f"{node.name}()" if node.kind == "call" else node.name


def scope_keys(nodes: Iterable[Node]) -> set[str]:
    """Every key under which evaluating some expressions may record something."""
    keys: set[str] = set()
    for node in (inner for outer in nodes for inner in outer.walk()):
        keys |= {node.text, scope_key(node), f"{node.name}()", f"{node.name}[]"}
    return keys


class Scope:
    """Looks names up, and records what it found so that the fit can keep it.

    ``kept`` holds the results of earlier look-ups, which come before all else.
    """

    def __init__(self, table: Table | None, env: Mapping[str, Any], kept: Mapping[str, Any] | None = None) -> None:
        self.table = table
        self.env = env
        self.kept = kept or {}
        self.index: pd.Index | None = table.index if table else None
        self.size: int | None = table.size if table else None
        self.used: Captured = {}
        self.columns: set[str] = set()  # the names in ``used`` that the table gave
        self.owners: frozenset[str] = frozenset()  # the names of other tables, as in d$x

    def _record(self, key: str, find: Callable[[], Any]) -> Any:
        if key not in self.used:
            self.used[key] = self.kept[key] if key in self.kept else find()
        return self.used[key]

    def is_column(self, name: str) -> bool:
        """Whether the table answers to a name."""
        return name in self.columns or (self.table is not None and self.table.find(name) is not None)

    def variable(self, name: str) -> Value:
        """The value of a name."""
        value: Value = self._record(name, lambda: self._find_variable(name))
        return value

    def _find_variable(self, name: str) -> Value:
        column = self.table.find(name) if self.table else None
        if self.table and column is not None:
            self.columns.add(name)
            return self.table.column(column)
        thing = self.env.get(name)
        if thing is None or callable(thing) or isinstance(thing, ModuleType):
            if name in _CONSTANTS:
                return _CONSTANTS[name]
            raise self.absent(name)
        try:
            return value_of(private_copy(self._aligned(thing)))
        except GlmpyError as error:
            is_argument = name.startswith("(")
            where = f"For {name[1:-1]}" if is_argument else f"'{name}' is not a column, and as a variable in scope"
            raise GlmpyError(f"{where}, {error}") from None

    def absent(self, name: str) -> GlmpyError:
        """The error for a name that is nowhere."""
        near = suggest(name, self.table.names if self.table else self.env)
        return GlmpyError(f"'{name}' is not a column of the data or a variable in scope.{near}")

    def _aligned(self, thing: object) -> object:
        if self.table is None and self.index is None and isinstance(thing, pd.Series | pd.DataFrame):
            self.index = thing.index
        return in_order_of(thing, self.index)

    def owner(self, name: str) -> Table | None:
        """The table that ``name`` stands for, as in ``name$x``, if it stands for one."""
        if self.is_column(name) or not is_table(self.env.get(name)):
            return None
        self.owners |= {name}
        return Table(self._aligned(self.env[name]))

    def derived(self, key: str, compute: Callable[[], Value | None]) -> Value | None:
        """A value taken from another table, which is recorded under ``key`` without that table."""
        if key in self.used or key in self.kept:
            return self.variable(key)
        value = self.env.get(key)
        if value is None:
            value = deepcopy(compute())
        if value is not None:
            self.used[key] = value
        return value

    def fit_result(self, key: str, request: FitRequest) -> Value | None:
        """Another fit's result, which is recorded under ``key`` without that fit; None if there is no such fit."""

        def compute() -> Value | None:
            fit = None if self.is_column(request.name) else self.env.get(request.name)
            return value_of(self._aligned(request.answer(fit, self.index))) if isinstance(fit, FitSource) else None

        return self.derived(key, compute)

    def named_entries(self, name: str) -> pd.Series | None:
        """The caller's dict or Series of this name, as in ``scores[g]``, if it is one."""
        key = f"{name}[]"
        thing = None if self.is_column(name) else self.env.get(key, self.env.get(name))
        if key not in self.kept and not isinstance(thing, Mapping | pd.Series):
            return None
        entries: pd.Series = self._record(key, lambda: pd.Series(thing, copy=True))
        return entries

    def has_function(self, name: str) -> bool:
        """Whether the caller has a function of this name that a formula may call."""
        key = f"{name}()"
        if key in self.kept or key in self.used:
            return True
        return may_be_called(self.env.get(key, self.env.get(name)))

    def function(self, name: str, known: Iterable[str]) -> Function:
        """A NumPy ufunc, or a function of the caller's. ``known`` lists R's, in case of a typo."""
        function: Function = self._record(f"{name}()", lambda: self._find_function(name, known))
        return function

    def _find_function(self, name: str, known: Iterable[str]) -> Function:
        module, dot, member = name.partition(".")
        if dot and (module in ("np", "numpy") or self.env.get(module) is np):
            ufunc = vars(np).get(member)
            if not isinstance(ufunc, np.ufunc):
                near = suggest(_R_FOR_NUMPY.get(member, member), known)
                raise GlmpyError(f"'{name}' is not one of NumPy's ufuncs. Use R's function.{near}")
            return ufunc
        if not self.has_function(name):
            raise GlmpyError(
                f"'{name}' is not a function that a formula can call: those are R's, NumPy's ufuncs and your own."
                + suggest(name, known)
            )
        function = self.env.get(f"{name}()", self.env.get(name))
        return function if isinstance(function, np.ufunc | UserFunction) else UserFunction(function)


def scope_of(variables: Mapping[str, Value], constants: Mapping[str, Any]) -> Scope:
    """A scope of per-row values that were looked up before."""
    scope = Scope(None, variables, constants)
    scope.size = max(map(size, variables.values()), default=1)
    scope.columns = set(variables)
    return scope


class NewRows(Scope):
    """The scope of a prediction: the fit's constants and functions, and the new table for all else."""

    def __init__(
        self, table: Table, constants: Mapping[str, Any], owners: frozenset[str], left_out: frozenset[str]
    ) -> None:
        super().__init__(table, {}, constants)
        self.owners = owners
        self.left_out = left_out

    def absent(self, name: str) -> GlmpyError:
        if name == "(offset)":
            return GlmpyError(
                "The fit's offset was given as an array, so it cannot be rebuilt for new data. "
                'Refit with an expression, as in offset="log(exposure)".'
            )
        if name in self.left_out:
            return GlmpyError(
                f"The model's file does not hold your '{name}', which is longer than the data. "
                "Give it in the env of load_model, or as a column of the new data."
            )
        near = suggest(name, self.table.names if self.table else ())
        return GlmpyError(f"The new data has no column '{name}', which the model uses. Add it.{near}")

    def owner(self, name: str) -> Table | None:
        return self.table if name in self.owners else None

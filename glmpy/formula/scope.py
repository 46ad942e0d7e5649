"""Where a formula's names are found: in the data, then among the caller's variables."""

import functools
import sys
from collections import ChainMap
from collections.abc import Callable, Mapping
from copy import deepcopy
from types import BuiltinFunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from glmpy.errors import GlmpyError, caller, suggest
from glmpy.formula.columns import Table, as_value, in_order_of, is_table
from glmpy.formula.functions import FUNCTIONS
from glmpy.formula.own import Own
from glmpy.formula.syntax import Node
from glmpy.formula.values import Logical, Value, size

_CONSTANTS: dict[str, Value] = {"pi": np.array([np.pi]), "T": Logical(np.ones(1)), "F": Logical(np.zeros(1))}
_CONSTANTS |= {"np.pi": _CONSTANTS["pi"], "np.e": np.exp(np.ones(1)), "np.inf": np.array([np.inf])}


def caller_variables(env: Mapping[str, Any] | None = None) -> Mapping[str, Any]:
    """``env``, or else the variables of the code that called into glmpy. Never its builtins."""
    if env is not None:
        if not isinstance(env, Mapping):
            raise GlmpyError(f"env must be a dict of names and values, not a {type(env).__name__}.")
        return env
    frame = caller()[0]
    layers = [frame.f_locals]
    while frame.f_code.co_name.endswith(("comp>", "genexpr>", "lambda>")) and frame.f_back is not None:
        if frame.f_code not in frame.f_back.f_code.co_consts:
            break  # the frame above is not the one in which this was written
        frame = frame.f_back
        layers.append(frame.f_locals)
    return ChainMap(*layers, frame.f_globals)


def name_in(variables: Mapping[str, Any], data: Any) -> str | None:
    """What the caller calls the data, for the printed call."""
    if data is None:
        return None
    layers = variables.maps if isinstance(variables, ChainMap) else [variables]
    names = (key for layer in layers for key, value in list(layer.items()) if value is data)
    return next((key for key in names if isinstance(key, str) and key[:1].isalpha()), "data")


def scope_key(node: Node) -> str:
    """The key under which a scope records a variable, a function, or a part of another table."""
    if node.kind == "index":
        return f"{node.args[0].text}[[{node.args[-1].text}]]"
    return f"{node.value}()" if node.kind == "call" else str(node.value)


def _is_own(function: Any) -> bool:
    """Whether a formula may call this: not a builtin, a class, a part of Python, or any kind of eval."""
    while isinstance(function, functools.partial):
        function = function.func
    function = getattr(function, "__wrapped__", function)  # as under lru_cache
    # A function that was defined in exec has no module, so ask its globals.
    home = function.__globals__.get("__name__", "") if hasattr(function, "__globals__") else type(function).__module__
    module = home.partition(".")[0]
    forbidden = module in sys.stdlib_module_names or getattr(function, "__name__", "") in ("eval", "exec", "query")
    return callable(function) and not forbidden and not isinstance(function, type | BuiltinFunctionType)


class Scope:
    """Looks names up, and records what it found so that the fit can keep it.

    ``kept`` holds values from an earlier look-up, which come before all else.
    """

    def __init__(self, table: Table | None, env: Mapping[str, Any], kept: Mapping[str, Any] | None = None) -> None:
        self.table, self.env, self.kept = table, env, kept or {}
        self.index: pd.Index | None = table.index if table else None
        self.size: int | None = table.size if table else None
        self.used: dict[str, Any] = {}
        self.columns: set[str] = set()  # the names in ``used`` that the table gave
        self.owners: frozenset[str] = frozenset()  # the names of other tables, as in d$x

    def _record(self, key: str, find: Callable[[], Any]) -> Any:
        if key not in self.used:
            self.used[key] = self.kept[key] if key in self.kept else find()
        return self.used[key]

    def variable(self, name: str) -> Value:
        """The value of a name."""
        value: Value = self._record(name, lambda: self._find(name))
        return value

    def _find(self, name: str) -> Value:
        if self.table and (column := self.table.find(name)) is not None:
            self.columns.add(name)
            return self.table.column(column)
        thing = self.env.get(name)
        if thing is None or callable(thing) or isinstance(thing, ModuleType):
            if name in _CONSTANTS:
                return _CONSTANTS[name]
            raise self.absent(name)
        try:
            value = as_value(self._aligned(thing))
        except GlmpyError as error:
            where = f"For {name[1:-1]}" if name[0] == "(" else f"'{name}' is not a column, and as a variable in scope"
            raise GlmpyError(f"{where}, {error}") from None
        # Copy-on-write protects a view only while a pandas object holds it, as the table does.
        return deepcopy(value) if isinstance(thing, pd.Series | pd.DataFrame) else value

    def absent(self, name: str) -> GlmpyError:
        """The error for a name that is nowhere."""
        near = suggest(name, self.table.names if self.table else [key for key in self.env if isinstance(key, str)])
        return GlmpyError(f"'{name}' is not a column of the data or a variable in scope.{near}")

    def _aligned(self, thing: Any) -> Any:
        if self.table is None and self.index is None and isinstance(thing, pd.Series | pd.DataFrame):
            self.index = thing.index
        return in_order_of(thing, self.index)

    def owner(self, name: str) -> Table | None:
        """The table that ``name`` stands for, as in ``name$x``, if it stands for one."""
        if self.table and self.table.find(name) is not None:
            return None
        thing = self.env.get(name)
        if not is_table(thing):
            return None
        self.owners |= {name}
        return Table(self._aligned(thing))

    def member(self, text: str, pick: Callable[[], Value | None]) -> Value | None:
        """A part of another table, kept under the ``text`` that names it, without that table."""
        if text in self.used or text in self.kept:
            return self.variable(text)
        if (value := self.env.get(text)) is not None or (value := deepcopy(pick())) is not None:
            self.used[text] = value
        return value

    def function(self, name: str) -> Any:
        """A NumPy ufunc, or a function of the caller's."""
        return self._record(name + "()", lambda: self._find_function(name))

    def _find_function(self, name: str) -> Any:
        module, dot, member = name.partition(".")
        if dot and (module in ("np", "numpy") or self.env.get(module) is np):
            function = vars(np).get(member)
            if not isinstance(function, np.ufunc):
                near = suggest({"where": "ifelse", "std": "sd"}.get(member, member), FUNCTIONS)
                raise GlmpyError(f"'{name}' is not one of NumPy's ufuncs. Use R's function.{near}")
            return function
        function = self.env.get(name + "()", self.env.get(name))
        if not (isinstance(function, np.ufunc) or _is_own(function)):
            raise GlmpyError(
                f"'{name}' is not a function that a formula can call: those are R's, NumPy's ufuncs and your own."
                + suggest(name, FUNCTIONS)
            )
        return function if isinstance(function, np.ufunc | Own) else Own(function)


def scope_of(variables: Mapping[str, Value], constants: Mapping[str, Any]) -> Scope:
    """A scope of per-row values that were looked up before."""
    scope = Scope(None, variables, constants)
    scope.size = max(map(size, variables.values()), default=1)
    return scope


class NewRows(Scope):
    """The scope of a prediction: the fit's constants and functions, and the new table for all else."""

    def __init__(self, table: Table, constants: Mapping[str, Any], owners: frozenset[str]) -> None:
        super().__init__(table, {}, constants)
        self.owners = owners

    def absent(self, name: str) -> GlmpyError:
        if name == "(offset)":
            return GlmpyError(
                "The fit's offset was given as an array, so it cannot be rebuilt for new data. "
                'Refit with an expression, as in offset="log(exposure)".'
            )
        near = suggest(name, self.table.names if self.table else ())
        return GlmpyError(f"The new data has no column '{name}', which the model uses. Add it.{near}")

    def owner(self, name: str) -> Table | None:
        return self.table if name in self.owners else None

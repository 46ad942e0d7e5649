"""The evaluator: from an expression's tree to a value, never through Python's ``eval``."""

import operator
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmpy.errors import GlmpyError
from glmpy.formula import operators, subscripts
from glmpy.formula.conversion import as_text, as_time, has_time_of_day
from glmpy.formula.fits import FitRequest
from glmpy.formula.functions.arithmetic import call_ufunc
from glmpy.formula.functions.catalog import FUNCTIONS, YIELDS_TO_CALLER
from glmpy.formula.functions.factors import with_levels
from glmpy.formula.learning import Context, Memory, gather, union
from glmpy.formula.matching import call_function
from glmpy.formula.scope import Scope, scope_key
from glmpy.formula.syntax import Node, name_node
from glmpy.formula.tables import Table
from glmpy.formula.user_functions import call_user_function
from glmpy.formula.values import Factor, Identifiers, Logical, Matrix, Time, Value, size, take


class _PlacedError(GlmpyError):
    """An error that already says in which expression it arose."""


class Categories(NamedTuple):
    """The levels of a categorical column. Partitions that chose their own may each have only some of them."""

    levels: list[str]
    ordered: bool
    originals: dict[str, Any]

    def _is_sorted(self) -> bool:
        values = [self.originals.get(level, level) for level in self.levels]
        return len(set(map(type, values))) <= 1 and all(a < b for a, b in pairwise(values))

    def merge(self, other: "Categories") -> "Categories":
        """The levels of both. If each partition sorted its own, as pandas does, they are sorted together."""
        longer, shorter = sorted([self.levels, other.levels], key=len, reverse=True)
        merged = Categories(union(longer, shorter), self.ordered or other.ordered, self.originals | other.originals)
        if self._is_sorted() and other._is_sorted():
            merged.levels.sort(key=lambda level: merged.originals.get(level, level))
        return merged


class Evaluator:
    """Evaluates expressions in one scope, with one memory."""

    def __init__(self, scope: Scope, memory: Memory) -> None:
        self.scope = scope
        self.memory = memory
        self.reads = 0  # counts reads of per-row data, to tell a constant expression from the others
        self.units: dict[str, str] = {}  # of each variable that holds times

    def value(self, node: Node) -> Value:
        """The value of a whole variable of the model."""
        reads_before = self.reads
        try:
            with np.errstate(all="ignore"):
                value = self.evaluate(node)
        except _PlacedError as error:
            raise GlmpyError(str(error)) from None
        if self.memory.mode != "all" and self.reads == reads_before:
            raise GlmpyError(f"{node.text} does not come from the table's columns. Make it a column.")
        return value

    def evaluate(self, node: Node) -> Value:
        """The value of an expression."""
        if node.kind == "name":
            return self._as_in_the_fit(node.name, self.scope.variable(node.name))
        if node.kind == "group":
            return self.evaluate(node.args[0])
        if node.kind not in ("prefix", "chain", "call", "index"):
            return _literal(node)
        compound = {"prefix": self._prefix, "chain": self._chain, "call": self._call, "index": self._index}
        try:
            of_fit = self._of_fit(node)
            return compound[node.kind](node) if of_fit is None else of_fit
        except _PlacedError:
            raise
        except (ValueError, TypeError, IndexError, ArithmeticError) as error:
            # Besides glmpy's own refusals, these are NumPy's for arguments of the wrong shape or type.
            raise _PlacedError(f"In {node.text[:200]}: {error}") from None

    def _of_fit(self, node: Node) -> Value | None:
        """The value of an expression such as ``fitted(m)``; None for any other."""
        request = FitRequest.of(node)
        value = None if request is None else self.scope.fit_result(node.text, request)
        if value is not None:
            self.memory.known["fit", node.text] = True
            self.reads += 1
        elif ("fit", node.text) in self.memory.known:
            raise GlmpyError("this belongs to the rows of that fit, so new rows lack it. Make it a column first.")
        return value

    def _optional(self, node: Node) -> Value | None:
        return None if node.kind in ("empty", "null") else self.evaluate(node)

    def _as_in_the_fit(self, key: str, value: Value) -> Value:
        """Give a variable the levels or the unit that it has over all the rows of the fit."""
        if self.memory.mode != "all" and key in self.scope.kept:
            return value  # one of the fit's constants
        self.reads += 1
        if self.memory.mode == "replay":
            value = self._with_fitted_type(key, value)
        if isinstance(value, Factor) and not value.text:
            own = Categories(list(value.levels), value.ordered, dict(value.originals or {}))
            found = self.memory.learn(("categories", key), lambda: own, Categories.merge)
            factor = with_levels(value, found.levels, found.ordered)
            return replace(factor, contrast=value.contrast, originals=found.originals)
        if isinstance(value, Time):
            clock = value.clock
            is_timed = self.memory.learn(("clock", key), lambda: has_time_of_day(clock), operator.or_)
            unit = "seconds" if is_timed else "days"
            self.units[key] = unit if value.duration else f"{unit} since 1970-01-01"
            return replace(value, unit=unit)
        return value

    def _with_fitted_type(self, key: str, value: Value) -> Value:
        """New rows may hold text for a category or a date, and a category for text."""
        if ("categories", key) in self.memory.known:
            return replace(as_text(value), text=False)
        if not isinstance(value, Factor):
            return value
        return as_time(value) if ("clock", key) in self.memory.known else replace(value, text=True)

    def _prefix(self, node: Node) -> Value:
        return operators.prefix(node.name, self.evaluate(node.args[0]))

    def _chain(self, node: Node) -> Value:
        result = self.evaluate(node.args[0])
        for symbol, operand in zip(node.operators, node.args[1:]):
            right = self._fitted_set(operand) if symbol == "%in%" else self.evaluate(operand)
            result = operators.binary(symbol, result, right)
        return result

    def _fitted_set(self, node: Node) -> Value:
        """The right side of ``%in%``, which stays what it was in the fit."""
        context = Context(self, node)
        members = self.evaluate(node)
        return context.learn_whole("set", lambda: members)

    def is_built_in(self, name: str) -> bool:
        """Whether a call to ``name`` goes to one of glmpy's functions, and not to the caller's."""
        return name in FUNCTIONS and not (name in YIELDS_TO_CALLER and self.scope.has_function(name))

    def _call(self, node: Node) -> Value:
        context = Context(self, node)
        if self.is_built_in(node.name):
            result: Value = call_function(FUNCTIONS[node.name], context)
            return result
        function = self.scope.function(node.name, FUNCTIONS)
        if isinstance(function, np.ufunc):
            return call_ufunc(context, function, gather(self.evaluate, node.args))
        return call_user_function(function, context, gather(self._optional, node.args))

    def call_on(self, function: Node, argument: Value) -> Value:
        """A function's result for one argument, with nothing learnt: R's ``FUN``."""
        if function.kind not in ("name", "string"):
            raise GlmpyError(f"FUN must be the name of a function, such as median, not {function.text}.")
        kept: dict[str, object] = {"x": argument}
        if not self.is_built_in(function.name):
            kept[f"{function.name}()"] = self.scope.function(function.name, FUNCTIONS)
        call = Node("call", f"{function.name}(x)", function.name, args=(name_node("x"),), keywords=("",))
        return Evaluator(Scope(None, {}, kept), Memory())._call(call)

    def of_table(self, call: Node, table: Node, compute: Callable[[Table], Value]) -> Value | None:
        """What ``compute`` gives for the table that an expression names, or None if it names no table."""
        return self._from_table(call.text, table, compute)

    def _from_table(self, key: str, node: Node, compute: Callable[[Table], Value]) -> Value | None:
        def find() -> Value | None:
            table = self.scope.owner(node.name)
            return None if table is None else compute(table)

        value = self.scope.derived(key, find) if node.kind == "name" else None
        return None if value is None else self._as_in_the_fit(key, value)

    def _index(self, node: Node) -> Value:
        base, *inside = node.args
        if len(inside) not in (1, 2) or any(node.keywords):
            raise GlmpyError("a subscript needs one or two parts, without names.")
        context = Context(self, node)
        *rows, last = map(self._optional, inside)
        if not rows and last is not None and self._is_per_row_key(inside[0], last):
            return self._look_up(base, last)
        self._check_positions(inside[-1], last)
        value = self._from_table(scope_key(node), base, lambda table: subscripts.table_columns(table, last))
        if value is None:
            value = self.evaluate(base)
            if isinstance(value, Matrix) and (rows or node.name != "["):
                value = subscripts.matrix_columns(value, last)
            elif rows or node.name == "$":
                raise GlmpyError(f"{base.text} is not a table or a matrix.")
            else:
                rows = [last]
        if not rows or rows[0] is None:
            return value
        self._check_positions(inside[0], rows[0])
        return _rows_of(context, value, rows[0])

    def _is_per_row_key(self, node: Node, subscript: Value) -> bool:
        """Whether a subscript is a variable of the data, as g is in ``scores[g]``."""
        if isinstance(subscript, Logical):
            return False
        for name in subscripts.names_as_positions(node):
            value = self.scope.used.get(name)
            is_factor = isinstance(value, Factor) and (not value.text or size(value) > len(value.levels))
            if self.scope.is_column(name) or is_factor:
                return True
        return False

    def _look_up(self, base: Node, keys: Value) -> Value:
        named = self.scope.named_entries(base.name) if base.kind == "name" else None
        if named is not None:
            return subscripts.look_up_in_series(named, keys)
        entries = self.evaluate(base)
        if base.calls("c") and all(base.keywords) and isinstance(keys, Factor):
            return subscripts.look_up_by_name(entries, base.keywords, keys)
        return subscripts.look_up_by_position(entries, keys)

    def uses_python_positions(self, node: Node) -> bool:
        """Whether a subscript holds an array of the caller's, whose positions would count from 0."""
        values = (self.scope.used.get(name) for name in subscripts.names_as_positions(node))
        return any(isinstance(value, np.ndarray) and len(value) != 1 for value in values)

    def _check_positions(self, node: Node, subscript: Value | None) -> None:
        if isinstance(subscript, np.ndarray) and self.uses_python_positions(node):
            raise GlmpyError("R counts positions from 1 and Python from 0. Use subset=, or a logical mask.")


def _literal(node: Node) -> Value:
    if node.kind == "string":
        return Factor(np.zeros(1, dtype=np.int8), [node.name], text=True)
    if node.kind == "logical":
        return Logical(np.array([node.number]))
    if node.kind != "number":
        raise GlmpyError("an argument is empty or NULL where a value is needed. Leave it out.")
    value = np.array([node.number], dtype=float)
    return Identifiers(value, pd.array([node.number])) if isinstance(node.number, int) else value


def _rows_of(context: Context, value: Value, subscript: Value) -> Value:
    def pick() -> Value:
        return take(value, subscripts.positions(subscript, size(value)))

    if isinstance(subscript, np.ndarray) and len(subscript) == 1 and subscript[0] > 0:
        return context.learn_whole("element", pick)  # x[1] is a statistic of the fit's rows
    context.needs_row_order("Use subset= to choose rows.")
    return pick()

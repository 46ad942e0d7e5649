"""The evaluator: from an expression's tree to a value, never through Python's ``eval``."""

import operator
from dataclasses import replace
from typing import Any

import numpy as np

from glmpy.arrays import Index
from glmpy.errors import GlmpyError, suggest
from glmpy.formula import factors, functions, operators
from glmpy.formula.columns import Table
from glmpy.formula.learning import AS_COLUMN, Context, Memory, each, union
from glmpy.formula.own import call_own
from glmpy.formula.scope import Scope, scope_key
from glmpy.formula.syntax import Node
from glmpy.formula.values import DAY, Factor, Logical, Matrix, Time, Value, numbers, size, take


class _Placed(GlmpyError):
    """An error that already says where it arose."""


def _merge_categories(a: tuple[Any, bool], b: tuple[Any, bool]) -> tuple[Any, bool]:
    return union(a[0], b[0]), a[1] or b[1]


class Evaluator:
    """Evaluates expressions in one scope, with one memory."""

    def __init__(self, scope: Scope, memory: Memory) -> None:
        self.scope, self.memory = scope, memory
        self.reads = 0  # counts reads of per-row data, to tell a constant expression from the others
        self.units: dict[str, str] = {}

    def value(self, node: Node) -> Value:
        """The value of a whole variable of the model."""
        before = self.reads
        try:
            with np.errstate(all="ignore"):
                value = self._needed(node)
        except _Placed as error:
            raise GlmpyError(str(error)) from None
        if self.memory.mode != "all" and self.reads == before:
            raise GlmpyError(f"{node.text} does not come from the table's columns. Make it a column.")
        return value

    def _needed(self, node: Node) -> Value:
        value: Value | None = self._evaluate(node)
        if value is None:
            raise _Placed("An expression is empty or NULL where a value is needed.")
        return value

    def _evaluate(self, node: Node) -> Any:
        if node.kind == "name":
            return self._column(node.value, self.scope.variable(node.value))
        if node.kind == "number":
            return np.array([node.value])
        if node.kind == "string":
            return Factor(np.zeros(1, dtype=np.int8), [node.value], text=True)
        if node.kind == "empty" or node.text == "NULL":
            return None
        if node.kind == "constant":
            return Logical(np.array([node.value], dtype=float))
        if node.kind == "group":
            return self._evaluate(node.args[0])
        try:
            return getattr(self, "_" + node.kind)(node)
        except _Placed:
            raise
        except (ValueError, TypeError, IndexError, ArithmeticError) as error:
            # Besides glmpy's own refusals, these are NumPy's for arguments of the wrong shape or type.
            raise _Placed(f"In {node.text[:200]}: {error}") from None

    def _column(self, key: str, value: Value) -> Value:
        """Give a variable the levels or the unit that it has over all the rows of the fit."""
        if self.memory.mode != "all" and key in self.scope.kept:
            return value  # one of the fit's constants
        self.reads += 1
        learn, replay = self.memory.learn, self.memory.mode == "replay"
        if replay and ("categories", key) in self.memory.known:
            value = replace(operators.as_text(value), text=False)
        elif replay and isinstance(value, Factor):
            value = operators.as_time(value) if ("clock", key) in self.memory.known else replace(value, text=True)
        if isinstance(value, Factor) and not value.text:
            own = value
            levels, ordered = learn(("categories", key), lambda: (own.levels, own.ordered), _merge_categories)
            return factors.with_levels(own, levels, ordered=ordered, originals=own.originals)
        if isinstance(value, Time):
            clock = value.clock
            timed = learn(("clock", key), lambda: bool(np.nansum(clock % DAY)), operator.or_)
            value = replace(value, unit="seconds" if timed else "days")
            self.units[key] = value.unit + ("" if value.duration else " since 1970-01-01")
        return value

    def _prefix(self, node: Node) -> Value:
        return operators.prefix(node.value, self._needed(node.args[0]))

    def _chain(self, node: Node) -> Value:
        result = self._needed(node.args[0])
        for symbol, operand in zip(node.value, node.args[1:]):
            before = self.reads
            right = self._needed(operand)
            if symbol == "%in%" and self.reads > before:
                ctx = Context(self.memory, node.text, on_rows=True)
                right = ctx.learn_whole("set", lambda own=right: own, AS_COLUMN)  # type: ignore[misc]
            result = operators.binary(symbol, result, right)
        return result

    def _call(self, node: Node, known: dict[str, Any] = functions.FUNCTIONS) -> Any:
        name, before = node.value, self.reads
        function = known.get(name) or (None if name == "cbind" else self.scope.function(name))
        if name == "C":
            values = [
                self._contrast(arg) if _is_contrast(node, i) else self._evaluate(arg) for i, arg in enumerate(node.args)
            ]
        else:
            values = each(self._evaluate, node.args)
        ctx = Context(self.memory, node.text, self.reads > before)
        if name == "cbind":
            titles = [key or (arg.value if arg.kind == "name" else "") for key, arg in zip(node.keywords, node.args)]
            return functions.cbind(ctx, values, titles)
        if name in known:
            return functions.call(function, ctx, values, node.keywords)
        if isinstance(function, np.ufunc):
            if any(node.keywords) or len(values) != function.nin or function.nout != 1 or function.signature:
                raise GlmpyError(f"it takes {function.nin} unnamed argument(s), and must give one value a row.")
            return functions.elementwise(ctx, function, *values)
        return call_own(function, ctx, values, node.keywords)

    def _contrast(self, node: Node) -> Any:
        if node.kind == "name" and node.value.removeprefix("contr.").lower() in map(str.lower, factors.CONTRASTS):
            return node.value
        if node.kind == "call" and node.value in factors.CONTRAST_CALLS:
            return self._call(node, factors.CONTRAST_CALLS)
        return self._evaluate(node)

    def _index(self, node: Node) -> Value:
        base, *subscripts = node.args
        if not 1 <= len(subscripts) <= 2:
            raise GlmpyError("a subscript needs one or two parts.")
        before = self.reads
        *rows, last = map(self._subscript, subscripts)
        value: Value | None = None
        if base.kind == "name":
            key = scope_key(node)
            value = self.scope.member(key, lambda: _pick(self.scope.owner(base.value), last))
        if value is not None:
            value = self._column(key, value)
        else:
            value = self._needed(base)
            if isinstance(value, Matrix) and (rows or node.value != "["):
                chosen = _positions(last, len(value.values), value.names)
                names = tuple(value.names[j] for j in chosen) if value.names else ()
                value = Matrix(value.values[chosen], names) if len(chosen) != 1 else value.values[chosen[0]]
            elif rows or node.value == "$":
                raise GlmpyError(f"{base.text} is not a table or a matrix.")
            else:
                rows = [last]
        if not rows or rows[0] is None:
            return value
        ctx, whole = Context(self.memory, node.text, self.reads > before), value
        if size(rows[0]) == 1:  # x[1] is a statistic of the fit's rows
            return ctx.learn_whole("element", lambda: take(whole, _positions(rows[0], size(whole))), AS_COLUMN)
        ctx.needs_all_rows("Use subset= to choose rows.")
        return take(value, _positions(rows[0], size(value)))

    def _subscript(self, node: Node) -> Any:
        value = self._evaluate(node)
        if isinstance(value, np.ndarray) and len(value) > 1 and node.names():
            raise GlmpyError("R counts positions from 1 and Python from 0. Use subset=, or a logical mask.")
        return value


def _is_contrast(call: Node, i: int) -> bool:
    return call.keywords[i] == "contr" or (i == 1 and not call.keywords[i])


def _positions(subscript: Any, length: int, names: Any = ()) -> Index:
    """R's subscript as 0-based positions."""
    everything = np.arange(length)
    if subscript is None:
        return everything
    if isinstance(subscript, Factor):
        wanted = factors.strings(subscript)
        for name in wanted:
            if name not in names:
                raise GlmpyError(f"there is no column '{name}'.{suggest(name, names)}")
        return np.array([names.index(name) for name in wanted], dtype=int)
    values = numbers(subscript)
    if isinstance(subscript, Logical) and len(values) == length:
        return everything[values == 1]
    within = (np.abs(values) >= 1) & (np.abs(values) <= length)
    if isinstance(subscript, Logical) or not within.all() or len(set(np.sign(values))) > 1:
        raise GlmpyError(f"inside a formula, positions are R's: they run from 1 to {length}.")
    chosen = np.abs(values).astype(int) - 1
    return np.setdiff1d(everything, chosen) if (values < 0).any() else chosen


def _pick(table: Table | None, subscript: Any) -> Value | None:
    if table is None:
        return None
    if isinstance(subscript, Factor):
        subscript = replace(subscript, levels=[table.find(name) or name for name in subscript.levels])
    return table.matrix([table.names[j] for j in _positions(subscript, len(table.names), table.names)])

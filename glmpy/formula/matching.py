"""R's matching of a call's arguments to a function's parameters, and their conversion by its annotations."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, listing
from glmpy.formula.learning import Context, gather
from glmpy.formula.syntax import Node
from glmpy.formula.values import Value, numbers, scalar
from glmpy.public import Kind, kind_of


@dataclass(frozen=True, eq=False)
class _Parameter:
    """Its annotation says what a parameter is given: a Node unevaluated, numbers, one Python value, or a Value."""

    name: str
    annotation: object
    allows_null: bool
    single: Kind | None

    @classmethod
    def of(cls, parameter: inspect.Parameter) -> "_Parameter":
        is_union = get_origin(parameter.annotation) in (Union, UnionType)
        options = get_args(parameter.annotation) if is_union else (parameter.annotation,)
        kinds = [option for option in options if option is not NoneType]
        annotation = kinds[0] if len(kinds) == 1 else Value
        single = None if annotation in (Value, Floats, Node) else kind_of(annotation)
        return cls(parameter.name, annotation, NoneType in options, single)

    @property
    def r_name(self) -> str:
        return self.name.rstrip("_").replace("_", ".")

    def argument(self, context: Context, node: Node) -> object:
        if node.kind == "null" and self.allows_null:
            return None
        if self.annotation is Node:
            return node
        value = context.evaluator.evaluate(node)
        if self.single is not None:
            return self.single(scalar(value, self.r_name), self.r_name)
        return numbers(value) if self.annotation == Floats else value


class _Signature:
    """A function's parameters after the context. ``*more`` is R's ``...``, and with ``**named`` it takes names."""

    def __init__(self, function: Callable[..., object]) -> None:
        parameters = list(inspect.signature(function).parameters.values())[1:]
        named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        own = {p.name: _Parameter.of(p) for p in named}
        self.by_r_name = {parameter.r_name: parameter for parameter in own.values()}
        self.positional = [own[p.name] for p in named if p.kind is p.POSITIONAL_OR_KEYWORD]
        self.required = [own[p.name] for p in named if p.default is p.empty]
        self.dots = next((_Parameter.of(p) for p in parameters if p.kind is p.VAR_POSITIONAL), None)
        self.dots_take_names = any(p.kind is p.VAR_KEYWORD for p in parameters)

    def find(self, keyword: str) -> _Parameter | None:
        """The parameter that a keyword names, or is the start of."""
        spelt = keyword.replace("_", ".")
        if spelt in self.by_r_name or self.dots_take_names:
            return self.by_r_name.get(spelt)
        found = [parameter for name, parameter in self.by_r_name.items() if name.startswith(spelt)]
        if len(found) != 1:
            raise GlmpyError(f"it does not take the argument '{keyword}'. It takes {listing(self.by_r_name, 10)}.")
        return found[0]

    def match(self, call: Node) -> tuple[dict[_Parameter, Node], list[Node]]:
        """The argument of each parameter, by name and then by position, and those that are left for the dots."""
        matched: dict[_Parameter, Node] = {}
        unnamed = []
        for keyword, node in zip(call.keywords, call.args):
            parameter = self.find(keyword) if keyword else None
            if parameter is None:
                unnamed.append(node)
            elif parameter in matched:
                raise GlmpyError(f"the argument '{parameter.r_name}' is given twice.")
            else:
                matched[parameter] = node
        free = [parameter for parameter in self.positional if parameter not in matched]
        matched |= {parameter: node for parameter, node in zip(free, unnamed) if node.kind != "empty"}
        left_over = unnamed[len(free) :]
        if left_over and self.dots is None:
            raise GlmpyError(f"there are too many arguments. It takes {listing(self.by_r_name, 10)}.")
        absent = [parameter.r_name for parameter in self.required if parameter not in matched]
        if absent:
            raise GlmpyError(f"the argument {listing(absent)} is missing.")
        return matched, left_over


_signature = cache(_Signature)


def call_function(function: Callable[..., Any], context: Context) -> Any:
    """Call one of R's functions with the arguments of the call that ``context`` stands for."""
    signature = _signature(function)
    matched, left_over = signature.match(context.node)
    pairs = [*matched.items(), *((signature.dots, node) for node in left_over if signature.dots)]
    arguments = gather(lambda pair: pair[0].argument(context, pair[1]), pairs)
    by_name = {parameter.name: argument for parameter, argument in zip(matched, arguments)}
    dots = arguments[len(matched) :]
    before_dots = [by_name.pop(parameter.name) for parameter in signature.positional] if dots else []
    return function(context, *before_dots, *dots, **by_name)

"""The one check of every public function's arguments, read from its annotations.

A keyword and a ``Literal`` may be abbreviated, as in R. An ``Annotated`` type names its own check. None asks for
the default. Whatever does not fit, an unknown keyword included, is refused by name.
"""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, wraps
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np
import pandas as pd

from glmpy.arguments import Number, Whole, choose, is_number, unchecked
from glmpy.errors import GlmpyError, describe, listing, suggest

P = ParamSpec("P")
T = TypeVar("T")
_WORDS: dict[object, str] = {str: "a string", Mapping: "a dict", Callable: "a function", NoneType: "None"}


class HasOwnVerbs:
    """A result whose own method, with its own arguments, stands in for the public function of that name, as in R."""

    _lacks: ClassVar[str] = ""  # why other functions do not take it


class Kind(NamedTuple):
    """What one annotation allows."""

    words: str
    has_type: Callable[[Any], bool]
    check: Callable[[Any, str], Any] = unchecked

    def __call__(self, value: object, what: str) -> Any:
        if not self.has_type(value):
            reason = f" {value._lacks}".rstrip() if isinstance(value, HasOwnVerbs) else ""
            raise GlmpyError(f"{what} must be {self.words}, not {describe(value)}.{reason}")
        return self.check(value, what)


_ANYTHING = Kind("anything", lambda value: True)


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_) or (is_number(value) and value in (0, 1))


def _one_of(choices: tuple[object, ...]) -> Kind:
    words = [choice for choice in choices if isinstance(choice, str)]
    others = [choice for choice in choices if not isinstance(choice, str)]

    def has_type(value: object) -> bool:
        return isinstance(value, str) or (np.isscalar(value) and value in others)

    def check(value: object, what: str) -> object:
        return choose(value, words, what) if isinstance(value, str) else value

    return Kind(f"one of {listing(choices, 20)}", has_type, check)


def _any_of(kinds: list[Kind]) -> Kind:
    def check(value: object, what: str) -> object:
        return next(kind for kind in kinds if kind.has_type(value)).check(value, what)

    words = " or ".join(dict.fromkeys(kind.words for kind in kinds if kind.words != "None"))
    return Kind(words, lambda value: any(kind.has_type(value) for kind in kinds), check)


def _list_of(item: Kind) -> Kind:
    def has_type(value: Any) -> bool:
        if isinstance(value, np.ndarray):
            return value.ndim == 1
        return isinstance(value, list | tuple | range | set | pd.Index | pd.Series)

    def check(values: Sequence[object], what: str) -> list[object]:
        return [item(value, f"Each item of {what}") for value in values]

    return Kind("a list", has_type, check)


def kind_of(annotation: Any) -> Kind:
    """The check that an annotation stands for."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, TypeVar):
        return kind_of(annotation.__bound__ or object)
    if origin is Annotated:
        base = kind_of(parts[0]) if parts[0] in (int, float, str) else _ANYTHING
        return base._replace(check=parts[1])
    if origin is Literal:
        return _one_of(parts)
    if origin in (Union, UnionType):
        return _any_of([kind_of(part) for part in parts])
    if origin is Sequence:
        return _list_of(kind_of(parts[0]))
    if annotation is bool:
        return Kind("True or False", _is_flag, lambda value, what: bool(value))
    if annotation is int:
        return Kind("a whole number", is_number, Whole())
    if annotation is float:
        return Kind("a number", is_number, Number())
    cls = origin or annotation
    is_quoted = not isinstance(cls, type)  # the name of a class in a library that loads later
    if is_quoted or cls in (object, Any, inspect.Parameter.empty):
        return _ANYTHING
    words = _WORDS.get(cls) or getattr(cls, "_described_as", f"a {cls.__name__}")
    return Kind(words, lambda value: isinstance(value, cls))


class Signature:
    """A public function's parameters, with the check of each."""

    def __init__(
        self,
        name: str,
        parameters: Collection[inspect.Parameter],
        aliases: Mapping[str, str] | None = None,
        refused: Collection[str] = (),
    ) -> None:
        self.name = name
        self.aliases = aliases or {}
        self.refused = refused
        named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        self.kinds = {p.name: kind_of(p.annotation) for p in named}
        self.defaults = {p.name: p.default for p in named if p.default is not p.empty}
        self.required = [p.name for p in named if p.default is p.empty]
        self.positional = [p.name for p in named if p.kind is p.POSITIONAL_OR_KEYWORD]
        self.further = next((kind_of(p.annotation) for p in parameters if p.kind is p.VAR_POSITIONAL), None)
        self.takes_any_keyword = any(p.kind is p.VAR_KEYWORD for p in parameters)

    def parameter(self, keyword: str, given: Collection[str] = ()) -> str:
        """The parameter that a keyword names or, as in R, abbreviates among those that are not ``given``."""
        spelt = keyword.replace(".", "_")
        name = self.aliases.get(spelt, spelt)
        if name in self.kinds:
            return name
        longer = [own for own in [*self.kinds, *self.aliases] if own.startswith(name)]
        found = {self.aliases.get(own, own) for own in longer} - set(given)
        if name not in self.refused:
            if len(found) == 1:
                return found.pop()
            if self.takes_any_keyword:
                return keyword
            if found:
                raise GlmpyError(
                    f"For {self.name}, '{keyword}' could mean any of {listing(sorted(found))}. Write more of it."
                )
        raise GlmpyError(
            f"{self.name} does not take the argument '{keyword}'.{suggest(keyword, self.kinds)} "
            f"It takes {listing(self.kinds, 30)}."
        )

    def checked(self, name: str, value: object) -> object:
        """One argument, checked."""
        if value is None and name in self.defaults:
            return self.defaults[name]
        return self.kinds.get(name, _ANYTHING)(value, f"{self.name}'s {name}")

    def bind(self, args: Sequence[object], keywords: Mapping[str, object]) -> tuple[list[object], dict[str, object]]:
        """All the arguments of a call, checked."""
        given = self.positional[: len(args)]
        by_position = [self.checked(name, value) for name, value in zip(given, args)]
        for value in args[len(given) :]:
            if self.further is None:
                raise GlmpyError(f"{self.name} takes only {listing(given, 30)} by position. Name the other arguments.")
            by_position.append(self.further(value, f"Each unnamed argument of {self.name}"))
        by_name: dict[str, object] = {}
        for keyword, value in keywords.items():
            name = keyword if keyword in self.kinds else self.parameter(keyword, [*given, *keywords])
            if name in given or name in by_name:
                raise GlmpyError(f"{self.name} was given {name} twice. Check the order of its arguments.")
            by_name[name] = self.checked(name, value)
        for name in self.required:
            if name not in given and name not in by_name:
                raise GlmpyError(f"{self.name} needs the argument '{name}'.")
        return by_position, by_name


def public(
    aliases: Mapping[str, str] | None = None, refused: Collection[str] = ()
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Check a function's arguments on each call.

    ``aliases`` maps R's name for a parameter to glmpy's. ``refused`` lists arguments of R's that must not be
    taken for something else.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        @cache
        def signature() -> Signature:  # on first use, for a quick import
            return Signature(function.__name__, inspect.signature(function).parameters.values(), aliases, refused)

        @wraps(function)
        def checked(*args: P.args, **keywords: P.kwargs) -> T:
            if args and isinstance(args[0], HasOwnVerbs):
                own = getattr(type(args[0]), function.__name__, checked)
                if own is not checked and callable(own):
                    return own(*args, **keywords)
            by_position, by_name = signature().bind(args, keywords)
            return function(*by_position, **by_name)  # type: ignore[arg-type]

        vars(checked)["_signature"] = signature
        return checked

    return decorate


def checked_keywords(function: Callable[..., object], keywords: Mapping[str, object]) -> dict[str, Any]:
    """Keywords that are passed on to a public function's work, under its names for them and with its checks."""
    signature: Signature = vars(function)["_signature"]()
    names = [signature.parameter(keyword, keywords) for keyword in keywords]
    return {name: signature.checked(name, value) for name, value in zip(names, keywords.values())}

"""The kinds of argument that users pass, each with its check. `glmpy.public` applies them."""

import inspect
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any, Protocol, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, describe, listing, suggest

T = TypeVar("T")
Choice = TypeVar("Choice", bound=str)


def choose(value: object, options: Collection[Choice], what: str) -> Choice:
    """The option that ``value`` names or, as in R, abbreviates without ambiguity."""
    if not isinstance(value, str) or not value:
        raise GlmpyError(f"{what} cannot be {describe(value)}: choose one of {listing(options, 20)}.")
    for option in options:
        if option == value:
            return option
    typed = value.lower()
    matches = [option for option in options if option.lower() == typed]
    if not matches:
        matches = [option for option in options if option.lower().startswith(typed)]
    if len(matches) != 1:
        choices = listing(options, 20)
        raise GlmpyError(f"{what} cannot be {describe(value)}: choose one of {choices}.{suggest(value, options)}")
    return matches[0]


def as_list(given: Any) -> list[Any]:
    """One choice, several or none."""
    if given is None:
        return []
    return list(given) if pd.api.types.is_list_like(given) else [given]


def is_number(value: object) -> bool:
    """Whether a value is one real number. True is not: it is nearly always meant for another argument."""
    return isinstance(value, Real) and not isinstance(value, bool)


@dataclass(frozen=True)
class Number:
    """The check of a finite number within bounds."""

    above: float = -math.inf
    below: float = math.inf
    at_least: float = -math.inf
    at_most: float = math.inf

    def __call__(self, value: Any, what: str) -> float:
        if is_number(value) and self.above < value < self.below and self.at_least <= value <= self.at_most:
            return float(value)
        limits = [f" {word.replace('_', ' ')} {at:g}" for word, at in vars(self).items() if math.isfinite(at)]
        raise GlmpyError(f"{what} must be a finite number{' and'.join(limits)}, not {describe(value)}.")


@dataclass(frozen=True)
class Whole:
    """The check of a whole number within bounds."""

    at_least: float = -math.inf
    at_most: float = math.inf

    def __call__(self, value: Any, what: str) -> int:
        if is_number(value) and self.at_least <= value <= self.at_most and math.isfinite(value) and value % 1 == 0:
            return int(value)
        limits = ""
        if math.isfinite(self.at_most):
            limits = f" from {self.at_least:,} to {self.at_most:,}"
        elif math.isfinite(self.at_least):
            limits = f" of at least {self.at_least:,}"
        raise GlmpyError(f"{what} must be a whole number{limits}, not {describe(value)}.")


def as_floats(value: Any, what: str) -> Floats:
    """One or more numbers as an array, with NaN for a missing one."""
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O" and value is not None:
            array = np.where(pd.isna(array), np.nan, array)
            if all(isinstance(item, Real) for item in array.flat):
                array = array.astype(float)
    except (TypeError, ValueError):
        array = np.array("")
    if array.dtype.kind not in "fiub" or isinstance(value, bool):
        raise GlmpyError(f"{what} must be one or more numbers, not {describe(value)}.")
    return array.astype(float, copy=False)


def _numeric(value: T, what: str) -> T | Floats:
    """Numbers that keep their pandas labels, if they have any."""
    array = as_floats(value, what)
    if isinstance(value, pd.Series):
        return pd.Series(array, value.index, name=value.name)
    if isinstance(value, pd.DataFrame):
        return pd.DataFrame(array, value.index, value.columns)
    return array


def check_call(function: Callable[..., object], usage: str, count: int, keywords: Collection[str] = ()) -> None:
    """Refuse a user's function that cannot be called with ``count`` arguments and some keywords."""
    if isinstance(function, type):
        raise GlmpyError(f"{function.__name__} is a class. Give a function that can be called as {usage}.")
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # some compiled functions do not say what they take
        return
    try:
        signature.bind(*range(count), **dict.fromkeys(keywords))
    except TypeError as error:
        raise GlmpyError(f"The function must be one that can be called as {usage}: {error}.") from None


def unchecked(value: T, what: str) -> T:
    """The check of an argument that the function itself must look into, such as a table."""
    return value


class HasColumns(Protocol):
    """A polars, Arrow or Dask table."""

    @property
    def columns(self) -> object: ...


Positive: TypeAlias = Annotated[float, Number(above=0)]
NonNegative: TypeAlias = Annotated[float, Number(at_least=0)]
Level: TypeAlias = Annotated[float, Number(above=0, below=1)]
Probability: TypeAlias = Annotated[float, Number(at_least=0, at_most=1)]
Count: TypeAlias = Annotated[int, Whole(at_least=1)]
CountFromZero: TypeAlias = Annotated[int, Whole(at_least=0)]
Digits: TypeAlias = Annotated[int, Whole(1, 15)]
Numbers: TypeAlias = Annotated[ArrayLike, _numeric]
ColumnLike: TypeAlias = Annotated[ArrayLike | pd.Series, unchecked]
TableLike: TypeAlias = Annotated[pd.DataFrame | Mapping[str, object] | HasColumns, unchecked]
Variables: TypeAlias = Mapping[str, object]


def _degrees_of_freedom(value: float, what: str) -> float:
    return value if value == math.inf else Number(at_least=0)(value, what)


Df: TypeAlias = Annotated[float, _degrees_of_freedom]

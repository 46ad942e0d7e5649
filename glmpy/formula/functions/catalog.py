"""Every function that a formula may call, by R's name."""

from collections.abc import Callable

from glmpy.formula.functions import (
    arithmetic,
    bases,
    contrasts,
    factors,
    groups,
    rows,
    statistics,
    times,
    transforms,
    vectors,
)
from glmpy.formula.values import Value

_MODULES = arithmetic, bases, contrasts, factors, groups, rows, statistics, times, transforms, vectors

# These always mean R's function: Python code often has other things called scale or log.
_RESERVED: dict[str, Callable[..., Value]] = {}
# A function of the caller's comes before these, so that adding a name here never changes a program's answer.
YIELDS_TO_CALLER: dict[str, Callable[..., Value]] = {}
for module in _MODULES:
    _RESERVED |= getattr(module, "RESERVED", {})
    YIELDS_TO_CALLER |= getattr(module, "FUNCTIONS", {})

FUNCTIONS = _RESERVED | YIELDS_TO_CALLER

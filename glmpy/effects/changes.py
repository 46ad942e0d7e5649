"""The two scenarios that each comparison or slope sets against each other."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glmpy.arguments import choose, is_number
from glmpy.effects.scenarios import Averaging, Nudge, Shift
from glmpy.errors import GlmpyError
from glmpy.formula.conversion import as_text
from glmpy.formula.labels import label
from glmpy.formula.values import Value, size, take
from glmpy.inference.covariates import given_values


class End(NamedTuple):
    """One side of a comparison."""

    name: str
    change: Value | Shift | Nudge


class Change(NamedTuple):
    """A variable's move from one end to the other. One with a ``title`` does not name its ends."""

    variable: str
    low: End
    high: End
    title: str | None = None


def ends_at(values: Value) -> list[End]:
    """An end for each of some values."""
    return [End(name, take(values, np.array([i]))) for i, name in enumerate(as_text(values).strings())]


def _among_levels(name: str, ends: list[End], which: str) -> list[Change]:
    if which == "pairwise":
        return [Change(name, low, high) for i, high in enumerate(ends) for low in ends[:i]]
    return [Change(name, ends[i if which == "sequential" else 0], high) for i, high in enumerate(ends[1:])]


def _across_spread(averaging: Averaging, name: str, which: str) -> Change:
    spread = averaging.spreads[name]
    if which == "iqr":
        title = "Q3 - Q1"
        places = np.quantile(averaging.population.column(name), [0.25, 0.75])
    elif which == "minmax":
        title = "Max - Min"
        places = np.array([spread.least, spread.most])
    else:
        reach, words = (spread.sd, "sd") if which == "2sd" else (spread.sd / 2, "sd/2")
        title = f"(x + {words}) - (x - {words})"
        places = spread.mean + np.array([-reach, reach])
    low, high = ends_at(places)
    return Change(name, low, high, title)


def _steps(averaging: Averaging, name: str) -> bool:
    """Whether the model jumps with a variable, as through ``cut(x, 3)`` or ``I(x > 0)``, and so has no slope."""
    schema = averaging.fit.schema
    nodes = schema.terms.variables
    for key, variable in schema.variables.items():
        if name in nodes[key].names() and (variable.levels or nodes[key].calls("round", "floor", "ceiling", "trunc")):
            return True
    return False


def changes_of(averaging: Averaging, name: str, given: object, wants_slope: bool) -> Sequence[Change]:
    """The comparisons that the user asks for, or the usual ones for a variable of its kind."""
    if name in averaging.levels and (given is None or isinstance(given, str)):
        which = choose(given or "reference", ("reference", "sequential", "pairwise"), f"The comparison of {name}")
        return _among_levels(name, ends_at(averaging.levels[name].values()), which)
    if isinstance(given, str):
        spread_name = choose(given, ("sd", "2sd", "iqr", "minmax"), f"The comparison of {name}")
        return [_across_spread(averaging, name, spread_name)]
    if given is not None and not (is_number(given) and name in averaging.spreads):
        values = given_values(name, averaging.examples[name], given)
        if size(values) != 2:
            raise GlmpyError(f"A comparison of {name} needs two values: from, and to.")
        return _among_levels(name, ends_at(values), "reference")
    spread = averaging.spreads[name]
    if given is None and spread.is_indicator:
        return _among_levels(name, ends_at(np.array([0.0, 1.0])), "reference")
    if wants_slope and not _steps(averaging, name):
        return [Change(name, End("low", Nudge(-1, spread)), End("high", Nudge(1, spread)), "dY/dX")]
    amount = 1.0 if given is None else given_values(name, np.empty(0), given).item()  # type: ignore[union-attr]
    title = f"+{label(amount)}" if amount >= 0 else label(amount)
    return [Change(name, End("as is", Shift(0)), End(f"+{amount}", Shift(amount)), title)]

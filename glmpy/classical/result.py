"""The result of a classical test, with R's text."""

import math
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import pandas as pd

from glmpy.formula.callers import caller_variables, variable_name
from glmpy.printing.frames import NamedVector
from glmpy.printing.layout import for_console, named_vector
from glmpy.printing.markup import Printed
from glmpy.printing.numbers import format_number, format_numbers, format_p_values

TEXT_WIDTH = 71  # nine tenths of R's console

Alternative: TypeAlias = Literal["two.sided", "two_sided", "two-sided", "less", "greater"]
_RELATIONS = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}


def side_of(alternative: str) -> str:
    """An alternative in R's spelling."""
    return "two.sided" if alternative.startswith("two") else alternative


def p_value_for(side: str, below: float, above: float) -> float:
    """The p-value from the probabilities of both tails."""
    return float({"less": below, "greater": above}.get(side, min(2 * min(below, above), 1)))


def hypothesis(what: str, side: str, value: float) -> str:
    """R's words for an alternative hypothesis."""
    return f"true {what} is {_RELATIONS[side]} {format_number(value)}"


def name_of_argument(value: object, default: str) -> str:
    """What the caller calls some data: its variable, or else its column."""
    column = getattr(value, "name", None)
    return variable_name(value, caller_variables()) or (column if isinstance(column, str) else default)


def _one_or_all(values: Mapping[str, float]) -> Any:
    if len(values) > 1:
        return NamedVector(dict(values))
    return next(map(float, values.values()), None)


@dataclass(frozen=True, repr=False, eq=False)
class TestResult(Printed):
    """What every classical test returns.

    Attributes
    ----------
    statistic, parameter, estimate : float or None
        ``parameter`` is the degrees of freedom. Two estimates are a Series.
    p_value : float
    conf_int : pair of floats, or None
    method, data_name, alternative : str

    A test may add its own, such as ``expected`` and ``stdres``.
    """

    method: str
    data_name: str
    p_value: float
    statistics: Mapping[str, float] = field(default_factory=dict)
    parameters: Mapping[str, float] = field(default_factory=dict)
    estimates: Mapping[str, float] = field(default_factory=dict)
    alternative: str | None = None
    hypothesis: str | None = None
    conf_int: tuple[float, float] | None = None
    conf_level: float | None = None
    own: Mapping[str, object] = field(default_factory=dict)

    __test__ = False  # pytest would take the class for one of its own
    _described_as = "a test's result"

    @property
    def statistic(self) -> float:
        """The test statistic."""
        return _one_or_all(self.statistics)

    @property
    def parameter(self) -> float:
        """Its degrees of freedom."""
        return _one_or_all(self.parameters)

    @property
    def estimate(self) -> float | pd.Series:
        """What the test is about."""
        return _one_or_all(self.estimates)

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("own", ()):
            raise AttributeError(f"This test's result has no '{name}'.")
        return self.own[name]

    def __repr__(self) -> str:
        p = format_p_values([self.p_value], 4)[0] if not math.isnan(self.p_value) else "NA"
        results = [
            f"{name} = {format_number(value, 5)}" for name, value in {**self.statistics, **self.parameters}.items()
        ]
        results.append(f"p-value {p}" if p.startswith("<") else f"p-value = {p}")
        lines = ["", *(f"\t{line}" for line in textwrap.wrap(self.method, TEXT_WIDTH)), "", f"data:  {self.data_name}"]
        lines += textwrap.wrap(", ".join(results), TEXT_WIDTH, break_on_hyphens=False)
        if self.alternative:
            lines.append(f"alternative hypothesis: {self.hypothesis or self.alternative}")
        if self.conf_int and self.conf_level:
            lines.append(f"{format_number(100 * self.conf_level)} percent confidence interval:")
            lines.append(" " + " ".join(format_numbers(self.conf_int)))
        if self.estimates:
            lines += ["sample estimates:", *named_vector(list(self.estimates), format_numbers(self.estimates.values()))]
        return for_console([*lines, ""])

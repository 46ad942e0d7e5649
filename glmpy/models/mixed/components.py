"""The variance components of a mixed model: as numbers, as a table, and as lme4 prints them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from glmpy.arrays import Floats
from glmpy.formula.tables import r_name
from glmpy.printing.frames import RFrame
from glmpy.printing.layout import matrix
from glmpy.printing.numbers import format_numbers

EXACT_CORRELATION = 1e-12  # nearer to 1 than this, a correlation is 1 but for rounding


class Component(NamedTuple):
    """One random term's covariance."""

    group: str
    names: list[str]
    root: Floats

    @property
    def deviations(self) -> Floats:
        """Of each effect."""
        return np.linalg.norm(self.root, axis=1)

    @property
    def correlations(self) -> Floats:
        """NaN beside a deviation of zero."""
        with np.errstate(invalid="ignore"):
            found = self.root @ self.root.T / np.outer(self.deviations, self.deviations)
        return np.where(np.abs(found) > 1 - EXACT_CORRELATION, np.sign(found), found)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """Those of its effects that have a correlation, in lme4's order."""
        return list(zip(*(own.tolist() for own in np.triu_indices(len(self.names), 1))))


def distinct_groups(labels: Sequence[str]) -> list[str]:
    """The terms' grouping factors. As in lme4, one that comes again gets a number."""
    if len(set(labels)) == len(labels):
        return list(labels)
    seen = Counter[str]()
    names = []
    for name in map(r_name, labels):
        names.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names


def _correlation_texts(components: Sequence[Component], decimals: int) -> list[str]:
    rows = [row[:i] for own in components for i, row in enumerate(own.correlations.round(decimals) + 0.0)]
    cells = [["NaN" if np.isnan(value) else f"{value:.{decimals}f}" for value in row] for row in rows]
    width = max((len(cell) for row in cells for cell in row), default=0)
    return ["".join(cell.rjust(width) + " " for cell in row) for row in cells]


def component_lines(components: Sequence[Component], sigma: float | None, digits: int, *, variances: bool) -> list[str]:
    """The table of random effects."""
    if sigma is not None:
        components = [*components, Component("Residual", [""], np.full((1, 1), sigma))]
    deviations = np.concatenate([own.deviations for own in components])
    columns = {
        "Groups": [own.group if i == 0 else "" for own in components for i in range(len(own.names))],
        "Name": [name for own in components for name in own.names],
    }
    if variances:
        columns["Variance"] = format_numbers(deviations**2, digits)
    columns["Std.Dev."] = format_numbers(deviations, digits)
    if any(own.pairs for own in components):
        columns["Corr"] = _correlation_texts(components, max(digits - 2, 2))
    return matrix([""] * len(deviations), list(columns), list(columns.values()), left=True)


class VarCorrTable(RFrame):
    """What `VarCorr` returns. Whatever is derived from it is a plain DataFrame."""

    _metadata = ["_lines"]  # noqa: RUF012 (pandas' own attribute)
    _lines: list[str]

    @classmethod
    def of(cls, components: Sequence[Component], sigma: float | None) -> "VarCorrTable":
        """A row for each variance, and for each covariance."""
        rows: list[tuple[str, str | None, str | None, float, float]] = []
        for own in components:
            rows += [(own.group, name, None, sd**2, sd) for name, sd in zip(own.names, own.deviations)]
            covariance = own.root @ own.root.T
            names = own.names
            rows += [(own.group, names[i], names[j], covariance[i, j], own.correlations[i, j]) for i, j in own.pairs]
        if sigma is not None:
            rows.append(("Residual", None, None, sigma**2, sigma))
        table = cls(pd.DataFrame(rows, columns=["grp", "var1", "var2", "vcov", "sdcor"]))
        table._lines = component_lines(components, sigma, 5, variances=False)
        return table

    def r_lines(self) -> list[str] | None:
        return self._lines if self.shape[1] == 5 else None

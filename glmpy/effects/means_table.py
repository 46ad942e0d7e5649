"""Marginal means or their contrasts as a table, with the columns and the text of emmeans."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmpy.arrays import Floats, Positions
from glmpy.effects.adjustments import ContrastFamily
from glmpy.effects.quantities import Quantities
from glmpy.effects.transforms import Transform
from glmpy.fit.estimates import Estimates
from glmpy.fit.records import DfOfContrasts
from glmpy.formula.labels import label
from glmpy.inference.intervals import HasIntervals
from glmpy.plots.canvas import AxesLike, Drawable
from glmpy.plots.coefficients import plot_intervals
from glmpy.printing.frames import MOST_PRINTED, RFrame
from glmpy.printing.layout import columns_of, matrix, padded, with_notes
from glmpy.printing.numbers import format_number, format_numbers, round_to, signif

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LEAST_DIGITS, MOST_DIGITS = 3, 10
LEAST_P = 1e-4


@dataclass(frozen=True, eq=False)
class Means:
    """Marginal means, or contrasts of them, on the scale that they were averaged on. It holds no rows."""

    labels: pd.DataFrame
    by: list[str]
    quantities: Quantities
    estimates: Estimates
    covariance: Floats
    df: float | DfOfContrasts
    name: str  # of the estimates' column
    transform: Transform | None
    goes_back: bool  # whether the table is on the scale of the response
    remarks: list[str]
    notes: list[str]
    level: float
    adjust: str = "none"
    has_intervals: bool = True
    has_tests: bool = False
    null: float | None = None  # what contrasts are tested against, on this scale; None for means

    def groups(self) -> list[Positions]:
        """The rows at each combination of the ``by`` variables."""
        if not self.by:
            return [np.arange(len(self.labels))]
        return list(self.labels.groupby(self.by, sort=False).indices.values())

    def families(self, errors: Floats, df: float | Floats) -> list[tuple[Positions, ContrastFamily]]:
        """Each group's rows, and how they are adjusted."""
        found = []
        for rows in self.groups():
            known = rows[~np.isnan(errors[rows])]
            needs_rank = self.adjust == "scheffe" and len(known) > 0
            rank = int(np.linalg.matrix_rank(self.quantities.gradient[known])) if needs_rank else 0
            own_df = df[rows] if isinstance(df, np.ndarray) else df
            found.append((rows, ContrastFamily(self.adjust, len(known), rank, own_df)))
        return found

    def _remarks(self, families: list[ContrastFamily]) -> list[str]:
        """The lines below the table."""
        scale = self.transform and self.transform.name
        lines = list(self.remarks)
        largest = max(families, key=lambda family: family.size)
        is_adjusted = self.adjust != "none" and len(self.labels) > len(families)
        sizes_vary = any(family.size != largest.size for family in families)
        if callable(self.df):
            lines.append("Degrees-of-freedom method: satterthwaite ")
        if scale and not self.goes_back:
            lines.append(f"Results are given on the {scale} (not the response) scale. ")
        if self.has_intervals:
            lines.append(f"Confidence level used: {format_number(self.level)} ")
            if is_adjusted:
                lines.append(f"Conf-level adjustment: {largest.description('estimates', sizes_vary)} ")
            if self.goes_back:
                lines.append(f"Intervals are back-transformed from the {scale} scale ")
        if self.has_tests:
            if is_adjusted:
                lines.append(f"P value adjustment: {largest.description('tests', sizes_vary)} ")
            if self.goes_back:
                lines.append(f"Tests are performed on the {scale} scale ")
        return lines

    def table(self) -> "MeansTable":
        """As users get it."""
        values, errors = self.quantities.estimated(self.estimates, self.covariance)
        df = np.where(np.isnan(errors), np.nan, self.df(self.quantities.gradient)) if callable(self.df) else self.df
        families = self.families(errors, df)
        reach, p = np.zeros(len(values)), np.zeros(len(values))
        back = self.transform if self.goes_back else None
        with np.errstate(all="ignore"):
            statistics = (values - (self.null or 0)) / errors
            for rows, family in families:
                reach[rows] = family.reach(self.level) if self.has_intervals else 0
                p[rows] = family.p_values(statistics[rows]) if self.has_tests else 0
            limits = values + np.outer([-1, 1], reach * errors)
            if back is not None:
                errors = errors * back.slope(values)
                values = back.inverse(values)
                limits = np.sort(back.inverse(limits), axis=0)
        is_normal = np.isinf(df).all()
        columns = {self.name: values, "SE": errors, "df": np.where(np.isnan(values), np.nan, df)}
        if self.has_intervals:
            columns |= dict(zip(("asymp.LCL", "asymp.UCL") if is_normal else ("lower.CL", "upper.CL"), limits))
        if self.has_tests and back is not None:
            columns["null"] = back.inverse(np.full(len(values), self.null or 0.0))
        if self.has_tests:
            columns |= {"z.ratio" if is_normal else "t.ratio": statistics, "p.value": p}
        table = MeansTable(pd.concat([self.labels, pd.DataFrame(columns)], axis=1))
        table._means = self
        table._remarks = self._remarks([family for _, family in families])
        return table


def _digits(values: Floats, errors: Floats) -> int:
    """Enough to show about the first digit of each standard error."""
    with np.errstate(all="ignore"):
        ratios = np.abs(values / errors)
    largest = ratios[np.isfinite(ratios)].max(initial=1)
    return int(np.clip(round(math.log10(largest)) + 1, LEAST_DIGITS, MOST_DIGITS))


def _p_text(p: float) -> str:
    if math.isnan(p):
        return "NA"
    return "<0.0001" if p < LEAST_P else f"{p:.4f}"


def _cells(header: str, column: pd.Series, digits: int) -> list[str]:
    values = column.tolist()
    if header == "SE":
        return format_numbers([signif(value, LEAST_DIGITS) for value in values], LEAST_DIGITS)
    if header == "df":
        values = round_to(values, 2)
    if header == "p.value":
        return list(map(_p_text, values))
    if header in ("t.ratio", "z.ratio"):
        return ["NA" if math.isnan(value) else f"{round(value, 3) + 0.0:.3f}" for value in values]
    return format_numbers(values, digits)


class MeansTable(RFrame, Drawable, HasIntervals):
    """What `emmeans`, `pairs` and `contrast` return. Whatever is derived from it is a plain DataFrame."""

    _metadata = ["_means", "_remarks"]  # noqa: RUF012 (pandas' own attribute)
    _described_as = "a result of emmeans"
    _means: Means
    _remarks: list[str]

    def _texts(self) -> dict[str, list[str]]:
        means = self._means
        texts = {}
        digits = _digits(self[means.name].to_numpy(), self["SE"].to_numpy())
        for header, column in self.items():
            if column.dtype.kind in "fiu":
                texts[header] = _cells(header, column, LEAST_DIGITS if header in means.labels else digits)
            else:
                width = max(columns_of(label(value)) for value in [header, *column])
                texts[header] = [padded(label(value), width) for value in column]
        texts[means.name] = ["nonEst" if text.strip() == "NA" else text for text in texts[means.name]]
        return texts

    def r_lines(self) -> list[str] | None:
        means = self._means
        is_as_made = len(self) == len(means.labels) and {*means.labels, means.name, "SE"} <= set(self.columns)
        if not is_as_made or self.size > MOST_PRINTED or not self[list(means.labels)].equals(means.labels):
            return None
        texts = self._texts()
        lines = []
        shown = [header for header in self.columns if header not in means.by]
        widths = {header: max(map(columns_of, [header, *texts[header]])) for header in shown}
        numeric = self.select_dtypes("number").columns
        headers = [own.rjust(widths[own]) if own in numeric else padded(own, widths[own]) for own in shown]
        for rows in means.groups():
            if means.by:
                lines.append(", ".join(f"{name} = {texts[name][rows[0]].rstrip()}" for name in means.by) + ":")
            lines += [*matrix([""] * len(rows), headers, [[texts[own][i] for i in rows] for own in shown]), ""]
        return with_notes([*lines, *self._remarks], means.notes)

    def confint(self, level: float = 0.95) -> "MeansTable":
        """The table with intervals in place of tests."""
        return replace(self._means, level=level, has_intervals=True, has_tests=False).table()

    def plot(self, ax: AxesLike | None = None) -> "Figure":
        """Draw the intervals, in a panel for each combination of the ``by`` variables."""
        means = self._means
        table = self.confint(self._means.level)
        texts = table._texts()
        panels = {}
        values = table[[means.name, *table.columns[-2:]]]
        named = [name for name in means.labels if name not in means.by]
        for rows in means.groups():
            title = ", ".join(f"{name} = {texts[name][rows[0]].strip()}" for name in means.by)
            panels[title] = values.iloc[rows].set_axis([" ".join(texts[own][i].strip() for own in named) for i in rows])
        is_ratio = means.null is not None and means.goes_back
        x_title = f"{means.name} and {100 * means.level:g}% interval"
        return plot_intervals(panels, x_title, ", ".join(named), 1 if is_ratio else means.null, ax, is_ratio=is_ratio)

"""Analysis of variance: a linear model that prints by its terms, and Tukey's comparisons of its means."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from glmpy.arguments import Level, TableLike, Variables, as_list
from glmpy.arrays import Floats, Positions
from glmpy.classical.multiplicity import RANGE, studentised_p, studentised_quantile
from glmpy.design.row_arguments import Contrasts, NaAction, RowArguments, RowValues
from glmpy.design.sample import Sample
from glmpy.errors import GlmpyError, listing, warn
from glmpy.fit.call import Call
from glmpy.fit.contract import Fit
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.fitting import fit_model
from glmpy.fit.records import SummaryParts
from glmpy.formula.formulas import Formula
from glmpy.formula.syntax import name_node
from glmpy.formula.tables import Table
from glmpy.formula.terms import Term
from glmpy.inference.anova import sequential_table
from glmpy.models.generalised import text
from glmpy.models.generalised.fit import make_problem
from glmpy.models.generalised.model import FamilyModel
from glmpy.models.lm import GAUSSIAN, LinearEstimator, LinearFit
from glmpy.plots.canvas import AxesLike, Drawable
from glmpy.plots.coefficients import plot_intervals
from glmpy.printing.frames import NamedMatrix, number_matrix
from glmpy.printing.layout import for_console, matrix, with_notes
from glmpy.printing.markup import Printed
from glmpy.printing.numbers import format_number, format_numbers, zap_small
from glmpy.printing.tables import stat_table
from glmpy.public import public
from glmpy.solvers.irls import irls

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ORTHOGONAL = 1.5e-8  # of the triangle's diagonal: with less beside it, R calls the effects balanced
MAX_MEANS = 1000  # of one term, which makes half a million comparisons


class AovFit(LinearFit):
    """A fit from `aov`."""

    saved = (*LinearFit.saved, "terms_table", "is_balanced")

    def _omitted_lines(self) -> list[str]:
        return [line.strip(" ()") for line in text.omitted_lines(self)]

    @cached_property
    def terms_table(self) -> pd.DataFrame:
        """The terms, added in order."""
        table = pd.DataFrame(sequential_table(self))
        return table if self.df_residual else table.iloc[:-1, :3]

    @cached_property
    def is_balanced(self) -> bool:
        """Whether the columns are orthogonal."""
        sizes = np.abs(self.solution.triangle.R)
        return bool(np.triu(sizes, 1).sum() <= ORTHOGONAL * sizes.trace())

    def _effects_lines(self) -> list[str]:
        if self.rank <= self.schema.intercept:
            return []
        width = self.schema.width
        aliased = [f"{width - self.rank} out of {width} effects not estimable"] if self.rank < width else []
        return [*aliased, f"Estimated effects {'are balanced' if self.is_balanced else 'may be unbalanced'}"]

    def print_lines(self) -> list[str]:
        table = self.terms_table
        squares = format_numbers(zap_small(table["Sum Sq"].tolist(), 7))
        cells = [[own, f"{df:.0f}"] for own, df in zip(squares, table["Df"])]
        error = [f"Residual standard error: {format_number(math.sqrt(self.estimates.dispersion))}"]
        return [
            *["Call:", f"   {self.call}", "", "Terms:"],
            *matrix(["Sum of Squares", "Deg. of Freedom"], list(table.index), cells),
            "",
            *(error if self.df_residual else []),
            *self._effects_lines(),
            *self._omitted_lines(),
        ]

    def summary_lines(self, parts: SummaryParts) -> list[str]:
        if parts.covariance is not None or parts.correlation:  # which only the coefficients could show
            return super().summary_lines(parts)
        table = self.terms_table.rename(index=lambda term: term.ljust(len("(Intercept)") * self.schema.intercept))
        return [*stat_table(table, parts.digits or text.DIGITS, statistics=[3], zapped=[1, 2]), *self._omitted_lines()]


@dataclass(frozen=True)
class AovEstimator(LinearEstimator):
    """`aov` has no arguments of its own."""

    function = "aov"

    def fit(self, call: Call[Any], sample: Sample, table: Table | None) -> Fit:
        return AovFit(call, sample, table, GAUSSIAN, irls(make_problem(sample, GAUSSIAN)))


@public()
def aov(
    formula: Formula,
    data: TableLike | None = None,
    *,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    offset: RowValues | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    env: Variables | None = None,
) -> FamilyModel:
    """Fit a linear model that prints, and is summarised, as R's analysis of variance. `anova` gives that as numbers.

    Parameters
    ----------
    formula, data, weights, subset, offset, na_action, contrasts, env
        As for `lm`. There are no ``Error()`` strata.

    Returns
    -------
    Model

    Examples
    --------
    >>> summary(aov("weight ~ group", dataset("PlantGrowth")))
                Df Sum Sq Mean Sq F value Pr(>F)
    group        2  3.766  1.8832   4.846 0.0159 *
    Residuals   27 10.492  0.3886
    ...
    """
    rows = RowArguments(weights, subset, offset, na_action, contrasts)
    return FamilyModel(fit_model(AovEstimator(), formula, data, rows, env))


class Comparisons(Printed, Drawable, dict[str, NamedMatrix]):
    """What `TukeyHSD` returns: a table for each term."""

    heading: Sequence[str] = ()
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        lines = list(self.heading)
        for term, table in self.items():
            lines += [f"${name_node(term).text}", *number_matrix(table.round({"p adj": 7})), ""]
        return for_console(with_notes(lines, self.notes))

    def plot(self, ax: AxesLike | None = None) -> "Figure":
        """Draw each term's intervals in a panel."""
        panels = {term: table[["diff", "lwr", "upr"]] for term, table in self.items()}
        return plot_intervals(panels, "Difference in means", "", 0, ax)


def _cells(fit: Fit, term: Term) -> tuple[Positions, list[str]]:
    """Each row's cell of a term of factors, and the cells' names, the first factor varying fastest."""
    frame = fit.local("TukeyHSD").frame
    variables = [fit.schema.variables[label] for label in term]
    shape = [len(variable.levels) for variable in variables]
    if math.prod(shape) > MAX_MEANS:
        raise GlmpyError(f"{':'.join(term)} has over {MAX_MEANS:,} means to compare. Choose other terms with which=.")
    codes = [variable.codes(frame.used(variable.label), None) for variable in variables]
    names = [":".join(own[::-1]) for own in product(*(variable.levels for variable in variables[::-1]))]
    return np.ravel_multi_index(codes, shape, order="F"), names


def _effects(fit: LinearFit, term: Term) -> Floats:
    """What a term and its margins add to each row's fit, each after the terms before it."""
    triangle = fit.solution.triangle
    schema = fit.schema
    with_margins = tuple(coded for coded in schema.layout if set(coded.labels) <= set(term))
    own = np.isin(triangle.kept, schema.columns(with_margins))
    coef = triangle.whitener[:, own] @ (triangle.R @ fit.solution.coef[triangle.kept])[own]
    return fit.local("TukeyHSD").rows.collect(lambda block: block.design.times(coef))


def _compare(fit: LinearFit, term: Term, ordered: bool, level: float) -> NamedMatrix:
    cells, names = _cells(fit, term)
    counts = np.bincount(cells, minlength=len(names)).astype(float)
    counts[counts == 0] = np.nan
    means = np.bincount(cells, _effects(fit, term), len(names)) / counts
    order = np.argsort(means, kind="stable") if ordered else np.arange(len(names))
    earlier, later = (order[own] for own in np.triu_indices(len(names), 1))
    differences = means[later] - means[earlier]
    errors = np.sqrt(fit.estimates.dispersion / 2 * (1 / counts[earlier] + 1 / counts[later]))
    reach = studentised_quantile(RANGE, level, len(names), fit.df_residual) * errors
    with np.errstate(all="ignore"):
        p = studentised_p(RANGE, np.abs(differences) / errors, len(names), fit.df_residual)
    columns = {"diff": differences, "lwr": differences - reach, "upr": differences + reach, "p adj": p}
    return NamedMatrix(columns, [f"{names[j]}-{names[i]}" for i, j in zip(earlier, later)])


def _is_unbalanced(fit: LinearFit) -> bool:
    factors = tuple(label for label, variable in fit.schema.variables.items() if variable.levels)
    if len(factors) < len(fit.schema.variables):
        return True
    frame = fit.local("TukeyHSD").frame
    codes = {label: fit.schema.variables[label].codes(frame.used(label), None) for label in factors}
    pairs = (pd.crosstab(codes[a], codes[b]).to_numpy() for i, a in enumerate(factors) for b in factors[:i])
    return any(np.linalg.matrix_rank(table) > 1 for table in pairs)


@public(aliases={"x": "fit"})
def TukeyHSD(
    fit: AnyFitted, which: str | Sequence[str] | None = None, ordered: bool = False, conf_level: Level = 0.95
) -> Comparisons:
    """Tukey's honest significant differences between the means of each term's levels.

    Parameters
    ----------
    fit : Model
        From `aov` or `lm`, without weights.
    which : str or list of str, optional
        The terms; by default all that are made of factors.
    ordered : bool
        Sort the levels by their means, so that every difference is positive.
    conf_level : float

    Returns
    -------
    dict of DataFrame
        For each term, ``diff``, ``lwr``, ``upr`` and ``p adj``. `plot` draws them.

    Examples
    --------
    >>> TukeyHSD(aov("weight ~ group", dataset("PlantGrowth")))["group"]["p adj"].round(3).tolist()
    [0.391, 0.198, 0.012]
    """
    inner = unwrap(fit)
    if not isinstance(inner, LinearFit) or inner.encoding.spec.weights or not inner.df_residual:
        raise GlmpyError("TukeyHSD needs a fit from aov, with residuals and without weights. Use pairs(emmeans(...)).")
    variables = inner.schema.variables
    terms = {":".join(term): term for term in inner.schema.terms.terms if all(variables[own].levels for own in term)}
    wanted = list(terms) if which is None else as_list(which)
    if not wanted or not set(wanted) <= set(terms):
        raise GlmpyError(
            f"TukeyHSD compares terms of factors, and this fit has {listing(terms) or 'none'}. See factor()."
        )
    if which is None and len(terms) < len(inner.schema.terms.terms):
        warn("TukeyHSD leaves out the terms that are not factors.")
    result = Comparisons({name: _compare(inner, terms[name], ordered, conf_level) for name in wanted})
    result.heading = [
        "  Tukey multiple comparisons of means",
        f"    {format_number(100 * conf_level, 2)}% family-wise confidence level",
        *(["    factor levels have been ordered"] if ordered else []),
        *["", f"Fit: {inner.call}", ""],
    ]
    if _is_unbalanced(inner):
        result.notes = ["the design is unbalanced, so these means depend on the order of the terms. See emmeans."]
    return result

"""Cumulative-link models for ordered classes, as in MASS: P(class k or lower) = F(zeta_k - x'b)."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import Count, TableLike, Variables
from glmpy.arrays import Floats, Positions
from glmpy.design.row_arguments import Contrasts, NaAction, RowArguments, RowValues
from glmpy.design.sample import LocalSample, PerRow, Sample
from glmpy.design.variables import Variable
from glmpy.engine.parameters import Parameters
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError, GlmpyWarning, listing
from glmpy.families.links import LINKS
from glmpy.fit.call import Call
from glmpy.fit.contract import Analysis, Estimator, Fit
from glmpy.fit.fitting import fit_model
from glmpy.fit.needs import Need
from glmpy.fit.records import Columns, SummaryParts
from glmpy.fit.scales import PartScale, Scale
from glmpy.formula.formulas import Formula
from glmpy.formula.tables import Table
from glmpy.formula.values import Factor
from glmpy.inference.analysis import LikelihoodRatioTables
from glmpy.models.generalised.text import omitted_lines
from glmpy.models.likelihood_fit import LikelihoodFit
from glmpy.models.likelihoods.cumulative import LOGLOG, CumulativeLikelihood, CumulativeScale
from glmpy.models.model import Model
from glmpy.models.multinomial import ClassesResponse, class_residuals, total_weight
from glmpy.printing.frames import NamedMatrix, NamedVector, number_matrix
from glmpy.printing.layout import matrix, named_vector
from glmpy.printing.numbers import format_number, format_numbers, round_to
from glmpy.public import public
from glmpy.solvers.newton import NewtonProblem, NewtonSolution, newton
from glmpy.solvers.newton_profile import newton_profiles
from glmpy.tails import critical_value

DIGITS = 4
MAX_CLASSES = 100  # each row's information has this many entries squared
CANCELLED = 1e-3  # of two standard errors that run off: a difference with less has a finite estimate

CumulativeLink: TypeAlias = Literal["logistic", "probit", "loglog", "cloglog", "cauchit"]
_LINKS = LINKS | {"logistic": LINKS["logit"], "loglog": LOGLOG}


class OrderedResponse(ClassesResponse):
    """A factor, in the order of its levels; or whole numbers."""

    def check(self, variable: Variable) -> None:
        name = variable.label
        count = len(variable.levels)
        if variable.kind == "text":
            raise GlmpyError(f"{name} is text, so its order is unknown. Write ordered({name}, c('low', ..., 'high')).")
        if not 3 <= count <= MAX_CLASSES:
            raise GlmpyError(
                f"polr needs one column with 3 to {MAX_CLASSES} classes, and {name} has {count}. "
                'For two, use glm with family="binomial". For counts of each class, give weights=.'
            )


class _Tables(LikelihoodRatioTables):
    models = "ordinal regression models"

    def single_term_columns(self, change: Floats, deviance: Floats, criterion: Floats, scale: float) -> Columns:
        return {"AIC": criterion}


@dataclass(eq=False, repr=False)
class OrdinalFit(LikelihoodFit):
    """A fit from `polr`. Its linear predictors are x'b, and then each threshold."""

    likelihood: CumulativeLikelihood
    total_weight: float

    default_prediction = "class"
    residual_types = ("response", "pearson")
    saved = (*LikelihoodFit.saved, "total_weight")

    @property
    def coefficients(self) -> Positions:
        return self.parameters.members[0]

    @property
    def names(self) -> list[str]:
        levels = self.encoding.response.levels
        return [*self.schema.names[1:], *(f"{low}|{high}" for low, high in pairwise(levels))]

    @property
    def thresholds(self) -> pd.Series:
        """The zetas."""
        first = len(self.coefficients)
        return NamedVector(self.estimates.reported[first:], self.names[first:])

    @property
    def nobs(self) -> float:
        return self.total_weight

    @property
    def free_values(self) -> float:
        return self.total_weight

    @property
    def df_null(self) -> float:
        return self.total_weight - len(self.thresholds)

    @property
    def deviance_kind(self) -> Hashable:
        return self.likelihood

    @property
    def ratio_name(self) -> str:
        return "Odds ratio" if self.likelihood.link.name == "logit" else "Ratio"

    def offers(self) -> set[Need]:
        return {Need.CLASSES}

    def scales(self) -> Mapping[str, Scale]:
        probabilities = CumulativeScale(LINKS["logit"], tuple(self.classes), likelihood=self.likelihood)
        return {"link": PartScale(), "response": probabilities, "probs": probabilities}

    def residuals(self, type: str) -> PerRow:
        return partial(class_residuals, self.estimates, self.scale("response"), type == "pearson")

    def intervals(self, chosen: Positions, level: float) -> Floats:
        """By profile likelihood for the coefficients. A threshold's is Wald's."""
        limits = super().intervals(chosen, level)
        is_profiled = np.isin(chosen, self.coefficients) & ~self.estimates.aliased[chosen]
        problem = NewtonProblem(self.sample.weighted_rows, self.sample.size, self.likelihood, self.parameters)
        limits[is_profiled] = newton_profiles(problem, self.solution).limits(chosen[is_profiled], critical_value(level))
        return limits

    def analysis(self) -> Analysis:
        description = f"Model: cumulative, link: {self.likelihood.link}"
        return _Tables(self, description, 'An F test does not suit classes. Use test="Chisq".')

    def summary_coefficients(self, tests: pd.DataFrame) -> pd.DataFrame:
        return NamedMatrix(tests.to_numpy()[:, :3], tests.index, ["Value", "Std. Error", "t value"])

    def _lines(self, coefficients: list[str], thresholds: list[str]) -> list[str]:
        return [
            *["Call:", str(self.call), ""],
            *(["Coefficients:", *coefficients] if coefficients else ["No coefficients"]),
            *["", "Intercepts:", *thresholds, ""],
            f"Residual Deviance: {format_number(self.deviance)} ",
            f"AIC: {format_number(self.criterion(2))} ",
            *map(str.strip, omitted_lines(self)),
        ]

    def print_lines(self) -> list[str]:
        def lines_of(values: pd.Series) -> list[str]:
            return named_vector(list(values.index), format_numbers(values.tolist())) if len(values) else []

        return self._lines(lines_of(self.labelled(self.estimates.reported)), lines_of(self.thresholds))

    def summary_lines(self, parts: SummaryParts) -> list[str]:
        digits = parts.digits or DIGITS
        table = self.summary_coefficients(parts.tests)
        first = len(table) - len(self.thresholds)
        cells = format_numbers(round_to(table.to_numpy().T.ravel().tolist(), digits))  # as in MASS, in one layout
        columns = np.reshape(cells, (3, -1))[:, first:].tolist()
        thresholds = matrix(list(table.index[first:]), list(table.columns), columns, left=True)
        return self._lines(number_matrix(table.iloc[:first], digits) if first else [], thresholds)

    def warnings(self) -> list[tuple[str, type[Warning]]]:
        response = self.encoding.response
        given = self.sample.frame.values[response.label] if isinstance(self.sample, LocalSample) else None
        empty = [level for level in given.levels if level not in response.levels] if isinstance(given, Factor) else []
        message = (
            f"{response.label} has no fitted row in {listing(empty)}, so that is left out. Merge it into a neighbour."
        )
        return [(message, GlmpyWarning), *super().warnings()] if empty else super().warnings()


def _class_totals(block: Block) -> Floats:
    return block.y @ block.weights()


def _with_thresholds(anchored: NewtonSolution, width: int) -> NewtonSolution:
    """From an intercept, slopes and later thresholds' distances from the first, to slopes and thresholds."""
    count = len(anchored.values)
    order = [*range(1, width), 0, *range(width, count)]
    change = np.eye(count)[order]
    change[width - 1 :, 0] = -1
    values = change @ anchored.values
    root = change @ anchored.root
    runs_off = anchored.runs_off[order]
    if runs_off[width - 1 :].any():
        sizes = np.abs(change) @ (np.abs(anchored.runs_off) * np.linalg.norm(anchored.root, axis=1))
        is_free = (sizes > 0) & (np.linalg.norm(root, axis=1) > CANCELLED * sizes)
        runs_off[width - 1 :] = (is_free * np.sign(values))[width - 1 :]
    null = None if anchored.null is None else change @ anchored.null
    return replace(anchored, values=values, root=root, aliased=anchored.aliased[order], null=null, runs_off=runs_off)


@dataclass(frozen=True)
class OrdinalEstimator(Estimator):
    """`polr`'s own arguments."""

    Hess: bool = False
    method: CumulativeLink = "logistic"
    maxit: Count | None = None

    function = "polr"

    @property
    def response_rule(self) -> OrderedResponse:
        return OrderedResponse()

    def fit(self, call: Call[Any], sample: Sample, table: Table | None) -> Fit:
        schema = sample.encoding.schema
        response = sample.encoding.response
        link = _LINKS[self.method]
        if not schema.intercept:
            raise GlmpyError("The thresholds of polr stand for an intercept. Take the - 1 out of the formula.")
        totals = sample.weighted_rows.reduce(_class_totals)
        if not totals.all():
            empty = listing(level for level, total in zip(response.levels, totals) if not total)
            raise GlmpyError(f"{response.label} has no weight in the class {empty}. Merge it into a neighbour.")

        # With an intercept in place of the first threshold, the solver sees any aliasing or ill conditioning with it.
        cuts = link.link(np.cumsum(totals)[:-1] / totals.sum())
        columns = np.arange(schema.width)
        start = np.concatenate([-cuts[:1], np.zeros(schema.width - 1), cuts[1:] - cuts[0]])
        anchored = Parameters.of([columns, *[columns[:1]] * (len(cuts) - 1)], schema.width)
        likelihood = CumulativeLikelihood(link, is_anchored=True)
        solution = newton(NewtonProblem(sample.weighted_rows, sample.size, likelihood, anchored, self.maxit), [start])
        parameters = Parameters.of([columns[1:], *[columns[:1]] * len(cuts)], schema.width)
        solution = _with_thresholds(solution, schema.width)
        return OrdinalFit(call, sample, table, CumulativeLikelihood(link), parameters, solution, total_weight(sample))


class OrdinalModel(Model[pd.Series]):
    """A fit from `polr`. See `Model`."""

    _described_as = "a fit from polr"
    _fit: OrdinalFit

    @property
    def zeta(self) -> pd.Series:
        """The thresholds between the classes."""
        return self._fit.thresholds


@public()
def polr(
    formula: Formula,
    data: TableLike | None = None,
    *,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    offset: RowValues | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    env: Variables | None = None,
    Hess: bool = False,
    method: CumulativeLink = "logistic",
    maxit: Count | None = None,
) -> OrdinalModel:
    """Fit a cumulative-link model to ordered classes. As in MASS, a positive coefficient favours higher classes.

    Parameters
    ----------
    formula, data, weights, subset, offset, na_action, contrasts, env
        As for `lm`. The response is a factor or whole numbers, and weights count cases.
    Hess : bool
        As in MASS, it changes no estimate. The Hessian is always kept.
    method : {"logistic", "probit", "loglog", "cloglog", "cauchit"}
    maxit : int, optional
        The most steps of Newton's method.

    Returns
    -------
    Model
        With the thresholds as ``zeta``.

    Examples
    --------
    >>> fit = polr("ordered(cyl) ~ wt", dataset("mtcars"))
    >>> list(fit.zeta.index), predict(fit, {"wt": [2, 4]}).tolist()
    (['4|6', '6|8'], [4, 8])
    """
    rows = RowArguments(weights, subset, offset, na_action, contrasts)
    return OrdinalModel(fit_model(OrdinalEstimator(Hess, method, maxit), formula, data, rows, env))

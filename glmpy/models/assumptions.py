"""Tests of what a model of classes or counts assumes: proportional odds, and the Poisson's variance."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np
from scipy import special

from glmpy.arguments import Whole
from glmpy.arrays import Floats
from glmpy.classical.result import Alternative, TestResult, hypothesis, p_value_for, side_of
from glmpy.engine.parameters import Parameters
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError
from glmpy.families.links import Link
from glmpy.fit.estimates import wald_statistic
from glmpy.fit.needs import CLASSICAL
from glmpy.models.generalised.model import FamilyModel
from glmpy.models.ordinal import OrdinalModel
from glmpy.printing.tables import AnovaTable
from glmpy.public import public
from glmpy.solvers.newton import NewtonProblem, RowDerivatives, newton
from glmpy.tails import chi_squared_p

_DISPERSION_TESTS = {"greater": "Overdispersion test", "less": "Underdispersion test", "two.sided": "Dispersion test"}


@dataclass(frozen=True)
class _SeparateLogits:
    """A logistic regression of being above each threshold, as if they were independent."""

    def derivatives(self, y: Floats, eta: Floats) -> RowDerivatives:
        is_above = 1 - np.cumsum(y[:-1], axis=0)
        p = special.expit(eta)
        information = np.eye(len(eta))[:, :, None] * (p * special.expit(-eta))
        return RowDerivatives(np.logaddexp(0, (1 - 2 * is_above) * eta).sum(axis=0), is_above - p, information)


def _offset_in_each(count: int, block: Block) -> Block:
    return block if block.offset is None else block._replace(offset=np.tile(block.offset, (count, 1)))


def _score_covariance(parameters: Parameters, values: Floats, block: Block) -> Floats:
    """Being above a higher threshold implies being above a lower one."""
    p = special.expit(parameters.linear_predictors(block, values))
    k = np.arange(parameters.predictors)
    return parameters.gram(block.design, block.weighted(p[np.maximum.outer(k, k)] * (1 - p[np.minimum.outer(k, k)])))


@public()
def brant(fit: OrdinalModel) -> AnovaTable:
    """Brant's (1990) test of proportional odds: whether separate logistic regressions at each threshold agree.

    Parameters
    ----------
    fit : Model
        From `polr`, with the logistic link.

    Returns
    -------
    DataFrame
        A Wald test of all coefficients, and of each. A small p-value speaks against proportional odds.

    Examples
    --------
    >>> brant(polr("ordered(spontaneous) ~ age + parity", dataset("infert")))["Df"].tolist()
    [2.0, 1.0, 1.0]
    """
    inner = fit._fit
    inner.require("brant", *CLASSICAL)
    if inner.likelihood.link.name != "logit" or inner.schema.width == 1:
        raise GlmpyError('brant needs a fit from polr with method="logistic" and some predictor.')
    count = len(inner.thresholds)
    kept = np.flatnonzero(~inner.estimates.aliased[inner.coefficients])
    parameters = Parameters.of([np.append(0, kept + 1)] * count, inner.schema.width)
    rows = inner.sample.weighted_rows.map(partial(_offset_in_each, count))
    found = newton(NewtonProblem(rows, inner.sample.size, _SeparateLogits(), parameters), [np.zeros(len(parameters))])
    if not found.converged:
        raise GlmpyError(
            "The data are separated at some threshold, so brant has no test. Merge rare classes or levels."
        )
    bread = found.root @ found.root.T
    covariance = bread @ rows.reduce(partial(_score_covariance, parameters, found.values)) @ bread
    steps = np.diff(np.eye(count), axis=0)
    slopes = np.eye(len(kept) + 1)[1:]
    contrasts = [np.kron(steps, own) for own in (slopes, *slopes)]
    statistics = np.array([wald_statistic(own @ found.values, own @ covariance @ own.T) for own in contrasts])
    df = np.array([len(own) for own in contrasts], dtype=float)
    columns = {"Chisq": statistics, "Df": df, "Pr(>Chisq)": chi_squared_p(statistics, df)}
    return AnovaTable.of(columns, ["Omnibus", *inner.estimates.names[kept]], "Brant's test of proportional odds\n")


def _auxiliary_sums(coef: Floats, link: Link, trafo: int, block: Block) -> Floats:
    mu = link.inverse(block.predictor(coef))
    excess = ((block.y - mu) ** 2 - block.y) / mu
    x = mu ** (trafo - 1)
    return block.total(np.array([np.ones(block.size), x * x, x * excess, excess * excess]))


@public(aliases={"object": "fit"})
def dispersiontest(
    fit: FamilyModel,
    trafo: Annotated[int, Whole(1, 2)] | None = None,
    alternative: Alternative = "greater",
) -> TestResult:
    """Cameron and Trivedi's (1990) test of overdispersion in a Poisson model, as in AER.

    Parameters
    ----------
    fit : Model
        A Poisson `glm`. Its weights count cases.
    trafo : {1, 2}, optional
        Estimate alpha in the variance ``mu + alpha * mu ** trafo``. By default, the dispersion in ``dispersion * mu``.
    alternative : {"greater", "two.sided", "less"}

    Returns
    -------
    TestResult

    Examples
    --------
    >>> bool(dispersiontest(glm("breaks ~ wool + tension", dataset("warpbreaks"), "poisson")).p_value < 0.001)
    True
    """
    inner = fit._fit
    inner.require("dispersiontest", *CLASSICAL)
    if inner.family.name != "poisson":
        raise GlmpyError('dispersiontest needs a glm with family="poisson".')
    work = partial(_auxiliary_sums, inner.estimates.values, inner.family.link, trafo or 1)
    cases, xx, xy, yy = inner.sample.weighted_rows.reduce(work)
    alpha = xy / xx
    z = alpha / math.sqrt(max(yy - alpha * xy, 0) / (cases - 1) / xx) if cases > 1 else math.nan
    name, null = ("alpha", 0) if trafo else ("dispersion", 1)
    side = side_of(alternative)
    return TestResult(
        _DISPERSION_TESTS[side],
        inner.formula,
        p_value_for(side, special.ndtr(z), special.ndtr(-z)),
        statistics={"z": z},
        estimates={name: alpha + null},
        alternative=side,
        hypothesis=hypothesis(name, side, null),
    )

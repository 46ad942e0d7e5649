"""The search over the covariances of the random terms, which may be singular."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple, Protocol

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.progress import progress
from glmpy.solvers.mixed.descent import MOST_ROUNDS, Round, one_round

# Deviations are those of orthonormal columns, over that of the residuals.
OTHER_DEVIATIONS = 0.1, 0.5, 2  # for further starts
FEW_GROUPS = 100  # in the smallest factor
WELL_INSIDE = 0.05
NEARLY_ZERO = 1e-3  # a smaller deviation is tried at zero
SAME_VALUE = 1e-7  # criteria that differ by less are equal


class Evaluation(NamedTuple):
    """A criterion with its derivatives."""

    value: float
    in_roots: list[Floats]  # of each term
    in_coef: Floats
    in_log_sigma: float = 0.0


class MixedCriterion(Protocol):
    """Minus twice a log-likelihood. A model may choose the best coefficients and sigma, if they are not given."""

    def evaluate(self, roots: Sequence[Floats], coef: Floats | None, sigma: float | None = None) -> Evaluation:
        """At a root of each term's covariance, relative to sigma squared."""


class MixedOptimum(NamedTuple):
    """``hessian`` is in the entries of the roots, and then any coefficients."""

    roots: list[Floats]
    coef: Floats | None
    value: float
    hessian: Floats
    rounds: int
    converged: bool


@cache
def lower_triangle(width: int) -> tuple[Positions, Positions]:
    """The rows and the columns of its entries."""
    rows, columns = np.tril_indices(width)
    return rows, columns


class Chart:
    """Covariances near some given ones: a triangular root of each, on its own principal axes from the largest down.

    A variance of zero is then the square of a last entry, in which the criterion is smooth.
    """

    def __init__(self, roots: Sequence[Floats]) -> None:
        self.axes, self.deviations = zip(*(np.linalg.svd(root)[:2] for root in roots))
        self.origin = np.concatenate([np.diag(own)[lower_triangle(len(own))] for own in self.deviations])

    def roots(self, x: Floats) -> list[Floats]:
        """At some entries, after which other parameters may follow."""
        roots = []
        used = 0
        for axes in self.axes:
            lower = np.zeros(axes.shape)
            entries = lower_triangle(len(axes))
            lower[entries] = x[used : used + len(entries[0])]
            roots.append(axes @ lower)
            used += len(entries[0])
        return roots

    def gradient(self, in_roots: Sequence[Floats]) -> Floats:
        """In the entries."""
        return np.concatenate([(axes.T @ own)[lower_triangle(len(axes))] for axes, own in zip(self.axes, in_roots)])


def _on_chart(criterion: MixedCriterion, chart: Chart, has_coef: bool, x: Floats) -> tuple[float, Floats]:
    roots = chart.roots(x)
    found = criterion.evaluate(roots, x[len(chart.origin) :] if has_coef else None)
    gradient = chart.gradient(found.in_roots)
    return found.value, np.concatenate([gradient, found.in_coef]) if has_coef else gradient


def _with_exact_zeros(criterion: MixedCriterion, found: MixedOptimum) -> MixedOptimum:
    chart = Chart(found.roots)
    for term, (axes, deviations) in enumerate(zip(chart.axes, chart.deviations)):
        for first in np.flatnonzero(deviations < NEARLY_ZERO):
            roots = [*found.roots[:term], axes * deviations * (np.arange(len(axes)) < first), *found.roots[term + 1 :]]
            value = criterion.evaluate(roots, found.coef).value
            if value <= found.value + SAME_VALUE:
                found = found._replace(roots=roots, value=value)
                break
    return found


def descend(criterion: MixedCriterion, roots: list[Floats], coef: Floats | None) -> MixedOptimum:
    """The minimum downhill from a start. Without coefficients, the criterion chooses them itself."""
    last: Round
    with progress("Fitting") as advance:
        for rounds in range(1, MOST_ROUNDS + 1):  # noqa: B007
            chart = Chart(roots)
            start = chart.origin if coef is None else np.concatenate([chart.origin, coef])
            last = one_round(partial(_on_chart, criterion, chart, coef is not None), start)
            roots = chart.roots(last.point.x)
            coef = None if coef is None else last.point.x[len(chart.origin) :]
            advance(1)
            # With no coefficients the curvature serves only to show a saddle, and those lie on the boundary.
            is_inside = coef is None and last.converged and min(map(np.min, Chart(roots).deviations)) > WELL_INSIDE
            if last.is_last or is_inside:
                break
    converged = is_inside or (last.is_last and last.converged)
    found = MixedOptimum(roots, coef, last.point.value, last.hessian, rounds, converged)
    return _with_exact_zeros(criterion, found)


def search(criterion: MixedCriterion, start: list[Floats], coef: Floats | None, groups: int) -> MixedOptimum:
    """The lowest minimum that is found. With few groups, a singular one of several parameters may have rivals."""
    best = descend(criterion, start, coef)
    widths = [len(root) for root in start]
    is_singular = any(np.linalg.matrix_rank(root) < len(root) for root in best.roots)
    if not best.converged or (is_singular and sum(widths) > 1 and groups <= FEW_GROUPS):
        for deviation in OTHER_DEVIATIONS:
            other = descend(criterion, [deviation * np.eye(width) for width in widths], coef)
            margin = SAME_VALUE if best.converged or not other.converged else -SAME_VALUE
            best = other if other.value < best.value - margin else best
    return best

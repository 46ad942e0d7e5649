"""Polynomial and spline bases. glmpy learns the state as R would, and formulaic evaluates the basis."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from typing import Annotated, NamedTuple

import numpy as np
from formulaic.transforms import basis_spline
from formulaic.transforms import poly as orthogonal_polynomials
from numpy.typing import ArrayLike

from glmpy.arguments import Whole
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError, warn
from glmpy.formula import operators
from glmpy.formula.functions.statistics import extent, sum_and_count
from glmpy.formula.learning import Context
from glmpy.formula.values import Matrix, Value, numbers, scalar, size
from glmpy.limits import check_dense

MAX_DEGREE = 100
MAX_BASIS = 1_000
MAX_DEGREE_GRID = 2_000_000  # combinations of degrees that a polynomial in several variables is picked from
DEPENDENT_POWER = 1e-11  # of its own norm: a power that leaves less beside the lower ones adds nothing
CHUNK_ROWS = 8192  # at a time, so that the recurrences stay in cache
Degree = Annotated[int, Whole(1, MAX_DEGREE)]


def as_basis(columns: Floats, names: Iterable[str] = ()) -> Value:
    """Several columns as a matrix; a single one as a vector, as R names it."""
    return columns[0] if len(columns) == 1 else Matrix(columns, tuple(names))


def _in_chunks(evaluate: Callable[[Floats], ArrayLike], x: Floats, width: int) -> Floats:
    check_dense(len(x), width)
    basis = np.empty((width, len(x)))
    for start in range(0, len(x), CHUNK_ROWS):
        basis[:, start : start + CHUNK_ROWS] = evaluate(x[start : start + CHUNK_ROWS])
    return basis


def _triangle(*blocks: Floats) -> Floats:
    return np.asarray(np.linalg.qr(np.vstack(blocks), mode="r"))


def _standardized(context: Context, x: Floats, key: int) -> Floats:
    total, rows = sum_and_count(context, x, f"total {key}")
    centred = x - total / rows
    spread = np.sqrt(sum_and_count(context, centred**2, f"squares {key}")[0] / rows)
    if not np.isfinite(spread):
        raise GlmpyError("the variable has infinite values, or no values. Remove those rows first.")
    return centred / (spread or 1)


def _orthogonal(context: Context, x: Floats, degree: int, key: int) -> Floats:
    """The three-term recurrence is read off the QR triangle of the powers, which merges over partitions."""
    z = _standardized(context, x, key)

    def triangle_of_powers() -> Floats:
        known = z[~np.isnan(z)]
        chunks = [known[start : start + CHUNK_ROWS] for start in range(0, max(len(known), 1), CHUNK_ROWS)]
        triangles = [_triangle(np.vander(chunk, degree + 1, increasing=True)) for chunk in chunks]
        return _triangle(*triangles) if len(triangles) > 1 else triangles[0]

    R = context.learn(f"powers {key}", triangle_of_powers, _triangle)
    diagonal = R.diagonal()
    if len(R) <= degree or (np.abs(diagonal) <= DEPENDENT_POWER * np.linalg.norm(R, axis=0)).any():
        raise GlmpyError(f"the variable has too few distinct values for degree {degree}. Lower the degree.")
    state = {"alpha": np.diff(R.diagonal(1) / diagonal[:-1], prepend=0.0), "norms2": diagonal**2}
    return _in_chunks(lambda part: np.asarray(orthogonal_polynomials(part, degree, _state=state)).T, z, degree)


def _polynomial(context: Context, variables: Sequence[Value], degree: int, raw: bool) -> Value:
    if len({size(variable) for variable in variables}) > 1:
        raise GlmpyError("its variables have different lengths. Name the other arguments: degree = 2, raw = TRUE.")
    columns = [column for variable in variables for column in np.atleast_2d(numbers(variable))]
    if math.comb(degree + len(columns), degree) > MAX_BASIS or (degree + 1) ** len(columns) > MAX_DEGREE_GRID:
        raise GlmpyError(f"the basis would have more than {MAX_BASIS:,} columns. Lower the degree.")
    if raw:
        bases = [np.array([operators.power(column, k) for k in range(1, degree + 1)]) for column in columns]
    else:
        bases = [_orthogonal(context, column, degree, key) for key, column in enumerate(columns)]
    if len(bases) == 1:
        return as_basis(bases[0])
    grid = (powers[::-1] for powers in product(range(degree + 1), repeat=len(bases)))  # the first varies fastest
    chosen = [powers for powers in grid if 0 < sum(powers) <= degree]
    products = [math.prod(basis[power - 1] for basis, power in zip(bases, powers) if power) for powers in chosen]
    return as_basis(np.array(products), (".".join(map(str, powers)) for powers in chosen))


def poly(
    context: Context,
    x: Value,
    *more: Value,
    degree: Degree | None = None,
    raw: bool = False,
    simple: bool = False,  # R then leaves out what it needs for prediction; glmpy always keeps it
) -> Value:
    if degree is None and len(more) == 1 and size(more[0]) == 1:
        degree = Whole(1, MAX_DEGREE)(scalar(more[0], "degree"), "degree")
        more = ()
    return _polynomial(context, [x, *more], degree or 1, raw)


def polym(context: Context, x: Value, *more: Value, degree: Degree = 1, raw: bool = False) -> Value:
    return _polynomial(context, [x, *more], degree, raw)


class _Knots(NamedTuple):
    inner: Floats
    low: float
    high: float

    def padded(self, degree: int) -> Floats:
        """All the knots, with the ends repeated as a B-spline needs."""
        return np.pad([self.low, *self.inner, self.high], degree, "edge")


def _knots_at_quantiles(context: Context, x: Floats, count: int, low: float, high: float) -> Floats:
    shares = np.linspace(0, 1, count + 2)[1:-1]
    instead = "Give the knots themselves, as in knots = c(10, 20), in place of df."
    knots = context.learn_whole("knots", lambda: np.quantile(x[(x >= low) & (x <= high)], shares), instead)
    for end in (low, high):  # as R does, move knots that ties have put on an end an eighth of the way to the next
        others = knots[knots != end]
        if 0 < len(others) < len(knots):
            nearest = others[np.argmin(abs(others - end))]
            knots = np.where(knots == end, end + (nearest - end) / 8, knots)
    return knots


def _knots(
    context: Context, x: Floats, df: int | None, knots: Floats | None, ends: Floats | None, least_df: int
) -> _Knots:
    """The inner knots and both ends. ``least_df`` is the number of columns with no inner knot."""
    if x.ndim > 1:
        raise GlmpyError("a spline takes one variable, not a matrix.")
    ends = np.sort(extent(context, x) if ends is None else ends)
    if len(ends) != 2 or not 0 < ends[1] - ends[0] < np.inf:
        raise GlmpyError("a spline needs two different, finite boundary knots, and a variable that varies.")
    low, high = ends
    if knots is not None:
        if len(knots) > MAX_BASIS or not ((knots >= low) & (knots <= high)).all():
            raise GlmpyError(f"give up to {MAX_BASIS:,} knots, between the boundary knots {low:g} and {high:g}.")
        return _Knots(np.sort(knots), low, high)
    count = 0 if df is None else Whole(least_df, MAX_BASIS)(df, "df") - least_df
    return _Knots(_knots_at_quantiles(context, x, count, low, high) if count else np.empty(0), low, high)


def bs(
    context: Context,
    x: Floats,
    df: int | None = None,
    knots: Floats | None = None,
    degree: Annotated[int, Whole(1, 20)] = 3,
    intercept: bool = False,
    Boundary_knots: Floats | None = None,
    warn_outside: bool = True,
) -> Value:
    """B-splines, which go on as polynomials beyond the boundary knots."""
    found = _knots(context, x, df, knots, Boundary_knots, least_df=degree + intercept)
    if warn_outside and ((x < found.low) | (x > found.high)).any():
        warn(
            f"In {context.node.text}, some values lie beyond the boundary knots {found.low:g} and {found.high:g}, "
            "where the curve is an unreliable extrapolation."
        )
    state = {"lower_bound": found.low, "upper_bound": found.high, "knots": found.padded(degree).tolist()}

    def evaluate(part: Floats) -> list[Floats]:
        columns = basis_spline(part, degree=degree, include_intercept=True, extrapolation="extend", _state=state)
        return list(columns.values())

    basis = _in_chunks(evaluate, x, len(found.inner) + degree + 1)
    basis[:, np.isnan(x)] = np.nan
    return as_basis(basis if intercept else basis[1:])


def ns(
    context: Context,
    x: Floats,
    df: int | None = None,
    knots: Floats | None = None,
    intercept: bool = False,
    Boundary_knots: Floats | None = None,
) -> Value:
    """Cubic B-splines, rotated into the space with no curvature at either end, and linear beyond."""
    from scipy.interpolate import BSpline  # here, since it takes 0.2 s to import

    found = _knots(context, x, df, knots, Boundary_knots, least_df=1 + intercept)
    b_splines = np.eye(len(found.inner) + 4)[:, 0 if intercept else 1 :]
    end_curvature = BSpline(found.padded(3), b_splines, 3)([found.low, found.high], 2)
    without_end_curvature = np.linalg.qr(end_curvature.T, mode="complete")[0][:, 2:]
    spline = BSpline(found.padded(3), b_splines @ without_end_curvature, 3)
    inside = np.clip(x, found.low, found.high)
    basis = _in_chunks(lambda part: spline(part).T, inside, without_end_curvature.shape[1])
    beyond = np.flatnonzero(inside != x)
    basis[:, beyond] += spline(inside[beyond], 1).T * (x - inside)[beyond]
    return as_basis(basis)


RESERVED = {"poly": poly, "bs": bs, "ns": ns}
FUNCTIONS = {"polym": polym}

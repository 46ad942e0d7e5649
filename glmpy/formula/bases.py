"""Polynomial and spline bases. glmpy learns the state as R would; formulaic evaluates the basis."""

import math
from itertools import product
from typing import Any

import numpy as np
from formulaic.transforms import basis_spline
from formulaic.transforms import poly as polynomials

from glmpy.arguments import count
from glmpy.arrays import Array
from glmpy.errors import GlmpyError
from glmpy.formula.learning import Context
from glmpy.formula.statistics import extent, totals
from glmpy.formula.values import Matrix, Value, numbers, scalar, size

MAX_DEGREE = 100
MAX_BASIS = 1_000
_CHUNK = 8192  # rows at a time, so that the recurrences stay in cache


def _basis(columns: Array, names: Any = ()) -> Value:
    return columns[0] if len(columns) == 1 else Matrix(columns, tuple(names))


def _in_chunks(evaluate: Any, x: Array, width: int) -> Array:
    out = np.empty((width, len(x)))
    for start in range(0, len(x), _CHUNK):
        out[:, start : start + _CHUNK] = evaluate(x[start : start + _CHUNK])
    return out


def _triangle(*blocks: Array) -> Array:
    return np.asarray(np.linalg.qr(np.vstack(blocks), mode="r"))


def _orthogonal(ctx: Context, x: Array, degree: int, key: int) -> Array:
    """The three-term recurrence is read off the QR triangle of the powers, which merges over partitions."""
    total, rows = totals(ctx, x, f"total{key}")
    centred = x - total / rows
    spread = np.sqrt(totals(ctx, centred**2, f"squares{key}")[0] / rows)
    if not np.isfinite(spread):
        raise GlmpyError("the variable has infinite values, or no values. Remove those rows first.")
    z = centred / (spread or 1)

    def compute() -> Array:
        known = z[~np.isnan(z)]
        chunks = [known[start : start + _CHUNK] for start in range(0, max(len(known), 1), _CHUNK)]
        parts = [_triangle(np.vander(chunk, degree + 1, increasing=True)) for chunk in chunks]
        return _triangle(*parts) if len(parts) > 1 else parts[0]

    R = ctx.learn(f"powers{key}", compute, _triangle)
    diagonal = R.diagonal()
    if len(R) <= degree or (np.abs(diagonal) <= 1e-11 * np.linalg.norm(R, axis=0)).any():
        raise GlmpyError(f"the variable has too few distinct values for degree {degree}. Lower the degree.")
    alpha = np.diff(R.diagonal(1) / diagonal[:-1], prepend=0.0)
    state = {"alpha": alpha, "norms2": diagonal**2}
    return _in_chunks(lambda part: np.asarray(polynomials(part, degree, _state=state).__wrapped__).T, z, degree)


def _powers(x: Array, degree: int) -> Array:
    return np.array([x**power for power in range(1, degree + 1)])


def poly(ctx: Context, x: Value, *more: Value, degree: Any = None, raw: Any = False, simple: Any = False) -> Value:
    if degree is None and len(more) == 1 and size(more[0]) == 1:
        degree, more = more[0], ()
    order = count(scalar(1 if degree is None else degree, "degree"), "degree", most=MAX_DEGREE)
    if len({size(part) for part in (x, *more)}) > 1:
        raise GlmpyError("its variables have different lengths. Name the other arguments: degree = 2, raw = TRUE.")
    columns = [column for part in (x, *more) for column in np.atleast_2d(numbers(part))]
    if math.comb(order + len(columns), order) > MAX_BASIS or (order + 1) ** len(columns) > 2e6:
        raise GlmpyError(f"the basis would have more than {MAX_BASIS:,} columns. Lower the degree.")
    is_raw = scalar(raw, "raw")
    bases = [_powers(c, order) if is_raw else _orthogonal(ctx, c, order, i) for i, c in enumerate(columns)]
    if len(bases) == 1:
        return _basis(bases[0])
    degrees = [d[::-1] for d in product(range(order + 1), repeat=len(bases)) if 0 < sum(d) <= order]
    products = [math.prod(basis[k - 1] for basis, k in zip(bases, d) if k) for d in degrees]
    return _basis(np.array(products), (".".join(map(str, d)) for d in degrees))


def _knots(ctx: Context, x: Array, df: Any, knots: Any, boundary: Any, spent: int) -> tuple[Array, float, float]:
    """The inner knots and both ends. ``spent`` is the number of columns with no inner knot."""
    ends = np.sort(extent(ctx, x) if boundary is None else numbers(boundary))
    if len(ends) != 2 or not 0 < ends[1] - ends[0] < np.inf:
        raise GlmpyError("a spline needs two different, finite boundary knots, and a variable that varies.")
    low, high = ends
    inner = np.empty(0)
    if knots is not None:
        inner = np.sort(numbers(knots))
        if len(inner) > MAX_BASIS or not ((inner >= low) & (inner <= high)).all():
            raise GlmpyError(f"give up to {MAX_BASIS:,} knots, between the boundary knots {low:g} and {high:g}.")
    elif df is not None and (wanted := count(scalar(df, "df"), "df", spent, MAX_BASIS) - spent):
        shares = np.linspace(0, 1, wanted + 2)[1:-1]
        instead = "Give the knots themselves, as in knots = c(10, 20), in place of df."
        inner = ctx.learn_whole("knots", lambda: np.quantile(x[(x >= low) & (x <= high)], shares), instead)
        # As R does, move knots that ties have put on a boundary an eighth of the way to the next knot.
        for end, at_end in ((low, inner == low), (high, inner == high)):
            others = inner[inner != end]
            if at_end.any() and len(others):
                inner = np.where(at_end, end + (others[np.argmin(abs(others - end))] - end) / 8, inner)
    return inner, low, high


def _b_splines(x: Array, inner: Array, low: float, high: float, degree: int) -> Array:
    options = {"degree": degree, "include_intercept": True, "extrapolation": "extend"}
    state = {"lower_bound": low, "upper_bound": high, "knots": np.pad([low, *inner, high], degree, "edge").tolist()}

    def evaluate(part: Array) -> list[Array]:
        return list(basis_spline(part, _state=state, **options).values())

    basis = _in_chunks(evaluate, x, len(inner) + degree + 1)
    basis[:, np.isnan(x)] = np.nan
    return basis


def bs(
    ctx: Context,
    x: Value,
    df: Any = None,
    knots: Any = None,
    degree: Any = 3,
    intercept: Any = False,
    Boundary_knots: Any = None,
) -> Value:
    order = count(scalar(degree, "degree"), "degree", most=20)
    skip, values = 1 - bool(scalar(intercept, "intercept")), _vector(x)
    return _basis(_b_splines(values, *_knots(ctx, values, df, knots, Boundary_knots, order + 1 - skip), order)[skip:])


def ns(
    ctx: Context, x: Value, df: Any = None, knots: Any = None, intercept: Any = False, Boundary_knots: Any = None
) -> Value:
    """Cubic B-splines, rotated into the space with no curvature at either end, and linear beyond."""
    from scipy.interpolate import BSpline  # here, since it takes 0.2 s to import

    skip, values = 1 - bool(scalar(intercept, "intercept")), _vector(x)
    inner, low, high = _knots(ctx, values, df, knots, Boundary_knots, 2 - skip)
    grid, identity = np.pad([low, *inner, high], 3, "edge"), np.eye(len(inner) + 4)
    curvature = BSpline(grid, identity, 3)([low, high], 2)[:, skip:]
    spline = BSpline(grid, identity[:, skip:] @ np.linalg.qr(curvature.T, mode="complete")[0][:, 2:], 3)
    inside = np.clip(values, low, high)
    basis = _in_chunks(lambda part: spline(part).T, inside, len(inner) + 2 - skip)
    beyond = np.flatnonzero(inside != values)
    basis[:, beyond] += spline(inside[beyond], 1).T * (values - inside)[beyond]
    return _basis(basis)


def _vector(x: Value) -> Array:
    if isinstance(x, Matrix):
        raise GlmpyError("a spline takes one variable, not a matrix.")
    return numbers(x)


FUNCTIONS = {"poly": poly, "bs": bs, "ns": ns}

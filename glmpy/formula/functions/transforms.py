"""formulaic's own transforms. Each gets only the rows that are not missing, and keeps its state for new rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from formulaic import transforms

from glmpy.arguments import NonNegative, Whole
from glmpy.arrays import Floats
from glmpy.errors import GlmpyError
from glmpy.formula.conversion import as_text
from glmpy.formula.functions.bases import MAX_BASIS, as_basis
from glmpy.formula.functions.statistics import extent, sum_and_count
from glmpy.formula.learning import Context
from glmpy.formula.syntax import Node
from glmpy.formula.values import Factor, Logical, Matrix, Value, numbers, shaped_like

MAX_HASHED_VALUES = 10**9
Columns = Annotated[int, Whole(1, MAX_BASIS)]


def _means(context: Context, columns: Floats) -> Floats:
    return np.divide(*sum_and_count(context, columns))


def center(context: Context, x: Value) -> Value:
    columns = numbers(x)
    state = {"center": _means(context, columns), "scale": None}  # learnt here, so that partitions can share the work
    return shaped_like(transforms.center(columns.T, _state=state).T, x)


def standardize(context: Context, x: Value, center: bool = True, rescale: bool = True, ddof: NonNegative = 0) -> Value:
    columns = numbers(x)
    state: dict[str, Floats | None] = {"center": _means(context, columns) if center else None, "scale": None}
    if rescale:
        squares, count = sum_and_count(context, transforms.scale(columns.T, _state=dict(state)).T ** 2, "squares")
        if not ((squares > 0) & (count > ddof)).all():
            raise GlmpyError("the variable is constant, so it has no scale. Leave it out.")
        state["scale"] = np.sqrt(squares / (count - ddof))
    return shaped_like(transforms.TRANSFORMS["standardize"](columns.T, _state=state).T, x)


def _cubic_spline(name: str) -> Callable[..., Value]:
    def spline(
        context: Context,
        x: Floats,
        df: Columns | None = None,
        knots: Floats | None = None,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        constraints: Literal["center"] | None = None,
        *,
        extrapolation: Literal["extend", "clip", "na", "zero", "raise"] = "extend",
    ) -> Value:
        if x.ndim > 1 or (knots is not None and len(knots) > MAX_BASIS):
            raise GlmpyError(f"a spline takes one variable, and up to {MAX_BASIS:,} knots.")
        low, high = extent(context, x)
        bounds = low if lower_bound is None else lower_bound, high if upper_bound is None else upper_bound
        needs_rows = df is not None or constraints is not None
        state = context.learnt_state("Give the knots themselves, and no constraints.") if needs_rows else {}
        is_known = np.isfinite(x)
        known = np.append(x[is_known], bounds[: 0 if is_known.any() else 1])  # it cannot be run on no rows
        run = transforms.TRANSFORMS[name]
        columns = run(known, df, knots, *bounds, constraints, extrapolation=extrapolation, _state=state)
        basis = np.full((len(columns), len(x)), np.nan)
        basis[:, is_known] = np.array(list(columns.values()))[:, : is_known.sum()]
        return as_basis(basis)

    return spline


def lag(context: Context, x: Value, k: int = 1, *, offset: int | None = None, n: int | None = None) -> Value:
    """The value ``k`` rows earlier; formulaic and dplyr have other names for ``k``."""
    context.needs_row_order()
    shift = next(given for given in (offset, n, k) if given is not None)
    if isinstance(x, Factor):
        codes = np.nan_to_num(transforms.lag(x.codes.astype(float), shift), nan=-1).astype(x.codes.dtype)
        return replace(x, codes=codes)
    shifted = transforms.lag(numbers(x).T, shift).T
    return Logical(shifted) if isinstance(x, Logical) else shaped_like(shifted, x)


def hashed(context: Context, x: Value, levels: Columns) -> Value:
    """A dummy for each of ``levels`` buckets. A value that the fit has not seen has a bucket too."""
    text = as_text(x)
    if len(text.codes) * levels > MAX_HASHED_VALUES:
        raise GlmpyError(f"the dummies would hold over {MAX_HASHED_VALUES:,} values. Use fewer levels.")
    buckets = np.asarray(transforms.hashed([*text.levels, ""], levels))[text.codes]
    dummies = np.where(text.codes < 0, np.nan, buckets == np.arange(levels)[:, None])
    return Matrix(dummies, tuple(map(str, range(levels))))


def quoted(context: Context, variable: Node) -> Value:
    if variable.kind != "string":
        raise GlmpyError('it takes a column\'s name in quotes, as in Q("my column").')
    return context.evaluator.evaluate(variable.args[0])


FUNCTIONS = {"center": center, "standardize": standardize, "lag": lag, "hashed": hashed, "Q": quoted}
FUNCTIONS |= {name: _cubic_spline(name) for name in ("cr", "cs", "cc")}

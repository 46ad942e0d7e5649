"""The best subsets of a linear model's columns, as in leaps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal, TypeAlias

import numpy as np

from glmpy.arguments import Count, Variables, Whole, as_list, is_number, unchecked
from glmpy.arrays import Floats, Mask, Positions
from glmpy.design.row_arguments import Contrasts, NaAction, RowArguments, RowValues
from glmpy.engine.matrix import DesignMatrix, Plain
from glmpy.engine.rows import Block, LocalRows, Rows
from glmpy.engine.systems import weighted_triangle
from glmpy.engine.threads import serial_blas
from glmpy.engine.triangle import RANK_TOLERANCE, require_finite, triangulate
from glmpy.errors import GlmpyError, describe, listing, suggest
from glmpy.families.gaussian import gaussian
from glmpy.fit.call import argument_texts, call_text
from glmpy.limits import MAX_COLUMNS
from glmpy.models.generalised.response import FamilyResponse
from glmpy.models.paths.data import MatrixOrFormula, ResponseOrTable, SeriesData
from glmpy.models.paths.glmnet import FORMULA_ALIASES
from glmpy.models.paths.subsets import Subsets
from glmpy.public import public
from glmpy.solvers.paths.rows import centred, unshifted
from glmpy.solvers.subsets import Best, Search, backward, forward

MOST_WORK = 3e10  # values that an exhaustive search works through, which take about ten minutes
QUICK_BACKWARD = 200  # columns: with more, backward selection would delay a refusal
MAX_EXHAUSTIVE = 1000  # columns: one node of the search has two square matrices of this width

SearchMethod: TypeAlias = Literal["exhaustive", "backward", "forward"]
ColumnChoice: TypeAlias = Annotated[str | int | Sequence[str | int | bool], unchecked]


@dataclass(frozen=True)
class _Settings:
    nbest: int = 1
    nvmax: int = 8
    force_in: ColumnChoice | None = None
    force_out: ColumnChoice | None = None
    intercept: bool = True
    method: SearchMethod = "exhaustive"
    really_big: bool = False


def _chosen(names: Sequence[str], choice: ColumnChoice | None, what: str) -> Mask:
    """Columns that are given by name, by position, or by a flag for each."""
    keys = as_list(choice)
    if keys and all(isinstance(key, bool | np.bool_) for key in keys) and len(keys) == len(names):
        return np.array(keys)
    is_chosen = np.zeros(len(names), dtype=bool)
    for key in keys:
        if isinstance(key, str) and key in names:
            is_chosen[names.index(key)] = True
        elif is_number(key) and key in range(len(names)):
            is_chosen[range(len(names)).index(key)] = True
        else:
            hint = suggest(str(key), names) or f" From position 0, the columns are {listing(names)}."
            raise GlmpyError(f"{what} names {describe(key)}, which is no column.{hint}")
    return is_chosen


def _with_response(block: Block) -> Block:
    X = block.X
    y = block.y if block.offset is None else block.y - block.offset
    return Block(DesignMatrix([*X.parts, Plain(np.array([X.width]), y[None])], X.size, X.width + 1), y, block.w)


def _root(rows: Rows, size: int, width: int) -> Floats:
    """A matrix with the cross-products of the columns, and with no more rows than it needs."""
    if isinstance(rows, LocalRows) and size <= width:
        return rows.collect(lambda block: block.design.dense() * np.sqrt(block.weights())).T
    if width > MAX_COLUMNS:
        raise GlmpyError(f"With more rows than columns, regsubsets takes up to {MAX_COLUMNS:,} columns. Use glmnet.")
    return require_finite(weighted_triangle(rows, Block.weights)).root()


def _regression(root: Floats, columns: Positions) -> tuple[Floats, float]:
    """The coefficients of every column and the RSS, when the last is regressed on some that are independent."""
    Q, R = np.linalg.qr(root[:, columns])
    coef = np.zeros(root.shape[1] - 1)
    coef[columns] = np.linalg.solve(R, root[:, -1] @ Q)
    residuals = root[:, -1] - root[:, columns] @ coef[columns]
    return coef, float(residuals @ residuals)


def _exhaustive(best: Best, columns: Floats, y: Floats, really_big: bool) -> None:
    width = columns.shape[1]
    refusal = GlmpyError(
        f"An exhaustive search of {width} columns for subsets of up to {best.largest} could take hours. Lower nvmax, "
        'use method="forward" or "backward", or use glmnet. To search anyway, pass really_big=True.'
    )
    if width > MAX_EXHAUSTIVE and not really_big:
        raise refusal
    forward(best, columns, y)  # good subsets at the start make for close bounds
    if width <= QUICK_BACKWARD:
        backward(best, columns, y)
    search = Search(best, columns, y)
    work = 0.0
    is_whole = True
    for work, is_whole in search.trial():  # noqa: B007
        if work > MOST_WORK and not really_big:
            raise refusal
    if not is_whole:
        search.run(work)


def _search(root: Floats, fixed: Positions, free: Positions, largest: int, settings: _Settings) -> list[Positions]:
    """The best subsets of the free columns, beside the fixed ones."""
    basis = np.linalg.qr(root[:, fixed])[0]
    both = root[:, [*free, -1]]
    residuals = both - basis @ (basis.T @ both)
    lengths = np.linalg.norm(residuals, axis=0)
    varies = lengths > RANK_TOLERANCE * np.linalg.norm(both, axis=0)
    if not varies[-1]:
        raise GlmpyError("The response is constant, or the forced columns give it exactly, so no subset can do better.")
    free = free[varies[:-1]]
    scaled = residuals[:, varies] / lengths[varies]
    if not len(free):
        raise GlmpyError("No column is left to choose: each is constant, forced, or given by the forced ones.")
    best = Best(len(free), min(largest, len(free), len(root) - len(fixed)), settings.nbest)
    methods = {
        "forward": forward,
        "backward": backward,
        "exhaustive": partial(_exhaustive, really_big=settings.really_big),
    }
    methods[settings.method](best, scaled[:, :-1], scaled[:, -1])  # type: ignore[operator]
    return [free[list(members)] for members in best.subsets()]


def _fit(data: SeriesData, settings: _Settings, call: str) -> Subsets:
    design = data.design
    size = data.sample.size
    first = int(design.has_ones)
    width = len(design.names)
    intercept = design.has_ones and settings.intercept
    is_in = _chosen(design.names[first:], settings.force_in, "force_in")
    is_out = _chosen(design.names[first:], settings.force_out, "force_out")
    if (is_in & is_out).any():
        raise GlmpyError("force_in and force_out share a column. Keep it in only one of them.")
    if settings.nvmax <= is_in.sum():
        raise GlmpyError(f"nvmax counts the {is_in.sum()} forced columns too. Make it larger than that.")
    rows, shift = centred(data.rows.map(_with_response), width + 1, intercept)
    root = _root(rows, size, width + 1)
    constant = np.arange(int(intercept))
    fixed = np.append(constant, first + np.flatnonzero(is_in))
    if triangulate(root[:, fixed]).rank < len(fixed):
        raise GlmpyError("The columns of force_in are aliased with each other or with the intercept. Leave one out.")
    free = first + np.flatnonzero(~is_in & ~is_out)
    if settings.method == "backward" and len(fixed) + len(free) > size:
        raise GlmpyError('Backward selection needs more rows than columns. Use method="forward", or glmnet.')
    subsets = [np.append(fixed, own) for own in _search(root, fixed, free, settings.nvmax - int(is_in.sum()), settings)]
    coefs, rss = map(np.array, zip(*(_regression(root, columns) for columns in subsets)))
    coefs = unshifted(coefs, shift[:-1])
    coefs[:, 0] += shift[-1]
    every_column = np.append(constant, np.arange(first, width))
    independent = every_column[triangulate(root[:, every_column]).kept]
    error_df = size - len(independent)
    return Subsets(
        call=call,
        design=design,
        method=settings.method,
        nbest=settings.nbest,
        forced=np.column_stack([is_in, is_out]),
        members=np.array([np.isin(np.arange(width), columns) for columns in subsets]),
        coefs=coefs,
        rss=rss,
        null_rss=_regression(root, constant)[1],
        error_variance=_regression(root, independent)[1] / error_df if error_df > 0 else np.nan,
        size=size,
    )


@public(aliases=FORMULA_ALIASES)
def regsubsets(
    x: MatrixOrFormula,
    y: ResponseOrTable | None = None,
    weights: RowValues | None = None,
    nbest: Annotated[int, Whole(1, 10_000)] = 1,
    nvmax: Count = 8,
    force_in: ColumnChoice | None = None,
    force_out: ColumnChoice | None = None,
    intercept: bool = True,
    method: SearchMethod = "exhaustive",
    really_big: bool = False,
    *,
    subset: RowValues | None = None,
    offset: str | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    env: Variables | None = None,
) -> Subsets:
    """Find the linear model with the least residual sum of squares for each number of columns, as in leaps.

    Parameters
    ----------
    x, y : a formula and a table, or a matrix and a response
    weights, subset, offset, na_action, contrasts, env
        As for `lm`.
    nbest : int
        How many subsets to keep of each size.
    nvmax : int
        The largest size. It counts forced columns, but not the intercept.
    force_in, force_out : str, int or list, optional
        Columns that every subset has, or that none has: by name, or by position from 0 without the intercept.
    intercept : bool
    method : {"exhaustive", "backward", "forward"}
    really_big : bool
        Run an exhaustive search even if it would take more than about ten minutes.

    Returns
    -------
    Subsets
        Its `summary` has ``which``, ``rss``, ``rsq``, ``adjr2``, ``cp`` and ``bic``. ``coef(fit, 4)`` and
        ``predict(fit, newdata, 4)`` take a size, or with ``id=`` a row of the summary, counted from 1 as in R.
        ``plot(fit, scale="bic")`` draws the subsets in order of merit.

    Examples
    --------
    >>> fit = regsubsets("mpg ~ .", dataset("mtcars"))
    >>> size = summary(fit).bic.idxmin()
    >>> coef(fit, size).round(2).to_dict()
    {'(Intercept)': 9.62, 'wt': -3.92, 'qsec': 1.23, 'am': 2.94}
    """
    settings = _Settings(nbest, nvmax, force_in, force_out, intercept, method, really_big)
    arguments = RowArguments(weights, subset, offset, na_action, contrasts)
    data = SeriesData.of(x, y, FamilyResponse(gaussian()), arguments, env)
    with serial_blas, np.errstate(all="ignore"):
        return _fit(data, settings, call_text("regsubsets", data.call_texts | argument_texts(arguments, settings)))

"""Cross-tabulation, with shares and margins."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import ColumnLike, TableLike, Variables, as_list
from glmpy.arrays import Floats, Positions
from glmpy.classical.counts import CountFrame, Counts, CountSeries
from glmpy.design.frame import ModelFrame
from glmpy.design.plain import PlainFrame
from glmpy.errors import GlmpyError, describe, listing
from glmpy.formula.formulas import Formula
from glmpy.formula.functions.factors import plain_factor
from glmpy.formula.values import Factor, Matrix, numbers
from glmpy.public import public

MAX_CELLS = 10**7

Margins: TypeAlias = int | str | Sequence[int | str]
CountTable: TypeAlias = CountFrame | CountSeries


def _way(frame: ModelFrame, name: str, keeps_missing: bool, drops_unused: bool) -> tuple[Positions, list[object]]:
    factor = plain_factor(frame.used(name), drop=drops_unused)
    codes = factor.codes.astype(np.intp)
    levels = factor.spelt_as_given()
    if keeps_missing and (codes < 0).any():
        return np.where(codes < 0, len(levels), codes), [*levels, "<NA>"]
    return codes, levels


def cross_tabulate(ways: list[tuple[Positions, list[object]]], names: list[str], counts: Floats | None) -> Counts:
    """Add up the counts of the rows in each cell. A row with a missing code is left out."""
    shape = [len(levels) for _, levels in ways]
    if not 0 < math.prod(shape) <= MAX_CELLS:
        raise GlmpyError(
            f"A table of {listing(names)} would have {math.prod(shape):,} cells; it takes 1 to {MAX_CELLS:,}."
        )
    is_known = np.all([codes >= 0 for codes, _ in ways], axis=0)
    cells = np.ravel_multi_index([codes[is_known] for codes, _ in ways], shape)
    totals = np.bincount(cells, None if counts is None else counts[is_known], math.prod(shape))
    axes = [pd.Index(levels, name=name, tupleize_cols=False) for (_, levels), name in zip(ways, names)]
    return Counts(totals.reshape(shape).astype(float), axes)


@public()
def xtabs(
    formula: Formula = "~ .",
    data: TableLike | None = None,
    subset: str | ColumnLike | None = None,
    *,
    na_rm: bool = False,
    addNA: bool = False,
    drop_unused_levels: bool = False,
    env: Variables | None = None,
) -> CountTable:
    """Count the rows in each combination of some variables' levels.

    Parameters
    ----------
    formula : str
        ``"~ a + b"`` counts rows, and ``"Freq ~ a + b"`` adds up a column of counts.
    data, subset, env
        As for `lm`.
    na_rm : bool
        Take a missing count for 0. Otherwise its cell is missing.
    addNA : bool
        Give missing values a level. Otherwise their rows are left out.
    drop_unused_levels : bool

    Returns
    -------
    DataFrame or Series
        A DataFrame for two ways, and otherwise a Series with a level of its index for each way. It prints as R's
        table, and ``as_data_frame()`` gives one row for each cell.

    Examples
    --------
    >>> xtabs("~ am + vs", dataset("mtcars"))
       vs
    am   0  1
      0 12  7
      1  6  7
    """
    terms, frame = PlainFrame.of("xtabs", formula, data, subset, env)
    if not terms.terms or any(len(term) > 1 for term in terms.terms):
        raise GlmpyError('xtabs needs variables joined by +, as in "~ a + b".')
    names = [label for (label,) in terms.terms]
    ways = [_way(frame, name, addNA, drop_unused_levels) for name in names]
    names = [terms.variables[name].name if terms.variables[name].kind == "name" else name for name in names]
    if terms.response is None:
        return cross_tabulate(ways, names, None).to_pandas()
    response = frame.used(terms.response.text)
    if isinstance(response, Factor):
        raise GlmpyError(f"{terms.response.text} must hold counts. To count its rows, put it to the right of ~.")
    counts = np.nan_to_num(numbers(response)) if na_rm else numbers(response)
    if isinstance(response, Matrix):  # its columns are one more way
        ways = [(np.tile(codes, len(counts)), levels) for codes, levels in ways]
        ways.append((np.repeat(np.arange(len(counts)), frame.count), list(response.names or range(len(counts)))))
        names.append("column")
    return cross_tabulate(ways, names, counts.ravel()).to_pandas()


def _axes(counts: Counts, margin: Margins) -> list[int]:
    names = [way.name for way in counts.ways]
    axes = []
    for own in as_list(margin):
        if own not in (names if isinstance(own, str) else range(1, len(names) + 1)):
            raise GlmpyError(f"margin counts from 1 to {len(names)}, or names a way of the table; not {describe(own)}.")
        axes.append(names.index(own) if isinstance(own, str) else own - 1)
    return axes


@public()
def prop_table(x: ColumnLike, margin: Margins | None = None) -> CountTable:
    """A table as shares.

    Parameters
    ----------
    x : table or array
    margin : int, str or list, optional
        The ways within which shares sum to 1. As in R, 1 is the rows and 2 the columns.

    Returns
    -------
    DataFrame or Series

    Examples
    --------
    >>> prop_table(xtabs("~ am + vs", dataset("mtcars")), 1).round(2)
       vs
    am     0    1
      0 0.63 0.37
      1 0.46 0.54
    """
    counts = Counts.of(x, "x")
    others = set(range(counts.values.ndim)) - set([] if margin is None else _axes(counts, margin))
    with np.errstate(all="ignore"):
        return counts.like(counts.values / counts.values.sum(axis=tuple(others), keepdims=True))


@public()
def addmargins(A: ColumnLike, margin: Margins | None = None) -> CountTable:
    """A table with its sums.

    Parameters
    ----------
    A : table or array
    margin : int, str or list, optional
        The ways that get the level ``Sum``; by default all. As in R, 1 adds a row and 2 a column.

    Returns
    -------
    DataFrame or Series

    Examples
    --------
    >>> addmargins(xtabs("~ gear", dataset("mtcars")))
    gear
      3   4   5 Sum
     15  12   5  32
    """
    counts = Counts.of(A, "A")
    values = counts.values
    ways = list(counts.ways)
    for axis in range(values.ndim) if margin is None else _axes(counts, margin):
        values = np.concatenate([values, values.sum(axis=axis, keepdims=True)], axis=axis)
        ways[axis] = pd.Index([*ways[axis], "Sum"], name=ways[axis].name)
    return Counts(values, ways).to_pandas()

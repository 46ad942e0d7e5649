"""Contrast matrices: a row for each level, and a column for each coefficient."""

from collections.abc import Sequence
from typing import Annotated, TypeAlias

import numpy as np
import pandas as pd

from glmpy.arguments import ColumnLike, Count, Numbers, Whole
from glmpy.design.coding import FactorCoding, cell_coding, suffixes
from glmpy.errors import GlmpyError
from glmpy.formula.functions.factors import plain_factor
from glmpy.formula.labels import label
from glmpy.formula.tables import Table
from glmpy.formula.values import Contrast, Factor, Logical
from glmpy.limits import MAX_COLUMNS
from glmpy.printing.frames import NamedMatrix
from glmpy.public import public

LevelsOrCount: TypeAlias = Annotated[int, Whole(2, MAX_COLUMNS)] | Sequence[object]


def _matrix(n: LevelsOrCount, contrast: Contrast, has_contrasts: bool = True) -> NamedMatrix:
    levels = [str(i + 1) for i in range(n)] if isinstance(n, int) else [label(level) for level in n]
    if not 2 <= len(set(levels)) == len(levels) <= MAX_COLUMNS:
        raise GlmpyError(
            f"Contrasts need from 2 to {MAX_COLUMNS:,} different levels, and there are {len(set(levels))}."
        )
    own = contrast if has_contrasts else None
    names = suffixes("the factor", levels, own)
    is_unnamed = own is not None and own.kind in ("sum", "helmert", "matrix") and not own.names
    values = np.array(cell_coding((FactorCoding(len(levels), own),), dense=True).T)
    return NamedMatrix(values, None if contrast.kind == "poly" else levels, None if is_unnamed else names)


@public()
def contrasts(x: ColumnLike) -> NamedMatrix:
    """The contrasts that a model gives a factor unless it is told otherwise.

    Parameters
    ----------
    x : Series
        A category, text or logical values.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> contrasts(dataset("warpbreaks")["tension"])
      M H
    L 0 0
    M 1 0
    H 0 1
    """
    value = Table(x.to_frame(str(x.name)) if isinstance(x, pd.Series) else {"x": x})
    column = value.column(value.names[0])
    if isinstance(column, Logical):
        return _matrix(["FALSE", "TRUE"], Contrast("treatment"))
    if not isinstance(column, Factor):
        raise GlmpyError('Only a factor has contrasts. Make the column one, with .astype("category").')
    factor = plain_factor(column)
    return _matrix(list(factor.levels), factor.contrast or Contrast("poly" if factor.ordered else "treatment"))


@public()
def contr_treatment(n: LevelsOrCount, base: Count = 1, contrasts: bool = True) -> NamedMatrix:
    """Each level against a base level.

    Parameters
    ----------
    n : int or list
        The number of levels, or their names.
    base : int
        As in R, it counts from 1.
    contrasts : bool
        False gives a column for every level.

    Examples
    --------
    >>> contr_treatment(["a", "b", "c"], base=2)
      a c
    a 1 0
    b 0 0
    c 0 1
    """
    return _matrix(n, Contrast("treatment", base - 1), contrasts)


@public()
def contr_sum(n: LevelsOrCount, contrasts: bool = True) -> NamedMatrix:
    """Each level but the last against the mean of all levels.

    Parameters
    ----------
    n, contrasts
        As for `contr_treatment`.

    Examples
    --------
    >>> contr_sum(3).to_numpy().tolist()
    [[1.0, 0.0], [0.0, 1.0], [-1.0, -1.0]]
    """
    return _matrix(n, Contrast("sum"), contrasts)


@public()
def contr_helmert(n: LevelsOrCount, contrasts: bool = True) -> NamedMatrix:
    """Each level against the mean of those before it.

    Parameters
    ----------
    n, contrasts
        As for `contr_treatment`.

    Examples
    --------
    >>> contr_helmert(3).to_numpy().tolist()
    [[-1.0, -1.0], [1.0, -1.0], [0.0, 2.0]]
    """
    return _matrix(n, Contrast("helmert"), contrasts)


@public()
def contr_poly(n: LevelsOrCount, scores: Numbers | None = None) -> NamedMatrix:
    """Orthonormal polynomials in the levels.

    Parameters
    ----------
    n
        As for `contr_treatment`.
    scores : array, optional
        The levels' places, if they are not equally spaced.

    Examples
    --------
    >>> contr_poly(4)[".Q"].round(6).tolist()
    [0.5, -0.5, -0.5, 0.5]
    """
    places = () if scores is None else tuple(np.ravel(scores).tolist())
    count = n if isinstance(n, int) else len(n)
    if scores is not None and not (len(set(places)) == len(places) == count and np.isfinite(places).all()):
        raise GlmpyError(f"scores needs {count} different numbers.")
    return _matrix(n, Contrast("poly", scores=places))

"""The bridge to formulaic, which makes every term's columns: contrasts, dummies, and their products with numbers.

`materialize` runs formulaic on any rows. `model_matrix` gives it the rows of the data. A fit gives it the grid of a
term's cells, since a term's factor columns depend on a row only through its cell.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from formulaic import FactorValues, ModelSpec, SimpleFormula
from formulaic.parser.types import Factor, Term
from formulaic.transforms import contrasts as schemes
from scipy import sparse

from glmpy.arrays import Floats, Positions
from glmpy.engine.gram import Coding
from glmpy.errors import GlmpyError
from glmpy.formula.values import Contrast

MAX_POLY_LEVELS = 95  # as in R: beyond this the polynomials are not accurate
Output: TypeAlias = Literal["numpy", "sparse"]


class FactorCoding(NamedTuple):
    """A factor as one term uses it."""

    levels: int
    contrast: Contrast | None  # None for all its dummies


class Categorical(NamedTuple):
    """A factor's codes in some rows."""

    codes: Positions
    coding: FactorCoding


def _completed(contrast: Contrast, levels: int) -> Floats:
    """The user's matrix, completed as in R with orthogonal columns if it has too few."""
    wanted = contrast.how_many or levels - 1
    known = np.column_stack([np.ones(levels), np.array(contrast.rows)[:, :wanted]])
    if np.linalg.matrix_rank(known) < known.shape[1]:
        raise GlmpyError("The columns of a contrast matrix must be independent, and none may be constant.")
    rest = np.linalg.qr(known, mode="complete")[0][:, known.shape[1] :]
    return np.column_stack([known[:, 1:], rest])[:, :wanted]


def _scheme(levels: int, contrast: Contrast | None) -> schemes.Contrasts:
    if contrast is None:
        return schemes.TreatmentContrasts()
    if contrast.kind == "matrix":
        return schemes.CustomContrasts(_completed(contrast, levels))
    if contrast.kind == "treatment":
        scheme = schemes.TreatmentContrasts(base=contrast.base)
    elif contrast.scores:
        scheme = schemes.PolyContrasts(scores=contrast.scores)
    else:
        scheme = getattr(schemes.ContrastsRegistry, contrast.kind)()
    if contrast.how_many:
        return schemes.CustomContrasts(scheme.get_coding_matrix(range(levels)).to_numpy()[:, : contrast.how_many])
    return scheme


def _for_formulaic(column: Categorical | Floats, output: Output) -> FactorValues:
    if not isinstance(column, Categorical):
        return FactorValues(dict(enumerate(column)), kind="numerical")
    levels, contrast = column.coding

    def encode(codes: pd.Series, **_: object) -> FactorValues:
        scheme = _scheme(levels, contrast)
        encoded = schemes.encode_contrasts(
            codes, scheme, levels=range(levels), reduced_rank=contrast is not None, output=output
        )
        if output == "numpy":
            return encoded
        return FactorValues(sparse.csc_matrix(encoded.__wrapped__), metadata=encoded.__formulaic_metadata__)

    return FactorValues(pd.Series(column.codes), kind="categorical", encoder=encode)


def materialize(terms: Sequence[Sequence[Categorical | Floats]], rows: int, output: Output) -> Coding:
    """The rows by the columns of some terms, each the product of factors and numeric columns.

    R's rule has already chosen each factor's coding, so formulaic is told not to apply its own.
    """
    context = {}
    formula = []
    for i, term in enumerate(terms):
        columns = {f"v{i}_{j}": _for_formulaic(column, output) for j, column in enumerate(term)}
        context.update(columns)
        factors = [Factor(name, eval_method="lookup") for name in columns]
        formula.append(Term(factors or [Factor("1", eval_method="literal")]))
    spec = ModelSpec(
        formula=SimpleFormula(formula, _ordering="none"), ensure_full_rank=False, na_action="ignore", output=output
    )
    return spec.get_model_matrix(pd.DataFrame(index=range(rows)), context=context).__wrapped__


@lru_cache(maxsize=256)
def cell_coding(factors: tuple[FactorCoding, ...], dense: bool) -> Coding:
    """The columns of a product of factors, by its cells. In both, the first factor varies fastest."""
    if dense:
        return np.ascontiguousarray(cell_coding(factors, False).toarray())
    sizes = [factor.levels for factor in factors]
    if len(factors) == 1:  # the grid is the levels themselves
        is_reduced = factors[0].contrast is not None
        matrix = _scheme(*factors[0]).get_coding_matrix(range(sizes[0]), is_reduced, sparse=True)
    else:
        grid = np.unravel_index(np.arange(math.prod(sizes)), sizes, order="F")
        matrix = materialize([list(map(Categorical, grid, factors))], math.prod(sizes), "sparse")
    return sparse.csr_array(matrix.T, dtype=float)


def _check_contrast(label: str, levels: int, contrast: Contrast) -> None:
    if contrast.kind == "matrix" and len(contrast.rows) != levels:
        raise GlmpyError(f"The contrast matrix for {label} needs {levels} rows, one for each level.")
    if contrast.kind == "poly" and levels > MAX_POLY_LEVELS:
        raise GlmpyError(f"{label} has too many levels for polynomial contrasts. Use factor(x, ordered = FALSE).")
    if contrast.base >= levels:
        raise GlmpyError(f"The base level of {label} does not occur in the fitted rows. Choose another.")


def suffixes(label: str, levels: Sequence[str], contrast: Contrast | None) -> list[str]:
    """What R appends to a factor's label for each of its columns."""
    if contrast is None:
        return list(levels)
    _check_contrast(label, len(levels), contrast)
    count = len(levels) - 1
    if contrast.names:
        names = [*contrast.names, *[""] * count]
    elif contrast.kind == "treatment":
        names = [*levels[: contrast.base], *levels[contrast.base + 1 :]]
    elif contrast.kind == "SAS":
        names = list(levels)
    elif contrast.kind == "diff":
        names = [f"{later}-{earlier}" for earlier, later in pairwise(levels)]
    elif contrast.kind == "poly":
        names = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, count + 1))]
    else:
        names = [str(k + 1) for k in range(count)]
    return names[:count][: contrast.how_many]

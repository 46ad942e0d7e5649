"""The bridge to formulaic, which builds each term's columns: contrasts, dummies and their products.

A term's columns depend on a row only through its cell, the combination of its factors' levels. So
formulaic builds the matrix once for the grid of cells, and each row looks its cell up.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.formula import SimpleFormula
from formulaic.materializers import FactorValues
from formulaic.parser.types import Factor, Term
from formulaic.transforms import contrasts as library
from scipy import sparse

from glmpy.errors import GlmpyError
from glmpy.formula.values import Contrast

MAX_POLY_LEVELS = 95  # as in R: beyond this the polynomials are not accurate
Side = tuple[int, Contrast | None]  # a factor's number of levels, and its contrast or None for all dummies


def _custom(contrast: Contrast, levels: int) -> Any:
    """The user's matrix, completed as in R with orthogonal columns if it has too few."""
    given = np.array(contrast.rows)
    wanted = contrast.how_many or levels - 1
    known = np.column_stack([np.ones(levels), given[:, :wanted]])
    if np.linalg.matrix_rank(known) < known.shape[1]:
        raise GlmpyError("The columns of a contrast matrix must be independent, and none may be constant.")
    rest = np.linalg.qr(known, mode="complete")[0][:, known.shape[1] :]
    return np.column_stack([known[:, 1:], rest])[:, :wanted]


def _scheme(levels: int, contrast: Contrast | None) -> Any:
    if contrast is None or contrast.kind == "treatment":
        scheme = library.TreatmentContrasts(base=contrast.base if contrast else 0)
    elif contrast.kind == "matrix":
        return library.CustomContrasts(_custom(contrast, levels))
    else:
        scheme = getattr(library, contrast.kind[0].upper() + contrast.kind[1:] + "Contrasts")()
    if contrast and contrast.how_many:
        return library.CustomContrasts(scheme.get_coding_matrix(range(levels)).to_numpy()[:, : contrast.how_many])
    return scheme


def _factor(codes: Any, levels: int, contrast: Contrast | None) -> Any:
    def encode(values: Any, **_: Any) -> Any:
        options = {"levels": range(levels), "reduced_rank": contrast is not None, "output": "sparse"}
        encoded = library.encode_contrasts(values, _scheme(levels, contrast), **options)
        return FactorValues(sparse.csc_matrix(encoded.__wrapped__), metadata=encoded.__formulaic_metadata__)

    return FactorValues(pd.Series(codes), kind="categorical", encoder=encode)


@lru_cache(maxsize=256)
def coding(sides: tuple[Side, ...], dense: bool) -> Any:
    """A term's columns by its cells. In both, the first factor varies fastest."""
    if dense:
        return np.ascontiguousarray(coding(sides, False).toarray())
    sizes = [levels for levels, _ in sides]
    if len(sides) == 1:
        matrix = _scheme(*sides[0]).get_coding_matrix(range(sizes[0]), sides[0][1] is not None, sparse=True)
    else:
        cells = np.arange(math.prod(sizes))
        grid = np.unravel_index(cells, sizes, order="F")
        context = {f"f{i}": _factor(codes, *side) for i, (codes, side) in enumerate(zip(grid, sides))}
        term = Term([Factor(name, eval_method="lookup") for name in context])
        formula = SimpleFormula([term], _ordering="none")
        spec = ModelSpec(formula=formula, ensure_full_rank=False, na_action="ignore", output="sparse")
        matrix = spec.get_model_matrix(pd.DataFrame(index=cells), context=context).__wrapped__
    return sparse.csr_array(matrix.T, dtype=float)


def suffixes(label: str, levels: tuple[str, ...], contrast: Contrast | None) -> list[str]:
    """What R appends to a factor's label for each of its columns."""
    if contrast is None:
        return list(levels)
    count = len(levels) - 1
    if contrast.kind == "matrix" and len(contrast.rows) != len(levels):
        raise GlmpyError(f"The contrast matrix for {label} needs {len(levels)} rows, one for each level.")
    if contrast.kind == "poly" and len(levels) > MAX_POLY_LEVELS:
        raise GlmpyError(f"{label} has too many levels for polynomial contrasts. Use factor(x, ordered = FALSE).")
    if contrast.base > count:
        raise GlmpyError(f"The base level of {label} does not occur in the fitted rows. Choose another.")
    if contrast.names:
        names = [*contrast.names, *[""] * count][:count]
    elif contrast.kind == "treatment":
        names = [*levels[: contrast.base], *levels[contrast.base + 1 :]]
    elif contrast.kind == "SAS":
        names = list(levels[:-1])
    elif contrast.kind == "poly":
        names = [".L", ".Q", ".C", *(f"^{k}" for k in range(4, count + 1))][:count]
    else:
        names = [str(k + 1) for k in range(count)]
    return names[: contrast.how_many]

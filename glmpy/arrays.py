"""The kinds of array that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Positions: TypeAlias = NDArray[np.integer]  # 0-based positions of rows or columns, or the codes of a factor
Mask: TypeAlias = NDArray[np.bool_]
DenseOrSparse: TypeAlias = Any  # a matrix of NumPy's or of SciPy's

SPARSE_SHARE = 0.1  # of a matrix's entries: with more that are not zero, dense arithmetic is quicker


def as_dense(matrix: DenseOrSparse) -> Floats:
    """The matrix as NumPy's."""
    dense: Floats = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return dense

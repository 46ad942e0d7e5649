"""The orthonormal columns that stand for a generalised model's fixed effects in its search."""

from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, norm

from glmpy.arrays import SPARSE_SHARE, Floats
from glmpy.engine.rows import LocalRows

MOST_CANCELLATION = 1e4  # in a column: with more, its rounding would show in the differences that measure curvature

Columns: TypeAlias = Floats | LinearOperator  # by the rows


def solver_columns(rows: LocalRows, basis: Floats) -> Columns:
    """X times a basis. Beside a large factor, the product is left unformed, so that the factor stays sparse."""
    design = rows.blocks[0].design
    if design.dense_width >= SPARSE_SHARE * basis.shape[1]:
        return rows.collect(lambda block: block.design.times(basis.T))
    X = sparse.vstack([block.design.sparse_rows(np.ones(block.size)) for block in rows.blocks], format="csc")

    # Numeric columns, such as raw powers, cancel each other once here, and not in each evaluation.
    is_dense = np.isin(np.arange(design.width), design.parts[0].columns)
    Q, R = np.linalg.qr(X[:, is_dense].toarray())
    X = sparse.hstack([sparse.csc_array(Q), X[:, ~is_dense]], format="csr")
    basis = np.vstack([R @ basis[is_dense], basis[~is_dense]])

    largest_part = np.abs(basis.T * norm(X, axis=0)).max() / np.sqrt(X.shape[0])
    if largest_part > MOST_CANCELLATION:
        return (X @ basis).T
    return aslinearoperator(basis.T) @ aslinearoperator(X.T)

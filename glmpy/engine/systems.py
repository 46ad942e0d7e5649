"""The choice of a way to factorise X'WX: by Cholesky where that is accurate, in stages, or by QR of the rows."""

from functools import partial

import numpy as np

from glmpy.arrays import Floats
from glmpy.engine.gram import Gram
from glmpy.engine.matrix import Packed
from glmpy.engine.rows import Block, Rows
from glmpy.engine.stages import StagedTriangle, staged_triangle
from glmpy.engine.triangle import (
    CHOLESKY_LIMIT,
    SPARSE_LIMIT,
    Triangle,
    Weigh,
    checked_on_rows,
    cholesky,
    root_of_rows,
    triangulate,
    triangulate_gram,
    with_kept,
)

STAGED_FROM = 200  # columns: with fewer, a square system takes no time


def _by_qr(rows: Rows, weigh: Weigh, width: int, ridge: Floats | None, rank_from: Triangle | None) -> Triangle | None:
    root = root_of_rows(rows, weigh, Packed.dense, width)
    if not np.isfinite(root).all():
        return None
    if ridge is not None:
        root = np.vstack([root, np.diag(np.sqrt(ridge))])
    return checked_on_rows(rows, weigh, triangulate(root))[0] if rank_from is None else with_kept(root, rank_from)


def decompose(
    rows: Rows,
    weigh: Weigh,
    gram: Gram,
    *,
    ridge: Floats | None = None,
    rank_from: Triangle | None = None,
    cholesky_limit: float = CHOLESKY_LIMIT,
) -> Triangle | None:
    """The triangle of ``gram`` plus a diagonal ``ridge``, or None if it is not finite.

    ``weigh`` gives a block's weights again, should the rows be needed. The aliased columns are those of
    ``rank_from``, if given: weights that fall towards zero must not make a column look aliased.
    """
    is_mostly_diagonal = gram.width >= STAGED_FROM and 2 * gram.diagonal_width >= gram.width
    if is_mostly_diagonal or isinstance(rank_from, StagedTriangle):
        return staged_triangle(rows, weigh, gram, ridge, rank_from)
    G = gram.full() if ridge is None else gram.full() + np.diag(ridge)
    limit = SPARSE_LIMIT if gram.codings else cholesky_limit
    triangle = cholesky(G, rank_from)
    if triangle is not None and triangle.condition <= limit:
        return triangle
    is_large = bool(gram.codings) and gram.width >= STAGED_FROM
    if rank_from is None and ridge is None and np.isfinite(G).all() and not is_large:
        guess = triangulate_gram(G)
        if guess.condition <= limit:
            triangle, is_confirmed = checked_on_rows(rows, weigh, guess)  # one cheap pass, in place of QR
            if is_confirmed:
                return triangle
    if gram.codings and (rank_from is None or rank_from.null is None):  # QR would have to expand the factors
        staged = staged_triangle(rows, weigh, gram, ridge, None)
        if rank_from is None or (staged is not None and staged.null is None):
            return staged
    return _by_qr(rows, weigh, gram.width, ridge, rank_from)


def _block_gram(weigh: Weigh, block: Block) -> Gram:
    block = block.packed()
    return block.design.gram(weigh(block))


def cross_product(rows: Rows, weigh: Weigh = lambda block: 1.0) -> Gram:
    """X'WX over all rows, for the weights that ``weigh`` gives each block."""
    return rows.reduce(partial(_block_gram, weigh))


def weighted_triangle(rows: Rows, weigh: Weigh, ridge: Floats | None = None) -> Triangle | None:
    """The triangle for the weights that ``weigh`` gives each block."""
    return decompose(rows, weigh, cross_product(rows, weigh), ridge=ridge)

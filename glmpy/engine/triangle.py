"""The triangular root of X'WX: by Cholesky where that is accurate, else by QR; and the rank."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.linalg import lapack

from glmpy.arrays import Array, Index
from glmpy.engine.matrix import Gram
from glmpy.engine.rows import Block, Rows

RANK_TOLERANCE = 1e-11  # of a column's own norm
ROUNDING = 2e-14  # of the norms of the columns that cancel it
CHOLESKY_LIMIT = 1e4  # on the scaled condition number of X, which leaves 8 digits in the covariance
SPARSE_LIMIT = 3e5  # the same where QR would have to expand many-level factors
Weigh = Callable[[Block], Any]


@dataclass(frozen=True)
class Triangle:
    """R'R is the cross-product of the ``kept`` columns. X maps each column of ``null`` to zero."""

    R: Array
    kept: Index
    width: int
    condition: float
    null: Array | None = None

    def solve(self, score: Array) -> Array:
        """The Newton step, which is zero for an aliased column."""
        if len(self.kept) == self.width > 0:
            return lapack.dpotrs(self.R, score)[0]
        step = np.zeros(self.width)
        if len(self.kept):
            step[self.kept] = lapack.dpotrs(self.R, score[self.kept])[0]
        return step

    @cached_property
    def whitener(self) -> Array:
        """T, such that XT is orthonormal under the weights and TT' is the unscaled covariance."""
        T = np.zeros((self.width, len(self.kept)))
        if len(self.kept):
            T[self.kept] = lapack.dtrtri(self.R)[0]
        return T

    def root(self) -> Array:
        """A matrix whose cross-product is that of all the columns, aliased ones too."""
        root = np.zeros((len(self.kept), self.width))
        root[:, self.kept] = self.R
        if self.null is not None:
            aliased = np.setdiff1d(np.arange(self.width), self.kept)
            root[:, aliased] = -self.R @ self.null[self.kept] / self.null[aliased].diagonal()
        return root


def _norms(root: Array) -> Array:
    largest = np.abs(root).max(axis=0, initial=0)
    return largest * np.linalg.norm(root / np.where(largest > 0, largest, 1), axis=0)  # safe from overflow


def _finish(R: Array, norms: Array, kept: Index, width: int, null: Array | None = None) -> Triangle:
    reciprocal = lapack.dpocon(R / norms, 1.0)[0] if len(kept) else 1.0
    return Triangle(R, kept, width, reciprocal**-0.5 if reciprocal > 0 else np.inf, null)


def qr(matrix: Array) -> Array:
    """The R of a QR decomposition."""
    return np.asarray(np.linalg.qr(matrix, mode="r")) if matrix.size else np.zeros((0, matrix.shape[1]))


def triangulate(root: Array, tolerance: float = RANK_TOLERANCE) -> Triangle:
    """Go through the columns from left to right, and drop each that the earlier ones give."""
    height, width = root.shape
    norms = _norms(root)
    scale = np.where(norms > 0, norms, 1)
    if height >= width > 0:
        R = qr(root)
        inverse, failed = lapack.dtrtri(R / scale)
        if not failed and np.abs(inverse).sum(axis=0).max() < 1 / tolerance:
            return _finish(R, norms, np.arange(width), width)
    most = min(height, width)
    basis, R, inverse = np.zeros((most, height)), np.zeros((most, most)), np.zeros((most, most))
    kept: list[int] = []
    null = []
    for j, column in enumerate(root.T / scale[:, None]):
        r = len(kept)
        inside = basis[:r] @ column
        rest = column - inside @ basis[:r]
        again = basis[:r] @ rest  # a second round restores orthogonality
        inside, rest = inside + again, rest - again @ basis[:r]
        recipe, size = inverse[:r, :r] @ inside, np.linalg.norm(rest)
        if r < most and size > max(tolerance, ROUNDING * np.abs(recipe).sum()):
            basis[r], R[:r, r], R[r, r] = rest / size, inside, size
            inverse[:r, r], inverse[r, r] = -recipe / size, 1 / size
            kept.append(j)
        else:
            null.append(np.zeros(width))
            null[-1][kept], null[-1][j] = -recipe, 1
    r, own = len(kept), norms[kept]
    directions = (np.array(null) / scale).T if null else None
    return _finish(R[:r, :r] * own, own, np.array(kept, dtype=np.intp), width, directions)


@dataclass
class _Stack:
    """A QR triangle that merges with others."""

    R: Array

    def __add__(self, other: "_Stack") -> "_Stack":
        return _Stack(qr(np.vstack([self.R, other.R])))


def _block_triangle(weigh: Weigh, block: Block) -> _Stack:
    X = block.X.packed()
    root = np.sqrt(np.broadcast_to(weigh(block.with_matrix(X)), X.size))
    step = max(2**15 // max(X.width, 1), 8 * X.width)  # LAPACK's QR is quickest within the cache
    parts = [np.zeros((0, X.width))]
    for run, piece in X.pieces():
        rooted = (piece.dense() * root[run]).T
        parts += [qr(rooted[start : start + step]) for start in range(0, len(rooted), step)]
    return _Stack(parts[1] if len(parts) == 2 else qr(np.vstack(parts)))


def _probe(weigh: Weigh, direction: Array, block: Block) -> tuple[float, float]:
    X = block.X.packed()
    w = np.broadcast_to(weigh(block.with_matrix(X)), X.size)
    return w @ X.times(direction) ** 2, w.sum()


def decompose(
    rows: Rows,
    weigh: Weigh,
    gram: Gram,
    ridge: Array | None = None,
    like: Triangle | None = None,
    limit: float = CHOLESKY_LIMIT,
) -> Triangle | None:
    """The triangle of ``gram`` plus a diagonal ``ridge``, or None if it is not finite.

    ``weigh`` gives a block's weights again, should the rows be needed. The rank is that of ``like``,
    if given: weights that fall towards zero must not make a column look aliased.
    """
    G, width = gram.full(), gram.width
    if ridge is not None:
        G = G + np.diag(ridge)
    if gram.codings:
        limit = SPARSE_LIMIT
    kept, null = (np.arange(width), None) if like is None else (like.kept, like.null)
    if len(kept) < width:
        G = G[np.ix_(kept, kept)]
    norms = np.sqrt(G.diagonal())
    R, failed = lapack.dpotrf(G.T) if len(kept) else (G, 0)
    if not failed and (triangle := _finish(R, norms, kept, width, null)).condition <= limit:
        return triangle

    def confirmed(found: Triangle, strict: bool) -> Triangle | None:
        """Scale the null vectors to a typical row, and check them against the rows themselves."""
        if found.null is None:
            return None if strict else found
        mixture = np.cos(np.arange(found.null.shape[1]))  # irregular, so that misses cannot cancel
        squares, total = rows.reduce(partial(_probe, weigh, found.null @ mixture))
        holds = np.sqrt(squares) <= RANK_TOLERANCE
        return replace(found, null=found.null * np.sqrt(total or 1)) if holds or not strict else None

    if like is None and ridge is None and np.isfinite(G).all():
        # A cross-product can only suggest which columns are aliased, but one cheap pass settles it.
        scale = np.where(norms > 0, norms, 1)
        pivoted, order, rank, _ = lapack.dpstrf(G / scale / scale[:, None], tol=1e-12)
        guess = triangulate(np.triu(pivoted)[:rank, np.argsort(order)] * norms, 1e-6)
        if guess.condition <= limit and (checked := confirmed(guess, strict=True)):
            return checked
    root = rows.reduce(partial(_block_triangle, weigh)).R
    if not np.isfinite(root).all():
        return None
    if ridge is not None:
        root = np.vstack([root, np.diag(np.sqrt(ridge))])
    if like is None:
        return confirmed(triangulate(root), strict=False)
    R = qr(root[:, kept])
    return _finish(R, _norms(R), kept, width, null) if len(R) == len(kept) and R.diagonal().all() else None


def cross_product(rows: Rows, weigh: Weigh = lambda block: 1.0) -> Gram:
    """X'WX over all rows, for the weights that ``weigh`` gives each block."""

    def gram(block: Block) -> Gram:
        X = block.X.packed()
        return X.gram(weigh(block.with_matrix(X)))

    return rows.reduce(gram)


def weighted_triangle(rows: Rows, weigh: Weigh, **options: Any) -> Triangle | None:
    """The triangle for the weights that ``weigh`` gives each block."""
    return decompose(rows, weigh, cross_product(rows, weigh), **options)

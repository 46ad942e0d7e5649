"""The triangular root of X'WX, and with it the rank, from a cross-product or from the rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.linalg import lapack

from glmpy.arrays import Floats, Mask, Positions
from glmpy.engine.aliasing import last_entries
from glmpy.engine.inverse import Inverse
from glmpy.engine.matrix import Packed
from glmpy.engine.rows import Block, Rows
from glmpy.errors import GlmpyError

RANK_TOLERANCE = 1e-11  # of a column's own norm: with less left beside the earlier columns, it is aliased
ROUNDING = 2e-14  # of the norms of the columns that cancel it: what is left of an aliased column is this noise
CHOLESKY_LIMIT = 1e4  # on the scaled condition number of X, which leaves 8 digits in the covariance
SPARSE_LIMIT = 3e5  # the same where QR would have to expand many-level factors
GRAM_RANK_TOLERANCE = 1e-6  # a cross-product shows a column's remainder only down to about this share
FEW_ALIASED = 50  # with this many kept columns for each aliased one, it is quicker to start from the aliased ones
QR_VALUES = 2**15  # LAPACK's QR is quickest within the cache

Weigh: TypeAlias = Callable[[Block], Floats | float]  # gives the weight of each row of a packed block


class Aliasing(NamedTuple):
    """Which columns are kept, where that is known before their triangle is."""

    kept: Positions
    width: int
    null: Floats | None = None


@dataclass(frozen=True, eq=False)
class Triangle(ABC):
    """R'R is the cross-product of the ``kept`` columns. X maps each column of ``null`` to zero."""

    kept: Positions
    width: int
    condition: float  # of X, with its columns scaled to one length
    null: Floats | None

    @property
    @abstractmethod
    def R(self) -> Floats:
        """The triangle itself."""

    @property
    @abstractmethod
    def inverse(self) -> Inverse:
        """The unscaled covariance, which is zero for an aliased column."""

    @abstractmethod
    def solve(self, score: Floats) -> Floats:
        """The Newton step, which is zero for an aliased column."""

    @property
    def rank(self) -> int:
        """The number of columns that are not aliased."""
        return len(self.kept)

    @property
    def aliased(self) -> Mask:
        """Which columns the earlier ones give."""
        aliased = np.ones(self.width, dtype=bool)
        aliased[self.kept] = False
        return aliased

    @property
    def whitener(self) -> Floats:
        """T, such that XT is orthonormal under the weights and TT' is the unscaled covariance."""
        return self.inverse.root

    def free_directions(self) -> tuple[Floats, Mask]:
        """The directions that X maps to zero: some in full, and a mask of columns that are zero by themselves."""
        assert self.null is not None
        return self.null, np.zeros(self.width, dtype=bool)

    def root(self) -> Floats:
        """A matrix whose cross-product is that of all the columns, aliased ones too."""
        root = np.zeros((self.rank, self.width))
        root[:, self.kept] = self.R
        if self.null is not None:
            null, is_zero = self.free_directions()
            aliased = np.flatnonzero(self.aliased & ~is_zero)
            root[:, aliased] = -self.R @ null[self.kept] / null[aliased].diagonal()
        return root


@dataclass(frozen=True, eq=False)
class DenseTriangle(Triangle):
    """The usual kind, which is stored as it is."""

    upper: Floats

    @property
    def R(self) -> Floats:
        return self.upper

    def solve(self, score: Floats) -> Floats:
        if self.rank == self.width > 0:
            return lapack.dpotrs(self.upper, score)[0]
        step = np.zeros(self.width)
        if self.rank:
            step[self.kept] = lapack.dpotrs(self.upper, score[self.kept])[0]
        return step

    @cached_property
    def inverse(self) -> Inverse:
        T = np.zeros((self.width, self.rank))
        if self.rank:
            T[self.kept] = lapack.dtrtri(self.upper)[0]
        return Inverse(T)


def require_finite(triangle: Triangle | None) -> Triangle:
    """Return the triangle, or raise if its system overflowed."""
    if triangle is None:
        raise GlmpyError("The data's values are too large or too small to compute with. Rescale them.")
    return triangle


def _column_norms(root: Floats) -> Floats:
    largest = np.abs(root).max(axis=0, initial=0)
    return largest * np.linalg.norm(root / np.where(largest > 0, largest, 1), axis=0)  # safe from overflow


def _with_condition(R: Floats, norms: Floats, kept: Positions, width: int, null: Floats | None = None) -> Triangle:
    reciprocal = lapack.dpocon(R / norms, 1.0)[0] if len(kept) else 1.0  # of X'X, so of the condition squared
    return DenseTriangle(kept, width, reciprocal**-0.5 if reciprocal > 0 else np.inf, null, R)


def qr(matrix: Floats) -> Floats:
    """The R of a QR decomposition."""
    if not matrix.size:
        return np.zeros((0, matrix.shape[1]))
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def triangulate(root: Floats, tolerance: float = RANK_TOLERANCE, norms: Floats | None = None) -> Triangle:
    """The triangle of a matrix's columns, without each column that the ones to its left give."""
    height, width = root.shape
    norms = _column_norms(root) if norms is None else norms
    if height >= width > 0 and norms.all():
        R = qr(root)
        inverse, failed = lapack.dtrtri(R / norms)
        if not failed and np.abs(inverse).sum(axis=0).max() < 1 / tolerance:
            return _with_condition(R, norms, np.arange(width), width)
    return _gram_schmidt(root, norms, tolerance)


def _gram_schmidt(root: Floats, norms: Floats, tolerance: float) -> Triangle:
    """Orthogonalise the columns from left to right, which is R's order of aliasing."""
    height, width = root.shape
    scale = np.where(norms > 0, norms, 1)
    most = min(height, width)
    basis = np.zeros((most, height))
    R = np.zeros((most, most))
    R_inverse = np.zeros((most, most))
    kept: list[int] = []
    null_vectors = []
    for j, column in enumerate(root.T / scale[:, None]):
        rank = len(kept)
        coordinates = basis[:rank] @ column
        remainder = column - coordinates @ basis[:rank]
        correction = basis[:rank] @ remainder  # a second round restores orthogonality
        coordinates = coordinates + correction
        remainder = remainder - correction @ basis[:rank]
        combination = R_inverse[:rank, :rank] @ coordinates  # of the kept columns, nearest to this one
        length = np.linalg.norm(remainder)
        if rank < most and length > max(tolerance, ROUNDING * np.abs(combination).sum()):
            basis[rank] = remainder / length
            R[:rank, rank] = coordinates
            R[rank, rank] = length
            R_inverse[:rank, rank] = -combination / length
            R_inverse[rank, rank] = 1 / length
            kept.append(j)
        else:
            null_vector = np.zeros(width)
            null_vector[kept] = -combination
            null_vector[j] = 1
            null_vectors.append(null_vector)
    rank = len(kept)
    null = (np.array(null_vectors) / scale).T if null_vectors else None
    return _with_condition(R[:rank, :rank] * norms[kept], norms[kept], np.array(kept, dtype=np.intp), width, null)


@dataclass
class _Stack:
    """A QR triangle that merges with others."""

    R: Floats

    def __add__(self, other: "_Stack") -> "_Stack":
        return _Stack(qr(np.vstack([self.R, other.R])))


def _block_qr(weigh: Weigh, columns: Callable[[Packed], Floats], width: int, block: Block) -> _Stack:
    block = block.packed()
    roots = np.sqrt(np.broadcast_to(weigh(block), block.size))
    step = max(QR_VALUES // max(width, 1), 8 * width)
    triangles = []
    for run, piece in block.design.pieces(width):
        scaled = (columns(piece) * roots[run]).T
        triangles += [qr(scaled[start : start + step]) for start in range(0, len(scaled), step)]
    return _Stack(triangles[0] if len(triangles) == 1 else qr(np.vstack([np.zeros((0, width)), *triangles])))


def root_of_rows(rows: Rows, weigh: Weigh, columns: Callable[[Packed], Floats], width: int) -> Floats:
    """The R of the weighted QR of ``width`` columns that are made from the design."""
    return rows.reduce(partial(_block_qr, weigh, columns, width)).R


def _squared_length(weigh: Weigh, direction: Floats, block: Block) -> tuple[float, float]:
    block = block.packed()
    weights = np.broadcast_to(weigh(block), block.size)
    return float(weights @ block.design.times(direction) ** 2), float(weights.sum())


def squares_along(rows: Rows, weigh: Weigh, directions: Floats, ridge: Floats | None = None) -> tuple[float, float]:
    """The weighted sum of squares of X times a mixture of some directions, and the total weight."""
    mixture = directions @ np.cos(np.arange(directions.shape[1]))  # irregular, so that misses cannot cancel
    squares, total_weight = rows.reduce(partial(_squared_length, weigh, mixture))
    return squares + (0 if ridge is None else float(ridge @ mixture**2)), total_weight


def checked_on_rows(rows: Rows, weigh: Weigh, triangle: Triangle) -> tuple[Triangle, bool]:
    """The triangle with its null vectors scaled to a typical row, and whether the rows bear them out."""
    if triangle.null is None:
        return triangle, False
    squares, total_weight = squares_along(rows, weigh, triangle.null)
    return replace(triangle, null=triangle.null * np.sqrt(total_weight or 1)), squares <= RANK_TOLERANCE**2


def cholesky(G: Floats, rank_from: Triangle | Aliasing | None, norms: Floats | None = None) -> Triangle | None:
    """The triangle of the columns that ``rank_from`` keeps. For residuals, ``norms`` are the columns' own."""
    width = len(G)
    kept, null = (np.arange(width), None) if rank_from is None else (rank_from.kept, rank_from.null)
    if len(kept) < width:
        G = G[np.ix_(kept, kept)]
    R, failed = lapack.dpotrf(G.T) if len(kept) else (G, 0)
    if failed:
        return None
    return _with_condition(R, np.sqrt(G.diagonal()) if norms is None else norms[kept], kept, width, null)


def with_kept(root: Floats, rank_from: Triangle | Aliasing, norms: Floats | None = None) -> Triangle | None:
    """The same from a root of the cross-product."""
    R = qr(root[:, rank_from.kept])
    if len(R) < len(rank_from.kept) or not R.diagonal().all():
        return None
    norms = _column_norms(R) if norms is None else norms[rank_from.kept]
    return _with_condition(R, norms, rank_from.kept, rank_from.width, rank_from.null)


def triangulate_gram(G: Floats, norms: Floats | None = None) -> Triangle:
    """The triangle of a singular cross-product, which can only suggest the columns that are aliased."""
    norms = np.sqrt(G.diagonal()) if norms is None else norms
    scale = np.where(norms > 0, norms, 1)
    pivoted, order, rank, _ = lapack.dpstrf(G / scale / scale[:, None], tol=GRAM_RANK_TOLERANCE**2)
    upper = np.triu(pivoted)[:rank]
    places = np.argsort(order)
    if FEW_ALIASED * (len(G) - rank) < rank < len(G):
        null = np.vstack([-lapack.dtrtrs(upper[:, :rank], upper[:, rank:])[0], np.eye(len(G) - rank)])
        aliased, null = last_entries(null[places] / scale[:, None], norms)
        kept = np.setdiff1d(np.arange(len(G)), aliased)
        triangle = cholesky(G, Aliasing(kept, len(G), null / scale[aliased]), norms)
        if triangle is not None:
            return triangle
    return triangulate(upper[:, places] * norms, GRAM_RANK_TOLERANCE, norms)

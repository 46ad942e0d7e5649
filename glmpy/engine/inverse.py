"""The inverse of an information matrix, in a form that need not be square."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmpy.arrays import DenseOrSparse, Floats
from glmpy.engine.matrix import Packed
from glmpy.limits import check_square


@dataclass(frozen=True, eq=False)
class Inverse:
    """``added @ added.T``; and for a very wide design, plus a ``diagonal``, less ``removed @ removed.T``.

    The last two together are a covariance by themselves.
    """

    added: Floats
    diagonal: Floats | None = None
    removed: Floats | None = None

    @cached_property
    def variances(self) -> Floats:
        """Its diagonal."""
        variances = np.einsum("ij,ij->i", self.added, self.added)
        if self.diagonal is not None:
            variances += self.diagonal
        if self.removed is not None:
            variances -= (self.removed * self.removed).sum(axis=1)
        return variances

    def matrix(self) -> Floats:
        """All of it."""
        check_square(len(self.added))
        matrix = self.added @ self.added.T
        if self.diagonal is not None:
            matrix[np.diag_indices_from(matrix)] += self.diagonal
        if self.removed is not None:
            matrix -= self.removed @ self.removed.T
        return matrix

    @cached_property
    def root(self) -> Floats:
        """A matrix whose product with its own transpose is the inverse."""
        if self.diagonal is None:
            return self.added
        check_square(len(self.added))
        used = np.flatnonzero(self.diagonal)
        deviations = np.sqrt(self.diagonal[used])
        own = np.zeros((len(self.diagonal), len(used)))
        own[used, np.arange(len(used))] = deviations
        if self.removed is not None:  # which shortens the root along a few axes
            axes, sizes, _ = np.linalg.svd(self.removed[used] / deviations[:, None], full_matrices=False)
            variance_left = np.maximum(1 - sizes**2, np.finfo(float).eps)  # rounding must not make the root singular
            shortening = 1 - np.sqrt(variance_left)
            own -= own @ axes * shortening @ axes.T
        return np.hstack([self.added, own])

    @cached_property
    def low_rank(self) -> tuple[Floats, Floats]:
        """S and T, such that ST' is all but the diagonal."""
        if self.removed is None:
            return self.added, self.added
        return np.hstack([self.added, -self.removed]), np.hstack([self.added, self.removed])

    def times(self, values: DenseOrSparse) -> DenseOrSparse:
        """Its product with a vector or a matrix. A diagonal alone leaves a sparse matrix sparse."""
        product = 0 if self.diagonal is None else (values.T * self.diagonal).T
        if self.added.size or self.diagonal is None:
            product = product + self.added @ (self.added.T @ values)
        return product if self.removed is None else product - self.removed @ (self.removed.T @ values)

    def scaled(self, factor: float) -> "Inverse":
        """Times a number."""
        diagonal = None if self.diagonal is None else self.diagonal * factor
        removed = None if self.removed is None else self.removed * np.sqrt(factor)
        return Inverse(self.added * np.sqrt(factor), diagonal, removed)

    def of_rows(self, X: Packed) -> Floats:
        """Its quadratic form in each row of a design."""
        variances = X.squared_norms(self.added)
        if self.diagonal is not None:
            variances += X.squared().times(self.diagonal)
        if self.removed is not None:
            variances -= X.squared_norms(self.removed)
        return variances

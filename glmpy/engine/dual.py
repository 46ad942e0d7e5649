"""A ridge system with more columns than rows, solved through one with only as many unknowns as rows.

For Z = W^(1/2) X and a diagonal ridge D, Woodbury's identity gives the inverse of Z'Z + D from that of
M = I + Z D^-1 Z'. The few columns with no ridge, or a negligible one, are eliminated by their Schur complement.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from glmpy.arrays import Floats
from glmpy.engine.inverse import Inverse
from glmpy.engine.rows import LocalRows
from glmpy.engine.triangle import Triangle, Weigh, qr, triangulate

UNSHRUNK = 1e7  # a column's information over its ridge: above this, it would drown the other columns' digits in M


class DualColumns:
    """Dense ``columns`` by rows, with each row's ``information``: predictors by predictors by rows."""

    def __init__(self, columns: Floats, information: Floats) -> None:
        self.columns = columns
        amounts, axes = np.linalg.eigh(information.transpose(2, 0, 1))
        self.roots = (axes * np.sqrt(np.maximum(amounts, 0))[:, None]).transpose(2, 1, 0)  # of each row's information
        self.diagonal = np.array([np.einsum("ji,ji,i->j", columns, columns, own) for own in information.diagonal().T])
        self._kept: tuple[Floats, Floats] | None = None

    def image(self, step: Floats) -> Floats:
        """Z times a step, which is predictors by columns."""
        return np.einsum("aki,ki->ai", self.roots, step @ self.columns).ravel()

    def transpose_times(self, image: Floats) -> Floats:
        """Z' times an image."""
        return np.einsum("aki,ai->ki", self.roots, image.reshape(len(self.roots), -1)) @ self.columns.T

    def _kernel(self, scales: Floats) -> Floats:
        used = np.flatnonzero(scales)
        scaled = self.columns[used]
        scaled *= np.sqrt(scales[used, None])
        return scaled.T @ scaled

    def kernel(self, scales: Floats) -> Floats:
        """Z diag(scales) Z'. It is kept, since along a ridge path the scales change only by a common factor."""
        largest = scales.max() or 1.0
        if self._kept is None or not np.allclose(self._kept[0], scales / largest, rtol=1e-14, atol=0):
            kernels = np.array([self._kernel(own) for own in scales / largest])
            size = self.roots[0].size
            kernel = np.einsum("aki,kij,bkj->aibj", self.roots, kernels, self.roots).reshape(size, size)
            self._kept = scales / largest, kernel
        return largest * self._kept[1]


class DualSystem:
    """Z'Z plus a ``ridge``, which is predictors by columns. An infinite ridge holds a step at zero."""

    def __init__(self, Z: DualColumns, ridge: Floats) -> None:
        self.Z = Z
        self.is_free = UNSHRUNK * ridge <= Z.diagonal
        self.reciprocal = 1 / np.where(self.is_free, np.inf, ridge)
        kernel = Z.kernel(self.reciprocal)
        self.lower = np.linalg.cholesky(kernel + np.eye(len(kernel)))
        predictor, column = np.nonzero(self.is_free)
        free_columns = (Z.roots[:, predictor] * Z.columns[column]).transpose(0, 2, 1).reshape(len(kernel), -1)
        self.free = self.whitened(free_columns)
        self.complement = triangulate(np.vstack([self.free, np.diag(np.sqrt(ridge[self.is_free]))]))

    def whitened(self, values: Floats, trans: str = "N") -> Floats:
        """Divided by the Cholesky factor of M, or by its transpose."""
        return linalg.solve_triangular(self.lower, values, trans, lower=True, check_finite=False)

    def solve(self, score: Floats) -> Floats:
        """The Newton step. Like the score, it is predictors by columns."""
        image = self.whitened(self.Z.image(self.reciprocal * score))
        free_step = self.complement.solve(score[self.is_free] - image @ self.free)
        dual = self.whitened(image + self.free @ free_step, "T")
        step = self.reciprocal * (score - self.Z.transpose_times(dual))
        step[self.is_free] = free_step
        return step


@dataclass(frozen=True, eq=False)
class DualTriangle(Triangle):
    """The ridge system of one linear predictor, whose triangle is never formed unless it is asked for."""

    system: DualSystem

    def solve(self, score: Floats) -> Floats:
        return self.system.solve(score[None])[0]

    @cached_property
    def inverse(self) -> Inverse:
        system = self.system
        reciprocal = system.reciprocal[0]
        removed = system.whitened((system.Z.columns * system.Z.roots[0, 0]).T * reciprocal).T
        added = -removed @ system.free @ system.complement.whitener
        added[system.is_free[0]] = system.complement.whitener
        return Inverse(added, reciprocal, removed)

    @cached_property
    def R(self) -> Floats:
        return qr(np.linalg.inv(self.whitener))


def dual_triangle(rows: LocalRows, weigh: Weigh, ridge: Floats) -> DualTriangle | None:
    """The ridge system for the weights that ``weigh`` gives each block, or None if it is not finite."""
    columns = rows.collect(lambda block: block.design.dense())
    weights = rows.collect(lambda block: np.broadcast_to(weigh(block), block.size))
    if not (np.isfinite(weights).all() and weights.any()):
        return None
    system = DualSystem(DualColumns(columns, weights[None, None]), ridge[None])
    condition = max(float(system.lower.diagonal().max()), system.complement.condition)
    return DualTriangle(np.arange(len(columns)), len(columns), condition, None, system)

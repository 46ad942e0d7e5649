"""X'WX of a design with large factors, inverted a few columns at a time (Frisch and Waugh, 1933).

Each row is in one level of a factor, so the factor's own cross-product is diagonal, however many levels it has.
That stage comes first. Each later one is the small problem of some columns' residuals on all the earlier ones.
Under contr.sum the last level is in every column, which changes the diagonal by rank one (Sherman and Morrison, 1950).
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from glmpy.arrays import DenseOrSparse, Floats, Mask, Positions, as_dense
from glmpy.engine.aliasing import last_entries
from glmpy.engine.gram import Gram
from glmpy.engine.inverse import Inverse
from glmpy.engine.matrix import Packed, cell_sums
from glmpy.engine.rows import Block, Rows
from glmpy.engine.triangle import (
    CHOLESKY_LIMIT,
    RANK_TOLERANCE,
    SPARSE_LIMIT,
    Aliasing,
    DenseTriangle,
    Triangle,
    Weigh,
    cholesky,
    qr,
    root_of_rows,
    squares_along,
    triangulate,
    triangulate_gram,
    with_kept,
)

NO_COLUMNS = np.empty(0, dtype=np.intp)


@dataclass(frozen=True, eq=False)
class StagedTriangle(Triangle):
    """It holds the inverse, and forms the square triangle only if that is asked for."""

    found: Inverse
    empty: Mask  # columns of the first stage that no row has
    stages: tuple[tuple[Positions, Triangle], ...]  # the later ones, each with its columns

    @property
    def inverse(self) -> Inverse:
        return self.found

    def solve(self, score: Floats) -> Floats:
        return self.found.times(score)

    @cached_property
    def R(self) -> Floats:
        return qr(np.linalg.inv(self.found.root[self.kept]))

    @cached_property
    def whitener(self) -> Floats:
        return DenseTriangle(self.kept, self.width, self.condition, None, self.R).whitener

    def free_directions(self) -> tuple[Floats, Mask]:
        assert self.null is not None
        return (self.null[:, :-1] if self.empty.any() else self.null), self.empty


class _Progress(NamedTuple):
    """The inverse of the columns so far, with the directions in which they are aliased."""

    inverse: Inverse
    null: Floats
    stages: tuple[tuple[Positions, Triangle], ...] = ()

    def plus(self, columns: Positions, residuals: DenseOrSparse, own: Triangle) -> "_Progress":
        """With some more columns. X maps ``residuals`` to what is left of them, of which ``own`` is the triangle."""
        added = np.hstack([self.inverse.added, residuals @ own.whitener]) if self.stages else residuals @ own.whitener
        null = self.null if own.null is None else np.hstack([self.null, residuals @ own.null])
        return _Progress(replace(self.inverse, added=added), null, (*self.stages, (columns, own)))


def _products(weigh: Weigh, directions: Floats, block: Block) -> Floats:
    block = block.packed()
    X = block.design
    return X.transpose_times(X.times(directions.T) * weigh(block)).T


def _images(directions: Floats, X: Packed) -> Floats:
    return X.times(directions.T)


class _Stages:
    """One cross-product, with the rows to go back to where it has too few digits."""

    def __init__(
        self,
        rows: Rows,
        weigh: Weigh,
        gram: Gram,
        ridge: Floats | None,
        earlier: StagedTriangle | None,
        held_back: Positions,
    ) -> None:
        self.rows = rows
        self.weigh = weigh
        self.ridge = ridge
        self.diagonal, self.shared, self.others, self.products = gram.in_parts(held_back)
        self.is_first = np.ones(gram.width, dtype=bool)
        self.is_first[self.others] = False
        self.is_dense = ~np.isin(self.others, np.concatenate([columns for columns, _ in gram.codings]))
        if ridge is not None:
            self.diagonal = self.diagonal + ridge
            self.products = self.products + self._selection(self.others) * ridge[self.others]
        self.earlier = earlier
        self.norms = np.sqrt(self.diagonal + self.shared**2)
        self.empty = self.is_first & (self.diagonal == 0)
        self.reciprocals = 1 / np.where(self.is_first & ~self.empty, self.diagonal, np.inf)
        self.cancellation = float(1 + self.reciprocals @ self.shared**2)  # in the shared level's variance

    def start(self) -> _Progress:
        """The diagonal stage."""
        pull = self.reciprocals * self.shared
        removed = pull[:, None] / np.sqrt(self.cancellation) if pull.any() else None
        nothing = np.zeros((len(self.diagonal), 0))
        return _Progress(Inverse(nothing, self.reciprocals, removed), nothing)

    @cached_property
    def first_condition(self) -> float:
        """That of the diagonal stage. The shared level's variance is a difference of sums over all the columns."""
        return float(np.sqrt(self.cancellation * (np.count_nonzero(self.shared) or 1)))

    def _ranked(self, columns: Positions) -> Aliasing | None:
        """Which of some columns an earlier iteration found aliased. Small weights must not add to those."""
        if self.earlier is None:
            return None
        lost = np.concatenate([own[triangle.aliased] for own, triangle in self.earlier.stages])
        kept = np.flatnonzero(~np.isin(columns, lost))
        return Aliasing(kept, len(columns))

    def _selection(self, columns: Positions) -> sparse.csr_array:
        """Directions that X maps to some of its columns."""
        return cell_sums(columns, len(self.diagonal), None).tocsr()

    def _products_of(self, which: Mask) -> DenseOrSparse:
        return self.products if which.all() else self.products[:, np.flatnonzero(which)]  # which would copy them all

    def _residuals(self, so_far: _Progress, which: Mask) -> DenseOrSparse:
        """Directions that X maps to some columns' residuals."""
        return self._selection(self.others[which]) - so_far.inverse.times(self._products_of(which))

    def by_products(self, so_far: _Progress, which: Mask, limit: float, may_alias: bool = True) -> _Progress | None:
        """Add columns from the cross-product alone, unless they are too ill-conditioned for that."""
        limit /= self.first_condition  # the first stage has used some of the digits
        columns = self.others[which]
        residuals = self._residuals(so_far, which)
        left = as_dense(self._products_of(which).T @ residuals)  # the residuals' own cross-product
        norms = self.norms[columns]
        ranked = self._ranked(columns)
        own = cholesky(left, ranked, norms)
        if own is not None and own.condition <= limit:
            return so_far.plus(columns, residuals, own)
        if ranked is not None or not may_alias:
            return None
        own = triangulate_gram(left, norms)
        if own.null is None or own.condition > limit:
            return None
        is_aliased = squares_along(self.rows, self.weigh, residuals @ own.null, self.ridge)[0] <= RANK_TOLERANCE**2
        return so_far.plus(columns, residuals, own) if is_aliased else None

    def by_rows(self, so_far: _Progress, which: Mask) -> _Progress | None:
        """Add columns from the QR of their residuals, which are refined once."""
        columns = self.others[which]
        residuals = as_dense(self._residuals(so_far, which))
        left_over = self.rows.reduce(partial(_products, self.weigh, residuals))
        residuals -= so_far.inverse.times(left_over + (0 if self.ridge is None else self.ridge[:, None] * residuals))
        root = root_of_rows(self.rows, self.weigh, partial(_images, residuals), len(columns))
        if self.ridge is not None:
            root = qr(np.vstack([root, np.sqrt(self.ridge)[:, None] * residuals]))
        if not np.isfinite(root).all():
            return None
        norms = self.norms[columns]
        ranked = self._ranked(columns)
        own = triangulate(root, norms=norms) if ranked is None else with_kept(root, ranked, norms)
        return None if own is None else so_far.plus(columns, residuals, own)

    def all_columns(self) -> _Progress | None:
        """At once if they are well-conditioned; or else the other factors, and then the dense columns by rows."""
        start = self.start()
        every = np.ones(len(self.others), dtype=bool)
        if not len(self.others):
            return start._replace(stages=((self.others, triangulate(np.zeros((0, 0)))),))
        found = self.by_products(start, every, CHOLESKY_LIMIT, may_alias=False)
        if found is not None:
            return found
        with_factors = start if self.is_dense.all() else self.by_products(start, ~self.is_dense, SPARSE_LIMIT)
        if with_factors is None:
            return self.by_rows(start, every)
        if not self.is_dense.any():
            return with_factors
        found = self.by_products(with_factors, self.is_dense, CHOLESKY_LIMIT)
        return found or self.by_rows(with_factors, self.is_dense)

    def aliasing(self, null: Floats) -> tuple[Positions, Floats | None]:
        """The columns that R keeps, and directions of aliasing on the scale of a typical row."""
        is_kept = ~self.empty
        directions = []
        norms = self.norms
        if null.shape[1]:
            aliased, null = last_entries(null, norms)
            is_kept[aliased] = False
            total_weight = squares_along(self.rows, self.weigh, null)[1]
            directions.append(null / np.where(norms > 0, norms, 1)[aliased] * np.sqrt(total_weight or 1))
        if self.empty.any():  # no row has two of them, so one irregular direction shows every row that has any
            directions.append((self.empty * (2 + np.cos(np.arange(len(norms)))))[:, None])
        return np.flatnonzero(is_kept), np.hstack(directions) if directions else None


def _without(inverse: Inverse, aliased: Positions, null: Floats) -> Inverse:
    """The inverse once each ``aliased`` coefficient has been moved to zero, along its own column of ``null``."""
    assert inverse.diagonal is not None
    diagonal = inverse.diagonal.copy()
    is_in_first = diagonal[aliased] > 0
    from_diagonal = null[:, is_in_first] * np.sqrt(diagonal[aliased[is_in_first]])
    diagonal[aliased] = 0
    added = np.hstack([inverse.added - null @ inverse.added[aliased], from_diagonal])
    added[aliased] = 0
    return Inverse(added, diagonal, inverse.removed)


def staged_triangle(
    rows: Rows,
    weigh: Weigh,
    gram: Gram,
    ridge: Floats | None,
    rank_from: Triangle | None,
    held_back: Positions = NO_COLUMNS,
) -> StagedTriangle | None:
    """As `decompose`. The aliased columns are R's, those that the ones to their left give, whatever their stages.

    The columns that are ``held_back`` stay out of the first stage.
    """
    earlier = rank_from if isinstance(rank_from, StagedTriangle) else None
    if earlier is not None:
        held_back = np.concatenate([columns for columns, _ in earlier.stages])
    stages = _Stages(rows, weigh, gram, ridge, earlier, held_back)
    found = stages.all_columns() if np.isfinite(stages.norms).all() else None
    if found is None:
        return None
    condition = max(stages.first_condition, *(own.condition for _, own in found.stages))
    if earlier is None:
        kept, null = stages.aliasing(found.null)
        triangle = StagedTriangle(kept, gram.width, condition, null, found.inverse, stages.empty, found.stages)
    else:
        triangle = replace(earlier, condition=condition, found=found.inverse, stages=found.stages)
    aliased = np.flatnonzero(triangle.aliased & ~triangle.empty)
    if not len(aliased):
        return triangle
    if stages.shared[aliased].any():  # `_without` cannot take a column out of the rank-one change
        return staged_triangle(rows, weigh, gram, ridge, None, np.union1d(held_back, aliased))
    directions = triangle.free_directions()[0]
    return replace(triangle, found=_without(found.inverse, aliased, directions / directions[aliased].diagonal()))

"""bread meat bread, from sparse scores, and with no square matrix for a factor that is too large for one."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from glmpy.arrays import DenseOrSparse, Floats
from glmpy.engine.matrix import PIECE_VALUES
from glmpy.engine.triangle import CHOLESKY_LIMIT
from glmpy.fit.estimates import Estimates


def _has_sparse_product(scores: sparse.csr_array, directions: int) -> bool:
    """Whether U'U is less work than (UT)'(UT), as it is for single rows beside two large factors."""
    rows, columns = scores.shape
    entries_in_rows = np.diff(scores.indptr).astype(float)
    is_quicker_to_form = (entries_in_rows**2).sum() < rows * directions
    is_quicker_to_whiten = 2 * columns < rows  # T'(U'UT) is a general product, with twice a symmetric one's work
    return bool(is_quicker_to_form and is_quicker_to_whiten)


class Meat(NamedTuple):
    """Cross-products of the scores U. The bread is ``D + S T'``, for a diagonal D that may be absent."""

    whitened: Floats  # (UT)'(UT), which keeps the digits that U'U loses in an ill-conditioned design
    mixed: Floats | None  # (UD)'(UT)
    own: DenseOrSparse  # (UD)'(UD), which is sparse

    @classmethod
    def of(cls, estimates: Estimates, scores: sparse.csr_array) -> "Meat":
        """From a row for each cluster, and a column for each parameter."""
        _, T = estimates.inverse.low_rank
        diagonal = estimates.inverse.diagonal
        scaled = None if diagonal is None or not estimates.is_all_covaried else scores @ sparse.diags_array(diagonal)
        own = None if scaled is None else scaled.T @ scaled
        if estimates.condition <= CHOLESKY_LIMIT and _has_sparse_product(scores, T.shape[1]):
            product = scores.T @ scores @ T
            mixed = None if scaled is None else (product.T * diagonal).T
            return cls(T.T @ product, mixed, own)
        whitened = np.zeros((T.shape[1],) * 2)
        mixed = None if scaled is None else np.zeros(T.shape)
        step = max(PIECE_VALUES // max(T.shape[1], 1), 1)
        for start in range(0, scores.shape[0], step):
            images = scores[start : start + step] @ T
            whitened += images.T @ images
            if scaled is not None:
                mixed += scaled[start : start + step].T @ images
        return cls(whitened, mixed, own)

    def sandwich(self, estimates: Estimates) -> Floats:
        """The covariance of `Estimates.covaried`."""
        S = estimates.inverse.low_rank[0][estimates.covaried]
        half = S @ self.whitened / 2
        if self.mixed is not None:
            half += self.mixed
        half = half @ S.T
        return half + half.T if self.own is None else half + half.T + self.own.toarray()

"""Which columns R calls aliased, from any basis of the directions that a design maps to zero."""

import numpy as np

from glmpy.arrays import Floats, Positions

NULL_NOISE = 1e-8  # of a direction of unit length, in columns of unit length: a smaller entry is rounding


def last_entries(null: Floats, norms: Floats) -> tuple[Positions, Floats]:
    """The columns that those to their left give, and for each a direction that is 1 there and 0 at the others.

    They are the places at which some direction has its last entry, so elimination from the last row up finds them.
    """
    scale = np.where(norms > 0, norms, 1)
    basis = np.linalg.qr(null * scale[:, None])[0]
    left, aliased = basis.copy(), []
    for _ in range(basis.shape[1]):
        sizes = np.linalg.norm(left, axis=1)
        last = int(np.flatnonzero(sizes > NULL_NOISE)[-1])
        aliased.append(last)
        pivot = left[last] / sizes[last]
        left = left[:last]
        left -= np.outer(left @ pivot, pivot)
    places = np.array(aliased[::-1])
    directions = np.linalg.solve(basis[places].T, basis.T).T
    directions[np.arange(len(scale))[:, None] > places] = 0
    return places, directions / scale[:, None] * scale[places]

"""Which columns R calls aliased, from any basis of the directions that a design maps to zero."""

import numpy as np

from glmpy.arrays import Floats, Positions

NULL_NOISE = 1e-8  # of a direction of unit length, in columns of unit length: a smaller entry is rounding
RUN_ROWS = 128  # of the directions, that are cleared of the earlier pivots in one product


def _last_independent_rows(basis: Floats) -> Positions:
    """As many rows as there are columns: each one that the rows below it do not give."""
    pivots, places = np.zeros((basis.shape[1],) * 2), list[int]()
    for end in range(len(basis), 0, -RUN_ROWS):
        start, found = max(end - RUN_ROWS, 0), pivots[: len(places)]
        left = basis[start:end] - basis[start:end] @ found.T @ found
        while len(places) < len(pivots) and (is_left := np.linalg.norm(left, axis=1) > NULL_NOISE).any():
            last, found = int(np.flatnonzero(is_left)[-1]), pivots[: len(places)]
            pivot = left[last] - found @ left[last] @ found  # a second round restores orthogonality
            pivots[len(places)] = pivot = pivot / np.linalg.norm(pivot)
            places.append(start + last)
            left = left[:last] - np.outer(left[:last] @ pivot, pivot)
        if len(places) == len(pivots):
            break
    return np.array(places[::-1], dtype=np.intp)


def last_entries(null: Floats, norms: Floats) -> tuple[Positions, Floats]:
    """The columns that those to their left give, and for each a direction that is 1 there and 0 at the others.

    They are the places at which some direction has its last entry, so elimination from the last row up finds them.
    """
    scale = np.where(norms > 0, norms, 1)
    basis = np.linalg.qr(null * scale[:, None])[0]
    places = _last_independent_rows(basis)
    directions = np.linalg.solve(basis[places].T, basis.T).T
    directions[places] = np.eye(len(places))
    directions[np.arange(len(scale))[:, None] > places] = 0
    return places, directions / scale[:, None] * scale[places]

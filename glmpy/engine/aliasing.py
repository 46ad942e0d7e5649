"""Which columns R calls aliased, from any basis of the directions that a design maps to zero."""

import numpy as np

from glmpy.arrays import Floats, Positions

NULL_NOISE = 1e-8  # of a direction of unit length, in columns of unit length: a smaller entry is rounding


def _normalise(direction: Floats) -> int:
    """Give a direction unit length, in place, and find its last entry."""
    direction /= np.linalg.norm(direction)
    return int(np.flatnonzero(np.abs(direction) > NULL_NOISE)[-1])


def _eliminate(directions: Floats) -> Positions:
    """Gauss-Jordan elimination from the last entry back, in place. Gives the place at which each direction ends.

    Only directions that have an entry at a pivot's place are touched. Those of nested factors seldom do.
    """
    ends = np.array([_normalise(direction) for direction in directions])
    is_open = np.ones(len(directions), dtype=bool)
    while is_open.any():
        place = ends[is_open].max()
        entries = directions[:, place].copy()
        pivot = np.argmax(np.abs(entries) * is_open)
        is_open[pivot] = False
        directions[pivot, place + 1 :] = 0
        for other in np.flatnonzero(np.abs(entries) > NULL_NOISE):
            if other != pivot:
                directions[other] -= entries[other] / entries[pivot] * directions[pivot]
                directions[other, place] = 0
            if is_open[other]:
                directions[other, place:] = 0
                ends[other] = _normalise(directions[other])
    return ends


def last_entries(null: Floats, norms: Floats) -> tuple[Positions, Floats]:
    """The columns that those to their left give, and for each a direction that is 1 there and 0 at the others.

    They are the places at which some direction has its last entry.
    """
    scale = np.where(norms > 0, norms, 1)
    directions = np.multiply(null.T, scale, order="C")
    ends = _eliminate(directions)
    order = np.argsort(ends)
    places, directions = ends[order], directions[order]
    directions /= scale
    directions /= directions[np.arange(len(places)), places][:, None]
    directions[:, places] = np.eye(len(places))
    return places, directions.T

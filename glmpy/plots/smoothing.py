"""Cleveland's (1979) lowess, for the curves in diagnostic plots."""

import numpy as np

from glmpy.arrays import Floats
from glmpy.plots.canvas import evenly_spaced

SPAN = 2 / 3  # the share of the points that each local line is fitted to
MOST_POINTS = 5_000
MOST_PLACES = 60  # at which the curve is computed
ROBUST_ROUNDS = 3
OUTLIER = 6  # times the median miss: a point that is further off gets no weight
LEAST_REACH = 1e-9  # of the range of x, so that ties have a neighbourhood
LEAST_SPREAD = 1e-3  # of that range: points that lie closer together give a level and no slope


def _thinned(x: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The known points; of very many, an even sample along x with both its ends."""
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(known) > MOST_POINTS:
        known = known[:: max(len(known) // (20 * MOST_POINTS), 1)]  # few enough to sort quickly
        known = known[np.argsort(x[known])][evenly_spaced(len(known), MOST_POINTS)]
    return x[known], y[known]


def _local_lines(offsets: Floats, y: Floats, weights: Floats, least_spread: float) -> Floats:
    """The value of each weighted line at its own place."""
    weights = weights + np.finfo(float).tiny
    weights /= weights.sum(axis=1, keepdims=True)
    centre = (weights * offsets).sum(axis=1)
    centred = offsets - centre[:, None]
    variance = (weights * centred**2).sum(axis=1)
    slope = (weights * centred) @ y / np.where(variance > least_spread**2, variance, np.inf)
    return weights @ y - centre * slope


def lowess(x: Floats, y: Floats, *, robust: bool) -> tuple[Floats, Floats]:
    """Some places along x, and the curve's height at each."""
    x, y = _thinned(x, y)
    places = np.unique(x)
    if len(places) < 2:
        return places[:0], places[:0]
    if len(places) > MOST_PLACES:
        places = np.linspace(places[0], places[-1], MOST_PLACES)
    offsets = x - places[:, None]
    extent = float(np.ptp(places))
    furthest = max(int(SPAN * len(x)), 2) - 1
    reach = np.partition(np.abs(offsets), furthest, axis=1)[:, furthest, None]
    nearness = np.maximum(1 - np.abs(offsets / np.maximum(reach, LEAST_REACH * extent)) ** 3, 0) ** 3
    curve = _local_lines(offsets, y, nearness, LEAST_SPREAD * extent)
    for _ in range(ROBUST_ROUNDS if robust else 0):
        misses = np.abs(y - np.interp(x, places, curve))
        typical = np.median(misses)
        if not typical:
            break
        trust = np.maximum(1 - (misses / (OUTLIER * typical)) ** 2, 0) ** 2
        curve = _local_lines(offsets, y, nearness * trust, LEAST_SPREAD * extent)
    return places, curve

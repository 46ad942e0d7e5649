"""Normal and half-normal quantile plots."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtri

from glmpy.arrays import Floats, Positions
from glmpy.plots.canvas import GUIDE, MANY, cloud, name_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TAIL_POINTS = 700  # drawn from each half of a large sample: all of its tail, and ever fewer towards the middle
SMALL_SAMPLE = 10  # up to this size, R takes Blom's plotting positions


def largest(sizes: Floats, count: int) -> Positions:
    """The positions of the largest known values, largest first."""
    sizes = np.nan_to_num(sizes, nan=-1)
    count = min(count, len(sizes))
    rows = np.argpartition(-sizes, max(count - 1, 0))[:count]
    return rows[np.argsort(-sizes[rows])][: np.count_nonzero(sizes >= 0)]


def draw_quantiles(ax: "Axes", values: Floats, names: pd.Index, named: int, *, half: bool, line: bool = True) -> None:
    """The sorted values against the normal distribution's quantiles, with a line through their quartiles."""
    ordered = np.sort(values[np.isfinite(values)])
    size = len(ordered)
    ranks = np.arange(len(ordered))
    if size > MANY:
        tail = np.geomspace(1, size / 2, TAIL_POINTS).astype(int) - 1
        ranks = np.unique([tail, size - 1 - tail])

    def quantile(share: Floats) -> Floats:
        return ndtri((1 + share) / 2 if half else share)

    def place(rank: Positions) -> Floats:
        shift = 3 / 8 if size <= SMALL_SAMPLE else 1 / 2
        return quantile((rank + 1 - shift) / (size + 1 - 2 * shift))

    cloud(ax, place(ranks), ordered[ranks])
    if line:
        quartiles = np.array([0.25, 0.75])
        lower, upper = zip(quantile(quartiles), np.quantile(ordered, quartiles))
        ax.axline(lower, upper, **GUIDE)
    rows = largest(np.abs(values), named)
    name_points(ax, names[rows], place(np.searchsorted(ordered, values[rows])), values[rows])

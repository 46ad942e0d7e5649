"""The plot of the best subsets."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from glmpy.arrays import Floats
from glmpy.plots.canvas import MOST_TICKS, AxesLike, axes_for, label, level_ticks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PALEST = 0.85  # the grey of the worst subset, which must still differ from white


def plot_subsets(which: pd.DataFrame, criterion: Floats, name: str, ax: AxesLike | None) -> "Figure":
    """A row for each subset, from the best down, with a cell for each of its columns."""
    figure, (own,) = axes_for(ax, 1)
    greys = np.linspace(0, PALEST, len(which))
    own.imshow(np.where(which, greys[:, None], 1), "gray", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    every = math.ceil(len(which) / MOST_TICKS)
    own.set_yticks(range(0, len(which), every), [f"{value:.3g}" for value in criterion[::every]], fontsize="small")
    label(own, "", name)
    level_ticks(own, list(which.columns))
    return figure

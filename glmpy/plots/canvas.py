"""What the plots share: figures, plain text, clouds of points and a smoother."""

from typing import Any

import numpy as np

from glmpy.arrays import Array
from glmpy.errors import GlmpyError, optional

MANY = 5_000  # from this many points on, draw their density
ACCENT, LINE = "#d1495b", "#1f5f99"
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # users' text stays text


def axes_for(ax: Any, panels: int) -> tuple[Any, list[Any]]:
    """The figure and ``panels`` axes: the caller's, or new ones."""
    if ax is None:
        across = 1 if panels == 1 else 2 if panels <= 4 else 3
        down = -(-panels // across)
        size = (6, 4.5) if panels == 1 else (4.6 * across, 3.8 * down)
        figure = optional("matplotlib.pyplot", "plot").figure(figsize=size)
        margins = {
            "left": 0.75 / size[0],
            "right": 1 - 0.3 / size[0],
            "bottom": 0.6 / size[1],
            "top": 1 - 0.4 / size[1],
        }
        grid = figure.add_gridspec(down, across, wspace=0.28, hspace=0.34, **margins)
        return figure, [figure.add_subplot(grid[i]) for i in range(panels)]
    axes = list(np.ravel(ax))
    if len(axes) != panels:
        raise GlmpyError(f"This plot has {panels} panel(s), but ax has {len(axes)}. Pass that many, or use which=.")
    return axes[0].get_figure(root=True), axes


def label(ax: Any, x: str, y: str, title: str = "") -> None:
    """Name the axes."""
    ax.set_xlabel(x, **PLAIN)
    ax.set_ylabel(y, **PLAIN)
    ax.set_title(title, fontsize="medium", **PLAIN)


def cloud(ax: Any, x: Array, y: Array) -> None:
    """Points or, when there are many, their density on a grid, in which a lone point still shows."""
    known = np.isfinite(x) & np.isfinite(y)
    x, y = x[known], y[known]
    if len(x) < MANY:
        ax.plot(x, y, "o", markersize=4 if len(x) < 500 else 2, markerfacecolor="none", color="0.25", mew=0.7)
        return
    bins, edges, cell = 130, list[float](), 0
    for values in (y, x):
        margin = 0.04 * (np.ptp(values) or 1)
        low, high = values.min() - margin, values.max() + margin
        cell = cell * bins + ((values - low) * (bins / (high - low))).astype(np.intp)
        edges = [low, high, *edges]
    counts = np.bincount(cell, minlength=bins * bins).reshape(bins, bins)
    shade = np.ma.log(counts)
    top = max(shade.max(), 1)
    ax.imshow(
        shade, "Greys", vmin=-0.7 * top, vmax=top, origin="lower", extent=edges, aspect="auto", interpolation="nearest"
    )


def lowess(x: Array, y: Array, robust: bool) -> tuple[Array, Array]:
    """Cleveland's local lines through the nearest two thirds of the points, at up to 60 places."""
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(known) > MANY:  # an even sample along x, with both ends
        known = known[:: max(len(known) // (20 * MANY), 1)]
        known = known[np.argsort(x[known])][np.linspace(0, len(known) - 1, MANY).astype(int)]
    x, y = x[known], y[known]
    at = np.unique(x)
    if len(at) < 2:
        return at[:0], at[:0]
    at = at if len(at) <= 60 else np.linspace(at[0], at[-1], 60)
    offsets = x - at[:, None]
    nearest = max(2 * len(x) // 3, 2) - 1
    reach = np.partition(np.abs(offsets), nearest, axis=1)[:, nearest, None]
    near = np.maximum(1 - np.abs(offsets / np.maximum(reach, 1e-9 * np.ptp(at))) ** 3, 0) ** 3
    trust = np.ones(len(x))
    for _ in range(4 if robust else 1):
        w = near * trust + 1e-300
        w /= w.sum(axis=1, keepdims=True)
        centre = (w * offsets).sum(axis=1)
        centred = offsets - centre[:, None]
        spread = (w * centred**2).sum(axis=1)
        curve = w @ y - centre * ((w * centred) @ y) / np.where(spread > (1e-3 * np.ptp(at)) ** 2, spread, np.inf)
        miss = np.abs(y - np.interp(x, at, curve))
        if not (typical := np.median(miss)):
            break
        trust = np.maximum(1 - (miss / (6 * typical)) ** 2, 0) ** 2
    return at, curve

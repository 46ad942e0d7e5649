"""What the plots share: figures, plain text, and clouds of points."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import numpy as np

from glmpy.arguments import unchecked
from glmpy.arrays import Floats, Positions
from glmpy.errors import GlmpyError, describe, optional

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MANY = 5_000  # from this many points on, draw their density
CROWDED = 500  # from this many on, draw them smaller
DENSITY_BINS = 130
MOST_PANELS = 30  # more could not be read
ACCENT, LINE = "#d1495b", "#1f5f99"
SERIES = (LINE, ACCENT, "#2a9d6f", "#e69f00", "#7b5ea7", "#56b4e9", "#6b4f3a", "#777777")
MOST_TICKS, LETTERS_PER_INCH = 30, 12
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # users' text stays text
GUIDE: dict[str, Any] = {"color": "0.6", "linestyle": ":", "linewidth": 1}

AxesLike: TypeAlias = Annotated["Axes | Sequence[Axes] | np.ndarray", unchecked]


class Drawable(ABC):
    """A result that `plot` can draw."""

    _described_as = "a result with a plot"

    @abstractmethod
    def plot(self, ax: AxesLike | None = None) -> "Figure":
        """Draw it."""


def _shown_in_notebook(figure: "Figure", **options: object) -> None:
    """A notebook shows a cell's result, and then every open figure. Close this one, or it would show twice."""
    pyplot = optional("matplotlib.pyplot", "plot")
    if "inline" in pyplot.get_backend():
        pyplot.close(figure)


def _new_figure(panels: int) -> tuple["Figure", list["Axes"]]:
    if panels > MOST_PANELS:
        raise GlmpyError(f"The plot would have {panels} panels, and it takes up to {MOST_PANELS}.")
    across = min(panels, 2) if panels <= 4 else 3
    down = math.ceil(panels / across)
    width, height = (6, 4.5) if panels == 1 else (4.6 * across, 3.8 * down)  # in inches, as the margins are
    figure = optional("matplotlib.pyplot", "plot").figure(figsize=(width, height))
    figure._repr_mimebundle_ = partial(_shown_in_notebook, figure)
    margins = {"left": 0.75 / width, "right": 1 - 0.3 / width, "bottom": 0.6 / height, "top": 1 - 0.4 / height}
    figure.subplots_adjust(wspace=0.28, hspace=0.34, **margins)
    grid = figure.add_gridspec(down, across)
    return figure, [figure.add_subplot(grid[i]) for i in range(panels)]


def axes_for(ax: AxesLike | None, panels: int) -> tuple["Figure", list["Axes"]]:
    """The figure and ``panels`` axes: the caller's, or new ones."""
    if ax is None:
        return _new_figure(panels)
    axes = list(np.ravel(np.array(ax, dtype=object)))
    if not all(isinstance(own, optional("matplotlib.axes", "plot").Axes) for own in axes):
        raise GlmpyError(f"ax must be matplotlib's axes, not {describe(ax)}.")
    if len(axes) != panels:
        raise GlmpyError(f"This plot has {panels} panel(s), but ax has {len(axes)}. Pass that many, or use which=.")
    return axes[0].get_figure(root=True), axes


def evenly_spaced(count: int, most: int) -> Positions:
    """All of ``count`` positions or, if they are too many to draw, some from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def label(ax: "Axes", x: str, y: str, title: str = "") -> None:
    """Name the axes."""
    ax.set_xlabel(x, **PLAIN)
    ax.set_ylabel(y, **PLAIN)
    ax.set_title(title, fontsize="medium", **PLAIN)


def legend(
    ax: "Axes", handles: Sequence[Any], texts: Sequence[object], title: str | None = None, *, outside: bool = False
) -> None:
    """A legend whose texts stay as they are, even one that begins with an underscore."""
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if outside else {}
    box = ax.legend(handles, [""] * len(handles), fontsize="small", frameon=False, title_fontsize="small", **place)
    for own, text in zip(box.get_texts(), texts):
        own.set(text=str(text), **PLAIN)
    if title:
        box.set_title(title)
        box.get_title().set(**PLAIN)


def series_style(number: int) -> dict[str, Any]:
    """A colour and a marker for one of several series, which tell them apart in grey too."""
    return {"color": SERIES[number % len(SERIES)], "marker": "os^Dv<>"[number % 7], "markersize": 5}


def level_ticks(ax: "Axes", levels: Sequence[object]) -> None:
    """Name the places 0, 1, ... along the x axis, slanted or thinned out where they would overlap."""
    every = math.ceil(len(levels) / MOST_TICKS)
    texts = [str(level) for level in levels]
    room = ax.get_position().width * ax.get_figure(root=True).get_figwidth() * LETTERS_PER_INCH
    is_crowded = (max(map(len, texts)) + 2) * len(texts[::every]) > room
    slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(range(0, len(texts), every), texts[::every], **slant, **PLAIN)
    ax.set_xlim(-0.5, len(texts) - 0.5)
    if is_crowded:
        make_room(ax)


def is_ours(figure: "Figure") -> bool:
    """Whether glmpy made a figure, and so may change its size and layout."""
    return "_repr_mimebundle_" in vars(figure)


def make_room(ax: "Axes") -> None:
    """Let long labels move the axes, if the figure is one of ours. That takes too long to do for every figure."""
    figure = ax.get_figure(root=True)
    if is_ours(figure):
        figure.set_layout_engine("tight")


def _bins(values: Floats) -> tuple[Positions, float, float]:
    margin = 0.04 * (np.ptp(values) or 1)
    low = values.min() - margin
    high = values.max() + margin
    return ((values - low) * (DENSITY_BINS / (high - low))).astype(np.intp), low, high


def cloud(ax: "Axes", x: Floats, y: Floats) -> None:
    """Points or, when there are many, their density on a grid, in which a lone point still shows."""
    is_known = np.isfinite(x) & np.isfinite(y)
    x, y = x[is_known], y[is_known]
    if len(x) < MANY:
        ax.plot(x, y, "o", markersize=4 if len(x) < CROWDED else 2, markerfacecolor="none", color="0.25", mew=0.7)
        return
    across, left, right = _bins(x)
    up, bottom, top = _bins(y)
    counts = np.bincount(up * DENSITY_BINS + across, minlength=DENSITY_BINS**2).reshape(DENSITY_BINS, -1)
    shades = np.ma.log(counts)
    darkest = max(shades.max(), 1)
    placement: dict[str, Any] = {"origin": "lower", "extent": (left, right, bottom, top), "aspect": "auto"}
    ax.imshow(shades, "Greys", vmin=-0.7 * darkest, vmax=darkest, interpolation="nearest", **placement)


def name_points(ax: "Axes", names: Sequence[object], x: Floats, y: Floats) -> None:
    """Label points, towards the middle of the panel and clear of each other. Places are shares of the panel."""
    left, right = ax.get_xlim()
    bottom, top = ax.get_ylim()
    label_width = 0.3
    label_height = 0.04
    gap = 0.015
    taken: list[tuple[float, float]] = []
    for name, across, up in zip(names, (x - left) / (right - left), (y - bottom) / (top - bottom)):
        height = up
        while any(abs(across - a) < label_width and abs(height - h) < label_height for a, h in taken):
            height += label_height / 2 * (-1 if up > 0.5 else 1)
        taken.append((across, height))
        shift, align = (-gap, "right") if across > 0.5 else (gap, "left")
        style: dict[str, Any] = {"ha": align, "va": "center", "fontsize": "x-small", "transform": ax.transAxes}
        ax.text(across + shift, height, str(name), **style, **PLAIN)

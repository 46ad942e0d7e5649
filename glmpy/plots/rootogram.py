"""The rootogram of a model of counts: Kleiber and Zeileis (2016)."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

from glmpy.arguments import Whole
from glmpy.arrays import Floats
from glmpy.engine.rows import Block
from glmpy.fit.contract import Fit, linear_predictors
from glmpy.fit.estimates import Estimates
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import Need
from glmpy.fit.scales import Scale
from glmpy.inference.prediction import MAX_COUNT
from glmpy.plots.canvas import ACCENT, AxesLike, axes_for, label
from glmpy.public import public

if TYPE_CHECKING:
    from matplotlib.figure import Figure

USUAL_MOST = 100  # more bars than this cannot be told apart


def _frequencies(estimates: Estimates, scales: list[Scale], block: Block) -> Floats:
    eta = linear_predictors(estimates, block)
    return np.array([[block.total(block.y == k), block.total(own.predict(eta)[0])] for k, own in enumerate(scales)])


def _observed_and_expected(fit: Fit, most: int) -> Floats:
    scales = [fit.count_probabilities([k]) for k in range(most + 1)]
    return fit.sample.weighted_rows.reduce(partial(_frequencies, fit.estimates, scales)).T


@public()
def rootogram(
    fit: AnyFitted,
    style: Literal["hanging", "standing", "suspended"] = "hanging",
    max: Annotated[int, Whole(1, MAX_COUNT)] | None = None,
    ax: AxesLike | None = None,
) -> "Figure":
    """How often each count occurs, beside how often the model expects it, on the scale of square roots.

    Parameters
    ----------
    fit : Model
        A Poisson, negative binomial, zero-inflated or hurdle model.
    style : {"hanging", "standing", "suspended"}
        The observed bars hang from the expected curve, so that one that passes zero is a count in excess; or
        they stand on zero; or they show the difference.
    max : int, optional
        The last count. By default the largest that occurs, up to 100.
    ax : matplotlib axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> rootogram(glm("count ~ spray", dataset("InsectSprays"), "poisson")).axes[0].get_xlabel()
    'count'
    """
    inner = unwrap(fit, "rootogram", Need.COUNTS)
    last_count = max or min(int(inner.sample.largest_response()), USUAL_MOST)
    observed, expected = np.sqrt(_observed_and_expected(inner, last_count))
    figure, (axes,) = axes_for(ax, 1)
    axes.use_sticky_edges = False  # leave a margin below the lowest bar
    counts = np.arange(len(observed))
    heights = expected - observed if style == "suspended" else observed
    bottoms = expected - observed if style == "hanging" else 0
    axes.bar(counts, heights, bottom=bottoms, color="#cccccc", edgecolor="gray")
    axes.plot(counts, expected, color=ACCENT, marker="o", markersize=3)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.locator_params(axis="x", integer=True)
    label(axes, inner.encoding.response.label, "Square root of frequency")
    return figure

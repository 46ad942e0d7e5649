"""Covariances that are robust to unequal variances."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from glmpy.arrays import Floats
from glmpy.design.sample import PerRow
from glmpy.engine.rows import Block, Largest
from glmpy.engine.systems import weighted_triangle
from glmpy.errors import GlmpyError
from glmpy.fit.contract import Fit
from glmpy.fit.estimates import Estimates
from glmpy.fit.fitted import AnyFitted, unwrap
from glmpy.fit.needs import CLASSICAL, Need
from glmpy.inference.influence import Influence, leverage_rounding, on_blocks
from glmpy.inference.sandwiches import Meat
from glmpy.public import public

LEVERAGE_POWERS = {"HC0": 0.0, "HC1": 0.0, "HC2": 0.5, "HC3": 1.0}  # each score is divided by 1 - h to this power


def _sandwich(estimates: Estimates, meat_root: Floats) -> Floats:
    """bread meat bread, where the meat is the cross-product of ``meat_root``."""
    half = meat_root @ estimates.root @ estimates.root.T
    return half.T @ half


def _leverage_power(type: str, relative: Floats, largest_relative: float) -> Floats | float:
    """The power of 1 - h, from each leverage over the mean one: Cribari-Neto and others (2004, 2007, 2011)."""
    if type == "HC4":
        return np.minimum(relative, 4) / 2
    if type == "HC4m":
        return (np.minimum(relative, 1) + np.minimum(relative, 1.5)) / 2
    if type == "HC5":
        return np.minimum(relative, max(4, 0.7 * largest_relative)) / 4
    return LEVERAGE_POWERS[type]


def _meat_of_rows(estimates: Estimates, scores: PerRow, block: Block) -> Meat:
    block = block.packed()
    return Meat.of(estimates, block.design.sparse_rows(scores(block)))


def _of_one_predictor(fit: Fit, type: str) -> Floats:
    """The meat is X'WX for the squared scores, so its root comes as accurately as the fit's own."""
    scores = fit.scores()
    mean_leverage = fit.rank / fit.sample.size
    largest = 0.0
    if type == "HC5":
        hat = on_blocks(fit, lambda rows: rows.hat)
        largest = fit.sample.weighted_rows.reduce(lambda block: Largest(hat(block).max())).value / mean_leverage

    def adjusted_scores(rows: Influence) -> Floats:
        score = scores(rows.block)[0]
        if LEVERAGE_POWERS.get(type) != 0:
            score = score / rows.rest ** _leverage_power(type, rows.hat / mean_leverage, largest)
        return score

    if fit.estimates.inverse.diagonal is not None:
        work = partial(_meat_of_rows, fit.estimates, on_blocks(fit, adjusted_scores))
        return fit.sample.weighted_rows.reduce(work).sandwich(fit.estimates)
    meat = weighted_triangle(fit.sample.weighted_rows, on_blocks(fit, lambda rows: adjusted_scores(rows) ** 2))
    return np.full(fit.estimates.root.shape[:1] * 2, np.nan) if meat is None else _sandwich(fit.estimates, meat.root())


def _block_meat(estimates: Estimates, scores: PerRow, information: PerRow, power: float, block: Block) -> Floats:
    """The meat of a model with several linear predictors, where the bread is the identity."""
    meat = np.zeros(estimates.root.shape[1:] * 2)
    for run, piece in block.design.pieces(estimates.root.size // max(block.X.width, 1) * 2):
        rows = block.take(run).with_matrix(piece)
        images = estimates.parameters.images(piece, estimates.root).transpose(2, 1, 0)  # rows, directions, predictors
        basis, triangles = np.linalg.qr(images)
        pulls = triangles @ scores(rows).T[:, :, None]
        if power:  # a row's leverage is then a matrix
            hats = triangles @ information(rows).transpose(2, 0, 1) @ triangles.swapaxes(1, 2)
            leverages, axes = np.linalg.eigh(hats)
            rest = np.where(leverages < 1 - leverage_rounding(estimates), 1 - leverages, np.nan)
            pulls = axes @ (axes.swapaxes(1, 2) @ pulls / rest[:, :, None] ** power)
        whitened = (basis @ pulls)[:, :, 0]
        meat += whitened.T @ whitened
    return meat


def by_rows(fit: Fit, type: str) -> Floats:
    """The sandwich with each row as its own cluster, before any factor for the degrees of freedom."""
    estimates = fit.estimates
    if type not in LEVERAGE_POWERS:
        fit.require(type, Need.ONE_PREDICTOR)
    if fit.refusal(Need.ONE_PREDICTOR) is None:
        covariance = _of_one_predictor(fit, type)
    else:
        work = partial(_block_meat, estimates, fit.scores(), fit.information(), LEVERAGE_POWERS[type])
        covariance = estimates.root @ fit.sample.weighted_rows.reduce(work) @ estimates.root.T
    if np.isnan(covariance).any():
        raise GlmpyError(f'{type} is not defined, since a row has leverage 1 (see hatvalues). Use type="HC1".')
    return covariance


def spare_rows(fit: Fit) -> int:
    """The rows beyond one for each parameter, by which HC1 corrects."""
    if fit.sample.size <= fit.rank:
        raise GlmpyError("The fit has no residual degrees of freedom to estimate a covariance from. Use fewer terms.")
    return fit.sample.size - fit.rank


@public(aliases={"x": "fit"})
def vcovHC(
    fit: AnyFitted, type: Literal["HC3", "HC", "HC0", "HC1", "HC2", "HC4", "HC4m", "HC5"] = "HC3"
) -> pd.DataFrame:
    """A covariance that is robust to unequal variances, as sandwich's.

    Parameters
    ----------
    fit : Model
    type : {"HC3", "HC0", "HC1", "HC2", "HC4", "HC4m", "HC5"}

    Examples
    --------
    >>> fit = lm("mpg ~ wt", dataset("mtcars"))
    >>> np.sqrt(np.diag(vcovHC(fit, type="HC1"))).round(3).tolist()
    [2.195, 0.654]
    """
    inner = unwrap(fit, "vcovHC", Need.INDEPENDENT_ROWS, *CLASSICAL)
    if type == "HC1" or inner.df_residual <= 0:
        covariance = inner.sample.size / spare_rows(inner) * by_rows(inner, "HC1")
    else:
        covariance = by_rows(inner, "HC0" if type == "HC" else type)
    return inner.estimates.without_aliased(inner.estimates.masked(covariance))

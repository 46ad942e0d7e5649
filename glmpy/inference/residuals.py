"""Residuals of every type."""

from functools import partial
from typing import Any

import numpy as np

from glmpy.arguments import choose
from glmpy.arrays import Array
from glmpy.engine.rows import Block
from glmpy.families.family import Family
from glmpy.fit import Fit
from glmpy.inference.prediction import predict
from glmpy.solvers.measures import pearson_residuals, working_residuals


def block_residuals(family: Family, coef: Array, type: str, block: Block) -> Array:
    """A block's residuals."""
    eta = block.predictor(coef)
    if type == "response":
        return block.y - family.link.inverse(eta)
    if type == "working":
        return working_residuals(family, block, eta)
    terms = family.terms(block.y, eta)
    pearson = pearson_residuals(family, block, terms)
    if type == "deviance" and not family.is_least_squares:
        loss = terms.loss if block.floor is None else terms.loss + block.floor
        pearson = np.copysign(np.sqrt(2 * block.weighted(np.maximum(loss, 0))), pearson)
    return pearson if block.w is None else np.where(block.w > 0, pearson, 0)


def residuals(fit: Fit, type: str | None = None) -> Any:
    """The residuals, with the data's index. ``resid`` is the same function.

    Parameters
    ----------
    fit : Model
    type : {"deviance", "pearson", "working", "response", "partial"}
        By default, ``"response"`` for `lm` and ``"deviance"`` for `glm`, as in R.

    Returns
    -------
    Series
        For ``"partial"``, a DataFrame with a column for each term.

    Examples
    --------
    >>> fit = glm("am ~ wt", dataset("mtcars"), "binomial")
    >>> residuals(fit, "pearson").round(3).head(2).to_dict()
    {'Mazda RX4': 0.473, 'Mazda RX4 Wag': 0.79}
    """
    usual = "response" if fit.call.kind == "lm" else "deviance"
    type = choose(type or usual, ("deviance", "pearson", "working", "response", "partial"), "type")
    if type == "partial":
        fit.local('residuals(type="partial")')
        return predict(fit, type="terms") + residuals(fit, "working").to_numpy()[:, None]
    return fit.sample.per_row(partial(block_residuals, fit.family, fit.solution.coef, type))


resid = residuals

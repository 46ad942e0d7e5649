"""How `cv_glmnet` judges predictions: glmnet's measures, under its names."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from glmpy.arrays import Floats
from glmpy.engine.rows import Block
from glmpy.errors import GlmpyError, listing
from glmpy.families.variance import log_or_zero
from glmpy.fit.scales import every_class
from glmpy.models.paths.responses import PathFamily
from glmpy.selection.evaluation import roc_of

MeasureName: TypeAlias = Literal["default", "mse", "deviance", "class", "auc", "mae"]
LEAST_PROBABILITY = 1e-5  # as in glmnet, so that one confident miss does not decide the deviance


def _outcomes(family: PathFamily, block: Block, eta: Floats) -> tuple[Floats, Floats]:
    """The response and its predictions, as outputs by lambdas by rows. As in glmnet, two classes are two outputs."""
    y = np.atleast_2d(block.y)[:, None]
    means = family.means(eta)
    return (every_class(y), every_class(means)) if family.has_classes and family.is_named else (y, means)


def _squared_error(family: PathFamily, block: Block, eta: Floats) -> Floats:
    return (np.subtract(*_outcomes(family, block, eta)) ** 2).sum(axis=0)


def _absolute_error(family: PathFamily, block: Block, eta: Floats) -> Floats:
    return np.abs(np.subtract(*_outcomes(family, block, eta))).sum(axis=0)


def _misclassification(family: PathFamily, block: Block, eta: Floats) -> Floats:
    likeliest = every_class(family.means(eta)).argmax(axis=0)
    return 1 - every_class(block.y)[likeliest, np.arange(block.size)]


def _deviance(family: PathFamily, block: Block, eta: Floats) -> Floats:
    if family.has_classes and family.is_named:
        y, p = _outcomes(family, block, eta)
        return 2 * (y * (log_or_zero(y) - np.log(np.clip(p, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)))).sum(axis=0)
    losses = np.array([family.likelihood.derivatives(block.y, own).loss for own in eta.swapaxes(0, 1)])
    return 2 * (losses if block.loss_constant is None else losses + block.loss_constant)


def _area(family: PathFamily, block: Block, eta: Floats) -> Floats:
    counts = block.weighted(every_class(block.y))
    if not counts.any(axis=1).all():
        raise GlmpyError("A fold has only one class, so it has no AUC. Use fewer folds, or another type_measure.")
    return np.array([np.full(block.size, roc_of(counts, scores).auc) for scores in eta[0]])


class Measure(NamedTuple):
    """``cost`` gives lambdas by rows, from a whole fold and its predictors by lambdas by rows."""

    name: str
    cost: Callable[[PathFamily, Block, Floats], Floats]
    sign: int = 1  # -1 where higher is better


def measure_of(family: PathFamily, wanted: MeasureName) -> Measure:
    """One of the measures that suit a family."""
    deviance = f"{family.name.capitalize()} Deviance" if family.is_named else "GLM Deviance"
    measures = {
        "deviance": Measure(deviance, _deviance),
        "mse": Measure("Mean-Squared Error", _squared_error),
        "mae": Measure("Mean Absolute Error", _absolute_error),
    }
    measures["default"] = measures["deviance"]
    if family.name == "gaussian" and family.is_named:
        measures |= {"default": measures["mse"], "deviance": Measure("Mean-squared Error", _squared_error)}
    if family.has_classes:
        measures["class"] = Measure("Misclassification Error", _misclassification)
    if family.name == "binomial":
        measures["auc"] = Measure("AUC", _area, sign=-1)
    if wanted not in measures:
        raise GlmpyError(f'type_measure "{wanted}" does not suit the family {family!r}. Use {listing(measures)}.')
    return measures[wanted]

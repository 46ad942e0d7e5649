"""Predictions for one block of rows. Each predictor holds no rows, so that it can travel to a cluster."""

from dataclasses import dataclass

import numpy as np

from glmpy.arrays import Floats
from glmpy.engine.inverse import Inverse
from glmpy.engine.matrix import Packed
from glmpy.engine.rows import Block
from glmpy.engine.triangle import qr
from glmpy.fit.contract import linear_predictors
from glmpy.fit.estimates import Estimates
from glmpy.fit.scales import Scale


@dataclass(frozen=True)
class Predictor:
    """Gives the predictions on a scale; then their lower and upper limits, and their errors, if asked for."""

    estimates: Estimates
    scale: Scale
    checks_estimable: bool  # new rows may need a column that the fit found aliased
    covariance: Inverse | None = None
    with_errors: bool = False
    critical_value: float | None = None
    new_variance: float = 0.0  # of a new response at unit weight, for a prediction interval

    def _working_variances(self, X: Packed, eta: Floats, covariance: Inverse) -> Floats:
        """The delta method."""
        if covariance.diagonal is not None:  # which only a fit of one linear predictor has
            jacobian = self.scale.jacobian(eta)
            return covariance.of_rows(X)[None] * (1 if jacobian is None else jacobian[:, 0] ** 2)
        parameters = self.estimates.parameters
        root = covariance.root
        variances = []
        for run, piece in X.pieces(root.shape[1] * parameters.predictors):
            images = parameters.images(piece, root)
            jacobian = self.scale.jacobian(eta[:, run])
            if jacobian is not None:
                images = np.einsum("okn,krn->orn", jacobian, images)
            variances.append(np.einsum("orn,orn->on", images, images))
        return np.concatenate(variances, axis=-1)

    def __call__(self, block: Block) -> Floats:
        block = block.packed()
        eta = linear_predictors(self.estimates, block)
        if self.checks_estimable and self.estimates.null is not None:
            eta[:, self.estimates.inestimable(block.design)] = np.nan
        predicted = self.scale.predict(eta)
        if self.covariance is None:
            return predicted
        link = self.scale.link
        working = self.scale.working(eta)
        variances = np.where(np.isnan(working), np.nan, self._working_variances(block.design, eta, self.covariance))
        results = [predicted]
        if self.critical_value is not None:
            noise = self.new_variance / block.weighted(1.0) if self.new_variance else 0.0
            reach = self.critical_value * np.sqrt(variances + noise)
            ends = [link.inverse(link.within_domain(working + side * reach)) for side in (-1, 1)]
            results += [np.minimum(*ends), np.maximum(*ends)]
        if self.with_errors:
            results.append(np.sqrt(variances) * np.abs(link.slope(working, predicted)))
        return np.concatenate(results)


@dataclass(frozen=True)
class TermPredictor:
    """Gives each term's share of the linear predictor, centred on the fitted rows; then their errors, if asked for."""

    coef: Floats
    centre: Floats
    spans: list[range]
    root: Floats | None

    def __call__(self, block: Block) -> Floats:
        shares, errors = [], []
        for span in self.spans:
            own = np.array(span)
            X = block.X.select(own).packed()
            shares.append(X.times(self.coef[own]) - self.centre[own] @ self.coef[own])
            if self.root is not None:
                own_root = qr(self.root[own].T)
                errors.append(np.linalg.norm(X.times(own_root) - (own_root @ self.centre[own])[:, None], axis=0))
        return np.reshape(shares + errors, (len(shares + errors), block.size))

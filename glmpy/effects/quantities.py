"""Functions of the estimates with their gradients, from which the delta method gives standard errors."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from glmpy.arrays import Floats, Mask, Positions
from glmpy.engine.matrix import Packed
from glmpy.engine.rows import Block
from glmpy.fit.contract import linear_predictors
from glmpy.fit.estimates import Estimates
from glmpy.fit.scales import Scale

CANCELLED = 1e-9  # of the terms that were added up: a smaller sum is rounding
NULL_NOISE = 1e-8  # of a null vector's largest part, each in standard errors: a smaller part is rounding


def _null_without_noise(estimates: Estimates, null: Floats) -> Floats:
    errors = np.where(estimates.aliased, np.inf, np.sqrt(estimates.inverse.variances))
    parts = np.abs(null) / errors[:, None]
    return np.where(estimates.aliased[:, None] | (parts > NULL_NOISE * parts.max(axis=0)), null, 0)


@dataclass(frozen=True)
class Quantities:
    """Some values, with a row of derivatives in the parameters for each."""

    values: Floats
    gradient: Floats
    sizes: Floats  # of the terms that each derivative is a sum of, which tell a zero from a small number

    @classmethod
    def of(cls, values: Floats, gradient: Floats) -> "Quantities":
        """From derivatives that are no differences."""
        return cls(values, gradient, np.abs(gradient))

    @classmethod
    def joined(cls, parts: "list[Quantities]") -> "Quantities":
        """Several, one after another."""
        values = np.concatenate([part.values for part in parts])
        gradient = np.concatenate([part.gradient for part in parts])
        return cls(values, gradient, np.concatenate([part.sizes for part in parts]))

    def __getitem__(self, rows: Positions | Mask | slice) -> "Quantities":
        return Quantities(self.values[rows], self.gradient[rows], self.sizes[rows])

    def __sub__(self, other: "Quantities") -> "Quantities":
        return Quantities(self.values - other.values, self.gradient - other.gradient, self.sizes + other.sizes)

    def combined(self, weights: sparse.csr_array) -> "Quantities":
        """A weighted sum for each row of ``weights``."""
        return Quantities(weights @ self.values, weights @ self.gradient, abs(weights) @ self.sizes)

    def transformed(self, values: Floats, slopes: Floats) -> "Quantities":
        """A function of each, given its values and its derivatives."""
        return Quantities(values, self.gradient * slopes[:, None], self.sizes * np.abs(slopes)[:, None])

    def _is_estimable(self, estimates: Estimates) -> Mask:
        """Whether each is the same whichever of some aliased columns the fit had dropped."""
        if estimates.null is None:
            return np.ones(len(self.values), dtype=bool)
        null = _null_without_noise(estimates, estimates.null)
        return (np.abs(self.gradient @ null) <= CANCELLED * self.sizes @ np.abs(null)).all(axis=1)

    def estimated(self, estimates: Estimates, covariance: Floats) -> tuple[Floats, Floats]:
        """The values and their standard errors. One that the data cannot estimate is NaN."""
        covaried = self.gradient if estimates.is_all_covaried else self.gradient[:, estimates.covaried]
        variances = np.einsum("ij,ij->i", covaried @ np.nan_to_num(covariance), covaried)
        has_no_error = estimates.lack_variance(covariance) & ~estimates.aliased
        needs_one = (np.abs(self.gradient) > CANCELLED * self.sizes)[:, has_no_error].any(axis=1)
        is_estimable = self._is_estimable(estimates)
        with np.errstate(invalid="ignore"):
            errors = np.where(is_estimable & ~needs_one, np.sqrt(variances), np.nan)
        return np.where(is_estimable, self.values, np.nan), errors


class GroupSums(NamedTuple):
    """Adds up a block's predictions and their gradients, within groups of rows. It holds no rows, so it can travel."""

    estimates: Estimates
    scale: Scale
    groups: int

    def _by_group(self, X: Packed, derivatives: Floats, codes: Positions) -> Floats:
        """X'd within each group, for each row d of a table: those rows, by groups, by columns."""
        if self.groups == 1:
            return X.transpose_times(derivatives)[:, None]
        return np.array([X.group_sums(own, codes, self.groups).toarray() for own in derivatives])

    def __call__(self, block: Block, weights: Floats, codes: Positions) -> Floats:
        """Outputs by groups, by the weighted sum and then its derivative in each parameter."""
        block = block.packed()
        parameters = self.estimates.parameters
        eta = linear_predictors(self.estimates, block)
        predicted = self.scale.predict(eta)
        jacobian = self.scale.jacobian(eta)
        slopes = weights * self.scale.link.slope(self.scale.working(eta), predicted)
        derivatives = slopes[:, None] * (np.eye(len(eta))[:, :, None] if jacobian is None else jacobian)
        sums = self._by_group(block.design, derivatives.reshape(-1, block.size), codes)
        by_predictor = sums.reshape(len(predicted), len(eta), self.groups, -1).transpose(0, 2, 1, 3)
        totals = np.array([np.bincount(codes, own * weights, self.groups) for own in predicted])
        return np.concatenate([totals[:, :, None], by_predictor[:, :, parameters.predictor, parameters.column]], axis=2)


def averages(sums: Floats, total_weights: Floats) -> Quantities:
    """From `GroupSums` and each group's weight, with the groups varying fastest."""
    means = (sums / total_weights[:, None]).reshape(-1, sums.shape[-1])
    return Quantities.of(means[:, 0], means[:, 1:])

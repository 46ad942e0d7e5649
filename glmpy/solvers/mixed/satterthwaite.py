"""Satterthwaite's degrees of freedom for a linear mixed model, as in Kuznetsova, Brockhoff and Christensen (2017)."""

import math
from dataclasses import dataclass

import numpy as np

from glmpy.arrays import Floats
from glmpy.solvers.mixed.covariances import Chart
from glmpy.solvers.mixed.descent import LEAST_CURVATURE, LEAST_SIZE
from glmpy.solvers.mixed.linear import LinearCriterion
from glmpy.solvers.mixed.solutions import MixedSolution

DIFFERENCE = 1e-4  # of a parameter's size, on each side: the error is its square
SAME_DF = 1e-8  # as a share


@dataclass(frozen=True, eq=False)
class Satterthwaite:
    """A contrast c has the variance ``|c @ root| ** 2``. Each of ``changes`` is how that moves, in the same terms,
    with one of some independent standard errors of the variance parameters.
    """

    root: Floats
    changes: Floats

    @classmethod
    def of(cls, solution: MixedSolution) -> "Satterthwaite":
        """From the curvature of the criterion in the roots and in sigma."""
        criterion = solution.criterion
        chart = Chart(solution.optimum.roots)
        assert isinstance(criterion, LinearCriterion) and solution.sigma
        origin = np.append(chart.origin, math.log(solution.sigma))
        to_unit = np.linalg.inv(solution.coef_root)

        def at(x: Floats) -> Floats:
            roots = chart.roots(x)
            sigma = math.exp(x[-1])
            found = criterion.evaluate(roots, None, sigma)
            root = sigma / (solution.sigma or 1) * to_unit @ criterion.regression(criterion.eliminated(roots))[1]
            return np.concatenate([chart.gradient(found.in_roots), [found.in_log_sigma], (root @ root.T).ravel()])

        steps = np.diag(DIFFERENCE * np.maximum(np.abs(origin), LEAST_SIZE))
        slopes = np.array([(at(origin + step) - at(origin - step)) / (2 * DIFFERENCE) for step in steps])
        hessian = slopes[:, : len(origin)] * steps.diagonal() / DIFFERENCE
        bends, axes = np.linalg.eigh((hessian + hessian.T) / 4)
        errors = axes[:, bends > LEAST_CURVATURE] / np.sqrt(bends[bends > LEAST_CURVATURE])
        changes = (errors.T @ slopes[:, len(origin) :]).reshape(errors.shape[1], *to_unit.shape)
        return cls(solution.residual_deviation * solution.units.basis @ solution.coef_root, changes)

    def __call__(self, contrasts: Floats) -> Floats:
        """The degrees of freedom of each row's contrast of the coefficients."""
        images = contrasts @ self.root
        spread = (np.einsum("ia,kab,ib->ki", images, self.changes, images, optimize=True) ** 2).sum(axis=0)
        with np.errstate(all="ignore"):
            return 2 * (images**2).sum(axis=1) ** 2 / spread

    def joint(self, contrasts: Floats) -> float:
        """Those of the denominator of their F test, by matching its mean (Fai and Cornelius, 1996)."""
        df = self(np.linalg.svd(contrasts @ self.root, full_matrices=False)[0].T @ contrasts)
        if np.ptp(df) <= SAME_DF * df.mean():
            return float(df.mean())
        if (df <= 2).any():
            return 2.0
        mean = (df / (df - 2)).sum()
        return float(2 * mean / (mean - len(df)))

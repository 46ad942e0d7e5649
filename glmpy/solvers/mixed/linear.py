"""The criterion of a linear mixed model, from cross-products alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import lapack

from glmpy.arrays import Floats
from glmpy.engine.rows import Block, Rows
from glmpy.solvers.mixed.covariances import Evaluation
from glmpy.solvers.mixed.elimination import Elimination
from glmpy.solvers.mixed.structure import Effects, Products, Structure


def _products(structure: Structure, basis: Floats, start: Floats, unit: float, block: Block) -> tuple[Products, float]:
    block = block.packed()
    others = np.concatenate([block.design.times(basis.T), [(block.y - block.predictor(start)) / unit]])
    log_weights = 0.0 if block.w is None else float(np.log(block.w).sum())
    return structure.products(structure.whitened(block), block.weights(), others), log_weights


@dataclass(frozen=True, eq=False)
class LinearCriterion:
    """REML's criterion, or the deviance. Its columns are orthonormal, and its response is a scaled residual."""

    structure: Structure
    products: Products
    constant: float  # that the weights and the scaling add to the deviance
    reml_constant: float | None  # what they add beyond that under REML; None under maximum likelihood

    @classmethod
    def of(
        cls, rows: Rows, structure: Structure, basis: Floats, start: Floats, unit: float, is_reml: bool
    ) -> "LinearCriterion":
        """The user's coefficients are ``start + unit * basis @ coef``."""
        products, log_weights = rows.reduce(partial(_products, structure, basis, start, unit))
        square = basis[basis.any(axis=1)]
        reml_constant = -2 * float(np.linalg.slogdet(unit * square)[1]) if is_reml else None
        return cls(structure, products, 2 * structure.size * math.log(unit) - log_weights, reml_constant)

    @property
    def df(self) -> int:
        """The divisor of the residual variance."""
        width = len(self.products.rest) - self.structure.crossed_size - 1
        return self.structure.size - (0 if self.reml_constant is None else width)

    def eliminated(self, roots: Sequence[Floats]) -> Elimination:
        """The random effects integrated out."""
        return Elimination(self.structure, self.products, self.structure.of_factors(roots))

    @staticmethod
    def regression(elimination: Elimination) -> tuple[Floats, Floats]:
        """The coefficients, and a root of their unscaled covariance."""
        if len(elimination.others) == 1:
            return np.empty(0), np.empty((0, 0))
        R, failed = lapack.dpotrf(elimination.others[:-1, :-1])
        root = np.full(R.shape, np.nan) if failed else lapack.dtrtri(R)[0]
        return root @ (elimination.others[-1, :-1] @ root), root

    @staticmethod
    def squares(elimination: Elimination, coef: Floats) -> float:
        """The penalised residual sum of squares."""
        multipliers = np.append(-coef, 1)
        return multipliers @ elimination.others @ multipliers

    def evaluate(self, roots: Sequence[Floats], coef: Floats | None, sigma: float | None = None) -> Evaluation:
        elimination = self.eliminated(roots)
        best, root = self.regression(elimination)
        coef, df = best if coef is None else coef, self.df
        multipliers, squares = np.append(-coef, 1), self.squares(elimination, coef)
        variance = squares / df if sigma is None else sigma**2
        value = self.constant + elimination.log_det + squares / variance + df * np.log(2 * math.pi * variance)
        in_others = np.outer(multipliers, multipliers / variance)
        if self.reml_constant is not None:
            value += self.reml_constant - 2 * np.log(root.diagonal()).sum()
            in_others[:-1, :-1] += root @ root.T
        in_covariances = self.structure.of_terms(elimination.derivatives(in_others).in_covariances)
        in_coef = -2 * (elimination.others[:-1] @ multipliers) / variance
        return Evaluation(float(value), in_covariances, in_coef, 2 * (df - squares / variance))

    def effects(self, elimination: Elimination, coef: Floats) -> Effects:
        """The conditional modes."""
        structure, products = self.structure, self.products
        multipliers = np.concatenate([np.zeros(structure.crossed_size), -coef, [1]])
        totals = elimination.by_factor(products.rest @ multipliers)
        carried = np.array([own @ multipliers for own in products.coupling])
        for place, factor in enumerate(structure.chain):
            totals[factor], carried = np.split(carried, [structure.widths[factor]])
            if len(carried):
                carried = elimination.summed(place, carried)
        return elimination.solve([totals[factor] for factor in range(len(totals))])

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

LEAST_SHARE, MOST_SHARE = 0.03, 0.999  # of the variance, for one effect at the start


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
        coef = best if coef is None else coef
        df = self.df
        multipliers = np.append(-coef, 1)
        squares = self.squares(elimination, coef)
        variance = squares / df if sigma is None else sigma**2
        value = self.constant + elimination.log_det + squares / variance + df * np.log(2 * math.pi * variance)
        in_others = np.outer(multipliers, multipliers / variance)
        if self.reml_constant is not None:
            value += self.reml_constant - 2 * np.log(root.diagonal()).sum()
            in_others[:-1, :-1] += root @ root.T
        in_roots = self.structure.of_terms(elimination.derivatives(in_others).in_roots)
        in_coef = -2 * (elimination.others[:-1] @ multipliers) / variance
        return Evaluation(float(value), in_roots, in_coef, 2 * (df - squares / variance))

    def totals(self, coef: Floats) -> Effects:
        """Z'W times the residuals from some coefficients."""
        products = self.products
        multipliers = np.concatenate([np.zeros(self.structure.crossed_size), -coef, [1]])
        of_chain = np.array([own @ multipliers for own in products.coupling])
        return self.structure.as_effects(of_chain, products.rest @ multipliers)

    def start(self) -> list[Floats]:
        """Roots by the method of moments, as if each column's effects were alone. The response's variance is 1."""
        structure = self.structure
        products = self.products
        shares = []
        totals = self.totals(np.zeros(len(products.rest) - structure.crossed_size - 1))
        for total, squares in zip(totals, structure.as_effects(products.chain.diagonal().T, products.rest.diagonal())):
            explained = np.divide(total**2, squares, out=np.zeros(total.shape), where=squares > 0).sum(axis=1)
            groups = total.shape[1]
            share = (explained - groups) / max(structure.size - groups, 1)
            shares.append(np.clip(share, LEAST_SHARE, MOST_SHARE))
        residual = max(1 - sum(map(np.sum, shares)), (1 - max(map(np.max, shares))) / 3)
        return structure.of_terms([np.diag(np.sqrt(own / residual)) for own in shares])

"""The random effects integrated out of the cross-products, one grouping factor after another.

For effects with covariance S and cross-product D, let K be the inverse of (S^-1 + D), which exists for a singular S
too. Integrating them out adds log det(I + DS) to the criterion, and takes B'KB from the cross-product of any other
columns, whose product with theirs is B. Going back through the same steps gives the derivatives in a root of each S.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from glmpy.arrays import DenseOrSparse, Floats, as_dense
from glmpy.engine.rows import GroupRows
from glmpy.solvers.mixed.structure import Effects, Products, Structure


def _product(first: Floats, second: Floats) -> Floats:
    return np.einsum("abg,bcg->acg", first, second)


def _transposed(matrices: Floats) -> Floats:
    return matrices.swapaxes(0, 1)


def _combined(matrices: Floats, couplings: Sequence[DenseOrSparse]) -> list[DenseOrSparse]:
    """Small matrices times the rows that each group has in some couplings."""

    def scaled(factors: Floats, coupling: DenseOrSparse) -> DenseOrSparse:
        return sparse.diags_array(factors) @ coupling if sparse.issparse(coupling) else factors[:, None] * coupling

    return [sum(map(scaled, row[1:], couplings[1:]), scaled(row[0], couplings[0])) for row in matrices]


def _row_products(couplings: Sequence[DenseOrSparse], dense: Sequence[Floats]) -> Floats:
    """The small matrices of the products of each group's rows."""

    def by_group(first: DenseOrSparse, second: Floats) -> Floats:
        return (first * second).sum(axis=1) if sparse.issparse(first) else np.einsum("gr,gr->g", first, second)

    return np.array([[by_group(first, second) for second in dense] for first in couplings])


def _small_inverses(matrices: Floats) -> tuple[Floats, float]:
    """By Goodnight's (1979) sweep, in place; with the sum of the logarithms of their determinants."""
    log_det = 0.0
    for j, row in enumerate(matrices):
        pivot = row[j].copy()
        log_det += np.log(pivot).sum()
        ratios = row / pivot
        matrices -= row[:, None] * ratios
        matrices[j] = matrices[:, j] = ratios
        matrices[j, j] = -1 / pivot
    return -matrices, float(log_det)


def _sandwich(outer: Floats, matrices: Floats) -> Floats:
    """outer @ matrix @ outer.T, for one matrix and many."""
    return outer @ (outer @ matrices.reshape(len(outer), -1)).reshape(matrices.shape)


class _Step(NamedTuple):
    """One factor of the chain. Its holders are the later factors of the chain."""

    K: Floats
    own: Floats  # its cross-product
    with_holders: Floats
    with_rest: Sequence[DenseOrSparse]


class Derivatives(NamedTuple):
    """Of a criterion. Those in the cross-products are the effects' covariances, if it is the determinant alone."""

    in_roots: list[Floats]  # for each factor
    in_products: Products
    in_own: list[Floats]  # for each factor: in the cross-product of each of its groups


class Elimination:
    """``roots`` has a root of each factor's covariance. What is left of the other columns is ``others``."""

    def __init__(self, structure: Structure, products: Products, roots: Sequence[Floats]) -> None:
        self.structure = structure
        self.roots = roots
        self.steps = list[_Step]()
        self.log_det = 0.0
        chain = products.chain
        coupling = list(products.coupling)
        rest = products.rest.copy()
        for place, factor in enumerate(structure.chain):
            root = roots[factor]
            k = len(roots[factor])
            inverses, log_det = _small_inverses(_sandwich(root.T, chain[:k, :k]) + np.eye(k)[:, :, None])
            step = _Step(_sandwich(root, inverses), chain[:k, :k], chain[:k, k:], coupling[:k])
            self.steps.append(step)
            self.log_det += log_det
            reduced = _combined(step.K, step.with_rest)
            for own, image in zip(step.with_rest, reduced):
                rest -= as_dense(own.T @ image)
            if k < len(chain):
                to_parents = structure.to_parents[place]
                pull = _transposed(step.with_holders)
                chain = structure.summed(place, chain[k:, k:] - _product(pull, _product(step.K, step.with_holders)))
                coupling = [to_parents @ (own - less) for own, less in zip(coupling[k:], _combined(pull, reduced))]
        count = structure.crossed_size
        self.crossed = rest[:count, :count]
        self.crossed_with_others = rest[:count, count:]
        self.others = rest[count:, count:]
        self.half_K = self._crossed_inverse() if count else self.crossed  # K is this times the transposed roots
        self.K = self._scaled(roots, self.half_K.T) if count else self.crossed
        self.others -= self.crossed_with_others.T @ self.K @ self.crossed_with_others

    def _scaled(self, roots: Sequence[Floats], matrix: Floats) -> Floats:
        """The block-diagonal matrix of the crossed factors' roots, times another."""
        scaled = np.empty(matrix.shape)
        for factor, part in self.structure.by_factor(matrix).items():
            np.einsum("ab,bgr->agr", roots[factor], part, out=self.structure.by_factor(scaled)[factor])
        return scaled

    def _crossed_inverse(self) -> Floats:
        transposed = [root.T for root in self.roots]
        system = self._scaled(transposed, self._scaled(transposed, self.crossed).T)
        system[np.diag_indices_from(system)] += 1
        factor, failed = lapack.dpotrf(system.T, overwrite_a=True)
        self.log_det += np.nan if failed else 2 * float(np.log(factor.diagonal()).sum())
        upper = lapack.dpotri(factor, overwrite_c=True)[0]
        inverse = upper + upper.T
        inverse[np.diag_indices_from(inverse)] /= 2
        return self._scaled(self.roots, inverse)

    def solve(self, totals: Effects) -> Effects:
        """The effects that solve (S^-1 + Z'WZ) b = totals."""
        structure = self.structure
        count = structure.crossed_size
        crossed = np.concatenate([np.empty(0), *(totals[factor].ravel() for factor in structure.crossed)])
        carried: Floats = np.zeros((sum(structure.widths[own] for own in structure.chain), 1))
        sides = []
        for place, (factor, step) in enumerate(zip(structure.chain, self.steps)):
            sides.append(totals[factor] + carried[: len(step.K)])
            if count or place < len(structure.parents):
                alone = np.einsum("abg,bg->ag", step.K, sides[-1])
                crossed = crossed - np.sum([own.T @ b for own, b in zip(step.with_rest, alone)], axis=0)[:count]
            if place < len(structure.parents):
                on_holders = np.einsum("ahg,ag->hg", step.with_holders, alone)
                carried = structure.summed(place, carried[len(step.K) :] - on_holders)
        rest = np.concatenate([self.K @ crossed, np.zeros(len(self.others))])
        effects = self.structure.by_factor(rest)
        holders = None
        for place, (factor, step) in reversed(list(enumerate(zip(structure.chain, self.steps)))):
            side = sides[place] - np.array([own @ rest for own in step.with_rest]) if count else sides[place]
            if holders is not None:
                holders = holders[:, structure.parents[place]]
                side = side - np.einsum("ahg,hg->ag", step.with_holders, holders)
            effects[factor] = np.einsum("abg,bg->ag", step.K, side)
            holders = effects[factor] if holders is None else np.concatenate([effects[factor], holders])
        return [effects[factor] for factor in range(len(totals))]

    def _back_through_crossed(self, in_others: Floats) -> tuple[dict[int, Floats], dict[int, Floats], Floats]:
        if not self.structure.crossed:
            return {}, {}, in_others
        image = self.K @ self.crossed_with_others
        edge = -image @ in_others
        in_crossed = self.K - edge @ image.T
        left = self.crossed_with_others - self.crossed @ image
        D, half_K, N_B, in_D = map(self.structure.by_factor, (self.crossed, self.half_K.T, left, in_crossed))
        in_roots, in_own = {}, {}
        for factor, span in self.structure.crossed.items():
            k, count = D[factor].shape[:2]
            through_others = np.einsum("agr,bgr->ab", N_B[factor] @ in_others, N_B[factor]) @ self.roots[factor]
            in_roots[factor] = 2 * (np.einsum("agr,bgr->ab", D[factor], half_K[factor]) - through_others)
            in_own[factor] = np.einsum("agbg->abg", in_D[factor][:, :, span].reshape(k, count, k, count))
        return in_roots, in_own, np.block([[in_crossed, edge], [edge.T, in_others]])

    def derivatives(self, in_others: Floats) -> Derivatives:
        """Those of `log_det` plus a function of `others`, whose own derivatives are given."""
        structure = self.structure
        in_roots, in_own, in_rest = self._back_through_crossed(in_others)
        in_chain = None
        in_coupling = list[Floats]()
        for place, (factor, step) in reversed(list(enumerate(zip(structure.chain, self.steps)))):
            K, F = step.K, step.with_holders
            with_rest = [own @ in_rest for own in step.with_rest]
            if in_chain is not None:
                in_chain = in_chain[..., structure.parents[place]]
                in_coupling = [own[structure.parents[place]] for own in in_coupling]
                with_holders = _product(F, in_chain) + _row_products(step.with_rest, in_coupling)
                with_rest = list(map(np.add, with_rest, _combined(F, in_coupling)))
            Q = _row_products(step.with_rest, with_rest)
            if in_chain is not None:
                Q += _product(F, _transposed(with_holders))
            N = np.eye(len(K))[:, :, None] - _product(step.own, K)
            in_covariance = np.einsum("abg,bcg->ac", N, step.own - _product(Q, _transposed(N)))
            in_roots[factor] = 2 * in_covariance @ self.roots[factor]
            in_own[factor] = K + _product(K, _product(Q, K))
            in_coupling = [*_combined(-K, with_rest), *in_coupling]
            if in_chain is None:
                in_chain = in_own[factor]
            else:
                edge = -_product(K, with_holders)
                in_chain = np.concatenate([np.hstack([in_own[factor], edge]), np.hstack([_transposed(edge), in_chain])])
        assert in_chain is not None
        in_order = range(len(structure.levels))
        in_products = Products(in_chain, tuple(in_coupling), in_rest)
        return Derivatives([in_roots[own] for own in in_order], in_products, [in_own[own] for own in in_order])


def row_variances(structure: Structure, covariances: Products, groups: Sequence[GroupRows]) -> Floats:
    """The variance of each row's sum of random effects, from their covariances where they meet in some row."""
    codes = groups[structure.chain[0]].codes
    z = np.concatenate([groups[factor].values for factor in structure.chain])
    variances = np.einsum("an,abn,bn->n", z, covariances.chain.take(codes, axis=2), z)
    if structure.crossed:
        places, values = structure.places(groups)
        for column, own in zip(z, covariances.coupling):
            variances += 2 * column * (own[codes, places] * values).sum(axis=0)
        variances += np.einsum("an,abn,bn->n", values, covariances.rest[places[:, None], places], values)
    return variances

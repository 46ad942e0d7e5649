"""How the grouping factors lie to each other, and the cross-products in the form that this allows.

The chain is the largest factor, and then each that holds the one before it whole, as schools hold classes. Its
cross-products are small matrices, one for each group of the first. The other factors are crossed. Their effects, and
then any other columns, are the rest. Arrays of small matrices have the groups on their last axis.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, combinations, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from glmpy.arrays import SPARSE_SHARE, DenseOrSparse, Floats, Positions
from glmpy.engine.matrix import Packed, cell_sums
from glmpy.engine.rows import Block, GroupRows, Rows
from glmpy.engine.systems import weighted_triangle
from glmpy.engine.triangle import require_finite
from glmpy.errors import GlmpyError

MAX_CROSSED = 10_000  # random effects outside the chain, which make one dense system
MAX_COUPLING = 5 * 10**8  # the chain's effects times those
DENSE_VALUES = 100_000  # up to this size, a dense matrix is quicker than a sparse one

Effects: TypeAlias = Sequence[Floats]  # for each grouping factor, a value for each of its columns and groups


class Products(NamedTuple):
    """Z'WZ, with any other columns beside Z."""

    chain: Floats  # the chain's columns with each other, in each group of its first factor
    coupling: tuple[DenseOrSparse, ...]  # for each of those columns: groups by the rest
    rest: Floats


def _term_design(factor: int, span: slice, block: Block) -> Block:
    return Block(Packed.of(block.groups[factor].values[span]), block.y, block.w)


def _meetings(levels: Sequence[int], block: Block) -> tuple[sparse.csr_array, ...]:
    """For each pair of factors, which of their groups share a row."""
    return tuple(
        sparse.csr_array((np.ones(block.size), (block.groups[a].codes, block.groups[b].codes)), (levels[a], levels[b]))
        for a, b in combinations(range(len(levels)), 2)
    )


def _parents(rows: Rows, levels: Sequence[int]) -> dict[tuple[int, int], Positions]:
    """For each factor that another holds whole, the other's group for each of its own."""
    parents: dict[tuple[int, int], Positions] = {}
    meetings = rows.reduce(partial(_meetings, levels)) if len(levels) > 1 else ()
    for (a, b), table in zip(combinations(range(len(levels)), 2), meetings):
        for pair, own in (((a, b), table), ((b, a), table.T.tocsr())):
            counts = np.diff(own.indptr)
            if counts.max() <= 1:
                parents[pair] = np.zeros(len(counts), dtype=np.int32)
                parents[pair][counts > 0] = own.indices
    return parents


def _longest_chain(chain: list[int], sizes: Sequence[int], parents: dict[tuple[int, int], Positions]) -> list[int]:
    """The one with the most effects among those that begin with ``chain``."""
    holders = [own for own in range(len(sizes)) if own not in chain and (not chain or (chain[-1], own) in parents)]
    chains = (_longest_chain([*chain, own], sizes, parents) for own in holders)
    return max(chains, key=lambda found: sum(sizes[own] for own in found), default=chain)


def _spans(widths: Sequence[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(widths, initial=0))]


@dataclass(frozen=True, eq=False)
class Structure:
    """The random terms as a solver sees them: with orthonormal columns, so that nothing depends on their units."""

    levels: list[int]  # for each factor
    factors: list[int]  # for each term
    whiteners: list[Floats]  # for each term: the user's columns by the solver's
    chain: list[int]
    parents: list[Positions]  # for each factor of the chain but the last
    size: int

    @classmethod
    def of(
        cls, rows: Rows, size: int, levels: list[int], factors: Sequence[int], widths: Sequence[int], total: float
    ) -> "Structure":
        """Each of the solver's columns gets this ``total`` for its weighted sum of squares."""
        whiteners = []
        used = [0] * len(levels)
        for factor, width in zip(factors, widths):
            own = rows.map(partial(_term_design, factor, slice(used[factor], used[factor] + width)))
            whiteners.append(np.sqrt(total) * require_finite(weighted_triangle(own, Block.weights)).whitener)
            used[factor] += width
        if not all(own.size for own in whiteners):
            raise GlmpyError("The columns of a random term are all zero. Leave it out.")
        parents = _parents(rows, levels)
        sizes = [count * width for count, width in zip(levels, used)]
        chain = _longest_chain([], sizes, parents)
        crossed = sum(sizes) - sum(sizes[factor] for factor in chain)
        if crossed > MAX_CROSSED or crossed * levels[chain[0]] * sum(used[own] for own in chain) > MAX_COUPLING:
            raise GlmpyError(
                f"{crossed:,} random effects are crossed with a factor of {levels[chain[0]]:,} groups. The limit is "
                f"{MAX_CROSSED:,}, and {MAX_COUPLING:,} for the product. If the factors are nested, write (1 | a/b)."
            )
        return cls(levels, list(factors), whiteners, chain, [parents[pair] for pair in pairwise(chain)], size)

    @cached_property
    def widths(self) -> list[int]:
        """The number of the solver's columns for each factor."""
        ranks = [own.shape[1] for own in self.whiteners]
        return np.bincount(self.factors, ranks).astype(int).tolist()

    @cached_property
    def term_spans(self) -> list[slice]:
        """Where each term stands among its factor's columns."""
        spans = []
        used = [0] * len(self.levels)
        for factor, whitener in zip(self.factors, self.whiteners):
            spans.append(slice(used[factor], used[factor] + whitener.shape[1]))
            used[factor] = spans[-1].stop
        return spans

    @cached_property
    def crossed(self) -> dict[int, slice]:
        """Where each crossed factor's effects stand in the rest, with its groups varying fastest."""
        factors = [factor for factor in range(len(self.levels)) if factor not in self.chain]
        return dict(zip(factors, _spans([self.widths[own] * self.levels[own] for own in factors])))

    @cached_property
    def crossed_size(self) -> int:
        """The number of those effects."""
        return max((span.stop for span in self.crossed.values()), default=0)

    @cached_property
    def to_parents(self) -> list[sparse.csc_array]:
        """For each factor of the chain but the last, what sums its groups into the next one's."""
        return [cell_sums(own, self.levels[factor], None) for own, factor in zip(self.parents, self.chain[1:])]

    def of_factors(self, matrices: Sequence[Floats]) -> list[Floats]:
        """From a square matrix for each term, a block-diagonal one for each factor."""
        joined: list[Floats] = [np.zeros((width, width)) for width in self.widths]
        for factor, span, matrix in zip(self.factors, self.term_spans, matrices):
            joined[factor][span, span] = matrix
        return joined

    def of_terms(self, matrices: Sequence[Floats]) -> list[Floats]:
        """The way back."""
        return [matrices[factor][span, span] for factor, span in zip(self.factors, self.term_spans)]

    def summed(self, place: int, values: Floats) -> Floats:
        """Values for the groups of one factor of the chain, summed for the next."""
        sums = self.to_parents[place] @ values.reshape(-1, values.shape[-1]).T
        return sums.T.reshape(*values.shape[:-1], -1)

    def by_factor(self, values: Floats) -> dict[int, Floats]:
        """Values for the rest, along the first axis, as each crossed factor's columns by groups."""
        shapes = {own: (self.widths[own], self.levels[own], *values.shape[1:]) for own in self.crossed}
        return {own: values[span].reshape(shapes[own]) for own, span in self.crossed.items()}

    def as_effects(self, of_chain: Floats, of_rest: Floats) -> Effects:
        """Totals for each factor's own groups, from those of the chain's columns in its first groups."""
        totals = self.by_factor(of_rest)
        for place, factor in enumerate(self.chain):
            totals[factor], of_chain = np.split(of_chain, [self.widths[factor]])
            if len(of_chain):
                of_chain = self.summed(place, of_chain)
        return [totals[factor] for factor in range(len(totals))]

    def whitened(self, block: Block) -> tuple[GroupRows, ...]:
        """A block's groups with the solver's columns."""
        groups = []
        for factor, (codes, values) in enumerate(block.groups):
            own = [whitener for whitener, of in zip(self.whiteners, self.factors) if of == factor]
            parts = [whitener.T @ values[span] for whitener, span in zip(own, _spans([len(each) for each in own]))]
            groups.append(GroupRows(codes, np.concatenate(parts)))
        return tuple(groups)

    def places(self, groups: Sequence[GroupRows]) -> tuple[Positions, Floats]:
        """For each crossed column and each row, the place of its effect in the rest, and its value."""
        places = [
            span.start + column * self.levels[factor] + groups[factor].codes
            for factor, span in self.crossed.items()
            for column in range(self.widths[factor])
        ]
        return np.array(places), np.concatenate([groups[factor].values for factor in self.crossed])

    def _rest(self, groups: Sequence[GroupRows], others: Floats) -> DenseOrSparse:
        """The rows by the rest."""
        if not self.crossed:
            return others.T
        places, values = self.places(groups)
        size = others.shape[1]
        width = self.crossed_size + len(others)
        places = np.concatenate([places, np.arange(self.crossed_size, width)[:, None].repeat(size, axis=1)])
        values = np.concatenate([values, others])
        if self.size * width > DENSE_VALUES:
            row_starts = np.arange(size + 1) * len(places)
            return sparse.csr_array((values.T.ravel(), places.T.ravel(), row_starts), (size, width))
        rest = np.zeros((size, width))
        rest[np.arange(size), places] = values
        return rest

    def products(self, groups: Sequence[GroupRows], weights: Floats, others: Floats) -> Products:
        """Those of some rows, which have the solver's columns. ``others`` is columns by rows."""
        codes = groups[self.chain[0]].codes
        count = self.levels[self.chain[0]]
        z = np.concatenate([groups[factor].values for factor in self.chain])
        weighted = z * weights
        chain = np.empty((len(z), len(z), count))
        for a in range(len(z)):
            for b in range(a + 1):
                chain[a, b] = chain[b, a] = np.bincount(codes, weighted[a] * z[b], count)
        rest = self._rest(groups, others)
        if not rest.shape[1]:
            return Products(chain, (np.empty((count, 0)),) * len(z), np.empty((0, 0)))
        if not sparse.issparse(rest):
            rest = np.ascontiguousarray(rest)
            coupling = [cell_sums(codes, count, own) @ rest for own in weighted]
            return Products(chain, tuple(coupling), rest.T * weights @ rest)
        coupling = [cell_sums(codes, count, own).tocsr() @ rest for own in weighted]
        entries = self.size * sum(self.widths[factor] for factor in self.crossed) + count * len(others)
        if count * rest.shape[1] < max(entries / SPARSE_SHARE, DENSE_VALUES):
            coupling = [own.toarray() for own in coupling]
        return Products(chain, tuple(coupling), (rest.T @ (sparse.diags_array(weights) @ rest)).toarray())

    def totals(self, groups: Sequence[GroupRows], per_row: Floats) -> Effects:
        """Z' times a value for each row."""
        return [
            np.array([np.bincount(codes, column * per_row, count) for column in values])
            for (codes, values), count in zip(groups, self.levels)
        ]


def effects_in_rows(groups: Sequence[GroupRows], effects: Effects) -> Floats:
    """Z times some effects."""
    parts = [z * own.take(codes) for (codes, values), b in zip(groups, effects) for z, own in zip(values, b)]
    return sum(parts[1:], parts[0])

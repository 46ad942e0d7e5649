"""The subsets of columns with the least residual sums of squares: stepwise, or all of them by branch and bound.

The columns and the response come with length 1. The search is that of Furnival and Wilson (1974), with a whole
level of the tree in each array. A node has some columns fixed, some dropped, and the rest free. It splits on its
most important free column, which one child fixes and the other drops. No subset below a node fits better than all
its fixed and free columns together.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Floats, Mask, Positions
from glmpy.engine.triangle import triangulate
from glmpy.progress import progress

DEPENDENT = 1e-11  # of a column's sum of squares: with less left beside a subset, it adds nothing to that subset
SAME_DECIMALS = 13
SAME_FIT = 10.0**-SAME_DECIMALS  # a subset must be better by this much, or it is so only by rounding
LEAST_EIGENVALUE = 1e-8  # of the correlations: a singular matrix is raised by this, so that it gives bounds
LEAST_FOLLOWED = 4  # nodes of each level in a trial, however large they are
BATCH_VALUES = 2**18  # in the nodes that advance together, so that they stay in the cache


class Best:
    """The best subsets that are known of each size, with what another must beat to join them."""

    def __init__(self, width: int, largest: int, count: int) -> None:
        self.largest = largest
        self.count = count
        self.found: list[dict[tuple[int, ...], float]] = [{} for _ in range(largest + 1)]
        self.to_beat = np.full(width + 2, -np.inf)
        self.to_beat[1 : largest + 1] = np.inf

    def offer(self, members: Positions, rss: float) -> None:
        """Keep a subset if it is good enough."""
        size = len(members)
        if not rss < self.to_beat[size]:
            return
        found = self.found[size]
        found[tuple(sorted(members.tolist()))] = rss
        if len(found) > self.count:
            del found[max(found, key=found.__getitem__)]
        if len(found) == self.count:
            self.to_beat[size] = max(found.values()) - SAME_FIT

    def subsets(self) -> list[tuple[int, ...]]:
        """By size, and within a size the best first."""
        return [members for found in self.found for members in sorted(found, key=found.__getitem__)]


def forward(best: Best, columns: Floats, y: Floats) -> None:
    """Add the column that helps most, again and again. ``columns`` is rows by columns."""
    members = np.empty(0, dtype=np.intp)
    for _ in range(best.largest):
        squares = np.einsum("ij,ij->j", columns, columns)
        usable = np.flatnonzero(squares > DEPENDENT)
        if not len(usable):
            return
        rss = y @ y - (y @ columns)[usable] ** 2 / squares[usable]
        order = np.argsort(rss.round(SAME_DECIMALS), kind="stable")[: best.count]  # of equal columns, the first
        for j, own in zip(usable[order], rss[order]):
            best.offer(np.append(members, j), own)
        chosen = usable[order[0]]
        direction = columns[:, chosen] / math.sqrt(squares[chosen])
        members = np.append(members, chosen)
        columns = columns - np.outer(direction, direction @ columns)
        y = y - direction * (direction @ y)


def backward(best: Best, columns: Floats, y: Floats) -> None:
    """From all the columns that are not aliased, drop the one that helps least, again and again."""
    triangle = triangulate(columns, math.sqrt(DEPENDENT))
    members = triangle.kept
    root = triangle.whitener[triangle.kept]
    effects = y @ columns[:, members] @ root
    rss = float(y @ y - effects @ effects)
    best.offer(members, rss)
    while len(members) > 1:
        variances = np.einsum("ij,ij->i", root, root)
        costs = (root @ effects) ** 2 / variances
        order = np.argsort(costs, kind="stable")[: best.count]
        for j in order:
            best.offer(np.delete(members, j), rss + costs[j])
        dropped = order[0]
        rss = rss + costs[order[0]]
        direction = root[dropped] / math.sqrt(variances[dropped])
        members = np.delete(members, dropped)
        root = np.delete(root - np.outer(root @ direction, direction), dropped, 0)


class _Nodes(NamedTuple):
    """Nodes with equally many free columns. In each matrix the response comes first, and then those columns."""

    is_fixed: Mask  # nodes by all columns
    free: Positions
    partial: Floats  # the cross-products of the residuals from the fixed columns
    inverse: Floats  # of the regression on fixed and free columns: its covariance, its coefficients, and minus its RSS

    def take(self, which: Positions | slice) -> "_Nodes":
        return _Nodes._make(own[which] for own in self)

    @property
    def size(self) -> int:
        return len(self.free)


def _diagonals(matrices: Floats) -> Floats:
    return matrices.diagonal(axis1=1, axis2=2)[:, 1:]


def _without(matrices: Floats, pivots: Positions) -> tuple[Floats, Floats]:
    """Each matrix without a row and column, whose place the last takes; and the vector whose square sweeps it out."""
    each = np.arange(len(matrices))
    row = matrices[each, pivots]
    scale = np.sqrt(row[each, pivots])
    row[each, pivots] = row[:, -1]
    matrices[each, pivots] = matrices[:, -1]
    matrices[each, :, pivots] = matrices[:, :, -1]
    return matrices[:, :-1, :-1], row[:, :-1] / scale[:, None]


def _swept(matrices: Floats, vectors: Floats) -> Floats:
    return matrices - vectors[:, :, None] * vectors[:, None]


class Search:
    """The whole tree."""

    def __init__(self, best: Best, columns: Floats, y: Floats) -> None:
        self.best = best
        width = columns.shape[1]
        both = np.column_stack([y, columns])
        partial = both.T @ both
        amounts, axes = np.linalg.eigh(partial[1:, 1:])
        raised = LEAST_EIGENVALUE if amounts[0] < LEAST_EIGENVALUE else 0
        covariance = axes / (amounts + raised) @ axes.T
        coef = covariance @ partial[0, 1:]
        inverse = np.block([[coef @ partial[0, 1:] - 1, coef], [coef[:, None], covariance]])
        # How far a bound may be too high: from rounding, or since raising the eigenvalues shrinks coefficients.
        least = amounts[amounts > (DEPENDENT if raised else 0)].min()
        self.slack = 100 * (raised + np.finfo(float).eps) / least
        self.top = _Nodes(np.zeros((1, width), dtype=bool), np.arange(width)[None], partial[None], inverse[None])
        self._offer_one_more(self.top)

    def _offer_one_more(self, nodes: _Nodes) -> None:
        """Offer each node's fixed columns with each free one."""
        squares = _diagonals(nodes.partial)
        partial = nodes.partial
        rss = np.where(squares > DEPENDENT, partial[:, 0, :1] - partial[:, 0, 1:] ** 2 / squares, np.inf)
        sizes = nodes.is_fixed.sum(axis=1) + 1
        node, place = np.nonzero(rss < self.best.to_beat[sizes, None])
        for i in np.argsort(rss[node, place]):
            own = rss[node[i], place[i]]
            if own < self.best.to_beat[sizes[node[i]]]:
                self.best.offer(np.append(nodes.is_fixed[node[i]].nonzero()[0], nodes.free[node[i], place[i]]), own)

    def _children(self, nodes: _Nodes) -> _Nodes:
        """Of the nodes that may still hold a good subset with two or more of their free columns."""
        free_count = nodes.free.shape[1]
        rss = -nodes.inverse[:, 0, 0] - self.slack
        costs = nodes.inverse[:, 0, 1:] ** 2 / _diagonals(nodes.inverse)
        # To drop d columns costs at least as much as to drop the dearest of them alone.
        least_costs = np.column_stack([np.zeros(nodes.size), np.sort(costs, axis=1)])[:, : free_count - 1]
        sizes = nodes.is_fixed.sum(axis=1)[:, None] + free_count - np.arange(free_count - 1)
        to_beat = self.best.to_beat[sizes]
        hopeful = np.flatnonzero((rss[:, None] + least_costs < to_beat).any(axis=1))
        nodes = nodes.take(hopeful)
        pivots = costs[hopeful].argmax(axis=1)
        each = np.arange(len(hopeful))

        may_fix = np.flatnonzero(_diagonals(nodes.partial)[each, pivots] > DEPENDENT)
        rss_without_pivot = (rss + costs.max(axis=1))[hopeful]
        may_drop = np.flatnonzero(rss_without_pivot < to_beat[hopeful, 1:].max(axis=1, initial=-np.inf))
        with_pivot = nodes.is_fixed.copy()
        with_pivot[each, nodes.free[each, pivots]] = True
        nodes.free[each, pivots] = nodes.free[:, -1]
        free = nodes.free[:, :-1]
        partial, to_fix = _without(nodes.partial, pivots + 1)
        inverse, to_drop = _without(nodes.inverse, pivots + 1)
        fixing, dropping = (_Nodes(own, free, partial, inverse) for own in (with_pivot, nodes.is_fixed))
        fixing = fixing.take(may_fix)
        dropping = dropping.take(may_drop)
        fixing = fixing._replace(partial=_swept(fixing.partial, to_fix[may_fix]))
        dropping = dropping._replace(inverse=_swept(dropping.inverse, to_drop[may_drop]))
        self._offer_one_more(fixing)
        return _Nodes._make(map(np.concatenate, zip(fixing, dropping)))

    def trial(self) -> Iterator[tuple[float, bool]]:
        """Follow a random share of each level (Knuth, 1975), which is often all of it.

        After each level, gives an estimate of the values that the whole search works through so far, and whether
        nothing has been left out.
        """
        nodes = self.top
        stands_for = 1.0
        work = 0.0
        rng = np.random.default_rng(0)
        while nodes.size and nodes.free.shape[1] > 1:
            most = max(BATCH_VALUES // nodes.partial[0].size, LEAST_FOLLOWED)
            if nodes.size > most:
                stands_for *= nodes.size / most
                nodes = nodes.take(rng.permutation(nodes.size)[:most])
            work += stands_for * nodes.partial.size
            yield work, stands_for == 1
            nodes = self._children(nodes)

    def run(self, work: float) -> None:
        """Search all of it. ``work`` is about what that takes."""
        waiting = [self.top]
        with progress("Subsets", int(work)) as advance:
            while waiting:
                nodes = waiting.pop()
                if not nodes.size or nodes.free.shape[1] <= 1:
                    continue
                if nodes.size > 1 and nodes.partial.size > BATCH_VALUES:
                    waiting += [nodes.take(slice(nodes.size // 2, None)), nodes.take(slice(nodes.size // 2))]
                    continue
                advance(nodes.partial.size)
                waiting.append(self._children(nodes))

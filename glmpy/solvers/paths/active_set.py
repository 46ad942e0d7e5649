"""The exact minimum of a quadratic under an elastic net, by an active set with signs.

With the signs of the coefficients known, the problem is a linear system. So guess them, solve, step back where a
sign flips, and add the coefficients that break the conditions for a minimum (Osborne, Presnell and Turlach, 2000).
"""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from glmpy.arrays import Floats, Mask, Positions
from glmpy.engine.dual import DualColumns, DualSystem

HELD = 1e300  # as a lasso weight, it keeps a coefficient at zero
VIOLATION = 1 + 1e-10  # a score must pass its lasso weight by this factor, or it may have done so by rounding
LEAST_PIVOT = 1e-11  # of a column's own curvature: with less left beside the others, the system is singular
DAMPING = 1e-9  # of each column's curvature: added to a singular system, it picks the shortest of the equal steps
BFGS_RANGE = 2  # a curvature that is off by more than this factor along a step is past correcting
LAPACK_PANEL = 16  # columns that it rotates together
MOST_SOLVES = 10_000  # every solve lowers the objective, so this is reached only if rounding makes them cycle


class NetPenalty(NamedTuple):
    """Adds ``sum(lasso * abs(coef) + ridge * coef ** 2 / 2)`` to half the deviance."""

    lasso: Floats
    ridge: Floats

    def value(self, coef: Floats) -> float:
        """The penalty."""
        return float(np.dot(self.lasso, np.abs(coef)) + np.dot(self.ridge * coef, coef) / 2)

    def of(self, columns: Positions) -> "NetPenalty":
        """That of some columns."""
        return NetPenalty(self.lasso[columns], self.ridge[columns])

    def is_violated(self, score: Floats) -> Mask:
        """Which coefficients would leave zero."""
        return np.abs(score) > VIOLATION * self.lasso


class NetOptimum(NamedTuple):
    """A penalised minimum. Its arrays are linear predictors by columns."""

    coef: Floats
    score: Floats  # of the loss alone
    deviance: float
    converged: bool = True


class Curvature(Protocol):
    """The second derivatives of a loss."""

    def times(self, step: Floats) -> Floats:
        """How far a step lowers the score."""

    def solve(self, is_active: Mask, ridge: Floats, slope: Floats) -> Floats:
        """The Newton step of the active coefficients under a ridge; zero for the others."""

    def corrected(self, step: Floats, fall: Floats) -> "Curvature":
        """One that agrees better with a step in which the score was seen to fall so far."""


class GramCurvature:
    """A cross-product, with the Cholesky factor of the part that was last solved."""

    def __init__(self, gram: Floats, damping: float = 0.0) -> None:
        self.gram = gram
        self.damping = damping
        self.members: Positions = np.empty(0, dtype=np.intp)  # the factor's columns, in its order
        self.factor = np.empty((0, 0))
        self.factored_for = (b"", b"")

    def times(self, step: Floats) -> Floats:
        return np.dot(self.gram, step)

    def corrected(self, step: Floats, fall: Floats) -> "GramCurvature":
        """By the formula of BFGS."""
        expected = self.times(step)
        seen, promised = np.dot(step, fall), np.dot(step, expected)
        if not 0 < promised / BFGS_RANGE < seen < promised * BFGS_RANGE:
            return self
        pair = np.array([fall, expected])
        gram = np.dot(pair.T / [seen, -promised], pair)
        gram += self.gram
        return GramCurvature(gram, self.damping)

    def _keep(self, is_kept: Mask) -> None:
        """Take columns out of the factor. Their rows are rotated into the rest."""
        self.members = self.members[is_kept]
        columns = self.factor.T[is_kept]
        self.factor = columns.compress(is_kept, axis=1).T
        if len(self.members):
            panel = min(len(self.members), LAPACK_PANEL)
            self.factor = lapack.dtpqrt(0, panel, self.factor, columns[:, ~is_kept].T, overwrite_a=True)[0]

    def _add(self, added: Positions, ridge: Floats) -> bool:
        """Put columns into the factor. False if the system is then singular."""
        rows = self.gram[added]
        old = len(self.members)
        corner = rows.take(added, axis=1)
        diagonal = corner.diagonal() * (1 + self.damping) + ridge[added]
        corner.flat[:: len(added) + 1] = diagonal
        if old:
            edge = lapack.dtrtrs(self.factor, rows[:, self.members].T, trans=1)[0]
            corner -= np.dot(edge.T, edge)
        corner, failed = lapack.dpotrf(corner.T, overwrite_a=True)
        if failed or (corner.diagonal() ** 2 < LEAST_PIVOT * diagonal).any():
            return False
        if old:
            factor = np.zeros((old + len(added),) * 2, order="F")
            factor[:old, :old] = self.factor
            factor[:old, old:] = edge
            factor[old:, old:] = corner
        self.members = np.concatenate([self.members, added])
        self.factor = factor if old else corner
        return True

    def _factorise(self, is_active: Mask, ridge: Floats, has_same_ridge: bool) -> None:
        is_kept = is_active[self.members] & has_same_ridge
        if not is_kept.all():
            self._keep(is_kept)
        is_added = is_active.copy()
        is_added[self.members] = False
        if not is_added.any() or self._add(is_added.nonzero()[0], ridge):
            return
        self.damping = DAMPING
        self.members = self.members[:0]
        if not self._add(is_active.nonzero()[0], ridge + DAMPING * (self.gram.diagonal() <= 0)):
            raise FloatingPointError("The curvature is not finite.")

    def solve(self, is_active: Mask, ridge: Floats, slope: Floats) -> Floats:
        wanted = is_active.tobytes(), ridge.tobytes()
        if wanted != self.factored_for:
            self._factorise(is_active, ridge, has_same_ridge=wanted[1] == self.factored_for[1])
            self.factored_for = wanted
        step = np.zeros(len(slope))
        if len(self.members):
            step[self.members] = lapack.dpotrs(self.factor, slope[self.members])[0]
        return step


class DualCurvature:
    """The same without the cross-product, for more columns than rows under some ridge."""

    def __init__(self, columns: Floats, information: Floats) -> None:
        self.Z = DualColumns(columns, information)
        self.shape = (len(information), len(columns))

    def times(self, step: Floats) -> Floats:
        return self.Z.transpose_times(self.Z.image(step.reshape(self.shape))).ravel()

    def corrected(self, step: Floats, fall: Floats) -> "DualCurvature":
        return self

    def solve(self, is_active: Mask, ridge: Floats, slope: Floats) -> Floats:
        system = DualSystem(self.Z, np.where(is_active, ridge, np.inf).reshape(self.shape))
        return system.solve(slope.reshape(self.shape)).ravel()


class Move(NamedTuple):
    """A point of the quadratic, and how far its loss is below that of the point from which it was reached."""

    coef: Floats
    score: Floats
    fall: float

    def to(self, coef: Floats, curvature: Curvature) -> "Move":
        """Go on to another point."""
        step = coef - self.coef
        score = self.score - curvature.times(step)
        return Move(coef, score, self.fall + float(np.dot(step, score + self.score)) / 2)


def _step_back(curvature: Curvature, penalty: NetPenalty, here: Move, step: Floats, flips: Mask) -> tuple[Move, Mask]:
    """Where a step would flip some signs: a point that is no worse, and the coefficients that leave the active set."""
    turns_back = flips & (here.coef == 0)
    if turns_back.any():
        return here, turns_back
    if np.count_nonzero(flips) > 1:
        there = here.to(np.where(flips, 0, here.coef + step), curvature)
        if penalty.value(there.coef) - there.fall < penalty.value(here.coef) - here.fall:
            return there, flips
    lengths = np.where(flips, -here.coef / step, np.inf)
    is_first = lengths == lengths.min()
    return here.to(np.where(is_first, 0, here.coef + lengths.min() * step), curvature), is_first


def minimise(curvature: Curvature, penalty: NetPenalty, coef: Floats, score: Floats) -> Move:
    """The minimum of the penalty plus the quadratic that has this score at these coefficients."""
    here = Move(coef, score, 0.0)
    is_free = penalty.lasso == 0
    signs = np.where(is_free, 0, np.sign(coef))
    solved_for = None
    for _ in range(MOST_SOLVES):
        is_active = (signs != 0) | is_free
        slope = here.score - penalty.ridge * here.coef - penalty.lasso * signs
        step = curvature.solve(is_active, penalty.ridge, slope)
        target = here.coef + step
        flips = target * signs < 0
        if flips.any():
            here, leaves = _step_back(curvature, penalty, here, step, flips)
            signs[leaves] = 0
            continue
        here = here.to(target, curvature)
        enters = penalty.is_violated(here.score) & ~is_active
        if not enters.any() or signs.tobytes() == solved_for:  # if so, all that entered turned back
            return here
        solved_for = signs.tobytes()
        signs[enters] = np.sign(here.score[enters])
    raise FloatingPointError("The active set does not settle.")

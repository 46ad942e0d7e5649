"""Profile likelihood intervals for a mixed model: for its deviations, correlations, sigma and fixed effects."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.engine.triangle import qr
from glmpy.solvers.mixed.covariances import lower_triangle
from glmpy.solvers.mixed.descent import minimise
from glmpy.solvers.mixed.solutions import MixedSolution
from glmpy.solvers.profile import crossings

TOLERANCE = 1e-6  # of the deviance, at each point of a profile
FIRST_DISTANCE = 0.2  # in the solver's units, for a parameter with no standard error
OFF_THE_EDGE = 0.02  # added to a covariance's deviations at a start, since a singular one hides some directions


class Parameter(NamedTuple):
    """A deviation has one column of its term, a correlation two, and a fixed effect its own column of the design."""

    kind: Literal["sd", "cor", "sigma", "fixed"]
    term: int = 0
    columns: tuple[int, ...] = ()


def triangular_root(root: Floats) -> Floats:
    """The lower triangular root of the same covariance, with no negative diagonal."""
    square = np.zeros((len(root), len(root)))
    upper = qr(root.T)
    square[:, : len(upper)] = upper.T * np.where(upper.diagonal() < 0, -1, 1)
    return square


class _Profile:
    """The parameters in coordinates of which one is the profile's own.

    They are the entries of a triangular root of each term's covariance, then the logarithm of any sigma, and then
    the coefficients. In the profile's term its columns come first, so that the first entry is a deviation; for a
    correlation, the next two are the angle and the length of the second row.
    """

    def __init__(self, solution: MixedSolution, parameter: Parameter) -> None:
        self.solution = solution
        self.parameter = parameter
        sigma = solution.sigma or 1.0
        kind = parameter.kind
        self.axes = [np.eye(len(root)) for root in solution.optimum.roots]
        self.turn = np.eye(len(solution.coef))
        self.scale = solution.units.unit
        self.shift = 0.0
        if kind in ("sd", "cor"):
            leading = solution.structure.whiteners[parameter.term][list(parameter.columns)]
            lengths = np.linalg.norm(leading, axis=1)
            others = np.linalg.svd(leading)[2][len(leading) :]
            self.axes[parameter.term] = np.linalg.pinv(np.vstack([leading / lengths[:, None], others]))
            self.scale *= lengths[0]
        elif kind == "fixed":
            row = solution.units.basis[parameter.columns[0]]
            self.turn = np.linalg.svd(row[None])[2].T
            self.turn[:, 0] = row / np.linalg.norm(row)
            self.scale = self.scale * np.linalg.norm(row)
            self.shift = solution.units.start[parameter.columns[0]]
        roots = [np.linalg.pinv(axes) @ root * sigma for axes, root in zip(self.axes, solution.optimum.roots)]
        sizes = [len(lower_triangle(axes.shape[1])[0]) for axes in self.axes]
        self.ends = np.cumsum(sizes)
        first = sum(sizes[: parameter.term])
        after = sum(sizes)
        self.place = {"sd": first, "cor": first + 1, "sigma": after, "fixed": after + bool(solution.sigma)}[kind]
        self.best = self._coordinates(roots)
        self.start = self._coordinates([np.hstack([root, OFF_THE_EDGE * sigma * np.eye(len(root))]) for root in roots])

    def _coordinates(self, roots: Sequence[Floats]) -> Floats:
        entries = [triangular_root(root)[lower_triangle(len(root))] for root in roots]
        log_sigma = [math.log(self.solution.sigma)] if self.solution.sigma else []
        x = np.concatenate([*entries, log_sigma, self.solution.coef @ self.turn])
        if self.parameter.kind == "cor":
            along, across = x[self.place : self.place + 2]
            x[self.place : self.place + 2] = math.atan2(along, across), math.hypot(along, across)
        return x

    def evaluate(self, x: Floats) -> tuple[float, Floats]:
        """The deviance and its gradient."""
        x = x.copy()
        place = self.place
        count = self.ends[-1]
        if self.parameter.kind == "cor":  # the first deviation and the length must be positive, or the sign would turn
            signs = np.where(x[[place - 1, place + 1]] < 0, -1, 1)
            direction = np.array([math.sin(x[place]), math.cos(x[place])]) * signs[1]
            x[place - 1] = abs(x[place - 1])
            x[place : place + 2] = x[place + 1] * direction
        sigma = math.exp(x[count]) if self.solution.sigma else None
        roots = []
        for axes, entries in zip(self.axes, np.split(x[:count], self.ends[:-1])):
            lower = np.zeros((axes.shape[1],) * 2)
            lower[lower_triangle(len(lower))] = entries
            roots.append(axes @ lower / (sigma or 1))
        found = self.solution.criterion.evaluate(roots, self.turn @ x[count + bool(sigma) :], sigma)
        in_roots = found.in_roots
        in_lowers = [axes.T @ own / (sigma or 1) for axes, own in zip(self.axes, in_roots)]
        in_entries = [own[lower_triangle(len(own))] for own in in_lowers]
        in_log_sigma = [found.in_log_sigma - sum(map(np.vdot, in_roots, roots))] if sigma else []
        gradient = np.concatenate([*in_entries, in_log_sigma, found.in_coef @ self.turn])
        if self.parameter.kind == "cor":
            gradient[place - 1] *= signs[0]
            gradient[place + 1] = gradient[place : place + 2] @ direction
        return found.value, gradient

    def rise(self, held: float) -> float:
        """The root of the rise in deviance, with the profile's own coordinate held."""

        def of_others(others: Floats) -> tuple[float, Floats]:
            value, gradient = self.evaluate(np.insert(others, self.place, held))
            return value, np.delete(gradient, self.place)

        found = minimise(of_others, np.delete(self.start, self.place), TOLERANCE)
        return math.sqrt(max(found.value - self.solution.optimum.value, 0))

    def limit(self, side: int, target: float) -> float:
        """In the user's units."""
        kind = self.parameter.kind
        centre = float(self.best[self.place])
        edges = {"sd": (0, math.inf), "cor": (-math.pi / 2, math.pi / 2)}.get(kind, (-math.inf, math.inf))
        room = abs(edges[side > 0] - centre)
        if math.isinf(room) or self.rise(centre + side * room) > target:
            first = FIRST_DISTANCE
            if kind == "fixed":
                unscaled_error = float(np.linalg.norm(self.turn[:, 0] @ self.solution.coef_root))
                first = target * (self.solution.sigma or 1) * unscaled_error

            def rise(distances: Floats, which: Positions) -> Floats:
                return np.array([self.rise(centre + side * distances[0]) if distances[0] < room else math.inf])

            room = crossings(rise, np.array([min(first, room / 2)]), target)[0]
        held = centre + side * room
        if kind == "cor":
            return math.sin(held)
        return float(self.shift + self.scale * (np.exp(held) if kind == "sigma" else held))


def profile_limits(solution: MixedSolution, parameter: Parameter, target: float) -> list[float]:
    """Both limits, at which the root of the rise in deviance is ``target``. The solution is by maximum likelihood."""
    whitener = solution.structure.whiteners[parameter.term]
    if parameter.kind in ("sd", "cor") and whitener.shape[0] != whitener.shape[1]:
        return [math.nan, math.nan]  # the term's columns are aliased, so the data cannot tell its parameters apart
    profile = _Profile(solution, parameter)
    return [profile.limit(side, target) for side in (-1, 1)]

"""From the rows of a mixed model to its solution in the user's own units."""

import math
from dataclasses import dataclass

import numpy as np

from glmpy.arrays import Floats, Positions
from glmpy.engine.rows import Block, LocalRows, without_design
from glmpy.engine.systems import weighted_triangle
from glmpy.engine.triangle import Triangle, qr, require_finite
from glmpy.errors import GlmpyError
from glmpy.solvers.irls import irls
from glmpy.solvers.measures import log_likelihood
from glmpy.solvers.mixed.columns import solver_columns
from glmpy.solvers.mixed.covariances import MixedCriterion, MixedOptimum, search
from glmpy.solvers.mixed.descent import LEAST_CURVATURE
from glmpy.solvers.mixed.elimination import Elimination
from glmpy.solvers.mixed.laplace import LaplaceCriterion, QuadratureCriterion
from glmpy.solvers.mixed.linear import LinearCriterion
from glmpy.solvers.mixed.structure import Effects, Structure
from glmpy.solvers.problem import Problem

SEPARATED_CURVATURE = 1e-2  # given to a direction of escape, so that its noise stays out of the finite errors
FIRST_DEVIATION = 0.5  # of each of glmer's effects, on the scale of the link
NO_RESIDUALS = 1e-26  # of the response's sum of squares: a smaller residual one is rounding


@dataclass(frozen=True, eq=False)
class Units:
    """The user's coefficients are ``start + unit * basis @ coef``, and the response is in ``unit``s."""

    triangle: Triangle
    basis: Floats
    start: Floats
    unit: float


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedSolution:
    """``coef``, ``sigma`` and the optimum's roots are the solver's own. The properties are the user's."""

    criterion: MixedCriterion
    structure: Structure
    units: Units
    optimum: MixedOptimum
    coef: Floats
    coef_root: Floats  # of their covariance over sigma squared
    sigma: float | None  # None where the family has none
    modes: Effects
    mode_covariances: list[Floats]  # for each factor and group, over sigma squared
    runs_off: Positions | None = None

    @property
    def residual_deviation(self) -> float:
        """Sigma, or 1 where there is none."""
        return self.units.unit * (self.sigma or 1.0)

    @property
    def fixed_effects(self) -> Floats:
        """Zero where aliased."""
        return self.units.start + self.units.unit * self.units.basis @ self.coef

    @property
    def roots(self) -> list[Floats]:
        """A root of each term's covariance."""
        return [self.residual_deviation * T @ root for T, root in zip(self.structure.whiteners, self.optimum.roots)]

    @property
    def effects(self) -> list[Floats]:
        """Each term's conditional modes: columns by groups."""
        structure = self.structure
        triples = zip(structure.whiteners, structure.factors, structure.term_spans)
        return [self.units.unit * T @ self.modes[factor][span] for T, factor, span in triples]

    @property
    def effect_covariances(self) -> list[Floats]:
        """Each term's conditional covariances: groups by columns by columns."""
        pairs = zip(self.structure.whiteners, self.structure.of_terms(self.mode_covariances))
        return [self.residual_deviation**2 * T @ own.transpose(2, 0, 1) @ T.T for T, own in pairs]


def _mode_covariances(elimination: Elimination) -> list[Floats]:
    return elimination.derivatives(np.zeros(elimination.others.shape)).in_own


def linear_solution(criterion: LinearCriterion, units: Units) -> MixedSolution:
    """The optimum of a linear model's criterion."""
    structure = criterion.structure
    optimum = search(criterion, criterion.start(), None, min(structure.levels))
    elimination = criterion.eliminated(optimum.roots)
    coef, coef_root = criterion.regression(elimination)
    return MixedSolution(
        criterion=criterion,
        structure=structure,
        units=units,
        optimum=optimum,
        coef=coef,
        coef_root=coef_root,
        sigma=math.sqrt(max(criterion.squares(elimination, coef), 0) / criterion.df),
        modes=elimination.solve(criterion.totals(coef)),
        mode_covariances=_mode_covariances(elimination),
    )


def solve_linear(problem: Problem, structure: Structure, is_reml: bool) -> MixedSolution:
    """By REML or by maximum likelihood."""
    plain = irls(problem)
    if plain.deviance <= NO_RESIDUALS * problem.typical_deviance or plain.triangle.rank >= problem.size:
        raise GlmpyError("The fixed effects alone fit the response exactly, so no variance is left. Use fewer terms.")
    basis = plain.triangle.whitener * math.sqrt(problem.size)
    units = Units(plain.triangle, basis, plain.coef, math.sqrt(plain.deviance / problem.size))
    return linear_solution(LinearCriterion.of(problem.rows, structure, basis, plain.coef, units.unit, is_reml), units)


def solve_generalised(problem: Problem, structure: Structure, nodes: int) -> MixedSolution:
    """By Laplace's approximation or, with more than one node, by quadrature."""
    rows = problem.rows
    plain = irls(problem)
    assert isinstance(rows, LocalRows)
    triangle = require_finite(weighted_triangle(rows, Block.weights))
    scale = math.sqrt(problem.moments.total_weight)
    units = Units(triangle, scale * triangle.whitener, np.zeros(problem.width), 1.0)
    block = without_design(rows)
    block = block._replace(groups=structure.whitened(block))
    constant = -2 * log_likelihood(problem, plain) - plain.deviance  # that of the saturated model
    criterion = LaplaceCriterion(block, solver_columns(rows, units.basis), structure, problem.family, constant)
    if nodes > 1:
        criterion = QuadratureCriterion(criterion, nodes)
    start: list[Floats] = [FIRST_DEVIATION * np.eye(whitener.shape[1]) for whitener in structure.whiteners]
    optimum = search(criterion, start, triangle.root() @ plain.coef / scale, min(structure.levels))
    assert optimum.coef is not None
    modes = criterion.modes(optimum.roots, optimum.coef)
    if modes is None:
        raise GlmpyError(f"No random effects give every row a valid mean with {problem.family!r}. Try another link.")
    bends, axes = np.linalg.eigh(optimum.hessian / 2)
    least = LEAST_CURVATURE if plain.separation is None else SEPARATED_CURVATURE
    root = axes[len(axes) - triangle.rank :] / np.sqrt(np.maximum(np.abs(bends), least))
    return MixedSolution(
        criterion=criterion,
        structure=structure,
        units=units,
        optimum=optimum,
        coef=optimum.coef,
        coef_root=qr(root.T).T,
        sigma=None,
        modes=modes.effects,
        mode_covariances=_mode_covariances(criterion.eliminated(criterion.weights(modes)[0], optimum.roots)),
        runs_off=plain.separation,  # what separates the rows without random effects does so with them
    )

"""The deviance of a generalised linear mixed model, by Laplace's approximation or by adaptive quadrature."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glmpy.arrays import Floats
from glmpy.engine.rows import Block
from glmpy.families.family import Family
from glmpy.families.links import softmax
from glmpy.families.variance import RowLoss
from glmpy.solvers.mixed.columns import Columns
from glmpy.solvers.mixed.covariances import Evaluation
from glmpy.solvers.mixed.elimination import Elimination, row_variances
from glmpy.solvers.mixed.structure import Effects, Structure, effects_in_rows
from glmpy.solvers.newton import DEVIANCE_NOISE, MOST_HALVINGS
from glmpy.solvers.passes import LEAST_CURVATURE
from glmpy.solvers.problem import half_deviances

MOST_STEPS = 100
LAST_MOVE = 1e-6  # of a linear predictor: after a Newton step so short, the next would be its square
LEAST_DEVIATION = 1e-5  # quadrature divides by the deviation, so it takes none smaller
CANONICAL = {("binomial", "logit"), ("poisson", "log")}


class Modes(NamedTuple):
    """Some effects b = Sv for the covariance S, with the rows at them."""

    effects: Effects
    totals: Effects  # v. At the conditional modes, it is the totals of the scores
    eta: Floats
    rows: RowLoss
    value: float  # the deviance plus b'v, which is the effects' own penalty


class LaplaceCriterion:
    """``block`` has all the rows, and the solver's columns for its groups. It remembers the last modes, as a start."""

    def __init__(self, block: Block, columns: Columns, structure: Structure, family: Family, constant: float) -> None:
        self.block = block
        self.columns = columns
        self.structure = structure
        self.family = family
        self.constant = constant
        self.is_canonical = (family.name, family.link.name) in CANONICAL
        self.last: Modes | None = None

    def _at(self, fixed: Floats, effects: Effects, totals: Effects) -> Modes:
        eta = fixed + effects_in_rows(self.block.groups, effects)
        rows = self.family.row_loss(self.block.y, eta)
        penalty = sum(np.vdot(b, v) for b, v in zip(effects, totals))
        deviance = 2 * self.block.total(half_deviances(self.block, rows.loss))
        return Modes(effects, totals, eta, rows, float(deviance + penalty))

    def eliminated(self, weights: Floats, roots: Sequence[Floats]) -> Elimination:
        """The random effects integrated out under some working weights."""
        products = self.structure.products(self.block.groups, weights, np.empty((0, self.block.size)))
        return Elimination(self.structure, products, self.structure.of_factors(roots))

    def curvature(self, modes: Modes) -> Floats:
        """Each row's own second derivative, in place of Fisher's expected one."""
        curvature = modes.rows.weight
        if not self.is_canonical:
            correction = self.family.variance.curvature_correction(self.family.link, modes.eta)
            curvature = curvature - modes.rows.score * correction
        weighted: Floats = self.block.weighted(np.broadcast_to(curvature, self.block.size))
        return weighted

    def _newton_step(self, fixed: Floats, roots: Sequence[Floats], here: Modes) -> Modes:
        groups = self.block.groups
        weights = self.curvature(here)
        elimination = self.eliminated(weights, roots)
        if math.isnan(elimination.log_det):  # the deviance is not convex here
            weights = np.fmax(weights, LEAST_CURVATURE * self.block.weighted(here.rows.weight))
            elimination = self.eliminated(weights, roots)
        pull = self.block.weighted(here.rows.score) + weights * (here.eta - fixed)
        effects = elimination.solve(self.structure.totals(groups, pull))
        left = pull - weights * effects_in_rows(groups, effects)
        return self._at(fixed, effects, self.structure.totals(groups, left))

    def _halfway(self, fixed: Floats, here: Modes, there: Modes) -> Modes:
        effects, totals = ([(a + b) / 2 for a, b in zip(*pair)] for pair in zip(here[:2], there[:2]))
        return self._at(fixed, effects, totals)

    def _climb(self, fixed: Floats, roots: Sequence[Floats], here: Modes) -> Modes | None:
        for _ in range(MOST_STEPS):
            there = self._newton_step(fixed, roots, here)
            if np.abs(there.eta - here.eta).max() < LAST_MOVE:
                return there
            for _ in range(MOST_HALVINGS):
                if there.value <= here.value + DEVIANCE_NOISE * abs(here.value):
                    break
                there = self._halfway(fixed, here, there)
            else:
                return None
            here = there
        return None

    def modes(self, roots: Sequence[Floats], coef: Floats) -> Modes | None:
        """The conditional modes, by Newton's method; None if no valid means were reached."""
        fixed = self.columns.T @ coef
        if self.block.offset is not None:
            fixed += self.block.offset
        found = None
        if self.last is not None:
            start = self._newton_step(fixed, roots, self.last)
            if start.value < 2 * self.last.value + 1:  # else it has overshot, and zero is the better start
                found = self._climb(fixed, roots, start)
        if found is None:
            zeros = [np.zeros(shape) for shape in zip(self.structure.widths, self.structure.levels)]
            start = self._at(fixed, zeros, zeros)
            found = self._climb(fixed, roots, start) if math.isfinite(start.value) else None
        self.last = found or self.last
        return found

    def weights(self, modes: Modes) -> tuple[Floats, Floats]:
        """Fisher's weights, which lme4's approximation uses, and their derivatives in the linear predictor."""
        link = self.family.link
        weights = self.block.weighted(np.broadcast_to(modes.rows.weight, self.block.size))
        relative_slopes = link.relative_bend(modes.eta)
        if not self.is_canonical:
            relative_slopes = relative_slopes + self.family.variance.curvature_correction(link, modes.eta)
        return weights, weights * relative_slopes

    def _nowhere(self, roots: Sequence[Floats], coef: Floats) -> Evaluation:
        return Evaluation(math.inf, [np.full(root.shape, np.nan) for root in roots], np.full(len(coef), np.nan))

    def evaluate(self, roots: Sequence[Floats], coef: Floats | None, sigma: float | None = None) -> Evaluation:
        assert coef is not None
        modes = self.modes(roots, coef)
        structure = self.structure
        groups = self.block.groups
        if modes is None:
            return self._nowhere(roots, coef)
        weights, weight_slopes = self.weights(modes)
        elimination = self.eliminated(weights, roots)
        derivatives = elimination.derivatives(np.empty((0, 0)))
        # The determinant also moves with each row's linear predictor, which the modes then partly put back.
        in_eta = row_variances(structure, derivatives.in_products, groups) * weight_slopes
        curvature = self.curvature(modes)
        observed = elimination if self.is_canonical else self.eliminated(curvature, roots)
        in_eta -= curvature * effects_in_rows(groups, observed.solve(structure.totals(groups, in_eta)))
        scores = self.block.weighted(modes.rows.score)
        pairs = zip(structure.totals(groups, in_eta), structure.totals(groups, scores))
        through_modes = [(moved - v) @ v.T for moved, v in pairs]
        triples = zip(derivatives.in_roots, through_modes, elimination.roots)
        in_roots = structure.of_terms([direct + (own + own.T) @ root for direct, own, root in triples])
        in_coef = self.columns @ (in_eta - 2 * scores)
        return Evaluation(self.constant + modes.value + elimination.log_det, in_roots, in_coef)


class QuadratureCriterion(LaplaceCriterion):
    """For one scalar effect in each group: Gauss-Hermite nodes about its mode (Liu and Pierce, 1994)."""

    def __init__(self, laplace: LaplaceCriterion, count: int) -> None:
        super().__init__(laplace.block, laplace.columns, laplace.structure, laplace.family, laplace.constant)
        self.nodes, weights = np.polynomial.hermite_e.hermegauss(count)
        self.log_weights = np.log(weights / weights.sum()) + self.nodes**2 / 2

    def evaluate(self, roots: Sequence[Floats], coef: Floats | None, sigma: float | None = None) -> Evaluation:
        assert coef is not None
        block = self.block
        deviation = max(abs(roots[0].item()), LEAST_DEVIATION)
        modes = self.modes([np.full((1, 1), deviation)], coef)
        (codes, (z,)) = block.groups[0]
        if modes is None:
            return self._nowhere(roots, coef)

        def by_group(values: Floats) -> Floats:
            return np.bincount(codes, values, self.structure.levels[0]).astype(float, copy=False)

        # The effect is deviation * u, and the nodes lie at mode + width * node.
        weights, weight_slopes = self.weights(modes)
        curvature = self.curvature(modes)
        information = by_group(weights * z * z)
        mode = modes.effects[0][0] / deviation
        width = 1 / np.sqrt(1 + deviation**2 * information)
        u = mode + width * self.nodes[:, None]
        at_nodes = [self.family.row_loss(block.y, modes.eta + deviation * z * (own - mode)[codes]) for own in u]
        losses = np.array([by_group(block.weighted(half_deviances(block, own.loss))) for own in at_nodes])
        log_terms = np.nan_to_num(self.log_weights[:, None] - losses - u**2 / 2, nan=-np.inf, neginf=-np.inf)
        posterior, log_total = softmax(log_terms)
        value = self.constant - 2 * float((log_total + np.log(width)).sum())

        # Derivatives: with the nodes held, then through their width, and then through the mode.
        scores = np.nan_to_num([block.weighted(own.score) for own in at_nodes])
        totals = np.array([by_group(z * own) for own in scores])
        slopes = 2 * posterior * (u - deviation * totals)
        in_log_det = 1 - width * (self.nodes @ slopes) / 2
        in_eta = (in_log_det * (deviation * width) ** 2)[codes] * z * z * weight_slopes
        mode_curvature = 1 + deviation**2 * by_group(curvature * z * z)
        in_mode = (slopes.sum(axis=0) + deviation * by_group(in_eta * z)) / mode_curvature
        in_eta -= deviation * in_mode[codes] * z * curvature
        in_deviation = mode * by_group(in_eta * z) + in_mode * mode / deviation
        in_deviation -= 2 * (posterior * u * totals).sum(axis=0)
        in_deviation += 2 * in_log_det * width**2 * information * deviation
        in_coef = self.columns @ (in_eta - 2 * (posterior[:, codes] * scores).sum(axis=0))
        return Evaluation(value, [roots[0] * in_deviation.sum() / deviation], in_coef)

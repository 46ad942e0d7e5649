"""Generalised linear models."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from glmpy.arguments import Count, CountFromZero, Positive, TableLike, Variables
from glmpy.design.response import ResponseRule
from glmpy.design.row_arguments import Contrasts, NaAction, RowArguments, RowValues
from glmpy.design.sample import Sample
from glmpy.errors import GlmpyError
from glmpy.families.catalog import FamilyLike, as_family
from glmpy.fit.call import Call
from glmpy.fit.contract import Fit
from glmpy.fit.fitting import fit_model
from glmpy.formula.formulas import Formula
from glmpy.formula.tables import Table
from glmpy.limits import check_square
from glmpy.models.arguments import Control, IterativeEstimator, Start
from glmpy.models.generalised.fit import FamilyFit, make_problem
from glmpy.models.generalised.methods import FIRTH, IRLS, METHODS, Method, MethodLike
from glmpy.models.generalised.model import FamilyModel
from glmpy.models.generalised.penalised_fits import FirthFit, ShrunkFit
from glmpy.models.generalised.penalties import WRONG_PENALTY, Penalty, PenaltyLike
from glmpy.models.generalised.response import FamilyResponse
from glmpy.public import public
from glmpy.solvers.problem import Problem, Solution


@dataclass(frozen=True, kw_only=True)
class GlmEstimator(IterativeEstimator):
    """`glm`'s own arguments."""

    family: FamilyLike
    method: MethodLike = "irls"
    penalty: PenaltyLike | None = None
    prior: PenaltyLike | None = None
    seed: CountFromZero | None = None

    function = "glm"
    printed_order = ("family", "data", "weights", "subset", "na_action", "start", "offset", "control", "method")

    def __post_init__(self) -> None:
        if self.penalty and self.prior:
            raise GlmpyError(WRONG_PENALTY)

    def updated(self, changes: Mapping[str, Any]) -> Self:
        if changes.get("penalty") or changes.get("prior"):  # the one takes the other's place
            changes = {"penalty": None, "prior": None, **changes}
        return super().updated(changes)

    @property
    def solver(self) -> Method:
        """The method, whether it was given by name or with its settings."""
        return self.method if isinstance(self.method, Method) else METHODS[self.method]

    @property
    def response_rule(self) -> ResponseRule:
        return FamilyResponse(as_family(self.family))

    def make_problem(self, sample: Sample) -> Problem:
        """The problem that some rows pose, without any penalty."""
        return make_problem(sample, as_family(self.family), self.tolerance, self.most_iterations)

    def fit(self, call: Call[Any], sample: Sample, table: Table | None) -> Fit:
        schema = sample.encoding.schema
        problem = self.make_problem(sample)
        penalty = self.penalty or self.prior
        if self.solver is not IRLS:
            check_square(schema.width, "A method other than irls")
        start = None if self.start is None else self.starting_values(schema.names)

        def solve(posed: Problem) -> Solution:
            return self.solver.solve(posed, start, schema.intercept, self.seed)

        if penalty is not None:
            return ShrunkGlmFit(call, sample, table, problem.family, penalty.solve(problem, schema.intercept, solve))
        kind = FirthGlmFit if self.solver is FIRTH else GlmFit
        return kind(call, sample, table, problem.family, solve(problem))


class GlmFit(FamilyFit):
    """A fit from `glm`."""

    call: Call[GlmEstimator]

    def make_problem(self) -> Problem:
        return self.call.estimator.make_problem(self.sample)

    @property
    def method(self) -> Method:
        return self.call.estimator.solver

    def refit(self, sample: Sample) -> Fit:
        # A start from separated or differently aliased columns would not give a direct fit's answer.
        is_safe_start = self.converged and self.method is IRLS and self.rank == sample.encoding.schema.width
        estimator = replace(self.call.estimator, start=self.solution.coef if is_safe_start else None)
        return estimator.fit(self.call, sample, self.table)


class FirthGlmFit(FirthFit, GlmFit):
    """A fit from `glm` by Firth's method."""


class ShrunkGlmFit(ShrunkFit, GlmFit):
    """A fit from `glm` under a ridge or a prior."""

    @property
    def penalty(self) -> Penalty:
        penalty = self.call.estimator.penalty or self.call.estimator.prior
        assert penalty is not None
        return penalty


@public()
def glm(
    formula: Formula,
    data: TableLike | None = None,
    family: FamilyLike = "gaussian",
    *,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    offset: RowValues | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    env: Variables | None = None,
    start: Start | None = None,
    epsilon: Positive | None = None,
    maxit: Count | None = None,
    control: Control | None = None,
    method: MethodLike = "irls",
    penalty: PenaltyLike | None = None,
    prior: PenaltyLike | None = None,
    seed: CountFromZero | None = None,
) -> FamilyModel:
    """Fit a generalised linear model.

    Parameters
    ----------
    formula, data, weights, subset, offset, na_action, contrasts, env
        As for `lm`. Unlike in R, ``data`` comes second.
    family : str, function or family
        ``"binomial"``, ``binomial`` or ``binomial(link="probit")``.
    start : array, optional
        Starting coefficients. IRLS never needs them.
    epsilon : float, optional
        The relative change in deviance at which to stop; 1e-8 for IRLS, as in R.
    maxit : int, optional
        The most iterations. For IRLS, a value below R's 25 is a hard stop; otherwise a guarded search
        takes over wherever R's iteration fails.
    control : dict, optional
        ``epsilon`` and ``maxit``, as R groups them.
    method : {"irls", "gd", "sgd", "firth"}, or `gd` or `sgd` with settings
    penalty : `ridge`, optional
    prior : `normal_prior`, optional
    seed : int, optional
        For the shuffling of `sgd`.

    Returns
    -------
    Model

    Examples
    --------
    >>> fit = glm("am ~ wt + hp", dataset("mtcars"), family="binomial")
    >>> fit.coef.round(3).to_dict()
    {'(Intercept)': 18.866, 'wt': -8.083, 'hp': 0.036}
    """
    estimator = GlmEstimator(
        family=as_family(family),
        start=start,
        epsilon=epsilon,
        maxit=maxit,
        control=control,
        method=method,
        penalty=penalty,
        prior=prior,
        seed=seed,
    )
    rows = RowArguments(weights, subset, offset, na_action, contrasts)
    return FamilyModel(fit_model(estimator, formula, data, rows, env))

"""Negative binomial models whose shape is estimated, as in MASS."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from glmpy.arguments import Count, Positive, TableLike, Variables
from glmpy.design.response import ResponseRule
from glmpy.design.row_arguments import Contrasts, NaAction, RowArguments, RowValues
from glmpy.design.sample import Sample
from glmpy.families.links import LinkLike, as_link
from glmpy.families.negative_binomial import NegativeBinomial
from glmpy.fit.call import Call
from glmpy.fit.contract import Analysis, Fit
from glmpy.fit.fitting import fit_model
from glmpy.fit.records import SummaryParts
from glmpy.formula.formulas import Formula
from glmpy.formula.tables import Table
from glmpy.inference.analysis import LikelihoodRatioTables
from glmpy.models.arguments import Control, IterativeEstimator, Start
from glmpy.models.generalised.fit import FamilyFit, make_problem
from glmpy.models.generalised.model import FamilyModel
from glmpy.models.generalised.response import FamilyResponse
from glmpy.public import public
from glmpy.solvers.problem import Problem
from glmpy.solvers.theta import MAX_THETA, fit_theta


@dataclass(frozen=True, kw_only=True)
class NegativeBinomialEstimator(IterativeEstimator):
    """`glm_nb`'s own arguments."""

    init_theta: Positive | None = None
    link: LinkLike = "log"

    function = "glm_nb"

    def family_at(self, theta: float) -> NegativeBinomial:
        """The family with some shape."""
        return NegativeBinomial(as_link(self.link), theta)

    @property
    def response_rule(self) -> ResponseRule:
        return FamilyResponse(self.family_at(1.0))

    def make_problem(self, sample: Sample, theta: float) -> Problem:
        """The problem that some rows pose at some shape."""
        return make_problem(sample, self.family_at(theta), self.tolerance, self.most_iterations)

    def fit(self, call: Call[Any], sample: Sample, table: Table | None) -> Fit:
        start = self.starting_values(sample.encoding.schema.names)
        theta, error, solution = fit_theta(self.make_problem(sample, 1.0), start, self.init_theta)
        return NegativeBinomialFit(call, sample, table, self.family_at(theta), solution, theta, error)


class _Tables(LikelihoodRatioTables):
    models = "Negative Binomial Models"
    df_header = "   df"

    def describe(self, fits: Sequence[Fit]) -> Mapping[str, Sequence[float]]:
        return {
            "theta": [fit.theta for fit in fits if isinstance(fit, NegativeBinomialFit)],
            "Resid. df": [fit.df_residual for fit in fits],
            "   2 x log-lik.": [2 * fit.log_likelihood for fit in fits],
        }


@dataclass(eq=False, repr=False)
class NegativeBinomialFit(FamilyFit):
    """A fit from `glm_nb`. As in MASS, its tests and intervals hold theta at its estimate."""

    call: Call[NegativeBinomialEstimator]
    theta: float
    theta_se: float

    saved = (*FamilyFit.saved, "theta", "theta_se")

    def make_problem(self) -> Problem:
        return self.call.estimator.make_problem(self.sample, self.theta)

    @property
    def known_dispersion(self) -> float:
        return 1.0

    @property
    def is_finished(self) -> bool:
        return super().is_finished or self.theta >= MAX_THETA

    @property
    def deviance_kind(self) -> Hashable:
        return NegativeBinomialFit

    @property
    def parameter_count(self) -> float:
        return self.edf + 1

    @property
    def refits_in_batches(self) -> bool:
        return False  # each resample has its own theta

    def analysis(self) -> Analysis:
        description = f"Model: {self.family.label}, link: {self.family.link}"
        return _Tables(self, description, notes=["theta is held at its estimate in the full model."])

    def summary_lines(self, parts: SummaryParts) -> list[str]:
        places = max(2 - math.floor(math.log10(self.theta_se)), 0) if self.theta_se > 0 else 0
        return [
            *super().summary_lines(parts),
            "",
            f"              Theta:  {self.theta:.{places}f} ",
            f"          Std. Err.:  {self.theta_se:.{places}f} ",
            "",
            f" 2 x log-likelihood:  {round(2 * self.log_likelihood, 3):.{max(places, 3)}f} ",
        ]

    def convergence_message(self) -> str | None:
        if self.theta >= MAX_THETA and not self.estimates.runs_off.any():
            return 'theta has no finite estimate, since the counts are not overdispersed. Use family="poisson".'
        return super().convergence_message()


class NegativeBinomialModel(FamilyModel):
    """A fit from `glm_nb`. See `Model`."""

    _fit: NegativeBinomialFit

    @property
    def theta_se(self) -> float:
        """The standard error of `theta`."""
        return self._fit.theta_se


@public()
def glm_nb(
    formula: Formula,
    data: TableLike | None = None,
    *,
    weights: RowValues | None = None,
    subset: RowValues | None = None,
    offset: RowValues | None = None,
    na_action: NaAction = "omit",
    contrasts: Contrasts | None = None,
    env: Variables | None = None,
    link: LinkLike = "log",
    init_theta: Positive | None = None,
    start: Start | None = None,
    epsilon: Positive | None = None,
    maxit: Count | None = None,
    control: Control | None = None,
) -> NegativeBinomialModel:
    """Fit a negative binomial model and estimate its shape ``theta``, as MASS's ``glm.nb``.

    Parameters
    ----------
    formula, data, weights, subset, offset, na_action, contrasts, env
        As for `lm`.
    link : {"log", "sqrt", "identity"}
    init_theta : float, optional
        The shape to start from. By default the search starts from a Poisson fit.
    start, epsilon, maxit, control
        As for `glm`. They also bound the alternation between the coefficients and the shape.

    Returns
    -------
    Model

    Examples
    --------
    >>> round(glm_nb("breaks ~ wool + tension", dataset("warpbreaks")).theta, 2)
    9.94
    """
    estimator = NegativeBinomialEstimator(
        link=link, init_theta=init_theta, start=start, epsilon=epsilon, maxit=maxit, control=control
    )
    rows = RowArguments(weights, subset, offset, na_action, contrasts)
    return NegativeBinomialModel(fit_model(estimator, formula, data, rows, env))

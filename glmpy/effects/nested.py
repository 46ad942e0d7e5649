"""Likelihood ratio and Wald tests of nested fits, with the tables of lmtest."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from glmpy.effects.hypotheses import checked_wald_statistic, lack_of_errors
from glmpy.errors import GlmpyError, listing
from glmpy.fit.fitted import AnyFitted, Fitted, unwrap
from glmpy.fit.fitting import fit_other_terms, scope_again
from glmpy.fit.needs import CLASSICAL, Need
from glmpy.formula.callers import caller_variables
from glmpy.formula.terms import revise
from glmpy.inference.analysis import falls, models_table
from glmpy.inference.comparable import check_same_likelihood, check_same_response
from glmpy.inference.covariance import Covariance, partial_covariance
from glmpy.inference.prediction import TermChoice, chosen_terms
from glmpy.printing.tables import AnovaTable
from glmpy.public import public
from glmpy.tails import chi_squared_p, wald_columns

OtherModel: TypeAlias = AnyFitted | TermChoice


def _changed(model: AnyFitted, change: TermChoice) -> AnyFitted:
    """The model on the same rows after a formula's change, or without some terms."""
    fit = unwrap(model)
    if not (isinstance(change, str) and "~" in change):
        change = " - ".join(["~ .", *chosen_terms(fit, change)])
    return type(model)(fit_other_terms(fit, revise(fit.schema.terms, change), scope_again(fit, caller_variables())))


def _models(verb: str, first: AnyFitted, others: Sequence[OtherModel]) -> list[AnyFitted]:
    bars = unwrap(first, verb, *CLASSICAL).schema.terms.bars
    models = [first]
    for other in others or [" + ".join(["~ 1", *(f"({bar.text})" for bar in bars)])]:
        models.append(other if isinstance(other, Fitted) else _changed(models[-1], other))
    check_same_response([unwrap(model, verb, *CLASSICAL) for model in models])
    return models


@public(aliases={"object": "fit"})
def lrtest(fit: AnyFitted, *others: OtherModel) -> AnovaTable:
    """Likelihood ratio tests of each model against the one before it. That they are nested is for you to know.

    Parameters
    ----------
    fit : Model
    *others : Model, str or list of str
        Further fits; or changes such as ``". ~ . - x"``, or terms to drop. By default, the model with no terms.

    Returns
    -------
    DataFrame
        It prints as R's table.

    Examples
    --------
    >>> round(float(lrtest(glm("am ~ wt + hp", dataset("mtcars"), "binomial"), "hp")["Chisq"].iloc[1]), 3)
    9.117
    """
    models = _models("lrtest", fit, others)
    check_same_likelihood(list(map(unwrap, models)))
    counts, likelihoods = np.array([[own.parameter_count, own.log_likelihood] for own in map(unwrap, models)]).T
    if np.isnan(likelihoods).any():
        raise GlmpyError('lrtest needs a likelihood, which a quasi family lacks. Use anova(test="F") or waldtest.')
    df = -falls(counts)
    ratio = 2 * np.abs(falls(likelihoods))
    columns = {"#Df": counts, "LogLik": likelihoods, "Df": df, "Chisq": ratio}
    return models_table(
        "Likelihood ratio test", list(map(unwrap, models)), columns | {"Pr(>Chisq)": chi_squared_p(ratio, np.abs(df))}
    )


def _wald(first: AnyFitted, second: AnyFitted, vcov: Covariance | None) -> float:
    """For the larger model's coefficients that the smaller one lacks."""
    small, large = sorted([first, second], key=lambda model: model.rank)
    own = unwrap(small).estimates
    estimates = unwrap(large).estimates
    foreign = own.names[~own.aliased].difference(estimates.names[~estimates.aliased])
    if len(foreign) or small.rank == large.rank:
        raise GlmpyError(
            f"waldtest needs one model's coefficients among the other's, but {listing(foreign) or 'none'} differ. "
            "Use linearHypothesis or lrtest."
        )
    is_tested = ~estimates.aliased & ~estimates.names.isin(own.names[~own.aliased])
    covariance = partial_covariance(large, vcov)
    lacks_error = is_tested & estimates.lack_variance(covariance)
    if lacks_error.any():
        raise lack_of_errors(estimates.names[lacks_error])
    # Beside aliased columns, a coefficient need not be estimable alone, but its test is still that of the two models.
    places = np.flatnonzero(is_tested[estimates.covaried])
    return checked_wald_statistic(estimates.values[is_tested], covariance[np.ix_(places, places)])


@public(aliases={"object": "fit"})
def waldtest(
    fit: AnyFitted, *others: OtherModel, vcov: Covariance | None = None, test: Literal["F", "Chisq"] | None = None
) -> AnovaTable:
    """Wald tests of each model against the one before it.

    Parameters
    ----------
    fit, *others
        As for `lrtest`.
    vcov : optional
        Another covariance, as for `coeftest`, for the larger model of each pair.
    test : {"F", "Chisq"}, optional
        By default F for `lm` and `glm`, and otherwise Chisq.

    Returns
    -------
    DataFrame
        It prints as R's table.

    Examples
    --------
    >>> round(float(waldtest(lm("mpg ~ wt + hp", dataset("mtcars")), "hp", vcov="HC3")["F"].iloc[1]), 3)
    11.461
    """
    models = _models("waldtest", fit, others)
    if len(models) > 2 and not (vcov is None or isinstance(vcov, str) or callable(vcov)):
        raise GlmpyError("With more than two models, vcov must be a function or a name, since a matrix belongs to one.")
    left = np.array([model.df_residual for model in models], dtype=float)
    statistics = np.array([math.nan, *(_wald(first, second, vcov) for first, second in pairwise(models))])
    usual_test = "Chisq" if any(map(unwrap(fit).refusal, (Need.ONE_PREDICTOR, Need.INDEPENDENT_ROWS))) else "F"
    tests = wald_columns(statistics, np.abs(falls(left)), test or usual_test, np.minimum(left, np.roll(left, 1)))
    return models_table("Wald test", list(map(unwrap, models)), {"Res.Df": left, "Df": falls(left)} | tests)
